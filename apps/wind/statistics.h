/* What a run learns from its samples. Rank 0 keeps it, and its functions are local. Checkpoints hold the records as
 * they are, so their layout is part of that format. */
#ifndef APPS_WIND_STATISTICS_H
#define APPS_WIND_STATISTICS_H

#include "wind/scene.h"

enum { BATCHES = 16 };

/* Of one quantity. The samples also fall into equal batches, which merge in pairs when all are full. */
typedef struct {
  double count, mean, squares; /* `squares` is the sum of the squared deviations */
  double peak;                 /* the sample of the largest size, with its sign */
  double batch_size, batch_sum[BATCHES];
} Series;

double SeriesVariance(const Series *series);
/* The standard error of the mean, from the batches' scatter and correlation; NaN if there are too few. */
double SeriesError(const Series *series);

typedef struct {
  Series velocity[3], speed, pressure, concentration; /* from `average_from` on */
  double dose, peak, peak_time;                       /* of the concentration, over the whole run */
} ProbeRecord;

typedef struct {
  Series force[3];
  double moment[3]; /* the mean, about the lattice's corner */
} LoadRecord;

typedef struct {
  const Scene *scene;
  double       interval;
  size_t       bytes; /* of the records, which lie together from `probe` on */
  ProbeRecord *probe;
  LoadRecord  *building, *entry; /* of each building, and of each entry's together */
} Statistics;

PetscErrorCode StatisticsCreate(Pool *pool, const Scene *scene, double interval, Statistics *statistics);
/* Its context is the Statistics. */
CofemLatticeMonitor StatisticsAdd;

#endif
