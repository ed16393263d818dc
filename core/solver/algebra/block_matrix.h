/* Distributed sparse matrices of dense blocks, in fp64, for the set-up. */
#ifndef COFEM_BLOCK_MATRIX_H
#define COFEM_BLOCK_MATRIX_H

#include "backend/blocks.h"
#include "solver/algebra/halo.h"
#include "solver/device/workspace.h"

typedef struct {
  MPI_Comm    comm;
  PetscLayout layout;        /* distributes the block rows; NULL in a local matrix */
  PetscInt    rows;          /* block rows that this rank owns */
  int         height, width; /* of one block */
  PetscInt   *start;         /* [rows + 1] into column */
  PetscInt   *column;        /* numbered by `columns`, in any order; global before BlockMatrixLocalize */
  double     *value;         /* height * width per block, row-major */
  Halo        columns;
  bool        packed; /* BlockMatrixPack has rounded `value` to fp32 */
  /* A matrix may read its blocks from another's storage, through at most one of these two tables. `value` then has only
   * the blocks that are stored nowhere else, in no set order, so read it with BlockMatrixRow or BlockMatrixEntry. */
  const double **lent;   /* [rows] each block row in a program's AIJ matrix: scalar row after scalar row */
  const double **mirror; /* [blocks] each block, untransposed, in the matrix whose transpose this is */
  /* The matrix on a device, if the set-up runs on one. See residence.h. */
  struct {
    SparseRows rows;
    Workspace  pattern, values; /* a workspace's engine is NULL if the device lacks that part */
    bool       only;            /* the host has no values, or only those of the rows that other ranks need */
  } resident;
} BlockMatrix;

static inline double *BlockMatrixBlock(const BlockMatrix *a, PetscInt k)
{
  return a->value + (size_t)k * a->height * a->width;
}

/* Locates block row i of a matrix that has no `mirror`. The block sizes are the matrix's own, and are passed so that
 * they can be constants. */
static inline BlockRow BlockMatrixRow(const BlockMatrix *a, size_t height, size_t width, PetscInt i)
{
  if (a->lent) return (BlockRow){a->lent[i], width, width * (a->start[i + 1] - a->start[i])};
  return (BlockRow){a->value + a->start[i] * height * width, height * width, width};
}

/* Entry (r, c) of block k, which is in block row i. */
static inline double BlockMatrixEntry(const BlockMatrix *a, PetscInt i, PetscInt k, size_t r, size_t c)
{
  if (a->mirror) return a->mirror[k][c * a->height + r];
  const BlockRow row = BlockMatrixRow(a, (size_t)a->height, (size_t)a->width, i);
  return row.value[(k - a->start[i]) * row.next + r * row.down + c];
}

/* A matrix is built in three steps. After BlockMatrixCreate, the caller counts row i's blocks into start[i + 1].
 * BlockMatrixAllocate turns the counts into offsets and allocates the blocks, which the caller fills, with global
 * columns. BlockMatrixLocalize then makes the halo and renumbers the columns. */
PetscErrorCode BlockMatrixCreate(PetscLayout rows, int height, int width, BlockMatrix **matrix);
PetscErrorCode BlockMatrixAllocate(BlockMatrix *a);
PetscErrorCode BlockMatrixLocalize(BlockMatrix *a, PetscLayout columns);
PetscErrorCode BlockMatrixDestroy(BlockMatrix **matrix);
/* Takes the place of BlockMatrixCreate for a local matrix: some rows on this rank, with no layout and no halo. */
PetscErrorCode BlockMatrixCreateLocal(MPI_Comm comm, PetscInt rows, int height, int width, BlockMatrix **matrix);
/* A matrix of one rank, with `length` square blocks in each row. The caller fills in their columns and values. */
PetscErrorCode BlockMatrixCreateAlone(PetscInt rows, PetscInt columns, PetscInt length, int size, BlockMatrix **matrix);

/* Raises an error on all ranks if any of them has more blocks than its indices can number. */
PetscErrorCode BlockMatrixCheckCount(MPI_Comm comm, int64_t blocks);
/* y = A x, on the host. It fills in the ghosts of x. */
PetscErrorCode BlockMatrixApply(const BlockMatrix *a, double *x, double *y);

/* Local. Packing rounds the host's values to fp32, and returns the freed pages to the system. The values cannot be read
 * until they have been unpacked. */
void BlockMatrixPack(BlockMatrix *a);
void BlockMatrixUnpack(BlockMatrix *a);

/* In pattern.c. A matrix of zeros that couples all nodes within each clique. Clique k has the nodes from node[start[k]]
 * up to node[start[k + 1]]. The columns are numbered like `nodes`. */
PetscErrorCode BlockMatrixCreateOfCliques(const Halo *nodes, int size, PetscInt cliques, const PetscInt *start,
                                          const PetscInt *node, BlockMatrix **matrix);
/* As BlockMatrixCreateOfCliques, but the values stay undefined. If `wanted` is not NULL, only the rows that it flags
 * get blocks. */
PetscErrorCode BlockMatrixCreatePattern(const Halo *nodes, int size, PetscInt cliques, const PetscInt *start,
                                        const PetscInt *node, const bool *wanted, BlockMatrix **matrix);

/* Node i is in the cliques from clique[start[i]] up to clique[start[i + 1]]. */
typedef struct {
  PetscInt *start, *clique;
} Membership;

/* In pattern.c, and local. It covers the first `rows` nodes, or those of them that `wanted` flags. */
PetscErrorCode MembershipCreate(PetscInt rows, PetscInt cliques, const PetscInt *start, const PetscInt *node,
                                const bool *wanted, Membership *in);
PetscErrorCode MembershipDestroy(Membership *in);

/* Entry [a][b + 1] is the index of the block that couples a clique's nodes a and b, if this rank owns node a. */
typedef PetscInt Places[BACKEND_MAX_NODES][BACKEND_MAX_NODES + 1];

/* In pattern.c. `position` has a zero for each column, and is left so. It lets each row be read just once. */
void BlockMatrixFindClique(const BlockMatrix *matrix, int nodes, const PetscInt *node, uint8_t *position, Places place);

/* In sum.c. */
PetscErrorCode BlockMatrixCreateEmpty(PetscLayout rows, PetscLayout columns, int height, int width,
                                      BlockMatrix **matrix);
PetscErrorCode BlockMatrixZero(BlockMatrix *a);
/* Adds factor * b to *matrix, where NULL counts as zero. On the last rank, b may lack the last rows and columns. If b
 * has blocks that *matrix lacks, a new matrix replaces it, in which the old columns keep their local numbers. */
PetscErrorCode BlockMatrixAdd(BlockMatrix **matrix, double factor, const BlockMatrix *b);
/* Removes the blocks for whose local row and column `keeps` is false. Ghost columns are renumbered. */
typedef bool   BlockFilter(PetscInt row, PetscInt column, const void *context);
PetscErrorCode BlockMatrixFilter(BlockMatrix *a, BlockFilter *keeps, const void *context);
/* Creates a matrix in which each scalar entry of `a` has become that multiple of the size x size identity. */
PetscErrorCode BlockMatrixExpand(const BlockMatrix *a, int size, BlockMatrix **wide);

/* In transpose.c. */
PetscErrorCode BlockMatrixTranspose(const BlockMatrix *a, BlockMatrix **transpose);
/* Transposes only the ghost columns of `a`, into a local matrix with a row for each ghost. Its columns are the local
 * rows of `a` plus `offset`. */
PetscErrorCode BlockMatrixTransposeGhosts(const BlockMatrix *a, PetscInt offset, BlockMatrix **transpose);
/* Creates a transpose that reads the blocks of `a` in place where that saves memory, so `a` must outlive it. If the
 * values of `a` are only on a device, so are those of the transpose. */
PetscErrorCode BlockMatrixMirror(const BlockMatrix *a, BlockMatrix **transpose);

/* In galerkin.c. c = r a p, where r is the transpose of p. If *c exists already, from factors with the same patterns,
 * only its values are computed. If `a` lies on a device, the product runs there and c stays there. */
PetscErrorCode GalerkinMultiply(const BlockMatrix *r, const BlockMatrix *a, const BlockMatrix *p, BlockMatrix **c);
/* The same, where r is the transpose of q, which has the pattern and the ghosts of p but values of its own. */
PetscErrorCode PetrovGalerkinMultiply(const BlockMatrix *r, const BlockMatrix *q, const BlockMatrix *a,
                                      const BlockMatrix *p, BlockMatrix **c);

#endif
