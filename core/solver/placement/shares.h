/* How much of a mesh each rank should get. */
#ifndef COFEM_SHARES_H
#define COFEM_SHARES_H

#include "solver/device/team.h"

/* All ranks' shares, which add up to 1, in an array from PetscMalloc; or NULL if they are equal. They follow
 * -cofem_weights, or else measured speeds if the ranks' devices differ. */
PetscErrorCode SharesFind(MPI_Comm comm, double **share);
/* For work that only devices do: on an owner its team's -cofem_weights, or else its device's measured speed if the
 * devices differ, or 1. It is 0 on the other members. */
PetscErrorCode DeviceWeightFind(const Team *team, double *weight);

/* In throughput.c. Local. The seconds per row that a device takes for a smoothing step, or 0 if it cannot run one. */
PetscErrorCode ThroughputMeasure(const Backend *backend, int device, double *seconds);

#endif
