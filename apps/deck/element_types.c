/* Element types. The name of a continuum element is a family, a number of nodes, and letters for a variant. */
#include "deck/reader.h"

static const struct {
  const char *prefix;
  int         dimension;
  Plane       plane;
  bool        heat_only; /* the type does not tell plane stress from plane strain */
} families[] = {{"C3D", 3, PLANE_STRAIN, false},       {"DC3D", 3, PLANE_STRAIN, false},
                {"CPE", 2, PLANE_STRAIN, false},       {"CPS", 2, PLANE_STRESS, false},
                {"CAX", 2, PLANE_AXISYMMETRIC, false}, {"DC2D", 2, PLANE_STRAIN, true},
                {"DCAX", 2, PLANE_AXISYMMETRIC, false}};

/* The nodes are in the library's order. `reduced` gives CalculiX's integration points. */
static const struct {
  int         dimension;
  const char *ending;
  CofemShape  shape;
  int         order;
  bool        reduced;
} variants[] = {{3, "4", COFEM_TET4, 1, true},     {3, "10", COFEM_TET10, 2, true},  {3, "8", COFEM_HEX8, 1, false},
                {3, "20", COFEM_HEX20, 2, false},  {3, "20R", COFEM_HEX20, 2, true}, {3, "6", COFEM_WEDGE6, 1, true},
                {3, "15", COFEM_WEDGE15, 2, true}, {2, "3", COFEM_TRI3, 1, true},    {2, "6", COFEM_TRI6, 2, true},
                {2, "4", COFEM_QUAD4, 1, false},   {2, "8", COFEM_QUAD8, 2, false},  {2, "8R", COFEM_QUAD8, 2, true},
                {3, "8R", COFEM_HEX8, 1, false},   {3, "8I", COFEM_HEX8, 1, false},  {2, "4R", COFEM_QUAD4, 1, false},
                {2, "4I", COFEM_QUAD4, 1, false}};

static const struct {
  const char *name;
  Discrete    kind;
  int         nodes;
  bool        has_directions;
} discrete[] = {{"SPRINGA", DISCRETE_SPRING, 2, false},  {"SPRING1", DISCRETE_SPRING, 1, true},
                {"SPRING2", DISCRETE_SPRING, 2, true},   {"DASHPOTA", DISCRETE_DASHPOT, 2, false},
                {"DASHPOT1", DISCRETE_DASHPOT, 1, true}, {"DASHPOT2", DISCRETE_DASHPOT, 2, true},
                {"MASS", DISCRETE_MASS, 1, false},       {"DCOUP3D", DISCRETE_COUPLING, 1, false}};

/* The corners of each face, in CalculiX's order. */
static const struct {
  CofemShape  shape[2];
  const char *corners[7];
} faces[] = {{{COFEM_TET4, COFEM_TET10}, {"132", "124", "234", "143"}},
             {{COFEM_HEX8, COFEM_HEX20}, {"4321", "5678", "1265", "2376", "3487", "4158"}},
             {{COFEM_WEDGE6, COFEM_WEDGE15}, {"132", "456", "1254", "2365", "4631"}},
             {{COFEM_TRI3, COFEM_TRI6}, {"12", "23", "31"}},
             {{COFEM_QUAD4, COFEM_QUAD8}, {"12", "23", "34", "41"}}};

static void Classify(ElementType *type)
{
  const char *ending = NULL;

  for (size_t f = 0; f < PETSC_STATIC_ARRAY_LENGTH(families); f++) {
    if (strncmp(type->name, families[f].prefix, strlen(families[f].prefix)) != 0) continue;
    ending = type->name + strlen(families[f].prefix);
    type->dimension = families[f].dimension;
    type->plane = families[f].plane;
    type->heat_only = families[f].heat_only;
  }
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(discrete); k++) {
    if (strcmp(type->name, discrete[k].name) != 0) continue;
    type->discrete = discrete[k].kind;
    type->nodes = discrete[k].nodes;
    type->has_directions = discrete[k].has_directions;
  }
  if (!ending) return;
  const long nodes = strtol(ending, NULL, 10);
  type->nodes = nodes >= 3 && nodes <= 27 ? (int)nodes : 0;
  for (size_t v = 0; v < PETSC_STATIC_ARRAY_LENGTH(variants); v++) {
    if (variants[v].dimension != type->dimension || strcmp(variants[v].ending, ending) != 0) continue;
    type->supported = true;
    type->shape = variants[v].shape;
    type->order = variants[v].order;
    if (type->order == 1 && ending[1]) type->assumed_strain = ending[1] == 'R' ? STRAIN_MEAN : STRAIN_INCOMPATIBLE;
    /* One point on an edge would not spread a uniform pressure over a ring evenly. */
    type->reduced = variants[v].reduced && !(type->shape == COFEM_TRI3 && type->plane == PLANE_AXISYMMETRIC);
  }
}

const ElementType *ElementTypeFind(Reader *r, const char *name)
{
  ElementType *type = DictionaryFind(&r->types, name);

  if (type) return type;
  type = DictionaryAdd(r, &r->types, name, NEW(r, ElementType, 1));
  type->name = name;
  type->number = (unsigned)r->types.entries.count;
  Classify(type);
  return type;
}

static const char *const *CornersOf(const ElementType *type)
{
  size_t f = 0;

  while (faces[f].shape[type->order - 1] != type->shape) f++;
  return faces[f].corners;
}

int FacesOf(const ElementType *type)
{
  int count = 0;

  for (const char *const *corners = CornersOf(type); corners[count];) count++;
  return count;
}

const char *FaceCorners(const ElementType *type, int face)
{
  return CornersOf(type)[face];
}

int NodesOfFace(const Reader *r, Face face, int node[MOST_FACE_NODES])
{
  const Element       *element = &r->elements.item[face.element];
  const PetscInt      *own = r->connectivity.item + element->first;
  const CofemShapeInfo shape = CofemShapeGetInfo(element->type->shape);
  const char          *corner = FaceCorners(element->type, face.face);
  const int            corners = (int)strlen(corner);
  int                  count = 0;

  for (; count < corners; count++) node[count] = (int)own[corner[count] - '1'];
  for (int k = 0; k < (corners == 2 ? 1 : corners); k++)
    for (int a = shape.corners; a < shape.nodes; a++) {
      const double *from = shape.reference[corner[k] - '1'], *to = shape.reference[corner[(k + 1) % corners] - '1'];
      bool          between = true;

      for (int d = 0; d < 3; d++) between &= 2 * shape.reference[a][d] == from[d] + to[d];
      if (between) node[count++] = (int)own[a];
    }
  return count;
}
