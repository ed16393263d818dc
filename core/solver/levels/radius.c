/* The spectral radius of block Jacobi on an assembled level, in fp64. */
#include "solver/levels/hierarchy.h"
#include "solver/levels/spectrum.h"

/* Vectors in the memory of a level's engine. */
typedef struct {
  const Level *level;
  size_t       count;
  SparseRows   matrix;
  double      *number;
} Space;

static PetscErrorCode Multiply(void *context, void *x, void *y)
{
  const Space *s = context;
  MultiplyJob  job = {.matrix = s->matrix, .x = x, .y = y};

  PetscFunctionBegin;
  PetscCall(HaloUpdateResident(s->level->engine, &s->level->op.matrix->columns, s->level->size, x));
  PetscCall(JobRun(s->level->engine, multiply, &job));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Precondition(void *context, void *r, void **z)
{
  const Space *s = context;
  const int    size = s->level->size;
  MultiplyJob  job = {
       .matrix = {s->matrix.rows, s->matrix.rows, s->matrix.rows, size, size, .value = s->level->diagonal.inverse},
       .x = r,
       .y = *z};

  return JobRun(s->level->engine, multiply, &job);
}

static PetscErrorCode Dot(void *context, const void *x, const void *y, double *result)
{
  const Space *s = context;
  DotJob       job = {s->count, x, y, s->number};

  PetscFunctionBegin;
  PetscCall(JobRun(s->level->engine, dot, &job));
  PetscCall(StreamDownload(s->level->engine, result, s->number, sizeof *result));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, result, 1, MPI_DOUBLE, MPI_SUM, s->level->layout->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Combine(void *context, double cy, void *y, double cx, const void *x)
{
  const Space *s = context;
  CombineJob   job = {s->count, cy, cx, y, x};

  return JobRun(s->level->engine, combine, &job);
}

/* A lower bound on the radius for a definite scalar matrix: the Rayleigh quotient of a vector of signs, each of which
 * is chosen to add the most energy to those before it on its rank. On a difference stencil the signs come to alternate,
 * as the top eigenvector does. Any part of the rows gives a bound, so the first eighth serves. The choice is
 * sequential, so ranks with a device take no part. */
static PetscErrorCode BoundFromBelow(const Level *level, double *bound)
{
  const BlockMatrix *a = level->op.matrix;
  const PetscInt     rows = PetscMin(a->rows, PetscMax(a->rows / 8, 1 << 17));
  double             sum[2] = {0, 0}; /* the energy of the off-diagonal entries, and of the diagonal ones */
  int8_t            *sign;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(a->rows + a->columns.ghosts + 1, &sign));
  for (PetscInt i = 0; !level->engine && i < rows; i++) {
    const double *value = BlockMatrixRow(a, 1, 1, i).value;
    double        pull = 0;

    if (level->diagonal.uncoupled[i]) continue;
    for (PetscInt k = a->start[i]; k < a->start[i + 1]; k++) pull += *value++ * sign[a->column[k]];
    sign[i] = pull < 0 ? -1 : 1;
    sum[0] += 2 * fabs(pull);
    sum[1] += 1 / level->diagonal.inverse[i];
  }
  PetscCall(PetscFree(sign));
  *bound = sum[1] > 0 ? 1 + sum[0] / sum[1] : 0;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, bound, 1, MPI_DOUBLE, MPI_MAX, level->layout->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On a large definite level, whose spectrum is dense, three Lanczos steps reach nine tenths of what five do. */
static PetscErrorCode Iterate(Level *level, double *radius)
{
  const bool          brief = !level->op.traits.general && !LevelIsSmall(level, 50000);
  Space               s = {.level = level, .count = (size_t)level->layout->n * level->size};
  const SpectrumSpace space = {&s, Multiply, Precondition, Dot, Combine};
  const size_t        room = s.count + (size_t)level->op.matrix->columns.ghosts * level->size;
  Workspace           w = {.engine = level->engine};
  ScaleJob            start = LevelRandomJob(level, 0);
  double             *r;

  PetscFunctionBegin;
  PetscCall(BlockMatrixShow(&w, level->op.matrix, SYMMETRY_NONE, &s.matrix));
  PetscCall(WorkspaceAllocate(&w, (2 * s.count + room + 1) * sizeof *r, &r));
  s.number = r + 2 * s.count + room;
  start.divides = true; /* weighs all eigenvectors alike, however the diagonal varies */
  start.y = r;
  PetscCall(JobRun(level->engine, scale, &start));
  PetscCall(SpectrumRadius(&space, level->op.traits.general, brief ? 3 : 5, r, r + 2 * s.count, r + s.count, radius));
  if (brief) *radius *= 1.1;
  PetscCall(WorkspaceClear(&w));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gershgorin's bound is sharp for the usual difference stencils. Where it is, neither this estimate nor the smoother's
 * needs to iterate. Where it is close, it spares the smoother's. */
PetscErrorCode LevelEstimateRadius(Level *level, double *radius)
{
  const double sharp = 1.1, close = 1.2, of_stencils = 2.001;
  double       ceiling = level->op.traits.general || level->size > 1 ? INFINITY : level->diagonal.summary.gershgorin;

  PetscFunctionBegin;
  *radius = 0;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &ceiling, 1, MPI_DOUBLE, MPI_MAX, level->layout->comm));
  if (ceiling < of_stencils && level->size == 1) PetscCall(BoundFromBelow(level, radius));
  if (*radius == 0 || ceiling > sharp * *radius) PetscCall(Iterate(level, radius));
  /* The smoother adds a tenth to an estimate, most of which a bound does not need. */
  if (ceiling <= close * *radius) level->diagonal.radius = ceiling / 1.08;
  PetscFunctionReturn(PETSC_SUCCESS);
}
