/* Deformation plasticity: the true stress is a function of Almansi's strain, by Ramberg and Osgood's curve
 * E e = s + alpha (s / yield)^(n - 1) s in tension. It has no memory, so it serves only loads that rise. */
#include "solid/tensors.h"

enum { YOUNG, POISSON, YIELD, EXPONENT, OFFSET };

/* The von Mises stress for an equivalent strain, by Newton's method from above, and its derivative. */
static double FindStress(const double *c, double strain, double *slope, double *plastic)
{
  const double elastic = 2. / 3 * (1 + c[POISSON]), n = c[EXPONENT], total = c[YOUNG] * strain / c[YIELD];
  double       ratio = fmin(total / elastic, pow(total / c[OFFSET], 1 / n)), power = 0;

  for (int iteration = 0; iteration < 100; iteration++) {
    power = c[OFFSET] * pow(ratio, n - 1);
    const double step = (ratio * (elastic + power) - total) / (elastic + n * power);

    ratio -= step;
    if (step <= 1e-15 * ratio) break;
  }
  *slope = c[YOUNG] / (elastic + n * power);
  *plastic = power * ratio * c[YIELD] / c[YOUNG];
  return ratio * c[YIELD];
}

/* a b + b a, for the strain b whose engineering component k is 1 */
static void Anticommute(const Symmetric a, int k, Symmetric result)
{
  const int m = entry_of[k][0], n = entry_of[k][1];

  EACH_COMPONENT (l) {
    const int i = entry_of[l][0], j = entry_of[l][1];

    result[l] = 0.5 * ((j == n) * a[component_of[i][m]] + (j == m) * a[component_of[i][n]] +
                       (i == n) * a[component_of[j][m]] + (i == m) * a[component_of[j][n]]);
  }
}

/* From the derivative of the true stress by Almansi's strain, whose rate is d - e d - d e. */
static void MakeLieDerivative(double volume, const Symmetric strain, const Symmetric stress,
                              double (*moduli)[SYMMETRIC])
{
  Symmetric plain[SYMMETRIC], lost, turned;

  memcpy(plain, moduli, sizeof plain);
  for (int k = 0; k < SYMMETRIC; k++) {
    Anticommute(strain, k, lost);
    Anticommute(stress, k, turned);
    EACH_COMPONENT (l)
      moduli[l][k] = volume * (plain[l][k] - Contract(plain[l], lost) - turned[l] + (k < 3) * stress[l]);
  }
}

void LawRambergOsgood(CofemMaterialPoint *at)
{
  const double *c = at->constant, bulk = c[YOUNG] / (3 - 6 * c[POISSON]);
  const double  volume = at->large ? 1 + VolumeChange(at->gradient) : 1;
  Symmetric     strain, deviator, stress;
  Matrix        inverse, back;
  double        slope;

  InvertDeformation(at->gradient, volume, inverse);
  EACH_AXIS (i)
    EACH_AXIS (j) {
      back[i][j] = at->large ? 0 : -at->gradient[i][j];
      EACH_AXIS (k) back[i][j] -= at->large ? at->gradient[i][k] * inverse[k][j] : 0;
    }
  GreenStrain(at->large, back, strain);
  EACH_COMPONENT (k) deviator[k] = strain[k] = -strain[k];
  const double change = 3 * MakeDeviator(deviator), square = Contract(deviator, deviator), size = sqrt(2. / 3 * square);
  const double mises = FindStress(c, size, &slope, &at->plastic_strain), secant = size > 0 ? mises / size : slope;

  EACH_COMPONENT (k) at->stress[k] = volume * (stress[k] = 2. / 3 * secant * deviator[k] + (k < 3 ? bulk * change : 0));
  at->energy = 0.5 * volume * (mises * (size - at->plastic_strain) + bulk * change * change);
  if (!at->moduli) return;
  AddIsotropic(bulk - 2. / 9 * secant, secant / 3, at->moduli);
  if (square > 0) AddOuter(2. / 3 * (slope - secant) / square, deviator, deviator, at->moduli);
  if (at->large) MakeLieDerivative(volume, strain, stress, at->moduli);
}
