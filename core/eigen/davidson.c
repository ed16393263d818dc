/* Each iteration adds to a subspace the preconditioned residuals of the first few Ritz pairs that have not converged. A
 * restart keeps the Ritz vectors and their last changes, as LOBPCG does. Only the basis is stored, and each residual
 * comes from fresh products in fp64. */
#include "eigen/subspace.h"

#include "base/pages.h"
#include "solver/accounts.h"

#include <petscblaslapack.h>

/* Pairs beyond the wanted ones guard against a pair that is overlooked. They need only converge roughly. */
static const double GUARD_TOLERANCE = 0.03;
/* A pair below the floor is taken to stay there once its residual is this share of its distance. */
static const double BELOW_FLOOR = 0.01;
/* The size of the random entries that are added to a first guess of length 1. */
static const double NOISE = 0.02;
/* The first pair of a block is slow if its error does not fall tenfold in so many iterations. */
enum { PATIENCE = 25 };

typedef struct {
  Pencil  *pencil;
  Subspace space;
  int      followed, width;    /* the wanted pairs with their guards; the most in a block */
  double  *accepted, *error;   /* [followed] the ratio with which a pair has converged, or NaN; its last error */
  int      active, *pair;      /* [width] the block */
  int      earlier;            /* pairs in the block before */
  double  *current, *previous; /* [width] columns: the coordinates of the Ritz vectors of both blocks */
  double  *work;               /* [2 * width][unknowns] */
  double  *dots;               /* [width] */
  double   least;              /* of all Ritz values so far */
  struct {
    int    pair, since;
    double error;
  } front; /* the block's first pair, and the iteration at which its error last fell tenfold */
} Davidson;

static PetscErrorCode Create(Pencil *pencil, Davidson *d)
{
  const int followed = (int)(pencil->wanted + PetscMax(2, pencil->wanted / 10));
  const int width = PetscMin(followed, PetscMax(8, followed / 8));
  const int capacity = followed + PetscMax(3 * width, followed / 2);

  PetscFunctionBegin;
  *d = (Davidson){.pencil = pencil, .followed = followed, .width = width, .front.pair = -1};
  PetscCall(SubspaceCreate(pencil, capacity, &d->space));
  PetscCall(PetscCalloc6(followed, &d->accepted, followed, &d->error, width, &d->pair, (size_t)width * capacity,
                         &d->current, (size_t)width * capacity, &d->previous, width, &d->dots));
  PetscCall(AllocateLarge((2 * pencil->unknowns * width + 1) * sizeof *d->work, &d->work));
  for (int k = 0; k < followed; k++) d->accepted[k] = NAN;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(Davidson *d)
{
  PetscFunctionBegin;
  PetscCall(SubspaceDestroy(&d->space));
  PetscCall(PetscFree6(d->accepted, d->error, d->pair, d->current, d->previous, d->dots));
  PetscCall(PetscFree(d->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double *Work(const Davidson *d, int k)
{
  return d->work + k * d->pencil->unknowns;
}

/* The preconditioned vectors follow the basis. */
static PetscErrorCode Precondition(Davidson *d, int count)
{
  d->pencil->iterations += count;
  return SolverPreconditionMany(d->pencil->solver->solver, count, d->work, SubspaceVector(&d->space, d->space.size));
}

/* A step of subspace iteration on the coarser levels; a second would cost what it spares. The vectors follow the basis,
 * which stays empty. */
static PetscErrorCode GuessOnCoarserLevels(Davidson *d)
{
  PetscFunctionBegin;
  for (int k = 0; k < d->followed; k++) {
    PetscCall(PencilFillRandom(d->pencil, d->followed + k, d->work));
    PetscCall(PencilApplyOther(d->pencil, d->work, SubspaceVector(&d->space, k)));
    PetscCall(SolverPreconditionCoarsely(d->pencil->solver->solver, SubspaceVector(&d->space, k)));
  }
  PetscCall(SubspaceOrthonormaliseFirst(&d->space, d->followed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each guess gets a random part, which holds the modes that are too stiff on the coarser levels to be among the first.
 */
static PetscErrorCode Start(Davidson *d)
{
  Subspace  *s = &d->space;
  const bool guessed = SolverHasCoarserLevels(d->pencil->solver->solver);
  double    *x = Work(d, d->width);

  PetscFunctionBegin;
  if (guessed) PetscCall(GuessOnCoarserLevels(d));
  while (s->size < d->followed) {
    const int count = PetscMin(d->width, d->followed - s->size);

    for (int k = 0; k < count; k++) {
      const double *guess = SubspaceVector(s, s->size + k);

      PetscCall(PencilFillRandom(d->pencil, s->size + k, x));
      for (size_t i = 0; guessed && i < d->pencil->unknowns; i++) x[i] = guess[i] + NOISE * x[i];
      PetscCall(PencilApplyOther(d->pencil, x, Work(d, k)));
    }
    PetscCall(Precondition(d, count));
    PetscCall(SubspaceExtend(s, count, d->work));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double Floor(const Davidson *d)
{
  return PencilFloor(d->pencil, d->space.ratio[0]);
}

/* The residual that a pair may have, over its ratio. */
static double Tolerance(const Davidson *d, int k)
{
  const double ratio = d->space.ratio[k];

  if (ratio < Floor(d)) return BELOW_FLOOR * (Floor(d) - ratio) / fabs(ratio);
  return k < d->pencil->wanted ? d->pencil->tolerance : GUARD_TOLERANCE;
}

/* A pair's ratio hardly changes once it has converged, unless a new pair has come before it. */
static bool HasConverged(const Davidson *d, int k)
{
  const double ratio = d->space.ratio[k];

  if (ratio < Floor(d)) return d->accepted[k] < Floor(d);
  return fabs(ratio - d->accepted[k]) <= fmax(1e-7, 100 * PetscSqr(Tolerance(d, k))) * ratio;
}

static void ChooseBlock(Davidson *d)
{
  const Subspace *s = &d->space;

  d->active = 0;
  for (int k = 0; k < PetscMin(d->followed, s->rank) && d->active < d->width; k++) {
    if (!HasConverged(d, k)) d->pair[d->active++] = k;
    else if (s->ratio[k] < Floor(d)) break;
  }
}

/* Puts the block's residuals first in `work`. */
static PetscErrorCode FindResiduals(Davidson *d)
{
  Subspace *s = &d->space;
  double   *x = SubspaceVector(s, s->size), *image = Work(d, d->width);

  PetscFunctionBegin;
  for (int k = 0; k < d->active; k++)
    PetscCall(
        PetscArraycpy(SubspaceColumn(s, d->current, k), SubspaceColumn(s, s->coordinate, d->pair[k]), s->capacity));
  PetscCall(SubspaceCombine(s, d->active, d->current, x));
  for (int k = 0; k < d->active; k++, x += d->pencil->unknowns) {
    const double ratio = s->ratio[d->pair[k]];
    double      *residual = Work(d, k);

    PetscCall(PencilApplyOther(d->pencil, x, residual));
    PetscCall(PencilApplyStiffness(d->pencil, x, image));
    for (size_t i = 0; i < d->pencil->unknowns; i++) residual[i] -= ratio * image[i];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The preconditioner stands in for the inverse of K in the residuals' norms. */
static PetscErrorCode Judge(Davidson *d)
{
  const Subspace    *s = &d->space;
  const PetscBLASInt n = (PetscBLASInt)d->pencil->unknowns, one = 1;

  PetscFunctionBegin;
  for (int k = 0; k < d->active; k++) d->dots[k] = BLASdot_(&n, Work(d, k), &one, SubspaceVector(s, s->size + k), &one);
  const double start = MPI_Wtime();

  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, d->dots, d->active, MPI_DOUBLE, MPI_SUM, d->pencil->comm));
  AccountReduction(start, d->pencil->comm);
  for (int k = 0; k < d->active; k++) {
    const int pair = d->pair[k];

    d->error[pair] = d->dots[k] == 0 ? 0 : sqrt(fabs(d->dots[k])) / fabs(s->ratio[pair]);
    d->accepted[pair] = d->error[pair] <= Tolerance(d, pair) ? s->ratio[pair] : NAN;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsSlow(Davidson *d, int iteration)
{
  const int pair = d->pair[0];

  if (pair > d->front.pair || d->error[pair] < d->front.error / 10) {
    d->front.pair = PetscMax(d->front.pair, pair);
    d->front.since = iteration;
    d->front.error = d->error[pair];
  }
  return iteration - d->front.since > PATIENCE;
}

static PetscErrorCode Iterate(Davidson *d, SearchOutcome *outcome)
{
  Subspace *s = &d->space;

  PetscFunctionBegin;
  for (int iteration = 0;; iteration++) {
    bool definite;

    PetscCall(SubspaceFindPairs(s, &definite));
    ChooseBlock(d);
    *outcome = definite ? SEARCH_CONVERGED : SEARCH_INDEFINITE;
    if (!d->active) break;
    d->least = fmin(d->least, s->ratio[s->rank - 1]);
    if (s->size + d->active > s->capacity)
      PetscCall(SubspaceRestart(s, PetscMin(d->followed, s->rank), d->earlier, d->previous));
    PetscCall(FindResiduals(d));
    PetscCall(Precondition(d, d->active));
    PetscCall(Judge(d));
    PetscCall(PetscInfo(NULL, "pairs %d to %d have the errors %.1e to %.1e\n", d->pair[0] + 1,
                        d->pair[d->active - 1] + 1, d->error[d->pair[0]], d->error[d->pair[d->active - 1]]));
    *outcome = SEARCH_SLOW;
    if (IsSlow(d, iteration)) break;
    PetscCall(SubspaceExtend(s, d->active, d->work));
    PetscCall(PetscArraycpy(d->previous, d->current, (size_t)d->active * s->capacity));
    d->earlier = d->active;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The pairs take over the basis's memory. */
static PetscErrorCode TakePairs(Davidson *d, Pairs *pairs, RatioEstimates *estimates)
{
  Subspace *s = &d->space;
  int       count = 0;

  PetscFunctionBegin;
  while (count < PetscMin(d->pencil->wanted, s->rank) && s->ratio[count] >= Floor(d) && HasConverged(d, count))
    pairs->error = fmax(pairs->error, d->error[count++]);
  *estimates = (RatioEstimates){s->ratio[0], d->least, d->pencil->wanted < s->rank ? s->ratio[d->pencil->wanted] : 0};
  PetscCall(SubspaceCombine(s, count, s->coordinate, s->basis));
  PagesReturn(SubspaceVector(s, count), (s->capacity - count) * d->pencil->unknowns * sizeof *s->basis);
  PetscCall(PetscMalloc1(count + 1, &pairs->ratio));
  PetscCall(PetscArraycpy(pairs->ratio, s->ratio, count));
  pairs->count = count;
  pairs->vector = s->basis;
  s->basis = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DavidsonSolve(Pencil *pencil, Pairs *pairs, RatioEstimates *estimates, SearchOutcome *outcome)
{
  Davidson d;

  PetscFunctionBegin;
  PetscCall(Create(pencil, &d));
  PetscErrorCode error = Start(&d);

  if (!error) error = Iterate(&d, outcome);
  if (!error) error = TakePairs(&d, pairs, estimates);
  PetscCall(Destroy(&d));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}
