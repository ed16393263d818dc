/* A cell's deformation. All its assumed strains are those of fem/assumed_strain.h, in a form that a rotation does not
 * change: a fitted volume scales the deformation gradient (the F-bar method), and modes add to it. */
#include "solid/cell.h"

int CellCountFitted(CofemSolid solid, PetscInt index)
{
  const CofemShape shape = solid->mesh->shape[index];
  const int        bits = MeshIntegration(solid->mesh, index);
  const bool tensor = shape == COFEM_QUAD8 || shape == COFEM_QUAD9 || shape == COFEM_HEX20 || shape == COFEM_HEX27;

  if (bits & INTEGRATION_INCOMPATIBLE) return 0;
  if (bits & INTEGRATION_ASSUMED_STRAIN) return 1;
  if (!solid->incompressible || !solid->incompressible[index] || (tensor && MeshIsReduced(solid->mesh, index)))
    return MeshProjectsDilatation(solid->mesh, index) ? ShapeGet(shape)->corners : 0;
  if (shape == COFEM_TRI3 || shape == COFEM_TET4) return 0;
  return tensor ? 1 + solid->mesh->info.dimension : 1;
}

/* Gram and Schmidt's method, on 1, the reference coordinates, and in 2D their product. */
static void FindBasis(SolidCell *cell)
{
  for (int k = 0; k < cell->fitted; k++) {
    double *own = cell->basis[k];

    for (int q = 0; q < cell->points; q++) {
      const double *xi = cell->at[q].point.xi;

      own[q] = k == 0 ? 1 : k <= cell->dimension ? xi[k - 1] : xi[0] * xi[1];
    }
    for (int j = 0; j <= k; j++) {
      double product = 0;

      for (int q = 0; q < cell->points; q++) product += cell->at[q].share * own[q] * cell->basis[j][q];
      for (int q = 0; q < cell->points; q++)
        own[q] = j < k ? own[q] - product * cell->basis[j][q] : own[q] / sqrt(product);
    }
  }
}

void CellFit(const SolidCell *cell, double *value)
{
  double coefficient[MOST_FITTED] = {0};

  for (int k = 0; k < cell->fitted; k++)
    for (int q = 0; q < cell->points; q++) coefficient[k] += cell->at[q].share * cell->basis[k][q] * value[q];
  for (int q = 0; q < cell->points; q++) {
    value[q] = 0;
    for (int k = 0; k < cell->fitted; k++) value[q] += coefficient[k] * cell->basis[k][q];
  }
}

static void AssumeStrain(SolidCell *cell, Integral *integral, bool modes)
{
  double share[ASSUMED_POINTS], volume = 0, slope[ASSUMED_POINTS][3][3] = {0};

  for (int q = 0; q < cell->points; q++) volume += cell->at[q].share;
  for (int q = 0; q < cell->points; q++) share[q] = cell->at[q].share / volume;
  for (int a = 0; cell->mean_strain && a < cell->nodes; a++) {
    DenseQuad mean = {0};

    for (int q = 0; q < cell->points; q++) mean += share[q] * cell->at[q].slope[a];
    for (int q = 0; q < cell->points; q++)
      for (int d = 0; d < 3; d++)
        cell->at[q].slope[a][d] = mean[d] + HOURGLASS_SHARE * (cell->at[q].slope[a][d] - mean[d]);
  }
  if (!modes) return;
  const double *amplitude = cell->solid->state + cell->solid->first_state[cell->index + 1] - MODES_ROOM;

  IncompatibleModeSlopes(integral, share, slope);
  for (int k = 0; k < cell->dimension; k++, cell->functions++, amplitude += 3) {
    cell->u[cell->functions] = (DenseQuad){amplitude[0], amplitude[1], amplitude[2]};
    for (int q = 0; q < cell->points; q++)
      cell->at[q].slope[cell->functions] = (DenseQuad){slope[q][k][0], slope[q][k][1], slope[q][k][2]};
  }
}

SPECIALIZED void TakeDisplacement(SolidCell *cell, const PetscInt *node, const double *u)
{
  const size_t dimension = cell->dimension;

  for (int a = 0; a < cell->nodes; a++) {
    const double *own = u ? u + dimension * node[a] : (double[3]){0};

    cell->u[a] = (DenseQuad){own[0], own[1], dimension == 3 ? own[2] : 0};
  }
  cell->radial = cell->u[0][0];
  for (int a = cell->nodes - 1; a >= 0; a--) cell->u[a] -= cell->u[0];
}

VECTORIZED static bool Measure(SolidCell *cell, Integral *integral, const double *u)
{
  TakeDisplacement(cell, integral->cell.node, u);
  for (int q = 0; q < cell->points; q++) {
    SolidPoint *at = &cell->at[q];
    DenseQuad   row[4] = {0};

    at->share = IntegralVisit(integral, q);
    if (!(at->share > 0)) return false;
    at->point = integral->point;
    at->inverse = integral->inverse;
    at->measure = integral->measure;
    if (cell->ring) at->share *= at->point.x[0];
    EACH_AXIS (r) row[r] = (DenseQuad){at->inverse.at[r][0], at->inverse.at[r][1], at->inverse.at[r][2]};
    row[HOOP] = (DenseQuad){0, 0, 0, cell->ring ? 1 / at->point.x[0] : 0};
    for (int a = 0; a < cell->nodes; a++) {
      const double *along = (const double *)&integral->table->function[q][a];

      at->slope[a] = along[0] * row[0] + along[1] * row[1] + along[2] * row[2] + along[HOOP] * row[HOOP];
    }
  }
  return true;
}

bool CellMeasure(SolidCell *cell, Integral *integral, const double *u)
{
  const int bits = MeshIntegration(integral->mesh, integral->point.cell);

  cell->index = integral->point.cell;
  cell->dimension = integral->dimension;
  cell->functions = cell->nodes = integral->cell.nodes;
  cell->points = integral->table->rule.points;
  cell->ring = bits & INTEGRATION_AXISYMMETRIC;
  cell->mean_strain = bits & INTEGRATION_MEAN_STRAIN;
  cell->fitted = CellCountFitted(cell->solid, cell->index);
  if (!Measure(cell, integral, u)) return false;
  if (bits & (INTEGRATION_MEAN_STRAIN | INTEGRATION_INCOMPATIBLE))
    AssumeStrain(cell, integral, bits & INTEGRATION_INCOMPATIBLE);
  FindBasis(cell);
  return true;
}

/* The directions within the mesh take up what the volume lacks of its fit. */
static bool FitVolume(SolidCell *cell)
{
  double change[BACKEND_MAX_POINTS];

  for (int q = 0; q < cell->points; q++) change[q] = cell->at[q].change;
  CellFit(cell, change);
  for (int q = 0; q < cell->points; q++) {
    SolidPoint  *at = &cell->at[q];
    const double lack = change[q] - at->change;
    const double stretch =
        cell->large ? expm1(log1p(lack / (1 + at->change)) / cell->dimension) : lack / cell->dimension;

    if (cell->large && !(change[q] > -1)) return false;
    at->fitted_change = change[q];
    for (int i = 0; i < cell->dimension; i++)
      for (int j = 0; j < cell->dimension; j++)
        at->strained[i][j] += stretch * ((i == j) + (cell->large ? at->gradient[i][j] : 0));
  }
  return true;
}

VECTORIZED static bool Deform(SolidCell *cell)
{
  for (SolidPoint *at = cell->at; at < cell->at + cell->points; at++) {
    DenseQuad row[3] = {0};

    for (int a = 1; a < cell->functions; a++)
      EACH_AXIS (c) row[c] += ((const double *)&cell->u[a])[c] * at->slope[a];
    EACH_AXIS (c)
      EACH_AXIS (d) at->gradient[c][d] = row[c][d];
    if (cell->ring) at->gradient[2][2] = row[0][HOOP] + cell->radial / at->point.x[0];
    memcpy(at->strained, at->gradient, sizeof at->strained);
    at->change =
        cell->large ? VolumeChange(at->gradient) : at->gradient[0][0] + at->gradient[1][1] + at->gradient[2][2];
    if (cell->large && !(at->change > -1 && at->gradient[2][2] > (cell->ring ? -1 : -INFINITY))) return false;
    if (cell->large) InvertDeformation(at->gradient, 1 + at->change, at->inverse_deformation);
    else
      EACH_AXIS (i)
        EACH_AXIS (j) at->inverse_deformation[i][j] = i == j;
  }
  return true;
}

bool CellDeform(SolidCell *cell)
{
  return Deform(cell) && (!cell->fitted || FitVolume(cell));
}
