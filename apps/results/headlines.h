/* The results on the terminal. Unlike the summary's, their layout may change. */
#ifndef APPS_HEADLINES_H
#define APPS_HEADLINES_H

#include "base/clock.h"
#include "results/accounting.h"
#include "results/result.h"

void SayResult(const Model *model, const Result *result);
void SayTimes(const Clock *clock, const Accounting *accounting);

#endif
