/* Volumes, masses and strain energies: of each cell, of each material, and of the whole. */
#include "base/notes.h"
#include "base/text.h"
#include "base/world.h"
#include "solid/parts.h"

/* Above this share of the strain energy, the stiffness that is meant only to resist hourglass modes carries the load.
 */
static const double noted_hourglass = 0.1;

enum {
  VOLUME,
  ENERGY,
  MASS,
  FIRST_MOMENT,
  TOTALS = FIRST_MOMENT + 3,
  STRESS = TOTALS,
  STRAIN = STRESS + TENSOR,
  WITH_MEANS = STRAIN + TENSOR
};

static void Densities(const CofemPoint *point, double *value, void *context)
{
  Solid       *solid = context;
  const double width = WidthAt(solid->domain, point);
  Strain       strain;
  double       stress[TENSOR];

  StrainAt(solid, point, &strain);
  StressOf(solid, point, &strain, stress);
  value[VOLUME] = width;
  value[ENERGY] = 0;
  for (int k = 0; k < TENSOR; k++) value[ENERGY] += 0.5 * width * stress[k] * strain.mechanical[k];
  if (solid->body) value[VOLUME] *= strain.of_body.volume_ratio, value[ENERGY] = width * strain.of_body.energy;
  value[MASS] = width * DensityAt(solid, point);
  for (size_t d = 0, components = solid->problem->components; d < 3; d++) {
    double x = point->x[d];

    for (int a = 0; solid->body && solid->problem->deformed && d < components && a < point->nodes; a++)
      x += point->weight[a] * solid->problem->deformed[components * point->node[a] + d];
    value[FIRST_MOMENT + d] = d == 0 && solid->domain->ring ? 0 : value[MASS] * x;
  }
}

/* The hourglass energy is what a cell has beyond that of its mean strain. A thermal strain has no part in it. */
static void Fluctuation(const CofemPoint *point, double *value, void *context)
{
  Solid *solid = context;
  Strain strain;

  memset(value, 0, WITH_MEANS * sizeof *value);
  if (MaterialAt(solid->domain, point)->assumed_strain != STRAIN_MEAN) return;
  StrainAt(solid, point, &strain);
  LawApply(strain.law, strain.total, value + STRESS);
  value[VOLUME] = WidthAt(solid->domain, point);
  for (int k = 0; k < TENSOR; k++) {
    value[STRESS + k] *= value[VOLUME];
    value[STRAIN + k] = value[VOLUME] * strain.total[k];
    value[ENERGY] += 0.5 * value[STRESS + k] * strain.total[k];
  }
}

static PetscErrorCode FindHourglassEnergy(Solid *solid)
{
  const Problem *problem = solid->problem;
  BodyTotals    *totals = &problem->result->totals;
  double(*of_cell)[WITH_MEANS], energy = 0;

  PetscFunctionBegin;
  PetscCall(PoolArray(problem->pool, problem->mesh->cells, &of_cell));
  PetscCall(CofemFieldIntegrate(problem->model->mesh, problem->components, problem->u, WITH_MEANS, Fluctuation, solid,
                                *of_cell));
  for (PetscInt cell = 0; cell < problem->mesh->owned_cells; cell++) {
    const double *sum = of_cell[cell];

    energy += sum[ENERGY];
    for (int k = 0; sum[VOLUME] > 0 && k < TENSOR; k++) energy -= 0.5 * sum[STRESS + k] * sum[STRAIN + k] / sum[VOLUME];
  }
  PetscCall(WorldSum(1, &energy));
  totals->has_hourglass = true;
  totals->hourglass_share = totals->whole.energy > 0 ? PetscClipInterval(energy / totals->whole.energy, 0, 1) : 0;
  PetscCall(NoteIfAny(totals->hourglass_share > noted_hourglass, NOWHERE,
                      "over %.0f%% of the strain energy is in hourglass modes, so the result is unreliable; use more "
                      "elements through the thickness, or C3D8I",
                      100 * noted_hourglass));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Springs and point masses belong to no material. */
static void AddLumps(const Problem *problem, double sum[TOTALS])
{
  const CofemConstraints *lumps = problem->constraints;

  for (size_t k = 0; lumps->stiffness && k < problem->size - problem->local; k++) {
    const ExtraNode *node = &problem->extra_node[k / problem->components];

    sum[ENERGY] += 0.5 * lumps->stiffness[k] * PetscSqr(problem->u[problem->local + k]);
    if (k % problem->components || node->kind != EXTRA_POINT) continue;
    sum[MASS] += lumps->mass[k];
    for (int d = problem->domain->ring; d < 3; d++)
      sum[FIRST_MOMENT + d] +=
          lumps->mass[k] *
          (node->x[d] + (problem->deformed && d < problem->components ? problem->deformed[problem->local + k + d] : 0));
  }
}

/* A deck's sections may share a material. */
static int NumberOf(const Model *model, int material)
{
  return ModelIsDeck(model) ? model->output->section[material].number - 1 : material;
}

static PetscErrorCode KeepOfCells(const Problem *problem, Quantity quantity, const double *of_cell, int which)
{
  double *values;

  PetscFunctionBegin;
  if (!ProblemWants(problem, quantity)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolArray(problem->pool, problem->mesh->owned_cells, &values));
  for (size_t cell = 0; cell < (size_t)problem->mesh->owned_cells; cell++)
    values[cell] = of_cell[TOTALS * cell + which];
  problem->result->quantities.of_cell[quantity] = values;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SumByMaterial(const Problem *problem, const double *of_cell)
{
  const Model *model = problem->model;
  BodyTotals  *totals = &problem->result->totals;
  double(*sum)[TOTALS], whole[TOTALS] = {0};

  PetscFunctionBegin;
  for (int m = 0; m < model->materials; m++) totals->materials = PetscMax(totals->materials, NumberOf(model, m) + 1);
  PetscCall(PoolArray(problem->pool, totals->materials, &sum));
  PetscCall(PoolArray(problem->pool, totals->materials, &totals->of_material));
  for (size_t cell = 0; cell < (size_t)problem->mesh->owned_cells; cell++)
    for (int k = 0; k < TOTALS; k++)
      sum[NumberOf(model, problem->domain->material[cell])][k] += of_cell[TOTALS * cell + k];
  PetscCall(WorldSum(TOTALS * totals->materials, *sum));
  for (int m = 0; m < model->materials; m++) {
    const double *own = sum[NumberOf(model, m)];
    const char   *name = MaterialName(model, &model->material[m]);

    PetscCall(TextMakePrintable(problem->pool, &name));
    totals->of_material[NumberOf(model, m)] = (Total){name, own[VOLUME], own[MASS], own[ENERGY]};
  }
  for (int k = 0; k < TOTALS * totals->materials; k++) whole[k % TOTALS] += sum[k / TOTALS][k % TOTALS];
  AddLumps(problem, whole);
  totals->whole = (Total){NULL, whole[VOLUME], whole[MASS], whole[ENERGY]};
  for (int d = 0; whole[MASS] > 0 && d < 3; d++) totals->centre_of_mass[d] = whole[FIRST_MOMENT + d] / whole[MASS];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolidAddTotals(Solid *solid)
{
  const Problem *problem = solid->problem;
  double        *of_cell;
  bool           hourglass = false;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(TOTALS * (size_t)problem->mesh->cells + 1, &of_cell));
  PetscCall(
      CofemFieldIntegrate(problem->model->mesh, problem->components, problem->u, TOTALS, Densities, solid, of_cell));
  PetscCall(KeepOfCells(problem, QUANTITY_ELSE, of_cell, ENERGY));
  PetscCall(KeepOfCells(problem, QUANTITY_EVOL, of_cell, VOLUME));
  PetscCall(SumByMaterial(problem, of_cell));
  PetscCall(PetscFree(of_cell));
  for (int m = 0; m < problem->model->materials; m++)
    hourglass |= problem->model->material[m].assumed_strain == STRAIN_MEAN;
  if (hourglass) PetscCall(FindHourglassEnergy(solid));
  PetscFunctionReturn(PETSC_SUCCESS);
}
