/* Boxes of every shape, and their refinement. */
#include "verify.h"

static const double size[3] = {2, 3, .5};

static CofemMesh MakeBox(MPI_Comm comm, CofemShape shape, const PetscInt cells[3], PetscInt refinements)
{
  CofemMesh mesh;

  OK(CofemMeshCreateBox(comm, shape, size, cells, &mesh));
  OK(CofemMeshSetUp(mesh, refinements));
  return mesh;
}

/* From the numbers of bricks in each direction, by counting the corners, edges and faces of the grid. */
static int64_t ExpectedNodes(CofemShape shape, int64_t x, int64_t y, int64_t z)
{
  const int64_t corners = (x + 1) * (y + 1) * (z + 1);
  const int64_t edges = x * (y + 1) * (z + 1) + (x + 1) * y * (z + 1) + (x + 1) * (y + 1) * z;

  if (ShapeGet(shape)->order == 1) return corners;
  if (shape == COFEM_QUAD8 || shape == COFEM_HEX20) return corners + edges;
  if (shape == COFEM_WEDGE15) return corners + edges + x * y * (z + 1);
  return (2 * x + 1) * (2 * y + 1) * (2 * z + 1);
}

static double Polynomial(int order, const double x[3])
{
  return pow(1 + x[0] - 2 * x[1] + 3 * x[2], order);
}

static void CheckPolynomial(CofemMesh mesh, int order)
{
  const MeshParent *link = &mesh->parent;

  for (PetscInt n = 0; n < mesh->info.owned_nodes; n++) {
    double sum = 0;

    for (PetscInt j = link->start[n]; j < link->start[n + 1]; j++)
      sum += link->weight[j] * Polynomial(order, &link->mesh->info.coordinates[3 * link->node[j]]);
    CHECK_NEAR(sum, Polynomial(order, &mesh->info.coordinates[3 * n]), 1e-12);
  }
}

static void CheckSides(CofemMesh mesh)
{
  static const char *const names[] = {"xmin", "xmax", "ymin", "ymax", "zmin", "zmax"};
  const int                dimension = mesh->info.dimension;
  const double             volume = size[0] * size[1] * (dimension == 3 ? size[2] : 1);

  CHECK(mesh->info.groups == 1 + 2 * dimension);
  CHECK_NEAR(MeasureGroup(mesh, "body", dimension).size, volume, 1e-11);
  for (int side = 0; side < 2 * dimension; side++) {
    const CofemGroupInfo *info = &mesh->group[GroupNamed(mesh, names[side], dimension - 1)].info;
    const Measure         measure = MeasureGroup(mesh, names[side], dimension - 1);

    CHECK_NEAR(measure.size, volume / size[side / 2], 1e-12);
    CHECK_NEAR(measure.flux, side % 2 * volume, 1e-12);
    CHECK(!info->interior);
    for (PetscInt k = 0; k < info->nodes; k++)
      CHECK(mesh->info.coordinates[3 * info->node[k] + side / 2] == side % 2 * size[side / 2]);
  }
}

static void TestBox(CofemShape shape, const PetscInt cells[3], PetscInt refinements)
{
  const Shape *info = ShapeGet(shape);
  CofemMesh    mesh = MakeBox(PETSC_COMM_WORLD, shape, cells, refinements);
  CofemMesh    alone = MakeBox(PETSC_COMM_SELF, shape, cells, refinements);
  const int    x = cells[0] << refinements, y = cells[1] << refinements;
  const int    z = info->dimension == 3 ? cells[2] << refinements : 0;

  Verify(mesh);
  CHECK(mesh->info.global_nodes == ExpectedNodes(shape, x, y, z));
  CHECK(mesh->info.global_cells == tgamma(info->simplex + 1) * x * y * PetscMax(z, 1));
  CheckSides(mesh);
  if (refinements) CheckPolynomial(mesh, info->order);
  CHECK_NEAR(Fingerprint(mesh), Fingerprint(alone), 1e-9);
  OK(CofemMeshDestroy(&alone));
  OK(CofemMeshDestroy(&mesh));
  CHECK(!mesh);
}

/* Through a grid whose side is a power of two, a Hilbert curve only steps to a neighbour. */
static void TestCurve(CofemShape shape)
{
  CofemMesh mesh;

  OK(CofemMeshCreateBox(PETSC_COMM_SELF, shape, (double[]){16, 16, 16}, (PetscInt[]){16, 16, 16}, &mesh));
  OK(CofemMeshSetUp(mesh, 0));
  for (PetscInt c = 1; c < mesh->info.cells; c++) {
    const double *from = &mesh->info.coordinates[3 * mesh->node[mesh->start[c - 1]]];
    const double *to = &mesh->info.coordinates[3 * mesh->node[mesh->start[c]]];

    CHECK(fabs(to[0] - from[0]) + fabs(to[1] - from[1]) + fabs(to[2] - from[2]) == 1);
  }
  OK(CofemMeshDestroy(&mesh));
}

static void TestBalance(void)
{
  CofemMesh   mesh = MakeBox(PETSC_COMM_WORLD, COFEM_QUAD4, (PetscInt[]){70, 60, 1}, 0);
  PetscMPIInt ranks;

  OK(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  CHECK(mesh->info.owned_cells < 1.05 * 70 * 60 / ranks);
  CHECK(mesh->info.cells < 1.2 * 70 * 60 / ranks);
  OK(CofemMeshDestroy(&mesh));
}

static void TestRefusals(void)
{
  const PetscInt few[3] = {2, 2, 2}, most[3] = {PETSC_MAX_INT, PETSC_MAX_INT, PETSC_MAX_INT};
  MPI_Comm       world = PETSC_COMM_WORLD;
  CofemMesh      mesh;

  REFUSED(CofemMeshCreateBox(world, COFEM_LINE2, size, few, &mesh), "2D or 3D");
  REFUSED(CofemMeshCreateBox(world, COFEM_HEX8, ((double[]){1, NAN, 1}), few, &mesh), "size in y");
  REFUSED(CofemMeshCreateBox(world, COFEM_HEX8, ((double[]){1e308, 1, 1}), few, &mesh), "beyond the limit");
  REFUSED(CofemMeshCreateBox(world, COFEM_HEX8, ((double[]){1, 1, 0}), few, &mesh), "size in z");
  REFUSED(CofemMeshCreateBox(world, COFEM_TRI3, size, ((PetscInt[]){0, 1}), &mesh), "0 cells in x");
  REFUSED(CofemMeshCreateBox(world, COFEM_TET10, size, most, &mesh), "too many");
  REFUSED(CofemMeshCreateBox(world, COFEM_HEX8, size, ((PetscInt[]){2048, 2048, 1024}), &mesh), "too many");
  CHECK(!mesh);
  OK(CofemMeshCreateBox(world, COFEM_HEX8, size, few, &mesh));
  REFUSED(CofemMeshSetUp(mesh, -1), "refinements is -1");
  REFUSED(CofemMeshSetUp(mesh, 10), "too many");
  REFUSED(CofemMeshSetUp(mesh, PETSC_MAX_INT), "too many");
  OK(CofemMeshDestroy(&mesh));
}

void TestBoxes(void)
{
  for (CofemShape shape = COFEM_TRI3; shape <= COFEM_WEDGE18; shape++) {
    TestBox(shape, (PetscInt[]){4, 3, 2}, 0);
    TestBox(shape, (PetscInt[]){2, 2, 2}, 1);
    TestBox(shape, (PetscInt[]){1, 1, 1}, 2);
  }
  TestCurve(COFEM_QUAD4);
  TestCurve(COFEM_HEX8);
  TestBalance();
  TestRefusals();
}
