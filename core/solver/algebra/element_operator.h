/* A distributed matrix-free operator in fp64. backend/arrays.h defines what its arrays mean. */
#ifndef COFEM_ELEMENT_OPERATOR_H
#define COFEM_ELEMENT_OPERATOR_H

#include "solver/algebra/block_matrix.h"

/* Elements of one kind. */
typedef struct {
  ElementKind kind;
  PetscInt    count;
  size_t      values;        /* doubles per element: its geometry, and then its coefficients */
  PetscInt   *node;          /* [count][kind.nodes] local in the operator's halo */
  double     *tiles;         /* [tiles][values][ELEMENT_TILE]; zero after the last element */
  void       *memory;        /* the allocation in which `tiles` starts on a cache line */
  int32_t    *tile_of;       /* as in an ElementSet */
  bool        borrows_nodes; /* they are the mesh's own array */
} ElementBlock;

/* A rank has every element that touches a node that it owns. All ranks list the same blocks, some perhaps empty. */
typedef struct {
  int           dimension, components, blocks;
  ElementBlock *block;
  Halo          nodes;
  bool          is_view;    /* the blocks' arrays belong to another operator */
  PetscInt     *renumbered; /* a view's own copy of its blocks' nodes, or NULL */
} ElementOperator;

/* An element's first value. Its others follow ELEMENT_TILE apart. */
static inline double *ElementBlockValues(const ElementBlock *block, PetscInt e)
{
  return block->tiles + ElementPlace(block->tile_of, ELEMENT_TILE, block->values, (size_t)e);
}

/* The element's node with the lowest global number. All ranks that have the element agree on it. */
static inline PetscInt ElementLowestNode(const ElementOperator *op, int nodes, const PetscInt *node)
{
  PetscInt lowest = node[0];

  for (int a = 1; a < nodes; a++)
    lowest = HaloGlobal(&op->nodes, node[a]) < HaloGlobal(&op->nodes, lowest) ? node[a] : lowest;
  return lowest;
}

/* Allocates the tiles of a block whose kind, count and values are set, and its nodes unless `lent` has them. */
PetscErrorCode ElementBlockAllocate(ElementBlock *block, PetscInt *lent);
/* Frees the nodes, the tiles and kind.table. */
PetscErrorCode ElementBlockDestroy(ElementBlock *block);

/* Creates an operator that shares the values of `op`, which must outlive its use. The view has the rows of `layout`, in
 * which the last rank may own more nodes than in `op`. No element touches the added nodes. */
PetscErrorCode ElementOperatorCreateView(const ElementOperator *op, PetscLayout layout, ElementOperator **result);
/* Local. Lists the nodes of all blocks' elements as cliques. The caller frees both arrays with PetscFree2. */
PetscErrorCode ElementOperatorListNodes(const ElementOperator *op, PetscInt *count, PetscInt **start, PetscInt **node);
/* Estimates the number of entries that this rank's rows would have if they were assembled. */
double         ElementOperatorEntries(const ElementOperator *op);
PetscErrorCode ElementOperatorDestroy(ElementOperator **op);

/* These make a block's node lists, and the tiles of its elements from `first` to `end`, available in the workspace's
 * memory. */
PetscErrorCode ElementBlockShowNodes(Workspace *w, const ElementBlock *block, ElementSet *set);
PetscErrorCode ElementBlockShowTiles(Workspace *w, const ElementBlock *block, PetscInt first, PetscInt end,
                                     ElementSet *set);
/* Makes the nodes and tiles of all blocks available in the workspace's memory. The caller frees the array `sets`. */
PetscErrorCode ElementOperatorShow(Workspace *w, const ElementOperator *op, ElementSet **sets);

/* Adds the diagonal block of each owned node to `blocks`. That array and `set`, which has an item for each of the
 * operator's blocks, are in the engine's memory. */
PetscErrorCode ElementSetsAddDiagonal(Engine *engine, const ElementOperator *op, const ElementSet *set, double *blocks);
/* Sets *matrix, in the engine's memory, to the elements' entries plus those of `sparse`, which may be NULL. A matrix
 * from an earlier call keeps its pattern. Its columns are numbered like the nodes, with perhaps more ghosts. */
PetscErrorCode ElementSetsAssemble(Engine *engine, const ElementOperator *op, const ElementSet *set,
                                   const BlockMatrix *sparse, BlockMatrix **matrix);
/* Assembles a new matrix on the host. If `wanted` is not NULL, the rows that it does not flag stay empty. */
PetscErrorCode ElementOperatorAssemble(const ElementOperator *op, const bool *wanted, BlockMatrix **matrix);
/* In element_galerkin.c. A new matrix p' op p on the host, for one component. */
PetscErrorCode ElementOperatorRestrict(const ElementOperator *op, const BlockMatrix *p, BlockMatrix **c);

#endif
