/* A run's whole state in one file. Only rank 0 opens it. */
#ifndef APPS_WIND_CHECKPOINT_H
#define APPS_WIND_CHECKPOINT_H

#include "results/files.h"
#include "wind/statistics.h"

/* The earlier file stays until the new one is whole and on the disk. */
PetscErrorCode CheckpointWrite(const ResultFile *file, CofemLattice lattice, const Statistics *statistics);
/* The time from which the checkpoint's means are taken. */
PetscErrorCode CheckpointReadAverageFrom(const char *path, double *average_from);
/* Refuses the checkpoint of a case that differs in more than its end, its slices and its names. */
PetscErrorCode CheckpointRead(const char *path, CofemLattice lattice, const Statistics *statistics);

#endif
