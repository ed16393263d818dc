/* The derivative of a cell's forces: point by point for matrix-free elements, or as a matrix. */
#include "solid/cell.h"

/* A variation of the displacement acts through its gradient on the deformed body, whose entry [c][d] is variable
 * 3 c + d, and through the relative change of the fitted volume. */
enum { FITTED = 9, VARIABLES };

/* A lower bound of the principal stresses, by the norm of the deviator. It is exact for compression along one axis. */
static double LeastPrincipal(const Symmetric stress)
{
  Symmetric deviator;

  memcpy(deviator, stress, sizeof deviator);
  const double mean = MakeDeviator(deviator);

  return mean - sqrt(2. / 3 * Contract(deviator, deviator));
}

/* The stress whose stiffness the tangent has. Compression can make that indefinite. */
SPECIALIZED void FindInitialStress(const SolidCell *cell, const SolidPoint *at, Symmetric stress)
{
  EACH_COMPONENT (k) stress[k] = cell->large ? at->material.stress[k] : 0;
  if (cell->stiffening == 0) return;
  const double added = fmax(0, -LeastPrincipal(stress)) + cell->stiffening * at->modulus / 2;

  EACH_AXIS (i) stress[i] += added;
}

/* At small strain there is no initial stress to carry the stiffening. */
static void StiffenModuli(const SolidCell *cell, const SolidPoint *at, int size, double *coefficient)
{
  for (int v = 0; v < size; coefficient += size - v, v++)
    *coefficient += at->width * cell->stiffening * at->modulus / (v < cell->dimension ? 1 : 2);
}

SPECIALIZED void GivePointTangent(int dimension, const SolidCell *cell, const SolidPoint *at, PointTangent *t)
{
  static const int order[2][SYMMETRIC] = {{0, 1, 3}, {0, 1, 2, 3, 4, 5}};
  const int       *entry = order[dimension == 3], size = VOIGT_SIZE(dimension);
  double          *next = t->coefficient, anisotropy = 0;
  Symmetric        stress;

  FOR_EACH (v, size)
    FOR_EACH (w, size)
      if (w >= v) *next++ = 0.5 * at->width * (at->moduli[entry[v]][entry[w]] + at->moduli[entry[w]][entry[v]]);
  t->mass = 0;
  t->storage = STORE_STIFFNESS | STORE_ANISOTROPY | STORE_EACH_POINT;
  if (cell->large) {
    FindInitialStress(cell, at, stress);
    FOR_EACH (v, size) next[v] = at->width * stress[entry[v]];
    memcpy(t->inverse.at, at->inverse_deformation, sizeof t->inverse.at);
    t->storage |= STORE_INITIAL_STRESS | STORE_DEFORMATION;
    return;
  }
  if (cell->stiffening > 0 && !cell->linear) StiffenModuli(cell, at, size, t->coefficient);
  if (!cell->linear) return;
  t->isotropic = (Coefficients){.mu = at->width * at->moduli[3][3], .lambda = at->width * at->moduli[0][1]};
  next = t->coefficient;
  FOR_EACH (v, size)
    FOR_EACH (w, size) {
      const double shear = v == w ? t->isotropic.mu : 0;

      if (w >= v) anisotropy += fabs(*next++ - (w < dimension ? t->isotropic.lambda + 2 * shear : shear));
    }
  t->storage = STORE_STIFFNESS | (anisotropy < 1e-14 * t->coefficient[0] ? 0 : STORE_ANISOTROPY);
}

VECTORIZED static void GiveAnyPointTangent(const SolidCell *cell, int q, PointTangent *t)
{
  if (cell->dimension == 3) GivePointTangent(3, cell, &cell->at[q], t);
  else GivePointTangent(2, cell, &cell->at[q], t);
}

void CellGivePointTangent(const SolidCell *cell, int q, PointTangent *t)
{
  GiveAnyPointTangent(cell, q, t);
}

/* ---- The matrix ---- */

/* The material sees the gradient l + phi P, where P projects on the mesh's directions, and phi is the fitted change
 * less the trace of l, over the dimension. The second derivative of phi brings in the mean stress. */
static void AddFittedVolume(const SolidCell *cell, const SolidPoint *at, double d[VARIABLES][VARIABLES])
{
  const double *stress = at->material.stress, large = cell->large;
  double        phi[VARIABLES] = {[FITTED] = 1. / cell->dimension}, across[VARIABLES] = {0}, along = 0, mean = 0;

  EACH_AXIS (i) phi[4 * i] = -phi[FITTED];
  for (int i = 0; i < cell->dimension; i++) {
    for (int k = 0; k < FITTED; k++) across[k] += d[k][4 * i];
    for (int j = 0; j < cell->dimension; j++)
      along += d[4 * i][4 * j], across[3 * i + j] += large * stress[component_of[i][j]];
    mean += large * stress[i] / cell->dimension;
  }
  along += cell->dimension * mean;
  for (int k = 0; k < VARIABLES; k++)
    for (int l = 0; l < VARIABLES; l++) d[k][l] += across[k] * phi[l] + phi[k] * across[l] + along * phi[k] * phi[l];
  d[FITTED][FITTED] -= mean;
  EACH_AXIS (i)
    EACH_AXIS (j) {
      d[3 * i + j][3 * j + i] += mean - large * at->carried;
      d[4 * i][4 * j] += large * at->carried;
    }
}

static void FindPointMatrix(const SolidCell *cell, const SolidPoint *at, double d[VARIABLES][VARIABLES])
{
  Symmetric stress;

  FindInitialStress(cell, at, stress);
  memset(d, 0, VARIABLES * sizeof *d);
  EACH_AXIS (c)
    EACH_AXIS (i)
      EACH_AXIS (e)
        EACH_AXIS (j) {
          const int k = component_of[c][i], l = component_of[e][j];

          d[3 * c + i][3 * e + j] =
              0.5 * (at->moduli[k][l] + at->moduli[l][k]) + (c == e ? stress[component_of[i][j]] : 0);
        }
  if (cell->fitted) AddFittedVolume(cell, at, d);
}

/* The variables at a point, for each unknown. */
static void FindVariables(const SolidCell *cell, const SolidPoint *at, int first, double b[VARIABLES][MOST_UNKNOWNS])
{
  memset(b, 0, VARIABLES * sizeof *b);
  for (int a = first; a < cell->functions; a++) {
    const double *slope = (const double *)&at->slope[a];
    const int     unknown = (a - first) * cell->dimension;

    for (int d = 0; d < cell->dimension; d++)
      for (int c = 0; c < cell->dimension; c++)
        EACH_AXIS (k) b[3 * c + d][unknown + c] += slope[k] * at->inverse_deformation[k][d];
    if (cell->ring) b[8][unknown] = slope[HOOP] * at->inverse_deformation[2][2];
  }
}

/* The coefficients of the fit of each unknown's change of volume. */
static void FitUnknowns(const SolidCell *cell, int first, int size, double fit[MOST_FITTED][MOST_UNKNOWNS])
{
  double b[VARIABLES][MOST_UNKNOWNS];

  for (int q = 0; q < cell->points; q++) {
    const SolidPoint *at = &cell->at[q];
    const double      weight = at->share * (cell->large ? 1 + at->change : 1);

    FindVariables(cell, at, first, b);
    for (int k = 0; k < cell->fitted; k++)
      for (int i = 0; i < size; i++) fit[k][i] += weight * cell->basis[k][q] * (b[0][i] + b[4][i] + b[8][i]);
  }
}

/* Adds the upper triangle of b' d b, and some entries beside it, to rows of MOST_UNKNOWNS. */
VECTORIZED static void AddProduct(int size, double weight, double d[VARIABLES][VARIABLES],
                                  double b[VARIABLES][MOST_UNKNOWNS], double *matrix)
{
  for (int j = 0; j < size; j += 4) {
    DenseQuad db[VARIABLES] = {0};

    FOR_EACH (l, VARIABLES)
      FOR_EACH (k, VARIABLES) db[k] += d[k][l] * (weight * *(DenseQuad *)(b[l] + j));
    for (int i = 0; i < PetscMin(j + 4, size); i++) {
      DenseQuad sum = *(DenseQuad *)(matrix + i * MOST_UNKNOWNS + j);

      FOR_EACH (k, VARIABLES) sum += b[k][i] * db[k];
      *(DenseQuad *)(matrix + i * MOST_UNKNOWNS + j) = sum;
    }
  }
}

/* Closes up the first rows and columns of a matrix that has this stride. */
static void Compact(int size, int stride, double *matrix)
{
  for (int i = 1; i < size; i++) memmove(matrix + i * size, matrix + i * stride, size * sizeof *matrix);
}

void CellFindMatrix(SolidCell *cell, int first)
{
  const int size = (cell->functions - first) * cell->dimension;
  double    fit[MOST_FITTED][MOST_UNKNOWNS] = {{0}}, b[VARIABLES][MOST_UNKNOWNS], d[VARIABLES][VARIABLES];

  memset(cell->matrix, 0, (size_t)size * MOST_UNKNOWNS * sizeof *cell->matrix);
  if (cell->fitted) FitUnknowns(cell, first, size, fit);
  for (int q = 0; q < cell->points; q++) {
    const SolidPoint *at = &cell->at[q];

    FindVariables(cell, at, first, b);
    for (int k = 0; k < cell->fitted; k++)
      for (int i = 0; i < size; i++)
        b[FITTED][i] += fit[k][i] * (cell->basis[k][q] / (cell->large ? 1 + at->fitted_change : 1));
    FindPointMatrix(cell, at, d);
    AddProduct(size, at->point.measure * at->width, d, b, cell->matrix);
  }
  Compact(size, MOST_UNKNOWNS, cell->matrix);
  for (int i = 0; i < size; i++)
    for (int j = 0; j < i; j++) cell->matrix[i * size + j] = cell->matrix[j * size + i];
}

void CellCondense(SolidCell *cell)
{
  const int size = cell->functions * cell->dimension, kept = cell->nodes * cell->dimension;
  double   *a = cell->matrix;

  for (int k = size - 1; k >= kept; k--)
    for (int i = 0; i < k; i++) {
      const double factor = a[i * size + k] / a[k * size + k];

      for (int j = 0; j < k; j++) a[i * size + j] -= factor * a[k * size + j];
    }
  Compact(kept, size, a);
}
