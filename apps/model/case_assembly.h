/* The keys `ties`, `bolts`, `points` and `sections` of a case file. */
#ifndef APPS_CASE_ASSEMBLY_H
#define APPS_CASE_ASSEMBLY_H

#include "model/keys.h"

/* Their readers do nothing. */
#define ASSEMBLY_KEYS                                                                                                  \
  {"ties", ReadNothing, 0, KEY_OPTIONAL}, {"bolts", ReadNothing, 0, KEY_OPTIONAL},                                     \
      {"points", ReadNothing, 0, KEY_OPTIONAL},                                                                        \
  {                                                                                                                    \
    "sections", ReadNothing, 0, KEY_OPTIONAL                                                                           \
  }

/* After the steps and the mesh. Supports and loads that name a point or a bolt become ones on its extra nodes. */
PetscErrorCode ReadAssembly(Entry root, Model *model);

#endif
