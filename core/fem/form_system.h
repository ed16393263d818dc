/* The inside of a CofemSolver: a form with its Dirichlet conditions and constraints, presented to core/solver as a
 * linear system. */
#ifndef COFEM_FORM_SYSTEM_H
#define COFEM_FORM_SYSTEM_H

#include "fem/offset.h"
#include "fem/space_solver.h"
#include "fem/stresses.h"
#include "fem/substitution.h"
#include "fem/supports.h"
#include "solver/solver.h"

struct CofemSolverData {
  CofemForm             form;
  Constraints           constraints;
  SupportsRecord        supports;
  Offsets               offsets;
  Spacings              spacings;
  bool                  may_hourglass, may_shift; /* the second as by CofemSolverCreateWithMass */
  bool                  of_newton;                /* its solutions are steps, whose accuracy Newton's method judges */
  bool                  known_to_be_held;         /* so the supports need no check */
  Solver               *solver;
  int64_t               version, layout; /* the form's, when the solver last followed it */
  SpaceSolver          *of_space;        /* for a form of element matrices; otherwise NULL */
  struct FreeOperators *operators;       /* for PETSc's own solvers, from their first use; or NULL */

  /* Only if the constraints couple unknowns: */
  Substitution  substitution;
  double       *u, *force; /* work arrays at owned nodes */
  const double *guess;     /* during a solve, what is yet to be added to the system's solution */
};

static inline size_t FormSystemUnknowns(CofemSolver solver)
{
  return (size_t)solver->constraints.layout->n * solver->constraints.components;
}

/* Sets up a solver in which only `form` and the flags are set. `held` flags the Dirichlet unknowns. After an error,
 * the caller must still destroy the solver. */
PetscErrorCode FormSystemCreate(CofemSolver solver, const bool *held, const CofemConstraints *constraints);
/* Makes the solver follow the form's tangent, if that has changed since the last call. */
PetscErrorCode FormSystemFollow(CofemSolver solver);
/* y = T' A T x, where T is the constraints' substitution, and A is the tangent of `of`: the solver's form or its
 * mass. */
PetscErrorCode FormSystemApply(CofemSolver solver, CofemForm of, const double *x, double *y);
/* Turns the fields `load` and u into the system's vectors b and x. `guess` is zero on entry. It gets a part of the
 * solution that x leaves out, and that the caller must add to x. */
PetscErrorCode FormSystemTakeFields(CofemSolver solver, const double *load, const double *u, double *b, double *x,
                                    double *guess);
/* Turns the system's vector x into the owned and extra nodes of the field u, which has its prescribed values
 * already. */
PetscErrorCode FormSystemGiveField(CofemSolver solver, const double *x, double *u);

/* In free_operators.c. */
PetscErrorCode FreeOperatorsDestroy(struct FreeOperators **operators);

#endif
