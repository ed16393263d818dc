/* Linear conditions on the rigid motions of a model's members: its bodies, and after them its extra nodes. Each row
 * gives a gap that must stay closed. A body's modes are a shift, and a turn about its centre, scaled by its radius. */
#ifndef COFEM_GAPS_H
#define COFEM_GAPS_H

#include "fem/bodies.h"
#include "fem/constraints.h"
#include "fem/restraint.h"

enum { SHIFT_X = 1, SHIFT_Y = 2, SHIFT_Z = 4, TURN_X = 8, TURN_Y = 16, TURN_Z = 32, SHIFTS = 7, ALL_MODES = 63 };

/* A motion of size 1 that opens no wider gap is free. This is above the rounding of numbers with six digits, and below
 * what the shortest lever of a link opens. */
#define NARROWEST_GAP 3e-6

typedef struct {
  PetscInt member;
  double   value[MODES];
} GapTerm;

typedef struct {
  const Bodies  *bodies;
  int            modes; /* the bits of those that a body has */
  PetscInt       members;
  PetscSegBuffer lengths, terms; /* of the rows */
} Gaps;

/* All these are local. */
PetscErrorCode GapsCreate(const Bodies *bodies, int components, PetscInt extra_nodes, Gaps *gaps);
PetscErrorCode GapsDestroy(Gaps *gaps);

/* `factor` times a body's displacement along c at the point x. */
GapTerm GapOfBody(const Gaps *gaps, PetscInt body, const double x[3], int c, double factor);
/* Adds a row whose entries are at most about 1. It reorders the terms, several of which may have one member. */
PetscErrorCode GapsAdd(Gaps *gaps, PetscInt count, GapTerm *term);

/* Uses the rows up for a matrix with MODES columns per member, whose null vectors are the free motions. It starts
 * with a diagonal, which has 1 for the modes that members lack and an explicit 0 for the others. */
PetscErrorCode GapsCondense(Gaps *gaps, Mat *matrix);

/* In ties.c. Collective; the root gets a row for each of the given equations. */
PetscErrorCode GapsAddEquations(const Constraints *constraints, const CofemConstraints *given, bool root, Gaps *gaps);

#endif
