/* The results: displacement, strains, stress and internal force. */
#include "solid/nonlinear.h"

double HoopStrain(const Problem *problem, const CofemPoint *point)
{
  double radial = 0;

  for (int i = 0; i < point->nodes; i++) radial += point->weight[i] * problem->u[2 * (size_t)point->node[i]];
  return radial / point->x[0];
}

static void StrainOfBody(Solid *solid, const CofemPoint *point, Strain *strain)
{
  CofemSolidEvaluate(solid->body->solid, point, &strain->of_body);
  for (int k = 0; k < TENSOR; k++) {
    strain->total[k] = strain->of_body.strain[k] * (k < XY ? 1 : 2);
    strain->mechanical[k] = strain->of_body.mechanical_strain[k] * (k < XY ? 1 : 2);
  }
}

/* The change of Green's strain is that of the gradient in axes that have turned with the material. */
static const double *PullBack(const Solid *solid, const CofemPoint *point, double gradient[9], double *hoop_stretch)
{
  CofemSolidResult base;

  CofemSolidEvaluate(solid->base, point, &base);
  for (int k = 0; k < 9; k++) {
    gradient[k] = 0;
    for (int c = 0; c < solid->problem->components; c++)
      gradient[k] += base.deformation[c][k / 3] * point->gradient[3 * c + k % 3];
  }
  *hoop_stretch = base.deformation[2][2];
  return gradient;
}

inline void StrainAt(Solid *solid, const CofemPoint *point, Strain *strain)
{
  const Plane plane = PlaneAt(solid->domain, point);
  double      thermal[TENSOR] = {0}, turned[9], hoop_stretch = 1;

  strain->law = LawAt(solid, point);
  if (solid->body) {
    StrainOfBody(solid, point, strain);
    return;
  }
  const double *g = solid->base ? PullBack(solid, point, turned, &hoop_stretch) : point->gradient;

  memcpy(strain->total, (double[TENSOR]){[XX] = g[0], [YY] = g[4], [XY] = g[1] + g[3]}, sizeof strain->total);
  if (solid->problem->components == 3) {
    strain->total[ZZ] = g[8];
    strain->total[YZ] = g[5] + g[7];
    strain->total[ZX] = g[2] + g[6];
  }
  if (plane == PLANE_AXISYMMETRIC) strain->total[ZZ] = hoop_stretch * HoopStrain(solid->problem, point);
  if (solid->heated) ThermalStrainAt(solid, point, thermal);
  for (int k = 0; k < TENSOR; k++) strain->mechanical[k] = strain->total[k] - thermal[k];
  if (plane != PLANE_STRESS) return;
  double thinned = 0;
  for (int k = 0; k < TENSOR; k++) thinned += strain->law->zz_strain[k] * strain->mechanical[k];
  strain->mechanical[ZZ] = thinned;
  strain->total[ZZ] = thinned + thermal[ZZ];
}

void StressOf(const Solid *solid, const CofemPoint *point, const Strain *strain, double stress[TENSOR])
{
  if (solid->body) memcpy(stress, strain->of_body.stress, sizeof strain->of_body.stress);
  else LawApply(strain->law, strain->mechanical, stress);
  if (!solid->pressure_of) return;
  const double lacking = PressureAt(solid, point) - StressPressure(stress);
  for (int d = XX; d <= ZZ; d++) stress[d] -= lacking;
}

void SolidStress(const CofemPoint *point, double *stress, void *context)
{
  Strain strain;

  StrainAt(context, point, &strain);
  StressOf(context, point, &strain, stress);
}

static void TotalStrain(const CofemPoint *point, double *tensor, void *context)
{
  Strain strain;

  StrainAt(context, point, &strain);
  for (int k = 0; k < TENSOR; k++) tensor[k] = strain.total[k] / (k < XY ? 1 : 2);
}

static void MechanicalStrain(const CofemPoint *point, double *tensor, void *context)
{
  Strain strain;

  StrainAt(context, point, &strain);
  for (int k = 0; k < TENSOR; k++) tensor[k] = strain.mechanical[k] / (k < XY ? 1 : 2);
}

static void PlasticStrain(const CofemPoint *point, double *value, void *context)
{
  CofemSolidResult result;

  CofemSolidEvaluate(((Solid *)context)->body->solid, point, &result);
  *value = result.plastic_strain;
}

/* Extrapolation to the nodes may undershoot beside a plastic zone. */
static PetscErrorCode AddPlasticStrain(Solid *solid)
{
  const Problem *problem = solid->problem;
  const double  *split = NULL, **whole = &problem->result->quantities.nodal[QUANTITY_PEEQ];

  PetscFunctionBegin;
  PetscCall(ProblemSample(problem, QUANTITY_PEEQ, 1, PlasticStrain, solid, &split, NULL));
  for (PetscInt node = 0; node < problem->result->regions->info->nodes; node++)
    ((double *)split)[node] = fmax(split[node], 0);
  for (PetscInt node = 0; *whole && node < problem->mesh->nodes; node++)
    ((double *)*whole)[node] = fmax((*whole)[node], 0);
  ResultAddSplitField(problem->result, "plastic_strain", 1, split, REPORT_PROBES | REPORT_PEAK | REPORT_PEAK_POINT);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives a quantity the field less another, which may be NULL, padded to three components. */
static PetscErrorCode AddVector(const Problem *problem, Quantity quantity, const double *field, const double *less)
{
  const int dimension = problem->components;
  double   *vector;

  PetscFunctionBegin;
  problem->result->quantities.nodal[quantity] = field;
  if (dimension == 3 && !less) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ProblemNewField(problem, 3, &vector));
  for (size_t k = 0; k < problem->local; k++)
    vector[k / dimension * 3 + k % dimension] = field[k] - (less ? less[k] : 0);
  problem->result->quantities.nodal[quantity] = vector;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddQuantities(Solid *solid, const double *product, const double **stress, double *spread)
{
  const Problem *problem = solid->problem;

  PetscFunctionBegin;
  PetscCall(AddVector(problem, QUANTITY_U, problem->u, NULL));
  if (product) PetscCall(AddVector(problem, QUANTITY_RF, product, solid->thermal_load));
  PetscCall(ProblemSample(problem, QUANTITY_S, TENSOR, SolidStress, solid, stress, spread));
  PetscCall(ProblemSample(problem, QUANTITY_E, TENSOR, TotalStrain, solid, NULL, NULL));
  PetscCall(ProblemSample(problem, QUANTITY_ME, TENSOR, MechanicalStrain, solid, NULL, NULL));
  problem->result->quantities.nodal[QUANTITY_NT] = solid->heated ? solid->temperature : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolidAddFields(Solid *solid, const double *product)
{
  Result       *result = solid->problem->result;
  const double *stress;
  double       *spread = NULL;

  PetscFunctionBegin;
  if (!ResultIsMode(result)) PetscCall(PoolArray(solid->problem->pool, result->regions->info->nodes + 1, &spread));
  PetscCall(AddQuantities(solid, product, &stress, spread));
  ResultAddField(result, "displacement", 3, result->quantities.nodal[QUANTITY_U], REPORT_PROBES | REPORT_PEAK);
  ResultAddSplitField(result, "stress", TENSOR, stress, REPORT_PROBES);
  PetscCall(SolidAddInvariants(solid, stress, spread));
  if (solid->body && solid->body->plastic) PetscCall(AddPlasticStrain(solid));
  if (!ResultIsMode(result) || ProblemWants(solid->problem, QUANTITY_ELSE) ||
      ProblemWants(solid->problem, QUANTITY_EVOL))
    PetscCall(SolidAddTotals(solid));
  if (solid->heated && solid->temperature)
    ResultAddField(result, "temperature", 1, solid->temperature, REPORT_PROBES | REPORT_PEAK);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolidAddVelocity(const Solid *solid, const double *velocity)
{
  Result *result = solid->problem->result;

  PetscFunctionBegin;
  PetscCall(AddVector(solid->problem, QUANTITY_V, velocity, NULL));
  ResultAddField(result, "velocity", 3, result->quantities.nodal[QUANTITY_V], REPORT_PROBES | REPORT_PEAK);
  result->quantities.extra_velocity = velocity + solid->problem->local;
  PetscFunctionReturn(PETSC_SUCCESS);
}
