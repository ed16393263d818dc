#include "solver/outer/system_kind.h"

/* A Krylov method's own residual drifts from the true one, so it may have to start again from that. */
enum { MOST_CORRECTIONS = 6 };

static PetscErrorCode StartFromZero(Solve *s)
{
  Outer      *outer = s->outer;
  const bool *dirichlet = outer->system->dirichlet;
  double     *u = s->u;
  bool        zero = true;

  PetscFunctionBegin;
  for (size_t i = 0; i < outer->unknowns; i++)
    if (dirichlet[i]) zero = zero && u[i] == 0;
    else u[i] = 0;
  PetscCallMPI(MPI_Allreduce(&zero, &s->zero, 1, MPI_C_BOOL, MPI_LAND, outer->system->comm));
  PetscCall(OuterProvideVector(outer, &outer->rhs));
  PetscCall(SolveComputeResidual(s, outer->rhs));
  s->guessed = false;
  s->corrections = 0;
  s->first = s->residual.norm;
  s->target = fmax(s->rtol * s->first, s->atol);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Corrects u with the present preconditioner until it is accepted, or a fallback is chosen, or that gets no further.
 * With `judge_first`, u may be accepted as it is. */
static PetscErrorCode Iterate(Solve *s, bool judge_first)
{
  const Fallbacks *fallbacks = s->outer->fallbacks;
  double           reduction =
      s->residual.norm == s->first ? s->rtol : fmin(s->outer->kind->weakest_reduction, s->target / s->residual.norm);

  PetscFunctionBegin;
  s->outcome = OUTCOME_UNFINISHED;
  s->goal = s->change = INFINITY;
  s->effort = (Effort){0};
  if (judge_first) PetscCall(SolveJudge(s, &reduction));
  for (int k = 0; k < MOST_CORRECTIONS && s->outcome != OUTCOME_SOLVED; k++) {
    PetscCall(SolveCorrect(s, reduction));
    s->outcome = fallbacks->chosen ? OUTCOME_INTERRUPTED : OUTCOME_UNFINISHED;
    if (fallbacks->chosen || !isfinite(s->residual.norm)) break;
    PetscCall(SolveJudge(s, &reduction));
    if (s->reason < 0) break;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After a failure any fallback is worth its work. Where CG converges and yet keeps changing the solution, the fault is
 * most likely rounding, so only an affordable one is tried. */
static PetscErrorCode ChooseAfterFailure(const Solve *s)
{
  const Progress progress = {.spent = (PetscInt)s->effort.iterations,
                             .expected = INFINITY,
                             .digits = -log10(fmax(s->rtol, PETSC_MACHINE_EPSILON)),
                             .failed = s->outcome != OUTCOME_ILL_CONDITIONED || s->outer->system->mixed};

  return FallbacksChoose(s->outer->fallbacks, progress);
}

static PetscErrorCode TakeFallback(const Outer *outer)
{
  char when[64];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(when, sizeof when, "at iteration %" PetscInt_FMT "%s", outer->iterations,
                          outer->trial ? " of a trial solve" : ""));
  PetscCall(FallbacksTake(outer->fallbacks, when));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What a failed iteration has reached is given up. So is a first guess that it has started from. */
static PetscErrorCode IterateWithFallbacks(Solve *s, PetscInt most_iterations, bool judge_first)
{
  Outer     *outer = s->outer;
  Fallbacks *fallbacks = outer->fallbacks;

  PetscFunctionBegin;
  for (;; judge_first = false) {
    PetscCall(Iterate(s, judge_first));
    if (s->outcome == OUTCOME_SOLVED || ConditioningIsSingular(&fallbacks->conditioning, false)) break;
    if (outer->inexact > 0 && s->reason == KSP_DIVERGED_INDEFINITE_MAT) break;

    const bool failed = s->outcome != OUTCOME_INTERRUPTED;
    if (failed && outer->iterations >= most_iterations) break;
    if (failed && (!s->guessed || fallbacks->pc.outdated)) PetscCall(ChooseAfterFailure(s));
    if (!fallbacks->chosen && !s->guessed) break;
    if (fallbacks->chosen) PetscCall(TakeFallback(outer));
    if (failed || FallbacksAreDirect(fallbacks)) PetscCall(StartFromZero(s));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OuterSolve(Outer *outer, const double *load, double *u)
{
  Solve    s = {.outer = outer, .load = load, .u = u, .outcome = OUTCOME_SOLVED};
  PetscInt most_iterations;
  bool     given, fresh;

  PetscFunctionBegin;
  outer->iterations = 0;
  outer->indefinite = false;
  outer->relative_residual = NAN;
  PetscCall(KSPGetTolerances(outer->ksp, &s.rtol, &s.atol, NULL, &most_iterations));
  if (outer->inexact > 0) s.rtol = outer->inexact, outer->basis.limit = 0;
  PetscCall(FirstGuessCollect(&s, &given));
  PetscCall(StartFromZero(&s));
  PetscCall(SolveCheckRange(&s));
  if (outer->kind->check_input) PetscCall(outer->kind->check_input(outer, load, u));
  if (s.first > s.atol) {
    PetscCall(FirstGuessApply(&s, given, &fresh));
    PetscCall(IterateWithFallbacks(&s, most_iterations, fresh));
  }
  PetscCall(FallbacksEndSolve(outer->fallbacks, s.effort, s.outcome == OUTCOME_SOLVED));
  outer->relative_residual = s.first != 0 ? s.residual.norm / s.first : 0;
  PetscCall(SolveConclude(&s));
  PetscCall(FirstGuessLeave(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}
