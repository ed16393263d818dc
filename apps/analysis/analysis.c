#include "analysis/analysis.h"

#include "analysis/solver_cache.h"
#include "base/world.h"
#include "results/files.h"

/* Of the wall clock, before the first line of progress and between the others. */
static const double FIRST_SECONDS = 1, SECONDS_PER_LINE = 5;

typedef struct {
  const Analysis *analysis;
  void           *state;
  Problem        *problem;
  Pool           *step_pool, *scratch; /* the second is the problem's for one attempt or one result */
  ResultWriter    writer;
  const Stepping *stepping; /* or NULL */
  bool            interrupted;
  int             frames, increments; /* so far; the second counts the parts of nominal ones too */
  double          start, next_line;   /* by the wall clock */
} StepRun;

static PetscErrorCode Solve(void *context, Increment *increment)
{
  const StepRun *run = context;

  PetscFunctionBegin;
  run->problem->time = increment->end * run->problem->step->period;
  if (run->stepping) run->problem->pool = run->scratch;
  PetscCall(run->analysis->solve(run->state, increment));
  PetscCall(PoolRelease(run->scratch));
  run->problem->pool = run->step_pool;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Increments mostly grow, so the time left is rather too long than too short. */
static void SayIncrement(StepRun *run, const Milestone *milestone)
{
  const double now = MPI_Wtime(), period = run->problem->step->period;

  if (run->stepping->steady)
    Say("Increment  %d to %.4g%% of the step, in %d iteration%s\n", run->increments, 100 * milestone->end,
        milestone->solves, milestone->solves == 1 ? "" : "s");
  if (run->stepping->steady || now < run->next_line || milestone->end == 1) return;
  run->next_line = now + SECONDS_PER_LINE;
  Say("  time %.4g of %g, in increments of %.2g; about %s left\n", milestone->end * period, period,
      milestone->size * period,
      DurationOf((1 - milestone->end) / milestone->size * (now - run->start) / run->increments).text);
}

static PetscErrorCode Accept(void *context, const Milestone *milestone, bool *stop)
{
  StepRun    *run = context;
  Result     *result = run->problem->result;
  const Step *step = run->problem->step;

  PetscFunctionBegin;
  if (run->analysis->accept) PetscCall(run->analysis->accept(run->state));
  result->increment = run->stepping ? milestone->number : 1;
  result->increments = ++run->increments;
  if (milestone->nominal && !ProcedureHasModes(step->procedure))
    PetscCall(run->writer.count(
        run->writer.context,
        &(IncrementRow){result->step, milestone->number, milestone->attempts, PetscMax(milestone->solves, 1),
                        step->time - (1 - milestone->end) * step->period, milestone->end * step->period,
                        (milestone->end - milestone->start) * step->period, result->residual,
                        LeadingStep(run->problem->model, step)->physics == PHYSICS_HEAT}));
  if (!run->stepping) PetscFunctionReturn(PETSC_SUCCESS);
  SayIncrement(run, milestone);
  PetscCall(ResultFilesShareInterrupt(&run->interrupted));
  *stop = run->interrupted = run->interrupted && milestone->end < 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteResult(const StepRun *run, int frame, bool last)
{
  Problem     *problem = run->problem;
  Result      *result = problem->result;
  const Result unreported = *result;

  PetscFunctionBegin;
  result->frame = frame;
  result->ends_step = last;
  problem->pool = run->scratch;
  PetscCall(run->analysis->report(run->state));
  PetscCall(ResultEvaluate(problem->pool, problem->model, result));
  PetscCall(run->writer.write(run->writer.context, result));
  PetscCall(PoolRelease(run->scratch));
  problem->pool = run->step_pool;
  *result = unreported;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Output(void *context, double time)
{
  StepRun        *run = context;
  Result         *result = run->problem->result;
  const Step     *step = run->problem->step;
  const Spectrum *spectrum = result->spectrum;

  PetscFunctionBegin;
  result->time = step->time - (1 - time) * step->period;
  run->problem->time = time * step->period;
  if (!spectrum) PetscFunctionReturn(WriteResult(run, run->stepping ? ++run->frames : 0, time == 1));
  for (int mode = spectrum->first; mode <= spectrum->last; mode++)
    PetscCall(WriteResult(run, mode, mode == spectrum->last));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AnalysisRun(Pool *pool, Domain *domain, const PhysicsModule *physics, int step, ResultWriter writer)
{
  const Step *own = &domain->model->step[step], *leading = LeadingStep(domain->model, own);
  Result      result = {.step = step, .regions = domain->regions};
  Problem     problem;
  const bool  nonlinear = StepIsNonlinear(domain->model, own);
  StepRun     run = {&(nonlinear ? physics->nonlinear : physics->analysis)[leading->procedure], .problem = &problem,
                     .step_pool = pool, .writer = writer, .stepping = SteppingOf(domain->model, own)};

  PetscFunctionBegin;
  PetscCall(ProblemCreate(pool, domain, own, physics->scalar ? 1 : domain->mesh->dimension, &result, &problem));
  PetscCall(run.analysis->begin(&problem, &run.state));
  PetscCall(PoolCreateNested(pool, &run.scratch));
  ResultFilesDeferInterrupts(run.stepping);
  run.start = MPI_Wtime();
  run.next_line = run.start + FIRST_SECONDS;
  PetscCall(IncrementsRun(run.stepping, own->period,
                          (IncrementActions){&run, Solve, Accept, Output, nonlinear && !own->heat}));
  ResultFilesDeferInterrupts(false);
  if (run.stepping && step + 1 < domain->model->steps) PetscCall(ResultFilesShareInterrupt(&run.interrupted));
  PetscCheck(!run.interrupted, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "interrupted at the time %.6g of %.6g",
             problem.time, own->period);
  PetscCall(SolverCacheClose(domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}
