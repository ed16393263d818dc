/* The equations of a tie. The gap of a slave node is its value less what the master gives it. A rigid tie makes each
 * gap zero, and a compliant one puts springs on them. */
#include "analysis/constants.h"
#include "analysis/joints.h"
#include "base/notes.h"
#include "base/world.h"

/* A joint is rigid from this multiple of the stiffness of a layer of cells. */
static const double RIGID = 100;
/* The corners of a quadratic face have no positive area, so each takes this share of its midside nodes' functions. */
static const double CORNER_SHARE = 0.2;
/* The least weight of the free masters that a constrained slave node holds, and the least share of a face's largest
 * area with which a node takes over a neighbour's force. */
static const double LEAST_WEIGHT = 1e-3, LEAST_AREA = 0.01;

/* ---- The search ---- */

static PetscErrorCode DestroyTie(void *memory)
{
  return CofemTieDestroy(memory);
}

static PetscErrorCode Search(Domain *domain, PlacedTie *placed)
{
  const Tie       *tie = placed->tie;
  CofemTieSettings settings = {
      .nodes = (PetscInt)tie->slave.nodes, .node_id = tie->slave.node, .tolerance = tie->tolerance};
  CofemTie *handle;
  Group     master, slave = {0};

  PetscFunctionBegin;
  PetscCall(GroupOfSurface(domain->pool, domain->model, &tie->master, OUTER_FACES, &master));
  if (!tie->slave.nodes) PetscCall(GroupOfSurface(domain->pool, domain->model, &tie->slave, OUTER_FACES, &slave));
  settings.master = master.index, settings.slave = slave.index;
  PetscCall(PoolAllocate(domain->pool, sizeof(CofemTie), DestroyTie, &handle));
  PetscCall(CofemTieCreate(domain->model->mesh, &settings, handle));
  PetscCall(CofemTieGetInfo(*handle, &placed->info));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Survey(const Domain *domain, PlacedTie *placed)
{
  const CofemTieInfo *info = placed->info;
  const Name          name = placed->tie->name;
  const CofemTieNode *loose = NULL;
  const char         *key = ModelIsDeck(domain->model) ? "POSITION TOLERANCE" : "tolerance";
  double              area = 0, normal[3] = {0};
  PetscInt            shared = 0;

  PetscFunctionBegin;
  for (const CofemTieNode *node = info->node; node < info->node + info->nodes; node++) {
    placed->tied += node->terms > 0;
    shared += node->shared;
    area += node->area;
    if (!node->terms && !loose) loose = node;
  }
  REQUIRE(placed->tied, name.place,
          "tie '%s' would join nothing: no node of its slave is near its master; check both, or give a %s", name.text,
          key);
  REQUIRE(shared < info->nodes || !placed->tie->bolt, name.place,
          "the two faces of bolt '%s' have the same nodes; mesh its halves apart", name.text);
  for (const CofemTieNode *node = info->node; node < info->node + info->nodes; node++)
    for (int d = 0; node->terms && d < 3; d++) {
      const double share = area > 0 ? node->area / area : 1. / placed->tied;

      placed->centre[d] += share * node->x[d];
      normal[d] += share * node->normal[d];
    }
  memcpy(placed->axis, Dot(placed->tie->axis, placed->tie->axis) > 0 ? placed->tie->axis : normal, sizeof placed->axis);
  REQUIRE(Normalize(placed->axis) > 0.1 || !placed->tie->bolt, name.place,
          "the faces of bolt '%s' give it no axis; they must be a cut across its shank", name.text);
  if (loose)
    PetscCall(NoteIfAny(
        true, name.place,
        "tie '%s' leaves %" PetscInt_FMT " of its %" PetscInt_FMT " slave nodes loose, such as node %" PRId64
        " at (%g, %g, %g); if they are meant to lie on the master, give a larger %s",
        name.text, info->nodes - placed->tied, info->nodes, loose->id, loose->x[0], loose->x[1], loose->x[2], key));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListFacesOfNodes(Pool *pool, PlacedTie *placed)
{
  const CofemTieInfo *info = placed->info;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, info->nodes + 2, &placed->start));
  for (PetscInt f = 0; f < info->faces; f++)
    for (int a = 0; a < CofemShapeGetInfo(info->face[f].shape).nodes; a++) placed->start[info->face[f].node[a] + 2]++;
  for (PetscInt i = 0; i < info->nodes; i++) placed->start[i + 2] += placed->start[i + 1];
  PetscCall(PoolArray(pool, placed->start[info->nodes + 1], &placed->face));
  for (PetscInt f = 0; f < info->faces; f++)
    for (int a = 0; a < CofemShapeGetInfo(info->face[f].shape).nodes; a++)
      placed->face[placed->start[info->face[f].node[a] + 1]++] = f;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Springs ---- */

/* Says whether a node lies in the middle of a face's edge, and gives the nodes at its ends. */
static bool FindEnds(const PlacedTie *placed, PetscInt node, PetscInt end[2])
{
  if (placed->start[node] == placed->start[node + 1]) return false;
  const CofemTieFace  *face = &placed->info->face[placed->face[placed->start[node]]];
  const CofemShapeInfo shape = CofemShapeGetInfo(face->shape);

  for (int a = shape.corners; shape.dimension == 2 && a < PetscMin(shape.nodes, 2 * shape.corners); a++) {
    end[0] = face->node[a - shape.corners], end[1] = face->node[(a + 1) % shape.corners];
    if (face->node[a] == node) return true;
  }
  return false;
}

double StiffestJoint(const Model *model, Physics physics)
{
  double modulus = 0;

  for (const Material *m = model->material; m < model->material + model->materials; m++)
    modulus = fmax(modulus, NumberLargest(physics == PHYSICS_SOLID ? m->stiffness ? m->stiffness : &m->young
                                          : m->conductivities      ? m->conductivities
                                                                   : &m->conductivity));
  return RIGID * modulus;
}

static PetscErrorCode SizeSprings(const Domain *domain, PlacedTie *placed)
{
  const CofemTieInfo *info = placed->info;
  const Tie          *tie = placed->tie;
  double              size = 0;
  PetscInt            end[2];

  PetscFunctionBegin;
  PetscCall(PoolArray(domain->pool, info->nodes, &placed->area));
  for (PetscInt i = 0; i < info->nodes; i++) {
    const double area = info->node[i].area * (domain->ring ? 2 * PETSC_PI : domain->section[0].thickness);
    const bool   in_middle = FindEnds(placed, i, end);

    size += info->node[i].size / placed->tied;
    placed->area[i] += in_middle ? (1 - 2 * CORNER_SHARE) * area : area;
    for (int k = 0; in_middle && k < 2; k++) placed->area[end[k]] += CORNER_SHARE * area;
  }
  for (Physics p = PHYSICS_SOLID; p <= PHYSICS_HEAT; p++) {
    const double *given = p == PHYSICS_SOLID ? tie->stiffness : (const double[2]){tie->conductance, tie->conductance};
    const double  most = StiffestJoint(domain->model, p) / size;

    for (int k = 0; k < 2; k++)
      placed->stiffness[p][k] = given[0] > most && given[1] > most ? INFINITY : fmin(given[k], most);
    for (int m = 1; TieIsCompliant(placed, p) && m < domain->model->materials; m++)
      REQUIRE(domain->section[m].thickness == domain->section[0].thickness, tie->name.place,
              "the compliant tie '%s' needs all parts to have one thickness", tie->name.text);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool TieIsCompliant(const PlacedTie *tie, Physics physics)
{
  return tie->stiffness[physics][0] > 0 && isfinite(tie->stiffness[physics][0]);
}

double TieSpring(const PlacedTie *tie, Physics physics, PetscInt node, int component)
{
  return fmax(tie->area[node], 0) * tie->stiffness[physics][component ? ALONG_SURFACE : ALONG_NORMAL];
}

PetscErrorCode TiePlace(Domain *domain, const Tie *tie, PlacedTie *placed)
{
  PetscFunctionBegin;
  placed->tie = tie;
  PetscCall(Search(domain, placed));
  PetscCall(Survey(domain, placed));
  PetscCall(ListFacesOfNodes(domain->pool, placed));
  PetscCall(SizeSprings(domain, placed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Equations ---- */

/* Adds a multiple of a gap, but for the node's own term. */
static PetscErrorCode AddRest(const PlacedTie *tie, EquationList *list, PetscInt i, int c, double factor)
{
  const CofemTieNode *node = &tie->info->node[i];
  const int           components = list->problem->components;
  double              arm[3];

  PetscFunctionBegin;
  if (!list->keeps) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt k = 0; k < node->terms; k++)
    PetscCall(EquationAdd(list, node->term[k].id, c, -factor * node->term[k].weight));
  PetscCall(EquationAdd(list, tie->first - TIE_FORCE, c, -factor));
  if (components == 1) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < node->levers * components; k++)
    PetscCall(EquationAdd(list, node->lever_id[k / components], k % components,
                          -factor * node->lever[k / components][c][k % components]));
  for (int d = 0; d < 3; d++) arm[d] = node->x[d] - tie->centre[d];
  PetscCall(EquationAddTurn(list, tie->first - TIE_MOMENT, arm, c, -factor));
  if (tie->tie->bolt) PetscCall(EquationAdd(list, tie->tie->bolt, 0, factor * tie->axis[c]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddGap(const PlacedTie *tie, EquationList *list, PetscInt i, int c, double factor)
{
  PetscFunctionBegin;
  PetscCall(EquationAdd(list, tie->info->node[i].id, c, factor));
  PetscCall(AddRest(tie, list, i, c, factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The elongation is along the normal and across it, unless the springs are alike. */
static PetscErrorCode AddSprings(const PlacedTie *tie, EquationList *list, PetscInt i)
{
  const Problem *problem = list->problem;
  const double  *stiffness = tie->stiffness[problem->step->physics], *normal = tie->info->node[i].normal;
  double         axes[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  PetscInt       end[2];
  const bool     in_middle = FindEnds(tie, i, end);
  const double   own = in_middle ? 1 / (1 - 2 * CORNER_SHARE) : 1;

  PetscFunctionBegin;
  if (stiffness[ALONG_NORMAL] != stiffness[ALONG_SURFACE]) {
    memcpy(axes[0], normal, sizeof axes[0]);
    Cross((double[3]){fabs(normal[2]) > 0.5, 0, fabs(normal[2]) <= 0.5}, normal, axes[1]);
    Normalize(axes[1]);
    Cross(axes[0], axes[1], axes[2]);
  }
  for (int k = 0; k < problem->components; k++) {
    PetscCall(EquationBegin(list, tie->first - TIE_SPRINGS - i, k));
    for (int c = 0; c < problem->components; c++) {
      const double factor = fabs(axes[k][c]) < 1e-12 ? 0 : own * axes[k][c];

      PetscCall(AddGap(tie, list, i, c, -factor));
      for (int e = 0; in_middle && e < 2; e++) PetscCall(AddGap(tie, list, end[e], c, CORNER_SHARE * factor));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of one component of each slave node. */
typedef struct {
  double *taken; /* not zero if a support or an earlier equation determines it */
  double *free;  /* the weight of its masters that no support holds */
  double *heirs; /* the area of the neighbours that take over its force */
} Rows;

static bool IsHeldHere(const Problem *problem, int64_t node, int component, bool *owned)
{
  const ptrdiff_t k = ProblemFindUnknown(problem, (NodeValue){node, component, 0});

  *owned = k >= 0 && ProblemOwns(problem, (size_t)k);
  return *owned && problem->held[k];
}

static PetscErrorCode FindTaken(const PlacedTie *tie, const EquationList *list, int c, Rows rows)
{
  bool owned;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < tie->info->nodes; i++) {
    const CofemTieNode *node = &tie->info->node[i];

    rows.taken[i] = IsHeldHere(list->problem, node->id, c, &owned) || node->shared || EquationsFate(list, node->id, c);
    rows.free[i] = rows.heirs[i] = 0;
    for (const CofemTieTerm *term = node->term; term < node->term + node->terms; term++)
      if (!IsHeldHere(list->problem, term->id, c, &owned) && owned && !node->shared &&
          EquationsFate(list, term->id, c) != UNKNOWN_SUPPORTED)
        rows.free[i] += fabs(term->weight);
  }
  PetscCall(WorldSum(2 * (int)tie->info->nodes, rows.taken));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool Inherits(const PlacedTie *tie, Rows rows, const CofemTieFace *face, PetscInt i)
{
  for (int a = 0; a < CofemShapeGetInfo(face->shape).nodes; a++)
    if (tie->info->node[i].area <= LEAST_AREA * fabs(tie->info->node[face->node[a]].area)) return false;
  return rows.taken[i] == 0;
}

/* For each taken node of a face that node i inherits from: counts i among its heirs, or else adds its share of the gap.
 */
static PetscErrorCode Inherit(const PlacedTie *tie, EquationList *list, Rows rows, PetscInt i, int c)
{
  PetscFunctionBegin;
  for (PetscInt k = tie->start[i]; k < tie->start[i + 1]; k++) {
    const CofemTieFace *face = &tie->info->face[tie->face[k]];

    for (int a = 0; a < CofemShapeGetInfo(face->shape).nodes; a++) {
      const PetscInt j = face->node[a];
      const double   area = tie->info->node[j].area;

      if (rows.taken[j] == 0 || !Inherits(tie, rows, face, i)) continue;
      if (!list) rows.heirs[j] += tie->info->node[i].area;
      else if (fabs(area) > 1e-10 * rows.heirs[j]) PetscCall(AddGap(tie, list, j, c, area / rows.heirs[j]));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A taken unknown's own equation would constrain the master beside it. So its gap is added to those of its neighbours,
 * which keeps the sum of all gaps zero, as a uniform traction needs. Without such neighbours it does hold the master.
 */
static PetscErrorCode AddComponent(const PlacedTie *tie, EquationList *list, int c, Rows rows)
{
  PetscFunctionBegin;
  PetscCall(FindTaken(tie, list, c, rows));
  for (PetscInt i = 0; i < tie->info->nodes; i++) PetscCall(Inherit(tie, NULL, rows, i, c));
  for (PetscInt i = 0; i < tie->info->nodes; i++) {
    if (!tie->info->node[i].terms || (rows.taken[i] != 0 && (rows.heirs[i] > 0 || rows.free[i] < LEAST_WEIGHT)))
      continue;
    PetscCall(EquationBegin(list, tie->info->node[i].id, c));
    PetscCall(AddRest(tie, list, i, c, 1));
    PetscCall(Inherit(tie, list, rows, i, c));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In a compliant tie, nodes on no tied face stand for no area, and so are left free. */
PetscErrorCode TieAddEquations(const PlacedTie *tie, EquationList *list)
{
  const Physics  physics = list->problem->step->physics;
  const PetscInt nodes = tie->info->nodes;
  double        *values;

  PetscFunctionBegin;
  for (PetscInt i = 0; TieIsCompliant(tie, physics) && i < nodes; i++)
    if (tie->area[i] > 0) PetscCall(AddSprings(tie, list, i));
  if (isfinite(tie->stiffness[physics][0])) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(3 * (size_t)nodes, &values));
  for (int c = 0; c < list->problem->components; c++)
    PetscCall(AddComponent(tie, list, c, (Rows){values, values + nodes, values + 2 * (size_t)nodes}));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Large rotations ---- */

/* What a linear equation may leave wrong: of a face's size where it bridges a gap, and of a direction. */
static const double MOST_MISFIT = 1e-4, MOST_TURN = 0.1;

static double LargestGap(const CofemTieNode *node)
{
  double sum = 0;

  for (int k = 0; k < 9 * node->levers; k++) sum += PetscSqr(node->lever[k / 9][k / 3 % 3][k % 3]);
  return sqrt(sum);
}

static PetscErrorCode CheckRotation(const Problem *problem, const PlacedTie *tie)
{
  const CofemTieInfo *info = tie->info;
  const double       *stiffness = tie->stiffness[PHYSICS_SOLID];
  double(*u)[3], turn = 0, gap = 0;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < info->nodes; i++) gap = fmax(gap, LargestGap(&info->node[i]));
  const bool directed = tie->tie->bolt || stiffness[ALONG_NORMAL] != stiffness[ALONG_SURFACE];

  if (!directed && gap < MOST_MISFIT) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc1(info->nodes + 1, &u));
  for (PetscInt i = 0; i < info->nodes; i++)
    for (int c = 0; c < problem->components; c++) {
      const ptrdiff_t k = ProblemFindUnknown(problem, (NodeValue){info->node[i].id, c, 0});

      if (k >= 0 && ProblemOwns(problem, (size_t)k)) u[i][c] = problem->u[k];
    }
  PetscCall(WorldSum(3 * (int)info->nodes, *u));
  for (PetscInt i = 1; i < info->nodes; i++) {
    double apart[3], moved[3], across[3];

    for (int d = 0; d < 3; d++)
      apart[d] = info->node[i].x[d] - info->node[0].x[d], moved[d] = apart[d] + u[i][d] - u[0][d];
    Cross(apart, moved, across);
    turn = fmax(turn, atan2(Normalize(across), Dot(apart, moved)));
  }
  PetscCall(PetscFree(u));
  PetscCheck(!(directed && turn > MOST_TURN) && gap * (1 - cos(turn)) < MOST_MISFIT, problem->mesh->comm,
             PETSC_ERR_NOT_CONVERGED, "'%s' has turned by %.2g degrees, which a %s cannot follow; %s",
             tie->tie->name.text, turn * 180 / PETSC_PI,
             tie->tie->bolt ? "bolt"
             : directed     ? "tied contact"
                            : "tie across a gap",
             tie->tie->bolt ? "let the model turn less" : "merge the meshes there, or tie surfaces that meet");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TiesCheckRotation(const Problem *problem)
{
  PetscFunctionBegin;
  for (int t = 0; t < problem->model->assembly.ties; t++)
    PetscCall(CheckRotation(problem, &problem->domain->joints->tie[t]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
