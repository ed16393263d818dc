/* Prescribed displacements, and the reactions to them. */
#include "base/world.h"
#include "solid/problem.h"

/* Two values for one node agree if they differ by less than this part of the largest prescribed value. Formulas
 * that meet at an edge differ by round-off. */
static const double agreement = 1e-9;

static double Prescribed(const Problem *problem, int b, PetscInt node, int d)
{
  return FormulaEvaluate(problem->step->boundary[b].displacement.component[d],
                         &problem->mesh->coordinates[3 * (size_t)node]);
}

static void HoldGroup(Problem *problem, int b, int d, double *largest)
{
  const CofemGroupInfo *group = problem->group[b].info;

  for (PetscInt i = 0; i < group->nodes; i++) {
    const size_t k = (size_t)problem->dimension * group->node[i] + d;

    if (problem->held[k]) continue;
    problem->held[k] = true;
    problem->holder[k] = b;
    problem->displacement[k] = Prescribed(problem, b, group->node[i], d);
    *largest = fmax(*largest, fabs(problem->displacement[k]));
  }
}

static PetscErrorCode CheckAgreement(const Problem *problem, int b, int d, double tolerance)
{
  const CofemGroupInfo *group = problem->group[b].info;
  const Boundary       *boundary = problem->step->boundary;
  int64_t               id = 0;
  int                   first = b;
  double                value = 0, earlier = 0;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < group->nodes && fabs(value - earlier) <= tolerance; i++) {
    const size_t k = (size_t)problem->dimension * group->node[i] + d;

    if (problem->holder[k] == b) continue;
    id = problem->mesh->node_id[group->node[i]];
    first = problem->holder[k];
    earlier = problem->displacement[k];
    value = Prescribed(problem, b, group->node[i], d);
  }
  PetscCall(FormulaSetCheck(&problem->model->formulas));
  PetscCall(RefuseIfAny(fabs(value - earlier) > tolerance, boundary[b].displacement.place,
                        "conflicting displacements along %c at node %" PRId64 ": '%s' gives %.12g and '%s' gives %.12g",
                        "xyz"[d], id, boundary[first].group.text, earlier, boundary[b].group.text, value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolidSetSupports(Problem *problem)
{
  const Step  *step = problem->step;
  const size_t size = (size_t)problem->dimension * problem->mesh->nodes;
  double       largest = 0;

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, size, &problem->held));
  PetscCall(PoolArray(problem->pool, size, &problem->holder));
  PetscCall(PoolArray(problem->pool, size, &problem->displacement));
  for (int b = 0; b < step->boundaries; b++) {
    PetscCall(VectorCheck(&step->boundary[b].displacement, "displacement", problem->dimension));
    for (int d = 0; d < 3; d++)
      if (step->boundary[b].displacement.component[d]) HoldGroup(problem, b, d, &largest);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, problem->mesh->comm));
  for (int b = 0; b < step->boundaries; b++)
    for (int d = 0; d < 3; d++)
      if (step->boundary[b].displacement.component[d]) PetscCall(CheckAgreement(problem, b, d, agreement * largest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolidAddReactions(const Problem *problem, Result *result)
{
  const Step *step = problem->step;
  double     *internal, *sum; /* sum: [3 * step->boundaries] */

  PetscFunctionBegin;
  PetscCall(SolidNewField(problem, problem->dimension, &internal));
  PetscCall(PoolArray(problem->pool, 3 * step->boundaries, &sum));
  PetscCall(CofemFormApply(problem->form, problem->displacement, internal));
  for (size_t k = 0; k < (size_t)problem->dimension * problem->mesh->owned_nodes; k++)
    if (problem->held[k])
      sum[3 * problem->holder[k] + k % problem->dimension] += problem->thickness * (internal[k] - problem->load[k]);
  PetscCall(WorldSum(3 * step->boundaries, sum));
  PetscCall(PoolArray(problem->pool, step->boundaries, &result->reaction));
  for (int b = 0; b < step->boundaries; b++)
    if (step->boundary[b].displacement.place.file)
      result->reaction[result->reactions++] =
          (Reaction){step->boundary[b].group.text, {sum[3 * b], sum[3 * b + 1], sum[3 * b + 2]}};
  PetscFunctionReturn(PETSC_SUCCESS);
}
