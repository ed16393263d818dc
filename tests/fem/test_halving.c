/* Conductors of linear bricks get their second level without a matrix. It is checked against the assembled Galerkin
 * product, and the solves against fields that are exact. */
#include "lattice.h"

#include "fem/form_system.h"
#include "fem/levels.h"
#include "solver/levels/spectrum.h"

static int across; /* cells along x */

typedef double Conductivity(int64_t id);

static double Uniform(PETSC_UNUSED int64_t id)
{
  return 3;
}

/* Insulating sheets across x, one cell thick. They lie in either half of the coarse cells. */
static double Sheets(int64_t id)
{
  return (id - 1) % across % 5 == 2 ? 1e-5 : 1;
}

static double Random(int64_t id)
{
  return pow(30, RandomOfIndex(id));
}

static void SetConductivity(CofemMesh mesh, Conductivity *law, CofemForm *form)
{
  double *k = calloc((size_t)mesh->info.cells + 1, sizeof *k);

  for (PetscInt c = 0; c < mesh->info.cells; c++) k[c] = law(mesh->info.cell_id[c]);
  OK(*form ? CofemFormSetDiffusion(*form, k) : CofemFormCreateDiffusion(mesh, k, form));
  free(k);
}

static void Density(PETSC_UNUSED const CofemPoint *point, double *value, PETSC_UNUSED void *context)
{
  *value = 1;
}

static void Film(PETSC_UNUSED const CofemPoint *point, double *tangent, PETSC_UNUSED void *context)
{
  tangent[15] = 40;
}

/* The first layer of cells along y becomes a hundred times as thin. */
static void BoundaryLayer(double x[3])
{
  x[1] = fmax(x[1] - 0.99 / across, 0.01 * x[1]);
}

static void Lean(double x[3])
{
  x[0] += 0.1 * x[1] + 0.05 * x[2], x[1] -= 0.15 * x[2];
}

static void Flatten(double x[3])
{
  x[1] /= 5;
}

static double *RandomVector(const Halo *halo)
{
  double *x = calloc((size_t)halo->owned + halo->ghosts + 1, sizeof *x);

  for (PetscInt i = 0; i < halo->owned; i++) x[i] = RandomOfIndex(HaloGlobal(halo, i));
  return x;
}

static void CheckGalerkin(CofemSolver solver, const Level *level)
{
  BlockMatrix *a, *expected = NULL, *found = level->coarser->op.matrix;

  OK(FormAssembleSystem(solver->form, &solver->constraints, PETSC_MAX_INT, &a));
  OK(GalerkinMultiply(level->transfer.restrictor, a, level->transfer.prolongator, &expected));
  double *x[2] = {RandomVector(&expected->columns), RandomVector(&found->columns)};
  double *y[2] = {RandomVector(&expected->columns), RandomVector(&found->columns)};

  OK(BlockMatrixApply(expected, x[0], y[0]));
  OK(BlockMatrixApply(found, x[1], y[1]));
  for (PetscInt i = 0; i < found->rows; i++) {
    double size = 0;

    for (PetscInt k = expected->start[i]; k < expected->start[i + 1]; k++) size += fabs(expected->value[k]);
    CHECK_NEAR(y[1][i], y[0][i], 1e-9 * size);
  }
  for (int k = 0; k < 2; k++) free(x[k]), free(y[k]);
  OK(BlockMatrixDestroy(&a));
  OK(BlockMatrixDestroy(&expected));
}

static void CheckLevels(CofemSolver solver, bool halved)
{
  Level *finest;
  Modes  modes;

  OK(FormCreateLevels(solver->form, &solver->constraints, NULL, 50, &finest, &modes));
  CHECK(halved == (finest->halving != NULL) && halved == !finest->op.matrix);
  if (finest->halving) CheckGalerkin(solver, finest);
  OK(PetscFree(modes.value));
  OK(HierarchyDestroy(&finest));
}

/* The load is the assembled matrix times a rough field, which is then the exact solution. */
static void CheckSolve(CofemSolver solver, const bool *held, int axis, PetscInt most_iterations)
{
  CofemMesh              mesh = solver->form->mesh;
  double                *load = FieldCreate(mesh, sizeof *load), *u = FieldCreate(mesh, sizeof *u), worst = 0;
  const CofemSolverInfo *info;
  BlockMatrix           *a;

  OK(FormAssembleSystem(solver->form, &solver->constraints, PETSC_MAX_INT, &a));
  double *exact = RandomVector(&a->columns);

  for (PetscInt i = 0; i < a->rows; i++) exact[i] = 0.01 * exact[i] + sin(3 * NodePosition(mesh, i)[axis]);
  OK(BlockMatrixApply(a, exact, load));
  for (PetscInt i = 0; i < a->rows; i++) u[i] = held[i] ? exact[i] : 0;
  OK(CofemSolverSolve(solver, load, u));
  OK(CofemSolverGetInfo(solver, &info));
  for (PetscInt i = 0; i < a->rows; i++) worst = fmax(worst, fabs(u[i] - exact[i]));
  CHECK_NEAR(worst, 0, 1e-5);
  CHECK(info->iterations <= most_iterations && !info->escalation[0]);
  OK(BlockMatrixDestroy(&a));
  free(exact), free(load), free(u);
}

enum { HALVED = 1, MASS = 2, FILM = 4 };

static void Test(Lattice lattice, Conductivity *first, Conductivity *second, int flags)
{
  const CofemGroupInfo *wall;
  CofemForm             form = NULL;
  CofemSolver           solver;

  across = lattice.blocks[0];
  CofemMesh mesh = LatticeCreate(lattice);
  bool     *held = FieldCreate(mesh, sizeof *held);

  for (PetscInt group = GROUP_XMIN; group <= (flags & FILM ? GROUP_XMIN : GROUP_XMAX); group++) {
    OK(CofemMeshGetGroup(mesh, group, &wall));
    for (PetscInt k = 0; k < wall->nodes; k++) held[wall->node[k]] = true;
  }
  SetConductivity(mesh, first, &form);
  if (flags & FILM) OK(CofemFormAdd(form, GROUP_XMAX, Film, NULL));
  if (flags & MASS) OK(CofemFormSetMass(form, Density, NULL));
  if (flags & MASS) OK(CofemFormSetShift(form, 100));
  OK(CofemSolverCreate(form, held, &solver));
  CheckLevels(solver, flags & HALVED);
  CheckSolve(solver, held, 0, 20);
  SetConductivity(mesh, second, &form);
  CheckSolve(solver, held, 1, 40);
  OK(CofemSolverDestroy(&solver));
  OK(CofemFormDestroy(&form));
  OK(CofemMeshDestroy(&mesh));
  free(held);
}

int main(int argc, char **argv)
{
  const Kind hex8 = {.shape = COFEM_HEX8}, quad4 = {.shape = COFEM_QUAD4};

  OK(PetscInitialize(&argc, &argv, NULL, NULL));
  Test((Lattice){hex8, .blocks = {19, 18, 17}, .map = Lean}, Uniform, Random, HALVED);
  Test((Lattice){hex8, .blocks = {18, 18, 18}}, Sheets, Sheets, HALVED | FILM);
  Test((Lattice){hex8, .blocks = {17, 17, 17}, .jitter = 0.1}, Random, Uniform, HALVED | MASS);
  Test((Lattice){quad4, .blocks = {41, 41}, .map = BoundaryLayer}, Uniform, Random, HALVED | MASS | FILM);
  Test((Lattice){quad4, .blocks = {40, 43}, .jitter = 0.1}, Sheets, Uniform, HALVED);
  Test((Lattice){hex8, .blocks = {9, 9, 9}, .map = Flatten}, Uniform, Random, 0);
  OK(PetscFinalize());
  return 0;
}
