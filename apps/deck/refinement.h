/* The nodes and cells that the reader makes from the deck's: by cutting bolts, and by halving elements. Sets, surfaces
 * and loads go on naming the deck's own, and are expanded when they are listed. */
#ifndef APPS_DECK_REFINEMENT_H
#define APPS_DECK_REFINEMENT_H

#include "deck/mesh.h"
#include "deck/steps.h"

typedef struct {
  int    node;
  double weight; /* in the interpolation */
} Parent;

typedef struct {
  int         first;   /* in Refinement.connectivity */
  signed char face[6]; /* its face that lies on each of the element's, or -1 */
} Child;

typedef LIST(CofemSide) Sides;

typedef struct {
  int levels, children; /* the second is of each element */
  /* Nodes from `given` on have parents. Up to `halved` they are copies in a bolt's cut, with one parent. */
  int given, halved;
  LIST(size_t) start; /* [nodes - given + 1] into `parent` */
  LIST(Parent) parent;
  Map numbers; /* from a digest of a node's parents to the node, plus one */
  LIST(Child) child;
  LIST(PetscInt) connectivity;
  int    *first_child; /* [elements] */
  int64_t first_id;    /* of the children */
} Refinement;

/* ---- refinement.c ---- */

/* Returns the index of a new node in the cells. */
int     AddDescendant(Reader *r, int64_t id, int parents, const Parent *parent);
void    Refine(Reader *r);
int64_t ChildId(const Reader *r, int element, int child);
/* Adds the sides that make up an element's face, and returns their number. */
int PushSides(Reader *r, Face face, Sides *sides);

/* ---- inheritance.c: what nodes take from their parents ---- */

void InheritTransforms(Reader *r);
/* The nodes, and the new ones that lie between them. It is a new list. */
Indices Completed(Reader *r, const Indices *nodes);
/* Refuses nodes that are joined to each other by an element, if that has been halved. `what` is on them. */
void CheckApart(Reader *r, const Indices *nodes, const char *what);
/* value[nodes] is NAN where there is none. A new node gets one if any parent has, with `otherwise` for the others,
 * which may be NULL for zeros. */
void InheritValues(Reader *r, double *value, const double *otherwise);
/* The supports, with those of the new nodes. Its keys are DOFS times the node, plus the degree of freedom. */
Family InheritSupports(Reader *r, const Family *given);

#endif
