/* The solution of a system, definite or mixed: its options, its set-up and updates, and the outer loop. */
#ifndef COFEM_SOLVER_H
#define COFEM_SOLVER_H

#include "solver/accounts.h"
#include "solver/preconditioner/conditioning.h"

typedef struct Solver Solver;

/* It copies the description, but not the Dirichlet flags. On a failure, *result is still to be destroyed. */
PetscErrorCode SolverCreate(const System *system, Solver **result);
/* Says that the system's values have changed, and perhaps its pattern, but not its supports. The next set-up takes
 * them. */
void SolverUpdate(Solver *solver, bool new_pattern);
/* Makes or updates the preconditioner. A solve does so otherwise. */
PetscErrorCode SolverSetUp(Solver *solver);
/* Solves for the free unknowns of u. The Dirichlet ones stay as they are. On entry the free ones are a first guess if
 * the KSP's flag says so, and are not used otherwise. */
PetscErrorCode SolverSolve(Solver *solver, const double *load, double *u);
/* From now on a solve is a step of Newton's method: it only reduces the residual by this factor, starts from zero, and
 * takes a system that has a few negative eigenvalues. */
void SolverSetInexact(Solver *solver, double tolerance);
/* Whether the last such solve has shown that the system has one. */
bool SolverIsIndefinite(const Solver *solver);
/* Adds the free unknowns of x to the vectors that solves combine for their first guess. */
PetscErrorCode SolverSuggest(Solver *solver, const double *x);
/* Says that a program's own Krylov method will call SolverPrecondition. */
PetscErrorCode SolverLendPreconditioner(Solver *solver);
/* Applies the preconditioner once to a vector that is zero at Dirichlet unknowns. It sets up if that is due. */
PetscErrorCode SolverPrecondition(Solver *solver, Vec r, Vec z);
/* The same for `count` vectors that follow each other. The solver must be set up. */
PetscErrorCode SolverPreconditionMany(Solver *solver, int count, double *r, double *z);
/* The same for one vector, in place, by the preconditioner's coarser levels alone, if it has any. */
bool           SolverHasCoarserLevels(const Solver *solver);
PetscErrorCode SolverPreconditionCoarsely(Solver *solver, double *x);
/* Makes the info that of other work with the preconditioner, which began at the time `start` with these accounts. */
PetscErrorCode SolverBook(Solver *solver, const Accounts *before, double start, PetscInt iterations, double residual);
/* Between these two, the info adds up all solves, and has the largest of their residuals. */
void SolverBeginBatch(Solver *solver);
void SolverEndBatch(Solver *solver);
/* As CofemSolverProject, for a mixed system. */
PetscErrorCode SolverProject(Solver *solver, const double *u, double *residual);
PetscErrorCode SolverDestroy(Solver **solver);

/* These live as long as the solver. */
const Conditioning    *SolverConditioning(const Solver *solver);
KSP                    SolverKSP(const Solver *solver);
const CofemSolverInfo *SolverInfo(const Solver *solver);

#endif
