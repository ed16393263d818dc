/* What the steps with modes share, whatever their physics. */
#ifndef APPS_MODES_H
#define APPS_MODES_H

#include "analysis/solver_cache.h"

#include <cofem_dynamics.h>

typedef struct {
  const Problem *problem;
  CofemModes     handle;
  CofemForm      form; /* the solver's */
  Spectrum       spectrum;
} Modes;

/* Both give the problem's result its spectrum. The recipe of the first needs a density. `other` and `highest` are as
 * for CofemModesFind. */
PetscErrorCode ModesFindFrequencies(const Problem *problem, FormRecipe recipe, Modes **modes);
PetscErrorCode ModesFindFactors(const Problem *problem, FormRecipe recipe, CofemForm other, double highest,
                                Modes **modes);
/* Makes the mode of the problem's result its solution. Unless `product` is NULL, it gets K u, in the problem's pool. */
PetscErrorCode ModesSelect(const Modes *modes, double **product);

#endif
