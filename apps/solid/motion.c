/* Implicit dynamics. */
#include "analysis/loads.h"
#include "analysis/transient.h"
#include "base/world.h"
#include "solid/nonlinear.h"

/* The share of the step over which a support's first velocity is taken. */
static const double instant = 1e-9;

typedef struct {
  Solid     *solid;
  Transient *transient;
  Path      *path; /* NULL unless the model is nonlinear */
} Motion;

static FormRecipe RecipeOf(Solid *solid)
{
  FormRecipe recipe = SolidRecipe(solid);

  recipe.density = SolidMass, recipe.set_mass = MassOfMotion(solid->problem->step);
  return recipe;
}

static void AddThermalLoad(const Solid *solid)
{
  for (size_t k = 0; solid->thermal_load && k < solid->problem->local; k++)
    solid->problem->load[k] += solid->thermal_load[k];
}

/* The step's own, or else that of the motion before it. Supports move as they are prescribed. */
static PetscErrorCode FindFirstVelocity(const Motion *motion, double *velocity)
{
  const Problem *problem = motion->solid->problem;
  const Step    *step = problem->step;
  const History *history = &problem->domain->history[PHYSICS_SOLID];
  const double   moment = instant * step->period;

  PetscFunctionBegin;
  PetscCall(VectorCheck(&step->initial, "initial_velocity", problem->mesh->dimension));
  if (history->moving) PetscCall(PetscArraycpy(velocity, history->velocity, problem->size));
  for (size_t k = 0; step->initial.place.file && k < problem->local; k++)
    velocity[k] = FormulaEvaluate(step->initial.component[k % problem->components],
                                  problem->mesh->coordinates + 3 * (k / problem->components));
  for (size_t k = problem->local; step->initial.place.file && k < problem->size; k++) {
    const ExtraNode *node = &problem->extra_node[(k - problem->local) / problem->components];

    if (node->kind == EXTRA_POINT)
      velocity[k] = FormulaEvaluate(step->initial.component[k % problem->components], node->x);
  }
  for (size_t i = 0; i < step->initial_at_nodes.count; i++) {
    const ptrdiff_t k = ProblemFindUnknown(problem, step->initial_at_nodes.item[i]);

    if (k >= 0) velocity[k] += step->initial_at_nodes.item[i].value;
  }
  PetscCall(TimelineEvaluate(motion->transient->timeline, moment));
  for (size_t k = 0; k < problem->size; k++)
    if (problem->held[k]) velocity[k] = problem->u[k];
  PetscCall(TimelineEvaluate(motion->transient->timeline, 0));
  for (size_t k = 0; k < problem->size; k++)
    if (problem->held[k]) velocity[k] = (velocity[k] - problem->u[k]) / moment;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StartNonlinear(Motion *motion, const double *velocity)
{
  const Problem             *problem = motion->solid->problem;
  const Stepping            *stepping = &problem->step->stepping;
  const CofemStepperSettings settings = {COFEM_HHT, stepping->alpha, stepping->mass_damping, 0};

  PetscFunctionBegin;
  PetscCall(PathCreate(motion->solid, motion->transient->timeline, NULL, true, &motion->path));
  PetscCall(CofemStepperCreateNonlinear(motion->path->newton, &settings, velocity, problem->load,
                                        &motion->transient->stepper));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BeginMotion(Problem *problem, void **state)
{
  const double *earlier = problem->domain->history[PHYSICS_SOLID].solution;
  Motion       *motion;
  Pool         *scratch;
  double       *velocity, *rest;

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, 1, &motion));
  *state = motion;
  PetscCall(SolidCreate(problem, &motion->solid));
  PetscCall(TransientCreate(problem, ProblemAddLoads, &motion->transient));
  if (!problem->model->nonlinear) PetscCall(SolidFindThermalLoad(motion->solid));
  PetscCall(PoolCreateNested(problem->pool, &scratch));
  PetscCall(PoolArray(scratch, problem->size, &velocity));
  PetscCall(PoolArray(scratch, problem->size, &rest));
  PetscCall(FindFirstVelocity(motion, velocity));
  AddThermalLoad(motion->solid);
  SolidSay(motion->solid, problem->model->nonlinear ? "dynamics of a nonlinear " : "dynamics of a ");
  if (problem->model->nonlinear) PetscCall(StartNonlinear(motion, velocity));
  else
    PetscCall(
        TransientStart(motion->transient, RecipeOf(motion->solid), COFEM_HHT, earlier ? earlier : rest, velocity));
  PetscCall(PoolRelease(scratch));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolveMotion(void *state, Increment *increment)
{
  const Motion *motion = state;
  bool          too_long;

  PetscFunctionBegin;
  PetscCall(TransientPrepare(motion->transient, increment, &too_long));
  if (too_long) PetscFunctionReturn(PETSC_SUCCESS);
  if (motion->path) {
    PetscCall(PathFollow(motion->path));
    PetscCall(TransientTry(motion->transient, increment));
    PetscFunctionReturn(PathJudge(motion->path, increment));
  }
  AddThermalLoad(motion->solid);
  PetscCall(TransientSolve(motion->transient, RecipeOf(motion->solid), increment));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AcceptMotion(void *state)
{
  const Motion *motion = state;
  Path         *path = motion->path;

  PetscFunctionBegin;
  PetscCall(TransientAccept(motion->transient));
  if (!path) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CofemStepperGetForces(motion->transient->stepper, motion->solid->problem->load, path->body->reactions,
                                  path->internal));
  PetscCall(PathKeep(path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindKineticEnergy(const Motion *motion, const double *velocity)
{
  Solid         *solid = motion->solid;
  const Problem *problem = solid->problem;
  Result        *result = problem->result;
  CofemSolver    solver;
  CofemForm      form = motion->path ? motion->path->form : NULL;
  double        *momentum;

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, problem->size, &momentum));
  if (!form) PetscCall(SolverCacheGet(problem, RecipeOf(solid), &solver, &form));
  PetscCall(ProblemApplyMass(problem, form, velocity, momentum));
  result->kinetic_energy = 0.5 * ProblemOwnedDot(problem, velocity, momentum);
  PetscCall(WorldSum(1, &result->kinetic_energy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReportLinear(const Motion *motion, const double *acceleration)
{
  Solid         *solid = motion->solid;
  const Problem *problem = solid->problem;
  double        *product;

  PetscFunctionBegin;
  PetscCall(TimelineEvaluate(motion->transient->timeline, problem->time));
  PetscCall(PetscArrayzero(problem->extra_force, problem->size - problem->local));
  PetscCall(ProblemPassOnLoads(problem));
  AddThermalLoad(solid);
  PetscCall(TransientFinish(motion->transient, &product));
  PetscCall(SolidAddFields(solid, product));
  PetscCall(SolidAddSections(solid, acceleration));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReportMotion(void *state)
{
  const Motion  *motion = state;
  Solid         *solid = motion->solid;
  const Problem *problem = solid->problem;
  History       *history = &problem->domain->history[PHYSICS_SOLID];
  const double  *velocity, *acceleration;
  double        *damped;

  PetscFunctionBegin;
  PetscCall(CofemStepperGetVelocity(motion->transient->stepper, &velocity, &acceleration));
  PetscCall(FindKineticEnergy(motion, velocity));
  PetscCall(PoolArray(problem->pool, problem->local, &damped));
  for (size_t k = 0; k < problem->local; k++)
    damped[k] = acceleration[k] + problem->step->stepping.mass_damping * velocity[k];
  if (motion->path) PetscCall(TransientConclude(motion->transient));
  PetscCall(motion->path ? PathReport(motion->path, damped) : ReportLinear(motion, damped));
  PetscCall(SolidAddVelocity(solid, velocity));
  if (!problem->result->ends_step) PetscFunctionReturn(PETSC_SUCCESS);
  if (!history->velocity) PetscCall(PoolArray(problem->domain->pool, problem->size, &history->velocity));
  PetscCall(PetscArraycpy(history->velocity, velocity, problem->size));
  history->moving = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}
