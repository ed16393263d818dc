/* The search for the lowest modes: its methods in turn, the shift that it needs, and the check of their number. */
#include "eigen/pencil.h"

#include "fem/lumps.h"
#include "solver/accounts.h"
#include "solver/factor/memory.h"

enum { MOST_MODES = 2000, MOST_SHIFTS = 10 };
/* An eigenvalue below this share of the shift is what rounding leaves of a rigid motion's zero. */
static const double RIGID_SHARE = 1e-8;
/* The count is taken this share below the last eigenvalue, so that rounding and repeated values do not upset it. */
static const double COUNT_MARGIN = 1e-3;

struct CofemModesData {
  Pencil         pencil;
  bool           of_mass;
  Pairs          pairs;
  double        *value;
  CofemModesInfo info;
};

/* The shift is a part of the tangent, and not of the eigenvalues. */
static double Shift(CofemModes modes)
{
  return modes->of_mass ? modes->pencil.solver->form->shift : 0;
}

/* How many modes the inertia shows to be missing: before the last, or below the limit if there are fewer than wanted.
 */
static PetscErrorCode CountMissing(CofemModes modes, int64_t *missing)
{
  const Pairs *pairs = &modes->pairs;
  PetscInt     above = pairs->count;
  double       ratio = modes->pencil.least_ratio;
  int64_t      count = -1;

  PetscFunctionBegin;
  if (above == modes->pencil.wanted || (above > 0 && ratio == 0)) ratio = pairs->ratio[above - 1] * (1 + COUNT_MARGIN);
  for (; above > 0 && pairs->ratio[above - 1] < ratio * (1 + COUNT_MARGIN / 2); above--)
    ratio = fmax(ratio, pairs->ratio[above - 1] * (1 + COUNT_MARGIN));
  if (ratio > 0) PetscCall(InertiaCount(&modes->pencil, ratio, &count));
  modes->info.counted = count == above;
  *missing = PetscMax(count - above, 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A Krylov method can miss copies of a repeated eigenvalue. So where there is no count, it searches again until it
 * finds nothing new. Modes that are counted and yet cannot be found have negative eigenvalues. */
static PetscErrorCode Complete(CofemModes modes, RatioEstimates estimates, SearchOutcome *outcome)
{
  Pencil  *pencil = &modes->pencil;
  bool     by_krylov = *outcome == SEARCH_SLOW;
  PetscInt added = 0;
  int64_t  missing = 0;

  PetscFunctionBegin;
  modes->info.method = "Davidson";
  *outcome = SEARCH_CONVERGED;
  if (by_krylov && !modes->of_mass) PetscCall(InertiaFindPole(pencil, estimates, &modes->info.counted));
  if (modes->info.counted) PetscFunctionReturn(PETSC_SUCCESS);
  if (by_krylov) PetscCall(LanczosAdd(pencil, PetscMax(pencil->wanted - modes->pairs.count, 1), &modes->pairs, &added));
  do {
    PetscCall(CountMissing(modes, &missing));
    by_krylov |= missing > 0;
    if (modes->info.counted || !by_krylov) break;
    PetscCall(LanczosAdd(pencil, (PetscInt)PetscClipInterval(missing, 1, pencil->wanted), &modes->pairs, &added));
  } while (added);
  if (by_krylov) modes->info.method = "shift-and-invert";
  if (missing) *outcome = SEARCH_INDEFINITE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A shift far above the wanted eigenvalues would crowd their ratios together. One that leaves K indefinite is raised,
 * and is then not lowered again. Only a mass can be shifted. */
static PetscErrorCode Search(CofemModes modes, double highest)
{
  Pencil       *pencil = &modes->pencil;
  CofemForm     form = pencil->solver->form;
  SearchOutcome outcome = SEARCH_INDEFINITE;
  int           lowerings = modes->of_mass ? 2 : 0;

  PetscFunctionBegin;
  for (int attempt = 0; attempt < MOST_SHIFTS; attempt++) {
    double         shift = Shift(modes);
    RatioEstimates estimates;

    PetscCall(PairsDestroy(&modes->pairs));
    PetscCall(CofemSolverSetUp(pencil->solver));
    pencil->least_ratio = 1 / (highest + shift);
    PetscCall(DavidsonSolve(pencil, &modes->pairs, &estimates, &outcome));
    const double next = estimates.next > 0 ? 1 / estimates.next - shift : INFINITY;

    if (outcome != SEARCH_INDEFINITE && lowerings-- > 0 && next < shift / 3 && next > 1e-6 * shift) {
      PetscCall(CofemFormSetShift(form, next / 10));
      continue;
    }
    if (outcome != SEARCH_INDEFINITE) PetscCall(Complete(modes, estimates, &outcome));
    if (outcome == SEARCH_CONVERGED || !modes->of_mass) break;
    lowerings = 0;
    if (shift <= 0) PetscCall(FormFindSmallShift(form, &shift));
    PetscCall(CofemFormSetShift(form, form->shift > 0 ? 10 * shift : shift));
  }
  PetscCheck(outcome == SEARCH_CONVERGED, pencil->comm, PETSC_ERR_NOT_CONVERGED,
             "the stiffness is not positive definite; check the materials, and look for a preload beyond buckling");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Scales a vector to a modal mass of 1, or to an energy of 1 / 2. Its sign makes its largest entry positive. */
static PetscErrorCode Normalise(CofemModes modes, PetscInt k)
{
  const size_t n = modes->pencil.unknowns;
  double      *x = modes->pairs.vector + k * n, most[2] = {0, 0};

  PetscFunctionBegin;
  for (size_t i = 0; i < n; i++) most[0] = PetscMax(most[0], x[i]), most[1] = PetscMax(most[1], -x[i]);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, most, 2, MPI_DOUBLE, MPI_MAX, modes->pencil.comm));
  const double scale = (most[0] >= most[1] ? 1 : -1) / (modes->of_mass ? sqrt(modes->pairs.ratio[k]) : 1);

  for (size_t i = 0; i < n; i++) x[i] *= scale;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Find(CofemModes modes, double highest)
{
  Pencil *pencil = &modes->pencil;
  Solver *solver = pencil->solver->solver;
  double  rtol;

  PetscFunctionBegin;
  PetscCall(CofemSolverSetUp(pencil->solver));
  const Accounts before = accounts;
  const double   start = MPI_Wtime();

  PetscCall(KSPGetTolerances(SolverKSP(solver), &rtol, NULL, NULL, NULL));
  /* A pair gets one more correction after its residual has passed. */
  pencil->tolerance = 3 * sqrt(PetscClipInterval(rtol, 1e-13, 1e-4));
  PetscCall(Search(modes, highest));
  PetscCall(PetscMalloc1(modes->pairs.count + 1, &modes->value));
  for (PetscInt k = 0; k < modes->pairs.count; k++) {
    modes->value[k] = 1 / modes->pairs.ratio[k] - Shift(modes);
    if (fabs(modes->value[k]) < RIGID_SHARE * Shift(modes)) modes->value[k] = 0;
    PetscCall(Normalise(modes, k));
  }
  modes->info.count = modes->pairs.count;
  modes->info.value = modes->value;
  modes->info.shift = pencil->solver->form->shift;
  PetscCall(SolverBook(solver, &before, start, pencil->iterations, modes->pairs.error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemModesFind(CofemSolver solver, CofemForm other, PetscInt count, double highest, CofemModes *modes)
{
  CofemForm form = solver->form;
  MPI_Comm  comm = form->mesh->info.comm;
  Room      room;
  char      lack[128];

  PetscFunctionBegin;
  *modes = NULL;
  PetscCheck(!solver->of_space && !(other && other->elements), comm, PETSC_ERR_USER_INPUT,
             "a form of element matrices has no modes");
  PetscCheck(!other || (other->mesh == form->mesh && other->components == form->components), comm, PETSC_ERR_USER_INPUT,
             "the two forms of an eigenproblem need the same mesh and components");
  PetscCheck(count >= 1 && count <= MOST_MODES, comm, PETSC_ERR_USER_INPUT,
             "the number of modes must be from 1 to %d, not %" PetscInt_FMT, MOST_MODES, count);
  PetscCheck(highest > 0, comm, PETSC_ERR_USER_INPUT, "the highest eigenvalue must be positive, not %g", highest);
  if (solver->constraints.lumps && solver->constraints.lumps->damping_shift != 0) {
    solver->constraints.lumps->damping_shift = 0;
    form->version++;
  }
  PetscCall(other ? FormCheck(other) : FormCheckMass(form));
  PetscCall(RoomFind(comm, (2.0 * count + 50) * (double)(FormSystemUnknowns(solver) * sizeof(double)), &room));
  PetscCall(RoomDescribeLack(room, lack, sizeof lack));
  PetscCheck(RoomSuffices(room), comm, PETSC_ERR_USER_INPUT, "the search for %" PetscInt_FMT " modes %s", count, lack);
  PetscCall(PetscNew(modes));
  (*modes)->pencil = (Pencil){comm, solver, other ? other : form->mass, FormSystemUnknowns(solver), .wanted = count};
  (*modes)->of_mass = !other;
  const PetscErrorCode error = Find(*modes, highest);

  PetscCall(FactorDestroy(&(*modes)->pencil.factor));
  if (error) PetscCall(CofemModesDestroy(modes));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemModesGetInfo(CofemModes modes, const CofemModesInfo **info)
{
  PetscFunctionBegin;
  *info = &modes->info;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemModesGetShape(CofemModes modes, PetscInt mode, double *u)
{
  CofemSolver solver = modes->pencil.solver;

  PetscFunctionBegin;
  PetscCheck(mode >= 0 && mode < modes->pairs.count, modes->pencil.comm, PETSC_ERR_USER_INPUT,
             "there is no mode %" PetscInt_FMT " among %" PetscInt_FMT, mode, modes->pairs.count);
  PetscCall(PetscArrayzero(u, ConstraintsFieldLength(&solver->constraints)));
  PetscCall(FormSystemGiveField(solver, modes->pairs.vector + mode * modes->pencil.unknowns, u));
  PetscCall(CofemFieldUpdateGhosts(solver->form->mesh, solver->form->components, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemModesDestroy(CofemModes *modes)
{
  PetscFunctionBegin;
  if (!*modes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PairsDestroy(&(*modes)->pairs));
  PetscCall(PetscFree((*modes)->value));
  PetscCall(PetscFree(*modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}
