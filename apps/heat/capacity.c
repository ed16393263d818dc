/* The heat capacity. Over an increment it is the tables' mean between its first and last temperature, so that a narrow
 * peak, such as one that stands for latent heat, is never stepped over. */
#include "heat/parts.h"

bool CapacityVaries(const Model *model)
{
  for (int m = 0; m < model->materials; m++)
    if (NumbersVary(1, &model->material[m].density) || NumbersVary(1, &model->material[m].specific_heat)) return true;
  return false;
}

PetscErrorCode CapacityCheck(const Model *model, const Material *material)
{
  const Number *number[] = {&material->density, &material->specific_heat};
  const char   *name[] = {"density", ModelIsDeck(model) ? "specific heat" : "specific_heat"};

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    REQUIRE(number[k]->place.file, material->group.place, "heat that is not steady needs a %s for '%s'", name[k],
            MaterialName(model, material));
    REQUIRE(NumberLeast(number[k]) >= 0, number[k]->place, "%s must not be negative, but is %g", name[k],
            NumberLeast(number[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double MeanUpTo(const Heat *heat, const double *temperature, const CofemPoint *point)
{
  const Material *material = MaterialAt(heat->problem->domain, point);
  double          from = 0, to = 0;

  if (!material->density.points && !material->specific_heat.points)
    return material->density.value * material->specific_heat.value;
  for (int i = 0; i < point->nodes; i++) {
    from += point->weight[i] * heat->converged[point->node[i]];
    to += point->weight[i] * temperature[point->node[i]];
  }
  const Range range = {fmin(from, to), fmax(from, to)};

  return NumberMean(&material->density, range) * NumberMean(&material->specific_heat, range);
}

void Capacity(const CofemPoint *point, double *value, void *context)
{
  const Heat   *heat = context;
  const Domain *domain = heat->problem->domain;

  *value = MeanUpTo(heat, domain->temperature, point) * WidthAt(domain, point);
}

typedef struct {
  const Heat *heat;
  double      change;
} Comparison;

static void Compare(const CofemPoint *point, PETSC_UNUSED double *value, void *context)
{
  Comparison    *comparison = context;
  const Problem *problem = comparison->heat->problem;
  const double   used = MeanUpTo(comparison->heat, problem->domain->temperature, point);
  const double   found = MeanUpTo(comparison->heat, problem->u, point);

  if (found != used) comparison->change = fmax(comparison->change, fabs(found - used) / fmax(found, used));
}

PetscErrorCode CapacityChange(const Heat *heat, double *change)
{
  const Problem *problem = heat->problem;
  Comparison     comparison = {heat, 0};

  PetscFunctionBegin;
  PetscCall(ProblemIntegrate(problem, COFEM_ALL_CELLS, Compare, &comparison, problem->load)); /* it adds zeros */
  PetscCallMPI(MPI_Allreduce(&comparison.change, change, 1, MPI_DOUBLE, MPI_MAX, problem->mesh->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
