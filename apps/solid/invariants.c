/* What is derived from the nodal stress: its invariants, and the estimate of its error. */
#include "base/world.h"
#include "solid/parts.h"

double StressPressure(const double stress[TENSOR])
{
  return -(stress[XX] + stress[YY] + stress[ZZ]) / 3;
}

static double VonMises(const double stress[TENSOR])
{
  double square = 0;

  for (int d = 0; d < 3; d++)
    square += 0.5 * PetscSqr(stress[XX + d] - stress[XX + (d + 1) % 3]) + 3 * PetscSqr(stress[XY + d]);
  return sqrt(square);
}

/* Descending. They follow from the angle of the deviator, which for a size of 1 has the determinant 2/27 cos(3 angle).
 */
static void FindPrincipal(const double stress[TENSOR], double principal[3])
{
  const double mean = -StressPressure(stress), size = VonMises(stress), scale = size > 0 ? 1 / size : 0;
  double       s[TENSOR];

  for (int k = 0; k < TENSOR; k++) s[k] = scale * (stress[k] - (k < XY ? mean : 0));
  const double determinant = s[XX] * s[YY] * s[ZZ] + 2 * s[XY] * s[YZ] * s[ZX] - s[XX] * s[YZ] * s[YZ] -
                             s[YY] * s[ZX] * s[ZX] - s[ZZ] * s[XY] * s[XY];
  const double cosine = cos(acos(PetscClipInterval(13.5 * determinant, -1, 1)) / 3),
               sine = sqrt(3 - 3 * cosine * cosine);

  principal[0] = mean + size * 2 * cosine / 3;
  principal[1] = mean + size * (sine - cosine) / 3;
  principal[2] = mean - size * (sine + cosine) / 3;
}

static PetscErrorCode AddInvariant(const Problem *problem, const char *name, double (*invariant)(const double[TENSOR]),
                                   const double *stress, unsigned report)
{
  const size_t nodes = problem->result->regions->info->nodes;
  double      *values;

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, nodes, &values));
  for (size_t node = 0; node < nodes; node++) values[node] = invariant(&stress[TENSOR * node]);
  ResultAddSplitField(problem->result, name, 1, values, report);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At probes they are those of the stress there. */
static PetscErrorCode AddPrincipal(const Problem *problem, const double *stress)
{
  Result        *result = problem->result;
  const Regions *regions = result->regions;
  const int      probes = problem->model->probes;
  double        *values, *at_probe;

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, 3 * (size_t)regions->info->nodes, &values));
  for (size_t node = 0; node < (size_t)regions->info->nodes; node++)
    FindPrincipal(stress + TENSOR * node, values + 3 * node);
  ResultAddSplitField(result, "principal_stress", 3, values, REPORT_PROBES | REPORT_RANGE);
  PetscCall(PoolArray(problem->pool, TENSOR * probes, &at_probe));
  PetscCall(CofemFieldInterpolate(regions->mesh, TENSOR, stress, probes, regions->probe, at_probe));
  for (int p = 0; p < probes; p++) FindPrincipal(at_probe + TENSOR * p, at_probe + 3 * p);
  result->field[result->fields - 1].at_probe = at_probe;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddError(const Problem *problem, const double *stress, const double *spread)
{
  Result *result = problem->result;
  double  square[2] = {0};

  PetscFunctionBegin;
  ResultAddSplitField(result, "stress_error", 1, spread, REPORT_RANGE);
  for (size_t node = 0; node < (size_t)result->regions->info->owned_nodes; node++) {
    square[0] += PetscSqr(spread[node]);
    for (int k = 0; k < TENSOR; k++) square[1] += PetscSqr(stress[TENSOR * node + k]);
  }
  PetscCall(WorldSum(2, square));
  result->totals.stress_error =
      square[0] > 0 && isfinite(square[0] + square[1]) ? sqrt(square[0] / (square[0] + square[1])) : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolidAddInvariants(const Solid *solid, const double *stress, const double *spread)
{
  const Problem *problem = solid->problem;

  PetscFunctionBegin;
  PetscCall(AddInvariant(problem, "von_mises", VonMises, stress, REPORT_PEAK | REPORT_PEAK_POINT));
  if (solid->pressure_of) PetscCall(AddInvariant(problem, "pressure", StressPressure, stress, REPORT_PROBES));
  if (!spread) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AddPrincipal(problem, stress));
  PetscCall(AddError(problem, stress, spread));
  PetscFunctionReturn(PETSC_SUCCESS);
}
