/* A solid's load vector: the step's loads, and that of the thermal strain. */
#include "analysis/loads.h"
#include "analysis/timeline.h"
#include "solid/parts.h"

static void ThermalStress(Solid *solid, const CofemPoint *point, double stress[TENSOR])
{
  double strain[TENSOR];

  ThermalStrainAt(solid, point, strain);
  LawApply(LawAt(solid, point), strain, stress);
}

static void ThermalFlux(const CofemPoint *point, double *value, void *context)
{
  Solid       *solid = context;
  const double width = WidthAt(solid->domain, point);
  double       stress[TENSOR];

  ThermalStress(solid, point, stress);
  for (int c = 0; c < solid->problem->components; c++)
    for (int d = 0; d < 3; d++) value[3 * c + d] = width * stress[tensor_index[c][d]];
}

static void ThermalHoop(const CofemPoint *point, double *value, void *context)
{
  Solid *solid = context;
  double stress[TENSOR];

  if (PlaneAt(solid->domain, point) != PLANE_AXISYMMETRIC) return;
  ThermalStress(solid, point, stress);
  value[0] = stress[ZZ] / point->x[0];
}

PetscErrorCode SolidFindThermalLoad(Solid *solid)
{
  const Problem *problem = solid->problem;

  PetscFunctionBegin;
  if (!solid->heated) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SolidFitRises(solid));
  PetscCall(ProblemNewField(problem, problem->components, &solid->thermal_load));
  PetscCall(CofemLoadAddFlux(problem->model->mesh, problem->components, ThermalFlux, solid, solid->thermal_load));
  if (solid->domain->ring)
    PetscCall(ProblemIntegrate(problem, COFEM_ALL_CELLS, ThermalHoop, solid, solid->thermal_load));
  PetscCall(SolidCheckPlane(solid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolidSetLoads(Solid *solid)
{
  Problem  *problem = solid->problem;
  Timeline *timeline;

  PetscFunctionBegin;
  if (LeadingStep(problem->model, problem->step)->procedure == PROCEDURE_TRANSIENT) {
    PetscCall(TimelineCreate(problem, ProblemAddLoads, &timeline));
    PetscCall(TimelineEvaluate(timeline, problem->time));
  } else PetscCall(ProblemAddLoads(problem));
  PetscCall(ProblemSumLoads(problem));
  PetscCall(ProblemPassOnLoads(problem));
  /* The thermal load comes last, as it has no resultant and is no part of a node's force. */
  PetscCall(SolidFindThermalLoad(solid));
  for (size_t k = 0; solid->heated && k < problem->local; k++) problem->load[k] += solid->thermal_load[k];
  PetscCall(ProblemCheckLoads(problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}
