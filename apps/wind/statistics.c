#include "wind/statistics.h"

#include "base/world.h"

static void SeriesAdd(Series *s, double value)
{
  const double change = value - s->mean;

  if (s->count == 0) s->batch_size = 1;
  if (s->count == BATCHES * s->batch_size) {
    for (size_t b = 0; b < BATCHES; b++)
      s->batch_sum[b] = b < BATCHES / 2 ? s->batch_sum[2 * b] + s->batch_sum[2 * b + 1] : 0;
    s->batch_size *= 2;
  }
  s->batch_sum[(size_t)fmin(fmax(s->count / s->batch_size, 0), BATCHES - 1)] += value;
  s->mean += change / ++s->count;
  s->squares += change * (value - s->mean);
  if (fabs(value) > fabs(s->peak)) s->peak = value;
}

double SeriesVariance(const Series *series)
{
  return series->count > 0 ? series->squares / series->count : 0;
}

/* Batches that are shorter than the flow's memory resemble their neighbours, and then count as fewer. */
double SeriesError(const Series *s)
{
  const int full = s->count > 0 ? (int)fmin(s->count / s->batch_size, BATCHES) : 0;
  double    mean = 0, squares = 0, products = 0;

  if (full < BATCHES / 2) return NAN;
  for (int b = 0; b < full; b++) mean += s->batch_sum[b] / full;
  for (int b = 0; b < full; b++) {
    squares += PetscSqr(s->batch_sum[b] - mean);
    if (b > 0) products += (s->batch_sum[b] - mean) * (s->batch_sum[b - 1] - mean);
  }
  /* The estimate of a correlation from n values is too low by about 1 / n. */
  const double correlation = squares > 0 ? fmin(fmax(products / squares + 1.0 / full, 0), 0.9) : 0;

  return sqrt(squares / (full - 1) / full * (1 + correlation) / (1 - correlation)) / s->batch_size;
}

PetscErrorCode StatisticsCreate(Pool *pool, const Scene *scene, double interval, Statistics *statistics)
{
  const size_t probes = scene->setup.probes, buildings = scene->setup.bodies;

  PetscFunctionBegin;
  *statistics = (Statistics){.scene = scene, .interval = interval};
  if (WorldRank() != 0) PetscFunctionReturn(PETSC_SUCCESS);
  statistics->bytes = probes * sizeof(ProbeRecord) + (buildings + scene->wind->buildings) * sizeof(LoadRecord);
  PetscCall(PoolAllocate(pool, statistics->bytes, NULL, &statistics->probe));
  statistics->building = (void *)(statistics->probe + probes);
  statistics->entry = statistics->building + buildings;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void AddProbe(const Statistics *statistics, const CofemLatticeSample *sample, const double value[5],
                     ProbeRecord *r)
{
  const double end = statistics->scene->wind->time.end.value, concentration = value[4];

  r->dose += concentration * (statistics->interval - fmax(0, sample->time - end));
  if (concentration > r->peak) r->peak = concentration, r->peak_time = sample->time;
  if (!sample->averaged) return;
  for (int d = 0; d < 3; d++) SeriesAdd(&r->velocity[d], value[d]);
  SeriesAdd(&r->speed, sqrt(value[0] * value[0] + value[1] * value[1] + value[2] * value[2]));
  SeriesAdd(&r->pressure, value[3]);
  SeriesAdd(&r->concentration, concentration);
}

static void AddLoad(const double load[6], LoadRecord *r)
{
  for (int d = 0; d < 3; d++) {
    SeriesAdd(&r->force[d], load[d]);
    r->moment[d] += (load[3 + d] - r->moment[d]) / r->force[d].count;
  }
}

PetscErrorCode StatisticsAdd(const CofemLatticeSample *sample, void *context)
{
  const Statistics *statistics = context;
  const Scene      *scene = statistics->scene;
  const Building   *building = scene->town.building;
  double            total[6] = {0};

  if (!statistics->bytes) return PETSC_SUCCESS;
  for (int p = 0; p < scene->setup.probes; p++) AddProbe(statistics, sample, sample->probe[p], &statistics->probe[p]);
  for (int b = 0; sample->load && b < scene->setup.bodies; b++) {
    AddLoad(sample->load[b], &statistics->building[b]);
    for (int k = 0; k < 6; k++) total[k] += sample->load[b][k];
    if (b + 1 < scene->setup.bodies && building[b + 1].entry == building[b].entry) continue;
    AddLoad(total, &statistics->entry[building[b].entry]);
    memset(total, 0, sizeof total);
  }
  return PETSC_SUCCESS;
}
