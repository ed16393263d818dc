#include "calculix/roster.h"

#include "base/refuse.h"
#include "base/world.h"

static int CompareIds(const void *a, const void *b)
{
  const int64_t first = ((const Entry *)a)->id, second = ((const Entry *)b)->id;

  return (first > second) - (first < second);
}

void EntriesSort(size_t count, Entry *entry)
{
  qsort(entry, count, sizeof *entry, CompareIds);
}

const Entry *EntriesFind(size_t count, const Entry *entry, int64_t id)
{
  return bsearch(&(Entry){.id = id}, entry, count, sizeof *entry, CompareIds);
}

PetscErrorCode RosterListIds(Pool *pool, const int64_t *owned, Roster *roster)
{
  int64_t *id;

  PetscFunctionBegin;
  PetscCall(RosterGather(pool, roster, sizeof *id, owned, &id));
  PetscCall(PoolArray(pool, roster->count, &roster->entry));
  for (size_t i = 0; i < roster->count; i++) roster->entry[i] = (Entry){id[i], i};
  EntriesSort(roster->count, roster->entry);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RosterCreate(Pool *pool, size_t owned, Roster *roster)
{
  const int ranks = WorldRank() == 0 ? WorldSize() : 0;
  double    total = (double)owned;

  PetscFunctionBegin;
  PetscCall(WorldSum(1, &total));
  REQUIRE(total <= INT_MAX, NOWHERE, "a table of the .dat or .frd file would have more than %d rows", INT_MAX);
  *roster = (Roster){.owned = (int)owned};
  PetscCall(PoolArray(pool, ranks, &roster->of_rank));
  PetscCall(PoolArray(pool, ranks, &roster->first));
  PetscCallMPI(MPI_Gather(&roster->owned, 1, MPI_INT, roster->of_rank, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  for (int rank = 0; rank < ranks; rank++) {
    roster->first[rank] = (int)roster->count;
    roster->count += roster->of_rank[rank];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RosterGather(Pool *pool, const Roster *roster, size_t bytes, const void *owned, void *all)
{
  MPI_Datatype item;
  char        *items;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, roster->count * bytes, &items));
  PetscCallMPI(MPI_Type_contiguous((int)bytes, MPI_BYTE, &item));
  PetscCallMPI(MPI_Type_commit(&item));
  PetscCallMPI(
      MPI_Gatherv(owned, roster->owned, item, items, roster->of_rank, roster->first, item, 0, PETSC_COMM_WORLD));
  PetscCallMPI(MPI_Type_free(&item));
  memcpy(all, &items, sizeof items);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RosterScatterFlags(const Roster *roster, const bool *all, bool *owned)
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Scatterv(all, roster->of_rank, roster->first, MPI_C_BOOL, owned, roster->owned, MPI_C_BOOL, 0,
                            PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}
