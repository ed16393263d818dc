#include "analysis/form.h"

typedef struct {
  FormLaw  law;
  double  *values[2]; /* [mesh->cells] */
  PetscInt cell;      /* of the last point */
  bool     constant;  /* the constants have been uniform within each cell so far */
} Survey;

/* A visitor of points for CofemLoadAddFlux, which adds no load. */
static void Visit(const CofemPoint *point, double *flux, void *context)
{
  Survey *survey = context;
  double  value[2] = {0};

  survey->law.constants(point, value, survey->law.context);
  for (int k = 0; k < 2; k++) {
    if (point->cell == survey->cell && survey->values[k][point->cell] != value[k]) survey->constant = false;
    survey->values[k][point->cell] = value[k];
  }
  survey->cell = point->cell;
  flux[0] = flux[1] = flux[2] = 0;
}

/* Gives the form the cells' constants, and creates it if need be. It does nothing unless those are `uniform`. */
static PetscErrorCode SetCellConstants(Pool *pool, const Problem *problem, Form *form, bool *uniform)
{
  CofemMesh mesh = problem->model->mesh;
  Survey    survey = {.law = form->law, .cell = -1, .constant = true};
  double   *unused, flux[3];

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) PetscCall(PoolArray(pool, problem->mesh->cells, &survey.values[k]));
  if (form->law.varies) {
    PetscCall(PoolArray(pool, problem->mesh->nodes, &unused));
    PetscCall(CofemLoadAddFlux(mesh, 1, Visit, &survey, unused));
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &survey.constant, 1, MPI_C_BOOL, MPI_LAND, problem->mesh->comm));
  } else
    for (PetscInt cell = 0; cell < problem->mesh->cells; cell++) Visit(&(CofemPoint){.cell = cell}, flux, &survey);
  *uniform = survey.constant;
  if (!*uniform) PetscFunctionReturn(PETSC_SUCCESS);
  const double *first = survey.values[0], *second = survey.values[1];
  if (problem->components == 1)
    PetscCall(form->handle ? CofemFormSetDiffusion(form->handle, first)
                           : CofemFormCreateDiffusion(mesh, first, &form->handle));
  else
    PetscCall(form->handle ? CofemFormSetElasticity(form->handle, first, second)
                           : CofemFormCreateElasticity(mesh, first, second, &form->handle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TryCellConstants(const Problem *problem, Form *form, bool *uniform)
{
  Pool scratch = {0};

  PetscFunctionBegin;
  const PetscErrorCode error = SetCellConstants(&scratch, problem, form, uniform);
  PetscCall(PoolRelease(&scratch));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void LinearLaw(CofemLawPoint *at, void *context)
{
  const Form *form = context;
  const int   rows = form->rows;
  double      own[3 * TERMS * 3 * TERMS], *matrix = at->tangent;

  if (!matrix) matrix = memset(own, 0, sizeof own);
  form->law.matrix(at->point, matrix, form->law.context);
  for (int j = 0; j < rows; j++)
    for (int i = 0; i < rows && at->u[j] != 0; i++) at->residual[i] += matrix[rows * i + j] * at->u[j];
}

PetscErrorCode FormCreate(const Problem *problem, FormLaw law, Form *form)
{
  PetscFunctionBegin;
  *form = (Form){.rows = TERMS * problem->components, .law = law};
  if (law.constants && !problem->domain->ring) PetscCall(TryCellConstants(problem, form, &form->by_cell));
  if (form->by_cell) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CofemFormCreate(problem->model->mesh, problem->components, &form->handle));
  if (law.varies)
    PetscCall(CofemFormAddLaw(form->handle, COFEM_ALL_CELLS, &(CofemLaw){.f = LinearLaw, .context = form}));
  else PetscCall(CofemFormAdd(form->handle, COFEM_ALL_CELLS, law.matrix, law.context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormUpdate(const Problem *problem, FormLaw law, Form *form, bool *updated)
{
  PetscFunctionBegin;
  form->law = law;
  *updated = true;
  if (form->by_cell) PetscCall(TryCellConstants(problem, form, updated));
  else PetscCall(CofemFormAssemble(form->handle, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
