/* The method of Hilber, Hughes and Taylor: M a1 + (1 + alpha) s1 - alpha s0 = 0, where s = C v + K u - f, with
 * Newmark's formulas for u1 and v1. Those hold for M u, M v and M a too, so a step takes one product with M. */
#include "time/stepper.h"

/* With d = u1 - u0, a step has a1 = on_change d + on_velocity v0 + on_acceleration a0, and likewise v1. */
typedef struct {
  double on_change, on_velocity, on_acceleration;
} Formula;

typedef struct {
  Formula acceleration, velocity;
  double  stiffness; /* the factor of K in the step's equation */
} Newmark;

static Newmark NewmarkOf(CofemStepper s)
{
  const double alpha = s->settings.alpha, beta = PetscSqr(1 - alpha) / 4, gamma = 0.5 - alpha, h = s->trial_step;

  return (Newmark){{1 / (beta * h * h), -1 / (beta * h), 1 - 0.5 / beta},
                   {gamma / (beta * h), 1 - gamma / beta, h * (1 - 0.5 * gamma / beta)},
                   (1 + alpha) * (1 + s->settings.stiffness_damping * gamma / (beta * h))};
}

static inline double Evaluate(Formula f, double change, double velocity, double acceleration)
{
  return f.on_change * change + f.on_velocity * velocity + f.on_acceleration * acceleration;
}

/* Adds a multiple of K x to a field. It uses the trial's arrays. */
static PetscErrorCode AddStiffness(CofemStepper s, double factor, const double *x, double *field)
{
  PetscFunctionBegin;
  if (factor == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(StepperApplyMass(s, x, s->trial_moved));
  PetscCall(StepperApplyStiffness(s, x, s->trial_moved, s->rate));
  for (size_t i = 0; i < s->length; i++) field[i] += factor * s->rate[i];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HhtStart(CofemStepper s, const double *velocity, const double *load)
{
  PetscFunctionBegin;
  if (velocity) PetscCall(PetscArraycpy(s->velocity, velocity, s->length));
  if (velocity) PetscCall(StepperApplyMass(s, s->velocity, s->momentum));
  for (size_t i = 0; i < s->length; i++)
    s->unbalanced[i] = s->settings.mass_damping * s->momentum[i] + s->origin_force[i] - load[i];
  PetscCall(AddStiffness(s, s->solver->constraints.has_members && !s->newton, s->initial, s->unbalanced));
  PetscCall(AddStiffness(s, s->settings.stiffness_damping, s->velocity, s->unbalanced));
  StepperAddDashpots(s, 1, s->velocity, s->unbalanced);
  for (size_t i = 0; i < s->length; i++) s->inertia[i] = -s->unbalanced[i];
  PetscFunctionReturn(PETSC_SUCCESS);
}

double HhtShift(CofemStepper s)
{
  const Newmark n = NewmarkOf(s);

  return (n.acceleration.on_change + (1 + s->settings.alpha) * s->settings.mass_damping * n.velocity.on_change) /
         n.stiffness;
}

double HhtDampingShift(CofemStepper s)
{
  const Newmark n = NewmarkOf(s);

  return (1 + s->settings.alpha) * n.velocity.on_change / n.stiffness;
}

/* The formulas with u1 = 0 give what is known of each term. */
PetscErrorCode HhtCompleteLoad(CofemStepper s)
{
  const Newmark n = NewmarkOf(s);
  const double  alpha = s->settings.alpha, damping = s->settings.stiffness_damping;

  PetscFunctionBegin;
  for (size_t i = damping != 0 ? 0 : s->local; i < s->length; i++)
    s->stored[i] = Evaluate(n.velocity, -s->x[0][i], s->velocity[i], s->acceleration[i]);
  PetscCall(AddStiffness(s, -damping, s->stored, s->load));
  StepperAddDashpots(s, -1, s->stored, s->load);
  for (size_t i = 0; i < s->length; i++) {
    const double momentum = Evaluate(n.velocity, -s->moved[i], s->momentum[i], s->inertia[i]);
    const double inertia = Evaluate(n.acceleration, -s->moved[i], s->momentum[i], s->inertia[i]);

    s->load[i] =
        ((1 + alpha) * (s->load[i] - s->settings.mass_damping * momentum) + alpha * s->unbalanced[i] - inertia) /
        n.stiffness;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first step's mean acceleration stands in for the initial one. */
void HhtAccept(CofemStepper s)
{
  const Newmark n = NewmarkOf(s);
  const double  alpha = s->settings.alpha, h = s->trial_step;

  for (size_t i = 0; i < s->length; i++) {
    const double change = s->trial[i] - s->x[0][i], moved = s->trial_moved[i] - s->moved[i];
    const double v = s->velocity[i], a = s->accepted ? s->acceleration[i] : 2 * (change - h * v) / (h * h);
    const double momentum = s->momentum[i], inertia = s->inertia[i];

    s->velocity[i] = Evaluate(n.velocity, change, v, a);
    s->acceleration[i] = Evaluate(n.acceleration, change, v, a);
    s->momentum[i] = Evaluate(n.velocity, moved, momentum, inertia);
    s->inertia[i] = Evaluate(n.acceleration, moved, momentum, inertia);
    s->unbalanced[i] = (alpha * s->unbalanced[i] - s->inertia[i]) / (1 + alpha);
  }
}

/* `inertia` would not do: at Dirichlet unknowns it has started from the reactions. */
PetscErrorCode HhtFindInertia(CofemStepper s, double *force)
{
  PetscFunctionBegin;
  for (size_t i = 0; i < s->length; i++) s->stored[i] = s->acceleration[i] + s->settings.mass_damping * s->velocity[i];
  PetscCall(StepperApplyMass(s, s->stored, force));
  PetscCall(AddStiffness(s, s->settings.stiffness_damping, s->velocity, force));
  StepperAddDashpots(s, 1, s->velocity, force);
  PetscFunctionReturn(PETSC_SUCCESS);
}
