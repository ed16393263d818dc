/* The outer loop: a Krylov method in fp64 on the CPU, whose answer counts only once a fresh residual bears it out. */
#ifndef COFEM_OUTER_H
#define COFEM_OUTER_H

#include "solver/fallbacks/fallbacks.h"
#include "solver/outer/solution_basis.h"

typedef struct SystemKind SystemKind; /* in system_kind.h */

/* Its vectors are zero at Dirichlet unknowns, and each is made when it is first needed. */
typedef struct {
  const System     *system;
  const SystemKind *kind;
  Fallbacks        *fallbacks; /* the caller's */
  size_t            unknowns;  /* of this rank, pressures included */
  bool              trial;   /* it only looks for a null vector, so it records every Rayleigh quotient and no stress */
  double            inexact; /* the tolerance of SolverSetInexact, or 0 */
  KSP               ksp;
  Vec               rhs, correction; /* of the last Krylov solve */
  Vec               residual;        /* after that correction */
  Vec               scratch;

  SolutionBasis basis;
  /* What the vectors above still hold of the last solve. Only the next solve puts it into the basis. */
  enum { LEFT_NOTHING, LEFT_CORRECTION, LEFT_CORRECTION_AND_RESIDUALS } left;

  /* Of the last solve */
  PetscInt iterations;
  double   relative_residual;
  bool     indefinite; /* an inexact one has met a negative energy */
} Outer;

/* On a failure, the result is still to be destroyed. */
PetscErrorCode OuterCreate(Fallbacks *fallbacks, Outer *outer);
/* Applies PETSc's options, and reads the one for the reuse of solutions. */
PetscErrorCode OuterSetFromOptions(Outer *outer);
/* As SolverSolve, once the fallbacks are set up. */
PetscErrorCode OuterSolve(Outer *outer, const double *load, double *u);
/* As SolverSuggest, likewise. */
PetscErrorCode OuterSuggest(Outer *outer, const double *x);
PetscErrorCode OuterDestroy(Outer *outer);

#endif
