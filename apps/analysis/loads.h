/* Turns a step's list of loads into the problem's load vector. */
#ifndef APPS_LOADS_H
#define APPS_LOADS_H

#include "analysis/problem.h"

/* Adds all loads but films, radiation and temperatures, which also change the matrix or the strains, and so are left to
 * their physics. */
PetscErrorCode ProblemAddLoads(const Problem *problem);
/* The mesh's group over which one of the step's loads is integrated. Refuses a group that does not suit the load. */
PetscErrorCode ProblemGetLoadGroup(const Problem *problem, const Load *load, PetscInt *group);
/* A node that follows extra nodes alone, as in a rigid body, passes the load that it has so far on to their force. */
PetscErrorCode ProblemPassOnLoads(const Problem *problem);
/* Refuses formulas and loads that are not finite. */
PetscErrorCode ProblemCheckLoads(const Problem *problem);

#endif
