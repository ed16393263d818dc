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
  StopIfRefused(r);
  CheckElements(r);
}

static void Read(Reader *r)
{
  Deck *deck = r->deck;

  OpenDeck(r);
  ScanCards(r);
  Outline(r);
  Screen(r);
  if (r->faults) StopIfRefused(r);
  ReadMesh(r);
  ReadStage(r, STAGE_DEFINITIONS);
  ReadStage(r, STAGE_CUTS);
  Refine(r);
  InheritTransforms(r);
  GroupCells(r);
  JoinBolts(r);
  ReadStage(r, STAGE_RIGID_BODIES);
  ReadStage(r, STAGE_JOINTS);
  CheckLumps(r);
  ReadStage(r, STAGE_EQUATIONS);
  r->place = (Place){deck->model.path, 0};
  CheckApart(r, &r->assembly.attached, "equations, springs or masses");
  InheritInitialTemperatures(r);
  ReduceSteps(r);
  FinishAssembly(r);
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

bool DeckParse(const char *path, FILE *text, int refinements, Deck *deck)
{
  Reader reader = {.deck = deck,
                   .given_text = text,
                   .place = {path, 0},
                   .allowance = EXPANSION_BASE,
                   .refinement.levels = refinements};

  *deck = (Deck){.model.path = path};
  const bool read = Try(&reader, Read);
  if (!read && !deck->out_of_memory) Try(&reader, ComposeRefusal);
  CloseFiles(&reader);
  ReleaseUnkept(deck);
  return read;
}
