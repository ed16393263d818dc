/* The supports and loads of a case file: its keys `boundaries`, `gravity`, `temperature` and `body_amplitude`, and its
 * sources. */
#ifndef APPS_CASE_LOADS_H
#define APPS_CASE_LOADS_H

#include "model/keys.h"

/* Those keys, whose readers do nothing. */
#define LOADING_KEYS                                                                                                   \
  {"boundaries", ReadNothing, 0, KEY_OPTIONAL}, {"gravity", ReadNothing, 0, KEY_OPTIONAL},                             \
      {"body_amplitude", ReadNothing, 0, KEY_OPTIONAL},                                                                \
  {                                                                                                                    \
    "temperature", ReadNothing, 0, KEY_OPTIONAL                                                                        \
  }

/* Gives a step, which has its physics and its procedure, the supports and loads under those keys of a mapping. Adds the
 * number of boundaries to `boundaries`. A coupled step is split, and `heat` gets that part of it; for others it is
 * NULL. */
PetscErrorCode ReadLoading(Entry mapping, Step *step, Step *heat, int *boundaries);
/* Adds the materials' sources to the loads of every heat step. */
PetscErrorCode StepsAddSources(Pool *pool, Model *model);
/* Through aliases and load cases, a small file could ask for any number of loads. Refuses a total above the limit. */
PetscErrorCode CheckLoadCount(Place place, size_t total);

#endif
