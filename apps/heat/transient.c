/* Transient heat: by BDF2 where the increments are chosen, and where they are fixed by backward Euler, which cannot
 * overshoot however long they are. */
#include "heat/parts.h"

PetscErrorCode BeginTransient(Problem *problem, void **state)
{
  Heat *heat = NULL;

  PetscFunctionBegin;
  PetscCall(HeatCreate(problem, "transient ", &heat));
  *state = heat;
  PetscCall(TransientCreate(problem, HeatAddLoads, &heat->transient));
  PetscCall(TransientStart(heat->transient, HeatRecipe(heat),
                           problem->step->stepping.fixed ? COFEM_BACKWARD_EULER : COFEM_BDF2, heat->converged, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolvePass(Heat *heat, Increment *increment)
{
  const Problem *problem = heat->problem;

  PetscFunctionBegin;
  if (increment->solves && heat->exchanges) PetscCall(TimelineEvaluate(heat->transient->timeline, problem->time));
  PetscCall(ExchangesAddOffsets(heat, problem->load));
  PetscCall(TransientSolve(heat->transient, HeatRecipe(heat), increment));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Predict(const Heat *heat, const Increment *increment)
{
  const Problem *problem = heat->problem;
  double        *guess;

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, problem->size, &guess));
  if (problem->step->stepping.fixed) PetscCall(PetscArraycpy(guess, heat->converged, problem->local));
  else
    PetscCall(CofemStepperPredict(heat->transient->stepper, (increment->end - increment->start) * problem->step->period,
                                  guess));
  for (size_t node = 0; node < problem->local; node++)
    problem->domain->temperature[node] = problem->held[node] ? problem->u[node] : guess[node];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The change is of first order in the increment, and its error is taken to be of third. */
static PetscErrorCode LimitChange(const Heat *heat, Increment *increment)
{
  const Problem *problem = heat->problem;
  double         change = 0;

  PetscFunctionBegin;
  for (PetscInt node = 0; node < problem->mesh->owned_nodes; node++)
    if (!problem->held[node]) change = PetscMax(change, fabs(problem->u[node] - heat->converged[node]));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, problem->mesh->comm));
  increment->error = fmax(increment->error, pow(change / problem->step->stepping.most_change, 3));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolveTransient(void *state, Increment *increment)
{
  Heat *heat = state;
  bool  too_long;

  PetscFunctionBegin;
  PetscCall(TransientPrepare(heat->transient, increment, &too_long));
  if (too_long) PetscFunctionReturn(PETSC_SUCCESS);
  if (HeatVaries(heat)) PetscCall(Predict(heat, increment));
  PetscCall(HeatVaries(heat) ? PicardSolve(heat, SolvePass, increment) : SolvePass(heat, increment));
  if (heat->problem->step->stepping.most_change > 0) PetscCall(LimitChange(heat, increment));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AcceptTransient(void *state)
{
  const Heat *heat = state;

  PetscFunctionBegin;
  PetscCall(PetscArraycpy(heat->converged, heat->problem->u, heat->problem->local));
  PetscCall(TransientAccept(heat->transient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReportTransient(void *state)
{
  const Heat *heat = state;
  double     *product;

  PetscFunctionBegin;
  if (heat->conductivity_varies && heat->problem->result->ends_step) PetscCall(ConductivityCheckCells(heat->problem));
  PetscCall(TransientFinish(heat->transient, &product));
  PetscCall(HeatAddFields(heat, product));
  PetscFunctionReturn(PETSC_SUCCESS);
}
