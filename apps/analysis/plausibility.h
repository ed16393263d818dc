/* Notes on models that can be solved as given, but are probably not what the user meant. */
#ifndef APPS_PLAUSIBILITY_H
#define APPS_PLAUSIBILITY_H

#include "results/result.h"

/* Call it before the mesh is set up. */
PetscErrorCode NoteMeshFindings(const Model *model, int refinements);
/* Call it after a step. One such note is enough for a run, so `noted` starts as false and is kept between the steps. */
PetscErrorCode NoteLargeDisplacements(const Model *model, const Result *result, bool *noted);
/* The diagonal of the bounding box of a field of three components. */
PetscErrorCode FieldExtent(const CofemMeshInfo *mesh, const double *field, double *extent);

#endif
