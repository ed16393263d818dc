#include "deck/reader.h"

static void ReadCards(Reader *r, Scope *scope, const Cards *cards, Stage stage)
{
  Spend(r, cards->count);
  FOR_EACH (card, *cards) {
    if ((*card)->keyword->stage != stage || (*card)->skipped) continue;
    if (cards != &scope->own.cards) Spend(r, (*card)->bytes / 2); /* a part is read again for each instance */
    ReadCard(r, (Use){*card, scope});
  }
}

void ReadStage(Reader *r, Stage stage)
{
  FOR_EACH (scope, r->scopes) {
    ReadCards(r, *scope, &(*scope)->part->cards, stage);
    ReadCards(r, *scope, &(*scope)->own.cards, stage);
  }
}

static void ReadMesh(Reader *r)
{
  NumberScopes(r);
  ReadStage(r, STAGE_NODES);
  Release(r, r->node_lines.item);
  ReadStage(r, STAGE_ELEMENTS);
  Release(r, r->element_lines.item);
  Release(r, r->node_ids.item);
  ReadStage(r, STAGE_ELEMENT_SETS);
  ReadStage(r, STAGE_NODE_SETS);
  if (r->abaqus) SortSets(r);
  ReadStage(r, STAGE_SECTIONS);
  ScreenElements(r);
  FailIfUnsupported(r);
  CheckElements(r);
}

static void Read(Reader *r, FILE *text)
{
  Deck *deck = r->deck;

  OpenDeck(r, deck->model.path, text);
  ScanCards(r);
  Outline(r);
  Screen(r);
  ReadMesh(r);
  ReadStage(r, STAGE_DEFINITIONS);
  GroupCells(r);
  ReadStage(r, STAGE_RIGID_BODIES);
  ReadStage(r, STAGE_EQUATIONS);
  ReduceSteps(r);
  FinishConstraints(r);
  FinishMesh(r);
  if (!deck->output.heading) deck->output.heading = "";
  deck->model.output = &deck->output;
  deck->model.includes = (int)r->includes.count;
  deck->model.include = Keep(r->includes.item);
  deck->offsets = r->offsets.count;
  deck->offset = Keep(r->offsets.item);
  deck->notes = r->notes.count;
  deck->note = Keep(r->notes.item);
}

/* Apart from its caller, whose variables a jump would leave undefined. */
static bool Attempt(Reader *r, FILE *text)
{
  if (setjmp(r->escape)) return false;
  Read(r, text);
  return true;
}

bool DeckParse(const char *path, FILE *text, Deck *deck)
{
  Reader reader = {.deck = deck, .place = {path, 0}, .allowance = EXPANSION_BASE};

  *deck = (Deck){.model.path = path};
  const bool read = Attempt(&reader, text);
  CloseFiles(&reader);
  ReleaseUnkept(deck);
  return read;
}
