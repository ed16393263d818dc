#include "solver/levels/hierarchy.h"

#include "solver/levels/aggregation.h"
#include "solver/levels/convection.h"
#include "solver/levels/halving.h"

PetscErrorCode LevelCreate(PetscLayout layout, int size, Level **level)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(level));
  (*level)->size = size;
  PetscCall(PetscLayoutReference(layout, &(*level)->layout));
  PetscCall(PetscCalloc1((size_t)layout->n * size, &(*level)->dirichlet));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelCreateCoarser(Level *level, PetscLayout layout, int size)
{
  PetscFunctionBegin;
  PetscCall(LevelCreate(layout, size, &level->coarser));
  level->coarser->engine = level->engine;
  level->coarser->stretched_quadratic = level->stretched_quadratic;
  level->coarser->op.traits = level->op.traits;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelShowMatrix(Level *level)
{
  if (BlockMatrixEngine(level->op.matrix)) return PETSC_SUCCESS;
  return BlockMatrixUpload(level->engine, TraitsSymmetric(level->op.traits) ? SYMMETRY_KNOWN : SYMMETRY_NONE,
                           level->op.matrix);
}

PetscErrorCode LevelShowElements(Level *level)
{
  if (level->op.sets) return PETSC_SUCCESS;
  level->op.set_space.engine = level->engine;
  return ElementOperatorShow(&level->op.set_space, level->op.elements, &level->op.sets);
}

PetscErrorCode LevelRelease(Level *level)
{
  PetscFunctionBegin;
  PetscCall(WorkspaceClear(&level->op.set_space));
  PetscCall(PetscFree(level->op.sets));
  PetscCall(WorkspaceClear(&level->diagonal.space));
  level->diagonal.inverse = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelMoveToHost(Level *level)
{
  PetscFunctionBegin;
  if (!level->engine) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(LevelRelease(level));
  PetscCall(BlockMatrixEvict(level->op.matrix));
  PetscCall(WorkspaceClear(&level->op.matrix->resident.pattern));
  level->op.matrix->resident.pattern.engine = NULL;
  level->engine = NULL;
  PetscCall(LevelPrepare(level));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelHasFailed(const Level *level, bool *failed)
{
  PetscFunctionBegin;
  *failed = level->engine && level->engine->fault[0];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, failed, 1, MPI_C_BOOL, MPI_LOR, level->layout->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelAddCoarser(Level *level, BlockMatrix *interpolation)
{
  const size_t size = (size_t)level->size;
  bool        *dirichlet;

  PetscFunctionBegin;
  level->transfer.prolongator = interpolation;
  PetscCall(BlockMatrixTranspose(interpolation, &level->transfer.restrictor));
  PetscCall(LevelCreateCoarser(level, interpolation->columns.layout, level->size));

  const BlockMatrix *r = level->transfer.restrictor;
  PetscCall(PetscMalloc1((r->columns.owned + r->columns.ghosts) * size, &dirichlet));
  PetscCall(PetscArraycpy(dirichlet, level->op.imported ? level->diagonal.uncoupled : level->dirichlet,
                          r->columns.owned * size));
  PetscCall(HaloUpdate(&r->columns, size * sizeof *dirichlet, dirichlet));
  for (PetscInt i = 0; i < r->rows; i++)
    for (PetscInt k = r->start[i]; k < r->start[i + 1]; k++)
      for (size_t c = 0; c < size; c++) level->coarser->dirichlet[i * size + c] |= dirichlet[r->column[k] * size + c];
  PetscCall(PetscFree(dirichlet));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelRestrict(const Level *level, const BlockMatrix *a, BlockMatrix **coarse)
{
  BlockMatrix *r, *p;

  PetscFunctionBegin;
  if (level->size == 1)
    PetscFunctionReturn(GalerkinMultiply(level->transfer.restrictor, a, level->transfer.prolongator, coarse));
  PetscCall(BlockMatrixExpand(level->transfer.restrictor, level->size, &r));
  PetscCall(BlockMatrixExpand(level->transfer.prolongator, level->size, &p));
  PetscCall(GalerkinMultiply(r, a, p, coarse));
  PetscCall(BlockMatrixDestroy(&r));
  PetscCall(BlockMatrixDestroy(&p));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ShedValues(BlockMatrix *a)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(a->value));
  PetscCall(BlockMatrixEvict(a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchyComplete(Level *finest, Modes modes, Depth depth)
{
  PetscInt count = 1;
  int      directions = 0;

  PetscFunctionBegin;
  for (Level *level = finest; level; level = level->coarser, count++) {
    if (!level->diagonal.inverse) PetscCall(LevelPrepare(level));
    if (level->coarser && level->op.traits.convective) PetscCall(ConvectionPrepare(level));
    /* The direct solve of a singular matrix is blind to some residuals, so it needs a smoother above it. */
    if (level->coarser || (LevelIsSmall(level, depth.coarse_size) && !(level == finest && level->op.traits.singular)))
      continue;
    if (!directions) directions = PetscMin(level->size, modes.count);
    PetscCall(AggregationCoarsen(level, directions, count >= depth.levels, &modes));
    /* A matrix-free level needed its matrix only for aggregation. Those values would add to the peak of memory, above
     * all on ranks that gather coarse nodes. */
    if (level->op.elements && level->coarser) PetscCall(ShedValues(level->op.matrix));
  }
  PetscCall(PetscFree(modes.value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchyRefresh(Level *finest)
{
  PetscFunctionBegin;
  for (Level *level = finest; level; level = level->coarser) {
    if (level->op.matrix && !level->diagonal.inverse) PetscCall(LevelPrepare(level));
    if (!level->coarser || !level->coarser->aggregated) continue;
    if (level->op.traits.convective) PetscCall(ConvectionPrepare(level));
    BlockMatrixUnpack(level->transfer.prolongator);
    PetscCall(GalerkinProduct(level));
    PetscCall(LevelPrepare(level->coarser));
    if (level->op.elements) PetscCall(ShedValues(level->op.matrix));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyTransfers(Level *level)
{
  PetscFunctionBegin;
  PetscCall(BlockMatrixDestroy(&level->transfer.prolongator));
  PetscCall(BlockMatrixDestroy(&level->transfer.restrictor));
  PetscCall(BlockMatrixDestroy(&level->transfer.test_functions));
  PetscCall(BlockMatrixDestroy(&level->transfer.constrained.prolongator));
  PetscCall(BlockMatrixDestroy(&level->transfer.constrained.restrictor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchyShed(Level *finest)
{
  PetscFunctionBegin;
  for (Level *level = finest; level; level = level->coarser) {
    PetscCall(LevelRelease(level));
    PetscCall(BlockMatrixDestroy(&level->op.sparse));
    if (level == finest && !level->op.elements) PetscCall(BlockMatrixDestroy(&level->op.matrix));
    if (level->op.matrix) PetscCall(ShedValues(level->op.matrix));
    if (level->coarser && !level->coarser->aggregated) PetscCall(DestroyTransfers(level));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A restrictor of scalars has values of its own. GalerkinProduct makes it again, on all ranks or on none. */
PetscErrorCode HierarchyPack(Level *finest)
{
  bool on_device = finest->engine;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &on_device, 1, MPI_C_BOOL, MPI_LOR, finest->layout->comm));
  for (Level *level = finest; level->coarser; level = level->coarser) {
    if (level->transfer.prolongator) BlockMatrixPack(level->transfer.prolongator);
    if (!on_device && level->coarser->size == 1) PetscCall(BlockMatrixDestroy(&level->transfer.restrictor));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void TransposeDampedDiagonal(const Level *level, Level *t)
{
  const size_t block = (size_t)level->size * level->size;

  for (size_t v = 0; v < level->layout->n * block; v += block)
    DenseTranspose(level->size, level->size, level->diagonal.inverse + v, t->diagonal.inverse + v);
}

PetscErrorCode HierarchyTranspose(Level *level, Level **transpose)
{
  PetscFunctionBegin;
  for (; level; level = level->coarser, transpose = &(*transpose)->coarser) {
    PetscCall(LevelCreate(level->layout, level->size, transpose));
    Level *t = *transpose;
    t->op.traits = level->op.traits;
    t->aggregated = level->aggregated;
    PetscCall(PetscArraycpy(t->dirichlet, level->dirichlet, (size_t)level->layout->n * level->size));
    if (level->diagonal.uncancelled)
      PetscCall(PetscMalloc1((size_t)level->layout->n * level->size + 1, &t->diagonal.uncancelled));
    if (level->diagonal.uncancelled)
      PetscCall(
          PetscArraycpy(t->diagonal.uncancelled, level->diagonal.uncancelled, (size_t)level->layout->n * level->size));
    PetscCall(BlockMatrixDownload(level->op.matrix));
    if (level->coarser) PetscCall(BlockMatrixDownload(level->transfer.restrictor));
    if (level->coarser) PetscCall(BlockMatrixDownload(level->transfer.prolongator));
    PetscCall(BlockMatrixTranspose(level->op.matrix, &t->op.matrix));
    if (level->coarser) PetscCall(BlockMatrixTranspose(level->transfer.restrictor, &t->transfer.prolongator));
    if (level->coarser) PetscCall(BlockMatrixTranspose(level->transfer.prolongator, &t->transfer.restrictor));
    PetscCall(LevelPrepare(t));
    PetscCall(PetscArraycpy(t->diagonal.uncoupled, level->diagonal.uncoupled, (size_t)level->layout->n * level->size));
    if (level->op.traits.convective) TransposeDampedDiagonal(level, t);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchyDestroy(Level **finest)
{
  Level *level = *finest;

  PetscFunctionBegin;
  if (!level) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HierarchyDestroy(&level->coarser));
  PetscCall(BlockMatrixDestroy(&level->op.matrix));
  PetscCall(BlockMatrixDestroy(&level->op.sparse));
  PetscCall(ElementOperatorDestroy(&level->op.elements));
  PetscCall(DestroyTransfers(level));
  PetscCall(HalvingDestroy(&level->halving));
  PetscCall(PetscFree(level->dirichlet));
  PetscCall(PetscFree(level->field));
  PetscCall(PetscFree(level->hub));
  PetscCall(LevelRelease(level));
  PetscCall(PetscFree(level->diagonal.uncoupled));
  PetscCall(PetscFree(level->diagonal.rows));
  PetscCall(PetscFree(level->diagonal.uncancelled));
  PetscCall(PetscLayoutDestroy(&level->layout));
  PetscCall(PetscFree(*finest));
  PetscFunctionReturn(PETSC_SUCCESS);
}
