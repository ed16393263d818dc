#include "analysis/plausibility.h"

#include "base/notes.h"

/* The nodes of a deck's ties count as merged. A case file's ties are on groups, whose nodes are not known yet. */
static PetscErrorCode Inspect(const Model *model, int refinements, CofemMeshFindings *found)
{
  const size_t     nodes = ModelIsDeck(model) ? model->output->tied_nodes : 0;
  CofemConstraints sets[PHYSICS_COUNT + 1];
  const PetscInt   start[] = {0, (PetscInt)nodes};
  CofemTerm       *term;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(nodes + 1, &term));
  for (size_t i = 0; i < nodes; i++) term[i] = (CofemTerm){model->output->tied_node[i], 0, 1};
  memcpy(sets, model->constraints, sizeof model->constraints);
  sets[PHYSICS_COUNT] = (CofemConstraints){.equations = 1, .start = start, .term = term};
  PetscCall(CofemMeshInspect(model->mesh, refinements, PHYSICS_COUNT + 1, sets, found));
  PetscCall(PetscFree(term));
  if ((model->assembly.ties || model->assembly.contacts) && !ModelIsDeck(model)) found->unmerged_nodes.count = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NoteMeshFindings(const Model *model, int refinements)
{
  const Place       file = {model->mesh_path ? model->mesh_path : model->path, 0};
  CofemMeshFindings found = {0};

  PetscFunctionBegin;
  PetscCall(Inspect(model, refinements, &found));
  const CofemMeshFinding twice = found.duplicate_cells, loose = found.unmerged_nodes, facets = found.facet_nodes;

  PetscCall(NoteIfAny(twice.count, file,
                      "elements %" PRId64 " and %" PRId64 " are duplicates on the same nodes, so their material counts "
                      "twice (%" PRId64 " duplicate%s in all); delete one of each pair",
                      twice.id, twice.other_id, twice.count, twice.count == 1 ? "" : "s"));
  PetscCall(NoteIfAny(loose.count, file,
                      "parts of the mesh touch or overlap but are not joined: node %" PRId64 " at (%g, %g, %g) is "
                      "coincident with a cell that does not have it (%" PRId64 " such node%s found). Nothing passes "
                      "between them; unless that is a crack or a gap, %s",
                      loose.id, loose.x[0], loose.x[1], loose.x[2], loose.count, loose.count == 1 ? "" : "s",
                      ModelIsDeck(model) ? "merge their nodes, or join them with *TIE"
                                         : "merge them in Gmsh with BooleanFragments or Coherence, or give 'ties'"));
  PetscCall(NoteIfAny(found.periodic, file,
                      "the $Periodic section is ignored: it only makes the meshes of two boundaries match, and these "
                      "are not tied to each other"));
  PetscCall(NoteIfAny(facets.count, file,
                      "refinement keeps the flat facets of a curved surface, as at node %" PRId64 " at (%g, %g, %g), "
                      "so stresses and fluxes at their corners grow with every level; mesh with curved quadratic "
                      "cells (gmsh -order 2), or more finely in Gmsh",
                      facets.id, facets.x[0], facets.x[1], facets.x[2]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FieldExtent(const CofemMeshInfo *mesh, const double *field, double *extent)
{
  double most[2][3] = {{-INFINITY, -INFINITY, -INFINITY},
                       {-INFINITY, -INFINITY, -INFINITY}}; /* the largest of the field, and of its negative */

  PetscFunctionBegin;
  for (size_t node = 0; node < (size_t)mesh->owned_nodes; node++)
    for (int d = 0; d < 3; d++) {
      most[0][d] = PetscMax(most[0][d], field[3 * node + d]);
      most[1][d] = PetscMax(most[1][d], -field[3 * node + d]);
    }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, most, 6, MPI_DOUBLE, MPI_MAX, mesh->comm));
  *extent = 0;
  for (int d = 0; d < 3; d++) *extent = hypot(*extent, most[0][d] + most[1][d]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only differences count: a shift of the whole model is exact in linear theory. */
PetscErrorCode NoteLargeDisplacements(const Model *model, const Result *result, bool *noted)
{
  const CofemMeshInfo *mesh;
  double               size = 0, moved = 0;
  char                 step[32] = "";

  PetscFunctionBegin;
  if (*noted || model->step[result->step].physics != PHYSICS_SOLID || model->step[result->step].large ||
      result->spectrum)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CofemMeshGetInfo(model->mesh, &mesh));
  PetscCall(FieldExtent(mesh, mesh->coordinates, &size));
  PetscCall(FieldExtent(mesh, result->quantities.nodal[QUANTITY_U], &moved));
  if (model->steps > 1) snprintf(step, sizeof step, " of step %d", result->step + 1);
  *noted = moved > size;
  PetscCall(NoteIfAny(*noted, NOWHERE,
                      "the displacements%s span %.3g, more than the model's size of %.3g, but linear theory needs them "
                      "to be small; check the units of the moduli and the loads, and the supports",
                      step, moved, size));
  PetscFunctionReturn(PETSC_SUCCESS);
}
