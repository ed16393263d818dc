#include "mesh/bounds_tree.h"

PetscErrorCode BoundsTreeCreate(PetscInt count, ItemBounder *bound, const void *items, BoundsTree *tree)
{
  PetscFunctionBegin;
  *tree = (BoundsTree){.items = count, .leaves = 1};
  while (tree->leaves <= (count - 1) / LEAF_ITEMS) tree->leaves *= 2;
  PetscCall(PetscMalloc1(2 * tree->leaves, &tree->box));
  for (PetscInt k = 0; k < 2 * tree->leaves; k++) tree->box[k] = EMPTY_BOUNDS;
  for (PetscInt item = 0; item < count; item++) {
    const Bounds bounds = bound(items, item);

    BoundsInclude(&tree->box[tree->leaves + item / LEAF_ITEMS], bounds.low, bounds.high);
  }
  for (PetscInt k = 2 * tree->leaves - 1; k > 1; k--)
    BoundsInclude(&tree->box[k / 2], tree->box[k].low, tree->box[k].high);
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool BoundsTreeAny(const BoundsTree *tree, const double x[3], ItemTest *test, const void *context)
{
  return BoundsTreeAnyWithin(tree, &(Bounds){{x[0], x[1], x[2]}, {x[0], x[1], x[2]}}, test, context);
}

bool BoundsTreeAnyWithin(const BoundsTree *tree, const Bounds *box, ItemTest *test, const void *context)
{
  PetscInt stack[64] = {1};

  for (int waiting = 1; waiting;) {
    const PetscInt k = stack[--waiting];

    if (k < tree->leaves) {
      for (PetscInt child = 2 * k; child < 2 * k + 2; child++)
        if (BoundsMeet(&tree->box[child], box)) stack[waiting++] = child;
      continue;
    }
    const PetscInt first = (k - tree->leaves) * LEAF_ITEMS;

    for (PetscInt item = first; item < PetscMin(first + LEAF_ITEMS, tree->items); item++)
      if (test(item, context)) return true;
  }
  return false;
}
