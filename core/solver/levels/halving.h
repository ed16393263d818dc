/* Geometric coarsening of a scalar field on linear bricks or quadrilaterals, from the matrix-free elements alone. The
 * coarser level has every other node along each line of the mesh, so that a cell has one coarse node. Any other node is
 * the mean of its cells' coarse nodes, weighted by the cells' conductances. On a uniform grid that is multilinear
 * interpolation, and across a jump it follows the better conductor.
 *
 * The smoother cannot follow a stretched cell, so such a cell keeps all its nodes for aggregation to deal with. So does
 * a cell of any other shape. */
#ifndef COFEM_HALVING_H
#define COFEM_HALVING_H

#include "solver/levels/hierarchy.h"

/* An update keeps this, so that it can make the same prolongator again. */
struct Halving {
  PetscLayout layout; /* of the coarse nodes */
  PetscInt   *coarse; /* [nodes and ghosts] a coarse node's global number, or -1 */
  float      *weight; /* [elements of all blocks] zero for a mass */
};

/* Sets level->halving, unless the level is of another kind or too many nodes would stay. */
PetscErrorCode HalvingCreate(Level *level);
/* Adds the coarser level, or gives it new values. */
PetscErrorCode HalvingDescend(Level *level);
PetscErrorCode HalvingDestroy(Halving **halving);

#endif
