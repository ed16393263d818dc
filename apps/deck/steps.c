/* Reduces the steps' cards to each step's totals. */
#include "deck/reader.h"

bool StepFollows(const Reader *r, Physics physics)
{
  return r->last_step[physics] >= PetscMax(r->history.step, 1);
}

/* Forces mean nothing to a heat step. But whoever heats a static step expects it to expand. */
bool IsApplied(Reader *r, Physics physics)
{
  if (StepFollows(r, physics) || !r->card->count) return true;
  if (physics == PHYSICS_HEAT)
    Fail(r,
         "this %s would be lost, as no heat step follows; put it in a *HEAT TRANSFER, STEADY STATE step before the "
         "static one",
         r->card->title);
  Note(r, Format(r, "%s has no effect on heat steps", r->card->title));
  SkipRows(r);
  return false;
}

/* NULL if the step has none. */
static const char *StepName(Reader *r, const Card *card)
{
  const char *name = VerbatimValue(card, "NAME");

  if (!name || !*name) return NULL;
  const int  length = (int)strlen(name);
  const bool quoted = length > 2 && name[0] == '"' && name[length - 1] == '"';
  return Keep(Format(r, "%.*s", length - 2 * quoted, name + quoted));
}

static void JoinLoads(Reader *r, const StepLists *lists, Step *step)
{
  Loads loads = {0};

  SPEND_ON(r, lists->on_nodes.count + lists->on_elements.count, Load);
  RESERVE(r, loads, lists->on_nodes.count + lists->on_elements.count + lists->temperatures.count + 1);
  FOR_EACH (load, lists->on_nodes) PUSH(r, loads, *load);
  FOR_EACH (load, lists->temperatures) PUSH(r, loads, *load);
  FOR_EACH (load, lists->on_elements) PUSH(r, loads, *load);
  step->loads = (int)loads.count;
  step->load = Keep(loads.item);
}

static void ClearSolidLoads(Reader *r)
{
  static const FamilyName families[] = {FAMILY_FORCES, FAMILY_DISTRIBUTED, FAMILY_FIELDS};

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(families); k++) FamilyClear(r, families[k]);
}

/* Whether the step goes on with prescribed displacements, other than zero, that earlier steps gave. */
static bool InheritsDisplacements(Reader *r)
{
  FOR_EACH (entry, r->history.family[FAMILY_DISPLACEMENTS].entries)
    if (entry->step < r->history.step && EntryValue(r, entry) != 0) return true;
  return false;
}

/* The two programs differ in what a solid's step inherits across one with modes. */
static void CheckInheritance(Reader *r, Procedure procedure)
{
  History *history = &r->history;

  if (procedure == PROCEDURE_FREQUENCY) {
    history->vibrated = true;
    return;
  }
  if (history->vibrated && !r->abaqus && InheritsDisplacements(r))
    Note(r, "prescribed displacements keep their values across *FREQUENCY, where CalculiX sets them to zero");
  if (history->buckled && procedure != PROCEDURE_BUCKLING && history->cleared[FAMILY_FORCES] != history->step) {
    if (r->abaqus)
      Fail(r, "a step after *BUCKLE is not supported, unless it starts its loads anew with '*CLOAD, OP=NEW'");
    Note(r, "the loads from before *BUCKLE do not return after it, as in CalculiX");
  }
  history->vibrated = false;
  history->buckled = procedure == PROCEDURE_BUCKLING;
}

/* CalculiX applies loads at once unless they have an amplitude. Abaqus does so too, but not displacements. */
static void CheckSuddenLoads(Reader *r, const Card *card, Physics physics)
{
  if (ValueIs(card, "AMPLITUDE", "RAMP"))
    LACK(r, "AMPLITUDE=RAMP is not supported in a transient step; give its loads an *AMPLITUDE");
  FOR_EACH (entry, r->history.family[FAMILY_DISPLACEMENTS].entries)
    if (r->abaqus && physics != PHYSICS_HEAT && entry->step == r->history.step && entry->fixed != 0)
      Fail(r, "a prescribed displacement needs an *AMPLITUDE here: Abaqus would ramp it, and CalculiX would not");
}

static void ListStep(Reader *r, Physics physics, Procedure procedure, Step *step)
{
  History   *history = &r->history;
  StepLists *lists = &history->last[physics];
  const bool coupled = r->steps.item[history->step - 1].physics == PHYSICS_COUPLED;

  ListNodalLoads(r, physics, lists);
  ListElementLoads(r, physics, lists);
  *step = (Step){.place = r->place,
                 .physics = physics,
                 .procedure = procedure,
                 .period = ProcedureHasModes(procedure) ? 0 : history->period,
                 .time = history->time,
                 .supports = lists->supports,
                 .support = lists->support,
                 .reset_temperatures = history->reset_temperatures && physics == PHYSICS_SOLID,
                 .modes = history->modes,
                 .large = history->large && physics == PHYSICS_SOLID,
                 .sudden = history->sudden,
                 .contact_laws = history->contact_laws};
  JoinLoads(r, lists, step);
  if (!history->incremental) return;
  step->stepping = history->stepping;
  if (procedure == history->procedure && (procedure == PROCEDURE_TRANSIENT || !coupled))
    ListOutputTimes(r, &step->stepping);
  if (procedure != PROCEDURE_TRANSIENT) return;
  if (physics == PHYSICS_SOLID && !history->moved) step->initial_at_nodes = ListInitialVelocities(r);
  history->moved |= physics == PHYSICS_SOLID;
}

/* A buckling step scales only its own loads. Abaqus takes no preload for frequencies without NLGEOM. */
static void ReadCardsOfStep(Reader *r, const StepCards *cards)
{
  History *history = &r->history;

  r->place = cards->card->place;
  if (!cards->procedure) Fail(r, "the step has no procedure; add one such as *STATIC, *FREQUENCY or *HEAT TRANSFER");
  if (Value(cards->card, "NLGEOM")) history->large = !ValueIs(cards->card, "NLGEOM", "NO");
  history->large |= r->always_large;
  history->sudden = ValueIs(cards->card, "AMPLITUDE", "STEP");
  history->ramp = NULL;
  ReadCard(r, (Use){cards->procedure, &r->top});
  history->modes.preloaded = cards->physics == PHYSICS_SOLID && ProcedureHasModes(history->procedure) &&
                             (r->abaqus ? history->procedure == PROCEDURE_BUCKLING || history->large
                                        : Value(cards->card, "PERTURBATION") != NULL);
  if (history->procedure == PROCEDURE_BUCKLING) ClearSolidLoads(r);
  if (++history->step == 1) ReadStage(r, STAGE_STEP);
  history->mentioned = 0;
  FOR_EACH (card, cards->cards) ReadCard(r, (Use){*card, &r->top});
  r->place = cards->card->place;
  if (cards->physics != PHYSICS_HEAT) CheckInheritance(r, history->procedure);
  if (history->procedure == PROCEDURE_TRANSIENT) CheckSuddenLoads(r, cards->card, cards->physics);
}

/* CalculiX gives the solid of a transient coupled step its inertia. That surely matters if the step is not much longer
 * than a swing along the model, which takes four crossings of its fastest sound. */
static void CheckInertia(Reader *r)
{
  const Model *model = &r->deck->model;
  double       speed = 0, extent = 0;

  for (const Material *m = model->material; m < model->material + model->materials; m++)
    speed =
        fmax(speed,
             m->hyperelastic ? 0 : sqrt(FirstValue(m->stiffness ? m->stiffness : &m->young) / FirstValue(&m->density)));
  Spend(r, r->nodes);
  for (int d = 0; d < r->dimension; d++) {
    double low = INFINITY, high = -INFINITY;

    for (int node = 0; node < r->nodes; node++)
      if (r->roles.item[node].in_cell)
        low = fmin(low, r->x.item[3 * node + d]), high = fmax(high, r->x.item[3 * node + d]);
    extent = fmax(extent, high - low);
  }
  if (speed > 0 && 4 * extent / speed > r->history.period / 10)
    LACK(r,
         "the solid's inertia in a coupled step is not supported, and it matters: the model swings with a period of "
         "%.2g or more, in a step of %.2g. Check the density's unit",
         4 * extent / speed, r->history.period);
}

static void ReadStep(Reader *r, const StepCards *cards, Step *step, StepOutput *output)
{
  History   *history = &r->history;
  Model     *model = &r->deck->model;
  const bool coupled = cards->physics == PHYSICS_COUPLED;
  const int  heat = coupled ? model->steps + model->inner_steps++ : 0;

  ReadCardsOfStep(r, cards);
  if (coupled && history->procedure == PROCEDURE_TRANSIENT && !r->abaqus) CheckInertia(r);
  if (coupled) ListStep(r, PHYSICS_HEAT, history->procedure, &model->step[heat]);
  ListStep(r, coupled ? PHYSICS_SOLID : cards->physics, coupled ? PROCEDURE_STATIC : history->procedure, step);
  ListRequests(r, cards->physics, output);
  step->name = StepName(r, cards->card);
  step->heat = heat;
  step->reset_temperatures &= !coupled;
  const bool after_heat = coupled || (history->step > 1 && cards[-1].physics == PHYSICS_HEAT);

  if (step->physics == PHYSICS_SOLID && (StepFindLoad(step, LOAD_TEMPERATURE) || after_heat) &&
      !r->initial_temperature.count)
    Note(r, "the deck has no initial temperatures, so it is free of stress at a temperature of 0");
  else if (step->physics == PHYSICS_HEAT && step->procedure == PROCEDURE_TRANSIENT && history->step == 1 &&
           !r->initial_temperature.count)
    Note(r, "the deck has no initial temperatures, so it starts from 0");
  history->reset_temperatures = false;
  if (history->incremental) FamiliesSettle(r);
  if (history->procedure == PROCEDURE_BUCKLING && history->modes.preloaded) {
    ClearSolidLoads(r);
    history->family[FAMILY_DISPLACEMENTS].changed = true;
  }
}

void ReduceSteps(Reader *r)
{
  Model      *model = &r->deck->model;
  StepOutput *output = Keep(NEW(r, StepOutput, r->steps.count));
  size_t      coupled = 0;

  r->place = (Place){model->path, 0};
  if (!r->steps.count) Fail(r, "the deck has no *STEP, so there is nothing to solve; it may be truncated");
  CheckDamping(r);
  for (size_t s = 0; s < r->steps.count; s++)
    model->nonlinear |=
        r->steps.item[s].physics != PHYSICS_HEAT && (r->has_large || r->has_plasticity || r->assembly.contacts.count);
  model->steps = (int)r->steps.count;
  for (int s = 0; s < model->steps; s++) {
    const Physics physics = r->steps.item[s].physics;

    r->last_step[physics] = s + 1;
    if (physics == PHYSICS_COUPLED) r->last_step[PHYSICS_SOLID] = r->last_step[PHYSICS_HEAT] = s + 1;
    coupled += physics == PHYSICS_COUPLED;
  }
  model->step = Keep(NEW(r, Step, r->steps.count + coupled));
  r->deck->output.step = output;
  for (int s = 0; s < model->steps; s++) ReadStep(r, &r->steps.item[s], &model->step[s], &output[s]);
  model->physics = (Choice){model->step->place, (int)model->step->physics};
  model->initial_temperature = (NodeValues){r->initial_temperature.count, Keep(r->initial_temperature.item)};
}
