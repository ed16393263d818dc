#include "results/step_summary.h"

static json_t *Reactions(const Result *result)
{
  json_t *reactions = json_object();

  for (int r = 0; r < result->reactions; r++)
    reactions = JsonWith(reactions, result->reaction[r].group,
                         JsonNumbers(ReactionComponents(result), result->reaction[r].force));
  return reactions;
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
  char key[64];

  for (const Field *field = result->field; field < result->field + result->fields; field++) {
    snprintf(key, sizeof key, "max_%s", field->data.name);
    if (field->report & REPORT_PEAK) entry = JsonWith(entry, key, json_real(field->peak));
    snprintf(key, sizeof key, "max_%s_at", field->data.name);
    if (field->report & REPORT_PEAK_POINT) entry = JsonWith(entry, key, JsonNumbers(3, field->peak_at));
  }
  if (result->quantities.nodal[QUANTITY_V]) {
    entry = JsonWith(entry, "kinetic_energy", json_real(result->kinetic_energy));
    entry = JsonWith(entry, "strain_energy", json_real(result->strain_energy));
  }
  if (!ResultIsMode(result)) entry = JsonWith(entry, "reactions", Reactions(result));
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
  if (given->physics == PHYSICS_FLOW) step = JsonWith(step, "linear_solves", json_integer(result->linear_solves));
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
