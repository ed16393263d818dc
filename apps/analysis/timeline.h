/* The loads and prescribed values of a transient step, at any time. They are integrated once for each amplitude. */
#ifndef APPS_TIMELINE_H
#define APPS_TIMELINE_H

#include "analysis/problem.h"

typedef struct Timeline Timeline;

/* Adds the loads of the problem's step to its load vector, as if no amplitude applied. */
typedef PetscErrorCode LoadAdder(const Problem *problem);

bool AmplitudesAreSame(const Amplitude *a, const Amplitude *b);

/* The problem must have its supports. The timeline is in its pool. */
PetscErrorCode TimelineCreate(const Problem *problem, LoadAdder *add, Timeline **result);
/* Replaces the problem's load and prescribed values by those at this time of its step. */
PetscErrorCode TimelineEvaluate(const Timeline *timeline, double time);
/* Whether an amplitude goes markedly beyond its values at two times between them, so that an increment would miss that.
 */
bool TimelineHidesPeak(const Timeline *timeline, double from, double to);

#endif
