/* PETSc's sequential LU, which does not notice when its factors have more entries than PetscInt can count. */
#ifndef COFEM_LU_H
#define COFEM_LU_H

#include "base/count.h"

#include <petscmat.h>

/* Factors in nested dissection order, or leaves `factor` null if it may have more than MOST_ITEMS entries. */
PetscErrorCode LuCreate(Mat matrix, const MatFactorInfo *info, Mat *factor);

#endif
