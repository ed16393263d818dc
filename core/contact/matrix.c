/* The contact's tangent, as a sparse matrix beside the cells'. A new pattern costs the solver a fresh set-up, so the
 * pattern also has the nodes that are about to close, and stays while it serves. */
#include "contact/contact.h"

/* Nodes within this share of a face of closing are in a new pattern. */
static const double NEAR = 0.01;

bool ContactMatrixFits(CofemContact c)
{
  if (c->paired_anew || c->anchor != c->anchored) return false;
  for (PetscInt j = 0; j < c->slaves; j++) {
    const Response now = ContactRespond(c, j, NULL), *then = &c->slave[j].linearized;
    double         change = fabs(now.normal_slope - then->normal_slope);

    for (int k = 0; k < 4; k++) change += fabs(now.shear_slope[k / 2][k % 2] - then->shear_slope[k / 2][k % 2]);
    if (now.status != then->status || change > 0.01 * now.normal_slope) return false;
  }
  return true;
}

static bool IsOwned(CofemContact c, PetscInt node)
{
  return c->node[node].local >= 0 && c->node[node].local < c->mesh->info.owned_nodes;
}

/* For each surface node, the slave nodes in the pattern that weigh it. */
typedef struct {
  PetscInt *start; /* [nodes + 1] */
  Weight   *slave;
  PetscInt *place; /* [nodes] work space, -1 throughout */
} Transpose;

static PetscErrorCode TransposeCreate(CofemContact c, Transpose *t)
{
  PetscFunctionBegin;
  PetscCall(PetscCalloc2(c->nodes + 2, &t->start, c->nodes + 1, &t->place));
  for (int filling = 0; filling < 2; filling++) {
    for (PetscInt j = 0; j < c->slaves; j++)
      for (PetscInt k = 0; c->slave[j].in_pattern && k < c->slave[j].pairing.weights; k++) {
        const Weight w = c->weight[c->slave[j].pairing.first + k];

        if (!IsOwned(c, w.node)) continue;
        if (filling) t->slave[t->start[w.node + 1]++] = (Weight){j, w.weight};
        else t->start[w.node + 2]++;
      }
    for (PetscInt k = 0; k < c->nodes && !filling; k++) t->start[k + 2] += t->start[k + 1], t->place[k] = -1;
    if (!filling) PetscCall(PetscMalloc1(t->start[c->nodes + 1] + 1, &t->slave));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TransposeDestroy(Transpose *t)
{
  PetscFunctionBegin;
  PetscCall(PetscFree2(t->start, t->place));
  PetscCall(PetscFree(t->slave));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lists the surface nodes in a node's row, and returns their number. */
static PetscInt ListColumns(CofemContact c, const Transpose *t, PetscInt row, PetscInt *column)
{
  PetscInt count = 0;

  t->place[column[count++] = row] = 0;
  for (const Weight *slave = t->slave + t->start[row]; slave < t->slave + t->start[row + 1]; slave++) {
    const Pairing *p = &c->slave[slave->node].pairing;

    for (const Weight *w = c->weight + p->first; w < c->weight + p->first + p->weights; w++)
      if (t->place[w->node] < 0) t->place[column[count++] = w->node] = 0;
  }
  for (PetscInt k = 0; k < count; k++) t->place[column[k]] = -1;
  return count;
}

static PetscErrorCode CreatePattern(CofemContact c, const Transpose *t, BlockMatrix **matrix)
{
  const int   size = c->mesh->info.dimension;
  PetscInt   *column;
  PetscLayout layout;

  PetscFunctionBegin;
  PetscCall(BlockMatrixDestroy(matrix));
  PetscCall(LayoutCreate(c->mesh->info.comm, c->mesh->info.owned_nodes, &layout));
  PetscCall(BlockMatrixCreate(layout, size, size, matrix));
  BlockMatrix *a = *matrix;

  PetscCall(PetscMalloc1(c->nodes + 1, &column));
  for (PetscInt k = 0; k < c->nodes; k++)
    if (IsOwned(c, k)) a->start[c->node[k].local + 1] = ListColumns(c, t, k, column);
  PetscCall(BlockMatrixAllocate(a));
  PetscCall(PetscFree(c->column));
  PetscCall(PetscMalloc1(a->start[a->rows] + 1, &c->column));
  for (PetscInt k = 0; k < c->nodes; k++)
    if (IsOwned(c, k)) (void)ListColumns(c, t, k, c->column + a->start[c->node[k].local]);
  for (PetscInt k = 0; k < a->start[a->rows]; k++) a->column[k] = c->node[c->column[k]].global;
  PetscCall(BlockMatrixLocalize(a, layout));
  PetscCall(PetscFree(column));
  PetscCall(PetscLayoutDestroy(&layout));
  c->matrix = a;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In x, y and z. */
static void FindSpring(const SlaveNode *slave, int size, double *spring)
{
  const Response *r = &slave->linearized;
  const Vector3  *axis = slave->pairing.axis;

  for (int i = 0; i < size; i++)
    for (int j = 0; j < size; j++) {
      double sum = r->normal_slope * axis[0][i] * axis[0][j];

      for (int k = 0; k < 4; k++) sum += r->shear_slope[k / 2][k % 2] * axis[1 + k / 2][i] * axis[1 + k % 2][j];
      spring[size * i + j] = slave->pairing.area * sum;
    }
}

/* Fails if the pattern lacks a block. */
static bool FillRow(CofemContact c, const Transpose *t, PetscInt row, Tangent *tangent)
{
  const BlockMatrix *a = tangent->matrix;
  const PetscInt     i = c->node[row].local;
  const int          size = a->height;
  bool               complete = true;

  for (PetscInt k = a->start[i]; k < a->start[i + 1]; k++) t->place[c->column[k]] = k;
  for (int d = 0; d < size; d++)
    BlockMatrixBlock(a, t->place[row])[d * (size + 1)] = tangent->sums[(size_t)i * size * size + d * (size + 1)] =
        c->anchor * c->node[row].area;
  for (const Weight *slave = t->slave + t->start[row]; slave < t->slave + t->start[row + 1]; slave++) {
    const Pairing *p = &c->slave[slave->node].pairing;
    double         spring[9] = {0};

    FindSpring(&c->slave[slave->node], size, spring);
    if (spring[0] + spring[size + 1] + spring[size * size - 1] == 0) continue;
    for (const Weight *w = c->weight + p->first; w < c->weight + p->first + p->weights && complete; w++) {
      complete = t->place[w->node] >= 0;
      for (int k = 0; complete && k < size * size; k++)
        BlockMatrixBlock(a, t->place[w->node])[k] += slave->weight * w->weight * spring[k];
    }
  }
  for (PetscInt k = a->start[i]; k < a->start[i + 1]; k++) t->place[c->column[k]] = -1;
  return complete;
}

static PetscErrorCode Fill(CofemContact c, bool reshapes, Tangent *tangent, bool *complete)
{
  Transpose t = {0};

  PetscFunctionBegin;
  PetscCall(TransposeCreate(c, &t));
  if (reshapes) PetscCall(CreatePattern(c, &t, &tangent->matrix));
  PetscCall(BlockMatrixZero(tangent->matrix));
  *complete = true;
  for (PetscInt k = 0; k < c->nodes && *complete; k++) *complete = !IsOwned(c, k) || FillRow(c, &t, k, tangent);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, complete, 1, MPI_C_BOOL, MPI_LAND, c->mesh->info.comm));
  PetscCall(TransposeDestroy(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For the check of supports: with anchors, every face holds its cell. */
static PetscErrorCode ListRestraints(CofemContact c, Tangent *tangent)
{
  const int      dimension = c->mesh->info.dimension;
  const Surface *surface[2] = {&c->slave_faces, &c->master_faces};
  PetscMPIInt    rank;

  PetscFunctionBegin;
  if ((c->anchor > 0) == (tangent->restraint != NULL)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFree(tangent->restraint));
  tangent->restraints = 0;
  if (c->anchor == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_rank(c->mesh->info.comm, &rank));
  PetscCall(PetscCalloc1(surface[0]->count + surface[1]->count + 1, &tangent->restraint));
  for (int k = 0; k < 2; k++)
    for (const Face *face = surface[k]->face; face < surface[k]->face + surface[k]->count; face++) {
      if (face->rank != rank) continue;
      Restraint *restraint = &tangent->restraint[tangent->restraints++];

      restraint->cell = face->cell;
      for (int a = 0; a < face->corners; a++)
        RestraintAdd(restraint, c->node[face->local[a]].x, (double[3][3]){{1}, {0, 1}, {0, 0, dimension == 3}});
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ContactAssemble(FormTerm *term, const double *u, bool *reshaped)
{
  CofemContact c = term->object;
  Tangent     *tangent = &term->tangent;
  PetscInt     wanted = 0;
  bool         complete = false;

  PetscFunctionBegin;
  PetscCall(ContactGather(c, u, c->u));
  for (PetscInt j = 0; j < c->slaves; j++) {
    SlaveNode *slave = &c->slave[j];

    slave->linearized = ContactRespond(c, j, NULL);
    slave->in_pattern = slave->linearized.gap < NEAR * slave->pairing.size || slave->linearized.status != OPEN ||
                        slave->linearized.shear_slope[0][0] + slave->linearized.shear_slope[1][1] > 0;
    wanted += slave->in_pattern;
  }
  if (!tangent->sums)
    PetscCall(PetscCalloc1((size_t)c->mesh->info.owned_nodes * PetscSqr(term->components) + 1, &tangent->sums));
  if (tangent->matrix && tangent->matrix == c->matrix && 2 * wanted >= c->in_pattern)
    PetscCall(Fill(c, false, tangent, &complete));
  *reshaped = !complete;
  if (!complete) c->in_pattern = wanted;
  if (!complete) PetscCall(Fill(c, true, tangent, &complete));
  PetscCall(ListRestraints(c, tangent));
  c->paired_anew = false;
  c->anchored = c->anchor;
  PetscFunctionReturn(PETSC_SUCCESS);
}
