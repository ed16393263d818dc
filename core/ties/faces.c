#include "ties/faces.h"

#include "backend/blocks.h"
#include "backend/unrolled.h"
#include "mesh/mesh.h"

static bool IsTriangle(const Face *face)
{
  return face->corners == 3;
}

/* A face's functions are at most quadratic in each coordinate, so their values on a grid of 3 x 3 points give them.
 * That is several times faster than ShapeEvaluate. */
typedef double Grid[9][SHAPE_MAX_NODES];

static Grid *GridOf(CofemShape shape)
{
  static Grid grid[SHAPE_COUNT];
  static bool known[SHAPE_COUNT];

  for (int k = 0, row = 0; !known[shape] && k < 9; k++, row = k / 3)
    ShapeEvaluate(shape, (double[3]){0.5 * (k % 3), 0.5 * row}, grid[shape][k], NULL);
  known[shape] = true;
  return &grid[shape];
}

/* An edge's second tangent is z. */
VECTORIZED static FacePoint Evaluate(const Face *face, const double xi[3], double tangent[2][3])
{
  Grid     *grid = GridOf(face->shape);
  FacePoint point = {.xi = {xi[0], xi[1]}};
  DenseQuad along[2][3], weight[9], sum[3] = {0}; /* the derivatives by both coordinates, and the value */

  for (int r = 0; r < 2; r++) {
    const double t = xi[r], value[3] = {(1 - t) * (1 - 2 * t), 4 * t * (1 - t), t * (2 * t - 1)};
    const double slope[3] = {4 * t - 3, 4 - 8 * t, 4 * t - 1};

    FOR_EACH (k, 3) along[r][k] = (DenseQuad){r ? value[k] : slope[k], r ? slope[k] : value[k], value[k]};
  }
  FOR_EACH (k, 9) weight[k] = along[0][k % 3] * along[1][k / 3];
  for (int a = 0; a < face->nodes; a++) {
    DenseQuad function = {0};

    FOR_EACH (k, 9) function += (*grid)[k][a] * weight[k];
    point.value[a] = function[2];
    FOR_EACH (d, 3) sum[d] += (face->x[a][d] - face->x[0][d]) * function;
  }
  FOR_EACH (d, 3) tangent[0][d] = sum[d][0], tangent[1][d] = face->corners == 2 ? 0 : sum[d][1], point.x[d] = sum[d][2];
  if (face->corners == 2) tangent[1][2] = 1;
  Cross(tangent[0], tangent[1], point.normal);
  point.measure = sqrt(Dot(point.normal, point.normal));
  for (int d = 0; d < 3; d++) point.normal[d] /= point.measure, point.x[d] += face->x[0][d];
  return point;
}

FacePoint FaceAt(const Face *face, const double xi[3])
{
  double tangent[2][3];

  return Evaluate(face, xi, tangent);
}

static void FindCentre(const Face *face, double xi[3])
{
  xi[0] = IsTriangle(face) ? 1. / 3 : 0.5;
  xi[1] = face->corners == 2 ? 0 : xi[0];
  xi[2] = 0;
}

static void FindStep(const Face *face, double tangent[2][3], const double along[3], const double from[3],
                     const double to[3], double step[2])
{
  const double offset[3] = {to[0] - from[0], to[1] - from[1], to[2] - from[2]};
  double       dual[2][3];

  Cross(tangent[1], along, dual[0]);
  Cross(along, tangent[0], dual[1]);
  for (int r = 0; r < 2; r++) step[r] = r < face->corners - 1 ? Dot(dual[r], offset) / Dot(dual[r], tangent[r]) : 0;
}

/* Newton's method, from the point in the plane of the first corner's edges. A curved face's continuation folds over, so
 * the point stays near the face. */
FacePoint FaceProject(const Face *face, const double x[3], const double *direction)
{
  double xi[3] = {0}, tangent[2][3], step[2];

  for (int d = 0; d < 3; d++) {
    tangent[0][d] = face->x[1][d] - face->x[0][d];
    tangent[1][d] = face->corners == 2 ? d == 2 : face->x[face->corners - 1][d] - face->x[0][d];
  }
  FindStep(face, tangent, direction ? direction : face->normal, face->x[0], x, step);
  for (int r = 0; r < 2; r++) xi[r] = fmax(0, fmin(1, step[r]));
  for (int iteration = 0;; iteration++) {
    const FacePoint point = Evaluate(face, xi, tangent);

    FindStep(face, tangent, direction ? direction : point.normal, point.x, x, step);
    if (!(fabs(step[0]) + fabs(step[1]) > 1e-12) || iteration == 20) return point;
    for (int r = 0; r < 2; r++) xi[r] = PetscClipInterval(xi[r] + step[r], -0.5, 1.5);
  }
}

FacePoint FaceClamp(const Face *face, const FacePoint *point)
{
  const double *xi = point->xi;
  FacePoint     nearest = *point;
  double        least = INFINITY;

  if (xi[0] >= 0 && xi[1] >= 0 && (IsTriangle(face) ? xi[0] + xi[1] <= 1 : xi[0] <= 1 && xi[1] <= 1)) return nearest;
  for (int a = 0; a < face->corners; a++) {
    const int     b = (a + 1) % face->corners;
    const double *from = ShapeGet(face->shape)->reference[a], *to = ShapeGet(face->shape)->reference[b];
    double        edge[3], offset[3];

    for (int d = 0; d < 3; d++) edge[d] = face->x[b][d] - face->x[a][d], offset[d] = point->x[d] - face->x[a][d];
    const double    t = PetscClipInterval(Dot(edge, offset) / Dot(edge, edge), 0, 1);
    const FacePoint on_edge =
        FaceAt(face, (double[3]){from[0] + t * (to[0] - from[0]), from[1] + t * (to[1] - from[1])});

    if (Distance(on_edge.x, point->x) >= least) continue;
    least = Distance(on_edge.x, point->x);
    nearest = on_edge;
  }
  return nearest;
}

Bounds FaceBounds(const Face *face, double margin)
{
  Bounds bounds = EMPTY_BOUNDS;

  for (int a = 0; a < face->nodes; a++) BoundsInclude(&bounds, face->x[a], face->x[a]);
  for (int d = 0; d < 3; d++) bounds.low[d] -= margin, bounds.high[d] += margin;
  return bounds;
}

void FaceMeasure(Face *face)
{
  double xi[3];

  FindCentre(face, xi);
  const FacePoint centre = FaceAt(face, xi);

  memcpy(face->normal, centre.normal, sizeof face->normal);
  face->size = face->corners == 2 ? centre.measure : sqrt(centre.measure / (IsTriangle(face) ? 2 : 1));
}

static Face FaceOf(CofemMesh mesh, PetscInt cell, const ShapePart *part)
{
  const Shape *shape = ShapeGet(part->shape);
  Face         face = {part->shape, shape->nodes, shape->corners,
                       .ring = MeshIntegration(mesh, cell) & INTEGRATION_AXISYMMETRIC, .cell = cell};

  for (int a = 0; a < face.nodes; a++) {
    face.local[a] = mesh->node[mesh->start[cell] + part->node[a]];
    face.id[a] = mesh->info.node_id[face.local[a]];
    memcpy(face.x[a], mesh->info.coordinates + 3 * (size_t)face.local[a], sizeof face.x[a]);
  }
  (void)MPI_Comm_rank(mesh->info.comm, &face.rank);
  FaceMeasure(&face);
  return face;
}

PetscErrorCode SurfaceCreateLocal(CofemMesh mesh, PetscInt group, bool owned, Surface *surface)
{
  const MeshGroup *g;

  PetscFunctionBegin;
  *surface = (Surface){0};
  PetscCall(MeshGetGroup(mesh, group, &g));
  PetscCall(PetscMalloc1(g->members + 1, &surface->face));
  for (PetscInt k = 0; k < g->members; k++) {
    bool      repeated = false;
    ShapePart part;

    for (PetscInt j = k - 1; j >= 0 && g->cell[j] == g->cell[k] && !repeated; j--) repeated = g->mask[j] == g->mask[k];
    if (!repeated && (!owned || g->cell[k] < mesh->info.owned_cells) &&
        ShapeFindPart(mesh->shape[g->cell[k]], g->mask[k], &part))
      surface->face[surface->count++] = FaceOf(mesh, g->cell[k], &part);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GatherAll(MPI_Comm comm, PetscInt count, size_t bytes, const void *items, PetscInt *total, void *all)
{
  PetscMPIInt  ranks, *counts, *first;
  MPI_Datatype type;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  PetscCall(PetscCalloc2(ranks, &counts, ranks + 1, &first));
  PetscCallMPI(MPI_Allgather(&(int){(int)count}, 1, MPI_INT, counts, 1, MPI_INT, comm));
  for (int rank = 0; rank < ranks; rank++)
    PetscCall(PetscMPIIntCast((PetscInt64)first[rank] + counts[rank], &first[rank + 1]));
  *total = first[ranks];
  PetscCall(PetscMalloc(*total * bytes + 1, (void **)all));
  PetscCallMPI(MPI_Type_contiguous((int)bytes, MPI_BYTE, &type));
  PetscCallMPI(MPI_Type_commit(&type));
  PetscCallMPI(MPI_Allgatherv(items, (int)count, type, *(void **)all, counts, first, type, comm));
  PetscCallMPI(MPI_Type_free(&type));
  PetscCall(PetscFree2(counts, first));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CompareAlong(const void *first, const void *second, void *axis)
{
  const Face  *a = first, *b = second;
  const double x = a->x[0][*(int *)axis], y = b->x[0][*(int *)axis];

  return x != y ? (x > y) - (x < y) : memcmp(a->id, b->id, sizeof a->id);
}

/* Splits the faces along their longest extent where the tree does: after half of the `room` of their subtree. */
static void Order(Face *face, PetscInt count, PetscInt room)
{
  Bounds box = EMPTY_BOUNDS;
  int    axis = 0;

  for (PetscInt k = 0; k < count; k++) BoundsInclude(&box, face[k].x[0], face[k].x[0]);
  for (int d = 1; d < 3; d++)
    if (box.high[d] - box.low[d] > box.high[axis] - box.low[axis]) axis = d;
  qsort_r(face, count, sizeof *face, CompareAlong, &axis);
  if (count <= LEAF_ITEMS) return;
  while (room / 2 >= count) room /= 2;
  Order(face, room / 2, room / 2);
  Order(face + room / 2, count - room / 2, room / 2);
}

typedef struct {
  const Face *face;
  double      share;
} Margins;

static Bounds BoundFace(const void *items, PetscInt item)
{
  const Margins *margins = items;

  return FaceBounds(&margins->face[item], margins->share * margins->face[item].size);
}

PetscErrorCode SurfaceIndex(Surface *surface, double share)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(surface->tree.box));
  PetscCall(BoundsTreeCreate(surface->count, BoundFace, &(Margins){surface->face, share}, &surface->tree));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SurfaceCreateWhole(CofemMesh mesh, PetscInt group, double share, Surface *surface)
{
  Surface  own;
  PetscInt room = LEAF_ITEMS;

  PetscFunctionBegin;
  *surface = (Surface){0};
  PetscCall(SurfaceCreateLocal(mesh, group, true, &own));
  PetscCall(GatherAll(mesh->info.comm, own.count, sizeof *own.face, own.face, &surface->count, &surface->face));
  PetscCall(SurfaceDestroy(&own));
  while (room < surface->count) room *= 2;
  Order(surface->face, surface->count, room);
  PetscCall(SurfaceIndex(surface, share));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SurfaceDestroy(Surface *surface)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(surface->face));
  PetscCall(PetscFree(surface->tree.box));
  PetscFunctionReturn(PETSC_SUCCESS);
}
