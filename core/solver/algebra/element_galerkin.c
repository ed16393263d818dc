/* The Galerkin product P' A P of a scalar matrix-free operator, without assembling A. Elements around one node have
 * about the same coarse nodes, so their products are summed in a small dense matrix before they go into the sparse one.
 * Each rank does so in its own numbering, and a product with a matrix of ones then adds up the ranks' parts. */
#include "solver/algebra/element_operator.h"

#include "backend/cpu_setup/element_matrices.h"
#include "solver/algebra/ghost_rows.h"

enum { QUAD = 4 };

typedef struct {
  const ElementOperator *op;
  const BlockMatrix     *p;
  BlockMatrix           *ghost;   /* the rows of p for the ghosts of op */
  Halo                   columns; /* of both */

  /* The elements that this rank counts, in patches. Each block has its own. */
  PetscInt *first_patch; /* [blocks + 1] */
  PetscInt *start;       /* [patches + 1] into element */
  PetscInt *element;
  PetscInt *column_start, *column; /* [patches + 1] into the patches' coarse nodes */
  PetscInt  longest, widest;       /* bounds on the fine and on the coarse nodes of a patch */
} Product;

typedef struct {
  PetscInt        length;
  const PetscInt *column;
  const double   *value;
} Row;

static inline Row RowOf(const Product *g, PetscInt node)
{
  const BlockMatrix *p = node < g->p->rows ? g->p : g->ghost;
  const PetscInt    *start = p->start + (node < g->p->rows ? node : node - g->p->rows);

  return (Row){start[1] - start[0], p->column + start[0], p->value + start[0]};
}

/* The element's node with the longest row, or -1 if another rank counts the element. */
static PetscInt CentreOf(const Product *g, int nodes, const PetscInt *node)
{
  PetscInt centre = -1, longest = 0, last = 0;

  for (int a = 0; a < nodes; a++) {
    const PetscInt length = RowOf(g, node[a]).length;

    centre = length > longest ? node[a] : centre;
    longest = PetscMax(longest, length);
    last = PetscMax(last, node[a]);
  }
  return last < g->p->rows || ElementLowestNode(g->op, nodes, node) < g->p->rows ? centre : -1;
}

/* Appends the patches of a block. `next` has room for the nodes and one more. */
static PetscErrorCode SortBlock(Product *g, int b, PetscInt *next)
{
  const ElementBlock *block = &g->op->block[b];
  const PetscInt      nodes = g->op->nodes.owned + g->op->nodes.ghosts;
  PetscInt           *centre, patch = g->first_patch[b];

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(block->count + 1, &centre));
  PetscCall(PetscArrayzero(next, nodes + 1));
  for (PetscInt e = 0; e < block->count; e++) {
    centre[e] = CentreOf(g, block->kind.nodes, block->node + (size_t)e * block->kind.nodes);
    next[centre[e] + 1]++;
  }
  for (PetscInt i = 1; i <= nodes; i++) {
    if (!next[i]) continue;
    g->start[patch + 1] = g->start[patch] + next[i];
    g->longest = PetscMax(g->longest, next[i] * block->kind.nodes);
    next[i] = g->start[patch++];
  }
  for (PetscInt e = 0; e < block->count; e++)
    if (centre[e] >= 0) g->element[next[centre[e] + 1]++] = e;
  g->first_patch[b + 1] = patch;
  PetscCall(PetscFree(centre));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindPatches(Product *g)
{
  size_t    elements = 0;
  PetscInt *next;

  PetscFunctionBegin;
  for (int b = 0; b < g->op->blocks; b++) elements += (size_t)g->op->block[b].count;
  PetscCall(PetscMalloc4(g->op->blocks + 1, &g->first_patch, elements + 1, &g->start, elements + 1, &g->element,
                         elements + 1, &g->column_start));
  g->first_patch[0] = g->start[0] = g->column_start[0] = 0;
  PetscCall(PetscMalloc1(g->op->nodes.owned + g->op->nodes.ghosts + 1, &next));
  for (int b = 0; b < g->op->blocks; b++) PetscCall(SortBlock(g, b, next));
  PetscCall(PetscFree(next));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The fine nodes of one patch. */
typedef struct {
  PetscInt  count;
  PetscInt *node;
  PetscInt *slot; /* [nodes and ghosts] a node's index in `node`, if that entry agrees */
} Members;

static PetscErrorCode MembersCreate(const Product *g, Members *m)
{
  const PetscInt nodes = g->op->nodes.owned + g->op->nodes.ghosts;

  return PetscCalloc2(g->longest, &m->node, nodes + 1, &m->slot);
}

static inline void ListMembers(const Product *g, const ElementBlock *block, PetscInt patch, Members *m)
{
  const int nodes = block->kind.nodes;
  PetscInt  count = 0, *restrict list = m->node, *restrict slot = m->slot;

  for (PetscInt k = g->start[patch], end = g->start[patch + 1]; k < end; k++)
    for (const PetscInt *i = block->node + (size_t)g->element[k] * nodes, *last = i + nodes; i < last; i++)
      if (slot[*i] >= count || list[slot[*i]] != *i) list[slot[*i] = count++] = *i;
  m->count = count;
}

/* Lists a patch's coarse nodes, and returns their number. `seen` never holds `mark` on entry. */
static PetscInt ListColumns(const Product *g, const Members *m, PetscInt mark, PetscInt *restrict seen,
                            PetscInt *restrict list)
{
  PetscInt count = 0;

  for (PetscInt a = 0; a < m->count; a++) {
    const Row row = RowOf(g, m->node[a]);

    for (const PetscInt *j = row.column; j < row.column + row.length; j++)
      if (seen[*j] != mark) seen[list[count++] = *j] = mark;
  }
  return count;
}

static PetscErrorCode FindColumns(Product *g, Members *m)
{
  const PetscInt columns = g->columns.owned + g->columns.ghosts;
  PetscInt      *seen, *list, *room;
  PetscSegBuffer all;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(columns + 1, &seen, columns + 1, &list));
  PetscCall(PetscSegBufferCreate(sizeof *list, 8 * (size_t)g->first_patch[g->op->blocks] + 1, &all));
  for (int b = 0; b < g->op->blocks; b++)
    for (PetscInt patch = g->first_patch[b]; patch < g->first_patch[b + 1]; patch++) {
      ListMembers(g, &g->op->block[b], patch, m);
      const PetscInt count = ListColumns(g, m, patch + 1, seen, list);

      PetscCall(PetscSegBufferGet(all, (size_t)count, &room));
      PetscCall(PetscArraycpy(room, list, count));
      g->column_start[patch + 1] = g->column_start[patch] + count;
      g->widest = PetscMax(g->widest, count);
    }
  PetscCall(PetscSegBufferExtractAlloc(all, &g->column));
  PetscCall(PetscSegBufferDestroy(&all));
  PetscCall(PetscFree2(seen, list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rows of the dense matrices are a whole number of quads apart. */
typedef struct {
  Members         *members;
  PetscInt        *place; /* [columns] each one's index in the patch, or -1 */
  double          *tile;  /* the values of some of its elements */
  ElementMatrices *matrices;
  double          *p, *ap; /* the members' rows of P, and of the patch's part of A P */
  double          *sum;    /* the patch's matrix */
} Dense;

SPECIALIZED void AddElement(int nodes, int pitch, const PetscInt *node, const double *matrix, const Dense *d)
{
  for (int j = 0; j < pitch; j += QUAD) {
    DenseQuad p[BACKEND_MAX_NODES];

    for (int b = 0; b < nodes; b++) p[b] = *(const DenseQuad *)(d->p + d->members->slot[node[b]] * pitch + j);
    for (int a = 0; a < nodes; a++) {
      DenseQuad *to = (DenseQuad *)(d->ap + d->members->slot[node[a]] * pitch + j), sum = *to;

      for (int b = 0; b < nodes; b++) sum += matrix[(a * nodes + b) * ELEMENT_TILE] * p[b];
      *to = sum;
    }
  }
}

SPECIALIZED void MultiplyPatch(int nodes, int pitch, const Product *g, const ElementBlock *block, PetscInt patch,
                               const Dense *d)
{
  const Members *m = d->members;

  memset(d->p, 0, sizeof *d->p * m->count * pitch);
  memset(d->ap, 0, sizeof *d->ap * m->count * pitch);
  memset(d->sum, 0, sizeof *d->sum * pitch * pitch);
  for (PetscInt a = 0; a < m->count; a++) {
    const Row row = RowOf(g, m->node[a]);

    for (PetscInt k = 0; k < row.length; k++) d->p[a * pitch + d->place[row.column[k]]] = row.value[k];
  }
  for (PetscInt first = g->start[patch]; first < g->start[patch + 1]; first += ELEMENT_TILE) {
    const int count = (int)PetscMin(ELEMENT_TILE, g->start[patch + 1] - first);

    for (int l = 0; l < count; l++) {
      const double *from = ElementBlockValues(block, g->element[first + l]);

      for (size_t v = 0; v < block->values; v++) d->tile[v * ELEMENT_TILE + l] = from[v * ELEMENT_TILE];
    }
    ElementMatricesCompute(d->matrices, count, d->tile);
    for (int l = 0; l < count; l++)
      AddElement(nodes, pitch, block->node + (size_t)g->element[first + l] * nodes, d->matrices->entry + l, d);
  }
  for (int i = 0; i < pitch; i += QUAD)
    DenseStridedMultiplyAdd(QUAD, (int)m->count, pitch, d->p + i, 1, (size_t)pitch, d->ap, d->sum + i * pitch);
}

VECTORIZED static void SumPatch(const Product *g, const ElementBlock *block, PetscInt patch, int pitch, const Dense *d)
{
  ListMembers(g, block, patch, d->members);
  if (block->kind.nodes == 8 && pitch == 8) MultiplyPatch(8, 8, g, block, patch, d);
  else if (block->kind.nodes == 4 && pitch == 4) MultiplyPatch(4, 4, g, block, patch, d);
  else MultiplyPatch(block->kind.nodes, pitch, g, block, patch, d);
}

static int Pitch(PetscInt columns)
{
  return (int)(columns + QUAD - 1) / QUAD * QUAD;
}

static void AddPatch(const Product *g, const ElementBlock *block, PetscInt patch, const Dense *d, BlockMatrix *c)
{
  const PetscInt *column = g->column + g->column_start[patch];
  const PetscInt  count = g->column_start[patch + 1] - g->column_start[patch];
  const int       pitch = Pitch(count);

  for (PetscInt i = 0; i < count; i++) d->place[column[i]] = i;
  SumPatch(g, block, patch, pitch, d);
  for (PetscInt i = 0; i < count; i++)
    for (PetscInt k = c->start[column[i]]; k < c->start[column[i] + 1]; k++)
      if (d->place[c->column[k]] >= 0) c->value[k] += d->sum[i * pitch + d->place[c->column[k]]];
  for (PetscInt i = 0; i < count; i++) d->place[column[i]] = -1;
}

static PetscErrorCode AddPatches(const Product *g, Members *members, BlockMatrix *c)
{
  const size_t pitch = (size_t)Pitch(g->widest), rows = g->longest * pitch;
  size_t       values = 0;
  Dense        d = {.members = members};

  PetscFunctionBegin;
  for (int b = 0; b < g->op->blocks; b++) values = PetscMax(values, g->op->block[b].values);
  PetscCall(PetscCalloc6(c->rows + 1, &d.place, values * ELEMENT_TILE, &d.tile, 1, &d.matrices, rows, &d.p, rows, &d.ap,
                         pitch * pitch, &d.sum));
  for (PetscInt j = 0; j < c->rows; j++) d.place[j] = -1;
  for (int b = 0; b < g->op->blocks; b++) {
    ElementMatricesSetKind(d.matrices, g->op->dimension, &g->op->block[b].kind);
    for (PetscInt patch = g->first_patch[b]; patch < g->first_patch[b + 1]; patch++)
      AddPatch(g, &g->op->block[b], patch, &d, c);
  }
  PetscCall(PetscFree6(d.place, d.tile, d.matrices, d.p, d.ap, d.sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `parts` has each rank's matrix on its diagonal, numbered by that rank's halo. */
static PetscErrorCode AddUpParts(const Halo *columns, const BlockMatrix *parts, BlockMatrix **c)
{
  BlockMatrix *ones, *transpose;

  PetscFunctionBegin;
  PetscCall(BlockMatrixCreate(parts->layout, 1, 1, &ones));
  for (PetscInt i = 0; i < ones->rows; i++) ones->start[i + 1] = 1;
  PetscCall(BlockMatrixAllocate(ones));
  for (PetscInt i = 0; i < ones->rows; i++) ones->column[i] = HaloGlobal(columns, i), ones->value[i] = 1;
  PetscCall(BlockMatrixLocalize(ones, columns->layout));
  PetscCall(BlockMatrixTranspose(ones, &transpose));
  PetscCall(GalerkinMultiply(transpose, parts, ones, c));
  PetscCall(BlockMatrixDestroy(&transpose));
  PetscCall(BlockMatrixDestroy(&ones));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementOperatorRestrict(const ElementOperator *op, const BlockMatrix *p, BlockMatrix **c)
{
  Product      g = {op, p, .longest = 1, .widest = 1};
  Halo         own = {0};
  Members      members;
  BlockMatrix *parts;

  PetscFunctionBegin;
  PetscCall(GhostRowsFetch(&op->nodes, p, &g.ghost, &g.columns));
  PetscCall(FindPatches(&g));
  PetscCall(MembersCreate(&g, &members));
  PetscCall(FindColumns(&g, &members));
  own.owned = g.columns.owned + g.columns.ghosts;
  PetscCall(LayoutCreate(p->comm, own.owned, &own.layout));
  PetscCall(BlockMatrixCreateOfCliques(&own, 1, g.first_patch[op->blocks], g.column_start, g.column, &parts));
  PetscCall(AddPatches(&g, &members, parts));
  PetscCall(PetscFree2(members.node, members.slot));
  PetscCall(PetscFree4(g.first_patch, g.start, g.element, g.column_start));
  PetscCall(PetscFree(g.column));
  *c = NULL;
  PetscCall(AddUpParts(&g.columns, parts, c));
  PetscCall(BlockMatrixDestroy(&parts));
  PetscCall(PetscLayoutDestroy(&own.layout));
  PetscCall(BlockMatrixDestroy(&g.ghost));
  PetscCall(HaloDestroy(&g.columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}
