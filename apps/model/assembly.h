/* What joins a model's parts beyond the equations that a deck lists, and the sections across which forces are wanted.
 */
#ifndef APPS_ASSEMBLY_H
#define APPS_ASSEMBLY_H

#include "model/links.h"
#include "model/values.h"

#include <cofem_contact.h>

enum { RIGID_MOTIONS = 6 }; /* along x, y and z, and about those axes */

/* A case file names a group of the mesh. A deck lists sides, or for a tie's slave maybe nodes. A contact's slave may
 * have both. */
typedef struct {
  Name             group;
  size_t           sides, nodes;
  const CofemSide *side;
  const int64_t   *node;
} Surface;

enum { ALONG_NORMAL, ALONG_SURFACE };

typedef struct {
  Name    name;
  Surface slave, master;
  double  tolerance; /* as in CofemTieSettings */
  /* Per area. Both are INFINITY unless the joint has a compliance. With a conductance of 0, no heat passes. */
  double stiffness[2], conductance;
  /* Of a bolt: the extra node whose first unknown is its shortening, or else 0. Its axis points out of the master; zero
   * stands for the mean normal. */
  int64_t bolt;
  double  axis[3];
} Tie;

typedef struct {
  Name            name;
  Surface         slave, master, adjusted; /* the last has only nodes */
  double          adjust;                  /* as in CofemContactSettings */
  CofemContactLaw law;
  double          conductance; /* as a tie's, where it touches */
} ContactPair;

/* A surface and a reference point, whose motion is the surface's mean, or if it is rigid all of the surface's. */
typedef struct {
  Name    name;
  Surface surface;
  bool    rigid;
  double  x[3];
  int64_t node, rotation; /* in 2D the rotation is that node's first unknown */
} Coupling;

typedef struct {
  Name    name;
  Surface surface;
  double  facing[3]; /* of a group; sides face out of their cells */
} CrossSection;

typedef enum {
  EXTRA_INNER,    /* a rigid motion does not change it, as a spring's elongation */
  EXTRA_POINT,    /* its unknowns are those of a point at x, along its axes */
  EXTRA_ROTATION, /* about its axes */
} ExtraKind;

/* What an extra node of the constraints stands for. */
typedef struct {
  ExtraKind kind;
  bool      ground;  /* it is always at rest, and takes the net force of the equations that name it */
  int64_t   element; /* the id by which a deck's gravity names its mass, or 0 */
  double    x[3], axes[3][3];
} ExtraNode;

typedef struct {
  int           ties, couplings, sections;
  Tie          *tie;
  Coupling     *coupling;
  CrossSection *section;
  bool          locks_bolts; /* in steps that give them no load */
  int           contacts, links;
  ContactPair  *contact;
  const Link   *link; /* by ascending equation; only if some step has large strain */
} Assembly;

/* How far an extra node's unknown moves in each unit rigid motion. So that is also the force, and the moment about the
 * origin, of a unit load on it. With one component it is a temperature, which only the first motion shifts. */
void ExtraNodeMotions(const ExtraNode *node, int components, int component, double motion[RIGID_MOTIONS]);
/* The same for a mesh's node. */
void NodeMotions(const double x[3], int components, int component, double motion[RIGID_MOTIONS]);

#endif
