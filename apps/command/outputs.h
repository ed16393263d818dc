/* All that a run writes: results on the terminal, and its files. */
#ifndef APPS_OUTPUTS_H
#define APPS_OUTPUTS_H

#include "analysis/analysis.h"
#include "calculix/calculix.h"
#include "results/field_files.h"
#include "results/summary.h"
#include "wind/wind.h"

typedef struct {
  Pool        *pool;
  const Model *model;
  const char  *folder;
  Clock       *clock;
  Accounting  *accounting;

  PeakTable         peaks;
  FieldFiles        fields;
  WindFiles         wind;
  CalculixFiles    *calculix;
  Summary          *summary;
  const ResultFile *summary_file;
  bool              noted_displacements;

  /* A run with a transient step keeps its results as they come, under incomplete names. */
  const ResultFile *kept_list, *kept_summary; /* NULL in other runs */
  bool              has_kept;
  double            next_listing; /* by the wall clock: when those two are written again */
} Outputs;

/* The first five members must be set. */
PetscErrorCode OutputsPrepare(Outputs *outputs);
ResultWriter   OutputsWriter(Outputs *outputs);
/* After a failure that all ranks share: brings what has been kept up to date, and names it. */
PetscErrorCode OutputsAbandon(Outputs *outputs);
PetscErrorCode OutputsFinish(Outputs *outputs);

#endif
