/* The multigrid cycle, on the owners of devices. It is a fixed linear operator, with no dot product. */
#ifndef COFEM_CYCLE_H
#define COFEM_CYCLE_H

#include "solver/cycle/coarsest.h"
#include "solver/levels/spectrum.h"

/* What decides the number of cycles in an outer iteration. Times are in any one unit. */
typedef struct {
  double outer, cycle; /* the time of an outer iteration without its cycles, and the time of one cycle */
  double recording;    /* the time to record one more cycle for replay, counted once for a solve */
  double tolerance;    /* the relative residual to reach; 0 if the cycles are not chosen by these costs */
  double lag;          /* with several cycles, the error has to fall by this factor more than the residual */
  double least;        /* the least share of the error that an application leaves, however many its cycles */
} CycleCosts;

/* Chebyshev's iteration on block Jacobi, or on the solves of subdomains. */
typedef struct {
  int      degree;
  Interval damped; /* the eigenvalues of inverse times matrix that the smoother damps */
  double   radius; /* a close bound on the eigenvalues of inverse times matrix, or 0 to estimate one */
  void    *inverse;
  /* In the local cycles of ScaRC, the border is the nodes whose basis functions reach out of the subdomain. `inverse`
   * is zero there. A cycle that starts on this level takes `whole_inverse` instead, which is not. In other cycles,
   * `border` and `whole_inverse` are NULL. */
  bool *border; /* [nodes of this rank] on the host */
  void *whole_inverse;
  struct {
    SolveFunction *solve; /* takes the place of `inverse`; or NULL */
    void          *context;
    void          *defect; /* the right-hand side for `solve` */
  } subdomains;
} Smoother;

/* A level is solved by `cycles` Chebyshev steps, with its cycle as the preconditioner. A single cycle needs no other
 * field. */
typedef struct {
  int        cycles;
  int        fewest;    /* cycles, if calibration chooses them */
  bool       undecided; /* DeviceLevelChooseCycles may yet raise `cycles` from 1, so keep the vectors */
  CycleCosts costs;     /* each calibration chooses the cycles anew by these */
  Interval   spectrum;  /* the eigenvalues of cycle times matrix */
  void      *residual, *sum, *previous;
} Acceleration;

/* A level on a device. Its vectors have room for the ghosts of any operator that reads them. */
typedef struct DeviceLevel {
  Engine *engine;
  int32_t nodes;
  int     size;
  Traits  traits;
  size_t  vector_bytes;
  int     vectors; /* in a batch, each array has this many vectors, `vector_bytes` apart; 0 means 1 */
  void   *b, *x, *spare;
  bool    all_border; /* this device has only border nodes here, so the level has no correction to give */

  DeviceOperator matrix;
  Smoother       smoother;
  struct {
    DeviceOperator restrictor, prolongator;
  } transfer;
  Acceleration        acceleration;
  Coarsest           *coarse_solver; /* the coarsest level has this in place of the four above */
  struct DeviceLevel *coarser;       /* NULL if the level is only smoothed */
} DeviceLevel;

/* The largest share of an error that `steps` Chebyshev steps leave, if the eigenvalues lie in the interval. */
double ChebyshevContraction(Interval interval, int steps);

/* These submit the work of one cycle, or of all the level's cycles, for the right-hand side b. They point *x to the
 * vector of the level that will hold the result. */
PetscErrorCode CycleOnce(DeviceLevel *level, const void *b, void **x);
PetscErrorCode CycleSolve(DeviceLevel *level, const void *b, void **x);
/* Submits the coarser levels' correction alone, from the level's `spare` to its `x`. */
PetscErrorCode CycleOnCoarser(DeviceLevel *level);

/* In calibration.c. Estimates the spectrum of the level's cycle. Also finds the smoother's interval and the number of
 * cycles, where those are 0. If `mirror` is not NULL, all three are copied from it instead. The coarser levels must
 * have been calibrated, and the level's b must hold the start vector for the estimates. */
PetscErrorCode DeviceLevelCalibrate(DeviceLevel *level, const DeviceLevel *mirror);
/* Gives a level that was undecided the number of cycles that its `costs` call for. */
PetscErrorCode DeviceLevelChooseCycles(DeviceLevel *level);

/* In tuning.c. The number of cycles with which a solve is expected to end soonest, for a cycle with this spectrum. */
int CheapestCycles(const CycleCosts *costs, Interval spectrum);

#endif
