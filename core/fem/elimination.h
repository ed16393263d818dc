/* Sparse Gaussian elimination of homogeneous linear equations. It is serial, and the same on all ranks. */
#ifndef COFEM_ELIMINATION_H
#define COFEM_ELIMINATION_H

#include <cofem.h>

typedef struct {
  PetscInt unknown;
  double   coefficient;
} Term;

typedef struct {
  PetscInt length;
  Term    *term;
} Row;

/* Terms that add up to zero. All unknowns have about the same scale. */
typedef struct {
  PetscInt  unknowns, count;
  PetscInt  first_extra; /* the unknowns from this one on are in no cell */
  PetscInt *start;       /* [count + 1] into term */
  Term     *term;
} Equations;

typedef struct {
  PetscInt unknowns, equations;
  bool    *dependent; /* [unknowns] */
  Row     *row;       /* [unknowns] a dependent one is the sum of these terms, none of which is dependent */
  Row     *condition; /* [equations] the held terms of one that determines nothing; they must add up to zero */
  PetscInt doubtful;  /* an equation that repeats others to a few digits only, and was taken to repeat them; or -1 */
  bool     too_long;  /* it was given up, because the rows grew beyond reason */
} Elimination;

/* No held unknown becomes dependent. */
PetscErrorCode Eliminate(const Equations *equations, const bool *held, Elimination *result);
PetscErrorCode EliminationDestroy(Elimination *elimination);

#endif
