/* Flexible CG with one old direction, as a PETSc KSP. It does what KSPFCG does with -ksp_fcg_mmax 1, in fewer passes
 * over fewer vectors: beside a GPU, those passes are much of the solve. */
#include "solver/outer/flexible_cg.h"

#include "solver/accounts.h"
#include "solver/outer/shell.h"

#include <petsc/private/kspimpl.h> /* which any type of KSP needs */

/* Sums run in this many chains, so that they vectorise. */
enum { CHAINS = 8 };

/* A step of refinement has to leave at most this share of the residual. Then CG's step would be hardly better. */
static const double MOST_LEFT = 0.03;

/* A solve gets this many times the iterations that it took to meet a negative energy, and some more. */
enum { INDEFINITE_FACTOR = 6, INDEFINITE_MORE = 60 };

typedef struct {
  bool            *met_negative;
  Refinement       refinement;
  PetscObjectState refined;        /* the state of the solution's vector when its residual was last computed afresh */
  Vec              r;              /* the refinement's, or own_r */
  Vec              own_r, z, p, q; /* each is made when it is first needed */
} FlexibleCG;

/* result = {a . b, a . c} on this rank */
static void TwoDots(size_t n, const double *a, const double *b, const double *c, double result[2])
{
  double ab[CHAINS] = {0}, ac[CHAINS] = {0};

  for (size_t first = 0; first < n; first += CHAINS)
    for (size_t k = 0, i = first; k < CHAINS && i < n; k++, i++) {
      ab[k] += a[i] * b[i];
      ac[k] += a[i] * c[i];
    }
  result[0] = result[1] = 0;
  for (int k = 0; k < CHAINS; k++) {
    result[0] += ab[k];
    result[1] += ac[k];
  }
}

static PetscErrorCode Dots(Vec a, Vec b, Vec c, double result[2])
{
  const double *values[3];
  const Vec     vectors[3] = {a, b, c};
  PetscInt      n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(a, &n));
  for (int k = 0; k < 3; k++) PetscCall(VecGetArrayRead(vectors[k], &values[k]));
  TwoDots((size_t)n, values[0], values[1], values[2], result);
  for (int k = 0; k < 3; k++) PetscCall(VecRestoreArrayRead(vectors[k], &values[k]));
  const double start = MPI_Wtime();
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, result, 2, MPI_DOUBLE, MPI_SUM, PetscObjectComm((PetscObject)a)));
  AccountReduction(start, PetscObjectComm((PetscObject)a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* a . b, or the norm of a if b is NULL. It is split in two so that the wait for other ranks can be timed. */
static PetscErrorCode Reduce(Vec a, Vec b, double *result)
{
  PetscFunctionBegin;
  PetscCall(b ? VecDotBegin(a, b, result) : VecNormBegin(a, NORM_2, result));
  const double start = MPI_Wtime();
  PetscCall(b ? VecDotEnd(a, b, result) : VecNormEnd(a, NORM_2, result));
  AccountReduction(start, PetscObjectComm((PetscObject)a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A vector remembers its norm until it changes. */
static PetscErrorCode Norm(Vec r, double *norm)
{
  PetscBool known;

  PetscFunctionBegin;
  PetscCall(VecNormAvailable(r, NORM_2, &known, norm));
  if (!known) PetscCall(Reduce(r, NULL, norm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(KSP ksp, Vec r)
{
  PetscFunctionBegin;
  PetscCall(Norm(r, &ksp->rnorm));
  PetscCall(KSPLogResidualHistory(ksp, ksp->rnorm));
  PetscCall(KSPMonitor(ksp, ksp->its, ksp->rnorm));
  PetscCall(ksp->converged(ksp, ksp->its, ksp->rnorm, &ksp->reason, ksp->cnvP));
  if (!ksp->reason && ksp->its >= ksp->max_it) ksp->reason = KSP_DIVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Provide(KSP ksp, Vec *work)
{
  return *work ? PETSC_SUCCESS : ShellKSPCreateVector(ksp, work);
}

static PetscErrorCode ComputeResidual(FlexibleCG *cg, Vec x)
{
  PetscFunctionBegin;
  PetscCall(cg->refinement.residual(cg->refinement.context, x, cg->r));
  PetscCall(PetscObjectStateGet((PetscObject)x, &cg->refined));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the preconditioned right-hand side as the solution. Rounding in the preconditioner leaves a rough error with a
 * large residual and little energy, so the step is judged by its energy. A poor step is undone, and left in z. */
static PetscErrorCode TryFirstStep(KSP ksp, FlexibleCG *cg, bool *taken)
{
  Vec    b = ksp->vec_rhs, x = ksp->vec_sol;
  double dots[2];

  PetscFunctionBegin;
  PetscCall(KSP_PCApply(ksp, b, x));
  PetscCall(ComputeResidual(cg, x));
  PetscCall(Dots(x, b, cg->r, dots));
  *taken = isfinite(dots[0]) && fabs(dots[1]) < MOST_LEFT * dots[0];
  if (*taken) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecCopy(x, cg->z));
  PetscCall(VecSet(x, 0));
  PetscCall(VecCopy(b, cg->r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Goes on with iterative refinement after its first step, for as long as it converges fast. */
static PetscErrorCode Refine(KSP ksp, FlexibleCG *cg)
{
  PetscFunctionBegin;
  ksp->its++;
  PetscCall(Report(ksp, cg->r));
  for (double before = INFINITY; !ksp->reason && ksp->rnorm <= MOST_LEFT * before;) {
    before = ksp->rnorm;
    PetscCall(KSP_PCApply(ksp, cg->r, cg->z));
    PetscCall(VecAXPY(ksp->vec_sol, 1, cg->z));
    PetscCall(ComputeResidual(cg, ksp->vec_sol));
    ksp->its++;
    PetscCall(Report(ksp, cg->r));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Goes on from the residual in r. If `preconditioned` is set, z holds that residual preconditioned. */
static PetscErrorCode ConjugateGradients(KSP ksp, FlexibleCG *cg, Mat a, bool preconditioned)
{
  PetscFunctionBegin;
  PetscCall(Provide(ksp, &cg->p));
  PetscCall(Provide(ksp, &cg->q));

  Vec      x = ksp->vec_sol, r = cg->r, z = cg->z, p = cg->p, q = cg->q;
  double   pq = 1, dots[2];
  PetscInt most = PETSC_MAX_INT;

  for (bool first = true; !ksp->reason; first = false) {
    if (!first || !preconditioned) PetscCall(KSP_PCApply(ksp, r, z));
    PetscCall(Dots(z, r, first ? r : q, dots));
    PetscCall(first ? VecCopy(z, p) : VecAYPX(p, -dots[1] / pq, z));
    PetscCall(KSP_MatMult(ksp, a, p, q));
    PetscCall(Reduce(p, q, &pq));
    if (pq < 0 && cg->met_negative)
      *cg->met_negative = true, most = PetscMin(most, INDEFINITE_FACTOR * ksp->its + INDEFINITE_MORE);
    if (!(pq > 0 || (pq < 0 && cg->met_negative)) || !isfinite(pq) || ksp->its > most) {
      ksp->reason = isfinite(pq) ? KSP_DIVERGED_INDEFINITE_MAT : KSP_DIVERGED_NANORINF;
      break;
    }
    PetscCall(VecAXPY(x, dots[0] / pq, p));
    PetscCall(VecAXPY(r, -dots[0] / pq, q));
    ksp->its++;
    PetscCall(Report(ksp, r));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(KSP ksp)
{
  FlexibleCG *cg = ksp->data;
  const bool  refining = cg->refinement.residual && ksp->guess_zero;
  bool        taken = false;
  Mat         a;

  PetscFunctionBegin;
  PetscCall(PCGetOperators(ksp->pc, &a, NULL));
  if (!cg->refinement.r) PetscCall(Provide(ksp, &cg->own_r));
  cg->r = cg->refinement.r ? cg->refinement.r : cg->own_r;
  cg->refined = -1;
  PetscCall(Provide(ksp, &cg->z));
  if (!ksp->guess_zero) {
    PetscCall(KSP_MatMult(ksp, a, ksp->vec_sol, cg->r));
    PetscCall(VecAYPX(cg->r, -1, ksp->vec_rhs));
  } else if (!refining) PetscCall(VecCopy(ksp->vec_rhs, cg->r));
  ksp->its = 0;
  PetscCall(Report(ksp, refining ? ksp->vec_rhs : cg->r));
  if (refining && !ksp->reason) PetscCall(TryFirstStep(ksp, cg, &taken));
  if (taken) PetscCall(Refine(ksp, cg));
  if (!ksp->reason) PetscCall(ConjugateGradients(ksp, cg, a, refining && !taken));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(PETSC_UNUSED KSP ksp)
{
  return PETSC_SUCCESS;
}

static PetscErrorCode Reset(KSP ksp)
{
  FlexibleCG *cg = ksp->data;

  PetscFunctionBegin;
  PetscCall(VecDestroy(&cg->own_r));
  PetscCall(VecDestroy(&cg->z));
  PetscCall(VecDestroy(&cg->p));
  PetscCall(VecDestroy(&cg->q));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(Reset(ksp));
  PetscCall(KSPDestroyDefault(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(KSP ksp)
{
  FlexibleCG *cg;

  PetscFunctionBegin;
  PetscCall(PetscNew(&cg));
  ksp->data = cg;
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_LEFT, 3));
  ksp->ops->setup = SetUp;
  ksp->ops->solve = Solve;
  ksp->ops->reset = Reset;
  ksp->ops->destroy = Destroy;
  ksp->ops->buildsolution = KSPBuildSolutionDefault;
  ksp->ops->buildresidual = KSPBuildResidualDefault;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FlexibleCGRegister(void)
{
  PetscFunctionBegin;
  PetscCall(KSPRegister(FLEXIBLE_CG, Create));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void FlexibleCGSetRefinement(KSP ksp, Refinement refinement)
{
  if (ksp->ops->solve == Solve) ((FlexibleCG *)ksp->data)->refinement = refinement;
}

void FlexibleCGPassNegative(KSP ksp, bool *met)
{
  if (ksp->ops->solve == Solve) ((FlexibleCG *)ksp->data)->met_negative = met;
}

/* A monitor may have changed x since. */
PetscErrorCode FlexibleCGHasFreshResidual(KSP ksp, Vec x, bool *has)
{
  PetscObjectState state;

  PetscFunctionBegin;
  PetscCall(PetscObjectStateGet((PetscObject)x, &state));
  *has = ksp->ops->solve == Solve && ((FlexibleCG *)ksp->data)->refined == state;
  PetscFunctionReturn(PETSC_SUCCESS);
}
