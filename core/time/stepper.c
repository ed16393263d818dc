/* The public functions, and the schemes of first order. */
#include "time/stepper.h"

/* Steps this much alike are taken as equal, which spares the solver an update. */
static const double SAME_STEP = 1e-9;
/* After a step that is this much shorter than the next, BDF2 would be unstable, and starts afresh. */
static const double MOST_GROWTH = 3;

static bool IsHht(CofemStepper s)
{
  return s->settings.scheme == COFEM_HHT;
}

PetscErrorCode StepperApplyMass(CofemStepper s, const double *x, double *y)
{
  const Lumps *lumps = s->solver->constraints.lumps;

  PetscFunctionBegin;
  PetscCall(CofemFormApplyMass(s->solver->form, x, y));
  for (size_t i = s->local; i < s->length; i++) y[i] = lumps ? lumps->mass[i - s->local] * x[i] : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void StepperAddDashpots(CofemStepper s, double factor, const double *velocity, double *force)
{
  const Lumps *lumps = s->solver->constraints.lumps;

  for (size_t i = s->local; lumps && i < s->length; i++)
    force[i] += factor * lumps->damping[i - s->local] * velocity[i];
}

PetscErrorCode StepperApplyStiffness(CofemStepper s, const double *x, const double *moved, double *y)
{
  const Lumps *lumps = s->solver->constraints.lumps;
  CofemForm    form = s->solver->form;

  PetscFunctionBegin;
  PetscCall(CofemFormApply(form, x, y));
  for (size_t i = 0; i < s->local; i++) y[i] -= form->shift * moved[i];
  for (size_t i = s->local; i < s->length; i++) y[i] = lumps ? lumps->stiffness[i - s->local] * x[i] : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* M x. Newton's method counts the mesh's nodes from their accepted places. */
static PetscErrorCode Move(CofemStepper s, const double *x, double *moved)
{
  PetscFunctionBegin;
  for (size_t i = 0; s->newton && i < s->length; i++) s->rate[i] = x[i] - (i < s->local ? s->x[0][i] : 0);
  PetscCall(StepperApplyMass(s, s->newton ? s->rate : x, moved));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Computes the products that depend on K and M, unless those are as they were. */
static PetscErrorCode FollowForm(CofemStepper s)
{
  CofemForm form = s->solver->form;

  PetscFunctionBegin;
  if (s->version == form->version) PetscFunctionReturn(PETSC_SUCCESS);
  if (!s->newton) PetscCall(StepperApplyMass(s, s->origin, s->moved));
  if (!s->newton) PetscCall(StepperApplyStiffness(s, s->origin, s->moved, s->origin_force));
  PetscCall(Move(s, s->x[0], s->moved));
  s->version = form->version;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Allocate(CofemStepper s)
{
  double **field[] = {&s->origin,   &s->origin_force, &s->initial,    &s->x[0],        &s->x[1],        &s->x[2],
                      &s->moved,    &s->trial,        &s->load,       &s->trial_moved, &s->stored,      &s->rate,
                      &s->momentum, &s->inertia,      &s->unbalanced, &s->velocity,    &s->acceleration};
  enum { OF_HHT = 5 };
  const size_t fields = PETSC_STATIC_ARRAY_LENGTH(field) - (IsHht(s) ? 0 : OF_HHT);

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(fields * s->length + 1, &s->memory));
  for (size_t k = 0; k < fields; k++) *field[k] = s->memory + k * s->length;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSolver(CofemSolver solver)
{
  PetscFunctionBegin;
  PetscCall(FormCheck(solver->form));
  PetscCall(FormCheckMass(solver->form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(CofemSolver solver, CofemNewton newton, const CofemStepperSettings *settings,
                             const double *u, CofemStepper *stepper)
{
  CofemForm form = solver->form;
  MPI_Comm  comm = form->mesh->info.comm;

  PetscFunctionBegin;
  *stepper = NULL;
  PetscCall(CheckSolver(solver));
  PetscCheck(settings->alpha >= -1. / 3 && settings->alpha <= 0, comm, PETSC_ERR_USER_INPUT,
             "the HHT method's alpha must be from -1/3 to 0, not %g", settings->alpha);
  PetscCheck(settings->mass_damping >= 0 && settings->stiffness_damping >= 0, comm, PETSC_ERR_USER_INPUT,
             "the damping must not be negative");
  PetscCall(PetscNew(stepper));
  CofemStepper s = *stepper;

  *s = (struct CofemStepperData){solver,
                                 *settings,
                                 newton ? newton->given : ConstraintsFieldLength(&solver->constraints),
                                 (size_t)form->mesh->info.nodes * form->components,
                                 .version = -1,
                                 .newton = newton};
  form->version += solver->constraints.lumps != NULL; /* the dashpots join the tangent */
  PetscCall(Allocate(s));
  PetscCall(PetscArraycpy(solver->constraints.has_members || newton ? s->initial : s->origin, u, s->length));
  PetscCall(PetscArraycpy(s->x[0], s->initial, s->length));
  PetscCall(FollowForm(s));
  PetscCall(HistoryStart(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemStepperCreate(CofemSolver solver, const CofemStepperSettings *settings, const double *u,
                                  const double *velocity, const double *load, CofemStepper *stepper)
{
  PetscFunctionBegin;
  PetscCall(Create(solver, NULL, settings, u, stepper));
  if (IsHht(*stepper)) PetscCall(HhtStart(*stepper, velocity, load));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first imbalance stands in for the load, with no stiffness beside it. */
PetscErrorCode CofemStepperCreateNonlinear(CofemNewton newton, const CofemStepperSettings *settings,
                                           const double *velocity, const double *load, CofemStepper *stepper)
{
  PetscFunctionBegin;
  PetscCheck(settings->scheme == COFEM_HHT && settings->stiffness_damping == 0, newton->form->mesh->info.comm,
             PETSC_ERR_USER_INPUT, "nonlinear time steps need the HHT method, and no damping by the stiffness");
  PetscCall(Create(newton->solver, newton, settings, newton->accepted, stepper));
  CofemStepper s = *stepper;

  PetscCall(PetscArrayzero(newton->load, newton->length));
  PetscCall(NewtonEvaluate(newton, newton->accepted, false));
  PetscCall(CofemNewtonGetForces(newton, NULL, s->load, s->stored));
  for (size_t i = 0; i < s->length; i++) s->load[i] = load[i] + s->stored[i] - s->load[i];
  PetscCall(HhtStart(s, velocity, s->load));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemStepperSetSolver(CofemStepper stepper, CofemSolver solver)
{
  PetscFunctionBegin;
  PetscCall(CheckSolver(solver));
  PetscCheck(ConstraintsFieldLength(&solver->constraints) == stepper->length, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "the stepper has other unknowns than this solver");
  stepper->solver = solver;
  stepper->version = -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rate of M x is `now` times its change over this step, less `before` times that over the last. */
typedef struct {
  double now, before;
} Difference;

static Difference DifferenceOf(CofemStepper s)
{
  const double h = s->trial_step;
  const bool   second_order = s->settings.scheme == COFEM_BDF2 && s->accepted > 0 && h <= MOST_GROWTH * s->step[0];
  const double growth = second_order ? h / s->step[0] : 0;

  return (Difference){(1 + 2 * growth) / (1 + growth) / h, growth * growth / (1 + growth) / h};
}

static PetscErrorCode SetUpStep(CofemStepper s, const double *load)
{
  const Difference d = DifferenceOf(s);
  CofemForm        form = s->solver->form;

  PetscFunctionBegin;
  PetscCall(FollowForm(s));
  if (IsHht(s) && s->solver->constraints.lumps) s->solver->constraints.lumps->damping_shift = HhtDampingShift(s);
  if (s->newton) s->newton->damping_shift = HhtDampingShift(s);
  PetscCall(CofemFormSetShift(form, IsHht(s) ? HhtShift(s) : d.now));
  s->version = form->version;
  for (size_t i = 0; i < s->length; i++)
    s->load[i] = load[i] - s->origin_force[i] + (IsHht(s) ? 0 : d.now * s->moved[i] + d.before * s->stored[i]);
  if (IsHht(s)) PetscCall(HhtCompleteLoad(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Newton's method may replace its solver. */
static PetscErrorCode SolveStep(CofemStepper s)
{
  PetscFunctionBegin;
  if (!s->newton) PetscFunctionReturn(CofemSolverSolve(s->solver, s->load, s->trial));
  const bool extrapolates = s->accepted > 0 && s->newton->info.converged;

  PetscCall(CofemNewtonSolve(s->newton, s->load, extrapolates ? s->trial_step / s->step[0] : 0, s->trial));
  s->solver = s->newton->solver;
  s->version = s->solver->form->version;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemStepperTry(CofemStepper stepper, double length, const double *load, double *u, double *error)
{
  CofemStepper s = stepper;

  PetscFunctionBegin;
  PetscCheck(length > 0 && isnormal(1 / (length * length)), s->solver->form->mesh->info.comm, PETSC_ERR_USER_INPUT,
             "a time step cannot have the length %g", length);
  s->tried = false;
  if (fabs(length - s->trial_step) > SAME_STEP * length) s->trial_step = length;
  PetscCall(SetUpStep(s, load));
  for (size_t i = 0; i < s->length; i++) s->trial[i] = u[i] - s->origin[i];
  PetscCall(SolveStep(s));
  *error = 0;
  if (s->newton && !s->newton->info.converged) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Move(s, s->trial, s->trial_moved));
  for (size_t i = 0; i < s->length; i++)
    if (i >= s->solver->form->op.unknowns || !s->solver->constraints.held[i]) u[i] = s->origin[i] + s->trial[i];
  PetscCall(HistoryEstimateError(s, error));
  s->tried = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Swap(double **a, double **b)
{
  double *first = *a;

  *a = *b;
  *b = first;
}

PetscErrorCode CofemStepperAccept(CofemStepper stepper)
{
  CofemStepper     s = stepper;
  const Difference d = DifferenceOf(s);

  PetscFunctionBegin;
  PetscCheck(s->tried, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "there is no attempt to accept");
  if (s->newton) PetscCall(CofemNewtonAccept(s->newton));
  if (IsHht(s)) HhtAccept(s);
  for (size_t i = 0; !IsHht(s) && i < s->length; i++) {
    const double stored = s->trial_moved[i] - s->moved[i];

    s->rate[i] = d.now * stored - d.before * s->stored[i];
    s->stored[i] = stored;
  }
  for (int k = REMEMBERED - 1; k > 0; k--) {
    Swap(&s->x[k], &s->x[k - 1]);
    s->step[k] = s->step[k - 1];
  }
  Swap(&s->x[0], &s->trial);
  Swap(&s->moved, &s->trial_moved);
  if (s->newton) PetscCall(PetscArrayzero(s->moved, s->local));
  s->step[0] = s->trial_step;
  s->largest_change = fmax(s->largest_change, s->trial_change);
  s->accepted = PetscMin(s->accepted + 1, REMEMBERED);
  s->tried = false;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemStepperPredict(CofemStepper stepper, double length, double *u)
{
  PetscFunctionBegin;
  HistoryPredict(stepper, length, u);
  for (size_t i = 0; i < stepper->length; i++) u[i] += stepper->origin[i];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemStepperGetVelocity(CofemStepper stepper, const double **velocity, const double **acceleration)
{
  PetscFunctionBegin;
  PetscCheck(IsHht(stepper), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "only the HHT method has a velocity");
  *velocity = stepper->velocity;
  if (acceleration) *acceleration = stepper->acceleration;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `internal` has the forces of inertia and damping on entry. */
static PetscErrorCode GetNonlinearForces(CofemStepper s, const double *load, double *reactions, double *internal)
{
  PetscFunctionBegin;
  for (size_t i = 0; i < s->length; i++) s->load[i] = internal[i] - load[i];
  PetscCall(CofemNewtonGetForces(s->newton, NULL, internal, s->stored));
  for (size_t i = 0; i < s->length; i++) s->load[i] += internal[i] - s->stored[i];
  PetscCall(NewtonReact(s->newton, s->load, reactions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemStepperGetForces(CofemStepper stepper, const double *load, double *reactions, double *internal)
{
  CofemStepper s = stepper;
  const double shift = s->solver->form->shift;

  PetscFunctionBegin;
  PetscCall(IsHht(s) ? HhtFindInertia(s, internal) : PetscArraycpy(internal, s->rate, s->length));
  if (s->newton) PetscFunctionReturn(GetNonlinearForces(s, load, reactions, internal));
  for (size_t i = 0; i < s->length; i++)
    s->load[i] = load[i] - (s->origin_force[i] + internal[i] - shift * s->moved[i]);
  if (s->solver->constraints.lumps)
    StepperAddDashpots(s, s->solver->constraints.lumps->damping_shift, s->x[0], s->load);
  PetscCall(CofemSolverGetReactions(s->solver, s->load, s->x[0], reactions));
  PetscCall(StepperApplyStiffness(s, s->x[0], s->moved, internal));
  for (size_t i = 0; i < s->local; i++) internal[i] += s->origin_force[i];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemStepperDestroy(CofemStepper *stepper)
{
  PetscFunctionBegin;
  if (!*stepper) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFree((*stepper)->memory));
  PetscCall(PetscFree(*stepper));
  PetscFunctionReturn(PETSC_SUCCESS);
}
