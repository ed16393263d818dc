/* The Galerkin product P' A P of a scalar matrix-free operator, without assembling A. The elements around a node with a
 * long row of P have about the same coarse nodes. They form a patch, whose product is a small dense matrix. Each rank
 * assembles those in its own numbering, and a product with a matrix of ones then adds up the ranks' parts. */
#include "solver/algebra/element_operator.h"

#include "backend/cpu_setup/element_matrices.h"
#include "solver/algebra/ghost_rows.h"

enum { QUAD = 4 };
typedef int64_t QuadMask __attribute__((vector_size(sizeof(DenseQuad))));

typedef struct {
  const ElementOperator *op;
  const BlockMatrix     *p;
  BlockMatrix           *ghost;   /* the rows of p for the ghosts of op */
  Halo                   columns; /* of both */
} Factors;

typedef struct {
  PetscInt        length;
  const PetscInt *column;
  const double   *value;
} Row;

static inline Row RowOf(const Factors *f, PetscInt node)
{
  const BlockMatrix *p = node < f->p->rows ? f->p : f->ghost;
  const PetscInt    *start = p->start + (node < f->p->rows ? node : node - f->p->rows);

  return (Row){start[1] - start[0], p->column + start[0], p->value + start[0]};
}

/* ---- One patch ---- */

/* A patch has at most a tile's elements. Their lists of nodes name a node several times, and the last of these places
 * stands for it. */
enum { PLACES = ELEMENT_TILE * BACKEND_MAX_NODES };

typedef struct {
  const Factors      *factors;
  const ElementBlock *block;
  PetscInt            centre, element[ELEMENT_TILE];
  int                 elements;

  PetscInt  node[PLACES];   /* the distinct ones */
  uint8_t   member[PLACES]; /* each place's index among them */
  int       members;
  uint8_t  *last;            /* [nodes and ghosts] */
  PetscInt *column, columns; /* the coarse nodes */
  bool     *listed;          /* [all columns] false between patches */

  double         *tile; /* the values that `matrices` is of */
  ElementMatrices matrices;
  /* The members' rows of P and of A P, and the product. Their rows are a whole number of quads apart. */
  double *p, *ap, *sum;
  int     room; /* for that pitch */
} Patch;

static int Pitch(PetscInt columns)
{
  return (int)(columns + QUAD - 1) / QUAD * QUAD;
}

/* Stores and loads come in separate loops, so that no load waits for the address of a store. */
SPECIALIZED void ListMembers(int nodes, Patch *patch)
{
  const int size = patch->elements * nodes;
  uint8_t  *last = patch->last, found[PLACES], index[PLACES];
  PetscInt  node[PLACES];
  int       members = 0;

  for (int l = 0; l < patch->elements; l++)
    memcpy(node + l * nodes, patch->block->node + (size_t)patch->element[l] * nodes, nodes * sizeof *node);
  /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): the copies have filled `size` places */
  for (int k = 0; k < size; k++) last[node[k]] = (uint8_t)k;
  for (int k = 0; k < size; k++) found[k] = last[node[k]];
  for (int k = 0; k < size; k++) {
    index[k] = (uint8_t)members;
    patch->node[members] = node[k];
    members += found[k] == k;
  }
  for (int k = 0; k < size; k++) patch->member[k] = index[found[k]];
  patch->members = members;
}

static void ListAllColumns(Patch *patch)
{
  patch->columns = 0;
  for (int a = 0; a < patch->members; a++) {
    const Row row = RowOf(patch->factors, patch->node[a]);

    for (const PetscInt *j = row.column; j < row.column + row.length; j++)
      if (!patch->listed[*j]) patch->listed[patch->column[patch->columns++] = *j] = true;
  }
  for (PetscInt k = 0; k < patch->columns; k++) patch->listed[patch->column[k]] = false;
}

/* Fills in the dense rows of P, and returns whether the patch's columns have sufficed. */
SPECIALIZED bool ExpandRows(int pitch, Patch *patch)
{
  enum { QUADS = 2 };
  DenseQuad hits = {0};
  int64_t   entries = 0;

  for (int first = 0; first < pitch; first += QUADS * QUAD) {
    double number[QUADS * QUAD];

    for (int j = 0; j < QUADS * QUAD; j++)
      number[j] = first + j < patch->columns ? (double)patch->column[first + j] : -1;
    for (int a = 0; a < patch->members; a++) {
      const Row row = RowOf(patch->factors, patch->node[a]);
      DenseQuad dense[QUADS] = {0};

      entries += first ? 0 : row.length;
      for (PetscInt k = 0; k < row.length; k++)
        for (int q = 0; q < QUADS; q++) {
          const QuadMask same = ((const DenseQuad *)number)[q] == (double)row.column[k];

          dense[q] += (DenseQuad)(same & (QuadMask)(row.value[k] - (DenseQuad){0}));
          hits += (DenseQuad)(same & (QuadMask)(DenseQuad){1, 1, 1, 1});
        }
      for (int q = 0; q < QUADS && first + q * QUAD < pitch; q++)
        *(DenseQuad *)(patch->p + a * pitch + first + q * QUAD) = dense[q];
    }
  }
  return hits[0] + hits[1] + hits[2] + hits[3] == (double)entries;
}

/* The matrices are kept while the values repeat, as on a regular mesh. */
static inline void FindMatrices(Patch *patch)
{
  bool changed = false;

  for (int l = 0; l < patch->elements; l++) {
    const double *from = ElementBlockValues(patch->block, patch->element[l]);

    for (size_t k = 0; k < patch->block->values * ELEMENT_TILE; k += ELEMENT_TILE) {
      changed |= patch->tile[k + l] != from[k];
      patch->tile[k + l] = from[k];
    }
  }
  if (changed) ElementMatricesCompute(&patch->matrices, ELEMENT_TILE, patch->tile);
}

SPECIALIZED void AddElement(int nodes, int pitch, int l, Patch *patch)
{
  const double *matrix = patch->matrices.entry + l, *p = patch->p;
  double       *ap = patch->ap;
  int           row[BACKEND_MAX_NODES];

  for (int a = 0; a < nodes; a++) row[a] = patch->member[l * nodes + a] * pitch;
  for (int j = 0; j < pitch; j += QUAD) {
    DenseQuad sum[BACKEND_MAX_NODES];

    for (int a = 0; a < nodes; a++) sum[a] = *(DenseQuad *)(ap + row[a] + j);
    for (int b = 0; b < nodes; b++)
      for (int a = 0; a < nodes; a++)
        sum[a] += matrix[(b * nodes + a) * ELEMENT_TILE] * *(const DenseQuad *)(p + row[b] + j);
    for (int a = 0; a < nodes; a++) *(DenseQuad *)(ap + row[a] + j) = sum[a];
  }
}

/* Returns false if the patch needs more columns. */
SPECIALIZED bool Multiply(int nodes, int pitch, Patch *patch)
{
  ListMembers(nodes, patch);
  if (!ExpandRows(pitch, patch)) return false;
  FindMatrices(patch);
  memset(patch->ap, 0, sizeof *patch->ap * patch->members * pitch);
  for (int l = 0; l < patch->elements; l++) AddElement(nodes, pitch, l, patch);
  for (int i = 0; i < pitch; i += QUAD)
    for (int j = 0; j <= i; j += QUAD) {
      DenseQuad sum[QUAD] = {0};

      for (int a = 0; a < patch->members; a++)
        for (int r = 0; r < QUAD; r++)
          sum[r] += patch->p[a * pitch + i + r] * *(const DenseQuad *)(patch->ap + a * pitch + j);
      for (int r = 0; r < QUAD; r++) *(DenseQuad *)(patch->sum + (i + r) * pitch + j) = sum[r];
    }
  return true;
}

VECTORIZED static bool MultiplyAny(int pitch, Patch *patch)
{
  const int nodes = patch->block->kind.nodes;

  if (nodes == 8 && pitch == 8) return Multiply(8, 8, patch);
  return nodes == 4 && pitch == 4 ? Multiply(4, 4, patch) : Multiply(nodes, pitch, patch);
}

/* The centre's own columns are tried first. */
static PetscErrorCode PatchMultiply(Patch *patch)
{
  const Row centre = RowOf(patch->factors, patch->centre);

  PetscFunctionBegin;
  memcpy(patch->column, centre.column, (patch->columns = centre.length) * sizeof *patch->column);
  for (;; ListAllColumns(patch)) {
    const int pitch = Pitch(patch->columns);

    if (pitch > patch->room) {
      PetscCall(PetscFree3(patch->p, patch->ap, patch->sum));
      PetscCall(PetscMalloc3(PLACES * pitch, &patch->p, PLACES * pitch, &patch->ap, pitch * pitch, &patch->sum));
      patch->room = pitch;
    }
    if (MultiplyAny(pitch, patch)) PetscFunctionReturn(PETSC_SUCCESS);
  }
}

/* ---- All patches ---- */

/* The patches' coarse nodes as cliques, and the lower triangles of their matrices, row after row. */
typedef struct {
  PetscInt count, *start, *column;
  double  *value;
  size_t   values, room; /* the latter is of both `column` and `value` */
} Products;

static PetscErrorCode Append(const Patch *patch, Products *all)
{
  const size_t columns = (size_t)patch->columns, needed = all->values + columns * (columns + 1) / 2;

  PetscFunctionBegin;
  if (needed > all->room) {
    all->room = 2 * needed;
    PetscCall(PetscRealloc(all->room * sizeof *all->column, &all->column));
    PetscCall(PetscRealloc(all->room * sizeof *all->value, &all->value));
  }
  memcpy(all->column + all->start[all->count], patch->column, columns * sizeof *all->column);
  all->start[all->count + 1] = all->start[all->count] + patch->columns;
  all->count++;
  double *to = all->value + all->values;
  for (size_t i = 0, pitch = (size_t)Pitch(patch->columns); i < columns; i++)
    for (size_t j = 0; j <= i; j++) *to++ = patch->sum[i * pitch + j];
  all->values = needed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The element's node with the longest row, or -1 if another rank counts the element. */
static PetscInt CentreOf(const Factors *f, int nodes, const PetscInt *node)
{
  PetscInt centre = -1, longest = 0, last = 0;

  for (int a = 0; a < nodes; a++) {
    const PetscInt length = RowOf(f, node[a]).length;

    centre = length > longest ? node[a] : centre;
    longest = PetscMax(longest, length);
    last = PetscMax(last, node[a]);
  }
  return last < f->p->rows || ElementLowestNode(f->op, nodes, node) < f->p->rows ? centre : -1;
}

static PetscErrorCode MultiplyBlock(const ElementBlock *block, Patch *patch, Products *all)
{
  const Factors *f = patch->factors;
  const PetscInt nodes = f->op->nodes.owned + f->op->nodes.ghosts;
  PetscInt      *first, *next; /* lists of each centre's elements, which are numbered from one */

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(nodes + 1, &first, block->count + 1, &next, block->values * ELEMENT_TILE, &patch->tile));
  for (PetscInt e = 0; e < block->count; e++)
    next[e + 1] = CentreOf(f, block->kind.nodes, block->node + (size_t)e * block->kind.nodes) + 1;
  for (PetscInt e = block->count; e > 0; e--) {
    PetscInt *list = first + next[e];

    next[e] = *list, *list = e;
  }
  patch->block = block;
  ElementMatricesSetKind(&patch->matrices, f->op->dimension, &block->kind);
  ElementMatricesCompute(&patch->matrices, ELEMENT_TILE, patch->tile);
  for (patch->centre = 0; patch->centre < nodes; patch->centre++)
    for (PetscInt e = first[patch->centre + 1]; e;) {
      for (patch->elements = 0; e && patch->elements < ELEMENT_TILE; e = next[e])
        patch->element[patch->elements++] = e - 1;
      PetscCall(PatchMultiply(patch));
      PetscCall(Append(patch, all));
    }
  PetscCall(PetscFree3(first, next, patch->tile));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyBlocks(const Factors *f, Products *all)
{
  const PetscInt columns = f->columns.owned + f->columns.ghosts;
  size_t         elements = 0;
  Patch         *patch;

  PetscFunctionBegin;
  for (int b = 0; b < f->op->blocks; b++) elements += (size_t)f->op->block[b].count;
  *all = (Products){.room = 6 * elements + 1};
  PetscCall(PetscMalloc1(elements + 1, &all->start));
  PetscCall(PetscMalloc1(all->room, &all->column));
  PetscCall(AllocateLarge(all->room * sizeof *all->value, &all->value));
  all->start[0] = 0;
  PetscCall(PetscNew(&patch));
  patch->factors = f;
  PetscCall(PetscCalloc3(f->op->nodes.owned + f->op->nodes.ghosts + 1, &patch->last, columns + 1, &patch->column,
                         columns + 1, &patch->listed));
  for (int b = 0; b < f->op->blocks; b++) PetscCall(MultiplyBlock(&f->op->block[b], patch, all));
  PetscCall(PetscFree3(patch->p, patch->ap, patch->sum));
  PetscCall(PetscFree3(patch->last, patch->column, patch->listed));
  PetscCall(PetscFree(patch));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Row by row, so that a row's columns need no search. Frees the products. */
static PetscErrorCode Assemble(const Halo *own, Products *all, BlockMatrix **matrix)
{
  Membership in;
  size_t    *first;
  double    *sum;

  PetscFunctionBegin;
  PetscCall(BlockMatrixCreatePattern(own, 1, all->count, all->start, all->column, NULL, matrix));
  PetscCall(MembershipCreate(own->owned, all->count, all->start, all->column, NULL, &in));
  PetscCall(PetscCalloc2(all->count + 1, &first, own->owned + 1, &sum));
  for (PetscInt k = 0; k < all->count; k++)
    first[k + 1] = first[k] + VOIGT_SIZE((size_t)(all->start[k + 1] - all->start[k]));
  BlockMatrix *c = *matrix;
  for (PetscInt row = 0; row < c->rows; row++) {
    for (const PetscInt *k = in.clique + in.start[row]; k < in.clique + in.start[row + 1]; k++) {
      const PetscInt *column = all->column + all->start[*k], count = all->start[*k + 1] - all->start[*k];
      const double   *triangle = all->value + first[*k];
      PetscInt        i = 0;

      for (PetscInt j = 0; j < count; j++) i = column[j] == row ? j : i;
      for (PetscInt j = 0; j < count; j++) sum[column[j]] += triangle[VOIGT_SIZE(PetscMax(i, j)) + PetscMin(i, j)];
    }
    for (PetscInt k = c->start[row]; k < c->start[row + 1]; k++) c->value[k] = sum[c->column[k]];
    for (PetscInt k = c->start[row]; k < c->start[row + 1]; k++) sum[c->column[k]] = 0;
  }
  PetscCall(PetscFree2(first, sum));
  PetscCall(MembershipDestroy(&in));
  PetscCall(PetscFree(all->start));
  PetscCall(PetscFree(all->column));
  PetscCall(PetscFree(all->value));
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
  Factors      f = {op, p, .ghost = NULL};
  Halo         own = {0};
  Products     all;
  BlockMatrix *parts;

  PetscFunctionBegin;
  PetscCall(GhostRowsFetch(&op->nodes, p, &f.ghost, &f.columns));
  PetscCall(MultiplyBlocks(&f, &all));
  own.owned = f.columns.owned + f.columns.ghosts;
  PetscCall(LayoutCreate(p->comm, own.owned, &own.layout));
  PetscCall(Assemble(&own, &all, &parts));
  *c = NULL;
  PetscCall(AddUpParts(&f.columns, parts, c));
  PetscCall(BlockMatrixDestroy(&parts));
  PetscCall(PetscLayoutDestroy(&own.layout));
  PetscCall(BlockMatrixDestroy(&f.ghost));
  PetscCall(HaloDestroy(&f.columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}
