/* Picard's iteration for what varies with temperature, which for radiation is Newton's: each pass takes it at the
 * temperatures that the passes before have found. Where it is steep, a node swings back and forth while others creep,
 * so no one relaxation factor suits all. Each node has its own, which falls while the node swings and else recovers. */
#include "analysis/constants.h"
#include "base/world.h"
#include "heat/parts.h"

enum {
  PATIENCE = 150,
  BRIEF_PATIENCE = 10
}; /* passes within which the change must halve: at all; and once it is below `stalled`, or if a shorter time step would
      help */
enum { MAX_LEVELS = 200 };

/* The fluxes are as accurate as the conductivities, whatever the temperatures' offset. The conductivities have
 * converged when a pass changes them by less than the fraction `settled`. Once the solves' own errors stop the
 * progress, `stalled` will do. With less accurate solves, the limit grows up to `roughly_settled`, which is also that
 * of a time step. */
static const double settled = 1e-7, stalled = 3e-6, roughly_settled = 1e-4;

/* A node swings if its change reverses, and is at least `swing` of the last. */
static const double swing = 0.3, fall = 0.7, recovery = 1.05, least_factor = 0.005;

/* Temperatures between which no conductivity varies by more than `level_ratio`. A pass moves a node across at most one.
 * A first pass from a low conductivity could else leap over all of a table, to temperatures at which cells never see
 * its peak, and which agree with themselves but are far too high. */
typedef struct {
  int    count;
  double at[MAX_LEVELS]; /* ascending */
} Levels;

static const double level_ratio = 1.5;

/* The temperature above `from` up to which a positive table varies by that ratio in all, or infinity. */
static double NextLevel(const Number *number, double from)
{
  double left = log(level_ratio), value = NumberAt(number, from);

  for (int p = 0; p < number->points; p++) {
    const double to = number->at[p][0], next = number->at[p][1];

    if (to <= from) continue;
    const double rise = log(next / value);

    if (fabs(rise) >= left) return from + (to - from) * (value * expm1(copysign(left, rise)) / (next - value));
    left -= fabs(rise);
    from = to;
    value = next;
  }
  return INFINITY;
}

static void FindLevels(const Model *model, Levels *levels)
{
  double from = -INFINITY;

  for (levels->count = 0; levels->count < MAX_LEVELS; levels->at[levels->count++] = from) {
    double next = INFINITY;

    for (const Material *material = model->material; material < model->material + model->materials; material++)
      for (int k = XX; k <= (material->conductivities ? ZZ : XX); k++)
        next = fmin(next,
                    NextLevel(material->conductivities ? &material->conductivities[k] : &material->conductivity, from));
    if (!isfinite(next)) return;
    from = next;
  }
}

static double Limit(const Levels *levels, double from, double to)
{
  int below = 0;

  while (below < levels->count && levels->at[below] < from) below++;
  const int above = below + (below < levels->count && levels->at[below] == from);

  if (above + 1 < levels->count) to = fmin(to, levels->at[above + 1]);
  return below > 1 ? fmax(to, levels->at[below - 2]) : to;
}

static void Relax(const Problem *problem, const Levels *levels, double *factor, double *last_change)
{
  double *temperature = problem->domain->temperature;

  for (size_t node = 0; node < problem->local; node++) {
    const double change = problem->u[node] - temperature[node], last = last_change[node];

    if (change * last < 0 && fabs(change) > swing * fabs(last)) factor[node] = fmax(least_factor, fall * factor[node]);
    else factor[node] = fmin(1, recovery * factor[node]);
    const double moved = temperature[node] + factor[node] * change;

    temperature[node] = problem->held[node] ? problem->u[node] : Limit(levels, temperature[node], moved);
    last_change[node] = change;
  }
}

/* The largest relative change, and what it is of. */
static PetscErrorCode FindChange(const Heat *heat, double *change, const char **what)
{
  static const char *const names[] = {"conductivity", "heat capacity", "radiation"};
  double                   of[3] = {0};
  int                      largest = 0;

  PetscFunctionBegin;
  if (heat->conductivity_varies) PetscCall(ConductivityChange(heat->problem, &of[0]));
  if (heat->capacity_varies) PetscCall(CapacityChange(heat, &of[1]));
  PetscCall(ExchangesChange(heat, &of[2]));
  for (int k = 1; k < 3; k++)
    if (of[k] > of[largest]) largest = k;
  *change = of[largest];
  *what = names[heat->conductivity_varies || *change > 0 ? largest : 2];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PicardSolve(Heat *heat, PetscErrorCode (*solve)(Heat *, Increment *), Increment *increment)
{
  const Problem *problem = heat->problem;
  const int      patience = increment->reducible ? BRIEF_PATIENCE / 2 : PATIENCE;
  const char    *what = "";
  double        *factor, *last_change, change = 0, best = INFINITY;
  Levels         levels;
  int            pass = 0, best_pass = 0; /* the last that halved the change */

  PetscFunctionBegin;
  PetscCall(ProblemNewField(problem, 1, &factor));
  PetscCall(ProblemNewField(problem, 1, &last_change));
  for (size_t node = 0; node < problem->local; node++) factor[node] = 1;
  FindLevels(problem->model, &levels);
  while (pass - best_pass < patience) {
    PetscCall(solve(heat, increment));
    PetscCall(FindChange(heat, &change, &what));
    pass++;
    if (!problem->quiet) Say("Pass %-5d changed the %s by up to %.1e of itself\n", pass, what, change);
    if (change < best / 2) best = change, best_pass = pass;
    if (change <= (heat->transient ? roughly_settled
                                   : fmax(settled, fmin(10 * problem->result->residual, roughly_settled))) ||
        (change <= stalled && pass - best_pass >= BRIEF_PATIENCE))
      PetscFunctionReturn(PETSC_SUCCESS);
    Relax(problem, &levels, factor, last_change);
  }
  increment->failed = true;
  snprintf(increment->cause, sizeof increment->cause,
           "the temperatures did not converge: after %d passes the %s still changes by %.1e of itself", pass, what,
           change);
  snprintf(increment->advice, sizeof increment->advice,
           "The %s varies too steeply within a cell, so refine the mesh or smooth its table", what);
  PetscFunctionReturn(PETSC_SUCCESS);
}
