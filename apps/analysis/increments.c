#include "analysis/increments.h"

#include "base/world.h"

static const double cut_back = 0.25, growth = 2;
/* As in CalculiX, nominal increments grow by this after the second. */
static const double nominal_growth = 1.5;
/* The least increments: of a static step, of one with a path of loads, and of a transient one. */
static const double least_static = 1. / 64, least_steady = 1e-4, least_transient = 1e-6;
/* An error cannot be estimated for the first increments, so they take this share of the time to the first result. */
static const double first_share = 1. / 1024;
/* Each new size costs an update of the solver, so an increment grows only once it can double. */
static const double error_to_grow = 0.09, aimed_error = 0.4;
/* Times that differ by less than this share are one. */
static const double same_time = 1e-9;

typedef struct {
  const Stepping  *stepping; /* NULL in a static step */
  double           period;
  IncrementActions actions;

  double time, size, least; /* reached; of the next increment */
  double written;           /* the time of the last output */
  bool   just_cut;          /* the last attempt was not accepted */
  int    attempts;

  /* The nominal increment in hand: its end, and its size before any output time has split it */
  Milestone milestone;
  double    mark, mark_size;
  int       marks, next_time; /* that have been passed; an index into stepping->time */
} Driver;

static double Earlier(double a, double b)
{
  return a < b * (1 - same_time) ? a : b;
}

static double OutputTime(const Driver *d)
{
  if (!d->stepping || d->next_time == d->stepping->times) return 1;
  return Earlier(d->stepping->time[d->next_time] / d->period, 1);
}

static double Target(const Driver *d)
{
  return Earlier(d->mark, OutputTime(d));
}

/* Fixed increments are counted off, so that rounding does not add up. */
static void AdvanceMark(Driver *d)
{
  const double largest = d->stepping->largest / d->period;

  d->mark_size = d->marks++ < 2 ? d->stepping->first / d->period : fmin(nominal_growth * d->mark_size, largest);
  d->mark = d->stepping->first == largest * d->period || d->stepping->fixed ? d->marks * d->mark_size
                                                                            : d->mark + d->mark_size;
}

/* The time to the target is divided evenly, so that the solver sees one size. A static increment is stretched by a
 * little sooner than leave a sliver. */
static double EndOf(const Driver *d)
{
  const double target = Target(d), left = target - d->time;

  if (1.001 * d->size >= left) return target;
  return d->time + (d->stepping ? left / ceil(left / d->size - 1e-3) : d->size);
}

static bool IsControlled(const Driver *d)
{
  return d->stepping && !d->stepping->fixed;
}

static PetscErrorCode CutBack(Driver *d, const Increment *increment)
{
  const double size = increment->end - increment->start;

  PetscFunctionBegin;
  if (size <= 1.002 * d->least && d->actions.remembers && d->written < d->time)
    PetscCall(d->actions.output(d->actions.context, d->time));
  PetscCheck(size > 1.002 * d->least, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED,
             "%s. Increments down to %.2g%% of the step reached %.4g%% of it. %s", increment->cause, 100 * size,
             100 * increment->start, increment->advice);
  if (!d->stepping || (d->stepping->steady && increment->failed))
    Say("Cut back   since the increment did not converge\n");
  d->size =
      fmax(d->least,
           size * (increment->failed ? cut_back : PetscClipInterval(cbrt(aimed_error / increment->error), 0.1, 0.7)));
  d->just_cut = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void ChooseNextSize(Driver *d, const Increment *increment)
{
  const double size = IsControlled(d) && !(d->stepping->steady && increment->error < error_to_grow)
                          ? fmax(increment->end - increment->start, d->least)
                          : d->size;
  const bool   grows = !d->just_cut && (!IsControlled(d) || increment->error < error_to_grow);

  d->size = fmin(1, grows ? growth * size : size);
  d->just_cut = false;
}

static PetscErrorCode Accept(Driver *d, const Increment *increment, bool *stop)
{
  const Stepping *stepping = d->stepping;
  Milestone      *m = &d->milestone;
  const bool      at_time = increment->end >= OutputTime(d), at_mark = increment->end >= d->mark * (1 - same_time);

  PetscFunctionBegin;
  *m = (Milestone){m->number + m->nominal,
                   at_time || at_mark || !stepping || stepping->first == 0 || stepping->most_change > 0,
                   m->nominal ? m->end : m->start,
                   increment->end,
                   increment->end - increment->start,
                   d->attempts,
                   increment->solves};
  d->time = increment->end;
  d->attempts = 0;
  ChooseNextSize(d, increment);
  if (at_mark && stepping) AdvanceMark(d);
  while (d->time < 1 && OutputTime(d) <= d->time * (1 + same_time)) d->next_time++;
  PetscCall(d->actions.accept(d->actions.context, m, stop));
  if (at_time || *stop || (m->nominal && stepping && stepping->every && m->number % stepping->every == 0))
    PetscCall(d->actions.output(d->actions.context, d->written = d->time));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Attempt(Driver *d, bool *stop)
{
  Increment    increment = {.start = d->time, .end = EndOf(d)};
  const double size = increment.end - increment.start;

  PetscFunctionBegin;
  increment.reducible = IsControlled(d) && size > 1.002 * d->least;
  increment.leniency = sqrt(Target(d) / increment.end);
  if (!d->stepping && size < 1)
    Say("Increment  %d, from %.4g%% to %.4g%% of the step\n", d->milestone.number + 1, 100 * increment.start,
        100 * increment.end);
  d->attempts++;
  PetscCall(d->actions.solve(d->actions.context, &increment));
  if (increment.failed || (increment.reducible && increment.error > 1)) PetscCall(CutBack(d, &increment));
  else PetscCall(Accept(d, &increment, stop));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IncrementsRun(const Stepping *stepping, double period, IncrementActions actions)
{
  Driver d = {stepping, period, actions, .size = 1, .least = least_static, .milestone.nominal = true};
  bool   stop = false;

  PetscFunctionBegin;
  if (stepping && stepping->first > 0) AdvanceMark(&d);
  else d.mark = 1;
  if (stepping)
    d.least = stepping->steady ? fmin(least_steady, Target(&d) / 64) : fmin(least_transient, first_share * Target(&d));
  if (IsControlled(&d) && !stepping->steady) d.size = first_share * Target(&d);
  while (d.time < 1 && !stop) PetscCall(Attempt(&d, &stop));
  PetscFunctionReturn(PETSC_SUCCESS);
}
