#include "wind/case.h"

#include "base/input_file.h"

#include <stddef.h>

/* Within these, every product that a run forms is finite, also in fp32 where the tracer is. */
static const double LARGEST = 1e9, SMALLEST = 1e-9, LARGEST_AMOUNT = 1e20, SMALLEST_AMOUNT = 1e-20;

static PetscErrorCode ReadWithin(Entry entry, double least, double most, bool or_zero, Number *number)
{
  PetscFunctionBegin;
  PetscCall(ReadNumber(entry, number));
  REQUIRE(number->value > 0 || least < 0 || (or_zero && number->value == 0), entry.place, "%s must be %s, not %g",
          entry.key, or_zero ? "0 or more" : "positive", number->value);
  REQUIRE(number->value == 0 || (number->value >= least && number->value <= most), entry.place,
          "%s must be from %g to %g, not %g", entry.key, least, most, number->value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadPositive(Entry entry, void *target)
{
  return ReadWithin(entry, SMALLEST, LARGEST, false, target);
}

static PetscErrorCode ReadNotNegative(Entry entry, void *target)
{
  return ReadWithin(entry, SMALLEST, LARGEST, true, target);
}

static PetscErrorCode ReadAmount(Entry entry, void *target)
{
  return ReadWithin(entry, SMALLEST_AMOUNT, LARGEST_AMOUNT, true, target);
}

static PetscErrorCode ReadCoordinate(Entry entry, void *target)
{
  return ReadWithin(entry, -LARGEST, LARGEST, true, target);
}

static PetscErrorCode ReadDegrees(Entry entry, void *target)
{
  return ReadWithin(entry, -360, 360, true, target);
}

static PetscErrorCode ReadShare(Entry entry, void *target)
{
  return ReadWithin(entry, 0, 1, true, target);
}

static PetscErrorCode ReadPoint(Entry entry, void *target)
{
  Point *point = target;
  Vector vector = {0};

  PetscFunctionBegin;
  PetscCall(ReadConstantVector(entry, &vector));
  REQUIRE(vector.length == 3, entry.place, "%s needs three components: x, y and z", entry.key);
  point->place = entry.place;
  VectorEvaluate(&vector, (double[3]){0}, point->x);
  for (int d = 0; d < 3; d++)
    REQUIRE(fabs(point->x[d]) <= LARGEST, entry.place, "%s must be within %g of the origin", entry.key, LARGEST);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadPath(Entry entry, void *target)
{
  Name *path = target;

  PetscFunctionBegin;
  PetscCall(ReadName(entry, path));
  PetscCall(InputFilePath(entry.source->pool, entry.place.file, path->text, &path->text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckCorners(const char *what, Point from, Point to)
{
  PetscFunctionBegin;
  for (int d = 0; d < 3; d++)
    REQUIRE(to.x[d] > from.x[d], to.place, "%s goes from %c = %g to %g; 'to' must be beyond 'from' on every axis", what,
            'x' + d, from.x[d], to.x[d]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckInDomain(const WindCase *wind, const char *noun, Name name, Place place, int d, double x)
{
  const double from = wind->domain.from.x[d], to = wind->domain.to.x[d];

  PetscFunctionBegin;
  REQUIRE(x >= from && x <= to, place, "%s '%s' is outside the domain: its %c = %g is not from %g to %g", noun,
          name.text, 'x' + d, x, from, to);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- The mappings with fixed keys ---- */

static PetscErrorCode ReadDomain(Entry entry, void *target)
{
  static const Key keys[] = {
      {"from", ReadPoint, offsetof(WindCase, domain.from), KEY_REQUIRED},
      {"to", ReadPoint, offsetof(WindCase, domain.to), KEY_REQUIRED},
      {"spacing", ReadPositive, offsetof(WindCase, domain.spacing), KEY_REQUIRED},
      {0},
  };
  WindCase *wind = target;

  PetscFunctionBegin;
  PetscCall(ReadKeys(entry, keys, wind));
  PetscCall(CheckCorners("the domain", wind->domain.from, wind->domain.to));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadInflow(Entry entry, void *target)
{
  static const Key keys[] = {
      {"speed", ReadPositive, offsetof(WindCase, inflow.speed), KEY_OPTIONAL},
      {"height", ReadPositive, offsetof(WindCase, inflow.height), KEY_OPTIONAL},
      {"intensity", ReadShare, offsetof(WindCase, inflow.intensity), KEY_OPTIONAL},
      {"table", ReadPath, offsetof(WindCase, inflow.table), KEY_OPTIONAL},
      {"roughness", ReadNotNegative, offsetof(WindCase, inflow.roughness), KEY_REQUIRED},
      {"direction", ReadDegrees, offsetof(WindCase, inflow.direction), KEY_OPTIONAL},
      {0},
  };
  WindCase *wind = target;

  PetscFunctionBegin;
  PetscCall(ReadKeys(entry, keys, wind));
  const bool speed = wind->inflow.speed.place.file, height = wind->inflow.height.place.file;

  if (wind->inflow.table.text) {
    REQUIRE(!speed && !height && !wind->inflow.intensity.place.file, entry.place,
            "an inflow with a table takes no 'speed', 'height' or 'intensity'");
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  REQUIRE(speed && height, entry.place, "the inflow needs a 'speed' and the 'height' at which it blows, or a 'table'");
  REQUIRE(wind->inflow.roughness.value > 0, wind->inflow.roughness.place,
          "a logarithmic inflow needs a positive roughness, such as 0.03 for grass or 0.3 for suburbs");
  REQUIRE(wind->inflow.height.value > wind->inflow.roughness.value, wind->inflow.height.place,
          "the inflow's height %g must be above its roughness length %g", wind->inflow.height.value,
          wind->inflow.roughness.value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadAir(Entry entry, void *target)
{
  static const Key keys[] = {
      {"density", ReadPositive, offsetof(WindCase, air.density), KEY_OPTIONAL},
      {"viscosity", ReadPositive, offsetof(WindCase, air.viscosity), KEY_OPTIONAL},
      {"diffusivity", ReadNotNegative, offsetof(WindCase, air.diffusivity), KEY_OPTIONAL},
      {0},
  };

  return ReadKeys(entry, keys, target);
}

static PetscErrorCode ReadTime(Entry entry, void *target)
{
  static const Key keys[] = {
      {"end", ReadPositive, offsetof(WindCase, time.end), KEY_REQUIRED},
      {"average_from", ReadNotNegative, offsetof(WindCase, time.average_from), KEY_OPTIONAL},
      {"step", ReadPositive, offsetof(WindCase, time.step), KEY_OPTIONAL},
      {"checkpoint_every", ReadPositive, offsetof(WindCase, time.checkpoint_every), KEY_OPTIONAL},
      {0},
  };
  WindCase *wind = target;
  Number   *from = &wind->time.average_from;

  PetscFunctionBegin;
  PetscCall(ReadKeys(entry, keys, wind));
  if (!from->place.file) from->value = wind->time.end.value / 3;
  REQUIRE(from->value < wind->time.end.value, from->place, "average_from is %g, but must be before the end, %g",
          from->value, wind->time.end.value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- The mappings of named things ---- */

typedef PetscErrorCode ItemReader(Entry entry, const WindCase *wind, void *item);

/* An item begins with its Name. */
static PetscErrorCode ReadNamed(Entry entry, const WindCase *wind, ItemReader *read, size_t size, int *count,
                                void *items)
{
  Entry *entries;
  char  *item;

  PetscFunctionBegin;
  PetscCall(ReadEntries(entry, count, &entries));
  PetscCall(PoolArray(entry.source->pool, *count * size, &item));
  *(void **)items = item;
  for (int i = 0; i < *count; i++, item += size) {
    *(Name *)(void *)item = (Name){entries[i].place, entries[i].key};
    PetscCall(read(entries[i], wind, item));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadBox(Entry entry, void *target)
{
  static const Key keys[] = {
      {"from", ReadPoint, offsetof(BuildingEntry, from), KEY_REQUIRED},
      {"to", ReadPoint, offsetof(BuildingEntry, to), KEY_REQUIRED},
      {0},
  };
  BuildingEntry *building = target;

  PetscFunctionBegin;
  PetscCall(ReadKeys(entry, keys, building));
  PetscCall(CheckCorners("the box", building->from, building->to));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadBuilding(Entry entry, const WindCase *wind, void *item)
{
  static const Key keys[] = {
      {"box", ReadBox, 0, KEY_OPTIONAL},
      {"stl", ReadPath, offsetof(BuildingEntry, stl), KEY_OPTIONAL},
      {"footprints", ReadPath, offsetof(BuildingEntry, footprints), KEY_OPTIONAL},
      {"height", ReadName, offsetof(BuildingEntry, height), KEY_OPTIONAL},
      {"scale", ReadPositive, offsetof(BuildingEntry, scale), KEY_OPTIONAL},
      {"origin", ReadConstantVector, offsetof(BuildingEntry, origin), KEY_OPTIONAL},
      {0},
  };
  BuildingEntry *b = item;

  PetscFunctionBegin;
  (void)wind;
  b->scale.value = 1;
  b->height.text = "height";
  PetscCall(ReadKeys(entry, keys, b));
  REQUIRE(!!b->from.place.file + !!b->stl.text + !!b->footprints.text == 1, entry.place,
          "building '%s' needs one of 'box', 'stl' and 'footprints'", entry.key);
  REQUIRE(!strchr(entry.key, '/'), entry.place, "a building's name must not have a '/', which numbers those of a file");
  REQUIRE(b->footprints.text || !b->height.place.file, b->height.place, "height applies only to footprints");
  REQUIRE(b->stl.text || !b->scale.place.file, b->scale.place, "scale applies only to an STL file");
  REQUIRE(!b->from.place.file || !b->origin.place.file, b->origin.place, "origin does not apply to a box");
  REQUIRE(!b->footprints.text || b->origin.length < 3, b->origin.place,
          "the origin of footprints has two components: longitude and latitude, or x and y");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadSource(Entry entry, const WindCase *wind, void *item)
{
  static const Key keys[] = {
      {"at", ReadPoint, offsetof(SourceEntry, at), KEY_OPTIONAL},
      {"from", ReadPoint, offsetof(SourceEntry, from), KEY_OPTIONAL},
      {"to", ReadPoint, offsetof(SourceEntry, to), KEY_OPTIONAL},
      {"rate", ReadAmount, offsetof(SourceEntry, rate), KEY_OPTIONAL},
      {"puff", ReadAmount, offsetof(SourceEntry, puff), KEY_OPTIONAL},
      {"start", ReadNotNegative, offsetof(SourceEntry, start), KEY_OPTIONAL},
      {"stop", ReadPositive, offsetof(SourceEntry, stop), KEY_OPTIONAL},
      {0},
  };
  SourceEntry *s = item;

  PetscFunctionBegin;
  s->stop.value = INFINITY;
  PetscCall(ReadKeys(entry, keys, s));
  REQUIRE(!s->at.place.file != !s->from.place.file && !s->from.place.file == !s->to.place.file, entry.place,
          "source '%s' needs either a point 'at', or a line with 'from' and 'to'", entry.key);
  REQUIRE(!s->rate.place.file != !s->puff.place.file, entry.place,
          "source '%s' needs either a 'rate', or the amount of a 'puff'", entry.key);
  REQUIRE(s->rate.place.file || !s->stop.place.file, s->stop.place, "a puff comes all at its start, and has no 'stop'");
  REQUIRE(s->stop.value > s->start.value, s->stop.place, "source '%s' stops before it starts", entry.key);
  if (s->at.place.file) s->from = s->to = s->at;
  for (int d = 0; d < 3; d++) {
    PetscCall(CheckInDomain(wind, "source", s->name, s->from.place, d, s->from.x[d]));
    PetscCall(CheckInDomain(wind, "source", s->name, s->to.place, d, s->to.x[d]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadProbe(Entry entry, const WindCase *wind, void *item)
{
  ProbeEntry *probe = item;

  PetscFunctionBegin;
  PetscCall(ReadPoint(entry, &probe->at));
  for (int d = 0; d < 3; d++) PetscCall(CheckInDomain(wind, "probe", probe->name, entry.place, d, probe->at.x[d]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadSlice(Entry entry, const WindCase *wind, void *item)
{
  static const Key keys[] = {
      {"x", ReadCoordinate, offsetof(SliceEntry, at[0]), KEY_OPTIONAL},
      {"y", ReadCoordinate, offsetof(SliceEntry, at[1]), KEY_OPTIONAL},
      {"z", ReadCoordinate, offsetof(SliceEntry, at[2]), KEY_OPTIONAL},
      {0},
  };
  SliceEntry *slice = item;
  int         given = 0;

  PetscFunctionBegin;
  PetscCall(ReadKeys(entry, keys, slice));
  for (int d = 0; d < 3; d++)
    if (slice->at[d].place.file) given++, slice->axis = d;
  REQUIRE(given == 1, entry.place, "slice '%s' needs one of x, y and z, as in {z: 1.5}", entry.key);
  REQUIRE(!strchr(entry.key, '/'), entry.place, "a slice's name is part of a file's, so it must not have a '/'");
  PetscCall(CheckInDomain(wind, "slice", slice->name, entry.place, slice->axis, slice->at[slice->axis].value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadBuildings(Entry entry, void *target)
{
  WindCase *wind = target;

  return ReadNamed(entry, wind, ReadBuilding, sizeof *wind->building, &wind->buildings, &wind->building);
}

static PetscErrorCode ReadSources(Entry entry, void *target)
{
  WindCase *wind = target;

  return ReadNamed(entry, wind, ReadSource, sizeof *wind->source, &wind->sources, &wind->source);
}

static PetscErrorCode ReadProbes(Entry entry, void *target)
{
  WindCase *wind = target;

  return ReadNamed(entry, wind, ReadProbe, sizeof *wind->probe, &wind->probes, &wind->probe);
}

static PetscErrorCode ReadSlices(Entry entry, void *target)
{
  enum { MAX_SLICES = 100 };
  WindCase *wind = target;

  PetscFunctionBegin;
  PetscCall(ReadNamed(entry, wind, ReadSlice, sizeof *wind->slice, &wind->slices, &wind->slice));
  REQUIRE(wind->slices <= MAX_SLICES, entry.place, "there are more than %d slices, which is the limit", MAX_SLICES);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- The top level ---- */

static PetscErrorCode ListInputs(Pool *pool, const WindCase *wind, Model *model)
{
  PetscFunctionBegin;
  PetscCall(PoolArray(pool, wind->buildings + 1, &model->include));
  if (wind->inflow.table.text) model->include[model->includes++] = wind->inflow.table.text;
  for (int b = 0; b < wind->buildings; b++) {
    const BuildingEntry *entry = &wind->building[b];

    if (!entry->from.place.file)
      model->include[model->includes++] = entry->stl.text ? entry->stl.text : entry->footprints.text;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WindCaseRead(Entry root, Model *model)
{
  /* The domain comes first, as the points are checked against it. */
  static const Key keys[] = {
      {"physics", ReadNothing, 0, KEY_REQUIRED},
      {"domain", ReadDomain, 0, KEY_REQUIRED},
      {"inflow", ReadInflow, 0, KEY_REQUIRED},
      {"time", ReadTime, 0, KEY_REQUIRED},
      {"buildings", ReadBuildings, 0, KEY_OPTIONAL},
      {"sources", ReadSources, 0, KEY_OPTIONAL},
      {"probes", ReadProbes, 0, KEY_OPTIONAL},
      {"slices", ReadSlices, 0, KEY_OPTIONAL},
      {"air", ReadAir, 0, KEY_OPTIONAL},
      {"ground_roughness", ReadNotNegative, offsetof(WindCase, ground_roughness), KEY_OPTIONAL},
      {"wall_roughness", ReadNotNegative, offsetof(WindCase, wall_roughness), KEY_OPTIONAL},
      {0},
  };
  Pool     *pool = root.source->pool;
  WindCase *wind;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, 1, &wind));
  /* A west wind, in air at 20 degrees Celsius. */
  *wind = (WindCase){.inflow.direction.value = 270, .air = {{.value = 1.2}, {.value = 1.8e-5}, {.value = 2e-5}}};
  PetscCall(ReadKeys(root, keys, wind));
  PetscCall(ListInputs(pool, wind, model));
  PetscCall(PoolArray(pool, model->steps = 1, &model->step));
  *model->step = (Step){.place = root.place, .physics = PHYSICS_WIND, .time = wind->time.end.value};
  model->wind = wind;
  PetscFunctionReturn(PETSC_SUCCESS);
}
