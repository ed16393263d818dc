/* The Galerkin product P' A P of distributed block matrices: its pattern, and what the ranks send each other. The back
 * end does the arithmetic. A rank multiplies only its own rows of A, and sends their contributions to other ranks'
 * coarse rows to those ranks. Fetching rows of A instead would bring each rank most of a small level. */
#include "solver/algebra/ghost_rows.h"
#include "solver/algebra/residence.h"

typedef struct {
  const BlockMatrix *a, *p;
  const BlockMatrix *q;        /* the transpose of the left factor */
  BlockMatrix       *ghost;    /* the rows of p for the ghost columns of a */
  BlockMatrix       *received; /* other ranks' contributions to the coarse rows; NULL until they have arrived */
  Halo               columns;  /* the product's halo, which numbers the columns of p, ghost and received */
  Workspace          w;
  GalerkinJob        job; /* has a, p and ghost, which the products for owned and for ghost rows share */
} Galerkin;

/* A coarse matrix while its rows are formed, with columns as in the product's halo. */
typedef struct {
  BlockMatrix   *c;
  size_t         block; /* values per block that the host keeps; 0 if it makes only the pattern */
  size_t         room, blocks;
  PetscErrorCode status;
} Result;

/* Grows the result's arrays to at least `needed` blocks, and keeps the first `count`. */
static PetscErrorCode Reserve(Result *result, size_t count, size_t needed)
{
  BlockMatrix *c = result->c;
  PetscInt    *column = c->column;
  double      *value = c->value;

  PetscFunctionBegin;
  if (needed <= result->room) PetscFunctionReturn(PETSC_SUCCESS);
  result->room = PetscMin(PetscMax(needed, 2 * result->room), MOST_ITEMS);
  PetscCall(AllocateLarge(result->room * sizeof *column, &c->column));
  PetscCall(AllocateLarge((result->room * result->block + 1) * sizeof *value, &c->value));
  PetscCall(PetscArraycpy(c->column, column, count));
  PetscCall(PetscArraycpy(c->value, value, count * result->block));
  PetscCall(PetscFree(column));
  PetscCall(PetscFree(value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double *AppendRow(void *context, int32_t row, int32_t length, const int32_t *column)
{
  Result      *result = context;
  BlockMatrix *c = result->c;

  result->blocks += (size_t)length;
  if (result->blocks > MOST_ITEMS) return NULL;
  result->status = Reserve(result, (size_t)c->start[row], result->blocks);
  if (result->status) return NULL;
  c->start[row + 1] = (PetscInt)result->blocks;
  for (int32_t k = 0; k < length; k++) c->column[c->start[row] + k] = column[k];
  return c->value + c->start[row] * result->block;
}

/* A set of columns that is being collected for one row. */
typedef struct {
  int32_t *list, *row; /* row[j] is one plus the last row whose list has column j */
} ColumnSet;

/* Adds the columns in row i of a to the first `length` of the set, without a branch. Returns the new length. */
static inline int32_t AddColumns(const BlockMatrix *a, PetscInt i, int32_t mark, ColumnSet set, int32_t length)
{
  const PetscInt *column = a->column;

  for (PetscInt k = a->start[i], end = a->start[i + 1]; k < end; k++) {
    const int32_t j = (int32_t)column[k];

    set.list[length] = j;
    length += set.row[j] != mark;
    set.row[j] = mark;
  }
  return length;
}

static PetscErrorCode FindPattern(const Galerkin *g, const BlockMatrix *r, Result *result)
{
  const PetscInt rows = g->a->rows, fine = g->job.a.columns + 1, coarse = g->job.columns + 1;
  ColumnSet      half, whole;

  PetscFunctionBegin;
  if (r->rows == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc4(fine, &half.list, fine, &half.row, coarse, &whole.list, coarse, &whole.row));
  for (int32_t i = 0; i < r->rows; i++) {
    int32_t middle = 0, length = 0;

    for (PetscInt k = r->start[i]; k < r->start[i + 1]; k++)
      if (r->column[k] < rows) middle = AddColumns(g->a, r->column[k], i + 1, half, middle);
    for (const int32_t *j = half.list; j < half.list + middle; j++)
      length = *j < rows ? AddColumns(g->p, *j, i + 1, whole, length)
                         : AddColumns(g->ghost, *j - rows, i + 1, whole, length);
    if (g->received) length = AddColumns(g->received, i, i + 1, whole, length);
    if (!AppendRow(result, i, length, whole.list)) break;
  }
  PetscCall(PetscFree4(half.list, half.row, whole.list, whole.row));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives c its pattern. Without a device, the same pass computes the values too. */
static PetscErrorCode FormRows(Galerkin *g, const BlockMatrix *r, BlockMatrix *c)
{
  Result      result = {.c = c, .block = g->w.engine ? 0 : (size_t)c->height * c->width};
  GalerkinJob job = g->job;

  PetscFunctionBegin;
  /* Counting first would take as long as the product of scalars. Few coarse rows are longer than this guess. */
  PetscCall(Reserve(&result, 0, (size_t)c->rows * 64));
  if (g->w.engine) PetscCall(FindPattern(g, r, &result));
  else {
    PetscCall(BlockMatrixShow(&g->w, r, SYMMETRY_NONE, &job.r));
    job.c = (SparseRows){.rows = job.r.rows, .height = c->height, .width = c->width};
    job.sink = AppendRow;
    job.context = &result;
    PetscCall(JobRun(NULL, galerkin, &job));
  }
  PetscCall(result.status);
  PetscCall(BlockMatrixCheckCount(c->comm, (int64_t)result.blocks));
  if (!result.room) PetscFunctionReturn(PETSC_SUCCESS);
  PagesReturn(c->column + result.blocks, (result.room - result.blocks) * sizeof *c->column);
  PagesReturn(c->value + result.blocks * result.block, (result.room - result.blocks) * result.block * sizeof *c->value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void MakeColumnsGlobal(const Galerkin *g, BlockMatrix *c)
{
  for (PetscInt k = 0; k < c->start[c->rows]; k++) c->column[k] = HaloGlobal(&g->columns, c->column[k]);
}

/* Sets map[j] to the number that local column j of the halo `own` has in the product's halo, which has them all. */
static PetscErrorCode MapColumns(const Galerkin *g, const Halo *own, PetscInt *map)
{
  const Halo *all = &g->columns;
  PetscInt   *global, *local;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(all->ghosts, &global, all->ghosts, &local));
  PetscCall(PetscArraycpy(global, all->global, all->ghosts));
  for (PetscInt k = 0; k < all->ghosts; k++) local[k] = all->owned + k;
  PetscCall(PetscSortIntWithArray(all->ghosts, global, local));
  for (PetscInt j = 0; j < own->owned; j++) map[j] = j;
  for (PetscInt k = 0, place; k < own->ghosts; k++) {
    PetscCall(PetscFindInt(own->global[k], all->ghosts, global, &place));
    map[own->owned + k] = local[place];
  }
  PetscCall(PetscFree2(global, local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Computes the values of a matrix c that has its pattern. Its columns are numbered by its own halo, or by the product's
 * if c is a local matrix. */
static PetscErrorCode FillRows(Galerkin *g, const BlockMatrix *r, BlockMatrix *c)
{
  const size_t columns = (size_t)c->columns.owned + c->columns.ghosts;
  GalerkinJob  job = g->job;
  PetscInt    *map;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(columns + 1, &map));
  if (c->layout) PetscCall(MapColumns(g, &c->columns, map));
  if (c->layout) PetscCall(WorkspaceShowIndices(&g->w, map, columns, &job.map));
  PetscCall(BlockMatrixShow(&g->w, r, SYMMETRY_NONE, &job.r));
  PetscCall(BlockMatrixMakeRoom(g->w.engine, false, c));
  PetscCall(BlockMatrixShow(&g->w, c, SYMMETRY_NONE, &job.c));
  if (!c->layout) {
    job.r.columns = job.a.rows;
    job.c.columns = job.columns;
  }
  PetscCall(JobRun(g->w.engine, galerkin, &job));
  PetscCall(PetscFree(map));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ShowFactors(Galerkin *g)
{
  PetscFunctionBegin;
  PetscCall(BlockMatrixShow(&g->w, g->a, SYMMETRY_NONE, &g->job.a));
  PetscCall(BlockMatrixShow(&g->w, g->p, SYMMETRY_NONE, &g->job.p));
  PetscCall(BlockMatrixShow(&g->w, g->ghost, SYMMETRY_NONE, &g->job.ghost));
  g->job.ghost.columns = g->job.columns = (int32_t)(g->columns.owned + g->columns.ghosts);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Computes this rank's contributions to other ranks' coarse rows, sends them, and receives those to its own rows. */
static PetscErrorCode ExchangeParts(Galerkin *g)
{
  const BlockMatrix *p = g->p;
  Halo               known = g->columns;
  BlockMatrix       *r, *parts;

  PetscFunctionBegin;
  PetscCall(BlockMatrixTransposeGhosts(g->q, 0, &r));
  PetscCall(BlockMatrixCreateLocal(p->comm, r->rows, p->width, p->width, &parts));
  PetscCall(FormRows(g, r, parts));
  if (g->w.engine) PetscCall(FillRows(g, r, parts));
  PetscCall(BlockMatrixDownload(parts));
  MakeColumnsGlobal(g, parts);
  PetscCall(BlockMatrixDestroy(&r));
  PetscCall(BlockMatrixCreate(p->columns.layout, p->width, p->width, &g->received));
  PetscCall(GhostRowsSend(&p->columns, parts, g->received));
  PetscCall(BlockMatrixDestroy(&parts));
  PetscCall(HaloExtend(&known, g->received->start[g->received->rows], g->received->column, &g->columns));
  PetscCall(HaloDestroy(&known));
  PetscCall(BlockMatrixShow(&g->w, g->received, SYMMETRY_NONE, &g->job.received));
  g->job.received.columns = g->job.columns = (int32_t)(g->columns.owned + g->columns.ghosts);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Multiply(Galerkin *g, const BlockMatrix *r, bool first, BlockMatrix *c)
{
  PetscFunctionBegin;
  PetscCall(GhostRowsFetch(&g->a->columns, g->p, &g->ghost, &g->columns));
  PetscCall(ShowFactors(g));
  if (r->layout->size > 1) PetscCall(ExchangeParts(g));
  if (first) {
    PetscCall(FormRows(g, r, c));
    MakeColumnsGlobal(g, c);
    PetscCall(BlockMatrixLocalize(c, r->layout));
  }
  if (!first || g->w.engine) PetscCall(FillRows(g, r, c));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PetrovGalerkinMultiply(const BlockMatrix *r, const BlockMatrix *q, const BlockMatrix *a,
                                      const BlockMatrix *p, BlockMatrix **c)
{
  const bool first = !*c;
  Galerkin   g = {.a = a, .p = p, .q = q, .w = {.engine = BlockMatrixEngine(a)}};

  PetscFunctionBegin;
  if (first) PetscCall(BlockMatrixCreate(r->layout, r->height, r->height, c));
  const PetscErrorCode status = Multiply(&g, r, first, *c);
  PetscCall(WorkspaceClear(&g.w));
  PetscCall(BlockMatrixDestroy(&g.ghost));
  PetscCall(BlockMatrixDestroy(&g.received));
  PetscCall(HaloDestroy(&g.columns));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GalerkinMultiply(const BlockMatrix *r, const BlockMatrix *a, const BlockMatrix *p, BlockMatrix **c)
{
  return PetrovGalerkinMultiply(r, p, a, p, c);
}
