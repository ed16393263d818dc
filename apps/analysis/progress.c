#include "analysis/progress.h"

#include "base/world.h"

enum { SECONDS_BETWEEN_LINES = 5 };

/* One line for each factor of ten, and a sign of life when that takes long. */
PetscErrorCode SayProgress(KSP ksp, PetscInt iteration, PetscReal norm, void *context)
{
  Progress    *progress = context;
  const double now = MPI_Wtime();

  PetscFunctionBegin;
  (void)ksp;
  if (!progress->shown) PetscFunctionReturn(PETSC_SUCCESS);
  if (progress->first == 0) *progress = (Progress){norm, 1, now, true};
  if (iteration == 0 || progress->first == 0) PetscFunctionReturn(PETSC_SUCCESS);
  const double relative = norm / progress->first;
  if (relative <= progress->said / 10 || now >= progress->said_at + SECONDS_BETWEEN_LINES) {
    Say("  iteration %4" PetscInt_FMT "   residual %.1e\n", iteration, relative);
    progress->said = relative;
    progress->said_at = now;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ResultSetMethod(Pool *pool, const CofemSolverInfo *info, Result *result)
{
  PetscFunctionBegin;
  if (strcmp(result->method, info->method) != 0) PetscCall(PoolPrint(pool, &result->method, "%s", info->method));
  if (info->escalation[0] && strcmp(result->escalation, info->escalation) != 0)
    PetscCall(PoolPrint(pool, &result->escalation, "%s", info->escalation));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SaySolved(Pool *pool, const CofemSolverInfo *info, PetscInt iterations, Result *result)
{
  PetscFunctionBegin;
  if (info->escalation[0]) Say("Escalated  %s\n", info->escalation);
  Say("Solved     by %s in %" PetscInt_FMT " iterations, to a relative residual of %.1e\n", info->method, iterations,
      result->residual);
  PetscCall(ResultSetMethod(pool, info, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}
