#include "model/model.h"

#include "model/deck_output.h"

const char *const physics_names[PHYSICS_COUNT + 1] = {[PHYSICS_SOLID] = "solid", [PHYSICS_HEAT] = "heat"};

bool ModelHas(const Model *model, Physics physics)
{
  for (int s = 0; s < model->steps; s++)
    if (model->step[s].physics == physics) return true;
  return false;
}

bool ModelHandsOnTemperatures(const Model *model)
{
  bool heated = false;

  for (const Step *step = model->step; step < model->step + model->steps; step++) {
    if (step->physics == PHYSICS_HEAT) heated = true;
    else if (heated && !step->temperature) return true;
  }
  return false;
}

Formula *BoundaryHeld(const Boundary *boundary, int component)
{
  return boundary->temperature && component == 0 ? boundary->temperature : boundary->displacement.component[component];
}

PetscErrorCode VectorCheck(const Vector *vector, const char *name, int dimension)
{
  PetscFunctionBegin;
  REQUIRE(!vector->length || vector->length == dimension, vector->place,
          "%s has %d components, but the mesh is %dD and needs %d", name, vector->length, dimension, dimension);
  REQUIRE(dimension == 3 || !vector->component[2], vector->place, "%s has a z component, but the mesh is 2D", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void VectorEvaluate(const Vector *vector, const double x[3], double value[3])
{
  for (int d = 0; d < 3; d++) value[d] = FormulaEvaluate(vector->component[d], x);
}

const char *MaterialName(const Model *model, const Material *material)
{
  return ModelIsDeck(model) ? model->output->section[material - model->material].material : material->group.text;
}

static double Dot(const double a[3], const double b[3])
{
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static double Normalize(double v[3])
{
  const double length = hypot(hypot(v[0], v[1]), v[2]);

  for (int d = 0; d < 3 && length > 0; d++) v[d] /= length;
  return length;
}

/* Leaves the part of v that is across the unit vector `along`, at unit length. Gives the length that it had. */
static double Across(const double along[3], double v[3])
{
  const double part = Dot(v, along);

  for (int d = 0; d < 3; d++) v[d] -= part * along[d];
  return Normalize(v);
}

/* On the line itself any direction across it is radial. */
static void CylindricalAxes(const Orientation *orientation, const double x[3], double axes[3][3])
{
  double *radial = axes[0], *axial = axes[2];

  for (int d = 0; d < 3; d++) {
    radial[d] = x[d] - orientation->a[d];
    axial[d] = orientation->b[d] - orientation->a[d];
  }
  Normalize(axial);
  Normalize(radial);
  if (Across(axial, radial) < 1e-10) {
    for (int d = 0; d < 3; d++) radial[d] = d == (fabs(axial[0]) < 0.9 ? 0 : 1);
    Across(axial, radial);
  }
  for (int d = 0; d < 3; d++)
    axes[1][d] = axial[(d + 1) % 3] * radial[(d + 2) % 3] - axial[(d + 2) % 3] * radial[(d + 1) % 3];
}

void MaterialAxes(const Material *material, const double x[3], double axes[3][3])
{
  const Orientation *orientation = material->orientation;
  double             base[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};

  if (orientation && orientation->cylindrical) CylindricalAxes(orientation, x, base);
  for (int i = 0; i < 3; i++)
    for (int d = 0; d < 3; d++)
      axes[i][d] =
          orientation ? Dot(orientation->axes[i], (double[3]){base[0][d], base[1][d], base[2][d]}) : base[i][d];
}
