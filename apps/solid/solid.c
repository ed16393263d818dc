#include "solid/solid.h"

#include "analysis/set_ups.h"
#include "analysis/temperatures.h"
#include "base/world.h"
#include "solid/parts.h"

/* `product` is as for SolidAddFields. */
static PetscErrorCode SolveForDisplacements(Solid *solid, double **product)
{
  const Problem *problem = &solid->problem;

  PetscFunctionBegin;
  PetscCall(
      SetUpsSolve(problem, (FormRecipe){SolidCreateForm, solid, SolidFormVaries(solid) ? solid->temperature : NULL}));
  if (ProblemWants(problem, QUANTITY_RF)) PetscCall(PoolArray(problem->pool, problem->size, product));
  PetscCall(ProblemFinish(problem, *product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolidSolve(Pool *pool, Domain *domain, Result *result)
{
  const bool mixed = ModelIsMixed(domain->model);
  Solid     *solid;
  double    *product = NULL;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, 1, &solid));
  Problem *problem = &solid->problem;
  PetscCall(ProblemCreate(pool, domain, domain->mesh->dimension, result, problem));
  PetscCall(TemperaturesUpdate(domain, &problem->step->listed));
  solid->domain = domain;
  solid->temperature = problem->step->temperature ? NULL : domain->temperature;
  solid->heated = problem->step->temperature || solid->temperature;
  if (domain->ring) result->balances = false; /* hoop stresses carry radial loads */
  PetscCall(SolidSetLoads(solid));
  if (mixed) PetscCall(SolidWiden(solid));
  Say("Physics    %ssolid in %s, %" PRId64 " unknowns\n", mixed ? "mixed " : "", DomainKind(domain), result->unknowns);
  PetscCall(mixed ? SolidSolveMixed(solid) : SolveForDisplacements(solid, &product));
  PetscCall(SolidAddFields(solid, product));
  PetscFunctionReturn(PETSC_SUCCESS);
}
