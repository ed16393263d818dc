/* Integrals over the body of a solved state. */
#include "base/notes.h"
#include "base/world.h"
#include "solid/parts.h"
#include "solid/solid.h"

enum { VOLUME, ENERGY, MECHANICAL_SQUARE, TOTAL_SQUARE, INTEGRALS };

static void Integrands(const CofemPoint *point, double *value, void *context)
{
  Solid *solid = context;
  Strain strain;

  StrainAt(solid, point, &strain);
  value[VOLUME] = WidthAt(solid->domain, point);
  value[ENERGY] = value[MECHANICAL_SQUARE] = value[TOTAL_SQUARE] = 0;
  for (int k = 0; k < TENSOR; k++) {
    value[MECHANICAL_SQUARE] += value[VOLUME] * PetscSqr(strain.mechanical[k]);
    value[TOTAL_SQUARE] += value[VOLUME] * PetscSqr(strain.total[k]);
  }
}

static PetscErrorCode Integrate(Solid *solid, CofemPointFunction *f, double sum[INTEGRALS])
{
  const Problem *problem = solid->problem;
  double        *of_cell;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((size_t)INTEGRALS * problem->mesh->cells + 1, &of_cell));
  PetscCall(CofemFieldIntegrate(problem->model->mesh, problem->components, problem->u, INTEGRALS, f, solid, of_cell));
  for (size_t k = 0; k < (size_t)INTEGRALS * problem->mesh->owned_cells; k++) sum[k % INTEGRALS] += of_cell[k];
  PetscCall(PetscFree(of_cell));
  PetscCall(WorldSum(INTEGRALS, sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolidMeanStrains(Solid *solid, double *mechanical, double *total)
{
  double sum[INTEGRALS] = {0};

  PetscFunctionBegin;
  PetscCall(Integrate(solid, Integrands, sum));
  *mechanical = sqrt(sum[MECHANICAL_SQUARE] / sum[VOLUME]);
  *total = sqrt(sum[TOTAL_SQUARE] / sum[VOLUME]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The products of u with K u and with M u, in the places of the energy and the volume. */
static void RayleighIntegrands(const CofemPoint *point, double *value, void *context)
{
  Solid       *solid = context;
  const size_t components = solid->problem->components;
  const double width = WidthAt(solid->domain, point);
  Strain       strain;
  double       stress[TENSOR], u[3] = {0};

  StrainAt(solid, point, &strain);
  LawApply(strain.law, strain.total, stress);
  for (int k = 0; k < INTEGRALS; k++) value[k] = 0;
  for (int k = 0; k < TENSOR; k++) value[ENERGY] += width * stress[k] * strain.total[k];
  for (int i = 0; i < point->nodes; i++)
    for (size_t c = 0; c < components; c++)
      u[c] += point->weight[i] * solid->problem->u[components * point->node[i] + c];
  value[VOLUME] = width * DensityAt(solid, point) * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]);
}

PetscErrorCode SolidNoteInertia(void *state, double interval)
{
  Solid *solid = state;
  double sum[INTEGRALS] = {0};

  PetscFunctionBegin;
  PetscCall(Integrate(solid, RayleighIntegrands, sum));
  const double period = sum[ENERGY] > 0 ? 2 * PETSC_PI * sqrt(sum[VOLUME] / sum[ENERGY]) : 0;

  PetscCall(
      NoteIfAny(period > interval / 10, solid->problem->step->place,
                "a coupled step leaves out the solid's inertia, though that would swing with a period of about %.2g, "
                "and the first result comes after %.2g",
                period, interval));
  PetscFunctionReturn(PETSC_SUCCESS);
}
