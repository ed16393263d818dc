/* The interface between the solver and a back end: tables of functions over plain arrays, with no multigrid, no MPI and
 * no PETSc. device/device.h has the rules that all tables share. */
#ifndef COFEM_BACKEND_H
#define COFEM_BACKEND_H

#include "backend/dense.h"
#include "backend/lattice.h"
#include "backend/operators.h"
#include "backend/setup.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The back end that is built into libcofem. */
const Backend *CpuBackend(void);

#ifdef __cplusplus
}
#endif

#endif
