#include "wind/report.h"

#include "base/world.h"
#include "results/json.h"

enum { MAX_ROWS = 40 };

typedef double Measure(const Series *series);

static double Mean(const Series *series)
{
  return series->mean;
}

static double Peak(const Series *series)
{
  return series->peak;
}

static double Deviation(const Series *series)
{
  return sqrt(SeriesVariance(series));
}

static json_t *OfVector(const Series series[3], Measure *measure)
{
  return JsonListWithGaps(3, (double[]){measure(&series[0]), measure(&series[1]), measure(&series[2])});
}

static json_t *ErrorOf(const Series *series)
{
  return isnan(SeriesError(series)) ? json_null() : json_real(SeriesError(series));
}

static json_t *ProbeSummary(const ProbeRecord *r)
{
  return json_pack("{s:o, s:o, s:o, s:f, s:o, s:f, s:f, s:f, s:o, s:f, s:f, s:o, s:f, s:f, s:f, s:f}", "velocity",
                   OfVector(r->velocity, Mean), "velocity_error", OfVector(r->velocity, SeriesError),
                   "velocity_variance", OfVector(r->velocity, SeriesVariance), "speed", r->speed.mean, "speed_error",
                   ErrorOf(&r->speed), "speed_variance", SeriesVariance(&r->speed), "peak_speed", r->speed.peak,
                   "pressure", r->pressure.mean, "pressure_error", ErrorOf(&r->pressure), "pressure_variance",
                   SeriesVariance(&r->pressure), "concentration", r->concentration.mean, "concentration_error",
                   ErrorOf(&r->concentration), "concentration_variance", SeriesVariance(&r->concentration),
                   "peak_concentration", r->peak, "peak_time", r->peak_time, "dose", r->dose);
}

static json_t *LoadSummary(const Scene *scene, const LoadRecord *r, const Building *building)
{
  const double h = scene->setup.spacing;
  double       arm[3], moment[3];

  for (int d = 0; d < 3; d++) arm[d] = building->base[d] - scene->setup.corner[d];
  for (int d = 0; d < 3; d++)
    moment[d] =
        r->moment[d] - arm[(d + 1) % 3] * r->force[(d + 2) % 3].mean + arm[(d + 2) % 3] * r->force[(d + 1) % 3].mean;
  json_t *load = json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:f}", "force", OfVector(r->force, Mean), "force_error",
                           OfVector(r->force, SeriesError), "force_deviation", OfVector(r->force, Deviation),
                           "peak_force", OfVector(r->force, Peak), "moment", JsonNumbers(3, moment), "base",
                           JsonNumbers(3, building->base), "volume", building->cells * h * h * h);

  return building->label[0] ? JsonWith(load, "label", json_string(building->label)) : load;
}

/* Each entry, and after a file's each of its buildings that has cells. */
static json_t *Buildings(const Statistics *statistics)
{
  const Scene    *scene = statistics->scene;
  const Building *all = scene->town.building;
  json_t         *loads = json_object();

  for (int first = 0, end = 0; first < scene->setup.bodies; first = end) {
    Building whole = {.entry = all[first].entry};

    for (; end < scene->setup.bodies && all[end].entry == whole.entry; end++) {
      whole.cells += all[end].cells;
      for (int d = 0; all[end].cells > 0 && d < 3; d++)
        whole.base[d] += (all[end].base[d] - whole.base[d]) * all[end].cells / whole.cells;
    }
    loads = JsonWith(loads, NameOfBuilding(scene->wind, &whole).text,
                     LoadSummary(scene, &statistics->entry[whole.entry], &whole));
    for (int b = first; b < end; b++)
      if (all[b].number && all[b].cells > 0)
        loads = JsonWith(loads, NameOfBuilding(scene->wind, &all[b]).text,
                         LoadSummary(scene, &statistics->building[b], &all[b]));
  }
  return loads;
}

json_t *WindReportStep(const WindReport *report)
{
  const Scene             *scene = report->statistics->scene;
  const CofemLatticeSetup *s = &scene->setup;
  const CofemLatticeInfo  *info = report->info;
  json_t                  *probes = json_object(), *files = json_array();

  for (int p = 0; p < s->probes; p++)
    probes = JsonWith(probes, scene->wind->probe[p].name.text, ProbeSummary(&report->statistics->probe[p]));
  for (int f = 0; f < report->files->count; f++)
    (void)json_array_append_new(files, json_string(report->files->extension[f]));
  return json_pack("{s:s, s:f, s:I, s:f, s:f, s:[i, i, i], s:f, s:f, s:f, s:o, s:{s:f, s:f, s:f}, s:o, s:o}", "physics",
                   "wind", "time", scene->wind->time.end.value, "iterations",
                   (json_int_t)(info->intervals * lround(info->interval / info->time_step)), "time_step",
                   info->time_step, "average_from", s->average_from, "cells", s->cells[0], s->cells[1], s->cells[2],
                   "spacing", s->spacing, "blockage", scene->town.blockage, "updates_per_second",
                   report->updates_per_second, "probes", probes, "tracer", "released", info->released, "inside",
                   info->inside, "left", info->left, "buildings", Buildings(report->statistics), "files", files);
}

static void SayProbes(const Statistics *statistics)
{
  const WindCase *wind = statistics->scene->wind;

  Say("\nProbes, with the means' standard errors\n %13s %13s %13s", "speed", "error", "peak");
  if (wind->sources) Say(" %13s %13s %13s %13s", "concentration", "error", "peak", "dose");
  Say("\n");
  for (int p = 0; p < PetscMin(wind->probes, MAX_ROWS); p++) {
    const ProbeRecord *r = &statistics->probe[p];

    Say(" %13.4g %13.2g %13.4g", r->speed.mean, SeriesError(&r->speed), r->speed.peak);
    if (wind->sources)
      Say(" %13.4g %13.2g %13.4g %13.4g", r->concentration.mean, SeriesError(&r->concentration), r->peak, r->dose);
    Say("   %s\n", wind->probe[p].name.text);
  }
  if (wind->probes > MAX_ROWS) Say("   and %d more in the summary\n", wind->probes - MAX_ROWS);
}

static void SayForces(const Statistics *statistics)
{
  const WindCase *wind = statistics->scene->wind;

  Say("\nMean forces\n %13s %13s %13s\n", "x", "y", "z");
  for (int e = 0; e < PetscMin(wind->buildings, MAX_ROWS); e++) {
    const Series *force = statistics->entry[e].force;

    Say(" %13.4g %13.4g %13.4g   %s\n", force[0].mean, force[1].mean, force[2].mean, wind->building[e].name.text);
  }
  if (wind->buildings > MAX_ROWS) Say("   and %d more in the summary\n", wind->buildings - MAX_ROWS);
}

void WindReportSay(const WindReport *report)
{
  const WindCase *wind = report->statistics->scene->wind;

  if (wind->probes) SayProbes(report->statistics);
  if (wind->buildings) SayForces(report->statistics);
  if (wind->sources)
    Say("\nTracer     %.6g released, %.6g inside, %.6g left\n", report->info->released, report->info->inside,
        report->info->left);
}
