/* The order of the work in an interval, and the samples that come back from a batch of intervals. */
#include "lattice/lattice.h"

#include "solver/accounts.h"

static void Sweep(CofemLattice lattice, LatticeKernel kernel, int axis, int32_t first, int32_t planes)
{
  LatticeRun(lattice, (LatticeJob){.kernel = kernel, .first = first, .planes = planes, .axis = axis});
}

/* A few planes at a time. The outflow along y is found a plane ahead, while the tracer that it needs is still the old.
 */
static void AdvanceTracer(CofemLattice lattice)
{
  const LatticeBlock *b = &lattice->block;

  Sweep(lattice, LATTICE_FLUXES, 1, -2, 3);
  Sweep(lattice, LATTICE_OUTFLOW, 1, -1, 2);
  for (int32_t first = 0; first < b->planes; first += b->chunk) {
    const int32_t planes = PetscMin(b->chunk, b->planes - first);

    for (int k = 0; k < 3; k++) {
      const int axis = k < 2 ? 1 - k : 2;

      Sweep(lattice, LATTICE_FLUXES, axis, first + (axis == 1), planes);
      Sweep(lattice, LATTICE_OUTFLOW, axis, first + (axis == 1), planes);
      Sweep(lattice, LATTICE_GATHER, axis, first, planes);
    }
    Sweep(lattice, LATTICE_DRAIN, 0, first, planes);
  }
}

/* Half of an interval's release comes before the tracer's step and half after, which centres it in time. */
static void Release(CofemLattice lattice, int64_t half)
{
  const double length = 0.5 * lattice->info.interval;

  LatticeRun(
      lattice,
      (LatticeJob){.kernel = LATTICE_RELEASE, .time = (double)half * length, .until = (double)(half + 1) * length});
}

/* The share of this interval's sample in a mean that is sampled with this period, or 0 if it has none. */
static double ShareInMean(CofemLattice lattice, int64_t interval, int period)
{
  const int64_t since = interval - lattice->first_averaged, earlier = since / period;

  return since >= 0 && since % period == 0 ? 1.0 / (double)(earlier + 1) : 0;
}

/* An earlier interval of a batch has a larger stamp, so the alarm keeps the first trouble. */
static PetscErrorCode RunInterval(CofemLattice lattice, int64_t interval, int in_batch)
{
  PetscFunctionBegin;
  InflowPrepare(lattice, interval + 1);
  Release(lattice, 2 * interval);
  for (int step = 0; step < LATTICE_TRACER_STEPS; step++) {
    const bool       with_tracer = step == 0 && lattice->tracer;
    const LatticeJob job = {.kernel = LATTICE_STEP,
                            .odd = step % 2,
                            .slot = (int)(interval % 2),
                            .blend = (float)(step + 1) / LATTICE_TRACER_STEPS,
                            .stamp = step == 0 ? BATCH - in_batch : 0,
                            .weight = step == 2 ? (float)ShareInMean(lattice, interval, MEAN_PERIOD) : 0};

    PetscCall(HaloStep(lattice, job, job.odd ? AFTER_ODD : with_tracer ? AFTER_EVEN_WITH_TRACER : AFTER_EVEN));
    if (with_tracer) AdvanceTracer(lattice);
    if (with_tracer) Release(lattice, 2 * interval + 1);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Download(CofemLattice lattice, void *host, const void *memory, size_t bytes)
{
  Engine *engine = &lattice->engine;

  if (bytes) EngineCall(engine, device->download, engine->device, host, memory, bytes);
  if (TeamHasGpu(&engine->team)) accounts.bus_bytes += (double)bytes;
}

/* The device's work. It leaves the samples in the host's buffers. */
static PetscErrorCode RunBatch(CofemLattice lattice, int count)
{
  const LatticeBlock *b = &lattice->block;
  const size_t        points = (size_t)b->points * LATTICE_VALUES, loads = (size_t)b->bodies * LATTICE_LOADS;
  size_t              loaded = 0;

  PetscFunctionBegin;
  PetscCall(OwnerBegin(&lattice->engine));
  for (int k = 0; k < count; k++) {
    const double share = ShareInMean(lattice, lattice->info.intervals + k, LOAD_PERIOD);

    PetscCall(RunInterval(lattice, lattice->info.intervals + k, k));
    LatticeRun(lattice, (LatticeJob){.kernel = LATTICE_SAMPLE, .result = lattice->series.points + k * points});
    if (share == 0 || !loads) continue;
    LatticeRun(lattice, (LatticeJob){.kernel = LATTICE_PATCHES, .weight = (float)share});
    LatticeRun(lattice, (LatticeJob){.kernel = LATTICE_BODIES, .result = lattice->series.loads + loaded++ * loads});
  }
  Download(lattice, lattice->series.host_points, lattice->series.points, count * points * sizeof(float));
  Download(lattice, lattice->series.host_loads, lattice->series.loads, loaded * loads * sizeof(double));
  Download(lattice, lattice->host_alarm, b->alarm, sizeof *b->alarm);
  EngineCall(&lattice->engine, device->wait, lattice->engine.device);
  PetscCall(OwnerEnd(&lattice->engine, &accounts.device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckAlarm(CofemLattice lattice)
{
  const LatticeBlock      *b = &lattice->block;
  const CofemLatticeSetup *s = &lattice->setup;
  const uint64_t           own = b->planes ? *lattice->host_alarm : 0, per_stamp = (uint64_t)b->plane * b->ny;
  uint64_t                 key = own ? (own >> 32) * per_stamp + (uint32_t)own + (uint64_t)b->first * b->plane : 0;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &key, 1, MPI_UINT64_T, MPI_MAX, lattice->comm));
  if (!key) PetscFunctionReturn(PETSC_SUCCESS);
  const int64_t  interval = lattice->info.intervals + BATCH - (int64_t)(key / per_stamp);
  const uint64_t cell[3] = {key % b->pitch, key % per_stamp / b->plane, key % b->plane / b->pitch};
  const bool     at_end = cell[0] < 8 || cell[0] + 8 >= (uint64_t)b->nx;
  double         at[3];

  for (int d = 0; d < 3; d++) at[d] = ((double)cell[d] + 0.5) * s->spacing;
  LatticeTurnOut(s, at);
  SETERRQ(lattice->comm, PETSC_ERR_NOT_CONVERGED,
          "the flow diverged at (%.9g, %.9g, %.9g) after a time of %.4g; %s, or try a time step of %.3g",
          s->corner[0] + at[0], s->corner[1] + at[1], s->corner[2] + at[2], (double)interval * lattice->info.interval,
          at_end ? "keep the buildings and their wakes further from the ends of the domain"
                 : "give the wind more room around the buildings",
          0.5 * lattice->info.time_step);
}

/* Adds up the ranks' parts: first the probes of each interval, with the reference last, and then the loads. */
static PetscErrorCode SumSamples(CofemLattice lattice, int count, double **loads)
{
  const LatticeBlock *b = &lattice->block;
  const size_t        row = LATTICE_VALUES * (lattice->setup.probes + (size_t)1);
  double *const       sums = lattice->series.sums;
  size_t              load_values = 0;

  PetscFunctionBegin;
  for (int k = 0; k < count; k++)
    if (ShareInMean(lattice, lattice->info.intervals + k, LOAD_PERIOD) > 0)
      load_values += (size_t)LATTICE_LOADS * b->bodies;
  *loads = sums + count * row;
  PetscCall(PetscArrayzero(sums, count * row + load_values));
  for (size_t k = 0, i = 0; k < (size_t)count; k++)
    for (const SampledCell *cell = lattice->sampled; cell < lattice->sampled + b->points; cell++)
      for (int v = 0; v < LATTICE_VALUES; v++)
        sums[k * row + (size_t)cell->probe * LATTICE_VALUES + v] += cell->weight * lattice->series.host_points[i++];
  if (b->planes) PetscCall(PetscArraycpy(*loads, lattice->series.host_loads, load_values));
  const double start = MPI_Wtime();

  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, (int)(count * row + load_values), MPI_DOUBLE, MPI_SUM, lattice->comm));
  AccountReduction(start, lattice->comm);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* These two change a sample to the caller's units and axes. */

static void ConvertProbes(CofemLattice lattice, double (*probe)[LATTICE_VALUES])
{
  const CofemLatticeSetup *s = &lattice->setup;

  for (int32_t p = 0; p < s->probes; p++) {
    for (int d = 0; d < 3; d++) probe[p][d] *= lattice->speed * lattice->probe_factor[p];
    LatticeTurnOut(s, probe[p]);
    probe[p][LATTICE_PRESSURE] =
        (probe[p][LATTICE_PRESSURE] - lattice->reference) * s->density * PetscSqr(lattice->speed);
    probe[p][LATTICE_TRACER] /= s->spacing * s->spacing * s->spacing;
  }
}

static void ConvertLoads(CofemLattice lattice, double (*load)[LATTICE_LOADS])
{
  const CofemLatticeSetup *s = &lattice->setup;
  const double             force = s->density * PetscSqr(lattice->speed * s->spacing);

  for (int32_t body = 0; body < s->bodies; body++) {
    for (int k = 0; k < LATTICE_LOADS; k++)
      load[body][k] = (load[body][k] - lattice->reference * lattice->area[body][k]) * force * (k < 3 ? 1 : s->spacing);
    LatticeTurnOut(s, load[body]);
    LatticeTurnOut(s, load[body] + 3);
  }
}

static PetscErrorCode ReportBatch(CofemLattice lattice, int count, CofemLatticeMonitor *monitor, void *context)
{
  const CofemLatticeSetup *s = &lattice->setup;
  double(*probe)[LATTICE_VALUES] = (void *)lattice->series.sums, (*load)[LATTICE_LOADS];
  double *loads;

  PetscFunctionBegin;
  PetscCall(SumSamples(lattice, count, &loads));
  load = (void *)loads;
  for (int k = 0; k < count; k++, probe += s->probes + 1) {
    const int64_t      interval = lattice->info.intervals++;
    const double       share = ShareInMean(lattice, interval, LOAD_PERIOD);
    CofemLatticeSample sample = {(double)(interval + 1) * lattice->info.interval, interval >= lattice->first_averaged,
                                 (void *)probe, share > 0 ? (void *)load : NULL};

    lattice->reference = probe[s->probes][LATTICE_PRESSURE];
    lattice->mean_reference += share * (lattice->reference - lattice->mean_reference);
    ConvertProbes(lattice, probe);
    if (sample.load) ConvertLoads(lattice, load);
    if (sample.load) load += s->bodies;
    if (monitor) PetscCall(monitor(&sample, context));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddAccounts(CofemLattice lattice, const Accounts *before, double start)
{
  CofemAccounts more = {0}, *sum = &lattice->info.accounts;

  PetscFunctionBegin;
  PetscCall(AccountsSum(lattice->comm, before, start, lattice->block.planes, &more));
  AccountsAdd(&more, sum);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemLatticeAdvance(CofemLattice lattice, int64_t intervals, CofemLatticeMonitor *monitor, void *context)
{
  const Accounts before = accounts;
  const double   start = MPI_Wtime();

  PetscFunctionBegin;
  PetscCheck(lattice->set_up, lattice->comm, PETSC_ERR_ORDER, "the lattice is not set up");
  for (; intervals > 0; intervals -= BATCH) {
    const int count = (int)PetscMin(intervals, BATCH);

    if (lattice->block.planes) PetscCall(RunBatch(lattice, count));
    PetscCall(EngineCheck(&lattice->engine));
    PetscCall(CheckAlarm(lattice));
    PetscCall(ReportBatch(lattice, count, monitor, context));
  }
  PetscCall(AddAccounts(lattice, &before, start));
  PetscFunctionReturn(PETSC_SUCCESS);
}
