/* A wind run's results, in the summary and on the terminal. Only rank 0 calls these. */
#ifndef APPS_WIND_REPORT_H
#define APPS_WIND_REPORT_H

#include "wind/fields.h"
#include "wind/statistics.h"

#include <jansson.h>

typedef struct {
  const Statistics       *statistics;
  const CofemLatticeInfo *info;
  const WindFiles        *files;
  double                  updates_per_second; /* of cells, in this run's own steps */
} WindReport;

/* The summary's step, or NULL if a value is not finite or memory ran out. */
json_t *WindReportStep(const WindReport *report);
void    WindReportSay(const WindReport *report);

#endif
