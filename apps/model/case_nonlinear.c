#include "model/case_nonlinear.h"

#include "model/case_procedures.h"

#include <stddef.h>

enum { MAX_CONTACTS = 10000 };

/* Where the result depends on the way to it, the first increment is this share of a step. */
static const double FIRST_SHARE = 0.1;

typedef struct {
  Name   slave, master;
  Number friction, stiffness, adjust, conductance;
} ContactKeys;

static PetscErrorCode ReadContact(Entry entry, ContactPair *pair)
{
  static const Key keys[] = {{"slave", ReadName, offsetof(ContactKeys, slave), KEY_REQUIRED},
                             {"master", ReadName, offsetof(ContactKeys, master), KEY_REQUIRED},
                             {"friction", ReadNumber, offsetof(ContactKeys, friction), KEY_OPTIONAL},
                             {"stiffness", ReadNumber, offsetof(ContactKeys, stiffness), KEY_OPTIONAL},
                             {"adjust", ReadNumber, offsetof(ContactKeys, adjust), KEY_OPTIONAL},
                             {"conductance", ReadNumber, offsetof(ContactKeys, conductance), KEY_OPTIONAL},
                             {0}};
  ContactKeys      given = {.stiffness.value = INFINITY, .adjust.value = NAN, .conductance.value = INFINITY};

  PetscFunctionBegin;
  PetscCall(ReadKeys(entry, keys, &given));
  REQUIRE(given.friction.value >= 0, given.friction.place, "friction must not be negative");
  REQUIRE(given.stiffness.value > 0, given.stiffness.place, "stiffness must be positive");
  REQUIRE(!(given.adjust.value < 0), given.adjust.place, "adjust must not be negative");
  REQUIRE(given.conductance.value >= 0, given.conductance.place, "conductance must not be negative");
  *pair = (ContactPair){{entry.place, entry.key},
                        {.group = given.slave},
                        {.group = given.master},
                        .adjust = given.adjust.value,
                        .law = {given.stiffness.place.file ? COFEM_CONTACT_LINEAR : COFEM_CONTACT_HARD,
                                given.stiffness.value, .friction = given.friction.value},
                        .conductance = given.conductance.value};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadContacts(Entry entry, void *target)
{
  Model    *model = target;
  Assembly *assembly = &model->assembly;
  Entry    *item;

  PetscFunctionBegin;
  PetscCall(ReadEntries(entry, &assembly->contacts, &item));
  REQUIRE(assembly->contacts <= MAX_CONTACTS, entry.place, "there are more contacts than the limit of %d",
          MAX_CONTACTS);
  REQUIRE(!assembly->contacts || ModelHas(model, PHYSICS_SOLID), entry.place, "contacts need a step of a solid");
  PetscCall(PoolArray(entry.source->pool, assembly->contacts, &assembly->contact));
  for (int c = 0; c < assembly->contacts; c++) {
    PetscCall(ReadContact(item[c], &assembly->contact[c]));
    if (!ModelHas(model, PHYSICS_HEAT)) assembly->contact[c].conductance = 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Ramps ---- */

static bool IsPretension(const Model *model, const Load *load)
{
  return load->kind == LOAD_NODAL && load->members &&
         model->extra_node[PHYSICS_SOLID][-1 - load->node->node].kind == EXTRA_INNER;
}

/* A bolt without a new pretension keeps its length. Temperatures are ramped from where they are. */
static bool Fades(const Model *model, const Load *earlier, const Step *step)
{
  if (!IsPretension(model, earlier)) return earlier->kind != LOAD_TEMPERATURE_RISE;
  for (const Load *load = step->load; load < step->load + step->loads; load++)
    if (IsPretension(model, load) && load->node->node == earlier->node->node) return true;
  return false;
}

/* The step's own loads rise while those of the step before it fade. That one has its loads as they were given. */
static PetscErrorCode AddRamps(Pool *pool, const Model *model, const Step *before, Step *step)
{
  static const double    points[2][2][2] = {{{0, 0}, {1, 1}}, {{0, 1}, {1, 0}}};
  static const Amplitude rising = {.points = 2, .at = points[0]}, fading = {.points = 2, .at = points[1]};
  Load                  *load;
  int                    count = step->loads;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, step->loads + before->loads, &load));
  for (int l = 0; l < step->loads; l++) load[l] = step->load[l], load[l].amplitude = &rising;
  for (int l = 0; l < before->loads; l++) {
    if (!Fades(model, &before->load[l], step)) continue;
    load[count] = before->load[l];
    load[count].factor *= AmplitudeAt(load[count].amplitude, before->period);
    load[count++].amplitude = &fading;
  }
  step->load = load, step->loads = count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- The steps ---- */

static PetscErrorCode CheckStep(const Model *model, const Step *step)
{
  PetscFunctionBegin;
  REQUIRE(!step->stepping.steady || StepIsNonlinear(model, step), step->place,
          "'increments' needs a nonlinear solid: one with 'large_strain', 'contacts', or a material that is plastic or "
          "rubber");
  if (!model->nonlinear || step->physics != PHYSICS_SOLID) PetscFunctionReturn(PETSC_SUCCESS);
  REQUIRE(step->stepping.stiffness_damping == 0, step->place,
          "a nonlinear solid has no damping by its stiffness; use that by its mass");
  REQUIRE(!model->assembly.contacts || !ProcedureHasModes(step->procedure) || step->modes.preloaded, step->place,
          "with contacts, modes need 'preload: true', after a static step that closes them");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefuseCombinations(Entry entry, PETSC_UNUSED void *target)
{
  PetscFunctionBegin;
  REQUIRE(false, entry.place,
          "a nonlinear solid needs 'steps', not 'combinations': its loads do not add up, and their order matters");
}

PetscErrorCode ReadNonlinear(Entry root, Model *model)
{
  Step before = {0};
  bool large = false, remembers = false;

  PetscFunctionBegin;
  PetscCall(ReadKey(root, (Key){"large_strain", ReadFlag, 0, KEY_OPTIONAL}, &large));
  PetscCall(ReadKey(root, (Key){"contacts", ReadContacts, 0, KEY_OPTIONAL}, model));
  REQUIRE(!large || ModelHas(model, PHYSICS_SOLID), root.place, "large_strain needs a step of a solid");
  for (const Material *material = model->material; material < model->material + model->materials; material++)
    large |= material->hyperelastic, remembers |= material->law && !material->hyperelastic;
  model->nonlinear = ModelHas(model, PHYSICS_SOLID) && (large || remembers || model->assembly.contacts);
  for (int c = 0; c < model->assembly.contacts; c++) remembers |= model->assembly.contact[c].law.friction > 0;
  REQUIRE(!model->nonlinear || !ModelIsMixed(model), model->formulation.place,
          "'formulation: mixed' is only for a linear solid; rubber needs none");
  REQUIRE(model->nonlinear || ModelHandsOnTemperatures(model) || !model->reference_temperature.place.file,
          model->reference_temperature.place,
          "reference_temperature is for a solid step that takes a heat step's result; 'temperature' is a rise");
  if (model->nonlinear) PetscCall(ReadKey(root, (Key){"combinations", RefuseCombinations, 0, KEY_OPTIONAL}, NULL));
  for (Step *step = model->step; step < model->step + model->steps; step++) {
    const Step given = *step;

    PetscCall(CheckStep(model, step));
    if (!StepIsNonlinear(model, step)) continue;
    step->large = large;
    if (LeadingStep(model, step)->procedure == PROCEDURE_STATIC) {
      if (step->stepping.first == 0) step->stepping.first = remembers ? FIRST_SHARE : 1, step->stepping.largest = 1;
      step->stepping.steady = true;
      PetscCall(AddRamps(root.source->pool, model, &before, step));
    }
    before = given;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
