/* From Stokes flow through Picard's iteration to Newton's. Both are SNES's line search method, whose residual is
 * weighted, and whose linear solver is the library's. */
#include "base/world.h"
#include "flow/parts.h"

#include <float.h>
#include <petscsnes.h>

enum { MAX_PICARD_STEPS = 12, MAX_NEWTON_STEPS = 20 };

static const double newton_range = 0.15; /* Picard's iteration ends with a step this small against the velocity */
static const double loosest = 1e-2;      /* tolerance of a linear solve */

static const char *const step_names[] = {
    [LINEARISE_STOKES] = "Stokes", [LINEARISE_PICARD] = "Picard", [LINEARISE_NEWTON] = "Newton"};

typedef struct {
  Flow          *flow;
  SNES           snes;
  Mat            jacobian;
  Vec            x, f;
  double        *input, *output; /* [flow->size] */
  double         rtol, atol;
  double         at_rest, norm, previous; /* of the residual: with the fluid at rest, now, and a step before */
  double         change;                  /* of the velocity in the last step, relative */
  PetscInt       iterations;              /* of the last linear solve */
  bool           converged;
  PetscErrorCode failure; /* of a linear solve; kept from SNES, which could not be destroyed after it */
} Iteration;

static PetscErrorCode Book(const Iteration *it, Phase phase)
{
  return ClockBook(it->flow->problem.domain->clock, phase);
}

/* The kind of the steps that end the iteration. */
static Linearisation LastKind(const Iteration *it)
{
  return it->flow->equations.density > 0 ? LINEARISE_NEWTON : LINEARISE_STOKES;
}

static double Target(const Iteration *it)
{
  return fmax(it->rtol * it->at_rest, it->atol);
}

/* ---- What SNES calls ---- */

static PetscErrorCode SetState(Flow *flow, Vec x)
{
  const double *values;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(x, &values));
  PetscCall(PetscArraycpy(flow->state, values, flow->owned));
  PetscCall(VecRestoreArrayRead(x, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WeighOutput(const Iteration *it, Vec f)
{
  double *values;

  PetscFunctionBegin;
  PetscCall(VecGetArrayWrite(f, &values));
  for (size_t k = 0; k < it->flow->owned; k++) values[k] = it->flow->held[k] ? 0 : it->flow->weight[k] * it->output[k];
  PetscCall(VecRestoreArrayWrite(f, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Residual(SNES snes, Vec x, Vec f, void *context)
{
  Iteration *it = context;
  Flow      *flow = it->flow;

  PetscFunctionBegin;
  (void)snes;
  PetscCall(SetState(flow, x));
  PetscCall(CofemFormAssembleVector(flow->form, flow->state, it->output));
  PetscCall(CofemSolverProject(flow->solver, flow->state, it->output));
  PetscCall(WeighOutput(it, f));
  PetscCall(Book(it, PHASE_ASSEMBLE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Jacobian(SNES snes, Vec x, Mat a, Mat p, void *context)
{
  Iteration *it = context;
  Flow      *flow = it->flow;

  PetscFunctionBegin;
  (void)snes, (void)p;
  PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
  if (flow->equations.linearisation == LINEARISE_STOKES) PetscFunctionReturn(PETSC_SUCCESS); /* as it was created */
  PetscCall(SetState(flow, x));
  PetscCall(CofemFormAssemble(flow->form, flow->state));
  PetscCall(Book(it, PHASE_ASSEMBLE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Multiply(Mat jacobian, Vec x, Vec y)
{
  Iteration    *it;
  const double *values;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(jacobian, &it));
  PetscCall(VecGetArrayRead(x, &values));
  PetscCall(PetscArraycpy(it->input, values, it->flow->owned));
  PetscCall(VecRestoreArrayRead(x, &values));
  PetscCall(CofemSpaceComplete(it->flow->space, it->input));
  PetscCall(CofemFormApply(it->flow->form, it->input, it->output));
  PetscCall(WeighOutput(it, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Newton's steps are solved as far as their quadratic convergence can use, and none further than the end needs. */
static double LinearTolerance(const Iteration *it)
{
  const Equations *equations = &it->flow->equations;
  const double     to_end = 0.3 * Target(it) / it->norm;

  if (equations->density == 0) return fmin(to_end, loosest);
  if (equations->linearisation != LINEARISE_NEWTON) return loosest;
  const double usable = 0.1 * fmin(PetscSqr(it->norm / it->previous), 10 * loosest);
  return fmin(usable < 30 * to_end ? to_end : usable, 10 * loosest);
}

static PetscErrorCode CountSolve(Iteration *it)
{
  const Problem         *problem = &it->flow->problem;
  const CofemSolverInfo *info;

  PetscFunctionBegin;
  PetscCall(CofemSolverGetInfo(it->flow->solver, &info));
  AccountingAdd(&problem->domain->accounting, info);
  it->iterations = info->iterations;
  problem->result->iterations += info->iterations;
  problem->result->linear_solves++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveLinear(PC pc, Vec f, Vec step)
{
  Iteration    *it;
  KSP           ksp;
  const double *weighted;
  double       *values;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &it));
  const Flow *flow = it->flow;
  PetscCall(VecGetArrayRead(f, &weighted));
  for (size_t k = 0; k < flow->owned; k++) it->input[k] = flow->weight[k] > 0 ? weighted[k] / flow->weight[k] : 0;
  PetscCall(VecRestoreArrayRead(f, &weighted));
  PetscCall(PetscArrayzero(it->output, flow->size));
  PetscCall(CofemSolverGetKSP(flow->solver, &ksp));
  PetscCall(KSPSetTolerances(ksp, LinearTolerance(it), PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  it->failure = CofemSolverSetUp(flow->solver);
  if (!it->failure) PetscCall(Book(it, PHASE_SETUP));
  if (!it->failure) it->failure = CofemSolverSolve(flow->solver, it->input, it->output);
  if (it->failure != PETSC_ERR_NOT_CONVERGED && it->failure != PETSC_ERR_USER_INPUT) PetscCall(it->failure);
  if (it->failure) PetscCall(PCSetFailedReason(pc, PC_SUBPC_ERROR));
  else PetscCall(CountSolve(it));
  PetscCall(VecGetArrayWrite(step, &values));
  for (size_t k = 0; k < flow->owned; k++) values[k] = flow->weight[k] > 0 ? it->output[k] : 0;
  PetscCall(VecRestoreArrayWrite(step, &values));
  PetscCall(Book(it, PHASE_SOLVE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets `change`, and gives the residual that rounding the state to fp64 may leave. */
static PetscErrorCode MeasureStep(Iteration *it, Vec step, double *rounding)
{
  const Flow   *flow = it->flow;
  const double *x, *dx;
  double        sum[3] = {0};

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(it->x, &x));
  PetscCall(VecGetArrayRead(step, &dx));
  for (size_t k = 0; k < flow->owned; k++) {
    if (flow->weight[k] > 0) sum[0] += PetscSqr(x[k] / flow->weight[k]);
    if ((int)(k % flow->width) == flow->equations.dimension) continue;
    sum[1] += PetscSqr(dx[k] / flow->speed);
    sum[2] += PetscSqr(x[k] / flow->speed);
  }
  PetscCall(VecRestoreArrayRead(step, &dx));
  PetscCall(VecRestoreArrayRead(it->x, &x));
  PetscCall(WorldSum(3, sum));
  *rounding = 16 * DBL_EPSILON * sqrt(sum[0]);
  it->change = sqrt(sum[1] / sum[2]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Judge(SNES snes, PetscInt steps, PetscReal size, PetscReal step_size, PetscReal norm,
                            SNESConvergedReason *reason, void *context)
{
  Iteration          *it = context;
  const Equations    *equations = &it->flow->equations;
  const Linearisation kind = equations->linearisation;
  const bool          preliminary = kind == LINEARISE_STOKES && equations->density > 0 && it->flow->speed > 0;
  double              rounding = 0;
  Vec                 step;

  PetscFunctionBegin;
  (void)size, (void)step_size;
  if (steps > 0) {
    PetscCall(SNESGetSolutionUpdate(snes, &step));
    PetscCall(MeasureStep(it, step, &rounding));
    Say("  %s step %-3" PetscInt_FMT " %4" PetscInt_FMT " iterations, residual %.1e\n", step_names[kind], steps,
        it->iterations, norm / it->at_rest);
  }
  it->previous = steps > 0 ? it->norm : norm;
  it->norm = norm;
  it->converged = !preliminary && norm <= fmax(Target(it), fmin(rounding, 1e-8 * it->at_rest));
  if (it->converged) *reason = SNES_CONVERGED_FNORM_RELATIVE;
  else if (steps > 0 && (preliminary || (kind == LINEARISE_PICARD && it->change <= newton_range)))
    *reason = SNES_CONVERGED_ITS;
  else *reason = SNES_CONVERGED_ITERATING;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- The iteration ---- */

static PetscErrorCode Release(void *memory)
{
  Iteration *it = memory;

  PetscFunctionBegin;
  PetscCall(SNESDestroy(&it->snes));
  PetscCall(MatDestroy(&it->jacobian));
  PetscCall(VecDestroy(&it->x));
  PetscCall(VecDestroy(&it->f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(Flow *flow, Iteration *it)
{
  const PetscInt n = (PetscInt)flow->owned;
  KSP            ksp;

  PetscFunctionBegin;
  it->flow = flow;
  PetscCall(PoolArray(flow->problem.pool, flow->size, &it->input));
  PetscCall(PoolArray(flow->problem.pool, flow->size, &it->output));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, n, n, PETSC_DETERMINE, PETSC_DETERMINE, it, &it->jacobian));
  PetscCall(MatShellSetOperation(it->jacobian, MATOP_MULT, (void (*)(void))Multiply));
  PetscCall(MatCreateVecs(it->jacobian, &it->x, &it->f));
  PetscCall(CofemSolverGetKSP(flow->solver, &ksp));
  PetscCall(KSPGetTolerances(ksp, &it->rtol, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The -ksp_* options are for the library's solver, and the -snes_* ones for the last kind of steps. */
static PetscErrorCode CreateSnes(Iteration *it, Linearisation kind)
{
  const bool     newton = kind == LINEARISE_NEWTON;
  SNESLineSearch search;
  KSP            ksp;
  PC             pc;

  PetscFunctionBegin;
  PetscCall(SNESDestroy(&it->snes));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &it->snes));
  PetscCall(SNESSetType(it->snes, SNESNEWTONLS));
  PetscCall(SNESSetFunction(it->snes, it->f, Residual, it));
  PetscCall(SNESSetJacobian(it->snes, it->jacobian, it->jacobian, Jacobian, it));
  PetscCall(
      SNESSetTolerances(it->snes, it->atol, it->rtol, 0, newton ? MAX_NEWTON_STEPS : MAX_PICARD_STEPS, PETSC_DEFAULT));
  PetscCall(SNESGetKSP(it->snes, &ksp));
  PetscCall(KSPSetOptionsPrefix(ksp, "snes_"));
  PetscCall(KSPSetType(ksp, KSPPREONLY));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCSHELL));
  PetscCall(PCShellSetContext(pc, it));
  PetscCall(PCShellSetApply(pc, SolveLinear));
  PetscCall(SNESGetLineSearch(it->snes, &search));
  PetscCall(SNESLineSearchSetType(search, newton ? SNESLINESEARCHBT : "basic"));
  /* PETSc would cut a step to a length of 1e8, whatever the pressure's units. */
  PetscCall(SNESLineSearchSetTolerances(search, PETSC_DEFAULT, PETSC_MAX_REAL, PETSC_DEFAULT, PETSC_DEFAULT,
                                        PETSC_DEFAULT, PETSC_DEFAULT));
  if (kind == LastKind(it)) PetscCall(SNESSetFromOptions(it->snes));
  PetscCall(SNESGetTolerances(it->snes, &it->atol, &it->rtol, NULL, NULL, NULL));
  PetscCall(SNESSetConvergenceTest(it->snes, Judge, it, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(Iteration *it, Linearisation kind)
{
  PetscFunctionBegin;
  if (it->converged || it->failure) PetscFunctionReturn(PETSC_SUCCESS);
  it->flow->equations.linearisation = kind;
  PetscCall(CreateSnes(it, kind));
  PetscCall(SNESSolve(it->snes, NULL, it->x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Start(Iteration *it, const double *guess)
{
  const Flow *flow = it->flow;
  double     *x;

  PetscFunctionBegin;
  PetscCall(VecGetArrayWrite(it->x, &x));
  for (size_t k = 0; k < flow->owned; k++)
    x[k] = guess && !flow->held[k] && flow->weight[k] > 0 ? guess[k] : flow->state[k];
  PetscCall(VecRestoreArrayWrite(it->x, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Conclude(const Iteration *it)
{
  const Flow            *flow = it->flow;
  Result                *result = flow->problem.result;
  const CofemSolverInfo *info;

  PetscFunctionBegin;
  if (it->failure == PETSC_ERR_USER_INPUT || flow->equations.linearisation == LINEARISE_STOKES) PetscCall(it->failure);
  result->residual = it->at_rest > 0 ? it->norm / it->at_rest : 0;
  PetscCheck(it->converged, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED,
             "the flow did not converge at a Reynolds number of %.3g (speed %.3g, length %.3g): after %" PetscInt_FMT
             " steps the residual is %.1e%s. Check the units; try --refine 1, %sor 'steps' that raise the velocity "
             "gradually. The flow may have no steady state",
             FlowReynolds(flow), flow->speed, flow->length, result->linear_solves, result->residual,
             it->failure ? ", and the next linear solve failed" : "",
             it->failure ? "--method direct, -ksp_gmres_restart 400, " : "");
  PetscCall(CofemSolverGetInfo(flow->solver, &info));
  if (!result->linear_solves) AccountingAdd(&flow->problem.domain->accounting, info);
  if (info->escalation[0]) Say("Escalated  %s\n", info->escalation);
  Say("Solved     by %s in %" PetscInt_FMT " iterations, to a relative residual of %.1e\n", info->method,
      result->iterations, result->residual);
  PetscCall(PoolPrint(flow->problem.pool, &result->method, "%s", info->method));
  PetscCall(PoolPrint(flow->problem.pool, &result->escalation, "%s", info->escalation));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FlowIterate(Flow *flow, const double *guess)
{
  const bool inertia = flow->equations.density > 0;
  Iteration *it;

  PetscFunctionBegin;
  PetscCall(PoolAllocate(flow->problem.pool, sizeof *it, Release, &it));
  PetscCall(Create(flow, it));
  PetscCall(CreateSnes(it, LastKind(it))); /* for the tolerances in its options */
  PetscCall(Start(it, NULL));
  PetscCall(Residual(NULL, it->x, it->f, it));
  PetscCall(VecNorm(it->f, NORM_2, &it->at_rest));
  REQUIRE(flow->speed == 0 || (isfinite(it->at_rest) && isfinite(FlowReynolds(flow))), flow->problem.step->place,
          "the forces overflow; check the units of velocity, density and viscosity");
  if (it->at_rest > 0) PetscCall(Start(it, guess));
  if (!guess || !inertia) PetscCall(Run(it, LINEARISE_STOKES));
  if (inertia) PetscCall(Run(it, LINEARISE_PICARD));
  if (inertia) PetscCall(Run(it, LINEARISE_NEWTON));
  PetscCall(Conclude(it));
  PetscCall(SetState(flow, it->x));
  PetscCall(CofemSpaceComplete(flow->space, flow->state));
  PetscFunctionReturn(PETSC_SUCCESS);
}
