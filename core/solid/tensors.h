/* Tensors of three dimensions, for the material laws. */
#ifndef COFEM_TENSORS_H
#define COFEM_TENSORS_H

#include "backend/blocks.h"
#include "backend/unrolled.h"

#include <cofem_solid.h>

enum { SYMMETRIC = 6 };

/* From a symmetric tensor's row and column to the index of its component, and back. */
static const int component_of[3][3] = {{0, 3, 5}, {3, 1, 4}, {5, 4, 2}};
static const int entry_of[SYMMETRIC][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {1, 2}, {2, 0}};

#define EACH_COMPONENT(k) FOR_EACH (k, SYMMETRIC)
#define EACH_AXIS(i) FOR_EACH (i, 3)

typedef double Symmetric[SYMMETRIC], Matrix[3][3];

SPECIALIZED double Trace(const Symmetric a)
{
  return a[0] + a[1] + a[2];
}

SPECIALIZED double Contract(const Symmetric a, const Symmetric b)
{
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + 2 * (a[3] * b[3] + a[4] * b[4] + a[5] * b[5]);
}

/* Returns the mean that it has taken from the diagonal. */
SPECIALIZED double MakeDeviator(Symmetric a)
{
  const double mean = Trace(a) * (1. / 3);

  EACH_AXIS (i) a[i] -= mean;
  return mean;
}

SPECIALIZED void Square(const Symmetric a, Symmetric square)
{
  EACH_COMPONENT (k) {
    square[k] = 0;
    EACH_AXIS (m) square[k] += a[component_of[entry_of[k][0]][m]] * a[component_of[m][entry_of[k][1]]];
  }
}

/* det(I + h) - 1, which keeps its digits however small h is. */
SPECIALIZED double VolumeChange(Matrix h)
{
  const double minor[3] = {h[1][1] * h[2][2] - h[1][2] * h[2][1], h[0][0] * h[2][2] - h[0][2] * h[2][0],
                           h[0][0] * h[1][1] - h[0][1] * h[1][0]};

  return h[0][0] + h[1][1] + h[2][2] + minor[0] + minor[1] + minor[2] + h[0][0] * minor[0] -
         h[0][1] * (h[1][0] * h[2][2] - h[1][2] * h[2][0]) + h[0][2] * (h[1][0] * h[2][1] - h[1][1] * h[2][0]);
}

/* (1 + change) to the power -2/3. Metals change their volume so little that its series is exact, and faster. */
SPECIALIZED double IsochoricScale(double change)
{
  const double c = change, square = c * c;

  if (!(fabs(c) < 5e-3)) return 1 / PetscSqr(cbrt(1 + c));
  return 1 + c * (-2. / 3 + c * (5. / 9) +
                  square * (-40. / 81 + c * (110. / 243) + square * (-308. / 729 + c * (2618. / 6561))));
}

/* The inverse of I + h, whose determinant is given. */
SPECIALIZED void InvertDeformation(Matrix h, double determinant, Matrix inverse)
{
  const double scale = 1 / determinant;
  Matrix       f;

  EACH_AXIS (i)
    EACH_AXIS (j) f[i][j] = h[i][j] + (i == j);
  EACH_AXIS (i)
    EACH_AXIS (j)
      inverse[j][i] = scale * (f[(i + 1) % 3][(j + 1) % 3] * f[(i + 2) % 3][(j + 2) % 3] -
                               f[(i + 1) % 3][(j + 2) % 3] * f[(i + 2) % 3][(j + 1) % 3]);
}

/* With F = I + h: Green's strain, or at small strain the linear one. */
SPECIALIZED void GreenStrain(bool large, Matrix h, Symmetric strain)
{
  EACH_COMPONENT (k) {
    const int i = entry_of[k][0], j = entry_of[k][1];

    strain[k] = 0.5 * (h[i][j] + h[j][i] + (large ? h[0][i] * h[0][j] + h[1][i] * h[1][j] + h[2][i] * h[2][j] : 0));
  }
}

/* F F' - I */
SPECIALIZED void LeftStrain(Matrix h, Symmetric strain)
{
  EACH_COMPONENT (k) {
    const int i = entry_of[k][0], j = entry_of[k][1];

    strain[k] = h[i][j] + h[j][i] + h[i][0] * h[j][0] + h[i][1] * h[j][1] + h[i][2] * h[j][2];
  }
}

/* (shift I + h) a (shift I + h)' */
SPECIALIZED void Transform(double shift, Matrix h, const Symmetric a, Symmetric result)
{
  Matrix half;

  EACH_AXIS (i)
    EACH_AXIS (j) {
      half[i][j] = shift * a[component_of[i][j]];
      EACH_AXIS (m) half[i][j] += h[i][m] * a[component_of[m][j]];
    }
  EACH_COMPONENT (k) {
    const int i = entry_of[k][0], j = entry_of[k][1];

    result[k] = shift * half[i][j] + half[i][0] * h[j][0] + half[i][1] * h[j][1] + half[i][2] * h[j][2];
  }
}

/* The next functions add a multiple of a map of the strain d to moduli. This one's is a (b : d). */
SPECIALIZED void AddOuter(double factor, const Symmetric a, const Symmetric b, double (*moduli)[SYMMETRIC])
{
  EACH_COMPONENT (k)
    EACH_COMPONENT (l) moduli[k][l] += factor * a[k] * b[l];
}

/* a d a */
SPECIALIZED void AddSandwich(double factor, const Symmetric a, double (*moduli)[SYMMETRIC])
{
  EACH_COMPONENT (k)
    EACH_COMPONENT (l) {
      const int *i = component_of[entry_of[k][0]], *j = component_of[entry_of[k][1]], m = entry_of[l][0],
                n = entry_of[l][1];

      moduli[k][l] += 0.5 * factor * (a[i[m]] * a[j[n]] + a[i[n]] * a[j[m]]);
    }
}

/* lambda tr(d) I + 2 mu d */
SPECIALIZED void AddIsotropic(double lambda, double mu, double (*moduli)[SYMMETRIC])
{
  EACH_AXIS (i) {
    EACH_AXIS (j) moduli[i][j] += lambda + (i == j ? 2 * mu : 0);
    moduli[3 + i][3 + i] += mu;
  }
}

/* a tr(d) + (b : d) I */
SPECIALIZED void AddCoupling(const Symmetric a, const Symmetric b, double (*moduli)[SYMMETRIC])
{
  EACH_COMPONENT (k)
    EACH_AXIS (i) moduli[k][i] += a[k], moduli[i][k] += b[k];
}

/* Turns moduli into those of the body that shift I + h has deformed. */
static inline void PushForward(double shift, Matrix h, double (*moduli)[SYMMETRIC])
{
  for (int pass = 0; pass < 2; pass++) {
    Symmetric row[SYMMETRIC];

    for (int k = 0; k < SYMMETRIC; k++) Transform(shift, h, moduli[k], row[k]);
    for (int k = 0; k < SYMMETRIC; k++)
      EACH_COMPONENT (l) moduli[l][k] = row[k][l];
  }
}

/* In elastic.c, plastic.c, ramberg_osgood.c and rubber.c */
CofemMaterialFunction LawElastic, LawAnisotropic, LawPlastic, LawRambergOsgood, LawPolynomial, LawOgden, LawFoam;

enum { PLASTIC_STATES = 2 * SYMMETRIC + 1 };

#endif
