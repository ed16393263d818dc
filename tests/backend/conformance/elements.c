/* Matrix-free operators on random meshes. Tables are random too, but for the one that arrays.h prescribes and those of
 * bricks. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "element_reference.h"
#include "parts.h"
#include "updates.h"

typedef struct {
  const char *name;
  int         dimension, nodes, points, affine;
} Kind;

typedef struct {
  const char *name;
  int32_t     rows, ghosts;
  int32_t     count; /* elements in a set */
  bool        fan;   /* all elements share node 0 */
  Coverage    coverage;
} Layout;

/* An operator, and how its model's elements were dealt to parts. */
typedef struct {
  ElementModel model;
  int          parts;
  int32_t      cut[MAX_PARTS + 1]; /* the rows that each part owns */
  Operator    *op;
} Case;

static const Kind kinds[] = {
    {"tri3", 2, 3, 1, 1},      {"tri3", 2, 3, 1, 0},      {"tri6", 2, 6, 3, 1},      {"tri6", 2, 6, 3, 0},
    {"quad4", 2, 4, 4, 1},     {"quad4", 2, 4, 4, 0},     {"quad8", 2, 8, 9, 1},     {"quad8", 2, 8, 9, 0},
    {"quad9", 2, 9, 9, 1},     {"quad9", 2, 9, 9, 0},     {"tet4", 3, 4, 1, 1},      {"tet4", 3, 4, 1, 0},
    {"tet10", 3, 10, 4, 1},    {"tet10", 3, 10, 14, 0},   {"hex8", 3, 8, 8, 1},      {"hex8", 3, 8, 8, 0},
    {"hex20", 3, 20, 27, 1},   {"hex20", 3, 20, 27, 0},   {"hex27", 3, 27, 27, 1},   {"hex27", 3, 27, 27, 0},
    {"wedge6", 3, 6, 6, 1},    {"wedge6", 3, 6, 6, 0},    {"wedge15", 3, 15, 18, 1}, {"wedge15", 3, 15, 18, 0},
    {"wedge18", 3, 18, 18, 1}, {"wedge18", 3, 18, 18, 0}, {"brick", 3, 8, 8, 1},     {"brick", 3, 8, 8, 0},
    {"brick", 3, 20, 27, 0},   {"brick", 3, 27, 27, 1},
};

/* Kinds from which operators of several sets are made. */
static const Kind plane_mixture[] = {
    {"tri6", 2, 6, 3, 1}, {"quad9", 2, 9, 9, 0}, {"tri6", 2, 6, 3, 0}, {"quad8", 2, 8, 9, 1}};
static const Kind solid_mixture[] = {{"hex27", 3, 27, 27, 0}, {"tet10", 3, 10, 4, 1}, {"wedge15", 3, 15, 18, 0},
                                     {"tet10", 3, 10, 14, 0}, {"tet10", 3, 10, 4, 0}, {"hex8", 3, 8, 8, 1}};

static const Layout layouts[] = {
    {"one element", 30, 0, 1, false, USUAL_TERMS},
    {"ghosts", 90, 25, 19, false, SEVERAL_VECTORS},
    {"mostly ghosts", 2, 40, 5, true, USUAL_TERMS},
};
static const Layout mixed_layouts[] = {
    {"ghosts", 70, 15, 3, false, ALL_TERMS},
    {"no ghosts", 200, 0, 33, false, USUAL_TERMS},
    {"rows in no element", 900, 40, 2, false, USUAL_TERMS},
    {"empty sets", 7, 2, 0, false, SEVERAL_VECTORS},
    {"no rows", 0, 0, 0, false, USUAL_TERMS},
    {"one node in all elements", 300, 30, 50, true, USUAL_TERMS},
};
static const int32_t edges[] = {15, 16, 17, 31, 32, 33, 127, 128, 129, 255, 256, 257};

static bool Contains(const int32_t *list, int count, int32_t value)
{
  for (int i = 0; i < count; i++)
    if (list[i] == value) return true;
  return false;
}

/* Distinct within an element, with at least one owned. Two elements in three have no ghost, where rows suffice. */
static int32_t *DrawNodes(const Layout *layout, int32_t count, int nodes)
{
  int32_t *all = Allocate((size_t)count * nodes, sizeof *all);

  for (int32_t *node = all; node < all + (size_t)count * nodes; node += nodes) {
    const int32_t limit = RandomBelow(3) && nodes <= layout->rows ? layout->rows : layout->rows + layout->ghosts;
    const int     place = RandomBelow(nodes);
    const int32_t owned = layout->fan ? 0 : RandomBelow(layout->rows);

    for (int a = 0; a < nodes; a++) {
      if (a == place) node[a] = owned;
      else do
          node[a] = RandomBelow(limit);
        while (node[a] == owned || Contains(node, a, node[a]));
    }
  }
  return all;
}

static double *DrawTable(const Kind *kind, const ElementKind *drawn)
{
  const size_t count = TABLE_ENTRIES(*drawn, kind->dimension);
  const bool   stiffness = drawn->law != LAW_MASS;
  double      *table = Allocate(count, sizeof *table);

  if (stiffness && kind->affine && kind->dimension == 3 && kind->nodes == 10) TabulateTet10(table);
  else if (stiffness && !strcmp(kind->name, "brick")) TabulateBrick(kind->nodes, table);
  else
    for (size_t i = 0; i < count; i++) table[i] = RandomValue();
  return table;
}

static void DrawValues(Suite *suite, const ElementModel *model, ModelSet *set)
{
  free(set->value);
  set->value = RandomStored(suite, set->count * ELEMENT_VALUES(set->kind, model->dimension, model->components));
}

static void AddSet(Suite *suite, ElementModel *model, const Kind *kind, const LawVariant *law, const Layout *layout,
                   int32_t count)
{
  ModelSet *set = &model->set[model->kinds++];

  *set = (ModelSet){{kind->nodes, kind->points, kind->affine, NULL, law->law, law->varying}, count, NULL, NULL};
  set->kind.table = DrawTable(kind, &set->kind);
  set->node = DrawNodes(layout, count, kind->nodes);
  DrawValues(suite, model, set);
}

/* A mass on the elements of the last set. */
static void AddMassOfLastSet(Suite *suite, ElementModel *model, const Kind *kind, const Layout *layout)
{
  const ModelSet *stiffness = &model->set[model->kinds - 1];

  AddSet(suite, model, kind, &(LawVariant){.law = LAW_MASS}, layout, stiffness->count);
  memcpy(stiffness[1].node, stiffness->node, sizeof(int32_t) * stiffness->count * kind->nodes);
}

/* All that are valid, in turn. */
static const LawVariant *NextLaw(int components)
{
  static int turn;

  return &law_variants[turn++ % CountLawVariants(components)];
}

static void StartCase(Case *c, const Layout *layout, int dimension, int components)
{
  *c = (Case){.parts = NextPartCount()};
  c->model = (ElementModel){
      .rows = layout->rows, .columns = layout->rows + layout->ghosts, .dimension = dimension, .components = components};
  DrawCuts(layout->rows, c->parts, 1, c->cut);
}

static void FreeModel(ElementModel *model)
{
  for (ModelSet *set = model->set; set < model->set + model->kinds; set++) {
    free((void *)set->kind.table);
    free(set->node);
    free(set->value);
  }
}

static bool HasNodeIn(const ModelSet *set, int32_t element, int32_t first, int32_t end)
{
  const int32_t *node = set->node + (size_t)element * set->kind.nodes;

  for (int a = 0; a < set->kind.nodes; a++)
    if (node[a] >= first && node[a] < end) return true;
  return false;
}

/* A part has every element that touches one of its rows. The caller frees the list. */
static int32_t *ListElements(const Case *c, const ModelSet *set, int part, int32_t *count)
{
  int32_t *element = Allocate(set->count, sizeof *element);

  *count = 0;
  for (int32_t e = 0; e < set->count; e++)
    if (HasNodeIn(set, e, c->cut[part], c->cut[part + 1])) element[(*count)++] = e;
  return element;
}

static ElementSet LendNodes(Suite *suite, const Case *c, const ModelSet *set, int part, Numbering *numbering)
{
  const size_t nodes = set->kind.nodes;
  ElementSet   lent = {0};
  int32_t     *element = ListElements(c, set, part, &lent.count), *node = Allocate(lent.count * nodes, sizeof *node);

  for (size_t k = 0; k < lent.count * nodes; k++)
    node[k] = LocalNode(numbering, set->node[element[k / nodes] * nodes + k % nodes]);
  if (lent.count) lent.node = LendOnDevice(suite, node, lent.count * nodes * sizeof *node);
  free(element);
  free(node);
  return lent;
}

/* The updates are of one vector or of three, so these capacities take them singly, in uneven groups and at once. */
static void CreateOperator(Suite *suite, Case *c)
{
  const ElementModel *model = &c->model;
  ElementKind         kind[MAX_KINDS] = {0};
  ElementPart         part[MAX_PARTS * MAX_KINDS] = {0};
  ElementArrays       arrays = {suite->precision,  model->rows,  model->columns, model->dimension,
                                model->components, model->kinds, c->parts,       .vectors = 2 * RandomBelow(3)};

  for (int k = 0; k < model->kinds; k++) {
    kind[k] = model->set[k].kind;
    kind[k].table = Lend(suite, kind[k].table, sizeof(double) * TABLE_ENTRIES(kind[k], model->dimension));
  }
  for (int p = 0; p < c->parts; p++) {
    Numbering    numbering = StartNumbering(model->columns, c->cut[p], c->cut[p + 1]);
    ElementPart *own = part + (size_t)p * model->kinds;

    for (int k = 0; k < model->kinds; k++) own[k].set = LendNodes(suite, c, &model->set[k], p, &numbering);
    const NodeMap map = LendMap(suite, &numbering);
    for (int k = 0; k < model->kinds; k++) own[k].nodes = map;
    FreeNumbering(&numbering);
  }
  arrays.kind = Lend(suite, kind, sizeof kind);
  arrays.part = Lend(suite, part, sizeof part);
  if (!CALL(suite, operators->create_elements, Lend(suite, &arrays, sizeof arrays), &c->op)) c->op = NULL;
  RecallLoans(suite);
}

static double ScaleOfValue(const ElementKind *kind, int dimension, size_t v, double scale)
{
  const bool geometry = v < (size_t)GEOMETRY_VALUES(*kind, dimension);

  if (kind->law == LAW_ISOTROPIC) return geometry ? sqrt(scale) : 1;
  return kind->law == LAW_MASS || !geometry ? scale : 1;
}

/* An element that counts in another part has NaN for its values here. */
static void FillPiece(Suite *suite, const Case *c, const int32_t *element, ElementPiece piece)
{
  const ModelSet *set = &c->model.set[piece.kind];
  const size_t    values = ELEMENT_VALUES(set->kind, c->model.dimension, c->model.components),
               count = piece.end - piece.first;
  const size_t size = (count + ELEMENT_TILE - 1) / ELEMENT_TILE * ELEMENT_TILE * values;
  double      *tiles = Allocate(size, sizeof *tiles);

  for (size_t k = 0; k < count; k++) {
    const int32_t e = element[piece.first + k];
    const bool    elsewhere = HasNodeIn(set, e, 0, c->cut[piece.index]);

    for (size_t v = 0; v < values; v++)
      tiles[(k / ELEMENT_TILE * values + v) * ELEMENT_TILE + k % ELEMENT_TILE] =
          elsewhere ? NAN
                    : Unrounded(suite, set->value[e * values + v],
                                ScaleOfValue(&set->kind, c->model.dimension, v, piece.scale));
  }
  piece.tiles = LendOnDevice(suite, tiles, size * sizeof *tiles);
  CALL(suite, operators->fill_elements, c->op, Lend(suite, &piece, sizeof piece));
  RecallLoans(suite);
  free(tiles);
}

static void FillOperator(Suite *suite, const Case *c)
{
  for (int p = 0; c->op && p < c->parts; p++)
    for (int k = 0; k < c->model.kinds; k++) {
      const int pieces = 1 + RandomBelow(MAX_PIECES);
      int32_t   count, *element = ListElements(c, &c->model.set[k], p, &count), cut[MAX_PIECES + 1];
      const int sign = c->model.set[k].kind.law != LAW_ISOTROPIC && RandomBelow(2) ? -1 : 1;

      DrawCuts(count, pieces, ELEMENT_TILE, cut);
      for (int j = 0; j < pieces; j++)
        if (cut[j] < cut[j + 1] || pieces == 1)
          FillPiece(suite, c, element, (ElementPiece){p, k, cut[j], cut[j + 1], .scale = sign * DrawScale()});
      free(element);
    }
}

static void Refill(Suite *suite, void *context)
{
  Case *c = context;

  for (int k = 0; k < c->model.kinds; k++) DrawValues(suite, &c->model, &c->model.set[k]);
  FillOperator(suite, c);
}

static void CheckOperator(Suite *suite, Case *c, Coverage coverage)
{
  const ElementModel *model = &c->model;
  const int           size = model->components;
  const Subject       subject = {c->op, model->rows, model->rows, model->columns, size, size, MultiplyElements,
                                 model, Refill,      c,           false};

  if (c->op) CheckUpdates(suite, &subject, coverage);
}

static void CheckCase(Suite *suite, Case *c, Coverage coverage)
{
  const double used = UsedBytes(suite);

  CreateOperator(suite, c);
  FillOperator(suite, c);
  CheckOperator(suite, c, coverage);
  Destroy(suite, c->op, used);
  FreeModel(&c->model);
}

static void CheckKind(Suite *suite, const Kind *kind, const LawVariant *law, int components, const Layout *layout)
{
  Case c;

  StartCase(&c, layout, kind->dimension, components);
  NameCase(suite, "%d %s%s, %s, %d components, %s, %d parts", layout->count, kind->affine ? "affine " : "", kind->name,
           law->name, components, layout->name, c.parts);
  AddSet(suite, &c.model, kind, law, layout, layout->count);
  CheckCase(suite, &c, layout->coverage);
}

/* The layouts and precisions share the laws between them, so that each kind meets all. Straight tet10 have kernels of
 * their own, and get every law in every layout and precision. */
static void CheckLaws(Suite *suite, const Kind *kind, int components)
{
  const size_t laws = (size_t)CountLawVariants(components), first = LENGTH(layouts) * suite->precision + (kind - kinds);

  for (size_t l = 0; l < LENGTH(layouts); l++)
    for (size_t law = 0; law < laws; law++)
      if ((kind->nodes == 10 && kind->affine) || law == (first + l) % laws)
        CheckKind(suite, kind, &law_variants[law], components, &layouts[l]);
}

/* The heavier the element, the fewer of them, which keeps the reference cheap. */
static void CheckSizes(Suite *suite, const Kind *kind, int components)
{
  const int work = kind->nodes * kind->points;

  for (size_t e = suite->precision; e < LENGTH(edges) && edges[e] * work < 25000; e += 3)
    CheckKind(suite, kind, NextLaw(components), components,
              &(Layout){"no ghosts", edges[e] + 27, 0, edges[e], false, USUAL_TERMS});
  if (work <= 64 && kind->affine)
    CheckKind(suite, kind, NextLaw(components), components,
              &(Layout){"many", 3001, 200, 2003, false, kind->nodes == 10 ? SEVERAL_VECTORS : USUAL_TERMS});
}

static void CheckMixture(Suite *suite, const Kind *mixture, size_t count, int components, const Layout *layout)
{
  Case c;

  StartCase(&c, layout, mixture->dimension, components);
  NameCase(suite, "%zu sets in %dD, %d components, %s, %d parts", count, mixture->dimension, components, layout->name,
           c.parts);
  for (size_t k = 0; k < count; k++) {
    AddSet(suite, &c.model, &mixture[k], NextLaw(components), layout, layout->count);
    if (k == 1) AddMassOfLastSet(suite, &c.model, &mixture[k], layout);
    if (k == 0) AddSet(suite, &c.model, &mixture[1], NextLaw(components), layout, 0);
  }
  CheckCase(suite, &c, layout->coverage);
}

/* Creating or destroying one operator must not spoil the tables and limits of another. Half of them are left for the
 * device's closing to free. */
static void CheckCoexistence(Suite *suite)
{
  const Layout layout = {"", 60, 10, 9, false, USUAL_TERMS};
  Case         c[LENGTH(kinds)];

  NameCase(suite, "one operator of each kind");
  for (size_t k = LENGTH(kinds); k-- > 0;) {
    StartCase(&c[k], &layout, kinds[k].dimension, kinds[k].dimension);
    AddSet(suite, &c[k].model, &kinds[k], NextLaw(kinds[k].dimension), &layout, layout.count);
    CreateOperator(suite, &c[k]);
    FillOperator(suite, &c[k]);
  }
  for (size_t k = 0; k < LENGTH(kinds); k++) {
    NameCase(suite, "%s, after others were created", kinds[k].name);
    CheckOperator(suite, &c[k], USUAL_TERMS);
    if (k % 2 && c[k].op) CALL(suite, operators->destroy, c[k].op);
    FreeModel(&c[k].model);
  }
}

void CheckElements(Suite *suite)
{
  for (int elastic = 0; elastic < 2; elastic++) {
    for (const Kind *kind = kinds; kind < kinds + LENGTH(kinds); kind++) {
      CheckLaws(suite, kind, elastic ? kind->dimension : 1);
      CheckSizes(suite, kind, elastic ? kind->dimension : 1);
    }
    for (size_t l = 0; l < LENGTH(mixed_layouts); l++) {
      CheckMixture(suite, plane_mixture, LENGTH(plane_mixture), elastic ? 2 : 1, &mixed_layouts[l]);
      CheckMixture(suite, solid_mixture, LENGTH(solid_mixture), elastic ? 3 : 1, &mixed_layouts[l]);
    }
    CheckMixture(suite, solid_mixture, 0, elastic ? 3 : 1, &(Layout){"no sets", 5, 1, 0, false, USUAL_TERMS});
  }
  CheckCoexistence(suite);
}
