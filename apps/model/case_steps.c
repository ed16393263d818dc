#include "model/case_steps.h"

#include "model/case_combinations.h"
#include "model/case_loads.h"
#include "model/case_procedures.h"

/* Through aliases a small file could repeat a long list in every step. */
enum { MAX_BOUNDARIES = 100000 };

PetscErrorCode ReadPhysics(Entry entry, void *target)
{
  return ReadChoice(entry, physics_names, target);
}

/* The model has room for an inner step beside each of the user's. */
static PetscErrorCode ReadStep(Entry entry, Model *model, int index, int *boundaries)
{
  Choice physics = model->physics;
  Step  *step = &model->step[index];

  PetscFunctionBegin;
  PetscCall(ReadKey(entry, (Key){"physics", ReadPhysics, 0, KEY_OPTIONAL}, &physics));
  REQUIRE(physics.place.file, entry.place, "'%s' lacks the key 'physics'", entry.key);
  REQUIRE(physics.value != PHYSICS_WIND, physics.place,
          "wind has no steps; put 'physics: wind' at the top of its own case");
  *step = (Step){.place = entry.place, .physics = (Physics)physics.value};
  PetscCall(ReadProcedureKeys(entry, step));
  step->time = (index ? step[-1].time : 0) + step->period;
  REQUIRE(isfinite(step->time), entry.place, "the total time is beyond the range of floating-point numbers");
  const int heat = physics.value == PHYSICS_COUPLED ? model->steps + model->inner_steps++ : 0;

  PetscCall(ReadLoading(entry, step, heat ? &model->step[heat] : NULL, boundaries));
  step->heat = heat;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadStepList(Entry entry, void *target)
{
  static const Key keys[] = {{"name", ReadName, 0, KEY_OPTIONAL},
                             {"physics", ReadNothing, 0, KEY_OPTIONAL},
                             LOADING_KEYS,
                             PROCEDURE_KEYS,
                             {0}};
  Model           *model = target;
  Entry           *items;
  int              boundaries = 0;

  PetscFunctionBegin;
  PetscCall(ReadItems(entry, "step", &model->steps, &items));
  PetscCall(PoolArray(entry.source->pool, 2 * model->steps, &model->step));
  for (int s = 0; s < model->steps; s++) {
    Name name = {0};

    PetscCall(ReadKeys(items[s], keys, &name));
    PetscCall(ReadStep(items[s], model, s, &boundaries));
    model->step[s].name = name.text;
    REQUIRE(boundaries <= MAX_BOUNDARIES, entry.place, "the steps have more than %d boundaries, which is the limit",
            MAX_BOUNDARIES);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadTopLevel(Entry root, Model *model)
{
  int boundaries = 0;

  PetscFunctionBegin;
  model->steps = 1;
  PetscCall(PoolArray(root.source->pool, 2, &model->step));
  PetscCall(ReadStep(root, model, 0, &boundaries));
  PetscCall(ReadCombinations(root, model));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefuseBesideSteps(Entry entry, void *advice)
{
  PetscFunctionBegin;
  REQUIRE(false, entry.place, "'%s' cannot stand beside 'steps'; %s", entry.key, (const char *)advice);
}

static PetscErrorCode CheckNothingBesideSteps(Entry root)
{
  static const Key loading[] = {LOADING_KEYS, PROCEDURE_KEYS, {0}};
  static char      in_steps[] = "put it in each step that needs it", either[] = "use one or the other";

  PetscFunctionBegin;
  PetscCall(ReadKey(root, (Key){"combinations", RefuseBesideSteps, 0, KEY_OPTIONAL}, either));
  PetscCall(ReadKey(root, (Key){"loads", RefuseBesideSteps, 0, KEY_OPTIONAL}, either));
  for (const Key *key = loading; key->name; key++)
    PetscCall(ReadKey(root, (Key){key->name, RefuseBesideSteps, 0, KEY_OPTIONAL}, in_steps));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFlowSteps(const Model *model)
{
  PetscFunctionBegin;
  for (const Step *step = model->step; step < model->step + model->steps; step++)
    REQUIRE(step->physics == PHYSICS_FLOW, step->place,
            "a %s step cannot share a case with a flow step, as nothing couples them", physics_names[step->physics]);
  REQUIRE(!model->formulation.place.file, model->formulation.place, "formulation does not apply to flow");
  REQUIRE(!model->plane.place.file, model->plane.place, "plane does not apply to flow; a 2D mesh gives plane flow");
  REQUIRE(!model->thickness.place.file, model->thickness.place,
          "thickness does not apply to flow; forces in 2D are per unit of depth");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What a step takes from those before it. */
static PetscErrorCode CheckOrder(const Model *model)
{
  bool has_temperatures = false, has_preload = false;

  PetscFunctionBegin;
  for (const Step *step = model->step; step < model->step + model->steps; step++) {
    const Step *heat = LeadingStep(model, step);

    REQUIRE(has_preload || !step->modes.preloaded, step->place, "a preload needs a static step of the solid before it");
    has_preload |= step->physics == PHYSICS_SOLID && step->procedure == PROCEDURE_STATIC;
    if (heat->physics != PHYSICS_HEAT || heat->procedure == PROCEDURE_FREQUENCY) continue;
    REQUIRE(has_temperatures || heat->procedure == PROCEDURE_STATIC || heat->initial.place.file, step->place,
            "transient heat needs 'initial_temperature', or a step of heat before it");
    has_temperatures = true;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSteps(const Model *model)
{
  const Place reference = model->reference_temperature.place;
  const bool  handed_on = ModelHandsOnTemperatures(model);

  PetscFunctionBegin;
  if (ModelHas(model, PHYSICS_FLOW)) PetscCall(CheckFlowSteps(model));
  PetscCall(CheckOrder(model));
  REQUIRE(reference.file || !handed_on, ((Place){model->path, 0}),
          "a solid step after a heat step needs 'reference_temperature', at which the body is free of stress");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadSteps(Entry root, Model *model)
{
  PetscFunctionBegin;
  PetscCall(ReadKey(root, (Key){"steps", ReadStepList, 0, KEY_OPTIONAL}, model));
  PetscCall(model->steps ? CheckNothingBesideSteps(root) : ReadTopLevel(root, model));
  PetscCall(CheckSteps(model));
  PetscFunctionReturn(PETSC_SUCCESS);
}
