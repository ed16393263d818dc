#include "analysis/problem.h"

#include "analysis/joints.h"
#include "analysis/solver_cache.h"
#include "base/world.h"

PetscErrorCode ProblemCreate(Pool *pool, Domain *domain, const Step *step, int components, Result *result,
                             Problem *problem)
{
  const Model            *model = domain->model;
  const int               index = (int)(step - model->step);
  const CofemConstraints *constraints = &domain->joints->extras[step->physics].given;
  const size_t            local = (size_t)components * domain->mesh->nodes;

  PetscFunctionBegin;
  *problem = (Problem){.pool = pool,
                       .domain = domain,
                       .model = model,
                       .mesh = domain->mesh,
                       .step = step,
                       .index = index,
                       .quiet = SteppingOf(model, step),
                       .support_group = domain->groups[index].of_support,
                       .load_group = domain->groups[index].of_load,
                       .constraints = constraints,
                       .extra_node = domain->joints->extras[step->physics].node,
                       .result = result,
                       .components = components,
                       .local = local,
                       .size = local + (size_t)components * constraints->extra_nodes};
  result->unknowns = components * domain->mesh->global_nodes;
  result->method = result->escalation = "";
  result->balances = true;
  result->quantities.material = domain->material;
  result->quantities.components = components;
  PetscCall(PoolArray(pool, problem->size, &problem->held));
  PetscCall(PoolArray(pool, problem->local, &problem->held_by));
  PetscCall(PoolArray(pool, problem->size, &problem->load));
  PetscCall(PoolArray(pool, problem->size, &problem->u));
  PetscCall(PoolArray(pool, problem->size - problem->local, &problem->extra_force));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the result the values and forces of the constraints' extra nodes. */
static void AddExtraNodes(const Problem *problem, const double *reactions)
{
  for (size_t k = problem->local; k < problem->size; k++)
    problem->extra_force[k - problem->local] += reactions[k] + problem->load[k];
  problem->result->quantities.extra_value = problem->u + problem->local;
  problem->result->quantities.extra_force = problem->extra_force;
}

static PetscErrorCode KeepSolution(const Problem *problem)
{
  History *history = &problem->domain->history[problem->step->physics];

  PetscFunctionBegin;
  if (!history->solution) PetscCall(PoolArray(problem->domain->pool, problem->size, &history->solution));
  PetscCall(PetscArraycpy(history->solution, problem->u, problem->size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemFinishWith(const Problem *problem, const double *reactions)
{
  PetscFunctionBegin;
  PetscCall(ProblemAddReactions(problem, reactions));
  AddExtraNodes(problem, reactions);
  if (problem->domain->keeps_solutions && problem->result->ends_step && !problem->result->spectrum)
    PetscCall(KeepSolution(problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemFinish(const Problem *problem, double *product)
{
  double *reactions;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(problem->size, &reactions));
  PetscCall(SolverCacheGetReactions(problem, reactions, product));
  PetscCall(ProblemFinishWith(problem, reactions));
  PetscCall(PetscFree(reactions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

ptrdiff_t ProblemFindUnknown(const Problem *problem, NodeValue at)
{
  if (at.component >= problem->components) return -1;
  const ptrdiff_t node = IdIndexFind(problem->domain->nodes, at.node);
  if (node >= 0) return problem->components * node + at.component;
  const ptrdiff_t extra = IdIndexFind(problem->domain->joints->extras[problem->step->physics].index, at.node);
  return extra < 0 ? -1 : (ptrdiff_t)problem->local + problem->components * extra + at.component;
}

bool ProblemOwns(const Problem *problem, size_t unknown)
{
  if (unknown >= problem->local) return WorldRank() == 0;
  return unknown < (size_t)problem->components * problem->mesh->owned_nodes;
}

double ProblemOwnedDot(const Problem *problem, const double *a, const double *b)
{
  double sum = 0;

  for (size_t k = 0; k < (size_t)problem->components * problem->mesh->owned_nodes; k++) sum += a[k] * b[k];
  for (size_t k = problem->local; k < problem->size && ProblemOwns(problem, k); k++) sum += a[k] * b[k];
  return sum;
}

PetscErrorCode ProblemApplyMass(const Problem *problem, CofemForm form, const double *u, double *product)
{
  const double *mass = problem->constraints->mass;

  for (size_t k = problem->local; k < problem->size; k++) product[k] = mass ? mass[k - problem->local] * u[k] : 0;
  return CofemFormApplyMass(form, u, product);
}

PetscErrorCode ProblemSum(const Problem *problem, const double *field, double *sum)
{
  const int components = problem->components;

  PetscFunctionBegin;
  for (int c = 0; c < components; c++) sum[c] = 0;
  for (size_t node = 0; node < (size_t)problem->mesh->owned_nodes; node++)
    for (int c = 0; c < components; c++) sum[c] += field[components * node + c];
  PetscCall(WorldSum(components, sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const Problem      *problem;
  CofemPointFunction *f;
  void               *context;
} Density;

static bool IsMasked(const Problem *problem, const CofemPoint *point)
{
  bool marked = CofemShapeGetInfo(point->shape).dimension < problem->mesh->dimension;

  for (int a = 0; a < point->nodes; a++) marked = marked && problem->mask->node[point->node[a]];
  return marked || !problem->mask->cell[point->cell];
}

static void OverWidth(const CofemPoint *point, double *value, void *context)
{
  const Density *density = context;
  const double   width = WidthAt(density->problem->domain, point);

  for (int c = 0; c < density->problem->components; c++) value[c] = 0;
  if (density->problem->mask && IsMasked(density->problem, point)) return;
  density->f(point, value, density->context);
  for (int c = 0; c < density->problem->components; c++) value[c] *= width;
}

PetscErrorCode ProblemIntegrate(const Problem *problem, PetscInt group, CofemPointFunction *f, void *context,
                                double *field)
{
  Density density = {problem, f, context};

  return CofemLoadAdd(problem->model->mesh, group, problem->components, OverWidth, &density, field);
}

static StepOutput OutputOf(const Problem *problem)
{
  StepOutput output = {0};

  if (ModelIsDeck(problem->model)) output = problem->model->output->step[problem->result->step];
  if (problem->model->omit_field_files) output.filed = 0;
  return output;
}

bool ProblemWants(const Problem *problem, Quantity quantity)
{
  return (OutputOf(problem).filed | OutputOf(problem).printed) >> quantity & 1;
}

static PetscErrorCode Recover(const Problem *problem, CofemMesh mesh, const Sampler *sampler, const double **result,
                              double *spread)
{
  const CofemMeshInfo *info;
  double              *field;

  PetscFunctionBegin;
  PetscCall(CofemMeshGetInfo(mesh, &info));
  PetscCall(PoolArray(problem->pool, (size_t)sampler->width * info->nodes, &field));
  PetscCall(CofemFieldRecoverWithSpread(mesh, sampler->components, sampler->field, sampler->width, sampler->f,
                                        sampler->context, field, spread));
  PetscCall(FormulaSetCheck(&problem->model->formulas));
  *result = field;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemSample(const Problem *problem, Quantity quantity, int width, CofemPointFunction *f, void *context,
                             const double **split, double *spread)
{
  CofemMesh      whole = problem->model->mesh, of_regions = problem->result->regions->mesh;
  Sampler       *sampler = &problem->result->quantities.at_points[quantity];
  const double **nodal = &problem->result->quantities.nodal[quantity];

  PetscFunctionBegin;
  *sampler = (Sampler){problem->components, problem->u, width, f, context};
  if (split) PetscCall(Recover(problem, of_regions, sampler, split, spread));
  if (split && of_regions == whole) *nodal = *split;
  else if (OutputOf(problem).filed >> quantity & 1) PetscCall(Recover(problem, whole, sampler, nodal, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
