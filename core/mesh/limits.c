/* Refuses meshes whose counts would not fit PetscInt, or take too long. Counts are doubles here, which cannot wrap
 * around. */
#include "mesh/build.h"

/* Nodes per cell far from the boundary of a mesh that was refined often. The boundary only adds to them. */
static const double node_density[SHAPE_COUNT] = {
    [COFEM_TRI3] = 1. / 2, [COFEM_TRI6] = 2,       [COFEM_QUAD4] = 1,   [COFEM_QUAD8] = 3, [COFEM_QUAD9] = 4,
    [COFEM_TET4] = 1. / 6, [COFEM_TET10] = 4. / 3, [COFEM_HEX8] = 1,    [COFEM_HEX20] = 4, [COFEM_HEX27] = 8,
    [COFEM_WEDGE6] = .5,   [COFEM_WEDGE15] = 2.5,  [COFEM_WEDGE18] = 4,
};

void MeshCheckSize(double nodes, double entries, Fault *fault)
{
  /* Refinement tags a new node with a pair of its parent's nodes, in 63 bits. */
  const double most_nodes = PetscMin((double)PETSC_MAX_INT, 3e9), most_entries = (double)(PetscInt)PIECE_MAX_ENTRIES;

  if (nodes > most_nodes)
    FaultSet(fault,
             "the mesh would have at least %.3g nodes, too many for %d-bit indices, which allow %.0f; use fewer "
             "cells or refinements",
             nodes, (int)(8 * sizeof(PetscInt)), most_nodes);
  if (entries > most_entries)
    FaultSet(fault,
             "one rank's cells would list %.3g nodes, too many for %d-bit indices, which allow %.0f; use more "
             "ranks, or fewer cells or refinements",
             entries, (int)(8 * sizeof(PetscInt)), most_entries);
}

void MeshCheckInputSize(CofemMesh mesh, PetscInt refinements, Fault *fault)
{
  const double children = ldexp(1, mesh->info.dimension * (int)PetscMin(refinements, 64));
  double       nodes = 0, entries = 0;
  PetscMPIInt  ranks;

  MPI_Comm_size(mesh->info.comm, &ranks);
  for (int shape = 0; shape < SHAPE_COUNT; shape++) {
    nodes += children * mesh->input->cells[shape] * node_density[shape];
    entries += children * mesh->input->cells[shape] * ShapeGet(shape)->nodes;
  }
  MeshCheckSize(nodes, entries / ranks, fault);
}

/* Searches among the elements at a node take the square of their number. */
PetscErrorCode MeshCheckValence(const CofemMeshArrays *arrays, Fault *fault)
{
  enum { MAX_VALENCE = 10000 };
  const PetscInt *node = arrays->connectivity;
  int            *valence;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(arrays->nodes, &valence));
  for (PetscInt e = 0; e < arrays->elements; e++)
    for (int i = ShapeGet(arrays->shape[e])->nodes; i > 0; i--, node++)
      if (valence[*node]++ == MAX_VALENCE)
        FaultSet(fault, "more than %d elements meet at node %" PRId64 ", which is the limit", MAX_VALENCE,
                 NodeId(arrays, *node));
  PetscCall(PetscFree(valence));
  PetscFunctionReturn(PETSC_SUCCESS);
}
