/* The solution of a system: options, the choice of a method, its set-up, and the outer loop. */
#ifndef COFEM_SOLVER_H
#define COFEM_SOLVER_H

#include "solver/system.h"

typedef struct Solver Solver;

/* It copies the description, but not the held flags. On a failure, *result is still to be destroyed. */
PetscErrorCode SolverCreate(const System *system, Solver **result);
/* The first solve does so otherwise. */
PetscErrorCode SolverSetUp(Solver *solver);
/* Solves for the free unknowns of u, from zero. The held ones stay as they are. */
PetscErrorCode SolverSolve(Solver *solver, const double *load, double *u);
PetscErrorCode SolverDestroy(Solver **solver);

/* Both live as long as the solver. */
KSP                    SolverKSP(const Solver *solver);
const CofemSolverInfo *SolverInfo(const Solver *solver);

#endif
