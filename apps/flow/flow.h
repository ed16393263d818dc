/* Steady incompressible flow of one Newtonian fluid, in 3D and in a plane. */
#ifndef APPS_FLOW_H
#define APPS_FLOW_H

#include "analysis/domain.h"
#include "results/result.h"

/* Refuses materials that are not one fluid. */
PetscErrorCode FlowCheck(const Domain *domain);
/* Solves step `result->step`, starting from the step before it if there is one. The result lives as long as the pool.
 */
PetscErrorCode FlowSolve(Pool *pool, Domain *domain, Result *result);

#endif
