/* The increments of a nonlinear step: what is prescribed at each, Newton's method, and what is kept of it. */
#include "solid/nonlinear.h"

#include "analysis/loads.h"
#include "analysis/progress.h"
#include "base/notes.h"
#include "base/world.h"
#include "solid/solid.h"

/* At large strain the return to the yield surface errs by about half the increment's plastic strain, of that strain. */
static const double most_flow = 0.02;
/* The share of a step to within which a loss of stability is found. */
static const double least_to_buckle = 1. / 256;
/* After more iterations than this, or with contact twice as many, the next increment is no longer. */
enum { EASY_ITERATIONS = 10 };

/* ---- Temperatures ---- */

static PetscErrorCode Copy(Pool *pool, size_t bytes, const void *from, void *copy)
{
  PetscFunctionBegin;
  if (!from) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolAllocate(pool, bytes + 1, NULL, copy));
  PetscCall(PetscMemcpy(*(void **)copy, from, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StartTemperatures(Path *path)
{
  const Problem *problem = path->solid->problem;
  Body          *body = path->body;
  Solid         *end = path->solid, *now = &body->now;
  const size_t   nodes = problem->mesh->nodes, cells = problem->mesh->cells;

  PetscFunctionBegin;
  PetscCall(SolidFitRises(end));
  if (end->temperature && !body->temperature)
    PetscCall(Copy(body->domain->pool, nodes * sizeof(double), end->unstrained, &body->temperature));
  if (end->cell_rise && !body->cell_rise) PetscCall(PoolArray(body->domain->pool, cells, &body->cell_rise));
  path->start.uniform_rise = now->uniform_rise;
  PetscCall(Copy(problem->pool, nodes * sizeof(double), body->temperature, &path->start.temperature));
  PetscCall(Copy(problem->pool, cells * sizeof(CellRise), body->cell_rise, &path->start.cell_rise));
  now->temperature = end->temperature ? body->temperature : NULL;
  now->unstrained = end->unstrained;
  now->cell_rise = body->cell_rise;
  now->heated |= end->heated;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double Between(double share, double first, double last)
{
  return share == 1 ? last : first + share * (last - first);
}

static void FollowTemperatures(const Path *path, double share)
{
  const Problem *problem = path->solid->problem;
  const Solid   *start = &path->start, *end = path->solid;
  Body          *body = path->body;
  const double  *last = path->live ? path->live : end->temperature;

  body->now.uniform_rise = Between(share, start->uniform_rise, end->uniform_rise);
  for (PetscInt cell = 0; body->cell_rise && cell < problem->mesh->cells; cell++)
    for (int k = 0; k < FIT_TERMS; k++)
      body->cell_rise[cell].coefficient[k] = Between(share, start->cell_rise[cell].coefficient[k],
                                                     end->cell_rise ? end->cell_rise[cell].coefficient[k] : 0);
  if (!end->temperature) return;
  for (PetscInt node = 0; node < problem->mesh->nodes; node++)
    body->temperature[node] = Between(share, start->temperature[node], last[node]);
  for (const Load *load = problem->step->load; load < problem->step->load + problem->step->loads; load++)
    for (size_t i = 0; load->kind == LOAD_TEMPERATURE && load->amplitude && i < load->members; i++) {
      const PetscInt node = IdIndexFind(problem->domain->nodes, load->node[i].node);

      if (node >= 0) body->temperature[node] = AmplitudeAt(load->amplitude, problem->time) * load->node[i].value;
    }
}

/* ---- A step ---- */

static PetscErrorCode Destroy(void *memory)
{
  Path *path = memory;

  PetscFunctionBegin;
  PetscCall(CofemNewtonDestroy(&path->newton));
  PetscCall(CofemFormDestroy(&path->form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double Equation(PetscInt equation, const double *u, CofemTerm *term, void *context)
{
  return LinksEvaluate(equation, u, term, ((Path *)context)->links);
}

static void FollowExtraNodes(const double *u, double *load, void *context)
{
  FollowersAddToExtraNodes(((Path *)context)->solid->problem, u, load);
}

/* A mass holds a free body only once the tangent has some of it. */
static PetscErrorCode CreateNewton(Path *path, bool density)
{
  const Problem          *problem = path->solid->problem;
  const Step             *step = problem->step;
  const CofemConstraints *constraints = NULL;

  PetscFunctionBegin;
  PetscCall(BodyCreateForm(path->body, problem, NULL, &path->form));
  if (density) PetscCall(MassOfMotion(step)(path->form, SolidMass, path->solid));
  if (density) PetscCall(CofemFormSetShift(path->form, 1 / PetscSqr(step->period)));
  PetscCall(JointsListLinked(problem->pool, problem, step->large ? path->first : NULL, &constraints, &path->links));
  const CofemNewtonSettings settings = {step->balance, path->links ? Equation : NULL,
                                        step->large ? FollowExtraNodes : NULL, path};

  PetscCall(CofemNewtonCreate(path->form, problem->held, constraints, &settings, path->first, &path->newton));
  PetscCall(ClockCharge(problem->domain->clock, PHASE_ASSEMBLE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PathCreate(Solid *solid, Timeline *timeline, const double *live, bool density, Path **result)
{
  Problem *problem = solid->problem;
  Domain  *domain = problem->domain;
  Body    *body = domain->body;
  History *history = &domain->history[PHYSICS_SOLID];
  Path    *path;

  PetscFunctionBegin;
  PetscCall(PoolAllocate(problem->pool, sizeof *path, Destroy, &path));
  *(*result = path) = (Path){solid, body, timeline, .live = live,
                             .ramps = SteppingOf(problem->model, problem->step)->steady && !problem->step->sudden};
  if (!history->solution) PetscCall(PoolArray(domain->pool, problem->size, &history->solution));
  if (!body->reactions) PetscCall(PoolArray(domain->pool, problem->size, &body->reactions));
  PetscCall(Copy(problem->pool, problem->size * sizeof(double), history->solution, &path->first));
  PetscCall(Copy(problem->pool, problem->size * sizeof(double), problem->u, &path->last));
  PetscCall(Copy(problem->pool, problem->size * sizeof(double), body->reactions, &path->released));
  for (size_t k = 0; k < problem->size; k++) path->released[k] *= !problem->held[k];
  PetscCall(PoolArray(problem->pool, problem->size, &path->internal));
  PetscCall(PoolArray(problem->pool, problem->size, &path->following));
  PetscCall(StartTemperatures(path));
  solid->body = body;
  problem->deformed = problem->step->large ? problem->u : NULL;
  if (density) FollowTemperatures(path, 1);
  PetscCall(CreateNewton(path, density));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PathFollow(Path *path)
{
  const Problem *problem = path->solid->problem;
  const double   share = path->ramps ? problem->time / problem->step->period : 1;

  PetscFunctionBegin;
  for (size_t k = 0; k < problem->size; k++)
    if (problem->held[k]) problem->u[k] = Between(share, path->first[k], path->last[k]);
  PetscCall(TimelineEvaluate(path->timeline, problem->time));
  for (size_t k = 0; share < 1 && k < problem->size; k++) problem->load[k] += (1 - share) * path->released[k];
  FollowTemperatures(path, share);
  PetscCall(ProblemCheckLoads(problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Book(const Path *path, const CofemNewtonInfo *info)
{
  const Problem *problem = path->solid->problem;

  PetscFunctionBegin;
  if (*info->linear.method) {
    AccountingAdd(&problem->domain->accounting, &info->linear);
    PetscCall(ResultSetMethod(problem->domain->pool, &info->linear, problem->result));
  }
  problem->result->iterations += info->linear.iterations;
  problem->result->linear_solves += info->iterations;
  PetscCall(ClockCharge(problem->domain->clock, PHASE_ASSEMBLE));
  ClockMove(problem->domain->clock, AccountsSeconds(&info->linear.setup), PHASE_ASSEMBLE, PHASE_SETUP);
  ClockMove(problem->domain->clock, AccountsSeconds(&info->linear.accounts), PHASE_ASSEMBLE, PHASE_SOLVE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PathJudge(Path *path, Increment *increment)
{
  const Problem         *problem = path->solid->problem;
  const CofemNewtonInfo *info;
  double                 flow = 0;

  PetscFunctionBegin;
  PetscCall(CofemNewtonGetInfo(path->newton, &info));
  PetscCall(SolidCheckPlane(&path->body->now));
  problem->result->residual = info->residual;
  increment->solves += info->iterations;
  increment->failed = !info->converged;
  if (increment->failed) {
    PetscCall(PetscStrncpy(increment->cause, info->cause, sizeof increment->cause));
    PetscCall(PetscSNPrintf(increment->advice, sizeof increment->advice, "%s%s",
                            path->ramps
                                ? "That is likely the limit load. To go past it, prescribe displacements in place of "
                                  "forces, or let the step be dynamic"
                                : "Check the loads and the materials",
                            problem->model->assembly.contacts ? ". A part may also slip or lift off its contact" : ""));
  } else if (path->body->plastic && problem->step->large && increment->reducible)
    PetscCall(CofemSolidGetFlow(path->body->solid, &flow));
  increment->error =
      fmax(increment->error,
           fmax(pow(flow / most_flow, 3),
                info->iterations > EASY_ITERATIONS * (problem->model->assembly.contacts ? 2 : 1) ? 0.5 : 0));
  PetscCall(Book(path, info));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PathKeep(Path *path)
{
  const Problem *problem = path->solid->problem;

  PetscFunctionBegin;
  PetscCall(CofemNewtonGetForces(path->newton, NULL, NULL, path->following));
  PetscCall(PetscArraycpy(problem->domain->history[PHYSICS_SOLID].solution, problem->u, problem->size));
  if (problem->step->large) PetscCall(TiesCheckRotation(problem));
  PetscCall(ClockCharge(problem->domain->clock, PHASE_ASSEMBLE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PathReport(Path *path, const double *acceleration)
{
  Solid   *solid = path->solid;
  Problem *problem = solid->problem;
  Solid    shown = path->body->now;
  double  *reactions;

  PetscFunctionBegin;
  PetscCall(PathFollow(path));
  PetscCall(PetscArraycpy(problem->u, problem->domain->history[PHYSICS_SOLID].solution, problem->size));
  PetscCall(Copy(problem->pool, problem->size * sizeof(double), path->body->reactions, &reactions));
  for (size_t k = 0; k < problem->size; k++) problem->load[k] += path->following[k];
  for (size_t k = problem->local; problem->deformed && problem->components == 3 && k < problem->size; k += 3) {
    if (!ProblemIsRotationVector(problem, k)) continue;
    RotationConjugate(problem->u + k, true, problem->load + k);
    RotationConjugate(problem->u + k, true, reactions + k);
  }
  PetscCall(PetscArrayzero(problem->extra_force, problem->size - problem->local));
  PetscCall(ProblemSumLoads(problem));
  PetscCall(ProblemPassOnLoads(problem));
  PetscCall(ProblemFinishWith(problem, reactions));
  if (problem->deformed) PetscCall(ProblemDeformResultants(problem, path->internal, reactions));
  shown = path->body->now, shown.problem = problem, shown.body = path->body;
  PetscCall(Copy(problem->pool, sizeof shown, &shown, &solid));
  PetscCall(SolidAddFields(solid, path->internal));
  if (LeadingStep(problem->model, problem->step)->procedure == PROCEDURE_TRANSIENT && path->live &&
      problem->result->frame == 1)
    PetscCall(SolidNoteInertia(solid, problem->time));
  PetscCall(ContactsAddResults(problem));
  PetscCall(SolidAddSections(solid, acceleration));
  if (problem->result->ends_step) PetscCall(SolidKeepAsPreload(solid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Statics ---- */

PetscErrorCode SolidBeginPath(Problem *problem, const double *temperature, void **state)
{
  Solid    *solid;
  Timeline *timeline;

  PetscFunctionBegin;
  PetscCall(SolidCreate(problem, &solid));
  PetscCall(TimelineCreate(problem, ProblemAddLoads, &timeline));
  SolidSay(solid, "nonlinear ");
  PetscCall(PathCreate(solid, timeline, temperature, false, (Path **)state));
  problem->domain->history[PHYSICS_SOLID].moving = false;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Too long an increment can leave a stable path for an unstable one. If a short one does too, the path itself has
 * become unstable: without an imperfection, a body stays straight beyond its buckling load. */
static PetscErrorCode JudgeStability(Path *path, Increment *increment)
{
  const Problem         *problem = path->solid->problem;
  const CofemNewtonInfo *info;
  bool                   stable = true;

  PetscFunctionBegin;
  PetscCall(CofemNewtonGetInfo(path->newton, &info));
  if (problem->step->large && !problem->result->unstable && info->converged)
    PetscCall(CofemNewtonCheckStability(path->newton, &stable));
  path->unstable = !stable;
  if (!stable && path->size > least_to_buckle) increment->error = 8;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A load that turns back between two times would leave no trace. */
PetscErrorCode SolvePath(void *state, Increment *increment)
{
  Path          *path = state;
  const Problem *problem = path->solid->problem;
  const double   period = problem->step->period;

  PetscFunctionBegin;
  if (increment->reducible && TimelineHidesPeak(path->timeline, increment->start * period, increment->end * period)) {
    increment->error = 4;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  path->size = increment->end - increment->start;
  PetscCall(PathFollow(path));
  PetscCall(CofemNewtonSolve(path->newton, problem->load,
                             path->accepted_size > 0 ? path->size / path->accepted_size : 0, problem->u));
  PetscCall(JudgeStability(path, increment));
  PetscCall(PathJudge(path, increment));
  if (increment->failed) path->accepted_size = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AcceptPath(void *state)
{
  Path          *path = state;
  const Problem *problem = path->solid->problem;

  PetscFunctionBegin;
  path->accepted_size = path->size;
  PetscCall(CofemNewtonGetForces(path->newton, path->body->reactions, path->internal, NULL));
  PetscCall(CofemNewtonAccept(path->newton));
  PetscCall(PathKeep(path));
  problem->result->unstable |= path->unstable;
  PetscCall(
      NoteIfAny(path->unstable, problem->step->place,
                "from %.3g%% of this step on the equilibrium is unstable, so a real body would buckle there; give "
                "the shape or the load an imperfection",
                100 * problem->time / problem->step->period));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReportPath(void *state)
{
  return PathReport(state, NULL);
}
