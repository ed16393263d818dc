#include "analysis/loads.h"

#include "analysis/constants.h"
#include "analysis/joints.h"
#include "analysis/load_cache.h"
#include "analysis/subdivision.h"
#include "analysis/temperatures.h"
#include "base/world.h"

/* ---- The kinds of load ---- */

/* Turns a load's values at a point into the force or the heat per area or volume, in place. */
typedef void DensityLaw(const Domain *domain, const Load *load, const CofemPoint *point, double value[3]);

static void Pressure(const Domain *domain, const Load *load, const CofemPoint *point, double value[3])
{
  const double pressure = value[0];

  (void)domain, (void)load;
  for (int d = 0; d < 3; d++) value[d] = -pressure * point->normal[d];
}

/* As in CalculiX, the density is that at the step's temperature. */
static void Weight(const Domain *domain, const Load *load, const CofemPoint *point, double value[3])
{
  const Number *table = &MaterialAt(domain, point)->density;
  const double  density =
      table->points ? NumberAt(table, TemperatureAt(domain, domain->temperature, point)) : table->value;

  (void)load;
  for (int d = 0; d < 3; d++) value[d] *= density;
}

/* Turns the square of the angular speed into the acceleration at x. */
static void Accelerate(const Load *load, const double x[3], double value[3])
{
  const double speed_squared = value[0];
  double       arm[3];

  for (int d = 0; d < 3; d++) arm[d] = x[d] - load->origin[d];
  const double along = Dot(arm, load->axis);
  for (int d = 0; d < 3; d++) value[d] = speed_squared * (arm[d] - along * load->axis[d]);
}

static void Centrifugal(const Domain *domain, const Load *load, const CofemPoint *point, double value[3])
{
  Accelerate(load, point->x, value);
  Weight(domain, load, point, value);
}

enum {
  BY_PHYSICS = 1,    /* its physics applies it */
  NEEDS_FACES = 2,   /* as its group */
  NEEDS_DENSITY = 4, /* of its cells' materials */
  IN_VOLUME = 8      /* it takes a pass over cells, which is worth sparing */
};

static const struct {
  const char *name;
  unsigned    flags;
  DensityLaw *law; /* NULL if the values are the density */
} kinds[LOAD_KINDS] = {
    [LOAD_NODAL] = {"nodal load", 0, NULL},
    [LOAD_FORCE] = {"force", 0, NULL},
    [LOAD_TRACTION] = {"traction", NEEDS_FACES, NULL},
    [LOAD_PRESSURE] = {"pressure", NEEDS_FACES, Pressure},
    [LOAD_GRAVITY] = {"gravity", IN_VOLUME | NEEDS_DENSITY, Weight},
    [LOAD_CENTRIFUGAL] = {"centrifugal load", IN_VOLUME | NEEDS_DENSITY, Centrifugal},
    [LOAD_BODY_FORCE] = {"body force", IN_VOLUME, NULL},
    [LOAD_TEMPERATURE] = {"temperature", BY_PHYSICS, NULL},
    [LOAD_TEMPERATURE_RISE] = {"temperature", BY_PHYSICS, NULL},
    [LOAD_FLUX] = {"flux", NEEDS_FACES, NULL},
    [LOAD_FILM] = {"film", BY_PHYSICS | NEEDS_FACES, NULL},
    [LOAD_RADIATION] = {"radiation", BY_PHYSICS | NEEDS_FACES, NULL},
    [LOAD_SOURCE] = {"source", IN_VOLUME, NULL},
};

static Group GroupOf(const Problem *problem, const Load *load)
{
  return problem->load_group[load - problem->step->load];
}

PetscErrorCode ProblemGetLoadGroup(const Problem *problem, const Load *load, PetscInt *group)
{
  const CofemGroupInfo *info = GroupOf(problem, load).info;
  const int             faces = problem->mesh->dimension - 1;

  PetscFunctionBegin;
  *group = GroupOf(problem, load).index;
  if (load->extent == ON_SIDES) PetscCall(LoadCacheGetSides(problem, load, group));
  if (load->extent != ON_GROUP) PetscFunctionReturn(PETSC_SUCCESS);
  REQUIRE(info->dimension == faces || !(kinds[load->kind].flags & NEEDS_FACES), load->place,
          "%s needs a group of %s, but '%s' is one of %s%s", kinds[load->kind].name, dimension_names[faces], info->name,
          dimension_names[info->dimension], problem->components > 1 ? "; a force can act on that" : "");
  REQUIRE(!info->interior || load->kind != LOAD_PRESSURE, load->place,
          "'%s' has interior faces, on which a pressure has no direction; give a traction", info->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Integrals ---- */

/* The loads on one listed cell are a chain, so that one pass over the cells takes any number of loads. */
typedef struct ListedLoad {
  const Load              *load;
  size_t                   member;
  const struct ListedLoad *next;
} ListedLoad;

typedef struct {
  const Problem     *problem;
  const Load        *load;  /* for OfOneLoad */
  const ListedLoad **first; /* [mesh->cells] for OfListedLoads */
} Integrand;

static void AddDensity(const Problem *problem, const Load *load, size_t member, const CofemPoint *point,
                       double *density)
{
  double value[3];

  LoadEvaluate(load, member, point->x, value);
  if (kinds[load->kind].law) kinds[load->kind].law(problem->domain, load, point, value);
  for (int c = 0; c < PetscMin(problem->components, 3); c++) density[c] += value[c];
}

static void OfOneLoad(const CofemPoint *point, double *density, void *context)
{
  const Integrand *integrand = context;

  for (int c = 0; c < integrand->problem->components; c++) density[c] = 0;
  AddDensity(integrand->problem, integrand->load, (size_t)point->member, point, density);
}

static void OfListedLoads(const CofemPoint *point, double *density, void *context)
{
  const Integrand *integrand = context;

  for (const ListedLoad *link = integrand->first[point->cell]; link; link = link->next)
    AddDensity(integrand->problem, link->load, link->member, point, density);
}

static PetscErrorCode IntegrateOnCells(const Problem *problem, int count, const Load *loads, double *field)
{
  Integrand   integrand = {.problem = problem};
  ListedLoad *links;
  size_t      used = 0;

  PetscFunctionBegin;
  for (int l = 0; l < count; l++) used += loads[l].members;
  if (!used) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc1(problem->mesh->cells, &integrand.first));
  PetscCall(PetscMalloc1(used, &links));
  used = 0;
  for (const Load *load = loads; load < loads + count; load++)
    for (size_t i = 0; i < load->members; i++) {
      const PetscInt cell = IdIndexFind(problem->domain->cells, load->cell[i]);

      if (cell < 0) continue;
      links[used] = (ListedLoad){load, i, integrand.first[cell]};
      integrand.first[cell] = &links[used++];
    }
  PetscCall(ProblemIntegrate(problem, COFEM_ALL_CELLS, OfListedLoads, &integrand, field));
  PetscCall(PetscFree(links));
  PetscCall(PetscFree(integrand.first));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A LoadIntegrator. Points get their values as they are, whatever the body's width at each. */
static PetscErrorCode Integrate(const Problem *problem, const Load *load, Group group, double *field)
{
  Integrand integrand = {.problem = problem, .load = load};

  if (load->extent == ON_CELLS) return IntegrateOnCells(problem, 1, load, field);
  if (group.info && group.info->dimension == 0)
    return problem->mask
               ? PETSC_SUCCESS
               : CofemLoadAdd(problem->model->mesh, group.index, problem->components, OfOneLoad, &integrand, field);
  return ProblemIntegrateFormulas(problem, group.index, FormulasOfVector(&load->formula), OfOneLoad, &integrand, field);
}

/* ---- A step's loads ---- */

/* A load that no rank can place would be lost. */
static PetscErrorCode AddNodalLoad(const Problem *problem, const Load *load)
{
  bool *placed;

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, load->members, &placed));
  for (size_t i = 0; i < load->members; i++) {
    const ptrdiff_t k = ProblemFindUnknown(problem, load->node[i]);

    placed[i] = k >= 0;
    if (placed[i]) problem->load[k] += load->factor * load->node[i].value;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, placed, (int)load->members, MPI_C_BOOL, MPI_LOR, problem->mesh->comm));
  for (size_t i = 0; i < load->members; i++)
    REQUIRE(placed[i] || load->node[i].value == 0, problem->step->place,
            "no element takes the load on node %" PRId64 "; remove the load, or connect the node", load->node[i].node);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTotalForce(const Problem *problem, const Load *load, Group group)
{
  Load    density = *load;
  Problem whole = *problem;
  double *share, measure[3] = {0};

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(problem->local, &share));
  whole.mask = NULL;
  PetscCall(Integrate(&whole, &(Load){.kind = LOAD_FORCE, .factor = 1, .uniform = {1}}, group, share));
  PetscCall(ProblemSum(problem, share, measure));
  PetscCall(PetscFree(share));
  REQUIRE(measure[0] > 0, load->place, "group '%s' has no extent to spread a force over", load->group.text);
  density.factor /= measure[0];
  PetscCall(Integrate(problem, &density, group, problem->load));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void AddWeightOfMasses(const Problem *problem, const Load *load)
{
  const Extras *extras = &problem->domain->joints->extras[PHYSICS_SOLID];
  const size_t  count = load->extent == ON_CELLS ? load->members : (size_t)extras->given.extra_nodes;

  for (size_t i = 0; extras->given.mass && i < count; i++) {
    const ptrdiff_t extra = load->extent == ON_CELLS ? IdIndexFind(extras->of_element, load->cell[i]) : (ptrdiff_t)i;
    double          value[3];

    if (extra < 0 || extras->node[extra].kind != EXTRA_POINT) continue;
    LoadEvaluate(load, i, extras->node[extra].x, value);
    if (load->kind == LOAD_CENTRIFUGAL) Accelerate(load, extras->node[extra].x, value);
    for (size_t c = 0, k = extra * problem->components; c < (size_t)problem->components; c++, k++)
      problem->load[problem->local + k] += extras->given.mass[k] * value[c];
  }
}

/* Whether any material lacks a density, and whether any has one that varies with temperature. */
typedef struct {
  bool missing, tabled;
} Densities;

static PetscErrorCode CheckDensities(const Problem *problem, const Load *load)
{
  const Domain   *domain = problem->domain;
  const Material *massless = NULL;

  PetscFunctionBegin;
  for (size_t i = 0; i < load->members && !massless; i++) {
    const PetscInt cell = IdIndexFind(domain->cells, load->cell[i]);

    if (cell >= 0 && !domain->model->material[domain->material[cell]].density.place.file)
      massless = &domain->model->material[domain->material[cell]];
  }
  PetscCall(RefuseIfAny(massless, load->place, "this load needs a density for '%s'",
                        massless ? MaterialName(domain->model, massless) : ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A load on listed cells may instead be left to the caller, who then gets `deferred`. */
static PetscErrorCode AddLoad(const Problem *problem, Densities densities, const Load *load, bool *deferred)
{
  const unsigned flags = kinds[load->kind].flags;
  Group          group = GroupOf(problem, load);
  bool           cached = false;

  PetscFunctionBegin;
  if (flags & BY_PHYSICS) PetscFunctionReturn(PETSC_SUCCESS);
  if (load->extent == ON_NODES) PetscFunctionReturn(problem->mask ? PETSC_SUCCESS : AddNodalLoad(problem, load));
  PetscCall(VectorCheck(&load->formula, kinds[load->kind].name, problem->mesh->dimension));
  PetscCall(ProblemGetLoadGroup(problem, load, &group.index));
  if (load->kind == LOAD_FORCE) PetscFunctionReturn(AddTotalForce(problem, load, group));
  if (flags & NEEDS_DENSITY && densities.missing) PetscCall(CheckDensities(problem, load));
  if (flags & NEEDS_DENSITY) AddWeightOfMasses(problem, load);
  if (flags & IN_VOLUME && !problem->mask && !(flags & NEEDS_DENSITY && densities.tabled))
    PetscCall(LoadCacheAdd(problem, load, group, Integrate, problem->load, &cached));
  *deferred = !cached && load->extent == ON_CELLS;
  if (!cached && !*deferred) PetscCall(Integrate(problem, load, group, problem->load));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemAddLoads(const Problem *problem)
{
  const Step *step = problem->step;
  Densities   densities = {0};
  Load       *on_cells;
  int         count = 0;

  PetscFunctionBegin;
  for (int m = 0; m < problem->model->materials; m++) {
    densities.missing |= !problem->model->material[m].density.place.file;
    densities.tabled |= problem->model->material[m].density.points > 0;
  }
  PetscCall(PoolArray(problem->pool, step->loads, &on_cells));
  for (const Load *load = step->load; load < step->load + step->loads; load++) {
    bool deferred = false;

    PetscCall(AddLoad(problem, densities, load, &deferred));
    if (deferred) on_cells[count++] = *load;
  }
  PetscCall(IntegrateOnCells(problem, count, on_cells, problem->load));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static ptrdiff_t FindTerm(const Problem *problem, const CofemTerm *term)
{
  return ProblemFindUnknown(problem, (NodeValue){term->node, term->component, 0});
}

static void PassOnLoad(const Problem *problem, const CofemTerm *first, const CofemTerm *end)
{
  const ptrdiff_t local = (ptrdiff_t)problem->local, k = first < end ? FindTerm(problem, first) : -1;

  if (k < 0 || k >= local || !ProblemOwns(problem, (size_t)k) || problem->held[k] || first->coefficient == 0) return;
  for (const CofemTerm *term = first + 1; term < end; term++)
    if (FindTerm(problem, term) < local) return;
  for (const CofemTerm *term = first + 1; term < end; term++)
    problem->extra_force[FindTerm(problem, term) - local] -= term->coefficient / first->coefficient * problem->load[k];
}

PetscErrorCode ProblemPassOnLoads(const Problem *problem)
{
  const CofemConstraints *constraints = &problem->model->constraints[problem->step->physics];

  PetscFunctionBegin;
  if (!constraints->extra_nodes) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt e = 0; e < constraints->equations; e++)
    PassOnLoad(problem, constraints->term + constraints->start[e], constraints->term + constraints->start[e + 1]);
  PetscCall(WorldSum((int)(problem->size - problem->local), problem->extra_force));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemCheckLoads(const Problem *problem)
{
  bool finite = true;

  PetscFunctionBegin;
  PetscCall(FormulaSetCheck(&problem->model->formulas));
  for (size_t k = 0; k < problem->size; k++) finite = finite && isfinite(problem->load[k]);
  PetscCall(RefuseIfAny(!finite, (Place){problem->model->path, 0}, "the loads overflow; check their units"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
