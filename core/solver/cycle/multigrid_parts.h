/* The inside of a multigrid, for a method that composes two of them. */
#ifndef COFEM_MULTIGRID_PARTS_H
#define COFEM_MULTIGRID_PARTS_H

#include "solver/cycle/multigrid.h"
#include "solver/placement/mailbox.h"

/* What the host needs to start the cycle at one level. */
typedef struct {
  Mailbox  mailbox;
  Schedule schedule; /* from the mailbox through the cycle and back */
} Entry;

typedef struct Batch Batch;

struct Multigrid {
  Engine       engine;
  int          levels;
  DeviceLevel *level;  /* [levels], finest first */
  LevelCounts *counts; /* [levels] */
  int          entries;
  Entry       *entry;        /* [entries] for the finest level, or in local cycles for each smoothed level */
  Entry       *coarse_entry; /* for the coarser levels alone, from its first use on */
  Batch       *batch;        /* from the first block of vectors on */
  Coarsest     coarsest;
  double       scale;      /* multiplies all operators into fp32's range, whatever the units */
  bool         normalizes; /* each residual is scaled into fp32's range too */
  bool         ready;      /* the last set-up or refresh has succeeded */
};

/* The two steps of MultigridCreate, for a zeroed multigrid with an open engine. The caller may change the device levels
 * between them. Local cycles leave the values of the levels' matrices intact. */
PetscErrorCode MultigridLayOut(Multigrid *mg, const Level *level, const MultigridSettings *settings);
PetscErrorCode MultigridBuild(Multigrid *mg, Level *finest, const Multigrid *mirror);

typedef struct {
  bool transfers; /* are placed too; a refresh keeps them */
  bool estimates; /* of the spectra will follow */
  bool
      sheds; /* HierarchyShed will follow. Matrices' values are freed as soon as they are placed, and diagonals stay. */
} Placing;

/* Gives the device levels their operators and vectors. It prepares the levels that are not prepared yet. */
PetscErrorCode MultigridPlaceLevels(Multigrid *mg, Level *level, Placing how);

/* Chooses the cycles by the finest device level's `costs`, and plans the application anew. */
PetscErrorCode MultigridCalibrateCycles(Multigrid *mg);

/* Applies the cycle to the input of the entry's mailbox, and leaves the result in its output. A device's failure is
 * left for EngineCheck. */
PetscErrorCode MultigridRun(Multigrid *mg, const Entry *entry);
/* These pass a residual to a mailbox, times a `scale` that they choose, and its correction back. */
PetscErrorCode MultigridPostResidual(const Multigrid *mg, Vec r, const Mailbox *mailbox, double *scale);
PetscErrorCode MultigridTakeCorrection(const Multigrid *mg, const Mailbox *mailbox, double scale, Vec z);

/* In batch.c. Both take a batch that is NULL. It is destroyed after the engine has closed. */
void           BatchDropPlans(Batch *batch);
PetscErrorCode BatchDestroy(Batch **batch);

#endif
