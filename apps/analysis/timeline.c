#include "analysis/timeline.h"

#include "analysis/loads.h"

/* A peak counts from this share of an amplitude's largest size. */
static const double least_peak = 0.01;
/* Below this share, as in the tail of a pulse, a load's square could underflow. */
static const double nothing = 1e-30;
enum { SAMPLES = 1024 }; /* for that size, of a formula */

typedef struct {
  size_t unknown;
  double value;
} Term;

/* Values that one amplitude multiplies. */
typedef struct Part {
  const Amplitude *amplitude;
  double           largest; /* size of the amplitude */
  size_t           terms;
  Term            *term;
  bool             prescribed; /* else they are loads */
  struct Part     *next;
} Part;

struct Timeline {
  const Problem *problem;
  double        *load; /* [size] what has no amplitude */
  Part          *parts;
};

bool AmplitudesAreSame(const Amplitude *a, const Amplitude *b)
{
  if (!a || !b || a == b) return a == b;
  if (a->formula || b->formula)
    return a->formula && b->formula && strcmp(FormulaText(a->formula), FormulaText(b->formula)) == 0;
  bool same = a->points == b->points && a->delay == b->delay && a->smooth == b->smooth;

  for (int p = 0; same && p < a->points; p++) same = a->at[p][0] == b->at[p][0] && a->at[p][1] == b->at[p][1];
  return same;
}

static Interval RangeBetween(const Amplitude *amplitude, double from, double to)
{
  const double first = AmplitudeAt(amplitude, from), last = AmplitudeAt(amplitude, to);
  Interval     range = {fmin(first, last), fmax(first, last)}, bounds = range;

  if (amplitude->formula) FormulaBound(amplitude->formula, 2, (double[6]){from, 0, 0, to}, &bounds);
  if (isfinite(bounds.lower) && isfinite(bounds.upper)) range = bounds;
  for (int p = AmplitudePointAfter(amplitude, from), end = AmplitudePointAfter(amplitude, to); p < end; p++)
    range = (Interval){fmin(range.lower, amplitude->at[p][1]), fmax(range.upper, amplitude->at[p][1])};
  return range;
}

static double LargestSize(const Amplitude *amplitude, double period)
{
  const int samples = amplitude->formula ? SAMPLES : 1;
  double    largest = 0;

  for (int k = 0; k < samples; k++) {
    const Interval range = RangeBetween(amplitude, period * k / samples, period * (k + 1) / samples);

    largest = fmax(largest, fmax(-range.lower, range.upper));
  }
  return largest;
}

static PetscErrorCode AddPart(Timeline *timeline, const Amplitude *amplitude, size_t terms, bool prescribed)
{
  const Problem *problem = timeline->problem;
  Part          *part;

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, 1, &part));
  *part = (Part){amplitude, LargestSize(amplitude, problem->step->period), .prescribed = prescribed,
                 .next = timeline->parts};
  PetscCall(PoolArray(problem->pool, terms, &part->term));
  timeline->parts = part;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void AddTerm(Timeline *timeline, size_t unknown, double value)
{
  timeline->parts->term[timeline->parts->terms++] = (Term){unknown, value};
}

/* Those of a run of loads that have one amplitude. `scratch` is zero before and after. */
static PetscErrorCode AddLoads(Timeline *timeline, LoadAdder *add, int first, int count, double *scratch)
{
  Problem          some = *timeline->problem;
  Step             step = *some.step;
  const Amplitude *amplitude = step.load[first].amplitude;
  size_t           terms = 0;

  PetscFunctionBegin;
  step.load += first;
  step.loads = count;
  some.step = &step;
  some.load_group += first;
  some.load = amplitude ? scratch : timeline->load;
  PetscCall(add(&some));
  if (!amplitude) PetscFunctionReturn(PETSC_SUCCESS);
  for (size_t k = 0; k < some.size; k++) terms += scratch[k] != 0;
  PetscCall(AddPart(timeline, amplitude, terms, false));
  for (size_t k = 0; k < some.size; k++) {
    if (scratch[k] != 0) AddTerm(timeline, k, scratch[k]);
    scratch[k] = 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddGroupSupport(Timeline *timeline, int s)
{
  const Problem        *problem = timeline->problem;
  const CofemGroupInfo *group = problem->support_group[s].info;
  const size_t          components = problem->components;

  PetscFunctionBegin;
  PetscCall(AddPart(timeline, problem->step->support[s].amplitude, components * group->nodes, true));
  for (size_t i = 0; i < components * group->nodes; i++) {
    const size_t k = components * group->node[i / components] + i % components;

    if (problem->held_by[k] == s + 1) AddTerm(timeline, k, problem->u[k]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Every rank makes the same parts, so that all see the same peaks. */
static PetscErrorCode AddNodeSupports(Timeline *timeline, const Support *support)
{
  PetscFunctionBegin;
  for (size_t first = 0, end = 0; first < support->nodes; first = end) {
    const Amplitude *amplitude = support->node[first].amplitude;

    while (end < support->nodes && support->node[end].amplitude == amplitude) end++;
    if (amplitude) PetscCall(AddPart(timeline, amplitude, end - first, true));
    for (size_t i = first; amplitude && i < end; i++) {
      const ptrdiff_t k = ProblemFindUnknown(timeline->problem, support->node[i].at);

      if (k >= 0 && !support->node[i].frozen) AddTerm(timeline, (size_t)k, support->node[i].at.value);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TimelineCreate(const Problem *problem, LoadAdder *add, Timeline **result)
{
  const Step *step = problem->step;
  Timeline   *timeline;
  Pool       *scratch;
  double     *field;

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, 1, &timeline));
  (*result = timeline)->problem = problem;
  PetscCall(PoolArray(problem->pool, problem->size, &timeline->load));
  PetscCall(PoolCreateNested(problem->pool, &scratch));
  PetscCall(PoolArray(scratch, problem->size, &field));
  for (int first = 0, end = 0; first < step->loads; first = end) {
    while (end < step->loads && step->load[end].amplitude == step->load[first].amplitude) end++;
    PetscCall(AddLoads(timeline, add, first, end - first, field));
  }
  PetscCall(PoolRelease(scratch));
  for (int l = 0; l < step->loads; l++)
    if (step->load[l].coefficient_amplitude)
      PetscCall(AddPart(timeline, step->load[l].coefficient_amplitude, 0, false));
  for (int s = 0; s < step->supports; s++)
    PetscCall(step->support[s].amplitude ? AddGroupSupport(timeline, s) : AddNodeSupports(timeline, &step->support[s]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TimelineEvaluate(const Timeline *timeline, double time)
{
  const Problem *problem = timeline->problem;

  PetscFunctionBegin;
  PetscCall(PetscArraycpy(problem->load, timeline->load, problem->size));
  for (const Part *part = timeline->parts; part; part = part->next) {
    const double value = AmplitudeAt(part->amplitude, time), factor = fabs(value) < nothing * part->largest ? 0 : value;

    for (const Term *term = part->term; term < part->term + part->terms; term++) {
      if (part->prescribed) problem->u[term->unknown] = factor * term->value;
      else problem->load[term->unknown] += factor * term->value;
    }
  }
  PetscCall(FormulaSetCheck(&problem->model->formulas));
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool TimelineHidesPeak(const Timeline *timeline, double from, double to)
{
  for (const Part *part = timeline->parts; part; part = part->next) {
    const Interval range = RangeBetween(part->amplitude, from, to);
    const double   first = AmplitudeAt(part->amplitude, from), last = AmplitudeAt(part->amplitude, to);

    if (fmax(range.upper - fmax(first, last), fmin(first, last) - range.lower) > least_peak * part->largest)
      return true;
  }
  return false;
}
