/* The form of elasticity. */
#include "analysis/form.h"
#include "analysis/temperatures.h"
#include "solid/parts.h"

static void Lame(const CofemPoint *point, double *lame, void *context)
{
  const Solid  *solid = context;
  const Domain *domain = solid->domain;

  LameConstants(MaterialAt(domain, point), PlaneAt(domain, point), TemperatureAt(domain, solid->temperature, point),
                lame);
  for (int k = 0; k < 2; k++) lame[k] *= WidthAt(domain, point);
}

/* A row of the matrix of CofemFormAdd, the strain component to which its term adds, and the factor with which it does.
 */
typedef struct {
  int    row, strain;
  double factor;
} Term;

static void Stiffness(const CofemPoint *point, double *matrix, void *context)
{
  Solid       *solid = context;
  const Law   *law = LawAt(solid, point);
  const int    dimension = solid->problem->components, rows = TERMS * dimension;
  const double width = WidthAt(solid->domain, point);
  Term         term[9];
  int          terms = 0;

  for (int c = 0; c < dimension; c++)
    for (int d = 0; d < dimension; d++) term[terms++] = (Term){TERMS * c + d, tensor_index[c][d], 1};
  if (PlaneAt(solid->domain, point) == PLANE_AXISYMMETRIC) term[terms++] = (Term){VALUE, ZZ, 1 / point->x[0]};
  for (int i = 0; i < terms; i++)
    for (int j = 0; j < terms; j++)
      matrix[rows * term[i].row + term[j].row] =
          width * (term[i].factor * term[j].factor) * law->stiffness[term[i].strain][term[j].strain];
}

/* Only the ratios of the constants matter, so those at one temperature serve for all. */
PetscErrorCode SolidAddIncompatibleModes(Domain *domain)
{
  const Model *model = domain->model;
  Problem     *problem;
  Solid       *solid;
  Group       *group;

  PetscFunctionBegin;
  PetscCall(PoolArray(domain->pool, 1, &problem));
  PetscCall(PoolArray(domain->pool, 1, &solid));
  *problem = (Problem){.components = domain->mesh->dimension};
  *solid = (Solid){.problem = problem, .domain = domain};
  PetscCall(GroupsOfMaterials(domain->pool, model, &group));
  for (int m = 0; m < model->materials; m++)
    if (model->material[m].assumed_strain == STRAIN_INCOMPATIBLE)
      PetscCall(CofemMeshAddIncompatibleModes(model->mesh, group[m].index, Stiffness, solid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool FormVaries(const Solid *solid)
{
  for (int m = 0; solid->temperature && m < solid->problem->model->materials; m++)
    if (StiffnessVaries(&solid->problem->model->material[m])) return true;
  return false;
}

static FormLaw LawOf(Solid *solid)
{
  const Model *model = solid->problem->model;
  FormLaw      law = {Lame, FormVaries(solid), Stiffness, solid};

  for (int m = 0; m < model->materials; m++)
    if (model->material[m].stiffness) law.constants = NULL;
  return law;
}

static PetscErrorCode Create(void *context, Form *form)
{
  Solid *solid = context;

  PetscFunctionBegin;
  PetscCall(FormCreate(solid->problem, LawOf(solid), form));
  PetscCall(SolidCheckPlane(solid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Update(void *context, Form *form, bool *updated)
{
  Solid *solid = context;

  PetscFunctionBegin;
  PetscCall(FormUpdate(solid->problem, LawOf(solid), form, updated));
  PetscCall(SolidCheckPlane(solid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

FormRecipe SolidRecipe(Solid *solid)
{
  return (FormRecipe){Create, Update, solid, .temperature = FormVaries(solid) ? solid->temperature : NULL};
}
