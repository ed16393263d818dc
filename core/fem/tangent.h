/* The matrix of a form, or of one of its terms, as it is stored: matrix-free elements plus a sparse matrix. */
#ifndef COFEM_TANGENT_H
#define COFEM_TANGENT_H

#include "fem/discretization.h"
#include "fem/restraint.h"

/* At a point, each component of a field has four terms: three derivatives and its value. */
enum { TERMS = 4, VALUE = 3 };

/* Any pointer may be NULL for a part that is zero, on all ranks alike. */
typedef struct {
  Discretization *matrix_free;
  double         *lumped_mass; /* [owned nodes] for a scalar field, the elements' product with a constant */

  BlockMatrix *matrix;    /* its columns are numbered like the mesh's local nodes */
  double      *sums;      /* [owned nodes] blocks: the matrix's product with constant fields, free of cancellation */
  BlockMatrix *interface; /* the owned cells' part of the matrix between interface nodes; see interface.h */

  /* The notes: what the checks of supports and of a solution's accuracy need to know. */
  size_t     restraints;
  Restraint *restraint; /* [restraints] the rigid motions that the owned cells resist */
  double    *modulus;   /* [cells] about the stress per strain, or the conductivity */
  double    *stiffest;  /* [cells] the largest such ratio, as of a nearly incompressible material; or NULL */
  bool       has_mass;  /* a cell on this rank resists every translation, as in a time step */
  bool       general;   /* the tangent is not symmetric */
} Tangent;

/* Gives the tangent a zero matrix that couples the nodes of each element of a group, or of each cell if `group` is
 * NULL. `on_interface` is as from InterfaceFind. */
PetscErrorCode TangentCreateMatrix(CofemMesh mesh, const MeshGroup *group, int components, const bool *on_interface,
                                   Tangent *tangent);
PetscErrorCode TangentZeroMatrix(Tangent *tangent);
/* Local. Leaves the moduli allocated and zero, and forgets the restraints. */
PetscErrorCode TangentClearNotes(CofemMesh mesh, Tangent *tangent);
/* Notes a cell's moduli from the matrix that a law gives at one of its points. */
void TangentNoteCell(int dimension, int components, PetscInt cell, const double *matrix, Tangent *tangent);
/* Adds a multiple of the sparse matrix of `term` to that of `sum`, with its `sums` and `interface`. */
PetscErrorCode TangentAddMatrix(double factor, const Tangent *term, Tangent *sum);
/* Adds the notes and the lumped mass of `term` to those of `sum`. */
PetscErrorCode TangentAddNotes(CofemMesh mesh, const Tangent *term, Tangent *sum);
PetscErrorCode TangentDestroy(Tangent *tangent);

#endif
