/* Contact between surfaces that may slide any distance, with Coulomb's friction. cofem.h has the rules for all
 * functions. CofemNewtonSolve enforces it. */
#ifndef COFEM_CONTACT_H
#define COFEM_CONTACT_H

#include <cofem_ties.h>

typedef struct CofemContactData *CofemContact;

typedef enum {
  COFEM_CONTACT_HARD,
  COFEM_CONTACT_LINEAR,      /* the pressure is `stiffness` times the overclosure */
  COFEM_CONTACT_EXPONENTIAL, /* it is `pressure` at touch, and a hundredth of that at the gap `clearance` */
  COFEM_CONTACT_TIED         /* as the linear one, but it pulls too, and never slips */
} CofemContactKind;

typedef struct {
  CofemContactKind kind;
  double           stiffness, pressure, clearance;
  double           friction;        /* Coulomb's coefficient */
  double           stick_stiffness; /* shear stress per elastic slip; 0 for no such slip */
  /* With these the linear law is rounded, as CalculiX's for nodes is, and pulls with up to `tension`. That ends at the
   * gap `reach`, which is in sizes of a face. */
  double tension, reach;
} CofemContactLaw;

typedef struct {
  PetscInt master, slave; /* groups of sides; they may be the same */
  /* If there are any, only these nodes of the slave touch. All ranks give the same ones, as of the next list. */
  PetscInt       nodes;
  const int64_t *node_id;
  /* These nodes start with no gap and no overclosure, and so do all whose gap is below `adjust` unless that is NaN. */
  PetscInt       adjusted_nodes;
  const int64_t *adjusted_id;
  double         adjust;
  const double  *thickness; /* [cells] in 2D, or NULL for 1. An axisymmetric cell is a whole ring instead. */
} CofemContactSettings;

typedef struct {
  int64_t  id;
  PetscInt local;         /* among this rank's nodes, or -1 */
  double   pressure, gap; /* the gap is INFINITY where no master is near */
  double   shear[3];      /* the stress on the slave */
  double   slip;          /* the distance that it has slid while in contact */
  double   area;
} CofemContactNode;

/* As last committed, and the same on all ranks but for `local`. */
typedef struct {
  PetscInt                nodes;
  const CofemContactNode *node;                /* of the slave, by ascending id */
  double                  force[3], moment[3]; /* on the slave; the moment is about the origin */
  double                  area, slipping_area; /* that is in contact */
} CofemContactInfo;

/* Where a slave node touches. The sum of its terms' weights times a field's values is the jump from slave to master. */
typedef struct {
  double              area, size; /* the latter is of its faces; all is zero if the node does not touch */
  PetscInt            terms;
  const CofemTieTerm *term;
} CofemContactSpot;

/* Moves the nodes that the settings adjust onto the master, if that is within a face's size and inverts no cell. The
 * `fixed` nodes stay, such as those of equations that hold their coordinates; all ranks give the same ones. Call it
 * before anything else is made on the mesh. The contact itself closes the gaps that remain, and moves nothing. */
COFEM_API PetscErrorCode CofemMeshAdjustContact(CofemMesh mesh, const CofemContactSettings *settings, PetscInt fixed,
                                                const int64_t *fixed_id);
/* A contact keeps its state, so it can go from one form to the next. */
COFEM_API PetscErrorCode CofemContactCreate(CofemMesh mesh, const CofemContactSettings *settings,
                                            CofemContact *contact);
/* Adds the contact to a form that has the stiffness of both bodies already. The contact must outlive the form. At
 * `large` strain pressures are per deformed area. Outside Newton's method, its tangent is that of the committed state,
 * in which all that touches with friction sticks. */
COFEM_API PetscErrorCode CofemFormAddContact(CofemForm form, CofemContact contact, const CofemContactLaw *law,
                                             bool large);
/* Local. The result lives as long as the contact. */
COFEM_API PetscErrorCode CofemContactGetInfo(CofemContact contact, const CofemContactInfo **info);
/* Local. A spot for each of the info's nodes, at the last solution of Newton's method, accepted or not. They last until
 * the next call, which keeps them unless one has changed by 1%. Before the first call nothing touches. */
COFEM_API PetscErrorCode CofemContactFindSpots(CofemContact contact, const CofemContactSpot **spots, bool *changed);
COFEM_API PetscErrorCode CofemContactDestroy(CofemContact *contact);

#endif
