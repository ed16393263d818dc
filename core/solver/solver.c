#include "solver/solver.h"

#include "solver/outer.h"

struct Solver {
  System          system;
  Ladder          ladder;
  Outer           outer;
  bool            has_options; /* PETSc's have been applied to the outer loop */
  bool            regular;     /* the system has been shown to be */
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

/* A load that does no work on a null vector has many solutions, and CG would return any of them. A random load has
 * none, and turns the search directions into that vector. The loop is not the user's, whose tolerance may be too loose.
 */
static PetscErrorCode Probe(Solver *solver)
{
  const size_t n = solver->system.unknowns;
  double      *load, *u;
  Outer        outer;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(n, &load, n, &u));
  PetscCall(GaugeFillRandom(&solver->ladder.gauge, load));
  PetscCall(OuterCreate(&solver->ladder, &outer));
  solver->ladder.probing = true;
  const PetscErrorCode error = OuterSolve(&outer, load, u);
  solver->ladder.probing = false;
  solver->regular = !error;
  PetscCall(OuterDestroy(&outer));
  PetscCall(PetscFree2(load, u));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverSetUp(Solver *solver)
{
  PetscFunctionBegin;
  if (!solver->has_options) PetscCall(OuterSetFromOptions(&solver->outer));
  solver->has_options = true;
  PetscCall(LadderSetUp(&solver->ladder));
  if (solver->system.may_be_singular && !solver->regular && !solver->ladder.direct) PetscCall(Probe(solver));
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
