/* PETSc's hash maps, from 64-bit keys and from names to sizes. A missing key reads as zero. */
#ifndef APPS_HASH_MAPS_H
#define APPS_HASH_MAPS_H

#include <cofem_compat.h>
#include <petsc/private/hashmap.h>
#include <stdbool.h>

PETSC_HASH_MAP(KeyMap, uint64_t, size_t, PetscHash_UInt64, PetscHashEqual, 0)         // NOLINT
PETSC_HASH_MAP(NameMap, const char *, size_t, kh_str_hash_func, kh_str_hash_equal, 0) // NOLINT

/* An optimised PETSc does not check its maps' allocations, so these two do. They create a map that is NULL, and return
 * false if memory ran out. A name is not copied. */

static inline bool KeyMapSet(PetscKeyMap *map, uint64_t key, size_t value)
{
  PetscHashIter slot = 0;
  PetscBool     missing;

  if (!*map && (PetscKeyMapCreate(map) || !*map)) return false;
  if (PetscKeyMapPut(*map, key, &slot, &missing) || PetscHashIterAtEnd(*map, slot)) return false;
  return !PetscKeyMapIterSet(*map, slot, value);
}

static inline bool NameMapSet(PetscNameMap *map, const char *name, size_t value)
{
  PetscHashIter slot = 0;
  PetscBool     missing;

  if (!*map && (PetscNameMapCreate(map) || !*map)) return false;
  if (PetscNameMapPut(*map, name, &slot, &missing) || PetscHashIterAtEnd(*map, slot)) return false;
  return !PetscNameMapIterSet(*map, slot, value);
}

/* A map that is NULL is empty. */

static inline size_t KeyMapGet(PetscKeyMap map, uint64_t key)
{
  size_t value = 0;

  if (map) (void)PetscKeyMapGet(map, key, &value);
  return value;
}

static inline size_t NameMapGet(PetscNameMap map, const char *name)
{
  size_t value = 0;

  if (map) (void)PetscNameMapGet(map, name, &value);
  return value;
}

#endif
