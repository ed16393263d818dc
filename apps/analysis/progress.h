/* A solve's residuals and its outcome on the terminal. */
#ifndef APPS_PROGRESS_H
#define APPS_PROGRESS_H

#include "results/result.h"

/* Set it to zero before each solve, apart from `shown`. */
typedef struct {
  double first;         /* the residual's norm at the start */
  double said, said_at; /* the relative residual in the last line that was printed, and that line's MPI_Wtime */
  bool   shown;
} Progress;

/* A KSP monitor whose context is a Progress. */
PetscErrorCode SayProgress(KSP ksp, PetscInt iteration, PetscReal norm, void *context);

/* Tells the result how it was solved. The second also says so. */
PetscErrorCode ResultSetMethod(Pool *pool, const CofemSolverInfo *info, Result *result);
PetscErrorCode SaySolved(Pool *pool, const CofemSolverInfo *info, PetscInt iterations, Result *result);

#endif
