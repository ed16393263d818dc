/* A form's supports and linear constraints. Each equation makes one unknown depend on others, and the solver sees a
 * system in which the dependent unknowns are held (Dirichlet) too. A rank keeps only what concerns its own nodes. */
#ifndef COFEM_CONSTRAINTS_H
#define COFEM_CONSTRAINTS_H

#include "fem/rendezvous.h"
#include "mesh/mesh.h"
#include "solver/algebra/block_matrix.h"

/* Terms of a dependent unknown. A longer row is likely a mean over many nodes. */
enum { SHORT_ROW = 12 };

/* A member is a node that some equation names, or an extra node. A rank has those that are in its fields, and those
 * that its rows name. It numbers their unknowns as `components` times the member's index, plus the component. */
typedef struct {
  int64_t  id;
  PetscInt number; /* the mesh's global one; the extra nodes follow all of those */
  PetscInt local;  /* in this rank's fields, or -1 */
  PetscInt global; /* in the system, or -1 for an extra node that has no free unknown */
  bool     owned;  /* by this rank */
  double   scale;  /* the equations' unknowns are the fields' times this, which turns rotations into displacements */
} Member;

typedef struct {
  PetscInt unknown; /* of this rank's members */
  double   coefficient;
} Term;

typedef struct {
  PetscInt    length;
  const Term *term;
} Row;

/* What is left of an equation that determines no unknown. Its terms are all held, and must add up to zero. */
typedef struct {
  int64_t equation; /* its number over all ranks */
  Row     row;
} Condition;

typedef struct {
  CofemMesh     mesh;
  int           components;
  PetscInt      extra_nodes; /* in this rank's fields */
  bool         *held;        /* a solver's field: the supports */
  struct Lumps *lumps;       /* of lumps.h, or NULL */
  bool          lenient;     /* prescribed values may contradict equations, which only stand for nonlinear ones */
  bool          has_members; /* on any rank. If not, all from here to `layout` is zero. */

  PetscInt   members, mesh_members; /* the mesh's come first, and all ascend by number */
  Member    *member;
  PetscInt  *member_at; /* [mesh->nodes] each local node's member, or -1 */
  Rendezvous copies;    /* reduces an array over the members among the ranks that have them */
  /* [members * components]. An extra unknown is idle if it can take any value without moving a cell, as the rotation of
   * a rigid body about the line that all its nodes lie on. */
  bool *fixed;     /* held; or idle, and so held at zero */
  bool *dependent; /* the sum of its row, none of whose terms is dependent */
  Row  *row;       /* of the local nodes of the mesh and of the owned extra nodes; empty for the others */
  Row  *idle_row;  /* of the owned extra nodes: how they follow the idle unknowns */

  PetscInt   conditions; /* each is on one rank */
  Condition *condition;
  PetscInt   terms;
  Term      *term;              /* [terms] of all those rows and conditions */
  double     idle_error;        /* how much a unit motion of idle unknowns may move cells, as nodes are rounded */
  PetscInt   affordable_length; /* see SubstitutionAffordableLength */

  /* The system has the mesh's nodes, and on the last rank the hubs: the extra nodes that have a free unknown. */
  PetscLayout layout;
  bool       *system_dirichlet; /* [layout->n * components] */
  bool        coupled; /* an unknown of the mesh depends on a free one, or there are lumps. If not, the equations only
                          prescribe values. */
} Constraints;

/* The number of hubs on this rank. */
static inline PetscInt ConstraintsHubs(const Constraints *c)
{
  return c->layout->n - c->mesh->info.owned_nodes;
}

static inline size_t ConstraintsFieldLength(const Constraints *c)
{
  return (size_t)(c->mesh->info.nodes + c->extra_nodes) * c->components;
}

/* Where a member's unknown is in a solver's fields, or -1. */
static inline PetscInt ConstraintsLocal(const Constraints *c, PetscInt unknown)
{
  const PetscInt node = c->member[unknown / c->components].local;

  return node < 0 ? -1 : node * c->components + unknown % c->components;
}

/* The same among the extra unknowns alone. */
static inline size_t ConstraintsExtra(const Constraints *c, PetscInt unknown)
{
  return (size_t)ConstraintsLocal(c, unknown) - (size_t)c->mesh->info.nodes * c->components;
}

/* Whether this rank owns the unknown, and it has a spring, a mass or a dashpot. */
bool ConstraintsHasLump(const Constraints *c, PetscInt unknown);

/* Where a member's unknown is among this rank's unknowns of the system, or -1. */
static inline PetscInt ConstraintsInSystem(const Constraints *c, PetscInt unknown)
{
  const PetscInt node = c->member[unknown / c->components].global - c->layout->rstart;

  return node < 0 || node >= c->layout->n ? -1 : node * c->components + unknown % c->components;
}

static inline bool ConstraintsOwns(const Constraints *c, PetscInt unknown)
{
  return c->member[unknown / c->components].owned;
}

static inline bool ConstraintsIsFree(const Constraints *c, PetscInt unknown)
{
  return !c->fixed[unknown] && !c->dependent[unknown];
}

/* `held` is a solver's field, read at owned and extra nodes. On an error, the result is still to be destroyed. It
 * takes over the lumps, which may be NULL. */
PetscErrorCode ConstraintsCreate(CofemMesh mesh, int components, const bool *held, const CofemConstraints *given,
                                 struct Lumps *lumps, Constraints *c);
PetscErrorCode ConstraintsDestroy(Constraints *c);

/* ---- In prescribed.c. These go between a solver's fields and the system's vectors, at the members only. ---- */

/* Adds the loads on extra nodes to b, and sets x at the members. `guess` starts as zero, and gets a part of the
 * solution that x then leaves out. Refuses prescribed values and loads that the equations cannot take. */
PetscErrorCode ConstraintsPrescribe(const Constraints *c, const double *load, const double *u, double *b, double *x,
                                    double *guess);
/* Sets the extra nodes of u from the system's solution x. */
PetscErrorCode ConstraintsRecover(const Constraints *c, const double *x, double *u);
/* Turns K u less the load, at owned and extra nodes, into the reactions there. */
PetscErrorCode ConstraintsReact(const Constraints *c, double *force);

#endif
