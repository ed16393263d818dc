#include "model/axes.h"

#include <math.h>

double Dot(const double a[3], const double b[3])
{
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

void Cross(const double a[3], const double b[3], double c[3])
{
  for (int d = 0; d < 3; d++) c[d] = a[(d + 1) % 3] * b[(d + 2) % 3] - a[(d + 2) % 3] * b[(d + 1) % 3];
}

double Normalize(double v[3])
{
  const double length = hypot(hypot(v[0], v[1]), v[2]);

  for (int d = 0; d < 3 && length > 0; d++) v[d] /= length;
  return length;
}

bool Across(const double along[3], double v[3])
{
  Normalize(v);
  const double part = Dot(v, along);
  for (int d = 0; d < 3; d++) v[d] -= part * along[d];
  return Normalize(v) > PARALLEL;
}

/* On the axis, the radial direction is CalculiX's. */
static void Cylindrical(const Orientation *orientation, const double x[3], double axes[3][3])
{
  double *radial = axes[0], *axial = axes[2];

  for (int d = 0; d < 3; d++) {
    radial[d] = x[d] - orientation->a[d];
    axial[d] = orientation->b[d] - orientation->a[d];
  }
  Normalize(axial);
  if (!Across(axial, radial)) {
    const int d = fabs(axial[0]) > PARALLEL ? 0 : fabs(axial[1]) > PARALLEL ? 1 : 2;

    radial[d] = -axial[(d + 1) % 3] / axial[d];
    radial[(d + 1) % 3] = 1;
    radial[(d + 2) % 3] = 0;
    Normalize(radial);
  }
  Cross(axial, radial, axes[1]);
}

void OrientationAxes(const Orientation *orientation, const double x[3], double axes[3][3])
{
  double base[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};

  if (orientation && orientation->cylindrical) Cylindrical(orientation, x, base);
  for (int i = 0; i < 3; i++)
    for (int d = 0; d < 3; d++)
      axes[i][d] =
          orientation ? Dot(orientation->axes[i], (double[3]){base[0][d], base[1][d], base[2][d]}) : base[i][d];
}
