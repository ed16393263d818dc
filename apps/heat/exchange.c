/* Radiation to a sink, and films whose coefficient varies with time. Their flux into the body is linearised about the
 * domain's temperatures, as an offset, which is a load, less a slope times the temperature, which is in the form. */
#include "analysis/loads.h"
#include "heat/parts.h"

/* Absolute temperatures. Newton's method converges from any start above the first. A steady step's first pass takes at
 * least the second, since a body near absolute zero hardly radiates, and would then seem not to be held. */
static const double coldest = 1e-3, coldest_start = 300;

typedef struct Exchange {
  const Heat *heat;
  const Load *load;
  PetscInt    group;

  /* What the last visit of its points has found on this rank */
  double           change, hottest;
  struct Exchange *next;
} Exchange;

typedef struct {
  double offset, slope;
  double about; /* the absolute temperature at which radiation is linearised */
} Line;

static double Interpolate(const double *field, const CofemPoint *point)
{
  double sum = 0;

  for (int i = 0; i < point->nodes; i++) sum += point->weight[i] * field[point->node[i]];
  return sum;
}

static Line LineAt(const Exchange *exchange, const CofemPoint *point)
{
  const Problem *problem = exchange->heat->problem;
  const Load    *load = exchange->load;
  double         value[3];

  LoadEvaluate(load, (size_t)point->member, point->x, value);
  const double coefficient = value[FILM_COEFFICIENT] * AmplitudeAt(load->coefficient_amplitude, problem->time);
  const double ambient = value[FILM_AMBIENT] * AmplitudeAt(load->amplitude, problem->time);

  if (load->kind == LOAD_FILM) return (Line){coefficient * ambient, coefficient, 1};
  const double zero = problem->model->absolute_zero.value, sink = ambient - zero;
  const double least = exchange->heat->first_pass ? fmax(sink, coldest_start) : coldest;
  const double about = fmax(Interpolate(problem->domain->temperature, point) - zero, least);
  const double strength = coefficient * problem->model->stefan_boltzmann.value,
               slope = 4 * strength * about * about * about;

  return (Line){strength * (PetscSqr(sink * sink) - PetscSqr(about * about)) + slope * (about + zero), slope, about};
}

/* At the step's end. An amplitude may still make a value wrong at other times. */
static PetscErrorCode CheckValues(const Model *model, const Step *step, const Load *load)
{
  PetscFunctionBegin;
  for (int p = 0; load->coefficient_amplitude && p < load->coefficient_amplitude->points; p++)
    REQUIRE(load->coefficient_amplitude->at[p][1] >= 0, load->place,
            "the amplitude of a film coefficient or an emissivity must not be negative");
  if (load->kind == LOAD_FILM) PetscFunctionReturn(PETSC_SUCCESS);
  REQUIRE(model->absolute_zero.place.file && model->stefan_boltzmann.value > 0, load->place, "radiation needs %s",
          ModelIsDeck(model)
              ? "*PHYSICAL CONSTANTS, with ABSOLUTE ZERO and a positive STEFAN BOLTZMANN"
              : "'absolute_zero', such as -273.15, and 'stefan_boltzmann', which is 5.67e-8 in SI units");
  REQUIRE(model->absolute_zero.value <= 0, model->absolute_zero.place,
          "absolute zero is %g, but is 0 or below on any scale", model->absolute_zero.value);
  for (size_t i = 0; i < PetscMax(load->members, 1); i++) {
    double value[3];

    LoadEvaluate(load, i, (double[3]){0}, value);
    const double sink = value[FILM_AMBIENT] * AmplitudeAt(load->amplitude, step->period);

    REQUIRE(value[FILM_COEFFICIENT] >= 0 && (value[FILM_COEFFICIENT] <= 1 || load->coefficient_amplitude), load->place,
            "an emissivity must be from 0 to 1, not %g", value[FILM_COEFFICIENT]);
    REQUIRE(sink >= model->absolute_zero.value, load->place, "the ambient temperature %g is below absolute zero", sink);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExchangesCreate(Heat *heat)
{
  const Problem *problem = heat->problem;

  PetscFunctionBegin;
  for (const Load *load = problem->step->load; load < problem->step->load + problem->step->loads; load++) {
    Exchange *exchange;

    if (!LoadIsVaryingExchange(load)) continue;
    PetscCall(CheckValues(problem->model, problem->step, load));
    PetscCall(PoolArray(problem->pool, 1, &exchange));
    *exchange = (Exchange){heat, load, .next = heat->exchanges};
    PetscCall(ProblemGetLoadGroup(problem, load, &exchange->group));
    heat->exchanges = exchange;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Slope(CofemLawPoint *at, void *context)
{
  const Exchange *exchange = context;
  const double    slope = LineAt(exchange, at->point).slope * WidthAt(exchange->heat->problem->domain, at->point);

  at->residual[VALUE] = slope * at->u[VALUE];
  if (at->tangent) at->tangent[TERMS * VALUE + VALUE] = slope;
}

PetscErrorCode ExchangesAddToForm(const Heat *heat, CofemForm form)
{
  PetscFunctionBegin;
  for (Exchange *exchange = heat->exchanges; exchange; exchange = exchange->next)
    PetscCall(CofemFormAddLaw(form, exchange->group, &(CofemLaw){.f = Slope, .context = exchange}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IntegrateAll(const Heat *heat, CofemPointFunction *f, double *field)
{
  PetscFunctionBegin;
  for (Exchange *exchange = heat->exchanges; exchange; exchange = exchange->next)
    PetscCall(ProblemIntegrate(heat->problem, exchange->group, f, exchange, field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Offset(const CofemPoint *point, double *value, void *context)
{
  *value = LineAt(context, point).offset;
}

PetscErrorCode ExchangesAddOffsets(const Heat *heat, double *load)
{
  return IntegrateAll(heat, Offset, load);
}

static void Product(const CofemPoint *point, double *value, void *context)
{
  *value = LineAt(context, point).slope * Interpolate(((Exchange *)context)->heat->problem->u, point);
}

PetscErrorCode ExchangesApply(const Heat *heat, double *field)
{
  return IntegrateAll(heat, Product, field);
}

static void Compare(const CofemPoint *point, PETSC_UNUSED double *value, void *context)
{
  Exchange      *exchange = context;
  const Problem *problem = exchange->heat->problem;

  if (exchange->load->kind != LOAD_RADIATION) return;
  const double used = LineAt(exchange, point).about,
               found = Interpolate(problem->u, point) - problem->model->absolute_zero.value;

  exchange->change = fmax(exchange->change, fabs(fmax(found, coldest) - used) / used);
  exchange->hottest = fmax(exchange->hottest, found);
}

/* The flux errs by the square of the temperature's change. A lower power leaves a margin for a net flux that is a small
 * difference. */
PetscErrorCode ExchangesChange(const Heat *heat, double *change)
{
  const Problem *problem = heat->problem;
  const Load    *radiation = StepFindLoad(problem->step, LOAD_RADIATION);
  double         most[2] = {0, -INFINITY};

  PetscFunctionBegin;
  *change = 0;
  if (!radiation) PetscFunctionReturn(PETSC_SUCCESS);
  for (Exchange *exchange = heat->exchanges; exchange; exchange = exchange->next) {
    exchange->change = 0;
    exchange->hottest = -INFINITY;
    PetscCall(ProblemIntegrate(problem, exchange->group, Compare, exchange, problem->load)); /* it adds zeros */
    most[0] = fmax(most[0], exchange->change);
    most[1] = fmax(most[1], exchange->hottest);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, most, 2, MPI_DOUBLE, MPI_MAX, problem->mesh->comm));
  REQUIRE(
      most[1] > -coldest || problem->step->procedure != PROCEDURE_STATIC, radiation->place,
      "the radiating surfaces fall below absolute zero, as the loads take more heat than reaches them; check those");
  *change = pow(most[0], 1.5);
  PetscFunctionReturn(PETSC_SUCCESS);
}
