/* First guesses, and the reuse of earlier solutions. The reference is always a new solver that starts from zero. */
#include "bar.h"
#include "solver/levels/spectrum.h"
#include "solver/placement/host_operator.h"

static int products;

/* Under the names that the linker's --wrap gives them. */
PetscErrorCode Multiply(HostOperator *op, const double *x, double *y) __asm__("__real_HostOperatorApply");
PetscErrorCode CountProduct(HostOperator *op, const double *x, double *y) __asm__("__wrap_HostOperatorApply");

PetscErrorCode CountProduct(HostOperator *op, const double *x, double *y)
{
  products++;
  return Multiply(op, x, y);
}

enum { CASES = 20, EXTRA_ID = 1000000 };

/* A cantilever. With `tied`, its tip's nodes all move along z like one extra node. */
typedef struct {
  Bar              bar;
  CofemConstraints constraints;
  PetscInt         start[64];
  CofemTerm        term[128];
  size_t           length; /* of a field */
  bool            *held;
} Model;

static const int64_t extra_id = EXTRA_ID;

static void TieTip(Model *m)
{
  const CofemMeshInfo *info = m->bar.info;
  int64_t              id[64] = {0};

  for (PetscInt node = 0; node < info->owned_nodes; node++) {
    const double *x = info->coordinates + 3 * (size_t)node;

    if (x[0] > 3.999) id[7 * lround(6 * x[1]) + lround(6 * x[2])] = info->node_id[node] + 1;
  }
  MPI_Allreduce(MPI_IN_PLACE, id, 64, MPI_INT64_T, MPI_MAX, PETSC_COMM_WORLD);
  for (size_t e = 0; e < 49; e++) {
    m->term[2 * e] = (CofemTerm){id[e] - 1, 2, 1};
    m->term[2 * e + 1] = (CofemTerm){EXTRA_ID, 2, -1};
    m->start[e + 1] = 2 * (PetscInt)e + 2;
  }
  m->constraints = (CofemConstraints){1, &extra_id, 49, m->start, .term = m->term};
}

static void ModelCreate(bool tied, Model *m)
{
  *m = (Model){.bar = BarCreate((BarShape){COFEM_TET10, {4, 1, 1}, {8, 3, 3}, .poisson = 0.3})};
  m->length = 3 * (size_t)(m->bar.info->nodes + tied);
  m->held = calloc(m->length, sizeof *m->held);
  memcpy(m->held, m->bar.held, 3 * (size_t)m->bar.info->nodes);
  if (tied) TieTip(m);
}

static void ModelDestroy(Model *m)
{
  BarDestroy(&m->bar);
  free(m->held);
}

static CofemSolver CreateSolver(const Model *m, const char *options)
{
  CofemSolver solver;

  OK(PetscOptionsClear(NULL));
  OK(PetscOptionsInsertString(NULL, options));
  OK(CofemSolverCreateConstrained(m->bar.form, m->held, m->constraints.equations ? &m->constraints : NULL, &solver));
  OK(CofemSolverSetUp(solver));
  return solver;
}

typedef struct {
  double *load, *u;
} Case;

/* Of the end's moment, a weight whose wave number along the beam is `wave`, and a settling and warping of the root. */
static Case CaseCreate(const Model *m, double moment, double weight, double wave, double settling)
{
  const Case c = {calloc(m->length, sizeof(double)), calloc(m->length, sizeof(double))};

  for (size_t k = 0; k < 3 * (size_t)m->bar.info->nodes; k++) {
    c.load[k] =
        moment * m->bar.load[k] + (k % 3 == 1 ? 1e-5 * weight * cos(wave * m->bar.info->coordinates[k - 1]) : 0);
    if (m->held[k]) c.u[k] = settling * (m->bar.u[k] + (k % 3 == 2 ? 100 : 0));
  }
  return c;
}

static void CaseDestroy(Case c)
{
  free(c.load);
  free(c.u);
}

static PetscInt Iterations(CofemSolver solver)
{
  const CofemSolverInfo *info;

  OK(CofemSolverGetInfo(solver, &info));
  CHECK(info->residual <= 1e-8);
  return info->iterations;
}

static PetscInt Solve(CofemSolver solver, Case c)
{
  OK(CofemSolverSolve(solver, c.load, c.u));
  return Iterations(solver);
}

/* Checks a solved case against the reference, and returns the iterations of that. */
static PetscInt Compare(const Model *m, Case c)
{
  CofemSolver solver = CreateSolver(m, "");
  const Case  reference = {c.load, malloc(m->length * sizeof(double))};

  memcpy(reference.u, c.u, m->length * sizeof(double));
  const PetscInt iterations = Solve(solver, reference);
  for (size_t k = 0; k < m->length; k++) CHECK_NEAR(c.u[k], reference.u[k], 1e-7 + 1e-8 * fabs(reference.u[k]));
  free(reference.u);
  OK(CofemSolverDestroy(&solver));
  return iterations;
}

static Case Combination(const Model *m, int k)
{
  return CaseCreate(m, RandomOfIndex(3 * (int64_t)k), RandomOfIndex(3 * k + 1), 0, RandomOfIndex(3 * k + 2));
}

static void TestCombinations(const Model *m, const char *options)
{
  CofemSolver solver = CreateSolver(m, options);
  PetscInt    first = 0, all = 0, free_of_cost = 0;

  for (int k = 0; k < CASES; k++) {
    const Case c = Combination(m, k);

    products = 0;
    const PetscInt iterations = Solve(solver, c);
    if (k == 0) first = iterations;
    all += iterations;
    /* One is for the prescribed values. Constraints take another. */
    free_of_cost += iterations == 0 && products <= 2 + (m->constraints.equations > 0);
    if (k == 3 || k == CASES - 1) Compare(m, c);
    CaseDestroy(c);
  }
  OK(PetscPrintf(PETSC_COMM_WORLD, "%d iterations for the first case, %d for all, %d cases free %s\n", (int)first,
                 (int)all, (int)free_of_cost, options));
  CHECK(all <= 4 * first && free_of_cost >= CASES / 2);
  OK(CofemSolverDestroy(&solver));
}

/* Two of the three loads are prescribed: the root's warping, and its settling. Of some cases the solver takes the
 * latter out as an offset, and of others not. */
static void TestOffsetsOfSome(const Model *m)
{
  CofemSolver solver = CreateSolver(m, "");
  PetscInt    all = 0, one = 0;

  for (int k = 0; k < CASES; k++) {
    const Case c = CaseCreate(m, RandomOfIndex(k), 0, 0, 0);

    for (size_t i = 0; i < m->length; i++)
      if (m->held[i]) c.u[i] = RandomOfIndex(CASES + k) * m->bar.u[i] + (i % 3 == 2 ? 0.05 + 0.05 * cos(2 * k) : 0);
    all += Solve(solver, c);
    if (k >= CASES - 2) one = Compare(m, c);
    CaseDestroy(c);
  }
  OK(PetscPrintf(PETSC_COMM_WORLD, "%d iterations for one case, %d for all with offsets\n", (int)one, (int)all));
  CHECK(2 * all <= 5 * one);
  OK(CofemSolverDestroy(&solver));
}

static void TestMany(const Model *m)
{
  CofemSolver   solver = CreateSolver(m, "");
  const double *load[CASES];
  double       *u[CASES];
  Case          c[CASES];

  for (int k = 0; k < CASES; k++) {
    c[k] = Combination(m, k);
    load[k] = c[k].load;
    u[k] = c[k].u;
  }
  OK(CofemSolverSolveMany(solver, 0, NULL, NULL));
  OK(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  CHECK(CofemSolverSolveMany(solver, -1, NULL, NULL) == PETSC_ERR_USER_INPUT);
  OK(PetscPopErrorHandler());
  OK(CofemSolverSolveMany(solver, CASES, load, u));
  const PetscInt one = Compare(m, c[CASES - 1]);
  CHECK(2 * one < Iterations(solver) && Iterations(solver) <= 4 * one);
  for (int k = 0; k < CASES; k++) CaseDestroy(c[k]);
  OK(CofemSolverDestroy(&solver));
}

/* A load that changes smoothly never repeats, so the basis fills and is shrunk again and again. */
static PetscInt SolveSmoothSequence(const Model *m, const char *options)
{
  CofemSolver solver = CreateSolver(m, options);
  PetscInt    iterations = 0;

  for (int k = 0; k < 16; k++) {
    const Case c = CaseCreate(m, 0, 1, 1 + 0.1 * k, 0);

    iterations = Solve(solver, c);
    if (k == 15) Compare(m, c);
    CaseDestroy(c);
  }
  OK(PetscPrintf(PETSC_COMM_WORLD, "%d iterations at the end of a smooth sequence %s\n", (int)iterations, options));
  OK(CofemSolverDestroy(&solver));
  return iterations;
}

static void TestSmoothSequence(const Model *m)
{
  const PetscInt none = SolveSmoothSequence(m, "-cofem_reuse 0"), few = SolveSmoothSequence(m, "-cofem_reuse 4");

  CHECK(few < none && 2 * SolveSmoothSequence(m, "") <= none);
}

/* An unrelated load takes no product for the sake of the earlier one. */
static void TestUnrelated(const Model *m)
{
  CofemSolver solver = CreateSolver(m, "");
  const Case  moment = CaseCreate(m, 1, 0, 0, 0), weight = CaseCreate(m, 0, 1, 0, 0);

  Solve(solver, moment);
  products = 0;
  const PetscInt iterations = Solve(solver, weight);
  CHECK(products == iterations + 1 && iterations == Compare(m, weight));
  CaseDestroy(moment);
  CaseDestroy(weight);
  OK(CofemSolverDestroy(&solver));
}

/* The guess is the solution, with noise of this size on its free unknowns. */
static PetscInt SolveFromGuess(const Model *m, Case solved, double noise, const char *options)
{
  CofemSolver solver = CreateSolver(m, options);
  const Case  c = {solved.load, malloc(m->length * sizeof(double))};

  for (size_t k = 0; k < m->length; k++) {
    const int64_t id = k / 3 < (size_t)m->bar.info->nodes ? m->bar.info->node_id[k / 3] : EXTRA_ID;

    c.u[k] = solved.u[k] + (m->held[k] ? 0 : noise * RandomOfIndex(3 * id + (int64_t)(k % 3)));
  }
  const PetscInt iterations = Solve(solver, c);
  OK(PetscPrintf(PETSC_COMM_WORLD, "%d iterations from a guess with noise of %g\n", (int)iterations, noise));
  for (size_t k = 0; k < m->length; k++) CHECK_NEAR(c.u[k], solved.u[k], 1e-7);
  free(c.u);
  OK(CofemSolverDestroy(&solver));
  return iterations;
}

static void TestGuesses(const Model *m)
{
  const char *const flag = "-ksp_initial_guess_nonzero";
  const double      bad[] = {1, 1e100, 1e300, NAN};
  CofemSolver       solver = CreateSolver(m, "-ksp_rtol 1e-10");
  const Case        c = CaseCreate(m, 1, 1, 0, 1);

  Solve(solver, c);
  const PetscInt plain = SolveFromGuess(m, c, 0, "");
  CHECK(plain > 10 && SolveFromGuess(m, c, 0, flag) == 0);
  CHECK(2 * SolveFromGuess(m, c, 1e-8, flag) <= plain);
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(bad); k++) CHECK(SolveFromGuess(m, c, bad[k], flag) <= plain + 1);
  CHECK(SolveFromGuess(m, c, 0, "-ksp_initial_guess_nonzero -cofem_reuse 0") == 0);
  CaseDestroy(c);
  OK(CofemSolverDestroy(&solver));
}

int main(int argc, char **argv)
{
  Model m;

  OK(PetscInitialize(&argc, &argv, NULL, NULL));
  for (int tied = 0; tied < 2; tied++) {
    ModelCreate(tied, &m);
    TestCombinations(&m, "");
    TestGuesses(&m);
    if (!tied) {
      TestCombinations(&m, "-pc_cofem_cycles 9");
      TestCombinations(&m, "-ksp_type cg -ksp_norm_type unpreconditioned -ksp_guess_type fischer");
      TestOffsetsOfSome(&m);
      TestMany(&m);
      TestSmoothSequence(&m);
      TestUnrelated(&m);
    }
    ModelDestroy(&m);
  }
  return PetscFinalize();
}
