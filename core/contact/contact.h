/* The inside of a CofemContact. It is a mortar method with an augmented Lagrangian: each slave node has a weighted gap,
 * a pressure and a shear stress. The tangent is never much stiffer than the cells beside it, so that multigrid works,
 * and Newton's method updates multipliers for the rest.
 *
 * All ranks have both surfaces and all that belongs to their nodes. They share the search, and each makes its own rows
 * of the matrix. */
#ifndef COFEM_CONTACT_PARTS_H
#define COFEM_CONTACT_PARTS_H

#include "fem/form.h"
#include "ties/faces.h"

#include <cofem_contact.h>

typedef double Vector3[3];

/* Rounded coordinates leave gaps up to this share of a face between surfaces that are meant to touch. */
static const double TOUCHING = 1e-4;

/* A node of either surface. The faces' `local` are indices of these. */
typedef struct {
  int64_t  id;
  PetscInt local, global; /* in the mesh; the first is -1 if this rank lacks the node */
  Vector3  x;
  double   area; /* its share of the undeformed faces */
} SurfaceNode;

typedef struct {
  double size;      /* undeformed */
  double thickness; /* of a 2D cell that is no ring; else 1 */
  double stiffness; /* of the cell behind it, per area */
  double thinning;  /* of that cell, at the last search */
  double in_both;   /* 1 if it is a face of both surfaces */
} FaceData;

typedef struct {
  PetscInt node;
  double   weight;
} Weight;

/* What lies opposite a slave node. The weights add up to zero, and their sum over the nodes' positions leads from the
 * slave to the master. */
typedef struct {
  double   area;    /* 0 if there is no master */
  Vector3  axis[3]; /* the normal, out of the slave, and two tangents that move with the material */
  double   gap;     /* at the displacement of the search */
  double   deepest; /* overclosure then at any point of the node's faces, or 0 */
  double   stiffness, size;
  PetscInt first, weights;
} Pairing;

enum { PRESSURE, SHEAR, BOUND = 3, MULTIPLIERS }; /* the last is the pressure that bounds the friction */

typedef enum { OPEN, STICKS, SLIPS } Status;

/* In the pairing's axes. The shear stress is along the slave's drag. */
typedef struct {
  Status status;
  double gap, slip[2]; /* the slip is since the last commit */
  double traction[3], bound;
  double normal_slope, shear_slope[2][2];
} Response;

typedef struct {
  PetscInt node, neighbour[2]; /* surface nodes. The way to the first neighbour turns the tangents. */
  bool     touches;            /* it is among the nodes that may */
  double   offset;             /* is added to its gap */
  double   depth;              /* the most by which it has gone into the master in this increment */
  Pairing  pairing;
  double   traction[3], gap; /* as committed */
  double   drag[2];    /* the shear stress that the last step has foretold, over its bound and within the unit circle */
  Response linearized; /* as the matrix has it */
  bool     in_pattern, deep;
  bool     released; /* it is beyond the reach of its law's tension */
  int      releases; /* in this increment */
} SlaveNode;

struct CofemContactData {
  CofemMesh       mesh;
  CofemContactLaw law;
  bool            large, has_stiffness;
  const double   *thinning; /* of the last form's solid, or NULL */

  PetscInt     nodes, slaves;
  SurfaceNode *node;     /* [nodes] by ascending id */
  PetscInt    *slave_of; /* [nodes] or -1 */
  Surface      slave_faces, master_faces;
  FaceData    *slave_data, *master_data;
  double       least_size, extent; /* of the slave's faces; of both surfaces together */
  SlaveNode   *slave;              /* [slaves] */
  Weight      *weight;
  double      *multiplier; /* [slaves][MULTIPLIERS] */

  /* [nodes] the displacement that was last gathered, searched with and committed; and a step of Newton's method */
  Vector3 *u, *searched, *committed, *step;
  double   reach;    /* beyond a face's size, of the last search */
  int      deferred; /* searches in a row */
  bool     lost;     /* the last search has found no master for a node that was deep within it */

  /* Of the last matrix */
  const BlockMatrix *matrix;
  PetscInt          *column;     /* [blocks] the surface node of each */
  PetscInt           in_pattern; /* slave nodes */
  double             anchored;
  bool               paired_anew; /* since it was made */

  /* Newton's method sets these. */
  bool   iterating;
  int    overdue; /* iterations beyond those of an easy increment */
  bool   settled; /* the last update has left the multipliers */
  bool   eager;   /* nodes that all but touch are closed in the tangent */
  double anchor;  /* per area: springs to the ground in the tangent alone, for a part that nothing else holds */

  CofemContactInfo  info;
  CofemContactNode *result; /* [slaves] */
  CofemContactSpot *spot;   /* [slaves] or NULL */
  CofemTieTerm     *spot_term;
};

extern const TermType contact_term;

/* ---- contact.c ---- */

/* Local. A node's index, or -1 if the surfaces lack it. */
PetscInt ContactFindNode(CofemContact c, int64_t id);

/* Gives all ranks a field's values at the surfaces' nodes. NULL is zero. */
PetscErrorCode ContactGather(CofemContact c, const double *field, Vector3 *values);

/* Gives all ranks the present thinning of the slave's faces. */
PetscErrorCode ContactShareThinning(CofemContact c);

/* ---- search.c ---- */

/* What a slave face adds to one of its nodes. */
typedef struct {
  double  area, covered;     /* the integrals of its test function, and of its positive one */
  double  level, level_area; /* how far it lies along the master, from 0 to 1; and that times the area */
  Vector3 own_normal, other_normal;
  double  faces, turn;            /* that have a master, and the share of a full turn about the node that they take */
  double  whole, stiffness, size; /* sums over those; the first is of the share that has a master */
} NodeSums;

typedef struct {
  PetscInt slave;
  Weight   weight;
} Contribution;

/* Local. Integrates the slave faces from `first` to before `end`, as they now lie. */
PetscErrorCode ContactSearch(CofemContact c, PetscInt first, PetscInt end, NodeSums *sums, double *deepest,
                             PetscSegBuffer shares);

/* ---- pairing.c ---- */

/* Pairs the surfaces at c->u. Gaps count up to a face's size plus the reach. */
PetscErrorCode ContactPair(CofemContact c, double reach);
/* Local. The motion of the master relative to a slave node, in its axes, from one displacement to another. */
void ContactMotion(CofemContact c, const SlaveNode *slave, Vector3 *from, Vector3 *to, Vector3 motion);
/* For an iterate u. Pairs anew if the surfaces have moved. That is put off while they overlap deeply, unless u is the
 * committed displacement. */
PetscErrorCode ContactFollow(CofemContact c, const double *u, bool committed);
/* Takes a step from the last iterate, and looks as far ahead as that goes. */
PetscErrorCode ContactAim(CofemContact c, const double *step);

/* ---- traction.c: all are local, and at c->u ---- */

/* Of slave node j. `further` is a motion beyond c->u, or NULL. */
Response ContactRespond(CofemContact c, PetscInt j, const double *further);
/* The multipliers start from the committed tractions. */
void ContactRestart(CofemContact c);
/* Decides which nodes a law's tension reaches, until the next call. */
void ContactRelease(CofemContact c);
/* Moves the multipliers this share of the way to the tractions, unless those are right to the tolerance. Returns how
 * many nodes differ in status from the tangent then. */
PetscInt ContactUpdate(CofemContact c, double share, double tolerance);
/* The work along the step of those forces, after a share of it, that the tangent has not foreseen. */
double ContactExcess(CofemContact c, double share);
/* The share of the step after which a closed node would have slid over a few faces. */
double ContactLimitSliding(CofemContact c);

/* ---- matrix.c ---- */

/* Local. Whether the matrix is still close to the tangent at c->u. */
bool           ContactMatrixFits(CofemContact c);
PetscErrorCode ContactAssemble(FormTerm *term, const double *u, bool *reshaped);

#endif
