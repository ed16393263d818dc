#include "eigen/pencil.h"

#include "backend/rows.h"

static PetscErrorCode Apply(const Pencil *pencil, CofemForm form, const double *x, double *y)
{
  PetscFunctionBegin;
  PetscCall(FormSystemApply(pencil->solver, form, x, y));
  ConditioningZeroDirichlet(SolverConditioning(pencil->solver->solver), y);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PencilApplyStiffness(const Pencil *pencil, const double *x, double *y)
{
  return Apply(pencil, pencil->solver->form, x, y);
}

PetscErrorCode PencilApplyOther(const Pencil *pencil, const double *x, double *y)
{
  return Apply(pencil, pencil->other, x, y);
}

PetscErrorCode PencilFillRandom(const Pencil *pencil, int stream, double *x)
{
  const Constraints *c = &pencil->solver->constraints;
  const int64_t      first = ((int64_t)stream * c->layout->N + c->layout->rstart) * c->components;

  PetscFunctionBegin;
  for (size_t i = 0; i < pencil->unknowns; i++) x[i] = c->system_dirichlet[i] ? 0 : RandomOfIndex(first + (int64_t)i);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PairsDestroy(Pairs *pairs)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(pairs->ratio));
  PetscCall(PetscFree(pairs->vector));
  *pairs = (Pairs){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
