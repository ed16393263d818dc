/* The equations between a surface and a reference point. The point of a distributing coupling has the rigid motion that
 * fits the surface's best, so its loads become a traction that is linear over the surface. */
#include "analysis/joints.h"
#include "base/world.h"

enum { AREA = 3, INTEGRALS };

typedef struct {
  const Domain *domain;
  const double *x;
  bool          coarse; /* a side has one point, which cannot give its moments */
} Integrand;

static void Moments(const CofemPoint *point, double *value, void *context)
{
  Integrand *integrand = context;

  value[AREA] = WidthAt(integrand->domain, point);
  for (int d = 0; d < 3; d++) value[d] = value[AREA] * (point->x[d] - integrand->x[d]);
  integrand->coarse |=
      MaterialAt(integrand->domain, point)->reduced && point->shape == CofemShapeGetInfo(point->shape).linear;
}

PetscErrorCode CouplingPlace(Domain *domain, const Coupling *coupling, PlacedCoupling *placed)
{
  const CofemMeshInfo *mesh = domain->mesh;
  Integrand            integrand = {domain, coupling->x, false};
  Group                group;
  CoupledNode         *own;
  size_t               count = 0;
  double              *field;

  PetscFunctionBegin;
  placed->coupling = coupling;
  PetscCall(
      GroupOfSurface(domain->pool, domain->model, &coupling->surface, coupling->rigid ? ANY_GROUP : FACES, &group));
  PetscCall(PetscCalloc2(INTEGRALS * (size_t)mesh->nodes + 1, &field, group.info->nodes + 1, &own));
  PetscCall(CofemLoadAdd(domain->model->mesh, group.index, INTEGRALS, Moments, &integrand, field));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &integrand.coarse, 1, MPI_C_BOOL, MPI_LOR, mesh->comm));
  for (; count < (size_t)group.info->nodes && group.info->node[count] < mesh->owned_nodes; count++) {
    const size_t node = group.info->node[count];

    own[count] = (CoupledNode){mesh->node_id[node], .area = field[INTEGRALS * node + AREA]};
    for (int d = 0; d < mesh->dimension; d++) {
      own[count].arm[d] = mesh->coordinates[3 * node + d] - coupling->x[d];
      own[count].moment[d] = integrand.coarse ? own[count].area * own[count].arm[d] : field[INTEGRALS * node + d];
    }
  }
  PetscCall(WorldGather(domain->pool, count, sizeof *own, own, &placed->nodes, &placed->node));
  PetscCall(PetscFree2(field, own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddRigid(const PlacedCoupling *placed, EquationList *list)
{
  PetscFunctionBegin;
  for (const CoupledNode *node = placed->node; node < placed->node + placed->nodes; node++)
    for (int c = 0; c < list->problem->components; c++) {
      PetscCall(EquationBegin(list, node->id, c));
      PetscCall(EquationAdd(list, placed->coupling->node, c, -1));
      if (!list->problem->domain->ring) PetscCall(EquationAddTurn(list, placed->coupling->rotation, node->arm, c, -1));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The surface's area, the arm of its centroid, and the inverse of its inertia about that. */
typedef struct {
  double area, centroid[3], inverse[3][3];
} Shape;

static void MomentAboutCentroid(const Shape *shape, const CoupledNode *node, double moment[3])
{
  for (int d = 0; d < 3; d++) moment[d] = node->moment[d] - node->area * shape->centroid[d];
}

static Shape ShapeOf(const PlacedCoupling *placed, int dimension)
{
  const CoupledNode *const end = placed->node + placed->nodes;
  Shape                    shape = {0};
  double                   inertia[3][3] = {{0}}, moment[3], arm[3];

  for (const CoupledNode *node = placed->node; node < end; node++) shape.area += node->area;
  for (const CoupledNode *node = placed->node; node < end; node++)
    for (int d = 0; d < 3; d++) shape.centroid[d] += node->moment[d] / shape.area;
  for (const CoupledNode *node = placed->node; node < end; node++) {
    MomentAboutCentroid(&shape, node, moment);
    for (int d = 0; d < 3; d++) arm[d] = node->arm[d] - shape.centroid[d];
    for (int k = 0; k < 9; k++)
      inertia[k / 3][k % 3] += (k / 3 == k % 3) * Dot(moment, arm) - arm[k / 3] * moment[k % 3];
  }
  if (dimension == 2) shape.inverse[2][2] = 1 / inertia[2][2];
  for (int j = 0; dimension == 3 && j < 3; j++) {
    Cross(inertia[(j + 1) % 3], inertia[(j + 2) % 3], arm);
    for (int i = 0; i < 3; i++) shape.inverse[i][j] = arm[i] / Dot(arm, inertia[j]);
  }
  return shape;
}

static PetscErrorCode AddMeanRotation(const PlacedCoupling *placed, const Shape *shape, int axis, EquationList *list)
{
  const int components = list->problem->components;

  PetscFunctionBegin;
  PetscCall(EquationBegin(list, placed->coupling->rotation, components == 3 ? axis : 0));
  for (const CoupledNode *node = placed->node; node < placed->node + placed->nodes; node++) {
    double moment[3], row[3];

    MomentAboutCentroid(shape, node, moment);
    Cross(shape->inverse[axis], moment, row);
    for (int c = 0; c < components; c++) PetscCall(EquationAdd(list, node->id, c, -row[c]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Under large rotation ---- */

static PetscErrorCode LinkRigid(const PlacedCoupling *placed, EquationList *list)
{
  LinkNode(*node)[3];

  PetscFunctionBegin;
  PetscCall(PoolArray(list->pool, placed->nodes, &node));
  for (size_t i = 0; i < placed->nodes; i++) {
    node[i][0].id = placed->node[i].id;
    memcpy(node[i][0].x, placed->node[i].arm, sizeof node[i][0].x);
    node[i][1].id = placed->coupling->node;
    node[i][2] = (LinkNode){placed->coupling->rotation, .role = LINK_TURN};
    for (int c = 0; c < list->problem->components; c++)
      PetscCall(EquationOfLink(list, &(Link){LINK_RIGID, 0, {c == 0, c == 1, c == 2}, 3, node[i]}, node[i][0].id, c));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rotation's equation is a row of the inverse inertia times the moments, so that at rest it has no other rotation.
 */
static PetscErrorCode LinkDistributing(const PlacedCoupling *placed, const Shape *shape, EquationList *list)
{
  const int components = list->problem->components, count = (int)placed->nodes;
  LinkNode *turning, *moving;

  PetscFunctionBegin;
  PetscCall(PoolArray(list->pool, count + 1, &turning));
  PetscCall(PoolArray(list->pool, count + 2, &moving));
  moving[0].id = placed->coupling->node;
  moving[1] = turning[0] = (LinkNode){placed->coupling->rotation, .role = LINK_TURN};
  for (int i = 0; i < count; i++) {
    const CoupledNode *node = &placed->node[i];

    moving[2 + i] = turning[1 + i] =
        (LinkNode){node->id, LINK_POINT, {node->arm[0], node->arm[1], node->arm[2]}, {node->area / shape->area}};
    MomentAboutCentroid(shape, node, turning[1 + i].weight);
  }
  for (int axis = components == 3 ? 0 : 2; axis < 3; axis++) {
    const double *row = shape->inverse[axis];

    PetscCall(EquationOfLink(list, &(Link){LINK_FIT_ROTATION, 0, {row[0], row[1], row[2]}, count + 1, turning},
                             turning->id, components == 3 ? axis : 0));
  }
  for (int c = 0; c < components; c++)
    PetscCall(
        EquationOfLink(list, &(Link){LINK_FIT_CENTRE, 0, {c == 0, c == 1, c == 2}, count + 2, moving}, moving->id, c));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A ring has no rotation. */
PetscErrorCode CouplingAddEquations(const PlacedCoupling *placed, EquationList *list)
{
  const int  components = list->problem->components;
  const bool turns = !list->problem->domain->ring;

  PetscFunctionBegin;
  if (placed->coupling->rigid) PetscFunctionReturn((list->linked && turns ? LinkRigid : AddRigid)(placed, list));
  const Shape shape = ShapeOf(placed, components);

  if (list->linked && turns) PetscFunctionReturn(LinkDistributing(placed, &shape, list));
  for (int axis = components == 3 ? 0 : 2; turns && axis < 3; axis++)
    PetscCall(AddMeanRotation(placed, &shape, axis, list));
  for (int c = 0; c < components; c++) {
    PetscCall(EquationBegin(list, placed->coupling->node, c));
    for (const CoupledNode *node = placed->node; node < placed->node + placed->nodes; node++)
      PetscCall(EquationAdd(list, node->id, c, -node->area / shape.area));
    if (turns) PetscCall(EquationAddTurn(list, placed->coupling->rotation, shape.centroid, c, 1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
