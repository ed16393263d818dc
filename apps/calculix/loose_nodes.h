/* The values at a deck's nodes that are in no cell, but in a constraint. All this is local to rank 0. */
#ifndef APPS_LOOSE_NODES_H
#define APPS_LOOSE_NODES_H

#include "calculix/gather.h"
#include "results/result.h"

typedef struct {
  const Model  *model;
  const Result *result;
  Entry        *extra[PHYSICS_COUNT]; /* [extra_nodes] of the model's constraints */
} LooseNodes;

PetscErrorCode LooseNodesCreate(Pool *pool, const Model *model, const Result *result, LooseNodes *loose);
/* It leaves the components as they are that no constraint gives a value. */
void LooseNodeValue(const LooseNodes *loose, Quantity quantity, int64_t id, double *value);

#endif
