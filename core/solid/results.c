/* The committed stresses and strains. They are computed anew for one cell at a time, so they take no memory. */
#include "solid/cell.h"

enum { VALUES = sizeof(CofemSolidResult) / sizeof(double) };

static void TakeResult(const SolidCell *cell, SolidPoint *at, CofemSolidResult *result)
{
  const double *stress = at->material.stress;
  const double  mean = (stress[0] + stress[1] + (cell->dimension == 3 ? stress[2] : 0)) / cell->dimension;

  *result = (CofemSolidResult){.energy = at->material.energy,
                               .plastic_strain = at->material.plastic_strain,
                               .volume_ratio = cell->large ? 1 + VolumeChange(at->strained) : 1};
  EACH_COMPONENT (k) result->stress[k] = stress[k] / result->volume_ratio;
  EACH_AXIS (i)
    EACH_AXIS (j) result->deformation[i][j] = (i == j) + (cell->large ? at->strained[i][j] : 0);
  GreenStrain(cell->large, at->strained, result->strain);
  GreenStrain(cell->large, at->material.gradient, result->mechanical_strain);
  EACH_AXIS (c)
    EACH_AXIS (d)
      EACH_AXIS (k)
        result->nominal_stress[c][d] +=
            (stress[component_of[c][k]] + (cell->fitted && c == k ? at->carried - mean : 0)) *
            at->inverse_deformation[d][k];
}

/* A cell of mean strain shows no hourglass modes in its stresses. */
static void Average(CofemSolid solid)
{
  const SolidCell *cell = solid->cell;
  double           mean[SYMMETRIC] = {0}, volume = 0;

  for (int q = 0; q < cell->points; q++) volume += cell->at[q].share;
  for (int q = 0; q < cell->points; q++)
    EACH_COMPONENT (k) mean[k] += cell->at[q].share / volume * solid->result[q].stress[k];
  for (int q = 0; q < cell->points; q++) memcpy(solid->result[q].stress, mean, sizeof mean);
}

static void EvaluateCell(CofemSolid solid, PetscInt index)
{
  SolidCell *cell = solid->cell;

  cell->large = solid->large, cell->with_moduli = cell->commits = false;
  const bool valid = IntegralEnter(&solid->integral, index) == PETSC_SUCCESS &&
                     CellMeasure(cell, &solid->integral, solid->u) && CellRespond(cell);

  solid->evaluated = index;
  solid->points = cell->points;
  for (int q = 0; q < cell->points; q++) {
    memcpy(solid->xi[q], solid->integral.table->rule.xi[q], sizeof solid->xi[q]);
    if (valid) TakeResult(cell, &cell->at[q], &solid->result[q]);
    else
      for (int k = 0; k < VALUES; k++) ((double *)&solid->result[q])[k] = NAN;
  }
  if (valid && cell->mean_strain) Average(solid);
}

/* The linear function that fits the points' results best. A curved cell is recovered at other points than its own. */
static void Interpolate(CofemSolid solid, const double xi[3], CofemSolidResult *result)
{
  const int dimension = solid->mesh->info.dimension;
  double    centre[3] = {0}, lever[3] = {0};
  Jacobian  inertia = {0}, inverse;

  for (int q = 0; q < solid->points; q++)
    EACH_AXIS (d) centre[d] += solid->xi[q][d] / solid->points;
  for (int q = 0; q < solid->points; q++)
    EACH_AXIS (i)
      EACH_AXIS (j) inertia.at[i][j] += (solid->xi[q][i] - centre[i]) * (solid->xi[q][j] - centre[j]);
  if (fabs(JacobianInvert(dimension, inertia, &inverse)) > 1e-12)
    for (int i = 0; i < dimension; i++)
      for (int j = 0; j < dimension; j++) lever[i] += inverse.at[i][j] * (xi[j] - centre[j]);
  *result = (CofemSolidResult){0};
  for (int q = 0; q < solid->points; q++) {
    double weight = 1. / solid->points;

    EACH_AXIS (d) weight += lever[d] * (solid->xi[q][d] - centre[d]);
    for (int k = 0; k < VALUES; k++) ((double *)result)[k] += weight * ((double *)&solid->result[q])[k];
  }
}

void CofemSolidEvaluate(CofemSolid solid, const CofemPoint *point, CofemSolidResult *result)
{
  if (solid->evaluated != point->cell) EvaluateCell(solid, point->cell);
  for (int q = 0; q < solid->points; q++)
    if (solid->xi[q][0] == point->xi[0] && solid->xi[q][1] == point->xi[1] && solid->xi[q][2] == point->xi[2]) {
      *result = solid->result[q];
      return;
    }
  Interpolate(solid, point->xi, result);
}
