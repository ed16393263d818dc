/* The tangents of solids, of a pressure and of contact, against central differences of their residuals. */
#include "backend/rows.h"
#include "contact/contact.h"
#include "lattice.h"

#include <cofem_solid.h>

typedef struct {
  const char *name;
  bool        also_small, symmetric; /* the second is at large strain, where solvers else take a part of the tangent */
  int         constants;
  double      constant[21];
} Law;

static const Law laws[] = {
    {"elastic", true, true, 2, {3, 2}},
    {"anisotropic", true, true, 21, {9, 2, 1, 0.5, 0, 0, 7, 2, 0.3, 0, 0, 8, 0.2, 0, 0, 3, 0, 0, 2, 0.1, 2.5}},
    {"plastic", true, false, 8, {3, 2, 0, 0.01, 0, 10, 4, 3}},
    {"ramberg-osgood", true, false, 5, {5, 0.3, 0.2, 4, 0.5}},
    {"polynomial", false, true, 12, {1, 0.3, 0.1, 0.05, 0.02, 0.03, 0.01, 0.02, 0.01, 0.1, 0.5, 0.7}},
    {"ogden", false, true, 6, {1.5, 1.8, 0.1, 0.2, -2, 0.6}},
    {"foam", false, true, 6, {1.5, 3, 0.2, 0.2, -2, 0.1}},
};

typedef enum { PLAIN, PLANE_STRESS, RING, FITTED, REDUCED, MEAN_DILATATION, MEAN_STRAIN, INCOMPATIBLE } Variant;

typedef struct {
  const Law *law;
  Variant    variant;
} Choice;

static void Choose(PETSC_UNUSED const CofemPoint *point, CofemMaterial *material, void *context)
{
  const Choice *choice = context;

  *material = (CofemMaterial){
      CofemMaterialLawFind(choice->law->name), choice->law->constants, choice->law->constant, {0.02, 0.02, 0.02}, 0.7,
      choice->variant == PLANE_STRESS};
}

/* A smooth field, with a little noise. */
static double *Field(CofemMesh mesh, int seed, double size, double noise)
{
  const int dimension = mesh->info.dimension;
  double   *u = FieldCreate(mesh, dimension * sizeof *u);

  for (PetscInt i = 0; i < mesh->info.nodes; i++)
    for (int c = 0; c < dimension; c++) {
      u[dimension * i + c] = noise * RandomOfIndex(1000 * seed + 3 * mesh->info.node_id[i] + c);
      for (int d = 0; d < dimension; d++)
        u[dimension * i + c] += size * RandomOfIndex(100 * seed + 3 * c + d) * NodePosition(mesh, i)[d];
    }
  return u;
}

/* The norm of what K v lacks, over that of K v. With `symmetric`, only the part along v counts. */
static double Mismatch(CofemForm form, CofemMesh mesh, const double *u, bool symmetric)
{
  const size_t all = (size_t)mesh->info.dimension * mesh->info.nodes;
  const double step = 1e-6;
  double      *v = Field(mesh, 3, 0, 1), *moved = Field(mesh, 0, 0, 0), *product = Field(mesh, 0, 0, 0), *residual[2];
  double       lack = 0, size = 0;

  OK(CofemFormAssemble(form, u));
  OK(CofemFormApply(form, v, product));
  for (int side = 0; side < 2; side++) {
    for (size_t k = 0; k < all; k++) moved[k] = u[k] + (side ? step : -step) * v[k];
    OK(CofemFormAssembleVector(form, moved, residual[side] = Field(mesh, 0, 0, 0)));
  }
  for (PetscInt k = 0; k < mesh->info.dimension * mesh->info.owned_nodes; k++) {
    const double difference = (residual[1][k] - residual[0][k]) / (2 * step) - product[k];

    lack += difference * (symmetric ? v[k] : difference);
    size += product[k] * (symmetric ? v[k] : product[k]);
  }
  free(v), free(moved), free(product), free(residual[0]), free(residual[1]);
  const double ratio = fabs(SumOverRanks(lack) / SumOverRanks(size));

  return symmetric ? ratio : sqrt(ratio);
}

static void OffAxis(double x[3])
{
  Bend(x);
  x[0] += 1;
}

static void Elasticity(PETSC_UNUSED const CofemPoint *point, double *matrix, void *context)
{
  const int dimension = *(const int *)context, rows = 4 * dimension;

  for (int c = 0; c < dimension; c++)
    for (int d = 0; d < dimension; d++) {
      matrix[rows * (4 * c + c) + 4 * d + d] += 3;
      matrix[rows * (4 * c + d) + 4 * c + d] += 2;
      matrix[rows * (4 * c + d) + 4 * d + c] += 2;
    }
}

static void TestSolid(CofemShape shape, Variant variant)
{
  CofemMesh mesh = LatticeCreate((Lattice){{.shape = shape}, {2, 2, 1}, .jitter = 0.1, .map = OffAxis});
  bool     *fitted = calloc(mesh->info.cells + 1, sizeof *fitted);
  double   *before = Field(mesh, 1, 0.05, 0.001), *u = Field(mesh, 2, 0.1, 0.003);

  for (PetscInt cell = 0; cell < mesh->info.cells; cell++) fitted[cell] = variant == FITTED;
  if (variant == RING) OK(CofemMeshSetAxisymmetric(mesh, COFEM_ALL_CELLS));
  if (variant == REDUCED) OK(CofemMeshReduceIntegration(mesh, COFEM_ALL_CELLS));
  if (variant == MEAN_DILATATION) OK(CofemMeshAverageDilatation(mesh, COFEM_ALL_CELLS));
  if (variant == MEAN_STRAIN) OK(CofemMeshAverageStrain(mesh, COFEM_ALL_CELLS));
  if (variant == INCOMPATIBLE)
    OK(CofemMeshAddIncompatibleModes(mesh, COFEM_ALL_CELLS, Elasticity, &mesh->info.dimension));
  for (const Law *law = laws; law < laws + PETSC_STATIC_ARRAY_LENGTH(laws); law++)
    for (int large = !law->also_small; large < 2; large++) {
      const bool unsymmetric = large && !law->symmetric;
      CofemSolid solid;
      CofemForm  form;

      OK(CofemSolidCreate(mesh, &(CofemSolidSettings){Choose, &(Choice){law, variant}, fitted}, &solid));
      OK(CofemFormCreate(mesh, mesh->info.dimension, &form));
      OK(CofemFormAddSolid(form, solid, large));
      OK(CofemFormCommit(form, before));
      const double mismatch = Mismatch(form, mesh, u, unsymmetric);

      OK(PetscPrintf(PETSC_COMM_WORLD, "shape %d, variant %d, %s, large %d: %.1e\n", shape, variant, law->name, large,
                     mismatch));
      CHECK(mismatch < (unsymmetric && variant == INCOMPATIBLE ? 2e-2 : 1e-7));
      OK(CofemFormDestroy(&form));
      OK(CofemSolidDestroy(&solid));
    }
  free(fitted), free(before), free(u);
  OK(CofemMeshDestroy(&mesh));
}

static void Pressure(CofemLawPoint *at, void *context)
{
  CofemPressureFollow(at, *(const int *)context, false, 2);
}

static void TestPressure(CofemShape shape)
{
  CofemMesh mesh = LatticeCreate((Lattice){{.shape = shape}, {2, 2, 2}, .jitter = 0.1, .map = Bend});
  double   *u = Field(mesh, 2, 0.2, 0.005);
  CofemForm form;

  OK(CofemFormCreate(mesh, mesh->info.dimension, &form));
  for (PetscInt side = GROUP_XMIN; side < GROUP_XMIN + 2 * mesh->info.dimension; side++)
    OK(CofemFormAddLaw(form, side, &(CofemLaw){Pressure, &mesh->info.dimension, .along_sides = true, .is_load = true}));
  CHECK_NEAR(Mismatch(form, mesh, u, false), 0, 1e-7);
  free(u);
  OK(CofemFormDestroy(&form));
  OK(CofemMeshDestroy(&mesh));
}

/* A ring whose ends overlap a little. */
static void CloseRing(double x[3])
{
  const double angle = -2.002 * PETSC_PI * x[0], radius = 2 + x[1];

  x[0] = radius * cos(angle), x[1] = radius * sin(angle);
}

/* Between searches, and at fixed multipliers. A slip has the whole derivative once it goes as was foretold. */
static void TestContact(CofemShape shape, CofemContactLaw law, Status status)
{
  CofemMesh    mesh = LatticeCreate((Lattice){{.shape = shape}, {16, 2, 2}, .jitter = 0.1, .map = CloseRing});
  double      *u = Field(mesh, 7, 0, 1e-3), *soft = calloc(mesh->info.cells + 1, sizeof *soft);
  CofemContact c;
  CofemForm    form;

  for (PetscInt cell = 0; cell < mesh->info.cells; cell++) soft[cell] = 1;
  OK(CofemFormCreateElasticity(mesh, soft, soft, &form));
  OK(CofemContactCreate(mesh, &(CofemContactSettings){GROUP_XMIN, GROUP_XMAX, .adjust = NAN}, &c));
  OK(CofemFormAddContact(form, c, &law, false));
  c->iterating = true;
  OK(ContactGather(c, u, c->u));
  for (PetscInt j = 0; j < c->slaves; j++) {
    c->multiplier[MULTIPLIERS * j + BOUND] = status == STICKS ? 1e3 : 1e-5;
    const Response r = ContactRespond(c, j, NULL);

    CHECK(r.status == status);
    for (int k = 0; k < 2 && r.bound > 0; k++) c->slave[j].drag[k] = r.traction[SHEAR + k] / r.bound;
  }
  CHECK_NEAR(Mismatch(form, mesh, u, false), 0, 1e-7);
  free(u), free(soft);
  OK(CofemFormDestroy(&form));
  OK(CofemContactDestroy(&c));
  OK(CofemMeshDestroy(&mesh));
}

int main(int argc, char **argv)
{
  OK(PetscInitialize(&argc, &argv, NULL, NULL));
  for (int k = 0; k < KINDS && kinds[k].other == COFEM_POINT; k++) TestSolid(kinds[k].shape, PLAIN);
  for (Variant variant = PLANE_STRESS; variant <= REDUCED; variant++) TestSolid(COFEM_QUAD8, variant);
  for (Variant variant = FITTED; variant <= REDUCED; variant++) TestSolid(COFEM_HEX20, variant);
  for (Variant variant = MEAN_DILATATION; variant <= INCOMPATIBLE; variant++)
    TestSolid(COFEM_QUAD4, variant), TestSolid(COFEM_HEX8, variant);
  TestSolid(COFEM_TET10, FITTED);
  TestPressure(COFEM_QUAD8);
  TestPressure(COFEM_HEX8);
  TestPressure(COFEM_TET10);
  for (Status status = STICKS; status <= SLIPS; status++) {
    TestContact(COFEM_QUAD8, (CofemContactLaw){COFEM_CONTACT_LINEAR, 30, .friction = 0.2, .stick_stiffness = 5},
                status);
    TestContact(COFEM_TET10, (CofemContactLaw){COFEM_CONTACT_HARD, .friction = 0.2}, status);
    TestContact(COFEM_HEX8, (CofemContactLaw){COFEM_CONTACT_EXPONENTIAL, 0, 0.1, 0.05, .friction = 0.2}, status);
  }
  return PetscFinalize();
}
