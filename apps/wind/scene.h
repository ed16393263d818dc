/* A case, made ready for the lattice. */
#ifndef APPS_WIND_SCENE_H
#define APPS_WIND_SCENE_H

#include "wind/town.h"

typedef struct {
  const WindCase   *wind;
  CofemLatticeSetup setup;
  Town              town;
} Scene;

/* For a scene that has its case and its frame. It reads the case's files, and refuses what cannot be run. */
PetscErrorCode SceneFill(Pool *pool, Scene *scene);

#endif
