/* Equations between nodes that are nonlinear when rotations are large. A rotation node's unknowns are a rotation
 * vector: the axis times the angle. */
#ifndef APPS_LINKS_H
#define APPS_LINKS_H

#include <cofem.h>

/* Each with its nodes. */
typedef enum {
  LINK_RIGID,         /* a node, a reference node and its rotation: the first follows them along the axis */
  LINK_GUIDED,        /* the same, but the axis turns too */
  LINK_DISTANCE,      /* two nodes, and perhaps their elongation */
  LINK_TETHER,        /* two nodes, and by how much their distance exceeds the axis's first component */
  LINK_PLANE,         /* a node stays in the plane of the next three */
  LINK_LINE,          /* a node stays on the line through the next two, as seen along the axis, which is across it */
  LINK_MEAN_ROTATION, /* an angle, and the nodes whose mean rotation about the axis it is */
  LINK_FIT_ROTATION,  /* a rotation fits the other nodes' motion best, about the axis */
  LINK_FIT_CENTRE     /* a reference node and its rotation carry the other nodes' centre, along the axis */
} LinkKind;

typedef enum { LINK_POINT, LINK_TURN, LINK_SCALAR } LinkRole;

typedef struct {
  int64_t  id;
  LinkRole role;
  double   x[3];
  double   weight[3]; /* in a fit: its first moment about the centre; or its share of the area, and zeros */
} LinkNode;

typedef struct {
  LinkKind        kind;
  PetscInt        equation; /* among the model's, which it replaces */
  double          axis[3];
  int             nodes;
  const LinkNode *node;
} Link;

/* Gives a link's value, which is to be zero, and its gradient. In 2D a rotation is about z. */
double LinkEvaluate(const Link *link, double (*u)[3], double (*gradient)[3]);

/* How far a rotation moves the end of an arm. */
void RotationMove(const double rotation[3], const double arm[3], double motion[3]);
/* Turns a moment into the force on the rotation vector that does the same work, in place; or back. */
void RotationConjugate(const double rotation[3], bool back, double moment[3]);

#endif
