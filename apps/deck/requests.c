/* What goes into the .frd and .dat files. A step's first card of a kind replaces the earlier steps' requests of that
 * kind. No request can change the answer, so one that we cannot meet gets a note. */
#include "deck/reader.h"

#define BIT(quantity) (1U << QUANTITY_##quantity)

static const unsigned of_nodes = BIT(U) | BIT(V) | BIT(RF) | BIT(NT) | BIT(RFL);
enum { only_printed = BIT(ELSE) | BIT(EVOL) | BIT(SOF) };
static const unsigned of_physics[PHYSICS_COUNT] = {[PHYSICS_SOLID] = BIT(U) | BIT(RF) | BIT(NT) | BIT(S) | BIT(E) |
                                                                     BIT(ME) | only_printed,
                                                   [PHYSICS_HEAT] = BIT(NT) | BIT(RFL) | BIT(HFL)};
/* The quantities for Abaqus's preselected variables, and for a deck that asks for no fields. */
static const unsigned usual =
    BIT(U) | BIT(RF) | BIT(NT) | BIT(RFL) | BIT(S) | BIT(E) | BIT(HFL) | BIT(V) | BIT(PEEQ) | BIT(CONTACT);

/* QUANTITY_COUNT: the label asks for nothing. */
static const struct {
  const char *label;
  Quantity    quantity;
} labels[] = {{"U", QUANTITY_U},       {"UT", QUANTITY_U},      {"U1", QUANTITY_U},      {"U2", QUANTITY_U},
              {"U3", QUANTITY_U},      {"RF", QUANTITY_RF},     {"RT", QUANTITY_RF},     {"RF1", QUANTITY_RF},
              {"RF2", QUANTITY_RF},    {"RF3", QUANTITY_RF},    {"NT", QUANTITY_NT},     {"NT11", QUANTITY_NT},
              {"TS", QUANTITY_NT},     {"RFL", QUANTITY_RFL},   {"RFL11", QUANTITY_RFL}, {"S", QUANTITY_S},
              {"MISES", QUANTITY_S},   {"E", QUANTITY_E},       {"LE", QUANTITY_E},      {"ME", QUANTITY_ME},
              {"EE", QUANTITY_ME},     {"HFL", QUANTITY_HFL},   {"V", QUANTITY_V},       {"ELSE", QUANTITY_ELSE},
              {"EVOL", QUANTITY_EVOL}, {"PEEQ", QUANTITY_PEEQ}, {"PE", QUANTITY_PEEQ},   {"NOE", QUANTITY_COUNT}};

static bool IsOfNodes(Quantity quantity)
{
  return of_nodes & 1U << quantity;
}

static Request RequestFor(Quantity quantity)
{
  return quantity == QUANTITY_SOF  ? REQUEST_SECTION_PRINT
         : quantity == QUANTITY_CF ? REQUEST_CONTACT_PRINT
         : IsOfNodes(quantity)     ? REQUEST_NODE_PRINT
                                   : REQUEST_ELEMENT_PRINT;
}

static void Open(Reader *r, Request request)
{
  History *history = &r->history;
  size_t   kept = 0;

  if (history->requested & 1U << request) return;
  history->requested |= 1U << request;
  if (request <= REQUEST_ELEMENT_FILE) {
    history->filed[request] = history->filed_locally[request] = 0;
    history->files_requested = true;
    return;
  }
  FOR_EACH (table, history->tables)
    if (RequestFor(table->quantity) != request) history->tables.item[kept++] = *table;
  history->tables.count = kept;
}

static void Preselect(Reader *r, Request request)
{
  Open(r, request);
  if (request == REQUEST_NODE_FILE) r->history.filed[REQUEST_NODE_FILE] |= usual & of_nodes;
  else r->history.filed[REQUEST_ELEMENT_FILE] |= usual & ~of_nodes;
}

static bool Preselects(const Card *card)
{
  return ValueIs(card, "VARIABLE", "PRESELECT") || ValueIs(card, "VARIABLE", "ALL");
}

void ReadOutput(Reader *r)
{
  r->history.in_history = Value(r->card, "HISTORY");
  ReadOutputTimes(r);
  for (Request request = 0; request <= REQUEST_ELEMENT_FILE; request++)
    if (!r->history.in_history && Preselects(r->card)) Preselect(r, request);
  SkipRows(r);
}

static Quantity FindQuantity(Reader *r, const char *label)
{
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(labels); k++)
    if (strcmp(label, labels[k].label) == 0) return labels[k].quantity;
  /* Only Abaqus's section points, on the first line of a request for elements, are numbers. */
  if (*label && strchr("0123456789+-.", *label) && (r->row > 1 || !IsInteger(label) || strstr(r->card->title, "NODE")))
    Fail(r, "expected output variables, found '%.20s'; a keyword line may be missing before this one", label);
  Note(r, Format(r, "the output variable %.20s is not written", label));
  return QUANTITY_COUNT;
}

/* A request without a set, as Abaqus allows, has all nodes or cells. The table's set is NULL if the name is not
 * defined. */
static Table NewTable(Reader *r, Kind kind)
{
  const char *name = Value(r->card, kind == NODES ? "NSET" : "ELSET");
  const Set  *set = name ? Resolve(r, &r->sets[kind], name) : NULL;
  Table       table = {.global = ValueIs(r->card, "GLOBAL", "YES")};

  if (name && !set) {
    Note(r, Format(r, "%s set '%s' is not defined, so it is not printed", kind_names[kind], name));
    return table;
  }
  const Indices members = !set ? (Indices){0} : kind == NODES ? Completed(r, &set->members) : set->members;
  const size_t  count = set ? members.count : kind == NODES ? (size_t)r->nodes : r->elements.count;
  const int     each = kind == NODES ? 1 : r->refinement.children;
  SPEND_ON(r, count * each, int64_t);
  int64_t *id = Keep(NEW(r, int64_t, count * each));
  for (size_t i = 0; i < count; i++) {
    const int index = set ? members.item[i] : (int)i;

    if (kind == NODES) id[table.count++] = r->id[NODES].item[index];
    for (int k = 0; kind == ELEMENTS && r->elements.item[index].section && k < each; k++)
      id[table.count++] = ChildId(r, index, k);
  }
  if (kind == NODES) Release(r, members.item);
  table.id = id;
  table.set = set ? set->name : kind == NODES ? "NALL" : "EALL";
  table.totals = ValueIs(r->card, "TOTALS", "ONLY")  ? TOTALS_ONLY
                 : ValueIs(r->card, "TOTALS", "YES") ? TOTALS_YES
                                                     : TOTALS_NO;
  if (set && kind == NODES && table.totals != TOTALS_NO) NoteRepeats(r, set, kind);
  return table;
}

/* Abaqus's history output is a table for a set. */
static Request RequestOf(const Reader *r)
{
  const Request request = r->card->keyword->variant;

  if (!r->history.in_history || !strstr(r->card->title, "OUTPUT")) return request;
  return request == REQUEST_NODE_FILE ? REQUEST_NODE_PRINT : REQUEST_ELEMENT_PRINT;
}

void ReadRequest(Reader *r)
{
  History      *history = &r->history;
  const Request request = RequestOf(r);
  const bool    printed = request >= REQUEST_NODE_PRINT, nodal = request == REQUEST_NODE_PRINT;
  Table         table = {0};

  if (ValueIs(r->card, "FREQUENCY", "0")) SkipRows(r);
  ReadOutputTimes(r);
  Open(r, request);
  if (!printed && Preselects(r->card)) Preselect(r, request);
  if (printed && r->row < r->card->count) table = NewTable(r, nodal ? NODES : ELEMENTS);
  for (unsigned seen = 0; NextRow(r);)
    for (size_t i = 0; i < r->fields.count; i++) {
      table.quantity = Given(r, i) ? FindQuantity(r, Word(r, i)) : QUANTITY_COUNT;
      const unsigned bit = 1U << table.quantity;

      if (table.quantity == QUANTITY_COUNT || seen & bit) continue;
      seen |= bit;
      if (!printed && bit & only_printed) Note(r, Format(r, "the output variable %s is only printed", Word(r, i)));
      else if (!printed) {
        history->filed[request] |= bit;
        if (ValueIs(r->card, "GLOBAL", "NO")) history->filed_locally[request] |= bit;
      } else if (IsOfNodes(table.quantity) != nodal)
        Note(r, Format(r, "%s has no variable %s", r->card->title, Word(r, i)));
      else if (table.set) PUSH(r, history->tables, table);
    }
}

/* As in CalculiX, each of the three variables gives the forces, the moments and the geometry. */
void ReadSectionRequest(Reader *r)
{
  const char *name = Value(r->card, "SURFACE");
  bool        wanted = !r->card->count;

  Open(r, REQUEST_SECTION_PRINT);
  while (NextRow(r))
    for (size_t i = 0; i < r->fields.count; i++) {
      const char *word = Given(r, i) ? Word(r, i) : "SOF";

      if (!strcmp(word, "SOF") || !strcmp(word, "SOM") || !strcmp(word, "SOAREA")) wanted = true;
      else Note(r, Format(r, "the output variable %.20s is not written", word));
    }
  if (!wanted || !MayHave(r, FOR_SOLID)) return;
  if (!name || !SurfaceHasFaces(r, name) || !SurfaceFind(r, name)->count) {
    Note(r, "*SECTION PRINT names no surface of element faces, so it is passed over");
    return;
  }
  const int section = CrossSectionOf(r, name);

  PUSH(r, r->history.tables, (Table){QUANTITY_SOF, r->assembly.sections.item[section].name.text, .section = section});
}

/* The file has one block for all variables. Only a pair's totals are printed. */
void ReadContactRequest(Reader *r)
{
  const Request request = r->card->keyword->variant;
  const char   *slave = Value(r->card, "SLAVE"), *master = Value(r->card, "MASTER");
  const char   *name = slave && master ? Format(r, "%s to %s", slave, master) : NULL;
  bool          totals = false;

  ReadOutputTimes(r);
  Open(r, request);
  r->history.contact_filed |= request == REQUEST_CONTACT_FILE;
  while (NextRow(r))
    for (size_t i = 0; i < r->fields.count && request == REQUEST_CONTACT_PRINT; i++) {
      if (Given(r, i) && strcmp(Word(r, i), "CF") == 0) totals = true;
      else if (Given(r, i)) Note(r, Format(r, "the output variable %.20s is not printed", Word(r, i)));
    }
  for (int k = 0; totals && k < (int)r->assembly.contacts.count; k++) {
    const char *own = r->assembly.contacts.item[k].name.text;

    if (!name || strcmp(name, own) == 0) PUSH(r, r->history.tables, (Table){QUANTITY_CF, own, .section = k});
  }
}

void ListRequests(Reader *r, Physics physics, StepOutput *output)
{
  History *history = &r->history;
  unsigned present =
      physics == PHYSICS_COUPLED ? of_physics[PHYSICS_SOLID] | of_physics[PHYSICS_HEAT] : of_physics[physics];
  LIST(Table) tables = {0};

  if (physics == PHYSICS_SOLID && history->procedure == PROCEDURE_TRANSIENT) present |= BIT(V);
  if (physics != PHYSICS_HEAT && !ProcedureHasModes(history->procedure))
    present |= (r->has_plasticity ? BIT(PEEQ) : 0) | (r->assembly.contacts.count ? BIT(CONTACT) | BIT(CF) : 0);
  output->filed = present & (history->files_requested ? history->filed[0] | history->filed[1] : usual);
  if (history->contact_filed) output->filed |= present & BIT(CONTACT);
  output->filed_locally = output->filed & (history->filed_locally[0] | history->filed_locally[1]);
  SPEND_ON(r, history->tables.count, Table);
  FOR_EACH (table, history->tables) {
    if (!(present & 1U << table->quantity)) continue;
    output->printed |= 1U << table->quantity;
    PUSH(r, tables, *table);
  }
  output->tables = (int)tables.count;
  output->table = Keep(tables.item);
  history->requested = 0;
  history->in_history = false;
}
