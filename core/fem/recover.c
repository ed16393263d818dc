/* Nodal values of a function of a field's gradient: fitted in each cell, and averaged over the cells at a node.
 * On a split mesh, the cells at a node are all of one region. */
#include "fem/sampler.h"
#include "fem/spread.h"

#include <petscblaslapack.h>

/* The shape whose functions are fitted to the values at a cell's points; COFEM_POINT stands for a constant. */
static const CofemShape fitted[SHAPE_COUNT] = {
    [COFEM_TRI3] = COFEM_POINT,     [COFEM_TRI6] = COFEM_TRI3,     [COFEM_QUAD4] = COFEM_QUAD4,
    [COFEM_QUAD8] = COFEM_QUAD8,    [COFEM_QUAD9] = COFEM_QUAD9,   [COFEM_TET4] = COFEM_POINT,
    [COFEM_TET10] = COFEM_TET4,     [COFEM_HEX8] = COFEM_HEX8,     [COFEM_HEX20] = COFEM_HEX20,
    [COFEM_HEX27] = COFEM_HEX27,    [COFEM_WEDGE6] = COFEM_WEDGE6, [COFEM_WEDGE15] = COFEM_WEDGE6,
    [COFEM_WEDGE18] = COFEM_WEDGE6,
};

/* The shape that is fitted instead with reduced integration, where that differs. The line runs from a wedge's first
 * triangle to its second. */
static const CofemShape fitted_if_reduced[SHAPE_COUNT] = {
    [COFEM_QUAD8] = COFEM_QUAD4, [COFEM_HEX20] = COFEM_HEX8, [COFEM_WEDGE6] = COFEM_LINE2};

typedef struct {
  double to_node[SHAPE_MAX_NODES][QUADRATURE_MAX_POINTS]; /* the weight of each point's value in the fit at a node */
} Extrapolation;

typedef struct {
  CofemMesh      mesh; /* of the result; the field is on the whole one */
  int            width;
  Sampler        sampler;
  double        *sum;                   /* [owned_nodes * width] over the cells at a node */
  Spread         spread;                /* its `square` is NULL unless it is wanted */
  double        *fit;                   /* [nodes of a cell][width] */
  int           *cells;                 /* [owned_nodes] the number of those cells */
  Extrapolation *table[SHAPE_COUNT][2]; /* by shape and reduced; NULL until one is met */
} Recovery;

static void EvaluateFit(CofemShape fit, const double xi[3], double *value)
{
  ShapeEvaluate(fit, fit == COFEM_LINE2 ? (const double[3]){xi[2]} : xi, value, NULL);
}

/* With A the fitted functions at the points, the weights w of a node are the shortest solution of A' w = those
 * functions at the node, which is least squares transposed. */
static PetscErrorCode Tabulate(const Integral *integral, Extrapolation *table)
{
  const CofemShape  shape = integral->cell.shape;
  const CofemShape  fit = integral->reduced && fitted_if_reduced[shape] ? fitted_if_reduced[shape] : fitted[shape];
  const Shape      *info = ShapeGet(shape);
  const Quadrature *rule = &integral->table->rule;
  double            at_points[QUADRATURE_MAX_POINTS][SHAPE_MAX_NODES], work[2 * SHAPE_MAX_NODES];

  PetscFunctionBegin;
  for (int q = 0; q < rule->points; q++) EvaluateFit(fit, rule->xi[q], at_points[q]);
  for (int i = 0; i < info->nodes; i++) EvaluateFit(fit, info->reference[i], table->to_node[i]);

  PetscBLASInt functions = ShapeGet(fit)->nodes, points = rule->points, nodes = info->nodes, status;
  PetscBLASInt max_nodes = SHAPE_MAX_NODES, max_points = QUADRATURE_MAX_POINTS, room = 2 * SHAPE_MAX_NODES;

  LAPACKgels_("N", &functions, &points, &nodes, at_points[0], &max_nodes, table->to_node[0], &max_points, work, &room,
              &status);
  PetscCheck(!status, PETSC_COMM_SELF, PETSC_ERR_LIB, "the points of a %s do not determine its fit", info->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

VECTORIZED static void Extrapolate(const Recovery *recovery, PetscInt cell, int points, const Extrapolation *table)
{
  const PetscInt *start = recovery->mesh->start + cell, *node = recovery->mesh->node + start[0];
  const int       width = recovery->width;

  for (int i = 0; i < start[1] - start[0]; i++) {
    double *fit = recovery->fit + i * width, square = 0;

    for (int k = 0; k < width; k += 4) {
      DenseQuad value = {0};

      for (int q = 0; q < points; q++)
        value +=
            table->to_node[i][q] * *(const DenseQuad *)(recovery->sampler.value + q * recovery->sampler.stride + k);
      *(DenseQuad *)(fit + k) = value;
    }
    if (node[i] >= recovery->mesh->info.owned_nodes) continue;
    for (int k = 0; k < width; k++) recovery->sum[(size_t)node[i] * width + k] += fit[k], square += fit[k] * fit[k];
    if (recovery->spread.square) recovery->spread.square[node[i]] += square;
    recovery->cells[node[i]]++;
  }
}

static PetscErrorCode SumOverCells(Recovery *recovery)
{
  Integral integral;

  PetscFunctionBegin;
  PetscCall(IntegralCreate(MeshWhole(recovery->mesh), COFEM_ALL_CELLS, FOR_RECOVERY, &integral));
  for (PetscInt cell = 0; cell < integral.elements; cell++) {
    PetscCall(IntegralEnter(&integral, cell));

    Extrapolation **table = &recovery->table[integral.cell.shape][integral.reduced];

    if (!*table) {
      PetscCall(PetscNew(table));
      PetscCall(Tabulate(&integral, *table));
    }
    SamplerEvaluate(&recovery->sampler, &integral);
    Extrapolate(recovery, cell, integral.table->rule.points, *table);
    if (recovery->spread.square && SpreadTakesSlope(integral.cell.shape))
      PetscCall(SpreadAddSlope(&recovery->spread, cell, &integral.cell, recovery->fit));
  }
  for (int k = 0; k < 2 * SHAPE_COUNT; k++) PetscCall(PetscFree(recovery->table[k / 2][k % 2]));
  PetscCall(IntegralDestroy(&integral));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemFieldRecoverWithSpread(CofemMesh mesh, int components, const double *field, int width,
                                           CofemPointFunction *f, void *context, double *result, double *spread)
{
  const size_t owned = mesh->info.owned_nodes;
  Recovery     recovery = {mesh, width, .sum = result, .spread = {mesh, width, .square = spread}};

  PetscFunctionBegin;
  PetscCall(SamplerCreate(components, field, width, f, context, &recovery.sampler));
  PetscCall(PetscCalloc2(owned + 1, &recovery.cells, SHAPE_MAX_NODES * width + 4, &recovery.fit));
  PetscCall(PetscArrayzero(result, owned * width));
  if (spread) PetscCall(PetscArrayzero(spread, owned));
  PetscCall(SumOverCells(&recovery));
  for (size_t node = 0; node < owned; node++)
    for (int k = 0; k < width; k++) result[node * width + k] /= recovery.cells[node];
  if (spread) PetscCall(SpreadFinish(&recovery.spread, result, recovery.cells));
  PetscCall(PetscFree2(recovery.cells, recovery.fit));
  PetscCall(SamplerDestroy(&recovery.sampler));
  PetscCall(MeshUpdateNodes(mesh, width * sizeof *result, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemFieldRecover(CofemMesh mesh, int components, const double *field, int width, CofemPointFunction *f,
                                 void *context, double *result)
{
  return CofemFieldRecoverWithSpread(mesh, components, field, width, f, context, result, NULL);
}
