/* Statics of a solid that can move freely, under loads that balance each other. Its stresses are then determined, and
 * its displacement but for those motions. Pre-processors' users leave many models so, as CalculiX's rounding holds
 * them.
 *
 * A weak spring at every point holds the body. Each pass lets the springs relax to the last solution, so that they end
 * with only the force that the loads lack of a balance, and each further pass adds the same free motion. */
#include "analysis/plausibility.h"
#include "base/notes.h"
#include "base/world.h"
#include "solid/parts.h"

/* The springs' stiffness per volume, over the least modulus by the square of the model's size. */
static const double weakness = 1e-6;
/* Shares of the sum of the sizes of the forces: the largest imbalance, and a change of it that counts as none. */
static const double most_imbalance = 1e-4, settled = 1e-7;
enum { MOST_PASSES = 20 };

static void Width(const CofemPoint *point, double *value, void *context)
{
  *value = WidthAt(((const Solid *)context)->domain, point);
}

static PetscErrorCode FindStiffness(const Problem *problem, double *stiffness)
{
  const Model *model = problem->model;
  double       modulus = INFINITY, size = 0;

  PetscFunctionBegin;
  for (const Material *m = model->material; m < model->material + model->materials; m++)
    modulus = fmin(modulus, NumberLeast(m->stiffness ? m->stiffness : &m->young));
  PetscCall(FieldExtent(problem->mesh, problem->mesh->coordinates, &size));
  *stiffness = weakness * modulus / (size * size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of a - b, where b may be NULL. */
static PetscErrorCode SumOfSizes(const Problem *problem, const double *a, const double *b, double *sum)
{
  *sum = 0;
  for (size_t k = 0; k < (size_t)problem->components * problem->mesh->owned_nodes; k++)
    *sum += fabs(a[k] - (b ? b[k] : 0));
  return WorldSum(1, sum);
}

/* The forces on the mesh, with a little of those of the thermal strain, which only round. */
static PetscErrorCode FindScale(const Solid *solid, CofemForm form, const double *u, double *work, double *scale)
{
  double thermal = 0;

  PetscFunctionBegin;
  PetscCall(CofemFormApply(form, u, work));
  PetscCall(SumOfSizes(solid->problem, work, solid->thermal_load, scale));
  if (solid->thermal_load) PetscCall(SumOfSizes(solid->problem, solid->thermal_load, NULL, &thermal));
  *scale += 0.01 * thermal;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolidSolveFloating(Solid *solid, bool *balanced)
{
  Problem      *problem = solid->problem;
  const double *load = problem->load;
  FormRecipe    recipe = SolidRecipe(solid);
  CofemSolver   solver;
  CofemForm     form = NULL;
  double       *last, *drift, *force, *last_force, stiffness = 0, scale = 0, imbalance = 0, change = INFINITY;
  int           passes = 0;

  PetscFunctionBegin;
  recipe.density = Width;
  PetscCall(FindStiffness(problem, &stiffness));
  PetscCall(SolverCacheGet(problem, recipe, &solver, &form));
  PetscCall(CofemFormSetShift(form, stiffness));
  PetscCall(PoolArray(problem->pool, 4 * problem->size, &last));
  drift = last + problem->size, force = drift + problem->size, last_force = force + problem->size;
  for (; change > settled * scale && passes < MOST_PASSES; passes++) {
    PetscCall(ProblemApplyMass(problem, form, last, force));
    for (size_t k = 0; k < problem->size; k++) force[k] = load[k] + stiffness * force[k];
    PetscCall(CofemSolverSolve(solver, force, problem->u));
    PetscCall(SolverCacheBook(problem));
    if (!passes) PetscCall(FindScale(solid, form, problem->u, force, &scale));
    for (size_t k = 0; k < problem->size; k++) drift[k] = problem->u[k] - last[k], last[k] = problem->u[k];
    PetscCall(CofemFormApplyMass(form, drift, force));
    PetscCall(SumOfSizes(problem, force, last_force, &change));
    PetscCall(SumOfSizes(problem, force, NULL, &imbalance));
    PetscCall(PetscArraycpy(last_force, force, problem->size));
    change = passes ? stiffness * change : INFINITY;
  }
  *balanced = passes < MOST_PASSES && stiffness * imbalance <= most_imbalance * scale;
  if (!*balanced) PetscFunctionReturn(PETSC_SUCCESS);
  for (size_t k = 0; k < problem->size; k++) problem->u[k] -= passes * drift[k];
  PetscCall(NoteIfAny(
      true, problem->step->place,
      "the model is not held against all rigid motions, but its loads balance. So its stresses are right, and "
      "its displacements are given without those motions; add supports to fix them"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
