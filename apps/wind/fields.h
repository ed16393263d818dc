/* A wind run's files of fields, and its table of pressures. */
#ifndef APPS_WIND_FIELDS_H
#define APPS_WIND_FIELDS_H

#include "results/files.h"
#include "wind/scene.h"

/* Those that the run does not write are NULL. */
typedef struct {
  const ResultFile  *image, *surface, *walls, *pressures;
  const ResultFile **slice; /* [wind->slices] */
  int                count;
  const char       **extension; /* [count] of all */
} WindFiles;

PetscErrorCode WindFilesAdd(Pool *pool, const Model *model, const char *folder, WindFiles *files);
/* It destroys the lattice as soon as it has read it, to make room. */
PetscErrorCode WindFilesWrite(Pool *pool, const WindFiles *files, const Scene *scene, CofemLattice *lattice);
/* Names them on the terminal. */
void WindFilesSay(const WindFiles *files);

#endif
