/* The public solver: a form and its supports, as a system. */
#include "solver/solver.h"

#include "fem/form.h"
#include "fem/supports.h"

struct CofemSolverData {
  CofemForm form;
  bool     *held; /* a field */
  Solver   *solver;
};

static PetscErrorCode Apply(void *context, const double *x, double *y)
{
  CofemSolver solver = context;

  PetscFunctionBegin;
  PetscCall(HostOperatorApply(&solver->form->op, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateLevels(void *context, PetscInt coarse_size, Level **finest, Modes *modes)
{
  CofemSolver solver = context;

  PetscFunctionBegin;
  PetscCall(FormCreateLevels(solver->form, solver->held, coarse_size, finest, modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Assemble(void *context, BlockMatrix **matrix)
{
  CofemSolver solver = context;

  PetscFunctionBegin;
  PetscCall(ElementOperatorAssemble(solver->form->fine->elements, matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Name(void *context, size_t unknown, char *text, size_t size)
{
  CofemForm form = ((CofemSolver)context)->form;

  (void)snprintf(text, size, "node %" PetscInt64_FMT, form->fine->mesh->info.node_id[unknown / form->components]);
}

static PetscErrorCode Initialize(CofemSolver solver, CofemForm form, const bool *held)
{
  CofemMesh mesh = form->fine->mesh;

  PetscFunctionBegin;
  solver->form = form;
  PetscCall(PetscMalloc1((size_t)mesh->info.nodes * form->components, &solver->held));
  PetscCall(PetscArraycpy(solver->held, held, form->op.unknowns));
  PetscCall(MeshUpdateNodes(mesh, form->components * sizeof *held, solver->held));
  PetscCall(SupportsCheck(form, solver->held, NULL));

  const System system = {.comm = mesh->info.comm,
                         .unknowns = form->op.unknowns,
                         .held = solver->held,
                         .context = solver,
                         .apply = Apply,
                         .levels = CreateLevels,
                         .assemble = Assemble,
                         .name = Name};
  PetscCall(SolverCreate(&system, &solver->solver));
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
  *ksp = SolverKSP(solver->solver);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemSolverSetUp(CofemSolver solver)
{
  PetscFunctionBegin;
  PetscCall(SolverSetUp(solver->solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemSolverSolve(CofemSolver solver, const double *load, double *u)
{
  CofemForm form = solver->form;

  PetscFunctionBegin;
  PetscCall(SolverSolve(solver->solver, load, u));
  PetscCall(MeshUpdateNodes(form->fine->mesh, form->components * sizeof *u, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemSolverGetInfo(CofemSolver solver, const CofemSolverInfo **info)
{
  PetscFunctionBegin;
  *info = SolverInfo(solver->solver);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemSolverDestroy(CofemSolver *solver)
{
  PetscFunctionBegin;
  if (!*solver) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SolverDestroy(&(*solver)->solver));
  PetscCall(PetscFree((*solver)->held));
  PetscCall(PetscFree(*solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}
