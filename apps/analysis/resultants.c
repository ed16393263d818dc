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
