/* Springs, dashpots and point masses. Each sits on an extra node, which equations make its elongation or its motion. */
#include "deck/reader.h"

/* A taut tether is as stiff as this many cubes of its length. */
static const double TETHER_STIFFNESS = 100;

static const char *const titles[] = {[DISCRETE_SPRING] = "*SPRING",
                                     [DISCRETE_DASHPOT] = "*DASHPOT",
                                     [DISCRETE_MASS] = "*MASS",
                                     [DISCRETE_COUPLING] = "*DISTRIBUTING COUPLING"};

typedef struct {
  int                dof[2];
  const Orientation *orientation;
  double             value;
} Property;

int DiscreteNode(Reader *r, int element, int which)
{
  const Element *own = &r->elements.item[element];
  const int      node = (int)r->connectivity.item[own->first + which];

  if (node >= 0) return node;
  r->place = own->place;
  Fail(r, "%s lists node %d, which is not defined", Describe(r, ELEMENTS, element), -1 - node);
}

/* Empty lines are dropped, so the type tells whether the first has directions. */
static Property ReadProperty(Reader *r, const ElementType *type)
{
  const char *name = Value(r->card, "ORIENTATION");
  Property    property = {.orientation = name ? Resolve(r, &r->orientations, name) : NULL};

  if (name && !property.orientation) Fail(r, "orientation '%s' is not defined", name);
  r->row = 0;
  NeedRow(r);
  if (type->has_directions) {
    FieldsAtMost(r, 2);
    for (int k = 0; k < type->nodes; k++) property.dof[k] = Integer(r, k);
    for (int k = 0; k < type->nodes; k++)
      if (property.dof[k] < 1 || property.dof[k] > 6)
        Fail(r, "a %s needs a direction from 1 to 6 for each node", type->name);
    NeedRow(r);
  }
  FieldsAtMost(r, type->discrete == DISCRETE_MASS ? 1 : 3);
  CheckComma(r, 0, r->fields.count > 1 && (CommaIsLoneTight(Fields(r), 0) || CommaMayGroup(Fields(r), 0)));
  property.value = Real(r, 0);
  if (property.value < 0) LACK(r, "a negative value of %s is not supported", r->card->title);
  if (NextRow(r))
    LACK(r, "%s is not supported with more than one value, as over temperature or frequency", r->card->title);
  return property;
}

static void AddEnd(Reader *r, int node, int dof, const Orientation *orientation, double sign)
{
  const NodeDof freedom = NodeDofOf(r, node, dof);
  double        axes[3][3];

  if (freedom.dof > 3) Fail(r, "%s %s", Describe(r, NODES, node), WhyAbsent(r, freedom));
  OrientationAxes(orientation, r->x.item + 3 * node, axes);
  AddMotion(r, freedom.node, axes[freedom.dof - 1], sign);
}

static void AddElongation(Reader *r, int element, int lump, const Property *property)
{
  const ElementType *type = r->elements.item[element].type;
  const int          end[2] = {DiscreteNode(r, element, 0), DiscreteNode(r, element, type->nodes - 1)};
  double             axis[3];

  r->roles.item[lump].is_inner = true;
  AddTerms(r, PHYSICS_SOLID, 1, &(CofemTerm){r->id[NODES].item[lump], 0, 1});
  for (int d = 0; d < 3; d++) axis[d] = r->x.item[3 * end[1] + d] - r->x.item[3 * end[0] + d];
  if (!type->has_directions && !isnormal(Normalize(axis)))
    Fail(r, "%s has no direction, as its nodes coincide; use a type that names directions",
         Describe(r, ELEMENTS, element));
  for (int k = 0; k < PetscMin(type->nodes, 2); k++) {
    if (type->has_directions) AddEnd(r, end[k], property->dof[k], property->orientation, k ? -1 : 1);
    else AddMotion(r, end[k], axis, k ? -1 : 1);
    r->roles.item[end[k]].in_line |= type->nodes == 2;
  }
  if (!type->has_directions)
    RecordLink(r, LINK_DISTANCE, axis, 3,
               (LinkNode[]){LinkNodeOf(r, end[0], LINK_POINT), LinkNodeOf(r, end[1], LINK_POINT),
                            LinkNodeOf(r, lump, LINK_SCALAR)});
  EndGroundedEquation(r, PHYSICS_SOLID);
  if (type->nodes == 2)
    PUSH(r, r->assembly.lines,
         (LineElement){r->id[ELEMENTS].item[element], {r->id[NODES].item[end[0]], r->id[NODES].item[end[1]]}});
}

static void AddMass(Reader *r, int element, int lump)
{
  const int node = DiscreteNode(r, element, 0);

  memcpy(r->x.item + 3 * lump, r->x.item + 3 * node, 3 * sizeof *r->x.item);
  for (int d = 0; d < r->dimension; d++) {
    const double direction[3] = {d == 0, d == 1, d == 2};

    AddMotion(r, lump, direction, 1);
    AddMotion(r, node, direction, -1);
    EndEquation(r, PHYSICS_SOLID);
  }
}

/* Its equations are to follow. */
static Lump BeginLump(Reader *r, int node)
{
  const Equations *equations = &r->equations[PHYSICS_SOLID];

  EndEquation(r, PHYSICS_SOLID);
  MakeExtraNode(r, node, PHYSICS_SOLID);
  return (Lump){(int)equations->extra.count - 1, equations->start.count - 1, .equations = 0};
}

void AddTether(Reader *r, int first, int second, double length)
{
  const int node = AddNode(r);
  Lump      lump = BeginLump(r, node);

  r->roles.item[node].is_inner = true;
  AddTerms(r, PHYSICS_SOLID, 1, &(CofemTerm){r->id[NODES].item[node], 0, 1});
  RecordLink(r, LINK_TETHER, (double[3]){length}, 3,
             (LinkNode[]){LinkNodeOf(r, first, LINK_POINT), LinkNodeOf(r, second, LINK_POINT),
                          LinkNodeOf(r, node, LINK_SCALAR)});
  EndEquation(r, PHYSICS_SOLID);
  lump.stiffness = TETHER_STIFFNESS * FirstModulus(r) * length;
  PUSH(r, r->assembly.lumps, lump);
  PUSH(r, r->assembly.attached, first);
  PUSH(r, r->assembly.attached, second);
}

static void AddLump(Reader *r, int element, const Property *property)
{
  const Equations *equations = &r->equations[PHYSICS_SOLID];
  const Discrete   kind = r->elements.item[element].type->discrete;
  const int        node = AddNode(r);
  Lump             lump = BeginLump(r, node);

  lump.element = r->id[ELEMENTS].item[element];
  *(kind == DISCRETE_SPRING    ? &lump.stiffness
    : kind == DISCRETE_DASHPOT ? &lump.damping
                               : &lump.mass) = property->value;
  if (kind == DISCRETE_MASS) AddMass(r, element, node);
  else AddElongation(r, element, node, property);
  lump.equations = equations->start.count - 1 - lump.first;
  PUSH(r, r->assembly.lumps, lump);
  for (int k = 0; k < r->elements.item[element].nodes; k++) PUSH(r, r->assembly.attached, DiscreteNode(r, element, k));
}

void ReadLumps(Reader *r)
{
  const Set         *set = NamedSet(r, ELEMENTS, Required(r, "ELSET"));
  const ElementType *type = NULL;
  Property           property = {0};

  if (!set->members.count) Fail(r, "this %s would be lost: set '%s' is empty", r->card->title, set->name);
  if (r->deck->model.material->plane.value == PLANE_AXISYMMETRIC && !r->abaqus)
    Note(r,
         "springs, dashpots and masses are for the whole ring, where CalculiX 2.20 takes a spring for 2 degrees of it");
  FOR_EACH (index, set->members) {
    Element *element = &r->elements.item[*index];

    if ((int)element->type->discrete != r->card->keyword->variant)
      Fail(r, "%s is a %s, which takes no %s", Describe(r, ELEMENTS, *index), element->type->name, r->card->title);
    if (element->property == r->card) continue;
    if (element->property)
      Fail(r, "%s already has the %s of line %d", Describe(r, ELEMENTS, *index), r->card->title,
           element->property->place.line);
    if (element->type != type) property = ReadProperty(r, type = element->type);
    element->property = r->card;
    AddLump(r, *index, &property);
  }
}

void CheckLumps(Reader *r)
{
  FOR_EACH (element, r->elements) {
    const Discrete kind = element->type->discrete;

    if (!kind || element->property || !(r->physics & FOR_SOLID)) continue;
    r->place = element->place;
    Fail(r, "%s is a %s, but is in the set of no %s", Describe(r, ELEMENTS, (int)(element - r->elements.item)),
         element->type->name, titles[kind]);
  }
}

NodeValues WithLumpVelocities(Reader *r, NodeValues velocities)
{
  const Equations *equations = &r->equations[PHYSICS_SOLID];
  Map              numbers = NULL; /* from an unknown to its index, plus one */
  LIST(NodeValue) all = {0};

  RESERVE(r, all, velocities.count);
  for (size_t i = 0; i < velocities.count; i++) {
    const NodeValue given = velocities.item[i];
    const uint64_t  key = 3 * (uint64_t)given.node + given.component;

    if (!MapGet(numbers, key)) PUSH(r, all, (NodeValue){given.node, given.component, 0});
    if (!MapGet(numbers, key)) MapSet(r, &numbers, key, all.count);
    all.item[MapGet(numbers, key) - 1].value += given.value;
  }
  FOR_EACH (lump, r->assembly.lumps)
    for (size_t e = lump->first; velocities.count && e < lump->first + lump->equations; e++) {
      const CofemTerm *first = equations->term.item + equations->start.item[e];
      NodeValue        own = {first->node, first->component, 0};

      for (const CofemTerm *term = first + 1; term < equations->term.item + equations->start.item[e + 1]; term++) {
        const size_t number = MapGet(numbers, 3 * (uint64_t)term->node + term->component);

        if (number) own.value -= term->coefficient * all.item[number - 1].value;
      }
      PUSH(r, all, own);
    }
  return (NodeValues){all.count, Keep(all.item)};
}

void FinishLumps(Reader *r, ExtraNode *extra)
{
  CofemConstraints *constraints = &r->deck->model.constraints[PHYSICS_SOLID];
  const size_t      count = 3 * (size_t)constraints->extra_nodes; /* room for any dimension */

  if (!r->assembly.lumps.count) return;
  double *stiffness = Keep(NEW(r, double, count)), *damping = Keep(NEW(r, double, count)),
         *mass = Keep(NEW(r, double, count));

  FOR_EACH (lump, r->assembly.lumps) {
    const size_t first = (size_t)lump->extra * r->dimension;

    stiffness[first] = lump->stiffness;
    damping[first] = lump->damping;
    for (int d = 0; d < r->dimension; d++) mass[first + d] = lump->mass;
    extra[lump->extra].element = lump->element;
  }
  constraints->stiffness = stiffness, constraints->damping = damping, constraints->mass = mass;
}
