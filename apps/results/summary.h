/* The JSON summary. Each of its keys is a promise: see docs/results.md. */
#ifndef APPS_SUMMARY_H
#define APPS_SUMMARY_H

#include "base/clock.h"
#include "results/accounting.h"
#include "results/json.h"
#include "results/peaks.h"

typedef struct Summary Summary;

PetscErrorCode SummaryCreate(Pool *pool, const Model *model, Summary **summary);
PetscErrorCode SummaryAddResult(Summary *summary, const Result *result);
/* For a physics without a mesh, which builds its only step itself, on rank 0. The summary takes it over. Local. */
void SummaryAddOwnStep(Summary *summary, int64_t unknowns, const char *method, json_t *step);
/* Rank 0 writes it. */
PetscErrorCode SummaryWrite(const Summary *summary, const char *path, bool incomplete, const PeakTable *peaks,
                            const Accounting *accounting, const Clock *clock);

#endif
