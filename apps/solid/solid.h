/* Linear elasticity in 3D, plane strain, plane stress and axisymmetry. */
#ifndef APPS_SOLID_H
#define APPS_SOLID_H

#include "analysis/analysis.h"

extern const PhysicsModule solid_module;

/* Notes if a solved static analysis, whose state this is, would not be static under loads that arise in this time. */
PetscErrorCode SolidNoteInertia(void *state, double interval);

#endif
