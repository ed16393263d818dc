/* What the summary tells of a step's results. As in json.h, NULL stands for a failure. */
#ifndef APPS_STEP_SUMMARY_H
#define APPS_STEP_SUMMARY_H

#include "results/json.h"
#include "results/result.h"

/* The step's entry as of this result, without its lists `history` and `modes`. */
json_t *StepSummary(const Model *model, const Result *result);
/* The result's entry in one of those lists. */
json_t *FrameSummary(const Model *model, const Result *result);

#endif
