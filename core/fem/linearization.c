/* A form at a given field: its tangent, its residual, and the state that its laws keep. */
#include "fem/element_form.h"

static int Width(CofemForm form)
{
  return form->elements ? form->elements->space->components : form->components;
}

/* Copies the first field of u to a new array, and updates its ghosts. The result is NULL if u is. */
static PetscErrorCode TakeFirstField(CofemForm form, const double *u, double **field)
{
  const size_t components = (size_t)form->components, width = (size_t)Width(form);

  PetscFunctionBegin;
  *field = NULL;
  if (!u) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(form->mesh->info.nodes * components + 1, field));
  for (size_t i = 0; i < (size_t)form->nodes.owned; i++)
    for (size_t c = 0; c < components; c++) (*field)[i * components + c] = u[i * width + c];
  PetscCall(MeshUpdateNodes(form->mesh, components * sizeof **field, *field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A rank without nodes may give NULL for any field, and must still take part in the exchange. */
static PetscErrorCode FindFirstField(CofemForm form, const double *u, double **field)
{
  bool given = u != NULL;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &given, 1, MPI_C_BOOL, MPI_LOR, form->mesh->info.comm));
  PetscCall(TakeFirstField(form, given && !u ? &(double){0} : u, field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemFormAssemble(CofemForm form, const double *u)
{
  PetscErrorCode error = PETSC_SUCCESS;
  double        *field;
  bool           changed = false, reshaped = false;

  PetscFunctionBegin;
  PetscCall(FindFirstField(form, u, &field));
  for (FormTerm *term = form->terms; term && !error; term = term->next) {
    bool term_reshaped = false;

    if (TermIsNonlinear(term)) error = FormEvaluateTerm(form, term, field, &term_reshaped);
    else if (term->kind == TERM_ELEMENTS) error = ElementFormAssemble(form, u, &term->tangent);
    else continue;
    changed = true;
    reshaped |= term_reshaped;
  }
  PetscCall(PetscFree(field));
  if (error != PETSC_ERR_USER_INPUT)
    PetscCall(error); /* other errors are not on all ranks, so nothing collective may follow */
  form->broken = error != PETSC_SUCCESS;
  if (changed) PetscCall(FormSumTerms(form, reshaped));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds a linear term's tangent times u to the residual. `product` is a work array of a field's size. */
static PetscErrorCode AddLinearResidual(CofemForm form, const FormTerm *term, const double *u, double *product,
                                        double *residual)
{
  const Tangent *tangent = &term->tangent;
  HostOperator   op = {0};

  PetscFunctionBegin;
  if (tangent->matrix) PetscCall(HostOperatorSetMatrix(&op, tangent->matrix, tangent->sums));
  else if (tangent->matrix_free->elements->blocks) PetscCall(HostOperatorCreate(tangent->matrix_free->elements, &op));
  PetscCall(HostOperatorApply(form->terms == term && !term->next ? &form->op : &op, u, product));
  for (size_t k = 0; k < op.unknowns; k++) residual[k] += product[k];
  PetscCall(HostOperatorDestroy(&op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormAddResidual(CofemForm form, FormTerm *term, const double *u, double *work, double *residual)
{
  if (TermIsNonlinear(term)) return TermAddResidual(term, u, residual);
  if (!u || (term->kind != TERM_ISOTROPIC && term->kind != TERM_LINEAR)) return PETSC_SUCCESS;
  return AddLinearResidual(form, term, u, work, residual);
}

/* Adds the residual of all terms but element matrices to the owned nodes of a vector. */
static PetscErrorCode AddResiduals(CofemForm form, const double *u, double *vector)
{
  const size_t components = (size_t)form->components, width = (size_t)Width(form),
               owned = form->nodes.owned * components;
  double *field, *residual, *product;

  PetscFunctionBegin;
  PetscCall(FindFirstField(form, u, &field));
  PetscCall(PetscCalloc2(owned + 1, &residual, owned + 1, &product));
  for (FormTerm *term = form->terms; term; term = term->next)
    PetscCall(FormAddResidual(form, term, field, product, residual));
  for (size_t k = 0; k < owned; k++) vector[k / components * width + k % components] += residual[k];
  PetscCall(PetscFree2(residual, product));
  PetscCall(PetscFree(field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemFormAssembleVector(CofemForm form, const double *u, double *vector)
{
  PetscFunctionBegin;
  PetscCall(PetscArrayzero(vector, (size_t)form->mesh->info.nodes * Width(form)));
  if (form->elements) PetscCall(ElementFormAddResidual(form->elements, u, vector));
  if (!form->elements || form->terms->next) PetscCall(AddResiduals(form, u, vector));
  PetscCall(MeshUpdateNodes(form->mesh, Width(form) * sizeof *vector, vector));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemFormCommit(CofemForm form, const double *u)
{
  return CofemFormVisitState(form, u, NULL, NULL);
}

PetscErrorCode CofemFormVisitState(CofemForm form, const double *u, CofemLawFunction *f, void *context)
{
  double *field;

  PetscFunctionBegin;
  PetscCall(FindFirstField(form, u, &field));
  for (FormTerm *term = form->terms; term; term = term->next)
    if (term->state) PetscCall(TermVisitState(term, field, f ? f : term->law.f, f ? context : term->law.context));
    else if (term->type && !f) PetscCall(term->type->commit(term, field));
  PetscCall(PetscFree(field));
  PetscFunctionReturn(PETSC_SUCCESS);
}
