#include "results/step_summary.h"

static json_t *Reactions(const Result *result)
{
  json_t *reactions = json_object();

  for (int r = 0; r < result->reactions; r++)
    reactions = JsonWith(reactions, result->reaction[r].group,
                         JsonNumbers(ReactionComponents(result), result->reaction[r].force));
  return reactions;
}

static json_t *ReactionMoments(const Result *result)
{
  json_t *moments = json_object();

  for (int r = 0; r < result->reactions; r++)
    moments = JsonWith(moments, result->reaction[r].group, JsonNumbers(3, result->reaction[r].force + 3));
  return moments;
}

static json_t *Resultant(const Result *result, const double force[RIGID_MOTIONS])
{
  if (ReactionComponents(result) == 1) return json_pack("{s:f}", "heat_flow", force[0]);
  return json_pack("{s:o, s:o}", "force", JsonNumbers(3, force), "moment", JsonNumbers(3, force + 3));
}

static json_t *Balance(const Result *result)
{
  double sum[RIGID_MOTIONS];

  ResultBalance(result, sum);
  return json_pack("{s:o, s:o, s:o}", "loads", Resultant(result, result->load), "constraints",
                   Resultant(result, result->ground), "sum", Resultant(result, sum));
}

static json_t *Ties(const Result *result)
{
  json_t *ties = json_object();

  for (int t = 0; t < result->ties; t++) {
    const TieForce *tie = &result->tie[t];
    json_t         *entry = JsonWith(Resultant(result, tie->force), "center", JsonNumbers(3, tie->centre));

    entry = JsonWith(JsonWith(entry, "tied_nodes", json_integer(tie->tied)), "loose_nodes", json_integer(tie->loose));
    if (result->heat) entry = JsonWith(entry, "heat_flow", json_real(result->heat->tie[t].force[0]));
    if (tie->is_bolt)
      entry = JsonWith(JsonWith(entry, "tension", json_real(tie->tension)), "shortening", json_real(tie->shortening));
    ties = JsonWith(ties, tie->name, entry);
  }
  return ties;
}

static json_t *Contacts(const Result *result)
{
  json_t *contacts = json_object();

  for (const ContactForce *contact = result->contact; contact < result->contact + result->contacts; contact++) {
    json_t *entry = json_pack("{s:o, s:o, s:f, s:f, s:f, s:f, s:f}", "force", JsonNumbers(3, contact->force), "moment",
                              JsonNumbers(3, contact->force + 3), "normal_force", contact->normal_force, "area",
                              contact->area, "slipping_area", contact->slipping_area, "max_pressure",
                              contact->largest_pressure, "max_slip", contact->largest_slip);

    contacts = JsonWith(
        contacts, contact->name,
        JsonWith(entry, "min_gap", isfinite(contact->least_gap) ? json_real(contact->least_gap) : json_null()));
  }
  return contacts;
}

static json_t *Sections(const Result *result)
{
  json_t *sections = json_object();

  for (const SectionForce *section = result->section; section < result->section + result->sections; section++) {
    const SectionParts parts = SectionSplit(section);

    sections = JsonWith(sections, section->name,
                        json_pack("{s:o, s:o, s:f, s:o, s:o, s:f, s:f, s:f, s:f}", "force",
                                  JsonNumbers(3, section->force), "moment", JsonNumbers(3, section->force + 3), "area",
                                  section->area, "center", JsonNumbers(3, section->centre), "normal",
                                  JsonNumbers(3, section->normal), "normal_force", parts.normal, "shear_force",
                                  parts.shear, "torque", parts.torque, "bending_moment", parts.bending));
  }
  return sections;
}

static json_t *WithTotal(json_t *entry, const Total *total)
{
  entry = JsonWith(JsonWith(entry, "volume", json_real(total->volume)), "mass", json_real(total->mass));
  return JsonWith(entry, "strain_energy", json_real(total->energy));
}

static json_t *WithTotals(json_t *entry, const BodyTotals *totals)
{
  json_t *materials = json_object();

  for (const Total *total = totals->of_material; total < totals->of_material + totals->materials; total++)
    if (total->name) materials = JsonWith(materials, total->name, WithTotal(json_object(), total));
  entry = JsonWith(WithTotal(entry, &totals->whole), "materials", materials);
  if (totals->whole.mass > 0) entry = JsonWith(entry, "center_of_mass", JsonNumbers(3, totals->centre_of_mass));
  if (totals->has_hourglass) entry = JsonWith(entry, "hourglass_share", json_real(totals->hourglass_share));
  return JsonWith(entry, "mean_stress_error", json_real(totals->stress_error));
}

static json_t *WithForces(json_t *entry, const Result *result)
{
  entry = JsonWith(entry, "reactions", Reactions(result));
  if (ReactionComponents(result) > 1) entry = JsonWith(entry, "reaction_moments", ReactionMoments(result));
  if (result->balances) entry = JsonWith(entry, "balance", Balance(result));
  if (result->ties) entry = JsonWith(entry, "ties", Ties(result));
  if (result->contacts) entry = JsonWith(entry, "contacts", Contacts(result));
  if (result->sections) entry = JsonWith(entry, "sections", Sections(result));
  return result->totals.materials ? WithTotals(entry, &result->totals) : entry;
}

static json_t *WithExtreme(json_t *entry, const char *which, const char *name, double value, const double *at)
{
  char key[64];

  snprintf(key, sizeof key, "%s_%s", which, name);
  entry = JsonWith(entry, key, json_real(value));
  snprintf(key, sizeof key, "%s_%s_at", which, name);
  return at ? JsonWith(entry, key, JsonNumbers(3, at)) : entry;
}

static json_t *WithFlowRates(json_t *step, const Result *result)
{
  json_t *rates = json_object(), *open = json_array();
  double  ungrouped = 0;

  for (const FlowRate *rate = result->flow_rate; rate < result->flow_rate + result->flow_rates; rate++) {
    if (rate->group) rates = JsonWith(rates, rate->group, json_real(rate->value));
    else ungrouped = rate->value;
    if (rate->group && rate->open && json_array_append_new(open, json_string(rate->group)) != 0) {
      json_decref(open);
      open = NULL;
    }
  }
  step = JsonWith(JsonWith(step, "flow_rates", rates), "ungrouped_flow_rate", json_real(ungrouped));
  return JsonWith(step, "open_boundaries", open);
}

static json_t *Probes(const Model *model, const Result *result)
{
  json_t *probes = json_object();

  for (int p = 0; p < model->probes; p++) {
    json_t *values = json_object();

    for (const Field *field = result->field; field < result->field + result->fields; field++)
      if (field->report & REPORT_PROBES)
        values = JsonWith(values, field->data.name, JsonNumbers(field->data.components, FieldAtProbe(field, p)));
    probes = JsonWith(probes, model->probe[p].name.text, values);
  }
  return probes;
}

static json_t *WithState(json_t *entry, const Model *model, const Result *result)
{
  for (const Field *field = result->field; field < result->field + result->fields; field++) {
    if (field->report & (REPORT_PEAK | REPORT_RANGE))
      entry = WithExtreme(entry, "max", field->data.name, field->peak,
                          field->report & (REPORT_PEAK_POINT | REPORT_RANGE) ? field->peak_at : NULL);
    if (field->report & REPORT_RANGE && field->data.components > 1)
      entry = WithExtreme(entry, "min", field->data.name, field->least, field->least_at);
  }
  if (result->quantities.nodal[QUANTITY_V])
    entry = JsonWith(entry, "kinetic_energy", json_real(result->kinetic_energy));
  if (!ResultIsMode(result)) entry = WithForces(entry, result);
  if (result->heat) entry = JsonWith(entry, "heat_flows", Reactions(result->heat));
  return JsonWith(entry, "probes", Probes(model, result));
}

static json_t *WithSpectrum(json_t *step, const Spectrum *spectrum)
{
  double label[MAX_MODES];
  int    count = 0;

  for (int mode = PetscMax(spectrum->first, 1); mode <= spectrum->last; mode++)
    label[count++] = SpectrumLabel(spectrum, mode);
  step = JsonWith(step, spectrum->of_buckling ? "buckling_factors" : "frequencies", JsonListWithGaps(count, label));
  if (spectrum->participation) step = JsonWith(step, "total_mass", JsonNumbers(RIGID_MOTIONS, spectrum->total_mass));
  return JsonWith(step, "modes_counted", json_boolean(spectrum->counted));
}

json_t *StepSummary(const Model *model, const Result *result)
{
  const Step *given = &model->step[result->step];
  json_t     *step =
      json_pack("{s:s, s:s, s:f, s:I}", "physics", physics_names[given->heat ? PHYSICS_COUPLED : given->physics],
                "procedure", procedure_names[LeadingStep(model, given)->procedure], "time", result->time, "iterations",
                (json_int_t)result->iterations);

  if (given->name) step = JsonWith(step, "name", json_string(given->name));
  if (result->unstable) step = JsonWith(step, "unstable", json_true());
  if (given->physics == PHYSICS_FLOW || StepIsNonlinear(model, given))
    step = JsonWith(step, "linear_solves", json_integer(result->linear_solves));
  if (given->physics == PHYSICS_FLOW) step = WithFlowRates(step, result);
  if (ResultIsTransient(result)) step = JsonWith(step, "increments", json_integer(result->increments));
  if (result->spectrum) step = WithSpectrum(step, result->spectrum);
  if (ResultIsMode(result)) return JsonWith(JsonWith(step, "reactions", json_object()), "probes", json_object());
  return WithState(step, model, result);
}

json_t *FrameSummary(const Model *model, const Result *result)
{
  const Spectrum *spectrum = result->spectrum;
  const int       mode = result->frame;
  double          mass[RIGID_MOTIONS];

  if (!spectrum) return WithState(json_pack("{s:f}", "time", result->time), model, result);
  json_t *entry = json_pack("{s:i, s:f}", "mode", mode, spectrum->of_buckling ? "factor" : "frequency",
                            SpectrumLabel(spectrum, mode));

  if (!spectrum->of_buckling) entry = JsonWith(entry, "eigenvalue", json_real(spectrum->value[mode - 1]));
  if (!spectrum->participation) return WithState(entry, model, result);
  for (int k = 0; k < RIGID_MOTIONS; k++) mass[k] = PetscSqr(spectrum->participation[mode - 1][k]);
  entry = JsonWith(entry, "participation", JsonNumbers(RIGID_MOTIONS, spectrum->participation[mode - 1]));
  return WithState(JsonWith(entry, "effective_mass", JsonNumbers(RIGID_MOTIONS, mass)), model, result);
}
