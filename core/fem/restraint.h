/* How a form's value-by-value terms, such as springs and films, resist rigid motions. */
#ifndef COFEM_RESTRAINT_H
#define COFEM_RESTRAINT_H

#include <cofem.h>

/* A rigid motion is a shift, and then a turn about some origin. */
enum { MODES = 6 };

/* A spring's strength does not matter here, so each point's counts as one. */
typedef struct {
  PetscInt cell, points;
  double   origin[3];            /* the first point */
  double   energy[MODES][MODES]; /* summed over the points */
} Restraint;

/* Adds a point whose springs have the matrix `values`. */
void RestraintAdd(Restraint *restraint, const double x[3], double values[3][3]);
/* Adds the energy of modes that turn about `centre`, by an angle of 1 / radius. */
void RestraintTransfer(const Restraint *restraint, const double centre[3], double radius, double energy[MODES][MODES]);

#endif
