/* The model's materials as the library's laws, and the form that has them. */
#include "solid/nonlinear.h"

#include "analysis/temperatures.h"

/* A case file's `temperature` is a rise. */
static double TemperatureOf(const Body *body, const CofemPoint *point)
{
  if (body->now.temperature) return TemperatureAt(body->domain, body->now.temperature, point);
  return body->domain->model->reference_temperature.value + SolidRiseAt(&body->now, point);
}

static void FindConstants(Body *body, const Material *material, double temperature, const CofemPoint *point)
{
  double *next = body->constant;
  Law     law = {0};

  if (material != body->material)
    body->law = CofemMaterialLawFind(material->law ? material->law : material->stiffness ? "anisotropic" : "elastic");
  body->material = material, body->at_temperature = temperature;
  if (material->stiffness) {
    LawOfAnisotropic(material, temperature, point->x, &law);
    if (body->domain->mesh->dimension == 2 && LawShearsOutOfPlane(&law)) body->now.out_of_plane = material;
    for (int i = 0; i < TENSOR; i++)
      for (int j = i; j < TENSOR; j++) *next++ = law.stiffness[i][j];
  } else if (!material->hyperelastic) {
    LameConstants(material, PLANE_STRAIN, temperature, next);
    next += 2;
  }
  for (int k = 0; k < material->constants; k++) *next++ = NumberAt(&material->constant[k], temperature);
}

static int CountConstants(const Material *material)
{
  return material->constants + (material->stiffness ? STIFFNESSES : material->hyperelastic ? 0 : 2);
}

static void Choose(const CofemPoint *point, CofemMaterial *chosen, void *context)
{
  Body           *body = context;
  const int       m = body->domain->material[point->cell];
  const Material *material = &body->domain->model->material[m];
  const double    temperature = body->varies[m] ? TemperatureOf(body, point) : 0;

  if (material != body->material || temperature != body->at_temperature ||
      (material->orientation && material->orientation->cylindrical))
    FindConstants(body, material, temperature, point);
  chosen->law = body->law;
  chosen->constants = CountConstants(material);
  chosen->constant = body->constant;
  chosen->thickness = body->domain->section[m].thickness;
  chosen->plane_stress = body->domain->section[m].plane == PLANE_STRESS;
  if (!body->now.heated) return;
  ThermalStrainAt(&body->now, point, chosen->thermal_strain);
  for (int k = XY; k < TENSOR; k++) chosen->thermal_strain[k] /= 2;
}

static PetscErrorCode Destroy(void *memory)
{
  return CofemSolidDestroy(&((Body *)memory)->solid);
}

static PetscErrorCode CreateSolid(Body *body)
{
  const Domain *domain = body->domain;
  bool         *incompressible;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(domain->mesh->cells + 1, &incompressible));
  for (PetscInt cell = 0; cell < domain->mesh->cells; cell++) {
    CofemShape shape;

    PetscCall(CofemMeshGetCell(domain->model->mesh, cell, &shape, NULL, NULL));
    incompressible[cell] = SolidFitsVolume(domain, domain->material[cell], shape);
  }
  PetscCall(CofemSolidCreate(domain->model->mesh, &(CofemSolidSettings){Choose, body, incompressible}, &body->solid));
  PetscCall(PetscFree(incompressible));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BodyCreate(Domain *domain)
{
  const Model *model = domain->model;
  Body        *body;
  int          most = 0;

  PetscFunctionBegin;
  PetscCall(PoolAllocate(domain->pool, sizeof *body, Destroy, &body));
  domain->body = body;
  *body = (Body){domain, .now.domain = domain};
  PetscCall(PoolArray(domain->pool, model->materials, &body->varies));
  for (int m = 0; m < model->materials; m++) {
    const Material *material = &model->material[m];

    most = PetscMax(most, CountConstants(material));
    body->varies[m] = StiffnessVaries(material) || NumbersVary(material->constants, material->constant);
    body->plastic |= material->law && !material->hyperelastic;
  }
  PetscCall(PoolArray(domain->pool, most, &body->constant));
  PetscCall(CreateSolid(body));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BodyCreateForm(Body *body, const Problem *problem, const bool *dead_pressure, CofemForm *form)
{
  const Step *step = problem->step;
  Solid      *loaded;

  PetscFunctionBegin;
  PetscCall(CofemFormCreate(problem->model->mesh, problem->components, form));
  PetscCall(CofemFormAddSolid(*form, body->solid, step->large));
  PetscCall(SolidCheckPlane(&body->now));
  PetscCall(PoolArray(problem->pool, 1, &loaded));
  *loaded = (Solid){(Problem *)problem, body->domain, .temperature = body->domain->temperature,
                    .dead_pressure = dead_pressure};
  if (step->large) PetscCall(FollowersAdd(loaded, 1, *form));
  PetscCall(ContactsAdd(problem, *form));
  PetscFunctionReturn(PETSC_SUCCESS);
}
