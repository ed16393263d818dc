/* Where the lattice lies. Its x axis points along the wind, and it is the smallest such box around the domain. */
#ifndef APPS_WIND_FRAME_H
#define APPS_WIND_FRAME_H

#include "wind/case.h"

#include <cofem_lattice.h>

/* Sets the cells, spacing, corner and angle. Each refinement halves the spacing. */
PetscErrorCode FrameLayOut(const WindCase *wind, int refinements, CofemLatticeSetup *setup);
/* Between the case's coordinates and the lattice's, which count cells from its corner. */
void FrameToLattice(const CofemLatticeSetup *setup, const double point[3], double inside[3]);
void FrameToCase(const CofemLatticeSetup *setup, const double inside[3], double point[3]);

static inline double FrameCells(const CofemLatticeSetup *setup)
{
  return (double)setup->cells[0] * setup->cells[1] * setup->cells[2];
}

#endif
