/* The eigenproblem G x = ratio K x, whose largest ratios are wanted. K is a solver's tangent, which must be positive
 * definite. G is only symmetric, so a mass may be singular, and a stress stiffness indefinite. */
#ifndef COFEM_PENCIL_H
#define COFEM_PENCIL_H

#include "fem/form_system.h"
#include "solver/factor/factor.h"

#include <cofem_dynamics.h>

/* Vectors have this rank's unknowns of the solver's system, and are zero where those are not free. */
typedef struct {
  MPI_Comm    comm;
  CofemSolver solver;
  CofemForm   other; /* its tangent is G */
  size_t      unknowns;
  PetscInt    wanted;
  double      least_ratio; /* smaller ones are not wanted */
  double      tolerance;   /* for a pair's residual in the norm of the inverse of K, over its ratio */
  PetscInt    iterations;  /* applications of the preconditioner so far */
  /* NULL, or the factor of K - pole G, which is definite too, for shift-and-invert to use in place of the solver */
  Factor *factor;
  double  pole;
} Pencil;

/* Eigenpairs by descending ratio. The vectors are orthonormal under K. */
typedef struct {
  PetscInt count;
  double  *ratio;  /* [count] */
  double  *vector; /* [count][unknowns] */
  double   error;  /* the largest, as for the tolerance */
} Pairs;

/* ---- pencil.c ---- */

PetscErrorCode PencilApplyStiffness(const Pencil *pencil, const double *x, double *y);
PetscErrorCode PencilApplyOther(const Pencil *pencil, const double *x, double *y);
/* Each `stream` gives another vector. */
PetscErrorCode PencilFillRandom(const Pencil *pencil, int stream, double *x);
PetscErrorCode PairsDestroy(Pairs *pairs);

/* Ratios below this are not wanted, or are the rounding of zero. */
static inline double PencilFloor(const Pencil *pencil, double largest_ratio)
{
  return fmax(pencil->least_ratio, 1e-13 * fabs(largest_ratio));
}

/* ---- The methods ---- */

typedef enum { SEARCH_CONVERGED, SEARCH_SLOW, SEARCH_INDEFINITE /* K is */ } SearchOutcome;

/* Ritz values, which lie within the true ones. */
typedef struct {
  double largest, least;
  double next; /* the first beyond the wanted ones */
} RatioEstimates;

/* The block Davidson method on the solver's preconditioner. Unless K is indefinite, `pairs` gets the wanted ones as far
 * as they have converged. */
PetscErrorCode DavidsonSolve(Pencil *pencil, Pairs *pairs, RatioEstimates *estimates, SearchOutcome *outcome);
/* Shift-and-invert, by SLEPc's Krylov-Schur method on whole solves. It looks for `count` pairs outside the span of
 * `pairs`, and merges them in. `added` is the number of those that are among the wanted. */
PetscErrorCode LanczosAdd(Pencil *pencil, PetscInt count, Pairs *pairs, PetscInt *added);
/* The number of ratios above this one, from the inertia of a factor; or -1 if that is not affordable. */
PetscErrorCode InertiaCount(const Pencil *pencil, double ratio, int64_t *count);
/* Negative ratios far larger than the wanted ones slow every method. If there are such, and memory allows, this gives
 * the pencil a pole somewhat below its first eigenvalue. It may instead find that there are `none` above the floor. */
PetscErrorCode InertiaFindPole(Pencil *pencil, RatioEstimates estimates, bool *none);

#endif
