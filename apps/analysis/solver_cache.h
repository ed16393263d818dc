/* The forms and solvers that steps share. Each is kept for as long as a later step is expected to use it. */
#ifndef APPS_SOLVER_CACHE_H
#define APPS_SOLVER_CACHE_H

#include "analysis/form.h"

typedef PetscErrorCode MassSetter(CofemForm form, CofemPointFunction *density, void *context);

/* How a physics makes its form. The form may depend on the step's films, and on nothing else but `temperature`. */
typedef struct {
  PetscErrorCode (*create)(void *context, Form *form);
  PetscErrorCode (*update)(void *context, Form *form, bool *updated); /* as FormUpdate; needed with a temperature */
  void               *context;
  const double       *temperature; /* a field, or NULL if it does not matter */
  bool                has_guess;   /* the free unknowns of the problem's `u` are near the solution */
  CofemPointFunction *density;     /* of its mass, which gets the context; NULL for none */
  MassSetter         *set_mass;    /* NULL for CofemFormSetMass */
  bool                outdated;    /* it needs an update whatever the temperature */
} FormRecipe;

PetscErrorCode SolverCacheCreate(Domain *domain);
/* Solves for `u`, with its progress on the terminal, and tells the result how. A step may solve more than once. */
PetscErrorCode SolverCacheSolve(const Problem *problem, FormRecipe recipe);
/* For those who solve in other ways: the solver, and unless `form` is NULL its form. Both stay valid until the recipe
 * is next used. */
PetscErrorCode SolverCacheGet(const Problem *problem, FormRecipe recipe, CofemSolver *solver, CofemForm *form);
/* Tells the result and the accounts what that solver has last done. */
PetscErrorCode SolverCacheBook(const Problem *problem);
/* Ends a step's use of its forms and solvers. They are freed, unless a later step will use them. */
PetscErrorCode SolverCacheClose(Domain *domain);
/* Multiplies a field by the recipe's form. */
PetscErrorCode SolverCacheApply(const Problem *problem, FormRecipe recipe, const double *field, double *product);
/* Gives the last solve's reactions and, unless `product` is NULL, K u. At the step's end it then frees the form and the
 * solver, unless a later step will use them. */
PetscErrorCode SolverCacheGetReactions(const Problem *problem, double *reactions, double *product);

#endif
