/* The public solver: a form and its supports, through levels and placement to the outer loop. */
#include "fem/form.h"
#include "fem/supports.h"
#include "solver/events.h"
#include "solver/outer.h"

struct CofemSolverData {
  CofemForm         form;
  bool             *held; /* a field */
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

static PetscErrorCode Initialize(CofemSolver solver, CofemForm form, const bool *held)
{
  CofemMesh mesh = form->fine->mesh;
  MPI_Comm  comm = mesh->info.comm;

  PetscFunctionBegin;
  solver->form = form;
  solver->info = (CofemSolverInfo){.method = multigrid_method, .escalation = ""};
  PetscCall(CheckMethod(comm));
  PetscCall(MultigridSettingsOfSolver(comm, &solver->settings));
  PetscCall(PetscMalloc1((size_t)mesh->info.nodes * form->components, &solver->held));
  PetscCall(PetscArraycpy(solver->held, held, form->op.unknowns));
  PetscCall(MeshUpdateNodes(mesh, form->components * sizeof *held, solver->held));
  PetscCall(SupportsCheck(mesh, form->components, solver->held));
  PetscCall(OuterCreate(comm, &form->op, solver->held, &solver->outer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemSolverCreate(CofemForm form, const bool *held, CofemSolver *solver)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(solver));
  const PetscErrorCode error = Initialize(*solver, form, held);
  if (error == PETSC_ERR_USER_INPUT) PetscCall(CofemSolverDestroy(solver));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemSolverGetKSP(CofemSolver solver, KSP *ksp)
{
  PetscFunctionBegin;
  *ksp = solver->outer.ksp;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemSolverSetUp(CofemSolver solver)
{
  Outer *outer = &solver->outer;
  Level *finest;
  Modes  modes;

  PetscFunctionBegin;
  if (outer->multigrid) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OuterSetFromOptions(outer));
  PetscCall(EventBegin(EVENT_LEVELS));
  PetscCall(FormCreateLevels(solver->form, solver->held, solver->settings.depth.coarse_size, &finest, &modes));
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

PetscErrorCode CofemSolverSolve(CofemSolver solver, const double *load, double *u)
{
  CofemForm form = solver->form;

  PetscFunctionBegin;
  PetscCall(CofemSolverSetUp(solver));
  for (size_t i = 0; i < form->op.unknowns; i++)
    if (!solver->held[i]) u[i] = 0;
  const PetscErrorCode error = OuterSolve(&solver->outer, load, u);
  solver->info.iterations = solver->outer.iterations;
  solver->info.residual = solver->outer.residual;
  PetscCall(error);
  PetscCall(MeshUpdateNodes(form->fine->mesh, form->components * sizeof *u, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemSolverGetInfo(CofemSolver solver, const CofemSolverInfo **info)
{
  PetscFunctionBegin;
  *info = &solver->info;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemSolverDestroy(CofemSolver *solver)
{
  PetscFunctionBegin;
  if (!*solver) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OuterDestroy(&(*solver)->outer));
  PetscCall(PetscFree((*solver)->held));
  PetscCall(PetscFree(*solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}
