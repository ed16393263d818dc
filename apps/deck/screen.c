/* Sets aside the cards that have no effect, and finds what is not supported in the others. */
#include "deck/reader.h"

/* Steps through the items of a list such as Keyword.parameters. */
static const char *NextItem(const char *item, const char *separators)
{
  item += strcspn(item, separators);
  return *item == separators[0] ? item + 1 : NULL;
}

static bool ItemIs(const char *item, const char *ends, const char *text)
{
  return strcspn(item, ends) == strlen(text) && strncmp(item, text, strlen(text)) == 0;
}

static const char *FindItem(const Keyword *keyword, const char *key)
{
  const char *item = keyword->parameters;

  while (item && !(*key && ItemIs(item, "=,", key))) item = NextItem(item, ",");
  return item;
}

const char *KnownKey(Reader *r, const Keyword *keyword, const char *key)
{
  const char *found = FindItem(keyword, key);
  int         fits = found != NULL;

  for (const char *item = keyword->parameters; item && strlen(key) >= 3 && !FindItem(keyword, key);
       item = NextItem(item, ",")) {
    if (strcspn(item, "=,") < strlen(key) || strncmp(item, key, strlen(key)) != 0) continue;
    found = item;
    fits++;
  }
  return fits == 1 ? Format(r, "%.*s", (int)strcspn(found, "=,"), found) : NULL;
}

static bool Allows(const Keyword *keyword, const Parameter *parameter)
{
  const char *item = FindItem(keyword, parameter->key);

  if (!item) return FindItem(keyword, "*");
  item += strlen(parameter->key);
  if (*item != '=') return true;
  for (item++; item; item = NextItem(item, "|,"))
    if (ItemIs(item, "|,", parameter->value)) return true;
  return false;
}

static void RefuseParameter(Reader *r, const Parameter *parameter)
{
  Unsupported(
      r, r->card->place,
      Format(r, "%s, %.40s%s%.40s", r->card->title, parameter->key, *parameter->value ? "=" : "", parameter->value));
}

/* Unless it has modes, a perturbation is about the state that earlier steps left, and its loads do not last. In Abaqus
 * its temperatures are changes, and it has no time for amplitudes. */
static bool PerturbationMatters(const Reader *r)
{
  FOR_EACH (step, r->steps)
    if (step->card == r->card && step->procedure && ProcedureOf(step->procedure) != PROCEDURE_STATIC)
      return !ProcedureHasModes(ProcedureOf(step->procedure));
  if (r->steps.count != 1 || !r->steps.item) return true;
  FOR_EACH (card, r->steps.item->cards)
    if (r->abaqus && ((*card)->keyword->read == ReadTemperature || Value(*card, "AMPLITUDE"))) return true;
  return false;
}

void ScreenStep(Reader *r)
{
  FOR_EACH (parameter, r->card->parameters) {
    r->has_large |= strcmp(parameter->key, "NLGEOM") == 0 && strcmp(parameter->value, "NO") != 0;
    if (strcmp(parameter->key, "PERTURBATION") == 0 && PerturbationMatters(r)) RefuseParameter(r, parameter);
  }
}

void ScreenInelastic(Reader *r)
{
  r->has_plasticity |= r->card->keyword->read == ReadPlastic;
  r->always_large |= r->card->keyword->read != ReadPlastic;
}

/* Programs write a card without lines to clear loads that the deck may never have had. */
void ScreenEmpty(Reader *r)
{
  if (r->card->count) Unsupported(r, r->place, r->card->title);
}

/* Lists the definitions that some card refers to, under names such as "*MATERIAL STEEL". */
static void ListUses(Reader *r, Dictionary *uses)
{
  static const char *const references[][2] = {{"MATERIAL", "*MATERIAL"},
                                              {"ORIENTATION", "*ORIENTATION"},
                                              {"AMPLITUDE", "*AMPLITUDE"},
                                              {"FILMAMPLITUDE", "*AMPLITUDE"},
                                              {"RADIATIONAMPLITUDE", "*AMPLITUDE"}};

  FOR_EACH (card, r->cards)
    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(references) && (*card)->part->used; k++) {
      const char *name = Value(*card, references[k][0]);

      /* An instance's orientation may be named from outside it. */
      for (; name; name = NextItem(name, ".")) {
        const char *use = Format(r, "%s %s", references[k][1], name);

        if (!DictionaryFind(uses, use)) DictionaryAdd(r, uses, use, *card);
      }
    }
}

static bool HasEffect(Reader *r, const Card *card, const Dictionary *uses)
{
  const unsigned flags = card->keyword->flags, physics = flags & FOR_ANY;

  if (card->material && card->material->skipped) return false;
  if (physics && !MayHave(r, physics)) return false;
  if (flags & IF_USED && Value(card, "NAME") &&
      !DictionaryFind(uses, Format(r, "%s %s", card->title, Value(card, "NAME"))))
    return false;
  return card->part->used || card->keyword->stage == STAGE_OUTLINE;
}

static void ScreenCard(Reader *r, Card *card)
{
  const Keyword *keyword = card->keyword;

  if (keyword->flags & UNSUPPORTED) Unsupported(r, card->place, card->title);
  if (!keyword->name) NoteForeign(r, FOREIGN_KEYWORD, card->title);
  if (keyword->flags & PASSED_OVER) Note(r, Format(r, "%s is passed over", card->title));
  FOR_EACH (parameter, card->parameters) {
    if (Allows(keyword, parameter)) continue;
    RefuseParameter(r, parameter);
    if (!FindItem(keyword, parameter->key)) NoteForeign(r, FOREIGN_PARAMETER, parameter->key);
    card->skipped = keyword->stage > STAGE_SECTIONS; /* earlier stages may find more to refuse */
  }
  if (keyword->screen && keyword->screen != ScreenElementLoad) keyword->screen(r);
}

void Screen(Reader *r)
{
  Dictionary uses = {0};

  ListUses(r, &uses);
  FOR_EACH (card, r->cards) {
    Enter(r, (Use){*card, &r->top});
    (*card)->skipped = !HasEffect(r, *card, &uses);
    if (!(*card)->skipped) ScreenCard(r, *card);
  }
  r->screened = true;
  r->has_large |= r->always_large;
  FOR_EACH (card, r->cards) {
    Enter(r, (Use){*card, &r->top});
    if ((*card)->keyword->screen == ScreenElementLoad && HasEffect(r, *card, &uses))
      while (!Try(r, ScreenElementLoad)) continue; /* with the line after a faulty one */
  }
}
