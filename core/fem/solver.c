/* The public functions that make a solver and solve. */
#include "fem/form_system.h"
#include "fem/lumps.h"

#include <cofem_dynamics.h>

static PetscErrorCode Create(CofemForm form, const bool *held, const CofemConstraints *constraints, bool may_shift,
                             CofemSolver *solver)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(solver));
  (*solver)->form = form;
  (*solver)->may_shift = may_shift;
  const PetscErrorCode error = FormSystemCreate(*solver, held, constraints);
  if (error == PETSC_ERR_USER_INPUT) PetscCall(CofemSolverDestroy(solver));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemSolverCreateConstrained(CofemForm form, const bool *held, const CofemConstraints *constraints,
                                            CofemSolver *solver)
{
  return Create(form, held, constraints, false, solver);
}

PetscErrorCode CofemSolverCreateWithMass(CofemForm form, const bool *held, const CofemConstraints *constraints,
                                         CofemSolver *solver)
{
  return Create(form, held, constraints, true, solver);
}

PetscErrorCode CofemSolverCreate(CofemForm form, const bool *held, CofemSolver *solver)
{
  PetscFunctionBegin;
  PetscCall(CofemSolverCreateConstrained(form, held, NULL, solver));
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
  PetscCall(FormSystemFollow(solver));
  PetscCall(SolverSetUp(solver->solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyToOffset(void *context, const double *offset, double *force)
{
  return FormApplyToRigid(((CofemSolver)context)->form, offset, force);
}

/* A rigid motion need not satisfy equations that couple unknowns, so those leave the offset to the outer loop. */
static PetscErrorCode SolveWithOffset(CofemSolver solver, const double *load, double *x)
{
  const Constraints *c = &solver->constraints;
  const OffsetSystem system = {solver->form,        &solver->offsets, solver->solver, FormSystemUnknowns(solver),
                               c->system_dirichlet, solver,           ApplyToOffset};

  return c->coupled || solver->of_newton ? SolverSolve(solver->solver, load, x) : OffsetSolve(&system, load, x);
}

/* `work` is four of the system's vectors, and starts as zero. */
static PetscErrorCode SolveConstrained(CofemSolver solver, const double *load, double *u, double *work)
{
  const Constraints *c = &solver->constraints;
  const size_t       unknowns = FormSystemUnknowns(solver);
  double            *b = work, *x = b + unknowns, *guess = x + unknowns, *force = guess + unknowns;

  PetscFunctionBegin;
  PetscCall(FormSystemTakeFields(solver, load, u, b, x, guess));
  if (c->coupled) PetscCall(FormSystemApply(solver, solver->form, guess, force));
  for (size_t k = 0; k < unknowns; k++) b[k] -= force[k];
  solver->guess = c->coupled ? guess : NULL;
  const PetscErrorCode error = SolveWithOffset(solver, b, x);
  solver->guess = NULL;
  PetscCall(error);
  for (size_t k = 0; k < unknowns; k++) x[k] += guess[k];
  PetscCall(FormSystemGiveField(solver, x, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemSolverSolve(CofemSolver solver, const double *load, double *u)
{
  CofemForm form = solver->form;

  PetscFunctionBegin;
  PetscCall(FormSystemFollow(solver));
  if (solver->of_space) PetscCall(SpaceSolverSolve(solver->of_space, solver->solver, form, &solver->offsets, load, u));
  else if (solver->constraints.has_members) {
    double *work;

    PetscCall(PetscCalloc1(4 * FormSystemUnknowns(solver) + 1, &work));
    const PetscErrorCode error = SolveConstrained(solver, load, u, work);
    PetscCall(PetscFree(work));
    PetscCall(error);
  } else PetscCall(SolveWithOffset(solver, load, u));
  if (!solver->of_space) PetscCall(MeshUpdateNodes(form->mesh, form->components * sizeof *u, u));
  if (solver->of_newton) PetscFunctionReturn(PETSC_SUCCESS);
  if (!solver->of_space && solver->may_hourglass) PetscCall(FormRefuseHourglass(form, u));
  PetscCall(StressesCheckRounding(form, &solver->constraints, load, u, &solver->spacings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemSolverSolveMany(CofemSolver solver, PetscInt count, const double *const load[], double *const u[])
{
  PetscErrorCode error = PETSC_SUCCESS;

  PetscFunctionBegin;
  PetscCheck(count >= 0, solver->form->mesh->info.comm, PETSC_ERR_USER_INPUT,
             "CofemSolverSolveMany cannot take %" PetscInt_FMT " loads", count);
  SolverBeginBatch(solver->solver);
  for (PetscInt k = 0; k < count && !error; k++) error = CofemSolverSolve(solver, load[k], u[k]);
  SolverEndBatch(solver->solver);
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemSolverGetReactions(CofemSolver solver, const double *load, const double *u, double *reactions)
{
  CofemForm    form = solver->form;
  const size_t local = (size_t)form->mesh->info.nodes * form->components;

  PetscFunctionBegin;
  PetscCall(FormCheck(form));
  if (solver->of_space) PetscFunctionReturn(SpaceSolverGetReactions(solver->of_space, load, u, reactions));
  PetscCall(HostOperatorApply(&form->op, u, reactions));
  for (size_t k = 0; k < form->op.unknowns; k++) reactions[k] -= load[k];
  for (size_t k = local; k < ConstraintsFieldLength(&solver->constraints); k++) reactions[k] = -load[k];
  LumpsAddForces(&solver->constraints, form, u, reactions);
  PetscCall(ConstraintsReact(&solver->constraints, reactions));
  PetscCall(MeshUpdateNodes(form->mesh, form->components * sizeof *reactions, reactions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemSolverProject(CofemSolver solver, const double *u, double *residual)
{
  PetscFunctionBegin;
  PetscCheck(solver->of_space, solver->form->mesh->info.comm, PETSC_ERR_USER_INPUT,
             "CofemSolverProject needs a form of element matrices");
  PetscCall(FormSystemFollow(solver));
  PetscCall(SpaceSolverProject(solver->of_space, solver->solver, u, residual));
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
  PetscCall(FreeOperatorsDestroy(&(*solver)->operators));
  PetscCall(SolverDestroy(&(*solver)->solver));
  PetscCall(SpaceSolverDestroy(&(*solver)->of_space));
  PetscCall(SubstitutionDestroy(&(*solver)->substitution));
  PetscCall(ConstraintsDestroy(&(*solver)->constraints));
  PetscCall(SupportsRecordDestroy(&(*solver)->supports));
  PetscCall(SpacingsDestroy(&(*solver)->spacings));
  PetscCall(OffsetsDestroy(&(*solver)->offsets));
  PetscCall(PetscFree2((*solver)->u, (*solver)->force));
  PetscCall(PetscFree(*solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}
