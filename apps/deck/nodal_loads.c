/* What steps give node by node: supports, forces, heat flows and temperatures. */
#include "deck/reader.h"

static const FamilyName support_family[PHYSICS_COUNT] = {
    [PHYSICS_SOLID] = FAMILY_DISPLACEMENTS, [PHYSICS_HEAT] = FAMILY_PRESCRIBED_TEMPERATURES};
static const FamilyName load_family[PHYSICS_COUNT] = {[PHYSICS_SOLID] = FAMILY_FORCES, [PHYSICS_HEAT] = FAMILY_FLOWS};

static const struct {
  const char *name, *dofs;
} named_supports[] = {{"ENCASTRE", "123456"}, {"PINNED", "123"}, {"XSYMM", "156"},  {"YSYMM", "246"},
                      {"ZSYMM", "345"},       {"XASYMM", "234"}, {"YASYMM", "135"}, {"ZASYMM", "126"}};

static uint64_t KeyOf(NodeDof freedom)
{
  return (uint64_t)freedom.node * DOFS + freedom.dof;
}

static NodeDof NodeDofOfKey(uint64_t key)
{
  return (NodeDof){(int)(key / DOFS), (int)(key % DOFS)};
}

/* The degrees of freedom that a line of *BOUNDARY names, as bits. */
static unsigned PrescribedDofs(Reader *r)
{
  const char *word = Word(r, 1);
  unsigned    dofs = 0;

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(named_supports); k++) {
    if (strcmp(word, named_supports[k].name) != 0) continue;
    FieldsAtMost(r, 2);
    for (const char *dof = named_supports[k].dofs; *dof; dof++) dofs |= 1U << (*dof - '0');
    return dofs;
  }
  const int first = Integer(r, 1), last = Given(r, 2) ? Integer(r, 2) : first;
  if (Given(r, 2) && !(DofOf(r, 1) == DOF_TEMPERATURE && DofOf(r, 2) == DOF_TEMPERATURE) && last < first)
    Fail(r, "the last degree of freedom, %d, is below the first; the value belongs in the fourth field", last);
  dofs = 1U << DofOf(r, 1) | 1U << DofOf(r, Given(r, 2) ? 2 : 1);
  for (int dof = first; dof < PetscMin(last, DOFS) && DofOf(r, 1) + DofOf(r, 2) > 0; dof++) dofs |= 1U << dof;
  return dofs;
}

/* The number, from 1, of the name under which a set's reaction is reported. Lines that name no set share one. */
static int ReactionOf(Reader *r, const Set *set)
{
  Dictionary *reactions = &r->history.reactions;
  const char *name = set->name ? set->name : "single nodes";
  int        *number = DictionaryFind(reactions, name);

  if (number) return *number;
  number = DictionaryAdd(r, reactions, name, NEW(r, int, 1));
  return *number = (int)reactions->entries.count;
}

/* Degrees of freedom that the model lacks are passed over, as in "all nodes, 1 to 6", unless a value would be lost
 * whole. */
static void ReadSupport(Reader *r, Timing timing, bool frozen)
{
  const unsigned dofs = PrescribedDofs(r);
  const double   value = frozen ? 0 : RealOr(r, 3, 0);
  const Set     *set = Target(r, NODES, Word(r, 0));
  const int      reaction = ReactionOf(r, set);
  NodeDof        absent = {-1, 0};
  bool           applied = false;

  FieldsAtMost(r, 4);
  if (!set->members.count && value != 0) Fail(r, "this value would be lost: set '%s' is empty", set->name);
  if (!set->members.count) Note(r, Format(r, "set '%s' is empty, so it holds nothing", set->name));
  FOR_EACH (node, set->members)
    for (int dof = 0; dof < DOFS; dof++) {
      if (!(dofs & 1U << dof)) continue;
      const NodeDof freedom = NodeDofOf(r, *node, dof);
      if (WhyAbsent(r, freedom)) {
        if (r->roles.item[*node].has_rot_node && dof > 3)
          Note(r, "directions 4 to 6 of a REF NODE are not held, as in CalculiX; hold its ROT NODE instead");
        absent = (NodeDof){*node, dof};
        continue;
      }
      Entry *entry =
          FamilyPut(r, support_family[dof ? PHYSICS_SOLID : PHYSICS_HEAT], KeyOf(freedom), value, timing, LAST_WINS);
      if (r->roles.item[freedom.node].distributes && !r->abaqus)
        Note(r, "this holds the mean motion of a *DISTRIBUTING surface, as in Abaqus; CalculiX 2.20 would ignore it");
      if (!entry->tag) entry->tag = reaction;
      entry->frozen = frozen;
      applied = true;
    }
  if (!applied && value != 0 && absent.node >= 0)
    Fail(r, "this value would be lost: %s %s", Describe(r, NODES, absent.node),
         WhyAbsent(r, NodeDofOf(r, absent.node, absent.dof)));
  if (dofs == 1U << DOF_TEMPERATURE && !StepFollows(r, PHYSICS_HEAT))
    Note(r, "a held temperature has no effect on static steps; give those a *TEMPERATURE");
}

void ReadBoundary(Reader *r)
{
  const Timing timing = TimingOf(r, "AMPLITUDE", "TIMEDELAY");

  for (Physics physics = 0; physics < PHYSICS_COUNT; physics++) FamilyOpen(r, support_family[physics]);
  while (NextRow(r)) ReadSupport(r, timing, Value(r->card, "FIXED"));
}

void ReadPointLoad(Reader *r)
{
  const Physics physics = r->card->keyword->variant;
  const Timing  timing = TimingOf(r, "AMPLITUDE", "TIMEDELAY");

  FamilyOpen(r, load_family[physics]);
  if (!IsApplied(r, physics)) return;
  while (NextRow(r)) {
    FieldsAtMost(r, 3);
    const int    dof = physics == PHYSICS_HEAT && !Given(r, 1) ? DOF_TEMPERATURE : DofOf(r, 1);
    const double value = Real(r, 2);
    const Set   *set = Target(r, NODES, Word(r, 0));

    if ((dof == DOF_TEMPERATURE) != (physics == PHYSICS_HEAT))
      Fail(r, "%s needs the degree of freedom %s", r->card->title, physics == PHYSICS_HEAT ? "11" : "1 to 6");
    if (!set->members.count && value != 0) Fail(r, "this load would be lost: set '%s' is empty", set->name);
    if (value != 0) NoteRepeats(r, set, NODES);
    FOR_EACH (node, set->members) {
      const NodeDof freedom = NodeDofOf(r, *node, dof);
      const char   *absent = WhyAbsent(r, freedom);

      if (!absent) FamilyPut(r, load_family[physics], KeyOf(freedom), value, timing, ADDS_IN_STEP);
      else if (value != 0) Fail(r, "this load would be lost: %s %s", Describe(r, NODES, *node), absent);
    }
  }
}

/* Further values would be gradients through shells and beams. */
static double TemperatureOfRow(Reader *r)
{
  FieldsAtMost(r, RealOr(r, 2, 0) == 0 && RealOr(r, 3, 0) == 0 ? 4 : 2);
  return Real(r, 1);
}

void ReadTemperature(Reader *r)
{
  const Timing timing = TimingOf(r, "AMPLITUDE", "TIMEDELAY");

  r->history.reset_temperatures |= FamilyOpen(r, FAMILY_TEMPERATURES);
  if (r->card->count && r->steps.item[r->history.step - 1].physics != PHYSICS_SOLID)
    Fail(r, "*TEMPERATURE is for static steps; a heat step holds temperatures with *BOUNDARY, degree of freedom 11");
  if (r->card->count && r->history.procedure == PROCEDURE_FREQUENCY)
    Fail(r, "*TEMPERATURE has no effect on *FREQUENCY; put it in a static step, and give this one PERTURBATION");
  while (NextRow(r)) {
    const double value = TemperatureOfRow(r);
    const Set   *set = Target(r, NODES, Word(r, 0));

    if (!set->members.count) Fail(r, "this temperature would be lost: set '%s' is empty", set->name);
    FOR_EACH (node, set->members)
      if (r->roles.item[*node].in_cell) FamilyPut(r, FAMILY_TEMPERATURES, *node, value, timing, LAST_WINS);
  }
}

static void ReadInitialVelocities(Reader *r)
{
  if (!MayHave(r, FOR_MOTION)) SkipRows(r);
  while (NextRow(r)) {
    FieldsAtMost(r, 3);
    const int    dof = DofOf(r, 1);
    const double value = Real(r, 2);
    const Set   *set = Target(r, NODES, Word(r, 0));
    bool         applied = false;

    SPEND_ON(r, set->members.count, NodeValue);
    FOR_EACH (node, set->members) {
      if (dof < 1 || dof > r->dimension || r->roles.item[*node].is_rotation || r->roles.item[*node].is_bolt ||
          WhyAbsent(r, (NodeDof){*node, dof}))
        continue;
      PUSH(r, r->initial_velocity, (NodeValue){*node, dof, value});
      applied = true;
    }
    if (!applied && value != 0)
      Fail(r, "this velocity would be lost; give it to the nodes of elements, in the directions 1 to %d", r->dimension);
  }
}

static double *NoValues(Reader *r)
{
  double *value = NEW(r, double, r->nodes);

  for (int node = 0; node < r->nodes; node++) value[node] = NAN;
  return value;
}

static void InheritVelocities(Reader *r, int dof)
{
  double *value = NoValues(r);

  FOR_EACH (given, r->initial_velocity)
    if (given->component == dof) value[given->node] = given->value;
  InheritValues(r, value, NULL);
  for (int node = r->refinement.given; node < r->nodes; node++)
    if (!isnan(value[node])) PUSH(r, r->initial_velocity, (NodeValue){node, dof, value[node]});
  Release(r, value);
}

/* The last value of a direction counts. */
NodeValues ListInitialVelocities(Reader *r)
{
  Map seen = NULL;
  LIST(NodeValue) values = {0};

  for (int dof = 1; dof <= r->dimension && r->nodes > r->refinement.given; dof++) InheritVelocities(r, dof);
  for (size_t k = r->initial_velocity.count; k-- > 0;) {
    const NodeValue given = r->initial_velocity.item[k];
    const NodeDof   freedom = {(int)given.node, given.component};
    CofemTerm       term[3];

    if (MapGet(seen, KeyOf(freedom))) continue;
    MapSet(r, &seen, KeyOf(freedom), 1);
    for (int t = Unknowns(r, freedom, given.value, term) - 1; t >= 0; t--)
      PUSH(r, values, (NodeValue){term[t].node, term[t].component, term[t].coefficient});
  }
  Release(r, seen);
  return WithLumpVelocities(r, (NodeValues){values.count, values.item});
}

/* [nodes], with `otherwise` where there is none. */
static double *InitialTemperatures(Reader *r, double otherwise)
{
  double *value = NEW(r, double, r->nodes);

  for (int node = 0; node < r->nodes; node++)
    value[node] = r->initial_entry && r->initial_entry[node]
                      ? r->initial_temperature.item[r->initial_entry[node] - 1].value
                      : otherwise;
  return value;
}

void InheritInitialTemperatures(Reader *r)
{
  if (!r->initial_entry || r->nodes == r->refinement.given) return;
  double *value = InitialTemperatures(r, NAN);

  InheritValues(r, value, NULL);
  for (int node = r->refinement.given; node < r->nodes; node++) {
    if (isnan(value[node])) continue;
    PUSH(r, r->initial_temperature, (NodeValue){r->id[NODES].item[node], 0, value[node]});
    r->initial_entry[node] = (int)r->initial_temperature.count;
  }
  Release(r, value);
}

void ReadInitialConditions(Reader *r)
{
  if (strcmp(Required(r, "TYPE"), "TEMPERATURE") != 0) ReadInitialVelocities(r);
  else if (!r->initial_entry) r->initial_entry = NEW(r, int, r->nodes);
  while (NextRow(r)) {
    const double value = TemperatureOfRow(r);
    const Set   *set = Target(r, NODES, Word(r, 0));

    FOR_EACH (node, set->members) {
      if (!r->roles.item[*node].in_cell) continue;
      if (!r->initial_entry[*node]) {
        PUSH(r, r->initial_temperature, (NodeValue){.node = r->id[NODES].item[*node]});
        r->initial_entry[*node] = (int)r->initial_temperature.count;
      }
      r->initial_temperature.item[r->initial_entry[*node] - 1].value = value;
    }
  }
}

static NodeSupport NodeSupportOf(Reader *r, const Entry *entry)
{
  const NodeDof   freedom = NodeDofOfKey(entry->key);
  const CofemTerm unknown = PrescribedUnknown(r, freedom);
  const Course    course = EntryCourse(r, entry);
  NodeSupport     support = {{unknown.node, unknown.component, course.fixed + course.scaled},
                             entry->frozen && !r->history.modes.preloaded,
                             course.amplitude};

  /* What the preload has prescribed is not scaled again. */
  if (r->history.modes.preloaded && (entry->frozen || entry->step < r->history.step)) support.at.value = 0;
  return support;
}

/* One support for each set that the *BOUNDARY lines name. An entry's tag is the number of that name. */
static void ListSupports(Reader *r, const Family *family, StepLists *lists)
{
  Map          numbers = NULL; /* from a tag to the index of its support, plus one */
  NodeSupport *unused = Keep(NEW(r, NodeSupport, family->entries.count));
  LIST(Support) supports = {0};

  SPEND_ON(r, family->entries.count, NodeSupport);
  RESERVE(r, supports, 1);
  FOR_EACH (entry, family->entries) {
    if (!MapGet(numbers, entry->tag)) {
      SPEND_ON(r, 1, Support);
      PUSH(r, supports, (Support){.name.text = Keep(r->history.reactions.entries.item[entry->tag - 1].name)});
      MapSet(r, &numbers, entry->tag, supports.count);
    }
    supports.item[MapGet(numbers, entry->tag) - 1].nodes++;
  }
  FOR_EACH (support, supports) {
    support->node = unused;
    unused += support->nodes;
    support->nodes = 0;
  }
  FOR_EACH (entry, family->entries) {
    Support *support = &supports.item[MapGet(numbers, entry->tag) - 1];

    support->node[support->nodes++] = NodeSupportOf(r, entry);
  }
  lists->supports = (int)supports.count;
  lists->support = Keep(supports.item);
  Release(r, numbers);
}

static Load OnNodes(const Reader *r, LoadKind kind, NodeValues values)
{
  return (Load){r->place, kind, ON_NODES, .members = values.count, .node = values.item, .factor = 1};
}

/* The nodal loads that have one amplitude, or none. */
typedef struct {
  const Amplitude *amplitude;
  LIST(NodeValue) values;
} Share;

typedef struct {
  Map numbers; /* from an amplitude's address to the index of its share, plus one */
  LIST(Share) shares;
} Shares;

static void AddToShare(Reader *r, Shares *all, const Amplitude *amplitude, NodeDof freedom, double value)
{
  CofemTerm term[3];
  const int count = Unknowns(r, freedom, value, term);

  if (!all->shares.item || !MapGet(all->numbers, (uintptr_t)amplitude)) {
    PUSH(r, all->shares, (Share){.amplitude = amplitude});
    MapSet(r, &all->numbers, (uintptr_t)amplitude, all->shares.count);
  }
  Share *share = &all->shares.item[MapGet(all->numbers, (uintptr_t)amplitude) - 1];

  for (int k = 0; k < count; k++)
    PUSH(r, share->values, (NodeValue){term[k].node, term[k].component, term[k].coefficient});
}

static void ListShares(Reader *r, Shares *all, LoadKind kind, Loads *loads)
{
  FOR_EACH (share, all->shares) {
    Load load = OnNodes(r, kind, (NodeValues){share->values.count, Keep(share->values.item)});

    load.amplitude = share->amplitude;
    if (load.members) PUSH(r, *loads, load);
  }
  Release(r, all->numbers);
  Release(r, all->shares.item);
}

static void CheckLoadsApart(Reader *r, const Family *family)
{
  Indices nodes = {0};

  FOR_EACH (entry, family->entries)
    if (entry->fixed != 0 || entry->scaled != 0) PUSH(r, nodes, NodeDofOfKey(entry->key).node);
  CheckApart(r, &nodes, "point loads");
  Release(r, nodes.item);
}

static void ListLoads(Reader *r, Physics physics, const Family *family, Loads *loads)
{
  Shares all = {0};

  if (r->refinement.levels) CheckLoadsApart(r, family);
  SPEND_ON(r, family->entries.count, NodeValue);
  FOR_EACH (entry, family->entries) {
    const Course course = (physics == PHYSICS_SOLID ? EntryRamp : EntryCourse)(r, entry);

    if (!course.amplitude || course.fixed != 0) AddToShare(r, &all, NULL, NodeDofOfKey(entry->key), course.fixed);
    if (course.amplitude) AddToShare(r, &all, course.amplitude, NodeDofOfKey(entry->key), course.scaled);
  }
  loads->count = 0;
  ListShares(r, &all, LOAD_NODAL, loads);
}

/* After a heat step, the nodes without a value have its results, which are not known here. */
static double *InheritTemperatures(Reader *r, const Family *family)
{
  double *value = NoValues(r), *otherwise = r->history.heated ? NoValues(r) : InitialTemperatures(r, 0);

  FOR_EACH (entry, family->entries) value[entry->key] = EntryValue(r, entry);
  for (int node = 0; r->refinement.levels && r->history.heated && family->entries.count && node < r->refinement.given;
       node++)
    if (r->roles.item[node].in_cell && isnan(value[node]))
      Fail(r, "this deck cannot be refined: after a heat step, *TEMPERATURE must be for all nodes");
  InheritValues(r, value, otherwise);
  Release(r, otherwise);
  return value;
}

/* The model keeps temperatures from step to step, so only those that this step may change are listed. */
static NodeValues ListTemperatures(Reader *r, const Family *family)
{
  LIST(NodeValue) temperatures = {0};

  SPEND_ON(r, family->entries.count, NodeValue);
  FOR_EACH (entry, family->entries) {
    if (EntryCourse(r, entry).amplitude && (!r->deck->model.nonlinear || r->refinement.levels))
      LACK(r, "a *TEMPERATURE with an amplitude is not supported in a linear dynamic step, or with --refine");
    if (entry->step == r->history.step || (entry->timing.amplitude && !ProcedureHasModes(r->history.procedure)))
      PUSH(r, temperatures, (NodeValue){r->id[NODES].item[entry->key], 0, EntryValue(r, entry)});
  }
  double *inherited = temperatures.count && r->nodes > r->refinement.given ? InheritTemperatures(r, family) : NULL;

  for (int node = r->refinement.given; inherited && node < r->nodes; node++)
    if (!isnan(inherited[node])) PUSH(r, temperatures, (NodeValue){r->id[NODES].item[node], 0, inherited[node]});
  Release(r, inherited);
  return (NodeValues){temperatures.count, Keep(temperatures.item)};
}

/* Those that have an amplitude are listed again, with it. */
static void ListCourses(Reader *r, const Family *family, Loads *loads)
{
  Shares all = {0};

  FOR_EACH (entry, family->entries) {
    const Course course = EntryCourse(r, entry);

    if (course.amplitude)
      AddToShare(r, &all, course.amplitude, (NodeDof){(int)entry->key, DOF_TEMPERATURE}, course.scaled);
  }
  ListShares(r, &all, LOAD_TEMPERATURE, loads);
}

void ListNodalLoads(Reader *r, Physics physics, StepLists *lists)
{
  const Family *family = r->history.family;

  if (FamilyChanged(r, support_family[physics]) || !lists->support || r->history.modes.preloaded) {
    const Family refined = r->refinement.levels ? InheritSupports(r, &family[support_family[physics]]) : (Family){0};

    ListSupports(r, r->refinement.levels ? &refined : &family[support_family[physics]], lists);
    Release(r, refined.map);
    Release(r, refined.entries.item);
  }
  r->history.heated = physics == PHYSICS_HEAT || (r->history.heated && !(r->history.reset_temperatures));
  if (FamilyChanged(r, load_family[physics])) ListLoads(r, physics, &family[load_family[physics]], &lists->on_nodes);
  lists->temperatures.count = 0;
  if (physics == PHYSICS_HEAT) FamilyClear(r, FAMILY_TEMPERATURES);
  if (physics == PHYSICS_HEAT || !FamilyChanged(r, FAMILY_TEMPERATURES)) return;
  const Load at_end = OnNodes(r, LOAD_TEMPERATURE, ListTemperatures(r, &family[FAMILY_TEMPERATURES]));

  if (at_end.members) PUSH(r, lists->temperatures, at_end);
  ListCourses(r, &family[FAMILY_TEMPERATURES], &lists->temperatures);
}
