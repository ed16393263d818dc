/* A film's inward flux is its coefficient times the ambient temperature, which is a load, less its coefficient times
 * the surface's temperature, which is a part of the form. */
#include "analysis/form.h"
#include "analysis/loads.h"
#include "analysis/subdivision.h"
#include "heat/parts.h"

typedef struct {
  const Problem *problem;
  const Load    *load;
  PetscInt       whole_group, group; /* the second is subdivided for the coefficient */
  double         least;              /* of zero and the coefficients that this rank has met */
} Film;

typedef PetscErrorCode FilmAction(Film *film, void *target);

/* The form and the load are integrated over the same subdivision, or their errors would act as a source. */
static PetscErrorCode ForAllFilms(const Problem *problem, FilmAction *action, void *target)
{
  const Step *step = problem->step;

  PetscFunctionBegin;
  for (const Load *load = step->load; load < step->load + step->loads; load++) {
    PetscInt    group = 0;
    Subdivision subdivision;

    if (load->kind != LOAD_FILM || LoadIsVaryingExchange(load)) continue;
    PetscCall(ProblemGetLoadGroup(problem, load, &group));
    PetscCall(SubdivisionCreate(problem, group, (Formulas){.item = {load->formula.component[FILM_COEFFICIENT]}},
                                &subdivision));
    PetscCall(action(&(Film){problem, load, group, subdivision.group, 0}, target));
    PetscCall(SubdivisionDestroy(problem, &subdivision));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double Coefficient(const Film *film, const CofemPoint *point)
{
  double value[3];

  LoadEvaluate(film->load, (size_t)point->member, point->x, value);
  return value[FILM_COEFFICIENT];
}

static void FilmMatrix(const CofemPoint *point, double *matrix, void *context)
{
  const Film *film = context;

  matrix[TERMS * VALUE + VALUE] = Coefficient(film, point) * WidthAt(film->problem->domain, point);
}

static PetscErrorCode AddToForm(Film *film, void *form)
{
  return CofemFormAdd(form, film->group, FilmMatrix, film);
}

PetscErrorCode FilmsAddToForm(const Problem *problem, CofemForm form)
{
  return ForAllFilms(problem, AddToForm, form);
}

static void FilmProduct(const CofemPoint *point, double *value, void *context)
{
  const Film *film = context;

  for (int i = 0; i < point->nodes; i++) *value += point->weight[i] * film->problem->u[point->node[i]];
  *value *= Coefficient(film, point);
}

static PetscErrorCode AddToField(Film *film, void *field)
{
  return ProblemIntegrate(film->problem, film->group, FilmProduct, film, field);
}

PetscErrorCode FilmsApply(const Problem *problem, double *field)
{
  return ForAllFilms(problem, AddToField, field);
}

/* The flux h (share * ambient + offset), for the film coefficient h. */
typedef struct {
  Film  *film;
  double share, offset;
} Flux;

static void FilmLoad(const CofemPoint *point, double *density, void *context)
{
  const Flux *flux = context;
  double      value[3];

  LoadEvaluate(flux->film->load, (size_t)point->member, point->x, value);
  flux->film->least = fmin(flux->film->least, value[FILM_COEFFICIENT]);
  *density = value[FILM_COEFFICIENT] * (flux->share * value[FILM_AMBIENT] + flux->offset);
}

static PetscErrorCode SumFlux(Flux flux, double *sum)
{
  const Problem *problem = flux.film->problem;
  double        *field;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(problem->mesh->nodes, &field));
  PetscCall(ProblemIntegrate(problem, flux.film->group, FilmLoad, &flux, field));
  PetscCall(ProblemSum(problem, field, sum));
  PetscCall(PetscFree(field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An ambient temperature that needs points of its own takes them only for its difference from its mean. The mean takes
 * the points of the form, so that a shift of all temperatures still changes no flux. */
static PetscErrorCode AddVaryingAmbient(Film *film, Formula *ambient, double *load)
{
  const Problem *problem = film->problem;
  double         flow = 0, conductance = 0;
  Subdivision    alone;

  PetscFunctionBegin;
  PetscCall(SumFlux((Flux){film, 1, 0}, &flow));
  PetscCall(SumFlux((Flux){film, 0, 1}, &conductance));

  const double mean = conductance > 0 ? flow / conductance : 0;
  Formulas     difference = {.item = {ambient}, .offset = mean};

  PetscCall(SubdivisionCreate(problem, film->whole_group, difference, &alone));

  const bool narrow = alone.added;

  PetscCall(SubdivisionDestroy(problem, &alone));
  PetscCall(
      ProblemIntegrate(problem, film->group, FilmLoad, narrow ? &(Flux){film, 0, mean} : &(Flux){film, 1, 0}, load));
  difference.factor = film->load->formula.component[FILM_COEFFICIENT];
  if (narrow)
    PetscCall(
        ProblemIntegrateFormulas(problem, film->whole_group, difference, FilmLoad, &(Flux){film, 1, -mean}, load));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddToLoad(Film *film, void *load)
{
  Formula *ambient = film->load->formula.component[FILM_AMBIENT];

  PetscFunctionBegin;
  if (ambient && !FormulaIsConstant(ambient)) PetscCall(AddVaryingAmbient(film, ambient, load));
  else PetscCall(ProblemIntegrate(film->problem, film->group, FilmLoad, &(Flux){film, 1, 0}, load));
  PetscCall(RefuseIfAny(film->least < 0, film->load->place, "a film coefficient must not be negative, but is %g",
                        film->least));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FilmsAddToLoad(const Problem *problem)
{
  return ForAllFilms(problem, AddToLoad, problem->load);
}
