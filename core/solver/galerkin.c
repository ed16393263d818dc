/* The Galerkin product P' A P of block matrices. Each coarse row is formed at once, through its row of P' A, so no
 * intermediate matrix is stored. */
#include "solver/dense.h"
#include "solver/ghost_rows.h"

/* A factor with a row for each local column of what stands to its left. */
typedef struct {
  const BlockMatrix *own;
  GhostRows          ghost;
  Halo               columns; /* of both kinds of row */
} Factor;

struct Galerkin {
  Factor a, p;
};

/* A sparse row of blocks that is being summed. Its arrays have room for every column. */
typedef struct {
  PetscInt  length;
  PetscInt *column;
  PetscInt *place; /* [columns] in this row, or -1 */
  int       block; /* values */
  double   *value; /* zero behind the row */
} Sum;

static PetscErrorCode SumCreate(const Halo *columns, int block, Sum *sum)
{
  const size_t count = (size_t)columns->owned + columns->ghosts + 1;

  PetscFunctionBegin;
  sum->length = 0;
  sum->block = block;
  /* Only the front of the values is ever touched. With calloc, the rest then takes no memory. */
  sum->value = calloc(count * block, sizeof *sum->value);
  PetscCheck(sum->value, PETSC_COMM_SELF, PETSC_ERR_MEM, "out of memory");
  PetscCall(PetscMalloc2(count, &sum->column, count, &sum->place));
  for (size_t j = 0; j < count; j++) sum->place[j] = -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void SumClear(Sum *sum)
{
  for (PetscInt k = 0; k < sum->length; k++) sum->place[sum->column[k]] = -1;
  memset(sum->value, 0, sizeof *sum->value * sum->length * sum->block);
  sum->length = 0;
}

static PetscErrorCode SumDestroy(Sum *sum)
{
  PetscFunctionBegin;
  PetscCall(PetscFree2(sum->column, sum->place));
  free(sum->value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows of one coarse row lie in many short stretches, which the processor does not foresee. */
SPECIALIZED void PrefetchRow(int block, const BlockMatrix *a, PetscInt i)
{
  if (i >= a->rows) return;
  __builtin_prefetch(a->column + a->start[i]);
  for (size_t v = (size_t)a->start[i] * block; v < (size_t)a->start[i + 1] * block; v += 8)
    __builtin_prefetch(a->value + v);
}

/* Adds block' times `right` for each block in row i of a factor. Blocks are inner by height, `right` is inner by width.
 * Sums are kept transposed like this so that their rows have the coarse width, which suits SIMD. */
SPECIALIZED void AddRow(int height, int inner, int width, const Factor *factor, PetscInt i, const double *right,
                        Sum *sum)
{
  const BlockMatrix *own = factor->own;
  const bool         ghost = i >= own->rows;
  const PetscInt    *start = ghost ? factor->ghost.start + (i - own->rows) : own->start + i;
  const PetscInt    *column = ghost ? factor->ghost.column : own->column;
  const double      *value = ghost ? factor->ghost.value : own->value;
  PetscInt *const places = sum->place, *const columns = sum->column;
  double *const sums = sum->value;
  PetscInt      length = sum->length;
  double        held[MAX_BLOCK * MAX_BLOCK];

  memcpy(held, right, sizeof *held * inner * width);
  for (PetscInt k = start[0], end = start[1]; k < end; k++) {
    const PetscInt j = column[k];

    if (places[j] < 0) {
      places[j] = length;
      columns[length++] = j;
    }
    DenseTransposeMultiplyAdd(height, inner, width, value + (size_t)k * inner * height, held,
                              sums + (size_t)places[j] * height * width);
  }
  sum->length = length;
}

/* Leaves the transposed blocks of coarse row `row` in `whole`. */
SPECIALIZED void FormRow(int size, int width, const Galerkin *g, const BlockMatrix *r, PetscInt row, Sum *half,
                         Sum *whole)
{
  for (PetscInt k = r->start[row]; k < r->start[row + 1]; k++) {
    double p[MAX_BLOCK * MAX_BLOCK];

    if (size > 1 && k + 1 < r->start[r->rows]) PrefetchRow(size * size, g->a.own, r->column[k + 1]);
    DenseTranspose(width, size, r->value + (size_t)k * size * width, p);
    AddRow(size, size, width, &g->a, r->column[k], p, half);
  }
  for (PetscInt k = 0; k < half->length; k++)
    AddRow(width, size, width, &g->p, half->column[k], half->value + (size_t)k * size * width, whole);
  SumClear(half);
}

VECTORIZED static void FormAnyRow(const Galerkin *g, const BlockMatrix *r, PetscInt row, Sum *half, Sum *whole)
{
  const int size = r->width, width = r->height;

  if (size == 1 && width == 1) FormRow(1, 1, g, r, row, half, whole);
  else if (size == 3 && width == 6) FormRow(3, 6, g, r, row, half, whole);
  else if (size == 6 && width == 6) FormRow(6, 6, g, r, row, half, whole);
  else if (size == 2 && width == 3) FormRow(2, 3, g, r, row, half, whole);
  else if (size == 3 && width == 3) FormRow(3, 3, g, r, row, half, whole);
  else FormRow(size, width, g, r, row, half, whole);
}

/* Lets the first `count` blocks of a matrix that is being built have room for `needed`. */
static PetscErrorCode Reserve(BlockMatrix *c, size_t count, size_t needed, size_t *room)
{
  const size_t block = (size_t)c->height * c->width;
  PetscInt    *column = c->column;
  double      *value = c->value;

  PetscFunctionBegin;
  if (needed <= *room) PetscFunctionReturn(PETSC_SUCCESS);
  *room = PetscMin(PetscMax(needed, 2 * *room), MOST_ITEMS);
  PetscCall(AllocateLarge(*room * sizeof *column, &c->column));
  PetscCall(AllocateLarge(*room * block * sizeof *value, &c->value));
  PetscCall(PetscArraycpy(c->column, column, count));
  PetscCall(PetscArraycpy(c->value, value, count * block));
  PetscCall(PetscFree(column));
  PetscCall(PetscFree(value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With `first` it also finds the pattern, with global columns. The order of a row's blocks is the same each time. */
static PetscErrorCode FormRows(const Galerkin *g, const BlockMatrix *r, bool first, BlockMatrix *c)
{
  const size_t block = (size_t)c->height * c->width;
  size_t       room = 0, blocks = 0;
  Sum          half, whole;

  PetscFunctionBegin;
  PetscCall(SumCreate(&g->a.columns, r->height * r->width, &half));
  PetscCall(SumCreate(&g->p.columns, (int)block, &whole));
  /* Counting first would take as long as the product of scalars. Few coarse rows are longer than this guess. */
  if (first) PetscCall(Reserve(c, 0, (size_t)c->rows * 48, &room));
  for (PetscInt i = 0; i < c->rows; i++) {
    FormAnyRow(g, r, i, &half, &whole);
    if (first) {
      blocks += whole.length;
      if (blocks > MOST_ITEMS) break;
      PetscCall(Reserve(c, (size_t)c->start[i], blocks, &room));
      c->start[i + 1] = c->start[i] + whole.length;
      for (PetscInt k = 0; k < whole.length; k++)
        c->column[c->start[i] + k] = HaloGlobal(&g->p.columns, whole.column[k]);
    }
    for (PetscInt k = 0; k < whole.length; k++)
      DenseTranspose(c->width, c->height, whole.value + k * block, BlockMatrixBlock(c, c->start[i] + k));
    SumClear(&whole);
  }
  PetscCall(SumDestroy(&half));
  PetscCall(SumDestroy(&whole));
  if (first) PetscCall(BlockMatrixCheckCount(c->layout->comm, (int64_t)blocks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GalerkinMultiply(const BlockMatrix *r, const BlockMatrix *a, const BlockMatrix *p, Galerkin **galerkin,
                                BlockMatrix **c)
{
  const bool first = !*galerkin;

  PetscFunctionBegin;
  if (first) PetscCall(PetscNew(galerkin));
  Galerkin *g = *galerkin;
  if (first) {
    g->a.own = a;
    g->p.own = p;
    PetscCall(GhostRowsFetchPattern(&r->columns, a, &g->a.ghost, &g->a.columns));
    PetscCall(GhostRowsFetchPattern(&g->a.columns, p, &g->p.ghost, &g->p.columns));
    PetscCall(BlockMatrixCreate(r->layout, r->height, r->height, c));
  }
  PetscCall(GhostRowsFetchValues(a, &g->a.ghost));
  PetscCall(GhostRowsFetchValues(p, &g->p.ghost));
  PetscCall(FormRows(g, r, first, *c));
  PetscCall(PetscFree(g->a.ghost.value));
  PetscCall(PetscFree(g->p.ghost.value));
  if (first) PetscCall(BlockMatrixLocalize(*c, r->layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GalerkinDestroy(Galerkin **galerkin)
{
  Galerkin *g = *galerkin;

  PetscFunctionBegin;
  if (!g) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GhostRowsDestroy(&g->a.ghost));
  PetscCall(GhostRowsDestroy(&g->p.ghost));
  PetscCall(HaloDestroy(&g->a.columns));
  PetscCall(HaloDestroy(&g->p.columns));
  PetscCall(PetscFree(*galerkin));
  PetscFunctionReturn(PETSC_SUCCESS);
}
