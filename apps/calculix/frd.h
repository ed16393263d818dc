/* CalculiX's .frd file in its long ASCII format: the mesh, then blocks of nodal values. */
#ifndef APPS_FRD_H
#define APPS_FRD_H

#include "calculix/columns.h"
#include "calculix/gather.h"
#include "results/result.h"

#define FRD_END " 9999\n"

typedef struct {
  Columns out;
  int     blocks, frames; /* so far; a frame is a result that has blocks */
  double  time, label;    /* of the last frame that is no mode, and what stands for the time in the last that is */
  size_t  loose_nodes;
  Entry  *loose; /* [loose_nodes] of springs and dashpots, that are in no cell */
} Frd;

/* All are collective. They need nothing of `scratch` afterwards. */
PetscErrorCode FrdWriteMesh(Pool *pool, Pool *scratch, Frd *frd, const Model *model, const GatherLayout *nodes);
PetscErrorCode FrdWriteStep(Pool *scratch, Frd *frd, const Model *model, const GatherLayout *nodes,
                            const Result *result);

#endif
