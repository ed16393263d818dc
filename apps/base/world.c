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

PetscErrorCode WorldGather(Pool *pool, size_t count, size_t bytes, const void *items, size_t *total, void *all)
{
  int *sizes, *first;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, WorldSize(), &sizes));
  PetscCall(PoolArray(pool, WorldSize() + 1, &first));
  PetscCall(PetscMPIIntCast((PetscInt64)(count * bytes), &sizes[WorldRank()]));
  PetscCallMPI(MPI_Allgather(MPI_IN_PLACE, 1, MPI_INT, sizes, 1, MPI_INT, PETSC_COMM_WORLD));
  for (int rank = 0; rank < WorldSize(); rank++)
    PetscCall(PetscMPIIntCast((PetscInt64)first[rank] + sizes[rank], &first[rank + 1]));
  *total = first[WorldSize()] / bytes;
  PetscCall(PoolAllocate(pool, *total * bytes, NULL, all));
  PetscCallMPI(
      MPI_Allgatherv(items, sizes[WorldRank()], MPI_BYTE, *(void **)all, sizes, first, MPI_BYTE, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}
