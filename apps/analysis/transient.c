#include "analysis/transient.h"

#include "analysis/loads.h"
#include "base/notes.h"

/* From this error of a single increment on, a motion is not followed. */
static const double noted_error = 0.02;

static PetscErrorCode DestroyStepper(void *memory)
{
  return CofemStepperDestroy(&((Transient *)memory)->stepper);
}

PetscErrorCode TransientCreate(const Problem *problem, LoadAdder *add, Transient **transient)
{
  PetscFunctionBegin;
  PetscCall(PoolAllocate(problem->pool, sizeof **transient, DestroyStepper, transient));
  (*transient)->problem = problem;
  PetscCall(TimelineCreate(problem, add, &(*transient)->timeline));
  PetscCall(TimelineEvaluate((*transient)->timeline, 0));
  PetscCall(ProblemCheckLoads(problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TransientStart(Transient *transient, FormRecipe recipe, CofemScheme scheme, const double *u,
                              const double *velocity)
{
  const Problem             *problem = transient->problem;
  const Stepping            *stepping = &problem->step->stepping;
  const CofemStepperSettings settings = {scheme, stepping->alpha, stepping->mass_damping, stepping->stiffness_damping};
  CofemSolver                solver;

  PetscFunctionBegin;
  PetscCall(SolverCacheGet(problem, recipe, &solver, NULL));
  PetscCall(CofemStepperCreate(solver, &settings, u, velocity, problem->load, &transient->stepper));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TransientPrepare(Transient *transient, Increment *increment, bool *too_long)
{
  const double period = transient->problem->step->period;

  PetscFunctionBegin;
  transient->hid_peak = TimelineHidesPeak(transient->timeline, increment->start * period, increment->end * period);
  *too_long = transient->hid_peak && increment->reducible;
  if (*too_long) increment->error = 4;
  else PetscCall(TimelineEvaluate(transient->timeline, increment->end * period));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TransientTry(Transient *transient, Increment *increment)
{
  const Problem *problem = transient->problem;

  PetscFunctionBegin;
  PetscCall(CofemStepperTry(transient->stepper, (increment->end - increment->start) * problem->step->period,
                            problem->load, problem->u, &transient->error));
  increment->error = transient->error / (problem->step->stepping.tolerance * increment->leniency);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TransientSolve(Transient *transient, FormRecipe recipe, Increment *increment)
{
  const Problem *problem = transient->problem;
  CofemSolver    solver;

  PetscFunctionBegin;
  if (recipe.outdated) {
    PetscCall(SolverCacheGet(problem, recipe, &solver, NULL));
    PetscCall(CofemStepperSetSolver(transient->stepper, solver));
  }
  PetscCall(TransientTry(transient, increment));
  PetscCall(SolverCacheBook(problem));
  increment->solves++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TransientAccept(Transient *transient)
{
  if (transient->problem->time > transient->problem->step->period / 2)
    transient->worst_error = fmax(transient->worst_error, transient->error);
  transient->missed_peak |= transient->hid_peak;
  return CofemStepperAccept(transient->stepper);
}

/* The first increments of a motion from rest always have large errors for their size, so only the later half counts. */
PetscErrorCode TransientConclude(const Transient *transient)
{
  const Step *step = transient->problem->step;

  PetscFunctionBegin;
  transient->problem->result->balances = false;
  if (!transient->problem->result->ends_step) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(
      NoteIfAny(transient->missed_peak, step->place,
                "an increment has stepped over a peak of an amplitude; take shorter ones, or let them be chosen"));
  PetscCall(NoteIfAny(step->physics == PHYSICS_SOLID && transient->worst_error > noted_error, step->place,
                      "the increments are too long to follow the motion: a single one errs by about %.0f%% of it",
                      100 * transient->worst_error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TransientFinish(const Transient *transient, double **product)
{
  const Problem *problem = transient->problem;
  double        *reactions;

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, problem->size, &reactions));
  PetscCall(PoolArray(problem->pool, problem->size, product));
  PetscCall(CofemStepperGetForces(transient->stepper, problem->load, reactions, *product));
  PetscCall(ProblemFinishWith(problem, reactions));
  PetscCall(TransientConclude(transient));
  PetscFunctionReturn(PETSC_SUCCESS);
}
