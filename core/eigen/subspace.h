/* A subspace of a pencil's vectors, with the pencil's projection on it. */
#ifndef COFEM_SUBSPACE_H
#define COFEM_SUBSPACE_H

#include "eigen/pencil.h"

/* All matrices are stored by columns. The small ones have room for `capacity` rows, and are the same on all ranks. */
typedef struct {
  const Pencil *pencil;
  int           size, capacity;
  double       *basis;      /* [capacity][unknowns]; neither orthogonal nor normalised */
  double       *stiffness;  /* basis' K basis */
  double       *other;      /* basis' G basis */
  int           rank;       /* the number of Ritz pairs, which is `size` unless the basis is dependent */
  double       *ratio;      /* [rank] descending */
  double       *coordinate; /* [rank] columns: the Ritz vectors in the basis */
  double       *work;
} Subspace;

PetscErrorCode SubspaceCreate(const Pencil *pencil, int capacity, Subspace *s);
PetscErrorCode SubspaceDestroy(Subspace *s);
/* Takes in the `count` vectors that follow the basis. `images` is room for twice as many. */
PetscErrorCode SubspaceExtend(Subspace *s, int count, double *images);
/* For an empty subspace. Makes the vectors that follow orthonormal in the plain sense, or zero where they are
 * dependent. */
PetscErrorCode SubspaceOrthonormaliseFirst(Subspace *s, int count);
/* The Rayleigh-Ritz method. It finds no pairs if K is not `definite` on the subspace. */
PetscErrorCode SubspaceFindPairs(Subspace *s, bool *definite);
/* Local. Turns `count` columns of coordinates into vectors, which may replace the basis's first. */
PetscErrorCode SubspaceCombine(const Subspace *s, int count, const double *coordinates, double *vectors);
/* Local. Shrinks the subspace to the span of its first `kept` Ritz vectors, which become the first of its basis, and of
 * `count` more vectors with these coordinates. */
PetscErrorCode SubspaceRestart(Subspace *s, int kept, int count, const double *coordinates);

static inline double *SubspaceVector(const Subspace *s, int k)
{
  return s->basis + (size_t)k * s->pencil->unknowns;
}

static inline double *SubspaceColumn(const Subspace *s, const double *matrix, int k)
{
  return (double *)matrix + (size_t)k * s->capacity;
}

#endif
