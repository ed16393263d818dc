/* Sets, and the names and ids by which cards refer to nodes and elements. */
#include "deck/reader.h"

const char *Qualified(Reader *r, const char *name)
{
  if (!*r->scope->name) return name;
  snprintf(r->qualified, sizeof r->qualified, "%s.%s", r->scope->name, name);
  return r->qualified;
}

/* Where there is one instance, its name may be left out. */
static Scope *SoleInstance(const Reader *r)
{
  return r->scopes.count == 2 && r->scope == &r->top ? r->scopes.item[0] : NULL;
}

void *Resolve(Reader *r, const Dictionary *dictionary, const char *name)
{
  void *thing = DictionaryFind(dictionary, Qualified(r, name));

  if (!thing && SoleInstance(r)) {
    snprintf(r->qualified, sizeof r->qualified, "%s.%s", SoleInstance(r)->name, name);
    thing = DictionaryFind(dictionary, r->qualified);
  }
  return thing ? thing : DictionaryFind(dictionary, name);
}

Set *SetDefine(Reader *r, Kind kind, const char *name)
{
  Set *set = DictionaryFind(&r->sets[kind], Qualified(r, name));

  if (set) return set;
  set = DictionaryAdd(r, &r->sets[kind], Qualified(r, name), NEW(r, Set, 1));
  set->name = Keep(Format(r, "%s", Qualified(r, name)));
  return set;
}

static void MakeRoom(Reader *r, Set *set, Kind kind, size_t more)
{
  const size_t most = SET_BASE + SET_PER_ITEM * r->id[kind].count;

  if (set->members.count + more > most)
    Fail(r, "set '%s' has too many members: the limit for a mesh of this size is %zu", set->name, most);
  Spend(r, more);
  RESERVE(r, set->members, more);
}

void SetAdd(Reader *r, Set *set, Kind kind, int index)
{
  MakeRoom(r, set, kind, 1);
  set->members.item[set->members.count++] = index;
}

/* `members` may be the set's own. */
static void SetAddAll(Reader *r, Set *set, Kind kind, const Indices *members)
{
  const size_t count = members->count;

  MakeRoom(r, set, kind, count);
  for (size_t i = 0; i < count; i++) set->members.item[set->members.count++] = members->item[i];
}

/* Whether the text is an id, perhaps after an instance's name. Its index is -1 if it is not defined. */
static bool FindId(Reader *r, Kind kind, const char *text, int *index)
{
  const char  *dot = strrchr(text, '.');
  const Scope *scope = r->scope;

  if (!IsInteger(dot ? dot + 1 : text)) return false;
  if (dot) {
    snprintf(r->qualified, sizeof r->qualified, "%.*s", (int)(dot - text), text);
    if (!(scope = DictionaryFind(&r->instances, r->qualified))) return false;
  }
  const int id = IntegerOf(r, dot ? dot + 1 : text);
  *index = Lookup(scope, kind, id);
  if (*index < 0 && !dot && SoleInstance(r)) *index = Lookup(SoleInstance(r), kind, id);
  return true;
}

static const Set *FindSet(Reader *r, Kind kind, const char *name)
{
  const Set *set = Resolve(r, &r->sets[kind], name);

  if (set) return set;
  if (Resolve(r, &r->sets[!kind], name))
    Fail(r, "%s needs a set of %ss, but '%s' is one of %ss", r->card->title, kind_names[kind], name, kind_names[!kind]);
  Fail(r, "%s set '%s' is not defined", kind_names[kind], name);
}

const Set *Target(Reader *r, Kind kind, const char *text)
{
  int index;

  if (FindId(r, kind, text, &index)) {
    if (index < 0) Fail(r, "%s %s is not defined", kind_names[kind], text);
    r->single.members.count = 0;
    PUSH(r, r->single.members, index);
    return &r->single;
  }
  return NamedSet(r, kind, text);
}

const Set *NamedSet(Reader *r, Kind kind, const char *name)
{
  const Set *set = FindSet(r, kind, name);

  if (set->missing) {
    r->place = set->missing_place;
    Fail(r, "set '%s' lists %s %s, which is not defined", set->name, kind_names[kind], set->missing);
  }
  Spend(r, set->members.count);
  return set;
}

void NoteRepeats(Reader *r, const Set *set, Kind kind)
{
  Map seen = NULL;

  if (set->members.count < 2 || MapGet(r->sets_checked, (uintptr_t)set)) return;
  MapSet(r, &r->sets_checked, (uintptr_t)set, 1);
  FOR_EACH (member, set->members) {
    if (MapGet(seen, *member)) {
      Note(r, Format(r, "set '%s' lists %s more than once, " COUNTS_AGAIN, set->name, Describe(r, kind, *member)));
      break;
    }
    MapSet(r, &seen, *member, 1);
  }
  Release(r, seen);
}

static int ById(const void *a, const void *b, void *ids)
{
  const int64_t one = ((const int64_t *)ids)[*(const int *)a], other = ((const int64_t *)ids)[*(const int *)b];

  return (one > other) - (one < other);
}

static void Sort(Reader *r, Kind kind, Indices *list)
{
  size_t ordered = 1, count = 0;

  while (ordered < list->count && ById(&list->item[ordered - 1], &list->item[ordered], r->id[kind].item) < 0) ordered++;
  if (ordered >= list->count) return;
  qsort_r(list->item, list->count, sizeof *list->item, ById, r->id[kind].item);
  FOR_EACH (index, *list)
    if (!count || list->item[count - 1] != *index) list->item[count++] = *index;
  list->count = count;
}

Indices Sorted(Reader *r, Kind kind, const Indices *members)
{
  Indices list = {0};

  RESERVE(r, list, members->count);
  FOR_EACH (index, *members) PUSH(r, list, *index);
  Sort(r, kind, &list);
  return list;
}

Indices NodesOf(Reader *r, const Indices *elements)
{
  Indices nodes = {0};

  FOR_EACH (index, *elements) {
    const Element *element = &r->elements.item[*index];

    Spend(r, element->nodes);
    for (int j = element->first; j < element->first + element->nodes; j++)
      if (r->connectivity.item[j] >= 0) PUSH(r, nodes, (int)r->connectivity.item[j]);
  }
  Sort(r, NODES, &nodes);
  return nodes;
}

void SortSets(Reader *r)
{
  for (Kind kind = 0; kind < KINDS; kind++)
    FOR_EACH (entry, r->sets[kind].entries) {
      Set *set = entry->thing;

      if (!set->unsorted) Sort(r, kind, &set->members);
    }
}

/* Ids in the range that are not defined are left out. */
static void Generate(Reader *r, Set *set, Kind kind)
{
  const Scope   *scope = !r->scope->ids[kind].largest && SoleInstance(r) ? SoleInstance(r) : r->scope;
  const IdTable *table = &scope->ids[kind];
  const int      first = Id(r, 0), last = Id(r, 1), stride = Given(r, 2) ? Integer(r, 2) : 1;
  Indices        found = {0};

  FieldsAtMost(r, 3);
  if (last < first || stride < 1)
    Fail(r, "GENERATE needs a first id, a last one that is not lower, and a positive step");
  if ((last - first) / stride >= MAX_RANGE)
    Fail(r, "the range of GENERATE is too large: it has %d ids, and the limit is %d", (last - first) / stride + 1,
         MAX_RANGE);
  const size_t tries = first > table->largest ? 0 : (size_t)(PetscMin(last, table->largest) - first) / stride + 1;
  const bool   by_id = table->dense || tries <= MapCount(table->sparse);
  const size_t count = by_id ? tries : MapCount(table->sparse);
  Spend(r, count);
  uint64_t *defined = by_id ? NULL : MapKeys(r, table->sparse);
  for (size_t i = 0; i < count; i++) {
    const int id = by_id ? first + (int)i * stride : (int)defined[i];
    const int index = id >= first && id <= last && (id - first) % stride == 0 ? Lookup(scope, kind, id) : -1;

    if (index >= 0) PUSH(r, found, index);
  }
  Sort(r, kind, &found);
  SetAddAll(r, set, kind, &found);
  Release(r, found.item);
  Release(r, defined);
}

static void AddMember(Reader *r, Set *set, Kind kind, const char *text)
{
  int index;

  if (!FindId(r, kind, text, &index)) {
    const Set *other = FindSet(r, kind, text);

    SetAddAll(r, set, kind, &other->members);
    if (!set->missing) set->missing = other->missing, set->missing_place = other->missing_place;
  } else if (index >= 0) SetAdd(r, set, kind, index);
  else if (!set->missing) set->missing = Format(r, "%s", text), set->missing_place = r->place;
}

void ReadSet(Reader *r)
{
  const Kind  kind = r->card->keyword->variant;
  const bool  generate = Value(r->card, "GENERATE");
  const char *instance = Value(r->card, "INSTANCE");
  Set        *set = SetDefine(r, kind, Required(r, kind == NODES ? "NSET" : "ELSET"));

  set->unsorted |= Value(r->card, "UNSORTED") != NULL;
  if (instance && !(r->scope = DictionaryFind(&r->instances, instance)))
    Fail(r, "instance '%s' is not defined", instance);
  if (kind == NODES && Value(r->card, "ELSET")) {
    const Indices nodes = NodesOf(r, &NamedSet(r, ELEMENTS, Required(r, "ELSET"))->members);

    SetAddAll(r, set, kind, &nodes);
  }
  while (NextRow(r)) {
    if (generate) Generate(r, set, kind);
    for (size_t i = 0; i < r->fields.count && !generate; i++)
      if (Given(r, i)) AddMember(r, set, kind, Word(r, i));
  }
}

int NodeOfParameter(Reader *r, const char *key)
{
  const Set *set = Target(r, NODES, Required(r, key));

  if (set->members.count != 1) Fail(r, "%s must be one node, but set '%s' has %zu", key, set->name, set->members.count);
  return set->members.item[0];
}
