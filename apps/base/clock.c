#include "base/clock.h"

const char *const phase_names[PHASES] = {"read", "partition", "assemble", "setup", "solve", "write"};

PetscErrorCode ClockCharge(Clock *clock, Phase phase)
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  const double now = MPI_Wtime();
  clock->seconds[phase] += now - clock->last;
  clock->total += now - clock->last;
  clock->last = now;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ClockMove(Clock *clock, double seconds, Phase from, Phase to)
{
  seconds = fmin(seconds, clock->seconds[from]);
  clock->seconds[from] -= seconds, clock->seconds[to] += seconds;
}
