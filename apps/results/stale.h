/* Files that look like results of this model, but that this run does not replace. */
#ifndef APPS_STALE_H
#define APPS_STALE_H

#include "model/model.h"

typedef struct StaleFile {
  const char       *path;
  bool              earlier_result; /* the earlier summary accounts for it, and it has not been changed since */
  struct StaleFile *next;
} StaleFile;

/* Call it while the earlier summary is still there, and this run's files have been written. With `incomplete` it finds
 * what a run that was cut off has kept. Only rank 0 gets any. Local. */
PetscErrorCode StaleFilesFind(Pool *pool, const Model *model, const char *folder, bool incomplete, StaleFile **first);
/* Removes the earlier results among them, and names all on the terminal. Local. */
void StaleFilesRemove(const StaleFile *first);

#endif
