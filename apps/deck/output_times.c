/* When a step with increments writes its results. As in CalculiX, the last card that says so decides for all requests,
 * and for later steps too. */
#include "deck/reader.h"

enum { MAX_TIMES = 1000000 };

struct TimePoints {
  bool total_time;
  LIST(double) times;
};

static void AddTime(Reader *r, TimePoints *points, double time)
{
  if (points->times.count == MAX_TIMES) Fail(r, "there are more times of output than the limit of %d", MAX_TIMES);
  Spend(r, 1);
  PUSH(r, points->times, time);
}

static void AddRange(Reader *r, TimePoints *points, double first, double last, double interval)
{
  if (!(interval > 0 && last >= first))
    Fail(r, "times need a positive interval, and a last that is not before the first");
  for (int k = 0; first + (k - 1e-9) * interval <= last; k++) AddTime(r, points, first + k * interval);
}

static int CompareTimes(const void *first, const void *second)
{
  const double a = *(const double *)first, b = *(const double *)second;

  return (a > b) - (a < b);
}

void ReadTimePoints(Reader *r)
{
  const char *name = Required(r, "NAME");

  if (DictionaryFind(&r->time_points, name)) Fail(r, "there are already *TIME POINTS named '%s'", name);
  TimePoints *points = DictionaryAdd(r, &r->time_points, name, NEW(r, TimePoints, 1));

  points->total_time = ValueIs(r->card, "TIME", "TOTALTIME");
  NeedRow(r);
  do {
    CheckGrouping(r);
    if (Value(r->card, "GENERATE")) AddRange(r, points, Real(r, 0), Real(r, 1), Real(r, 2));
    else
      for (size_t field = 0; field < r->fields.count; field++)
        if (Given(r, field)) AddTime(r, points, Real(r, field));
  } while (NextRow(r));
  if (points->times.count) qsort(points->times.item, points->times.count, sizeof(double), CompareTimes);
}

/* FREQUENCY=0 only turns its own request off. */
void ReadOutputTimes(Reader *r)
{
  OutputTimes *when = &r->history.output_times;
  const char  *name = Value(r->card, "TIMEPOINTS"), *every = Value(r->card, "FREQUENCY");
  const char  *intervals = Value(r->card, "NUMBERINTERVAL");

  if (!(MayHave(r, FOR_TRANSIENT) || r->deck->model.nonlinear) || r->history.in_history) return;
  if (every && IntegerOf(r, every) > 0) *when = (OutputTimes){.every = IntegerOf(r, every)};
  if (intervals) *when = (OutputTimes){.intervals = PetscMax(IntegerOf(r, intervals), 1)};
  if (Value(r->card, "TIMEINTERVAL")) *when = (OutputTimes){.interval = RealValue(r, "TIMEINTERVAL", 0)};
  if (!name) return;
  *when = (OutputTimes){.points = DictionaryFind(&r->time_points, name)};
  if (!when->points) Fail(r, "the *TIME POINTS '%s' are not defined", name);
}

void ListOutputTimes(Reader *r, Stepping *stepping)
{
  const History     *history = &r->history;
  const OutputTimes *when = &history->output_times;
  const double       interval = when->intervals ? history->period / when->intervals : when->interval;
  TimePoints         own = {0};

  stepping->every = when->points || interval != 0 ? 0 : PetscMax(when->every, 1);
  if (interval != 0) AddRange(r, &own, fmin(interval, history->period), history->period, interval);
  for (size_t k = 0; when->points && k < when->points->times.count; k++) {
    const double time = when->points->times.item[k] - (when->points->total_time ? history->time - history->period : 0);

    if (time > 0 && time < history->period) AddTime(r, &own, time);
  }
  stepping->times = (int)own.times.count;
  stepping->time = Keep(own.times.item);
}
