/* The stiffness of a body under load: that of its stresses, of its deformed shape, of pressures that turn with their
 * faces, and of centrifugal forces that grow with the radius. */
#include "analysis/form.h"
#include "solid/nonlinear.h"

/* ---- The preload ---- */

typedef struct Preload {
  Problem   problem; /* of which only the solution and what outlives its step are valid */
  Solid     solid;
  double   *u, *temperature;
  CellRise *cell_rise;
} Preload;

static bool IsPreload(const Problem *problem)
{
  const Step *end = problem->model->step + problem->model->steps;

  for (const Step *step = problem->step + 1; step < end; step++) {
    if (step->modes.preloaded) return true;
    if (step->physics == PHYSICS_SOLID &&
        (step->procedure == PROCEDURE_STATIC || StepIsNonlinear(problem->model, step)))
      break;
  }
  return false;
}

static PetscErrorCode Keep(Pool *pool, size_t bytes, const void *from, void *kept)
{
  PetscFunctionBegin;
  if (!from) PetscFunctionReturn(PETSC_SUCCESS);
  if (!*(void **)kept) PetscCall(PoolAllocate(pool, bytes, NULL, kept));
  PetscCall(PetscMemcpy(*(void **)kept, from, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolidKeepAsPreload(const Solid *solid)
{
  const Problem *problem = solid->problem;
  Domain        *domain = problem->domain;

  PetscFunctionBegin;
  if (!IsPreload(problem)) PetscFunctionReturn(PETSC_SUCCESS);
  if (!domain->preload) PetscCall(PoolArray(domain->pool, 1, &domain->preload));
  Preload *p = domain->preload;

  PetscCall(Keep(domain->pool, problem->size * sizeof *p->u, problem->u, &p->u));
  PetscCall(Keep(domain->pool, problem->mesh->nodes * sizeof *p->temperature, solid->temperature, &p->temperature));
  PetscCall(Keep(domain->pool, problem->mesh->cells * sizeof *p->cell_rise, solid->cell_rise, &p->cell_rise));
  p->problem = *problem;
  p->problem.u = p->u;
  if (problem->deformed) p->problem.deformed = p->u;
  p->solid = (Solid){&p->problem,
                     domain,
                     solid->temperature ? p->temperature : NULL,
                     solid->unstrained,
                     solid->heated,
                     .uniform_rise = solid->uniform_rise,
                     .cell_rise = solid->cell_rise ? p->cell_rise : NULL,
                     .body = solid->body};
  PetscFunctionReturn(PETSC_SUCCESS);
}

Solid *SolidFindPreload(const Problem *problem)
{
  Preload *p = problem->domain->preload;

  if (!p || !problem->step->modes.preloaded) return NULL;
  p->problem.pool = problem->pool;
  p->problem.held = problem->held;
  p->solid.dead_pressure = NULL;
  p->problem.result = problem->result;
  return &p->solid;
}

/* ---- In the cells ---- */

typedef struct {
  Solid *state;
  double factor;
  bool   elastic; /* it includes the elasticity of the deformed body */
} Prestress;

/* The second derivative of the energy of Green's strain. A row of the matrix adds `strain[row]` times its term to that.
 */
static void AddElasticity(Solid *state, const CofemPoint *point, double width, double *matrix)
{
  const int  dimension = state->problem->components, rows = TERMS * dimension;
  const Law *law = LawAt(state, point);
  double     strain[3 * TERMS][TENSOR] = {{0}}, stress[TENSOR];

  for (int c = 0; c < dimension; c++)
    for (int d = 0; d < dimension; d++)
      for (int i = 0; i < dimension; i++)
        strain[TERMS * c + d][tensor_index[i][d]] += (c == i) + point->gradient[3 * c + i];
  if (PlaneAt(state->domain, point) == PLANE_AXISYMMETRIC)
    strain[VALUE][ZZ] = (1 + HoopStrain(state->problem, point)) / point->x[0];
  for (int j = 0; j < rows; j++) {
    LawApply(law, strain[j], stress);
    for (int i = 0; i <= j; i++) {
      for (int k = 0; k < TENSOR; k++) matrix[rows * i + j] += width * strain[i][k] * stress[k];
      matrix[rows * j + i] = matrix[rows * i + j];
    }
  }
}

static void InCells(CofemLawPoint *at, void *context)
{
  const Prestress  *p = context;
  const CofemPoint *point = at->point;
  const int         dimension = p->state->problem->components, rows = TERMS * dimension;
  const double      width = p->factor * WidthAt(p->state->domain, point);
  double            stress[TENSOR];

  if (!at->tangent) return;
  if (p->elastic) AddElasticity(p->state, point, width, at->tangent);
  SolidStress(point, stress, p->state);
  for (int c = 0; c < dimension; c++)
    for (int i = 0; i < dimension; i++)
      for (int j = 0; j < dimension; j++)
        at->tangent[rows * (TERMS * c + i) + TERMS * c + j] += width * stress[tensor_index[i][j]];
  if (PlaneAt(p->state->domain, point) == PLANE_AXISYMMETRIC)
    at->tangent[rows * VALUE + VALUE] += width * stress[ZZ] / PetscSqr(point->x[0]);
}

PetscErrorCode SolidCreatePrestressed(Solid *state, bool elastic, double factor, CofemForm *form)
{
  const Problem *problem = state->problem;
  Prestress     *p;

  PetscFunctionBegin;
  if (state->body && problem->deformed) {
    PetscCall(BodyCreateForm(problem->domain->body, problem, state->dead_pressure, form));
    PetscFunctionReturn(CofemFormAssemble(*form, problem->u));
  }
  PetscCall(PoolArray(problem->pool, 1, &p));
  *p = (Prestress){state, factor, elastic};
  PetscCall(CofemFormCreate(problem->model->mesh, problem->components, form));
  PetscCall(CofemFormAddLaw(*form, COFEM_ALL_CELLS, &(CofemLaw){.f = InCells, .context = p}));
  PetscCall(CofemFormAssemble(*form, problem->u));
  PetscCall(FollowersAdd(state, factor, *form));
  if (state->body) PetscCall(ContactsAdd(problem, *form));
  PetscCall(SolidCheckPlane(state));
  PetscFunctionReturn(PETSC_SUCCESS);
}
