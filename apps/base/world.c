#include "base/world.h"

int WorldRank(void)
{
  int rank = 0;

  MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
  return rank;
}

int WorldSize(void)
{
  int size = 1;

  MPI_Comm_size(PETSC_COMM_WORLD, &size);
  return size;
}

PetscErrorCode WorldSum(int count, double *values)
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void Say(const char *format, ...)
{
  va_list arguments;

  if (WorldRank() != 0) return;
  va_start(arguments, format);
  vprintf(format, arguments);
  va_end(arguments);
  fflush(stdout);
}

Duration DurationOf(double seconds)
{
  Duration duration;

  if (seconds >= 7200) snprintf(duration.text, sizeof duration.text, "%.1f h", seconds / 3600);
  else
    snprintf(duration.text, sizeof duration.text, seconds >= 120 ? "%.0f min" : "%.0f s",
             seconds / (seconds >= 120 ? 60 : 1));
  return duration;
}
