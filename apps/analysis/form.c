#include "analysis/form.h"

typedef struct {
  FormLaw  law;
  double  *values[2]; /* [mesh->cells] */
  PetscInt cell;      /* of the last point */
  bool     constant;  /* within each cell */
} Survey;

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

/* Leaves the form NULL if the constants vary within a cell. A flux is asked for at the points of the stiffness. */
static PetscErrorCode CreateMatrixFree(Pool *pool, const Problem *problem, FormLaw law, CofemForm *form)
{
  CofemMesh mesh = problem->model->mesh;
  Survey    survey = {.law = law, .cell = -1, .constant = true};
  double   *unused, flux[3];

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) PetscCall(PoolArray(pool, problem->mesh->cells, &survey.values[k]));
  if (law.may_vary) {
    PetscCall(PoolArray(pool, problem->mesh->nodes, &unused));
    PetscCall(CofemLoadAddFlux(mesh, 1, Visit, &survey, unused));
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &survey.constant, 1, MPI_C_BOOL, MPI_LAND, problem->mesh->comm));
  } else
    for (PetscInt cell = 0; cell < problem->mesh->cells; cell++) Visit(&(CofemPoint){.cell = cell}, flux, &survey);
  if (!survey.constant) PetscFunctionReturn(PETSC_SUCCESS);
  if (problem->components == 1) PetscCall(CofemFormCreateDiffusion(mesh, survey.values[0], form));
  else PetscCall(CofemFormCreateElasticity(mesh, survey.values[0], survey.values[1], form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCreate(const Problem *problem, FormLaw law, CofemForm *form)
{
  PetscFunctionBegin;
  *form = NULL;
  if (law.constants && !problem->domain->ring) {
    Pool                 scratch = {0};
    const PetscErrorCode error = CreateMatrixFree(&scratch, problem, law, form);

    PetscCall(PoolRelease(&scratch));
    PetscCall(error);
  }
  if (*form) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CofemFormCreate(problem->model->mesh, problem->components, form));
  PetscCall(CofemFormAdd(*form, COFEM_ALL_CELLS, law.matrix, law.context));
  PetscFunctionReturn(PETSC_SUCCESS);
}
