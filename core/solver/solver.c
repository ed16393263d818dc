#include "solver/solver.h"

#include "solver/accounts.h"
#include "solver/outer/outer.h"

struct Solver {
  System    system;
  Fallbacks fallbacks;
  Outer     outer;
  bool      has_options; /* the outer loop has read them */
  bool      known_nonsingular;
  bool      solved; /* since the last set-up was booked */
  struct {
    bool     open;
    int      solves;
    Accounts before; /* the first of them */
    double   start;
  } batch;
  CofemSolverInfo info;
};

static void DescribeMethod(Solver *solver)
{
  solver->info.method = solver->fallbacks.recipe.method->name;
  solver->info.escalation = solver->fallbacks.history;
  CycleLocationReport(&solver->fallbacks.where, &solver->info);
}

PetscErrorCode SolverCreate(const System *system, Solver **result)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(result));
  Solver *solver = *result;
  solver->system = *system;
  PetscCall(FallbacksCreate(&solver->system, &solver->fallbacks));
  PetscCall(OuterCreate(&solver->fallbacks, &solver->outer));
  solver->fallbacks.ksp = solver->outer.ksp;
  DescribeMethod(solver);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void SolverUpdate(Solver *solver, bool new_pattern)
{
  FallbacksNoteUpdate(&solver->fallbacks, new_pattern);
  SolutionBasisNoteUpdate(&solver->outer.basis);
}

/* A load that does no work on a null vector has many solutions, and CG would return any of them. A random load has
 * none, and turns the search directions into that vector. The loop is not the user's, whose tolerance may be too loose.
 * Hourglass modes belong to the mesh, so the answer holds for later values too. */
static PetscErrorCode LookForNullVector(Solver *solver)
{
  const size_t n = solver->system.unknowns;
  double      *load, *u;
  Outer       *outer;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(n, &load, n, &u, 1, &outer));
  PetscCall(ConditioningFillRandom(&solver->fallbacks.conditioning, load));
  PetscCall(OuterCreate(&solver->fallbacks, outer));
  outer->trial = true;
  const PetscErrorCode error = OuterSolve(outer, load, u);
  solver->known_nonsingular = !error;
  PetscCall(OuterDestroy(outer));
  PetscCall(PetscFree3(load, u, outer));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverSetUp(Solver *solver)
{
  const Accounts before = accounts;
  const double   start = MPI_Wtime();
  Fallbacks     *fallbacks = &solver->fallbacks;

  PetscFunctionBegin;
  if (!solver->has_options) PetscCall(OuterSetFromOptions(&solver->outer));
  solver->has_options = true;
  PetscCall(FallbacksSetUp(fallbacks));
  if (solver->system.may_be_singular && !solver->system.mixed && !solver->known_nonsingular &&
      !FallbacksAreDirect(fallbacks))
    PetscCall(LookForNullVector(solver));
  PetscCall(
      AccountsAddSetUp(solver->system.comm, &before, start, fallbacks->where.owner, &solver->solved, &solver->info));
  DescribeMethod(solver);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverSolve(Solver *solver, const double *load, double *u)
{
  const bool       first = !solver->batch.open || solver->batch.solves++ == 0;
  CofemSolverInfo *info = &solver->info;

  PetscFunctionBegin;
  if (first) {
    PetscCall(SolverSetUp(solver));
    solver->batch.before = accounts;
    solver->batch.start = MPI_Wtime();
  }
  const PetscErrorCode error = OuterSolve(&solver->outer, load, u);
  solver->solved = true;
  info->iterations = (first ? 0 : info->iterations) + solver->outer.iterations;
  if (first || !(solver->outer.relative_residual <= info->residual)) info->residual = solver->outer.relative_residual;
  if (!error || error == PETSC_ERR_NOT_CONVERGED)
    PetscCall(AccountsSum(solver->system.comm, &solver->batch.before, solver->batch.start,
                          solver->fallbacks.where.owner, &info->accounts));
  DescribeMethod(solver);
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void SolverSetInexact(Solver *solver, double tolerance)
{
  solver->outer.inexact = tolerance;
}

bool SolverIsIndefinite(const Solver *solver)
{
  const Fallbacks *f = &solver->fallbacks;
  const Factor    *whole = FallbacksAreDirect(f) ? f->state[FALLBACK_DIRECT].factor : NULL;

  return solver->outer.indefinite || (whole && FactorGetInertia(whole).negative > 0);
}

PetscErrorCode SolverSuggest(Solver *solver, const double *x)
{
  PetscFunctionBegin;
  if (!solver->batch.open || solver->batch.solves == 0) PetscCall(SolverSetUp(solver));
  PetscCall(OuterSuggest(&solver->outer, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverLendPreconditioner(Solver *solver)
{
  return FallbacksLend(&solver->fallbacks);
}

PetscErrorCode SolverPrecondition(Solver *solver, Vec r, Vec z)
{
  Fallbacks *fallbacks = &solver->fallbacks;

  PetscFunctionBegin;
  if (!fallbacks->pc.type || fallbacks->values_changed) PetscCall(SolverSetUp(solver));
  PetscCall(PreconditionerApply(&fallbacks->pc, r, z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PreconditionColumns(Preconditioner *pc, int count, Mat r, Mat z)
{
  bool applied = false;

  PetscFunctionBegin;
  if (pc->type->apply_many) PetscCall(pc->type->apply_many(pc, r, z, &applied));
  for (int k = 0; k < count && !applied; k++) {
    Vec from, to;

    PetscCall(MatDenseGetColumnVecRead(r, k, &from));
    PetscCall(MatDenseGetColumnVecWrite(z, k, &to));
    const PetscErrorCode error = PreconditionerApply(pc, from, to);

    PetscCall(MatDenseRestoreColumnVecWrite(z, k, &to));
    PetscCall(MatDenseRestoreColumnVecRead(r, k, &from));
    PetscCall(error);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverPreconditionMany(Solver *solver, int count, double *r, double *z)
{
  const PetscInt n = (PetscInt)solver->system.unknowns;
  Mat            from, to;

  PetscFunctionBegin;
  PetscCall(MatCreateDense(solver->system.comm, n, PETSC_DECIDE, PETSC_DETERMINE, count, r, &from));
  PetscCall(MatCreateDense(solver->system.comm, n, PETSC_DECIDE, PETSC_DETERMINE, count, z, &to));
  const PetscErrorCode error = PreconditionColumns(&solver->fallbacks.pc, count, from, to);

  PetscCall(MatDestroy(&from));
  PetscCall(MatDestroy(&to));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool SolverHasCoarserLevels(const Solver *solver)
{
  return solver->fallbacks.pc.has_coarser;
}

PetscErrorCode SolverPreconditionCoarsely(Solver *solver, double *x)
{
  Preconditioner *pc = &solver->fallbacks.pc;
  Vec             vector;

  PetscFunctionBegin;
  PetscCall(
      VecCreateMPIWithArray(solver->system.comm, 1, (PetscInt)solver->system.unknowns, PETSC_DETERMINE, x, &vector));
  const PetscErrorCode error = pc->type->apply_coarser(pc, vector, vector);

  PetscCall(VecDestroy(&vector));
  PetscCall(error);
  ConditioningZeroDirichlet(&solver->fallbacks.conditioning, x);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverBook(Solver *solver, const Accounts *before, double start, PetscInt iterations, double residual)
{
  PetscFunctionBegin;
  solver->solved = true;
  solver->info.iterations = iterations;
  solver->info.residual = residual;
  PetscCall(AccountsSum(solver->system.comm, before, start, solver->fallbacks.where.owner, &solver->info.accounts));
  DescribeMethod(solver);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void SolverBeginBatch(Solver *solver)
{
  solver->batch.open = true;
  solver->batch.solves = 0;
}

void SolverEndBatch(Solver *solver)
{
  solver->batch.open = false;
}

PetscErrorCode SolverProject(Solver *solver, const double *u, double *residual)
{
  return SaddleProject(solver->fallbacks.saddle, u, residual);
}

PetscErrorCode SolverDestroy(Solver **solver)
{
  PetscFunctionBegin;
  if (!*solver) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OuterDestroy(&(*solver)->outer));
  PetscCall(FallbacksDestroy(&(*solver)->fallbacks));
  PetscCall(PetscFree(*solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Conditioning *SolverConditioning(const Solver *solver)
{
  return &solver->fallbacks.conditioning;
}

KSP SolverKSP(const Solver *solver)
{
  return solver->outer.ksp;
}

const CofemSolverInfo *SolverInfo(const Solver *solver)
{
  return &solver->info;
}
