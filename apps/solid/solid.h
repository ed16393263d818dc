/* Linear elasticity in 3D, plane strain, plane stress and axisymmetry. */
#ifndef APPS_SOLID_H
#define APPS_SOLID_H

#include "analysis/domain.h"
#include "results/result.h"

/* Refuses materials that the model's solid steps cannot use. */
PetscErrorCode SolidCheck(const Domain *domain);
/* Solves step `result->step`. The result lives as long as the pool. */
PetscErrorCode SolidSolve(Pool *pool, Domain *domain, Result *result);

#endif
