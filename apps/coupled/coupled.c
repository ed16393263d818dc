/* The solid is linear and slow, and its motion does not change the heat. So the heat takes its increments alone, and
 * the solid is solved only for the times of results. A nonlinear solid has a memory, so it follows every increment of
 * transient heat, and goes in its own increments to the result of steady heat. Only contacts that conduct act back on
 * the heat. */
#include "coupled/coupled.h"

#include "analysis/joints.h"
#include "base/world.h"
#include "heat/heat.h"
#include "solid/solid.h"

#include <float.h>

typedef struct {
  const Problem  *outer; /* the step's, whose pool and time the others follow */
  Problem         heat;
  Result          heat_result;
  const Analysis *analysis; /* of the heat */
  void           *state;
  PetscInt        solid_iterations;
  void           *path;    /* of a nonlinear solid */
  double         *earlier; /* the temperatures before contacts changed; NULL if none conducts */
} Coupled;

/* Heat and contacts agree once a new pass changes no temperature by this share of their range. */
static const double settled = 1e-3;
enum { MOST_PASSES = 30, PATIENCE = 3 /* passes that come no closer */ };

static const Analysis *const path = &solid_module.nonlinear[PROCEDURE_STATIC];

static void Follow(Coupled *c)
{
  c->heat.pool = c->outer->pool;
  c->heat.time = c->outer->time;
}

static PetscErrorCode Begin(Problem *problem, void **state)
{
  const Step *step = LeadingStep(problem->model, problem->step);
  Coupled    *c;

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, 1, &c));
  *state = c;
  *c = (Coupled){problem, .heat_result = {.step = problem->result->step, .regions = problem->result->regions},
                 .analysis = &heat_module.analysis[step->procedure]};
  PetscCall(ProblemCreate(problem->pool, problem->domain, step, 1, &c->heat_result, &c->heat));
  PetscCall(c->analysis->begin(&c->heat, &c->state));
  if (problem->quiet && !problem->model->nonlinear)
    Say("           and the solid at each result, %" PRId64 " unknowns\n", problem->result->unknowns);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(void *state, Increment *increment)
{
  Coupled *c = state;

  Follow(c);
  return c->analysis->solve(c->state, increment);
}

static PetscErrorCode Accept(void *state)
{
  Coupled *c = state;

  return c->analysis->accept ? c->analysis->accept(c->state) : PETSC_SUCCESS;
}

static PetscErrorCode ReportSolid(Coupled *c)
{
  const Analysis *statics = &solid_module.analysis[PROCEDURE_STATIC];
  const Problem  *outer = c->outer;
  Problem        *problem;
  void           *state;

  PetscFunctionBegin;
  PetscCall(PoolArray(outer->pool, 1, &problem));
  PetscCall(ProblemCreate(outer->pool, outer->domain, outer->step, outer->components, outer->result, problem));
  problem->time = outer->time;
  PetscCall(statics->begin(problem, &state));
  PetscCall(statics->solve(state, &(Increment){.end = 1}));
  PetscCall(statics->report(state));
  if (outer->result->frame == 1) PetscCall(SolidNoteInertia(state, outer->time));
  c->solid_iterations += outer->result->iterations;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(void *state)
{
  Coupled *c = state;
  Result  *result = c->outer->result, *heat;

  PetscFunctionBegin;
  Follow(c);
  PetscCall(PoolArray(c->outer->pool, 1, &heat));
  *heat = c->heat_result;
  heat->ends_step = result->ends_step;
  c->heat.result = heat;
  PetscCall(c->analysis->report(c->state));
  c->heat.result = &c->heat_result;
  PetscCall(c->path ? path->report(c->path) : ReportSolid(c));
  result->heat = heat;
  result->iterations = heat->iterations + (c->path ? result->iterations : c->solid_iterations);
  result->quantities.nodal[QUANTITY_RFL] = heat->quantities.nodal[QUANTITY_RFL];
  result->quantities.nodal[QUANTITY_HFL] = heat->quantities.nodal[QUANTITY_HFL];
  result->quantities.at_points[QUANTITY_HFL] = heat->quantities.at_points[QUANTITY_HFL];
  for (const Field *field = heat->field; field < heat->field + heat->fields; field++)
    if (field->data.values != c->heat.u) result->field[result->fields++] = *field;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- A nonlinear solid ---- */

static PetscErrorCode AcceptNothing(PETSC_UNUSED void *state, PETSC_UNUSED const Milestone *milestone,
                                    PETSC_UNUSED bool *stop)
{
  return PETSC_SUCCESS;
}

static PetscErrorCode OutputNothing(PETSC_UNUSED void *state, PETSC_UNUSED double time)
{
  return PETSC_SUCCESS;
}

static bool IsSteady(const Coupled *c)
{
  return c->heat.step->procedure == PROCEDURE_STATIC;
}

static PetscErrorCode SolveSteadyHeat(Coupled *c)
{
  c->heat.pool = c->outer->pool;
  c->heat.time = c->outer->step->period;
  return IncrementsRun(NULL, c->heat.time,
                       (IncrementActions){c->state, c->analysis->solve, AcceptNothing, OutputNothing, false});
}

static PetscErrorCode BeginNonlinear(Problem *problem, void **state)
{
  PetscFunctionBegin;
  PetscCall(Begin(problem, state));
  Coupled *c = *state;

  if (IsSteady(c)) PetscCall(SolveSteadyHeat(c));
  if (ContactsConduct(problem->model)) PetscCall(PoolArray(problem->pool, c->heat.local, &c->earlier));
  problem->time = 0;
  PetscCall(SolidBeginPath(problem, c->heat.u, &c->path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsRejected(const Increment *increment)
{
  return increment->failed || (increment->reducible && increment->error > 1);
}

/* Solves the heat again if the solid has changed where it passes, and gives the temperatures' change over their range.
 */
static PetscErrorCode FollowContacts(Coupled *c, Increment *increment, double *change)
{
  const Problem *heat = &c->heat;
  const int      changes = heat->domain->contact_changes;
  double         most[3] = {0, -INFINITY, -INFINITY};

  PetscFunctionBegin;
  *change = 0;
  PetscCall(ContactsFindSpots(heat->domain));
  if (heat->domain->contact_changes == changes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscArraycpy(c->earlier, heat->u, heat->local));
  PetscCall(IsSteady(c) ? SolveSteadyHeat(c) : Solve(c, increment));
  for (size_t k = 0; k < heat->local; k++) {
    most[0] = fmax(most[0], fabs(heat->u[k] - c->earlier[k]));
    most[1] = fmax(most[1], heat->u[k]), most[2] = fmax(most[2], -heat->u[k]);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, most, 3, MPI_DOUBLE, MPI_MAX, heat->mesh->comm));
  *change = most[0] / fmax(most[1] + most[2], 1e-3 * fabs(most[1]) + DBL_MIN);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveNonlinear(void *state, Increment *increment)
{
  Coupled *c = state;
  double   change = INFINITY, least = INFINITY;

  PetscFunctionBegin;
  if (!IsSteady(c)) PetscCall(Solve(state, increment));
  for (int pass = 0, best = 0; pass < MOST_PASSES && pass - best <= PATIENCE; pass++) {
    if (!IsRejected(increment)) PetscCall(path->solve(c->path, increment));
    if (IsRejected(increment) || !c->earlier || change <= settled) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(FollowContacts(c, increment, &change));
    if (change == 0) PetscFunctionReturn(PETSC_SUCCESS);
    if (change < 0.9 * least || change <= settled) least = change, best = pass;
  }
  increment->failed = true;
  PetscCall(PetscStrncpy(increment->cause, "a contact opens once heat passes it, and closes once none does",
                         sizeof increment->cause));
  PetscCall(
      PetscStrncpy(increment->advice,
                   IsSteady(c) ? "There may be no steady state; let the step be transient" : "Allow shorter increments",
                   sizeof increment->advice));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AcceptNonlinear(void *state)
{
  const Coupled *c = state;

  PetscFunctionBegin;
  if (!IsSteady(c)) PetscCall(Accept(state));
  PetscCall(path->accept(c->path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const PhysicsModule coupled_module = {
    .analysis =
        {[PROCEDURE_STATIC] = {Begin, Solve, Accept, Report}, [PROCEDURE_TRANSIENT] = {Begin, Solve, Accept, Report}},
    .nonlinear = {[PROCEDURE_STATIC] = {BeginNonlinear, SolveNonlinear, AcceptNonlinear, Report},
                  [PROCEDURE_TRANSIENT] = {BeginNonlinear, SolveNonlinear, AcceptNonlinear, Report}}};
