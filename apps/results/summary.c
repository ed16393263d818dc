#include "results/summary.h"

#include "base/notes.h"
#include "base/world.h"
#include "results/step_summary.h"

#include <errno.h>

enum { SUMMARY_FORMAT = 1 };

/* Where a history goes. No key that users choose has the value null. */
static const char history_key[] = "\"history\": ", placeholder[] = "\"history\": null";

struct Summary {
  Pool        *pool;
  const Model *model;
  int64_t      unknowns;
  const char  *method, *escalation;
  json_t      *steps;
  /* A step's history can be long, so it waits in a file: a line for each entry, and an empty one before each step's. */
  FILE *spool;
  bool  spool_failed;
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

static json_t *Peaks(const PeakTable *table)
{
  json_t *peaks = json_object();

  for (const PeakColumn *column = table->first; column; column = column->next)
    peaks = JsonWith(peaks, column->field,
                     json_pack("{s:f, s:o, s:i, s:f, s:o}", "value", column->of_step[column->step], "at",
                               JsonNumbers(3, column->at), "step", column->step + 1, "time", column->time, "by_step",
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
  Summary *summary = memory;

  json_decref(summary->steps);
  if (summary->spool) fclose(summary->spool);
  return PETSC_SUCCESS;
}

PetscErrorCode SummaryCreate(Pool *pool, const Model *model, Summary **summary)
{
  PetscFunctionBegin;
  PetscCall(PoolAllocate(pool, sizeof **summary, ReleaseSteps, summary));
  **summary = (Summary){pool, model, 0, "", "", json_array(), NULL, false};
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

static void Spool(Summary *summary, const Result *result)
{
  json_t *frame = FrameSummary(summary->model, result);

  if (!summary->spool) summary->spool = tmpfile();
  FILE *spool = summary->spool;

  if (!spool || fseek(spool, 0, SEEK_END) != 0 || (result->frame == 1 && fputc('\n', spool) == EOF) ||
      json_dumpf(frame, spool, 0) != 0 || fputc('\n', spool) == EOF)
    summary->spool_failed = true;
  json_decref(frame);
}

/* A transient step's entry is that of its latest result, and that of a step with modes is of its first. */
static void Enter(Summary *summary, const Result *result)
{
  const Model *model = summary->model;

  if (ResultIsTransient(result)) {
    Spool(summary, result);
    if (result->frame > 1) (void)json_array_remove(summary->steps, result->step);
    Append(summary, JsonWith(StepSummary(model, result), "history", json_null()));
  } else if (!result->spectrum) Append(summary, StepSummary(model, result));
  else if (result->frame == result->spectrum->first)
    Append(summary, JsonWith(StepSummary(model, result), "modes", json_array()));
  if (ResultIsMode(result) &&
      json_array_append_new(json_object_get(json_array_get(summary->steps, result->step), "modes"),
                            FrameSummary(model, result)) != 0)
    Append(summary, NULL);
}

PetscErrorCode SummaryAddResult(Summary *summary, const Result *result)
{
  PetscFunctionBegin;
  summary->unknowns = PetscMax(summary->unknowns, result->unknowns);
  for (const Result *part = result; part; part = part->heat) {
    PetscCall(Mention(summary->pool, &summary->method, "+", part->method));
    PetscCall(Mention(summary->pool, &summary->escalation, "; ", part->escalation));
  }
  if (WorldRank() == 0) Enter(summary, result);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void SummaryAddOwnStep(Summary *summary, int64_t unknowns, const char *method, json_t *step)
{
  summary->unknowns = unknowns;
  summary->method = method;
  if (WorldRank() == 0) Append(summary, step);
}

/* The spool is at a step's first entry. */
static void CopyHistory(FILE *spool, FILE *stream)
{
  char  *line = NULL;
  size_t size = 0;

  for (const char *before = "["; getline(&line, &size, spool) > 1; before = ",")
    fprintf(stream, "%s\n        %.*s", before, (int)strlen(line) - 1, line);
  fputs("\n      ]", stream);
  free(line);
}

static bool Dump(const Summary *summary, const json_t *all, const char *path)
{
  char       *text = json_dumps(all, JSON_INDENT(2));
  const char *rest = text;
  FILE       *stream = text ? fopen(path, "w") : NULL;
  bool        failed = summary->spool_failed || (summary->spool && fseek(summary->spool, 1, SEEK_SET) != 0);

  for (const char *next; stream && !failed && (next = strstr(rest, placeholder)); rest = next + strlen(placeholder)) {
    fwrite(rest, 1, next - rest + strlen(history_key), stream);
    CopyHistory(summary->spool, stream);
    failed = ferror(summary->spool);
  }
  if (stream) failed |= fputs(rest, stream) == EOF || ferror(stream);
  free(text);
  return stream && fclose(stream) == 0 && !failed;
}

PetscErrorCode SummaryWrite(const Summary *summary, const char *path, bool incomplete, const PeakTable *peaks,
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
    if (incomplete) all = JsonWith(all, "incomplete", json_true());
    if (!all || !Dump(summary, all, path))
      snprintf(message, sizeof message, "cannot write %s: %s", path,
               all ? strerror(errno) : "a value is not finite, or memory ran out");
    json_decref(all);
  }
  PetscCall(CofemErrorShare(PETSC_COMM_WORLD, PETSC_ERR_FILE_WRITE, message));
  PetscFunctionReturn(PETSC_SUCCESS);
}
