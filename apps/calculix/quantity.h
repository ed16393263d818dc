/* The quantities that decks ask for, and their components in the axes of a node or of a material. */
#ifndef APPS_QUANTITY_H
#define APPS_QUANTITY_H

#include "results/result.h"

/* Bit q stands for Quantity q. */
enum {
  AT_POINTS = 1 << QUANTITY_S | 1 << QUANTITY_E | 1 << QUANTITY_ME | 1 << QUANTITY_HFL | 1 << QUANTITY_PEEQ,
  OF_CELLS = 1 << QUANTITY_ELSE | 1 << QUANTITY_EVOL
};
extern const int quantity_components[QUANTITY_COUNT];

/* Those of the wanted quantities that the result has, since a solid step may lack temperatures and velocities. The same
 * on all ranks.
 */
unsigned QuantitiesAvailable(const Result *result, unsigned wanted);
/* CalculiX models two degrees of a ring. Its heat flows, and the forces in its .dat file, are those on that segment,
 * and post-processors scale them up. This is 1 for other models. */
double SegmentShare(const Model *model);

/* These turn a vector, or a tensor of six components, and say whether there were axes to turn it into. */
bool RotateToNodeAxes(const DeckOutput *output, int64_t node, int components, double *value);
bool RotateToMaterialAxes(const Material *material, const double x[3], int components, double *value);
/* Gives the field of a quantity that is known at points, turned there before it is extrapolated. Collective. */
PetscErrorCode RecoverInMaterialAxes(Pool *pool, const Model *model, const Quantities *quantities, Quantity quantity,
                                     const double **field);

#endif
