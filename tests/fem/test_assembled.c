/* Exact solutions that need assembled terms or reduced integration. All are large enough for several levels. */
#include "lattice.h"
#include "mesh/cell.h"

typedef void Solution(const double x[3], double u[3]);

static const double lambda = 1.2, mu = 0.8, pressure = 0.3, film = 3, ambient = 20;

typedef struct {
  CofemMesh mesh;
  int       components;
  Solution *exact;
  CofemForm form;
  bool     *held;
  double   *load, *u;
} Problem;

static Problem Begin(Lattice lattice, bool scalar, Solution *exact)
{
  CofemMesh    mesh = LatticeCreate(lattice);
  const int    components = scalar ? 1 : mesh->info.dimension;
  const size_t bytes = components * sizeof(double);

  return (Problem){
      mesh, components, exact, NULL, FieldCreate(mesh, components), FieldCreate(mesh, bytes), FieldCreate(mesh, bytes)};
}

static void CreateMatrixFree(Problem *problem, double first)
{
  const PetscInt cells = problem->mesh->info.cells;
  double        *value = calloc(2 * cells + 1, sizeof *value);

  for (PetscInt k = 0; k < 2 * cells; k++) value[k] = k < cells ? first : mu;
  OK(problem->components > 1 ? CofemFormCreateElasticity(problem->mesh, value, value + cells, &problem->form)
                             : CofemFormCreateDiffusion(problem->mesh, value, &problem->form));
  free(value);
}

/* From the component `first` on. */
static void Hold(Problem *problem, int group, int first)
{
  const CofemGroupInfo *info;

  OK(CofemMeshGetGroup(problem->mesh, group, &info));
  for (PetscInt k = 0; k < info->nodes; k++) {
    double u[3];

    problem->exact(NodePosition(problem->mesh, info->node[k]), u);
    for (int c = first; c < problem->components; c++) {
      problem->held[info->node[k] * problem->components + c] = true;
      problem->u[info->node[k] * problem->components + c] = u[c];
    }
  }
}

static void Finish(Problem *problem, const char *name, double tolerance)
{
  CofemMesh              mesh = problem->mesh;
  CofemSolver            solver;
  KSP                    ksp;
  const CofemSolverInfo *info;

  OK(CofemSolverCreate(problem->form, problem->held, &solver));
  OK(CofemSolverGetKSP(solver, &ksp));
  OK(KSPSetTolerances(ksp, 1e-12, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  OK(CofemSolverSolve(solver, problem->load, problem->u));
  OK(CofemSolverGetInfo(solver, &info));
  OK(PetscPrintf(PETSC_COMM_WORLD, "%s: %" PetscInt_FMT " iterations %s\n", name, info->iterations, info->escalation));
  for (PetscInt node = 0; node < mesh->info.nodes; node++) {
    double u[3];

    problem->exact(NodePosition(mesh, node), u);
    for (int c = 0; c < problem->components; c++)
      CHECK_NEAR(problem->u[node * problem->components + c], u[c], tolerance);
  }
  CHECK(info->iterations <= 80);
  OK(CofemSolverDestroy(&solver));
  OK(CofemFormDestroy(&problem->form));
  OK(CofemMeshDestroy(&problem->mesh));
  free(problem->held);
  free(problem->load);
  free(problem->u);
}

static void Film(PETSC_UNUSED const CofemPoint *point, double *matrix, PETSC_UNUSED void *context)
{
  matrix[15] = film;
}

static void Constant(PETSC_UNUSED const CofemPoint *point, double *value, void *context)
{
  *value = *(const double *)context;
}

/* A slab with a unit source and unit conductivity, cooled at x = 1 only. */
static void Cooled(const double x[3], double u[3])
{
  u[0] = ambient + 1 / film + (1 - x[0] * x[0]) / 2;
}

static void TestFilm(Lattice lattice)
{
  Problem problem = Begin(lattice, true, Cooled);

  CreateMatrixFree(&problem, 1);
  OK(CofemFormAdd(problem.form, GROUP_XMAX, Film, NULL));
  OK(CofemLoadAdd(problem.mesh, GROUP_XMAX, 1, Constant, &(double){film * ambient}, problem.load));
  OK(CofemLoadAdd(problem.mesh, COFEM_ALL_CELLS, 1, Constant, &(double){1}, problem.load));
  Finish(&problem, "film", 1e-8);
}

/* An isotropic matrix with stiff fibres. */
static const double fibre[3] = {0.6, 0.48, 0.64}, fibre_stiffness = 5;
static const double gradient[3][3] = {{0.3, -0.2, 0.5}, {0.1, 0.4, -0.6}, {0.7, 0.2, -0.1}};

static void Fibres(PETSC_UNUSED const CofemPoint *point, double *matrix, PETSC_UNUSED void *context)
{
  for (int r = 0; r < 9; r++)
    for (int s = 0; s < 9; s++)
      matrix[(r + r / 3) * 12 + s + s / 3] =
          fibre_stiffness * fibre[r / 3] * fibre[r % 3] * fibre[s / 3] * fibre[s % 3];
}

static void Stretched(const double x[3], double u[3])
{
  for (int c = 0; c < 3; c++) u[c] = Dot(gradient[c], x);
}

static void FibreTraction(const CofemPoint *point, double *traction, PETSC_UNUSED void *context)
{
  const double *n = point->normal, dilation = gradient[0][0] + gradient[1][1] + gradient[2][2];
  double        along[3];

  Stretched(fibre, along);
  for (int c = 0; c < 3; c++) {
    traction[c] = lambda * dilation * n[c] + fibre_stiffness * Dot(fibre, along) * Dot(fibre, n) * fibre[c];
    for (int d = 0; d < 3; d++) traction[c] += mu * (gradient[c][d] + gradient[d][c]) * n[d];
  }
}

static void TestFibres(Lattice lattice)
{
  Problem problem = Begin(lattice, false, Stretched);

  CreateMatrixFree(&problem, lambda);
  OK(CofemFormAdd(problem.form, COFEM_ALL_CELLS, Fibres, NULL));
  for (int group = GROUP_XMAX; group < GROUPS; group++)
    OK(CofemLoadAdd(problem.mesh, group, 3, FibreTraction, NULL, problem.load));
  Hold(&problem, GROUP_XMIN, 0);
  Finish(&problem, "fibres", 1e-8);
}

/* Lame's tube with radii 1 and 2, in plane strain, as a body of revolution about y. */
static void ToTube(double x[3])
{
  x[0] += 1;
}

static void Tube(const double x[3], double u[3])
{
  u[0] = pressure / 3 * (x[0] / (2 * (lambda + mu)) + 4 / (2 * mu * x[0]));
  u[1] = 0;
}

/* The strains are radial, axial, hoop and shear. */
static void Ring(const CofemPoint *point, double *matrix, PETSC_UNUSED void *context)
{
  const double r = point->x[0], strain[4][8] = {{[0] = 1}, {[5] = 1}, {[3] = 1 / r}, {[1] = 1, [4] = 1}};

  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) {
      const double modulus = i < 3 && j < 3 ? lambda + 2 * mu * (i == j) : mu * (i == j);

      for (int k = 0; k < 64; k++) matrix[k] += r * strain[i][k / 8] * modulus * strain[j][k % 8];
    }
}

static void Inside(PETSC_UNUSED const CofemPoint *point, double *traction, PETSC_UNUSED void *context)
{
  traction[0] = pressure;
  traction[1] = 0;
}

static void TestTube(CofemShape shape, bool reduced, double tolerance)
{
  Problem problem = Begin((Lattice){{.shape = shape}, {24, 16, 1}, .map = ToTube}, false, Tube);

  if (reduced) OK(CofemMeshReduceIntegration(problem.mesh, COFEM_ALL_CELLS));
  OK(CofemFormCreate(problem.mesh, 2, &problem.form));
  OK(CofemFormAdd(problem.form, COFEM_ALL_CELLS, Ring, NULL));
  OK(CofemLoadAdd(problem.mesh, GROUP_XMIN, 2, Inside, NULL, problem.load));
  Hold(&problem, GROUP_YMIN, 1);
  Hold(&problem, GROUP_YMAX, 1);
  Finish(&problem, "tube", tolerance);
}

/* Pure bending, in which the stress along x is Young's modulus times y. */
static void Bent(const double x[3], double u[3])
{
  const double poisson = lambda / (2 * (lambda + mu));

  u[0] = x[0] * x[1];
  u[1] = -(x[0] * x[0] + poisson * (x[1] * x[1] - x[2] * x[2])) / 2;
  u[2] = -poisson * x[1] * x[2];
}

static void Moment(const CofemPoint *point, double *traction, PETSC_UNUSED void *context)
{
  traction[0] = mu * (3 * lambda + 2 * mu) / (lambda + mu) * point->x[1];
  traction[1] = traction[2] = 0;
}

static void TestReducedBending(Lattice lattice, PetscInt reduced)
{
  Problem problem = Begin(lattice, false, Bent);

  OK(CofemMeshReduceIntegration(problem.mesh, reduced));
  CreateMatrixFree(&problem, lambda);
  OK(CofemLoadAdd(problem.mesh, GROUP_XMAX, 3, Moment, NULL, problem.load));
  Hold(&problem, GROUP_XMIN, 0);
  Finish(&problem, "bending", 1e-8);
}

int main(int argc, char **argv)
{
  const Kind hex20 = {.shape = COFEM_HEX20}, mixed = {"", COFEM_HEX20, COFEM_WEDGE15, 0};

  OK(PetscInitialize(&argc, &argv, NULL, NULL));
  TestFilm((Lattice){{.shape = COFEM_TET10}, {7, 6, 6}, .jitter = 0.15});
  TestFilm((Lattice){{.shape = COFEM_QUAD8}, {8, 8, 1}, .refinements = 2});
  TestFibres((Lattice){{.shape = COFEM_TET10}, {5, 4, 4}, .map = Bend});
  TestFibres((Lattice){{"", COFEM_HEX8, COFEM_WEDGE6, 0}, {5, 4, 4}, .jitter = 0.15, .refinements = 1});
  TestTube(COFEM_QUAD8, true, 1e-7);
  TestTube(COFEM_TRI6, false, 1e-5);
  TestTube(COFEM_QUAD4, false, 2e-4);
  TestReducedBending((Lattice){hex20, {9, 8, 1}, .distributed = true}, COFEM_ALL_CELLS);
  TestReducedBending((Lattice){hex20, {4, 1, 1}, .refinements = 2}, COFEM_ALL_CELLS);
  TestReducedBending((Lattice){mixed, {6, 5, 5}, .distributed = true}, GROUP_FIRST_LAYER);
  return PetscFinalize();
}
