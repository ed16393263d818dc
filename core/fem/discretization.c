/* Turns a mesh and its coefficients into matrix-free operators, in blocks of one shape, affine or not. */
#include "fem/form.h"
#include "mesh/cell.h"
#include "mesh/fault.h"

/* The cells of one block have the same kind. */
static int Kind(CofemShape shape, bool reduced, bool affine)
{
  return 4 * (int)shape + 2 * reduced + affine;
}

static void ChooseRule(CofemShape shape, bool reduced, bool affine, Quadrature *rule)
{
  if (reduced) QuadratureReduced(shape, rule);
  else QuadratureOfStiffness(shape, affine, rule);
}

static PetscErrorCode Tabulate(CofemShape shape, const Quadrature *rule, ElementBlock *block)
{
  const int dimension = ShapeGet(shape)->dimension;

  PetscFunctionBegin;
  block->nodes = ShapeGet(shape)->nodes;
  block->points = rule->points;
  PetscCall(PetscMalloc1(rule->points * block->nodes * dimension, &block->table));
  for (int q = 0; q < rule->points; q++) {
    double gradient[SHAPE_MAX_NODES][3];

    ShapeEvaluate(shape, rule->xi[q], NULL, gradient);
    for (int a = 0; a < block->nodes; a++)
      for (int i = 0; i < dimension; i++)
        block->table[(q * block->nodes + a) * dimension + i] = sqrt(rule->weight[q]) * gradient[a][i];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns false if the cell is inverted at one of the points. */
static bool FillElement(int dimension, const Cell *cell, const Basis *basis, Coefficients coefficients, PetscInt e,
                        ElementBlock *block)
{
  double *geometry = block->geometry + e * ElementBlockGeometrySize(block, dimension);

  memcpy(block->node + (size_t)e * block->nodes, cell->node, block->nodes * sizeof *cell->node);
  block->ratio[e] = coefficients.lambda / coefficients.mu;
  for (int q = 0; q < (block->affine ? 1 : block->points); q++) {
    const Jacobian jacobian = block->affine ? CellCornerJacobian(cell) : CellJacobian(cell, basis->gradient[q][0]);
    Jacobian       inverse;
    const double   determinant = JacobianInvert(dimension, jacobian, &inverse);

    if (!(determinant > 0)) return false;
    const double factor = sqrt(determinant * coefficients.mu);
    for (int i = 0; i < dimension; i++)
      for (int j = 0; j < dimension; j++) *geometry++ = factor * inverse.at[i][j];
  }
  return true;
}

/* `inverted` becomes a cell for which FillElement fails, if there is one. */
static PetscErrorCode FillBlock(Discretization *d, const uint8_t *kind, int b, PetscInt *inverted)
{
  const int        dimension = d->mesh->info.dimension;
  const CofemShape shape = d->shape[b];
  ElementBlock    *block = &d->elements->block[b];
  Basis           *basis;

  PetscFunctionBegin;
  PetscCall(PetscNew(&basis));
  ChooseRule(shape, d->reduced[b], block->affine, &basis->rule);
  BasisFill(shape, basis);
  PetscCall(Tabulate(shape, &basis->rule, block));
  PetscCall(PetscMalloc1((size_t)block->count * block->nodes, &block->node));
  PetscCall(PetscMalloc1(block->count * ElementBlockGeometrySize(block, dimension), &block->geometry));
  PetscCall(PetscMalloc1(block->count, &block->ratio));
  for (PetscInt c = 0, e = 0; c < d->mesh->info.cells; c++) {
    Cell cell;

    if (kind[c] != Kind(shape, d->reduced[b], block->affine)) continue;
    d->owned[b] += c < d->mesh->info.owned_cells;
    CellGet(d->mesh, c, NULL, &cell);
    if (!FillElement(dimension, &cell, basis, d->coefficients[c], e++, block)) *inverted = c;
  }
  PetscCall(PetscFree(basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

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

static PetscErrorCode CreateElements(Discretization *d, int components, PetscInt *inverted)
{
  const CofemMeshInfo *info = &d->mesh->info;
  PetscInt             count[MAX_BLOCKS] = {0}, most[MAX_BLOCKS];
  ElementOperator     *op;
  uint8_t             *kind;

  PetscFunctionBegin;
  PetscCall(PetscNew(&op));
  d->elements = op;
  *op = (ElementOperator){.dimension = info->dimension, .components = components};
  PetscCall(NodeHaloCreate(d->mesh, &op->nodes));

  PetscCall(PetscMalloc1(info->cells, &kind));
  for (PetscInt c = 0; c < info->cells; c++) {
    Cell cell;
    CellGet(d->mesh, c, NULL, &cell);
    kind[c] = (uint8_t)Kind(cell.shape, MeshIsReduced(d->mesh, c), CellIsAffine(&cell));
    count[kind[c]]++;
  }
  PetscCallMPI(MPI_Allreduce(count, most, MAX_BLOCKS, MPIU_INT, MPI_MAX, info->comm));
  PetscCall(PetscCalloc1(MAX_BLOCKS, &op->block));
  for (int k = 0; k < MAX_BLOCKS; k++) {
    if (most[k] == 0) continue;
    d->shape[op->blocks] = (CofemShape)(k / 4);
    d->reduced[op->blocks] = k / 2 % 2;
    op->block[op->blocks] = (ElementBlock){.count = count[k], .affine = k % 2};
    PetscCall(FillBlock(d, kind, op->blocks, inverted));
    op->blocks++;
  }
  PetscCall(PetscFree(kind));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A parent has the mean of its children. */
static PetscErrorCode CoarsenCoefficients(const Discretization *d, Coefficients **coarse)
{
  const MeshParent *parent = &d->mesh->parent;
  const double      children = 1 << d->mesh->info.dimension;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(parent->mesh->info.cells, coarse));
  for (PetscInt c = 0; c < d->mesh->info.owned_cells; c++) {
    (*coarse)[parent->cell[c]].mu += d->coefficients[c].mu / children;
    (*coarse)[parent->cell[c]].lambda += d->coefficients[c].lambda / children;
  }
  PetscCall(MeshUpdateCells(parent->mesh, sizeof **coarse, *coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DiscretizationCreate(CofemMesh mesh, int components, Coefficients *coefficients, Discretization **result)
{
  PetscInt inverted = -1;
  Fault    fault = {.source = mesh->source};

  PetscFunctionBegin;
  PetscCall(PetscNew(result));
  Discretization *d = *result;
  *d = (Discretization){.mesh = mesh, .coefficients = coefficients};
  PetscCall(CreateElements(d, components, &inverted));
  if (inverted >= 0) FaultSet(&fault, "element %" PRId64 " " INVERTED_IN_PLACES, mesh->info.cell_id[inverted]);
  PetscCall(FaultShare(mesh->info.comm, &fault));
  if (mesh->parent.mesh) {
    PetscCall(CoarsenCoefficients(d, &coefficients));
    PetscCall(DiscretizationCreate(mesh->parent.mesh, components, coefficients, &d->parent));
  }
  PetscCall(PetscFree(d->coefficients));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DiscretizationDestroy(Discretization **d)
{
  PetscFunctionBegin;
  if (!*d) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DiscretizationDestroy(&(*d)->parent));
  PetscCall(ElementOperatorDestroy(&(*d)->elements));
  PetscCall(PetscFree((*d)->coefficients));
  PetscCall(PetscFree(*d));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The linear block shares the quadratic one's geometry, so where that varies it needs the same points. */
static PetscErrorCode LinearBlock(CofemShape shape, bool reduced, const ElementBlock *quadratic, const PetscInt *corner,
                                  ElementBlock *linear)
{
  const CofemShape corners = ShapeGet(shape)->linear;
  Quadrature       rule;

  PetscFunctionBegin;
  *linear = *quadratic;
  if (quadratic->affine) QuadratureOfStiffness(corners, true, &rule);
  else ChooseRule(shape, reduced, false, &rule);
  PetscCall(Tabulate(corners, &rule, linear));
  PetscCall(PetscMalloc1((size_t)linear->count * linear->nodes, &linear->node));
  for (size_t e = 0; e < (size_t)linear->count; e++)
    for (size_t a = 0; a < (size_t)linear->nodes; a++)
      linear->node[e * linear->nodes + a] = corner[quadratic->node[e * quadratic->nodes + a]];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DiscretizationAssembleLinear(const Discretization *d, const PetscInt *corner, const Halo *corners,
                                            BlockMatrix **matrix)
{
  ElementBlock    block[MAX_BLOCKS];
  ElementOperator linear = *d->elements;

  PetscFunctionBegin;
  linear.block = block;
  linear.nodes = *corners;
  for (int b = 0; b < linear.blocks; b++)
    PetscCall(LinearBlock(d->shape[b], d->reduced[b], &d->elements->block[b], corner, &block[b]));
  PetscCall(ElementOperatorAssemble(&linear, matrix));
  for (int b = 0; b < linear.blocks; b++) {
    PetscCall(PetscFree(block[b].table));
    PetscCall(PetscFree(block[b].node));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
