/* Steady heat conduction in 3D, in a plane and in axisymmetry. */
#ifndef APPS_HEAT_H
#define APPS_HEAT_H

#include "analysis/domain.h"
#include "results/result.h"

/* Refuses materials that the model's heat steps cannot use. */
PetscErrorCode HeatCheck(const Domain *domain);
/* Solves step `result->step`, and gives the domain its temperatures. The result lives as long as the pool. */
PetscErrorCode HeatSolve(Pool *pool, Domain *domain, Result *result);

#endif
