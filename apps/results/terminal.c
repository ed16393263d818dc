#include "results/terminal.h"

#include "base/world.h"

enum { MAX_ROWS = 40, MAX_STEP_ROWS = 200 };

/* Names the components of a vector or of a symmetric tensor. */
static void SayColumns(int count)
{
  static const char *const vector[] = {"x", "y", "z"}, *const tensor[] = {"xx", "yy", "zz", "xy", "yz", "zx"};

  if (count != 3 && count != 6) return;
  for (int i = 0; i < count; i++) Say(" %13s", count == 3 ? vector[i] : tensor[i]);
  Say("\n");
}

/* The label comes last, so that names of any length or script leave the columns straight. */
static void SayRow(int count, const double *values, const char *label)
{
  for (int i = 0; i < count; i++) Say(" %13.6g", values[i]);
  Say("   %s\n", label);
}

static void SayOmitted(int rows)
{
  if (rows > MAX_ROWS) Say("   and %d more in the summary\n", rows - MAX_ROWS);
}

/* The forces or heat flows from entry 0 of each sum on, or the moments from entry 3. */
static void SayReactions(const Result *result, int first)
{
  const int count = ReactionComponents(result);
  double    sum[RIGID_MOTIONS];

  Say("\n%s\n", first        ? "Reaction moments, about the origin"
                : count == 1 ? "Reactions, as heat flows into the body"
                             : "Reactions");
  SayColumns(count);
  for (int r = 0; r < PetscMin(result->reactions, MAX_ROWS); r++)
    SayRow(count, result->reaction[r].force + first, result->reaction[r].group);
  SayOmitted(result->reactions);
  if (result->grounded) SayRow(count, result->ground + first, "equations and springs");
  if (!result->balances) return;
  ResultBalance(result, sum);
  Say("Balance\n");
  SayRow(count, result->load + first, "loads");
  SayRow(count, sum + first, "loads + reactions");
}

static void SayTies(const Result *result)
{
  const int count = ReactionComponents(result);

  Say("\nTies: %s\n",
      count == 1 ? "the heat flow into the slave" : "the force on the slave, and its moment about the tie's centre");
  for (const TieForce *tie = result->tie; tie < result->tie + PetscMin(result->ties, MAX_ROWS); tie++) {
    SayRow(count == 1 ? 1 : RIGID_MOTIONS, tie->force, tie->name);
    if (tie->is_bolt) Say("   with a tension of %g, and shortened by %g\n", tie->tension, tie->shortening);
  }
  SayOmitted(result->ties);
}

static void SayContacts(const Result *result)
{
  Say("\nContacts: the force on the slave\n %13s %13s %13s %13s %13s %13s\n", "x", "y", "z", "area", "peak pressure",
      "largest slip");
  for (const ContactForce *c = result->contact; c < result->contact + PetscMin(result->contacts, MAX_ROWS); c++)
    SayRow(6, (double[]){c->force[0], c->force[1], c->force[2], c->area, c->largest_pressure, c->largest_slip},
           c->name);
  SayOmitted(result->contacts);
}

static void SaySections(const Result *result)
{
  Say("\nSections\n %13s %13s %13s %13s\n", "normal force", "shear force", "torque", "bending");
  for (int s = 0; s < PetscMin(result->sections, MAX_ROWS); s++) {
    const SectionParts parts = SectionSplit(&result->section[s]);

    SayRow(4, (double[]){parts.normal, parts.shear, parts.torque, parts.bending}, result->section[s].name);
  }
  SayOmitted(result->sections);
}

static void SayTotals(const BodyTotals *totals)
{
  Say("\nTotals\n %13s %13s %13s\n", "volume", "mass", "strain energy");
  for (int m = 0; totals->materials > 1 && m < PetscMin(totals->materials, MAX_ROWS); m++) {
    const Total *total = &totals->of_material[m];

    if (total->name) SayRow(3, (double[]){total->volume, total->mass, total->energy}, total->name);
  }
  SayOmitted(totals->materials);
  SayRow(3, (double[]){totals->whole.volume, totals->whole.mass, totals->whole.energy}, "the whole model");
  if (totals->has_hourglass) Say("   %.2g%% of that energy is in hourglass modes\n", 100 * totals->hourglass_share);
}

static void SayRange(const Result *result, const Field *field)
{
  const double *high = field->peak_at, *low = field->least_at;

  if (field->data.components > 1)
    Say("Principal  stresses from %g at (%g, %g, %g) to %g at (%g, %g, %g)\n", field->least, low[0], low[1], low[2],
        field->peak, high[0], high[1], high[2]);
  else
    Say("Error      of the stress about %.2g%% on average, and up to %.3g at (%g, %g, %g)\n",
        100 * result->totals.stress_error, field->peak, high[0], high[1], high[2]);
}

/* However many groups there are, the open ones are all named. */
static void SayFlowRates(const Result *result)
{
  int omitted = 0;

  Say("\nFlow rates, out of the fluid\n");
  for (int r = 0; r < result->flow_rates; r++) {
    const FlowRate *rate = &result->flow_rate[r];

    if (r >= MAX_ROWS && rate->group && !rate->open) {
      omitted++;
      continue;
    }
    Say(" %13.6g   %s", rate->value, rate->group ? rate->group : "the boundary that no group names");
    if (rate->axis >= 0) Say(" (a section, towards +%c)", "xyz"[rate->axis]);
    Say("%s\n", rate->open ? " (open)" : "");
  }
  if (omitted) Say("   and %d more in the summary\n", omitted);
}

static void SaySpectrum(const Spectrum *spectrum)
{
  double sum[3] = {0};

  if (spectrum->last == 0) return;
  Say("\n  Mode %15s%s\n", spectrum->of_buckling ? "Buckling factor" : "Frequency",
      spectrum->participation ? "   Effective mass in x, y and z" : "");
  for (int mode = PetscMax(spectrum->first, 1); mode <= spectrum->last; mode++) {
    Say("%6d %15.7g", mode, SpectrumLabel(spectrum, mode));
    for (int d = 0; spectrum->participation && d < 3; d++) {
      const double share =
          spectrum->total_mass[d] > 0 ? PetscSqr(spectrum->participation[mode - 1][d]) / spectrum->total_mass[d] : 0;

      sum[d] += share;
      Say(" %8.1f%%", 100 * share);
    }
    Say("\n");
  }
  if (spectrum->participation)
    Say("   Sum %15s %8.1f%% %8.1f%% %8.1f%%\n", "", 100 * sum[0], 100 * sum[1], 100 * sum[2]);
}

static void SayState(const Model *model, const Result *result)
{
  const Field *end = result->field + result->fields;

  Say("\n");
  for (const Field *field = result->field; field < end; field++)
    if (field->report & REPORT_PEAK)
      Say("Largest %-12s %12.6g at (%g, %g, %g)\n", field->data.name, field->peak, field->peak_at[0], field->peak_at[1],
          field->peak_at[2]);
  for (const Field *field = result->field; field < end; field++)
    if (field->report & REPORT_RANGE) SayRange(result, field);
  if (result->reactions || result->grounded) SayReactions(result, 0);
  if ((result->reactions || result->grounded) && result->totals.materials && result->balances) SayReactions(result, 3);
  if (result->ties) SayTies(result);
  if (result->contacts) SayContacts(result);
  if (result->heat && result->heat->reactions) SayReactions(result->heat, 0);
  if (result->sections) SaySections(result);
  if (result->totals.materials) SayTotals(&result->totals);
  if (result->flow_rates) SayFlowRates(result);
  for (int p = 0; p < model->probes; p++) {
    Say("%sProbe %s", p ? "" : "\n", model->probe[p].name.text);
    if (model->materials > 1) Say(", in %s", MaterialName(model, &model->material[result->regions->probe[p].region]));
    Say("\n");
    for (const Field *field = result->field; field < end; field++) {
      if (!(field->report & REPORT_PROBES)) continue;
      if (!(field->report & REPORT_RANGE)) SayColumns(field->data.components);
      SayRow(field->data.components, FieldAtProbe(field, p), field->data.name);
    }
  }
}

void SayResult(const Model *model, const Result *result)
{
  if (ResultIsTransient(result) && result->ends_step)
    Say("Solved     by %s in %d increment%s and %" PetscInt_FMT " iterations, with %d result%s\n\nAt the time %g",
        *result->method ? result->method : "no solver", result->increments, result->increments == 1 ? "" : "s",
        result->iterations, result->frame, result->frame == 1 ? "" : "s", result->time);
  if (result->frame == 0 || (!result->spectrum && result->ends_step)) SayState(model, result);
  if (result->spectrum && result->ends_step) SaySpectrum(result->spectrum);
}

static void SayStepName(const Model *model, int step)
{
  const char *name = model->step[step].name;

  Say("step %d%s%s\n", step + 1, name ? ", " : "", name ? name : "");
}

void SayPeaks(const PeakTable *table)
{
  const Model *model = table->model;

  if (!table->first) return;
  Say("\nPeaks, with * for the highest\n");
  for (const PeakColumn *column = table->first; column; column = column->next) Say(" %13s ", column->field);
  Say("\n");
  for (int s = 0; s < PetscMin(model->steps, MAX_STEP_ROWS); s++) {
    for (const PeakColumn *column = table->first; column; column = column->next) {
      if (isnan(column->of_step[s])) Say(" %13s ", "-");
      else Say(" %13.6g%c", column->of_step[s], s == column->step ? '*' : ' ');
    }
    Say("  ");
    SayStepName(model, s);
  }
  if (model->steps > MAX_STEP_ROWS) Say("   and %d more in the summary\n", model->steps - MAX_STEP_ROWS);
  for (const PeakColumn *column = table->first; column; column = column->next) {
    Say("Highest %-12s %12.6g at (%g, %g, %g) ", column->field, column->of_step[column->step], column->at[0],
        column->at[1], column->at[2]);
    if (SteppingOf(model, &model->step[column->step])) Say("and the time %g, ", column->time);
    Say("in ");
    SayStepName(model, column->step);
  }
}

void SayTimes(const Clock *clock, const Accounting *accounting)
{
  const CofemAccounts *s = &accounting->solves;

  Say("\nSeconds   ");
  for (int phase = 0; phase < PHASES; phase++) Say(" %s %.2f,", phase_names[phase], clock->seconds[phase]);
  Say(" total %.2f\n", clock->total);
  Say("Solving    host %.2f, back end %.2f, bus %.2f, network %.2f\n", s->host_seconds, s->device_seconds,
      s->bus_seconds, s->network_seconds);
}
