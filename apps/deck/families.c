/* Supports and loads last from step to step, until a later step gives them again or OP=NEW clears them. */
#include "deck/reader.h"

void FamilyClear(Reader *r, FamilyName name)
{
  Family *family = &r->history.family[name];

  Release(r, family->map);
  Release(r, family->entries.item);
  *family = (Family){.changed = true};
}

static bool HasSolidLoads(FamilyName name)
{
  return name == FAMILY_FORCES || name == FAMILY_DISTRIBUTED || name == FAMILY_FIELDS;
}

/* Loads that are cleared in a nonlinear deck stay listed, since they have to fade. */
static void Renew(Reader *r, FamilyName name)
{
  Family *family = &r->history.family[name];

  if (!r->deck->model.nonlinear || !HasSolidLoads(name)) FamilyClear(r, name);
  Spend(r, family->entries.count);
  FOR_EACH (entry, family->entries) *entry = (Entry){entry->key, entry->step, entry->tag, .before = entry->before};
  family->changed = true;
}

bool FamilyOpen(Reader *r, FamilyName name)
{
  History   *history = &r->history;
  const bool first = !(history->mentioned & 1U << name);

  history->mentioned |= 1U << name;
  if (!ValueIs(r->card, "OP", "NEW")) return false;
  if (first) {
    Renew(r, name);
    history->cleared[name] = history->step;
  } else if (history->cleared[name] != history->step) {
    if (r->abaqus) Fail(r, "OP=NEW must be on the step's first card of this kind");
    Note(r, "OP=NEW clears nothing unless it is on the step's first card of its kind, as in CalculiX");
  }
  return first;
}

/* Unless the step has increments, an amplitude over step time gives the value that it has at the step's end. */
Entry *FamilyPut(Reader *r, FamilyName name, uint64_t key, double value, Timing timing, Repeat repeat)
{
  Family *family = &r->history.family[name];
  size_t  number = MapGet(family->map, key);

  if (!number) {
    if (family->entries.count == MAX_ITEMS) Fail(r, "there are more loads or supports than the limit of %d", MAX_ITEMS);
    PUSH(r, family->entries, (Entry){.key = key});
    number = family->entries.count;
    MapSet(r, &family->map, key, number);
  }
  Entry *entry = &family->entries.item[number - 1];
  if (repeat == LAST_WINS || entry->step != r->history.step)
    *entry = (Entry){.key = key, .step = r->history.step, .tag = entry->tag, .before = entry->before};
  family->changed = true;
  if (!OverTotalTime(timing) && !(timing.amplitude && r->history.incremental)) {
    entry->fixed += value * Factor(r, timing);
    return entry;
  }
  if (entry->timing.amplitude && (entry->timing.amplitude != timing.amplitude || entry->timing.delay != timing.delay))
    LACK(r, "this load adds to one with another amplitude%s, which is not supported",
         r->history.incremental ? "" : " over total time");
  entry->timing = timing;
  entry->scaled += value;
  family->varies = true;
  return entry;
}

double EntryValue(Reader *r, const Entry *entry)
{
  const double value = entry->fixed + entry->scaled * Factor(r, entry->timing);

  if (!isfinite(value)) Fail(r, "a value of this step is beyond the range of floating-point numbers");
  return value;
}

Course EntryCourse(Reader *r, const Entry *entry)
{
  const double at_end = EntryValue(r, entry);

  if (!r->history.incremental || !entry->timing.amplitude) return (Course){.fixed = at_end};
  return (Course){entry->fixed, entry->scaled, AmplitudeInStep(r, entry->timing)};
}

static bool Ramps(const History *history)
{
  return history->incremental && history->procedure == PROCEDURE_STATIC && !history->sudden;
}

Course EntryRamp(Reader *r, const Entry *entry)
{
  const Course course = EntryCourse(r, entry);

  if (!Ramps(&r->history) || course.amplitude) return course;
  return (Course){entry->before, course.fixed - entry->before, RampInStep(r)};
}

void FamiliesSettle(Reader *r)
{
  for (Family *family = r->history.family; family < r->history.family + FAMILIES; family++) {
    if (!family->varies && !(r->deck->model.nonlinear && HasSolidLoads((FamilyName)(family - r->history.family))))
      continue;
    Spend(r, family->entries.count);
    family->changed = true;
    family->varies = false;
    FOR_EACH (entry, family->entries) {
      entry->before = EntryValue(r, entry);
      family->varies |= OverTotalTime(entry->timing);
      if (OverTotalTime(entry->timing)) continue;
      entry->fixed = EntryValue(r, entry);
      entry->scaled = 0;
      entry->timing = (Timing){0};
    }
  }
}

bool FamilyChanged(Reader *r, FamilyName name)
{
  Family    *family = &r->history.family[name];
  const bool changed = family->changed || family->varies;

  family->changed = false;
  return changed;
}
