/* A model's ties, couplings and contacts on its mesh, and a problem's constraints: those, and the model's equations. */
#ifndef APPS_JOINTS_H
#define APPS_JOINTS_H

#include "analysis/problem.h"
#include "base/hash_maps.h"

#include <cofem_ties.h>

/* The model's extra nodes of one physics come first. */
typedef struct {
  CofemConstraints given; /* without equations */
  ExtraNode       *node;  /* [given.extra_nodes] */
  IdIndex          index;
  IdIndex          of_element; /* finds a deck's point mass */
} Extras;

/* A tie's extra nodes follow each other from the id `first` down. The first two are a rigid motion of the slave about
 * the centre. They are at rest, so their reactions are the force and the moment in the tie. A compliant tie then has
 * the elongation at each slave node. */
enum { TIE_FORCE, TIE_MOMENT, TIE_SPRINGS };

typedef struct {
  const Tie          *tie;
  const CofemTieInfo *info;
  PetscInt            tied; /* slave nodes that have found the master */
  double              centre[3], axis[3];
  int64_t             first;
  double              stiffness[PHYSICS_COUNT][2]; /* per area; INFINITY if it is rigid, and 0 if it is not there */
  double             *area;                        /* [info->nodes] of each node's spring */
  PetscInt           *start, *face;                /* [info->nodes + 1] into the list of each node's faces */
} PlacedTie;

typedef struct {
  int64_t id;
  double  arm[3];          /* from the reference point */
  double  area, moment[3]; /* the integrals of its shape function, and of that times the arm */
} CoupledNode;

typedef struct {
  const Coupling *coupling;
  size_t          nodes;
  CoupledNode    *node; /* the same on all ranks */
} PlacedCoupling;

typedef struct {
  const ContactPair      *pair;
  CofemContact            handle;
  PetscInt                springs; /* for heat, one at each slave node; 0 if the pair does not conduct */
  int64_t                 first;   /* their extra nodes follow each other from this id down */
  const CofemContactSpot *spot;    /* [springs] */
} PlacedContact;

typedef struct Joints {
  Extras          extras[PHYSICS_COUNT];
  PlacedTie      *tie;
  PlacedCoupling *coupling;
  PlacedContact  *contact;
} Joints;

/* Every rank goes through all equations, and keeps its share. */
typedef struct {
  const Problem *problem;
  int64_t        count;
  bool           keeps; /* the current equation */
  PetscInt       kept;
  PetscSegBuffer starts, terms;
  PetscKeyMap    fates; /* of the unknowns that equations determine */
  /* At large strain; else NULL and zeros: */
  Pool          *pool;
  PetscSegBuffer linked; /* the kept equations that are links */
  int            most_nodes;
} EquationList;

typedef struct {
  Link link;
  int  lead; /* among its terms, the one that it determines */
} Linked;

typedef struct {
  const CofemConstraints *constraints;
  const Linked          **of_equation; /* NULL for a linear one */
  int                     dimension;
  double (*u)[3], (*gradient)[3]; /* work space for one link */
} Links;

typedef enum { UNKNOWN_FREE, UNKNOWN_DEPENDENT, UNKNOWN_SUPPORTED /* along a skew direction */ } Fate;

/* ---- joints.c ---- */

PetscErrorCode JointsCreate(Domain *domain);
/* The equations depend on the problem's supports. The result is NULL if there are no constraints. */
PetscErrorCode JointsListConstraints(Pool *pool, const Problem *problem, const CofemConstraints **constraints);
/* The same at large strain, about the displacement u, or at small strain if that is NULL. `links` is NULL if all
 * equations are linear. */
PetscErrorCode JointsListLinked(Pool *pool, const Problem *problem, const double *u,
                                const CofemConstraints **constraints, Links **links);
/* Holds the extra nodes that are always at rest, and locks the bolts that have no load. */
void JointsHold(const Problem *problem);
/* An equation's first term is the unknown that it determines. */
PetscErrorCode EquationBegin(EquationList *list, int64_t node, int component);
PetscErrorCode EquationAdd(EquationList *list, int64_t node, int component, double coefficient);
/* In a list that has `linked`: a whole equation. The link's nodes must last as long as the list's pool. */
PetscErrorCode EquationOfLink(EquationList *list, const Link *link, int64_t node, int component);
/* Adds a multiple of the displacement that a rotation gives to the end of an arm. */
PetscErrorCode EquationAddTurn(EquationList *list, int64_t rotation, const double arm[3], int component, double factor);
Fate           EquationsFate(const EquationList *list, int64_t node, int component);

/* ---- linked.c ---- */

/* Gives the open equation, which has no terms yet, those of a link. */
PetscErrorCode EquationAddLink(EquationList *list, const Link *link, CofemTerm determined);
/* Gives the list's constraints the coefficients that they have at u. */
PetscErrorCode LinksCreate(Pool *pool, EquationList *list, const CofemConstraints *constraints, const double *u,
                           Links **result);
/* A CofemEquationFunction, whose context is a Links. */
double LinksEvaluate(PetscInt equation, const double *u, CofemTerm *term, void *context);

/* ---- ties.c ---- */

/* The stiffness or conductance per area, times a face's size, from which a joint is as good as rigid. */
double         StiffestJoint(const Model *model, Physics physics);
PetscErrorCode TiePlace(Domain *domain, const Tie *tie, PlacedTie *placed);
bool           TieIsCompliant(const PlacedTie *tie, Physics physics);
/* Of unknown `component` of a slave node's elongation. */
double         TieSpring(const PlacedTie *tie, Physics physics, PetscInt node, int component);
PetscErrorCode TieAddEquations(const PlacedTie *tie, EquationList *list);
/* A tie's equations stay linear. This stops the run once a rotation makes that matter. */
PetscErrorCode TiesCheckRotation(const Problem *problem);

/* ---- contacts.c ---- */

/* Moves the nodes that pairs adjust. It comes before all that depends on the mesh's coordinates. */
PetscErrorCode ContactsAdjust(Pool *pool, const Model *model);
PetscErrorCode ContactPlace(Domain *domain, const ContactPair *pair, PlacedContact *placed);
bool           ContactsConduct(const Model *model);
/* Lets heat pass where the solid's last solution touches. If that is elsewhere now, `domain->contact_changes` grows. */
PetscErrorCode ContactsFindSpots(Domain *domain);
PetscErrorCode ContactsNoteOpen(const Domain *domain);
/* Those of heat. */
PetscErrorCode ContactAddEquations(const PlacedContact *placed, EquationList *list);

/* ---- couplings.c ---- */

PetscErrorCode CouplingPlace(Domain *domain, const Coupling *coupling, PlacedCoupling *placed);
PetscErrorCode CouplingAddEquations(const PlacedCoupling *placed, EquationList *list);

#endif
