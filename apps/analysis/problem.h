/* One step's discrete problem, and the work on it that is the same for every physics. */
#ifndef APPS_PROBLEM_H
#define APPS_PROBLEM_H

#include "analysis/domain.h"
#include "results/result.h"

/* Restricts loads to some cells, and to their sides but for those whose nodes are all marked. */
typedef struct {
  bool *cell, *node;
} Mask;

typedef struct {
  Pool                *pool; /* the step's */
  Domain              *domain;
  const Model         *model;
  const CofemMeshInfo *mesh;
  const Step          *step;
  int                  index; /* of that step among the model's, which in a coupled step's heat is not the result's */
  double               time;  /* since the step's start, for which it is being solved */
  bool                 quiet; /* it has too many solves to tell of each */
  const Group         *support_group, *load_group; /* [step->supports], [step->loads] */
  const CofemConstraints *constraints;             /* only the extra nodes, with their springs and masses */
  const ExtraNode        *extra_node;
  const Mask             *mask; /* or NULL */
  Result                 *result;
  int                     components;
  size_t                  local, size; /* unknowns at the local nodes, and with the extra nodes after them */
  bool                   *held;        /* [size] which unknowns are prescribed (Dirichlet) */
  int                    *held_by; /* [local] the first support whose formulas prescribe an unknown, plus one; else 0 */
  double                 *load;    /* [size] complete at owned and extra nodes */
  double                 *u;       /* [size] the prescribed values, and then the solution */
  const double
         *deformed; /* [size] at large strain, the displacement on which moments and equations are taken; else NULL */
  double *extra_force; /* [size - local] as in Quantities, once the problem is finished */
} Problem;

/* ---- problem.c ---- */

/* The new problem has no supports or loads yet. */
PetscErrorCode ProblemCreate(Pool *pool, Domain *domain, const Step *step, int components, Result *result,
                             Problem *problem);
/* Adds the reactions to the result, and hands the solution on to later steps. Gives K u in `product` unless that is
 * NULL. At the step's end, the form and the solver are given up. */
PetscErrorCode ProblemFinish(const Problem *problem, double *product);
/* The same for reactions that the caller has. */
PetscErrorCode ProblemFinishWith(const Problem *problem, const double *reactions);
/* The index of a node's component among the unknowns, or -1 if this rank does not have it. */
ptrdiff_t ProblemFindUnknown(const Problem *problem, NodeValue at);
/* Whether the step's .dat or .frd file has this quantity. */
bool ProblemWants(const Problem *problem, Quantity quantity);
/* Makes a quantity known at the integration points, and at the nodes if the .frd file has it. Unless `split` is NULL,
 * it is given the quantity as a field of the result's regions, and so is `spread`, as by CofemFieldRecoverWithSpread.
 */
PetscErrorCode ProblemSample(const Problem *problem, Quantity quantity, int width, CofemPointFunction *f, void *context,
                             const double **split, double *spread);

static inline PetscErrorCode ProblemNewField(const Problem *problem, int components, double **field)
{
  return PoolArray(problem->pool, (size_t)components * problem->mesh->nodes, field);
}

/* Each component's sum over the mesh's nodes. */
PetscErrorCode ProblemSum(const Problem *problem, const double *field, double *sum);
/* Adds the integral of a density per area or volume of the real body to a field, such as `load`. The density starts as
 * zero. */
PetscErrorCode ProblemIntegrate(const Problem *problem, PetscInt group, CofemPointFunction *f, void *context,
                                double *field);
/* Each unknown counts on one rank: its node's owner, or for an extra node the first. */
bool ProblemOwns(const Problem *problem, size_t unknown);
/* Local. The part of a scalar product that this rank owns. */
double ProblemOwnedDot(const Problem *problem, const double *a, const double *b);
/* As CofemFormApplyMass, with the point masses. */
PetscErrorCode ProblemApplyMass(const Problem *problem, CofemForm form, const double *u, double *product);

/* ---- supports.c ---- */

/* Sets `held`, `held_by` and the prescribed values in `u`. */
PetscErrorCode ProblemSetSupports(const Problem *problem);

/* ---- resultants.c ---- */

/* As ExtraNodeMotions, for any unknown. */
void ProblemMotions(const Problem *problem, size_t unknown, double motion[RIGID_MOTIONS]);
/* Whether this unknown and the next two are a rotation about x, y and z that may be large. */
bool ProblemIsRotationVector(const Problem *problem, size_t unknown);
/* At large strain, after ProblemAddReactions: takes the moments in ties and on the ground to the deformed body. */
PetscErrorCode ProblemDeformResultants(const Problem *problem, const double *internal, const double *reactions);
/* Gives the result the sum of `load`. */
PetscErrorCode ProblemSumLoads(const Problem *problem);
/* Sums a field of reactions over each support and each tie, for the result. */
PetscErrorCode ProblemAddReactions(const Problem *problem, const double *reactions);

#endif
