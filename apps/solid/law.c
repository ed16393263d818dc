/* The stiffness and the thermal strain at a point. */
#include "analysis/temperatures.h"
#include "solid/parts.h"

/* Couplings below this part of the largest entry come from rounded directions. */
static const double negligible = 1e-6;

int StiffnessIndex(int row, int column)
{
  const int i = PetscMin(row, column), j = PetscMax(row, column);

  return i * (2 * TENSOR - i - 1) / 2 + j;
}

bool StiffnessVaries(const Material *material)
{
  if (material->stiffness) return NumbersVary(STIFFNESSES, material->stiffness);
  return NumbersVary(1, &material->young) || NumbersVary(1, &material->poisson);
}

void LameConstants(const Material *material, Plane plane, double temperature, double lame[2])
{
  const double E = NumberAt(&material->young, temperature), nu = NumberAt(&material->poisson, temperature);

  lame[0] = E / (plane == PLANE_STRESS ? 1 - nu : 1 - 2 * nu) * nu / (1 + nu);
  lame[1] = E / (2 * (1 + nu));
}

/* Plane stress is stated directly, since it allows a Poisson ratio of 0.5. */
static void Isotropic(const Material *material, Plane plane, double temperature, bool mixed, Law *law)
{
  const int stressed = plane == PLANE_STRESS ? 2 : 3;
  double    lame[2];

  LameConstants(material, plane, temperature, lame);
  if (mixed) lame[0] = BulkSplitOf(material).lambda;
  for (int i = 0; i < stressed; i++)
    for (int j = 0; j < stressed; j++) law->stiffness[i][j] = lame[0] + (i == j ? 2 * lame[1] : 0);
  for (int k = XY; k < TENSOR; k++) law->stiffness[k][k] = lame[1];
  if (plane == PLANE_STRESS) law->zz_strain[XX] = law->zz_strain[YY] = -lame[0] / (2 * lame[1]);
}

/* The matrix that takes a strain from x, y and z to these axes. */
static void StrainRotation(double axes[3][3], double rotation[TENSOR][TENSOR])
{
  for (int k = 0; k < TENSOR; k++)
    for (int l = 0; l < TENSOR; l++) {
      const double *a = axes[tensor_entry[k][0]], *b = axes[tensor_entry[k][1]];
      const int     i = tensor_entry[l][0], j = tensor_entry[l][1];

      rotation[k][l] = (a[i] * b[j] + a[j] * b[i]) * (k < XY ? 0.5 : 1);
    }
}

void LawOfAnisotropic(const Material *material, double temperature, const double x[3], Law *law)
{
  double axes[3][3], rotation[TENSOR][TENSOR], half[TENSOR][TENSOR] = {{0}};

  MaterialAxes(material, x, axes);
  StrainRotation(axes, rotation);
  for (int i = 0; i < TENSOR; i++)
    for (int k = 0; k < TENSOR; k++) {
      const double entry = NumberAt(&material->stiffness[StiffnessIndex(i, k)], temperature);

      for (int j = 0; j < TENSOR; j++) half[i][j] += entry * rotation[k][j];
    }
  for (int i = 0; i < TENSOR; i++)
    for (int j = i; j < TENSOR; j++) {
      for (int k = 0; k < TENSOR; k++) law->stiffness[i][j] += rotation[k][i] * half[k][j];
      law->stiffness[j][i] = law->stiffness[i][j];
    }
}

bool LawShearsOutOfPlane(const Law *law)
{
  for (int i = XX; i <= XY; i++)
    for (int k = YZ; k <= ZX; k++)
      if (fabs(law->stiffness[i][k]) > negligible * sqrt(law->stiffness[i][i]) * sqrt(law->stiffness[k][k]))
        return true;
  return false;
}

/* Eliminates the zz strain, given that the zz stress is zero. */
static void Condense(Law *law)
{
  for (int j = 0; j < TENSOR; j++) law->zz_strain[j] = j == ZZ ? 0 : -law->stiffness[ZZ][j] / law->stiffness[ZZ][ZZ];
  for (int i = 0; i < TENSOR; i++)
    for (int j = 0; j < TENSOR; j++) law->stiffness[i][j] += law->stiffness[i][ZZ] * law->zz_strain[j];
  for (int k = 0; k < TENSOR; k++) law->stiffness[ZZ][k] = law->stiffness[k][ZZ] = 0;
}

const Law *LawAt(Solid *solid, const CofemPoint *point)
{
  const Material *material = MaterialAt(solid->domain, point);
  Law            *law = &solid->law;

  if (material == solid->law_of) return law;
  const Plane  plane = PlaneAt(solid->domain, point);
  const double temperature = TemperatureAt(solid->domain, solid->temperature, point);
  const bool   turns = material->stiffness && material->orientation && material->orientation->cylindrical;

  *law = (Law){0};
  solid->law_of = turns || StiffnessVaries(material) ? NULL : material;
  if (!material->stiffness) {
    Isotropic(material, plane, temperature, ModelIsMixed(solid->domain->model), law);
    return law;
  }
  LawOfAnisotropic(material, temperature, point->x, law);
  if (solid->domain->mesh->dimension == 2 && LawShearsOutOfPlane(law)) solid->out_of_plane = material;
  if (plane == PLANE_STRESS) Condense(law);
  return law;
}

void LawApply(const Law *law, const double strain[TENSOR], double stress[TENSOR])
{
  double sum[TENSOR] = {0};

  for (int j = 0; j < TENSOR; j++)
    for (int i = 0; i < TENSOR; i++) sum[i] += law->stiffness[j][i] * strain[j];
  memcpy(stress, sum, sizeof sum);
}

double DensityAt(const Solid *solid, const CofemPoint *point)
{
  const Number *density = &MaterialAt(solid->domain, point)->density;

  return density->points ? NumberAt(density, TemperatureAt(solid->domain, solid->temperature, point)) : density->value;
}

void SolidMass(const CofemPoint *point, double *value, void *context)
{
  const Solid *solid = context;

  *value = DensityAt(solid, point) * WidthAt(solid->domain, point);
}

/* An expansion is the mean from the temperature `expansion_zero`, while the strain is zero at the initial one. */
void ThermalStrainAt(Solid *solid, const CofemPoint *point, double strain[TENSOR])
{
  const Domain   *domain = solid->domain;
  const Material *material = MaterialAt(domain, point);
  const double    initial = solid->temperature ? TemperatureAt(domain, solid->unstrained, point) : 0;
  const double now = solid->temperature ? TemperatureAt(domain, solid->temperature, point) : SolidRiseAt(solid, point);
  double       mean[TENSOR], initial_mean[TENSOR], largest = 0;

  TensorAt(material, &material->expansion, material->expansions, now, point->x, mean);
  TensorAt(material, &material->expansion, material->expansions, initial, point->x, initial_mean);
  for (int k = 0; k < TENSOR; k++) {
    strain[k] = mean[k] * (now - initial) + (mean[k] - initial_mean[k]) * (initial - material->expansion_zero.value);
    if (k >= XY) strain[k] *= 2;
    largest = PetscMax(largest, fabs(strain[k]));
  }
  if (domain->mesh->dimension == 2 && fabs(strain[YZ]) + fabs(strain[ZX]) > negligible * largest)
    solid->out_of_plane = material;
}

PetscErrorCode SolidCheckPlane(const Solid *solid)
{
  const Model    *model = solid->domain->model;
  const Material *material = solid->out_of_plane ? solid->out_of_plane : model->material;

  PetscFunctionBegin;
  PetscCall(RefuseIfAny(solid->out_of_plane, material->group.place,
                        "the material '%s' shears out of the plane, which 2D elements cannot follow; check its "
                        "orientation, or use a 3D mesh",
                        MaterialName(model, material)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
