/* Runs a case with `physics: wind`. */
#ifndef APPS_WIND_H
#define APPS_WIND_H

#include "results/summary.h"
#include "wind/fields.h"

typedef struct WindRun WindRun;

typedef struct {
  const char *folder; /* of the results */
  const char *resume; /* a checkpoint, or NULL */
  int         refinements;
} WindOptions;

/* Does all that may refuse the case. */
PetscErrorCode WindPrepare(Pool *pool, Clock *clock, const Model *model, WindOptions options, WindRun **result);
/* Runs to the end, writes the files under their temporary names, and gives the summary its step. An interrupt ends it
 * with PETSC_ERR_NOT_CONVERGED, after a checkpoint. */
PetscErrorCode WindSolve(WindRun *run, const WindFiles *files, Summary *summary, Accounting *accounting);

#endif
