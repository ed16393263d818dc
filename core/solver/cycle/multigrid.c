#include "solver/accounts.h"
#include "solver/cycle/multigrid_parts.h"
#include "solver/events.h"
#include "solver/placement/fit.h"

/* Records the schedule of an application that starts on this level. A local cycle that starts on a coarser level is a
 * single cycle, and includes that level's border nodes. */
static PetscErrorCode PlanApplication(DeviceLevel *level, Entry *entry)
{
  Engine *engine = level->engine;
  void   *inner = level->smoother.inverse, *x;

  PetscFunctionBegin;
  if (level->smoother.whole_inverse) level->smoother.inverse = level->smoother.whole_inverse;
  PetscCall(EngineBeginPlan(engine, &entry->schedule));
  PetscCall(MailboxSubmitInput(engine, &entry->mailbox, level->b));
  PetscCall((level->smoother.whole_inverse ? CycleOnce : CycleSolve)(level, level->b, &x));
  PetscCall(MailboxSubmitOutput(engine, &entry->mailbox, x));
  PetscCall(EngineEndPlan(engine));
  level->smoother.inverse = inner;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BeginCalibration(Multigrid *mg)
{
  PetscFunctionBegin;
  PetscCall(EventBegin(EVENT_CALIBRATE));
  if (mg->engine.device) PetscCall(OwnerBegin(&mg->engine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The owners record the applications, and broadcast the results of the calibration to their members. */
static PetscErrorCode EndCalibration(Multigrid *mg)
{
  MPI_Comm members = mg->engine.team.members;

  PetscFunctionBegin;
  if (mg->engine.device) {
    PetscCall(EngineDropPlans(&mg->engine));
    BatchDropPlans(mg->batch);
    if (mg->coarse_entry) mg->coarse_entry->schedule.count = 0;
    for (int l = 0; l < mg->entries; l++) PetscCall(PlanApplication(&mg->level[l], &mg->entry[l]));
    PetscCall(OwnerEnd(&mg->engine, &accounts.device));
  }
  for (DeviceLevel *level = mg->level; level < mg->level + mg->levels; level++) {
    PetscCallMPI(MPI_Bcast(&level->smoother.damped, sizeof level->smoother.damped, MPI_BYTE, 0, members));
    PetscCallMPI(MPI_Bcast(&level->acceleration.spectrum, sizeof level->acceleration.spectrum, MPI_BYTE, 0, members));
    PetscCallMPI(MPI_Bcast(&level->acceleration.cycles, 1, MPI_INT, 0, members));
  }
  PetscCall(EventEnd(EVENT_CALIBRATE));
  PetscCall(EngineCheck(&mg->engine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Calibrate(Multigrid *mg, const Multigrid *mirror)
{
  PetscFunctionBegin;
  PetscCall(BeginCalibration(mg));
  for (int l = mg->levels - 1; mg->engine.device && l >= 0; l--)
    if (!mg->level[l].coarse_solver) PetscCall(DeviceLevelCalibrate(&mg->level[l], mirror ? &mirror->level[l] : NULL));
  PetscCall(EndCalibration(mg));
  mg->ready = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MultigridBuild(Multigrid *mg, Level *finest, const Multigrid *mirror)
{
  const Level *level = finest;

  PetscFunctionBegin;
  PetscCall(MultigridPlaceLevels(mg, finest, (Placing){.transfers = true, .estimates = true}));
  for (int l = 0; level && l < mg->entries; l++, level = level->coarser)
    PetscCall(MailboxCreate(&mg->engine, level->layout->n, level->size, &mg->entry[l].mailbox));
  PetscCall(Calibrate(mg, mirror));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Builds the levels and opens the engine. `again` tells that a device lacked memory, so the levels must be built once
 * more, on the host. */
static PetscErrorCode TryLevels(Multigrid *mg, Engine *engine, Builder builder, Level **finest, bool *again)
{
  PetscFunctionBegin;
  *again = false;
  if (builder.build) PetscCall(builder.build(builder.context, engine, finest));
  if (*finest) PetscCall(EngineOpenToFit(*finest, &mg->engine, again));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(Builder builder, const MultigridSettings *settings, const Multigrid *mirror,
                             Level **finest, Multigrid *mg)
{
  bool again;

  PetscFunctionBegin;
  mg->engine.precision = settings->precision;
  if (settings->device_of) PetscCall(TeamCreateAlone(settings->device_of, &mg->engine.team));
  PetscCall(TryLevels(mg, &mg->engine, builder, finest, &again));
  if (again) {
    PetscCall(HierarchyDestroy(finest));
    PetscCall(EngineClose(&mg->engine));
    PetscCall(TryLevels(mg, NULL, builder, finest, &again));
  }
  if (!*finest) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MultigridLayOut(mg, *finest, settings));
  mg->level->acceleration.undecided = !settings->cycles && !mirror && mg->engine.team.any_gpu && (*finest)->coarser;
  PetscCall(MultigridBuild(mg, *finest, mirror));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After an error that is not on all ranks, nothing collective may follow. */
static PetscErrorCode CreateOrUndo(Builder builder, const MultigridSettings *settings, const Multigrid *mirror,
                                   Level **finest, Multigrid **multigrid)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(multigrid));
  const PetscErrorCode error = Create(builder, settings, mirror, finest, *multigrid);
  if (ErrorIsShared(error) || (!error && !*finest)) {
    PetscCall(HierarchyDestroy(finest));
    PetscCall(MultigridDestroy(multigrid));
  }
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MultigridCreateWithLevels(Builder builder, const MultigridSettings *settings, Level **finest,
                                         Multigrid **multigrid)
{
  *finest = NULL;
  return CreateOrUndo(builder, settings, NULL, finest, multigrid);
}

PetscErrorCode MultigridCreate(Level **finest, const MultigridSettings *settings, const Multigrid *mirror,
                               Multigrid **multigrid)
{
  PetscFunctionBegin;
  PetscCall(CreateOrUndo((Builder){0}, settings, mirror, finest, multigrid));
  PetscCall(HierarchyDestroy(finest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MultigridTrim(Multigrid *mg)
{
  Engine *engine = &mg->engine;

  PetscFunctionBegin;
  if (engine->device) EngineCall(engine, device->trim, engine->device);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MultigridRefresh(Multigrid *mg, Level *finest, Recalibration recalibration, bool *taken)
{
  PetscFunctionBegin;
  for (int l = recalibration == RECALIBRATE_ALL ? 0 : 1; l < mg->levels && recalibration != RECALIBRATE_NONE; l++)
    mg->level[l].smoother.damped = (Interval){0, 0};
  PetscCall(MultigridPlaceLevels(
      mg, finest, (Placing){.estimates = recalibration != RECALIBRATE_NONE, .sheds = !finest->op.imported}));
  *taken = !mg->engine.fault[0];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, taken, 1, MPI_C_BOOL, MPI_LAND, mg->engine.team.comm));
  if (!*taken) PetscFunctionReturn(PETSC_SUCCESS);
  if (recalibration != RECALIBRATE_NONE) PetscFunctionReturn(Calibrate(mg, NULL));
  PetscCall(BeginCalibration(mg));
  PetscCall(EndCalibration(mg));
  mg->ready = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MultigridRun(Multigrid *mg, const Entry *entry)
{
  const bool logged = mg->engine.scope != SCOPE_GLOBAL;

  PetscFunctionBegin;
  PetscCall(MailboxPass(&entry->mailbox));
  if (logged) PetscCall(EventBegin(EVENT_CYCLE));
  if (mg->engine.device) PetscCall(EngineRun(&mg->engine, &entry->schedule));
  if (logged) PetscCall(EventEnd(EVENT_CYCLE));
  PetscCall(MailboxPass(&entry->mailbox));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For fp32 the residual is scaled, by a power of two, which is exact and keeps the application linear. */
PetscErrorCode MultigridPostResidual(const Multigrid *mg, Vec r, const Mailbox *mailbox, double *scale)
{
  const double *residual;
  double        norm = 1;
  PetscInt      count;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(r, &count));
  if (mg->normalizes) {
    const double start = MPI_Wtime();

    PetscCall(VecNorm(r, NORM_2, &norm));
    AccountReduction(start, PetscObjectComm((PetscObject)r));
  }
  *scale = isnormal(norm) ? ldexp(1, -ilogb(norm)) : 1;
  PetscCall(VecGetArrayRead(r, &residual));
  Narrow((size_t)count, *scale, residual, mg->engine.real, mailbox->input);
  PetscCall(VecRestoreArrayRead(r, &residual));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MultigridTakeCorrection(const Multigrid *mg, const Mailbox *mailbox, double scale, Vec z)
{
  double  *correction;
  PetscInt count;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(z, &count));
  PetscCall(VecGetArrayWrite(z, &correction));
  Widen((size_t)count, mg->scale / scale, mg->engine.real, mailbox->output, correction);
  PetscCall(VecRestoreArrayWrite(z, &correction));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(Multigrid *mg, const Entry *entry, Vec r, Vec z)
{
  double scale = 1;

  PetscFunctionBegin;
  PetscCheck(mg->ready, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "the multigrid set-up has failed");
  PetscCall(MultigridPostResidual(mg, r, &entry->mailbox, &scale));
  PetscCall(MultigridRun(mg, entry));
  if (mg->engine.team.any_gpu) PetscCall(EngineCheck(&mg->engine)); /* a CPU fails only to allocate */
  PetscCall(MultigridTakeCorrection(mg, &entry->mailbox, scale, z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MultigridApply(Multigrid *mg, Vec r, Vec z)
{
  return Apply(mg, mg->entry, r, z);
}

PetscErrorCode MultigridApplyCoarser(Multigrid *mg, Vec r, Vec z)
{
  Engine  *engine = &mg->engine;
  PetscInt rows;

  PetscFunctionBegin;
  if (!mg->coarse_entry) {
    PetscCall(VecGetLocalSize(r, &rows));
    PetscCall(PetscNew(&mg->coarse_entry));
    PetscCall(MailboxCreate(engine, rows / mg->level->size, mg->level->size, &mg->coarse_entry->mailbox));
  }
  Entry *entry = mg->coarse_entry;

  if (engine->device && !entry->schedule.count) {
    PetscCall(EngineBeginPlan(engine, &entry->schedule));
    PetscCall(MailboxSubmitInput(engine, &entry->mailbox, mg->level->spare));
    PetscCall(CycleOnCoarser(mg->level));
    PetscCall(MailboxSubmitOutput(engine, &entry->mailbox, mg->level->x));
    PetscCall(EngineEndPlan(engine));
  }
  PetscCall(Apply(mg, entry, r, z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int MultigridLevels(const Multigrid *mg)
{
  return mg->levels;
}

double MultigridContraction(const Multigrid *mg)
{
  const DeviceLevel *finest = mg->level;

  return finest->coarse_solver || finest->acceleration.cycles == 1 || finest->traits.general
             ? 1
             : ChebyshevContraction(finest->acceleration.spectrum, finest->acceleration.cycles);
}

PetscErrorCode MultigridCalibrateCycles(Multigrid *mg)
{
  PetscFunctionBegin;
  PetscCall(BeginCalibration(mg));
  if (mg->engine.device) PetscCall(DeviceLevelChooseCycles(mg->level));
  PetscCall(EndCalibration(mg));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int MultigridCycles(const Multigrid *mg)
{
  return mg->level->acceleration.cycles;
}

PetscErrorCode MultigridSetCycles(Multigrid *mg, int cycles, Vec start)
{
  DeviceLevel *finest = mg->level;

  PetscFunctionBegin;
  PetscCall(MultigridApply(mg, start, start)); /* this copies `start` into the device level's b */
  finest->acceleration.cycles = cycles;
  finest->acceleration.undecided = false;
  finest->acceleration.costs.tolerance = 0;
  PetscCall(BeginCalibration(mg));
  if (mg->engine.device) PetscCall(DeviceLevelCalibrate(finest, NULL));
  PetscCall(EndCalibration(mg));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MultigridDescribe(Multigrid *mg, CycleLocation *where)
{
  Engine         *engine = &mg->engine;
  DeviceMemoryUse room = {0};

  PetscFunctionBegin;
  if (engine->device && engine->team.backend->device->memory_use)
    EngineCall(engine, device->memory_use, engine->device, &room);
  where->owner = TeamOwns(&engine->team);
  int64_t sum[2] = {where->owner, (int64_t)room.used};
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 2, MPI_INT64_T, MPI_SUM, engine->team.comm));
  where->devices = (int)sum[0];
  where->cycles = mg->level->acceleration.cycles;
  where->memory = sum[1];
  PetscCall(BackendJoinNames(engine->team.comm, engine->team.backend, where->backend, sizeof where->backend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MultigridView(const Multigrid *mg, PetscViewer viewer)
{
  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "%s precision on the %s back end\n", precision_names[mg->engine.precision],
                                   mg->engine.team.backend->name));
  for (int l = 0; l < mg->levels; l++) {
    const DeviceLevel *level = &mg->level[l];
    const LevelCounts *counts = &mg->counts[l];
    const PetscInt     nodes = (PetscInt)(counts->unknowns / level->size);
    char               kind[64] = "matrix-free", work[128] = "solved directly", cycles[128] = "";

    if (!counts->matrix_free)
      PetscCall(
          PetscSNPrintf(kind, sizeof kind, "%.1f blocks per row", counts->entries / counts->unknowns / level->size));
    if (!level->coarse_solver)
      PetscCall(PetscSNPrintf(work, sizeof work, "degree %d%s up to %.3g", level->smoother.degree,
                              level->smoother.subdomains.solve ? " in local cycles" : "", level->smoother.damped.high));
    if (!level->coarse_solver && level->acceleration.cycles > 1)
      PetscCall(PetscSNPrintf(cycles, sizeof cycles, ", %d cycles on [%.3g, %.3g]", level->acceleration.cycles,
                              level->acceleration.spectrum.low, level->acceleration.spectrum.high));
    PetscCall(PetscViewerASCIIPrintf(viewer, "level %d: %" PetscInt_FMT " nodes of %d, %s, %s%s\n", l, nodes,
                                     level->size, kind, work, cycles));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MultigridCountWork(const Multigrid *mg, CycleWork *work)
{
  return CycleCountWork(mg->level, mg->counts, work);
}

static PetscErrorCode EntryDestroy(Entry *entry)
{
  PetscFunctionBegin;
  PetscCall(MailboxDestroy(&entry->mailbox));
  PetscCall(PetscFree(entry->schedule.action));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MultigridDestroy(Multigrid **multigrid)
{
  Multigrid *mg = *multigrid;

  PetscFunctionBegin;
  if (!mg) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(EngineClose(&mg->engine));
  for (DeviceLevel *level = mg->level; level < mg->level + mg->levels; level++) {
    PetscCall(PetscFree(level->smoother.border));
    PetscCall(DeviceOperatorDestroy(&level->matrix));
    PetscCall(DeviceOperatorDestroy(&level->transfer.restrictor));
    PetscCall(DeviceOperatorDestroy(&level->transfer.prolongator));
  }
  PetscCall(BatchDestroy(&mg->batch));
  PetscCall(CoarsestDestroy(&mg->coarsest));
  for (Entry *entry = mg->entry; entry < mg->entry + mg->entries; entry++) PetscCall(EntryDestroy(entry));
  if (mg->coarse_entry) PetscCall(EntryDestroy(mg->coarse_entry));
  PetscCall(PetscFree(mg->coarse_entry));
  PetscCall(TeamDestroy(&mg->engine.team));
  PetscCall(PetscFree3(mg->level, mg->counts, mg->entry));
  PetscCall(PetscFree(*multigrid));
  PetscFunctionReturn(PETSC_SUCCESS);
}
