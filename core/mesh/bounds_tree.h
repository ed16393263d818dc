/* A binary tree of bounding boxes over items that follow a space-filling curve. Consecutive items are close together,
 * so the tree needs no sorting: box 1 is the root, box k has the children 2 k and 2 k + 1, and a leaf has a run of
 * items. */
#ifndef COFEM_BOUNDS_TREE_H
#define COFEM_BOUNDS_TREE_H

#include <cofem.h>

enum { LEAF_ITEMS = 8 };

typedef struct {
  double low[3], high[3];
} Bounds;

#define EMPTY_BOUNDS ((Bounds){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}})

static inline void BoundsInclude(Bounds *bounds, const double low[3], const double high[3])
{
  for (int d = 0; d < 3; d++) {
    bounds->low[d] = PetscMin(bounds->low[d], low[d]);
    bounds->high[d] = PetscMax(bounds->high[d], high[d]);
  }
}

static inline bool BoundsMeet(const Bounds *a, const Bounds *b)
{
  bool meet = true;

  for (int d = 0; d < 3; d++) meet &= (a->low[d] <= b->high[d]) & (b->low[d] <= a->high[d]);
  return meet;
}

static inline bool BoundsHold(const Bounds *bounds, const double x[3])
{
  bool holds = true;

  for (int d = 0; d < 3; d++) holds &= (bounds->low[d] <= x[d]) & (x[d] <= bounds->high[d]);
  return holds;
}

typedef Bounds ItemBounder(const void *items, PetscInt item);

typedef struct {
  PetscInt items, leaves; /* `leaves` is a power of two */
  Bounds  *box;           /* [2 * leaves]; the caller frees it */
} BoundsTree;

PetscErrorCode BoundsTreeCreate(PetscInt count, ItemBounder *bound, const void *items, BoundsTree *tree);

typedef bool ItemTest(PetscInt item, const void *context);

/* Whether the test holds for an item of a leaf whose box has x in it. */
bool BoundsTreeAny(const BoundsTree *tree, const double x[3], ItemTest *test, const void *context);
/* The same for a leaf whose box meets this one. */
bool BoundsTreeAnyWithin(const BoundsTree *tree, const Bounds *box, ItemTest *test, const void *context);

#endif
