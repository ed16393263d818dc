/* SLEPc iterates with the inverse of K times G, in the inner product of K. Each application is a whole solve, which
 * escalates as any other does. With a pole, K - pole G takes the place of K, which turns a ratio r into r / (1 - pole
 * r). */
#include "eigen/pencil.h"

#include "solver/accounts.h"

#include <float.h>
#include <slepceps.h>

enum { MOST_RESTARTS = 100 };

typedef struct {
  Pencil        *pencil;
  double         floor;
  double        *input, *image; /* [unknowns] */
  Vec            residual, correction;
  Mat            other, stiffness;
  EPS            eps;
  PetscErrorCode error; /* of the first solve that has failed. SLEPc cannot be left in the middle of an iteration. */
} Lanczos;

static PetscErrorCode FinalizeSlepc(void)
{
  return SlepcInitializeCalled ? SlepcFinalize() : PETSC_SUCCESS;
}

/* Programs need only initialise PETSc. */
static PetscErrorCode InitializeSlepc(void)
{
  PetscFunctionBegin;
  if (SlepcInitializeCalled) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SlepcInitialize(NULL, NULL, NULL, NULL));
  PetscCall(PetscRegisterFinalize(FinalizeSlepc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* SLEPc's random vectors are not zero at Dirichlet unknowns. Both matrices ignore those. */
static PetscErrorCode Multiply(Mat matrix, Vec x, Vec y)
{
  Lanczos      *l;
  const double *given;
  double       *result;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(matrix, &l));
  PetscCall(VecGetArrayRead(x, &given));
  PetscCall(PetscArraycpy(l->input, given, l->pencil->unknowns));
  PetscCall(VecRestoreArrayRead(x, &given));
  ConditioningZeroDirichlet(SolverConditioning(l->pencil->solver->solver), l->input);
  PetscCall(VecGetArrayWrite(y, &result));
  PetscCall((matrix == l->other ? PencilApplyOther : PencilApplyStiffness)(l->pencil, l->input, result));
  if (matrix != l->other && l->pencil->factor) {
    PetscCall(PencilApplyOther(l->pencil, l->input, l->image));
    for (size_t i = 0; i < l->pencil->unknowns; i++) result[i] -= l->pencil->pole * l->image[i];
  }
  PetscCall(VecRestoreArrayWrite(y, &result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InvertByFactor(PC pc, Vec b, Vec x)
{
  Lanczos *l;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &l));
  PetscCall(FactorApply(l->pencil->factor, b, x));
  PetscCall(MatResidual(l->stiffness, b, x, l->residual));
  PetscCall(FactorApply(l->pencil->factor, l->residual, l->correction));
  PetscCall(VecAXPY(x, 1, l->correction));
  l->pencil->iterations += 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Invert(PC pc, Vec b, Vec x)
{
  Lanczos      *l;
  const double *load;
  double       *u;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &l));
  Solver *solver = l->pencil->solver->solver;

  PetscCall(VecSet(x, 0));
  PetscCall(VecGetArrayRead(b, &load));
  PetscCall(VecGetArray(x, &u));
  if (!l->error) l->error = SolverSolve(solver, load, u);
  if (!l->error) l->pencil->iterations += SolverInfo(solver)->iterations;
  else PetscCall(PencilFillRandom(l->pencil, (int)l->pencil->iterations++, u));
  PetscCall(VecRestoreArray(x, &u));
  PetscCall(VecRestoreArrayRead(b, &load));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A pair below the floor need only be seen to lie there. */
static PetscErrorCode EstimateError(PETSC_UNUSED EPS eps, PetscScalar ratio, PETSC_UNUSED PetscScalar imaginary,
                                    PetscReal residual, PetscReal *error, void *context)
{
  const Lanczos *l = context;

  *error = l->error           ? 0
           : ratio < l->floor ? 10 * l->pencil->tolerance * residual / (l->floor - ratio)
                              : residual / fmax(ratio, DBL_MIN);
  return PETSC_SUCCESS;
}

static PetscErrorCode CreateMatrix(Lanczos *l, Mat *matrix)
{
  const PetscInt n = (PetscInt)l->pencil->unknowns;

  PetscFunctionBegin;
  PetscCall(MatCreateShell(l->pencil->comm, n, n, PETSC_DETERMINE, PETSC_DETERMINE, l, matrix));
  PetscCall(MatShellSetOperation(*matrix, MATOP_MULT, (void (*)(void))Multiply));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Deflate(Lanczos *l, const Pairs *known)
{
  const size_t n = l->pencil->unknowns;
  Vec         *vector;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(known->count + 1, &vector));
  for (PetscInt k = 0; k < known->count; k++)
    PetscCall(
        VecCreateMPIWithArray(l->pencil->comm, 1, (PetscInt)n, PETSC_DETERMINE, known->vector + k * n, &vector[k]));
  PetscCall(EPSSetDeflationSpace(l->eps, known->count, vector));
  for (PetscInt k = 0; k < known->count; k++) PetscCall(VecDestroy(&vector[k]));
  PetscCall(PetscFree(vector));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A second search must start from another vector, or it would again miss what the first one has. */
static PetscErrorCode SetStart(Lanczos *l)
{
  Vec     start;
  double *values;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(l->other, &start, NULL));
  PetscCall(VecGetArrayWrite(start, &values));
  PetscCall(PencilFillRandom(l->pencil, (int)l->pencil->iterations, values));
  PetscCall(VecRestoreArrayWrite(start, &values));
  PetscCall(EPSSetInitialSpace(l->eps, 1, &start));
  PetscCall(VecDestroy(&start));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `room` is the dimension that the known pairs leave. */
static PetscErrorCode SetUp(Lanczos *l, PetscInt count, int64_t room, const Pairs *known)
{
  ST  transformation;
  KSP ksp;
  PC  pc;

  PetscFunctionBegin;
  PetscCall(InitializeSlepc());
  PetscCall(PetscMalloc2(l->pencil->unknowns + 1, &l->input, l->pencil->unknowns + 1, &l->image));
  PetscCall(CreateMatrix(l, &l->other));
  PetscCall(CreateMatrix(l, &l->stiffness));
  if (l->pencil->factor) PetscCall(MatCreateVecs(l->other, &l->residual, &l->correction));
  PetscCall(EPSCreate(l->pencil->comm, &l->eps));
  PetscCall(EPSSetOperators(l->eps, l->other, l->stiffness));
  PetscCall(EPSSetProblemType(l->eps, EPS_GHEP));
  PetscCall(EPSSetType(l->eps, EPSKRYLOVSCHUR));
  PetscCall(EPSSetWhichEigenpairs(l->eps, EPS_LARGEST_REAL));
  PetscCall(EPSSetDimensions(l->eps, count, (PetscInt)PetscMin(room, PetscMax(2 * count, count + 15)), PETSC_DEFAULT));
  PetscCall(EPSSetTolerances(l->eps, l->pencil->tolerance / 10, MOST_RESTARTS));
  PetscCall(EPSSetConvergenceTestFunction(l->eps, EstimateError, l, NULL));
  PetscCall(EPSGetST(l->eps, &transformation));
  PetscCall(STGetKSP(transformation, &ksp));
  PetscCall(KSPSetType(ksp, KSPPREONLY));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCSHELL));
  PetscCall(PCShellSetContext(pc, l));
  PetscCall(PCShellSetApply(pc, l->pencil->factor ? InvertByFactor : Invert));
  PetscCall(Deflate(l, known));
  PetscCall(SetStart(l));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeVector(const Lanczos *l, PetscInt k, double ratio, double *values)
{
  Vec x;

  PetscFunctionBegin;
  PetscCall(VecCreateMPIWithArray(l->pencil->comm, 1, (PetscInt)l->pencil->unknowns, PETSC_DETERMINE, values, &x));
  PetscCall(EPSGetEigenvector(l->eps, k, x, NULL));
  PetscCall(VecScale(x, sqrt(1 - l->pencil->pole * ratio)));
  PetscCall(VecDestroy(&x));
  ConditioningZeroDirichlet(SolverConditioning(l->pencil->solver->solver), values);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A new pair that merely repeats the last wanted ratio does not take its place. */
static PetscErrorCode Merge(const Lanczos *l, PetscInt found, Pairs *pairs, PetscInt *added)
{
  const Pencil *pencil = l->pencil;
  const size_t  n = pencil->unknowns;
  Pairs         all = {.error = pairs->error};

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(pencil->wanted, &all.ratio));
  PetscCall(PetscMalloc1(pencil->wanted * n + 1, &all.vector));
  for (PetscInt old = 0; all.count < pencil->wanted; all.count++) {
    double ratio = -INFINITY, error;

    if (*added < found) PetscCall(EPSGetEigenvalue(l->eps, *added, &ratio, NULL));
    if (ratio > 0) ratio /= 1 + pencil->pole * ratio;
    if (old < pairs->count && pairs->ratio[old] * (1 + 1e-9) >= ratio) {
      all.ratio[all.count] = pairs->ratio[old];
      PetscCall(PetscArraycpy(all.vector + all.count * n, pairs->vector + old * n, n));
      old++;
      continue;
    }
    if (!(ratio > PencilFloor(pencil, all.count ? all.ratio[0] : ratio))) break;
    all.ratio[all.count] = ratio;
    PetscCall(EPSGetErrorEstimate(l->eps, *added, &error));
    PetscCall(TakeVector(l, (*added)++, ratio, all.vector + all.count * n));
    all.error = fmax(all.error, error);
  }
  PetscCall(PairsDestroy(pairs));
  *pairs = all;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LanczosAdd(Pencil *pencil, PetscInt count, Pairs *pairs, PetscInt *added)
{
  Lanczos  l = {.pencil = pencil, .floor = PencilFloor(pencil, pairs->count ? pairs->ratio[0] : 0)};
  int64_t  room = (int64_t)pencil->unknowns - SolverConditioning(pencil->solver->solver)->dirichlet_count;
  PetscInt found = 0;

  PetscFunctionBegin;
  *added = 0;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &room, 1, MPI_INT64_T, MPI_SUM, pencil->comm));
  room -= pairs->count;
  count = (PetscInt)PetscMin(count, room - 1);
  if (count <= 0) PetscFunctionReturn(PETSC_SUCCESS);
  /* Once all wanted pairs are there, only one before the last is of interest. */
  if (pairs->count == pencil->wanted) l.floor = pairs->ratio[pairs->count - 1];
  l.floor /= 1 - pencil->pole * l.floor;
  PetscCall(SetUp(&l, count, room, pairs));
  PetscCall(EPSSolve(l.eps));
  PetscCall(EPSGetConverged(l.eps, &found));
  if (!l.error && found >= count) PetscCall(Merge(&l, count, pairs, added));
  PetscCall(EPSDestroy(&l.eps));
  PetscCall(MatDestroy(&l.other));
  PetscCall(MatDestroy(&l.stiffness));
  PetscCall(VecDestroy(&l.residual));
  PetscCall(VecDestroy(&l.correction));
  PetscCall(PetscFree2(l.input, l.image));
  PetscCall(l.error);
  PetscCheck(found >= count, pencil->comm, PETSC_ERR_NOT_CONVERGED,
             "no convergence: mode %" PetscInt_FMT " lies in too dense a cluster; ask for fewer modes",
             pairs->count + found + 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}
