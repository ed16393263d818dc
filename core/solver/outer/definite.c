/* The outer loop on a symmetric positive definite system: flexible CG, and errors bounded by what is known of the
 * system's stiffness. */
#include "backend/blocks.h"
#include "solver/outer/flexible_cg.h"
#include "solver/outer/system_kind.h"

#include <float.h>

/* A residual may amount to these shares: of the forces within the solution, of the peak stress at any one node, and of
 * the forces that would move the softest part by its own displacement. */
static const double MOST_IMBALANCE = 1e-6, MOST_AT_NODE = 3e-6, MOST_ON_SOFTEST = 1e-4;

static PetscErrorCode ChooseMethod(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(FlexibleCGRegister());
  PetscCall(KSPSetType(ksp, FLEXIBLE_CG));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Multiply(Outer *outer, Vec x, Vec y)
{
  Conditioning *conditioning = &outer->fallbacks->conditioning;

  PetscFunctionBegin;
  PetscCall(ConditioningMultiply(conditioning, x, y));
  if (conditioning->record_next_quotient || outer->trial) PetscCall(ConditioningRecordQuotient(conditioning, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Precondition(Outer *outer, Vec r, Vec z)
{
  return PreconditionerApply(&outer->fallbacks->pc, r, z);
}

typedef struct {
  double gross;                /* the square of diag(A) u */
  double energy, square;       /* u . A u and u . u */
  double component[MAX_BLOCK]; /* the sums of u */
} Moments;

/* Turns the forces A u into the residual. Each component has sums of its own, so that they do not wait for each other.
 */
SPECIALIZED void SubtractFromLoad(int size, const Conditioning *conditioning, const double *restrict load,
                                  const double *restrict u, double *restrict forces, Moments *sum)
{
  double gross[MAX_BLOCK] = {0}, energy[MAX_BLOCK] = {0}, square[MAX_BLOCK] = {0}, component[MAX_BLOCK] = {0};

  for (size_t node = 0; node < conditioning->system->unknowns; node += size)
#pragma GCC unroll 3
    for (int c = 0; c < size; c++) {
      const size_t i = node + c;

      gross[c] += PetscSqr(ConditioningDiagonal(conditioning, i) * u[i]);
      energy[c] += u[i] * forces[i];
      square[c] += u[i] * u[i];
      component[c] += u[i];
      forces[i] = load[i] - forces[i];
    }
  for (int c = 0; c < size; c++) {
    sum->gross += gross[c];
    sum->energy += energy[c];
    sum->square += square[c];
    sum->component[c] = component[c];
  }
}

/* The solution's own stiffness is its energy over its square, a translation aside. Where prescribed values bend a
 * slender part, the forces that this gives are far below those of the first residual. */
static PetscErrorCode ComputeResidual(Outer *outer, const double *load, const double *u, Vec r, Residual *residual)
{
  const Conditioning *conditioning = &outer->fallbacks->conditioning;
  const System       *system = conditioning->system;
  double             *values, spread;
  PetscInt            unknowns;
  Moments             sum = {0};

  PetscFunctionBegin;
  PetscCall(VecGetArrayWrite(r, &values));
  PetscCall(u ? system->apply(system->context, u, values) : PetscArraycpy(values, load, system->unknowns));
  if (u && conditioning->size == 3) SubtractFromLoad(3, conditioning, load, u, values, &sum);
  else if (u) SubtractFromLoad(conditioning->size, conditioning, load, u, values, &sum);
  ConditioningZeroDirichlet(conditioning, values);
  PetscCall(VecRestoreArrayWrite(r, &values));
  PetscCall(VecNorm(r, NORM_2, &residual->norm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &sum, sizeof sum / sizeof(double), MPI_DOUBLE, MPI_SUM, system->comm));

  PetscCall(VecGetSize(r, &unknowns));
  spread = sum.square;
  for (int c = 0; c < conditioning->size; c++) spread -= PetscSqr(sum.component[c]) * conditioning->size / unknowns;
  residual->noise = DBL_EPSILON * sqrt(sum.gross);
  residual->force = fmin(fabs(sum.energy) / sqrt(fmax(spread, 0)), conditioning->least_quotient * sqrt(sum.gross));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The norm at which the residual is small beside the forces within u, both as a whole and at each node: the norm alone
 * would overlook small cells. A sample of the cells decides, unless it nearly suffices. */
static PetscErrorCode FindBalanced(const Solve *s, double *balanced)
{
  const System *system = s->outer->system;
  const double *r, norm = s->residual.norm;
  double        imbalance;
  Stresses      stresses;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(s->r, &r));
  PetscCall(system->imbalance(system->context, r, &imbalance));
  PetscCall(VecRestoreArrayRead(s->r, &r));
  *balanced = 0;
  for (Measured what = SAMPLE_OF_SOLUTION; what <= WHOLE_SOLUTION; what++) {
    PetscCall(system->measure(system->context, s->u, what, &stresses));
    *balanced =
        Looseness(s->rtol) * fmin(MOST_IMBALANCE * stresses.force, MOST_AT_NODE * stresses.peak / imbalance * norm);
    if (norm <= *balanced || norm > 30 * *balanced) break;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A residual can meet the tolerance and yet say little of the error, if the first one was made of forces far above
 * those within the solution, or above those that move its softest part. */
static PetscErrorCode FindLimits(const Solve *s, Limits *limits)
{
  const double contrast = s->outer->fallbacks->conditioning.contrast;
  const double soft = Looseness(s->rtol) * MOST_ON_SOFTEST * fmin(s->residual.force, s->first / contrast);
  double       balanced = INFINITY;

  PetscFunctionBegin;
  *limits = (Limits){s->target, s->reason < 0 ? 0 : fmax(s->target, 8 * s->residual.noise), s->target};
  if (s->outer->inexact > 0) PetscFunctionReturn(PETSC_SUCCESS);
  if (!s->outer->trial) PetscCall(FindBalanced(s, &balanced));
  /* The aim is lower than it need be, since the error's forces may have added to the solution's. */
  *limits = (Limits){
      .required = s->target, .sufficient = fmin(s->target, fmin(soft, balanced)), .aim = fmin(soft, balanced / 10)};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MeasureChange(const Solve *s, double *share)
{
  const System *system = s->outer->system;
  double        largest = 0, step;

  PetscFunctionBegin;
  for (size_t i = 0; i < system->unknowns; i++) largest = PetscMax(largest, fabs(s->u[i]));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, system->comm));
  PetscCall(VecNorm(s->outer->correction, NORM_INFINITY, &step));
  *share = step / largest;
  PetscFunctionReturn(PETSC_SUCCESS);
}

const SystemKind kind_definite = {.most_iterations = 20000,
                                  .patience = 2000,
                                  .hopeless = 100000,
                                  .weakest_reduction = 0.1,
                                  .choose_method = ChooseMethod,
                                  .multiply = Multiply,
                                  .precondition = Precondition,
                                  .compute_residual = ComputeResidual,
                                  .find_limits = FindLimits,
                                  .measure_change = MeasureChange};
