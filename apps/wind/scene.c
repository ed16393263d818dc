#include "wind/scene.h"

#include "base/notes.h"
#include "wind/profile.h"

static PetscErrorCode CheckInAir(const Scene *scene, const char *noun, Name name, const Point *from, const Point *to)
{
  int32_t body;

  PetscFunctionBegin;
  PetscCall(CofemLatticeFindBody(&scene->setup, from->x, to->x, &body));
  REQUIRE(body < 0, from->place, "%s '%s' is inside the building '%s'; move it into the open air", noun, name.text,
          NameOfBuilding(scene->wind, &scene->town.building[body]).text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The run's last interval ends a little after the case's end, and nothing is released in that time. */
static PetscErrorCode ListSources(Pool *pool, Scene *scene)
{
  const WindCase     *wind = scene->wind;
  const double        end = wind->time.end.value;
  CofemLatticeSource *source;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, wind->sources, &source));
  for (int q = 0; q < wind->sources; q++) {
    const SourceEntry *given = &wind->source[q];

    PetscCall(CheckInAir(scene, "source", given->name, &given->from, &given->to));
    if (given->start.value >= end)
      PetscCall(NoteIfAny(true, given->start.place, "source '%s' does not start before the end", given->name.text));
    source[q] = (CofemLatticeSource){.start = given->start.value,
                                     .stop = fmax(given->start.value, fmin(given->stop.value, end)),
                                     .rate = given->rate.value,
                                     .puff = given->start.value < end ? given->puff.value : 0};
    PetscCall(PetscArraycpy(source[q].from, given->from.x, 3));
    PetscCall(PetscArraycpy(source[q].to, given->to.x, 3));
  }
  scene->setup.sources = wind->sources;
  scene->setup.source = source;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListProbes(Pool *pool, Scene *scene)
{
  const WindCase *wind = scene->wind;
  double(*probe)[3];

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, wind->probes, &probe));
  for (int p = 0; p < wind->probes; p++) {
    PetscCall(CheckInAir(scene, "probe", wind->probe[p].name, &wind->probe[p].at, &wind->probe[p].at));
    PetscCall(PetscArraycpy(probe[p], wind->probe[p].at.x, 3));
  }
  scene->setup.probes = wind->probes;
  scene->setup.probe = (void *)probe;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The run starts without eddies or wakes, and has them where the inflow has arrived. */
static PetscErrorCode NoteEarlyMeans(const Scene *scene)
{
  const CofemLatticeSetup *s = &scene->setup;
  double                   furthest = 0, speed = 0, inside[3];

  PetscFunctionBegin;
  for (int z = 0; z < s->cells[2]; z++) speed += s->speed[z] / s->cells[2];
  for (size_t c = 0; c < s->columns; c++) furthest = fmax(furthest, s->column[c].x);
  for (int p = 0; p < s->probes; p++) {
    FrameToLattice(s, s->probe[p], inside);
    furthest = fmax(furthest, inside[0]);
  }
  const double crossing = furthest * s->spacing / speed;

  PetscCall(
      NoteIfAny(s->average_from < crossing, scene->wind->time.end.place,
                "the means begin at %.3g s, but the wind needs %.3g s to reach the last building or probe; a later "
                "average_from leaves the start out",
                s->average_from, crossing));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SceneFill(Pool *pool, Scene *scene)
{
  const WindCase    *wind = scene->wind;
  CofemLatticeSetup *setup = &scene->setup;

  PetscFunctionBegin;
  setup->density = wind->air.density.value;
  setup->viscosity = wind->air.viscosity.value;
  setup->diffusivity = wind->air.diffusivity.value;
  setup->roughness = (wind->ground_roughness.place.file ? wind->ground_roughness : wind->inflow.roughness).value;
  setup->wall_roughness = wind->wall_roughness.value;
  setup->time_step = wind->time.step.value;
  setup->average_from = wind->time.average_from.value;
  PetscCall(ProfileCreate(pool, wind, setup));
  PetscCall(TownCreate(pool, wind, setup, &scene->town));
  PetscCall(ListSources(pool, scene));
  PetscCall(ListProbes(pool, scene));
  PetscCall(NoteEarlyMeans(scene));
  PetscFunctionReturn(PETSC_SUCCESS);
}
