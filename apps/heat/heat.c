/* What all analyses of heat share, and their table. */
#include "heat/heat.h"

#include "analysis/joints.h"
#include "analysis/loads.h"
#include "analysis/temperatures.h"
#include "base/world.h"
#include "heat/parts.h"

static PetscErrorCode CreateForm(void *context, Form *form)
{
  const Heat *heat = context;

  PetscFunctionBegin;
  PetscCall(FormCreate(heat->problem, ConductionLaw(heat->problem), form));
  PetscCall(FilmsAddToForm(heat->problem, form->handle));
  PetscCall(ExchangesAddToForm(heat, form->handle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UpdateForm(void *context, Form *form, bool *updated)
{
  Heat *heat = context;

  PetscFunctionBegin;
  *updated = true;
  if (heat->conductivity_varies) PetscCall(FormUpdate(heat->problem, ConductionLaw(heat->problem), form, updated));
  if (!*updated) PetscFunctionReturn(PETSC_SUCCESS);
  if (heat->exchanges && (form->by_cell || !heat->conductivity_varies))
    PetscCall(CofemFormAssemble(form->handle, NULL));
  if (heat->capacity_varies) PetscCall(CofemFormSetMass(form->handle, Capacity, heat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

FormRecipe HeatRecipe(Heat *heat)
{
  const Problem *problem = heat->problem;

  return (FormRecipe){CreateForm,
                      UpdateForm,
                      heat,
                      HeatVaries(heat) ? problem->domain->temperature : NULL,
                      .density = problem->step->procedure == PROCEDURE_STATIC ? NULL : Capacity,
                      .outdated = heat->exchanges ||
                                  (heat->transient && (HeatVaries(heat) || ContactsConduct(problem->model)))};
}

PetscErrorCode HeatDuplicate(const Problem *problem, size_t count, const double *values, double **copy)
{
  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, problem->size, copy));
  PetscCall(PetscArraycpy(*copy, values, count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HeatCreate(Problem *problem, const char *what, Heat **result)
{
  Domain  *domain = problem->domain;
  Formula *initial = problem->step->initial.component[0];
  Heat    *heat;

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, 1, &heat));
  *(*result = heat) =
      (Heat){problem, ConductivityVaries(problem->model),
             .capacity_varies = problem->step->procedure == PROCEDURE_TRANSIENT && CapacityVaries(problem->model)};
  PetscCall(TemperaturesStart(domain));
  for (size_t node = 0; initial && node < problem->local; node++)
    domain->temperature[node] = FormulaEvaluate(initial, problem->mesh->coordinates + 3 * node);
  PetscCall(ProblemSetSupports(problem));
  PetscCall(ExchangesCreate(heat));
  PetscCall(ContactsFindSpots(domain));
  if (HeatVaries(heat) || problem->step->procedure != PROCEDURE_STATIC)
    PetscCall(HeatDuplicate(problem, problem->local, domain->temperature, &heat->converged));
  Say("Physics    %sheat in %s, %" PRId64 " unknowns\n", what,
      domain->mesh->dimension == 3 || domain->ring ? DomainKind(domain) : "2D", problem->result->unknowns);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HeatAddLoads(const Problem *problem)
{
  PetscFunctionBegin;
  PetscCall(ProblemAddLoads(problem));
  PetscCall(FilmsAddToLoad(problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The part of K u that is the films' and the radiation's counts among the loads. */
static PetscErrorCode AddFlows(const Heat *heat, double *product)
{
  const Problem *problem = heat->problem;
  Result        *result = problem->result;
  double        *films, lost = 0;

  PetscFunctionBegin;
  PetscCall(ProblemNewField(problem, 1, &films));
  PetscCall(FilmsApply(problem, films));
  PetscCall(ExchangesApply(heat, films));
  PetscCall(ProblemSum(problem, films, &lost));
  PetscCall(ProblemSumLoads(problem));
  result->load[0] -= lost;
  for (size_t node = 0; product && node < problem->local; node++) product[node] -= films[node];
  result->quantities.nodal[QUANTITY_RFL] = product;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HeatAddFields(const Heat *heat, double *product)
{
  Problem      *problem = heat->problem;
  Result       *result = problem->result;
  const double *flux;

  PetscFunctionBegin;
  PetscCall(AddFlows(heat, product));
  if (result->ends_step) PetscCall(ContactsNoteOpen(problem->domain));
  if (!result->spectrum) PetscCall(PetscArraycpy(problem->domain->temperature, problem->u, problem->local));
  PetscCall(ProblemSample(problem, QUANTITY_HFL, 3, ConductionFlux, problem, &flux, NULL));
  result->quantities.nodal[QUANTITY_NT] = problem->u;
  ResultAddField(result, "temperature", 1, problem->u, REPORT_PROBES | REPORT_PEAK);
  ResultAddSplitField(result, "heat_flux", 3, flux, REPORT_PROBES);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Modes, which CalculiX's users take for those of sound ---- */

static PetscErrorCode BeginModes(Problem *problem, void **state)
{
  return HeatCreate(problem, "modes of ", (Heat **)state);
}

static PetscErrorCode SolveModes(void *state, PETSC_UNUSED Increment *increment)
{
  Heat *heat = state;

  return ModesFindFrequencies(heat->problem, HeatRecipe(heat), &heat->modes);
}

static PetscErrorCode ReportHeatMode(void *state)
{
  const Heat *heat = state;
  double     *product = NULL;

  PetscFunctionBegin;
  PetscCall(ModesSelect(heat->modes, ProblemWants(heat->problem, QUANTITY_RFL) ? &product : NULL));
  PetscCall(HeatAddFields(heat, product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const PhysicsModule heat_module = {
    .scalar = true,
    .check = HeatCheck,
    .analysis = {[PROCEDURE_STATIC] = {BeginSteady, SolveSteady, NULL, ReportSteady},
                 [PROCEDURE_FREQUENCY] = {BeginModes, SolveModes, NULL, ReportHeatMode},
                 [PROCEDURE_TRANSIENT] = {BeginTransient, SolveTransient, AcceptTransient, ReportTransient}}};
