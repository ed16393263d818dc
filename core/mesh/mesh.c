/* Creates, sets up and destroys a mesh, and answers queries about it. */
#include "base/star.h"
#include "mesh/build.h"

static PetscErrorCode CreateBare(MPI_Comm comm, const char *source, CofemMesh *mesh)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(mesh));
  PetscCall(PetscCommDuplicate(comm, &(*mesh)->info.comm, NULL));
  PetscCall(PetscStrallocpy(source, &(*mesh)->source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshCreateEmpty(MPI_Comm comm, const char *source, CofemMesh *mesh)
{
  PetscFunctionBegin;
  PetscCall(CreateBare(comm, source, mesh));
  PetscCall(PetscNew(&(*mesh)->input));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshCreateGroups(CofemMesh mesh, PetscInt groups)
{
  PetscFunctionBegin;
  PetscCall(PetscCalloc1(groups, &mesh->group));
  mesh->info.groups = groups;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static MeshGroup *GroupAt(CofemMesh mesh, PetscInt index)
{
  const PetscInt given = mesh->info.groups - mesh->added_groups;

  return index < given ? &mesh->group[index] : mesh->added[index - given];
}

PetscErrorCode MeshNameGroup(CofemMesh mesh, PetscInt group, const char *name, int dimension)
{
  char *copy;

  PetscFunctionBegin;
  PetscCall(PetscStrallocpy(name, &copy));
  GroupAt(mesh, group)->info.name = copy;
  GroupAt(mesh, group)->info.dimension = dimension;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyInput(CofemMesh mesh)
{
  PetscFunctionBegin;
  if (mesh->input) PetscCall(PieceDestroy(&mesh->input->piece));
  PetscCall(PetscFree(mesh->input));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BuildFromInput(CofemMesh mesh, const double *share)
{
  struct MeshInput *input = mesh->input;

  PetscFunctionBegin;
  if (input->kind == INPUT_BOX) PetscCall(BoxCreatePiece(mesh->info.comm, &input->box, share, &input->piece));
  if (!input->ordered) PetscCall(PieceOrder(&input->piece));
  if (input->kind == INPUT_WHOLE) PetscCall(PieceScatter(mesh->info.comm, share, &input->piece));
  PetscCall(MeshBuild(mesh, &input->piece, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The handle stays with the finest mesh: its contents move to a new one, which becomes the parent. */
static PetscErrorCode Refine(CofemMesh mesh)
{
  struct CofemMeshData fine;
  CofemMesh            parent;

  PetscFunctionBegin;
  PetscCall(CreateBare(mesh->info.comm, mesh->source, &parent));
  fine = *parent;
  *parent = *mesh;
  *mesh = fine;
  mesh->parent.mesh = parent;
  mesh->info.dimension = parent->info.dimension;
  PetscCall(MeshCreateGroups(mesh, parent->info.groups));
  for (PetscInt g = 0; g < parent->info.groups; g++)
    PetscCall(MeshNameGroup(mesh, g, parent->group[g].info.name, parent->group[g].info.dimension));
  PetscCall(MeshBuildRefined(mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshSetUp(CofemMesh mesh, const double *share, PetscInt refinements)
{
  Fault          fault = {.source = mesh->source};
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCheck(mesh->input, mesh->info.comm, PETSC_ERR_ARG_WRONGSTATE, "CofemMeshSetUp may be called only once");
  if (refinements < 0) FaultSet(&fault, "the number of refinements is %" PetscInt_FMT "; give 0 or more", refinements);
  else MeshCheckInputSize(mesh, refinements, &fault);
  PetscCall(FaultShare(mesh->info.comm, &fault));
  status = BuildFromInput(mesh, share);
  PetscCall(DestroyInput(mesh));
  PetscCall(status);
  if (refinements) PetscCall(MeshCheckRefinements(mesh, refinements));
  for (PetscInt level = 0; level < refinements; level++) PetscCall(Refine(mesh));
  for (CofemMesh level = mesh; level; level = level->parent.mesh) PetscCall(MeshMarkFolded(level));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshAddGroup(CofemMesh mesh, int dimension, PetscInt members, MeshGroup **result)
{
  char name[32];

  PetscFunctionBegin;
  PetscCall(PetscNew(result));
  MeshGroup *group = *result;
  PetscCall(PetscRealloc((mesh->added_groups + 1) * sizeof(MeshGroup *), &mesh->added));
  mesh->added[mesh->added_groups++] = group;
  PetscCall(PetscSNPrintf(name, sizeof name, "%" PetscInt_FMT, mesh->info.groups));
  PetscCall(MeshNameGroup(mesh, mesh->info.groups++, name, dimension));
  group->members = members;
  PetscCall(PetscMalloc1(members, &group->cell));
  PetscCall(PetscMalloc1(members, &group->mask));
  PetscCall(PetscMalloc1(members, &group->listed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ClearGroup(MeshGroup *group)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(group->info.name));
  PetscCall(PetscFree(group->info.node));
  PetscCall(PetscFree(group->cell));
  PetscCall(PetscFree(group->mask));
  PetscCall(PetscFree(group->listed));
  PetscCall(PetscFree(group->first_point));
  PetscCall(PetscFree(group->point));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemMeshRemoveGroup(CofemMesh mesh, PetscInt group)
{
  PetscFunctionBegin;
  PetscCheck(mesh->added_groups && group == mesh->info.groups - 1, mesh->info.comm, PETSC_ERR_USER_INPUT,
             "only the group that was added last can be removed");
  mesh->info.groups--;
  mesh->added_groups--;
  PetscCall(ClearGroup(mesh->added[mesh->added_groups]));
  PetscCall(PetscFree(mesh->added[mesh->added_groups]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyGroups(CofemMesh mesh)
{
  PetscFunctionBegin;
  for (PetscInt g = 0; g < mesh->info.groups; g++) PetscCall(ClearGroup(GroupAt(mesh, g)));
  for (PetscInt g = 0; g < mesh->added_groups; g++) PetscCall(PetscFree(mesh->added[g]));
  PetscCall(PetscFree(mesh->added));
  PetscCall(PetscFree(mesh->group));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyLevel(CofemMesh mesh)
{
  PetscFunctionBegin;
  PetscCall(DestroyInput(mesh));
  PetscCall(DestroyGroups(mesh));
  PetscCall(PetscFree(mesh->info.coordinates));
  PetscCall(PetscFree(mesh->info.node_id));
  PetscCall(PetscFree(mesh->info.cell_id));
  PetscCall(PetscFree(mesh->shape));
  PetscCall(PetscFree(mesh->integration));
  PetscCall(PetscFree(mesh->start));
  PetscCall(PetscFree(mesh->node));
  PetscCall(PetscFree(mesh->global));
  PetscCall(PetscSFDestroy(&mesh->node_ghosts));
  PetscCall(PetscSFDestroy(&mesh->cell_ghosts));
  PetscCall(PetscFree(mesh->parent.cell));
  PetscCall(PetscFree(mesh->parent.start));
  PetscCall(PetscFree(mesh->parent.node));
  PetscCall(PetscFree(mesh->parent.weight));
  PetscCall(PetscFree(mesh->regions.of_cell));
  PetscCall(PetscFree(mesh->regions.whole_node));
  PetscCall(PetscFree(mesh->bounds.box));
  PetscCall(PetscFree(mesh->wall_gap));
  PetscCall(PetscFree(mesh->source));
  PetscCall(PetscCommDestroy(&mesh->info.comm));
  PetscCall(PetscFree(mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemMeshDestroy(CofemMesh *mesh)
{
  PetscFunctionBegin;
  while (*mesh) {
    CofemMesh parent = (*mesh)->parent.mesh;

    PetscCall(DestroyLevel(*mesh));
    *mesh = parent;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemMeshGetInfo(CofemMesh mesh, const CofemMeshInfo **info)
{
  PetscFunctionBegin;
  PetscCheck(mesh->start, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "call CofemMeshSetUp first");
  *info = &mesh->info;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemMeshGetDimension(CofemMesh mesh, int *dimension)
{
  *dimension = mesh->info.dimension;
  return PETSC_SUCCESS;
}

PetscErrorCode MeshGetGroup(CofemMesh mesh, PetscInt index, const MeshGroup **group)
{
  PetscFunctionBegin;
  PetscCheck(mesh->start, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "call CofemMeshSetUp first");
  PetscCheck(index >= 0 && index < mesh->info.groups, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "there is no group %" PetscInt_FMT " among the mesh's %" PetscInt_FMT, index, mesh->info.groups);
  *group = GroupAt(mesh, index);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemMeshGetGroup(CofemMesh mesh, PetscInt group, const CofemGroupInfo **info)
{
  const MeshGroup *found = NULL;

  PetscFunctionBegin;
  PetscCall(MeshGetGroup(mesh, group, &found));
  *info = &found->info;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemMeshGetCell(CofemMesh mesh, PetscInt cell, CofemShape *shape, int *nodes, const PetscInt **node)
{
  const CofemMeshInfo *info = NULL;

  PetscFunctionBegin;
  PetscCall(CofemMeshGetInfo(mesh, &info));
  PetscCheck(cell >= 0 && cell < info->cells, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "there is no cell %" PetscInt_FMT " among this rank's %" PetscInt_FMT, cell, info->cells);
  if (shape) *shape = mesh->shape[cell];
  if (nodes) *nodes = (int)(mesh->start[cell + 1] - mesh->start[cell]);
  if (node) *node = mesh->node + mesh->start[cell];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Update(PetscSF ghosts, PetscInt owned, size_t bytes, void *values)
{
  return CopyToLeaves(ghosts, bytes, values, values ? (char *)values + bytes * owned : NULL);
}

PetscErrorCode MeshUpdateNodes(CofemMesh mesh, size_t bytes, void *values)
{
  return Update(mesh->node_ghosts, mesh->info.owned_nodes, bytes, values);
}

PetscErrorCode MeshUpdateCells(CofemMesh mesh, size_t bytes, void *values)
{
  return Update(mesh->cell_ghosts, mesh->info.owned_cells, bytes, values);
}

static PetscErrorCode CheckField(CofemMesh mesh, int components)
{
  const CofemMeshInfo *info = NULL;

  PetscFunctionBegin;
  PetscCall(CofemMeshGetInfo(mesh, &info));
  PetscCheck(components >= 1, info->comm, PETSC_ERR_USER_INPUT, "a field has at least 1 component, not %d", components);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemFieldUpdateGhosts(CofemMesh mesh, int components, double *field)
{
  PetscFunctionBegin;
  PetscCall(CheckField(mesh, components));
  PetscCall(MeshUpdateNodes(mesh, components * sizeof *field, field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemCellFieldUpdateGhosts(CofemMesh mesh, int components, double *field)
{
  PetscFunctionBegin;
  PetscCall(CheckField(mesh, components));
  PetscCall(MeshUpdateCells(MeshWhole(mesh), components * sizeof *field, field));
  PetscFunctionReturn(PETSC_SUCCESS);
}
