#include "solver/outer.h"

#include <float.h>

/* The recurrence of CG drifts from the true residual, so it may have to start again from that. */
enum { MAX_ROUNDS = 4, MAX_ITERATIONS = 2000 };

static void ZeroHeld(const Outer *outer, double *values)
{
  for (PetscInt k = 0; k < outer->held_count; k++) values[outer->held[k]] = 0;
}

/* Every vector of the loop is zero at held unknowns. */
static PetscErrorCode Multiply(Mat matrix, Vec x, Vec y)
{
  Outer        *outer;
  const double *input;
  double       *output;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(matrix, &outer));
  PetscCall(VecGetArrayRead(x, &input));
  PetscCall(VecGetArrayWrite(y, &output));
  PetscCall(outer->system->apply(outer->system->context, input, output));
  ZeroHeld(outer, output);
  PetscCall(VecRestoreArrayWrite(y, &output));
  PetscCall(VecRestoreArrayRead(x, &input));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Precondition(PC pc, Vec r, Vec z)
{
  Outer *outer;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &outer));
  PetscCall(MultigridApply(outer->multigrid, r, z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode View(PC pc, PetscViewer viewer)
{
  Outer *outer;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &outer));
  if (outer->multigrid) PetscCall(MultigridView(outer->multigrid, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateKrylov(MPI_Comm comm, Outer *outer)
{
  const PetscInt n = (PetscInt)outer->system->unknowns;
  Mat            matrix;
  PC             pc;

  PetscFunctionBegin;
  PetscCall(MatCreateShell(comm, n, n, PETSC_DETERMINE, PETSC_DETERMINE, outer, &matrix));
  PetscCall(MatShellSetManageScalingShifts(matrix));
  PetscCall(MatShellSetOperation(matrix, MATOP_MULT, (void (*)(void))Multiply));
  PetscCall(KSPCreate(comm, &outer->ksp));
  PetscCall(KSPSetOperators(outer->ksp, matrix, matrix));
  PetscCall(MatDestroy(&matrix));
  PetscCall(FlexibleCGRegister());
  PetscCall(KSPSetType(outer->ksp, FLEXIBLE_CG));
  /* The residual of a slender model grows by many orders before it falls, so growth is no sign of divergence. */
  PetscCall(KSPSetTolerances(outer->ksp, 1e-8, 0, 1e30, MAX_ITERATIONS));
  PetscCall(KSPGetPC(outer->ksp, &pc));
  PetscCall(PCSetType(pc, PCSHELL));
  PetscCall(PCShellSetName(pc, "cofem"));
  PetscCall(PCShellSetContext(pc, outer));
  PetscCall(PCShellSetApply(pc, Precondition));
  PetscCall(PCShellSetView(pc, View));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OuterCreate(const System *system, Outer *outer)
{
  PetscFunctionBegin;
  *outer = (Outer){.system = system};
  for (size_t i = 0; i < system->unknowns; i++) outer->held_count += system->held[i];
  PetscCall(PetscMalloc1(outer->held_count, &outer->held));
  for (size_t i = 0, k = 0; i < system->unknowns; i++)
    if (system->held[i]) outer->held[k++] = (PetscInt)i;
  PetscCall(CreateKrylov(system->comm, outer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OuterSetFromOptions(Outer *outer)
{
  PetscBool ours;
  PC        pc;

  PetscFunctionBegin;
  PetscCall(KSPSetFromOptions(outer->ksp));
  PetscCall(KSPGetPC(outer->ksp, &pc));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCSHELL, &ours));
  PetscCall(CofemErrorShare(PetscObjectComm((PetscObject)pc), PETSC_ERR_USER_INPUT,
                            ours ? NULL : "-pc_type does not apply, since cofem assembles no matrix; leave it out"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OuterSetLevel(Outer *outer, const Level *finest)
{
  const size_t size = (size_t)finest->size;

  PetscFunctionBegin;
  outer->largest = finest->largest;
  PetscCall(PetscFree(outer->stiffness));
  PetscCall(PetscMalloc1(outer->system->unknowns, &outer->stiffness));
  for (size_t node = 0; node < outer->system->unknowns; node += size)
    for (size_t i = node; i < node + size; i++) {
      const double inverse = finest->inverse[i * size + i - node];
      outer->stiffness[i] = inverse > 0 ? (float)(1 / (inverse * outer->largest)) : 0;
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* r = load - A u on the free unknowns. `noise` is the residual that rounding u to fp64 alone would leave: no
 * solution can be told from the exact one below a small multiple of it. */
static PetscErrorCode FreshResidual(Outer *outer, const double *load, const double *u, Vec r, double *norm,
                                    double *noise)
{
  double *values, sum = 0;

  PetscFunctionBegin;
  PetscCall(VecGetArrayWrite(r, &values));
  PetscCall(outer->system->apply(outer->system->context, u, values));
  for (size_t i = 0; i < outer->system->unknowns; i++) {
    values[i] = load[i] - values[i];
    sum += PetscSqr(outer->largest * outer->stiffness[i] * u[i]);
  }
  ZeroHeld(outer, values);
  PetscCall(VecRestoreArrayWrite(r, &values));
  PetscCall(VecNorm(r, NORM_2, norm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, PetscObjectComm((PetscObject)r)));
  *noise = DBL_EPSILON * sqrt(sum);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the solution for the residual r to u, after reducing r by `reduction`. `change` is its share of u. */
static PetscErrorCode Correct(Outer *outer, Vec r, Vec correction, double reduction, double *u, double *change,
                              KSPConvergedReason *reason)
{
  const double *values;
  double        rtol, atol, dtol, largest[2] = {0, 0};
  PetscInt      most, iterations;

  PetscFunctionBegin;
  PetscCall(KSPGetTolerances(outer->ksp, &rtol, &atol, &dtol, &most));
  PetscCall(KSPSetTolerances(outer->ksp, reduction, atol, dtol, most - outer->iterations));
  PetscCall(VecSet(correction, 0));
  const PetscErrorCode error = KSPSolve(outer->ksp, r, correction);
  PetscCall(KSPSetTolerances(outer->ksp, rtol, atol, dtol, most));
  PetscCall(error);
  PetscCall(KSPGetConvergedReason(outer->ksp, reason));
  PetscCall(KSPGetIterationNumber(outer->ksp, &iterations));
  outer->iterations += iterations;
  PetscCall(VecGetArrayRead(correction, &values));
  for (size_t i = 0; i < outer->system->unknowns; i++) {
    u[i] += values[i];
    largest[0] = PetscMax(largest[0], fabs(values[i]));
    largest[1] = PetscMax(largest[1], fabs(u[i]));
  }
  PetscCall(VecRestoreArrayRead(correction, &values));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, largest, 2, MPI_DOUBLE, MPI_MAX, PetscObjectComm((PetscObject)r)));
  *change = largest[0] / largest[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRange(Vec r, double norm)
{
  double largest = 1;

  PetscFunctionBegin;
  if (norm < 1e-140) PetscCall(VecNorm(r, NORM_INFINITY, &largest));
  PetscCheck(
      isfinite(norm) && (norm >= 1e-140 || largest == 0), PetscObjectComm((PetscObject)r), PETSC_ERR_USER_INPUT,
      "a load, a prescribed value or a stiffness is not finite, or too large or small to square; check the units");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A residual that is down to noise says nothing of the error. The correction that it leads to does. */
static PetscErrorCode Iterate(Outer *outer, const double *load, double *u, Vec r, Vec correction)
{
  MPI_Comm           comm = PetscObjectComm((PetscObject)r);
  KSPConvergedReason reason = KSP_CONVERGED_RTOL;
  double             rtol, atol, first, norm, noise, change = 1;
  bool               at_noise = false;

  PetscFunctionBegin;
  PetscCall(KSPGetTolerances(outer->ksp, &rtol, &atol, NULL, NULL));
  PetscCall(FreshResidual(outer, load, u, r, &first, &noise));
  PetscCall(CheckRange(r, first));
  const double target = PetscMax(rtol * first, atol);
  bool         solved = first <= target;
  norm = first;
  for (int round = 0; round < MAX_ROUNDS && !solved && reason > 0; round++) {
    const double reduction = round == 0 ? rtol : at_noise ? 0.1 : PetscMin(0.1, target / norm);

    PetscCall(Correct(outer, r, correction, reduction, u, &change, &reason));
    PetscCall(FreshResidual(outer, load, u, r, &norm, &noise));
    at_noise = reason > 0 && isfinite(noise) && norm <= 8 * noise;
    solved = norm <= target || (at_noise && change <= 1e-4);
  }
  outer->residual = first != 0 ? norm / first : 0;
  PetscCheck(solved || !at_noise, comm, PETSC_ERR_NOT_CONVERGED,
             "the model is too ill-conditioned for fp64: rounding alone moves the solution by %.0e of its size; look "
             "for a part that only a far softer one holds",
             change);
  PetscCheck(solved, comm, PETSC_ERR_NOT_CONVERGED,
             "no convergence: the relative residual is %.1e after %" PetscInt_FMT " iterations (%s); try "
             "-pc_cofem_precision double, and if memory allows a -pc_cofem_coarse_size above the number of unknowns",
             outer->residual, outer->iterations, reason > 0 ? "it stalls" : KSPConvergedReasons[reason]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OuterSolve(Outer *outer, const double *load, double *u)
{
  Mat matrix;

  PetscFunctionBegin;
  outer->iterations = 0;
  outer->residual = NAN;
  PetscCall(KSPGetOperators(outer->ksp, &matrix, NULL));
  if (!outer->r) PetscCall(MatCreateVecs(matrix, &outer->correction, &outer->r));
  PetscCall(Iterate(outer, load, u, outer->r, outer->correction));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OuterDestroy(Outer *outer)
{
  PetscFunctionBegin;
  PetscCall(KSPDestroy(&outer->ksp));
  PetscCall(VecDestroy(&outer->r));
  PetscCall(VecDestroy(&outer->correction));
  PetscCall(MultigridDestroy(&outer->multigrid));
  PetscCall(PetscFree(outer->held));
  PetscCall(PetscFree(outer->stiffness));
  PetscFunctionReturn(PETSC_SUCCESS);
}
