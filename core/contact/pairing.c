/* Turns the faces' integrals into each slave node's pairing, and decides when the surfaces have to be searched again.
 * Between searches a gap is linear in the displacement. */
#include "contact/contact.h"

#include "base/compat.h"

/* The surfaces may move by the first share of a face before they are searched again. Where searches keep Newton's
 * method from settling, that grows up to the second. */
static const double MOTION_TO_SEARCH = 3e-4, MOST_MOTION = 0.02;
/* An iterate that overlaps by this share of a face is no place to search from, unless that goes on. */
static const double DEEP = 0.5;
enum { MOST_DEFERRED = 2 };

static void MoveFaces(CofemContact c, Surface *surface)
{
  for (Face *face = surface->face; face < surface->face + surface->count; face++) {
    for (int k = 0; k < 3 * face->nodes; k++)
      face->x[k / 3][k % 3] = c->node[face->local[k / 3]].x[k % 3] + c->u[face->local[k / 3]][k % 3];
    FaceMeasure(face);
  }
}

/* Sorts the shares by their slave nodes, and adds up those of one node. */
static PetscErrorCode Merge(CofemContact c, PetscInt *count, Contribution *share)
{
  PetscInt     *start, *place, kept = 0;
  Contribution *sorted;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(c->slaves + 1, &start, c->nodes + 1, &place, *count + 1, &sorted));
  for (PetscInt k = 0; k < *count; k++) start[share[k].slave + 1]++;
  for (PetscInt j = 0; j < c->slaves; j++) start[j + 1] += start[j];
  for (PetscInt k = 0; k < *count; k++) sorted[start[share[k].slave]++] = share[k];
  for (const Contribution *next = sorted; next < sorted + *count; next++) {
    PetscInt *at = &place[next->weight.node];

    if (*at && share[*at - 1].slave == next->slave) share[*at - 1].weight.weight += next->weight.weight;
    else share[kept++] = *next, *at = kept;
  }
  *count = kept;
  PetscCall(PetscFree3(start, place, sorted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double Normalize(Vector3 v)
{
  const double length = sqrt(Dot(v, v));

  for (int d = 0; d < 3; d++) v[d] /= length;
  return length;
}

/* Where an edge or a corner meets a smooth surface, the force is normal to the smooth one. The way to a neighbour may
 * then lie along that normal. */
static void FindAxes(CofemContact c, SlaveNode *slave, NodeSums *sum, Vector3 axis[3])
{
  const double own = 1 - Normalize(sum->own_normal) / sum->faces + fmax(0, 1 - sum->turn);
  const double other = 1 - Normalize(sum->other_normal) / sum->covered + 1 - sum->whole / sum->faces;
  Vector3      way[2];

  for (int d = 0; d < 3; d++) {
    axis[0][d] = (fabs(other) + 1e-6) * sum->own_normal[d] - (fabs(own) + 1e-6) * sum->other_normal[d];
    axis[2][d] = d == 2;
    for (int k = 0; k < 2; k++)
      way[k][d] = c->node[slave->neighbour[k]].x[d] + c->u[slave->neighbour[k]][d] - c->node[slave->node].x[d] -
                  c->u[slave->node][d];
  }
  (void)Normalize(axis[0]), (void)Normalize(way[0]), (void)Normalize(way[1]);
  if (c->mesh->info.dimension == 3) {
    const bool     swaps = fabs(Dot(way[0], axis[0])) > fmax(0.9, fabs(Dot(way[1], axis[0])));
    const PetscInt first = slave->neighbour[0];

    if (swaps) slave->neighbour[0] = slave->neighbour[1], slave->neighbour[1] = first;
    Cross(axis[0], way[swaps], axis[2]);
    (void)Normalize(axis[2]);
  }
  Cross(axis[2], axis[0], axis[1]);
}

/* Where a level face meets one that rises from the master, such as a chamfer, only the first bears. */
static double BearingArea(const NodeSums *sum)
{
  return sum->area + fmin(sum->level, 1) * (sum->level_area - sum->area);
}

/* Rounding leaves small weights where dual functions give none. Without them the matrix is much sparser. */
static void Pair(CofemContact c, SlaveNode *slave, NodeSums *sum, const Contribution *share, const Contribution *end)
{
  Pairing *p = &slave->pairing;
  Weight  *weight = c->weight + p->first;

  p->area = BearingArea(sum), p->stiffness = sum->stiffness / sum->faces, p->size = sum->size / sum->faces;
  FindAxes(c, slave, sum, p->axis);
  weight[p->weights++] = (Weight){slave->node, 0};
  for (; share < end; share++) {
    const Weight own = {share->weight.node, share->weight.weight / sum->area};

    if (own.node == slave->node || fabs(own.weight) < 1e-9) continue;
    weight[p->weights++] = own;
    weight->weight -= own.weight;
    for (int d = 0; d < 3; d++)
      p->gap += own.weight * p->axis[0][d] *
                ((c->node[own.node].x[d] - c->node[slave->node].x[d]) + (c->u[own.node][d] - c->u[slave->node][d]));
  }
}

static PetscErrorCode SearchInParallel(CofemContact c, NodeSums *sums, double *deepest, PetscInt *count,
                                       Contribution **all)
{
  const int64_t  faces = c->slave_faces.count;
  PetscMPIInt    rank, ranks;
  PetscSegBuffer shares;
  Contribution  *own;
  size_t         found;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(c->mesh->info.comm, &rank));
  PetscCallMPI(MPI_Comm_size(c->mesh->info.comm, &ranks));
  PetscCall(PetscSegBufferCreate(sizeof(Contribution), 1024, &shares));
  PetscCall(ContactSearch(c, (PetscInt)(faces * rank / ranks), (PetscInt)(faces * (rank + 1) / ranks), sums, deepest,
                          shares));
  PetscCall(SegBufferGetSize(shares, &found));
  PetscCall(PetscIntCast((PetscInt64)found, count));
  PetscCall(PetscSegBufferExtractInPlace(shares, &own));
  PetscCall(Merge(c, count, own));
  PetscCall(GatherAll(c->mesh->info.comm, *count, sizeof *own, own, count, all));
  PetscCall(PetscSegBufferDestroy(&shares));
  if (ranks > 1) PetscCall(Merge(c, count, *all));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, (int)(c->slaves * (sizeof *sums / sizeof(double))), MPI_DOUBLE,
                             MPI_SUM, c->mesh->info.comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, deepest, (int)c->slaves, MPI_DOUBLE, MPI_MAX, c->mesh->info.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ContactPair(CofemContact c, double reach)
{
  PetscInt      count, used = 0;
  NodeSums     *sums;
  Contribution *all;
  double       *deepest;

  PetscFunctionBegin;
  c->reach = reach, c->deferred = 0, c->paired_anew = true;
  PetscCall(PetscArraycpy(c->searched, c->u, c->nodes));
  if (c->thinning) PetscCall(ContactShareThinning(c));
  MoveFaces(c, &c->slave_faces);
  MoveFaces(c, &c->master_faces);
  PetscCall(SurfaceIndex(&c->master_faces, 0.2));
  PetscCall(PetscCalloc2(c->slaves + 1, &sums, c->slaves + 1, &deepest));
  PetscCall(SearchInParallel(c, sums, deepest, &count, &all));
  PetscCall(PetscFree(c->weight));
  PetscCall(PetscMalloc1(count + 1, &c->weight));
  for (PetscInt j = 0, first = 0, end = 0; j < c->slaves; j++, first = end) {
    SlaveNode *slave = &c->slave[j];

    while (end < count && all[end].slave == j) end++;
    slave->pairing = (Pairing){.deepest = deepest[j], .first = used};
    if (slave->touches && sums[j].area > 0) Pair(c, slave, &sums[j], all + first, all + end);
    used += slave->pairing.weights;
  }
  PetscCall(PetscFree(all));
  PetscCall(PetscFree2(sums, deepest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ContactMotion(CofemContact c, const SlaveNode *slave, Vector3 *from, Vector3 *to, Vector3 motion)
{
  const Weight *first = c->weight + slave->pairing.first;
  Vector3       sum = {0}, own;

  for (int d = 0; d < 3; d++) own[d] = to[slave->node][d] - (from ? from[slave->node][d] : 0);
  for (const Weight *w = first + 1; w < first + slave->pairing.weights; w++)
    for (int d = 0; d < 3; d++) sum[d] += w->weight * (to[w->node][d] - (from ? from[w->node][d] : 0) - own[d]);
  for (int k = 0; k < 3; k++) motion[k] = Dot(slave->pairing.axis[k], sum);
}

/* A bound on how far any two nodes move relative to each other. */
static double Spread(CofemContact c, Vector3 *from, Vector3 *to)
{
  Bounds box = EMPTY_BOUNDS;

  for (PetscInt k = 0; k < c->nodes; k++) {
    Vector3 motion;

    for (int d = 0; d < 3; d++) motion[d] = to[k][d] - (from ? from[k][d] : 0);
    BoundsInclude(&box, motion, motion);
  }
  return Distance(box.low, box.high);
}

PetscErrorCode ContactFollow(CofemContact c, const double *u, bool committed)
{
  bool deep = false;

  PetscFunctionBegin;
  c->lost = false;
  PetscCall(ContactGather(c, u, c->u));
  if (Spread(c, c->searched, c->u) <= fmin(MOTION_TO_SEARCH * pow(3, c->overdue), MOST_MOTION) * c->least_size) {
    c->deferred = 0;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  for (SlaveNode *slave = c->slave; slave < c->slave + c->slaves; slave++) {
    Vector3 motion;

    ContactMotion(c, slave, c->searched, c->u, motion);
    const double gap = committed ? slave->gap : slave->pairing.gap + motion[0] + slave->offset;

    slave->depth = fmax(slave->depth, slave->offset - gap);
    deep |= slave->deep = slave->pairing.area > 0 && gap < fmin(slave->gap, 0) - DEEP * slave->pairing.size;
  }
  if (deep && c->deferred < MOST_DEFERRED) c->deferred++;
  else PetscCall(ContactPair(c, 0));
  for (PetscInt j = 0; j < c->slaves; j++) c->lost |= c->slave[j].deep && c->slave[j].pairing.area == 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ContactAim(CofemContact c, const double *step)
{
  bool unpaired = false;

  PetscFunctionBegin;
  PetscCall(ContactGather(c, step, c->step));
  const double reach = fmin(Spread(c, NULL, c->step), c->extent + Spread(c, NULL, c->u));

  for (PetscInt j = 0; j < c->slaves; j++) unpaired |= c->slave[j].touches && c->slave[j].pairing.area == 0;
  if (unpaired && !c->deferred && reach > c->reach + c->least_size) PetscCall(ContactPair(c, 1.5 * reach));
  PetscFunctionReturn(PETSC_SUCCESS);
}
