#include "fem/spread.h"

/* Half a cell from a node, the slope is off by half the curvature times the cell's length h. The fit's error at the
 * node is the curvature times h^2 / 12, a third of what that slope does over that distance. */
static const double ERROR_PER_RISE = 1. / 3;

PetscErrorCode SpreadAddSlope(Spread *spread, PetscInt index, const Cell *cell, const double *value)
{
  const int dimension = ShapeGet(cell->shape)->dimension, width = spread->width;
  double    gradient[SHAPE_MAX_NODES][3];
  Jacobian  inverse;

  PetscFunctionBegin;
  if (!spread->slope) PetscCall(PetscCalloc1(3 * (size_t)width * spread->mesh->info.cells, &spread->slope));
  ShapeEvaluate(cell->shape, (double[3]){0.5, 0.5, dimension == 3 ? 0.5 : 0}, NULL, gradient);
  (void)JacobianInvert(dimension, CellJacobian(cell, *gradient), &inverse);
  for (int k = 0; k < width; k++) {
    double along[3] = {0}, *slope = spread->slope + 3 * ((size_t)width * index + k);

    for (int i = 1; i < cell->nodes; i++)
      for (int r = 0; r < 3; r++) along[r] += gradient[i][r] * (value[width * i + k] - value[k]);
    for (int r = 0; r < dimension; r++)
      for (int d = 0; d < dimension; d++) slope[d] += along[r] * inverse.at[r][d];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At a cell's owned corners: adds its slopes to their sums, or with `square` compares them with their means. */
static void VisitCorners(const Spread *spread, PetscInt cell, double *sum, int *count, double *square)
{
  CofemMesh       mesh = spread->mesh;
  const PetscInt *node = mesh->node + mesh->start[cell];
  const int       corners = ShapeGet(mesh->shape[cell])->corners;
  const size_t    size = 3 * (size_t)spread->width;
  const double   *slope = spread->slope + size * cell, *x = mesh->info.coordinates;
  double          centre[3] = {0};

  for (int k = 0; k < 3 * corners; k++) centre[k % 3] += x[3 * (size_t)node[k / 3] + k % 3] / corners;
  for (int i = 0; i < corners; i++) {
    if (node[i] >= mesh->info.owned_nodes) continue;
    count[node[i]] += !square;
    for (size_t k = 0; !square && k < size; k++) sum[size * node[i] + k] += slope[k];
    for (size_t k = 0; square && k < size; k += 3) {
      double rise = 0;

      for (size_t d = 0; d < 3; d++)
        rise +=
            (slope[k + d] - sum[size * node[i] + k + d] / count[node[i]]) * (centre[d] - x[3 * (size_t)node[i] + d]);
      square[node[i]] += PetscSqr(ERROR_PER_RISE * rise) / count[node[i]];
    }
  }
}

PetscErrorCode SpreadFinish(Spread *spread, const double *mean, const int *cells)
{
  CofemMesh    mesh = spread->mesh;
  const size_t owned = mesh->info.owned_nodes, width = spread->width;
  double      *sum = NULL, *square = spread->square;
  int         *count = NULL;

  PetscFunctionBegin;
  for (size_t node = 0; node < owned; node++) {
    const double whole = square[node] /= cells[node];

    for (size_t k = 0; k < width; k++) square[node] -= PetscSqr(mean[node * width + k]);
    if (!(square[node] > 1e-14 * whole)) square[node] = 0; /* rounding */
  }
  if (spread->slope) PetscCall(PetscCalloc2(3 * width * owned + 1, &sum, owned + 1, &count));
  for (int pass = 0; spread->slope && pass < 2; pass++)
    for (PetscInt cell = 0; cell < mesh->info.cells; cell++)
      if (SpreadTakesSlope(mesh->shape[cell])) VisitCorners(spread, cell, sum, count, pass ? square : NULL);
  if (spread->slope) PetscCall(PetscFree2(sum, count));
  PetscCall(PetscFree(spread->slope));
  for (size_t node = 0; node < owned; node++) square[node] = sqrt(square[node]);
  PetscCall(MeshUpdateNodes(mesh, sizeof *square, square));
  PetscFunctionReturn(PETSC_SUCCESS);
}
