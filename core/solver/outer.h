/* The outer loop: a Krylov method in fp64 on the CPU, whose answer counts only once a fresh residual bears it out. */
#ifndef COFEM_OUTER_H
#define COFEM_OUTER_H

#include "solver/multigrid.h"
#include "solver/system.h"

typedef struct {
  KSP           ksp;
  Vec           r, correction;
  const System *system;
  Multigrid    *multigrid;         /* the caller sets it before a solve, and it is destroyed with the loop */
  PetscInt      held_count, *held; /* owned unknowns */
  float        *stiffness;         /* [unknowns] the operator's diagonal over `largest`; zero where held */
  double        largest;
  PetscInt      iterations;
  double        residual; /* relative */
} Outer;

/* In flexible_cg.c */
#define FLEXIBLE_CG "cofem_fcg"
PetscErrorCode FlexibleCGRegister(void);

PetscErrorCode OuterCreate(const System *system, Outer *outer);
/* Applies PETSc's options. */
PetscErrorCode OuterSetFromOptions(Outer *outer);
/* Takes from the finest level what it needs to know how small rounding lets a residual get. */
PetscErrorCode OuterSetLevel(Outer *outer, const Level *finest);
/* Solves for the free unknowns of u; the held ones stay as they are. */
PetscErrorCode OuterSolve(Outer *outer, const double *load, double *u);
PetscErrorCode OuterDestroy(Outer *outer);

#endif
