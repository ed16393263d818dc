/* Small services on PETSC_COMM_WORLD, the only communicator that the applications use. */
#ifndef APPS_WORLD_H
#define APPS_WORLD_H

#include "base/pool.h"

int WorldRank(void);
int WorldSize(void);
/* Replaces the values by their sums over all ranks. */
PetscErrorCode WorldSum(int count, double *values);
/* Stores in the pointer at `all` a new array with the items of all ranks. */
PetscErrorCode WorldGather(Pool *pool, size_t count, size_t bytes, const void *items, size_t *total, void *all);
/* A time on the wall clock in words, such as "3 min". */
typedef struct {
  char text[32];
} Duration;

Duration DurationOf(double seconds);
/* Prints on rank 0, at once. A terminal that has gone away does not stop the run. */
void Say(const char *format, ...) PETSC_ATTRIBUTE_FORMAT(1, 2);

#endif
