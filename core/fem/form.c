/* A form's list of terms, and the sum of their tangents. */
#include "fem/form.h"

#include "fem/element_form.h"

/* The most terms that get matrix-free elements. Each takes a pass over its cells in every product. */
enum { MOST_MATRIX_FREE = 8 };

PetscErrorCode CofemFormCreate(CofemMesh mesh, int components, CofemForm *form)
{
  const CofemMeshInfo *info;
  Fault                fault = {.source = mesh->source};

  PetscFunctionBegin;
  *form = NULL;
  PetscCall(CofemMeshGetInfo(mesh, &info));
  PetscCall(MeshCheckWhole(mesh));
  PetscCheck(components == 1 || components == info->dimension, info->comm, PETSC_ERR_USER_INPUT,
             "a form on this mesh has 1 or %d components, not %d", info->dimension, components);
  MeshCheckUnknowns((double)info->global_nodes, components, &fault);
  PetscCall(FaultShare(info->comm, &fault));
  PetscCall(PetscNew(form));
  (*form)->mesh = mesh;
  (*form)->components = components;
  PetscCall(NodeHaloCreate(mesh, &(*form)->nodes));
  PetscCall(FormSumTerms(*form, true));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormAppendTerm(CofemForm form, FormTerm given, FormTerm **term)
{
  FormTerm **end = &form->terms;

  PetscFunctionBegin;
  while (*end) end = &(*end)->next;
  PetscCall(PetscNew(end));
  *term = *end;
  **term = given;
  (*term)->mesh = form->mesh;
  (*term)->components = form->components;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Unlink(CofemForm form, FormTerm *term)
{
  FormTerm **link = &form->terms;

  PetscFunctionBegin;
  while (*link != term) link = &(*link)->next;
  *link = term->next;
  PetscCall(TangentDestroy(&term->tangent));
  PetscCall(PetscFree(term->first_point));
  PetscCall(PetscFree(term->state));
  PetscCall(PetscFree(term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormRemoveTerm(CofemForm form, FormTerm *term)
{
  PetscFunctionBegin;
  PetscCall(Unlink(form, term));
  PetscCall(FormSumTerms(form, true));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode JoinElements(CofemForm form)
{
  Discretization *part[MOST_MATRIX_FREE + 2]; /* the isotropic term and the shift may exceed the limit */
  int             count = 0;

  PetscFunctionBegin;
  PetscCall(HostOperatorDestroy(&form->op));
  form->op = (HostOperator){.unknowns = (size_t)form->nodes.owned * form->components};
  PetscCall(DiscretizationDestroy(&form->summed.matrix_free));
  for (const FormTerm *term = form->terms; term; term = term->next)
    if (term->tangent.matrix_free && term->tangent.matrix_free->elements->blocks)
      part[count++] = term->tangent.matrix_free;
  if (count > 1) PetscCall(DiscretizationJoin(count, part, &form->summed.matrix_free));
  form->tangent.matrix_free = count == 1 ? part[0] : form->summed.matrix_free;
  if (count) PetscCall(HostOperatorCreate(form->tangent.matrix_free->elements, &form->op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SumMatrices(CofemForm form)
{
  Tangent       *summed = &form->summed;
  const Tangent *source = summed;
  int            count = 0;

  PetscFunctionBegin;
  for (const FormTerm *term = form->terms; term; term = term->next)
    if (term->tangent.matrix) source = ++count == 1 ? &term->tangent : summed;
  for (const FormTerm *term = form->terms; count > 1 && term; term = term->next)
    PetscCall(TangentAddMatrix(1, &term->tangent, summed));
  form->tangent.matrix = source->matrix;
  form->tangent.sums = source->sums;
  form->tangent.interface = source->interface;
  if (source->matrix) PetscCall(HostOperatorSetMatrix(&form->op, source->matrix, source->sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormSumTerms(CofemForm form, bool reshaped)
{
  const FormTerm *single = form->terms && !form->terms->next && form->terms->tangent.modulus ? form->terms : NULL;
  Discretization *matrix_free = form->tangent.matrix_free, *joined = form->summed.matrix_free;

  PetscFunctionBegin;
  form->version++;
  form->layout += reshaped;
  form->summed.matrix_free = NULL;
  PetscCall(TangentDestroy(&form->summed));
  if (!single) PetscCall(TangentClearNotes(form->mesh, &form->summed));
  for (const FormTerm *term = form->terms; term && !single; term = term->next)
    PetscCall(TangentAddNotes(form->mesh, &term->tangent, &form->summed));
  form->tangent = single ? single->tangent : form->summed;
  form->tangent.matrix_free = matrix_free;
  form->summed.matrix_free = joined;
  if (reshaped) PetscCall(JoinElements(form));
  PetscCall(SumMatrices(form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormNeedsMatrix(CofemForm form, bool *needs)
{
  const int of_vectors = INTEGRATION_ASSUMED_STRAIN | INTEGRATION_CURVED_AXISYMMETRIC;

  return MeshHasIntegration(form->mesh, INTEGRATION_CORRECTED | (form->components > 1 ? of_vectors : 0), needs);
}

/* Matrix-free elements are not worth a pass for a small group. A form of element matrices has none, since the blocks of
 * a saddle-point matrix all need the first block's pattern. */
static PetscErrorCode MayBeMatrixFree(CofemForm form, const FormTerm *term, bool *may)
{
  const CofemMeshInfo *info = &form->mesh->info;
  const MeshGroup     *group = NULL;
  int64_t              members = info->cells;
  int                  others = 0;
  bool                 needed;

  PetscFunctionBegin;
  if (term->group != COFEM_ALL_CELLS) PetscCall(MeshGetGroup(form->mesh, term->group, &group));
  if (group)
    members = group->info.dimension == info->dimension && !group->first_point ? group->members : -info->global_cells;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT64_T, MPI_SUM, info->comm));
  for (const FormTerm *other = form->terms; other; other = other->next) others += other->tangent.matrix_free != NULL;
  PetscCall(FormNeedsMatrix(form, &needed));
  *may = 32 * members >= info->global_cells && others < MOST_MATRIX_FREE && !needed && !form->elements;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormEvaluateTerm(CofemForm form, FormTerm *term, const double *u, bool *reshaped)
{
  const unsigned storage = term->storage;
  const bool     had_matrix = term->tangent.matrix != NULL;
  bool           may = true;

  PetscFunctionBegin;
  *reshaped = true;
  if (term->type && term->type->assemble) PetscFunctionReturn(term->type->assemble(term, u, reshaped));
  if (!term->tangent.matrix_free && !term->tangent.matrix) PetscCall(MayBeMatrixFree(form, term, &may));
  if (!may) term->storage |= STORE_MATRIX;
  if (!(term->storage & STORE_MATRIX)) PetscCall(TermStoreAtPoints(term, u));
  if (term->storage & STORE_MATRIX && !term->tangent.matrix) PetscCall(TangentDestroy(&term->tangent));
  if (term->storage & STORE_MATRIX) PetscCall(TermAssemble(term, u));
  /* After a refusal, the storage may have called for a matrix that is only made now. */
  *reshaped = term->storage != storage || had_matrix != (term->tangent.matrix != NULL);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCheck(CofemForm form)
{
  PetscFunctionBegin;
  PetscCheck(!form->broken, form->mesh->info.comm, PETSC_ERR_USER_INPUT,
             "the form's last assembly has failed; assemble it again");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormAssemble(CofemForm form, BlockMatrix **matrix)
{
  const Tangent *tangent = &form->tangent;

  PetscFunctionBegin;
  *matrix = NULL;
  if (tangent->matrix_free) PetscCall(ElementOperatorAssemble(tangent->matrix_free->elements, NULL, matrix));
  if (tangent->matrix) PetscCall(BlockMatrixAdd(matrix, 1, tangent->matrix));
  if (!*matrix) PetscCall(BlockMatrixCreateOfCliques(&form->nodes, form->components, 0, (PetscInt[]){0}, NULL, matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Elements with only a linear stiffness give a rigid motion no force, so they are left out. Their product would show
 * rounding, and a small false force where they treat a nearly affine cell as affine. */
PetscErrorCode FormApplyToRigid(CofemForm form, const double *motion, double *force)
{
  HostOperator sparse = form->op;

  sparse.elements = NULL;
  for (const FormTerm *term = form->terms; term; term = term->next)
    if (term->tangent.matrix_free && term->storage & (STORE_MASS | STORE_INITIAL_STRESS | STORE_DEFORMATION))
      return HostOperatorApply(&form->op, motion, force);
  return sparse.matrix ? HostOperatorApply(&sparse, motion, force) : PetscArrayzero(force, sparse.unknowns);
}

PetscErrorCode CofemFormApply(CofemForm form, const double *u, double *result)
{
  PetscFunctionBegin;
  PetscCall(FormCheck(form));
  if (form->elements) PetscFunctionReturn(ElementFormApply(form->elements, u, result));
  PetscCall(HostOperatorApply(&form->op, u, result));
  PetscCall(MeshUpdateNodes(form->mesh, form->components * sizeof *result, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemFormDestroy(CofemForm *form)
{
  PetscFunctionBegin;
  if (!*form) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CofemFormDestroy(&(*form)->mass));
  PetscCall(ElementFormDestroy(&(*form)->elements));
  PetscCall(HostOperatorDestroy(&(*form)->op));
  PetscCall(TangentDestroy(&(*form)->summed));
  while ((*form)->terms) PetscCall(Unlink(*form, (*form)->terms));
  PetscCall(HaloDestroy(&(*form)->nodes));
  PetscCall(PetscFree(*form));
  PetscFunctionReturn(PETSC_SUCCESS);
}
