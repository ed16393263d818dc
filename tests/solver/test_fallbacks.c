/* Hard models through the public solver, against exact solutions. The argument is the emulated back end. */
#include "bar.h"
#include "solver/outer/convergence_rate.h"

#include <sys/resource.h>
#include <unistd.h>

static const BarShape ordinary = {COFEM_HEX20, {4, 1, 1}, {8, 3, 3}, .poisson = 0.3};
static const BarShape slender = {COFEM_HEX20, {600, 1, 1}, {300, 1, 1}, .poisson = 0.3};
static const BarShape thin = {COFEM_HEX20, {200, 200, 1}, {10, 10, 1}, .poisson = 0.3};
static const BarShape rubber = {COFEM_TET10, {4, 1, 1}, {8, 3, 3}, .poisson = 0.49999};
static const BarShape layered = {COFEM_HEX20, {20, 1, 1}, {20, 2, 2}, .contrast = 1e10, .pulled = true};
static const BarShape reduced = {COFEM_HEX20, {200, 200, 1}, {10, 10, 1}, .poisson = 0.3, .reduced = true};

/* Options that leave one fallback open, or none. */
#define ONLY_DOUBLE "-cofem_method multigrid -pc_cofem_levels 32 "
#define ONLY_DIRECT "-pc_cofem_precision single -pc_cofem_levels 32 "
#define NO_FALLBACK "-cofem_escalate 0 "

typedef struct {
  PetscErrorCode code;
  char           message[512], method[16], escalation[256];
  PetscInt       iterations;
  double         error, stress_error; /* against the exact solution */
} Result;

/* A success must report the residual that the solution has. */
static Result Solve(Bar *bar, CofemSolver solver)
{
  const CofemSolverInfo *info;
  char                  *message = "";
  Result                 r = {.error = NAN};

  OK(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  r.code = CofemSolverSolve(solver, bar->load, bar->u);
  OK(PetscPopErrorHandler());
  if (r.code) OK(PetscErrorMessage(r.code, NULL, (void *)&message));
  OK(CofemSolverGetInfo(solver, &info));
  OK(PetscStrncpy(r.message, message, sizeof r.message));
  OK(PetscStrncpy(r.method, info->method, sizeof r.method));
  OK(PetscStrncpy(r.escalation, info->escalation, sizeof r.escalation));
  r.iterations = info->iterations;
  if (!r.code) r.error = BarError(bar);
  if (!r.code) r.stress_error = BarStressError(bar);
  OK(PetscPrintf(PETSC_COMM_WORLD, "  %" PetscInt_FMT " iterations, error %.0e, in the stress %.0e: %s; %s\n",
                 r.iterations, r.error, r.stress_error, r.escalation, r.message));
  if (!r.code) CHECK_NEAR(BarResidual(bar), info->residual, 1e-6 * info->residual);
  return r;
}

static CofemSolver CreateSolver(const Bar *bar, const char *options)
{
  CofemSolver solver;

  OK(PetscPrintf(PETSC_COMM_WORLD, "%g x %g x %g, Poisson's ratio %g, contrast %g %s\n", bar->shape.size[0],
                 bar->shape.size[1], bar->shape.size[2], bar->shape.poisson, bar->shape.contrast, options));
  OK(PetscOptionsClear(NULL));
  OK(PetscOptionsInsertString(NULL, options));
  OK(CofemSolverCreate(bar->form, bar->held, &solver));
  return solver;
}

static Result Run(BarShape shape, const char *options)
{
  Bar          bar = BarCreate(shape);
  CofemSolver  solver = CreateSolver(&bar, options);
  const Result r = Solve(&bar, solver);

  OK(CofemSolverDestroy(&solver));
  BarDestroy(&bar);
  return r;
}

static bool Took(Result r, const char *fallback)
{
  return !r.code && r.error <= 1e-6 && r.stress_error <= 1e-3 && strstr(r.escalation, fallback);
}

static bool Refused(Result r, PetscErrorCode code, const char *cause)
{
  return r.code == code && strstr(r.message, cause);
}

static void TestConvergenceRate(void)
{
  ConvergenceRate falling = {.reduction = 1e-8}, growing = {.reduction = 1e-8};
  int             renewals = 0;

  for (PetscInt k = 0; k <= 400; k++) {
    if (ConvergenceRateRecord(&growing, k, 1 + k)) CHECK(isinf(growing.expected));
    if (!ConvergenceRateRecord(&falling, k, 7 * pow(10, -k / 100.))) continue;
    CHECK_NEAR(falling.expected, 800 - k, 1e-6);
    renewals++;
  }
  CHECK(renewals >= 10);
}

static void TestOrdinaryIsLeftAlone(void)
{
  const Result r = Run(ordinary, "");

  CHECK(Took(r, "") && !r.escalation[0] && strcmp(r.method, "multigrid") == 0);
}

/* The solver must finish in iterations that do not suffice without escalation. */
static Result CheckGain(BarShape shape, const char *options, const char *fallback)
{
  const Result r = Run(shape, options);
  char         without[256];

  CHECK(Took(r, fallback) && r.iterations <= 300);
  OK(PetscSNPrintf(without, sizeof without, NO_FALLBACK "-ksp_max_it %" PetscInt_FMT, r.iterations));
  CHECK(Refused(Run(shape, without), PETSC_ERR_NOT_CONVERGED, "try -cofem_method direct"));
  CHECK(strcmp(r.method, strstr(r.escalation, "direct") ? "direct" : "multigrid") == 0);
  return r;
}

static void TestKinds(void)
{
  const BarShape kinds[] = {slender, thin, rubber, layered, reduced};

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(kinds); k++) {
    CheckGain(kinds[k], "", "to ");
    CHECK(Took(Run(kinds[k], k % 2 ? "-pc_cofem_cycles 3" : "-pc_cofem_cycles 5"), ""));
  }
}

static void TestEachFallback(void)
{
  const BarShape linear = {COFEM_HEX8, {300, 1, 1}, {300, 2, 2}, .contrast = 1e8, .pulled = true};
  const Result   direct = Run(rubber, "-cofem_method direct");

  CHECK(!strstr(CheckGain(slender, "", "to an exact linear level at iteration").escalation, "then"));
  CHECK(!strstr(CheckGain(layered, ONLY_DOUBLE, "to a cycle in fp64 at iteration").escalation, "then"));
  CHECK(!strstr(CheckGain(rubber, ONLY_DIRECT, "to the direct solver at iteration").escalation, "then"));
  CHECK(strstr(CheckGain(linear, "-cofem_method multigrid", "to an exact second level").escalation, ", then to "));
  CHECK(Took(direct, "") && !direct.escalation[0] && direct.iterations <= 3 && strcmp(direct.method, "direct") == 0);
}

static void TestForesight(void)
{
  const Result r = Run(thin, "");

  CHECK(Took(r, "to the direct solver at once") && r.iterations <= 5);
  CHECK(!strstr(Run(thin, "-cofem_method multigrid -ksp_max_it 5").escalation, "to "));
}

static void TestOnDevice(const char *module)
{
  char options[PETSC_MAX_PATH_LEN + 64];

  OK(PetscSNPrintf(options, sizeof options, "-cofem_method multigrid -pc_cofem_cycles 1 -cofem_backend %s", module));
  CHECK(Took(Run(slender, options), "exact linear level"));
  CHECK(Took(Run(layered, options), "fp64"));
}

/* Leaves less than the solver keeps in reserve. */
static Result SolveWithoutRoom(Bar *bar, CofemSolver solver)
{
  struct rlimit before;
  char          line[256];
  FILE         *file = fopen("/proc/self/statm", "r");

  CHECK(file && fgets(line, sizeof line, file) && fclose(file) == 0 && getrlimit(RLIMIT_AS, &before) == 0);
  const rlim_t mapped = strtoul(line, NULL, 10) * sysconf(_SC_PAGESIZE);
  if (PetscGlobalRank == PetscGlobalSize - 1)
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){mapped + 100000000, before.rlim_max}) == 0);
  const Result r = Solve(bar, solver);
  CHECK(setrlimit(RLIMIT_AS, &before) == 0);
  return r;
}

static void TestLackOfMemory(void)
{
  static const struct {
    const char *options, *cause;
  } runs[] = {
      {"", NULL}, {"-ksp_max_it 100", "the direct solver needs at least"}, {"-cofem_method direct", "MB are free"}};
  Bar bar = BarCreate(rubber);

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(runs); k++) {
    CofemSolver  solver = CreateSolver(&bar, runs[k].options);
    const Result r = SolveWithoutRoom(&bar, solver);

    CHECK(runs[k].cause ? Refused(r, PETSC_ERR_NOT_CONVERGED, runs[k].cause) : Took(r, "") && !r.escalation[0]);
    OK(CofemSolverDestroy(&solver));
  }
  BarDestroy(&bar);
}

/* The load does no work on the hourglass mode, so CG alone would converge. A prescribed end does not hold that mode. */
static void TestHourglass(void)
{
  BarShape row = {COFEM_HEX20, {10, 1, 1}, {20, 1, 1}, .poisson = 0.3, .pulled = true, .reduced = true};

  CHECK(Refused(Run(row, ""), PETSC_ERR_USER_INPUT, "hourglass"));
  CHECK(Refused(Run(row, NO_FALLBACK "-ksp_rtol 1e-2"), PETSC_ERR_USER_INPUT, "hourglass"));
  CHECK(Refused(Run(row, "-cofem_method direct"), PETSC_ERR_USER_INPUT, "hourglass"));
  row.cells[1] = 2;
  CHECK(Took(Run(row, ""), ""));
}

static PetscErrorCode Flatter(PETSC_UNUSED KSP ksp, PetscInt iteration, PETSC_UNUSED PetscReal norm,
                              KSPConvergedReason *reason, PETSC_UNUSED void *context)
{
  *reason = iteration > 0 ? KSP_CONVERGED_RTOL : KSP_CONVERGED_ITERATING;
  return PETSC_SUCCESS;
}

static void TestFalseConvergence(const char *options, bool solves)
{
  Bar         bar = BarCreate(rubber);
  CofemSolver solver = CreateSolver(&bar, options);
  KSP         ksp;

  OK(CofemSolverGetKSP(solver, &ksp));
  OK(KSPSetConvergenceTest(ksp, Flatter, NULL, NULL));
  const Result r = Solve(&bar, solver);
  CHECK(solves ? Took(r, "direct") : Refused(r, PETSC_ERR_NOT_CONVERGED, "no convergence"));
  OK(CofemSolverDestroy(&solver));
  BarDestroy(&bar);
}

/* An assembled matrix is rounded entry by entry, so it gives way long before the matrix-free operator does. */
static void TestEdgeOfPrecision(void)
{
  const BarShape wire = {COFEM_HEX20, {2000, 1, 1}, {100, 1, 1}, .poisson = 0.3, .assembled = true};
  /* An assembled contrast of 1e8 is left out, since rounding decides on which side of the edge it falls. */
  const struct {
    double      contrast;
    bool        assembled;
    const char *refusal;
  } runs[] = {{1e7, false, NULL}, {1e8, false, NULL},
              {1e9, false, NULL}, {1e10, false, "rounding alone changes the stress"},
              {1e7, true, NULL},  {1e10, true, "the model is singular"}};
  BarShape layers = layered;

  layers.pulled = false;
  CHECK(Run(wire, "").error <= 1e-4);
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(runs); k++) {
    layers.assembled = runs[k].assembled;
    layers.contrast = runs[k].contrast;

    const Result r = Run(layers, "");
    if (runs[k].refusal) CHECK(r.code && strstr(r.message, runs[k].refusal) && strstr(r.message, "far softer"));
    else CHECK(!r.code && r.error <= fmin(1e-3, 1e-11 * layers.contrast) && r.stress_error <= 1e-3);
  }
}

int main(int argc, char **argv)
{
  OK(PetscInitialize(&argc, &argv, NULL, NULL));
  TestConvergenceRate();
  TestOrdinaryIsLeftAlone();
  TestKinds();
  TestEachFallback();
  TestForesight();
  TestOnDevice(argv[1]);
  TestLackOfMemory();
  TestHourglass();
  TestFalseConvergence("", true);
  TestFalseConvergence(NO_FALLBACK, false);
  TestEdgeOfPrecision();
  return PetscFinalize();
}
