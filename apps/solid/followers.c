/* Loads that change as the body moves. The problem's load vector has them on the undeformed body, and these laws add
 * the rest. */
#include "solid/nonlinear.h"

#include "analysis/form.h"
#include "analysis/loads.h"

typedef struct {
  const Solid  *solid;
  const Load   *load;
  double        factor;
  const double *thinning;        /* as from CofemSolidGetThinning, or NULL */
  double        time, amplitude; /* the last that was evaluated */
} Follower;

static double FactorOf(Follower *f)
{
  if (f->time != f->solid->problem->time)
    f->amplitude = AmplitudeAt(f->load->amplitude, f->time = f->solid->problem->time);
  return f->factor * f->amplitude;
}

static void Pressure(CofemLawPoint *at, void *context)
{
  Follower         *f = context;
  const Domain     *domain = f->solid->domain;
  const CofemPoint *point = at->point;
  double            value[3];

  if (f->solid->dead_pressure && f->solid->dead_pressure[point->node[0]]) return;
  LoadEvaluate(f->load, (size_t)point->member, point->x, value);
  const double pressure = FactorOf(f) * value[0] * WidthAt(domain, point);
  const double loss = f->thinning ? f->thinning[point->cell] : 0;

  CofemPressureFollow(at, domain->mesh->dimension, PlaneAt(domain, point) == PLANE_AXISYMMETRIC, (1 - loss) * pressure);
  for (int c = 0; c < domain->mesh->dimension; c++)
    at->residual[TERMS * c + VALUE] -= loss * pressure * point->normal[c];
}

/* The loads on one cell are a chain. */
typedef struct Spin {
  Follower    *follower;
  struct Spin *next;
} Spin;

static void Centrifugal(CofemLawPoint *at, void *context)
{
  for (const Spin *spin = ((Spin **)context)[at->point->cell]; spin; spin = spin->next) {
    const Solid *solid = spin->follower->solid;
    const Load  *load = spin->follower->load;
    const int    dimension = solid->problem->components, rows = TERMS * dimension;
    const double softening = FactorOf(spin->follower) * load->factor * load->uniform[0] * DensityAt(solid, at->point) *
                             WidthAt(solid->domain, at->point);

    for (int c = 0; c < dimension; c++)
      for (int d = 0; d < dimension; d++) {
        const double entry = -softening * ((c == d) - load->axis[c] * load->axis[d]);

        at->residual[TERMS * c + VALUE] += entry * at->u[TERMS * d + VALUE];
        if (at->tangent) at->tangent[rows * (TERMS * c + VALUE) + TERMS * d + VALUE] += entry;
      }
  }
}

static PetscErrorCode AddSpin(const Problem *problem, Follower *follower, Spin ***of_cell)
{
  Spin *spin;

  PetscFunctionBegin;
  if (!*of_cell) PetscCall(PoolAllocate(problem->pool, (problem->mesh->cells + 1) * sizeof(Spin *), NULL, of_cell));
  PetscCall(PoolArray(problem->pool, follower->load->members, &spin));
  for (size_t i = 0; i < follower->load->members; i++) {
    const PetscInt cell = IdIndexFind(problem->domain->cells, follower->load->cell[i]);

    if (cell < 0) continue;
    spin[i] = (Spin){follower, (*of_cell)[cell]};
    (*of_cell)[cell] = &spin[i];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FollowersAdd(const Solid *solid, double factor, CofemForm form)
{
  const Problem *problem = solid->problem;
  const double  *thinning = problem->deformed ? CofemSolidGetThinning(problem->domain->body->solid) : NULL;
  Spin         **spins = NULL;

  PetscFunctionBegin;
  for (const Load *load = problem->step->load; load < problem->step->load + problem->step->loads; load++) {
    Follower *follower;
    PetscInt  group = 0;

    if (load->kind != LOAD_PRESSURE && load->kind != LOAD_CENTRIFUGAL) continue;
    PetscCall(PoolArray(problem->pool, 1, &follower));
    *follower = (Follower){solid, load, factor, thinning, .time = NAN};
    if (load->kind == LOAD_CENTRIFUGAL) PetscCall(AddSpin(problem, follower, &spins));
    if (load->kind == LOAD_CENTRIFUGAL) continue;
    PetscCall(ProblemGetLoadGroup(problem, load, &group));
    PetscCall(CofemFormAddLaw(form, group, &(CofemLaw){Pressure, follower, .along_sides = true, .is_load = true}));
  }
  if (spins) PetscCall(CofemFormAddLaw(form, COFEM_ALL_CELLS, &(CofemLaw){Centrifugal, spins, .is_load = true}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void AddSpinningMasses(const Problem *problem, const Load *spin, const double *u, double *load)
{
  const Extras *extras = &problem->domain->joints->extras[PHYSICS_SOLID];
  const double  square = AmplitudeAt(spin->amplitude, problem->time) * spin->factor * spin->uniform[0];

  for (size_t i = 0; extras->given.mass && i < spin->members; i++) {
    const ptrdiff_t extra = IdIndexFind(extras->of_element, spin->cell[i]);

    for (int c = 0; extra >= 0 && c < problem->components; c++)
      for (int d = 0; d < problem->components; d++) {
        const size_t first = extra * problem->components;

        load[problem->local + first + c] += square * extras->given.mass[first] *
                                            ((c == d) - spin->axis[c] * spin->axis[d]) * u[problem->local + first + d];
      }
  }
}

void FollowersAddToExtraNodes(const Problem *problem, const double *u, double *load)
{
  for (const Load *spin = problem->step->load; spin < problem->step->load + problem->step->loads; spin++)
    if (spin->kind == LOAD_CENTRIFUGAL) AddSpinningMasses(problem, spin, u, load);
  for (size_t k = problem->local; problem->components == 3 && k < problem->size; k += 3) {
    double moment[3] = {problem->load[k], problem->load[k + 1], problem->load[k + 2]};

    if (!ProblemIsRotationVector(problem, k)) continue;
    RotationConjugate(u + k, false, moment);
    for (int d = 0; d < 3; d++) load[k + d] += moment[d] - problem->load[k + d];
  }
}
