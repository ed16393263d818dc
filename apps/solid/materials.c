/* The ranges of the constants, and the constants that loads need. */
#include "solid/parts.h"

static PetscErrorCode CheckIsotropic(const Model *model, const Material *material, Plane plane, double temperature)
{
  const double E = NumberAt(&material->young, temperature), nu = NumberAt(&material->poisson, temperature);
  const bool   mixed = ModelIsMixed(model), closed = mixed || (plane == PLANE_STRESS && !model->nonlinear);
  double       lame[2];

  PetscFunctionBegin;
  REQUIRE(E > 0, material->young.place, "Young's modulus must be positive, not %g", E);
  REQUIRE(nu > -1 && (closed ? nu <= 0.5 : nu < 0.5), material->poisson.place,
          "the Poisson ratio must be above -1 and %s 0.5, not %g%s", closed ? "at most" : "below", nu,
          nu == 0.5 && !ModelIsDeck(model) && !model->nonlinear ? "; that needs 'formulation: mixed'" : "");
  LameConstants(material, plane, temperature, lame);
  if (mixed) lame[0] = BulkSplitOf(material).lambda + BulkSplitOf(material).compressibility;
  REQUIRE(isfinite(lame[0]) && isnormal(lame[1]), material->group.place,
          "the constants of '%s' leave the range of floating-point numbers; check their units",
          MaterialName(model, material));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckStiffness(const Model *model, const Material *material, Plane plane, bool semidefinite)
{
  PetscFunctionBegin;
  if (material->stiffness)
    PetscFunctionReturn(
        DefiniteCheck(model, material, "stiffness", TENSOR, material->stiffness, StiffnessIndex, semidefinite));
  REQUIRE(material->young.place.file, material->group.place, "a solid step needs elastic constants for '%s'",
          MaterialName(model, material));
  PetscCall(CheckIsotropic(model, material, plane, 0));
  for (int p = 0; p < material->young.points; p++)
    PetscCall(CheckIsotropic(model, material, plane, material->young.at[p][0]));
  for (int p = 0; p < material->poisson.points; p++)
    PetscCall(CheckIsotropic(model, material, plane, material->poisson.at[p][0]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What needs a constant from each material: the loads of a case file that act on all of them, and inertia. */
typedef struct {
  bool gravity, temperature, mass;
  bool definite; /* stiffness. In dynamics alone the mass makes up for one without shear, as of a gas. */
} Needs;

static Needs NeedsOf(const Model *model)
{
  Needs needs = {.temperature = !ModelIsDeck(model) && ModelHandsOnTemperatures(model)};

  for (const Step *step = model->step; step < model->step + model->steps; step++) {
    if (!ModelIsDeck(model) && StepFindLoad(step, LOAD_GRAVITY)) needs.gravity = true;
    if (StepFindLoad(step, LOAD_TEMPERATURE_RISE)) needs.temperature = true;
    if (step->physics != PHYSICS_SOLID) continue;
    needs.mass |= step->procedure == PROCEDURE_FREQUENCY || step->procedure == PROCEDURE_TRANSIENT;
    needs.definite |= step->procedure != PROCEDURE_TRANSIENT;
  }
  return needs;
}

PetscErrorCode SolidCheck(const Domain *domain)
{
  const Needs needs = NeedsOf(domain->model);

  PetscFunctionBegin;
  if (ModelIsMixed(domain->model)) PetscCall(SolidCheckMixed(domain));
  for (const Step *step = domain->model->step; step < domain->model->step + domain->model->steps; step++)
    REQUIRE(!ModelIsMixed(domain->model) || step->physics != PHYSICS_SOLID || !StepHasFrames(domain->model, step),
            step->place, "'formulation: mixed' is only for static steps");
  for (int m = 0; m < domain->model->materials; m++) {
    const Material *material = &domain->model->material[m];
    const Name      group = material->group;

    PetscCall(CheckStiffness(domain->model, material, domain->section[m].plane, !needs.definite));
    REQUIRE(NumberLeast(&material->density) >= 0, material->density.place, "density must not be negative, but is %g",
            NumberLeast(&material->density));
    REQUIRE(material->density.place.file || !needs.gravity, group.place,
            "gravity needs a density for '%s'; give 0 if it has no weight", group.text);
    REQUIRE(material->density.place.file || !needs.mass, group.place,
            "frequencies and dynamics need a density for '%s'", MaterialName(domain->model, material));
    REQUIRE(material->expansion.place.file || !needs.temperature, group.place,
            "temperature needs an expansion for '%s'; give 0 if it does not expand", group.text);
  }
  PetscCall(SolidNoteLocking(domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}
