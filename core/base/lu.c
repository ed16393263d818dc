#include "base/lu.h"

/* The entries of both factors, until they pass the limit; exact for a symmetric pattern, and else a bound. Row i of L
 * has those unknowns that lie between its neighbours and i in the elimination tree. */
static PetscErrorCode CountEntries(Mat matrix, IS ordering, int64_t *entries)
{
  const PetscInt *start, *column, *order;
  PetscInt        rows, *place, *parent, *seen;
  PetscBool       done;

  PetscFunctionBegin;
  PetscCall(MatGetRowIJ(matrix, 0, PETSC_TRUE, PETSC_FALSE, &rows, &start, &column, &done));
  PetscCall(ISGetIndices(ordering, &order));
  PetscCall(PetscMalloc3(rows, &place, rows, &parent, rows, &seen));
  for (PetscInt i = 0; i < rows; i++) place[order[i]] = i;
  *entries = rows;
  for (PetscInt i = 0; i < rows && *entries <= MOST_ITEMS; i++) {
    parent[i] = seen[i] = i;
    for (PetscInt k = start[order[i]]; k < start[order[i] + 1]; k++)
      for (PetscInt j = place[column[k]]; j < i && seen[j] != i; j = parent[j]) {
        if (parent[j] == j) parent[j] = i;
        seen[j] = i;
        *entries += 2;
      }
  }
  PetscCall(PetscFree3(place, parent, seen));
  PetscCall(ISRestoreIndices(ordering, &order));
  PetscCall(MatRestoreRowIJ(matrix, 0, PETSC_TRUE, PETSC_FALSE, &rows, &start, &column, &done));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LuCreate(Mat matrix, const MatFactorInfo *info, Mat *factor)
{
  int64_t  entries = 0;
  PetscInt size;
  IS       rows, columns;

  PetscFunctionBegin;
  *factor = NULL;
  PetscCall(MatGetSize(matrix, &size, NULL));
  PetscCall(MatGetOrdering(matrix, MATORDERINGND, &rows, &columns));
  if ((int64_t)size * size > MOST_ITEMS) PetscCall(CountEntries(matrix, rows, &entries));
  if (entries <= MOST_ITEMS) {
    PetscCall(MatGetFactor(matrix, MATSOLVERPETSC, MAT_FACTOR_LU, factor));
    PetscCall(MatLUFactorSymbolic(*factor, matrix, rows, columns, info));
    PetscCall(MatLUFactorNumeric(*factor, matrix, info));
  }
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}
