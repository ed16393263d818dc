/* *MPC, and the record of all equations that large rotations make nonlinear. */
#include "deck/reader.h"

LinkNode LinkNodeOf(const Reader *r, int node, LinkRole role)
{
  const double *x = r->x.item + 3 * node;

  return (LinkNode){r->id[NODES].item[node], role, {x[0], x[1], r->dimension == 3 ? x[2] : 0}, {0}};
}

void RecordLink(Reader *r, LinkKind kind, const double axis[3], int nodes, const LinkNode *node)
{
  const Equations *equations = &r->equations[PHYSICS_SOLID];

  if (!r->has_large || (PetscInt)equations->term.count ==
                           (equations->start.count ? equations->start.item[equations->start.count - 1] : 0))
    return;
  SPEND_ON(r, nodes, LinkNode);
  PUSH(r, r->assembly.links,
       (Link){kind, (PetscInt)PetscMax(equations->start.count, 1) - 1, {axis[0], axis[1], axis[2]}, nodes, NULL});
  for (int a = 0; a < nodes; a++) PUSH(r, r->assembly.link_nodes, node[a]);
}

/* Its equation at rest determines the largest term of the first node that moves. */
static void AddMpc(Reader *r, LinkKind kind, const double axis[3], int nodes, const int *node)
{
  LinkNode *own = NEW(r, LinkNode, nodes);
  double(*u)[3] = Allocate(r, 2 * (size_t)nodes, sizeof *u), (*gradient)[3] = u + nodes;

  for (int a = 0; a < nodes; a++)
    own[a] = LinkNodeOf(r, node[a], a == 0 && kind == LINK_MEAN_ROTATION ? LINK_SCALAR : LINK_POINT);
  if (!isfinite(LinkEvaluate(&(Link){kind, 0, {axis[0], axis[1], axis[2]}, nodes, own}, u, gradient) +
                gradient[nodes - 1][0]))
    Fail(r, "the nodes of this *MPC coincide, or lie on one line, so they give it no direction");
  int largest = 0;

  for (int d = 1; d < 3; d++) largest = fabs(gradient[0][d]) > fabs(gradient[0][largest]) ? d : largest;
  AddMotion(r, node[0], (double[3]){largest == 0, largest == 1, largest == 2}, gradient[0][largest]);
  gradient[0][largest] = 0;
  for (int a = 0; a < nodes; a++) {
    AddMotion(r, node[a], gradient[a], 1);
    PUSH(r, r->assembly.attached, node[a]);
  }
  RecordLink(r, kind, axis, nodes, own);
  EndGroundedEquation(r, PHYSICS_SOLID);
  Release(r, own);
  Release(r, u);
}

static void AddStraight(Reader *r, const Indices *nodes)
{
  const double *from = r->x.item + 3 * nodes->item[0], *to = r->x.item + 3 * nodes->item[1];
  double        along[3] = {to[0] - from[0], to[1] - from[1], to[2] - from[2]}, axis[2][3] = {{0, 0, 1}};

  Normalize(along);
  if (fabs(along[2]) > 0.7) axis[0][0] = 1, axis[0][2] = 0;
  (void)Across(along, axis[0]);
  Cross(along, axis[0], axis[1]);
  for (size_t i = 2; i < nodes->count; i++)
    for (int k = 0; k < r->dimension - 1; k++)
      AddMpc(r, LINK_LINE, axis[k], 3, (int[]){nodes->item[i], nodes->item[0], nodes->item[1]});
}

/* Each node is listed three times. The last one, once, has the angle, and its position is the axis. */
static void AddMeanRotation(Reader *r, const Indices *nodes)
{
  const int pilot = nodes->item[nodes->count - 1];
  Indices   all = {0};
  double    axis[3];

  memcpy(axis, r->x.item + 3 * pilot, sizeof axis);
  if (r->roles.item[pilot].in_cell || !isnormal(Normalize(axis)))
    Fail(r, "the last node of MEANROT must be in no element, and its coordinates must give the axis");
  r->roles.item[pilot].is_inner = true;
  PUSH(r, all, pilot);
  for (size_t i = 0; i + 1 < nodes->count; i++) {
    if (nodes->count % 3 != 1 || nodes->item[i] != nodes->item[i - i % 3])
      Fail(r, "MEANROT lists each node three times, and then the node that has the angle");
    if (i % 3 == 0) PUSH(r, all, nodes->item[i]);
  }
  AddMpc(r, LINK_MEAN_ROTATION, axis, (int)all.count, all.item);
}

static void AddGreatestDistance(Reader *r, const Indices *nodes)
{
  const int   *node = nodes->item;
  const double length = r->x.item[3 * node[6]];

  for (int k = 0; k < 6; k++)
    if (nodes->count != 7 || node[k] != node[k - k % 3] || node[0] == node[3])
      Fail(r, "DIST lists two nodes three times each, and then a node whose x is their greatest distance");
  if (!(length > 0)) Fail(r, "the x of DIST's last node is the greatest distance, so it must be positive");
  if (!r->roles.item[node[0]].in_cell || !r->roles.item[node[3]].in_cell)
    LACK(r, "an *MPC of type DIST is supported only between nodes of solid elements");
  AddTether(r, node[0], node[3], length);
}

static const struct {
  const char *name;
  size_t      least; /* nodes */
  bool        large; /* it turns NLGEOM on */
} types[] = {{"PLANE", 4, true}, {"STRAIGHT", 3, true}, {"BEAM", 2, true}, {"MEANROT", 7, false}, {"DIST", 7, true}};

static int TypeOf(const char *word)
{
  for (int k = 0; k < (int)PETSC_STATIC_ARRAY_LENGTH(types); k++)
    if (strcmp(word, types[k].name) == 0) return k;
  return -1;
}

void ScreenMpc(Reader *r)
{
  if (!NextRow(r) || !Given(r, 0)) return;
  const int type = TypeOf(Word(r, 0));

  if (type < 0 || r->abaqus) Unsupported(r, r->place, Format(r, "*MPC of type %.20s", Word(r, 0)));
  else r->always_large |= types[type].large;
}

static void AddOfType(Reader *r, int type, const Indices *nodes)
{
  const double none[3] = {0};
  const int   *node = nodes->item;

  if (!node || nodes->count < types[type].least || (type == 2 && nodes->count > 2))
    Fail(r, "an *MPC of type %s needs %s%zu nodes", types[type].name, type == 2 ? "" : "at least ", types[type].least);
  if (type == 0 && r->dimension == 2) Fail(r, "a 2D model has no *MPC of type PLANE; use STRAIGHT");
  for (size_t i = 3; type == 0 && i < nodes->count; i++)
    AddMpc(r, LINK_PLANE, none, 4, (int[]){node[i], node[0], node[1], node[2]});
  if (type == 1) AddStraight(r, nodes);
  if (type == 2) AddMpc(r, LINK_DISTANCE, none, 2, node);
  if (type == 3) AddMeanRotation(r, nodes);
  if (type == 4) AddGreatestDistance(r, nodes);
}

/* The nodes may go on over several lines. */
void ReadMpc(Reader *r)
{
  Indices nodes = {0};
  int     type = -1;

  NeedRow(r);
  do
    for (size_t field = 0; field < r->fields.count; field++) {
      const int next = field == 0 ? TypeOf(Word(r, 0)) : -1;

      if (next >= 0 && type >= 0) AddOfType(r, type, &nodes);
      if (next >= 0) type = next, nodes.count = 0;
      if (type < 0) Fail(r, "expected the type of the *MPC, and then its nodes");
      if (next >= 0 || !Given(r, field)) continue;
      const Set *set = Target(r, NODES, Word(r, field));

      if (nodes.count + set->members.count > MAX_TERMS)
        Fail(r, "an *MPC has more nodes than the limit of %d", MAX_TERMS);
      FOR_EACH (node, set->members) PUSH(r, nodes, *node);
    }
  while (NextRow(r));
  AddOfType(r, type, &nodes);
}
