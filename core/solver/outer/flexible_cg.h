/* The outer loop's default Krylov method. */
#ifndef COFEM_FLEXIBLE_CG_H
#define COFEM_FLEXIBLE_CG_H

#include <cofem.h>

#define FLEXIBLE_CG "cofem_fcg"
PetscErrorCode FlexibleCGRegister(void);

/* With a preconditioner that is nearly exact, CG's steps have length one. The method can then start as iterative
 * refinement: each iteration's one product gives the true residual, so the solution needs no further product to verify
 * it. CG takes over if refinement converges slowly. */
typedef struct {
  Vec   r; /* takes the place of the method's own vector for residuals, or NULL */
  void *context;
  PetscErrorCode (*residual)(void *context, Vec x, Vec r); /* r = b - A x, afresh; NULL for no refinement */
} Refinement;

/* For the solves that follow. A KSP of another type ignores it. */
void FlexibleCGSetRefinement(KSP ksp, Refinement refinement);
/* For the solves that follow, unless `met` is NULL: a direction of negative energy sets *met, and the method goes on
 * past it for a while. With few such directions it still converges, as Lanczos's method does. */
void FlexibleCGPassNegative(KSP ksp, bool *met);
/* Whether refinement has ended the last solve, so that `r` holds the fresh residual of its solution x. */
PetscErrorCode FlexibleCGHasFreshResidual(KSP ksp, Vec x, bool *has);

#endif
