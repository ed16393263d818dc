/* A form is a sum of terms. It gives their residual, their tangent, and a mass. */
#ifndef COFEM_FORM_H
#define COFEM_FORM_H

#include "fem/term.h"
#include "solver/placement/host_operator.h"

/* In a form on a space of several fields, everything but `elements` describes the first field. */
struct CofemFormData {
  CofemMesh mesh;
  int       components;
  Halo      nodes; /* the mesh's local nodes */
  FormTerm *terms;
  CofemForm mass;  /* a form of linear terms, or NULL */
  double    shift; /* the multiple of the mass that the tangent has */

  Tangent      tangent; /* the sum of the terms' tangents; it borrows each array from a term or from `summed` */
  Tangent      summed;  /* owns the parts of `tangent` that are not a single term's */
  HostOperator op;      /* applies the tangent */
  bool         broken;  /* the last assembly has failed half way */
  int64_t      version; /* grows whenever the tangent changes */
  int64_t      layout;  /* grows whenever the tangent's storage or pattern changes */

  struct ElementForm *elements; /* the remaining blocks of a form of element matrices, or NULL */
};

/* Appends a copy of `given`, in which only the kind, the group and the law need be set. */
PetscErrorCode FormAppendTerm(CofemForm form, FormTerm given, FormTerm **term);
/* Sums the terms' tangents into the form's. `reshaped` says that their storage or patterns have changed, and not only
 * their values. */
PetscErrorCode FormSumTerms(CofemForm form, bool reshaped);
/* Removes a term, and sums the others. */
PetscErrorCode FormRemoveTerm(CofemForm form, FormTerm *term);
/* Gives a term the tangent of its law at u, where NULL is zero. `reshaped` tells whether the term's storage has
 * changed. The caller must then call FormSumTerms. */
PetscErrorCode FormEvaluateTerm(CofemForm form, FormTerm *term, const double *u, bool *reshaped);
/* Appends a term with its tangent at u, and sums the terms. After an error in the input, the form is as it was. */
PetscErrorCode FormAddTerm(CofemForm form, FormTerm given, const double *u);
/* Adds a term's residual at u, which is needed at all local nodes, to the owned nodes of a field. `work` is another. */
PetscErrorCode FormAddResidual(CofemForm form, FormTerm *term, const double *u, double *work, double *residual);
/* Whether some cells have an assumed strain or a rule of their own. Matrix-free elements take each point by itself,
 * with one rule for all cells of a shape, and so cannot serve then. */
PetscErrorCode FormNeedsMatrix(CofemForm form, bool *needs);
/* Raises an error if the form's last assembly has failed. */
PetscErrorCode FormCheck(CofemForm form);
/* The whole tangent as a new matrix, whose columns are numbered like form->nodes. */
PetscErrorCode FormAssemble(CofemForm form, BlockMatrix **matrix);
/* Multiplies the tangent by a rigid motion of the owned nodes. Parts that cannot resist such a motion are skipped, so
 * that they add no rounding. */
PetscErrorCode FormApplyToRigid(CofemForm form, const double *motion, double *force);

/* In mass.c. Raises an error if the form has no mass. */
PetscErrorCode FormCheckMass(CofemForm form);
/* In mass.c. A shift that holds a free body about as firmly as a support would. It is not far from the lowest
 * eigenvalues of most parts. */
PetscErrorCode FormFindSmallShift(CofemForm form, double *shift);

/* In hourglass.c. Whether reduced integration may leave hourglass modes: motions without strain that are not rigid. It
 * goes by how the cells are joined, so supports, or cells that are not parallelepipeds, may yet remove them. */
PetscErrorCode FormMayHourglass(CofemForm form, bool *may);
/* In hourglass.c. Refuses a solution of which hourglass modes are a marked part. */
PetscErrorCode FormRefuseHourglass(CofemForm form, const double *u);

#endif
