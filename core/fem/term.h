/* A term of a form: the integral of a law over a group. It keeps the law's state, and its tangent. */
#ifndef COFEM_TERM_H
#define COFEM_TERM_H

#include "fem/assumed_strain.h"
#include "fem/point_tangent.h"

typedef enum {
  TERM_ISOTROPIC, /* linear, with constants for each cell that can be set again */
  TERM_LINEAR,    /* the law was called once and is not kept; the residual is the tangent times the field */
  TERM_LAW,
  TERM_OBJECT,   /* a solid or a contact, which has a TermType */
  TERM_ELEMENTS, /* the first field's block of a form of element matrices */
  TERM_SHIFT     /* a multiple of the mass, which is in the tangent but not in the residual */
} TermKind;

typedef struct FormTerm FormTerm;

/* Fields are at all local nodes here, and NULL for zero. */
typedef struct {
  PetscErrorCode (*add_residual)(FormTerm *term, const double *u, double *residual);
  PetscErrorCode (*commit)(FormTerm *term, const double *u);
  /* Either this gives the whole tangent, as FormEvaluateTerm does, */
  PetscErrorCode (*assemble)(FormTerm *term, const double *u, bool *reshaped);
  /* or these give that of the cell which the integral has entered, and return what is wrong with it, or NULL. The first
   * fills in each point's tangent, and the inverse and the determinant of its Jacobian matrix. The second gives a
   * matrix with a row for each node and component in turn. */
  const char *(*sample)(FormTerm *term, Integral *integral, const double *u, PointTangent *at, Jacobian *inverse,
                        double *determinant);
  const char *(*cell_matrix)(FormTerm *term, Integral *integral, const double *u, const double **matrix);
} TermType;

/* The sizes of the forces with which elements act on their nodes. */
typedef struct {
  double sum, count;
} GrossForce;

struct FormTerm {
  TermKind  kind;
  CofemMesh mesh;
  PetscInt  group;
  int       components;
  CofemLaw  law;
  bool      of_modes;    /* of a mass: it has only what incompatible modes add to the law's matrix */
  Purpose   mass_rule;   /* of a mass */
  size_t   *first_point; /* [elements + 1] the index of each element's first point; NULL if the law has no state */
  double   *state;       /* [points][law.states] */
  unsigned  storage;     /* the STORE_ bits that its tangents have needed so far, on any rank */
  Tangent   tangent;
  const TermType *type; /* and its object, of a TERM_OBJECT */
  void           *object;
  bool            large;      /* its strain is */
  bool            linear;     /* its tangent did not depend on the field when it was last evaluated */
  double          stiffening; /* if positive, the tangent is made definite, and gains this share of the shear modulus */
  double         *residual;   /* if not NULL, a solid adds to it while its tangent is evaluated, and counts the cells */
  PetscInt        visits;
  bool            current; /* its tangent is that of the last residual */
  GrossForce      gross;   /* on this rank, in the last residual */
  FormTerm       *next;
};

static inline bool TermIsNonlinear(const FormTerm *term)
{
  return term->kind == TERM_LAW || term->kind == TERM_OBJECT;
}

/* The evaluation of a term's law at one point after another. */
typedef struct {
  const FormTerm *term;
  const double   *u; /* the field at all local nodes; NULL for zero */
  CofemLawPoint   point;
  GrossForce      gross;
  double          terms[TERMS * 3], residual[TERMS * 3], gradient[3 * 3];
} LawWalk;

/* In law.c. All are local. */
PetscErrorCode LawWalkCreate(const FormTerm *term, const double *u, LawWalk *walk);
PetscErrorCode LawWalkDestroy(LawWalk *walk);
/* Calls the law at point q of the element that the integral is visiting. `assumed` is NULL unless the element has
 * an assumed strain. `tangent` is NULL unless the tangent is wanted. */
void           LawEvaluate(LawWalk *walk, Integral *integral, PetscInt element, int q, const AssumedStrain *assumed,
                           double *tangent);
PetscErrorCode TermCreateState(FormTerm *term);
/* Adds the term's residual at u to the owned nodes of the field `residual`. */
PetscErrorCode TermAddResidual(FormTerm *term, const double *u, double *residual);
/* Calls `f` in place of the law at each point, and keeps the new state that it leaves. */
PetscErrorCode TermVisitState(FormTerm *term, const double *u, CofemLawFunction *f, void *context);

/* The following functions give the term its tangent at u, where NULL is zero. They raise any error in the input on all
 * ranks, and then leave the tangent's values undefined. */

/* In matrix_free.c. Stores the tangent as matrix-free elements. If they cannot represent it, this only sets
 * STORE_MATRIX in term->storage. */
PetscErrorCode TermStoreAtPoints(FormTerm *term, const double *u);
/* In matrix_free.c. Stores the mass of this density as matrix-free elements. */
PetscErrorCode TermStoreMass(FormTerm *term, CofemPointFunction *density, void *context);
/* In assemble.c. Stores the tangent as a sparse matrix. */
PetscErrorCode TermAssemble(FormTerm *term, const double *u);

#endif
