#include "solver/fallbacks/list.h"

/* A stronger cycle helps about half the time, so its cost counts double. */
static const double RISK = 2;
/* The direct solver takes this many substitutions to look for a null vector and to refine the solution. */
static const double SUBSTITUTIONS = 6;

/* Rounding the cycle to fp32 does little harm to vectors whose Rayleigh quotient is above this. */
static bool HasSoftMode(const Fallbacks *f)
{
  return f->conditioning.least_quotient <= 1e-7;
}

double FallbacksOrdinaryIterations(const Fallbacks *f)
{
  return f->saddle ? 200 : 80;
}

/* The smoother cannot follow flat elements, and their linear level locks in bending. The formula is fitted to plates
 * and thin-walled parts, on the low side. */
double FallbacksForeseenIterations(const Fallbacks *f)
{
  return 16 * pow(f->system->flatness, 1.5);
}

/* The iterations that a stronger cycle takes if it helps. */
static double HopedIterations(const Fallbacks *f)
{
  return fmax(FallbacksOrdinaryIterations(f) / 2, FallbacksForeseenIterations(f));
}

static double IterationWithExactLevel(const Fallbacks *f)
{
  const CycleWork *work = &f->pc.work;

  return work->outer + work->above + work->visits * WorkToSubstitute(f->state[FALLBACK_EXACT_LEVEL].size);
}

double FallbacksIterationWork(const Fallbacks *f)
{
  const CycleWork *work = &f->pc.work;

  return f->state[FALLBACK_EXACT_LEVEL].taken ? IterationWithExactLevel(f) : work->outer + work->above + work->below;
}

double FallbacksWorkToLook(const Fallbacks *f)
{
  return RISK * (f->pc.work.setup + WorkToAnalyse(f->pc.work.exact.entries, 1, false));
}

/* ---- A fresh set-up ---- */

/* It is expected to converge as fast as the last fresh one did. */
static double FreshWork(const Fallbacks *f, Progress progress)
{
  const Effort fresh = f->when_fresh;
  const double iterations = fresh.digits > 0 ? fresh.iterations / fresh.digits * progress.digits : HopedIterations(f);

  return f->pc.outdated ? f->pc.work.setup + iterations * FallbacksIterationWork(f) : INFINITY;
}

/* ---- An exact level ---- */

/* There is no way back, so a level that slows the cycle much is left until the solve has failed. A very soft mode is
 * what aggregates miss. An exact level is no gamble then, and takes about as many iterations as a compact part does. */
static double ExactLevelWork(const Fallbacks *f, Progress progress)
{
  const FallbackState *state = &f->state[FALLBACK_EXACT_LEVEL];
  const double         iteration = IterationWithExactLevel(f), setup = f->pc.work.setup + WorkToFactor(state->size);

  if (!state->factor || (!progress.failed && iteration > 1.5 * FallbacksIterationWork(f))) return INFINITY;
  if (HasSoftMode(f))
    return setup + fmax(FallbacksOrdinaryIterations(f) / 4, FallbacksForeseenIterations(f)) * iteration;
  return RISK * (setup + HopedIterations(f) * iteration);
}

/* This and the next keep to one cycle per application: the exact level is the host's work, and fp64 is for models on
 * which several cycles in a row are not to be trusted. */
static void ExactLevelAmend(const Fallbacks *f, Recipe *recipe)
{
  recipe->factor = f->state[FALLBACK_EXACT_LEVEL].factor;
  recipe->factored_size = f->exact_size;
  recipe->ksp = NULL;
}

static const char *ExactLevelName(const Fallbacks *f)
{
  return f->pc.work.exact.aggregated ? "an exact second level" : "an exact linear level";
}

/* ---- A cycle in fp64 ---- */

static double DoubleWork(const Fallbacks *f, Progress progress)
{
  if (f->saddle && f->saddle->matrix->advective) return INFINITY;
  if (!progress.failed && !HasSoftMode(f)) return INFINITY;
  return RISK * (f->pc.work.setup + HopedIterations(f) * 2 * FallbacksIterationWork(f));
}

static void DoubleAmend(PETSC_UNUSED const Fallbacks *f, Recipe *recipe)
{
  recipe->settings.precision = PRECISION_DOUBLE;
  recipe->ksp = NULL;
}

static const char *DoubleName(PETSC_UNUSED const Fallbacks *f)
{
  return "a cycle in fp64";
}

/* ---- The direct solver ---- */

static double DirectWork(const Fallbacks *f, PETSC_UNUSED Progress progress)
{
  const FallbackState *state = &f->state[FALLBACK_DIRECT];

  return (state->factor ? 0 : DirectWorkToAnalyse(f)) + WorkToFactor(state->size) +
         SUBSTITUTIONS * WorkToSubstitute(state->size);
}

static void DirectAmend(const Fallbacks *f, Recipe *recipe)
{
  recipe->method = &preconditioner_direct;
  recipe->factor = f->state[FALLBACK_DIRECT].factor;
}

static const char *DirectName(PETSC_UNUSED const Fallbacks *f)
{
  return "the direct solver";
}

const FallbackRow fallback_list[FALLBACK_COUNT] = {
    [FALLBACK_FRESH_SET_UP] = {FreshWork, NULL, NULL, NULL, NULL},
    [FALLBACK_EXACT_LEVEL] = {ExactLevelWork, ExactLevelAnalyse, ExactLevelPrepare, ExactLevelAmend, ExactLevelName},
    [FALLBACK_DOUBLE] = {DoubleWork, NULL, DoublePrepare, DoubleAmend, DoubleName},
    [FALLBACK_DIRECT] = {DirectWork, DirectAnalyse, DirectPrepare, DirectAmend, DirectName},
};
