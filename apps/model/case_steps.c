#include "model/case_steps.h"

#include <stddef.h>

/* ---- Boundaries ---- */

static const Key film_keys[] = {
    {"coefficient", ReadFormula, offsetof(Boundary, film_coefficient), KEY_REQUIRED},
    {"ambient", ReadFormula, offsetof(Boundary, film_ambient), KEY_REQUIRED},
    {0},
};

static PetscErrorCode ReadFilm(Entry entry, void *target)
{
  return ReadKeys(entry, film_keys, target);
}

static const Key solid_boundary_keys[] = {
    {"displacement", ReadDirections, offsetof(Boundary, displacement), KEY_OPTIONAL},
    {"force", ReadDirections, offsetof(Boundary, force), KEY_OPTIONAL},
    {"traction", ReadDirections, offsetof(Boundary, traction), KEY_OPTIONAL},
    {"pressure", ReadFormula, offsetof(Boundary, pressure), KEY_OPTIONAL},
    {0},
};

static const Key heat_boundary_keys[] = {
    {"temperature", ReadFormula, offsetof(Boundary, temperature), KEY_OPTIONAL},
    {"flux", ReadFormula, offsetof(Boundary, flux), KEY_OPTIONAL},
    {"film", ReadFilm, 0, KEY_OPTIONAL},
    {0},
};

static const Key flow_boundary_keys[] = {
    {"velocity", ReadDirections, offsetof(Boundary, velocity), KEY_OPTIONAL},
    {0},
};

static const Key *const boundary_keys[PHYSICS_COUNT] = {
    [PHYSICS_SOLID] = solid_boundary_keys, [PHYSICS_HEAT] = heat_boundary_keys, [PHYSICS_FLOW] = flow_boundary_keys};

static PetscErrorCode ReadBoundary(Entry entry, Physics physics, Boundary *boundary)
{
  int    count;
  Entry *conditions;

  PetscFunctionBegin;
  PetscCall(ReadEntries(entry, &count, &conditions));
  REQUIRE(count, entry.place, "boundary '%s' has no support and no load; give it one, or remove it", entry.key);
  boundary->group = (Name){entry.place, entry.key};
  PetscCall(ReadKeys(entry, boundary_keys[physics], boundary));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Through aliases a small file could repeat a long list in every step. */
enum { MAX_BOUNDARIES = 100000 };

static PetscErrorCode ReadBoundaries(Entry entry, void *target)
{
  Step  *step = target;
  Entry *entries;

  PetscFunctionBegin;
  PetscCall(ReadEntries(entry, &step->boundaries, &entries));
  PetscCall(PoolArray(entry.source->pool, step->boundaries, &step->boundary));
  for (int i = 0; i < step->boundaries; i++) PetscCall(ReadBoundary(entries[i], step->physics, &step->boundary[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Steps ---- */

PetscErrorCode ReadPhysics(Entry entry, void *target)
{
  return ReadChoice(entry, physics_names, target);
}

/* After the first row, these may be at the top level instead. */
static const Key step_keys[] = {
    {"physics", ReadNothing, 0, KEY_OPTIONAL},
    {"boundaries", ReadBoundaries, 0, KEY_OPTIONAL},
    {"gravity", ReadDirections, offsetof(Step, gravity), KEY_OPTIONAL},
    {"temperature", ReadFormula, offsetof(Step, temperature), KEY_OPTIONAL},
    {0},
};

static PetscErrorCode StartStep(Entry entry, Choice physics, int index, Step *step)
{
  PetscFunctionBegin;
  PetscCall(ReadKey(entry, (Key){"physics", ReadPhysics, 0, KEY_OPTIONAL}, &physics));
  REQUIRE(physics.place.file, entry.place, "'%s' lacks the key 'physics'", entry.key);
  *step = (Step){.place = entry.place, .physics = (Physics)physics.value, .time = index + 1};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadStepList(Entry entry, void *target)
{
  Model *model = target;
  Entry *items;
  int    boundaries = 0;

  PetscFunctionBegin;
  PetscCall(ReadItems(entry, "step", &model->steps, &items));
  PetscCall(PoolArray(entry.source->pool, model->steps, &model->step));
  for (int s = 0; s < model->steps; s++) {
    PetscCall(StartStep(items[s], model->physics, s, &model->step[s]));
    PetscCall(ReadKeys(items[s], step_keys, &model->step[s]));
    boundaries += model->step[s].boundaries;
    REQUIRE(boundaries <= MAX_BOUNDARIES, entry.place, "the steps have more than %d boundaries, which is the limit",
            MAX_BOUNDARIES);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadOnlyStep(Entry root, Model *model)
{
  PetscFunctionBegin;
  model->steps = 1;
  PetscCall(PoolArray(root.source->pool, 1, &model->step));
  PetscCall(StartStep(root, model->physics, 0, model->step));
  for (const Key *key = step_keys + 1; key->name; key++) PetscCall(ReadKey(root, *key, model->step));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefuseBesideSteps(Entry entry, void *target)
{
  PetscFunctionBegin;
  (void)target;
  REQUIRE(false, entry.place, "'%s' cannot stand beside 'steps'; put it in each step that needs it", entry.key);
}

static PetscErrorCode CheckFlowSteps(const Model *model)
{
  PetscFunctionBegin;
  for (const Step *step = model->step; step < model->step + model->steps; step++) {
    REQUIRE(step->physics == PHYSICS_FLOW, step->place,
            "a %s step cannot share a case with a flow step, as nothing couples them", physics_names[step->physics]);
    REQUIRE(!step->gravity.place.file, step->gravity.place,
            "gravity does not apply to flow, whose pressure leaves out the hydrostatic part");
    REQUIRE(!step->temperature, FormulaPlace(step->temperature), "temperature does not apply to flow");
  }
  REQUIRE(!model->formulation.place.file, model->formulation.place, "formulation does not apply to flow");
  REQUIRE(!model->plane.place.file, model->plane.place, "plane does not apply to flow; a 2D mesh gives plane flow");
  REQUIRE(!model->thickness.place.file, model->thickness.place,
          "thickness does not apply to flow; forces in 2D are per unit of depth");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSteps(const Model *model)
{
  const Place reference = model->reference_temperature.place;
  const bool  handed_on = ModelHandsOnTemperatures(model);

  PetscFunctionBegin;
  if (ModelHas(model, PHYSICS_FLOW)) PetscCall(CheckFlowSteps(model));
  for (const Step *step = model->step; step < model->step + model->steps; step++) {
    if (step->physics != PHYSICS_HEAT) continue;
    REQUIRE(!step->gravity.place.file, step->gravity.place, "gravity does not apply to heat");
    REQUIRE(!step->temperature, FormulaPlace(step->temperature),
            "in heat, a temperature belongs to a group under 'boundaries'");
  }
  REQUIRE(reference.file || !handed_on, ((Place){model->path, 0}),
          "a solid step after a heat step needs 'reference_temperature', at which the body is free of stress");
  REQUIRE(handed_on || !reference.file, reference,
          "reference_temperature is for a solid step that takes a heat step's result; 'temperature' is a rise");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadSteps(Entry root, Model *model)
{
  PetscFunctionBegin;
  PetscCall(ReadKey(root, (Key){"steps", ReadStepList, 0, KEY_OPTIONAL}, model));
  for (const Key *key = step_keys + 1; model->steps && key->name; key++)
    PetscCall(ReadKey(root, (Key){key->name, RefuseBesideSteps, 0, KEY_OPTIONAL}, model));
  if (!model->steps) PetscCall(ReadOnlyStep(root, model));
  PetscCall(CheckSteps(model));
  PetscFunctionReturn(PETSC_SUCCESS);
}
