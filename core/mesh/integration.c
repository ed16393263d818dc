/* Marks the cells that do not take the full rule as it is. The parents of a refined mesh keep their full rules where
 * they can: a coarser mesh might not hold the modes that fewer points miss. */
#include "mesh/cell.h"

static PetscErrorCode Mark(CofemMesh mesh, PetscInt cell, int bits)
{
  PetscFunctionBegin;
  if (!mesh->integration) PetscCall(PetscCalloc1(mesh->info.cells, &mesh->integration));
  mesh->integration[cell] |= (uint8_t)bits;
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef bool CellTest(CofemMesh mesh, PetscInt cell);

/* Marks those of a group's cells that pass the test. `what` ends the error message for a group that has no cells. */
static PetscErrorCode MarkGroup(CofemMesh mesh, PetscInt group, CellTest *applies, int bits, const char *what)
{
  const CofemMeshInfo  *info = NULL;
  const CofemGroupInfo *cells = NULL;

  PetscFunctionBegin;
  PetscCall(CofemMeshGetInfo(mesh, &info));
  if (group != COFEM_ALL_CELLS) PetscCall(CofemMeshGetGroup(mesh, group, &cells));
  PetscCheck(!cells || cells->dimension < 0 || cells->dimension == info->dimension, info->comm, PETSC_ERR_USER_INPUT,
             "group %s has no cells, whose %s", cells->name, what);
  for (PetscInt k = 0; k < (cells ? cells->cells : info->cells); k++) {
    const PetscInt cell = cells ? cells->cell[k] : k;

    if (applies(mesh, cell)) PetscCall(Mark(mesh, cell, bits));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsReducible(CofemMesh mesh, PetscInt cell)
{
  return QuadratureIsReducible(mesh->shape[cell]);
}

PetscErrorCode CofemMeshReduceIntegration(CofemMesh mesh, PetscInt group)
{
  return MarkGroup(mesh, group, IsReducible, INTEGRATION_REDUCED, "integration could be reduced");
}

static bool IsMultilinear(CofemMesh mesh, PetscInt cell)
{
  return mesh->shape[cell] == COFEM_QUAD4 || mesh->shape[cell] == COFEM_HEX8;
}

PetscErrorCode CofemMeshAverageDilatation(CofemMesh mesh, PetscInt group)
{
  return MarkGroup(mesh, group, IsMultilinear, INTEGRATION_MEAN_DILATATION, "dilatation could be averaged");
}

PetscErrorCode CofemMeshAverageStrain(CofemMesh mesh, PetscInt group)
{
  return MarkGroup(mesh, group, IsMultilinear, INTEGRATION_MEAN_STRAIN, "strain could be averaged");
}

PetscErrorCode CofemMeshAddIncompatibleModes(CofemMesh mesh, PetscInt group, CofemPointFunction *f, void *context)
{
  mesh->condensing.f = f;
  mesh->condensing.context = context;
  return MarkGroup(mesh, group, IsMultilinear, INTEGRATION_INCOMPATIBLE, "strains could have more modes");
}

/* Whether the middle node of a 2D cell's edge is off its place by more than rounded coordinates explain. */
static bool HasCurvedEdge(CofemMesh mesh, PetscInt index)
{
  const int corners = ShapeGet(mesh->shape[index])->corners;
  Cell      cell;

  CellGet(mesh, index, NULL, &cell);
  for (int i = 0; i < corners && cell.nodes > corners; i++) {
    const double *a = cell.x[i], *b = cell.x[(i + 1) % corners], *middle = cell.x[corners + i];

    if (hypot(middle[0] - (a[0] + b[0]) / 2, middle[1] - (a[1] + b[1]) / 2) > 1e-4 * hypot(b[0] - a[0], b[1] - a[1]))
      return true;
  }
  return false;
}

static bool IsFolded(CofemMesh mesh, PetscInt cell)
{
  return MeshIntegration(mesh, cell) & INTEGRATION_FOLDED;
}

static bool IsAnyCell(PETSC_UNUSED CofemMesh mesh, PETSC_UNUSED PetscInt cell)
{
  return true;
}

PetscErrorCode CofemMeshSetAxisymmetric(CofemMesh mesh, PetscInt group)
{
  const char *const what = "section could be turned about y";

  PetscFunctionBegin;
  PetscCheck(mesh->info.dimension == 2, mesh->info.comm, PETSC_ERR_USER_INPUT, "only a 2D mesh can be axisymmetric");
  PetscCall(MarkGroup(mesh, group, IsAnyCell, INTEGRATION_AXISYMMETRIC, what));
  PetscCall(MarkGroup(mesh, group, HasCurvedEdge, INTEGRATION_CURVED_AXISYMMETRIC, what));
  PetscCall(MarkGroup(mesh, group, IsFolded, INTEGRATION_CORRECTED, what));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshHasIntegration(CofemMesh mesh, int bits, bool *any)
{
  PetscFunctionBegin;
  *any = false;
  for (PetscInt cell = 0; mesh->integration && cell < mesh->info.cells; cell++)
    *any |= MeshIntegration(mesh, cell) & bits;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, any, 1, MPI_C_BOOL, MPI_LOR, mesh->info.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshMarkFolded(CofemMesh mesh)
{
  CofemMeshInfo *info = &mesh->info;
  JacobianRules *rules;

  PetscFunctionBegin;
  PetscCall(PetscNew(&rules));
  info->folded_cells = 0;
  info->folded_id = INT64_MAX;
  for (PetscInt c = 0; c < info->cells; c++) {
    Cell cell;

    if (!ShapeMayFold(mesh->shape[c])) continue;
    CellGet(mesh, c, NULL, &cell);
    if (!CellIsFolded(&cell, rules)) continue;
    PetscCall(Mark(mesh, c, INTEGRATION_FOLDED));
    info->folded_cells += c < info->owned_cells;
    info->folded_id = PetscMin(info->folded_id, info->cell_id[c]);
  }
  PetscCall(PetscFree(rules));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &info->folded_cells, 1, MPI_INT64_T, MPI_SUM, info->comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &info->folded_id, 1, MPI_INT64_T, MPI_MIN, info->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshCorrectFolded(CofemMesh mesh)
{
  return MarkGroup(mesh, COFEM_ALL_CELLS, IsFolded, INTEGRATION_CORRECTED, "rule could be corrected");
}
