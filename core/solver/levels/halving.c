#include "solver/levels/halving.h"

#include "backend/cpu_setup/element_matrices.h"

#include <float.h>

/* A cell is stretched if an entry beside the diagonal of its matrix is above this share of the mean diagonal entry. A
 * cube has none above zero, and a brick with sides of 2 to 1 has about this. */
static const double STRETCHED = 0.26;
/* Halving pays while at most this many times the nodes of a regular grid stay. */
static const double MOST_SURPLUS = 1.75;

/* The elements of all blocks, and those around each node. */
typedef struct {
  const ElementOperator *op;
  PetscInt               count, nodes, *start, *node;
  Membership             around;
} Cells;

static bool IsBrick(const ElementOperator *op, const ElementBlock *block)
{
  return block->kind.law != LAW_MASS && block->kind.nodes == 1 << op->dimension;
}

static PetscErrorCode CellsCreate(const ElementOperator *op, Cells *cells)
{
  PetscFunctionBegin;
  *cells = (Cells){op, .nodes = op->nodes.owned + op->nodes.ghosts};
  PetscCall(ElementOperatorListNodes(op, &cells->count, &cells->start, &cells->node));
  PetscCall(MembershipCreate(cells->nodes, cells->count, cells->start, cells->node, NULL, &cells->around));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CellsDestroy(Cells *cells)
{
  PetscFunctionBegin;
  PetscCall(PetscFree2(cells->start, cells->node));
  PetscCall(MembershipDestroy(&cells->around));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- The choice of nodes ---- */

/* A weight is the root of the trace, which fits a float in any units. */
VECTORIZED static void WeighTile(int nodes, int count, const double *matrices, float *weight, bool *stretched)
{
  double trace[ELEMENT_TILE] = {0}, largest[ELEMENT_TILE] = {0};

  for (int a = 0; a < nodes; a++) {
    const double *row = matrices + (size_t)a * nodes * ELEMENT_TILE;

    for (int l = 0; l < ELEMENT_TILE; l++) trace[l] += row[a * ELEMENT_TILE + l];
    for (int b = 0; b < a; b++)
      for (int l = 0; l < ELEMENT_TILE; l++) largest[l] = PetscMax(largest[l], row[b * ELEMENT_TILE + l]);
  }
  for (int l = 0; l < count; l++) {
    weight[l] = (float)PetscClipInterval(sqrt(fabs(trace[l])), FLT_MIN, FLT_MAX);
    stretched[l] = !(nodes * largest[l] < STRETCHED * trace[l]);
  }
}

/* Gives the cells their weights, and marks the nodes of those that cannot be halved. */
static PetscErrorCode Weigh(const ElementOperator *op, float *weight, bool *stays)
{
  ElementMatrices *matrices;

  PetscFunctionBegin;
  PetscCall(PetscNew(&matrices));
  for (const ElementBlock *block = op->block; block < op->block + op->blocks; weight += block++->count) {
    ElementMatricesSetKind(matrices, op->dimension, &block->kind);
    const double *weighed = NULL;
    bool          stretched[ELEMENT_TILE] = {0};

    for (PetscInt first = 0; block->kind.law != LAW_MASS && first < block->count; first += ELEMENT_TILE) {
      const int count = (int)PetscMin(ELEMENT_TILE, block->count - first), nodes = block->kind.nodes;

      if (weighed == ElementBlockValues(block, first))
        memcpy(weight + first, weight + first - ELEMENT_TILE, count * sizeof *weight);
      else {
        ElementMatricesCompute(matrices, count, weighed = ElementBlockValues(block, first));
        WeighTile(nodes, count, matrices->entry, weight + first, stretched);
      }
      for (int l = 0; l < count; l++)
        for (int a = 0; a < nodes && (stretched[l] || !IsBrick(op, block)); a++)
          stays[block->node[(size_t)(first + l) * nodes + a]] = true;
    }
  }
  PetscCall(PetscFree(matrices));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Along the cells' diagonals, coarse nodes take turns with the centres of coarse cells. */
typedef enum { UNSEEN, COARSE, CENTRE } Role;

typedef struct {
  uint8_t  *role;    /* [nodes] */
  bool     *crossed; /* [cells] */
  PetscInt *queue;   /* [nodes] */
} Front;

static void Spread(const Cells *cells, PetscInt seed, const Front *f)
{
  const int corners = 1 << cells->op->dimension, opposite = corners - 2;
  PetscInt  end = 0;

  f->role[f->queue[end++] = seed] = COARSE;
  for (PetscInt next = 0; next < end; next++) {
    const PetscInt i = f->queue[next];

    for (PetscInt k = cells->around.start[i]; k < cells->around.start[i + 1]; k++) {
      const PetscInt cell = cells->around.clique[k], *node = cells->node + cells->start[cell];
      PetscInt       across = 0;

      if (f->crossed[cell]) continue;
      f->crossed[cell] = true;
      for (int a = 0; a < corners; a++) across |= node[a] == i ? node[a ^ opposite] : 0;
      if (f->role[across] == UNSEEN) f->role[f->queue[end++] = across] = f->role[i] == COARSE ? CENTRE : COARSE;
    }
  }
}

/* The front starts at a corner if there is one, so that a block's faces have coarse nodes. */
static PetscErrorCode TakeEveryOther(const Cells *cells, bool *stays)
{
  const ElementOperator *op = cells->op;
  const PetscInt        *start = cells->around.start;
  PetscInt               cell = 0, corner = 0;
  Front                  f;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(cells->nodes + 1, &f.role, cells->count + 1, &f.crossed, cells->nodes + 1, &f.queue));
  for (const ElementBlock *block = op->block; block < op->block + op->blocks; block++)
    for (PetscInt e = 0; e < block->count; e++) f.crossed[cell++] = !IsBrick(op, block);
  for (PetscInt i = 0; i < op->nodes.owned; i++)
    if (start[i + 1] - start[i] < start[corner + 1] - start[corner]) corner = i;
  if (op->nodes.owned) Spread(cells, corner, &f);
  for (cell = 0; cell < cells->count; cell++)
    if (!f.crossed[cell]) Spread(cells, cells->node[cells->start[cell]], &f);
  for (PetscInt i = 0; i < op->nodes.owned; i++) stays[i] |= f.role[i] == COARSE;
  PetscCall(PetscFree3(f.role, f.crossed, f.queue));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where fronts or ranks meet, a cell may be left without a coarse node. A node that conducts through no cell stays too.
 */
static PetscErrorCode CloseGaps(const Cells *cells, const float *weight, bool *stays)
{
  const ElementOperator *op = cells->op;
  bool                  *conducts;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(cells->nodes + 1, &conducts));
  PetscCall(HaloUpdate(&op->nodes, sizeof *stays, stays));
  for (PetscInt cell = 0; cell < cells->count; cell++) {
    const PetscInt *node = cells->node + cells->start[cell];
    const int       nodes = (int)(cells->start[cell + 1] - cells->start[cell]);
    bool            covered = false;

    if (weight[cell] == 0) continue;
    for (int a = 0; a < nodes; a++) covered |= stays[node[a]], conducts[node[a]] = true;
    if (!covered) stays[ElementLowestNode(op, nodes, node)] = true;
  }
  for (PetscInt i = 0; i < op->nodes.owned; i++) stays[i] |= !conducts[i];
  PetscCall(PetscFree(conducts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Number(const Halo *nodes, const bool *stays, Halving *h)
{
  PetscInt count = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(nodes->owned + nodes->ghosts + 1, &h->coarse));
  for (PetscInt i = 0; i < nodes->owned; i++) h->coarse[i] = stays[i] ? count++ : -1;
  PetscCall(LayoutCreate(nodes->layout->comm, count, &h->layout));
  for (PetscInt i = 0; i < nodes->owned; i++) h->coarse[i] += stays[i] ? h->layout->rstart : 0;
  PetscCall(HaloUpdate(nodes, sizeof *h->coarse, h->coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AreFew(const ElementOperator *op, const bool *stays, bool *few)
{
  PetscInt count = 0;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < op->nodes.owned; i++) count += stays[i];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPIU_INT, MPI_SUM, op->nodes.layout->comm));
  *few = ldexp(count, op->dimension) <= MOST_SURPLUS * op->nodes.layout->N;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- The coarser level ---- */

/* Each cell's coarse node: the last, if it has several. */
static void FindCoarseOfCells(const Cells *cells, const Halving *h, PetscInt *coarse)
{
  for (PetscInt cell = 0; cell < cells->count; cell++) {
    coarse[cell] = -1;
    for (PetscInt k = cells->start[cell]; k < cells->start[cell + 1] && h->weight[cell] > 0; k++)
      coarse[cell] = PetscMax(coarse[cell], h->coarse[cells->node[k]]);
  }
}

/* Writes the row of a node that is not coarse, and returns its length. */
static PetscInt Interpolate(const Cells *cells, const Halving *h, const PetscInt *coarse, PetscInt i, PetscInt *column,
                            double *value)
{
  PetscInt length = 0;
  double   sum = 0;

  for (PetscInt k = cells->around.start[i]; k < cells->around.start[i + 1]; k++) {
    const PetscInt cell = cells->around.clique[k];
    const double   weight = PetscSqr((double)h->weight[cell]);
    PetscInt       at = 0;

    if (coarse[cell] < 0) continue;
    while (at < length && column[at] != coarse[cell]) at++;
    if (at == length) column[length] = coarse[cell], value[length++] = 0;
    value[at] += weight;
    sum += weight;
  }
  for (PetscInt at = 0; at < length; at++) value[at] /= sum;
  return length;
}

/* A Dirichlet node that is not coarse gets nothing. */
static PetscErrorCode CreateProlongator(const Level *level, const Cells *cells, BlockMatrix **prolongator)
{
  const Halving *h = level->halving;
  PetscInt      *coarse;
  BlockMatrix   *p;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(cells->count + 1, &coarse));
  FindCoarseOfCells(cells, h, coarse);
  PetscCall(BlockMatrixCreate(level->layout, 1, 1, &p));
  const size_t room = (size_t)cells->around.start[p->rows] + p->rows;
  PetscCall(AllocateLarge(room * sizeof *p->column, &p->column));
  PetscCall(AllocateLarge(room * sizeof *p->value, &p->value));
  for (PetscInt i = 0, end = 0; i < p->rows; p->start[++i] = end)
    if (h->coarse[i] >= 0) p->column[end] = h->coarse[i], p->value[end++] = 1;
    else if (!level->dirichlet[i]) end += Interpolate(cells, h, coarse, i, p->column + end, p->value + end);
  PetscCall(PetscFree(coarse));
  PagesReturn(p->column + p->start[p->rows], (room - p->start[p->rows]) * sizeof *p->column);
  PagesReturn(p->value + p->start[p->rows], (room - p->start[p->rows]) * sizeof *p->value);
  PetscCall(BlockMatrixLocalize(p, h->layout));
  *prolongator = p;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HalvingCreate(Level *level)
{
  const ElementOperator *op = level->op.elements;
  size_t                 elements = 0;
  bool                   pays = false, *stays;
  Halving               *h;
  Cells                  cells = {0};

  PetscFunctionBegin;
  for (int b = 0; b < op->blocks; b++) pays |= IsBrick(op, &op->block[b]), elements += (size_t)op->block[b].count;
  if (!pays || level->size > 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(&h));
  PetscCall(PetscCalloc1(elements + 1, &h->weight));
  PetscCall(PetscCalloc1(op->nodes.owned + op->nodes.ghosts + 1, &stays));
  PetscCall(Weigh(op, h->weight, stays));
  PetscCall(AreFew(op, stays, &pays));
  if (pays) {
    PetscCall(CellsCreate(op, &cells));
    PetscCall(TakeEveryOther(&cells, stays));
    PetscCall(CloseGaps(&cells, h->weight, stays));
    PetscCall(AreFew(op, stays, &pays));
  }
  PetscCall(pays ? Number(&op->nodes, stays, h) : HalvingDestroy(&h));
  PetscCall(PetscFree(stays));
  level->halving = h;
  if (pays) PetscCall(CreateProlongator(level, &cells, &level->transfer.prolongator));
  PetscCall(CellsDestroy(&cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HalvingDestroy(Halving **halving)
{
  PetscFunctionBegin;
  if (!*halving) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLayoutDestroy(&(*halving)->layout));
  PetscCall(PetscFree((*halving)->coarse));
  PetscCall(PetscFree((*halving)->weight));
  PetscCall(PetscFree(*halving));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HalvingDescend(Level *level)
{
  Transfers   *t = &level->transfer;
  BlockMatrix *coarse, *sparse = NULL;
  Cells        cells;

  PetscFunctionBegin;
  if (!t->prolongator) {
    PetscCall(CellsCreate(level->op.elements, &cells));
    PetscCall(CreateProlongator(level, &cells, &t->prolongator));
    PetscCall(CellsDestroy(&cells));
  }
  PetscCall(ElementOperatorRestrict(level->op.elements, t->prolongator, &coarse));
  if (!level->coarser) PetscCall(LevelAddCoarser(level, t->prolongator));
  if (level->op.sparse) {
    if (!t->restrictor) PetscCall(BlockMatrixTranspose(t->prolongator, &t->restrictor));
    PetscCall(LevelRestrict(level, level->op.sparse, &sparse));
    PetscCall(BlockMatrixAdd(&coarse, 1, sparse));
    PetscCall(BlockMatrixDestroy(&sparse));
  }
  if (!level->coarser->op.matrix) {
    level->coarser->op.matrix = coarse;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BlockMatrixSetValues(level->engine, coarse, &level->coarser->op.matrix));
  PetscCall(BlockMatrixDestroy(&coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}
