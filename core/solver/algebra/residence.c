#include "solver/algebra/residence.h"

static size_t BlockBytes(const BlockMatrix *a)
{
  return sizeof(double) * a->height * a->width;
}

static size_t ValueBytes(const BlockMatrix *a)
{
  return a->start[a->rows] * BlockBytes(a);
}

PetscErrorCode BlockMatrixShowPattern(Workspace *w, const BlockMatrix *a, SparseRows *rows)
{
  PetscFunctionBegin;
  if (w->engine && a->resident.pattern.engine == w->engine) {
    *rows = a->resident.rows;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  *rows = (SparseRows){.rows = (int32_t)a->rows,
                       .columns = (int32_t)(a->columns.owned + a->columns.ghosts),
                       .blocks = (int32_t)a->start[a->rows],
                       .height = a->height,
                       .width = a->width};
  PetscCall(WorkspaceShowIndices(w, a->start, (size_t)a->rows + 1, &rows->start));
  PetscCall(WorkspaceShowNearIndices(w, a->column, (size_t)rows->blocks, &rows->column));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BlockMatrixShowPiece(Workspace *w, const BlockMatrix *a, PetscInt first, PetscInt end, SparseRows *rows)
{
  const size_t blocks = (size_t)(a->start[end] - a->start[first]);

  PetscFunctionBegin;
  PetscCheck(!a->resident.only, PETSC_COMM_SELF, PETSC_ERR_PLIB, "the matrix has no values on the host");
  if (w->engine) {
    PetscCall(WorkspaceAllocate(w, blocks * BlockBytes(a), &rows->value));
    PetscFunctionReturn(BlockMatrixStream(w->engine, a, first, SYMMETRY_NONE, blocks, rows->value, NULL));
  }
  rows->lent = a->lent;
  rows->mirror = a->mirror;
  rows->value = a->lent || a->mirror || !a->value ? NULL : BlockMatrixBlock(a, a->start[first]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static size_t CountUpperHalf(const BlockMatrix *a)
{
  size_t count = 0;

  for (PetscInt i = 0; i < a->rows; i++) {
    int upper = 0;

    for (PetscInt k = a->start[i], end = a->start[i + 1]; k < end; k++) upper += a->column[k] >= i;
    count += (size_t)upper;
  }
  return count;
}

static PetscErrorCode ShowValues(Workspace *w, const BlockMatrix *a, Symmetry symmetry, SparseRows *rows)
{
  Workspace half = {.engine = w->engine};
  MirrorJob job = {.matrix = *rows};
  bool      symmetric = w->engine && symmetry != SYMMETRY_NONE;
  double   *upper = NULL;

  PetscFunctionBegin;
  if (symmetric) {
    const size_t blocks = CountUpperHalf(a);

    PetscCall(WorkspaceAllocate(&half, blocks * BlockBytes(a), &upper));
    PetscCall(BlockMatrixStream(w->engine, a, 0, symmetry, blocks, upper, &symmetric));
  }
  if (symmetric) {
    PetscCall(WorkspaceAllocate(w, ValueBytes(a), &rows->value));
    job.matrix.value = rows->value;
    job.given = upper;
    PetscCall(JobRun(w->engine, mirror, &job));
  }
  PetscCall(WorkspaceClear(&half));
  if (!symmetric) PetscCall(BlockMatrixShowPiece(w, a, 0, a->rows, rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BlockMatrixShow(Workspace *w, const BlockMatrix *a, Symmetry symmetry, SparseRows *rows)
{
  PetscFunctionBegin;
  PetscCall(BlockMatrixShowPattern(w, a, rows));
  if (!w->engine || BlockMatrixEngine(a) != w->engine) PetscCall(ShowValues(w, a, symmetry, rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BlockMatrixEvict(BlockMatrix *a)
{
  PetscFunctionBegin;
  PetscCall(WorkspaceClear(&a->resident.values));
  a->resident.values.engine = NULL;
  a->resident.rows.value = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the matrix with its pattern on the device, and an empty workspace for its values. */
static PetscErrorCode MoveIn(Engine *engine, BlockMatrix *a)
{
  Workspace pattern = {.engine = engine};

  PetscFunctionBegin;
  PetscCall(BlockMatrixEvict(a));
  if (!a->resident.pattern.engine) {
    PetscCall(BlockMatrixShowPattern(&pattern, a, &a->resident.rows));
    a->resident.pattern = pattern;
  }
  a->resident.values.engine = engine;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BlockMatrixUpload(Engine *engine, Symmetry symmetry, BlockMatrix *a)
{
  PetscFunctionBegin;
  if (!engine) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MoveIn(engine, a));
  PetscCall(ShowValues(&a->resident.values, a, symmetry, &a->resident.rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BlockMatrixMakeRoom(Engine *engine, bool zeros, BlockMatrix *a)
{
  PetscFunctionBegin;
  a->resident.only = engine != NULL;
  if (engine) {
    PetscCall(PetscFree(a->value));
    PetscCall(MoveIn(engine, a));
    PetscFunctionReturn((zeros ? WorkspaceAllocateZeros : WorkspaceAllocate)(&a->resident.values, ValueBytes(a),
                                                                             &a->resident.rows.value));
  }
  if (!a->value) PetscCall(AllocateLarge(ValueBytes(a), &a->value));
  if (zeros) PetscCall(PetscMemzero(a->value, ValueBytes(a)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BlockMatrixSetValues(Engine *engine, const BlockMatrix *from, BlockMatrix **matrix)
{
  PetscFunctionBegin;
  PetscCall(BlockMatrixMakeRoom(from ? NULL : engine, true, *matrix));
  if (!from) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BlockMatrixAdd(matrix, 1, from));
  PetscCall(BlockMatrixUpload(engine, SYMMETRY_KNOWN, *matrix));
  (*matrix)->resident.only = engine != NULL;
  if (engine) PetscCall(PetscFree((*matrix)->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BlockMatrixDownload(BlockMatrix *a)
{
  PetscFunctionBegin;
  if (!a->resident.only) PetscFunctionReturn(PETSC_SUCCESS);
  a->resident.only = false;
  PetscCall(PetscFree(a->value));
  PetscCall(AllocateLarge(ValueBytes(a), &a->value));
  PetscCall(StreamDownload(BlockMatrixEngine(a), a->value, a->resident.rows.value, ValueBytes(a)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Some items of a device's array, which are to be copied to the same positions in the array `host`. */
typedef struct {
  int32_t  count;
  int      size;
  int32_t *index;
  double  *host;
} Selection;

static void Scatter(void *context, size_t first, size_t count, const void *items)
{
  const Selection *s = context;
  const size_t     size = (size_t)s->size;

  for (size_t k = 0; k < count; k++)
    memcpy(s->host + s->index[first + k] * size, (const double *)items + k * size, size * sizeof *s->host);
}

static PetscErrorCode DownloadSelection(Engine *engine, const double *array, Selection *s)
{
  const size_t item = s->size * sizeof *array;
  GatherJob    job = {.count = s->count, .size = s->size, .from = array};
  Workspace    w = {.engine = engine};

  PetscFunctionBegin;
  PetscCall(WorkspaceShow(&w, s->index, s->count * sizeof *s->index, &job.index));
  PetscCall(WorkspaceAllocate(&w, s->count * item, &job.to));
  PetscCall(JobRun(engine, gather, &job));
  PetscCall(StreamFrom(engine, job.to, (Items){(size_t)s->count, item, s}, Scatter));
  PetscCall(WorkspaceClear(&w));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The host's arrays here have their full sizes, but only the pages of the downloaded rows are ever touched. */
PetscErrorCode BlockMatrixDownloadBorder(const Halo *halo, BlockMatrix *a)
{
  Selection       s = {.size = a->height * a->width};
  const PetscInt *degree;

  PetscFunctionBegin;
  if (halo->layout->size == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HaloCountCopies(halo, &degree));
  if (!a->resident.only) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc(ValueBytes(a), &a->value));
  PetscCall(PetscMalloc1(a->start[a->rows], &s.index));
  for (PetscInt i = 0; i < a->rows; i++) {
    bool border = degree[i] > 0;

    for (PetscInt k = a->start[i]; k < a->start[i + 1]; k++) border |= a->column[k] >= a->columns.owned;
    for (PetscInt k = a->start[i]; border && k < a->start[i + 1]; k++) s.index[s.count++] = (int32_t)k;
  }
  s.host = a->value;
  PetscCall(DownloadSelection(BlockMatrixEngine(a), a->resident.rows.value, &s));
  PetscCall(PetscFree(s.index));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HaloUpdateResident(Engine *engine, const Halo *halo, int size, double *array)
{
  const size_t    item = size * sizeof *array, owned = (size_t)halo->owned * size;
  Selection       s = {.size = size};
  const PetscInt *degree;

  PetscFunctionBegin;
  if (halo->layout->size == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HaloCountCopies(halo, &degree)); /* on all ranks, with or without a device */
  if (!engine) PetscFunctionReturn(HaloUpdate(halo, item, array));
  PetscCall(PetscMalloc((halo->owned + halo->ghosts + (size_t)1) * item, &s.host));
  PetscCall(PetscMalloc1(halo->owned, &s.index));
  for (PetscInt i = 0; i < halo->owned; i++)
    if (degree[i] > 0) s.index[s.count++] = (int32_t)i;
  PetscCall(DownloadSelection(engine, array, &s));
  PetscCall(HaloUpdate(halo, item, s.host));
  PetscCall(StreamUpload(engine, array + owned, s.host + owned, halo->ghosts * item));
  PetscCall(PetscFree(s.index));
  PetscCall(PetscFree(s.host));
  PetscFunctionReturn(PETSC_SUCCESS);
}
