#include "solver/solver.h"

#include "solver/events.h"
#include "solver/outer.h"

struct Solver {
  System            system;
  MultigridSettings settings;
  Outer             outer;
  CofemSolverInfo   info;
};

static const char multigrid_method[] = "multigrid";

static PetscErrorCode CheckMethod(MPI_Comm comm)
{
  char name[64] = "multigrid", message[256] = "";

  PetscFunctionBegin;
  PetscOptionsBegin(comm, NULL, "cofem method", NULL);
  PetscCall(PetscOptionsString("-cofem_method", "The outer loop and what the back end does in it", NULL,
                               multigrid_method, name, sizeof name, NULL));
  PetscOptionsEnd();
  if (strcmp(name, multigrid_method) != 0)
    PetscCall(
        PetscSNPrintf(message, sizeof message, "the method '%s' is not supported; use %s", name, multigrid_method));
  PetscCall(CofemErrorShare(comm, PETSC_ERR_USER_INPUT, message));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverCreate(const System *system, Solver **result)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(result));
  Solver *solver = *result;
  solver->system = *system;
  solver->info = (CofemSolverInfo){.method = multigrid_method, .escalation = ""};
  PetscCall(CheckMethod(system->comm));
  PetscCall(MultigridSettingsOfSolver(system->comm, &solver->settings));
  PetscCall(OuterCreate(&solver->system, &solver->outer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverSetUp(Solver *solver)
{
  Outer *outer = &solver->outer;
  Level *finest;
  Modes  modes;

  PetscFunctionBegin;
  if (outer->multigrid) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OuterSetFromOptions(outer));
  PetscCall(EventBegin(EVENT_LEVELS));
  PetscCall(solver->system.levels(solver->system.context, solver->settings.depth.coarse_size, &finest, &modes));
  PetscCall(EventEnd(EVENT_LEVELS));
  PetscCall(EventBegin(EVENT_AGGREGATE));
  PetscCall(HierarchyComplete(finest, modes, solver->settings.depth));
  PetscCall(EventEnd(EVENT_AGGREGATE));
  PetscCall(OuterSetLevel(outer, finest));

  const PetscErrorCode error = MultigridCreate(finest, &solver->settings, NULL, &outer->multigrid);
  if (error && error != PETSC_ERR_USER_INPUT) PetscCall(error); /* not on all ranks, so nothing collective may follow */
  if (error) PetscCall(MultigridDestroy(&outer->multigrid));
  PetscCall(HierarchyDestroy(&finest));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverSolve(Solver *solver, const double *load, double *u)
{
  PetscFunctionBegin;
  PetscCall(SolverSetUp(solver));
  for (size_t i = 0; i < solver->system.unknowns; i++)
    if (!solver->system.held[i]) u[i] = 0;
  const PetscErrorCode error = OuterSolve(&solver->outer, load, u);
  solver->info.iterations = solver->outer.iterations;
  solver->info.residual = solver->outer.residual;
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverDestroy(Solver **solver)
{
  PetscFunctionBegin;
  if (!*solver) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OuterDestroy(&(*solver)->outer));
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
