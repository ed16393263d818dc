/* Loads given as a density over cells, faces, edges or points, or as a flux. */
#include "fem/assumed_strain.h"

typedef struct {
  int                 components;
  CofemPointFunction *f;
  void               *context;
  double             *value; /* [3 * components] of f at one point */
  double             *sum;   /* [components][SHAPE_MAX_NODES] over one element */
} Load;

typedef void Integrator(const Load *load, Integral *integral);

VECTORIZED static void IntegrateDensity(const Load *load, Integral *integral)
{
  for (int q = 0; q < integral->table->rule.points; q++) {
    const double weight = IntegralVisit(integral, q);

    load->f(&integral->point, load->value, load->context);
    for (int c = 0; c < load->components; c++) {
      const double density = weight * load->value[c];

      for (int i = 0; i < integral->cell.nodes; i++)
        load->sum[c * SHAPE_MAX_NODES + i] += density * integral->table->value[q][i];
    }
  }
}

static void AddAssumed(const Load *load, const AssumedStrain *assumed, int q, double weight)
{
  for (int c = 0; c < load->components; c++)
    for (int i = 0; i < ASSUMED_NODES; i++)
      load->sum[c * SHAPE_MAX_NODES + i] +=
          weight * AssumedStrainWork(assumed, q, load->components, load->value, ASSUMED_NODES * c + i);
}

VECTORIZED static void IntegrateFlux(const Load *load, Integral *integral)
{
  AssumedStrain assumed;
  const bool    modified = AssumedStrainFind(integral, load->components, &assumed);

  for (int q = 0; q < integral->table->rule.points; q++) {
    const double     weight = IntegralVisit(integral, q);
    const DenseQuad *function = integral->table->function[q];

    load->f(&integral->point, load->value, load->context);
    if (modified) AddAssumed(load, &assumed, q, weight);
    for (int c = 0; c < load->components; c++) {
      double pulled_back[3] = {0};

      for (int r = 0; r < integral->dimension; r++)
        for (int d = 0; d < integral->dimension; d++)
          pulled_back[r] += weight * integral->inverse.at[r][d] * load->value[3 * c + d];
      for (int i = 0; i < integral->cell.nodes; i++)
        load->sum[c * SHAPE_MAX_NODES + i] += Dot(pulled_back, (const double *)&function[i]);
    }
  }
}

static PetscErrorCode Add(CofemMesh mesh, PetscInt group, Purpose purpose, Integrator *integrate, Load load,
                          double *field)
{
  Integral    integral;
  const Cell *element = &integral.cell;

  PetscFunctionBegin;
  PetscCall(IntegralCreate(mesh, group, purpose, &integral));
  PetscCall(PetscCalloc2(3 * load.components, &load.value, SHAPE_MAX_NODES * load.components, &load.sum));
  for (PetscInt e = 0; e < integral.elements; e++) {
    PetscCall(IntegralEnter(&integral, e));
    PetscCall(PetscArrayzero(load.sum, SHAPE_MAX_NODES * load.components));
    integrate(&load, &integral);
    for (int i = 0; i < element->nodes; i++)
      for (int c = 0; c < load.components && element->node[i] < mesh->info.owned_nodes; c++)
        field[(size_t)element->node[i] * load.components + c] += load.sum[c * SHAPE_MAX_NODES + i];
  }
  PetscCall(PetscFree2(load.value, load.sum));
  PetscCall(IntegralDestroy(&integral));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemLoadAdd(CofemMesh mesh, PetscInt group, int components, CofemPointFunction *f, void *context,
                            double *load)
{
  PetscFunctionBegin;
  PetscCall(Add(mesh, group, FOR_LOAD, IntegrateDensity, (Load){components, f, .context = context}, load));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemLoadAddFlux(CofemMesh mesh, int components, CofemPointFunction *f, void *context, double *load)
{
  PetscFunctionBegin;
  PetscCall(Add(mesh, COFEM_ALL_CELLS, FOR_STIFFNESS, IntegrateFlux, (Load){components, f, .context = context}, load));
  PetscFunctionReturn(PETSC_SUCCESS);
}
