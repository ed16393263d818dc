/* A slave node's terms are the mean of its faces' fits, weighted by the integrals of its shape function. That is the
 * dual mortar method, and is defined also where such an integral is zero or negative, as at a quadratic face's corners.
 */
#include "mesh/mesh.h"

#include "base/compat.h"
#include "ties/faces.h"

#include <cofem_ties.h>

/* Shares of a face's size: the default gap, how far a node may lie beyond the master's rim, the distance at which nodes
 * coincide, and the gap from which its lever counts. */
static const double USUAL_GAP = 0.1, OVERHANG = 0.05, COINCIDENT = 1e-4, LEAST_LEVER = 1e-7;
/* A face that is covered less than this is left to its nodes. Smaller weights are rounding. */
static const double LEAST_COVERED = 0.5, LEAST_WEIGHT = 1e-10;

struct CofemTieData {
  CofemTieInfo  info;
  CofemTieNode *node;
  CofemTieTerm *term;
  CofemTieFace *face;
};

/* What a local slave node has found. */
typedef struct {
  PetscInt    local;
  const Face *master; /* the nearest, or NULL */
  double      xi[3], distance;
  double      area, weight; /* sums over its fitted faces */
} Seeker;

/* A part of a node's terms. */
typedef struct {
  PetscInt     seeker;
  CofemTieTerm term;
  double       x[3];
} Part;

typedef struct {
  CofemMesh      mesh;
  double         tolerance;
  Surface        master, slave;
  PetscInt       seekers, *seeker_at; /* [mesh's nodes] plus one, or 0 */
  Seeker        *seeker;
  PetscInt       master_nodes;
  Part          *master_node; /* by ascending id */
  PetscSegBuffer parts, faces;
} Search;

static const double *Position(const Search *s, const Seeker *seeker)
{
  return s->mesh->info.coordinates + 3 * (size_t)seeker->local;
}

static double Reach(const Search *s, const Face *master)
{
  return s->tolerance > 0 ? s->tolerance : USUAL_GAP * master->size;
}

static int CompareParts(const void *first, const void *second)
{
  const Part *a = first, *b = second;

  return a->seeker != b->seeker ? (a->seeker > b->seeker) - (a->seeker < b->seeker)
                                : (a->term.id > b->term.id) - (a->term.id < b->term.id);
}

static const Part *FindMasterNode(const Search *s, int64_t id)
{
  return bsearch(&(Part){.term.id = id}, s->master_node, s->master_nodes, sizeof(Part), CompareParts);
}

static PetscErrorCode ListMasterNodes(Search *s)
{
  PetscFunctionBegin;
  PetscCall(PetscCalloc1((size_t)FACE_NODES * s->master.count + 1, &s->master_node));
  for (const Face *face = s->master.face; face < s->master.face + s->master.count; face++)
    for (int a = 0; a < face->nodes; a++)
      s->master_node[s->master_nodes++] = (Part){0, {face->id[a], 0}, {face->x[a][0], face->x[a][1], face->x[a][2]}};
  qsort(s->master_node, s->master_nodes, sizeof(Part), CompareParts);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CompareIds(const void *first, const void *second)
{
  const int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;

  return (a > b) - (a < b);
}

static PetscErrorCode ListSeekers(const CofemTieSettings *settings, Search *s)
{
  const CofemMeshInfo *info = &s->mesh->info;
  int64_t             *id;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(info->nodes + 1, &s->seeker_at));
  PetscCall(PetscMalloc1(settings->nodes + 1, &id));
  if (settings->nodes) PetscCall(PetscArraycpy(id, settings->node_id, settings->nodes));
  qsort(id, settings->nodes, sizeof *id, CompareIds);
  for (PetscInt i = 0; settings->nodes && i < info->owned_nodes; i++)
    s->seeker_at[i] = bsearch(&info->node_id[i], id, settings->nodes, sizeof *id, CompareIds) != NULL;
  PetscCall(PetscFree(id));
  for (const Face *face = s->slave.face; face < s->slave.face + s->slave.count; face++)
    for (int a = 0; a < face->nodes; a++) s->seeker_at[face->local[a]] = 1;
  for (PetscInt i = 0; i < info->nodes; i++)
    if (s->seeker_at[i]) s->seeker_at[i] = ++s->seekers;
  PetscCall(PetscCalloc1(s->seekers + 1, &s->seeker));
  for (PetscInt i = 0; i < info->nodes; i++)
    if (s->seeker_at[i]) s->seeker[s->seeker_at[i] - 1] = (Seeker){i, .distance = INFINITY};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Nodes ---- */

typedef struct {
  const Search *search;
  Seeker       *seeker;
} Query;

static bool TryMaster(PetscInt item, const void *context)
{
  const Query  *query = context;
  const Face   *face = &query->search->master.face[item];
  const double *x = Position(query->search, query->seeker), reach = Reach(query->search, face);
  const Bounds  box = FaceBounds(face, reach + 0.25 * face->size);

  if (!BoundsHold(&box, x)) return false;
  const FacePoint foot = FaceProject(face, x, NULL), nearest = FaceClamp(face, &foot);
  const double    distance = Distance(nearest.x, x);

  if (!(distance < query->seeker->distance) || Distance(foot.x, x) > reach ||
      Distance(foot.x, nearest.x) > OVERHANG * face->size)
    return false;
  query->seeker->master = face;
  query->seeker->distance = distance;
  memcpy(query->seeker->xi, foot.xi, sizeof foot.xi);
  return false;
}

static void SeekMaster(const Search *s, Seeker *seeker)
{
  Bounds box;

  for (int d = 0; d < 3; d++) {
    box.low[d] = Position(s, seeker)[d] - s->tolerance;
    box.high[d] = Position(s, seeker)[d] + s->tolerance;
  }
  (void)BoundsTreeAnyWithin(&s->master.tree, &box, TryMaster, &(Query){s, seeker});
}

/* The node of its master's face with which it coincides, or -1. */
static int FindTwin(const Search *s, const Seeker *seeker)
{
  for (int a = 0; a < seeker->master->nodes; a++)
    if (Distance(seeker->master->x[a], Position(s, seeker)) < COINCIDENT * seeker->master->size) return a;
  return -1;
}

static PetscErrorCode AddPart(Search *s, const Seeker *seeker, int64_t id, double weight)
{
  Part *part;

  PetscFunctionBegin;
  if (seeker->local >= s->mesh->info.owned_nodes || weight == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSegBufferGet(s->parts, 1, &part));
  *part = (Part){(PetscInt)(seeker - s->seeker), .term = {id, weight}};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Interpolate(Search *s, Seeker *seeker)
{
  const FacePoint foot = FaceAt(seeker->master, seeker->xi);
  const int       twin = FindTwin(s, seeker);

  PetscFunctionBegin;
  seeker->weight = 1;
  for (int a = 0; a < seeker->master->nodes; a++)
    PetscCall(AddPart(s, seeker, seeker->master->id[a], twin < 0 ? foot.value[a] : a == twin));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Faces ---- */

typedef struct {
  const Search *search;
  int           nodes;
  int64_t       id[FACE_NODES];
} Twins;

static bool HasTwins(PetscInt item, const void *context)
{
  const Twins *twins = context;
  const Face  *face = &twins->search->master.face[item];
  int          found = 0;

  for (int a = 0; a < twins->nodes; a++)
    for (int b = 0; b < face->nodes; b++) found += twins->id[a] == face->id[b];
  return found == twins->nodes && face->nodes == twins->nodes;
}

/* Where the meshes match, rounded coordinates must not turn a single term into many. */
static PetscErrorCode FitFace(Search *s, const Face *face, Mortar *mortar)
{
  Twins   twins = {s, .nodes = face->nodes};
  Seeker *seeker[FACE_NODES];
  double  reach = 0, whole = 0;
  bool    matches = true;
  Face   *kept;

  PetscFunctionBegin;
  for (int a = 0; a < face->nodes; a++) {
    seeker[a] = &s->seeker[s->seeker_at[face->local[a]] - 1];
    if (!seeker[a]->master) PetscFunctionReturn(PETSC_SUCCESS);
    const int twin = FindTwin(s, seeker[a]);

    matches &= twin >= 0;
    twins.id[a] = seeker[a]->master->id[PetscMax(twin, 0)];
    reach = fmax(reach, Reach(s, seeker[a]->master) + USUAL_GAP * face->size);
  }
  matches = matches && BoundsTreeAny(&s->master.tree, face->x[0], HasTwins, &twins);
  PetscCall(MortarFit(face, &s->master, reach, mortar));
  if (mortar->covered < LEAST_COVERED) PetscFunctionReturn(PETSC_SUCCESS);
  for (int a = 0; a < face->nodes; a++) whole += mortar->area[a];
  for (int a = 0; a < face->nodes; a++) {
    const double weight = fabs(mortar->area[a]) + 1e-9 * whole;

    seeker[a]->area += mortar->area[a];
    seeker[a]->weight += weight;
    if (matches) PetscCall(AddPart(s, seeker[a], twins.id[a], weight));
    for (size_t k = 0; !matches && k < mortar->terms; k++)
      PetscCall(AddPart(s, seeker[a], mortar->term[k].id, weight * mortar->term[k].weight[a]));
  }
  if (face->local[0] >= s->mesh->info.owned_nodes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSegBufferGet(s->faces, 1, &kept));
  *kept = *face;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- The result ---- */

/* The rotation that fits the corners of the master's face best is the inverse of their inertia, times the sum of each
 * one's arm crossed with its displacement. In 2D the inertia has no inverse along the edge, where nothing turns. */
static void AddLevers(const Face *face, const double gap[3], CofemTieNode *node)
{
  double   arm[4][3] = {{0}};
  Jacobian inertia = {0}, inverse;

  for (int a = 0; a < face->corners; a++) {
    for (int b = 0; b < face->corners; b++)
      for (int d = 0; d < 3; d++) arm[a][d] += (face->x[a][d] - face->x[b][d]) / face->corners;
    for (int i = 0; i < 3; i++)
      for (int j = 0; j < 3; j++)
        inertia.at[i][j] += (i == j) * Dot(arm[a], arm[a]) - (face->corners > 2) * arm[a][i] * arm[a][j];
  }
  (void)JacobianInvert(3, inertia, &inverse);
  for (int a = 0; a < face->corners; a++)
    for (int e = 0; e < 3; e++) {
      double moment[3], turn[3], moved[3];

      Cross(arm[a], (double[3]){e == 0, e == 1, e == 2}, moment);
      for (int d = 0; d < 3; d++) turn[d] = Dot(inverse.at[d], moment);
      Cross(turn, gap, moved);
      for (int c = 0; c < 3; c++) node->lever[a][c][e] = moved[c];
    }
  node->levers = face->corners;
  memcpy(node->lever_id, face->id, sizeof node->lever_id);
}

/* Merges a seeker's parts, which follow each other, into its terms. */
static CofemTieNode NodeOf(const Search *s, const Seeker *seeker, const Part **part, const Part *end,
                           CofemTieTerm *term)
{
  const double *x = Position(s, seeker);
  CofemTieNode  node = {s->mesh->info.node_id[seeker->local], {x[0], x[1], x[2]}, .area = seeker->area};
  double        sum = 0, gap[3] = {0};

  node.shared = FindMasterNode(s, node.id);
  while (*part < end && (*part)->seeker == seeker - s->seeker) {
    const Part  *first = *part;
    CofemTieTerm merged = {first->term.id, 0};

    for (; *part < end && CompareParts(*part, first) == 0; ++*part)
      merged.weight += (*part)->term.weight / seeker->weight;
    if (fabs(merged.weight) < LEAST_WEIGHT) continue;
    term[node.terms++] = merged;
    sum += merged.weight;
  }
  if (!node.terms) return node;
  for (PetscInt k = 0; k < node.terms; k++) {
    const double *at = FindMasterNode(s, term[k].id)->x;

    term[k].weight /= sum;
    for (int d = 0; d < 3; d++) gap[d] += term[k].weight * (x[d] - at[d]);
  }
  memcpy(node.normal, FaceAt(seeker->master, seeker->xi).normal, sizeof node.normal);
  node.size = seeker->master->size;
  if (sqrt(Dot(gap, gap)) > LEAST_LEVER * node.size) AddLevers(seeker->master, gap, &node);
  return node;
}

static PetscErrorCode ShareNodes(Search *s, CofemTie tie)
{
  size_t        parts;
  PetscInt      nodes = 0, terms = 0;
  Part         *part;
  CofemTieNode *node;
  CofemTieTerm *term;

  PetscFunctionBegin;
  PetscCall(SegBufferGetSize(s->parts, &parts));
  PetscCall(PetscSegBufferExtractInPlace(s->parts, &part));
  qsort(part, parts, sizeof *part, CompareParts);
  PetscCall(PetscMalloc2(s->seekers + 1, &node, parts + 1, &term));
  const Part *next = part;

  for (; nodes < s->seekers && s->seeker[nodes].local < s->mesh->info.owned_nodes; terms += node[nodes++].terms)
    node[nodes] = NodeOf(s, &s->seeker[nodes], &next, part + parts, term + terms);
  PetscCall(GatherAll(s->mesh->info.comm, nodes, sizeof *node, node, &tie->info.nodes, &tie->node));
  PetscCall(GatherAll(s->mesh->info.comm, terms, sizeof *term, term, &terms, &tie->term));
  PetscCall(PetscFree2(node, term));
  for (PetscInt i = 0, first = 0; i < tie->info.nodes; first += tie->node[i++].terms)
    tie->node[i].term = tie->term + first;
  qsort(tie->node, tie->info.nodes, sizeof *tie->node, CompareIds);
  tie->info.node = tie->node;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CompareFaces(const void *first, const void *second)
{
  return memcmp(first, second, sizeof(CofemTieFace));
}

static PetscErrorCode ShareFaces(Search *s, CofemTie tie)
{
  size_t        count;
  Face         *face;
  CofemTieFace *own;

  PetscFunctionBegin;
  PetscCall(SegBufferGetSize(s->faces, &count));
  PetscCall(PetscSegBufferExtractInPlace(s->faces, &face));
  PetscCall(PetscCalloc1(count + 1, &own));
  for (size_t f = 0; f < count; f++) {
    own[f].shape = face[f].shape;
    for (int a = 0; a < face[f].nodes; a++)
      own[f].node[a] = (PetscInt)((CofemTieNode *)bsearch(&face[f].id[a], tie->node, tie->info.nodes, sizeof *tie->node,
                                                          CompareIds) -
                                  tie->node);
  }
  PetscCall(GatherAll(s->mesh->info.comm, (PetscInt)count, sizeof *own, own, &tie->info.faces, &tie->face));
  PetscCall(PetscFree(own));
  qsort(tie->face, tie->info.faces, sizeof *tie->face, CompareFaces);
  tie->info.face = tie->face;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckGroup(CofemMesh mesh, PetscInt group)
{
  const CofemGroupInfo *info;

  PetscFunctionBegin;
  PetscCall(CofemMeshGetGroup(mesh, group, &info));
  PetscCheck(info->dimension == mesh->info.dimension - 1 && !info->interior, mesh->info.comm, PETSC_ERR_USER_INPUT,
             "a tie needs outer sides of cells, but group '%s' has %s", info->name,
             info->interior ? "inner ones" : "none");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemTieCreate(CofemMesh mesh, const CofemTieSettings *settings, CofemTie *tie)
{
  Search s = {mesh, .tolerance = settings->tolerance};
  Mortar mortar = {0};

  PetscFunctionBegin;
  *tie = NULL;
  PetscCheck(settings->tolerance >= 0 && settings->nodes >= 0, mesh->info.comm, PETSC_ERR_USER_INPUT,
             "a tie's tolerance must not be negative");
  PetscCall(CheckGroup(mesh, settings->master));
  if (!settings->nodes) PetscCall(CheckGroup(mesh, settings->slave));
  if (!settings->nodes) PetscCall(SurfaceCreateLocal(mesh, settings->slave, false, &s.slave));
  PetscCall(SurfaceCreateWhole(mesh, settings->master, 2 * USUAL_GAP, &s.master));
  PetscCall(ListMasterNodes(&s));
  PetscCall(ListSeekers(settings, &s));
  PetscCall(PetscSegBufferCreate(sizeof(Part), 1024, &s.parts));
  PetscCall(PetscSegBufferCreate(sizeof(Face), 64, &s.faces));
  for (PetscInt i = 0; i < s.seekers; i++) SeekMaster(&s, &s.seeker[i]);
  for (PetscInt f = 0; f < s.slave.count; f++) PetscCall(FitFace(&s, &s.slave.face[f], &mortar));
  for (PetscInt i = 0; i < s.seekers; i++)
    if (s.seeker[i].master && s.seeker[i].weight == 0) PetscCall(Interpolate(&s, &s.seeker[i]));
  PetscCall(PetscNew(tie));
  PetscCall(ShareNodes(&s, *tie));
  PetscCall(ShareFaces(&s, *tie));
  PetscCall(PetscFree(mortar.term));
  PetscCall(PetscSegBufferDestroy(&s.parts));
  PetscCall(PetscSegBufferDestroy(&s.faces));
  PetscCall(PetscFree(s.seeker));
  PetscCall(PetscFree(s.seeker_at));
  PetscCall(PetscFree(s.master_node));
  PetscCall(SurfaceDestroy(&s.master));
  PetscCall(SurfaceDestroy(&s.slave));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemTieGetInfo(CofemTie tie, const CofemTieInfo **info)
{
  PetscFunctionBegin;
  *info = &tie->info;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemTieDestroy(CofemTie *tie)
{
  PetscFunctionBegin;
  if (!*tie) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFree((*tie)->node));
  PetscCall(PetscFree((*tie)->term));
  PetscCall(PetscFree((*tie)->face));
  PetscCall(PetscFree(*tie));
  PetscFunctionReturn(PETSC_SUCCESS);
}
