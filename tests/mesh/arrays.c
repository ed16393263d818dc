/* Meshes from an application's arrays, whole and distributed. */
#include "verify.h"

enum { MAX_NODES = 64, MAX_ELEMENTS = 16, MAX_GROUPS = 70 };

/* Arrays that a test fills in and may then spoil. Every element brings its own nodes. */
typedef struct {
  CofemMeshArrays  arrays;
  double           x[MAX_NODES][3];
  int64_t          node_id[MAX_NODES], element_id[MAX_ELEMENTS];
  CofemShape       shape[MAX_ELEMENTS];
  PetscInt         connectivity[MAX_NODES], element[MAX_GROUPS][MAX_ELEMENTS];
  CofemGroupArrays group[MAX_GROUPS];
} Model;

static int Rank(void)
{
  int rank;

  OK(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  return rank;
}

static int Ranks(void)
{
  int ranks;

  OK(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  return ranks;
}

static void Begin(Model *model, bool distributed)
{
  *model = (Model){.arrays = {.coordinates = model->x[0],
                              .node_id = model->node_id,
                              .shape = model->shape,
                              .connectivity = model->connectivity,
                              .element_id = model->element_id,
                              .group = model->group,
                              .distributed = distributed}};
}

/* Adds the reference shape, moved along x. A node's id tells its position. */
static PetscInt AddElement(Model *model, CofemShape shape, double shift)
{
  for (int i = 0; i < ShapeGet(shape)->nodes; i++) {
    const PetscInt n = model->arrays.nodes++;
    double        *x = model->x[n];

    memcpy(x, ShapeGet(shape)->reference[i], sizeof model->x[n]);
    x[0] += shift;
    model->node_id[n] = (int64_t)(5e9 + 200 * x[0] + 20 * x[1] + 2 * x[2]);
    model->connectivity[n] = n;
  }
  model->shape[model->arrays.elements] = shape;
  model->element_id[model->arrays.elements] = 17 + model->arrays.elements;
  return model->arrays.elements++;
}

static void AddGroup(Model *model, const char *name)
{
  const PetscInt g = model->arrays.groups++;

  model->group[g] = (CofemGroupArrays){.name = name, .element = model->element[g]};
}

static void AddToGroup(Model *model, PetscInt group, PetscInt element)
{
  model->element[group][model->group[group].count++] = element;
}

static PetscErrorCode Build(const Model *model, PetscInt refinements, CofemMesh *mesh)
{
  const bool     has_arrays = model->arrays.distributed || Rank() == 0;
  PetscErrorCode status = CofemMeshCreate(PETSC_COMM_WORLD, has_arrays ? &model->arrays : NULL, mesh);

  if (!status) status = CofemMeshSetUp(*mesh, refinements);
  if (status) OK(CofemMeshDestroy(mesh));
  return status;
}

/* The face x = shift of a unit cube, as a quad4. */
static PetscInt AddWall(Model *model, double shift)
{
  const PetscInt wall = AddElement(model, COFEM_QUAD4, 0);

  for (PetscInt n = model->arrays.nodes - 4; n < model->arrays.nodes; n++) {
    model->x[n][2] = model->x[n][0];
    model->x[n][0] = shift;
    model->node_id[n] = (int64_t)(5e9 + 200 * shift + 20 * model->x[n][1] + 2 * model->x[n][2]);
  }
  return wall;
}

/* A row of cubes, two on each rank but the third. Ranks list all walls and lower corners of their cubes, so those
 * between cubes are listed twice, on one rank or on two. */
static void MakeRow(Model *model)
{
  const int first = 2 * (Rank() - (Rank() > 2));

  Begin(model, true);
  AddGroup(model, "body");
  AddGroup(model, "walls");
  AddGroup(model, "corners");
  AddGroup(model, "first edge");
  AddGroup(model, "second wall");
  while (model->arrays.groups < MAX_GROUPS - 1) AddGroup(model, "nothing");
  AddGroup(model, "last");
  for (int k = first; k < first + 2 && Rank() != 2; k++) {
    AddToGroup(model, 0, AddElement(model, COFEM_HEX8, k));
    if (k == 1) AddToGroup(model, MAX_GROUPS - 1, model->arrays.elements - 1);
    for (int side = k; side <= k + 1; side++) {
      AddToGroup(model, 1, AddWall(model, side));
      if (side == 2) AddToGroup(model, 4, model->arrays.elements - 1);
      AddToGroup(model, 2, AddElement(model, COFEM_POINT, side));
    }
    if (k == 0) AddToGroup(model, 3, AddElement(model, COFEM_LINE2, 0));
  }
}

static void TestDistributed(PetscInt refinements)
{
  const int cubes = 2 * (Ranks() - (Ranks() > 2)), steps = 1 << refinements;
  Model     model;
  CofemMesh mesh;

  MakeRow(&model);
  OK(Build(&model, refinements, &mesh));
  Verify(mesh);
  CHECK(mesh->info.owned_cells == (Rank() == 2 ? 0 : 2 * steps * steps * steps));
  CHECK(mesh->info.global_nodes == (cubes * steps + 1) * (steps + 1) * (steps + 1));
  CHECK_NEAR(MeasureGroup(mesh, "body", 3).size, cubes, 1e-12);
  CHECK_NEAR(MeasureGroup(mesh, "walls", 2).size, cubes + 1, 1e-12);
  CHECK(MeasureGroup(mesh, "corners", 0).count == cubes + 1);
  CHECK(MeasureGroup(mesh, "first edge", 1).count == steps);
  CHECK(MeasureGroup(mesh, "nothing", -1).count == 0);
  CHECK_NEAR(MeasureGroup(mesh, "last", 3).size, 1, 1e-12);
  CHECK(mesh->group[1].info.interior && mesh->group[4].info.interior == (cubes > 2) && !mesh->group[2].info.interior);
  OK(CofemMeshDestroy(&mesh));
}

static void TestDisagreement(void)
{
  const bool last = Rank() == Ranks() - 1;
  Model      model;
  CofemMesh  mesh;

  MakeRow(&model);
  model.arrays.groups -= last;
  REFUSED(Build(&model, 0, &mesh), "different numbers of groups");
  MakeRow(&model);
  if (last) model.group[1].name = "other";
  REFUSED(Build(&model, 0, &mesh), "'walls' and 'other'");
  MakeRow(&model);
  if (Rank() < 2) AddToGroup(&model, 5, Rank());
  REFUSED(Build(&model, 0, &mesh), "different dimensions");
  MakeRow(&model);
  model.x[0][1] -= Rank() == 1 ? .1 : 0;
  REFUSED(Build(&model, 0, &mesh), "node 5000000400 is given at two positions");
  MakeRow(&model);
  model.arrays.distributed = !last;
  REFUSED(Build(&model, 0, &mesh), "only some ranks");
}

/* One cell, whose first and last nodes are a group, beside a node that nothing uses. */
static void TestSingleCell(CofemShape shape)
{
  const Shape *info = ShapeGet(shape);
  Model        model;
  CofemMesh    mesh;

  Begin(&model, false);
  AddElement(&model, COFEM_POINT, 9);
  AddElement(&model, shape, 0);
  AddGroup(&model, "ends");
  for (int k = 0; k < 2; k++) {
    AddToGroup(&model, 0, AddElement(&model, COFEM_POINT, 0));
    model.connectivity[model.arrays.nodes - 1] = k ? info->nodes : 1;
  }
  model.arrays.node_id = model.arrays.element_id = NULL;
  OK(Build(&model, 1, &mesh));
  Verify(mesh);
  CHECK(mesh->parent.mesh->info.global_nodes == info->nodes && MeasureGroup(mesh, "ends", 0).count == 2);
  for (PetscInt c = 0; c < mesh->info.cells; c++) CHECK(mesh->info.cell_id[c] == 2);
  for (PetscInt k = 0; k < mesh->group[0].info.nodes; k++) {
    const int64_t id = mesh->info.node_id[mesh->group[0].info.node[k]];

    CHECK(id == 2 || id == 1 + info->nodes);
  }
  OK(CofemMeshDestroy(&mesh));
}

static double LongestEdge(CofemMesh mesh)
{
  const double *x = mesh->info.coordinates;
  double        longest = 0;

  for (PetscInt j = 0; j < 4 * mesh->info.cells; j++) {
    for (PetscInt k = j - j % 4; k < j; k++) {
      const double *one = &x[3 * mesh->node[j]], *other = &x[3 * mesh->node[k]];

      longest = fmax(longest, hypot(hypot(one[0] - other[0], one[1] - other[1]), one[2] - other[2]));
    }
  }
  OK(MPI_Allreduce(MPI_IN_PLACE, &longest, 1, MPI_DOUBLE, MPI_MAX, mesh->info.comm));
  return longest;
}

/* The children of a tetrahedron have equal volumes, so they get flatter exactly if their edges do not halve. */
static void TestQuality(void)
{
  static const double corner[4][3] = {{0, 0, 0}, {1, .1, 0}, {1.3, .9, 0}, {.2, .6, .5}};
  Model               model;
  CofemMesh           mesh;

  Begin(&model, false);
  AddElement(&model, COFEM_TET4, 0);
  memcpy(model.x, corner, sizeof corner);
  OK(Build(&model, 4, &mesh));
  CHECK_NEAR(16 * LongestEdge(mesh), hypot(1.3, .9), 1e-12);
  OK(CofemMeshDestroy(&mesh));
}

static void Single(Model *model, CofemShape shape)
{
  Begin(model, false);
  AddElement(model, shape, 0);
}

static void TestClockwise(CofemShape shape)
{
  Model     model;
  CofemMesh mesh;

  Single(&model, shape);
  AddGroup(&model, "body");
  AddToGroup(&model, 0, 0);
  for (PetscInt n = 0; n < model.arrays.nodes; n++) model.x[n][0] *= -2;
  OK(Build(&model, 0, &mesh));
  CHECK_NEAR(MeasureGroup(mesh, "body", 2).size, ShapeGet(shape)->corners - 2, 1e-14);
  OK(CofemMeshDestroy(&mesh));
}

static void TestBadGeometry(void)
{
  Model     model;
  CofemMesh mesh;

  for (CofemShape shape = COFEM_TET4; shape <= COFEM_WEDGE18; shape++) {
    Single(&model, shape);
    for (PetscInt n = 0; n < model.arrays.nodes; n++) model.x[n][2] *= -1;
    REFUSED(Build(&model, 0, &mesh), "element 17 is inverted; check its node order");
    for (PetscInt n = 0; n < model.arrays.nodes; n++) model.x[n][2] = .1 * model.x[n][0] + .3 * model.x[n][1];
    REFUSED(Build(&model, 0, &mesh), "element 17 is degenerate");
  }
  Single(&model, COFEM_QUAD4);
  model.connectivity[2] = 3;
  REFUSED(Build(&model, 0, &mesh), "lists node 5000000020 twice");
  model.connectivity[3] = 2;
  REFUSED(Build(&model, 0, &mesh), "element 17 is partly inverted");
  Single(&model, COFEM_TRI3);
  AddElement(&model, COFEM_TRI3, .1);
  model.connectivity[3] = 1;
  model.connectivity[4] = 0;
  REFUSED(Build(&model, 0, &mesh), "elements 17 and 18 overlap");
  Single(&model, COFEM_TRI6);
  model.x[4][2] = .01;
  REFUSED(Build(&model, 0, &mesh), "plane of constant z");
  /* Past the quarter point, the Jacobian is negative close to the corner. */
  Single(&model, COFEM_TRI6);
  model.x[3][0] = .15;
  OK(Build(&model, 0, &mesh));
  OK(CofemMeshDestroy(&mesh));
  REFUSED(Build(&model, 3, &mesh), "element 17 is inverted near a corner");
}

static void TestBadMixtures(void)
{
  Model     model;
  CofemMesh mesh;

  Single(&model, COFEM_HEX20);
  AddElement(&model, COFEM_HEX27, 1);
  REFUSED(Build(&model, 0, &mesh), "mixes hex20 and hex27");
  Single(&model, COFEM_TET4);
  AddElement(&model, COFEM_TET10, 1);
  model.connectivity[4] = 1;
  REFUSED(Build(&model, 0, &mesh), "linear (tet4) and quadratic (tet10)");
  Single(&model, COFEM_LINE2);
  REFUSED(Build(&model, 0, &mesh), "no 2D or 3D elements");
  Single(&model, COFEM_HEX8);
  AddGroup(&model, "diagonal");
  AddToGroup(&model, 0, AddElement(&model, COFEM_LINE2, 0));
  model.connectivity[8] = 0;
  model.connectivity[9] = 2;
  REFUSED(Build(&model, 0, &mesh), "element 18 (line2) of group 'diagonal' is not an edge of any cell");
  AddToGroup(&model, 0, 0);
  REFUSED(Build(&model, 0, &mesh), "different dimensions");
}

/* Each fault is looked for before those above it. */
static void TestBadArrays(void)
{
  Model     model;
  CofemMesh mesh;

  Single(&model, COFEM_TET4);
  model.node_id[0] = INT64_MAX - 2;
  REFUSED(Build(&model, 1, &mesh), "no room");
  AddGroup(&model, "beyond");
  AddToGroup(&model, 0, 1);
  REFUSED(Build(&model, 0, &mesh), "undefined element index 1");
  model.connectivity[3] = 4;
  REFUSED(Build(&model, 0, &mesh), "element 17 has the undefined node index 4");
  model.x[1][2] = -1e308;
  REFUSED(Build(&model, 0, &mesh), "node 5000000200 has the coordinate -1e+308, beyond the limit");
  model.x[1][2] = NAN;
  REFUSED(Build(&model, 0, &mesh), "node 5000000200 has a coordinate that is NaN");
  model.shape[0] = (CofemShape)99;
  REFUSED(Build(&model, 0, &mesh), "unknown shape 99");
  model.arrays.connectivity = NULL;
  REFUSED(Build(&model, 0, &mesh), "'connectivity' is missing");
  model.arrays.nodes = -1;
  REFUSED(Build(&model, 0, &mesh), "negative");
}

void TestArrays(void)
{
  TestDistributed(0);
  TestDistributed(2);
  if (Ranks() > 1) TestDisagreement();
  for (CofemShape shape = COFEM_TRI3; shape <= COFEM_WEDGE18; shape++) TestSingleCell(shape);
  for (CofemShape shape = COFEM_TRI3; shape <= COFEM_QUAD9; shape++) TestClockwise(shape);
  TestQuality();
  TestBadGeometry();
  TestBadMixtures();
  TestBadArrays();
}
