/* What the transient steps of all physics share: their loads over time, and the library's stepper. */
#ifndef APPS_TRANSIENT_H
#define APPS_TRANSIENT_H

#include "analysis/increments.h"
#include "analysis/solver_cache.h"
#include "analysis/timeline.h"

#include <cofem_dynamics.h>

typedef struct {
  const Problem *problem;
  Timeline      *timeline;
  CofemStepper   stepper;
  double         error;                 /* of the last attempt, as the stepper gives it */
  double         worst_error;           /* of the accepted increments in the step's later half */
  bool           hid_peak, missed_peak; /* of an amplitude: the last attempt, and any that was accepted */
} Transient;

/* The problem must have its supports. It gets the loads and prescribed values of the step's start. */
PetscErrorCode TransientCreate(const Problem *problem, LoadAdder *add, Transient **transient);
/* The arguments are as for CofemStepperCreate. */
PetscErrorCode TransientStart(Transient *transient, FormRecipe recipe, CofemScheme scheme, const double *u,
                              const double *velocity);
/* Gives the problem the loads and prescribed values of the increment's end, unless that would be in vain: `too_long` is
 * then true, and the increment has its error. */
PetscErrorCode TransientPrepare(Transient *transient, Increment *increment, bool *too_long);
/* Solves the problem for the increment's end, and gives the increment its error. It may be repeated. */
PetscErrorCode TransientSolve(Transient *transient, FormRecipe recipe, Increment *increment);
/* The same for a stepper that the caller has made, with a solver of its own. */
PetscErrorCode TransientTry(Transient *transient, Increment *increment);
/* For such a caller, in place of TransientFinish: notes increments that were too long. */
PetscErrorCode TransientConclude(const Transient *transient);
PetscErrorCode TransientAccept(Transient *transient);
/* As ProblemFinish, after an increment has been accepted. `product` is in the problem's pool. */
PetscErrorCode TransientFinish(const Transient *transient, double **product);

#endif
