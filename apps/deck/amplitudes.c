/* Factors that vary with time. */
#include "deck/reader.h"

typedef struct {
  double time, value;
} Point;

struct Curve {
  bool total_time, smooth;
  LIST(Point) points;
};

/* An even count of fields is no proof, since two numbers that are each split by a comma leave it even. */
static void CheckPairs(Reader *r)
{
  const ptrdiff_t comma = CommaToBlame(Fields(r));
  size_t          split = 0;

  if (r->fields.count % 2)
    Fail(r, "expected pairs of time and value, found %zu numbers%s%s", r->fields.count, comma < 0 ? "" : "; ",
         comma < 0 ? "" : CommaAdvise(Fields(r), comma).text);
  for (size_t k = 0; k < r->fields.count; k++) {
    split += CommaStandsOut(Fields(r), k);
    CheckComma(r, k, k % 2 && CommaIsLoneTight(Fields(r), k));
  }
  if (split % 2 == 0) CheckGrouping(r);
}

void ReadAmplitude(Reader *r)
{
  const char  *name = Required(r, "NAME");
  const double later = RealValue(r, "SHIFTX", 0), higher = RealValue(r, "SHIFTY", 0);

  if (DictionaryFind(&r->amplitudes, Qualified(r, name))) Fail(r, "there is already an *AMPLITUDE named '%s'", name);
  Curve *amplitude = DictionaryAdd(r, &r->amplitudes, Qualified(r, name), NEW(r, Curve, 1));
  amplitude->total_time = ValueIs(r->card, "TIME", "TOTALTIME");
  amplitude->smooth = ValueIs(r->card, "DEFINITION", "SMOOTHSTEP");
  NeedRow(r);
  do {
    CheckPairs(r);
    for (size_t field = 0; field < r->fields.count; field += 2) {
      const Point point = {RealOr(r, field, 0) + later, RealOr(r, field + 1, 0) + higher};

      if (amplitude->points.count && point.time < amplitude->points.item[amplitude->points.count - 1].time)
        Fail(r, "the times of *AMPLITUDE must not fall");
      PUSH(r, amplitude->points, point);
    }
  } while (NextRow(r));
}

Timing TimingOf(Reader *r, const char *amplitude_key, const char *delay_key)
{
  const char *name = Value(r->card, amplitude_key);
  Timing      timing = {name ? Resolve(r, &r->amplitudes, name) : NULL, RealValue(r, delay_key, 0)};

  if (name && !timing.amplitude) Fail(r, "amplitude '%s' is not defined", name);
  if (!name && Value(r->card, delay_key)) Fail(r, "a time delay needs an amplitude");
  return timing;
}

bool OverTotalTime(Timing timing)
{
  return timing.amplitude && timing.amplitude->total_time;
}

static Amplitude OverStep(const Reader *r, Timing timing)
{
  const Curve *curve = timing.amplitude;
  const double start = curve->total_time ? r->history.time - r->history.period : 0;

  return (Amplitude){.points = (int)curve->points.count,
                     .at = (const double(*)[2])curve->points.item,
                     .delay = timing.delay - start,
                     .smooth = curve->smooth};
}

/* The total time is taken as it is, since a jump may lie just there. */
double Factor(const Reader *r, Timing timing)
{
  if (!timing.amplitude) return 1;
  Amplitude amplitude = OverStep(r, timing);

  amplitude.delay = timing.delay;
  return AmplitudeOfTable(&amplitude, OverTotalTime(timing) ? r->history.time : r->history.period);
}

const Amplitude *AmplitudeInStep(Reader *r, Timing timing)
{
  char name[96];

  snprintf(name, sizeof name, "%d %p %a", r->history.step, (const void *)timing.amplitude, timing.delay);
  Amplitude *amplitude = DictionaryFind(&r->history.step_amplitudes, name);

  if (amplitude) return amplitude;
  SPEND_ON(r, 1, Amplitude);
  amplitude = DictionaryAdd(r, &r->history.step_amplitudes, name, Keep(NEW(r, Amplitude, 1)));
  *amplitude = OverStep(r, timing);
  Keep(amplitude->at);
  return amplitude;
}

const Amplitude *RampInStep(Reader *r)
{
  if (r->history.ramp) return r->history.ramp;
  Amplitude *ramp = Keep(NEW(r, Amplitude, 1));
  Point     *point = Keep(NEW(r, Point, 2));

  point[1] = (Point){r->history.period, 1};
  *ramp = (Amplitude){.points = 2, .at = (const double(*)[2])point};
  return r->history.ramp = ramp;
}
