/* A solve's residuals on the terminal. */
#ifndef APPS_PROGRESS_H
#define APPS_PROGRESS_H

#include <cofem.h>

/* Zero before each solve. */
typedef struct {
  double first;         /* the residual's norm at the start */
  double said, said_at; /* the relative residual in the last line, and its MPI_Wtime */
} Progress;

/* A KSP monitor whose context is a Progress. */
PetscErrorCode SayProgress(KSP ksp, PetscInt iteration, PetscReal norm, void *context);

#endif
