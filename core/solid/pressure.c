/* A pressure that follows its side. */
#include "fem/tangent.h"
#include "solid/tensors.h"

/* The deformed side's area times its normal is cof(F) N, to which only derivatives within the side add. */
void CofemPressureFollow(CofemLawPoint *at, int dimension, bool ring, double pressure)
{
  const double *normal = at->point->normal, radius = at->point->x[0];
  const int     rows = TERMS * dimension;
  double        column[3][3] = {{0}}, area[3] = {0};

  ring = ring && radius > 0;
  EACH_AXIS (d)
    EACH_AXIS (c) column[d][c] = (c == d) + (c < dimension && d < dimension ? at->u[TERMS * c + d] : 0);
  if (ring) column[2][2] += at->u[VALUE] / radius;
  for (int d = 0; d < dimension; d++) {
    double across[3];

    Cross(column[(d + 1) % 3], column[(d + 2) % 3], across);
    EACH_AXIS (c) area[c] += normal[d] * across[c];
  }
  for (int c = 0; c < dimension; c++) at->residual[TERMS * c + VALUE] += pressure * (area[c] - normal[c]);
  for (int k = 0; at->tangent && k < 9; k++) {
    const int  e = k / 3, d = k % 3, next = (d + 1) % 3, previous = (d + 2) % 3;
    const bool hoop = ring && k == 8;
    double     lever[3], change[3];

    if (!hoop && (e >= dimension || d >= dimension)) continue;
    EACH_AXIS (c) lever[c] = normal[previous] * column[next][c] - normal[next] * column[previous][c];
    Cross((double[3]){e == 0, e == 1, e == 2}, lever, change);
    for (int c = 0; c < dimension; c++) {
      const int    row = TERMS * c + VALUE, term = hoop ? VALUE : TERMS * e + d;
      const double half = 0.5 * pressure * change[c] / (hoop ? radius : 1);

      at->tangent[rows * row + term] += half;
      at->tangent[rows * term + row] += half;
    }
  }
}
