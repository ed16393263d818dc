#include "model/model.h"

#include "model/deck_output.h"

const char *const physics_names[PHYSICS_COUNT + 1] = {[PHYSICS_SOLID] = "solid",
                                                      [PHYSICS_HEAT] = "heat",
                                                      [PHYSICS_FLOW] = "flow",
                                                      [PHYSICS_WIND] = "wind",
                                                      [PHYSICS_COUPLED] = "coupled"};
const char *const procedure_names[PROCEDURE_COUNT] = {[PROCEDURE_STATIC] = "static",
                                                      [PROCEDURE_FREQUENCY] = "frequencies",
                                                      [PROCEDURE_BUCKLING] = "buckling",
                                                      [PROCEDURE_TRANSIENT] = "transient"};

bool ModelHas(const Model *model, Physics physics)
{
  for (int s = 0; s < model->steps + model->inner_steps; s++)
    if (model->step[s].physics == physics) return true;
  return false;
}

bool ModelHasAnalysis(const Model *model, Physics physics, Procedure procedure)
{
  for (int s = 0; s < model->steps + model->inner_steps; s++)
    if (model->step[s].physics == physics && model->step[s].procedure == procedure) return true;
  return false;
}

bool ModelHasFrames(const Model *model)
{
  for (int s = 0; s < model->steps; s++)
    if (StepHasFrames(model, &model->step[s])) return true;
  return false;
}

bool ModelHasIncrements(const Model *model)
{
  return model->nonlinear || ModelHasAnalysis(model, PHYSICS_HEAT, PROCEDURE_TRANSIENT) ||
         ModelHasAnalysis(model, PHYSICS_SOLID, PROCEDURE_TRANSIENT);
}

bool ModelHandsOnTemperatures(const Model *model)
{
  bool heated = false;

  for (const Step *step = model->step; step < model->step + model->steps; step++) {
    if (step->heat) return true;
    if (step->procedure == PROCEDURE_FREQUENCY) continue;
    if (step->physics == PHYSICS_HEAT) heated = true;
    else if (heated && !StepFindLoad(step, LOAD_TEMPERATURE_RISE)) return true;
  }
  return false;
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

double AmplitudeAt(const Amplitude *amplitude, double time)
{
  if (!amplitude) return 1;
  return amplitude->formula ? FormulaEvaluate(amplitude->formula, (double[3]){time})
                            : AmplitudeOfTable(amplitude, time);
}
