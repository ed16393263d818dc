/* The estimate of the error of recovered values, from how the cells at a node disagree.
 *
 * Their values may agree and yet be wrong. The fit of a quadratic quadrilateral or brick misses a parabola by the same
 * amount at both its ends, and so does its neighbour's. The parabola shows in their slopes, which then count too. */
#ifndef COFEM_SPREAD_H
#define COFEM_SPREAD_H

#include "mesh/cell.h"

typedef struct {
  CofemMesh mesh;
  int       width;
  double   *square; /* [owned_nodes] the sum of the squares of the cells' values; then the result */
  double   *slope;  /* [cells][width][3] at their centres; NULL until a cell has one */
} Spread;

static inline bool SpreadTakesSlope(CofemShape shape)
{
  return shape == COFEM_QUAD8 || shape == COFEM_QUAD9 || shape == COFEM_HEX20 || shape == COFEM_HEX27;
}

/* Local. value[width * i] are those of the cell's fit at its node i. */
PetscErrorCode SpreadAddSlope(Spread *spread, PetscInt index, const Cell *cell, const double *value);
/* From the averages, and the number of cells at each owned node. It frees the slopes. */
PetscErrorCode SpreadFinish(Spread *spread, const double *mean, const int *cells);

#endif
