/* The public ways to give a form its terms. */
#include "fem/form.h"

/* ---- Isotropic materials ---- */

/* With no lambda, mu is a conductivity. */
static PetscErrorCode CheckCoefficients(CofemMesh mesh, const double *lambda, const double *mu)
{
  const CofemMeshInfo *info = &mesh->info;
  char                 message[256] = "";

  PetscFunctionBegin;
  for (PetscInt c = 0; c < info->cells && !message[0]; c++) {
    const double bulk = lambda ? lambda[c] + 2 * mu[c] / info->dimension : mu[c];

    if (mu[c] > 0 && bulk > 0 && isfinite(bulk)) continue;
    PetscCall(PetscSNPrintf(message, sizeof message, "element %lld needs a finite, positive %s",
                            (long long)info->cell_id[c], lambda ? "shear and bulk modulus" : "conductivity"));
  }
  PetscCall(CofemErrorShare(info->comm, PETSC_ERR_USER_INPUT, message));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  int           dimension;
  const double *lambda, *mu;
} Isotropic;

static void IsotropicElasticity(CofemLawPoint *at, void *context)
{
  const Isotropic *law = context;
  const int        rows = TERMS * law->dimension;
  const double     lambda = law->lambda[at->point->cell], mu = law->mu[at->point->cell];

  for (int c = 0; c < law->dimension; c++)
    for (int d = 0; d < law->dimension; d++) {
      at->tangent[(TERMS * c + c) * rows + TERMS * d + d] += lambda;
      at->tangent[(TERMS * c + d) * rows + TERMS * c + d] += mu;
      at->tangent[(TERMS * c + d) * rows + TERMS * d + c] += mu;
    }
}

static PetscErrorCode StoreConstants(FormTerm *term, const double *lambda, const double *mu)
{
  const PetscInt cells = term->mesh->info.cells;
  Tangent       *tangent = &term->tangent;
  Coefficients  *coefficients;

  PetscFunctionBegin;
  term->storage = STORE_STIFFNESS;
  if (!tangent->matrix_free)
    PetscCall(DiscretizationCreate(term->mesh, NULL, FOR_STIFFNESS, term->components, &tangent->matrix_free));
  PetscCall(TangentClearNotes(term->mesh, tangent));
  PetscCall(PetscMalloc1(cells, &coefficients));
  for (PetscInt c = 0; c < cells; c++) {
    coefficients[c] = (Coefficients){mu[c], term->components > 1 ? lambda[c] : 0};
    tangent->modulus[c] = term->components > 1 ? 2 * mu[c] : mu[c];
    tangent->stiffest[c] = coefficients[c].lambda;
  }
  if (term->components == 1) PetscCall(PetscFree(tangent->stiffest));
  const PetscErrorCode error = DiscretizationSetIsotropic(tangent->matrix_free, coefficients);
  PetscCall(PetscFree(coefficients));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The form's first term takes the constants. With no lambda, mu is a conductivity. */
static PetscErrorCode SetConstants(CofemForm form, const double *lambda, const double *mu)
{
  FormTerm  *term = form->terms;
  const bool first = !term->storage;
  bool       assembled = term->storage & STORE_MATRIX, reshaped = first;

  PetscFunctionBegin;
  PetscCall(CheckCoefficients(form->mesh, lambda, mu));
  if (first && form->components > 1) PetscCall(FormNeedsMatrix(form, &assembled));
  term->law = (CofemLaw){.f = IsotropicElasticity, .context = &(Isotropic){form->components, lambda, mu}};
  PetscCall(assembled ? FormEvaluateTerm(form, term, NULL, &reshaped) : StoreConstants(term, lambda, mu));
  term->law = (CofemLaw){0};
  PetscCall(FormSumTerms(form, reshaped));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateIsotropic(CofemMesh mesh, int components, const double *lambda, const double *mu,
                                      CofemForm *form)
{
  FormTerm *term;

  PetscFunctionBegin;
  PetscCall(CofemFormCreate(mesh, components, form));
  PetscCall(FormAppendTerm(*form, (FormTerm){.kind = TERM_ISOTROPIC, .group = COFEM_ALL_CELLS}, &term));
  const PetscErrorCode error = SetConstants(*form, lambda, mu);
  if (error == PETSC_ERR_USER_INPUT) PetscCall(CofemFormDestroy(form));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemFormCreateDiffusion(CofemMesh mesh, const double *conductivity, CofemForm *form)
{
  return CreateIsotropic(mesh, 1, NULL, conductivity, form);
}

PetscErrorCode CofemFormCreateElasticity(CofemMesh mesh, const double *lambda, const double *mu, CofemForm *form)
{
  return CreateIsotropic(mesh, mesh->info.dimension, lambda, mu, form);
}

static bool IsIsotropic(CofemForm form, int components)
{
  return form->terms && form->terms->kind == TERM_ISOTROPIC && form->components == components;
}

PetscErrorCode CofemFormSetDiffusion(CofemForm form, const double *conductivity)
{
  PetscFunctionBegin;
  PetscCheck(IsIsotropic(form, 1), form->mesh->info.comm, PETSC_ERR_USER_INPUT,
             "CofemFormSetDiffusion needs a form from CofemFormCreateDiffusion");
  PetscCall(SetConstants(form, NULL, conductivity));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemFormSetElasticity(CofemForm form, const double *lambda, const double *mu)
{
  PetscFunctionBegin;
  PetscCheck(IsIsotropic(form, form->mesh->info.dimension), form->mesh->info.comm, PETSC_ERR_USER_INPUT,
             "CofemFormSetElasticity needs a form from CofemFormCreateElasticity");
  PetscCall(SetConstants(form, lambda, mu));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Laws ---- */

/* Appends a term with its tangent at u. The caller must then call FormSumTerms. After an error in the input, the
 * form is as it was. */
static PetscErrorCode AddTerm(CofemForm form, FormTerm given, const double *u, FormTerm **term)
{
  const MeshGroup *group;
  bool             reshaped;

  PetscFunctionBegin;
  if (given.group != COFEM_ALL_CELLS) PetscCall(MeshGetGroup(form->mesh, given.group, &group));
  PetscCall(FormAppendTerm(form, given, term));
  PetscCall(TermCreateState(*term));
  const PetscErrorCode error = FormEvaluateTerm(form, *term, u, &reshaped);
  if (error == PETSC_ERR_USER_INPUT) PetscCall(FormRemoveTerm(form, *term));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormAddTerm(CofemForm form, FormTerm given, const double *u)
{
  FormTerm *term;

  PetscFunctionBegin;
  PetscCall(AddTerm(form, given, u, &term));
  PetscCall(FormSumTerms(form, true));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemFormAddLaw(CofemForm form, PetscInt group, const CofemLaw *law)
{
  PetscFunctionBegin;
  PetscCheck(law->f && law->states >= 0, form->mesh->info.comm, PETSC_ERR_USER_INPUT,
             "a law needs a function, and a number of state variables that is not negative");
  PetscCall(FormAddTerm(form, (FormTerm){.kind = TERM_LAW, .group = group, .law = *law}, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  CofemPointFunction *f;
  void               *context;
} Bilinear;

static void LinearLaw(CofemLawPoint *at, void *context)
{
  const Bilinear *given = context;

  given->f(at->point, at->tangent, given->context);
}

/* Merges two assembled linear terms into one. The smaller matrix is added to the larger, whose pattern seldom has to
 * grow then. */
static PetscErrorCode Merge(CofemForm form, FormTerm *term, FormTerm *earlier)
{
  const BlockMatrix *a = term->tangent.matrix, *b = earlier->tangent.matrix;
  int64_t            excess = (int64_t)a->start[a->rows] - b->start[b->rows];

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &excess, 1, MPI_INT64_T, MPI_SUM, form->mesh->info.comm));
  FormTerm *larger = excess > 0 ? term : earlier, *smaller = excess > 0 ? earlier : term;
  PetscCall(TangentAddMatrix(1, &smaller->tangent, &larger->tangent));
  PetscCall(TangentAddNotes(form->mesh, &smaller->tangent, &larger->tangent));
  PetscCall(FormRemoveTerm(form, smaller));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemFormAdd(CofemForm form, PetscInt group, CofemPointFunction *f, void *context)
{
  Bilinear  given = {f, context};
  FormTerm *term;

  PetscFunctionBegin;
  PetscCall(AddTerm(form, (FormTerm){.kind = TERM_LINEAR, .group = group, .law = {.f = LinearLaw, .context = &given}},
                    NULL, &term));
  term->law = (CofemLaw){0};
  for (FormTerm *earlier = form->terms; earlier != term && term->tangent.matrix; earlier = earlier->next)
    if (earlier->kind == TERM_LINEAR && earlier->tangent.matrix) PetscFunctionReturn(Merge(form, term, earlier));
  PetscCall(FormSumTerms(form, true));
  PetscFunctionReturn(PETSC_SUCCESS);
}
