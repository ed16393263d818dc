#include "heat/heat.h"

#include "analysis/set_ups.h"
#include "analysis/temperatures.h"
#include "base/world.h"
#include "heat/parts.h"

enum { MAX_PASSES = 100 };

/* Temperatures have settled when a pass changes them by less than this part of the largest. */
static const double settled = 1e-7;

static PetscErrorCode CreateForm(void *problem, CofemForm *form)
{
  PetscFunctionBegin;
  PetscCall(ConductionCreateForm(problem, form));
  PetscCall(HeatAddFilms(problem, *form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes the solution the domain's temperature, and gives the relative change. */
static PetscErrorCode Adopt(const Problem *problem, double *change)
{
  double *temperature = problem->domain->temperature, largest[2] = {0, 0};

  PetscFunctionBegin;
  for (size_t node = 0; node < problem->local; node++) {
    largest[0] = fmax(largest[0], fabs(problem->u[node] - temperature[node]));
    largest[1] = fmax(largest[1], fabs(problem->u[node]));
    temperature[node] = problem->u[node];
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, largest, 2, MPI_DOUBLE, MPI_MAX, problem->mesh->comm));
  *change = largest[0] == 0 ? 0 : largest[0] / largest[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where the conductivity varies, each pass takes it at the last one's temperatures. */
static PetscErrorCode FindTemperatures(Problem *problem)
{
  const bool varies = ConductivityVaries(problem->model);
  double     change = 0;

  PetscFunctionBegin;
  for (int pass = 1; pass <= MAX_PASSES; pass++) {
    PetscCall(SetUpsSolve(problem, (FormRecipe){CreateForm, problem, varies ? problem->domain->temperature : NULL}));
    PetscCall(Adopt(problem, &change));
    if (varies) Say("Pass %-5d changed the temperatures by %.1e of the largest\n", pass, change);
    if (!varies || change <= fmax(settled, 10 * problem->result->residual)) PetscFunctionReturn(PETSC_SUCCESS);
  }
  SETERRQ(problem->mesh->comm, PETSC_ERR_NOT_CONVERGED,
          "the temperatures did not converge: after %d passes they still change by %.1e of the largest; the "
          "conductivity varies too steeply with them",
          MAX_PASSES, change);
}

/* `product` is K u, or NULL if RFL is not wanted. The films' part of it counts among the loads. */
static PetscErrorCode AddFlows(Problem *problem, double *product)
{
  Result *result = problem->result;
  double *films, lost = 0;

  PetscFunctionBegin;
  PetscCall(ProblemNewField(problem, 1, &films));
  PetscCall(HeatApplyFilms(problem, films));
  PetscCall(ProblemSum(problem, films, &lost));
  PetscCall(ProblemSum(problem, problem->load, result->load));
  result->load[0] -= lost;
  for (size_t node = 0; product && node < problem->local; node++) product[node] -= films[node];
  result->quantities.nodal[QUANTITY_RFL] = product;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HeatSolve(Pool *pool, Domain *domain, Result *result)
{
  Problem *problem;
  double  *product = NULL;

  PetscFunctionBegin;
  PetscCall(TemperaturesStart(domain));
  PetscCall(PoolArray(pool, 1, &problem));
  PetscCall(ProblemCreate(pool, domain, 1, result, problem));
  PetscCall(HeatSetLoads(problem));
  Say("Physics    heat in %s, %" PRId64 " unknowns\n",
      domain->mesh->dimension == 3 || domain->ring ? DomainKind(domain) : "2D", result->unknowns);

  PetscCall(FindTemperatures(problem));
  if (ProblemWants(problem, QUANTITY_RFL)) PetscCall(PoolArray(pool, problem->size, &product));
  PetscCall(ProblemFinish(problem, product));
  PetscCall(AddFlows(problem, product));
  PetscCall(ProblemSample(problem, QUANTITY_HFL, 3, ConductionFlux, problem, true));
  result->quantities.nodal[QUANTITY_NT] = problem->u;
  ResultAddField(result, "temperature", 1, problem->u, REPORT_PROBES | REPORT_PEAK);
  ResultAddField(result, "heat_flux", 3, result->quantities.nodal[QUANTITY_HFL], REPORT_PROBES);
  PetscFunctionReturn(PETSC_SUCCESS);
}
