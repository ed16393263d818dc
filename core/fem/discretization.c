#include "fem/discretization.h"

/* A cell's class is its shape, whether its rule is reduced, and whether it is affine. */
enum { CLASSES = 4 * SHAPE_COUNT };

PetscErrorCode NodeHaloCreate(CofemMesh mesh, Halo *nodes)
{
  const CofemMeshInfo *info = &mesh->info;
  PetscLayout          layout;

  PetscFunctionBegin;
  PetscCall(LayoutCreate(info->comm, info->owned_nodes, &layout));
  PetscCall(HaloCreate(layout, info->nodes - info->owned_nodes, mesh->global + info->owned_nodes, nodes));
  PetscCall(PetscLayoutDestroy(&layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static uint8_t Classify(CofemMesh mesh, PetscInt index, Purpose purpose)
{
  Cell cell;

  CellGet(mesh, index, NULL, &cell);
  return (uint8_t)(4 * (int)cell.shape + 2 * CellIsReducedFor(mesh, index, purpose) + CellIsAffine(&cell));
}

static PetscErrorCode CreateBatches(Purpose purpose, Discretization *d)
{
  const CofemMeshInfo *info = &d->mesh->info;
  const PetscInt       members = d->group ? d->group->members : info->cells;
  PetscInt             count[CLASSES] = {0}, most[CLASSES];
  uint8_t *class, batch_of_class[CLASSES] = {0};

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(members + 1, &class));
  for (PetscInt e = 0; e < members; e++) {
    class[e] = Classify(d->mesh, d->group ? d->group->cell[e] : e, purpose);
    count[class[e]]++;
  }
  PetscCallMPI(MPI_Allreduce(count, most, CLASSES, MPIU_INT, MPI_MAX, info->comm));
  for (int k = 0; k < CLASSES; k++)
    if (most[k] > 0) batch_of_class[k] = (uint8_t)d->batches++;
  PetscCall(PetscCalloc1(d->batches + 1, &d->batch));
  for (int k = 0; k < CLASSES; k++) {
    Batch *batch = &d->batch[batch_of_class[k]];

    if (most[k] == 0) continue;
    *batch = (Batch){.shape = (CofemShape)(k / 4), .affine = k % 2};
    QuadratureOfCell(batch->shape, k / 2 % 2, batch->affine, purpose, &batch->rule);
    PetscCall(PetscMalloc1(count[k] + 1, &batch->member));
  }
  for (PetscInt e = 0; e < members; e++) {
    Batch *batch = &d->batch[batch_of_class[class[e]]];

    batch->member[batch->count] = e;
    batch->owned += DiscretizationCell(d, batch, batch->count++) < info->owned_cells;
  }
  PetscCall(PetscFree(class));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateEmpty(CofemMesh mesh, int components, Discretization **result)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(result));
  Discretization *d = *result;
  d->mesh = mesh;
  PetscCall(PetscNew(&d->elements));
  *d->elements = (ElementOperator){.dimension = mesh->info.dimension, .components = components};
  PetscCall(NodeHaloCreate(mesh, &d->elements->nodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DiscretizationCreate(CofemMesh mesh, const MeshGroup *group, Purpose purpose, int components,
                                    Discretization **result)
{
  PetscFunctionBegin;
  PetscCall(CreateEmpty(mesh, components, result));
  (*result)->group = group;
  PetscCall(CreateBatches(purpose, *result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Completes a kind whose law is set: its counts of nodes and points, and its table of shape functions. */
static PetscErrorCode Tabulate(CofemShape shape, const Quadrature *rule, ElementKind *kind)
{
  const int dimension = ShapeGet(shape)->dimension;
  double   *next;

  PetscFunctionBegin;
  kind->nodes = ShapeGet(shape)->nodes;
  kind->points = rule->points;
  PetscCall(PetscMalloc1(TABLE_ENTRIES(*kind, dimension), &next));
  kind->table = next;
  for (int q = 0; q < rule->points; q++) {
    double value[SHAPE_MAX_NODES], gradient[SHAPE_MAX_NODES][3];

    ShapeEvaluate(shape, rule->xi[q], value, gradient);
    for (int a = 0; a < kind->nodes; a++)
      if (kind->law == LAW_MASS) *next++ = sqrt(rule->weight[q]) * value[a];
      else
        for (int i = 0; i < dimension; i++) *next++ = sqrt(rule->weight[q]) * gradient[a][i];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateBlock(const Discretization *d, const Batch *batch, ElementKind law, ElementBlock *block)
{
  PetscFunctionBegin;
  *block = (ElementBlock){.kind = law, .count = batch->count};
  block->kind.affine = law.affine && batch->affine;
  PetscCall(Tabulate(batch->shape, &batch->rule, &block->kind));
  block->values = ELEMENT_VALUES(block->kind, d->elements->dimension, d->elements->components);
  PetscCall(ElementBlockAllocate(block, !d->group && batch->count == d->mesh->info.cells ? d->mesh->node : NULL));
  for (PetscInt e = 0; e < batch->count && !block->borrows_nodes; e++) {
    const PetscInt *node = d->mesh->node + d->mesh->start[DiscretizationCell(d, batch, e)];

    for (int a = 0; a < block->kind.nodes; a++) block->node[(size_t)e * block->kind.nodes + a] = node[a];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AllocateBlocks(int blocks, Discretization *d)
{
  ElementOperator *op = d->elements;

  PetscFunctionBegin;
  for (int b = 0; b < op->blocks; b++) PetscCall(ElementBlockDestroy(&op->block[b]));
  PetscCall(PetscFree(op->block));
  PetscCall(PetscFree(d->batch_of));
  PetscCall(PetscCalloc1(blocks + 1, &op->block));
  PetscCall(PetscCalloc1(blocks + 1, &d->batch_of));
  op->blocks = blocks;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DiscretizationLayOut(Discretization *d, int laws, const ElementKind law[])
{
  PetscFunctionBegin;
  PetscCall(AllocateBlocks(laws * d->batches, d));
  for (int l = 0, b = 0; l < laws; l++)
    for (const Batch *batch = d->batch; batch < d->batch + d->batches; batch++, b++) {
      d->batch_of[b] = batch;
      PetscCall(CreateBlock(d, batch, law[l], &d->elements->block[b]));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DiscretizationJoin(int count, Discretization *const parts[], Discretization **view)
{
  int blocks = 0;

  PetscFunctionBegin;
  for (int p = 0; p < count; p++) blocks += parts[p]->elements->blocks;
  PetscCall(CreateEmpty(parts[0]->mesh, parts[0]->elements->components, view));
  PetscCall(AllocateBlocks(blocks, *view));
  (*view)->elements->is_view = true;
  for (int p = 0, b = 0; p < count; b += parts[p++]->elements->blocks) {
    PetscCall(PetscArraycpy((*view)->elements->block + b, parts[p]->elements->block, parts[p]->elements->blocks));
    PetscCall(PetscArraycpy((*view)->batch_of + b, parts[p]->batch_of, parts[p]->elements->blocks));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DiscretizationDestroy(Discretization **d)
{
  PetscFunctionBegin;
  if (!*d) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DiscretizationDestroy(&(*d)->parent));
  PetscCall(ElementOperatorDestroy(&(*d)->elements));
  for (int b = 0; b < (*d)->batches; b++) PetscCall(PetscFree((*d)->batch[b].member));
  PetscCall(PetscFree((*d)->batch));
  PetscCall(PetscFree((*d)->batch_of));
  PetscCall(PetscFree(*d));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The linear block shares the quadratic one's values, so where those vary it needs the same points. */
static PetscErrorCode LinearBlock(const Batch *batch, const ElementBlock *quadratic, const PetscInt *corner,
                                  ElementBlock *linear)
{
  const CofemShape  corners = ShapeGet(batch->shape)->linear;
  const ElementKind kind = quadratic->kind;
  Quadrature        rule = batch->rule;

  PetscFunctionBegin;
  *linear = *quadratic;
  linear->memory = linear->tile_of = NULL, linear->borrows_nodes = false;
  if (kind.affine && !kind.varying && kind.law != LAW_MASS) QuadratureOfStiffness(corners, true, &rule);
  PetscCall(Tabulate(corners, &rule, &linear->kind));
  const size_t nodes = (size_t)linear->kind.nodes;
  PetscCall(PetscMalloc1(linear->count * nodes, &linear->node));
  for (size_t e = 0; e < (size_t)linear->count; e++)
    for (size_t a = 0; a < nodes; a++) linear->node[e * nodes + a] = corner[quadratic->node[e * kind.nodes + a]];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DiscretizationAssembleLinear(const Discretization *d, Engine *engine, const ElementSet *sets,
                                            const PetscInt *corner, const Halo *corners, const BlockMatrix *sparse,
                                            BlockMatrix **matrix)
{
  ElementOperator linear = *d->elements;
  ElementSet     *set;
  Workspace       w = {.engine = engine};

  PetscFunctionBegin;
  linear.nodes = *corners;
  PetscCall(PetscMalloc2(linear.blocks, &linear.block, linear.blocks, &set));
  for (int b = 0; b < linear.blocks; b++) {
    PetscCall(LinearBlock(d->batch_of[b], &d->elements->block[b], corner, &linear.block[b]));
    PetscCall(ElementBlockShowNodes(&w, &linear.block[b], &set[b]));
    set[b].tiles = sets[b].tiles, set[b].tile_of = sets[b].tile_of;
  }
  PetscCall(ElementSetsAssemble(engine, &linear, set, sparse, matrix));
  PetscCall(WorkspaceClear(&w));
  for (int b = 0; b < linear.blocks; b++) PetscCall(ElementBlockDestroy(&linear.block[b]));
  PetscCall(PetscFree2(linear.block, set));
  PetscFunctionReturn(PETSC_SUCCESS);
}
