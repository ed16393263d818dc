/* *COUPLING, which *KINEMATIC or *DISTRIBUTING follows, and *DISTRIBUTING COUPLING. */
#include "deck/reader.h"

enum { TRANSLATIONS = 7 << 1, ROTATIONS = 7 << 4 };

void CheckFollowsCoupling(Reader *r)
{
  if (!r->card->previous || r->card->previous->keyword->read != ReadCoupling)
    Fail(r, "%s must follow a *COUPLING", r->card->title);
  SkipRows(r);
}

/* The degrees of freedom that the current card lists, as bits. Without a line they are all. */
static unsigned ListedDofs(Reader *r)
{
  unsigned dofs = 0;

  while (NextRow(r)) {
    const int first = Integer(r, 0), last = Given(r, 1) ? Integer(r, 1) : first;

    FieldsAtMost(r, 2);
    if (first < 1 || last < first || last > 6) Fail(r, "expected a first and a last degree of freedom, from 1 to 6");
    for (int dof = first; dof <= last; dof++) dofs |= 1U << dof;
  }
  return dofs ? dofs : TRANSLATIONS | ROTATIONS;
}

static void AddKinematic(Reader *r, int reference, unsigned dofs)
{
  const char        *name = Value(r->card, "ORIENTATION");
  const Orientation *orientation = name ? Resolve(r, &r->orientations, name) : NULL;
  const Indices      given = SurfaceNodes(r, Required(r, "SURFACE")), nodes = Completed(r, &given);
  const int          rotation = RotationNode(r, reference);
  const unsigned     all = r->dimension == 3 ? TRANSLATIONS : 3 << 1;

  if (name && !orientation) Fail(r, "orientation '%s' is not defined", name);
  if (!nodes.count) Fail(r, "surface '%s' is empty", Required(r, "SURFACE"));
  if (!(dofs & all)) Fail(r, "*KINEMATIC couples nothing; list some of the directions 1 to %d", r->dimension);
  FOR_EACH (node, nodes) {
    double axes[3][3];

    OrientationAxes((dofs & all) == all ? NULL : orientation, r->x.item + 3 * *node, axes);
    MakeExtraNode(r, *node, PHYSICS_SOLID);
    for (int d = 0; d < r->dimension && *node != reference; d++)
      if (dofs & 2U << d) Follow(r, *node, reference, rotation, axes[d], (dofs & all) != all);
  }
}

/* Without directions 4 to 6, the rotation is a node that the deck cannot name. */
static void AddDistributing(Reader *r, int reference, unsigned dofs)
{
  const Surface surface = SurfaceOfFaces(r, NeedFaces(r, Required(r, "SURFACE")));
  const int     rotation = dofs & ROTATIONS ? RotationNode(r, reference) : AddNode(r);
  Coupling      coupling = {{r->place, Keep(Format(r, "%s", Required(r, "SURFACE")))},
                            surface,
                            .node = r->id[NODES].item[reference],
                            .rotation = r->id[NODES].item[rotation]};

  if (r->abaqus && !(dofs & ROTATIONS) && r->roles.item[reference].rotation)
    LACK(r, "*DISTRIBUTING without rotations is not supported on a node that has them");
  r->roles.item[rotation].is_rotation = true;
  r->roles.item[reference].distributes = r->roles.item[rotation].distributes = true;
  MakeExtraNode(r, rotation, PHYSICS_SOLID);
  memcpy(coupling.x, r->x.item + 3 * reference, sizeof coupling.x);
  PUSH(r, r->assembly.couplings, coupling);
}

void ReadCoupling(Reader *r)
{
  const Use coupling = {r->card, r->scope};
  Card     *kind = r->card->next;
  const int reference = NodeOfParameter(r, "REFNODE");

  if (!kind || kind->keyword->read != CheckFollowsCoupling)
    Fail(r, "*KINEMATIC or *DISTRIBUTING must follow *COUPLING");
  if (r->roles.item[reference].is_rotation || r->roles.item[reference].is_inner)
    Fail(r, "%s is a ROT NODE or a bolt's, so it cannot be a REF NODE", Describe(r, NODES, reference));
  Enter(r, (Use){kind, r->scope});
  const unsigned dofs = ListedDofs(r);

  Enter(r, coupling);
  MakeExtraNode(r, reference, PHYSICS_SOLID);
  if (kind->keyword->variant) AddDistributing(r, reference, dofs);
  else AddKinematic(r, reference, dofs);
}

/* The element's node is the weighted mean of the others, and its loads act at their centre, wherever it lies itself. */
void ReadDistributingCoupling(Reader *r)
{
  const Set *set = NamedSet(r, ELEMENTS, Required(r, "ELSET"));
  double     total = 0, centre[3] = {0};
  LIST(Parent) shares = {0};

  if (set->members.count != 1 || r->elements.item[set->members.item[0]].type->discrete != DISCRETE_COUPLING)
    Fail(r, "*DISTRIBUTING COUPLING needs a set of one DCOUP3D element");
  const int reference = DiscreteNode(r, set->members.item[0], 0);

  r->elements.item[set->members.item[0]].property = r->card;
  while (NextRow(r)) {
    const double weight = Real(r, 1);
    const Set   *nodes = Target(r, NODES, Word(r, 0));

    FieldsAtMost(r, 2);
    if (weight < 0) Fail(r, "a weight must not be negative");
    FOR_EACH (node, nodes->members) {
      PUSH(r, shares, (Parent){*node, weight});
      PUSH(r, r->assembly.attached, *node);
      total += weight;
      for (int d = 0; d < 3; d++) centre[d] += weight * r->x.item[3 * *node + d];
    }
  }
  if (!(total > 0)) Fail(r, "*DISTRIBUTING COUPLING needs nodes with positive weights");
  for (int d = 0; d < 3 && !r->roles.item[reference].in_cell; d++) r->x.item[3 * reference + d] = centre[d] / total;
  for (int d = 0; d < r->dimension; d++) {
    const double direction[3] = {d == 0, d == 1, d == 2};

    AddMotion(r, reference, direction, 1);
    FOR_EACH (share, shares) AddMotion(r, share->node, direction, -share->weight / total);
    EndGroundedEquation(r, PHYSICS_SOLID);
  }
}
