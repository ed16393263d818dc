/* *EQUATION and *RIGID BODY. */
#include "deck/reader.h"

/* A term of *EQUATION. If it names a set, it stands for each of the set's nodes in turn. */
typedef struct {
  Place   place;
  int     node;
  Indices nodes; /* of a set */
  int     dof;
  double  coefficient;
} Term;

typedef LIST(Term) Terms;

static Term ReadTerm(Reader *r, size_t field)
{
  const Set *set = Target(r, NODES, Word(r, field));
  Term       term = {.place = r->place, .dof = DofOf(r, field + 1), .coefficient = Real(r, field + 2)};

  if (!set->members.count) Fail(r, "set '%s' is empty", set->name);
  term.node = set->members.item[0];
  if (set->members.count > 1) term.nodes = set->unsorted ? set->members : Sorted(r, NODES, &set->members);
  return term;
}

static void ReadTerms(Reader *r, Terms *terms)
{
  const int count = Integer(r, 0);

  if (r->fields.count > 1) Fail(r, "expected the number of an equation's terms alone on this line");
  if (count < 1 || count > MAX_TERMS)
    Fail(r, "an equation has from 1 term to the limit of %d, not %d", MAX_TERMS, count);
  for (terms->count = 0; terms->count < (size_t)count;) {
    if (!NextRow(r)) Fail(r, "the equation has %zu of its %d terms", terms->count, count);
    FieldsAtMost(r, 3 * (count - terms->count));
    for (size_t field = 0; field < r->fields.count; field += 3) {
      const Term term = ReadTerm(r, field);

      PUSH(r, *terms, term);
    }
  }
}

static void AddEquation(Reader *r, const Terms *terms, size_t member)
{
  const bool heat = terms->item[0].dof == DOF_TEMPERATURE;

  Spend(r, terms->count);
  FOR_EACH (term, *terms) {
    const int     node = term->nodes.count > 1 ? term->nodes.item[member] : term->node;
    const NodeDof freedom = NodeDofOf(r, node, term->dof);

    r->place = term->place;
    if ((term->dof == DOF_TEMPERATURE) != heat)
      LACK(r, "an equation between temperatures and displacements is not supported");
    if (freedom.dof > 3) Fail(r, "%s %s", Describe(r, NODES, node), WhyAbsent(r, freedom));
    /* A cell's node stays in the plane. But this one may have been meant as a third free number. */
    if (r->dimension == 2 && freedom.dof == 3 && !r->roles.item[freedom.node].in_cell &&
        !r->roles.item[freedom.node].is_rotation)
      LACK(r, "%s has only directions 1 and 2 in a 2D model; use a second node", Describe(r, NODES, node));
    AddDof(r, freedom, term->coefficient);
    if (r->refinement.levels) PUSH(r, r->assembly.attached, node);
  }
  EndGroundedEquation(r, heat ? PHYSICS_HEAT : PHYSICS_SOLID);
}

void ReadEquations(Reader *r)
{
  Terms terms = {0};

  while (NextRow(r)) {
    ReadTerms(r, &terms);
    const size_t members = PetscMax(terms.item[0].nodes.count, 1);
    FOR_EACH (term, terms) {
      r->place = term->place;
      if (term->nodes.count > 1 && term->nodes.count != members)
        Fail(r, "a set in an equation needs as many nodes as the first term, %zu, but has %zu", members,
             term->nodes.count);
    }
    for (size_t member = 0; member < members; member++) AddEquation(r, &terms, member);
  }
  Release(r, terms.item);
}

/* The node that a parameter of *RIGID BODY names. Without the parameter, a new one is made at the origin. */
static int BodyNode(Reader *r, const char *key)
{
  return Value(r->card, key) ? NodeOfParameter(r, key) : AddNode(r);
}

static Indices BodyNodes(Reader *r)
{
  static const char *const node_keys[] = {"NSET", "TIENSET", "PINNSET"};
  Indices                  nodes = {0};

  if (Value(r->card, "ELSET")) nodes = NodesOf(r, &NamedSet(r, ELEMENTS, Required(r, "ELSET"))->members);
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(node_keys); k++) {
    if (!Value(r->card, node_keys[k])) continue;
    const Set *set = NamedSet(r, NODES, Required(r, node_keys[k]));
    FOR_EACH (node, set->members) PUSH(r, nodes, *node);
  }
  if (!nodes.count) Fail(r, "*RIGID BODY needs an NSET or an ELSET that is not empty");
  nodes = Sorted(r, NODES, &nodes);
  return Completed(r, &nodes);
}

int RotationNode(Reader *r, int reference)
{
  if (!Value(r->card, "ROTNODE") && r->roles.item[reference].rotation) return r->roles.item[reference].rotation - 1;
  const int rotation = BodyNode(r, "ROTNODE");
  NodeRole *role = &r->roles.item[rotation];

  if (role->in_cell || rotation == reference || (role->extra && !role->is_rotation))
    Fail(r, "the ROT NODE must be a node of its own, but %s moves", Describe(r, NODES, rotation));
  role->is_rotation = true;
  MakeExtraNode(r, rotation, PHYSICS_SOLID);
  r->roles.item[reference].has_rot_node = rotation < r->nodes;
  if (rotation < r->nodes) return rotation;
  r->roles.item[reference].rotation = rotation + 1;
  role->transform = r->roles.item[reference].transform;
  memcpy(r->x.item + 3 * rotation, r->x.item + 3 * reference, 3 * sizeof *r->x.item);
  return rotation;
}

/* u = u(reference) + rotation x arm */
void Follow(Reader *r, int node, int reference, int rotation, const double axis[3], bool turns)
{
  double arm[3], lever[3];

  for (int d = 0; d < 3; d++) arm[d] = r->x.item[3 * node + d] - r->x.item[3 * reference + d];
  Cross(arm, axis, lever);
  AddMotion(r, node, axis, 1);
  AddMotion(r, reference, axis, -1);
  AddMotion(r, rotation, lever, -1);
  RecordLink(r, turns ? LINK_GUIDED : LINK_RIGID, axis, 3,
             (LinkNode[]){LinkNodeOf(r, node, LINK_POINT), LinkNodeOf(r, reference, LINK_POINT),
                          LinkNodeOf(r, rotation, LINK_TURN)});
  EndEquation(r, PHYSICS_SOLID);
}

void ReadRigidBody(Reader *r)
{
  Indices   nodes = BodyNodes(r);
  const int reference = BodyNode(r, "REFNODE"), rotation = RotationNode(r, reference);

  PUSH(r, nodes, reference);
  FOR_EACH (node, nodes) {
    if (r->roles.item[*node].is_rotation)
      Fail(r, "%s is a ROT NODE, so it cannot move with a body", Describe(r, NODES, *node));
    MakeExtraNode(r, *node, PHYSICS_SOLID);
    for (int d = 0; d < r->dimension && *node != reference; d++)
      Follow(r, *node, reference, rotation, (double[3]){d == 0, d == 1, d == 2}, false);
  }
}
