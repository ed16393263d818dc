/* Which part, instance, material and step each card belongs to. */
#include "deck/reader.h"

void NoRows(Reader *r)
{
  (void)r;
}

void SkipRows(Reader *r)
{
  r->row = r->card->count;
}

/* Included meshes bring headings of their own. The first counts. */
void ReadHeading(Reader *r)
{
  LIST(char) heading = {0};

  for (size_t i = 0; i < r->card->count && !r->deck->output.heading; i++) {
    const char  *line = r->text.item + r->rows.item[r->card->first + i].text;
    const size_t size = strlen(line) + 1;

    RESERVE(r, heading, size);
    if (i) heading.item[heading.count - 1] = '\n';
    memcpy(heading.item + heading.count, line, size);
    heading.count += size;
  }
  if (heading.item) r->deck->output.heading = Keep(heading.item);
  SkipRows(r);
}

static void CheckNoneOpen(Reader *r)
{
  if (r->open_part)
    Fail(r, "the %s of line %d has not ended before this %s", r->open_part->title, r->open_part->place.line,
         r->card->title);
}

static void *Define(Reader *r, Dictionary *dictionary, void *thing)
{
  const char *name = Required(r, "NAME");

  if (DictionaryFind(dictionary, name)) Fail(r, "there is already a %s named '%s'", r->card->title, name);
  return DictionaryAdd(r, dictionary, name, thing);
}

static void Close(Reader *r, CardReader *opener)
{
  if (!r->open_part || r->open_part->keyword->read != opener) Fail(r, "%s has nothing to end", r->card->title);
  r->open_part = NULL;
  r->owner = &r->top.own;
}

/* Without instances the parts are the model, as in CalculiX. */
void BeginPart(Reader *r)
{
  CheckNoneOpen(r);
  r->open_part = r->card;
  if (r->abaqus) r->owner = Define(r, &r->parts, NEW(r, Part, 1));
}

void EndPart(Reader *r)
{
  Close(r, BeginPart);
}

void BeginInstance(Reader *r)
{
  Scope *scope = Define(r, &r->instances, NEW(r, Scope, 1));

  CheckNoneOpen(r);
  if (r->scopes.count == MAX_INSTANCES) Fail(r, "the deck has more instances than the limit of %d", MAX_INSTANCES);
  *scope = (Scope){.name = Required(r, "NAME"), .card = r->card, .own.used = true};
  PUSH(r, r->scopes, scope);
  r->open_part = r->card;
  r->owner = &scope->own;
  ReadPlacement(r, &scope->placement);
}

void EndInstance(Reader *r)
{
  Close(r, BeginInstance);
}

void BeginMaterial(Reader *r)
{
  DeckMaterial *material = Define(r, &r->materials, NEW(r, DeckMaterial, 1));

  material->number = (int)r->materials.entries.count;
  r->open_material = r->card;
}

/* Abaqus allows a line of description. */
void BeginStep(Reader *r)
{
  CheckNoneOpen(r);
  if (r->in_step)
    Fail(r, "the *STEP of line %d has no *END STEP before this one",
         r->steps.item[r->steps.count - 1].card->place.line);
  if (r->steps.count == MAX_STEPS) Fail(r, "the deck has more steps than the limit of %d", MAX_STEPS);
  PUSH(r, r->steps, (StepCards){.card = r->card});
  r->in_step = true;
  r->open_material = NULL;
  NextRow(r);
}

void EndStep(Reader *r)
{
  if (!r->in_step) Fail(r, "*END STEP has no *STEP before it");
  r->other_procedure |= !r->steps.item[r->steps.count - 1].procedure;
  r->in_step = false;
}

static unsigned FlagsOfStep(Physics physics, Procedure procedure)
{
  const unsigned transient = procedure == PROCEDURE_TRANSIENT ? FOR_TRANSIENT : 0;

  if (physics == PHYSICS_SOLID) return FOR_SOLID | transient | (transient ? FOR_MOTION : 0);
  return FOR_HEAT | transient | (physics == PHYSICS_COUPLED ? FOR_SOLID : 0) |
         (procedure != PROCEDURE_STATIC ? FOR_CAPACITY : 0);
}

static void AddToStep(Reader *r, Card *card)
{
  StepCards *step = &r->steps.item[r->steps.count - 1];

  if (card->keyword->stage != STAGE_PROCEDURE) {
    PUSH(r, step->cards, card);
    return;
  }
  if (step->procedure) Fail(r, "the step already has the procedure %s; start a new *STEP", step->procedure->title);
  step->procedure = card;
  step->physics = card->keyword->variant % PHYSICS_COUNT;
  r->physics |= FlagsOfStep(step->physics, ProcedureOf(card));
}

static void AssignCard(Reader *r)
{
  Card          *card = r->card;
  const Keyword *keyword = card->keyword;
  const bool     of_step = keyword->stage >= STAGE_PROCEDURE;

  card->part = keyword->flags & IN_MATERIAL ? &r->top.own : r->owner;
  if (keyword->flags & IN_MATERIAL) {
    if (!r->open_material) Fail(r, "%s must follow a *MATERIAL", card->title);
    card->material = r->open_material;
  }
  if (!r->in_step && (keyword->flags & IN_STEP || (keyword->read == ReadBoundary && r->steps.count)))
    Fail(r, "%s must be inside a step, between *STEP and *END STEP", card->title);
  if (keyword->flags & IN_MODEL && r->steps.count > (size_t)r->in_step)
    Unsupported(r, card->place, Format(r, "%s after the first step", card->title));
  if (of_step && r->in_step) AddToStep(r, card);
  else if (keyword->stage == STAGE_OUTLINE) ReadCard(r, (Use){card, &r->top});
  else if (keyword->stage != STAGE_NEVER) PUSH(r, card->part->cards, card);
}

static void CheckAllEnded(Reader *r)
{
  const Card *open = r->in_step ? r->steps.item[r->steps.count - 1].card : r->open_part;

  if (!open) return;
  r->place = open->place;
  Fail(r, "this %s has no *END %s; the deck may be truncated", open->title, open->title + 1);
}

/* For the current instance. */
static void FindPart(Reader *r)
{
  r->scope->part = DictionaryFind(&r->parts, Required(r, "PART"));
  if (!r->scope->part) Fail(r, "part '%s' is not defined", Required(r, "PART"));
  r->scope->part->used = true;
}

void Outline(Reader *r)
{
  r->top = (Scope){.name = "", .part = NEW(r, Part, 1), .own.used = true};
  r->owner = &r->top.own;
  FOR_EACH (card, r->cards) {
    r->abaqus |= (*card)->keyword->read == BeginInstance;
    if (card > r->cards.item) (*card)->previous = card[-1], card[-1]->next = *card;
  }
  FOR_EACH (card, r->cards) {
    Enter(r, (Use){*card, &r->top});
    Try(r, AssignCard);
  }
  Try(r, CheckAllEnded);
  FOR_EACH (scope, r->scopes) {
    Enter(r, (Use){(*scope)->card, *scope});
    Try(r, FindPart);
  }
  PUSH(r, r->scopes, &r->top);
}
