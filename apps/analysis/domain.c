#include "analysis/domain.h"

#include "analysis/constants.h"
#include "analysis/joints.h"
#include "analysis/load_cache.h"
#include "analysis/solver_cache.h"
#include "base/notes.h"

/* Rounding in CAD programs and files leaves nodes this far beyond the axis, as a fraction of the largest radius. */
static const double on_axis = 1e-5;

static PetscErrorCode CheckPlane(const Model *model, int dimension)
{
  const Choice plane = model->plane;
  const Number thickness = model->thickness;

  PetscFunctionBegin;
  REQUIRE(dimension == 2 || !plane.place.file, plane.place, "plane is for 2D meshes, but this one is 3D");
  REQUIRE(dimension == 2 || !thickness.place.file, thickness.place, "thickness is for 2D meshes, but this one is 3D");
  REQUIRE(plane.value != PLANE_AXISYMMETRIC || !thickness.place.file, thickness.place,
          "an axisymmetric model is a whole ring, and has no thickness");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseSection(const Model *model, const Material *material, Section *section)
{
  const Choice plane = material->plane.place.file ? material->plane : model->plane;
  const Number thickness = material->thickness.place.file ? material->thickness : model->thickness;

  PetscFunctionBegin;
  section->plane = (Plane)plane.value;
  if (thickness.place.file) section->thickness = thickness.value;
  REQUIRE(section->thickness > 0 || section->plane == PLANE_AXISYMMETRIC, thickness.place,
          "thickness must be positive, not %g", thickness.value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRadii(const Domain *domain, const Group *group)
{
  const CofemMeshInfo *mesh = domain->mesh;
  double               least = 0, largest = 0;
  int64_t              id = 0;
  Place                place = NOWHERE;

  PetscFunctionBegin;
  for (int m = 0; m < domain->model->materials; m++)
    for (PetscInt i = 0; domain->section[m].plane == PLANE_AXISYMMETRIC && i < group[m].info->nodes; i++) {
      const double radius = mesh->coordinates[3 * (size_t)group[m].info->node[i]];

      largest = fmax(largest, radius);
      if (radius >= least) continue;
      least = radius;
      id = mesh->node_id[group[m].info->node[i]];
      place = domain->model->material[m].group.place;
    }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, mesh->comm));
  PetscCall(RefuseIfAny(least < -on_axis * largest, place,
                        "node %" PRId64 " has the negative radius x = %g; an axisymmetric model turns about y", id,
                        least));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A deck takes the mean dilatation only for rubber, or if it is Abaqus's, whose elements have it while CalculiX's do
 * not. Plastic flow keeps the volume too. */
static bool TakesMeanDilatation(const Model *model, const Material *material, Plane plane)
{
  if (material->assumed_strain) return false;
  if (plane == PLANE_STRESS || !ModelHas(model, PHYSICS_SOLID) || ModelIsMixed(model)) return false;
  if (ModelIsDeck(model) && !material->hyperelastic) return material->mean_dilatation;
  return material->poisson.value >= LOCKING_POISSON || (material->law && !material->hyperelastic);
}

static PetscErrorCode ChooseIntegration(const Model *model, const Material *material, PetscInt group, Section *section)
{
  PetscFunctionBegin;
  if (material->reduced) PetscCall(CofemMeshReduceIntegration(model->mesh, group));
  section->mean_dilatation = TakesMeanDilatation(model, material, section->plane);
  if (section->mean_dilatation) PetscCall(CofemMeshAverageDilatation(model->mesh, group));
  if (material->assumed_strain == STRAIN_MEAN) PetscCall(CofemMeshAverageStrain(model->mesh, group));
  if (section->plane == PLANE_AXISYMMETRIC) PetscCall(CofemMeshSetAxisymmetric(model->mesh, group));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NoteFolded(const Domain *domain)
{
  const CofemMeshInfo *mesh = domain->mesh;
  char                 others[64] = "";

  PetscFunctionBegin;
  if (mesh->folded_cells > 1)
    PetscCall(PetscSNPrintf(others, sizeof others, ", like %lld more,", (long long)mesh->folded_cells - 1));
  PetscCall(NoteIfAny(mesh->folded_cells > 0, NOWHERE,
                      "element %" PRId64
                      "%s is so curved that it is inverted near a node, though not at its integration "
                      "points; stresses there are unreliable, so mesh finer if they matter",
                      mesh->folded_id, others));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetSections(Domain *domain)
{
  const Model *model = domain->model;
  Group       *group;

  PetscFunctionBegin;
  PetscCall(CheckPlane(model, domain->mesh->dimension));
  PetscCall(GroupsOfMaterials(domain->pool, model, &group));
  PetscCall(MaterialsOfCells(domain->pool, model, group, &domain->material));
  PetscCall(PoolArray(domain->pool, model->materials, &domain->section));
  for (int m = 0; m < model->materials; m++) {
    domain->section[m] = (Section){.plane = PLANE_STRAIN, .thickness = 1};
    if (domain->mesh->dimension == 2) PetscCall(ChooseSection(model, &model->material[m], &domain->section[m]));
    if (domain->section[m].plane == PLANE_AXISYMMETRIC) domain->ring = true;
    PetscCall(ChooseIntegration(model, &model->material[m], group[m].index, &domain->section[m]));
  }
  if (domain->ring) PetscCall(CheckRadii(domain, group));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IndexIds(Domain *domain)
{
  const Model *model = domain->model;

  PetscFunctionBegin;
  PetscCall(IdIndexCreate(domain->pool, domain->mesh->nodes, domain->mesh->node_id, &domain->nodes));
  if (ModelIsDeck(model))
    PetscCall(IdIndexCreate(domain->pool, domain->mesh->cells, domain->mesh->cell_id, &domain->cells));
  for (const Step *step = model->step; step < model->step + model->steps + model->inner_steps; step++)
    for (const Support *support = step->support; support < step->support + step->supports; support++)
      for (size_t i = 0; i < support->nodes; i++) domain->keeps_solutions |= support->node[i].frozen;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroySpace(void *memory)
{
  return CofemSpaceDestroy(memory);
}

PetscErrorCode DomainCreate(Pool *pool, Clock *clock, const Model *model, Domain *domain)
{
  PetscFunctionBegin;
  *domain = (Domain){.pool = pool,
                     .clock = clock,
                     .model = model,
                     .keeps_solutions =
                         ModelHasAnalysis(model, PHYSICS_SOLID, PROCEDURE_TRANSIENT) || model->assembly.locks_bolts};
  PetscCall(CofemMeshGetInfo(model->mesh, &domain->mesh));
  PetscCall(ContactsAdjust(pool, model));
  PetscCall(SetSections(domain));
  PetscCall(NoteFolded(domain));
  PetscCall(GroupsOfSteps(pool, model, &domain->groups));
  if (ModelIsDeck(model) || model->assembly.ties || model->assembly.couplings) PetscCall(IndexIds(domain));
  PetscCall(JointsCreate(domain));
  PetscCall(PoolAllocate(pool, sizeof *domain->space, DestroySpace, &domain->space));
  PetscCall(RegionsCreate(pool, model, domain->material, &domain->regions));
  PetscCall(SolverCacheCreate(domain));
  PetscCall(LoadCacheCreate(domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const char *DomainKind(const Domain *domain)
{
  static const char *const names[] = {
      [PLANE_STRAIN] = "plane strain", [PLANE_STRESS] = "plane stress", [PLANE_AXISYMMETRIC] = "axisymmetry"};

  if (domain->mesh->dimension == 3) return "3D";
  for (int m = 1; m < domain->model->materials; m++)
    if (domain->section[m].plane != domain->section[0].plane) return "2D";
  return names[domain->section[0].plane];
}
