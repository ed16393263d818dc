/* The entries of a matrix-free operator: its diagonal, or all of them. */
#include "solver/algebra/element_operator.h"

#include "solver/algebra/residence.h"

PetscErrorCode ElementBlockAllocate(ElementBlock *block)
{
  const size_t line = ELEMENT_TILE * sizeof(double), tile = block->values * line;
  const size_t full = (size_t)block->count / ELEMENT_TILE;

  PetscFunctionBegin;
  PetscCall(AllocateLarge((size_t)block->count * block->kind.nodes * sizeof *block->node, &block->node));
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
  PetscCall(PetscFree(block->node));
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

    block->node = next;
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
  return WorkspaceShowIndices(w, block->node, (size_t)block->count * block->kind.nodes, &set->node);
}

PetscErrorCode ElementBlockShowTiles(Workspace *w, const ElementBlock *block, PetscInt first, PetscInt end,
                                     const double **tiles)
{
  const size_t padded = ((size_t)(end - first) + ELEMENT_TILE - 1) / ELEMENT_TILE * ELEMENT_TILE;

  return WorkspaceShow(w, ElementBlockValues(block, first), padded * block->values * sizeof **tiles, tiles);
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
    PetscCall(ElementBlockShowTiles(w, &op->block[b], 0, op->block[b].count, &(*sets)[b].tiles));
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
