/* Cells whose strains are not simply those of their nodes' displacements. At each point the gradient gains a linear
 * function of all those displacements, which is zero for a uniform strain and has no mean, so the patch test holds.
 *
 * - The mean dilatation, or B-bar method: the derivative of each component along its own direction gains an equal share
 *   of what the dilatation lacks of its mean over the cell. A nearly incompressible cell then has one constraint, and
 * not one for each point. A curved axisymmetric cell that was to be reduced takes the least-squares fit of its corners'
 *   functions in place of the mean. It then has as many constraints as the reduced rule has points.
 * - The mean strain: only a small share of the gradient's departure from its mean is kept, which resists hourglass
 * modes.
 * - Incompatible modes: their gradients are added, with the amplitudes that leave the least energy. */
#ifndef COFEM_ASSUMED_STRAIN_H
#define COFEM_ASSUMED_STRAIN_H

#include "fem/integral.h"

/* Motion ASSUMED_NODES c + a moves node a along c. ALL_RADIAL moves all along x, which strains only a ring. */
enum { ASSUMED_NODES = 8, ASSUMED_POINTS = 9, ALL_RADIAL = 3 * ASSUMED_NODES, MOTIONS = ALL_RADIAL + 4 };

/* The share of the gradient's departure from its mean that a cell of mean strain keeps. A cube then resists bending
 * with 4% of its true stiffness, as CalculiX's does. */
#define HOURGLASS_SHARE 0.2

typedef struct {
  double gain[ASSUMED_POINTS][9][MOTIONS];  /* at each point, of each entry of a gradient as in CofemPoint */
  double modes[ASSUMED_POINTS][3][MOTIONS]; /* of each component's value; only set with incompatible modes */
} AssumedStrain;

/* Returns whether the integral's current element has an assumed strain for a field of this many components, and only
 * then fills in the result. It visits all the points. A subdivided group has none. */
bool AssumedStrainFind(Integral *integral, int components, AssumedStrain *assumed);
/* The gradient at each point of mode k, a parabola along reference direction k. `share` has the points' shares of the
 * volume. It visits all the points. */
void IncompatibleModeSlopes(Integral *integral, const double *share, double slope[ASSUMED_POINTS][3][3]);
/* Corrects a field's gradient at point q. */
void AssumedStrainCorrect(const AssumedStrain *assumed, const Integral *integral, int q, const double *field,
                          double *gradient);
/* The work of a flux, laid out as a gradient, on the gain of a motion. */
static inline double AssumedStrainWork(const AssumedStrain *assumed, int q, int components, const double *flux,
                                       int motion)
{
  double work = 0;

  for (int c = 0; c < components; c++)
    for (int d = 0; d < components; d++) work += flux[3 * c + d] * assumed->gain[q][3 * c + d][motion];
  return work;
}

#endif
