#include "calculix/quantity.h"

enum { SEGMENTS = 180 };

const int quantity_components[QUANTITY_COUNT] = {
    [QUANTITY_U] = 3,    [QUANTITY_RF] = 3,   [QUANTITY_NT] = 1,      [QUANTITY_RFL] = 1, [QUANTITY_S] = 6,
    [QUANTITY_E] = 6,    [QUANTITY_ME] = 6,   [QUANTITY_HFL] = 3,     [QUANTITY_V] = 3,   [QUANTITY_ELSE] = 1,
    [QUANTITY_EVOL] = 1, [QUANTITY_PEEQ] = 1, [QUANTITY_CONTACT] = 6,
};

unsigned QuantitiesAvailable(const Result *result, unsigned wanted)
{
  if (!result->quantities.nodal[QUANTITY_NT]) wanted &= ~(1U << QUANTITY_NT);
  if (!result->quantities.nodal[QUANTITY_V]) wanted &= ~(1U << QUANTITY_V);
  if (!result->sections) wanted &= ~(1U << QUANTITY_SOF);
  return wanted;
}

double SegmentShare(const Model *model)
{
  for (int m = 0; m < model->materials; m++)
    if (model->material[m].plane.value == PLANE_AXISYMMETRIC) return 1. / SEGMENTS;
  return 1;
}

/* `axes` has three rows. */
static void Turn(const double *axes, int components, double *value)
{
  static const int place[3][3] = {{0, 3, 5}, {3, 1, 4}, {5, 4, 2}};
  double           turned[MAX_COMPONENTS] = {0};

  for (int i = 0; i < 3; i++) {
    for (int d = 0; d < 3; d++) {
      if (components == 3) turned[i] += axes[3 * i + d] * value[d];
      else
        for (int j = i; j < 3; j++)
          for (int e = 0; e < 3; e++) turned[place[i][j]] += axes[3 * i + d] * axes[3 * j + e] * value[place[d][e]];
    }
  }
  memcpy(value, turned, components * sizeof *value);
}

static int CompareNode(const void *node, const void *axes)
{
  const int64_t wanted = *(const int64_t *)node, found = ((const NodeAxes *)axes)->node;

  return (wanted > found) - (wanted < found);
}

bool RotateToNodeAxes(const DeckOutput *output, int64_t node, int components, double *value)
{
  if (components == 1 || !output->transformed) return false;

  const NodeAxes *found = bsearch(&node, output->axes, output->transformed, sizeof *found, CompareNode);

  if (found) Turn((const double *)found->axes, components, value);
  return found;
}

bool RotateToMaterialAxes(const Material *material, const double x[3], int components, double *value)
{
  double axes[3][3];

  if (!material->orientation || components == 1) return false;
  MaterialAxes(material, x, axes);
  Turn((const double *)axes, components, value);
  return true;
}

typedef struct {
  const Model   *model;
  const int     *material;
  const Sampler *sampler;
} Rotator;

static void SampleAndRotate(const CofemPoint *point, double *value, void *context)
{
  const Rotator *rotator = context;

  rotator->sampler->f(point, value, rotator->sampler->context);
  RotateToMaterialAxes(&rotator->model->material[rotator->material[point->cell]], point->x, rotator->sampler->width,
                       value);
}

PetscErrorCode RecoverInMaterialAxes(Pool *pool, const Model *model, const Quantities *quantities, Quantity quantity,
                                     const double **field)
{
  const Sampler       *sampler = &quantities->at_points[quantity];
  Rotator              rotator = {model, quantities->material, sampler};
  const CofemMeshInfo *mesh;
  double              *values;

  PetscFunctionBegin;
  PetscCall(CofemMeshGetInfo(model->mesh, &mesh));
  PetscCall(PoolArray(pool, (size_t)mesh->nodes * sampler->width, &values));
  PetscCall(CofemFieldRecover(model->mesh, sampler->components, sampler->field, sampler->width, SampleAndRotate,
                              &rotator, values));
  *field = values;
  PetscFunctionReturn(PETSC_SUCCESS);
}
