/* Newton's method for a form with nonlinear laws, solids, contact or equations. Fields, and the rules for errors, are
 * as in cofem.h. It does not serve a form of element matrices. */
#ifndef COFEM_NEWTON_H
#define COFEM_NEWTON_H

#include <cofem_dynamics.h>

typedef struct CofemNewtonData *CofemNewton;

/* Gives the value of an equation, which is to be zero, from the values u of its terms' unknowns. It replaces the terms'
 * coefficients by the derivatives. `equation` is the index in this rank's list. */
typedef double CofemEquationFunction(PetscInt equation, const double *u, CofemTerm *term, void *context);

typedef struct {
  /* Of the largest residual force over the mean nodal force, and of the error over the increment. 0 stands for 1e-5. */
  double                 tolerance;
  CofemEquationFunction *equation; /* NULL if all of the constraints' equations are linear */
  /* Adds to a field the loads that depend on the field u, other than those of laws; or NULL. The tangent lacks them. */
  void (*follow)(const double *u, double *load, void *context);
  void *context;
} CofemNewtonSettings;

/* Of the last solve. */
typedef struct {
  bool            converged;
  char            cause[256]; /* if not; it names a place */
  bool            indefinite; /* the last tangent was, so the equilibrium may be unstable */
  int             iterations;
  double          residual; /* as in the tolerance */
  CofemSolverInfo linear;   /* summed over the linear solves and their set-ups */
} CofemNewtonInfo;

/* Starts from the equilibrium u, which may be NULL for zero. The other arguments are as for
 * CofemSolverCreateConstrained, but a part that only contact holds is not refused. `settings` may be NULL. */
COFEM_API PetscErrorCode CofemNewtonCreate(CofemForm form, const bool *held, const CofemConstraints *constraints,
                                           const CofemNewtonSettings *settings, const double *u, CofemNewton *newton);
/* Takes an increment: finds the u at which the form's residual is the load. On entry u has the prescribed values. The
 * first guess is the last accepted u, plus `extrapolation` times the increment that led to it.
 *
 * A failure to converge is no error, and leaves u as it was. It can be called again, such as with a smaller increment,
 * until the increment is accepted. */
COFEM_API PetscErrorCode CofemNewtonSolve(CofemNewton newton, const double *load, double extrapolation, double *u);
/* Commits the last solution, as CofemFormCommit does. */
COFEM_API PetscErrorCode CofemNewtonAccept(CofemNewton newton);
/* Of the last solution, at all local and extra nodes: the reactions as by CofemSolverGetReactions; the internal
 * force; and the loads that depend on the field. Any of the results may be NULL. */
COFEM_API PetscErrorCode CofemNewtonGetForces(CofemNewton newton, double *reactions, double *internal,
                                              double *following);
/* Whether the last solution is stable, as far as solves with a random load show. It comes before CofemNewtonAccept, and
 * its solves add to the info's. */
COFEM_API PetscErrorCode CofemNewtonCheckStability(CofemNewton newton, bool *stable);
/* Local. The result lives as long as `newton`. */
COFEM_API PetscErrorCode CofemNewtonGetInfo(CofemNewton newton, const CofemNewtonInfo **info);
COFEM_API PetscErrorCode CofemNewtonDestroy(CofemNewton *newton);

/* As CofemStepperCreate, for COFEM_HHT without stiffness damping, from the u that Newton's method starts from. The form
 * needs a mass. After each attempt, Newton's info tells whether it has converged. CofemStepperAccept is collective. */
COFEM_API PetscErrorCode CofemStepperCreateNonlinear(CofemNewton newton, const CofemStepperSettings *settings,
                                                     const double *velocity, const double *load, CofemStepper *stepper);

#endif
