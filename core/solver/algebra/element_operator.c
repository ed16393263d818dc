/* The entries of a matrix-free operator: its diagonal, or all of them. */
#include "solver/algebra/element_operator.h"

#include "solver/algebra/residence.h"

PetscErrorCode ElementBlockAllocate(ElementBlock *block, PetscInt *lent)
{
  const size_t line = ELEMENT_TILE * sizeof(double), tile = block->values * line;
  const size_t full = (size_t)block->count / ELEMENT_TILE;

  PetscFunctionBegin;
  block->node = lent, block->borrows_nodes = lent, block->tile_of = NULL;
  if (!lent) PetscCall(AllocateLarge((size_t)block->count * block->kind.nodes * sizeof *block->node, &block->node));
  PetscCall(AllocateLarge((full + 1) * tile + line, &block->memory));
  char *first = (char *)block->memory + -(uintptr_t)block->memory % line;
  memset(first + full * tile, 0, tile);
  block->tiles = (double *)first;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementBlockDestroy(ElementBlock *block)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(block->kind.table));
  if (!block->borrows_nodes) PetscCall(PetscFree(block->node));
  PetscCall(PetscFree(block->tile_of));
  PetscCall(PetscFree(block->memory));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static size_t CountNodeEntries(const ElementOperator *op)
{
  size_t entries = 0;

  for (int b = 0; b < op->blocks; b++) entries += (size_t)op->block[b].count * op->block[b].kind.nodes;
  return entries;
}

/* Ghosts are numbered after the owned nodes, so they move up by the number of nodes that the view adds. */
static PetscErrorCode RenumberGhosts(PetscInt owned, ElementOperator *view)
{
  const PetscInt added = view->nodes.owned - owned;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(CountNodeEntries(view) + 1, &view->renumbered));
  PetscInt *next = view->renumbered;
  for (ElementBlock *block = view->block; block < view->block + view->blocks; block++) {
    const PetscInt *node = block->node;

    block->node = next, block->borrows_nodes = false;
    for (size_t k = 0; k < (size_t)block->count * block->kind.nodes; k++)
      *next++ = node[k] < owned ? node[k] : node[k] + added;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementOperatorCreateView(const ElementOperator *op, PetscLayout layout, ElementOperator **result)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(result));
  ElementOperator *view = *result;
  *view = (ElementOperator){op->dimension, op->components, .blocks = op->blocks, .is_view = true};
  PetscCall(PetscMalloc1(op->blocks + 1, &view->block));
  PetscCall(PetscArraycpy(view->block, op->block, op->blocks));
  PetscCall(HaloCreate(layout, op->nodes.ghosts, op->nodes.global, &view->nodes));
  if (layout->n > op->nodes.owned && op->nodes.ghosts > 0) PetscCall(RenumberGhosts(op->nodes.owned, view));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Summing the element matrices leaves about 0.6 of their entries, since neighbours share nodes. A mass lies in the
 * pattern of the stiffness, if there is one. */
double ElementOperatorEntries(const ElementOperator *op)
{
  double blocks[2] = {0, 0};

  for (const ElementBlock *block = op->block; block < op->block + op->blocks; block++)
    blocks[block->kind.law == LAW_MASS] += 0.6 * block->count * block->kind.nodes * block->kind.nodes;
  return fmax(blocks[0], blocks[1]) * op->components * op->components;
}

PetscErrorCode ElementOperatorDestroy(ElementOperator **op)
{
  PetscFunctionBegin;
  if (!*op) PetscFunctionReturn(PETSC_SUCCESS);
  for (int b = 0; !(*op)->is_view && b < (*op)->blocks; b++) PetscCall(ElementBlockDestroy(&(*op)->block[b]));
  PetscCall(PetscFree((*op)->renumbered));
  PetscCall(PetscFree((*op)->block));
  PetscCall(HaloDestroy(&(*op)->nodes));
  PetscCall(PetscFree(*op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementBlockShowNodes(Workspace *w, const ElementBlock *block, ElementSet *set)
{
  set->count = (int32_t)block->count;
  set->lasting = block->borrows_nodes && !w->engine && sizeof *block->node == sizeof *set->node;
  return WorkspaceShowIndices(w, block->node, (size_t)block->count * block->kind.nodes, &set->node);
}

typedef struct {
  const ElementBlock *block;
  PetscInt            first;
} TileSource;

/* The items are one value of each element of a tile, since a whole tile might not fit a stream's chunk. */
static bool CopyTiles(void *context, size_t first, size_t count, void *items)
{
  const TileSource *from = context;
  const size_t      values = from->block->values;

  for (size_t done = 0, length; done < count; done += length) {
    const size_t tile = (first + done) / values, value = (first + done) % values;

    length = PetscMin(values - value, count - done);
    memcpy((double *)items + done * ELEMENT_TILE,
           ElementBlockValues(from->block, from->first + (PetscInt)tile * ELEMENT_TILE) + value * ELEMENT_TILE,
           length * ELEMENT_TILE * sizeof(double));
  }
  return true;
}

PetscErrorCode ElementBlockShowTiles(Workspace *w, const ElementBlock *block, PetscInt first, PetscInt end,
                                     ElementSet *set)
{
  const size_t tiles = ((size_t)(end - first) + ELEMENT_TILE - 1) / ELEMENT_TILE;
  const Items  items = {tiles * block->values, ELEMENT_TILE * sizeof(double), &(TileSource){block, first}};

  PetscFunctionBegin;
  set->tile_of = !w->engine && block->tile_of ? block->tile_of + first / ELEMENT_TILE : NULL;
  if (!w->engine) {
    set->tiles = block->tile_of ? block->tiles : ElementBlockValues(block, first);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(WorkspaceAllocate(w, items.count * items.item_bytes, &set->tiles));
  PetscCall(StreamTo(w->engine, (void *)set->tiles, items, CopyTiles, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds all elements to the matrix or to the diagonal blocks, whichever the caller has put into `job`. */
static PetscErrorCode AddBlocks(Workspace *w, const ElementOperator *op, const ElementSet *set, AssembleJob job)
{
  PetscFunctionBegin;
  job.rows = (int32_t)op->nodes.owned;
  job.dimension = op->dimension;
  job.components = op->components;
  for (int b = 0; b < op->blocks; b++) {
    job.kind = op->block[b].kind;
    job.set = set[b];
    PetscCall(
        WorkspaceShow(w, job.kind.table, sizeof(double) * TABLE_ENTRIES(job.kind, op->dimension), &job.kind.table));
    PetscCall(JobRun(w->engine, assemble, &job));
  }
  PetscCall(WorkspaceClear(w));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementSetsAddDiagonal(Engine *engine, const ElementOperator *op, const ElementSet *set, double *blocks)
{
  return AddBlocks(&(Workspace){.engine = engine}, op, set, (AssembleJob){.diagonal = blocks});
}

PetscErrorCode ElementOperatorListNodes(const ElementOperator *op, PetscInt *count, PetscInt **start, PetscInt **node)
{
  const ElementBlock *end = op->block + op->blocks;
  PetscInt           *next;

  PetscFunctionBegin;
  *count = 0;
  for (const ElementBlock *block = op->block; block < end; block++) *count += block->count;
  PetscCall(PetscMalloc2(*count + 1, start, CountNodeEntries(op), node));
  *(next = *start) = 0;
  for (const ElementBlock *block = op->block; block < end; block++) {
    PetscCall(PetscArraycpy(*node + *next, block->node, (size_t)block->count * block->kind.nodes));
    for (PetscInt e = 0; e < block->count; e++, next++) next[1] = next[0] + block->kind.nodes;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePattern(const ElementOperator *op, const bool *wanted, BlockMatrix **matrix)
{
  PetscInt elements, *start, *node;

  PetscFunctionBegin;
  PetscCall(ElementOperatorListNodes(op, &elements, &start, &node));
  PetscCall(BlockMatrixCreatePattern(&op->nodes, op->components, elements, start, node, wanted, matrix));
  PetscCall(PetscFree2(start, node));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementSetsAssemble(Engine *engine, const ElementOperator *op, const ElementSet *set,
                                   const BlockMatrix *sparse, BlockMatrix **matrix)
{
  Workspace   w = {.engine = engine};
  AssembleJob job = {0};

  PetscFunctionBegin;
  if (!*matrix) PetscCall(CreatePattern(op, NULL, matrix));
  PetscCall(BlockMatrixSetValues(engine, sparse, matrix));
  PetscCall(BlockMatrixShow(&w, *matrix, SYMMETRY_NONE, &job.matrix));
  PetscCall(AddBlocks(&w, op, set, job));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementOperatorShow(Workspace *w, const ElementOperator *op, ElementSet **sets)
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(op->blocks + 1, sets));
  for (int b = 0; b < op->blocks; b++) {
    PetscCall(ElementBlockShowNodes(w, &op->block[b], *sets + b));
    PetscCall(ElementBlockShowTiles(w, &op->block[b], 0, op->block[b].count, *sets + b));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementOperatorAssemble(const ElementOperator *op, const bool *wanted, BlockMatrix **matrix)
{
  Workspace   w = {0};
  ElementSet *sets;

  PetscFunctionBegin;
  PetscCall(ElementOperatorShow(&w, op, &sets));
  PetscCall(CreatePattern(op, wanted, matrix));
  PetscCall(ElementSetsAssemble(NULL, op, sets, NULL, matrix));
  PetscCall(PetscFree(sets));
  PetscCall(WorkspaceClear(&w));
  PetscFunctionReturn(PETSC_SUCCESS);
}
