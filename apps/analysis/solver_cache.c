/* A digest of each step's supports and films tells ahead which steps can share. Before they do, those are compared
 * in full. */
#include "analysis/solver_cache.h"

#include "analysis/joints.h"
#include "analysis/load_cache.h"
#include "analysis/progress.h"
#include "base/digest.h"
#include "base/world.h"

#include <cofem_dynamics.h>

enum { MAX_SET_UPS = 4, NEVER = INT_MAX };

typedef struct {
  Pool        pool;
  Form        form;
  CofemSolver solver;                      /* NULL in an entry that is not in use */
  int         made_by, used_by, next_step; /* indices of steps: the first and the last to use it so far, and the next */
  int         contact_changes;
  bool        open; /* the step `used_by` is still using it */
  bool       *held, has_mass;
  MassSetter *set_mass;
  double     *temperature;
  Progress    progress;
} SetUp;

typedef struct SolverCache {
  SetUp set_up[MAX_SET_UPS];
  int  *next_step; /* [model->steps + model->inner_steps] the next step with the same digest, or NEVER */
} SolverCache;

/* ---- Film coefficients, which are a part of the form ---- */

/* The index of the step's first film from `l` on, or the number of its loads. */
static int NextFilm(const Step *step, int l)
{
  while (l < step->loads && step->load[l].kind != LOAD_FILM) l++;
  return l;
}

static const char *CoefficientText(const Load *film)
{
  return film->of_member ? "" : FormulaText(film->formula.component[FILM_COEFFICIENT]);
}

static bool CoefficientsAreSame(const Load *a, const Load *b)
{
  for (size_t i = 0; i < a->members; i++)
    if (a->of_member[i][FILM_COEFFICIENT] != b->of_member[i][FILM_COEFFICIENT]) return false;
  return strcmp(CoefficientText(a), CoefficientText(b)) == 0;
}

static bool FilmsAreSame(const Domain *domain, int first, int second)
{
  const Step *a = &domain->model->step[first], *b = &domain->model->step[second];
  int         i = NextFilm(a, 0), j = NextFilm(b, 0);

  for (; i < a->loads && j < b->loads; i = NextFilm(a, i + 1), j = NextFilm(b, j + 1))
    if (!LoadsCoincide(&a->load[i], domain->groups[first].of_load[i], &b->load[j], domain->groups[second].of_load[j]) ||
        !CoefficientsAreSame(&a->load[i], &b->load[j]))
      return false;
  return i == a->loads && j == b->loads;
}

static uint64_t FilmDigest(const Load *film, Group group)
{
  uint64_t digest = DigestAddText((uint64_t)group.index, CoefficientText(film)), bits;

  for (size_t i = 0; i < film->members; i++) {
    memcpy(&bits, &film->of_member[i][FILM_COEFFICIENT], sizeof bits);
    digest = DigestAdd(DigestAdd(digest, (uint64_t)film->side[i].cell), bits);
  }
  return digest;
}

/* ---- Looking ahead ---- */

typedef struct {
  uint64_t digest;
  int      step;
} Digest;

/* A sum, since the order of the supports does not matter. */
static uint64_t DigestOf(const Step *step, StepGroups groups)
{
  uint64_t sum = 0;

  for (int l = NextFilm(step, 0); l < step->loads; l = NextFilm(step, l + 1))
    sum += FilmDigest(&step->load[l], groups.of_load[l]);
  for (int s = 0; s < step->supports; s++) {
    const Support *support = &step->support[s];

    for (size_t i = 0; i < support->nodes; i++)
      sum += DigestAdd((uint64_t)support->node[i].at.node, support->node[i].at.component);
    for (int c = 0; c < 3; c++)
      if (support->value.component[c]) sum += DigestAdd(groups.of_support[s].index, c);
  }
  return sum * PHYSICS_COUNT + step->physics;
}

static int CompareDigests(const void *first, const void *second)
{
  const Digest *a = first, *b = second;

  return a->digest == b->digest ? a->step - b->step : a->digest < b->digest ? -1 : 1;
}

/* Only static steps share, and not those whose form has laws of their own. */
static PetscErrorCode Plan(const Domain *domain, int *next_step)
{
  const Model *model = domain->model;
  int          steps = 0;
  Digest      *list;

  PetscFunctionBegin;
  PetscCall(PoolArray(domain->pool, model->steps, &list));
  for (int s = 0; s < model->steps + model->inner_steps; s++) {
    const Step *step = &model->step[s];

    next_step[s] = NEVER;
    if (s < model->steps && step->procedure == PROCEDURE_STATIC && !StepFindLoad(step, LOAD_RADIATION))
      list[steps++] = (Digest){DigestOf(step, domain->groups[s]), s};
  }
  qsort(list, steps, sizeof *list, CompareDigests);
  for (int i = 0; i < steps; i++)
    next_step[list[i].step] = i + 1 < steps && list[i + 1].digest == list[i].digest ? list[i + 1].step : NEVER;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Keeping ---- */

static PetscErrorCode Free(SetUp *set_up)
{
  PetscFunctionBegin;
  PetscCall(CofemSolverDestroy(&set_up->solver));
  PetscCall(CofemFormDestroy(&set_up->form.handle));
  PetscCall(PoolRelease(&set_up->pool));
  *set_up = (SetUp){.next_step = NEVER};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreeAll(void *memory)
{
  PetscFunctionBegin;
  for (int i = 0; i < MAX_SET_UPS; i++) PetscCall(Free(&((SolverCache *)memory)->set_up[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverCacheCreate(Domain *domain)
{
  PetscFunctionBegin;
  PetscCall(PoolAllocate(domain->pool, sizeof *domain->solvers, FreeAll, &domain->solvers));
  PetscCall(FreeAll(domain->solvers));
  PetscCall(PoolArray(domain->pool, domain->model->steps + domain->model->inner_steps, &domain->solvers->next_step));
  PetscCall(Plan(domain, domain->solvers->next_step));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The entry that was kept for this step, or else the one whose next use is furthest away, to be replaced. */
static SetUp *Choose(SolverCache *cache, int step)
{
  SetUp *last = cache->set_up;

  for (SetUp *set_up = cache->set_up; set_up < cache->set_up + MAX_SET_UPS; set_up++) {
    if (set_up->next_step == step) return set_up;
    if (!set_up->open && (last->open || set_up->next_step > last->next_step)) last = set_up;
  }
  return last;
}

static PetscErrorCode Fits(const SetUp *set_up, const Problem *problem, FormRecipe recipe, bool *fits)
{
  const Step *maker = &problem->model->step[set_up->made_by];

  PetscFunctionBegin;
  *fits = set_up->solver && maker->physics == problem->step->physics &&
          (set_up->made_by == problem->index || FilmsAreSame(problem->domain, set_up->made_by, problem->index)) &&
          memcmp(set_up->held, problem->held, problem->size * sizeof *problem->held) == 0 &&
          !set_up->temperature == !recipe.temperature && set_up->has_mass == (recipe.density != NULL) &&
          set_up->set_mass == recipe.set_mass &&
          (maker->physics != PHYSICS_HEAT || set_up->contact_changes == problem->domain->contact_changes);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, fits, 1, MPI_C_BOOL, MPI_LAND, problem->mesh->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A time step would change the form again. */
static PetscErrorCode SetUpSolver(const SetUp *set_up, const Problem *problem)
{
  PetscFunctionBegin;
  if (problem->step->procedure != PROCEDURE_TRANSIENT) PetscCall(CofemSolverSetUp(set_up->solver));
  PetscCall(ClockCharge(problem->domain->clock, PHASE_SETUP));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Brings the form to the recipe's temperatures, if those are new. It no longer `fits` if it cannot follow them. */
static PetscErrorCode Update(SetUp *set_up, const Problem *problem, FormRecipe recipe, bool *fits)
{
  bool same = !recipe.outdated;

  PetscFunctionBegin;
  for (PetscInt node = 0; same && node < problem->mesh->nodes; node++)
    same = set_up->temperature[node] == recipe.temperature[node];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &same, 1, MPI_C_BOOL, MPI_LAND, problem->mesh->comm));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscArraycpy(set_up->temperature, recipe.temperature, problem->mesh->nodes));
  PetscCall(recipe.update(recipe.context, &set_up->form, fits));
  if (!*fits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ClockCharge(problem->domain->clock, PHASE_ASSEMBLE));
  PetscCall(SetUpSolver(set_up, problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Remember(SetUp *set_up, const Problem *problem, FormRecipe recipe)
{
  PetscFunctionBegin;
  set_up->made_by = problem->index;
  set_up->contact_changes = problem->domain->contact_changes;
  set_up->has_mass = recipe.density, set_up->set_mass = recipe.set_mass;
  PetscCall(PoolArray(&set_up->pool, problem->size, &set_up->held));
  PetscCall(PetscArraycpy(set_up->held, problem->held, problem->size));
  if (!recipe.temperature) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolArray(&set_up->pool, problem->mesh->nodes, &set_up->temperature));
  PetscCall(PetscArraycpy(set_up->temperature, recipe.temperature, problem->mesh->nodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Make(SetUp *set_up, const Problem *problem, FormRecipe recipe)
{
  const CofemConstraints *constraints = NULL;
  Pool                   *scratch;
  KSP                     ksp;

  PetscFunctionBegin;
  PetscCall(Free(set_up));
  PetscCall(recipe.create(recipe.context, &set_up->form));
  if (recipe.density)
    PetscCall(
        (recipe.set_mass ? recipe.set_mass : CofemFormSetMass)(set_up->form.handle, recipe.density, recipe.context));
  PetscCall(ClockCharge(problem->domain->clock, PHASE_ASSEMBLE));
  PetscCall(PoolCreateNested(&set_up->pool, &scratch));
  PetscCall(JointsListConstraints(scratch, problem, &constraints));
  PetscCall((recipe.density ? CofemSolverCreateWithMass : CofemSolverCreateConstrained)(
      set_up->form.handle, problem->held, constraints, &set_up->solver));
  PetscCall(PoolRelease(scratch));
  PetscCall(CofemSolverGetKSP(set_up->solver, &ksp));
  PetscCall(KSPMonitorSet(ksp, SayProgress, &set_up->progress, NULL));
  PetscCall(Remember(set_up, problem, recipe));
  PetscCall(SetUpSolver(set_up, problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Solving ---- */

/* That of a step which has begun to use it. */
static SetUp *Current(const Problem *problem)
{
  return Choose(problem->domain->solvers, problem->index);
}

PetscErrorCode SolverCacheGet(const Problem *problem, FormRecipe recipe, CofemSolver *solver, CofemForm *form)
{
  SetUp     *set_up = Choose(problem->domain->solvers, problem->index);
  const bool in_use = set_up->open;
  bool       fits;

  PetscFunctionBegin;
  PetscCall(Fits(set_up, problem, recipe, &fits));
  fits &= set_up->next_step == problem->index;
  PetscCall(ClockCharge(problem->domain->clock, PHASE_ASSEMBLE));
  if (fits && recipe.temperature) PetscCall(Update(set_up, problem, recipe, &fits));
  if (!fits) PetscCall(Make(set_up, problem, recipe));
  else if (!in_use) Say("Set-up     shared with step %d\n", set_up->made_by + 1);
  set_up->used_by = set_up->next_step = problem->index;
  set_up->open = true;
  set_up->progress = (Progress){0};
  *solver = set_up->solver;
  if (form) *form = set_up->form.handle;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverCacheBook(const Problem *problem)
{
  const CofemSolverInfo *info;
  Result                *result = problem->result;

  PetscFunctionBegin;
  PetscCall(CofemSolverGetInfo(Current(problem)->solver, &info));
  AccountingAdd(&problem->domain->accounting, info);
  result->iterations += info->iterations;
  result->residual = info->residual;
  PetscCall(ResultSetMethod(problem->domain->pool, info, result));
  PetscCall(ClockCharge(problem->domain->clock, PHASE_SOLVE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverCacheApply(const Problem *problem, FormRecipe recipe, const double *field, double *product)
{
  CofemSolver solver;
  CofemForm   form = NULL;

  PetscFunctionBegin;
  PetscCall(SolverCacheGet(problem, recipe, &solver, &form));
  PetscCall(CofemFormApply(form, field, product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverCacheSolve(const Problem *problem, FormRecipe recipe)
{
  const CofemSolverInfo *info;
  CofemSolver            solver = NULL;
  KSP                    ksp;

  PetscFunctionBegin;
  PetscCall(SolverCacheGet(problem, recipe, &solver, NULL));
  PetscCall(CofemSolverGetKSP(solver, &ksp));
  PetscCall(KSPSetInitialGuessNonzero(ksp, (PetscBool)recipe.has_guess));
  Current(problem)->progress.shown = !problem->quiet;
  PetscCall(CofemSolverSolve(solver, problem->load, problem->u));
  PetscCall(SolverCacheBook(problem));
  PetscCall(CofemSolverGetInfo(solver, &info));
  if (!problem->quiet) PetscCall(SaySolved(problem->domain->pool, info, info->iterations, problem->result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Close(const SolverCache *cache, SetUp *set_up)
{
  PetscFunctionBegin;
  set_up->open = false;
  set_up->next_step = cache->next_step[set_up->used_by];
  if (set_up->next_step == NEVER) PetscCall(Free(set_up));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverCacheGetReactions(const Problem *problem, double *reactions, double *product)
{
  SetUp *set_up = Current(problem);

  PetscFunctionBegin;
  PetscCall(CofemSolverGetReactions(set_up->solver, problem->load, problem->u, reactions));
  if (product) PetscCall(CofemFormApply(set_up->form.handle, problem->u, product));
  if (problem->result->ends_step) PetscCall(Close(problem->domain->solvers, set_up));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolverCacheClose(Domain *domain)
{
  SolverCache *cache = domain->solvers;

  PetscFunctionBegin;
  for (SetUp *set_up = cache->set_up; set_up < cache->set_up + MAX_SET_UPS; set_up++)
    if (set_up->open) PetscCall(Close(cache, set_up));
  PetscFunctionReturn(PETSC_SUCCESS);
}
