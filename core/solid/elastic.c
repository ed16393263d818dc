/* Hooke's law, which at large strain is that of Saint Venant and Kirchhoff. */
#include "solid/tensors.h"

SPECIALIZED void GiveStress(CofemMaterialPoint *at, const Symmetric strain, const Symmetric second_piola)
{
  at->energy = 0.5 * Contract(strain, second_piola);
  if (at->large) Transform(1, at->gradient, second_piola, at->stress);
  else memcpy(at->stress, second_piola, sizeof at->stress);
}

VECTORIZED static void Elastic(CofemMaterialPoint *at)
{
  const double lambda = at->constant[0], mu = at->constant[1];
  Symmetric    strain, stress, b;

  GreenStrain(at->large, at->gradient, strain);
  EACH_COMPONENT (k) stress[k] = 2 * mu * strain[k] + (k < 3 ? lambda * Trace(strain) : 0);
  GiveStress(at, strain, stress);
  if (at->moduli && !at->large) AddIsotropic(lambda, mu, at->moduli);
  if (!at->moduli || !at->large) return;
  LeftStrain(at->gradient, b);
  EACH_AXIS (i) b[i] += 1;
  AddOuter(lambda, b, b, at->moduli);
  AddSandwich(2 * mu, b, at->moduli);
}

void LawElastic(CofemMaterialPoint *at)
{
  Elastic(at);
}

void LawAnisotropic(CofemMaterialPoint *at)
{
  const double *next = at->constant;
  Symmetric     strain, stress = {0}, stiffness[SYMMETRIC];

  for (int k = 0; k < SYMMETRIC; k++)
    for (int l = k; l < SYMMETRIC; l++) stiffness[k][l] = stiffness[l][k] = *next++;
  GreenStrain(at->large, at->gradient, strain);
  EACH_COMPONENT (l)
    EACH_COMPONENT (k) stress[k] += stiffness[l][k] * strain[l] * (l < 3 ? 1 : 2);
  GiveStress(at, strain, stress);
  if (at->moduli) memcpy(at->moduli, stiffness, sizeof stiffness);
  if (at->moduli && at->large) PushForward(1, at->gradient, at->moduli);
}
