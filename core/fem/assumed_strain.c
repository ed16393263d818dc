#include "fem/assumed_strain.h"

#include "fem/tangent.h"

/* A multilinear cell at its points. */
typedef struct {
  int    dimension, points;
  double share[ASSUMED_POINTS];                   /* of the volume */
  double slope[ASSUMED_POINTS][3][ASSUMED_NODES]; /* of the shape functions */
  double hoop[ASSUMED_POINTS][MOTIONS];           /* strain; zero except in a ring */
} Survey;

static void SurveyCell(Integral *integral, bool ring, Survey *s)
{
  double volume = 0;

  *s = (Survey){.dimension = integral->dimension, .points = integral->table->rule.points};
  for (int q = 0; q < s->points; q++) {
    const double measure = IntegralVisit(integral, q), radius = integral->point.x[0];

    volume += s->share[q] = ring ? measure * radius : measure;
    s->hoop[q][ALL_RADIAL] = ring ? 1 / radius : 0;
    for (int a = 0; a < integral->cell.nodes; a++) {
      const DenseQuad along = integral->table->function[q][a];

      for (int d = 0; d < s->dimension; d++)
        for (int r = 0; r < s->dimension; r++) s->slope[q][d][a] += along[r] * integral->inverse.at[r][d];
      s->hoop[q][a] = s->hoop[q][ALL_RADIAL] * along[3];
    }
  }
  for (int q = 0; q < s->points; q++) s->share[q] /= volume;
}

/* ---- Means ---- */

static void DampHourglassModes(const Survey *s, double kept, AssumedStrain *assumed)
{
  for (int d = 0; d < s->dimension; d++)
    for (int a = 0; a < ASSUMED_NODES; a++) {
      double mean = 0;

      for (int q = 0; q < s->points; q++) mean += s->share[q] * s->slope[q][d][a];
      for (int q = 0; q < s->points; q++)
        for (int c = 0; c < s->dimension; c++)
          assumed->gain[q][3 * c + d][ASSUMED_NODES * c + a] = (1 - kept) * (mean - s->slope[q][d][a]);
    }
}

static void AverageDilatation(const Survey *s, AssumedStrain *assumed)
{
  double dilatation[ASSUMED_POINTS][MOTIONS], mean[MOTIONS] = {0};

  memcpy(dilatation, s->hoop, sizeof dilatation);
  for (int q = 0; q < s->points; q++) {
    for (int c = 0; c < s->dimension; c++) {
      for (int a = 0; a < ASSUMED_NODES; a++) dilatation[q][ASSUMED_NODES * c + a] += s->slope[q][c][a];
      for (int m = 0; m < MOTIONS; m++) dilatation[q][m] += assumed->gain[q][3 * c + c][m];
    }
    for (int m = 0; m < MOTIONS; m++) mean[m] += s->share[q] * dilatation[q][m];
  }
  for (int q = 0; q < s->points; q++)
    for (int c = 0; c < s->dimension; c++)
      for (int m = 0; m < MOTIONS; m++)
        assumed->gain[q][3 * c + c][m] += (mean[m] - dilatation[q][m]) * (1. / s->dimension);
}

/* ---- Incompatible modes ---- */

/* As in Taylor's form, the gradients take the Jacobian of the centre. */
void IncompatibleModeSlopes(Integral *integral, const double *share, double slope[ASSUMED_POINTS][3][3])
{
  const int dimension = integral->dimension, points = integral->table->rule.points;
  double    gradient[SHAPE_MAX_NODES][3], mean[3][3] = {{0}};
  Jacobian  inverse;

  ShapeEvaluate(integral->cell.shape, (double[3]){0.5, 0.5, dimension == 3 ? 0.5 : 0}, NULL, gradient);
  const double centre = JacobianInvert(dimension, CellJacobian(&integral->cell, *gradient), &inverse);

  for (int q = 0; q < points; q++) {
    (void)IntegralVisit(integral, q);
    for (int k = 0; k < dimension; k++)
      for (int d = 0; d < dimension; d++) {
        slope[q][k][d] = (0.5 - integral->point.xi[k]) * inverse.at[k][d] * centre / integral->measure;
        mean[k][d] += share[q] * slope[q][k][d];
      }
  }
  for (int q = 0; q < points; q++)
    for (int k = 0; k < 9; k++) slope[q][k / 3][k % 3] -= mean[k / 3][k % 3];
}

/* Row i is for mode i % dimension in component i / dimension. Its first columns are the motions', and then the modes'.
 */
typedef double ModeRows[9][MOTIONS + 9];

static void AddModeEnergies(const Survey *s, int q, const double *law, double slope[3][3], ModeRows rows)
{
  const int n = s->dimension;

  for (int i = 0; i < n * n; i++)
    for (int e = 0; e < n; e++) {
      double flux[TERMS] = {0};

      for (int d = 0; d < n; d++)
        for (int j = 0; j < TERMS; j++)
          flux[j] += s->share[q] * slope[i % n][d] * law[(TERMS * (i / n) + d) * TERMS * n + TERMS * e + j];
      for (int j = 0; j < n; j++) {
        for (int a = 0; a < ASSUMED_NODES; a++) rows[i][ASSUMED_NODES * e + a] += flux[j] * s->slope[q][j][a];
        for (int k = 0; k < n; k++) rows[i][MOTIONS + n * e + k] += flux[j] * slope[k][j];
      }
      /* The law has the value over the radius of the first point. */
      for (int m = 0; e == 0 && s->hoop[0][ALL_RADIAL] > 0 && m < MOTIONS; m++)
        rows[i][m] += flux[VALUE] * s->hoop[q][m] / s->hoop[0][ALL_RADIAL];
    }
}

static void AddIncompatibleModes(Integral *integral, const Survey *s, AssumedStrain *assumed)
{
  const int n = s->dimension;
  double    slope[ASSUMED_POINTS][3][3] = {0}, law[TERMS * 3 * TERMS * 3] = {0};
  ModeRows  rows = {{0}};

  IncompatibleModeSlopes(integral, s->share, slope);
  (void)IntegralVisit(integral, 0);
  integral->mesh->condensing.f(&integral->point, law, integral->mesh->condensing.context);
  for (int q = 0; q < s->points; q++) AddModeEnergies(s, q, law, slope[q], rows);
  for (int k = 0; k < n * n; k++)
    for (int i = 0; i < n * n; i++) {
      const double factor = i == k ? 0 : rows[i][MOTIONS + k] / rows[k][MOTIONS + k];

      for (int m = 0; m < MOTIONS + 9; m++) rows[i][m] -= factor * rows[k][m];
    }
  for (int q = 0; q < s->points; q++)
    for (int i = 0; i < n * n; i++)
      for (int d = 0; d < n; d++) {
        const double factor = slope[q][i % n][d] / rows[i][MOTIONS + i];

        for (int m = 0; m < MOTIONS; m++) assumed->gain[q][3 * (i / n) + d][m] -= factor * rows[i][m];
      }
  memset(assumed->modes, 0, sizeof assumed->modes);
  for (int q = 0; q < s->points; q++)
    for (int i = 0; i < n * n; i++) {
      const double xi = integral->table->rule.xi[q][i % n], factor = 0.5 * xi * (1 - xi) / rows[i][MOTIONS + i];

      for (int m = 0; m < MOTIONS; m++) assumed->modes[q][i / n][m] -= factor * rows[i][m];
    }
}

/* ---- The projected dilatation of a curved axisymmetric cell ---- */

enum { RING_CORNERS = 4 };

/* At one point. */
typedef struct {
  double volume; /* per unit of the reference shape's area */
  double corner[RING_CORNERS], dilatation[MOTIONS];
} RingPoint;

static RingPoint SampleRing(const Cell *cell, const double xi[3])
{
  double    value[SHAPE_MAX_NODES], gradient[SHAPE_MAX_NODES][3], x[3];
  Jacobian  inverse;
  RingPoint point = {0};

  ShapeEvaluate(ShapeGet(cell->shape)->linear, xi, point.corner, NULL);
  ShapeEvaluate(cell->shape, xi, value, gradient);
  CellPosition(cell, value, x);
  point.volume = x[0] * JacobianInvert(2, CellJacobian(cell, *gradient), &inverse);
  for (int a = 0; a < cell->nodes; a++)
    for (int c = 0; c < 2; c++)
      point.dilatation[ASSUMED_NODES * c + a] =
          gradient[a][0] * inverse.at[0][c] + gradient[a][1] * inverse.at[1][c] + (c == 0 ? value[a] / x[0] : 0);
  point.dilatation[ALL_RADIAL] = 1 / x[0];
  return point;
}

/* Gives each motion's fitted dilatation at each corner, by Gauss-Jordan elimination of the normal equations. */
static void FitAtCorners(const Cell *cell, double fit[RING_CORNERS][MOTIONS])
{
  const int  corners = ShapeGet(cell->shape)->corners;
  double     gram[RING_CORNERS][RING_CORNERS] = {{0}};
  Quadrature rule;

  QuadratureOfStiffness(cell->shape, false, &rule);
  memset(fit, 0, RING_CORNERS * sizeof *fit);
  for (int q = 0; q < rule.points; q++) {
    const RingPoint point = SampleRing(cell, rule.xi[q]);

    for (int i = 0; i < corners; i++) {
      const double weight = rule.weight[q] * point.volume * point.corner[i];

      for (int j = 0; j < corners; j++) gram[i][j] += weight * point.corner[j];
      for (int m = 0; m < MOTIONS; m++) fit[i][m] += weight * point.dilatation[m];
    }
  }
  for (int k = 0; k < corners; k++)
    for (int i = 0; i < corners; i++) {
      const double factor = i == k ? 0 : gram[i][k] / gram[k][k];

      for (int j = 0; j < corners; j++) gram[i][j] -= factor * gram[k][j];
      for (int m = 0; m < MOTIONS; m++) fit[i][m] -= factor * fit[k][m];
    }
  for (int k = 0; k < corners * MOTIONS; k++) fit[k / MOTIONS][k % MOTIONS] /= gram[k / MOTIONS][k / MOTIONS];
}

/* The fit is over the points of the stiffness, even if the integral's are those of recovery. */
static void ProjectDilatation(const Integral *integral, AssumedStrain *assumed)
{
  double fit[RING_CORNERS][MOTIONS];

  FitAtCorners(&integral->cell, fit);
  for (int q = 0; q < integral->table->rule.points; q++) {
    const RingPoint point = SampleRing(&integral->cell, integral->table->rule.xi[q]);

    for (int m = 0; m < MOTIONS; m++) {
      double lacking = -point.dilatation[m];

      for (int i = 0; i < RING_CORNERS; i++) lacking += point.corner[i] * fit[i][m];
      assumed->gain[q][0][m] = assumed->gain[q][4][m] = lacking / 2;
    }
  }
}

/* ---- All of them ---- */

VECTORIZED static void FindForMultilinear(Integral *integral, int bits, AssumedStrain *assumed)
{
  Survey survey;

  SurveyCell(integral, bits & INTEGRATION_AXISYMMETRIC, &survey);
  if (bits & INTEGRATION_MEAN_STRAIN)
    DampHourglassModes(&survey, integral->purpose == FOR_RECOVERY ? 0 : HOURGLASS_SHARE, assumed);
  if (bits & INTEGRATION_INCOMPATIBLE) AddIncompatibleModes(integral, &survey, assumed);
  else AverageDilatation(&survey, assumed);
}

bool AssumedStrainFind(Integral *integral, int components, AssumedStrain *assumed)
{
  const int  bits = MeshIntegration(integral->mesh, integral->point.cell), dimension = integral->mesh->info.dimension;
  const bool multilinear = bits & INTEGRATION_ASSUMED_STRAIN;

  if (components != dimension || integral->dimension != dimension ||
      (integral->group && integral->group->first_point) ||
      !(multilinear || MeshProjectsDilatation(integral->mesh, integral->point.cell)))
    return false;
  memset(assumed->gain, 0, integral->table->rule.points * sizeof *assumed->gain);
  if (multilinear) FindForMultilinear(integral, bits, assumed);
  else ProjectDilatation(integral, assumed);
  return true;
}

/* Differences from the first node keep a large translation out of the rounding. */
void AssumedStrainCorrect(const AssumedStrain *assumed, const Integral *integral, int q, const double *field,
                          double *gradient)
{
  const Cell   *cell = &integral->cell;
  const size_t  dimension = (size_t)integral->dimension;
  const double *first = field + cell->node[0] * dimension;
  double        motion[MOTIONS] = {[ALL_RADIAL] = first[0]};

  for (int a = 1; a < cell->nodes; a++)
    for (size_t c = 0; c < dimension; c++)
      motion[ASSUMED_NODES * c + a] = field[cell->node[a] * dimension + c] - first[c];
  for (size_t c = 0; c < dimension; c++)
    for (size_t d = 0; d < dimension; d++) {
      DenseQuad sum = {0};

      for (int m = 0; m < MOTIONS; m += 4)
        sum += *(const DenseQuad *)(assumed->gain[q][3 * c + d] + m) * *(const DenseQuad *)(motion + m);
      gradient[3 * c + d] += sum[0] + sum[1] + sum[2] + sum[3];
    }
}
