/* The outer loop's KSP, and one correction by it. */
#include "solver/outer/flexible_cg.h"
#include "solver/outer/shell.h"
#include "solver/outer/system_kind.h"

static PetscErrorCode Multiply(Mat matrix, Vec x, Vec y)
{
  Outer *outer;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(matrix, &outer));
  PetscCall(outer->kind->multiply(outer, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Precondition(PC pc, Vec r, Vec z)
{
  Outer *outer;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &outer));
  PetscCall(outer->kind->precondition(outer, r, z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode View(PC pc, PetscViewer viewer)
{
  Outer *outer;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &outer));
  PetscCall(PreconditionerView(&outer->fallbacks->pc, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyForBasis(void *context, Vec x, Vec *y)
{
  Outer *outer = context;

  PetscFunctionBegin;
  PetscCall(OuterProvideVector(outer, y));
  PetscCall(outer->kind->multiply(outer, x, *y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OuterCreate(Fallbacks *fallbacks, Outer *outer)
{
  const System *system = fallbacks->system;
  const Shell   shell = {outer, Multiply, Precondition, View};

  PetscFunctionBegin;
  *outer = (Outer){.system = system,
                   .kind = system->mixed ? &kind_mixed : &kind_definite,
                   .fallbacks = fallbacks,
                   .unknowns = system->mixed ? SaddleMatrixUnknowns(system->mixed) : system->unknowns,
                   .basis = {.definite = !system->mixed, .context = outer, .multiply = MultiplyForBasis}};
  PetscCall(ShellKSPCreate(system->comm, (PetscInt)outer->unknowns, shell, outer->kind->most_iterations, &outer->ksp));
  PetscCall(outer->kind->choose_method(outer->ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OuterSetFromOptions(Outer *outer)
{
  PetscFunctionBegin;
  PetscCall(ShellKSPSetFromOptions(outer->ksp));
  PetscCall(SolutionBasisSetFromOptions(outer->system->comm, &outer->basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OuterDestroy(Outer *outer)
{
  PetscFunctionBegin;
  PetscCall(KSPDestroy(&outer->ksp));
  PetscCall(VecDestroy(&outer->rhs));
  PetscCall(VecDestroy(&outer->correction));
  PetscCall(VecDestroy(&outer->residual));
  PetscCall(VecDestroy(&outer->scratch));
  PetscCall(SolutionBasisDestroy(&outer->basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OuterProvideVector(const Outer *outer, Vec *vector)
{
  return *vector ? PETSC_SUCCESS : ShellKSPCreateVector(outer->ksp, vector);
}

PetscErrorCode SolveComputeResidual(Solve *s, Vec r)
{
  s->r = r;
  return s->outer->kind->compute_residual(s->outer, s->load, s->zero ? NULL : s->u, r, &s->residual);
}

/* The residual of u + correction, which is to the last bit what u becomes if the correction ends here. */
static PetscErrorCode ComputeCorrectedResidual(void *context, Vec correction, Vec r)
{
  Solve        *s = context;
  Outer        *outer = s->outer;
  const double *values;
  double       *sum;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(correction, &values));
  if (s->zero) PetscCall(outer->kind->compute_residual(outer, s->load, values, r, &s->residual));
  else {
    PetscCall(OuterProvideVector(outer, &outer->scratch));
    PetscCall(VecGetArrayWrite(outer->scratch, &sum));
    for (size_t i = 0; i < outer->unknowns; i++) sum[i] = s->u[i] + values[i];
    PetscCall(outer->kind->compute_residual(outer, s->load, sum, r, &s->residual));
    PetscCall(VecRestoreArrayWrite(outer->scratch, &sum));
  }
  PetscCall(VecRestoreArrayRead(correction, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where the user has set the limit on the iterations, no method is given up before that. */
static PetscErrorCode IsHopeless(const Outer *outer, PetscInt iteration, const ConvergenceRate *rate, bool *hopeless)
{
  const SystemKind *kind = outer->kind;
  const PetscInt    patience = FallbacksAreDirect(outer->fallbacks) ? kind->patience / 10 : kind->patience;
  PetscInt          left;

  PetscFunctionBegin;
  PetscCall(KSPGetTolerances(outer->ksp, NULL, NULL, NULL, &left));
  *hopeless =
      outer->iterations + left == kind->most_iterations && iteration >= patience && rate->expected > kind->hopeless;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Watch(void *context, PetscInt iteration, const ConvergenceRate *rate, KSPConvergedReason *reason)
{
  const Solve *s = context;
  Fallbacks   *fallbacks = s->outer->fallbacks;
  bool         hopeless = false;

  PetscFunctionBegin;
  if (ConditioningIsSingular(&fallbacks->conditioning, false)) *reason = KSP_DIVERGED_BREAKDOWN;
  if (*reason || !rate) PetscFunctionReturn(PETSC_SUCCESS);
  fallbacks->conditioning.record_next_quotient = true;
  PetscCall(FallbacksChoose(
      fallbacks, (Progress){(PetscInt)s->effort.iterations + iteration, rate->expected, rate->digits, false}));
  PetscCall(IsHopeless(s->outer, iteration, rate, &hopeless));
  if (fallbacks->chosen) *reason = KSP_CONVERGED_ITS;
  else if (hopeless) *reason = KSP_DIVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Iterative refinement needs a preconditioner that leaves at most a hundredth of the error. A search for a null vector
 * needs CG's directions, and so does a residual that refinement has not been able to finish. */
static bool MayRefine(const Solve *s)
{
  return s->outer->fallbacks->pc.contraction <= 0.01 && !s->outer->trial && s->effort.iterations == 0;
}

static PetscErrorCode RunKrylov(Solve *s, double reduction)
{
  Outer           *outer = s->outer;
  const Correction correction = {reduction, outer->iterations, s, Watch};
  PetscInt         iterations;

  PetscFunctionBegin;
  FlexibleCGSetRefinement(outer->ksp, (Refinement){outer->residual, s, MayRefine(s) ? ComputeCorrectedResidual : NULL});
  FlexibleCGPassNegative(outer->ksp, outer->inexact > 0 ? &outer->indefinite : NULL);
  const PetscErrorCode error =
      ShellKSPCorrect(outer->ksp, correction, outer->rhs, outer->correction, &iterations, &s->reason);
  FlexibleCGSetRefinement(outer->ksp, (Refinement){0});
  PetscCall(error);
  outer->iterations += iterations;
  s->effort.iterations += iterations;
  s->effort.digits -= log10(fmax(reduction, PETSC_MACHINE_EPSILON));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddCorrection(Solve *s)
{
  Outer        *outer = s->outer;
  const double *values;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(outer->correction, &values));
  for (size_t i = 0; i < outer->unknowns; i++) s->u[i] += values[i];
  PetscCall(VecRestoreArrayRead(outer->correction, &values));
  if (outer->kind->remove_null_space) PetscCall(outer->kind->remove_null_space(outer, s->u));
  s->zero = false;
  s->corrections++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolveCorrect(Solve *s, double reduction)
{
  Outer *outer = s->outer;
  bool   fresh;

  PetscFunctionBegin;
  if (s->r == outer->residual) {
    outer->residual = outer->rhs;
    outer->rhs = s->r;
  }
  PetscCall(OuterProvideVector(outer, &outer->residual));
  PetscCall(OuterProvideVector(outer, &outer->correction));
  reduction = fmax(reduction, outer->kind->strongest_reduction);
  s->goal = reduction * s->residual.norm;
  PetscCall(RunKrylov(s, reduction));
  PetscCall(FlexibleCGHasFreshResidual(outer->ksp, outer->correction, &fresh));
  PetscCall(AddCorrection(s));
  s->r = outer->residual;
  if (!fresh) PetscCall(SolveComputeResidual(s, outer->residual));
  /* The residual of a zero u takes no product, so a stiffness that is not finite shows only here. */
  if (outer->iterations == 0) PetscCall(SolveCheckRange(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}
