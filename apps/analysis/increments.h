/* Takes a step from its start to its end in increments. It lands on each output time, cuts back an increment that does
 * not converge or is too inaccurate, and lets the increments grow again. Times are fractions of the step here, from 0
 * to 1. */
#ifndef APPS_INCREMENTS_H
#define APPS_INCREMENTS_H

#include "model/step.h"

typedef struct {
  double start, end;
  bool   reducible; /* it would be repeated with a smaller size if its error were too large */
  double leniency;  /* a factor on the tolerance, at least 1: errors weigh less long before the next result */

  /* The solver sets the rest. After a failure or too large an error, it must be able to start again from `start`. */
  double error;                   /* over what is allowed. It is taken to be of third order in the size. */
  int    solves;                  /* linear ones */
  bool   failed;                  /* to converge */
  char   cause[512], advice[256]; /* for the message, if cutting back does not help */
} Increment;

/* An increment that has been accepted. */
typedef struct {
  int    number;  /* among the nominal ones, from 1 */
  bool   nominal; /* it ends one of those; else it is a part of the one with that number */
  double start;   /* of that nominal increment */
  double end, size;
  int    attempts, solves; /* of the last part */
} Milestone;

typedef struct {
  void *context;
  PetscErrorCode (*solve)(void *context, Increment *increment);
  /* It may ask for an output at once, and then for the end of the step. */
  PetscErrorCode (*accept)(void *context, const Milestone *milestone, bool *stop);
  PetscErrorCode (*output)(void *context, double time);
  bool remembers; /* it can still give the last accepted increment's output after a failure */
} IncrementActions;

/* Without a `stepping`, the result does not depend on the way to it, so the whole step is tried first. Raises
 * PETSC_ERR_NOT_CONVERGED if an increment of the least size fails. */
PetscErrorCode IncrementsRun(const Stepping *stepping, double period, IncrementActions actions);

/* The value at the increment's end of something that is ramped linearly over the step. It is exact at 1. */
static inline double IncrementRamp(const Increment *increment, double at_start, double at_end)
{
  return increment->end == 1 ? at_end : at_start + increment->end * (at_end - at_start);
}

#endif
