/* Linear elasticity in 3D, plane strain, plane stress and axisymmetry. */
#ifndef APPS_SOLID_H
#define APPS_SOLID_H

#include "analysis/analysis.h"

extern const PhysicsModule solid_module;

/* Notes if a solved static analysis, whose state this is, would not be static under loads that arise in this time. */
PetscErrorCode SolidNoteInertia(void *state, double interval);

/* Begins a nonlinear static step. Unless `temperature` is NULL, that field has the temperatures at the step's end, or
 * in a transient step those at the end of each increment. */
PetscErrorCode SolidBeginPath(Problem *problem, const double *temperature, void **state);

#endif
