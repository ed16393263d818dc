/* The approaching wind, from the logarithmic law or a table. */
#ifndef APPS_WIND_PROFILE_H
#define APPS_WIND_PROFILE_H

#include "wind/frame.h"

/* Sets the speed and the energy of each layer of the lattice. */
PetscErrorCode ProfileCreate(Pool *pool, const WindCase *wind, CofemLatticeSetup *setup);

#endif
