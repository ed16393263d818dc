#include "solid/solid.h"

#include "base/linear_solve.h"
#include "base/world.h"
#include "solid/problem.h"

static PetscErrorCode CreateForm(Problem *problem)
{
  double *lambda, *mu;

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, problem->mesh->cells, &lambda));
  PetscCall(PoolArray(problem->pool, problem->mesh->cells, &mu));
  for (PetscInt cell = 0; cell < problem->mesh->cells; cell++) {
    lambda[cell] = LawOfCell(problem, cell)->lambda;
    mu[cell] = LawOfCell(problem, cell)->mu;
  }
  PetscCall(CofemFormCreateElasticity(problem->model->mesh, lambda, mu, &problem->form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Assemble(Problem *problem, Result *result)
{
  PetscFunctionBegin;
  PetscCall(SolidSetMaterials(problem));
  PetscCall(GroupsOfBoundaries(problem->pool, problem->model, problem->step, &problem->group));
  PetscCall(SolidSetSupports(problem));
  PetscCall(CreateForm(problem));
  PetscCall(SolidSetLoads(problem, result->load));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyForm(void *memory)
{
  return CofemFormDestroy(&((Problem *)memory)->form);
}

PetscErrorCode SolidSolve(Pool *pool, Clock *clock, const Model *model, Result *result)
{
  Problem        *problem;
  CofemSolverInfo outcome;

  PetscFunctionBegin;
  PetscCall(PoolAllocate(pool, sizeof *problem, DestroyForm, &problem));
  *problem = (Problem){.pool = pool, .model = model, .step = model->step};
  PetscCall(CofemMeshGetInfo(model->mesh, &problem->mesh));
  problem->dimension = problem->mesh->dimension;
  result->unknowns = problem->dimension * problem->mesh->global_nodes;
  PetscCall(Assemble(problem, result));
  PetscCall(ClockBook(clock, PHASE_ASSEMBLE));
  const char *kind = problem->dimension == 3 ? "3D" : problem->plane_stress ? "plane stress" : "plane strain";
  Say("Physics    solid in %s, %" PRId64 " unknowns\n", kind, result->unknowns);

  PetscCall(LinearSolve(pool, clock, problem->form, problem->held, problem->load, problem->displacement, &outcome));
  result->method = outcome.method;
  result->iterations = outcome.iterations;
  PetscCall(SolidAddReactions(problem, result));
  PetscCall(CofemFormDestroy(&problem->form));
  PetscCall(SolidAddFields(problem, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}
