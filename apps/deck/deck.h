/* Reads a CalculiX or Abaqus deck. */
#ifndef APPS_DECK_H
#define APPS_DECK_H

#include "base/pool.h"
#include "model/model.h"

/* Only rank 0 opens files. */
PetscErrorCode DeckRead(Pool *pool, const char *path, Model *model);

#endif
