/* Halves the elements. New nodes lie where the elements' shape functions put them. */
#include "base/digest.h"
#include "deck/reader.h"

enum { MOST_NODES = 20, MOST_CORNERS = 8 };

/* Each corner has a child, which is the element shrunk towards it. These are the other children of simplices and
 * wedges. Two digits stand for the midpoint between those corners. A tetrahedron has four about any of three diagonals.
 */
static const char *const in_triangle[] = {"12 20 01", NULL};
static const char *const in_wedge[] = {"12 20 01 15 23 04", "15 23 04 45 53 34", NULL};
static const char *const in_tetrahedron[3][5] = {{"01 23 02 03", "01 23 03 13", "01 23 13 12", "01 23 12 02", NULL},
                                                 {"02 13 03 01", "02 13 23 03", "02 13 12 23", "02 13 01 12", NULL},
                                                 {"03 12 01 02", "03 12 02 23", "03 12 23 13", "03 12 13 01", NULL}};

/* An element or one of its descendants. */
typedef struct {
  int         node[MOST_NODES];
  signed char face[6];
} Piece;

int AddDescendant(Reader *r, int64_t id, int parents, const Parent *parent)
{
  Refinement *own = &r->refinement;
  double      x[3] = {0};

  if (id > MAX_RESULT_ID) Fail(r, "the ids of new nodes do not fit the limit of 10 digits; renumber the deck from 1");
  if (!own->start.count) PUSH(r, own->start, 0);
  for (int k = 0; k < parents; k++) {
    PUSH(r, own->parent, parent[k]);
    for (int d = 0; d < 3; d++)
      x[d] += parent[k].weight * (r->x.item[3 * parent[k].node + d] - r->x.item[3 * parent->node + d]);
  }
  PUSH(r, own->start, own->parent.count);
  for (int d = 0; d < 3; d++) x[d] += r->x.item[3 * parent->node + d];
  for (int d = 0; d < 3; d++) PUSH(r, r->x, x[d]);
  PUSH(r, r->id[NODES], id);
  PUSH(r, r->roles, (NodeRole){.in_cell = true});
  r->largest_id = PetscMax(r->largest_id, id);
  return r->nodes++;
}

static int CompareParents(const void *first, const void *second)
{
  return ((const Parent *)first)->node - ((const Parent *)second)->node;
}

static bool HasParents(const Refinement *own, int node, int parents, const Parent *parent)
{
  const size_t *start = own->start.item + (node - own->given);
  bool          same = start[1] - start[0] == (size_t)parents;

  for (int k = 0; same && k < parents; k++)
    same = own->parent.item[start[0] + k].node == parent[k].node &&
           own->parent.item[start[0] + k].weight == parent[k].weight;
  return same;
}

/* The weights are exact in binary, so neighbours find the same ones. */
static int NodeAt(Reader *r, CofemShape shape, const Piece *piece, const double xi[3])
{
  double   value[MOST_NODES];
  Parent   parent[MOST_NODES];
  int      parents = 0;
  uint64_t key = 0;

  CofemShapeEvaluate(shape, xi, value, NULL);
  for (int a = 0; a < CofemShapeGetInfo(shape).nodes; a++)
    if (fabs(value[a]) > 1e-9) parent[parents++] = (Parent){piece->node[a], round(4096 * value[a]) / 4096};
  if (parents == 1) return parent->node;
  qsort(parent, parents, sizeof *parent, CompareParents);
  for (int k = 0; k < parents; k++)
    key = DigestAdd(DigestAdd(key, parent[k].node), (uint64_t)(4096 * (parent[k].weight + 1)));
  for (size_t number; (number = MapGet(r->refinement.numbers, key)); key++)
    if (HasParents(&r->refinement, (int)number - 1, parents, parent)) return (int)number - 1;
  const int node = AddDescendant(r, r->largest_id + 1, parents, parent);

  MapSet(r, &r->refinement.numbers, key, (size_t)node + 1);
  return node;
}

static const char *const *InnerChildren(const Reader *r, CofemShape linear, const Piece *piece)
{
  static const char *const none[] = {NULL};
  const char *const       *best = none;
  double                   least = INFINITY;

  for (int k = 0; linear == COFEM_TET4 && k < 3; k++) {
    const char *ends = in_tetrahedron[k][0];
    double      diagonal[3] = {0};

    for (int i = 0; i < 5; i++)
      for (int d = 0; i != 2 && d < 3; d++)
        diagonal[d] += (i < 2 ? 1 : -1) * r->x.item[3 * piece->node[ends[i] - '0'] + d];
    if (k == 0 || Dot(diagonal, diagonal) < least) least = Dot(diagonal, diagonal), best = in_tetrahedron[k];
  }
  return linear == COFEM_TRI3 ? in_triangle : linear == COFEM_WEDGE6 ? in_wedge : best;
}

/* Each corner of the child is between two of the piece's. */
static Piece ChildOf(Reader *r, const ElementType *type, const Piece *piece, int between[MOST_CORNERS][2])
{
  const CofemShapeInfo shape = CofemShapeGetInfo(type->shape);
  Piece                child = {0};

  for (int a = 0; a < shape.nodes; a++) {
    double value[MOST_CORNERS], xi[3] = {0};

    CofemShapeEvaluate(shape.linear, shape.reference[a], value, NULL);
    for (int k = 0; k < 2 * shape.corners; k++)
      for (int d = 0; d < 3; d++) xi[d] += 0.5 * value[k / 2] * shape.reference[between[k / 2][k % 2]][d];
    child.node[a] = NodeAt(r, type->shape, piece, xi);
  }
  for (int f = 0; f < FacesOf(type); f++) {
    child.face[f] = -1;
    for (int g = 0; piece->face[f] >= 0 && g < FacesOf(type); g++) {
      bool within = true;

      for (const char *corner = FaceCorners(type, g); *corner; corner++)
        for (int k = 0; k < 2; k++)
          within &= strchr(FaceCorners(type, piece->face[f]), '1' + between[*corner - '1'][k]) != NULL;
      if (within) child.face[f] = (signed char)g;
    }
  }
  return child;
}

static void Halve(Reader *r, const ElementType *type, const Piece *piece, int levels)
{
  const CofemShapeInfo shape = CofemShapeGetInfo(type->shape);
  Refinement          *own = &r->refinement;
  int                  between[MOST_CORNERS][2] = {{0}};

  if (!levels) {
    PUSH(r, own->child, (Child){.first = (int)own->connectivity.count});
    memcpy(own->child.item[own->child.count - 1].face, piece->face, sizeof piece->face);
    for (int a = 0; a < shape.nodes; a++) PUSH(r, own->connectivity, piece->node[a]);
    return;
  }
  const char *const *inner = InnerChildren(r, shape.linear, piece);

  for (int k = 0; k < 1 << shape.dimension; k++) {
    const char *digits = k < shape.corners ? NULL : inner[k - shape.corners];

    for (int a = 0; a < shape.corners; a++)
      between[a][0] = digits ? digits[3 * a] - '0' : k, between[a][1] = digits ? digits[3 * a + 1] - '0' : a;
    const Piece child = ChildOf(r, type, piece, between);

    Halve(r, type, &child, levels - 1);
  }
}

void Refine(Reader *r)
{
  Refinement *own = &r->refinement;

  own->halved = r->nodes;
  own->children = 1 << r->dimension * own->levels;
  if (!own->levels) return;
  r->place = (Place){r->deck->model.path, 0};
  if ((double)r->connectivity.count * own->children > MAX_ITEMS)
    Fail(r, "after %d refinements the elements would have more nodes than the limit of %d", own->levels, MAX_ITEMS);
  r->allowance += EXPANSION_PER_ITEM * r->connectivity.count * own->children;
  own->first_child = NEW(r, int, r->elements.count);
  own->first_id = r->largest_id + 1;
  FOR_EACH (element, r->elements) {
    Piece whole = {.face = {0, 1, 2, 3, 4, 5}};

    if (!element->section) continue;
    own->first_child[element - r->elements.item] = (int)own->child.count;
    for (int a = 0; a < element->nodes; a++) whole.node[a] = (int)r->connectivity.item[element->first + a];
    Halve(r, element->type, &whole, own->levels);
  }
  Release(r, own->numbers);
}

int64_t ChildId(const Reader *r, int element, int child)
{
  const Refinement *own = &r->refinement;

  return own->levels && r->elements.item[element].section ? own->first_id + own->first_child[element] + child
                                                          : r->id[ELEMENTS].item[element];
}

int PushSides(Reader *r, Face face, Sides *sides)
{
  const Refinement *own = &r->refinement;
  const Element    *element = &r->elements.item[face.element];
  const size_t      before = sides->count;

  for (int k = 0; k < own->children; k++) {
    const Child    *child = own->levels ? &own->child.item[own->first_child[face.element] + k] : NULL;
    const PetscInt *node = child ? own->connectivity.item + child->first : r->connectivity.item + element->first;
    CofemSide       side = {.cell = ChildId(r, face.element, k)};

    if (child && child->face[face.face] < 0) continue;
    const char *corner = FaceCorners(element->type, child ? child->face[face.face] : face.face);

    for (int i = 0; i < 4; i++, corner += corner[1] != 0) side.corner[i] = r->id[NODES].item[node[*corner - '1']];
    PUSH(r, *sides, side);
  }
  return (int)(sides->count - before);
}
