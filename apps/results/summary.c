#include "results/summary.h"

#include "base/notes.h"
#include "base/world.h"

#include <errno.h>

enum { SUMMARY_FORMAT = 1 };

struct Summary {
  Pool        *pool;
  const Model *model;
  int64_t      unknowns;
  const char  *method, *escalation;
  json_t      *steps;
};

static json_t *Seconds(const Clock *clock)
{
  json_t *seconds = json_object();

  for (int phase = 0; phase < PHASES; phase++)
    seconds = JsonWith(seconds, phase_names[phase], json_real(clock->seconds[phase]));
  return JsonWith(seconds, "total", json_real(clock->total));
}

static json_t *TimeAndTraffic(const CofemAccounts *s)
{
  return json_pack("{s:{s:f, s:f, s:f, s:f}, s:I, s:I, s:I, s:I}", "seconds", "host", s->host_seconds, "device",
                   s->device_seconds, "bus", s->bus_seconds, "network", s->network_seconds, "bus_bytes",
                   (json_int_t)s->bus_bytes, "network_bytes", (json_int_t)s->network_bytes, "messages",
                   (json_int_t)s->messages, "exchanges", (json_int_t)s->exchanges);
}

static json_t *Accounts(const Accounting *accounting, double unknowns)
{
  const CofemAccounts *s = &accounting->solves;
  json_t              *all = TimeAndTraffic(s);

  all = JsonWith(all, "accelerated_fraction", json_real(AccountingFraction(accounting)));
  all = JsonWith(all, "devices", json_integer(s->devices));
  all = JsonWith(all, "cycles", json_integer(s->cycles));
  all = JsonWith(all, "refused_pins", json_integer(s->refused_pins));
  all = JsonWith(all, "setup", TimeAndTraffic(&accounting->setups));
  return JsonWith(all, "memory",
                  json_pack("{s:f, s:f, s:I}", "host_per_unknown", accounting->host_memory / unknowns,
                            "device_per_unknown", (double)s->device_memory / unknowns, "largest_rank",
                            (json_int_t)accounting->largest_rank));
}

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

static json_t *StepSummary(const Model *model, const Result *result)
{
  const Step *given = &model->step[result->step];
  json_t     *step = json_pack("{s:s, s:f, s:I}", "physics", physics_names[given->physics], "time", result->time,
                               "iterations", (json_int_t)result->iterations);
  char        key[64];

  if (given->name) step = JsonWith(step, "name", json_string(given->name));
  if (given->physics == PHYSICS_FLOW) step = JsonWith(step, "linear_solves", json_integer(result->linear_solves));
  if (given->physics == PHYSICS_FLOW) step = WithFlowRates(step, result);
  for (const Field *field = result->field; field < result->field + result->fields; field++) {
    snprintf(key, sizeof key, "max_%s", field->data.name);
    if (field->report & REPORT_PEAK) step = JsonWith(step, key, json_real(field->peak));
    snprintf(key, sizeof key, "max_%s_at", field->data.name);
    if (field->report & REPORT_PEAK_POINT) step = JsonWith(step, key, JsonNumbers(3, field->peak_at));
  }
  return JsonWith(JsonWith(step, "reactions", Reactions(result)), "probes", Probes(model, result));
}

static json_t *Peaks(const PeakTable *table)
{
  json_t *peaks = json_object();

  for (const PeakColumn *column = table->first; column; column = column->next)
    peaks = JsonWith(peaks, column->field,
                     json_pack("{s:f, s:o, s:i, s:o}", "value", column->of_step[column->step], "at",
                               JsonNumbers(3, column->at), "step", column->step + 1, "by_step",
                               JsonListWithGaps(table->model->steps, column->of_step)));
  return peaks;
}

static json_t *Notes(void)
{
  json_t *list = json_array();
  int     failed = 0;

  for (const KeptNote *note = NotesFirst(); note; note = note->next)
    failed |= json_array_append_new(list, json_string(note->text));
  if (!failed) return list;
  json_decref(list);
  return NULL;
}

static PetscErrorCode ReleaseSteps(void *memory)
{
  json_decref(((Summary *)memory)->steps);
  return PETSC_SUCCESS;
}

PetscErrorCode SummaryCreate(Pool *pool, const Model *model, Summary **summary)
{
  PetscFunctionBegin;
  PetscCall(PoolAllocate(pool, sizeof **summary, ReleaseSteps, summary));
  **summary = (Summary){pool, model, 0, "", "", json_array()};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends a text to a list of texts, unless the list already has it. */
static PetscErrorCode Mention(Pool *pool, const char **list, const char *separator, const char *text)
{
  PetscFunctionBegin;
  if (!strstr(*list, text)) PetscCall(PoolPrint(pool, list, "%s%s%s", *list, **list ? separator : "", text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Append(Summary *summary, json_t *step)
{
  if (json_array_append_new(summary->steps, step) == 0) return;
  json_decref(summary->steps);
  summary->steps = NULL;
}

PetscErrorCode SummaryAddStep(Summary *summary, const Result *result)
{
  PetscFunctionBegin;
  summary->unknowns = PetscMax(summary->unknowns, result->unknowns);
  PetscCall(Mention(summary->pool, &summary->method, "+", result->method));
  PetscCall(Mention(summary->pool, &summary->escalation, "; ", result->escalation));
  if (WorldRank() == 0) Append(summary, StepSummary(summary->model, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void SummaryAddOwnStep(Summary *summary, int64_t unknowns, const char *method, json_t *step)
{
  summary->unknowns = unknowns;
  summary->method = method;
  if (WorldRank() == 0) Append(summary, step);
}

PetscErrorCode SummaryWrite(const Summary *summary, const char *path, const PeakTable *peaks,
                            const Accounting *accounting, const Clock *clock)
{
  char message[2048] = "";

  PetscFunctionBegin;
  if (WorldRank() == 0) {
    json_t *all = json_pack("{s:i, s:I, s:i, s:s, s:s, s:s, s:o, s:o, s:O}", "format", SUMMARY_FORMAT, "unknowns",
                            (json_int_t)summary->unknowns, "ranks", WorldSize(), "backend", accounting->backend,
                            "method", summary->method, "escalation", summary->escalation, "seconds", Seconds(clock),
                            "accounting", Accounts(accounting, (double)summary->unknowns), "steps", summary->steps);

    all = JsonWith(JsonWith(all, "peaks", Peaks(peaks)), "notes", Notes());
    all = JsonWith(all, "field_files", json_boolean(!summary->model->omit_field_files));
    if (!all || json_dump_file(all, path, JSON_INDENT(2)) != 0)
      snprintf(message, sizeof message, "cannot write %s: %s", path,
               all ? strerror(errno) : "a value is not finite, or memory ran out");
    json_decref(all);
  }
  PetscCall(CofemErrorShare(PETSC_COMM_WORLD, PETSC_ERR_FILE_WRITE, message));
  PetscFunctionReturn(PETSC_SUCCESS);
}
