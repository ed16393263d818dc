/* Springs, masses and dashpots on extra unknowns. With E the free terms of those unknowns, and D their coefficients,
 * they add E' D E to the system. What prescribed values add to them counts as a load. */
#ifndef COFEM_LUMPS_H
#define COFEM_LUMPS_H

#include "fem/constraints.h"
#include "fem/form.h"

/* The first arrays are over the extra unknowns of a solver's fields. */
typedef struct Lumps {
  CofemForm form; /* the solver's */
  double   *stiffness, *mass, *damping;
  double    damping_shift; /* the multiple of the damping that the tangent has */

  PetscInt     rows, *member; /* [rows] the extra nodes that this rank owns */
  BlockMatrix *e, *transpose;
  double      *input, *value, *output; /* for products, with room for ghosts */
} Lumps;

/* Before ConstraintsCreate. The result is NULL if there are none. */
PetscErrorCode LumpsCreate(CofemForm form, const CofemConstraints *given, Lumps **lumps);
/* After it. */
PetscErrorCode LumpsSetUp(const Constraints *c);
PetscErrorCode LumpsDestroy(Lumps **lumps);

/* The coefficient of an extra unknown in the tangent of the solver's form or of its mass. Any other form has none. */
static inline double LumpsWeight(const Lumps *l, CofemForm of, size_t k)
{
  if (of == l->form) return l->stiffness[k] + of->shift * l->mass[k] + l->damping_shift * l->damping[k];
  return of == l->form->mass ? l->mass[k] : 0;
}

/* These do nothing if the constraints have no lumps. */

/* y += E' D E x, on the system's vectors. */
PetscErrorCode LumpsApply(const Constraints *c, CofemForm of, const double *x, double *y);
/* Adds that matrix, with rows cut as in SubstitutionCreate. A NULL sum is zero. */
PetscErrorCode LumpsAddMatrix(const Constraints *c, CofemForm of, PetscInt longest, BlockMatrix **sum);
/* Adds D u to a field, at its extra nodes. */
void LumpsAddForces(const Constraints *c, CofemForm of, const double *u, double *force);

#endif
