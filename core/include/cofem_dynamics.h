/* Natural modes, buckling and time steps: many solves on one solver's set-up. Fields, and the rules for errors, are as
 * in cofem.h. None of this serves a form of element matrices. */
#ifndef COFEM_DYNAMICS_H
#define COFEM_DYNAMICS_H

#include <cofem.h>

/* As CofemSolverCreateConstrained, for a form that has a mass. `constraints` may be NULL. A model that can move freely
 * is not refused: its form gets a small shift. So does one with an initial stress, which may be near buckling. */
COFEM_API PetscErrorCode CofemSolverCreateWithMass(CofemForm form, const bool *held,
                                                   const CofemConstraints *constraints, CofemSolver *solver);

/* ---- Modes ---- */

typedef struct CofemModesData *CofemModes;

typedef struct {
  PetscInt      count; /* fewer than wanted if there are no more up to the highest value */
  const double *value; /* [count] ascending */
  double        shift; /* that the form has now */
  const char   *method;
  bool          counted; /* the inertia of a factor has shown that no mode is missing */
} CofemModesInfo;

/* Finds the `count` lowest eigenvalues, up to `highest`, which may be INFINITY. Prescribed values count as zero.
 *
 * If `other` is NULL, the problem is K u = value M u. A value is then the square of an angular frequency, and each mode
 * has u M u = 1. K is without the form's shift, which the search may change.
 *
 * Otherwise it is K u = value G u, for the tangent G of the other form. If G is minus a stress stiffness, the values
 * are buckling factors. Only positive ones are found, and each mode has u K u = 1.
 *
 * The values are about as accurate as the solver's tolerance, and the shapes as its root. The solver's info then has
 * the accounts of the whole search. Destroy the modes before the solver. */
COFEM_API PetscErrorCode CofemModesFind(CofemSolver solver, CofemForm other, PetscInt count, double highest,
                                        CofemModes *modes);
/* Local. The result lives as long as the modes. */
COFEM_API PetscErrorCode CofemModesGetInfo(CofemModes modes, const CofemModesInfo **info);
/* Modes count from 0. */
COFEM_API PetscErrorCode CofemModesGetShape(CofemModes modes, PetscInt mode, double *u);
COFEM_API PetscErrorCode CofemModesDestroy(CofemModes *modes);

/* ---- Time steps ---- */

typedef struct CofemStepperData *CofemStepper;

typedef enum {
  COFEM_BACKWARD_EULER, /* for M u' + K u = f */
  COFEM_BDF2,           /* the same, of second order. A step should be at most twice the one before. */
  COFEM_HHT             /* for M u'' + C u' + K u = f, by the method of Hilber, Hughes and Taylor */
} CofemScheme;

typedef struct {
  CofemScheme scheme;
  /* Only for HHT: */
  double alpha;                           /* from -1/3 to 0, which conserves the energy */
  double mass_damping, stiffness_damping; /* Rayleigh's: C is the first times M, plus the second times K */
} CofemStepperSettings;

/* Starts from the field u, which is needed at all local nodes. Only HHT reads the `velocity`, which may be NULL for
 * zero, and the `load` at that time. The stepper sets the form's shift. */
COFEM_API PetscErrorCode CofemStepperCreate(CofemSolver solver, const CofemStepperSettings *settings, const double *u,
                                            const double *velocity, const double *load, CofemStepper *stepper);
/* Solves for u after a step of this length, with the load and the prescribed values at its end, as CofemSolverSolve
 * does. It can be called again, with another length or other values, until the step is accepted.
 *
 * `error` estimates what the step adds to the error, over the largest change of u so far. It is of third order in the
 * length, and 0 for the first three steps and for backward Euler.
 *
 * Under the schemes of first order, K and M may change between calls, which is how a nonlinear problem is iterated. If
 * M has the mean capacity between the last u and the new one, energy is conserved. */
COFEM_API PetscErrorCode CofemStepperTry(CofemStepper stepper, double length, const double *load, double *u,
                                         double *error);
/* Local. Goes on from the last attempt. */
COFEM_API PetscErrorCode CofemStepperAccept(CofemStepper stepper);
/* Local. Extrapolates the accepted steps over one of this length. */
COFEM_API PetscErrorCode CofemStepperPredict(CofemStepper stepper, double length, double *u);
/* Local. Goes on with another solver for the same unknowns, such as that of a new form. */
COFEM_API PetscErrorCode CofemStepperSetSolver(CofemStepper stepper, CofemSolver solver);
/* Local. These are after the last accepted step of HHT, and live until the next attempt. The second may be NULL. */
COFEM_API PetscErrorCode CofemStepperGetVelocity(CofemStepper stepper, const double **velocity,
                                                 const double **acceleration);
/* Right after a step has been accepted, with its load: the fields of the reactions, which include inertia and damping,
 * and of K u. */
COFEM_API PetscErrorCode CofemStepperGetForces(CofemStepper stepper, const double *load, double *reactions,
                                               double *internal);
COFEM_API PetscErrorCode CofemStepperDestroy(CofemStepper *stepper);

#endif
