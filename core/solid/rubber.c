/* Hyperelastic laws: polynomials in the invariants, and sums of powers of the principal stretches. */
#include "solid/tensors.h"

#include <petscblaslapack.h>

enum { POLYNOMIAL_TERMS = 9, ORDERS = 3 };

static double Power(double x, int exponent)
{
  double power = exponent >= 0;

  for (int k = 0; k < exponent; k++) power *= x;
  return power;
}

/* The energy is the sum of (J - 1)^(2 i) / D_i. The D follow each other at this stride. */
static void AddVolume(CofemMaterialPoint *at, double change, int count, const double *d, int stride)
{
  double slope = 0, curvature = 0;

  for (int i = 0, power = 2; i < count; i++, power += 2, d += stride) {
    if (*d == 0) continue;
    at->energy += Power(change, power) / *d;
    slope += power * Power(change, power - 1) / *d;
    curvature += power * (power - 1) * Power(change, power - 2) / *d;
  }
  const double volume = 1 + change, mean = volume * slope;

  EACH_AXIS (i) at->stress[i] += mean;
  if (at->moduli) AddIsotropic(mean + volume * volume * curvature, -mean, at->moduli);
}

/* Turns the stress and the moduli of an energy of the isochoric deformation into those of the whole one. */
static void ProjectOnDeviator(CofemMaterialPoint *at)
{
  const double mean = MakeDeviator(at->stress);
  Symmetric    coupled;

  if (!at->moduli) return;
  EACH_COMPONENT (k) (void)MakeDeviator(at->moduli[k]);
  EACH_COMPONENT (l) {
    const double of_column = (at->moduli[0][l] + at->moduli[1][l] + at->moduli[2][l]) / 3;

    EACH_AXIS (i) at->moduli[i][l] -= of_column;
    coupled[l] = -2. / 3 * at->stress[l];
  }
  AddIsotropic(-2. / 3 * mean, mean, at->moduli);
  AddCoupling(coupled, coupled, at->moduli);
}

void LawPolynomial(CofemMaterialPoint *at)
{
  static const int powers[POLYNOMIAL_TERMS][2] = {{1, 0}, {0, 1}, {2, 0}, {1, 1}, {0, 2},
                                                  {3, 0}, {2, 1}, {1, 2}, {0, 3}};
  const double     change = VolumeChange(at->gradient), scale = 1 / PetscSqr(cbrt(1 + change));
  double           w1 = 0, w2 = 0, w11 = 0, w12 = 0, w22 = 0; /* derivatives by the two invariants */
  Symmetric        b, square, second;

  LeftStrain(at->gradient, b);
  EACH_COMPONENT (k) b[k] = scale * (b[k] + (k < 3));
  Square(b, square);
  const double first = Trace(b), x = first - 3, y = (first * first - Trace(square)) / 2 - 3;

  for (int t = 0; t < POLYNOMIAL_TERMS; t++) {
    const double c = at->constant[t];
    const int    i = powers[t][0], j = powers[t][1];

    if (c == 0) continue;
    at->energy += c * Power(x, i) * Power(y, j);
    w1 += c * i * Power(x, i - 1) * Power(y, j);
    w2 += c * j * Power(x, i) * Power(y, j - 1);
    w11 += c * i * (i - 1) * Power(x, i - 2) * Power(y, j);
    w12 += c * i * j * Power(x, i - 1) * Power(y, j - 1);
    w22 += c * j * (j - 1) * Power(x, i) * Power(y, j - 2);
  }
  EACH_COMPONENT (k) second[k] = first * b[k] - square[k], at->stress[k] = 2 * (w1 * b[k] + w2 * second[k]);
  if (at->moduli) {
    AddOuter(4 * (w11 + w2), b, b, at->moduli);
    AddOuter(4 * w12, b, second, at->moduli);
    AddOuter(4 * w12, second, b, at->moduli);
    AddOuter(4 * w22, second, second, at->moduli);
    AddSandwich(-4 * w2, b, at->moduli);
  }
  ProjectOnDeviator(at);
  AddVolume(at, change, ORDERS, at->constant + POLYNOMIAL_TERMS, 1);
}

/* ---- Principal stretches ---- */

enum { MU, ALPHA, THIRD, COLUMNS };

/* Adds the sum over the rows and the axes of 2 mu (stretch^alpha - 1) / alpha^2, for the stretches over `divisor`. */
static void AddPowers(CofemMaterialPoint *at, double divisor)
{
  Symmetric    strain, stress = {0};
  Matrix       axes, transposed;
  double       value[3], work[16];
  PetscBLASInt size = 3, room = 16, status;

  LeftStrain(at->gradient, strain);
  EACH_AXIS (i)
    EACH_AXIS (j) axes[i][j] = strain[component_of[i][j]];
  LAPACKsyev_("V", "U", &size, *axes, &size, value, work, &room, &status);
  EACH_AXIS (i) value[i] = status ? NAN : log1p(value[i]) / 2 - log(divisor);
  for (const double *row = at->constant; row < at->constant + at->constants; row += COLUMNS)
    EACH_AXIS (i) {
      const double alpha = row[ALPHA], own = 2 * row[MU] / alpha * exp(alpha * value[i]);
      const double apart = value[(i + 1) % 3] - value[i];

      at->energy += (own - 2 * row[MU] / alpha) / alpha;
      stress[i] += own;
      if (!at->moduli) continue;
      at->moduli[i][i] += (alpha - 2) * own;
      at->moduli[3 + i][3 + i] += own * (apart == 0 ? alpha / 2 - 1 : -expm1((alpha - 2) * apart) / expm1(-2 * apart));
    }
  EACH_AXIS (i)
    EACH_AXIS (j) transposed[i][j] = axes[j][i];
  Transform(0, transposed, stress, at->stress);
  if (at->moduli) PushForward(0, transposed, at->moduli);
}

void LawOgden(CofemMaterialPoint *at)
{
  const double change = VolumeChange(at->gradient);

  AddPowers(at, cbrt(1 + change));
  ProjectOnDeviator(at);
  AddVolume(at, change, at->constants / COLUMNS, at->constant + THIRD, COLUMNS);
}

/* Each row adds 2 mu (J^(-alpha beta) - 1) / (alpha^2 beta), where beta = nu / (1 - 2 nu). */
void LawFoam(CofemMaterialPoint *at)
{
  const double strain = log1p(VolumeChange(at->gradient));

  AddPowers(at, 1);
  for (const double *row = at->constant; row < at->constant + at->constants; row += COLUMNS) {
    const double exponent = -row[ALPHA] * row[THIRD] / (1 - 2 * row[THIRD]), unstrained = -2 * row[MU] / row[ALPHA];
    const double mean = unstrained * exp(exponent * strain);

    at->energy += unstrained * (exponent == 0 ? strain : expm1(exponent * strain) / exponent);
    EACH_AXIS (i) at->stress[i] += mean;
    if (at->moduli) AddIsotropic(exponent * mean, -mean, at->moduli);
  }
}
