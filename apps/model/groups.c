#include "model/groups.h"

const char *const dimension_names[4] = {"points", "curves", "surfaces", "volumes"};

/* Gmsh names and numbers each dimension's groups apart, so a name may fit several. The group with the highest Fit is
 * taken. */
typedef enum { FIT_NONE, FIT_EMPTY, FIT_OTHER_KIND, FIT_FULL } Fit;

static Fit FitOf(const CofemGroupInfo *group, int mesh_dimension, bool want_cells)
{
  if (group->dimension < 0) return FIT_EMPTY;
  return (group->dimension == mesh_dimension) == want_cells ? FIT_FULL : FIT_OTHER_KIND;
}

/* The mesh's groups, sorted by name. */
typedef struct {
  const CofemMeshInfo *mesh;
  Group               *group;
  NameList             names; /* of groups that have elements, for messages */
} Catalogue;

static int CompareGroups(const void *first, const void *second)
{
  const Group *a = first, *b = second;
  const int    order = strcmp(a->info->name, b->info->name);

  return order ? order : (a->index > b->index) - (a->index < b->index);
}

static PetscErrorCode CatalogueCreate(Pool *pool, CofemMesh mesh, Catalogue *all)
{
  PetscFunctionBegin;
  *all = (Catalogue){0};
  PetscCall(CofemMeshGetInfo(mesh, &all->mesh));
  PetscCall(PoolArray(pool, all->mesh->groups, &all->group));
  for (PetscInt g = 0; g < all->mesh->groups; g++) {
    all->group[g].index = g;
    PetscCall(CofemMeshGetGroup(mesh, g, &all->group[g].info));
    if (all->group[g].info->dimension >= 0) NameListAdd(&all->names, all->group[g].info->name);
  }
  qsort(all->group, all->mesh->groups, sizeof *all->group, CompareGroups);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first group whose name does not sort before this one. */
static const Group *Bisect(const Catalogue *all, const char *name)
{
  const Group *low = all->group, *high = low + all->mesh->groups;

  while (low < high) {
    const Group *middle = low + (high - low) / 2;

    if (strcmp(middle->info->name, name) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

static PetscErrorCode FindGroup(const Catalogue *all, Name name, bool want_cells, Group *found)
{
  const Group *end = all->group + all->mesh->groups;
  Fit          best = FIT_NONE;
  bool         ambiguous = false;

  PetscFunctionBegin;
  for (const Group *group = Bisect(all, name.text); group < end && strcmp(group->info->name, name.text) == 0; group++) {
    const Fit fit = FitOf(group->info, all->mesh->dimension, want_cells);

    if (fit >= best) ambiguous = fit == best;
    if (fit > best) *found = *group;
    best = PetscMax(best, fit);
  }
  const char *others =
      all->names.text[0] ? all->names.text : "none: define physical groups, and do not use Mesh.SaveAll with MSH 2.2";
  REQUIRE(best != FIT_NONE, name.place, "the mesh has no group '%s'; it has %s", name.text, others);
  REQUIRE(best != FIT_EMPTY, name.place, "group '%s' is empty; the mesh's groups with elements are %s", name.text,
          others);
  REQUIRE(!ambiguous, name.place, "the mesh has several groups '%s'; give them different names", name.text);
  REQUIRE(best == FIT_FULL || !want_cells, name.place, "a material needs a group of %s, but '%s' is one of %s",
          dimension_names[all->mesh->dimension], name.text, dimension_names[found->info->dimension]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GroupsOfStep(Pool *pool, const Catalogue *all, const Step *step, StepGroups *groups)
{
  PetscFunctionBegin;
  PetscCall(PoolArray(pool, step->supports, &groups->of_support));
  PetscCall(PoolArray(pool, step->loads, &groups->of_load));
  for (int s = 0; s < step->supports; s++) {
    groups->of_support[s].index = COFEM_ALL_CELLS;
    if (!step->support[s].nodes) PetscCall(FindGroup(all, step->support[s].name, false, &groups->of_support[s]));
  }
  for (int l = 0; l < step->loads; l++) {
    const Load *load = &step->load[l];

    groups->of_load[l].index = COFEM_ALL_CELLS;
    if (load->extent == ON_GROUP)
      PetscCall(FindGroup(all, load->group, load->kind == LOAD_SOURCE, &groups->of_load[l]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GroupsOfSteps(Pool *pool, const Model *model, StepGroups **groups)
{
  Catalogue all;

  PetscFunctionBegin;
  PetscCall(CatalogueCreate(pool, model->mesh, &all));
  PetscCall(PoolArray(pool, model->steps + model->inner_steps, groups));
  for (int s = 0; s < model->steps + model->inner_steps; s++)
    PetscCall(GroupsOfStep(pool, &all, &model->step[s], &(*groups)[s]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GroupsOfMaterials(Pool *pool, const Model *model, Group **groups)
{
  Catalogue all;

  PetscFunctionBegin;
  PetscCall(CatalogueCreate(pool, model->mesh, &all));
  PetscCall(PoolArray(pool, model->materials, groups));
  for (int m = 0; m < model->materials; m++) PetscCall(FindGroup(&all, model->material[m].group, true, &(*groups)[m]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GroupOfSurface(Pool *pool, const Model *model, const Surface *surface, GroupNeed need, Group *group)
{
  const Name name = surface->group;
  Catalogue  all;

  PetscFunctionBegin;
  if (surface->sides) {
    PetscCall(CofemMeshAddSides(model->mesh, (PetscInt)surface->sides, surface->side, &group->index));
    PetscFunctionReturn(CofemMeshGetGroup(model->mesh, group->index, &group->info));
  }
  PetscCall(CatalogueCreate(pool, model->mesh, &all));
  PetscCall(FindGroup(&all, name, false, group));
  REQUIRE(need == ANY_GROUP || group->info->dimension == all.mesh->dimension - 1, name.place,
          "this needs a group of %s, but '%s' is one of %s", dimension_names[all.mesh->dimension - 1], name.text,
          dimension_names[group->info->dimension]);
  REQUIRE(need != OUTER_FACES || !group->info->interior, name.place,
          "'%s' has cells on both sides, so the mesh is joined there already; a tie needs parts that are meshed apart",
          name.text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GroupsCheckOwnNames(Pool *pool, const Model *model)
{
  const Assembly *assembly = &model->assembly;
  Catalogue       all;

  PetscFunctionBegin;
  if (ModelIsDeck(model)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CatalogueCreate(pool, model->mesh, &all));
  for (int i = 0; i < assembly->ties + assembly->couplings; i++) {
    const Name   name = i < assembly->ties ? assembly->tie[i].name : assembly->coupling[i - assembly->ties].name;
    const Group *group = Bisect(&all, name.text);

    if (i < assembly->ties && !assembly->tie[i].bolt) continue;
    REQUIRE(group == all.group + all.mesh->groups || strcmp(group->info->name, name.text) != 0, name.place,
            "'%s' has the name of a group of the mesh; give it another", name.text);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AssignMaterials(const Model *model, const CofemMeshInfo *mesh, const Group *groups, int *material)
{
  int64_t taken_id = 0;
  int     first = -1, second = 0;

  PetscFunctionBegin;
  for (int m = 0; m < model->materials && first < 0; m++) {
    for (PetscInt i = 0; i < groups[m].info->cells && first < 0; i++) {
      const PetscInt cell = groups[m].info->cell[i];

      if (material[cell] != m) first = material[cell];
      taken_id = mesh->cell_id[cell];
      material[cell] = second = m;
    }
  }
  PetscCall(RefuseIfAny(first >= 0, model->material[second].group.place,
                        "element %" PRId64 " has two materials, '%s' and '%s'", taken_id,
                        model->material[PetscMax(first, 0)].group.text, model->material[second].group.text));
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
  if (model->materials) PetscCall(AssignMaterials(model, mesh, groups, *material));
  PetscCall(CheckAllAssigned(model, mesh, *material));
  PetscFunctionReturn(PETSC_SUCCESS);
}
