#include "model/case_loads.h"

#include "model/case_procedures.h"
#include "model/pressure_table.h"

#include <stddef.h>

enum { MAX_LOADS = 1000000 };

/* What one entry of `boundaries` may give. A scalar is a vector's first component. */
typedef struct {
  Vector           support[PHYSICS_COUNT], rotation, load[LOAD_KINDS];
  const Amplitude *amplitude;
} Boundary;

static PetscErrorCode ReadScalar(Entry entry, void *target)
{
  Vector *vector = target;

  vector->place = entry.place;
  return ReadFormula(entry, &vector->component[0]);
}

static PetscErrorCode ReadPressure(Entry entry, void *target)
{
  Vector *vector = target;

  vector->place = entry.place;
  return (entry.node->type == YAML_MAPPING_NODE ? ReadPressureTable : ReadFormula)(entry, &vector->component[0]);
}

static PetscErrorCode ReadFilm(Entry entry, void *target)
{
  static const Key keys[] = {
      {"coefficient", ReadScalar, 0, KEY_REQUIRED},
      {"ambient", ReadFormula, offsetof(Vector, component[FILM_AMBIENT]), KEY_REQUIRED},
      {0},
  };

  return ReadKeys(entry, keys, target);
}

/* Its points are not subdivided, so its values must not vary. */
static PetscErrorCode ReadRadiation(Entry entry, void *target)
{
  static const Key keys[] = {
      {"emissivity", ReadScalar, 0, KEY_REQUIRED},
      {"ambient", ReadFormula, offsetof(Vector, component[FILM_AMBIENT]), KEY_REQUIRED},
      {0},
  };
  const Vector *vector = target;

  PetscFunctionBegin;
  PetscCall(ReadKeys(entry, keys, target));
  for (int k = 0; k < 2; k++)
    REQUIRE(FormulaIsConstant(vector->component[k]), FormulaPlace(vector->component[k]),
            "the %s of radiation must be a number; give each value a group of its own", keys[k].name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { OF_SOLID = 1 << PHYSICS_SOLID | 1 << PHYSICS_COUPLED, OF_HEAT = 1 << PHYSICS_HEAT | 1 << PHYSICS_COUPLED };

static const struct {
  Key      key;
  unsigned physics; /* bit p: it applies to this physics */
} boundary_keys[] = {
    {{"displacement", ReadDirections, offsetof(Boundary, support[PHYSICS_SOLID]), KEY_OPTIONAL}, OF_SOLID},
    {{"force", ReadDirections, offsetof(Boundary, load[LOAD_FORCE]), KEY_OPTIONAL}, OF_SOLID},
    {{"rotation", ReadDirections, offsetof(Boundary, rotation), KEY_OPTIONAL}, OF_SOLID},
    {{"moment", ReadDirections, offsetof(Boundary, load[LOAD_MOMENT]), KEY_OPTIONAL}, OF_SOLID},
    {{"pretension", ReadScalar, offsetof(Boundary, load[LOAD_PRETENSION]), KEY_OPTIONAL}, OF_SOLID},
    {{"traction", ReadDirections, offsetof(Boundary, load[LOAD_TRACTION]), KEY_OPTIONAL}, OF_SOLID},
    {{"pressure", ReadPressure, offsetof(Boundary, load[LOAD_PRESSURE]), KEY_OPTIONAL}, OF_SOLID},
    {{"temperature", ReadScalar, offsetof(Boundary, support[PHYSICS_HEAT]), KEY_OPTIONAL}, OF_HEAT},
    {{"flux", ReadScalar, offsetof(Boundary, load[LOAD_FLUX]), KEY_OPTIONAL}, OF_HEAT},
    {{"film", ReadFilm, offsetof(Boundary, load[LOAD_FILM]), KEY_OPTIONAL}, OF_HEAT},
    {{"radiation", ReadRadiation, offsetof(Boundary, load[LOAD_RADIATION]), KEY_OPTIONAL}, OF_HEAT},
    {{"amplitude", ReadAmplitudeKey, offsetof(Boundary, amplitude), KEY_OPTIONAL}, OF_SOLID | OF_HEAT},
    {{"velocity", ReadDirections, offsetof(Boundary, support[PHYSICS_FLOW]), KEY_OPTIONAL}, 1 << PHYSICS_FLOW},
};

/* The keys of a step, before they become its lists. */
typedef struct {
  Physics   physics;
  bool      transient;
  int       boundaries;
  Entry    *name;     /* [boundaries] */
  Boundary *boundary; /* [boundaries] */
  Vector    gravity, temperature;
} Loading;

static PetscErrorCode ReadBoundaries(Loading *loading)
{
  Key keys[PETSC_STATIC_ARRAY_LENGTH(boundary_keys) + 1] = {0}, *next = keys;

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(boundary_keys); k++)
    if (boundary_keys[k].physics >> loading->physics & 1) *next++ = boundary_keys[k].key;
  for (int b = 0; b < loading->boundaries; b++) {
    const Entry entry = loading->name[b];
    int         count;
    Entry      *conditions;

    PetscCall(ReadEntries(entry, &count, &conditions));
    REQUIRE(count, entry.place, "boundary '%s' has no support and no load; give it one, or remove it", entry.key);
    PetscCall(ReadKeys(entry, keys, &loading->boundary[b]));
    REQUIRE(!loading->boundary[b].amplitude || (loading->transient && count > 1), entry.place,
            "the amplitude of '%s' needs %s", entry.key,
            count > 1 ? "a step that has 'time'" : "a support or a load to multiply");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListBoundaries(Entry entry, void *target)
{
  Loading *loading = target;

  return ReadEntries(entry, &loading->boundaries, &loading->name);
}

static PetscErrorCode CheckBodyLoads(const Loading *loading)
{
  const Place gravity = loading->gravity.place, temperature = loading->temperature.place;
  const bool  flow = loading->physics == PHYSICS_FLOW;

  PetscFunctionBegin;
  if (loading->physics == PHYSICS_SOLID) PetscFunctionReturn(PETSC_SUCCESS);
  REQUIRE(!gravity.file || loading->physics == PHYSICS_COUPLED, gravity, "gravity does not apply to %s",
          flow ? "flow, whose pressure leaves out the hydrostatic part" : "heat");
  REQUIRE(!temperature.file, temperature, "%s",
          flow ? "temperature does not apply to flow" : "in heat, a temperature belongs to a group under 'boundaries'");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Counts the load if it was given, and stores it if the step has its array. */
static void AddLoad(LoadKind kind, Name group, Vector value, const Amplitude *amplitude, Step *step)
{
  if (!value.place.file || (kind >= LOAD_FLUX) != (step->physics == PHYSICS_HEAT)) return;
  if (step->load)
    step->load[step->loads] =
        (Load){value.place,           kind, group.text ? ON_GROUP : ON_ALL_CELLS, group, .factor = 1, .formula = value,
               .amplitude = amplitude};
  step->loads++;
}

static void ListLoading(const Loading *loading, Step *step)
{
  step->supports = step->loads = 0;
  for (int b = 0; b < loading->boundaries; b++) {
    const Name      group = {loading->name[b].place, loading->name[b].key};
    const Boundary *boundary = &loading->boundary[b];
    const Vector    support = boundary->support[step->physics];
    const Vector    rotation = step->physics == PHYSICS_SOLID ? boundary->rotation : (Vector){0};
    const bool      held = support.place.file || rotation.place.file;

    if (held && step->support)
      step->support[step->supports] = (Support){group, support, rotation, .amplitude = boundary->amplitude};
    step->supports += held;
    for (LoadKind kind = 0; kind < LOAD_KINDS; kind++)
      AddLoad(kind, group, boundary->load[kind], boundary->amplitude, step);
  }
  AddLoad(LOAD_GRAVITY, (Name){0}, loading->gravity, step->body_amplitude, step);
  AddLoad(LOAD_TEMPERATURE_RISE, (Name){0}, loading->temperature, NULL, step);
}

static PetscErrorCode CreateLists(Pool *pool, const Loading *loading, Step *step)
{
  PetscFunctionBegin;
  ListLoading(loading, step);
  PetscCall(PoolArray(pool, step->supports, &step->support));
  PetscCall(PoolArray(pool, step->loads, &step->load));
  ListLoading(loading, step);
  REQUIRE(step->procedure != PROCEDURE_FREQUENCY || step->physics != PHYSICS_SOLID || !step->loads, step->load->place,
          "loads do not change frequencies; put them in a static step before this one, and give 'preload: true'");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadAndList(Pool *scratch, Entry mapping, Loading *loading, Step *step, Step *heat)
{
  PetscFunctionBegin;
  PetscCall(ReadKey(mapping, (Key){"boundaries", ListBoundaries, 0, KEY_OPTIONAL}, loading));
  PetscCall(PoolArray(scratch, loading->boundaries, &loading->boundary));
  PetscCall(ReadBoundaries(loading));
  PetscCall(ReadKey(mapping, (Key){"gravity", ReadDirections, 0, KEY_OPTIONAL}, &loading->gravity));
  PetscCall(ReadKey(mapping, (Key){"temperature", ReadScalar, 0, KEY_OPTIONAL}, &loading->temperature));
  PetscCall(ReadKey(mapping, (Key){"body_amplitude", ReadAmplitudeKey, 0, KEY_OPTIONAL}, &step->body_amplitude));
  REQUIRE(loading->transient || !step->body_amplitude, mapping.place, "body_amplitude needs a step that has 'time'");
  PetscCall(CheckBodyLoads(loading));
  if (heat) {
    *heat = *step;
    heat->physics = PHYSICS_HEAT;
    *step = (Step){step->place, .physics = PHYSICS_SOLID, .period = step->period, .time = step->time,
                   .body_amplitude = step->body_amplitude};
    PetscCall(CreateLists(mapping.source->pool, loading, heat));
  }
  PetscCall(CreateLists(mapping.source->pool, loading, step));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadLoading(Entry mapping, Step *step, Step *heat, int *boundaries)
{
  Loading loading = {.physics = step->physics, .transient = step->procedure == PROCEDURE_TRANSIENT};
  Pool    scratch = {0};

  PetscFunctionBegin;
  const PetscErrorCode error = ReadAndList(&scratch, mapping, &loading, step, heat);

  PetscCall(PoolRelease(&scratch));
  PetscCall(error);
  *boundaries += loading.boundaries;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckLoadCount(Place place, size_t total)
{
  PetscFunctionBegin;
  REQUIRE(total <= MAX_LOADS, place, "the steps have more than %d loads and supports, which is the limit", MAX_LOADS);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StepsAddSources(Pool *pool, Model *model)
{
  const Material *const end = model->material + model->materials;
  size_t                sources = 0, total = 0;

  PetscFunctionBegin;
  for (const Material *material = model->material; material < end; material++) sources += material->source != NULL;
  for (const Step *step = model->step; step < model->step + model->steps + model->inner_steps; step++)
    total += step->supports + step->loads + (step->physics == PHYSICS_HEAT ? sources : 0);
  PetscCall(CheckLoadCount((Place){model->path, 0}, total));
  for (Step *step = model->step; sources && step < model->step + model->steps + model->inner_steps; step++) {
    const Load *own = step->load;

    if (step->physics != PHYSICS_HEAT) continue;
    PetscCall(PoolArray(pool, step->loads + sources, &step->load));
    PetscCall(PetscArraycpy(step->load, own, step->loads));
    for (const Material *material = model->material; material < end; material++)
      if (material->source)
        AddLoad(LOAD_SOURCE, material->group, (Vector){FormulaPlace(material->source), 0, {material->source}},
                step->body_amplitude, step);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
