#include "eigen/subspace.h"

#include "base/pages.h"
#include "solver/accounts.h"

#include <petscblaslapack.h>

/* Rows of the basis that are taken at a time, so that the BLAS works within the cache. */
enum { CHUNK = 512 };
/* Eigenvalues of the basis's Gram matrix, once that has a unit diagonal. Directions below the first are left out, and
 * one below the second is no matter of rounding. */
static const double DEPENDENT = 1e-10, NEGATIVE = -1e-4;

/* c = op(a) b + beta c, where c has m rows and n columns. */
static void Multiply(const char *op, int m, int n, int k, const double *a, size_t a_stride, const double *b,
                     size_t b_stride, double beta, double *c, size_t c_stride)
{
  const PetscBLASInt rows = m, columns = n, depth = k;
  const PetscBLASInt lda = (PetscBLASInt)a_stride, ldb = (PetscBLASInt)b_stride, ldc = (PetscBLASInt)c_stride;

  if (m && n) BLASgemm_(op, "N", &rows, &columns, &depth, &(double){1}, a, &lda, b, &ldb, &beta, c, &ldc);
}

static size_t Square(const Subspace *s)
{
  return (size_t)s->capacity * s->capacity;
}

PetscErrorCode SubspaceCreate(const Pencil *pencil, int capacity, Subspace *s)
{
  PetscFunctionBegin;
  *s = (Subspace){.pencil = pencil, .capacity = capacity};
  PetscCall(AllocateLarge((capacity * pencil->unknowns + 1) * sizeof *s->basis, &s->basis));
  PetscCall(PetscCalloc5(Square(s), &s->stiffness, Square(s), &s->other, capacity, &s->ratio, Square(s), &s->coordinate,
                         3 * Square(s) + (size_t)CHUNK * capacity, &s->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SubspaceDestroy(Subspace *s)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(s->basis));
  PetscCall(PetscFree5(s->stiffness, s->other, s->ratio, s->coordinate, s->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* dots = basis' vectors, with columns of this stride. */
static PetscErrorCode Dots(const Subspace *s, int count, const double *vectors, int stride, double *dots)
{
  const size_t n = s->pencil->unknowns;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(dots, (size_t)count * stride));
  for (size_t row = 0; row < n; row += CHUNK)
    Multiply("T", s->size, count, (int)PetscMin(CHUNK, n - row), s->basis + row, n, vectors + row, n, 1, dots, stride);
  const double start = MPI_Wtime();

  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, dots, count * stride, MPI_DOUBLE, MPI_SUM, s->pencil->comm));
  AccountReduction(start, s->pencil->comm);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SubspaceExtend(Subspace *s, int count, double *images)
{
  const size_t n = s->pencil->unknowns;
  const int    old = s->size, size = s->size += count;
  double      *dots = s->work;

  PetscFunctionBegin;
  for (int k = 0; k < count; k++) {
    PetscCall(PencilApplyStiffness(s->pencil, SubspaceVector(s, old + k), images + k * n));
    PetscCall(PencilApplyOther(s->pencil, SubspaceVector(s, old + k), images + (count + k) * n));
  }
  PetscCall(Dots(s, 2 * count, images, size, dots));
  for (int k = 0; k < 2 * count; k++) {
    double   *matrix = k < count ? s->stiffness : s->other;
    const int j = old + k % count;

    for (int i = 0; i <= j; i++)
      SubspaceColumn(s, matrix, j)[i] = SubspaceColumn(s, matrix, i)[j] = dots[(size_t)k * size + i];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The eigenvectors replace the matrix, by ascending values. They are NaN if there are none. */
static void Diagonalise(const Subspace *s, int size, double *matrix, double *values)
{
  PetscBLASInt n = size, stride = s->capacity, room = CHUNK * s->capacity, status = 0;

  if (size) LAPACKsyev_("V", "U", &n, matrix, &stride, values, s->work + 3 * Square(s), &room, &status);
  for (int k = 0; status && k < size; k++) values[k] = NAN;
}

/* projected = q' matrix q, for `count` columns of q. The two matrices may be one. */
static void Project(const Subspace *s, const double *matrix, int count, const double *q, double *projected)
{
  double *half = s->work + 2 * Square(s);

  Multiply("N", s->size, count, s->size, matrix, s->capacity, q, s->capacity, 0, half, s->capacity);
  Multiply("T", count, count, s->size, q, s->capacity, half, s->capacity, 0, projected, s->capacity);
}

/* Gives q the coordinates of vectors that are orthonormal under K, and returns their number; or -1 if K is not
 * definite. */
static int Orthonormalise(const Subspace *s, double *q)
{
  double *scale = s->work + Square(s), *value = s->ratio;
  int     rank = 0;

  for (int j = 0; j < s->size; j++) {
    const double square = SubspaceColumn(s, s->stiffness, j)[j];

    if (!(square >= 0)) return -1;
    scale[j] = square > 0 ? 1 / sqrt(square) : 0;
    for (int i = 0; i <= j; i++)
      SubspaceColumn(s, q, j)[i] = SubspaceColumn(s, s->stiffness, j)[i] * scale[i] * scale[j];
  }
  Diagonalise(s, s->size, q, value);
  if (!(value[0] > NEGATIVE)) return -1;
  const double least = fmax(DEPENDENT, -100 * value[0]);

  for (int j = 0; j < s->size; j++) {
    if (value[j] <= least) continue;
    for (int i = 0; i < s->size; i++)
      SubspaceColumn(s, q, rank)[i] = SubspaceColumn(s, q, j)[i] * scale[i] / sqrt(value[j]);
    rank++;
  }
  return rank;
}

PetscErrorCode SubspaceOrthonormaliseFirst(Subspace *s, int count)
{
  PetscFunctionBegin;
  s->size = count;
  PetscCall(Dots(s, count, s->basis, s->capacity, s->stiffness));
  PetscCall(PetscArrayzero(s->work, Square(s)));
  const int rank = PetscMax(Orthonormalise(s, s->work), 0);

  PetscCall(PetscArrayzero(SubspaceColumn(s, s->work, rank), (size_t)(count - rank) * s->capacity));
  PetscCallMPI(MPI_Bcast(s->work, count * s->capacity, MPI_DOUBLE, 0, s->pencil->comm));
  PetscCall(SubspaceCombine(s, count, s->work, s->basis));
  s->size = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rank 0 decides, since other ranks' LAPACK might turn the vectors of a repeated ratio otherwise. */
PetscErrorCode SubspaceFindPairs(Subspace *s, bool *definite)
{
  double     *q = s->work, *projected = s->work + Square(s);
  MPI_Comm    comm = s->pencil->comm;
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  if (rank == 0) s->rank = Orthonormalise(s, q);
  if (rank == 0 && s->rank > 0) {
    Project(s, s->other, s->rank, q, projected);
    for (size_t k = 0; k < (size_t)s->rank * s->capacity; k++) projected[k] = -projected[k];
    Diagonalise(s, s->rank, projected, s->ratio);
    for (int k = 0; k < s->rank; k++) s->ratio[k] = -s->ratio[k];
    PetscCall(PetscArrayzero(s->coordinate, Square(s)));
    Multiply("N", s->size, s->rank, s->rank, q, s->capacity, projected, s->capacity, 0, s->coordinate, s->capacity);
  }
  PetscCallMPI(MPI_Bcast(&s->rank, 1, MPI_INT, 0, comm));
  *definite = s->rank >= 0;
  s->rank = PetscMax(s->rank, 0);
  PetscCallMPI(MPI_Bcast(s->ratio, s->rank, MPI_DOUBLE, 0, comm));
  PetscCallMPI(MPI_Bcast(s->coordinate, s->rank * s->capacity, MPI_DOUBLE, 0, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SubspaceCombine(const Subspace *s, int count, const double *coordinates, double *vectors)
{
  const size_t n = s->pencil->unknowns;
  double      *chunk = s->work + 3 * Square(s);

  PetscFunctionBegin;
  for (size_t row = 0; row < n; row += CHUNK) {
    const int rows = (int)PetscMin(CHUNK, n - row);

    Multiply("N", rows, count, s->size, s->basis + row, n, coordinates, s->capacity, 0, chunk, CHUNK);
    for (size_t k = 0; k < (size_t)count; k++) memcpy(vectors + k * n + row, chunk + k * CHUNK, rows * sizeof *chunk);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A further vector is taken without its parts along the kept Ritz vectors, as a combination of the others. Its small
 * remainder then suffers no cancellation. */
PetscErrorCode SubspaceRestart(Subspace *s, int kept, int count, const double *coordinates)
{
  const int     others = s->rank - kept;
  const size_t  stride = s->capacity;
  const double *beyond = SubspaceColumn(s, s->coordinate, kept);
  double       *q = s->work, *image = q + Square(s), *share = image + Square(s);

  PetscFunctionBegin;
  count = PetscMin(count, others);
  PetscCall(PetscArraycpy(q, s->coordinate, kept * stride));
  Multiply("N", s->size, count, s->size, s->stiffness, stride, coordinates, stride, 0, image, stride);
  Multiply("T", others, count, s->size, beyond, stride, image, stride, 0, share, stride);
  Multiply("N", s->size, count, others, beyond, stride, share, stride, 0, q + kept * stride, stride);
  PetscCall(SubspaceCombine(s, kept + count, q, s->basis));
  Project(s, s->stiffness, kept + count, q, s->stiffness);
  Project(s, s->other, kept + count, q, s->other);
  PetscCall(PetscArrayzero(s->coordinate, Square(s)));
  for (int k = 0; k < kept; k++) SubspaceColumn(s, s->coordinate, k)[k] = 1;
  s->rank = kept;
  s->size = kept + count;
  PetscFunctionReturn(PETSC_SUCCESS);
}
