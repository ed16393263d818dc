/* From the degrees of freedom that a deck names to the model's unknowns, and equations between those.
 *
 * The unknowns are in x, y and z. A load along a transformed direction is split among them. A support along one holds
 * an extra node, the auxiliary node, which an equation makes equal to the motion in that direction. */
#include "deck/reader.h"

static Physics PhysicsOf(NodeDof freedom)
{
  return freedom.dof == DOF_TEMPERATURE ? PHYSICS_HEAT : PHYSICS_SOLID;
}

int DofOf(Reader *r, size_t field)
{
  const int dof = Integer(r, field);

  if (dof == 11) return DOF_TEMPERATURE;
  if (dof < 0 || dof >= DOFS) Fail(r, "degree of freedom %d is not supported; use 1 to 6, or 11 for temperature", dof);
  return dof;
}

NodeDof NodeDofOf(const Reader *r, int node, int dof)
{
  const int rotation = r->roles.item[node].rotation;

  return dof > 3 && rotation ? (NodeDof){rotation - 1, dof - 3} : (NodeDof){node, dof};
}

const char *WhyAbsent(const Reader *r, NodeDof freedom)
{
  const NodeRole *role = &r->roles.item[freedom.node];

  if (role->is_bolt && freedom.dof != 1) return "is a bolt's, and has only direction 1";
  if (freedom.dof > 3 && role->has_rot_node) return "has no rotations; they are directions 1 to 3 of its ROT NODE";
  if (freedom.dof > 3) return "has no rotations; apply moments and rotations through a *RIGID BODY or a *COUPLING";
  if (!role->in_cell && !(role->extra & 1 << PhysicsOf(freedom)))
    return "is in no element that has a section, and in no constraint";
  if (r->dimension == 2 && freedom.dof != DOF_TEMPERATURE && (freedom.dof == 3) != role->is_rotation)
    return "moves only in the plane of x and y";
  return NULL;
}

/* In 2D a rotation is its node's first unknown. */
static int ComponentOf(const Reader *r, int node, int direction)
{
  if (r->dimension == 3) return direction;
  if (r->roles.item[node].is_rotation) return direction == 2 ? 0 : -1;
  return direction < 2 ? direction : -1;
}

static int GlobalUnknown(const Reader *r, int node, int direction, double weight, CofemTerm *term)
{
  const int component = ComponentOf(r, node, direction);

  if (component < 0 || weight == 0) return 0;
  *term = (CofemTerm){r->id[NODES].item[node], component, weight};
  return 1;
}

int Unknowns(const Reader *r, NodeDof freedom, double weight, CofemTerm term[3])
{
  double axes[3][3];
  int    count = 0;

  if (freedom.dof == DOF_TEMPERATURE) {
    term[0] = (CofemTerm){r->id[NODES].item[freedom.node], 0, weight};
    return weight != 0;
  }
  NodeDirections(r, freedom.node, axes);
  for (int d = 0; d < 3; d++) {
    const double cosine = axes[freedom.dof - 1][d];

    /* What rounding leaves of a right angle must not become the unknown that an equation determines. */
    if (fabs(cosine) > 1e-14) count += GlobalUnknown(r, freedom.node, d, weight * cosine, term + count);
  }
  return count;
}

void MakeExtraNode(Reader *r, int node, Physics physics)
{
  NodeRole *role = &r->roles.item[node];

  if (role->in_cell || role->extra & 1 << physics) return;
  role->extra |= 1 << physics;
  PUSH(r, r->equations[physics].extra, node);
}

void AddTerms(Reader *r, Physics physics, int count, const CofemTerm *term)
{
  SPEND_ON(r, count, CofemTerm);
  if (r->equations[physics].term.count + count > MAX_ALL_TERMS + r->equations[physics].ground_terms)
    Fail(r, "the deck's equations have more terms than the limit of %d", MAX_ALL_TERMS);
  for (int k = 0; k < count; k++) {
    if (!isfinite(term[k].coefficient)) Fail(r, "a coefficient is beyond the range of floating-point numbers");
    PUSH(r, r->equations[physics].term, term[k]);
  }
}

static ExtraNode ExtraNodeOf(const Reader *r, int node)
{
  const NodeRole *role = &r->roles.item[node];
  ExtraNode       extra = {role->is_inner      ? EXTRA_INNER
                           : role->is_rotation ? EXTRA_ROTATION
                                               : EXTRA_POINT,
                     .ground = role->is_ground};

  memcpy(extra.x, r->x.item + 3 * node, sizeof extra.x);
  if (role->is_local) NodeDirections(r, node, extra.axes);
  else OrientationAxes(NULL, extra.x, extra.axes);
  return extra;
}

static void AddTerm(Reader *r, Physics physics, int node, CofemTerm term)
{
  const ExtraNode extra = ExtraNodeOf(r, node);
  Equations      *equations = &r->equations[physics];
  double          motion[RIGID_MOTIONS];

  ExtraNodeMotions(&extra, physics == PHYSICS_HEAT ? 1 : r->dimension, term.component, motion);
  for (int m = 0; m < RIGID_MOTIONS; m++) {
    equations->net[m] += term.coefficient * motion[m];
    equations->size[m] += fabs(term.coefficient * motion[m]);
  }
  AddTerms(r, physics, 1, &term);
}

void AddDof(Reader *r, NodeDof freedom, double coefficient)
{
  CofemTerm term[3];

  MakeExtraNode(r, freedom.node, PhysicsOf(freedom));
  for (int k = 0, count = Unknowns(r, freedom, coefficient, term); k < count; k++)
    AddTerm(r, PhysicsOf(freedom), freedom.node, term[k]);
}

void AddMotion(Reader *r, int node, const double direction[3], double coefficient)
{
  const double size = sqrt(Dot(direction, direction));
  CofemTerm    term;

  MakeExtraNode(r, node, PHYSICS_SOLID);
  for (int d = 0; d < 3; d++)
    if (fabs(direction[d]) > 1e-14 * size && GlobalUnknown(r, node, d, coefficient * direction[d], &term))
      AddTerm(r, PHYSICS_SOLID, node, term);
}

void EndEquation(Reader *r, Physics physics)
{
  Equations *equations = &r->equations[physics];

  for (int m = 0; m < RIGID_MOTIONS; m++) equations->net[m] = equations->size[m] = 0;
  if (!equations->start.count) PUSH(r, equations->start, 0);
  if ((size_t)equations->start.item[equations->start.count - 1] < equations->term.count)
    PUSH(r, equations->start, (PetscInt)equations->term.count);
}

static int Ground(Reader *r, Physics physics, bool turns)
{
  Equations *equations = &r->equations[physics];

  for (int k = equations->ground ? 2 : 0; k < (physics == PHYSICS_SOLID ? 2 : 1); k++) {
    const int node = AddNode(r);

    r->roles.item[node] = (NodeRole){.is_rotation = k, .is_ground = true};
    MakeExtraNode(r, node, physics);
    if (!k) equations->ground = node + 1;
  }
  return equations->ground - 1 + turns;
}

void EndGroundedEquation(Reader *r, Physics physics)
{
  Equations *equations = &r->equations[physics];
  CofemTerm  term;

  for (int m = 0; m < RIGID_MOTIONS; m++) {
    if (!(fabs(equations->net[m]) > 1e-12 * equations->size[m])) continue;
    const int count = GlobalUnknown(r, Ground(r, physics, m >= 3), m % 3, -equations->net[m], &term);

    equations->ground_terms += count;
    AddTerms(r, physics, count, &term);
  }
  EndEquation(r, physics);
}

CofemTerm PrescribedUnknown(Reader *r, NodeDof freedom)
{
  const int node = freedom.node, component = freedom.dof ? ComponentOf(r, node, freedom.dof - 1) : 0;

  if (!r->roles.item[node].transform || freedom.dof == DOF_TEMPERATURE)
    return (CofemTerm){r->id[NODES].item[node], component, 1};
  if (!r->roles.item[node].auxiliary) {
    const int auxiliary = AddNode(r);

    r->roles.item[auxiliary] =
        (NodeRole){r->roles.item[node].transform, .is_rotation = r->roles.item[node].is_rotation, .is_local = true};
    memcpy(r->x.item + 3 * auxiliary, r->x.item + 3 * node, 3 * sizeof *r->x.item);
    MakeExtraNode(r, auxiliary, PHYSICS_SOLID);
    r->roles.item[node].auxiliary = auxiliary + 1;
  }
  NodeRole       *role = &r->roles.item[node];
  const CofemTerm held = {r->id[NODES].item[role->auxiliary - 1], component, 1};
  if (!(role->linked & 1 << freedom.dof)) {
    role->linked |= 1 << freedom.dof;
    AddTerms(r, PHYSICS_SOLID, 1, &held);
    AddDof(r, freedom, -1);
    EndEquation(r, PHYSICS_SOLID);
  }
  return held;
}

static ConstraintNode ConstraintNodeOf(const Reader *r, int node)
{
  const bool     moves = r->roles.item[node].extra & FOR_SOLID;
  ConstraintNode loose = {.id = r->id[NODES].item[node], .in_line = r->roles.item[node].in_line};

  for (int d = 0; d < 3; d++) {
    const int component = moves ? ComponentOf(r, node, d) : d ? -1 : 0;

    loose.x[d] = r->x.item[3 * node + d];
    loose.extra[d] = component < 0 ? 0 : loose.id;
    loose.component[d] = PetscMax(component, 0);
  }
  return loose;
}

static void ListSpecialNodes(Reader *r)
{
  DeckOutput *output = &r->deck->output;
  Indices     special = {0};
  LIST(NodeAxes) axes = {0};
  LIST(ConstraintNode) loose = {0};

  for (int node = 0; node < r->nodes; node++)
    if (r->roles.item[node].transform || r->roles.item[node].extra) PUSH(r, special, node);
  special = Sorted(r, NODES, &special);
  FOR_EACH (node, special) {
    if (r->roles.item[*node].extra) PUSH(r, loose, ConstraintNodeOf(r, *node));
    if (!r->roles.item[*node].transform) continue;
    PUSH(r, axes, (NodeAxes){.node = r->id[NODES].item[*node]});
    NodeDirections(r, *node, axes.item[axes.count - 1].axes);
  }
  output->transformed = axes.count;
  output->axes = Keep(axes.item);
  output->constraint_nodes = loose.count;
  output->constraint_node = Keep(loose.item);
}

void FinishConstraints(Reader *r)
{
  for (Physics physics = 0; physics < PHYSICS_COUNT; physics++) {
    const Equations *equations = &r->equations[physics];
    int64_t         *id = Keep(NEW(r, int64_t, equations->extra.count));
    ExtraNode       *extra = Keep(NEW(r, ExtraNode, equations->extra.count));

    EndEquation(r, physics);
    for (size_t i = 0; i < equations->extra.count; i++) {
      id[i] = r->id[NODES].item[equations->extra.item[i]];
      extra[i] = ExtraNodeOf(r, equations->extra.item[i]);
    }
    r->deck->model.constraints[physics] =
        (CofemConstraints){(PetscInt)equations->extra.count, id, (PetscInt)equations->start.count - 1,
                           Keep(equations->start.item), .term = Keep(equations->term.item)};
    r->deck->model.extra_node[physics] = extra;
    if (physics == PHYSICS_SOLID) FinishLumps(r, extra);
  }
  ListSpecialNodes(r);
}
