/* Finds the parts of a model that its supports leave free to move, or hold only by the rounding of the input. */
#ifndef COFEM_SUPPORTS_H
#define COFEM_SUPPORTS_H

#include "fem/constraints.h"
#include "fem/form.h"

/* Raises PETSC_ERR_USER_INPUT, naming a cell of the loose part and how it can move. One component means diffusion,
 * more mean elasticity. `given` is what the constraints were made from, and may be NULL. */
PetscErrorCode SupportsCheck(CofemForm form, const Constraints *constraints, const CofemConstraints *given);
/* Whether that check would pass. */
PetscErrorCode SupportsSuffice(CofemForm form, const Constraints *constraints, const CofemConstraints *given,
                               bool *suffice);

/* A model that springs or a mass help to hold has to be checked again when its form has changed them. */
typedef struct {
  bool       has_springs; /* on any rank, at the first check */
  uint64_t   springs;     /* a hash of where this rank's were at the last check that passed */
  PetscInt   equations;   /* a copy of this rank's share of the given ones */
  PetscInt  *start;
  CofemTerm *term;
} SupportsRecord;

/* Records a form and constraints that have passed the check. */
PetscErrorCode SupportsRecordCreate(CofemForm form, const CofemConstraints *given, SupportsRecord *record);
/* Repeats SupportsCheck if the form's springs or masses are no longer where they were. */
PetscErrorCode SupportsCheckAgain(CofemForm form, const Constraints *constraints, SupportsRecord *record);
PetscErrorCode SupportsRecordDestroy(SupportsRecord *record);

#endif
