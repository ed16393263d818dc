#include "analysis/modes.h"

#include "base/notes.h"
#include "base/world.h"

static PetscErrorCode DestroyModes(void *memory)
{
  return CofemModesDestroy(&((Modes *)memory)->handle);
}

static PetscErrorCode Find(const Problem *problem, FormRecipe recipe, CofemForm other, double highest, Modes **result)
{
  CofemSolver           solver;
  const CofemModesInfo *info;
  Modes                *modes;

  PetscFunctionBegin;
  PetscCall(PoolAllocate(problem->pool, sizeof *modes, DestroyModes, &modes));
  (*result = modes)->problem = problem;
  PetscCall(SolverCacheGet(problem, recipe, &solver, &modes->form));
  PetscCall(CofemModesFind(solver, other, problem->step->modes.count, highest, &modes->handle));
  PetscCall(SolverCacheBook(problem));
  PetscCall(CofemModesGetInfo(modes->handle, &info));
  modes->spectrum = (Spectrum){
      .of_buckling = other, .first = !other, .last = (int)info->count, .value = info->value, .counted = info->counted};
  problem->result->spectrum = &modes->spectrum;
  if (problem->result->escalation[0]) Say("Escalated  %s\n", problem->result->escalation);
  Say("Found      %d mode%s by %s and %s, in %" PetscInt_FMT " iterations\n", modes->spectrum.last,
      info->count == 1 ? "" : "s", info->method, problem->result->method, problem->result->iterations);
  Say("Count      %s\n", info->counted
                             ? "confirmed by the inertia of a factor"
                             : "checked by further modes from random starts; -cofem_inertia 1 would take a factor");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It is zero where it is prescribed. A ring has only the motion along its axis. */
static void FillRigidMotion(const Problem *problem, int motion, double *u)
{
  for (size_t k = 0; k < problem->size; k++) {
    double motions[RIGID_MOTIONS];

    ProblemMotions(problem, k, motions);
    u[k] = problem->held[k] || (problem->domain->ring && motion != 1) ? 0 : motions[motion];
  }
}

static PetscErrorCode FindParticipation(Modes *modes)
{
  const Problem *problem = modes->problem;
  Spectrum      *spectrum = &modes->spectrum;
  Pool          *scratch;
  double        *u, *weighed[RIGID_MOTIONS], (*factor)[RIGID_MOTIONS];

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, spectrum->last, &factor));
  PetscCall(PoolCreateNested(problem->pool, &scratch));
  PetscCall(PoolArray(scratch, problem->size, &u));
  for (int motion = 0; motion < RIGID_MOTIONS; motion++) {
    PetscCall(PoolArray(scratch, problem->size, &weighed[motion]));
    FillRigidMotion(problem, motion, u);
    PetscCall(ProblemApplyMass(problem, modes->form, u, weighed[motion]));
    spectrum->total_mass[motion] = ProblemOwnedDot(problem, u, weighed[motion]);
  }
  for (int k = 0; k < spectrum->last; k++) {
    PetscCall(CofemModesGetShape(modes->handle, k, u));
    for (int motion = 0; motion < RIGID_MOTIONS; motion++)
      factor[k][motion] = ProblemOwnedDot(problem, u, weighed[motion]);
  }
  PetscCall(PoolRelease(scratch));
  PetscCall(WorldSum(RIGID_MOTIONS * spectrum->last, (double *)factor));
  PetscCall(WorldSum(RIGID_MOTIONS, spectrum->total_mass));
  spectrum->participation = (const double(*)[RIGID_MOTIONS])factor;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As in CalculiX, a range only filters the lowest modes. */
static PetscErrorCode KeepRange(const Step *step, Spectrum *spectrum)
{
  const ModeRequest *request = &step->modes;
  const int          found = spectrum->last;

  PetscFunctionBegin;
  REQUIRE(found, step->place, "the model has no modes, since nothing that has a mass can move");
  PetscCall(NoteIfAny(found < request->count, step->place, "the model has only %d modes", found));
  while (spectrum->first <= found && SpectrumFrequency(spectrum, spectrum->first) < request->lowest) spectrum->first++;
  while (request->highest > 0 && spectrum->last > 0 && SpectrumFrequency(spectrum, spectrum->last) > request->highest)
    spectrum->last--;
  REQUIRE(
      spectrum->first <= spectrum->last, step->place,
      "none of the lowest %d frequencies, which go from %g to %g, is in the step's range; widen that, or ask for more",
      found, SpectrumFrequency(spectrum, 1), SpectrumFrequency(spectrum, found));
  PetscCall(NoteIfAny(spectrum->first > 1 || spectrum->last < found, step->place,
                      "of the lowest %d modes, only %d to %d are in the step's range", found, spectrum->first,
                      spectrum->last));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModesFindFrequencies(const Problem *problem, FormRecipe recipe, Modes **modes)
{
  PetscFunctionBegin;
  PetscCall(Find(problem, recipe, NULL, INFINITY, modes));
  PetscCall(KeepRange(problem->step, &(*modes)->spectrum));
  if (problem->components > 1) PetscCall(FindParticipation(*modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModesFindFactors(const Problem *problem, FormRecipe recipe, CofemForm other, double highest,
                                Modes **modes)
{
  return Find(problem, recipe, other, highest, modes);
}

static PetscErrorCode ScaleToOne(const Problem *problem)
{
  const size_t components = problem->components;
  double       largest = 0;

  PetscFunctionBegin;
  for (size_t node = 0; node < (size_t)problem->mesh->owned_nodes; node++) {
    double square = 0;

    for (size_t c = 0; c < components; c++) square += PetscSqr(problem->u[components * node + c]);
    largest = PetscMax(largest, square);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, problem->mesh->comm));
  for (size_t k = 0; k < problem->size; k++) problem->u[k] /= sqrt(largest);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModesSelect(const Modes *modes, double **product)
{
  const Problem        *problem = modes->problem;
  const CofemModesInfo *info;
  double               *weighed;

  PetscFunctionBegin;
  PetscCall(CofemModesGetShape(modes->handle, problem->result->frame - 1, problem->u));
  if (modes->spectrum.of_buckling) PetscCall(ScaleToOne(problem));
  PetscCall(PetscArrayzero(problem->extra_force, problem->size - problem->local));
  problem->result->quantities.extra_value = problem->u + problem->local;
  problem->result->quantities.extra_force = problem->extra_force;
  if (!product) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolArray(problem->pool, problem->size, product));
  PetscCall(CofemFormApply(modes->form, problem->u, *product));
  PetscCall(CofemModesGetInfo(modes->handle, &info));
  if (info->shift == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolArray(problem->pool, problem->size, &weighed));
  PetscCall(CofemFormApplyMass(modes->form, problem->u, weighed));
  for (size_t k = 0; k < problem->local; k++) (*product)[k] -= info->shift * weighed[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}
