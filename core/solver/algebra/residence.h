/* Moves the values of block matrices between the host and the team's device. The host always has the pattern. The
 * values may lie on the host, on the device, or on both. As in workspace.h, to show an array is to make it available in
 * an engine's memory, and with no engine that comes down to pointing at the host's array. */
#ifndef COFEM_RESIDENCE_H
#define COFEM_RESIDENCE_H

#include "solver/algebra/block_matrix.h"

/* The symmetry of a matrix among its owned columns. Of a symmetric matrix only the upper half crosses the bus. */
typedef enum {
  SYMMETRY_NONE,
  SYMMETRY_KNOWN,
  SYMMETRY_POSSIBLE /* the upload checks for symmetry, which needs ascending columns */
} Symmetry;

/* The engine whose device has the values, or NULL. */
static inline Engine *BlockMatrixEngine(const BlockMatrix *a)
{
  return a->resident.values.engine;
}

/* Makes the matrix available in the workspace's memory, with or without its values. What is not there already is
 * uploaded, and lasts as long as the workspace. */
PetscErrorCode BlockMatrixShow(Workspace *w, const BlockMatrix *a, Symmetry symmetry, SparseRows *rows);
PetscErrorCode BlockMatrixShowPattern(Workspace *w, const BlockMatrix *a, SparseRows *rows);
/* Adds to `rows`, which has the pattern, the host's values of the rows from `first` to `end`, laid out as in a
 * MatrixPiece. */
PetscErrorCode BlockMatrixShowPiece(Workspace *w, const BlockMatrix *a, PetscInt first, PetscInt end, SparseRows *rows);

/* Uploads the host's values, which then stay on the device too. */
PetscErrorCode BlockMatrixUpload(Engine *engine, Symmetry symmetry, BlockMatrix *a);
/* Allocates values in the engine's memory, for a job to write, or with `zeros` to add to. BlockMatrixShow then gives
 * their address. */
PetscErrorCode BlockMatrixMakeRoom(Engine *engine, bool zeros, BlockMatrix *a);
/* Leaves a symmetric matrix in the engine's memory with the values of `from`, or with zeros for NULL. Its pattern grows
 * as in BlockMatrixAdd. */
PetscErrorCode BlockMatrixSetValues(Engine *engine, const BlockMatrix *from, BlockMatrix **matrix);
/* Downloads the values, if the host lacks them. */
PetscErrorCode BlockMatrixDownload(BlockMatrix *a);
/* Downloads only the rows that are ghosts of `halo` on other ranks, and those that have a ghost column. */
PetscErrorCode BlockMatrixDownloadBorder(const Halo *halo, BlockMatrix *a);
/* Local. Frees the device's values. */
PetscErrorCode BlockMatrixEvict(BlockMatrix *a);

/* HaloUpdate for an array in the engine's memory, with `size` doubles per node. */
PetscErrorCode HaloUpdateResident(Engine *engine, const Halo *halo, int size, double *array);

/* In upload.c. Streams `blocks` blocks of the host's values, from row `first` on, into the device's array. Unless
 * `symmetry` is SYMMETRY_NONE, the blocks left of the diagonal are skipped. `complete` becomes false if a matrix with
 * SYMMETRY_POSSIBLE proves unsymmetric. */
PetscErrorCode BlockMatrixStream(Engine *engine, const BlockMatrix *a, PetscInt first, Symmetry symmetry, size_t blocks,
                                 double *array, bool *complete);

#endif
