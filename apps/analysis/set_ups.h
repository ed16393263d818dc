/* The forms and solvers that steps share. One is kept for as long as a later step is expected to use it. */
#ifndef APPS_SET_UPS_H
#define APPS_SET_UPS_H

#include "analysis/problem.h"

/* Within a physics, a form may depend on the step's films, and on nothing else but `temperature`. */
typedef struct {
  PetscErrorCode (*create)(void *context, CofemForm *form);
  void         *context;
  const double *temperature; /* a field, or NULL if it does not matter */
} FormRecipe;

PetscErrorCode SetUpsCreate(Domain *domain);
/* Solves for `u`, with its progress on the terminal, and tells the result how. A step may solve more than once. */
PetscErrorCode SetUpsSolve(const Problem *problem, FormRecipe recipe);
/* Gives the reactions and, unless `product` is NULL, K u. */
PetscErrorCode SetUpsFinishStep(const Problem *problem, double *reactions, double *product);

#endif
