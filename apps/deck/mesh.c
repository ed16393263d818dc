/* Nodes and elements: their lines, and then their copies in each instance. */
#include "deck/reader.h"

enum { FULL_LINE = 16 };  /* fields, after which an element must go on in the next line */
enum { INNER_NODES = 3 }; /* that CalculiX gives a C3D8I for its incompatible modes */

const char *const kind_names[KINDS] = {"node", "element"};

static void CheckCount(Reader *r, size_t count, const char *what)
{
  if (count > MAX_ITEMS) Fail(r, "the deck has more %s than the limit of %d", what, MAX_ITEMS);
}

/* A split coordinate makes a line longer than the one before it, or than a node needs. Columns that are aligned by hand
 * may look the same, but have one length. */
static void CheckCoordinates(Reader *r)
{
  const size_t usual = r->card->count ? PetscMin(r->node_fields, 4) : 4;

  for (size_t k = 1; k < r->fields.count && r->fields.count > usual && usual >= 3; k++)
    CheckComma(r, k, CommaIsLoneTight(Fields(r), k) || CommaStandsOut(Fields(r), k));
  r->node_fields = r->fields.count;
}

void ScanNode(Reader *r, char *line)
{
  const bool has_point = strchr(line, '.');
  NodeLine   node = {.place = r->place};

  Split(r, line);
  /* Abaqus allows a normal, which only shells and beams use. Without a point on the line, the commas may be decimal. */
  const bool spare = r->fields.count == 7 || (r->fields.count == 5 && RealOr(r, 4, 0) == 0);
  if (!(spare && has_point)) FieldsAtMost(r, 4);
  CheckCoordinates(r);
  node.id = Id(r, 0);
  Reals(r, 1, 3, node.x);
  CheckCount(r, r->node_lines.count + 1, "nodes");
  PUSH(r, r->node_lines, node);
  r->card->count++;
}

static _Noreturn void FailNodeCount(Reader *r, const Element *element)
{
  r->place = element->place;
  Fail(r, "element %d is a %s and needs %d nodes, but %s", element->id, element->type->name, element->type->nodes,
       element->nodes < element->type->nodes ? Format(r, "it ends after %d; the file may be truncated", element->nodes)
                                             : Format(r, "its lines have %d", element->nodes));
}

void ScanElement(Reader *r, char *line)
{
  const bool goes_on = r->element_open, comma = EndsInComma(line);

  Split(r, line);
  if (!goes_on) {
    const ElementType *type = r->card->count ? r->element_lines.item[r->element_lines.count - 1].type
                                             : ElementTypeFind(r, Required(r, "TYPE"));

    CheckCount(r, r->element_lines.count + 1, "elements");
    PUSH(r, r->element_lines, (Element){r->place, type, Id(r, 0), .first = (int)r->node_ids.count});
    r->card->count++;
  }
  Element *element = &r->element_lines.item[r->element_lines.count - 1];
  CheckCount(r, r->node_ids.count + r->fields.count, "nodes in its elements");
  /* Springs and the like may name the nodes of instances, or leave some out. */
  for (size_t i = !goes_on; i < r->fields.count; i++, element->nodes++) {
    const bool named = !element->type->dimension && !IsInteger(r->fields.item[i].text);

    if (named) PUSH(r, r->node_names, Format(r, "%s", element->type->discrete ? Word(r, i) : ""));
    const int id = named ? -(int)r->node_names.count : Integer(r, i);

    PUSH(r, r->node_ids, named ? id : PetscMax(id, 0));
  }
  if (element->type->assumed_strain == STRAIN_INCOMPATIBLE && element->nodes > 8 && element->nodes <= 8 + INNER_NODES) {
    Note(r, "as in CalculiX, a C3D8I may list up to three nodes beyond its eight, which are passed over");
    element->nodes = 8;
  }
  if (!element->type->nodes) r->element_open = comma && r->fields.count == FULL_LINE;
  else if (element->nodes > element->type->nodes) FailNodeCount(r, element);
  else r->element_open = element->nodes < element->type->nodes;
}

void FinishElement(Reader *r)
{
  const Element *last = r->element_open ? &r->element_lines.item[r->element_lines.count - 1] : NULL;

  if (last && last->type->nodes) FailNodeCount(r, last);
}

static void Measure(const Reader *r, Part *part)
{
  FOR_EACH (use, part->cards) {
    const Card *card = *use;

    for (size_t i = card->first; i < card->first + card->count && card->keyword->read == ReadNodes; i++) {
      part->count[NODES]++;
      part->largest[NODES] = PetscMax(part->largest[NODES], r->node_lines.item[i].id);
    }
    for (size_t i = card->first; i < card->first + card->count && card->keyword->read == ReadElements; i++) {
      part->count[ELEMENTS]++;
      part->largest[ELEMENTS] = PetscMax(part->largest[ELEMENTS], r->element_lines.item[i].id);
      part->listed += r->element_lines.item[i].nodes;
    }
  }
}

/* The offset is a round number, so that the user's id can be read off the last digits. */
static void Offset(Reader *r, Scope *scope, int64_t *taken)
{
  const int largest = PetscMax(scope->ids[NODES].largest, scope->ids[ELEMENTS].largest);
  int64_t   round = 10;

  while (round <= largest) round *= 10;
  scope->offset = *taken ? (*taken / round + 1) * round : 0;
  if (!largest) return;
  *taken = scope->offset + largest;
  if (*taken > MAX_RESULT_ID)
    Fail(r, "the ids of all instances do not fit the limit of 10 digits; renumber the parts from 1");
  PUSH(r, r->offsets, (IdOffset){Keep(Format(r, "%s", scope->name)), scope->offset});
}

static void CreateTables(Reader *r, Scope *scope)
{
  for (Kind kind = 0; kind < KINDS; kind++) {
    IdTable *table = &scope->ids[kind];

    if ((size_t)table->largest <= 8 * (scope->part->count[kind] + scope->own.count[kind]))
      table->dense = NEW(r, int, (size_t)table->largest + 1);
  }
}

/* The limits are checked before any instance is made. */
void NumberScopes(Reader *r)
{
  const size_t most = COPIES_BASE + COPIES_PER_ITEM * (r->node_lines.count + r->element_lines.count);
  size_t       count[KINDS] = {0}, listed = 0;

  FOR_EACH (entry, r->parts.entries) Measure(r, entry->thing);
  FOR_EACH (each, r->scopes) {
    Scope *scope = *each;

    if (scope->card) r->place = scope->card->place;
    Measure(r, &scope->own);
    for (Kind kind = 0; kind < KINDS; kind++) {
      count[kind] += scope->part->count[kind] + scope->own.count[kind];
      scope->ids[kind].largest = PetscMax(scope->part->largest[kind], scope->own.largest[kind]);
    }
    listed += scope->part->listed + scope->own.listed;
    CheckCount(r, count[NODES], "nodes");
    CheckCount(r, count[ELEMENTS], "elements");
    CheckCount(r, listed, "nodes in its elements");
    if (count[NODES] + count[ELEMENTS] > most)
      Fail(r, "the instances have too many nodes and elements: the limit for parts of this size is %zu", most);
    Offset(r, scope, &r->largest_id);
  }
  r->allowance += EXPANSION_PER_ITEM * (count[NODES] + count[ELEMENTS]);
  for (Kind kind = 0; kind < KINDS; kind++) RESERVE(r, r->id[kind], count[kind]);
  RESERVE(r, r->x, 3 * count[NODES]);
  RESERVE(r, r->elements, count[ELEMENTS]);
  RESERVE(r, r->connectivity, listed);
  FOR_EACH (scope, r->scopes) CreateTables(r, *scope);
}

int Lookup(const Scope *scope, Kind kind, int id)
{
  const IdTable *table = &scope->ids[kind];

  if (id < 1 || id > table->largest) return -1;
  return (table->dense ? table->dense[id] : (int)MapGet(table->sparse, id)) - 1;
}

static int Register(Reader *r, Kind kind, int id)
{
  IdTable *table = &r->scope->ids[kind];

  PUSH(r, r->id[kind], r->scope->offset + id);
  if (table->dense) table->dense[id] = (int)r->id[kind].count;
  else MapSet(r, &table->sparse, id, r->id[kind].count);
  return (int)r->id[kind].count - 1;
}

const char *Describe(Reader *r, Kind kind, int index)
{
  const int64_t   id = r->id[kind].item[index];
  const IdOffset *offset = IdOffsetOf(r->offsets.count, r->offsets.item, id);

  return Format(r, "%s %s%s%" PRId64, kind_names[kind], offset->name, *offset->name ? "." : "", id - offset->offset);
}

const IdOffset *IdOffsetOf(size_t offsets, const IdOffset *offset, int64_t id)
{
  while (offsets > 1 && offset[offsets - 1].offset >= id) offsets--;
  return &offset[offsets - 1];
}

static Set *SetOfCard(Reader *r, Kind kind, const char *key)
{
  return Value(r->card, key) ? SetDefine(r, kind, Required(r, key)) : NULL;
}

/* A node may be repeated, as where meshes were pasted together, but not moved. */
void ReadNodes(Reader *r)
{
  Set *set = SetOfCard(r, NODES, "NSET");

  for (; r->row < r->card->count; r->row++) {
    NodeLine line = r->node_lines.item[r->card->first + r->row];
    int      node = Lookup(r->scope, NODES, line.id);

    r->place = line.place;
    PlacePoint(&r->scope->system, line.x);
    PlacePoint(&r->scope->placement, line.x);
    if (node < 0) {
      node = Register(r, NODES, line.id);
      for (int d = 0; d < 3; d++) PUSH(r, r->x, line.x[d]);
      r->nodes++;
    }
    for (int d = 0; d < 3; d++) {
      if (!isfinite(line.x[d])) Fail(r, "node %d is placed beyond the range of floating-point numbers", line.id);
      if (r->x.item[3 * node + d] != line.x[d]) Fail(r, "node %d is defined twice, at different positions", line.id);
    }
    if (set) SetAdd(r, set, NODES, node);
  }
}

static int NamedNode(Reader *r, const char *name)
{
  if (!strchr(name, '.')) Fail(r, "expected a node, found '%.40s'", name);
  const Set *set = Target(r, NODES, name);

  if (set->members.count != 1) Fail(r, "expected one node, but set '%s' has %zu", set->name, set->members.count);
  return set->members.item[0];
}

void ReadElements(Reader *r)
{
  Set *set = SetOfCard(r, ELEMENTS, "ELSET");

  for (; r->row < r->card->count; r->row++) {
    Element   element = r->element_lines.item[r->card->first + r->row];
    const int listed = element.first;

    r->place = element.place;
    if (Lookup(r->scope, ELEMENTS, element.id) >= 0) Fail(r, "element %d is defined twice", element.id);
    const int index = Register(r, ELEMENTS, element.id);
    element.first = (int)r->connectivity.count;
    /* Whether a missing node matters shows only with the sections. */
    for (int i = 0; i < element.nodes; i++) {
      const int id = r->node_ids.item[listed + i];
      const int node =
          id < 0 && element.type->discrete ? NamedNode(r, r->node_names.item[-1 - id]) : Lookup(r->scope, NODES, id);

      PUSH(r, r->connectivity, node >= 0 ? node : -1 - PetscMax(id, 0));
    }
    PUSH(r, r->elements, element);
    if (set) SetAdd(r, set, ELEMENTS, index);
  }
}

int AddNode(Reader *r)
{
  PUSH(r, r->id[NODES], ++r->largest_id);
  for (int d = 0; d < 3; d++) PUSH(r, r->x, 0);
  PUSH(r, r->roles, (NodeRole){0});
  return (int)r->roles.count - 1;
}
