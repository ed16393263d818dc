#include "model/case_loads.h"

#include "model/pressure_table.h"

#include <stddef.h>

enum { MAX_LOADS = 1000000 };

/* What one entry of `boundaries` may give. A scalar is a vector's first component. */
typedef struct {
  Vector support, load[LOAD_KINDS];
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

static const Key solid_keys[] = {
    {"displacement", ReadDirections, offsetof(Boundary, support), KEY_OPTIONAL},
    {"force", ReadDirections, offsetof(Boundary, load[LOAD_FORCE]), KEY_OPTIONAL},
    {"traction", ReadDirections, offsetof(Boundary, load[LOAD_TRACTION]), KEY_OPTIONAL},
    {"pressure", ReadPressure, offsetof(Boundary, load[LOAD_PRESSURE]), KEY_OPTIONAL},
    {0},
};

static const Key heat_keys[] = {
    {"temperature", ReadScalar, offsetof(Boundary, support), KEY_OPTIONAL},
    {"flux", ReadScalar, offsetof(Boundary, load[LOAD_FLUX]), KEY_OPTIONAL},
    {"film", ReadFilm, offsetof(Boundary, load[LOAD_FILM]), KEY_OPTIONAL},
    {0},
};

static const Key flow_keys[] = {
    {"velocity", ReadDirections, offsetof(Boundary, support), KEY_OPTIONAL},
    {0},
};

static const Key *const boundary_keys[PHYSICS_COUNT] = {
    [PHYSICS_SOLID] = solid_keys, [PHYSICS_HEAT] = heat_keys, [PHYSICS_FLOW] = flow_keys};

/* The keys of a step, before they become its lists. */
typedef struct {
  Physics   physics;
  int       boundaries;
  Entry    *name;     /* [boundaries] */
  Boundary *boundary; /* [boundaries] */
  Vector    gravity, temperature;
} Loading;

static PetscErrorCode ReadBoundaries(Loading *loading)
{
  PetscFunctionBegin;
  for (int b = 0; b < loading->boundaries; b++) {
    const Entry entry = loading->name[b];
    int         count;
    Entry      *conditions;

    PetscCall(ReadEntries(entry, &count, &conditions));
    REQUIRE(count, entry.place, "boundary '%s' has no support and no load; give it one, or remove it", entry.key);
    PetscCall(ReadKeys(entry, boundary_keys[loading->physics], &loading->boundary[b]));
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
  REQUIRE(!gravity.file, gravity, "gravity does not apply to %s",
          flow ? "flow, whose pressure leaves out the hydrostatic part" : "heat");
  REQUIRE(!temperature.file, temperature, "%s",
          flow ? "temperature does not apply to flow" : "in heat, a temperature belongs to a group under 'boundaries'");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Counts the load if it was given, and stores it if the step has its array. */
static void AddLoad(LoadKind kind, Name group, Vector value, Step *step)
{
  if (!value.place.file) return;
  if (step->load)
    step->load[step->loads] =
        (Load){value.place, kind, group.text ? ON_GROUP : ON_ALL_CELLS, group, .factor = 1, .formula = value};
  step->loads++;
}

static void ListLoading(const Loading *loading, Step *step)
{
  step->supports = step->loads = 0;
  for (int b = 0; b < loading->boundaries; b++) {
    const Name      group = {loading->name[b].place, loading->name[b].key};
    const Boundary *boundary = &loading->boundary[b];

    if (boundary->support.place.file && step->support)
      step->support[step->supports] = (Support){.name = group, .value = boundary->support};
    step->supports += boundary->support.place.file != NULL;
    for (LoadKind kind = 0; kind < LOAD_KINDS; kind++) AddLoad(kind, group, boundary->load[kind], step);
  }
  AddLoad(LOAD_GRAVITY, (Name){0}, loading->gravity, step);
  AddLoad(LOAD_TEMPERATURE_RISE, (Name){0}, loading->temperature, step);
}

static PetscErrorCode ReadAndList(Pool *scratch, Entry mapping, Loading *loading, Step *step)
{
  PetscFunctionBegin;
  PetscCall(ReadKey(mapping, (Key){"boundaries", ListBoundaries, 0, KEY_OPTIONAL}, loading));
  PetscCall(PoolArray(scratch, loading->boundaries, &loading->boundary));
  PetscCall(ReadBoundaries(loading));
  PetscCall(ReadKey(mapping, (Key){"gravity", ReadDirections, 0, KEY_OPTIONAL}, &loading->gravity));
  PetscCall(ReadKey(mapping, (Key){"temperature", ReadScalar, 0, KEY_OPTIONAL}, &loading->temperature));
  PetscCall(CheckBodyLoads(loading));
  ListLoading(loading, step);
  PetscCall(PoolArray(mapping.source->pool, step->supports, &step->support));
  PetscCall(PoolArray(mapping.source->pool, step->loads, &step->load));
  ListLoading(loading, step);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadLoading(Entry mapping, Step *step, int *boundaries)
{
  Loading loading = {.physics = step->physics};
  Pool    scratch = {0};

  PetscFunctionBegin;
  const PetscErrorCode error = ReadAndList(&scratch, mapping, &loading, step);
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
  for (const Step *step = model->step; step < model->step + model->steps; step++)
    total += step->supports + step->loads + (step->physics == PHYSICS_HEAT ? sources : 0);
  PetscCall(CheckLoadCount((Place){model->path, 0}, total));
  for (Step *step = model->step; sources && step < model->step + model->steps; step++) {
    const Load *own = step->load;

    if (step->physics != PHYSICS_HEAT) continue;
    PetscCall(PoolArray(pool, step->loads + sources, &step->load));
    PetscCall(PetscArraycpy(step->load, own, step->loads));
    for (const Material *material = model->material; material < end; material++)
      if (material->source)
        AddLoad(LOAD_SOURCE, material->group, (Vector){FormulaPlace(material->source), 0, {material->source}}, step);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
