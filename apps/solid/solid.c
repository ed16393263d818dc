/* Linear statics, and the table of a solid's analyses. */
#include "solid/solid.h"

#include "analysis/temperatures.h"
#include "base/world.h"
#include "solid/nonlinear.h"

PetscErrorCode SolidCreate(Problem *problem, Solid **result)
{
  Domain    *domain = problem->domain;
  const bool rises = StepFindLoad(problem->step, LOAD_TEMPERATURE_RISE);

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, 1, result));
  PetscCall(ProblemSetSupports(problem));
  PetscCall(TemperaturesUpdate(domain, problem->step));
  **result = (Solid){problem, domain, rises ? NULL : domain->temperature, domain->initial_temperature,
                     .heated = rises || domain->temperature};
  if (domain->ring) problem->result->balances = false; /* hoop stresses carry radial loads */
  PetscFunctionReturn(PETSC_SUCCESS);
}

void SolidSay(const Solid *solid, const char *what)
{
  Say("Physics    %s%ssolid in %s, %" PRId64 " unknowns\n", what, ModelIsMixed(solid->domain->model) ? "mixed " : "",
      DomainKind(solid->domain), solid->problem->result->unknowns);
}

static PetscErrorCode BeginStatic(Problem *problem, void **state)
{
  Solid *solid;

  PetscFunctionBegin;
  PetscCall(SolidCreate(problem, &solid));
  *state = solid;
  PetscCall(SolidSetLoads(solid));
  if (ModelIsMixed(problem->model)) PetscCall(SolidCreateMixed(solid));
  if (!problem->quiet) SolidSay(solid, "");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The problem is linear, so its first increment is the whole step. */
static PetscErrorCode SolveStatic(void *state, PETSC_UNUSED Increment *increment)
{
  Solid      *solid = state;
  CofemSolver solver;
  bool        balanced = false;

  PetscFunctionBegin;
  if (ModelIsMixed(solid->domain->model)) PetscFunctionReturn(SolidSolveMixed(solid));
  const PetscErrorCode refusal = SolverCacheGet(solid->problem, SolidRecipe(solid), &solver, NULL);

  if (refusal == PETSC_ERR_USER_INPUT && solid->domain->model->as_calculix)
    PetscCall(SolidSolveFloating(solid, &balanced));
  if (balanced) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(refusal);
  PetscCall(SolverCacheSolve(solid->problem, SolidRecipe(solid)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(void *state)
{
  Solid         *solid = state;
  const Problem *problem = solid->problem;
  double        *product = NULL;

  PetscFunctionBegin;
  if (ProblemWants(problem, QUANTITY_RF)) PetscCall(PoolArray(problem->pool, problem->size, &product));
  PetscCall(ModelIsMixed(problem->model) ? SolidAddMixedReactions(solid) : ProblemFinish(problem, product));
  PetscCall(SolidAddFields(solid, product));
  PetscCall(SolidAddSections(solid, NULL));
  if (problem->result->ends_step) PetscCall(SolidKeepAsPreload(solid));
  problem->domain->history[PHYSICS_SOLID].moving = false;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BeginPath(Problem *problem, void **state)
{
  return SolidBeginPath(problem, NULL, state);
}

static PetscErrorCode Prepare(Domain *domain)
{
  PetscFunctionBegin;
  PetscCall(SolidAddIncompatibleModes(domain));
  PetscCall(SolidPlaceSections(domain));
  if (domain->model->nonlinear) PetscCall(BodyCreate(domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const PhysicsModule solid_module = {
    .check = SolidCheck,
    .prepare = Prepare,
    .analysis = {[PROCEDURE_STATIC] = {BeginStatic, SolveStatic, NULL, Report},
                 [PROCEDURE_FREQUENCY] = {BeginFrequencies, SolveFrequencies, NULL, ReportMode},
                 [PROCEDURE_BUCKLING] = {BeginBuckling, SolveBuckling, NULL, ReportMode},
                 [PROCEDURE_TRANSIENT] = {BeginMotion, SolveMotion, AcceptMotion, ReportMotion}},
    .nonlinear = {[PROCEDURE_STATIC] = {BeginPath, SolvePath, AcceptPath, ReportPath},
                  [PROCEDURE_TRANSIENT] = {BeginMotion, SolveMotion, AcceptMotion, ReportMotion}}};
