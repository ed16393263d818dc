/* Finds the parts of a model that its supports leave free to move. */
#ifndef COFEM_SUPPORTS_H
#define COFEM_SUPPORTS_H

#include "fem/form.h"

/* Raises PETSC_ERR_USER_INPUT, naming a cell of the loose part and how it can move. One component means diffusion,
 * more mean elasticity. `held` is a field, valid at all local nodes, that continues with the extra ones. `constraints`
 * may be NULL. */
PetscErrorCode SupportsCheck(CofemForm form, const bool *held, const CofemConstraints *constraints);

#endif
