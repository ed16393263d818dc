/* The peaks of all steps' fields, apart from modes, which show the load case that governs. */
#ifndef APPS_PEAKS_H
#define APPS_PEAKS_H

#include "results/result.h"

typedef struct PeakColumn {
  const char        *field;
  double            *of_step; /* [model->steps] NaN for a step without the field */
  int                step;    /* the index of the first step with the highest peak */
  double             at[3];   /* where that peak is */
  double             time;    /* and when */
  struct PeakColumn *next;
} PeakColumn;

typedef struct {
  Pool        *pool;
  const Model *model;
  PeakColumn  *first; /* in the order in which the fields first occurred */
} PeakTable;

PetscErrorCode PeakTableAdd(PeakTable *table, const Result *result);

#endif
