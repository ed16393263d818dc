#include "model/case_procedures.h"

#include <stddef.h>

enum { DEFAULT_OUTPUTS = 10, MAX_OUTPUTS = 100000 };

/* ---- Tables ---- */

PetscErrorCode ReadRows(Entry entry, const char *argument, bool jumps, int *rows, const double (**result)[2])
{
  Entry *item, *cell;
  double(*at)[2];

  PetscFunctionBegin;
  PetscCall(ReadItems(entry, "row", rows, &item));
  PetscCall(PoolArray(entry.source->pool, *rows, &at));
  for (int i = 0; i < *rows; i++) {
    int    cells = 0;
    Number number = {0};

    if (item[i].node->type == YAML_SEQUENCE_NODE) PetscCall(ReadItems(item[i], "value", &cells, &cell));
    REQUIRE(cells == 2, item[i].place, "each row of %s needs a %s and a value, as in [[0, 1], [10, 2]]", entry.key,
            argument);
    for (int k = 0; k < 2; k++) {
      PetscCall(ReadNumber(cell[k], &number));
      at[i][k] = number.value;
    }
    REQUIRE(i == 0 || at[i][0] > at[i - 1][0] || (jumps && at[i][0] == at[i - 1][0]), item[i].place,
            "the %ss of %s must rise from row to row", argument, entry.key);
  }
  *result = (const double(*)[2])at;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadNumberOrTable(Entry entry, void *target)
{
  Number *number = target;

  PetscFunctionBegin;
  if (entry.node->type != YAML_SEQUENCE_NODE) PetscFunctionReturn(ReadNumber(entry, number));
  PetscCall(ReadRows(entry, "temperature", false, &number->points, &number->at));
  number->place = entry.place;
  number->value = number->at[0][1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadAmplitudeKey(Entry entry, void *target)
{
  Amplitude *amplitude;
  Name       text = {.text = ""};

  PetscFunctionBegin;
  PetscCall(PoolArray(entry.source->pool, 1, &amplitude));
  *(const Amplitude **)target = amplitude;
  if (entry.node->type == YAML_SEQUENCE_NODE)
    PetscFunctionReturn(ReadRows(entry, "time", true, &amplitude->points, &amplitude->at));
  PetscCall(ReadName(entry, &text));
  PetscCall(FormulaCreateOfTime(entry.source->pool, entry.source->formulas, entry.place, entry.key, text.text,
                                &amplitude->formula));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Modes ---- */

static PetscErrorCode ReadCount(Entry entry, int most, int *count)
{
  Number number = {0};

  PetscFunctionBegin;
  PetscCall(ReadNumber(entry, &number));
  REQUIRE(number.value >= 1 && number.value <= most && number.value == floor(number.value), entry.place,
          "%s must be a whole number from 1 to %d, not %g", entry.key, most, number.value);
  *count = (int)number.value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadModeCount(Entry entry, void *target)
{
  return ReadCount(entry, MAX_MODES, target);
}

PetscErrorCode ReadFlag(Entry entry, void *target)
{
  static const char *const names[] = {"false", "true", NULL};
  Choice                   choice = {0};

  PetscFunctionBegin;
  PetscCall(ReadChoice(entry, names, &choice));
  *(bool *)target = choice.value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetProcedure(Entry entry, Procedure procedure, Step *step)
{
  const bool has_it = step->physics == PHYSICS_SOLID ||
                      (step->physics == PHYSICS_HEAT && procedure != PROCEDURE_BUCKLING) ||
                      (step->physics == PHYSICS_COUPLED && procedure == PROCEDURE_TRANSIENT);

  PetscFunctionBegin;
  REQUIRE(step->procedure == PROCEDURE_STATIC, entry.place,
          "a step has only one of 'frequencies', 'buckling' and 'time'; use 'steps' for several");
  REQUIRE(has_it, entry.place, "'%s' does not apply to 'physics: %s'", entry.key, physics_names[step->physics]);
  step->procedure = procedure;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadModes(Entry entry, void *target)
{
  static const Key keys[] = {
      {"modes", ReadModeCount, offsetof(ModeRequest, count), KEY_REQUIRED},
      {"preload", ReadFlag, offsetof(ModeRequest, preloaded), KEY_OPTIONAL},
      {0},
  };
  Step *step = target;

  PetscFunctionBegin;
  PetscCall(SetProcedure(entry, strcmp(entry.key, "buckling") == 0 ? PROCEDURE_BUCKLING : PROCEDURE_FREQUENCY, step));
  if (entry.node->type == YAML_MAPPING_NODE) PetscCall(ReadKeys(entry, keys, &step->modes));
  else PetscCall(ReadModeCount(entry, &step->modes.count));
  REQUIRE(step->physics == PHYSICS_SOLID || !step->modes.preloaded, entry.place, "a preload applies only to a solid");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Time ---- */

typedef struct {
  Number end, step, tolerance, alpha, mass_damping, stiffness_damping;
} TimeKeys;

static PetscErrorCode ReadDamping(Entry entry, void *target)
{
  static const Key keys[] = {
      {"mass", ReadNumber, offsetof(TimeKeys, mass_damping), KEY_OPTIONAL},
      {"stiffness", ReadNumber, offsetof(TimeKeys, stiffness_damping), KEY_OPTIONAL},
      {0},
  };
  const TimeKeys *time = target;

  PetscFunctionBegin;
  PetscCall(ReadKeys(entry, keys, target));
  REQUIRE(time->mass_damping.value >= 0 && time->stiffness_damping.value >= 0, entry.place,
          "damping must not be negative");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SpaceOutputs(Pool *pool, int count, Step *step)
{
  double *time;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, count, &time));
  for (int k = 0; k < count; k++) time[k] = step->period * (k + 1) / count;
  step->stepping.times = count;
  step->stepping.time = time;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadOutputs(Entry entry, void *target)
{
  Step   *step = target;
  Entry  *item;
  double *time;
  int     count = 0;

  PetscFunctionBegin;
  if (entry.node->type != YAML_SEQUENCE_NODE) {
    PetscCall(ReadCount(entry, MAX_OUTPUTS, &count));
    PetscFunctionReturn(SpaceOutputs(entry.source->pool, count, step));
  }
  PetscCall(ReadItems(entry, "output", &count, &item));
  PetscCall(PoolArray(entry.source->pool, count, &time));
  for (int k = 0; k < count; k++) {
    Number number = {0};

    PetscCall(ReadNumber(item[k], &number));
    REQUIRE(number.value > (k ? time[k - 1] : 0) && number.value <= step->period, item[k].place,
            "the times of outputs must rise from above 0 to at most the end, %g; but one is %g", step->period,
            number.value);
    time[k] = number.value;
  }
  step->stepping.times = count;
  step->stepping.time = time;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTime(const TimeKeys *time, bool moves)
{
  const Number *of_motion[] = {&time->alpha, &time->mass_damping, &time->stiffness_damping};

  PetscFunctionBegin;
  REQUIRE(time->end.value > 0, time->end.place, "the end must be positive, not %g", time->end.value);
  REQUIRE(!time->step.place.file || time->step.value * MAX_INCREMENTS >= time->end.value, time->step.place,
          "the step must be positive, and reach the end in at most %d increments", MAX_INCREMENTS);
  REQUIRE(!time->step.place.file || !time->tolerance.place.file, time->tolerance.place,
          "a tolerance has no effect beside a fixed 'step'; remove one of them");
  REQUIRE(time->tolerance.value >= 1e-7 && time->tolerance.value <= 0.1, time->tolerance.place,
          "the tolerance must be from 1e-7 to 0.1, not %g", time->tolerance.value);
  REQUIRE(time->alpha.value >= -1. / 3 && time->alpha.value <= 0, time->alpha.place,
          "alpha must be from -1/3 to 0, not %g", time->alpha.value);
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(of_motion); k++)
    REQUIRE(moves || !of_motion[k]->place.file, of_motion[k]->place,
            "alpha and damping apply only to 'physics: solid'");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadTime(Entry entry, void *target)
{
  static const Key keys[] = {
      {"end", ReadNumber, offsetof(TimeKeys, end), KEY_REQUIRED},
      {"step", ReadNumber, offsetof(TimeKeys, step), KEY_OPTIONAL},
      {"tolerance", ReadNumber, offsetof(TimeKeys, tolerance), KEY_OPTIONAL},
      {"outputs", ReadNothing, 0, KEY_OPTIONAL},
      {"alpha", ReadNumber, offsetof(TimeKeys, alpha), KEY_OPTIONAL},
      {"damping", ReadDamping, 0, KEY_OPTIONAL},
      {0},
  };
  Step    *step = target;
  TimeKeys time = {.tolerance.value = DEFAULT_TIME_TOLERANCE, .alpha.value = DEFAULT_ALPHA};

  PetscFunctionBegin;
  PetscCall(SetProcedure(entry, PROCEDURE_TRANSIENT, step));
  PetscCall(ReadKeys(entry, keys, &time));
  PetscCall(CheckTime(&time, step->physics == PHYSICS_SOLID));
  step->period = time.end.value;
  step->stepping = (Stepping){.first = time.step.value,
                              .largest = time.step.value,
                              .fixed = time.step.place.file,
                              .tolerance = time.tolerance.value,
                              .alpha = time.alpha.value,
                              .mass_damping = time.mass_damping.value,
                              .stiffness_damping = time.stiffness_damping.value};
  PetscCall(ReadKey(entry, (Key){"outputs", ReadOutputs, 0, KEY_OPTIONAL}, step));
  if (!step->stepping.times && step->stepping.fixed) step->stepping.every = 1;
  else if (!step->stepping.times) PetscCall(SpaceOutputs(entry.source->pool, DEFAULT_OUTPUTS, step));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadIncrementCount(Entry entry, void *target)
{
  Stepping *stepping = &((Step *)target)->stepping;
  int       count = 1;

  PetscFunctionBegin;
  PetscCall(ReadCount(entry, MAX_OUTPUTS, &count));
  stepping->first = stepping->largest = 1. / count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadBalance(Entry entry, void *target)
{
  Number tolerance = {0};

  PetscFunctionBegin;
  PetscCall(ReadNumber(entry, &tolerance));
  REQUIRE(tolerance.value >= 1e-12 && tolerance.value <= 1e-2, entry.place,
          "the tolerance must be from 1e-12 to 0.01, not %g", tolerance.value);
  ((Step *)target)->balance = tolerance.value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadIncrements(Entry entry, void *target)
{
  static const Key keys[] = {{"count", ReadIncrementCount, 0, KEY_OPTIONAL},
                             {"outputs", ReadOutputs, 0, KEY_OPTIONAL},
                             {"tolerance", ReadBalance, 0, KEY_OPTIONAL},
                             {0}};
  Step            *step = target;

  PetscFunctionBegin;
  REQUIRE(step->procedure == PROCEDURE_STATIC, entry.place, "'increments' is for a static step");
  step->stepping.steady = true;
  PetscCall(entry.node->type == YAML_MAPPING_NODE ? ReadKeys(entry, keys, step) : ReadIncrementCount(entry, step));
  REQUIRE(step->physics != PHYSICS_COUPLED || !step->stepping.times, entry.place,
          "a steady coupled step has its only result at its end");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadInitial(Entry entry, void *target)
{
  Step      *step = target;
  const bool velocity = strcmp(entry.key, "initial_velocity") == 0;

  PetscFunctionBegin;
  REQUIRE(step->procedure == PROCEDURE_TRANSIENT && velocity == (step->physics == PHYSICS_SOLID), entry.place,
          "%s applies only to a step of %s that has 'time'", entry.key, velocity ? "a solid" : "heat");
  step->initial.place = entry.place;
  PetscCall(velocity ? ReadDirections(entry, &step->initial) : ReadFormula(entry, &step->initial.component[0]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadProcedureKeys(Entry mapping, Step *step)
{
  static const Key keys[] = {
      {"frequencies", ReadModes, 0, KEY_OPTIONAL},
      {"buckling", ReadModes, 0, KEY_OPTIONAL},
      {"time", ReadTime, 0, KEY_OPTIONAL},
      {"increments", ReadIncrements, 0, KEY_OPTIONAL},
      {"initial_temperature", ReadInitial, 0, KEY_OPTIONAL},
      {"initial_velocity", ReadInitial, 0, KEY_OPTIONAL},
  };

  PetscFunctionBegin;
  step->procedure = PROCEDURE_STATIC;
  step->period = 1;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(keys); k++) PetscCall(ReadKey(mapping, keys[k], step));
  PetscFunctionReturn(PETSC_SUCCESS);
}
