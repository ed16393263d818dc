/* What a wind changes in the preconditioner of a saddle-point matrix. The first field is solved one component at a
 * time, with the mean of their blocks. The complement gets the convection of the pressure (PCD). */
#ifndef COFEM_CONVECTION_H
#define COFEM_CONVECTION_H

#include "solver/ladder.h"
#include "solver/saddle_matrix.h"

typedef struct Convection Convection;

/* For the matrix's present values. `first` describes A, and `held` is laid out like the matrix's vectors. On a failure,
 * the result is still to be destroyed. */
PetscErrorCode ConvectionCreate(const System *first, SaddleMatrix *matrix, const bool *held, Convection **result);
/* In place, on the pressures that the complement without a wind has given. */
PetscErrorCode ConvectionCorrectPressure(Convection *convection, double *p);
/* z = A^-1 r, roughly. */
PetscErrorCode ConvectionSolveFirst(Convection *convection, Vec r, Vec z);
/* Of one outer iteration, as in work.h. */
double         ConvectionWork(const Convection *convection);
PetscErrorCode ConvectionDescribe(Convection *convection, Whereabouts *where);
PetscErrorCode ConvectionView(const Convection *convection, PetscViewer viewer);
PetscErrorCode ConvectionDestroy(Convection **result);

#endif
