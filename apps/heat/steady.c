/* Steady heat. If it is nonlinear and does not converge at once, its loads are ramped. */
#include "analysis/loads.h"
#include "heat/parts.h"

PetscErrorCode BeginSteady(Problem *problem, void **state)
{
  Heat *heat = NULL;

  PetscFunctionBegin;
  PetscCall(HeatCreate(problem, "", &heat));
  *state = heat;
  PetscCall(HeatAddLoads(problem));
  PetscCall(ProblemCheckLoads(problem));
  if (!HeatVaries(heat)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HeatDuplicate(problem, problem->local, problem->domain->temperature, &heat->initial));
  PetscCall(HeatDuplicate(problem, problem->size, problem->u, &heat->final_u));
  PetscCall(HeatDuplicate(problem, problem->size, problem->load, &heat->final_load));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The ramp starts from a problem that the initial temperatures solve. */
static PetscErrorCode FindInitialLoad(Heat *heat)
{
  const Problem *problem = heat->problem;
  double        *offsets;

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, problem->size, &heat->initial_load));
  PetscCall(PoolArray(problem->pool, problem->size, &offsets));
  heat->first_pass = true;
  PetscCall(SolverCacheApply(problem, HeatRecipe(heat), heat->initial, heat->initial_load));
  PetscCall(ExchangesAddOffsets(heat, offsets));
  for (size_t k = 0; k < problem->local; k++) heat->initial_load[k] -= offsets[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Extra nodes have no initial temperature, so those that are prescribed take their final one at once. */
static PetscErrorCode SolvePass(Heat *heat, Increment *increment)
{
  const Problem *problem = heat->problem;
  FormRecipe     recipe = HeatRecipe(heat);

  PetscFunctionBegin;
  heat->first_pass = increment->solves++ == 0;
  for (size_t k = 0; k < problem->size; k++) {
    problem->load[k] = IncrementRamp(increment, heat->initial_load ? heat->initial_load[k] : 0, heat->final_load[k]);
    if (problem->held[k] && k < problem->local)
      problem->u[k] = IncrementRamp(increment, heat->initial[k], heat->final_u[k]);
  }
  PetscCall(ExchangesAddOffsets(heat, problem->load));
  recipe.has_guess = !heat->first_pass;
  PetscCall(SolverCacheSolve(problem, recipe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolveSteady(void *state, Increment *increment)
{
  Heat          *heat = state;
  const Problem *problem = heat->problem;

  PetscFunctionBegin;
  if (!HeatVaries(heat)) PetscFunctionReturn(SolverCacheSolve(problem, HeatRecipe(heat)));
  PetscCall(PetscArraycpy(problem->domain->temperature, heat->converged, problem->local));
  if (increment->end < 1 && !heat->initial_load) PetscCall(FindInitialLoad(heat));
  PetscCall(PicardSolve(heat, SolvePass, increment));
  if (!increment->failed) PetscCall(PetscArraycpy(heat->converged, problem->u, problem->local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReportSteady(void *state)
{
  const Heat    *heat = state;
  const Problem *problem = heat->problem;
  double        *product = NULL;

  PetscFunctionBegin;
  if (heat->conductivity_varies) PetscCall(ConductivityCheckCells(problem));
  if (ProblemWants(problem, QUANTITY_RFL)) PetscCall(PoolArray(problem->pool, problem->size, &product));
  PetscCall(ProblemFinish(problem, product));
  PetscCall(HeatAddFields(heat, product));
  PetscFunctionReturn(PETSC_SUCCESS);
}
