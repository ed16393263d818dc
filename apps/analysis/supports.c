/* Prescribed displacements, temperatures and velocities, and the reactions to them. */
#include "analysis/problem.h"
#include "base/world.h"

/* Two values for one node agree if they differ by less than this part of the largest prescribed value. Formulas
 * that meet at an edge differ by round-off. */
static const double agreement = 1e-9;

/* Where a lid or an inlet meets a wall, the wall must not leak. */
static bool ZeroPrevails(const Problem *problem)
{
  return problem->step->physics == PHYSICS_FLOW;
}

static double Prescribed(const Problem *problem, int b, PetscInt node, int c)
{
  return FormulaEvaluate(BoundaryHeld(&problem->step->boundary[b], c), &problem->mesh->coordinates[3 * (size_t)node]);
}

static void HoldGroup(const Problem *problem, int b, int c, double *largest)
{
  const CofemGroupInfo *group = problem->group[b].info;

  for (PetscInt i = 0; i < group->nodes; i++) {
    const size_t k = (size_t)problem->components * group->node[i] + c;

    if (problem->held[k] && ZeroPrevails(problem) && Prescribed(problem, b, group->node[i], c) == 0) problem->u[k] = 0;
    if (problem->held[k]) continue;
    problem->held[k] = true;
    problem->holder[k] = b + 1;
    problem->u[k] = Prescribed(problem, b, group->node[i], c);
    *largest = fmax(*largest, fabs(problem->u[k]));
  }
}

static PetscErrorCode CheckAgreement(const Problem *problem, int b, int c, double tolerance)
{
  static const char *const names[PHYSICS_COUNT][3] = {
      [PHYSICS_SOLID] = {"displacements along x", "displacements along y", "displacements along z"},
      [PHYSICS_HEAT] = {"temperatures"},
      [PHYSICS_FLOW] = {"velocities along x", "velocities along y", "velocities along z"}};
  const CofemGroupInfo *group = problem->group[b].info;
  const Boundary       *boundary = problem->step->boundary;
  int64_t               id = 0;
  int                   first = b;
  double                value = 0, earlier = 0;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < group->nodes && fabs(value - earlier) <= tolerance; i++) {
    const size_t k = (size_t)problem->components * group->node[i] + c;

    if (problem->holder[k] == b + 1 || (ZeroPrevails(problem) && problem->u[k] == 0)) continue;
    id = problem->mesh->node_id[group->node[i]];
    first = problem->holder[k] - 1;
    earlier = problem->u[k];
    value = Prescribed(problem, b, group->node[i], c);
  }
  PetscCall(FormulaSetCheck(&problem->model->formulas));
  PetscCall(RefuseIfAny(fabs(value - earlier) > tolerance, FormulaPlace(BoundaryHeld(&boundary[b], c)),
                        "conflicting %s at node %" PRId64 ": '%s' gives %.12g and '%s' gives %.12g",
                        names[problem->step->physics][c], id, boundary[first].group.text, earlier,
                        boundary[b].group.text, value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HoldGroups(const Problem *problem)
{
  const Step *step = problem->step;
  double      largest = 0;

  PetscFunctionBegin;
  for (int b = 0; b < step->boundaries; b++) {
    PetscCall(VectorCheck(&step->boundary[b].displacement, "displacement", problem->mesh->dimension));
    PetscCall(VectorCheck(&step->boundary[b].velocity, "velocity", problem->mesh->dimension));
    for (int c = 0; c < problem->components; c++)
      if (BoundaryHeld(&step->boundary[b], c)) HoldGroup(problem, b, c, &largest);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, problem->mesh->comm));
  for (int b = 0; b < step->boundaries; b++)
    for (int c = 0; c < problem->components; c++)
      if (BoundaryHeld(&step->boundary[b], c)) PetscCall(CheckAgreement(problem, b, c, agreement * largest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A solid step may have changed the temperatures since the last heat step. */
static double FrozenValue(const Problem *problem, size_t k)
{
  const double *last = problem->domain->history[problem->step->physics].solution;

  if (problem->step->physics == PHYSICS_HEAT && k < problem->local) return problem->domain->temperature[k];
  return last ? last[k] : 0;
}

PetscErrorCode ProblemSetSupports(const Problem *problem)
{
  const Listed *listed = &problem->step->listed;

  PetscFunctionBegin;
  PetscCall(HoldGroups(problem));
  for (size_t h = 0; h < listed->holds; h++) {
    const Hold     *hold = &listed->hold[h];
    const ptrdiff_t k = ProblemFindUnknown(problem, hold->at);

    if (k < 0) continue;
    problem->held[k] = true;
    problem->u[k] = hold->frozen ? FrozenValue(problem, (size_t)k) : hold->at.value;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void SumListed(const Problem *problem, const double *reactions, double (*sum)[3])
{
  const Listed *listed = &problem->step->listed;

  for (size_t h = 0; h < listed->holds; h++) {
    const Hold     *hold = &listed->hold[h];
    const ptrdiff_t k = ProblemFindUnknown(problem, hold->at);

    if (k < 0 || !ProblemOwns(problem, (size_t)k)) continue;
    for (int d = 0; d < 3; d++) sum[hold->reaction][d] += hold->direction[d] * reactions[k];
  }
}

PetscErrorCode ProblemAddReactions(const Problem *problem, const double *reactions)
{
  const Step *step = problem->step;
  const int   names = step->boundaries + step->listed.reactions;
  Result     *result = problem->result;
  double(*sum)[3];

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, names, &sum));
  for (size_t k = 0; k < (size_t)problem->components * problem->mesh->owned_nodes; k++)
    if (problem->holder[k]) sum[problem->holder[k] - 1][k % problem->components] += reactions[k];
  SumListed(problem, reactions, sum + step->boundaries);
  PetscCall(WorldSum(3 * names, (double *)sum));
  PetscCall(PoolArray(problem->pool, names, &result->reaction));
  for (int n = 0; n < names; n++) {
    const Boundary *boundary = n < step->boundaries ? &step->boundary[n] : NULL;

    if (boundary && !BoundaryHeld(boundary, 0) && !BoundaryHeld(boundary, 1) && !BoundaryHeld(boundary, 2)) continue;
    result->reaction[result->reactions++] =
        (Reaction){boundary ? boundary->group.text : step->listed.reaction_name[n - step->boundaries],
                   {sum[n][0], sum[n][1], sum[n][2]}};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
