/* Sums of forces, with their moments: of the loads, of each support's reactions, and in each tie. */
#include "analysis/joints.h"
#include "base/world.h"

void ProblemMotions(const Problem *problem, size_t unknown, double motion[RIGID_MOTIONS])
{
  const size_t components = problem->components;
  const int    c = (int)(unknown % components);

  if (unknown < problem->local)
    NodeMotions(problem->mesh->coordinates + 3 * (unknown / components), (int)components, c, motion);
  else ExtraNodeMotions(&problem->extra_node[(unknown - problem->local) / components], (int)components, c, motion);
  if (!problem->deformed) return;
  double moved[3] = {0}, moment[3];

  memcpy(moved, problem->deformed + unknown - c, components * sizeof *moved);
  Cross(moved, motion, moment);
  for (int d = 0; d < 3; d++) motion[3 + d] += moment[d];
}

bool ProblemIsRotationVector(const Problem *problem, size_t unknown)
{
  const ExtraNode *node = &problem->extra_node[(unknown - problem->local) / 3];

  return node->kind == EXTRA_ROTATION && !node->ground && node->axes[0][0] == 1 && node->axes[1][1] == 1;
}

/* A ring's moments cancel around it. */
static void Add(const Problem *problem, size_t unknown, double force, double sum[RIGID_MOTIONS])
{
  double motion[RIGID_MOTIONS];

  if (force == 0 || !ProblemOwns(problem, unknown)) return;
  ProblemMotions(problem, unknown, motion);
  for (int m = 0; m < (problem->domain->ring ? 3 : RIGID_MOTIONS); m++) sum[m] += force * motion[m];
}

PetscErrorCode ProblemSumLoads(const Problem *problem)
{
  double *sum = problem->result->load;

  memset(sum, 0, sizeof problem->result->load);
  for (size_t k = 0; k < problem->size; k++) Add(problem, k, problem->load[k], sum);
  return WorldSum(RIGID_MOTIONS, sum);
}

/* What equations and springs take from the ground. */
static PetscErrorCode AddGround(const Problem *problem, const double *reactions)
{
  Result *result = problem->result;

  PetscFunctionBegin;
  for (size_t k = problem->local; k < problem->size; k++) {
    const ExtraNode *node = &problem->extra_node[(k - problem->local) / problem->components];
    const double    *stiffness = problem->constraints->stiffness;
    const double     spring = stiffness && node->kind != EXTRA_INNER ? stiffness[k - problem->local] : 0;

    result->grounded |= node->ground || spring > 0;
    Add(problem, k, node->ground ? reactions[k] : -spring * problem->u[k], result->ground);
  }
  if (result->grounded) PetscCall(WorldSum(RIGID_MOTIONS, result->ground));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static TieForce ForceInTie(const Problem *problem, const PlacedTie *tie, const double *reactions)
{
  const int     components = problem->components;
  const double *force = reactions + ProblemFindUnknown(problem, (NodeValue){.node = tie->first - TIE_FORCE});
  const double *moment = reactions + ProblemFindUnknown(problem, (NodeValue){.node = tie->first - TIE_MOMENT});
  TieForce      result = {.name = tie->tie->name.text, .tied = tie->tied, .loose = tie->info->nodes - tie->tied};

  memcpy(result.centre, tie->centre, sizeof result.centre);
  memcpy(result.force, force, components * sizeof *force);
  if (components == 3) memcpy(result.force + 3, moment, 3 * sizeof *moment);
  if (components == 2 && !problem->domain->ring) result.force[5] = moment[0];
  if (!tie->tie->bolt || components == 1) return result;
  const ptrdiff_t k = ProblemFindUnknown(problem, (NodeValue){.node = tie->tie->bolt});

  result.is_bolt = true;
  result.tension = reactions[k] + problem->load[k];
  result.shortening = problem->u[k];
  return result;
}

PetscErrorCode ProblemAddReactions(const Problem *problem, const double *reactions)
{
  const Step *step = problem->step;
  Result     *result = problem->result;
  double(*sum)[RIGID_MOTIONS];

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, step->supports, &sum));
  for (size_t k = 0; k < problem->local; k++)
    if (problem->held_by[k]) Add(problem, k, reactions[k], sum[problem->held_by[k] - 1]);
  for (int s = 0; s < step->supports; s++)
    for (size_t i = 0; i < step->support[s].nodes; i++) {
      const ptrdiff_t k = ProblemFindUnknown(problem, step->support[s].node[i].at);

      if (k >= 0) Add(problem, (size_t)k, reactions[k], sum[s]);
    }
  PetscCall(WorldSum(RIGID_MOTIONS * step->supports, (double *)sum));
  PetscCall(PoolArray(problem->pool, step->supports, &result->reaction));
  result->reactions = step->supports;
  for (int s = 0; s < step->supports; s++) {
    result->reaction[s].group = step->support[s].name.text;
    memcpy(result->reaction[s].force, sum[s], sizeof *sum);
  }
  PetscCall(AddGround(problem, reactions));
  result->ties = problem->model->assembly.ties;
  PetscCall(PoolArray(problem->pool, result->ties, &result->tie));
  for (int t = 0; t < result->ties; t++)
    result->tie[t] = ForceInTie(problem, &problem->domain->joints->tie[t], reactions);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What a slave node lacks of its balance is its force in the tie. */
static PetscErrorCode DeformTie(const Problem *problem, const PlacedTie *tie, const double *unbalanced,
                                TieForce *result)
{
  double sum[2][3] = {{0}}, shift[3];

  PetscFunctionBegin;
  for (const CofemTieNode *node = tie->info->node; node < tie->info->node + tie->info->nodes; node++) {
    const ptrdiff_t k = ProblemFindUnknown(problem, (NodeValue){.node = node->id});
    double          u[3] = {0}, force[3] = {0}, moment[3];

    if (k < 0 || !node->terms || !ProblemOwns(problem, (size_t)k)) continue;
    for (int c = 0; c < problem->components; c++) u[c] = problem->u[k + c], force[c] = unbalanced[k + c];
    Cross(u, force, moment);
    for (int d = 0; d < 3; d++) sum[0][d] += u[d] / tie->tied, sum[1][d] += moment[d];
  }
  PetscCall(WorldSum(6, *sum));
  Cross(sum[0], result->force, shift);
  for (int d = 0; d < 3; d++) result->centre[d] += sum[0][d], result->force[3 + d] += sum[1][d] - shift[d];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The forces within the body cancel in the sum over all nodes, which leaves what comes from the ground. */
PetscErrorCode ProblemDeformResultants(const Problem *problem, const double *internal, const double *reactions)
{
  Result *result = problem->result;
  double *unbalanced;

  PetscFunctionBegin;
  if (problem->domain->ring) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolArray(problem->pool, problem->size, &unbalanced));
  for (size_t k = 0; k < problem->size; k++) {
    const bool ground = k >= problem->local && problem->extra_node[(k - problem->local) / problem->components].ground;

    unbalanced[k] = ground ? 0 : (k < problem->local ? internal[k] : 0) - problem->load[k] - reactions[k];
  }
  for (int t = 0; t < result->ties; t++)
    PetscCall(DeformTie(problem, &problem->domain->joints->tie[t], unbalanced, &result->tie[t]));
  if (!result->grounded || !result->balances) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscArrayzero(result->ground, RIGID_MOTIONS));
  for (size_t k = 0; k < problem->size; k++) Add(problem, k, unbalanced[k], result->ground);
  PetscCall(WorldSum(RIGID_MOTIONS, result->ground));
  PetscFunctionReturn(PETSC_SUCCESS);
}
