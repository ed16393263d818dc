/* The patterns of square matrices whose columns are numbered like a given halo. */
#include "solver/algebra/block_matrix.h"

PetscErrorCode MembershipCreate(PetscInt rows, PetscInt cliques, const PetscInt *start, const PetscInt *node,
                                const bool *wanted, Membership *in)
{
  PetscFunctionBegin;
  PetscCall(PetscCalloc1(rows + 2, &in->start));
  for (PetscInt k = 0; k < start[cliques]; k++)
    if (node[k] < rows && (!wanted || wanted[node[k]])) in->start[node[k] + 2]++;
  for (PetscInt i = 0; i < rows; i++) in->start[i + 2] += in->start[i + 1];
  PetscCall(PetscMalloc1(in->start[rows + 1], &in->clique));
  for (PetscInt e = 0; e < cliques; e++)
    for (PetscInt k = start[e]; k < start[e + 1]; k++)
      if (node[k] < rows && (!wanted || wanted[node[k]])) in->clique[in->start[node[k] + 1]++] = e;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MembershipDestroy(Membership *in)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(in->clique));
  PetscCall(PetscFree(in->start));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lists the nodes of all cliques of node i, and returns how many it has listed. A node may be listed several times. */
static inline PetscInt ListMembers(const Membership *in, const PetscInt *start, const PetscInt *node, PetscInt i,
                                   PetscInt *member)
{
  enum { GROUP = 8 };
  PetscInt count = 0;

  for (PetscInt m = in->start[i]; m < in->start[i + 1]; m++) {
    const PetscInt *from = node + start[in->clique[m]], length = start[in->clique[m] + 1] - start[in->clique[m]];
    PetscInt        k = 0;

    for (; k + GROUP <= length; k += GROUP) memcpy(member + count + k, from + k, GROUP * sizeof *member);
    for (; k < length; k++) member[count + k] = from[k];
    count += length;
  }
  return count;
}

/* Keeps the first of each node in a list, and returns how many are left. `seen` never holds `mark` on entry. The marks
 * come first, so that no load waits for the address of a store. */
static inline PetscInt KeepDistinct(PetscInt count, PetscInt *list, PetscInt mark, PetscInt *seen)
{
  PetscInt kept = 0;

  for (PetscInt first = 0; first < count; first += 64) {
    uint64_t fresh = 0;

    for (PetscInt k = first, end = PetscMin(first + 64, count); k < end; k++) {
      fresh |= (uint64_t)(seen[list[k]] != mark) << (k - first);
      seen[list[k]] = mark;
    }
    for (; fresh; fresh &= fresh - 1) list[kept++] = list[first + __builtin_ctzll(fresh)];
  }
  return kept;
}

/* A bound on the blocks. Pages of that room that stay untouched take no memory. */
static size_t CountPairs(PetscInt rows, const Membership *in, const PetscInt *start)
{
  size_t pairs = 0;

  for (PetscInt m = 0; m < in->start[rows]; m++) pairs += (size_t)(start[in->clique[m] + 1] - start[in->clique[m]]);
  return pairs;
}

PetscErrorCode BlockMatrixCreatePattern(const Halo *nodes, int size, PetscInt cliques, const PetscInt *start,
                                        const PetscInt *node, const bool *wanted, BlockMatrix **matrix)
{
  Membership   in;
  BlockMatrix *a;
  PetscInt    *seen;
  size_t       blocks = 0;

  PetscFunctionBegin;
  PetscCall(MembershipCreate(nodes->owned, cliques, start, node, wanted, &in));
  PetscCall(PetscCalloc1(nodes->owned + nodes->ghosts, &seen));
  PetscCall(BlockMatrixCreate(nodes->layout, size, size, &a));
  const size_t room = CountPairs(a->rows, &in, start);
  PetscCall(AllocateLarge(room * sizeof *a->column, &a->column));
  for (PetscInt i = 0; i < a->rows && blocks <= MOST_ITEMS; i++) {
    PetscInt *row = a->column + blocks;

    blocks += (size_t)KeepDistinct(ListMembers(&in, start, node, i, row), row, i + 1, seen);
    a->start[i + 1] = (PetscInt)blocks;
  }
  PetscCall(PetscFree(seen));
  PetscCall(MembershipDestroy(&in));
  PetscCall(BlockMatrixCheckCount(a->comm, (int64_t)blocks));
  PagesReturn(a->column + blocks, (room - blocks) * sizeof *a->column);
  PetscCall(AllocateLarge(blocks * size * size * sizeof *a->value, &a->value));
  PetscCall(HaloCreate(nodes->layout, nodes->ghosts, nodes->global, &a->columns));
  *matrix = a;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BlockMatrixCreateOfCliques(const Halo *nodes, int size, PetscInt cliques, const PetscInt *start,
                                          const PetscInt *node, BlockMatrix **matrix)
{
  PetscFunctionBegin;
  PetscCall(BlockMatrixCreatePattern(nodes, size, cliques, start, node, NULL, matrix));
  PetscCall(BlockMatrixZero(*matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Four columns are read ahead of the stores that wait for them. */
void BlockMatrixFindClique(const BlockMatrix *matrix, int nodes, const PetscInt *node, uint8_t *position, Places place)
{
  const PetscInt *column = matrix->column;

  for (int b = 0; b < nodes; b++) position[node[b]] = (uint8_t)(b + 1);
  for (int a = 0; a < nodes; a++) {
    if (node[a] >= matrix->rows) continue;
    for (PetscInt k = matrix->start[node[a]], last = matrix->start[node[a] + 1] - 1; k <= last; k += 4) {
      size_t b[4];

      for (int n = 0; n < 4; n++) b[n] = position[column[k + n < last ? k + n : last]];
      for (int n = 3; n >= 0; n--) place[a][b[n]] = k + n;
    }
  }
  for (int b = 0; b < nodes; b++) position[node[b]] = 0;
}
