/* Cuts the text into cards. Nodes and elements, which are most of it, become numbers at once. */
#include "deck/reader.h"

#include <ctype.h>

static const Parameter *Find(const Card *card, const char *key)
{
  FOR_EACH (parameter, card->parameters)
    if (strcmp(parameter->key, key) == 0) return parameter;
  return NULL;
}

const char *Value(const Card *card, const char *key)
{
  const Parameter *parameter = Find(card, key);

  return parameter ? parameter->value : NULL;
}

const char *VerbatimValue(const Card *card, const char *key)
{
  const Parameter *parameter = Find(card, key);

  return parameter ? parameter->verbatim : NULL;
}

bool ValueIs(const Card *card, const char *key, const char *value)
{
  const char *given = Value(card, key);

  return given && strcmp(given, value) == 0;
}

const char *Required(Reader *r, const char *key)
{
  const char *value = Value(r->card, key);

  if (value && *value) return value;
  r->place = r->card->place;
  Fail(r, "%s needs the parameter %s=", r->card->title, key);
}

double RealValue(Reader *r, const char *key, double otherwise)
{
  const Parameter *parameter = Find(r->card, key);

  return parameter ? RealOf(r, parameter->verbatim) : otherwise;
}

void Enter(Reader *r, Use use)
{
  r->card = use.card;
  r->scope = use.scope;
  r->place = use.card->place;
  r->row = 0;
}

void ReadCard(Reader *r, Use use)
{
  Enter(r, use);
  use.card->keyword->read(r);
  if (NextRow(r)) Fail(r, "unexpected data line after %s; a keyword line may be missing before it", use.card->title);
}

static void AddParameter(Reader *r, char *field)
{
  Card       *card = r->card;
  char       *equals = strchr(field, '=');
  const char *verbatim = equals ? equals + 1 + strspn(equals + 1, " \t") : "";

  if (equals) *equals = 0;
  const char *known = KnownKey(r, card->keyword, Canonical(r, field));
  Parameter   parameter = {.key = known ? known : Format(r, "%s", field), .verbatim = Format(r, "%s", verbatim)};
  const bool  is_path = strcmp(parameter.key, "INPUT") == 0 || strcmp(parameter.key, "FILE") == 0;
  parameter.value = is_path ? parameter.verbatim : Canonical(r, Format(r, "%s", verbatim));
  if (Find(card, parameter.key) && !ValueIs(card, parameter.key, parameter.value))
    Fail(r, "%s has the parameter %s twice", card->title, parameter.key);
  if (card->parameters.count == MAX_PARAMETERS)
    Fail(r, "%s has more parameters than the limit of %d", card->title, MAX_PARAMETERS);
  PUSH(r, card->parameters, parameter);
}

/* No parameter's name starts with a digit, so ZERO=1,000 and SHIFTX=0,5 are split numbers. */
static void CheckValueIsWhole(Reader *r, size_t field)
{
  char *equals = strchr(r->fields.item[field].text, '=');

  if (!equals || field + 1 == r->fields.count || strcmp(r->card->keyword->parameters, "*") == 0) return;
  const ListItem  pair[] = {{equals + 1 + strspn(equals + 1, " \t"), r->fields.item[field].tight},
                            r->fields.item[field + 1]};
  const CommaList list = {2, pair};
  if (CommaIsLoneTight(list, 0)) Fail(r, "in %s, %s", r->card->title, CommaAdvise(list, 0).text);
}

static void AddParameters(Reader *r, size_t first)
{
  for (size_t i = first; i < r->fields.count; i++) {
    CheckValueIsWhole(r, i);
    if (Given(r, i)) AddParameter(r, r->fields.item[i].text);
  }
}

bool EndsInComma(const char *line)
{
  const char *comma = strrchr(line, ',');

  return comma && !comma[1 + strspn(comma + 1, " \t")];
}

/* In Abaqus a keyword line that ends in a comma goes on. In CalculiX the comma means nothing, and a data line may start
 * with a set that is named like a parameter, such as FIXED. */
static bool HasParameters(Reader *r, const char *line)
{
  if (*line == '*' || r->card->keyword->read == ReadHeading) return false;
  if (strchr(line, '=')) return true;
  Split(r, Format(r, "%s", line));
  for (size_t i = 0; i < r->fields.count; i++) {
    const char *word = Given(r, i) ? Word(r, i) : "", *key = KnownKey(r, r->card->keyword, word);

    if (!key || strcmp(key, word) != 0) return false;
  }
  return true;
}

/* Leaves the line's fields in the reader. */
static Card *NewCard(Reader *r, char *line)
{
  Card *card = NEW(r, Card, 1);

  Split(r, line);
  *card = (Card){.keyword = KeywordFind(""), .title = "a keyword line", .place = r->place};
  r->card = card;
  card->keyword = KeywordFind(Word(r, 0));
  if (card->keyword->name) card->title = card->keyword->name;
  else {
    char *title = Format(r, "%.60s", r->fields.item[0].text);

    for (char *c = title; *c; c++) *c = *c >= 'a' && *c <= 'z' ? (char)(*c - 'a' + 'A') : *c;
    card->title = title;
  }
  return card;
}

static void AddFirstParameters(Reader *r)
{
  AddParameters(r, 1);
}

static void AddContinuedParameters(Reader *r)
{
  char *line;

  for (bool open = true; open && (line = PeekLine(r)) && HasParameters(r, line);) {
    line = NextLine(r);
    open = EndsInComma(line);
    Split(r, line);
    AddParameters(r, 0);
  }
}

static void IncludeInput(Reader *r)
{
  const Card *card = r->card;

  r->place = card->place;
  if (strcmp(card->title, "*INCLUDE") == 0 || (Value(card, "INPUT") && KnownKey(r, card->keyword, "INPUT")))
    Include(r, Required(r, "INPUT"));
}

static void EndCard(Reader *r)
{
  if (r->card && r->card->keyword->read == ReadElements) FinishElement(r);
}

static void BeginCard(Reader *r, Card *card)
{
  CardReader *read = card->keyword->read;

  card->first = read == ReadNodes ? r->node_lines.count : read == ReadElements ? r->element_lines.count : r->rows.count;
  PUSH(r, r->cards, card);
}

/* *INCLUDE is no card of its own: its file may go on with the data lines of the card before it. */
static void ScanKeywordLine(Reader *r, char *line)
{
  Card      *before = r->card;
  const bool open = EndsInComma(line);
  Card      *card = NewCard(r, line);

  Try(r, AddFirstParameters);
  if (open) Try(r, AddContinuedParameters);
  Try(r, IncludeInput);
  r->card = before;
  if (strcmp(card->title, "*INCLUDE") == 0) return;
  Try(r, EndCard);
  r->element_open = r->skipping = false;
  BeginCard(r, r->card = card);
}

static void StoreRow(Reader *r, const char *line)
{
  const size_t size = strlen(line) + 1;

  PUSH(r, r->rows, (Row){r->place, r->text.count});
  RESERVE(r, r->text, size);
  memcpy(r->text.item + r->text.count, line, size);
  r->text.count += size;
  r->card->count++;
  r->card->bytes += size;
}

/* Among lines that may never be read, a keyword with a stray character before it, or without its star, would be lost.
 */
static void CheckNotKeyword(Reader *r, const char *line)
{
  const Keyword *keyword = r->card->keyword;
  const bool     unread = keyword->read ? keyword->read == ReadOutput || keyword->read == ReadContactRequest
                                        : !(keyword->flags & UNSUPPORTED);
  const char    *start = line;

  if (keyword->read == ReadHeading || keyword->read == BeginStep) return;
  while (*start && *start != '*' && !isalnum((unsigned char)*start)) start++;
  char      *word = unread ? Format(r, "*%.*s", (int)PetscMin(strcspn(start, ","), MAX_NAME_BYTES - 1), start) : NULL;
  const bool is_keyword = *start == '*' || (word && KeywordFind(Canonical(r, word))->name);
  Release(r, word);
  if (is_keyword)
    Fail(r, "'%.40s' is among the data lines of %s; a keyword line starts with *, and a comment with **", line,
         r->card->title);
}

static void ScanDataLine(Reader *r, char *line)
{
  if (*line == ',' && !line[strspn(line, ", \t")]) return;
  if (!r->card) {
    /* Words alone are a title. */
    if (strchr(line, ',')) Fail(r, "expected a keyword line, which starts with *, found '%.40s'", line);
    return;
  }
  CardReader *read = r->card->keyword->read;
  r->card->has_data = true;
  if (read == ReadNodes) ScanNode(r, line);
  else if (read == ReadElements) ScanElement(r, line);
  else {
    CheckNotKeyword(r, line);
    if (read) StoreRow(r, line);
  }
}

static void ScanLines(Reader *r)
{
  for (char *line; (line = NextLine(r));) {
    if (*line == '*') ScanKeywordLine(r, line);
    else if (!r->skipping) ScanDataLine(r, line);
  }
}

void ScanCards(Reader *r)
{
  while (!Try(r, ScanLines)) r->skipping = true;
  Try(r, EndCard);
  r->place = (Place){r->deck->model.path, 0};
  if (!r->cards.count) Fail(r, "the deck is empty: it has no keyword lines");
}
