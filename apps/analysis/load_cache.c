#include "analysis/load_cache.h"

enum { MAX_UNIT_LOADS = 8 }; /* each takes the memory of a field */

/* One of a load's three values alone, as 1 or as the formula by which it varies in space. */
typedef struct {
  Load    load;
  Group   group;
  int     value;
  double *field;
} UnitLoad;

/* The group of the sides that a load lists. */
typedef struct Sides {
  const Load   *load;
  PetscInt      group;
  int           step; /* the last that has asked for it */
  struct Sides *next;
} Sides;

typedef struct LoadCache {
  int      last_step[LOAD_KINDS]; /* the index of the last step that has a load of the kind */
  int      units;
  UnitLoad unit[MAX_UNIT_LOADS];
  Sides   *sides[LOAD_KINDS]; /* the newest first */
} LoadCache;

PetscErrorCode LoadCacheCreate(Domain *domain)
{
  const Model *model = domain->model;

  PetscFunctionBegin;
  PetscCall(PoolArray(domain->pool, 1, &domain->loads));
  for (int s = 0; s < model->steps; s++)
    for (int l = 0; l < model->step[s].loads; l++) domain->loads->last_step[model->step[s].load[l].kind] = s;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool SameArrays(const void *a, const void *b, size_t bytes)
{
  return a == b || (a && b && memcmp(a, b, bytes) == 0);
}

bool LoadsCoincide(const Load *a, Group a_group, const Load *b, Group b_group)
{
  for (int d = 0; d < 3; d++)
    if (a->origin[d] != b->origin[d] || a->axis[d] != b->axis[d]) return false;
  return a->kind == b->kind && a->extent == b->extent && a_group.index == b_group.index && a->members == b->members &&
         SameArrays(a->side, b->side, a->members * sizeof *a->side) &&
         SameArrays(a->cell, b->cell, a->members * sizeof *a->cell);
}

/* Only the groups of this step are looked through, and the newest before them. */
PetscErrorCode LoadCacheGetSides(const Problem *problem, const Load *load, PetscInt *group)
{
  Sides **newest = &problem->domain->loads->sides[load->kind], *sides = *newest;

  PetscFunctionBegin;
  while (sides && !LoadsCoincide(sides->load, (Group){0}, load, (Group){0}))
    sides = sides->step == problem->result->step ? sides->next : NULL;
  if (!sides) {
    PetscCall(PoolArray(problem->domain->pool, 1, &sides));
    *sides = (Sides){load, .next = *newest};
    PetscCall(CofemMeshAddSides(problem->model->mesh, (PetscInt)load->members, load->side, &sides->group));
    *newest = sides;
  }
  sides->step = problem->result->step;
  *group = sides->group;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the unit load of value k, without its field, and returns the multiple of it that the load has. */
static double Split(const Load *load, Group group, int k, UnitLoad *unit)
{
  Formula   *formula = load->formula.component[k];
  const bool varies = formula && !FormulaIsConstant(formula);

  *unit = (UnitLoad){*load, group, k, NULL};
  unit->load.factor = 1;
  for (int j = 0; j < 3; j++) {
    unit->load.formula.component[j] = j == k && varies ? formula : NULL;
    unit->load.uniform[j] = j == k;
  }
  return load->factor * (varies ? 1 : formula ? FormulaEvaluate(formula, (double[3]){0}) : load->uniform[k]);
}

/* NULL if the cache lacks it. */
static const double *FindField(const LoadCache *cache, const UnitLoad *wanted)
{
  const Formula *formula = wanted->load.formula.component[wanted->value];

  for (const UnitLoad *unit = cache->unit; unit < cache->unit + cache->units; unit++) {
    const Formula *other = unit->load.formula.component[wanted->value];

    if (unit->value == wanted->value && LoadsCoincide(&unit->load, unit->group, &wanted->load, wanted->group) &&
        (formula && other ? strcmp(FormulaText(formula), FormulaText(other)) == 0 : formula == other))
      return unit->field;
  }
  return NULL;
}

PetscErrorCode LoadCacheAdd(const Problem *problem, const Load *load, Group group, LoadIntegrator *integrate,
                            double *field, bool *added)
{
  LoadCache *cache = problem->domain->loads;
  UnitLoad   unit[3];
  double     multiple[3];
  int        missing = 0;

  PetscFunctionBegin;
  for (int k = 0; k < 3; k++) {
    multiple[k] = Split(load, group, k, &unit[k]);
    missing += multiple[k] != 0 && !FindField(cache, &unit[k]);
  }
  const bool recurs = cache->last_step[load->kind] > problem->result->step;
  *added = !load->of_member && (!missing || (recurs && cache->units + missing <= MAX_UNIT_LOADS));
  for (int k = 0; k < 3 && *added; k++) {
    if (multiple[k] == 0) continue;
    const double *known = FindField(cache, &unit[k]);

    if (!known) {
      PetscCall(PoolArray(problem->domain->pool, problem->local, &unit[k].field));
      PetscCall(integrate(problem, &unit[k].load, group, unit[k].field));
      cache->unit[cache->units++] = unit[k];
      known = unit[k].field;
    }
    for (size_t i = 0; i < problem->local; i++) field[i] += multiple[k] * known[i];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
