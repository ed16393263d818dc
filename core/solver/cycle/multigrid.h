/* The preconditioner: a hierarchy that has been copied to the back end, applied to PETSc vectors on all ranks. */
#ifndef COFEM_MULTIGRID_H
#define COFEM_MULTIGRID_H

#include "solver/cycle/cycle.h"
#include "solver/cycle/work.h"

typedef struct {
  Precision   precision;
  PetscInt    degree; /* the smoother's degree on the finest level, or 0 for the default */
  PetscInt    cycles; /* cycles per application, or 0 to leave them to MultigridTune */
  Depth       depth;
  const Team *device_of; /* if not NULL, a multigrid on one rank uses the device that the rank has in this team */
} MultigridSettings;

MultigridSettings MultigridDefaults(Precision precision);
/* Changes the settings by the -pc_cofem_* options. */
PetscErrorCode MultigridSettingsRead(CofemOptionItems PetscOptionsObject, MultigridSettings *settings);
/* The settings of a CofemSolver's preconditioner: single precision by default, changed by the -pc_cofem_* options
 * without a prefix. */
PetscErrorCode MultigridSettingsOfSolver(MPI_Comm comm, MultigridSettings *settings);
bool           MultigridSettingsEqual(const MultigridSettings *a, const MultigridSettings *b);

extern const char *const precision_names[];

typedef struct Multigrid Multigrid;

/* A callback that makes a complete hierarchy. It passes the engine, which may be NULL, to LevelChooseEngine. It may be
 * called a second time if a device lacks memory, and may leave *finest NULL if no hierarchy is wanted. */
typedef struct {
  PetscErrorCode (*build)(void *context, Engine *engine, Level **finest);
  void *context;
} Builder;

/* Builds the levels, on the device where that has room, and makes the cycle from them, which leaves the values of their
 * matrices undefined. The multigrid needs nothing of the levels afterwards, but they must be destroyed before it.
 * *finest and *multigrid are NULL if the builder makes no levels, and after an error that all ranks share. */
PetscErrorCode MultigridCreateWithLevels(Builder builder, const MultigridSettings *settings, Level **finest,
                                         Multigrid **multigrid);
/* Makes the cycle from complete levels on the host, and destroys the levels. If `mirror` is not NULL, they must be the
 * transposes of its levels, and the new cycle is exactly the transpose of its cycle. */
PetscErrorCode MultigridCreate(Level **finest, const MultigridSettings *settings, const Multigrid *mirror,
                               Multigrid **multigrid);
/* Local. Gives other programs the device's memory that the set-up has released. */
PetscErrorCode MultigridTrim(Multigrid *mg);
/* Which levels get new estimates of their spectra. */
typedef enum { RECALIBRATE_NONE, RECALIBRATE_COARSER, RECALIBRATE_ALL } Recalibration;

/* Takes new values of the levels' operators. Patterns and transfers are as before. If a device fails to take them,
 * as when it has no room for them beside the old ones, `taken` is false on all ranks and the cycle can only be
 * destroyed. */
PetscErrorCode MultigridRefresh(Multigrid *mg, Level *finest, Recalibration recalibration, bool *taken);
PetscErrorCode MultigridApply(Multigrid *mg, Vec r, Vec z);
/* Applies only the correction of the coarser levels, of which there must be some. */
PetscErrorCode MultigridApplyCoarser(Multigrid *mg, Vec r, Vec z);
int            MultigridLevels(const Multigrid *mg);
/* Applies the cycle to the columns of a dense matrix, several at once, if a GPU gains by that and has the room.
 * Otherwise it does nothing, and `applied` is false. */
PetscErrorCode MultigridApplyBatch(Multigrid *mg, Mat r, Mat z, bool *applied);
/* The number of cycles in one application of the preconditioner. */
int MultigridCycles(const Multigrid *mg);
/* Fixes the number of cycles in an application, for a multigrid of several levels. The cycle's spectrum is estimated
 * from the residual `start`, which is overwritten. It should be random, and as large as the square roots of the
 * diagonal entries. */
PetscErrorCode MultigridSetCycles(Multigrid *mg, int cycles, Vec start);
/* The share of the error that an application is expected to leave; 1 for a single cycle, whose spectrum is not
 * estimated. */
double         MultigridContraction(const Multigrid *mg);
PetscErrorCode MultigridView(const Multigrid *mg, PetscViewer viewer);
PetscErrorCode MultigridCountWork(const Multigrid *mg, CycleWork *work);
PetscErrorCode MultigridDestroy(Multigrid **multigrid);

/* Where and how a cycle runs. */
typedef struct {
  char    backend[256];
  bool    owner; /* this rank owns a device */
  int     devices, cycles;
  int64_t memory; /* bytes on all GPUs */
} CycleLocation;

PetscErrorCode MultigridDescribe(Multigrid *mg, CycleLocation *where);

/* Copies the description into `info`, whose `backend` then points into `where`. */
static inline void CycleLocationReport(const CycleLocation *where, CofemSolverInfo *info)
{
  info->backend = where->backend;
  info->accounts.devices = where->devices;
  info->accounts.cycles = where->cycles;
  info->accounts.device_memory = where->memory;
}

/* In tuning.c. If there is a GPU and the settings leave it open, chooses the cycles per application with which a solve
 * to this relative tolerance should end soonest. An application need not leave less than the share `least` of the
 * error. Only the first call that can choose has any effect. A refresh keeps its tolerance, and may change the
 * number. */
PetscErrorCode MultigridChooseCycles(Multigrid *mg, double tolerance, double least);
/* Calls MultigridChooseCycles with the tolerance of `ksp`, if that method iterates to a tolerance. */
PetscErrorCode MultigridTune(Multigrid *mg, KSP ksp);

#endif
