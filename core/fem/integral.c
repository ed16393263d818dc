#include "fem/integral.h"
#include "fem/consistency.h"

PetscErrorCode IntegralCreate(CofemMesh mesh, PetscInt group, Purpose purpose, Integral *integral)
{
  PetscFunctionBegin;
  *integral =
      (Integral){.mesh = mesh, .purpose = purpose, .gradients = purpose >= FOR_STIFFNESS, .elements = mesh->info.cells};
  if (group == COFEM_ALL_CELLS) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MeshGetGroup(mesh, group, &integral->group));
  integral->elements = integral->group->members;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralDestroy(Integral *integral)
{
  PetscFunctionBegin;
  for (int shape = 0; shape < SHAPE_COUNT; shape++)
    for (int k = 0; k < 4; k++) PetscCall(PetscFree(integral->known[shape][k / 2][k % 2]));
  PetscCall(PetscFree(integral->of_element));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void QuadratureOfCell(CofemShape shape, bool reduced, bool affine, Purpose purpose, Quadrature *rule)
{
  if (reduced) QuadratureReduced(shape, rule);
  else if (purpose >= FOR_STIFFNESS) QuadratureOfStiffness(shape, affine || purpose == FOR_RECOVERY, rule);
  else QuadratureOfDegree(shape, ShapeGet(shape)->order == 1 ? 3 : 5, rule);
}

static int CountOwnPoints(const MeshGroup *group, PetscInt element)
{
  return group && group->first_point ? (int)(group->first_point[element + 1] - group->first_point[element]) : 0;
}

static void CopyOwnPoints(const MeshGroup *group, PetscInt element, Quadrature *rule)
{
  const QuadraturePoint *point = group->point + group->first_point[element];

  rule->points = CountOwnPoints(group, element);
  for (int q = 0; q < rule->points; q++) {
    memcpy(rule->xi[q], point[q].xi, sizeof point->xi);
    rule->weight[q] = point[q].weight;
  }
}

static void Tabulate(const Integral *integral, PetscInt element, Tabulation *table)
{
  const CofemShape shape = integral->cell.shape;
  const bool       cell = integral->dimension == integral->mesh->info.dimension;

  if (CountOwnPoints(integral->group, element)) CopyOwnPoints(integral->group, element, &table->rule);
  else if (integral->group && integral->group->first_point) QuadratureOfDegree(shape, 5, &table->rule);
  else if (cell) QuadratureOfCell(shape, integral->reduced, integral->affine, integral->purpose, &table->rule);
  else if (integral->reduced) QuadratureReduced(shape, &table->rule);
  else QuadratureOfDegree(shape, 5, &table->rule);
  for (int q = 0; q < table->rule.points; q++) {
    double gradient[SHAPE_MAX_NODES][3];

    ShapeEvaluate(shape, table->rule.xi[q], table->value[q], gradient);
    for (int i = 0; i < integral->cell.nodes; i++)
      table->function[q][i] = (DenseQuad){gradient[i][0], gradient[i][1], gradient[i][2], table->value[q][i]};
  }
}

/* A side has fewer points only where CalculiX's were asked for, and not where they would fail the patch test: on a
 * curved axisymmetric cell, and on a wedge's quadrilateral that is no parallelogram. */
static bool IsReduced(const Integral *integral, PetscInt cell)
{
  const int  bits = MeshIntegration(integral->mesh, cell);
  const bool asked = bits & INTEGRATION_REDUCED;

  if (integral->group && integral->group->first_point) return false;
  if (integral->dimension == integral->mesh->info.dimension)
    return CellIsReducedFor(integral->mesh, cell, integral->purpose) || (asked && integral->purpose == FOR_RECOVERY);
  if (integral->dimension == 0 || (integral->cell.shape == COFEM_QUAD4 && !integral->affine)) return false;
  return asked && !(bits & INTEGRATION_CURVED_AXISYMMETRIC);
}

PetscErrorCode IntegralEnter(Integral *integral, PetscInt element)
{
  const MeshGroup *group = integral->group;
  const PetscInt   index = group ? group->cell[element] : element;
  Cell            *cell = &integral->cell;
  ShapePart        part;

  PetscFunctionBegin;
  PetscCheck(!group || ShapeFindPart(integral->mesh->shape[index], group->mask[element], &part), PETSC_COMM_SELF,
             PETSC_ERR_PLIB, "an element of group %s is no part of its cell", group->info.name);
  CellGet(integral->mesh, index, group ? &part : NULL, cell);
  integral->dimension = ShapeGet(cell->shape)->dimension;
  integral->affine = CellIsAffine(cell);
  integral->reduced = IsReduced(integral, index);
  integral->point = (CofemPoint){.cell = index,
                                 .member = group && group->listed ? group->listed[element] : -1,
                                 .shape = cell->shape,
                                 .nodes = cell->nodes,
                                 .node = cell->node};

  const int    bits = MeshIntegration(integral->mesh, index);
  const bool   corrected = integral->reduced && bits & INTEGRATION_CORRECTED;
  const bool   shared = !corrected && !CountOwnPoints(group, element);
  Tabulation **table =
      shared ? &integral->known[cell->shape][integral->reduced][integral->affine] : &integral->of_element;
  const bool known = *table && shared;

  if (!*table) PetscCall(PetscNew(table));
  if (!known) Tabulate(integral, element, *table);
  if (corrected) TabulationMakeConsistent(cell, bits & INTEGRATION_AXISYMMETRIC, *table);
  integral->table = *table;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The measure of a side, or of a 3D cell's edge. Only a side has a normal. */
static double MeasureBorder(int mesh_dimension, int dimension, const Jacobian *jacobian, double normal[3])
{
  double tangent[2][3], across[3];

  for (int r = 0; r < 2; r++)
    for (int d = 0; d < 3; d++) tangent[r][d] = jacobian->at[d][r];
  if (mesh_dimension == 2) tangent[1][2] = 1;
  else if (dimension == 1) return sqrt(Dot(tangent[0], tangent[0]));
  Cross(tangent[0], tangent[1], across);

  const double area = sqrt(Dot(across, across));

  for (int d = 0; d < 3; d++) normal[d] = area > 0 ? across[d] / area : 0;
  return area;
}

void IntegralMeasure(Integral *integral, const Jacobian *jacobian)
{
  const int dimension = integral->dimension, mesh_dimension = integral->mesh->info.dimension;

  if (dimension == mesh_dimension) integral->measure = JacobianInvert(dimension, *jacobian, &integral->inverse);
  else integral->measure = dimension ? MeasureBorder(mesh_dimension, dimension, jacobian, integral->point.normal) : 1;
  if (dimension == mesh_dimension || !IntegralHasGradient(integral)) return;
  Jacobian completed = *jacobian;

  for (int d = 0; d < 3; d++) completed.at[d][dimension] = integral->point.normal[d];
  (void)JacobianInvert(mesh_dimension, completed, &integral->inverse);
}
