/* Finds cells whose reduced integration leaves them a motion without strain that their neighbours do not resist. */
#include "fem/form.h"
#include "mesh/neighbours.h"

/* A side lies across the reference direction in which its corners agree. A wedge's slanted side has none. */
enum { ACROSS_X = 1, ACROSS_Y = 2, ACROSS_Z = 4, SLANTED = 8 };

/* A cell is stable if it has neighbours in `needed` of these directions. A quad8's mode bulges all its edges, and a
 * wedge6's twists all its quadrilaterals. A hex20 has the quad8's mode in each cross-section, which a row passes on. */
static const struct {
  int directions, needed;
} stable[SHAPE_COUNT] = {
    [COFEM_QUAD8] = {ACROSS_X | ACROSS_Y, 1},
    [COFEM_WEDGE6] = {ACROSS_X | ACROSS_Y | SLANTED, 1},
    [COFEM_HEX20] = {ACROSS_X | ACROSS_Y | ACROSS_Z, 2},
};

static bool HasModes(CofemMesh mesh, PetscInt cell)
{
  return MeshIsReduced(mesh, cell) && stable[mesh->shape[cell]].needed;
}

static int DirectionOf(CofemMesh mesh, PetscInt cell, PetscInt neighbour)
{
  const Shape    *shape = ShapeGet(mesh->shape[cell]);
  const int       corners = ShapeGet(mesh->shape[neighbour])->corners;
  const PetscInt *node = mesh->node + mesh->start[cell], *other = mesh->node + mesh->start[neighbour];
  const double   *first = NULL;
  int             agree = (1 << shape->dimension) - 1;

  for (int i = 0; i < shape->corners; i++) {
    for (int j = 0; j < corners; j++) {
      if (node[i] != other[j]) continue;
      if (!first) first = shape->reference[i];
      for (int d = 0; d < 3; d++) agree &= ~((shape->reference[i][d] != first[d]) << d);
    }
  }
  return agree ? agree : SLANTED;
}

/* Of owned cells. Two neighbours may be together only on a third rank, which owns the nodes between them. */
static PetscErrorCode FindDirections(CofemMesh mesh, int *directions)
{
  const CofemMeshInfo *info = &mesh->info;
  PetscInt             pairs;
  Pair                *pair;

  PetscFunctionBegin;
  PetscCall(NeighboursFind((CellList){info->nodes, info->cells, mesh->shape, mesh->start, mesh->node}, &pairs, &pair));
  for (PetscInt k = 0; k < pairs; k++) {
    if (HasModes(mesh, pair[k].i)) directions[pair[k].i] |= DirectionOf(mesh, pair[k].i, pair[k].j);
    if (HasModes(mesh, pair[k].j)) directions[pair[k].j] |= DirectionOf(mesh, pair[k].j, pair[k].i);
  }
  PetscCall(PetscFree(pair));
  PetscCall(PetscSFReduceBegin(mesh->cell_copies, MPI_INT, directions + info->owned_cells, directions, MPI_BOR));
  PetscCall(PetscSFReduceEnd(mesh->cell_copies, MPI_INT, directions + info->owned_cells, directions, MPI_BOR));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormMayHourglass(CofemForm form, bool *may)
{
  CofemMesh mesh = form->mesh;
  bool      any = false;
  int      *directions;

  PetscFunctionBegin;
  *may = false;
  for (PetscInt cell = 0; cell < mesh->info.owned_cells && form->components > 1; cell++) any |= HasModes(mesh, cell);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_C_BOOL, MPI_LOR, mesh->info.comm));
  if (!any) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc1(mesh->info.cells + 1, &directions));
  PetscCall(FindDirections(mesh, directions));
  for (PetscInt cell = 0; cell < mesh->info.owned_cells; cell++) {
    const int found = __builtin_popcount(directions[cell] & stable[mesh->shape[cell]].directions);

    *may |= HasModes(mesh, cell) && found < stable[mesh->shape[cell]].needed;
  }
  PetscCall(PetscFree(directions));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, may, 1, MPI_C_BOOL, MPI_LOR, mesh->info.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
