/* Natural frequencies and linear buckling. */
#include "analysis/modes.h"

#include "analysis/temperatures.h"
#include "base/notes.h"
#include "base/world.h"
#include "solid/nonlinear.h"

/* Stresses below this share of what the whole strain would cause are the solve's error. */
static const double least_strain = 1e-6;

typedef struct {
  Solid    *solid;   /* in buckling, the static solution under the step's loads */
  Solid     shape;   /* a mode, which has no thermal strain */
  Solid    *preload; /* or NULL */
  Modes    *modes;
  CofemForm stress_stiffness;    /* minus that of the step's loads */
  double   *reactions, *product; /* of the static solution */
} Modal;

static PetscErrorCode DestroyForm(void *memory)
{
  return CofemFormDestroy(&((Modal *)memory)->stress_stiffness);
}

/* The constants are those at the preload's temperatures, or else at the initial ones. */
static PetscErrorCode Create(Problem *problem, Modal **result)
{
  Domain *domain = problem->domain;
  Modal  *modal;

  PetscFunctionBegin;
  PetscCall(PoolAllocate(problem->pool, sizeof *modal, DestroyForm, &modal));
  *result = modal;
  PetscCall(SolidCreate(problem, &modal->solid));
  modal->preload = SolidFindPreload(problem);
  const double *temperature =
      modal->preload && modal->preload->temperature ? modal->preload->temperature : domain->initial_temperature;

  modal->shape = (Solid){problem, domain, temperature, .heated = false};
  if (modal->preload && modal->preload->problem->deformed) {
    problem->deformed = modal->preload->problem->deformed;
    modal->shape.base = modal->solid->base = domain->body->solid;
  }
  PetscCall(NoteIfAny(!modal->preload && problem->model->assembly.contacts, problem->step->place,
                      "without a static step before it and PERTURBATION, this step sees all contacts as open"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePreloaded(void *context, Form *form)
{
  *form = (Form){0};
  return SolidCreatePrestressed(context, true, 1, &form->handle);
}

static FormRecipe RecipeOf(Modal *modal)
{
  return modal->preload ? (FormRecipe){.create = CreatePreloaded, .context = modal->preload}
                        : SolidRecipe(&modal->shape);
}

PetscErrorCode BeginFrequencies(Problem *problem, void **state)
{
  const bool *ends = NULL;
  Modal      *modal = NULL;

  PetscFunctionBegin;
  PetscCall(Create(problem, &modal));
  *state = modal;
  if (modal->preload) PetscCall(PressuresFindDead(modal->preload->problem, &ends));
  PetscCall(
      NoteIfAny(ends, problem->step->place,
                "the preload's pressure turns with a free end, which is not conservative, so the frequencies hold "
                "only for a small one; for a load of fixed direction, give a force"));
  SolidSay(modal->solid, modal->preload ? "frequencies of a preloaded " : "frequencies of a ");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolveFrequencies(void *state, PETSC_UNUSED Increment *increment)
{
  Modal         *modal = state;
  const Problem *problem = modal->solid->problem;
  FormRecipe     recipe = RecipeOf(modal);

  PetscFunctionBegin;
  recipe.density = SolidMass;
  PetscCall(ModesFindFrequencies(problem, recipe, &modal->modes));
  Spectrum       *spectrum = &modal->modes->spectrum;
  const Assembly *assembly = &problem->model->assembly;

  for (int c = 0; modal->preload && c < assembly->contacts; c++)
    spectrum->with_friction |= assembly->contact[c].law.friction > 0;
  PetscCall(NoteIfAny(
      modal->preload && spectrum->value[0] < -1e-6 * fabs(spectrum->value[spectrum->last - 1]), problem->step->place,
      "the first eigenvalue is negative, so the preloaded body is unstable; its frequency is given as 0"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A deck's temperatures are scaled only if this step gives them. They then count from those of the preload. */
PetscErrorCode BeginBuckling(Problem *problem, void **state)
{
  Modal *modal = NULL;

  PetscFunctionBegin;
  PetscCall(Create(problem, &modal));
  *state = modal;
  Solid *solid = modal->solid;

  if (ModelIsDeck(problem->model) && !StepFindLoad(problem->step, LOAD_TEMPERATURE)) *solid = modal->shape;
  solid->unstrained = modal->shape.temperature;
  modal->shape.temperature = solid->temperature;
  PetscCall(SolidSetLoads(solid));
  PetscCall(PressuresFindDead(problem, &solid->dead_pressure));
  if (modal->preload) PetscCall(PressuresFindDead(modal->preload->problem, &modal->preload->dead_pressure));
  SolidSay(solid, modal->preload ? "buckling of a preloaded " : "buckling of a ");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* No factor that strains the body by 100% on average means anything, and beyond it they lie dense. */
static PetscErrorCode FindHighestFactor(Solid *solid, double *highest)
{
  double mechanical = 0, total = 0;

  PetscFunctionBegin;
  PetscCall(SolidMeanStrains(solid, &mechanical, &total));
  REQUIRE(mechanical > least_strain * total, solid->problem->step->place,
          "the loads of this buckling step cause no stress, so there is nothing to scale; give it its own loads");
  *highest = 1 / mechanical;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without a preload, the static solve and the search share one set-up. */
PetscErrorCode SolveBuckling(void *state, PETSC_UNUSED Increment *increment)
{
  Modal   *modal = state;
  Solid   *solid = modal->solid;
  Problem *problem = solid->problem;
  double   highest = 0;

  PetscFunctionBegin;
  const bool nonlinear = modal->preload && modal->preload->body;

  PetscCall(SolverCacheSolve(problem, nonlinear ? RecipeOf(modal) : SolidRecipe(&modal->shape)));
  PetscCall(PoolArray(problem->pool, problem->size, &modal->reactions));
  PetscCall(PoolArray(problem->pool, problem->size, &modal->product));
  PetscCall(SolverCacheGetReactions(problem, modal->reactions, modal->product));
  if (modal->preload && !nonlinear) PetscCall(SolverCacheClose(problem->domain));
  PetscCall(FindHighestFactor(solid, &highest));
  PetscCall(SolidCreatePrestressed(solid, false, -1, &modal->stress_stiffness));
  PetscCall(ModesFindFactors(problem, RecipeOf(modal), modal->stress_stiffness, highest, &modal->modes));
  const int found = modal->modes->spectrum.last;

  PetscCall(NoteIfAny(found < problem->step->modes.count, problem->step->place,
                      "there %s %d positive buckling factor%s below %.3g, at which the mean strain would be 100%%%s",
                      found == 1 ? "is" : "are", found, found == 1 ? "" : "s", highest,
                      found ? "" : "; the reversed loads may have some"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The static solution of buckling comes first, and the modes then take its place. */
PetscErrorCode ReportMode(void *state)
{
  Modal         *modal = state;
  const Problem *problem = modal->solid->problem;
  double        *product = NULL;

  PetscFunctionBegin;
  if (problem->result->frame == 0) {
    PetscCall(ProblemFinishWith(problem, modal->reactions));
    PetscCall(SolidAddFields(modal->solid, modal->product));
    PetscFunctionReturn(SolidAddSections(modal->solid, NULL));
  }
  PetscCall(ModesSelect(modal->modes, ProblemWants(problem, QUANTITY_RF) ? &product : NULL));
  PetscCall(SolidAddFields(&modal->shape, product));
  PetscFunctionReturn(PETSC_SUCCESS);
}
