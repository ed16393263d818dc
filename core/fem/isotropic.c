/* Fills matrix-free elements from an isotropic material's constants, with no call of a law at each point. */
#include "fem/discretization.h"

/* Cells are taken four at a time, one in each lane of a DenseQuad. */
enum { QUAD = 4 };

typedef struct {
  int       count;
  PetscInt  cell[QUAD];
  DenseQuad x[SHAPE_MAX_NODES][3]; /* the coordinates as in a Cell; for an affine cell, the Jacobian's columns */
  DenseQuad mu, ratio;
} Quartet;

static void JoinQuartet(const Cell *cell, bool affine, Coefficients coefficients, Quartet *four)
{
  const int lane = four->count++;

  if (affine) {
    const Jacobian jacobian = CellCornerJacobian(cell);
    for (int r = 0; r < 3; r++)
      for (int d = 0; d < 3; d++) four->x[r][d][lane] = jacobian.at[d][r];
  } else {
    for (int a = 0; a < cell->nodes; a++)
      for (int d = 0; d < 3; d++) four->x[a][d][lane] = cell->x[a][d];
  }
  four->mu[lane] = coefficients.mu;
  four->ratio[lane] = coefficients.mu > 0 ? coefficients.lambda / coefficients.mu : 0;
}

/* [r][d] is the derivative of x_d along reference direction r. In 2D, z maps to itself. */
SPECIALIZED void FindTangents(const Quartet *four, int dimension, const ElementBlock *block,
                              const double (*gradient)[3], DenseQuad tangent[3][3])
{
  for (int r = 0; r < 3; r++)
    for (int d = 0; d < 3; d++) tangent[r][d] = four->x[block->kind.affine ? r : 0][d]; /* the first node is at zero */
  for (int a = 1; a < block->kind.nodes && !block->kind.affine; a++)
    for (int r = 0; r < 3; r++)
      for (int d = 0; d < 3; d++) tangent[r][d] += four->x[a][d] * gradient[a][r];
  if (dimension == 2) tangent[2][2] = (DenseQuad){1, 1, 1, 1};
}

/* Fills in up to four elements from `first` on. If a cell is inverted at one of the points, `inverted` becomes that
 * cell. */
VECTORIZED static void FillQuartet(const Quartet *four, int dimension, const Basis *basis, PetscInt first,
                                   ElementBlock *block, PetscInt *inverted)
{
  double *values = ElementBlockValues(block, first);

  for (int q = 0; q < (block->kind.affine ? 1 : block->kind.points);
       q++, values += dimension * dimension * ELEMENT_TILE) {
    DenseQuad t[3][3], cofactor[3][3], factor;

    FindTangents(four, dimension, block, basis->gradient[q], t);
    for (int r = 0; r < 3; r++)
      for (int d = 0; d < 3; d++)
        cofactor[r][d] = t[(r + 1) % 3][(d + 1) % 3] * t[(r + 2) % 3][(d + 2) % 3] -
                         t[(r + 1) % 3][(d + 2) % 3] * t[(r + 2) % 3][(d + 1) % 3];
    const DenseQuad determinant = t[0][0] * cofactor[0][0] + t[0][1] * cofactor[0][1] + t[0][2] * cofactor[0][2];
    const DenseQuad square = four->mu / determinant;
    for (int lane = 0; lane < QUAD; lane++) factor[lane] = lane < four->count ? sqrt(square[lane]) : 0;
    for (int lane = 0; lane < four->count; lane++)
      if (!(determinant[lane] > 0)) *inverted = PetscMax(*inverted, four->cell[lane]);
    for (int r = 0; r < 3; r++)
      for (int d = 0; d < 3; d++)
        if (r < dimension && d < dimension)
          *(DenseQuad *)(values + (r * dimension + d) * ELEMENT_TILE) = factor * cofactor[r][d];
  }
  *(DenseQuad *)values = four->ratio;
}

/* A conductor's cells that differ by less than this share count as congruent. A solid's must follow their coordinates
 * to the last digit, or a rotation would strain them. */
static const double CONGRUENT = 1e-12;

/* Drops a tile that has just been filled if it repeats the one stored before it, as on a regular mesh. */
static void ShareTile(ElementBlock *block, PetscInt tile)
{
  const size_t  count = block->values * ELEMENT_TILE;
  const double *own = ElementBlockValues(block, tile * ELEMENT_TILE);
  double        size[ELEMENT_TILE] = {0};

  if (block->tile_of[tile] == 0) return;
  for (size_t k = 0; k < count; k++) size[k % ELEMENT_TILE] += fabs(own[k]);
  for (size_t k = 0; k < count; k++)
    if (!(fabs(own[k] - (own - count)[k]) <= CONGRUENT * size[k % ELEMENT_TILE] / (double)block->values)) return;
  block->tile_of[tile]--;
}

static void OpenTile(ElementBlock *block, PetscInt tile)
{
  block->tile_of[tile] = tile ? block->tile_of[tile - 1] + 1 : 0;
  if (block->count - tile * ELEMENT_TILE < ELEMENT_TILE)
    memset(ElementBlockValues(block, tile * ELEMENT_TILE), 0, block->values * ELEMENT_TILE * sizeof(double));
}

static PetscErrorCode FillBlock(CofemMesh mesh, const Batch *batch, const Coefficients *coefficients,
                                ElementBlock *block, PetscInt *inverted)
{
  Basis  *basis;
  Quartet four = {0};

  PetscFunctionBegin;
  PetscCall(PetscNew(&basis));
  basis->rule = batch->rule;
  BasisFill(batch->shape, basis);
  for (PetscInt e = 0; e < batch->count;) {
    Cell cell;

    if (block->tile_of && e % ELEMENT_TILE == 0) OpenTile(block, e / ELEMENT_TILE);
    four.cell[four.count] = batch->member[e];
    CellGet(mesh, batch->member[e], NULL, &cell);
    JoinQuartet(&cell, batch->affine, coefficients[batch->member[e]], &four);
    if (++e < batch->count && four.count < QUAD) continue;
    FillQuartet(&four, mesh->info.dimension, basis, e - four.count, block, inverted);
    four.count = 0;
    if (block->tile_of && e % ELEMENT_TILE == 0) ShareTile(block, e / ELEMENT_TILE - 1);
  }
  PetscCall(PetscFree(basis));
  const PetscInt last = (block->count - 1) / ELEMENT_TILE;
  if (block->tile_of)
    PagesReturn(ElementBlockValues(block, last * ELEMENT_TILE) + block->values * ELEMENT_TILE,
                sizeof(double) * block->values * ELEMENT_TILE * (last - block->tile_of[last]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DiscretizationSetIsotropic(Discretization *d, const Coefficients *coefficients)
{
  PetscInt inverted = -1;
  Fault    fault = {.source = d->mesh->source};

  PetscFunctionBegin;
  if (!d->elements->blocks) PetscCall(DiscretizationLayOut(d, 1, &(ElementKind){.law = LAW_ISOTROPIC, .affine = true}));
  for (int b = 0; b < d->batches; b++) {
    ElementBlock *block = &d->elements->block[b];

    if (d->elements->components == 1 && !block->tile_of)
      PetscCall(PetscCalloc1(block->count / ELEMENT_TILE + 1, &block->tile_of));
    PetscCall(FillBlock(d->mesh, &d->batch[b], coefficients, block, &inverted));
  }
  if (inverted >= 0) FaultSet(&fault, "element %" PRId64 " " INVERTED_IN_PLACES, d->mesh->info.cell_id[inverted]);
  PetscCall(FaultShare(d->mesh->info.comm, &fault));
  PetscCall(DiscretizationSetParents(d, coefficients));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A parent cell has the mean of its children's coefficients. */
PetscErrorCode DiscretizationSetParents(Discretization *d, const Coefficients *coefficients)
{
  const MeshParent *parent = &d->mesh->parent;
  const double      children = 1 << d->mesh->info.dimension;
  Coefficients     *mean;

  PetscFunctionBegin;
  if (!parent->mesh) PetscFunctionReturn(PETSC_SUCCESS);
  if (!d->parent)
    PetscCall(DiscretizationCreate(parent->mesh, NULL, FOR_STIFFNESS, d->elements->components, &d->parent));
  PetscCall(PetscCalloc1(parent->mesh->info.cells, &mean));
  for (PetscInt c = 0; c < d->mesh->info.owned_cells; c++) {
    mean[parent->cell[c]].mu += coefficients[c].mu / children;
    mean[parent->cell[c]].lambda += coefficients[c].lambda / children;
  }
  PetscCall(MeshUpdateCells(parent->mesh, sizeof *mean, mean));
  const PetscErrorCode error = DiscretizationSetIsotropic(d->parent, mean);
  PetscCall(PetscFree(mean));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}
