/* Fourier's law. */
#include "analysis/constants.h"
#include "analysis/form.h"
#include "base/notes.h"
#include "heat/parts.h"

static const double noted_bend = 0.05, refused_bend = 10; /* the TableBend from which a cell is too coarse */

static int TensorIndex(int row, int column)
{
  return tensor_index[row][column];
}

PetscErrorCode HeatCheck(const Domain *domain)
{
  const bool stores = ModelHasAnalysis(domain->model, PHYSICS_HEAT, PROCEDURE_TRANSIENT) ||
                      ModelHasAnalysis(domain->model, PHYSICS_HEAT, PROCEDURE_FREQUENCY);

  PetscFunctionBegin;
  for (int m = 0; m < domain->model->materials; m++) {
    const Material *material = &domain->model->material[m];
    const Number   *scalar = &material->conductivity;

    if (stores) PetscCall(CapacityCheck(domain->model, material));
    if (material->conductivities) {
      PetscCall(
          DefiniteCheck(domain->model, material, "conductivity", 3, material->conductivities, TensorIndex, false));
      continue;
    }
    REQUIRE(scalar->place.file, material->group.place, "a heat step needs a conductivity for '%s'",
            MaterialName(domain->model, material));
    REQUIRE(NumberLeast(scalar) > 0, scalar->place, "conductivity must be positive, not %g", NumberLeast(scalar));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool ConductivityVaries(const Model *model)
{
  for (int m = 0; m < model->materials; m++)
    if (NumbersVary(1, &model->material[m].conductivity) || NumbersVary(TENSOR, model->material[m].conductivities))
      return true;
  return false;
}

typedef struct {
  const Problem *problem;
  double         change;
} Comparison;

/* The change of each entry is relative to the diagonal entries of its row and column. */
static void Compare(const CofemPoint *point, double *flux, void *context)
{
  Comparison   *comparison = context;
  const Domain *domain = comparison->problem->domain;
  double        used[TENSOR], found[TENSOR];

  ConductivityAt(domain, domain->temperature, point, used);
  ConductivityAt(domain, comparison->problem->u, point, found);
  for (int k = 0; k < TENSOR; k++)
    comparison->change = fmax(comparison->change, fabs(found[k] - used[k]) / sqrt(used[tensor_entry[k][0]]) /
                                                      sqrt(used[tensor_entry[k][1]]));
  flux[0] = flux[1] = flux[2] = 0;
}

/* CofemLoadAddFlux serves to visit the points of the stiffness. */
PetscErrorCode ConductivityChange(const Problem *problem, double *change)
{
  Comparison comparison = {problem, 0};
  double    *unused;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(problem->mesh->nodes, &unused));
  PetscCall(CofemLoadAddFlux(problem->model->mesh, 1, Compare, &comparison, unused));
  PetscCall(PetscFree(unused));
  PetscCallMPI(MPI_Allreduce(&comparison.change, change, 1, MPI_DOUBLE, MPI_MAX, problem->mesh->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ConductivityCheckCells(const Problem *problem)
{
  const Domain   *domain = problem->domain;
  const Material *worst_material = domain->model->material;
  Range           worst_range = {0};
  int64_t         id = 0;
  double          worst = 0, worst_anywhere;
  char            fault[512];

  PetscFunctionBegin;
  for (CofemPoint cell = {0}; cell.cell < problem->mesh->owned_cells; cell.cell++) {
    PetscCall(CofemMeshGetCell(problem->model->mesh, cell.cell, NULL, &cell.nodes, &cell.node));
    const Range  range = CellRange(problem->u, &cell);
    const double bend = TableBend(MaterialAt(domain, &cell), range);

    if (bend <= worst) continue;
    worst = bend;
    worst_range = range;
    worst_material = MaterialAt(domain, &cell);
    id = problem->mesh->cell_id[cell.cell];
  }
  PetscCallMPI(MPI_Allreduce(&worst, &worst_anywhere, 1, MPI_DOUBLE, MPI_MAX, problem->mesh->comm));
  snprintf(fault, sizeof fault,
           "the mesh is too coarse for the conductivity of '%.300s', whose table bends sharply between the "
           "temperatures %.4g "
           "and %.4g of element %" PRId64,
           MaterialName(domain->model, worst_material), worst_range.low, worst_range.high, id);
  if (worst < worst_anywhere) worst = 0;
  PetscCall(RefuseIfAny(worst >= refused_bend, worst_material->group.place, "%s; mesh finer there, or check the loads",
                        fault));
  PetscCall(NoteIfAny(worst >= noted_bend, worst_material->group.place,
                      "%s; temperatures can be off by a good part of that range, so compare with a finer mesh", fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Isotropic(const CofemPoint *point, double *value, void *context)
{
  const Problem *problem = context;
  double         tensor[TENSOR];

  ConductivityAt(problem->domain, problem->domain->temperature, point, tensor);
  value[0] = tensor[XX] * WidthAt(problem->domain, point);
}

static void Conductance(const CofemPoint *point, double *matrix, void *context)
{
  const Problem *problem = context;
  const double   width = WidthAt(problem->domain, point);
  double         tensor[TENSOR];

  ConductivityAt(problem->domain, problem->domain->temperature, point, tensor);
  for (int i = 0; i < problem->mesh->dimension; i++)
    for (int j = 0; j < problem->mesh->dimension; j++) matrix[TERMS * i + j] = width * tensor[tensor_index[i][j]];
}

FormLaw ConductionLaw(Problem *problem)
{
  const Model *model = problem->model;
  FormLaw      law = {Isotropic, ConductivityVaries(model), Conductance, problem};

  for (int m = 0; m < model->materials; m++)
    if (model->material[m].conductivities) law.constants = NULL;
  return law;
}

void ConductionFlux(const CofemPoint *point, double *flux, void *context)
{
  const Problem *problem = context;
  double         tensor[TENSOR];

  ConductivityAt(problem->domain, problem->domain->temperature, point, tensor);
  for (int i = 0; i < 3; i++) {
    flux[i] = 0;
    for (int j = 0; j < problem->mesh->dimension; j++) flux[i] -= tensor[tensor_index[i][j]] * point->gradient[j];
  }
}
