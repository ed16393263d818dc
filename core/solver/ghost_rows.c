#include "solver/ghost_rows.h"

PetscErrorCode GhostRowsLink(const Halo *halo, const PetscInt *remote_start, const BlockMatrix *owners, GhostRows *rows)
{
  const PetscSFNode *owner;
  PetscSFNode       *remote;
  int64_t            blocks = 0;

  PetscFunctionBegin;
  for (PetscInt g = 1; g <= halo->ghosts; g++) {
    blocks += rows->start[g];
    rows->start[g] = (PetscInt)blocks;
  }
  PetscCall(BlockMatrixCheckCount(halo->layout->comm, blocks));
  const PetscInt count = rows->start[halo->ghosts];
  PetscCall(PetscMalloc1(count, &rows->column));
  PetscCall(PetscMalloc1(count, &remote));
  PetscCall(PetscSFGetGraph(halo->sf, NULL, NULL, NULL, &owner));
  for (PetscInt g = 0; g < halo->ghosts; g++)
    for (PetscInt k = rows->start[g]; k < rows->start[g + 1]; k++)
      remote[k] = (PetscSFNode){.rank = owner[g].rank, .index = remote_start[g] + k - rows->start[g]};
  PetscCall(PetscSFCreate(halo->layout->comm, &rows->blocks));
  PetscCall(PetscSFSetGraph(rows->blocks, owners->start[owners->rows], count, NULL, PETSC_OWN_POINTER, remote,
                            PETSC_OWN_POINTER));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostRowsFetchPattern(const Halo *halo, const BlockMatrix *a, GhostRows *rows, Halo *columns)
{
  const PetscInt *degree;
  PetscInt       *remote_start, *global;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(halo->ghosts + 1, &rows->start));
  PetscCall(PetscMalloc1(halo->ghosts, &remote_start));
  PetscCall(CopyToLeaves(halo->sf, sizeof(PetscInt), a->start, remote_start));
  PetscCall(CopyToLeaves(halo->sf, sizeof(PetscInt), a->start + 1, rows->start + 1));
  for (PetscInt g = 0; g < halo->ghosts; g++) rows->start[g + 1] -= remote_start[g];
  PetscCall(GhostRowsLink(halo, remote_start, a, rows));
  PetscCall(PetscFree(remote_start));

  /* Only the rows that some rank wants are written. */
  PetscCall(PetscSFComputeDegreeBegin(halo->sf, &degree));
  PetscCall(PetscSFComputeDegreeEnd(halo->sf, &degree));
  PetscCall(PetscMalloc1(a->start[a->rows], &global));
  for (PetscInt i = 0; i < a->rows; i++)
    for (PetscInt k = a->start[i]; degree[i] > 0 && k < a->start[i + 1]; k++)
      global[k] = HaloGlobal(&a->columns, a->column[k]);
  PetscCall(CopyToLeaves(rows->blocks, sizeof(PetscInt), global, rows->column));
  PetscCall(PetscFree(global));
  PetscCall(HaloExtend(&a->columns, rows->start[halo->ghosts], rows->column, columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostRowsFetchValues(const BlockMatrix *a, GhostRows *rows)
{
  const size_t bytes = sizeof(double) * a->height * a->width;
  PetscInt     count;

  PetscFunctionBegin;
  PetscCall(PetscSFGetGraph(rows->blocks, NULL, &count, NULL, NULL));
  PetscCall(AllocateLarge(count * bytes, &rows->value));
  PetscCall(CopyToLeaves(rows->blocks, bytes, a->value, rows->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostRowsDestroy(GhostRows *rows)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(rows->start));
  PetscCall(PetscFree(rows->column));
  PetscCall(PetscFree(rows->value));
  PetscCall(PetscSFDestroy(&rows->blocks));
  PetscFunctionReturn(PETSC_SUCCESS);
}
