#include "base/id_index.h"

uint64_t Scramble(uint64_t x)
{
  for (int round = 0; round < 2; round++) x = (x ^ x >> 32) * 0x9e3779b97f4a7c15U + 1;
  return x ^ x >> 32;
}

static PetscInt *SlotOf(const IdIndex *index, int64_t id)
{
  size_t k = Scramble((uint64_t)id) & index->mask;

  while (index->slot[k] && index->id[index->slot[k] - 1] != id) k = (k + 1) & index->mask;
  return &index->slot[k];
}

PetscErrorCode IdIndexCreate(Pool *pool, PetscInt count, const int64_t *id, IdIndex *index)
{
  size_t slots = 1;

  PetscFunctionBegin;
  while (slots < 2 * (size_t)count) slots *= 2;
  *index = (IdIndex){.id = id, .mask = slots - 1};
  PetscCall(PoolArray(pool, slots, &index->slot));
  for (PetscInt i = 0; i < count; i++) *SlotOf(index, id[i]) = i + 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt IdIndexFind(const IdIndex *index, int64_t id)
{
  return *SlotOf(index, id) - 1;
}
