/* What the files of the heat module share. Contexts are the step's Problem. */
#ifndef APPS_HEAT_PARTS_H
#define APPS_HEAT_PARTS_H

#include "analysis/problem.h"

/* ---- conduction.c: conductivities are those at the domain's temperatures ---- */

bool           ConductivityVaries(const Model *model);
PetscErrorCode ConductionCreateForm(Problem *problem, CofemForm *form);
void           ConductionFlux(const CofemPoint *point, double *flux, void *context);

/* ---- loads.c ---- */

/* Completes the problem's load. */
PetscErrorCode HeatSetLoads(Problem *problem);
/* Adds the part of the films that depends on the surface's temperature. */
PetscErrorCode HeatAddFilms(Problem *problem, CofemForm form);
/* Adds that part, applied to the solution, to a field. */
PetscErrorCode HeatApplyFilms(Problem *problem, double *field);

#endif
