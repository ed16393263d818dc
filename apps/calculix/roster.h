/* The nodes or the cells that the ranks own, as rank 0 sees them. An item's position is its place when the ranks'
 * items follow each other. */
#ifndef APPS_ROSTER_H
#define APPS_ROSTER_H

#include "base/pool.h"

typedef struct {
  int64_t id;
  size_t  position;
} Entry;

/* On other ranks than 0 it has no items, and only `owned` is of use. */
typedef struct {
  int    owned;
  size_t count;
  int   *of_rank, *first; /* [ranks] the number of a rank's items, and the position of its first */
  Entry *entry;           /* [count] by ascending id */
} Roster;

void EntriesSort(size_t count, Entry *entry);
/* NULL if the id is not among the sorted entries. */
const Entry *EntriesFind(size_t count, const Entry *entry, int64_t id);

PetscErrorCode RosterCreate(Pool *pool, size_t owned, Roster *roster);
/* Gives it its entries. */
PetscErrorCode RosterListIds(Pool *pool, const int64_t *owned, Roster *roster);
/* Stores in the pointer at `all` a new array, by position, of the items of `bytes` each that the ranks have. */
PetscErrorCode RosterGather(Pool *pool, const Roster *roster, size_t bytes, const void *owned, void *all);
PetscErrorCode RosterScatterFlags(const Roster *roster, const bool *all, bool *owned);

#endif
