/* Vectors of three components, and the local axes of materials and nodes. */
#ifndef APPS_AXES_H
#define APPS_AXES_H

#include <stdbool.h>

/* Rectangular: the rows of `axes`. Cylindrical: the rows of `axes` in terms of the radial, the tangential and the axial
 * direction about the line from a to b. */
typedef struct {
  bool   cylindrical;
  double a[3], b[3], axes[3][3];
} Orientation;

#define PARALLEL 1e-10 /* the sine of an angle that counts as none */

double Dot(const double a[3], const double b[3]);
void   Cross(const double a[3], const double b[3], double c[3]);
/* Gives the length that v had. Zero stays zero. */
double Normalize(double v[3]);
/* Makes v a unit vector across the unit vector `along`, unless it lies along it. */
bool Across(const double along[3], double v[3]);
/* The rows are the axes at x; with no orientation, x, y and z. */
void OrientationAxes(const Orientation *orientation, const double x[3], double axes[3][3]);

#endif
