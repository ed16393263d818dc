/* Refusals and notes. */
#include "deck/reader.h"

enum { MAX_FAULTS = 10000 }; /* after which the search for unsupported cards ends */

typedef LIST(Place) Places;

typedef struct {
  char  *text;
  size_t size, used; /* `used` also counts what did not fit */
} Message;

static void Append(Message *message, const char *format, ...) PETSC_ATTRIBUTE_FORMAT(2, 3);

static void Append(Message *message, const char *format, ...)
{
  const size_t at = PetscMin(message->used, message->size - 1);
  va_list      arguments;

  va_start(arguments, format);
  message->used += (size_t)vsnprintf(message->text + at, message->size - at, format, arguments);
  va_end(arguments);
}

static void AppendPlaces(Message *message, const struct Named *entry, size_t most)
{
  const Places *places = entry->thing;

  Append(message, "%s (", entry->name);
  for (size_t i = 0; i < PetscMin(places->count, most); i++) {
    const char *file = places->item[i].file, *slash = strrchr(file, '/');

    Append(message, "%s%s:%d", i ? ", " : "", slash ? slash + 1 : file, places->item[i].line);
  }
  if (places->count > most) Append(message, " and %zu more", places->count - most);
  Append(message, ")");
}

/* Lists what is not supported. To fit the message, it first leaves out places, and then whole kinds. */
static void AppendKinds(Message *message, const Dictionary *found)
{
  const size_t kinds = found->entries.count, start = message->used;
  size_t       places = 16, shown = PetscMin(kinds, 200);

  for (;; places > 1 ? places /= 2 : shown--) {
    message->used = start;
    for (size_t k = 0; k < shown; k++) {
      if (k) Append(message, "; ");
      AppendPlaces(message, &found->entries.item[k], places);
    }
    if (shown < kinds) Append(message, "; and %zu other kinds", kinds - shown);
    if (message->used < message->size || shown == 1) return;
  }
}

void Unsupported(Reader *r, Place place, const char *what)
{
  Places *places = DictionaryFind(&r->unsupported, what);

  if (!places) places = DictionaryAdd(r, &r->unsupported, what, NEW(r, Places, 1));
  /* Each instance of a part would report its cards again. */
  for (size_t i = 0; i < PetscMin(places->count, 16); i++)
    if (places->item[i].file == place.file && places->item[i].line == place.line) return;
  PUSH(r, *places, place);
}

void StopIfRefused(Reader *r)
{
  if (r->faults || r->unsupported.entries.count) longjmp(*r->escape, 1);
}

void Fail(Reader *r, const char *format, ...)
{
  Message message = {r->deck->message, sizeof r->deck->message, 0};
  char    cause[1024];
  va_list arguments;

  if (r->faults++ && !r->deck->out_of_memory) longjmp(*r->escape, 1);
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  if (r->place.line) Append(&message, "%s:%d: %s", r->place.file, r->place.line, cause);
  else Append(&message, "%s: %s", r->place.file, cause);
  r->fault_may_follow = r->screened && r->unsupported.entries.count;
  longjmp(*r->escape, 1);
}

bool Try(Reader *r, CardReader *action)
{
  jmp_buf escape, *const outer = r->escape;

  r->escape = &escape;
  if (setjmp(escape)) {
    r->escape = outer;
    if (outer && (r->deck->out_of_memory || r->faults >= MAX_FAULTS)) longjmp(*outer, 1);
    return false;
  }
  action(r);
  r->escape = outer;
  return true;
}

void ComposeRefusal(Reader *r)
{
  Message message = {r->deck->message, sizeof r->deck->message, 0};

  if (!r->elements_screened) ScreenElementCards(r);
  r->deck->model.unsupported =
      !r->misspelt && (r->lacking || (r->unsupported.entries.count && (!r->faults || r->fault_may_follow)));
  if (!r->unsupported.entries.count) return;
  if (r->faults && !r->fault_may_follow) {
    message.used = strlen(message.text);
    Append(&message, "; also not supported: ");
  } else Append(&message, "%s: not supported: ", r->deck->model.path);
  AppendKinds(&message, &r->unsupported);
}

void Note(Reader *r, const char *text)
{
  if (DictionaryFind(&r->noted, text)) return;
  DictionaryAdd(r, &r->noted, text, r);
  PUSH(r, r->notes, Keep(Format(r, "%s:%d: %s", r->place.file, r->place.line, text)));
}

void Spend(Reader *r, size_t entries)
{
  r->spent += entries;
  if (r->spent > r->allowance)
    Fail(r, "the deck's sets, instances, loads and steps expand to over %zu entries, the limit for a mesh of its size",
         r->allowance);
}
