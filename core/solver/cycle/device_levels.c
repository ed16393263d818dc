/* Makes the cycle's device levels, in its own precision, from the set-up's levels. */
#include "solver/cycle/multigrid_parts.h"
#include "solver/events.h"

/* Finds the factor for all operators that centres their diagonal entries on 1. It is a power of four, so that its
 * square root is exact too. */
static PetscErrorCode FindScale(MPI_Comm comm, const Level *finest, double *scale)
{
  double most[2] = {0, 0}; /* the largest diagonal entry, and the largest reciprocal of one */

  PetscFunctionBegin;
  for (const Level *level = finest; level && !level->aggregated; level = level->coarser) {
    if (!level->diagonal.inverse) continue;
    most[0] = PetscMax(most[0], level->diagonal.summary.largest);
    most[1] = PetscMax(most[1], 1 / level->diagonal.summary.smallest);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, most, 2, MPI_DOUBLE, MPI_MAX, comm));
  *scale = isnormal(most[0]) && isnormal(most[1]) ? ldexp(1, 2 * ((ilogb(most[1]) - ilogb(most[0])) / 4)) : 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For an imported matrix, the host frees the finest restrictor as soon as the cycle has it, to make room for what
 * follows. A refresh makes it again, on all ranks or on none, so it is kept if any rank has it on a device. The
 * transfers of a halved level go likewise. */
static PetscErrorCode PlaceTransfers(Level *level, DeviceLevel *target)
{
  const bool halved = level->halving && target->engine->scope != SCOPE_LOCAL;
  bool       stays = level->engine;

  PetscFunctionBegin;
  PetscCall(PlaceTransfer(target->engine, level->transfer.restrictor, LevelTransfersAlike(level),
                          &target->transfer.restrictor));
  if (level->op.imported && level->coarser->aggregated) {
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &stays, 1, MPI_C_BOOL, MPI_LOR, level->layout->comm));
    if (!stays) PetscCall(BlockMatrixDestroy(&level->transfer.restrictor));
  }
  if (halved) PetscCall(BlockMatrixDestroy(&level->transfer.restrictor));
  PetscCall(PlaceTransfer(target->engine, level->transfer.prolongator, LevelTransfersAlike(level),
                          &target->transfer.prolongator));
  if (halved) PetscCall(BlockMatrixDestroy(&level->transfer.prolongator));
  if (!level->transfer.constrained.prolongator) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(&target->transfer.restrictor.addend));
  PetscCall(PetscNew(&target->transfer.prolongator.addend));
  PetscCall(
      PlaceTransfer(target->engine, level->transfer.constrained.restrictor, 0, target->transfer.restrictor.addend));
  PetscCall(
      PlaceTransfer(target->engine, level->transfer.constrained.prolongator, 0, target->transfer.prolongator.addend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PlaceOperatorOfLevel(Level *level, double scale, DeviceLevel *target)
{
  DeviceOperator *placed = &target->matrix;

  PetscFunctionBegin;
  if (!level->op.elements)
    PetscFunctionReturn(
        PlaceOperator(target->engine, level->op.matrix, TraitsSymmetric(level->op.traits), scale, placed));
  PetscCall(PlaceElements(target->engine, level->op.elements, level->engine ? level->op.sets : NULL, scale, placed));
  if (!level->op.sparse) PetscFunctionReturn(PETSC_SUCCESS);
  if (!placed->addend) PetscCall(PetscNew(&placed->addend));
  PetscCall(PlaceOperator(target->engine, level->op.sparse, true, scale, placed->addend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rounds the inverted diagonal blocks for the smoother. A local cycle gets them twice: whole, and with zeros at the
 * border nodes, which stay zero below the level where the cycle starts. */
static PetscErrorCode PlaceInverses(Workspace *w, RoundJob job, DeviceLevel *target)
{
  const size_t bytes = job.bytes * job.rows * job.size * job.size;

  PetscFunctionBegin;
  PetscCall(PlaceArray(target->engine, bytes,
                       target->smoother.border ? &target->smoother.whole_inverse : &target->smoother.inverse, &job.to));
  if (job.to) PetscCall(JobRun(w->engine, round, &job));
  if (!target->smoother.border) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(WorkspaceShow(w, target->smoother.border, (size_t)job.rows, &job.dropped));
  PetscCall(PlaceArray(target->engine, bytes, &target->smoother.inverse, &job.to));
  if (job.to) PetscCall(JobRun(w->engine, round, &job));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the device level its smoother's inverse, and for spectral estimates their start vector in b. That vector
 * weighs all eigenvectors alike, however the diagonal varies. */
static PetscErrorCode PlaceDiagonal(const Level *level, double scale, bool estimates, DeviceLevel *target)
{
  Engine      *engine = target->engine;
  const size_t count = (size_t)level->layout->n * level->size;
  Workspace    w = {.engine = EngineIfRemote(engine)};
  ScaleJob     start = LevelRandomJob(level, 0);

  PetscFunctionBegin;
  if (!level->engine) {
    PetscCall(WorkspaceShow(&w, level->diagonal.inverse, count * level->size * sizeof(double), &start.inverse));
    PetscCall(WorkspaceShow(&w, level->diagonal.uncoupled, count, &start.uncoupled));
  }
  start.divides = true;
  start.factor = sqrt(scale);
  start.bytes = engine->real;
  PetscCall(PlaceArray(engine, count * engine->real, &target->b, &start.y));
  if (start.y && estimates) PetscCall(JobRun(w.engine, scale, &start));
  if (!target->coarse_solver && !target->smoother.subdomains.solve)
    PetscCall(PlaceInverses(
        &w, (RoundJob){start.rows, start.size, start.inverse, .scale = 1 / scale, .bytes = engine->stored}, target));
  PetscCall(WorkspaceClear(&w));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AllocateVectors(const Level *level, PetscInt finer_ghosts, DeviceLevel *target)
{
  Engine        *engine = target->engine;
  const size_t   node_bytes = engine->real * level->size;
  const PetscInt ghosts = PetscMax(finer_ghosts, PetscMax(DeviceOperatorGhosts(&target->matrix),
                                                          DeviceOperatorGhosts(&target->transfer.restrictor)));
  Share          share;

  PetscFunctionBegin;
  PetscCall(ShareFind(&engine->team, level->layout->n, &share));
  const PetscInt nodes = share.total;
  if (!engine->device || target->x) PetscFunctionReturn(PETSC_SUCCESS);
  target->nodes = (int32_t)nodes;
  target->vector_bytes = (nodes + ghosts) * node_bytes;
  PetscCall(EngineAllocateInput(engine, target->vector_bytes, &target->x));
  PetscCall(EngineAllocateInput(engine, target->vector_bytes, &target->spare));
  if (target->smoother.subdomains.solve)
    PetscCall(EngineAllocate(engine, target->vector_bytes, &target->smoother.subdomains.defect));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The number of cycles that solve a level, or 0 to leave it to calibration. Aggregation coarsens much worse than the
 * transfers of a mesh do. So below such levels, the first level that is aggregated gets as many cycles as it needs,
 * which spares iterations of the costlier levels above. The first level that aggregation makes gets two cycles where
 * they cost little, and the iterations then hardly grow with the levels below. With convection each level loses more,
 * so all get two cycles, unless the `visits` of a finest cycle would make one much costlier than the finest. */
static int CyclesOfLevel(const Level *level, int index, double visits, const LevelCounts *counts,
                         const MultigridSettings *settings)
{
  if (index == 0) return (int)PetscMax(settings->cycles, 1);
  if (!level->coarser || !level->coarser->aggregated) return 1;
  if (!level->aggregated) return level->op.traits.convective ? 3 : 0; /* a complex spectrum cannot be calibrated */
  if (level->op.traits.convective) return visits * counts[index].product <= counts[0].product ? 2 : 1;
  const bool cheap = counts[index].product < 0.25 * counts[0].product;
  return !counts[index - 1].aggregated && level->coarser->layout->N > 0 && cheap ? 2 : 1;
}

/* The degree of a level's smoother. A matrix-free level of elasticity gets more steps, since its product is cheap
 * beside the levels below; for a scalar, a third step spares only an iteration in eight. The large blocks of aggregates
 * are costly, and two cycles with one step do as well there as two with two. With convection, each step carries a
 * correction about one cell downstream. */
static int DegreeOfLevel(const Level *level, int index, int cycles, const MultigridSettings *settings)
{
  if (index == 0 && settings->degree) return (int)settings->degree;
  if (level->aggregated && level->size > 1 && cycles == 2 && !level->op.traits.general) return 1;
  if (level->op.traits.convective) return index == 0 ? 6 : 4;
  return level->op.elements && level->size > 1 ? 3 : 2;
}

PetscErrorCode MultigridLayOut(Multigrid *mg, const Level *level, const MultigridSettings *settings)
{
  double visits = 1;
  bool   below_halving = false; /* that converges so fast that one cycle of aggregation would hold it back */

  PetscFunctionBegin;
  mg->levels = 1;
  for (const Level *next = level->coarser; next && next->layout->N > 0; next = next->coarser) mg->levels++;
  mg->normalizes = settings->precision == PRECISION_SINGLE;
  PetscCall(PetscCalloc3(mg->levels, &mg->level, mg->levels, &mg->counts, mg->levels, &mg->entry));
  for (int l = 0; level && l < mg->levels; l++, level = level->coarser) {
    PetscCall(LevelCount(level, &mg->counts[l]));
    const int cycles = CyclesOfLevel(level, l, visits, mg->counts, settings);
    mg->level[l] = (DeviceLevel){.engine = &mg->engine,
                                 .size = level->size,
                                 .smoother.degree = DegreeOfLevel(level, l, cycles, settings),
                                 .acceleration.cycles = cycles,
                                 .acceleration.fewest = below_halving ? 2 : 1,
                                 .coarse_solver = level->coarser ? NULL : &mg->coarsest,
                                 .coarser = l + 1 < mg->levels ? &mg->level[l + 1] : NULL};
    below_halving = level->halving;
    if (l > 0) visits *= PetscMax(cycles, 1);
    if (l == 0 || (mg->engine.scope == SCOPE_LOCAL && level->coarser)) mg->entries++;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Goes from the coarsest level up, since the coarse levels free more host memory than their device operators take. */
static PetscErrorCode PlaceOperators(Multigrid *mg, Placing how, Level *level, DeviceLevel *target)
{
  PetscFunctionBegin;
  if (level->coarser && target->coarser) PetscCall(PlaceOperators(mg, how, level->coarser, target->coarser));
  if (!level->diagonal.inverse) PetscCall(LevelPrepare(level));
  target->traits = level->op.traits;
  target->smoother.radius = level->diagonal.radius;
  if (target->coarse_solver) {
    PetscCall(BlockMatrixDownload(level->op.matrix));
    mg->coarsest.border = target->smoother.border;
    PetscCall(CoarsestPlace(&mg->engine, level, mg->scale, &mg->coarsest));
  } else PetscCall(PlaceOperatorOfLevel(level, mg->scale, target));
  PetscCall(PlaceDiagonal(level, mg->scale, how.estimates, target));
  if (how.sheds && level->op.matrix) PetscCall(PetscFree(level->op.matrix->value));
  if (mg->engine.scope != SCOPE_LOCAL && !how.sheds) PetscCall(LevelRelease(level));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MultigridPlaceLevels(Multigrid *mg, Level *level, Placing how)
{
  PetscFunctionBegin;
  mg->ready = false;
  PetscCall(EventBegin(EVENT_PLACE));
  PetscCall(FindScale(mg->engine.team.comm, level, &mg->scale));
  PetscCall(PlaceOperators(mg, how, level, mg->level));
  for (int l = 0; level && l < mg->levels; l++, level = level->coarser) {
    DeviceLevel *target = &mg->level[l];

    if (level->coarser && target->coarser && how.transfers) PetscCall(PlaceTransfers(level, target));
    PetscCall(AllocateVectors(level, l > 0 ? DeviceOperatorGhosts(&target[-1].transfer.prolongator) : 0, target));
  }
  if (level) PetscCall(LevelRelease(level)); /* a last level without nodes has no device level */
  PetscCall(EventEnd(EVENT_PLACE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
