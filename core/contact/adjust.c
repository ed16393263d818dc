/* Moves the slave's adjusted nodes onto the master, in the mesh itself. */
#include "contact/contact.h"

/* A node may lie this share of a face beyond the master's edge. */
static const double OVERHANG = 0.025;

typedef struct {
  double  distance, gap;
  Vector3 x;
} Foot;

typedef struct {
  CofemContact     c;
  const SlaveNode *slave;
  const Bounds    *rim; /* of the slave's nodes */
  Foot            *foot;
} Query;

/* A node at the slave's rim may lie on the axis or on a plane of symmetry, so it keeps that coordinate. */
static bool TryMaster(PetscInt item, const void *context)
{
  const Query  *query = context;
  const Face   *face = &query->c->master_faces.face[item];
  const double *x = query->c->node[query->slave->node].x;

  if (Dot(face->normal, query->slave->pairing.axis[0]) > -0.5) return false;
  FacePoint foot = FaceProject(face, x, NULL);
  Vector3   way;
  bool      kept[3];

  for (int d = 0; d < 3; d++) {
    const double margin = TOUCHING * face->size;

    kept[d] = fabs(foot.normal[d]) < 0.5 && (x[d] < query->rim->low[d] + margin || x[d] > query->rim->high[d] - margin);
    way[d] = kept[d] ? 0 : foot.normal[d];
  }
  foot = FaceProject(face, x, way);
  for (int d = 0; d < 3; d++) foot.x[d] = kept[d] ? x[d] : foot.x[d];
  const FacePoint nearest = FaceClamp(face, &foot);
  const double    distance = Distance(nearest.x, x);

  if (!(distance < query->foot->distance) || Distance(foot.x, nearest.x) > OVERHANG * face->size) return false;
  *query->foot = (Foot){distance, Dot(x, foot.normal) - Dot(foot.x, foot.normal), {foot.x[0], foot.x[1], foot.x[2]}};
  return false;
}

/* Whether the master is within a face's size. */
static bool FindFoot(CofemContact c, const SlaveNode *slave, const Bounds *rim, Foot *foot)
{
  const double size = slave->pairing.size;
  Bounds       box;

  if (slave->pairing.area == 0) return false;
  *foot = (Foot){.distance = size};
  for (int d = 0; d < 3; d++)
    box.low[d] = c->node[slave->node].x[d] - size, box.high[d] = c->node[slave->node].x[d] + size;
  (void)BoundsTreeAnyWithin(&c->master_faces.tree, &box, TryMaster, &(Query){c, slave, rim, foot});
  return foot->distance < size;
}

/* A node of both surfaces stays, since the master would move with it. */
PetscErrorCode CofemMeshAdjustContact(CofemMesh mesh, const CofemContactSettings *settings, PetscInt fixed,
                                      const int64_t *fixed_id)
{
  CofemContact c;
  Bounds       rim = EMPTY_BOUNDS;
  double      *x, *widest; /* [nodes of the contact] the gap that is closed, or NaN */

  PetscFunctionBegin;
  PetscCall(CofemContactCreate(mesh, settings, &c));
  PetscCall(PetscMalloc2(3 * (size_t)mesh->info.nodes + 1, &x, c->nodes + 1, &widest));
  PetscCall(PetscArraycpy(x, mesh->info.coordinates, 3 * (size_t)mesh->info.nodes));
  for (PetscInt k = 0; k < c->nodes; k++) widest[k] = settings->adjust;
  for (PetscInt i = 0; i < settings->adjusted_nodes; i++) {
    const PetscInt k = ContactFindNode(c, settings->adjusted_id[i]);

    if (k >= 0) widest[k] = INFINITY;
  }
  for (PetscInt i = 0; i < fixed; i++) {
    const PetscInt k = ContactFindNode(c, fixed_id[i]);

    if (k >= 0) widest[k] = NAN;
  }
  for (const SlaveNode *slave = c->slave; slave < c->slave + c->slaves; slave++)
    BoundsInclude(&rim, c->node[slave->node].x, c->node[slave->node].x);
  for (const Face *face = c->master_faces.face; face < c->master_faces.face + c->master_faces.count; face++)
    for (int a = 0; a < face->nodes; a++) widest[face->local[a]] = NAN;
  for (const SlaveNode *slave = c->slave; slave < c->slave + c->slaves; slave++) {
    const PetscInt i = c->node[slave->node].local;
    Foot           foot;

    if (i >= 0 && FindFoot(c, slave, &rim, &foot) && foot.gap <= widest[slave->node])
      memcpy(x + 3 * (size_t)i, foot.x, mesh->info.dimension * sizeof *x);
  }
  PetscCall(MeshMoveNodes(mesh, x));
  PetscCall(PetscFree2(x, widest));
  PetscCall(CofemContactDestroy(&c));
  PetscFunctionReturn(PETSC_SUCCESS);
}
