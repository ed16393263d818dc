/* The keys of a case file that make a solid nonlinear, beside its materials: `large_strain` and `contacts`. */
#ifndef APPS_CASE_NONLINEAR_H
#define APPS_CASE_NONLINEAR_H

#include "model/keys.h"

/* After all other keys. A nonlinear model's static steps get their increments and their ramps. */
PetscErrorCode ReadNonlinear(Entry root, Model *model);

#endif
