/* The element shapes as products of simplices. The shapes of a family share tables: each takes the first nodes. */
#include "mesh/shape.h"

#include <string.h>

static const double line_nodes[][3] = {{0}, {1}, {.5}};
static const double tri_nodes[][3] = {{0, 0}, {1, 0}, {0, 1}, {.5, 0}, {.5, .5}, {0, .5}};
static const double quad_nodes[][3] = {{0, 0}, {1, 0}, {1, 1}, {0, 1}, {.5, 0}, {1, .5}, {.5, 1}, {0, .5}, {.5, .5}};
static const double tet_nodes[][3] = {{0, 0, 0},   {1, 0, 0},  {0, 1, 0},  {0, 0, 1},   {.5, 0, 0},
                                      {.5, .5, 0}, {0, .5, 0}, {0, 0, .5}, {.5, 0, .5}, {0, .5, .5}};
static const double hex_nodes[][3] = {
    {0, 0, 0},   {1, 0, 0},   {1, 1, 0},   {0, 1, 0},   {0, 0, 1},   {1, 0, 1},   {1, 1, 1},   {0, 1, 1}, /* corners */
    {.5, 0, 0},  {1, .5, 0},  {.5, 1, 0},  {0, .5, 0},  {.5, 0, 1},  {1, .5, 1},  {.5, 1, 1},  {0, .5, 1},
    {0, 0, .5},  {1, 0, .5},  {1, 1, .5},  {0, 1, .5}, /* edges */
    {0, .5, .5}, {1, .5, .5}, {.5, 0, .5}, {.5, 1, .5}, {.5, .5, 0}, {.5, .5, 1}, {.5, .5, .5}};
static const double wedge_nodes[][3] = {{0, 0, 0},  {1, 0, 0},   {0, 1, 0},  {0, 0, 1},   {1, 0, 1},    {0, 1, 1},
                                        {.5, 0, 0}, {.5, .5, 0}, {0, .5, 0}, {.5, 0, 1},  {.5, .5, 1},  {0, .5, 1},
                                        {0, 0, .5}, {1, 0, .5},  {0, 1, .5}, {.5, 0, .5}, {.5, .5, .5}, {0, .5, .5}};

static const Shape shapes[SHAPE_COUNT] = {
    [COFEM_POINT] = {"point", 0, 1, 1, COFEM_POINT, line_nodes, 1, 0},
    [COFEM_LINE2] = {"line2", 1, 2, 2, COFEM_LINE2, line_nodes, 1, 1},
    [COFEM_LINE3] = {"line3", 1, 3, 2, COFEM_LINE2, line_nodes, 2, 1},
    [COFEM_TRI3] = {"tri3", 2, 3, 3, COFEM_TRI3, tri_nodes, 1, 2},
    [COFEM_TRI6] = {"tri6", 2, 6, 3, COFEM_TRI3, tri_nodes, 2, 2},
    [COFEM_QUAD4] = {"quad4", 2, 4, 4, COFEM_QUAD4, quad_nodes, 1, 1},
    [COFEM_QUAD8] = {"quad8", 2, 8, 4, COFEM_QUAD4, quad_nodes, 2, 1},
    [COFEM_QUAD9] = {"quad9", 2, 9, 4, COFEM_QUAD4, quad_nodes, 2, 1},
    [COFEM_TET4] = {"tet4", 3, 4, 4, COFEM_TET4, tet_nodes, 1, 3},
    [COFEM_TET10] = {"tet10", 3, 10, 4, COFEM_TET4, tet_nodes, 2, 3},
    [COFEM_HEX8] = {"hex8", 3, 8, 8, COFEM_HEX8, hex_nodes, 1, 1},
    [COFEM_HEX20] = {"hex20", 3, 20, 8, COFEM_HEX8, hex_nodes, 2, 1},
    [COFEM_HEX27] = {"hex27", 3, 27, 8, COFEM_HEX8, hex_nodes, 2, 1},
    [COFEM_WEDGE6] = {"wedge6", 3, 6, 6, COFEM_WEDGE6, wedge_nodes, 1, 2},
    [COFEM_WEDGE15] = {"wedge15", 3, 15, 6, COFEM_WEDGE6, wedge_nodes, 2, 2},
    [COFEM_WEDGE18] = {"wedge18", 3, 18, 6, COFEM_WEDGE6, wedge_nodes, 2, 2},
};

/* A side or an edge, by the nodes of the shape of its family that has most. A list of them ends with one that has no
 * corners. */
typedef struct {
  int corners;
  int node[9];
} Border;

static const Border none[] = {{0}};
static const Border line_ends[] = {{1, {0}}, {1, {1}}, {0}};
static const Border tri_edges[] = {{2, {0, 1, 3}}, {2, {1, 2, 4}}, {2, {2, 0, 5}}, {0}};
static const Border quad_edges[] = {{2, {0, 1, 4}}, {2, {1, 2, 5}}, {2, {2, 3, 6}}, {2, {3, 0, 7}}, {0}};
static const Border tet_faces[] = {
    {3, {0, 2, 1, 6, 5, 4}}, {3, {0, 1, 3, 4, 8, 7}}, {3, {1, 2, 3, 5, 9, 8}}, {3, {2, 0, 3, 6, 7, 9}}, {0}};
static const Border tet_edges[] = {
    {2, {0, 1, 4}}, {2, {1, 2, 5}}, {2, {2, 0, 6}}, {2, {0, 3, 7}}, {2, {1, 3, 8}}, {2, {2, 3, 9}}, {0}};
static const Border hex_faces[] = {{4, {0, 4, 7, 3, 16, 15, 19, 11, 20}},
                                   {4, {1, 2, 6, 5, 9, 18, 13, 17, 21}},
                                   {4, {0, 1, 5, 4, 8, 17, 12, 16, 22}},
                                   {4, {2, 3, 7, 6, 10, 19, 14, 18, 23}},
                                   {4, {0, 3, 2, 1, 11, 10, 9, 8, 24}},
                                   {4, {4, 5, 6, 7, 12, 13, 14, 15, 25}},
                                   {0}};
static const Border hex_edges[] = {{2, {0, 1, 8}},
                                   {2, {1, 2, 9}},
                                   {2, {2, 3, 10}},
                                   {2, {3, 0, 11}},
                                   {2, {4, 5, 12}},
                                   {2, {5, 6, 13}},
                                   {2, {6, 7, 14}},
                                   {2, {7, 4, 15}},
                                   {2, {0, 4, 16}},
                                   {2, {1, 5, 17}},
                                   {2, {2, 6, 18}},
                                   {2, {3, 7, 19}},
                                   {0}};
static const Border wedge_faces[] = {{3, {0, 2, 1, 8, 7, 6}},
                                     {3, {3, 4, 5, 9, 10, 11}},
                                     {4, {0, 1, 4, 3, 6, 13, 9, 12, 15}},
                                     {4, {1, 2, 5, 4, 7, 14, 10, 13, 16}},
                                     {4, {2, 0, 3, 5, 8, 12, 11, 14, 17}},
                                     {0}};
static const Border wedge_edges[] = {
    {2, {0, 1, 6}},  {2, {1, 2, 7}},  {2, {2, 0, 8}},  {2, {3, 4, 9}},  {2, {4, 5, 10}},
    {2, {5, 3, 11}}, {2, {0, 3, 12}}, {2, {1, 4, 13}}, {2, {2, 5, 14}}, {0}};

static const struct {
  const Border *sides, *edges; /* edges only where they are not the sides */
} families[SHAPE_COUNT] = {
    [COFEM_POINT] = {none, none},
    [COFEM_LINE2] = {line_ends, none},
    [COFEM_TRI3] = {tri_edges, none},
    [COFEM_QUAD4] = {quad_edges, none},
    [COFEM_TET4] = {tet_faces, tet_edges},
    [COFEM_HEX8] = {hex_faces, hex_edges},
    [COFEM_WEDGE6] = {wedge_faces, wedge_edges},
};

/* Quadratic, but without nodes in the middle of quadrilaterals. */
static const bool serendipity[SHAPE_COUNT] = {[COFEM_QUAD8] = true, [COFEM_HEX20] = true, [COFEM_WEDGE15] = true};

const Shape *ShapeGet(CofemShape shape)
{
  return &shapes[shape];
}

/* A function's value and gradient at one point. */
typedef struct {
  double value, gradient[3];
} Jet;

enum { MAX_BARYCENTRIC = 6 };

/* f times (scale * g + shift) */
static Jet MultiplyAffine(Jet f, Jet g, double scale, double shift)
{
  const double factor = scale * g.value + shift;
  Jet          product = {.value = f.value * factor};

  for (int d = 0; d < 3; d++) product.gradient[d] = f.gradient[d] * factor + f.value * scale * g.gradient[d];
  return product;
}

/* The barycentric coordinates of xi in each of the shape's simplices in turn. */
static void Barycentric(const Shape *shape, const double xi[3], Jet lambda[MAX_BARYCENTRIC])
{
  int count = 0;

  for (int first = 0, end = shape->simplex; first < shape->dimension; first = end++) {
    Jet rest = {.value = 1};

    for (int d = first; d < end; d++) {
      lambda[count] = (Jet){.value = xi[d]};
      lambda[count++].gradient[d] = 1;
      rest.value -= xi[d];
      rest.gradient[d] = -1;
    }
    lambda[count++] = rest;
  }
}

/* A node's function is a product over the barycentric coordinates that do not vanish at the node. This collects it. */
typedef struct {
  Jet  product, sum; /* the second is of those coordinates */
  int  factors;
  bool lagrange; /* quadratic, and not serendipity */
} NodeProduct;

static inline void AddFactor(NodeProduct *f, const Jet *lambda, double at_node)
{
  if (at_node == 0) return;
  f->product = MultiplyAffine(f->product, *lambda, at_node == 1 ? 1 : 2, 0);
  if (f->lagrange && at_node == 1) f->product = MultiplyAffine(f->product, *lambda, 2, -1);
  f->sum.value += lambda->value;
  for (int d = 0; d < 3; d++) f->sum.gradient[d] += lambda->gradient[d];
  f->factors++;
}

static Jet NodeFunction(CofemShape shape, int node, const Jet *lambda)
{
  const Shape *info = &shapes[shape];
  NodeProduct  f = {.product = {.value = 1}, .lagrange = info->order == 2 && !serendipity[shape]};

  for (int first = 0, end = info->simplex; first < info->dimension; first = end++) {
    double rest = 1;

    for (int d = first; d < end; d++) {
      AddFactor(&f, lambda++, info->reference[node][d]);
      rest -= info->reference[node][d];
    }
    AddFactor(&f, lambda++, rest);
  }
  /* A serendipity corner's last factor vanishes on the plane through the middles of its edges. */
  return serendipity[shape] && node < info->corners ? MultiplyAffine(f.product, f.sum, 2, 1 - 2 * f.factors)
                                                    : f.product;
}

void ShapeEvaluate(CofemShape shape, const double xi[3], double *value, double (*gradient)[3])
{
  Jet lambda[MAX_BARYCENTRIC] = {0};

  Barycentric(&shapes[shape], xi, lambda);
  for (int i = 0; i < shapes[shape].nodes; i++) {
    const Jet f = NodeFunction(shape, i, lambda);

    if (value) value[i] = f.value;
    if (gradient) memcpy(gradient[i], f.gradient, sizeof f.gradient);
  }
}

static void BorderToPart(CofemShape shape, const Border *border, ShapePart *part)
{
  static const CofemShape by_corners[][5] = {{[1] = COFEM_POINT, COFEM_LINE2, COFEM_TRI3, COFEM_QUAD4},
                                             {[1] = COFEM_POINT, COFEM_LINE3, COFEM_TRI6, COFEM_QUAD9},
                                             {[1] = COFEM_POINT, COFEM_LINE3, COFEM_TRI6, COFEM_QUAD8}};

  part->shape = by_corners[shapes[shape].order - 1 + serendipity[shape]][border->corners];
  memcpy(part->node, border->node, sizeof border->node);
}

int ShapeFaces(CofemShape shape, ShapePart face[SHAPE_MAX_FACES])
{
  const Border *sides = families[shapes[shape].linear].sides;
  int           count = 0;

  for (; sides[count].corners; count++) BorderToPart(shape, &sides[count], &face[count]);
  return count;
}

uint32_t ShapePartMask(const ShapePart *part)
{
  uint32_t mask = 0;

  for (int i = 0; i < shapes[part->shape].nodes; i++) mask |= 1U << part->node[i];
  return mask;
}

static bool FindBorder(CofemShape shape, const Border *border, uint32_t mask, ShapePart *part)
{
  for (; border->corners; border++) {
    BorderToPart(shape, border, part);
    if (ShapePartMask(part) == mask) return true;
  }
  return false;
}

bool ShapeFindPart(CofemShape shape, uint32_t mask, ShapePart *part)
{
  const Shape   *info = &shapes[shape];
  const uint32_t all = (1U << info->nodes) - 1;

  if (!mask || mask > all) return false;
  if (mask == all) {
    part->shape = shape;
    for (int i = 0; i < info->nodes; i++) part->node[i] = i;
    return true;
  }
  if (!(mask & (mask - 1))) {
    part->shape = COFEM_POINT;
    part->node[0] = __builtin_ctz(mask);
    return true;
  }
  return FindBorder(shape, families[info->linear].sides, mask, part) ||
         FindBorder(shape, families[info->linear].edges, mask, part);
}

CofemShapeInfo CofemShapeGetInfo(CofemShape shape)
{
  const Shape *s = ShapeGet(shape);

  return (CofemShapeInfo){s->dimension, s->nodes, s->corners, s->linear, s->reference};
}

void CofemShapeEvaluate(CofemShape shape, const double xi[3], double *value, double (*gradient)[3])
{
  ShapeEvaluate(shape, xi, value, gradient);
}
