/* By Sylvester's law, K - G / ratio has as many negative eigenvalues as the pencil has larger ratios. */
#include "eigen/pencil.h"

#include "base/count.h"
#include "fem/levels.h"

/* A factor is affordable if the solver has one itself, or else up to these sizes, at which it takes about a second. */
static const double MOST_ENTRIES = 4e6, MOST_FLOPS = 3e10;

static PetscErrorCode Analyse(const Pencil *pencil, double ratio, bool gathered, Factor **factor)
{
  CofemSolver         solver = pencil->solver;
  const Conditioning *conditioning = SolverConditioning(solver->solver);
  BlockMatrix        *matrix, *other;
  double             *weight;

  PetscFunctionBegin;
  PetscCall(FormAssembleSystem(solver->form, &solver->constraints, PETSC_MAX_INT, &matrix));
  PetscCall(FormAssembleSystem(pencil->other, &solver->constraints, PETSC_MAX_INT, &other));
  PetscCall(BlockMatrixAdd(&matrix, -1 / ratio, other));
  PetscCall(BlockMatrixDestroy(&other));
  PetscCall(PetscCalloc1(pencil->unknowns + 1, &weight));
  for (size_t i = 0; i < pencil->unknowns; i++)
    if (ConditioningDiagonal(conditioning, i) > 0) weight[i] = 1 / sqrt(ConditioningDiagonal(conditioning, i));
  PetscCall(FactorCreateWeighted(matrix, weight, FACTOR_SYMMETRIC, gathered, factor));
  PetscCall(PetscFree(weight));
  PetscCall(BlockMatrixDestroy(&matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The factor of K - G / ratio, or NULL. One that is `needed` may take any time. */
static PetscErrorCode Compute(const Pencil *pencil, double ratio, bool needed, Factor **factor)
{
  const double own = SolverConditioning(pencil->solver->solver)->system->entries;
  double       entries;
  PetscBool    wanted = PETSC_FALSE, given;
  Room         room;

  PetscFunctionBegin;
  *factor = NULL;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-cofem_inertia", &wanted, &given));
  PetscCallMPI(MPI_Allreduce(&own, &entries, 1, MPI_DOUBLE, MPI_SUM, pencil->comm));
  const bool at_any_cost =
      needed || (given ? wanted : strcmp(SolverInfo(pencil->solver->solver)->method, "direct") == 0);
  const bool gathered = FactorShouldGather(pencil->comm, entries);

  if (!at_any_cost && (given || entries > MOST_ENTRIES)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(RoomFind(pencil->comm, 24 * own + FactorBytesToAnalyse(pencil->comm, entries, gathered), &room));
  if (!RoomSuffices(room) || entries > MOST_ITEMS) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Analyse(pencil, ratio, gathered, factor));
  const bool           affordable = at_any_cost || FactorGetSize(*factor).flops <= MOST_FLOPS;
  const PetscErrorCode error = affordable ? FactorCompute(*factor, &room) : PETSC_SUCCESS;

  if (!affordable || error || !RoomSuffices(room)) PetscCall(FactorDestroy(factor));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Count(const Pencil *pencil, double ratio, bool needed, int64_t *count)
{
  Factor *factor;

  PetscFunctionBegin;
  PetscCall(Compute(pencil, ratio, needed, &factor));
  *count = factor ? FactorGetInertia(factor).negative : -1;
  PetscCall(FactorDestroy(&factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InertiaCount(const Pencil *pencil, double ratio, int64_t *count)
{
  return Count(pencil, ratio, pencil->factor, count);
}

/* The largest ratio lies between `low` and `high`, unless it is even above the first `high`. */
PetscErrorCode InertiaFindPole(Pencil *pencil, RatioEstimates estimates, bool *none)
{
  double  low = fmax(estimates.largest, PencilFloor(pencil, estimates.least)), high = -estimates.least;
  int64_t count = 1;

  PetscFunctionBegin;
  *none = false;
  if (high < 10 * low) PetscFunctionReturn(PETSC_SUCCESS);
  if (estimates.largest < low) PetscCall(Count(pencil, low, true, &count));
  *none = count == 0;
  if (count <= 0) PetscFunctionReturn(PETSC_SUCCESS);
  while (high > 4 * low && count >= 0) {
    const double middle = sqrt(low * high);

    PetscCall(Count(pencil, middle, true, &count));
    *(count == 0 ? &high : &low) = middle;
  }
  PetscCall(Compute(pencil, 1.5 * high, true, &pencil->factor));
  if (pencil->factor && FactorGetInertia(pencil->factor).negative) PetscCall(FactorDestroy(&pencil->factor));
  pencil->pole = pencil->factor ? 1 / (1.5 * high) : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}
