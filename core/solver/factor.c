#include "solver/factor.h"

#include "solver/events.h"
#include "solver/team.h"

/* Added to the scaled matrix's unit diagonal. It is more than rounding takes from a pivot, so that even a singular
 * matrix has a factor, and the outer loop makes up for it. */
static const double SHIFT = 1e-14;

struct Factor {
  MPI_Comm   comm;
  bool       gathered;
  double    *weight; /* scales the matrix to a unit diagonal; zero where held. Like the next, on the working ranks. */
  Mat        matrix, factor;
  Vec        b, x;
  VecScatter to_zero;
  Vec        whole;
  FactorSize size;
  double     bytes; /* that this rank needs to compute it */
};

#if !PetscDefined(HAVE_MUMPS)
#define MatMumpsSetIcntl(...) PETSC_ERR_SUP
#define MatMumpsGetInfo(...) PETSC_ERR_SUP
#define MatMumpsGetInfog(...) PETSC_ERR_SUP
#define MatMumpsGetRinfog(...) PETSC_ERR_SUP
#endif

bool FactorIsAvailable(void)
{
  return PetscDefined(HAVE_MUMPS);
}

extern int  openblas_get_num_threads(void) __attribute__((weak));
extern void openblas_set_num_threads(int threads) __attribute__((weak));

/* Returns the number before. The cores are the ranks', and OpenBLAS's threads would only fight them. */
static int SetBlasThreads(int threads)
{
  if (!openblas_set_num_threads) return threads;
  const int before = openblas_get_num_threads();
  openblas_set_num_threads(threads);
  return before;
}

/* Rows of the scaled matrix's upper triangle of blocks, with global columns. */
typedef struct {
  PetscInt  rows, first;
  int       size;
  PetscInt *length, *column;
  double   *value, *weight;
} Triangle;

static PetscErrorCode FindWeights(const Level *level, double **weight)
{
  const BlockMatrix *a = level->matrix;
  const size_t       size = (size_t)level->size;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1((a->columns.owned + a->columns.ghosts) * size, weight));
  for (PetscInt i = 0; i < a->rows; i++)
    for (PetscInt k = a->start[i]; k < a->start[i + 1]; k++)
      for (size_t c = 0; a->column[k] == i && c < size; c++) {
        const double diagonal = fabs(BlockMatrixBlock(a, k)[c * size + c]);
        if (diagonal > 0 && !level->held[i * size + c]) (*weight)[i * size + c] = 1 / sqrt(diagonal);
      }
  PetscCall(HaloUpdate(&a->columns, size * sizeof **weight, *weight));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Every row starts with its diagonal block, even if the matrix has none. */
static void FillRow(const BlockMatrix *a, PetscInt i, const double *weight, PetscInt *column, double *value)
{
  const size_t size = (size_t)a->height, block = size * size;

  column[0] = HaloGlobal(&a->columns, i);
  memset(value, 0, block * sizeof *value);
  for (PetscInt k = a->start[i], count = 1; k < a->start[i + 1]; k++) {
    const PetscInt j = a->column[k], global = HaloGlobal(&a->columns, j);

    if (global < column[0]) continue;
    const PetscInt place = j == i ? 0 : count++;
    column[place] = global;
    for (size_t r = 0; r < size; r++)
      for (size_t c = 0; c < size; c++)
        value[place * block + r * size + c] =
            weight[i * size + r] * BlockMatrixBlock(a, k)[r * size + c] * weight[j * size + c];
  }
  for (size_t c = 0; c < size; c++) value[c * size + c] = weight[i * size + c] == 0 ? 1 : value[c * size + c] + SHIFT;
}

static PetscErrorCode TriangleCreate(const Level *level, bool gathered, Triangle *t)
{
  const BlockMatrix *a = level->matrix;
  const size_t       size = (size_t)level->size;
  MPI_Comm           comm = level->layout->comm;
  PetscInt           columns = 0, nodes = a->rows;

  PetscFunctionBegin;
  *t = (Triangle){.rows = a->rows, .first = gathered ? 0 : level->layout->rstart, .size = level->size};
  PetscCall(FindWeights(level, &t->weight));
  PetscCall(PetscMalloc1(a->rows, &t->length));
  for (PetscInt i = 0; i < a->rows; columns += t->length[i++]) {
    t->length[i] = 1;
    for (PetscInt k = a->start[i]; k < a->start[i + 1]; k++)
      t->length[i] += HaloGlobal(&a->columns, a->column[k]) > level->layout->rstart + i;
  }
  PetscCall(PetscMalloc1(columns, &t->column));
  PetscCall(PetscMalloc1(columns * size * size, &t->value));
  for (PetscInt i = 0, k = 0; i < a->rows; k += t->length[i++])
    FillRow(a, i, t->weight, t->column + k, t->value + k * size * size);
  if (!gathered) PetscFunctionReturn(PETSC_SUCCESS);

  PetscInt blocks = columns;
  PetscCall(GatherArray(comm, sizeof(PetscInt), &t->rows, &t->length));
  PetscCall(GatherArray(comm, sizeof(PetscInt), &columns, &t->column));
  PetscCall(GatherArray(comm, size * size * sizeof(double), &blocks, &t->value));
  PetscCall(GatherArray(comm, size * sizeof(double), &nodes, &t->weight));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BuildMatrix(MPI_Comm comm, const Triangle *t, Mat *matrix)
{
  const size_t block = (size_t)t->size * t->size;
  PetscInt    *inside, *outside;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(t->rows + 1, &inside, t->rows + 1, &outside));
  for (PetscInt i = 0, k = 0; i < t->rows; i++)
    for (const PetscInt end = k + t->length[i]; k < end; k++)
      (t->column[k] < t->first + t->rows ? inside : outside)[i]++;
  PetscCall(MatCreateSBAIJ(comm, t->size, t->rows * t->size, t->rows * t->size, PETSC_DETERMINE, PETSC_DETERMINE, 0,
                           inside, 0, outside, matrix));
  PetscCall(PetscFree2(inside, outside));
  for (PetscInt i = 0, k = 0, row = t->first; i < t->rows; i++, row++)
    for (const PetscInt end = k + t->length[i]; k < end; k++)
      PetscCall(MatSetValuesBlocked(*matrix, 1, &row, 1, &t->column[k], t->value + k * block, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatSetOption(*matrix, MAT_SPD, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The numbers are those of MUMPS's manual. */
enum {
  CONTROL_ERROR_STREAM = 1,
  CONTROL_ORDERING = 7,
  CONTROL_SCALING = 8,
  CONTROL_SERIAL_ROOT = 13,
  CONTROL_SPARE_PERCENT = 14
};
enum { ORDERING_AMF = 2, ORDERING_PORD = 4 };
enum { GLOBAL_FLOPS = 1, GLOBAL_ENTRIES = 20, LOCAL_MEGABYTES = 15 };

static PetscErrorCode Analyse(Factor *f)
{
  MatFactorInfo info;
  PetscInt      entries = 0, megabytes = 0, unknowns;

  PetscFunctionBegin;
  PetscCall(MatGetSize(f->matrix, &unknowns, NULL));
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)f->matrix), &f->size.ranks));
  PetscCall(MatGetFactor(f->matrix, MATSOLVERMUMPS, MAT_FACTOR_CHOLESKY, &f->factor));
  PetscCall(MatMumpsSetIcntl(f->factor, CONTROL_ERROR_STREAM, 0));
  PetscCall(MatMumpsSetIcntl(f->factor, CONTROL_ORDERING, unknowns < 5000 ? ORDERING_AMF : ORDERING_PORD));
  PetscCall(MatMumpsSetIcntl(f->factor, CONTROL_SCALING, 0));
  PetscCall(MatMumpsSetIcntl(f->factor, CONTROL_SERIAL_ROOT, 1)); /* ScaLAPACK stops at a negative pivot */
  PetscCall(MatMumpsSetIcntl(f->factor, CONTROL_SPARE_PERCENT, f->size.ranks > 1 ? 30 : 5));
  PetscCall(MatFactorInfoInitialize(&info));
  PetscCall(MatCholeskyFactorSymbolic(f->factor, f->matrix, NULL, &info));
  PetscCall(MatMumpsGetRinfog(f->factor, GLOBAL_FLOPS, &f->size.flops));
  PetscCall(MatMumpsGetInfog(f->factor, GLOBAL_ENTRIES, &entries));
  PetscCall(MatMumpsGetInfo(f->factor, LOCAL_MEGABYTES, &megabytes));
  f->size.entries = entries < 0 ? -1e6 * entries : entries;
  f->bytes = 1e6 * megabytes;
  PetscCall(MatCreateVecs(f->matrix, &f->x, &f->b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Half of the entries are copied twice, and have two indices each. Rank 0 orders the graph of them all. */
double FactorBytesToAnalyse(MPI_Comm comm, double entries, bool gathered)
{
  PetscMPIInt rank, ranks;

  (void)MPI_Comm_rank(comm, &rank);
  (void)MPI_Comm_size(comm, &ranks);
  return entries * (gathered ? 4. / ranks + (rank == 0 ? 16 : 0) : 12. / ranks + (rank == 0 ? 8 : 0));
}

PetscErrorCode FactorCreate(const Level *level, bool gathered, Factor **factor)
{
  PetscMPIInt rank;
  Triangle    t;

  PetscFunctionBegin;
  PetscCall(EventBegin(EVENT_ANALYSE));
  PetscCall(PetscNew(factor));
  Factor *f = *factor;
  PetscCall(PetscCommDuplicate(level->layout->comm, &f->comm, NULL));
  PetscCallMPI(MPI_Comm_rank(f->comm, &rank));
  f->gathered = gathered;
  PetscCall(TriangleCreate(level, gathered, &t));
  f->weight = t.weight;
  if (!gathered || rank == 0) PetscCall(BuildMatrix(gathered ? PETSC_COMM_SELF : f->comm, &t, &f->matrix));
  PetscCall(PetscFree(t.length));
  PetscCall(PetscFree(t.column));
  PetscCall(PetscFree(t.value));
  if (f->matrix) PetscCall(Analyse(f));
  PetscCallMPI(MPI_Bcast(&f->size, sizeof f->size, MPI_BYTE, 0, f->comm));
  PetscCall(EventEnd(EVENT_ANALYSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

FactorSize FactorGetSize(const Factor *factor)
{
  return factor->size;
}

PetscErrorCode FactorCompute(Factor *f, Room *room)
{
  MatFactorError error = MAT_FACTOR_NOERROR;
  MatFactorInfo  info;

  PetscFunctionBegin;
  PetscCall(RoomFind(f->comm, f->bytes, room));
  if (!RoomSuffices(*room)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(EventBegin(EVENT_FACTOR));
  if (f->matrix) {
    const int threads = SetBlasThreads(1);

    PetscCall(MatFactorInfoInitialize(&info));
    PetscCall(MatCholeskyFactorNumeric(f->factor, f->matrix, &info));
    PetscCall(MatFactorGetError(f->factor, &error));
    (void)SetBlasThreads(threads);
  }
  PetscCall(EventEnd(EVENT_FACTOR));
  PetscCallMPI(MPI_Bcast(&error, sizeof error, MPI_BYTE, 0, f->comm));
  if (error == MAT_FACTOR_OUTMEMORY) room->available = 0;
  else
    PetscCheck(error == MAT_FACTOR_NOERROR, f->comm, PETSC_ERR_NOT_CONVERGED,
               "no convergence: MUMPS cannot factor the matrix; -info tells why");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FactorSolve(Factor *f, double *values)
{
  const int     threads = SetBlasThreads(1);
  const double *x;
  double       *b;
  PetscInt      n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(f->b, &n));
  PetscCall(VecGetArrayWrite(f->b, &b));
  for (PetscInt i = 0; i < n; i++) b[i] = f->weight[i] * values[i];
  PetscCall(VecRestoreArrayWrite(f->b, &b));
  PetscCall(MatSolve(f->factor, f->b, f->x));
  PetscCall(VecGetArrayRead(f->x, &x));
  for (PetscInt i = 0; i < n; i++) values[i] = f->weight[i] * x[i];
  PetscCall(VecRestoreArrayRead(f->x, &x));
  (void)SetBlasThreads(threads);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveVector(Factor *f, Vec v)
{
  double *values;

  PetscFunctionBegin;
  PetscCall(VecGetArray(v, &values));
  if (f->matrix) PetscCall(FactorSolve(f, values));
  PetscCall(VecRestoreArray(v, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FactorApply(Factor *f, Vec r, Vec z)
{
  PetscFunctionBegin;
  if (!f->gathered) {
    PetscCall(VecCopy(r, z));
    PetscFunctionReturn(SolveVector(f, z));
  }
  if (!f->whole) PetscCall(VecScatterCreateToZero(r, &f->to_zero, &f->whole));
  PetscCall(VecScatterBegin(f->to_zero, r, f->whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(f->to_zero, r, f->whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(SolveVector(f, f->whole));
  PetscCall(VecScatterBegin(f->to_zero, f->whole, z, INSERT_VALUES, SCATTER_REVERSE));
  PetscCall(VecScatterEnd(f->to_zero, f->whole, z, INSERT_VALUES, SCATTER_REVERSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FactorDestroy(Factor **factor)
{
  Factor *f = *factor;

  PetscFunctionBegin;
  if (!f) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatDestroy(&f->factor));
  PetscCall(MatDestroy(&f->matrix));
  PetscCall(VecDestroy(&f->b));
  PetscCall(VecDestroy(&f->x));
  PetscCall(VecScatterDestroy(&f->to_zero));
  PetscCall(VecDestroy(&f->whole));
  PetscCall(PetscFree(f->weight));
  PetscCall(PetscCommDestroy(&f->comm));
  PetscCall(PetscFree(*factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}
