#include "fem/space_solver.h"

PetscErrorCode SpaceSolverCreate(ElementForm *form, const bool *held, SpaceSolver **result)
{
  const size_t n = SpaceOwnedUnknowns(form->space);

  PetscFunctionBegin;
  PetscCall(ElementFormCheck(form));
  PetscCall(PetscNew(result));
  SpaceSolver *solver = *result;
  solver->form = form;
  PetscCall(PetscMalloc3(n + 1, &solver->b, n + 1, &solver->x, n + 1, &solver->held));
  SpacePack(form->space, sizeof *held, held, solver->held);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceSolverSetUp(SpaceSolver *solver)
{
  PetscFunctionBegin;
  PetscCall(ElementFormCheck(solver->form));
  PetscCall(SaddleSetUp(solver->saddle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceSolverSolve(SpaceSolver *solver, const double *load, double *u)
{
  CofemSpace space = solver->form->space;

  PetscFunctionBegin;
  PetscCall(SpaceSolverSetUp(solver));
  PetscCall(SpacePackLoad(space, load, solver->b));
  SpacePack(space, sizeof *u, u, solver->x);
  PetscCall(SaddleSolve(solver->saddle, solver->b, solver->x));
  SpaceUnpack(space, sizeof *u, solver->x, u);
  PetscCall(CofemSpaceComplete(space, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceSolverGetReactions(SpaceSolver *solver, const double *load, const double *u, double *reactions)
{
  CofemSpace space = solver->form->space;

  PetscFunctionBegin;
  PetscCall(ElementFormCheck(solver->form));
  SpacePack(space, sizeof *u, u, solver->x);
  PetscCall(SaddleMatrixApply(&solver->form->matrix, solver->x, solver->b));
  PetscCall(SpacePackLoad(space, load, solver->x));
  for (size_t k = 0, n = SpaceOwnedUnknowns(space); k < n; k++)
    solver->b[k] = solver->held[k] ? solver->b[k] - solver->x[k] : 0;
  PetscCall(SpaceUnpackForces(space, solver->b, reactions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceSolverProject(SpaceSolver *solver, const double *u, double *residual)
{
  CofemSpace space = solver->form->space;

  PetscFunctionBegin;
  PetscCall(ElementFormCheck(solver->form));
  PetscCall(SpacePackLoad(space, residual, solver->b));
  SpacePack(space, sizeof *u, u, solver->x);
  PetscCall(SaddleProject(solver->saddle, solver->x, solver->b));
  SpaceUnpack(space, sizeof *residual, solver->b, residual);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceSolverDestroy(SpaceSolver **solver)
{
  PetscFunctionBegin;
  if (!*solver) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SaddleDestroy(&(*solver)->saddle));
  PetscCall(PetscFree3((*solver)->b, (*solver)->x, (*solver)->held));
  PetscCall(PetscFree(*solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}
