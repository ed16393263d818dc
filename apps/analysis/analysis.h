/* An analysis is one procedure of one physics, such as the statics of a solid. This runs a step by its analysis. */
#ifndef APPS_ANALYSIS_H
#define APPS_ANALYSIS_H

#include "analysis/increments.h"
#include "analysis/problem.h"

typedef struct {
  /* Sets the problem's supports and loads, and makes the `state` that the others get, in the problem's pool. */
  PetscErrorCode (*begin)(Problem *problem, void **state);
  /* Takes the solution from the increment's start to its end. In a transient step, what it takes from the problem's
   * pool is freed afterwards. */
  PetscErrorCode (*solve)(void *state, Increment *increment);
  /* The increment that was last solved stands. It may be NULL. */
  PetscErrorCode (*accept)(void *state);
  /* At an output time, or for each mode of the result's spectrum, adds fields and reactions to the problem's result.
   * What it takes from the problem's pool is freed once the result has been written. */
  PetscErrorCode (*report)(void *state);
} Analysis;

typedef struct {
  bool scalar; /* a node has one unknown; else one for each dimension */
  /* Refuses materials that the model's steps of this physics cannot use. */
  PetscErrorCode (*check)(const Domain *domain);
  PetscErrorCode (*prepare)(Domain *domain); /* what all those steps share; it may be NULL */
  Analysis analysis[PROCEDURE_COUNT];
  Analysis nonlinear[PROCEDURE_COUNT]; /* for the steps that StepIsNonlinear picks */
} PhysicsModule;

typedef struct {
  PetscErrorCode (*write)(void *context, const Result *result);
  PetscErrorCode (*count)(void *context, const IncrementRow *row); /* after each nominal increment */
  void *context;
} ResultWriter;

/* Solves a step, and gives the writer its result at each output time. It needs nothing of the pool afterwards. */
PetscErrorCode AnalysisRun(Pool *pool, Domain *domain, const PhysicsModule *physics, int step, ResultWriter writer);

#endif
