/* The inside of a CofemStepper. Each step solves (K + shift M) x = b, where x is u less an origin. */
#ifndef COFEM_STEPPER_H
#define COFEM_STEPPER_H

#include "newton/newton.h"

enum { REMEMBERED = 3 };

/* All arrays are fields of `length` values. */
struct CofemStepperData {
  CofemSolver          solver;
  CofemStepperSettings settings;
  size_t               length, local; /* with and without the extra nodes */
  int64_t              version;       /* the form's when the products below were computed, apart from its shift */

  /* The origin is the initial field, so that the accuracy does not depend on an offset. With constraints, which that
   * field need not satisfy, it is zero. */
  double *origin, *origin_force; /* the second is K times the first */
  double *initial;               /* x at the start */

  /* Accepted steps, the newest first */
  int     accepted;
  double *x[REMEMBERED], step[REMEMBERED];
  double *moved;          /* M x[0] */
  double  largest_change; /* of x from its start */

  /* The last attempt */
  bool    tried;
  double *trial, *trial_moved, *load;
  double  trial_step, trial_change;

  /* Of first order: the change of M x over the last accepted step, and its rate at the end of it */
  double *stored, *rate;
  /* Of HHT. The first three are exact from the start, where the acceleration itself would take a solve with M. */
  double *momentum, *inertia; /* M u' and M u'' */
  double *unbalanced;         /* C u' + K u - f */
  double *velocity, *acceleration;

  double     *memory;
  CofemNewton newton; /* of a nonlinear problem, or NULL. The solver is its present one, and the origin zero. */
};

/* ---- stepper.c ---- */

/* Products include the lumps. */
PetscErrorCode StepperApplyMass(CofemStepper s, const double *x, double *y);
void           StepperAddDashpots(CofemStepper s, double factor, const double *velocity, double *force);
/* y = K x, without the shift. `moved` is M x. */
PetscErrorCode StepperApplyStiffness(CofemStepper s, const double *x, const double *moved, double *y);

/* ---- hht.c ---- */

PetscErrorCode HhtStart(CofemStepper s, const double *velocity, const double *load);
double         HhtShift(CofemStepper s);
double         HhtDampingShift(CofemStepper s);
/* Turns `load`, which is f less the origin's force, into b. */
PetscErrorCode HhtCompleteLoad(CofemStepper s);
void           HhtAccept(CofemStepper s);
/* M u'' + C u' */
PetscErrorCode HhtFindInertia(CofemStepper s, double *force);

/* ---- history.c ---- */

/* Local. Extrapolates x over a step. */
void           HistoryPredict(CofemStepper s, double step, double *x);
PetscErrorCode HistoryStart(CofemStepper s);
PetscErrorCode HistoryEstimateError(CofemStepper s, double *error);

#endif
