/* Temperatures and the stresses that they cause, in one step. */
#ifndef APPS_COUPLED_H
#define APPS_COUPLED_H

#include "analysis/analysis.h"

extern const PhysicsModule coupled_module;

#endif
