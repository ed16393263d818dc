/* The card that says what a step does, and the cards that only dynamics needs. */
#include "deck/reader.h"

Procedure ProcedureOf(const Card *card)
{
  const Procedure own = card->keyword->variant / PHYSICS_COUNT;

  if (own != PROCEDURE_TRANSIENT || card->keyword->variant % PHYSICS_COUNT == PHYSICS_SOLID) return own;
  return Value(card, "STEADYSTATE") ? PROCEDURE_STATIC : Value(card, "FREQUENCY") ? PROCEDURE_FREQUENCY : own;
}

/* A frequency is the last of interest in the second field of Abaqus's subspace iteration, and else in the third. */
static void ReadModeRequest(Reader *r, ModeRequest *modes)
{
  if (!NextRow(r) || !Given(r, 0)) Fail(r, "%s needs the number of modes, first on its data line", r->card->title);
  const int count = Integer(r, 0);

  if (count < 1 || count > MAX_MODES) Fail(r, "the number of modes must be from 1 to %d, not %d", MAX_MODES, count);
  modes->count = count;
  for (size_t field = 1; field < r->fields.count; field++) RealOr(r, field, 0);
  if (ProcedureOf(r->card) == PROCEDURE_BUCKLING) return;
  CheckGrouping(r);
  const bool subspace = ValueIs(r->card, "EIGENSOLVER", "SUBSPACE");

  modes->lowest = subspace ? 0 : RealOr(r, 1, 0);
  modes->highest = RealOr(r, subspace ? 1 : 2, 0);
  if (modes->highest > 0 && modes->highest < modes->lowest) Fail(r, "the upper frequency is below the lower one");
  if (ValueIs(r->card, "NORMALIZATION", "DISPLACEMENT"))
    Note(r, "modes are scaled to a modal mass of 1, as in CalculiX");
}

static void ReadStepping(Reader *r, Stepping *stepping)
{
  const History *history = &r->history;

  stepping->fixed = Value(r->card, "DIRECT") && !ValueIs(r->card, "DIRECT", "NO");
  if (stepping->first < 0 || stepping->largest < 0) Fail(r, "an increment must not be negative");
  if (stepping->first == 0 || stepping->first > history->period) stepping->first = history->period;
  if (stepping->fixed) stepping->largest = stepping->first;
  if (stepping->largest == 0) stepping->largest = history->period;
  stepping->first = fmin(stepping->first, stepping->largest);
  if (stepping->largest * MAX_INCREMENTS < history->period)
    Fail(r, "the step would take more increments than the limit of %d", MAX_INCREMENTS);
  stepping->tolerance = DEFAULT_TIME_TOLERANCE;
  stepping->most_change = RealValue(r, "DELTMX", 0);
  stepping->alpha = RealValue(r, "ALPHA", DEFAULT_ALPHA);
  stepping->mass_damping = history->damping.mass;
  stepping->stiffness_damping = history->damping.stiffness;
  if (stepping->most_change < 0) Fail(r, "DELTMX must not be negative");
  if (stepping->alpha < -1. / 3 || stepping->alpha > 0)
    Fail(r, "ALPHA must be from -1/3 to 0, not %g", stepping->alpha);
  if (ValueIs(r->card, "END", "SS")) Note(r, "END=SS is passed over; the step runs for its whole period");
}

/* Of a linear static step's increments only its length matters, for amplitudes. With TIME RESET the step ends when the
 * last did. Modes take no time. */
void ReadProcedure(Reader *r)
{
  History        *history = &r->history;
  const Procedure procedure = history->procedure = ProcedureOf(r->card);
  const double    start = RealValue(r, "TOTALTIMEATSTART", history->time);
  const char     *solver = Value(r->card, "SOLVER");

  if (solver && strncmp(solver, "ITERATIVE", strlen("ITERATIVE")) == 0)
    Note(r, "SOLVER=ITERATIVE is passed over; CalculiX's iterative solvers stop early, so compare with its direct one");
  history->period = 1;
  history->modes = (ModeRequest){0};
  history->stepping = (Stepping){0};
  history->incremental =
      procedure == PROCEDURE_TRANSIENT || (procedure == PROCEDURE_STATIC && r->deck->model.nonlinear &&
                                           r->card->keyword->variant % PHYSICS_COUNT != PHYSICS_HEAT);
  if (ProcedureHasModes(procedure)) {
    ReadModeRequest(r, &history->modes);
    return;
  }
  if (NextRow(r)) {
    FieldsAtMost(r, 5);
    CheckGrouping(r);
    for (size_t field = 0; field < r->fields.count; field++) RealOr(r, field, 0);
    if (RealOr(r, 1, 0) < 0) Fail(r, "the step's time period must not be negative");
    if (RealOr(r, 1, 0) > 0) history->period = Real(r, 1);
    if (history->incremental) history->stepping = (Stepping){RealOr(r, 0, 0), RealOr(r, 3, 0), .fixed = false};
  }
  if (history->incremental) ReadStepping(r, &history->stepping);
  history->stepping.steady = procedure == PROCEDURE_STATIC;
  history->stepping.lumped =
      Value(r->card, "EXPLICIT") && !ValueIs(r->card, "EXPLICIT", "0") && !ValueIs(r->card, "EXPLICIT", "1");
  if (history->stepping.lumped) Note(r, "EXPLICIT lumps the mass, but never scales it; the increments stay implicit");
  if (r->deck->model.nonlinear && r->card->keyword->variant == ANALYSIS(PHYSICS_SOLID, PROCEDURE_TRANSIENT) &&
      history->damping.stiffness > 0)
    LACK(r, "*DAMPING with BETA is not supported in nonlinear dynamics");
  if (!Value(r->card, "TIMERESET")) history->time = start + history->period;
  if (!isfinite(history->time)) Fail(r, "the total time is beyond the range of floating-point numbers");
}

void ReadPhysicalConstants(Reader *r)
{
  Model *model = &r->deck->model;

  if (Value(r->card, "ABSOLUTEZERO"))
    model->absolute_zero = (Number){r->place, .value = RealValue(r, "ABSOLUTEZERO", 0)};
  if (Value(r->card, "STEFANBOLTZMANN"))
    model->stefan_boltzmann = (Number){r->place, .value = RealValue(r, "STEFANBOLTZMANN", 0)};
  SkipRows(r);
}

/* In CalculiX it holds for all materials. In Abaqus it is its own material's. */
void ReadDamping(Reader *r)
{
  Damping      *damping = &r->history.damping;
  const Damping given = {RealValue(r, "ALPHA", 0), RealValue(r, "BETA", 0), damping->cards + 1, r->place};

  if (given.mass < 0 || given.stiffness < 0) Fail(r, "damping must not be negative");
  if (damping->cards && (given.mass != damping->mass || given.stiffness != damping->stiffness))
    Fail(r, "this *DAMPING differs from that of line %d, but one damping holds for all materials", damping->place.line);
  *damping = given;
}

void CheckDamping(Reader *r)
{
  const Damping *damping = &r->history.damping;
  int            materials = 0;

  FOR_EACH (card, r->cards) materials += (*card)->keyword->read == BeginMaterial && !(*card)->skipped;
  if (!damping->cards || damping->cards >= materials) return;
  r->place = damping->place;
  if (r->abaqus) Fail(r, "damping of only some materials is not supported; give all the same *DAMPING");
  Note(r, "*DAMPING holds for all materials, as in CalculiX");
}
