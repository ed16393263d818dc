/* *PRE-TENSION SECTION. The mesh is cut along the section, and the two sides are tied again with an overlap. */
#include "base/digest.h"
#include "deck/reader.h"

/* The elements that have a node of the cut, and how they adjoin. */
typedef struct {
  Map     in_cut; /* nodes, to their index in the cut plus one */
  Indices elements;
  int    *root; /* [elements.count] a forest of those that share faces outside the cut */
} Around;

static uint64_t FaceKey(const Reader *r, Face face)
{
  const Element *element = &r->elements.item[face.element];
  uint64_t       key = 0;

  for (const char *corner = FaceCorners(element->type, face.face); *corner; corner++)
    key += DigestAdd(1, (uint64_t)r->connectivity.item[element->first + *corner - '1']);
  return key;
}

static int Root(const Around *around, int i)
{
  while (around->root[i] != i) i = around->root[i] = around->root[around->root[i]];
  return i;
}

static bool Touches(const Reader *r, const Around *around, const Element *element)
{
  for (int a = 0; element->section && a < element->nodes; a++)
    if (MapGet(around->in_cut, (uint64_t)r->connectivity.item[element->first + a])) return true;
  return false;
}

static bool FaceTouches(const Reader *r, const Around *around, Face face)
{
  const Element *element = &r->elements.item[face.element];

  for (const char *corner = FaceCorners(element->type, face.face); *corner; corner++)
    if (MapGet(around->in_cut, (uint64_t)r->connectivity.item[element->first + *corner - '1'])) return true;
  return false;
}

/* Gives the roots of the elements that own the cut's faces, and of those across them, as bits 1 and 2 of `side`. */
static void FindSides(Reader *r, const Cut *cut, Around *around, char *side)
{
  Map    owners = NULL, first = NULL; /* from a face's key: to its element plus one; to an index in `around` plus one */
  size_t across = 0;

  FOR_EACH (face, cut->faces) MapSet(r, &owners, FaceKey(r, *face), (size_t)face->element + 1);
  for (int pass = 0; pass < 2; pass++)
    for (int i = 0; i < (int)around->elements.count; i++)
      for (Face face = {around->elements.item[i], 0}; face.face < FacesOf(r->elements.item[face.element].type);
           face.face++) {
        const uint64_t key = FaceKey(r, face);
        const size_t   owner = MapGet(owners, key), other = MapGet(first, key);
        const bool     owns = owner == (size_t)face.element + 1;

        if (pass && owner) side[Root(around, i)] |= owns ? 1 : 2, across += !owns;
        if (pass || owner || !FaceTouches(r, around, face)) continue;
        if (other) around->root[Root(around, i)] = Root(around, (int)other - 1);
        else MapSet(r, &first, key, (size_t)i + 1);
      }
  if (across < MapCount(owners))
    Fail(r, "the surface of a *PRE-TENSION SECTION must lie within the bolt, with elements on both sides");
  Release(r, owners);
  Release(r, first);
}

static void AddOutwardArea(const Reader *r, Face face, double area[3])
{
  const Element *element = &r->elements.item[face.element];
  const char    *corner = FaceCorners(element->type, face.face);
  const double  *x[4];
  double         edge[2][3], own[3], outwards[3] = {0};

  for (int i = 0; i < 4; i++, corner += corner[1] != 0)
    x[i] = r->x.item + 3 * r->connectivity.item[element->first + *corner - '1'];
  for (int d = 0; d < 3; d++)
    edge[0][d] = x[2][d] - x[0][d], edge[1][d] = r->dimension == 2 ? d == 2 : x[3][d] - x[1][d];
  Cross(edge[0], edge[1], own);
  for (int a = 0; a < element->nodes; a++)
    for (int d = 0; d < 3; d++)
      outwards[d] += x[0][d] + x[2][d] - 2 * r->x.item[3 * r->connectivity.item[element->first + a] + d];
  for (int d = 0; d < 3; d++) area[d] += Dot(own, outwards) < 0 ? -own[d] : own[d];
}

/* An axis that points into the faces' elements would turn a tension into a thrust. */
static void ReadAxis(Reader *r, Cut *cut)
{
  double mean[3] = {0};

  FOR_EACH (face, cut->faces) AddOutwardArea(r, *face, mean);
  memcpy(cut->axis, mean, sizeof mean);
  if (NextRow(r)) {
    FieldsAtMost(r, 3);
    Reals(r, 0, 3, cut->axis);
  }
  if (!isnormal(Normalize(cut->axis)) || (r->dimension == 2 && cut->axis[2] != 0))
    Fail(r, "the bolt's axis must not be zero, nor leave the plane of a 2D model");
  Normalize(mean);
  if (fabs(Dot(mean, cut->axis)) < 1e-3)
    Fail(r, "the bolt's axis lies within its section; give one that points across it");
  if (Dot(mean, cut->axis) > 0) return;
  if (r->abaqus)
    for (int d = 0; d < 3; d++) cut->axis[d] = -cut->axis[d];
  else
    Note(r,
         "the bolt's axis points into the elements of its surface, so as in CalculiX a positive force compresses it");
}

static int64_t LargestNodeId(const Reader *r)
{
  int64_t largest = 0;

  FOR_EACH (id, r->id[NODES]) largest = PetscMax(largest, *id);
  return r->abaqus ? r->largest_id : largest;
}

/* The copies get the ids that CalculiX gives them. */
void CutBolt(Reader *r)
{
  Cut     cut = {.use = {r->card, r->scope}, .faces = *NeedFaces(r, Required(r, "SURFACE"))};
  Around  around = {0};
  int64_t id = LargestNodeId(r);
  int     node[MOST_FACE_NODES];

  ReadAxis(r, &cut);
  r->place = r->card->place;
  const int first_copy = r->nodes;

  FOR_EACH (face, cut.faces)
    for (int a = 0, count = NodesOfFace(r, *face, node); a < count; a++) {
      if (MapGet(around.in_cut, node[a])) continue;
      PUSH(r, cut.nodes, node[a]);
      MapSet(r, &around.in_cut, node[a], cut.nodes.count);
      AddDescendant(r, ++id, 1, &(Parent){node[a], 1});
    }
  Spend(r, r->elements.count);
  FOR_EACH (element, r->elements)
    if (Touches(r, &around, element)) PUSH(r, around.elements, (int)(element - r->elements.item));
  char *side = NEW(r, char, around.elements.count);

  around.root = NEW(r, int, around.elements.count);
  for (size_t i = 0; i < around.elements.count; i++) around.root[i] = (int)i;
  FindSides(r, &cut, &around, side);
  for (int i = 0; i < (int)around.elements.count; i++) {
    const Element *element = &r->elements.item[around.elements.item[i]];
    PetscInt      *own = r->connectivity.item + element->first;

    if (side[Root(&around, i)] == 3)
      Fail(r,
           "the surface does not cut the bolt in two: %s joins its sides. List the faces of a whole cross-section, all "
           "from "
           "one side",
           Describe(r, ELEMENTS, around.elements.item[i]));
    for (int a = 0; side[Root(&around, i)] == 1 && a < element->nodes; a++)
      if (MapGet(around.in_cut, (uint64_t)own[a]))
        own[a] = first_copy + (PetscInt)MapGet(around.in_cut, (uint64_t)own[a]) - 1;
  }
  PUSH(r, r->assembly.cuts, cut);
  Release(r, around.in_cut);
}

void JoinBolts(Reader *r)
{
  FOR_EACH (cut, r->assembly.cuts) {
    Enter(r, cut->use);
    const int node = NodeOfParameter(r, "NODE");
    Tie      *tie =
        AddTie(r, Qualified(r, Required(r, "SURFACE")), SurfaceOfNodes(r, &cut->nodes), &cut->nodes, &cut->faces);
    NodeRole *role = &r->roles.item[node];

    if (role->in_cell || role->extra || role->transform)
      Fail(r, "a bolt needs a node of its own, but %s is in an element, another bolt or a *TRANSFORM",
           Describe(r, NODES, node));
    role->is_inner = role->is_bolt = true;
    MakeExtraNode(r, node, PHYSICS_SOLID);
    tie->bolt = r->id[NODES].item[node];
    memcpy(tie->axis, cut->axis, sizeof tie->axis);
  }
}
