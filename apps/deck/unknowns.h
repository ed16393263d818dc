/* A deck's degrees of freedom, and the equations between them. */
#ifndef APPS_DECK_UNKNOWNS_H
#define APPS_DECK_UNKNOWNS_H

#include "deck/cards.h"

/* Degrees of freedom are numbered as in decks, but temperature is 0. */
enum { DOF_TEMPERATURE = 0, DOFS = 7 };

typedef struct {
  int           transform; /* from 1 in Reader.transforms, or 0 */
  int           rotation;  /* of a reference node: the node, plus one, that its directions 4 to 6 stand for */
  int           auxiliary; /* of a transformed node that is held: the node, plus one, that has its local directions */
  unsigned char linked;    /* bit d: the auxiliary node has an equation for direction d */
  unsigned char extra;     /* bit p: it is an extra node for this physics */
  bool          in_cell, is_rotation; /* is_rotation: its directions are rotations */
  bool          has_rot_node;
  bool          is_inner, is_bolt;   /* as EXTRA_INNER; it has only a bolt's shortening */
  bool          is_local, is_ground; /* it is an auxiliary node; as in ExtraNode */
  bool          distributes;         /* of *DISTRIBUTING */
  bool          in_line;             /* of a spring or a dashpot between two nodes */
} NodeRole;

typedef struct {
  Indices extra;
  LIST(PetscInt) start;
  LIST(CofemTerm) term;
  size_t ground_terms; /* which do not count against the limit */
  int    ground;       /* that node, plus one. In a solid the next has its rotations. */
  double net[RIGID_MOTIONS],
      size[RIGID_MOTIONS]; /* the open equation's value in each rigid motion; the sum of its terms' sizes */
} Equations;

typedef struct {
  int node, dof;
} NodeDof;

int DofOf(Reader *r, size_t field);
/* Takes a reference node's rotations to the node that has them. */
NodeDof NodeDofOf(const Reader *r, int node, int dof);
/* Why the model does not have this freedom, or NULL if it does. */
const char *WhyAbsent(const Reader *r, NodeDof freedom);
/* The terms that make up a multiple of a freedom. Returns their number. */
int Unknowns(const Reader *r, NodeDof freedom, double weight, CofemTerm term[3]);
/* The one unknown that a support holds. */
CofemTerm PrescribedUnknown(Reader *r, NodeDof freedom);
/* Makes a node that is in no cell an extra one. */
void MakeExtraNode(Reader *r, int node, Physics physics);
void AddTerms(Reader *r, Physics physics, int count, const CofemTerm *term);
void AddDof(Reader *r, NodeDof freedom, double coefficient);
/* Adds a multiple of a node's motion along a direction. */
void AddMotion(Reader *r, int node, const double direction[3], double coefficient);
void EndEquation(Reader *r, Physics physics);
/* For an equation that a rigid motion may violate. Its net force then goes to the ground, where the balance finds it.
 */
void EndGroundedEquation(Reader *r, Physics physics);
/* The node with a reference node's rotations. Without a ROT NODE they are its directions 4 to 6. */
int RotationNode(Reader *r, int reference);
/* Makes a node's motion along an axis that of a rigid body. The axis `turns` with a large rotation, or stays. */
void       Follow(Reader *r, int node, int reference, int rotation, const double axis[3], bool turns);
void       FinishConstraints(Reader *r);
CardReader ReadEquations, ReadRigidBody;

#endif
