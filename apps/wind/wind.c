#include "wind/wind.h"

#include "base/notes.h"
#include "base/world.h"
#include "wind/checkpoint.h"
#include "wind/report.h"

#include <unistd.h>

/* Of the wall clock. The first is about how soon an interrupt is noticed. */
static const double SECONDS_PER_CALL = 0.1, SECONDS_PER_LINE = 5, SECONDS_PER_CHECKPOINT = 900;
static const double MOST_INTERVALS = 1e9;

struct WindRun {
  Pool                   *pool;
  Clock                  *clock;
  Scene                   scene;
  CofemLattice            lattice;
  const CofemLatticeInfo *info;
  Statistics              statistics;
  const ResultFile       *checkpoint;
  /* The intervals that end by the case's end, and those that reach it. A checkpoint is never later than the first, so a
   * run to a later end goes on from it just as if it had not stopped. */
  int64_t whole_intervals, intervals;
};

static PetscErrorCode DestroyLattice(void *memory)
{
  return CofemLatticeDestroy(&((WindRun *)memory)->lattice);
}

static double Now(const WindRun *run)
{
  return (double)run->info->intervals * run->info->interval;
}

static PetscErrorCode SetUp(WindRun *run)
{
  const CofemLatticeSetup *s = &run->scene.setup;
  const Number             end = run->scene.wind->time.end;

  PetscFunctionBegin;
  PetscCall(CofemLatticeSetUp(run->lattice, s));
  const double intervals = end.value / run->info->interval;

  REQUIRE(intervals <= MOST_INTERVALS, end.place, "the end is %.3g time steps away, which no run could finish",
          end.value / run->info->time_step);
  run->whole_intervals = (int64_t)floor(intervals);
  run->intervals = (int64_t)fmax(ceil(intervals), floor(s->average_from / run->info->interval) + 1);
  PetscCall(StatisticsCreate(run->pool, &run->scene, run->info->interval, &run->statistics));
  if (s->bodies)
    Say("Buildings  %d, which cover %.1f%% of the cross-section\n", s->bodies, 100 * run->scene.town.blockage);
  Say("Time       %.0f steps of %.3g s, with means from %g s\n",
      round((double)run->intervals * run->info->interval / run->info->time_step), run->info->time_step,
      s->average_from);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Resume(WindRun *run, const char *path)
{
  const Number end = run->scene.wind->time.end;

  PetscFunctionBegin;
  PetscCall(CheckpointRead(path, run->lattice, &run->statistics));
  REQUIRE(run->info->intervals <= run->whole_intervals, end.place, "the end is %g, but the checkpoint is already at %g",
          end.value, Now(run));
  Say("Resumed    at %g s, from %s\n", Now(run), path);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WindPrepare(Pool *pool, Clock *clock, const Model *model, WindOptions options, WindRun **result)
{
  WindCase *wind = model->wind;
  WindRun  *run;

  PetscFunctionBegin;
  PetscCall(PoolAllocate(pool, sizeof *run, DestroyLattice, &run));
  *(*result = run) = (WindRun){.pool = pool, .clock = clock, .scene.wind = wind};
  const CofemLatticeSetup *s = &run->scene.setup;

  PetscCall(ResultFileAddRepeated(pool, model, options.folder, ".checkpoint", &run->checkpoint));
  /* Left out, the start of the means follows the end, which a resumed run may have moved. */
  if (options.resume && !wind->time.average_from.place.file)
    PetscCall(CheckpointReadAverageFrom(options.resume, &wind->time.average_from.value));
  PetscCall(FrameLayOut(wind, options.refinements, &run->scene.setup));
  PetscCall(CofemLatticeCreate(PETSC_COMM_WORLD, s->cells, wind->sources > 0, &run->lattice));
  PetscCall(CofemLatticeGetInfo(run->lattice, &run->info));
  Say("Back end   %s, on %d rank%s\n", run->info->backend, WorldSize(), WorldSize() == 1 ? "" : "s");
  Say("Lattice    %d x %d x %d cells of %g m\n", s->cells[0], s->cells[1], s->cells[2], s->spacing);
  PetscCall(ClockCharge(clock, PHASE_PARTITION));
  PetscCall(SceneFill(pool, &run->scene));
  PetscCall(ClockCharge(clock, PHASE_READ));
  PetscCall(SetUp(run));
  PetscCall(ClockCharge(clock, PHASE_SETUP));
  if (options.resume) PetscCall(Resume(run, options.resume));
  else if (access(run->checkpoint->path, F_OK) == 0)
    Say("Starting   anew; --resume %s would go on from that checkpoint, which this run may replace\n",
        run->checkpoint->path);
  PetscCall(ClockCharge(clock, PHASE_READ));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteCheckpoint(WindRun *run)
{
  PetscFunctionBegin;
  PetscCall(ClockCharge(run->clock, PHASE_SOLVE));
  PetscCall(CheckpointWrite(run->checkpoint, run->lattice, &run->statistics));
  Say("Checkpoint %s, at %g s\n", run->checkpoint->path, Now(run));
  PetscCall(ClockCharge(run->clock, PHASE_WRITE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The next interval after which the case wants a checkpoint, or INT64_MAX. */
static int64_t NextCheckpoint(const WindRun *run)
{
  const double  every = run->scene.wind->time.checkpoint_every.value;
  const int64_t period = (int64_t)fmin(fmax(1, round(every / run->info->interval)), MOST_INTERVALS);

  if (every == 0 || run->info->intervals >= run->whole_intervals) return INT64_MAX;
  return PetscMin((run->info->intervals / period + 1) * period, run->whole_intervals);
}

static double UpdatesPerInterval(const WindRun *run)
{
  return FrameCells(&run->scene.setup) * round(run->info->interval / run->info->time_step);
}

static void SayProgress(const WindRun *run, double seconds_per_interval)
{
  const double left = (double)(run->intervals - run->info->intervals) * seconds_per_interval;

  Say("  time %.4g of %g s, at %.0f M cell updates a second; %s left\n", Now(run), run->scene.wind->time.end.value,
      1e-6 * UpdatesPerInterval(run) / seconds_per_interval, DurationOf(left).text);
}

/* All ranks decide alike, by the slowest one's clock. */
static PetscErrorCode March(WindRun *run)
{
  const int64_t first = run->info->intervals;
  const double  start = MPI_Wtime();
  double        said = 0, saved = 0, per_call = 1;

  PetscFunctionBegin;
  while (run->info->intervals < run->intervals) {
    const int64_t checkpoint = NextCheckpoint(run);

    PetscCall(CofemLatticeAdvance(
        run->lattice, PetscMin((int64_t)per_call, PetscMin(checkpoint, run->intervals) - run->info->intervals),
        StatisticsAdd, &run->statistics));
    double state[2] = {MPI_Wtime() - start, ResultFilesInterrupted()};

    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, state, 2, MPI_DOUBLE, MPI_MAX, PETSC_COMM_WORLD));
    if (run->info->intervals > run->whole_intervals) continue;
    const double seconds = state[0], per_interval = seconds / (double)(run->info->intervals - first);
    const bool   interrupted = state[1] > 0;

    if (interrupted || run->info->intervals == checkpoint || seconds >= saved + SECONDS_PER_CHECKPOINT) {
      PetscCall(WriteCheckpoint(run));
      saved = seconds;
    }
    PetscCheck(!interrupted, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED,
               "interrupted at %.6g of %.6g s; to go on, add --resume %s", Now(run), run->scene.wind->time.end.value,
               run->checkpoint->path);
    if (seconds >= said + (said == 0 ? 1 : fmax(SECONDS_PER_LINE, 0.01 * per_interval * (double)run->intervals))) {
      SayProgress(run, per_interval);
      said = seconds;
    }
    per_call = fmin(fmax(1, SECONDS_PER_CALL / per_interval), 2 * per_call);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WindSolve(WindRun *run, const WindFiles *files, Summary *summary, Accounting *accounting)
{
  const int64_t first = run->info->intervals;

  PetscFunctionBegin;
  ResultFilesDeferInterrupts(true);
  const PetscErrorCode error = March(run);

  ResultFilesDeferInterrupts(false);
  PetscCall(error);
  PetscCall(ClockCharge(run->clock, PHASE_SOLVE));
  PetscCall(CofemLatticeSumTracer(run->lattice));
  const WindReport report = {&run->statistics, run->info, files,
                             UpdatesPerInterval(run) * (double)(run->intervals - first) /
                                 run->clock->seconds[PHASE_SOLVE]};

  if (WorldRank() == 0) WindReportSay(&report);
  SummaryAddOwnStep(summary, (int64_t)FrameCells(&run->scene.setup), "lattice",
                    WorldRank() == 0 ? WindReportStep(&report) : NULL);
  PetscCall(PetscStrncpy(accounting->backend, run->info->backend, sizeof accounting->backend));
  accounting->solves = run->info->accounts;
  PetscCall(WindFilesWrite(run->pool, files, &run->scene, &run->lattice));
  PetscFunctionReturn(PETSC_SUCCESS);
}
