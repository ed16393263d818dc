/* The inside of a CofemNewton. */
#ifndef COFEM_NEWTON_PARTS_H
#define COFEM_NEWTON_PARTS_H

#include "contact/contact.h"
#include "fem/form_system.h"
#include "fem/lumps.h"

#include <cofem_newton.h>

/* A copy of the given constraints. If they are nonlinear, each equation ends with a term of one more extra node. That
 * is held, and gives the step's equations what the iterate's lack. */
typedef struct {
  CofemConstraints linear;
  CofemTerm       *term;
  PetscInt        *start;
  int64_t         *extra_id;
  double          *lumps;
  bool             any, nonlinear;

  Rendezvous copies;
  PetscInt   keys, *key_of; /* [terms] */
  PetscInt  *provided;      /* [keys] each one's node in this rank's fields, or -1 */
  double     lack;          /* the value of the extra node in a step */
  double     violation;     /* the largest equation's value over the sum of its coefficients' sizes */
} Equations;

enum { ANDERSON_DEPTH = 5 };

/* The last steps, and where they led: the displacement, and then the contacts' multipliers. */
typedef struct {
  int     count;
  double *step[ANDERSON_DEPTH + 1], *image[ANDERSON_DEPTH + 1];
} Anderson;

typedef struct {
  double largest, norm, sum; /* the three usual norms, over the free unknowns */
  double force;              /* the mean with which cells act on their nodes */
} Imbalance;

/* Arrays are fields of `length` values, complete at all local nodes unless they are forces. */
struct CofemNewtonData {
  CofemForm           form;
  CofemNewtonSettings settings;
  size_t              local, given, length; /* unknowns at the local nodes; with the caller's extra nodes; with all */
  bool               *held;
  Equations           equations;
  CofemSolver         solver;
  double              damping_shift; /* as in Lumps */
  bool                large, has_contact;
  bool                approximate; /* the tangent lacks a part of the derivative */
  /* The symmetric part of a pressure's stiffness can be far from all of it, where the surface has a free rim. So it is
   * left out once it has made the tangent indefinite, and the increment starts again. A failure turns that round. */
  bool   has_pressure, doubts_loads;
  bool   stiffness_of_loads; /* is in the present tangent */
  bool   loose;              /* only contact holds some part */
  double extent;             /* of the mesh */

  double *accepted, *increment; /* the second led to the first */
  double *u, *step, *trial, *load;
  double *residual, *without_contact, *following, *work;
  double *memory;
  double *probe;  /* the displacement under a random load, or NULL */
  int     probes; /* that have been solved for since */

  Imbalance imbalance;
  double    largest_force; /* of accepted increments */
  double    stiffest;      /* diagonal entry of the last tangent */
  bool      fresh;         /* the solids' tangents are of the present solve */
  bool      stiffened;     /* the last step is not Newton's, since the tangent was not definite */
  Anderson  anderson;

  CofemNewtonInfo info;
  char            escalation[256], backend[256];
};

static inline FormTerm *NextContact(FormTerm *term)
{
  while (term && term->type != &contact_term) term = term->next;
  return term;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): term is a name that is being declared */
#define EACH_CONTACT(newton, term)                                                                                     \
  for (FormTerm *term = NextContact((newton)->form->terms); (term); (term) = NextContact((term)->next))
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- newton.c ---- */

/* Makes the solver for the present equations, in place of any other. */
PetscErrorCode NewtonCreateSolver(CofemNewton n);
/* Turns forces, which are a caller's field, into the reactions that they cause. */
PetscErrorCode NewtonReact(CofemNewton n, const double *force, double *reactions);

/* ---- equations.c ---- */

PetscErrorCode EquationsCreate(CofemForm form, const CofemConstraints *given, bool nonlinear, Equations *e);
/* Gives the equations their derivatives and values at u. */
PetscErrorCode EquationsLinearize(CofemNewton n, const double *u);
PetscErrorCode EquationsDestroy(Equations *e);

/* ---- residual.c ---- */

/* Computes the residual at u, with the contacts' present pairing and the solver's present equations. Where u is likely
 * to be the next iterate, the solids' tangents come cheaper with it. */
PetscErrorCode NewtonEvaluate(CofemNewton n, const double *u, bool with_tangent);
/* Adds a multiple of the tangent's share of the mass times the change from the accepted displacement to u. */
PetscErrorCode NewtonAddInertia(CofemNewton n, const double *u, double factor, double *force);
/* NewtonEvaluate after only the contacts have changed. */
PetscErrorCode NewtonEvaluateContact(CofemNewton n, const double *u);
/* Sets the imbalance from the residual. */
PetscErrorCode NewtonMeasure(CofemNewton n);
/* The work of a force along a field. */
PetscErrorCode NewtonWork(CofemNewton n, const double *force, const double *along, double *work);
/* The largest size of a - b at the mesh's nodes. b may be NULL. */
PetscErrorCode NewtonDistance(CofemNewton n, const double *a, const double *b, double *distance);
/* Says "node ... at (...)" of the mesh's node at which a field is largest. */
PetscErrorCode NewtonLocate(CofemNewton n, const double *field, bool free_only, char *text, size_t size);

/* ---- direction.c ---- */

/* Gives the form its tangent at n->u, with a stiffening as in FormTerm, and with or without that of loads. */
PetscErrorCode NewtonLinearize(CofemNewton n, double of_body, bool with_loads);
/* `failure` gets the errors that a tangent can cause by being indefinite or singular. */
PetscErrorCode NewtonTrySolve(CofemNewton n, double tolerance, const double *load, double *u, PetscErrorCode *failure);
/* Solves with the tangent at n->u for the step, which has its prescribed values, to this relative tolerance. */
PetscErrorCode NewtonFindStep(CofemNewton n, double tolerance, bool *found);
/* Sets the anchors of a loose model from the present imbalance. */
void NewtonAnchor(CofemNewton n);

/* ---- stability.c ---- */

/* After the check of supports has failed: whether the stresses at n->u resist every motion, as a weight does that of a
 * pendulum. It leaves a solver that makes no such check. */
PetscErrorCode NewtonCheckHanging(CofemNewton n, bool *hangs);

/* ---- line_search.c ---- */

typedef struct {
  bool   descends; /* the step keeps all prescribed values, so it can be shortened */
  bool   bold;     /* it may overshoot by turning slender parts, which the next step mends */
  double share;    /* of the step that was taken; 0 if none has a residual */
  bool   overshot;
} LineSearch;

/* Leaves the new iterate in n->trial, with its residual. */
PetscErrorCode NewtonSearchLine(CofemNewton n, LineSearch *search);

/* ---- anderson.c ---- */

/* Records a whole step that has led to n->u. With `mix`, it then moves that and the multipliers to the best combination
 * of the last iterates, if there are several. */
PetscErrorCode AndersonRecord(CofemNewton n, bool mix, bool *mixed);
PetscErrorCode AndersonDestroy(Anderson *anderson);

/* ---- iteration.c ---- */

/* From n->u to the prescribed values of `target`. It fills in the info. */
PetscErrorCode NewtonIterate(CofemNewton n, const double *target);

#endif
