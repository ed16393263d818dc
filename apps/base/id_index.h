/* Finds an id's place in an array of distinct ids, in constant time. */
#ifndef APPS_ID_INDEX_H
#define APPS_ID_INDEX_H

#include "base/pool.h"

typedef struct {
  const int64_t *id;
  size_t         mask;
  PetscInt      *slot; /* [mask + 1] a place plus one, or zero */
} IdIndex;

/* Each bit of the result depends on all bits of x. */
uint64_t Scramble(uint64_t x);
/* The array must outlive the index. */
PetscErrorCode IdIndexCreate(Pool *pool, PetscInt count, const int64_t *id, IdIndex *index);
/* -1 if the array lacks it. */
PetscInt IdIndexFind(const IdIndex *index, int64_t id);

#endif
