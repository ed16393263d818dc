#include "fem/tangent.h"

#include "fem/interface.h"

PetscErrorCode TangentCreateMatrix(CofemMesh mesh, const MeshGroup *group, int components, const bool *on_interface,
                                   Tangent *tangent)
{
  const PetscInt count = group ? group->members : mesh->info.cells;
  PetscInt      *start = mesh->start, *node = mesh->node;
  Halo           nodes;

  PetscFunctionBegin;
  if (group) {
    PetscCall(PetscCalloc1(count + 1, &start));
    for (PetscInt e = 0; e < count; e++) start[e + 1] = start[e] + __builtin_popcount(group->mask[e]);
    PetscCall(PetscMalloc1(start[count], &node));
    for (PetscInt e = 0; e < count; e++)
      NodesOfMask(mesh->node + mesh->start[group->cell[e]], group->mask[e], node + start[e]);
  }
  PetscCall(NodeHaloCreate(mesh, &nodes));
  PetscCall(BlockMatrixCreateOfCliques(&nodes, components, count, start, node, &tangent->matrix));
  PetscCall(PetscCalloc1((size_t)nodes.owned * components * components + 1, &tangent->sums));
  PetscCall(HaloDestroy(&nodes));
  PetscCall(InterfaceCreateMatrix(mesh, on_interface, components, count, group ? group->cell : NULL, start, node,
                                  &tangent->interface));
  if (!group) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFree(start));
  PetscCall(PetscFree(node));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TangentZeroMatrix(Tangent *tangent)
{
  const BlockMatrix *a = tangent->matrix;

  PetscFunctionBegin;
  PetscCall(BlockMatrixZero(tangent->matrix));
  if (tangent->interface) PetscCall(BlockMatrixZero(tangent->interface));
  PetscCall(PetscArrayzero(tangent->sums, (size_t)a->rows * a->height * a->width));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TangentClearNotes(CofemMesh mesh, Tangent *tangent)
{
  const PetscInt cells = mesh->info.cells;

  PetscFunctionBegin;
  if (!tangent->modulus) PetscCall(PetscMalloc1(cells + 1, &tangent->modulus));
  if (!tangent->stiffest) PetscCall(PetscMalloc1(cells + 1, &tangent->stiffest));
  PetscCall(PetscArrayzero(tangent->modulus, cells));
  PetscCall(PetscArrayzero(tangent->stiffest, cells));
  PetscCall(PetscFree(tangent->restraint));
  tangent->restraints = 0;
  tangent->has_mass = false;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The modulus is twice the mean shear modulus, or the mean conductivity. */
void TangentNoteCell(int dimension, int components, PetscInt cell, const double *matrix, Tangent *tangent)
{
  const int rows = TERMS * components;
  double    sum = 0, largest = 0;

  for (int c = 0; c < components; c++)
    for (int i = 0; i < dimension; i++) {
      const double diagonal = matrix[(TERMS * c + i) * (rows + 1)];

      if (components == 1 || i != c) sum += diagonal;
      largest = PetscMax(largest, diagonal);
    }
  tangent->stiffest[cell] += largest;
  tangent->modulus[cell] += sum / (components == 2 ? 1 : dimension);
  if (matrix[rows * rows - 1] > 0) tangent->has_mass = true;
}

static PetscErrorCode AddArray(size_t count, double factor, const double *term, double **sum)
{
  PetscFunctionBegin;
  if (!term) PetscFunctionReturn(PETSC_SUCCESS);
  if (!*sum) PetscCall(PetscCalloc1(count + 1, sum));
  for (size_t k = 0; k < count; k++) (*sum)[k] += factor * term[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TangentAddMatrix(double factor, const Tangent *term, Tangent *sum)
{
  const BlockMatrix *a = term->matrix;
  const bool         interfaced = !sum->matrix || sum->interface; /* a contact or a lumped mass has no such part */

  PetscFunctionBegin;
  if (!a) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BlockMatrixAdd(&sum->matrix, factor, a));
  if (term->interface && interfaced) PetscCall(BlockMatrixAdd(&sum->interface, factor, term->interface));
  else PetscCall(BlockMatrixDestroy(&sum->interface));
  PetscCall(AddArray((size_t)a->rows * a->height * a->width, factor, term->sums, &sum->sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TangentAddNotes(CofemMesh mesh, const Tangent *term, Tangent *sum)
{
  PetscFunctionBegin;
  PetscCall(AddArray((size_t)mesh->info.owned_nodes, 1, term->lumped_mass, &sum->lumped_mass));
  PetscCall(AddArray((size_t)mesh->info.cells, 1, term->modulus, &sum->modulus));
  PetscCall(AddArray((size_t)mesh->info.cells, 1, term->stiffest, &sum->stiffest));
  sum->has_mass |= term->has_mass;
  sum->general |= term->general;
  if (!term->restraints) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscRealloc((sum->restraints + term->restraints) * sizeof *sum->restraint, &sum->restraint));
  PetscCall(PetscArraycpy(sum->restraint + sum->restraints, term->restraint, term->restraints));
  sum->restraints += term->restraints;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TangentDestroy(Tangent *tangent)
{
  PetscFunctionBegin;
  PetscCall(DiscretizationDestroy(&tangent->matrix_free));
  PetscCall(PetscFree(tangent->lumped_mass));
  PetscCall(BlockMatrixDestroy(&tangent->matrix));
  PetscCall(PetscFree(tangent->sums));
  PetscCall(BlockMatrixDestroy(&tangent->interface));
  PetscCall(PetscFree(tangent->restraint));
  PetscCall(PetscFree(tangent->modulus));
  PetscCall(PetscFree(tangent->stiffest));
  *tangent = (Tangent){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
