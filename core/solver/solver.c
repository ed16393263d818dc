#include "solver/solver.h"

#include "solver/outer.h"

struct Solver {
  System          system;
  Ladder          ladder;
  Outer           outer;
  bool            has_options; /* PETSc's have been applied to the outer loop */
  CofemSolverInfo info;
};

static void UpdateInfo(Solver *solver)
{
  const Ladder *ladder = &solver->ladder;

  solver->info = (CofemSolverInfo){.method = ladder->direct || ladder->now == RUNG_DIRECT ? "direct" : "multigrid",
                                   .iterations = solver->outer.iterations,
                                   .residual = solver->outer.residual,
                                   .escalation = ladder->history};
}

PetscErrorCode SolverCreate(const System *system, Solver **result)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(result));
  Solver *solver = *result;
  solver->system = *system;
  PetscCall(LadderCreate(&solver->system, &solver->ladder));
  PetscCall(OuterCreate(&solver->ladder, &solver->outer));
  UpdateInfo(solver);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverSetUp(Solver *solver)
{
  PetscFunctionBegin;
  if (!solver->has_options) PetscCall(OuterSetFromOptions(&solver->outer));
  solver->has_options = true;
  PetscCall(LadderSetUp(&solver->ladder));
  UpdateInfo(solver);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverSolve(Solver *solver, const double *load, double *u)
{
  PetscFunctionBegin;
  PetscCall(SolverSetUp(solver));
  const PetscErrorCode error = OuterSolve(&solver->outer, load, u);
  UpdateInfo(solver);
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverDestroy(Solver **solver)
{
  PetscFunctionBegin;
  if (!*solver) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OuterDestroy(&(*solver)->outer));
  PetscCall(LadderDestroy(&(*solver)->ladder));
  PetscCall(PetscFree(*solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

KSP SolverKSP(const Solver *solver)
{
  return solver->outer.ksp;
}

const CofemSolverInfo *SolverInfo(const Solver *solver)
{
  return &solver->info;
}
