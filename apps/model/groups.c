#include "model/groups.h"

const char *const dimension_names[4] = {"points", "curves", "surfaces", "volumes"};

/* Gmsh names and numbers each dimension's groups apart, so a name may fit several. The best rank wins. */
typedef enum { FIT_NONE, FIT_EMPTY, FIT_OTHER_KIND, FIT_FULL } Fit;

static Fit FitOf(const CofemGroupInfo *group, const char *name, int mesh_dimension, bool want_cells)
{
  if (strcmp(group->name, name) != 0) return FIT_NONE;
  if (group->dimension < 0) return FIT_EMPTY;
  return (group->dimension == mesh_dimension) == want_cells ? FIT_FULL : FIT_OTHER_KIND;
}

static PetscErrorCode FindGroup(CofemMesh mesh, Name name, bool want_cells, Group *found)
{
  const CofemMeshInfo *info;
  NameList             all = {0};
  Fit                  best = FIT_NONE;
  bool                 ambiguous = false;

  PetscFunctionBegin;
  PetscCall(CofemMeshGetInfo(mesh, &info));
  for (PetscInt g = 0; g < info->groups; g++) {
    const CofemGroupInfo *group;

    PetscCall(CofemMeshGetGroup(mesh, g, &group));
    if (group->dimension >= 0) NameListAdd(&all, group->name);
    const Fit fit = FitOf(group, name.text, info->dimension, want_cells);
    if (fit >= best) ambiguous = fit == best;
    if (fit > best) *found = (Group){g, group};
    best = PetscMax(best, fit);
  }
  const char *others =
      all.text[0] ? all.text : "none: define physical groups, and do not use Mesh.SaveAll with MSH 2.2";
  REQUIRE(best != FIT_NONE, name.place, "the mesh has no group '%s'; it has %s", name.text, others);
  REQUIRE(best != FIT_EMPTY, name.place, "group '%s' is empty; the mesh's groups with elements are %s", name.text,
          others);
  REQUIRE(!ambiguous, name.place, "the mesh has several groups '%s'; give them different names", name.text);
  REQUIRE(best == FIT_FULL || !want_cells, name.place, "a material needs a group of %s, but '%s' is one of %s",
          dimension_names[info->dimension], name.text, dimension_names[found->info->dimension]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GroupsOfBoundaries(Pool *pool, const Model *model, const Step *step, Group **groups)
{
  PetscFunctionBegin;
  PetscCall(PoolArray(pool, step->boundaries, groups));
  for (int b = 0; b < step->boundaries; b++)
    PetscCall(FindGroup(model->mesh, step->boundary[b].group, false, &(*groups)[b]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GroupsOfMaterials(Pool *pool, const Model *model, Group **groups)
{
  PetscFunctionBegin;
  PetscCall(PoolArray(pool, model->materials, groups));
  for (int m = 0; m < model->materials; m++)
    PetscCall(FindGroup(model->mesh, model->material[m].group, true, &(*groups)[m]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AssignMaterial(const Model *model, const CofemMeshInfo *mesh, int m, Group group, int *material)
{
  const Name name = model->material[m].group;
  int64_t    taken_id = 0;
  int        other = m;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < group.info->cells && other == m; i++) {
    const PetscInt cell = group.info->cell[i];

    if (material[cell] >= 0) other = material[cell];
    taken_id = mesh->cell_id[cell];
    material[cell] = m;
  }
  PetscCall(RefuseIfAny(other != m, name.place, "element %" PRId64 " has two materials, '%s' and '%s'", taken_id,
                        model->material[other].group.text, name.text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckAllAssigned(const Model *model, const CofemMeshInfo *mesh, const int *material)
{
  NameList groups = {0};
  PetscInt bare = 0;

  PetscFunctionBegin;
  while (bare < mesh->cells && material[bare] >= 0) bare++;
  for (PetscInt g = 0; g < mesh->groups && bare < mesh->cells; g++) {
    const CofemGroupInfo *group;

    PetscCall(CofemMeshGetGroup(model->mesh, g, &group));
    for (PetscInt i = 0; i < group->cells; i++)
      if (group->cell[i] == bare) NameListAdd(&groups, group->name);
  }
  PetscCall(RefuseIfAny(bare < mesh->cells, (Place){model->path, 0}, "element %" PRId64 " has no material; it is in %s",
                        bare < mesh->cells ? mesh->cell_id[bare] : 0, groups.text[0] ? groups.text : "no group"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MaterialsOfCells(Pool *pool, const Model *model, const Group *groups, int **material)
{
  const CofemMeshInfo *mesh;

  PetscFunctionBegin;
  PetscCall(CofemMeshGetInfo(model->mesh, &mesh));
  PetscCall(PoolArray(pool, mesh->cells, material));
  for (PetscInt cell = 0; cell < mesh->cells; cell++) (*material)[cell] = -1;
  for (int m = 0; m < model->materials; m++) PetscCall(AssignMaterial(model, mesh, m, groups[m], *material));
  PetscCall(CheckAllAssigned(model, mesh, *material));
  PetscFunctionReturn(PETSC_SUCCESS);
}
