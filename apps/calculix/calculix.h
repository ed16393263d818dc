/* The .frd, .dat and .sta files of a deck. For a case file there are none, and these functions do nothing. */
#ifndef APPS_CALCULIX_H
#define APPS_CALCULIX_H

#include "results/result.h"

typedef struct CalculixFiles CalculixFiles;

/* Adds the files to the run's result files. */
PetscErrorCode CalculixFilesAdd(Pool *pool, const Model *model, const char *folder, CalculixFiles **result);
PetscErrorCode CalculixFilesWrite(CalculixFiles *files, const Result *result);
/* Local. */
void CalculixFilesCount(CalculixFiles *files, const IncrementRow *row);
/* Makes the files whole as they stand after a result, and keeps them as by ResultFileKeep. */
PetscErrorCode CalculixFilesKeep(CalculixFiles *files);
/* After the last step, and before ResultFilesCommit. */
PetscErrorCode CalculixFilesClose(CalculixFiles *files);
/* Prints the files' paths. */
void CalculixFilesSay(const CalculixFiles *files);

#endif
