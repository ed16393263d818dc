#include "solver/cycle/cycle.h"

typedef enum { FROM_ZERO, FROM_GUESS } Start;

/* Chebyshev's iteration, as x' = x + momentum (x - previous x) + weight z for the preconditioned residual z. */
typedef struct {
  Interval interval;
  double   rho, momentum, weight;
} Chebyshev;

static void ChebyshevAdvance(Chebyshev *c, int step)
{
  const double centre = (c->interval.high + c->interval.low) / 2, radius = (c->interval.high - c->interval.low) / 2;
  const double rho = radius / (step == 0 ? centre : 2 * centre - radius * c->rho);

  c->momentum = step == 0 ? 0 : rho * c->rho;
  c->weight = (step == 0 ? 1 : 2 * rho * centre / radius) / centre;
  c->rho = rho;
}

double ChebyshevContraction(Interval interval, int steps)
{
  return 1 / cosh(steps * acosh((interval.high + interval.low) / (interval.high - interval.low)));
}

/* The update for one Chebyshev step, which overwrites the previous iterate. Iterates before the first are zero and are
 * not read. */
static Update ChebyshevUpdate(Chebyshev *c, int step, Start start, const void *x, void *previous)
{
  ChebyshevAdvance(c, step);
  return (Update){.y = previous,
                  .x = x,
                  .cy = start == FROM_ZERO && step == 1 ? 0 : -c->momentum,
                  .cx = start == FROM_ZERO && step == 0 ? 0 : 1 + c->momentum,
                  .cr = c->weight};
}

static void Swap(void **a, void **b)
{
  void *old = *a;
  *a = *b;
  *b = old;
}

/* Extends an update to all vectors of a batch. Its x is on level `from`, and the others are on `to`. */
static Update ForAllVectors(const DeviceLevel *from, const DeviceLevel *to, Update update)
{
  update.vectors = to->vectors;
  update.x_stride = from->vector_bytes / from->engine->real;
  update.y_stride = update.b_stride = to->vector_bytes / to->engine->real;
  return update;
}

static PetscErrorCode ApplyMatrix(DeviceLevel *level, Update update)
{
  return DeviceOperatorApply(level->engine, &level->matrix, ForAllVectors(level, level, update));
}

static PetscErrorCode UpdateVector(DeviceLevel *level, Update update)
{
  PetscFunctionBegin;
  PetscCall(EngineSubmit(level->engine, (Action){.kind = ACTION_UPDATE,
                                                 .nodes = level->nodes,
                                                 .size = level->size,
                                                 .update = ForAllVectors(level, level, update)}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StepByJacobi(DeviceLevel *level, Update update, bool from_zero)
{
  update.inverse = level->smoother.inverse;
  return from_zero ? UpdateVector(level, update) : ApplyMatrix(level, update);
}

static PetscErrorCode StepBySubdomains(DeviceLevel *level, Update update, bool from_zero)
{
  const Update defect = {.y = level->smoother.subdomains.defect, .x = update.x, .b = update.b, .cr = 1};
  Action       solve = {.kind = ACTION_SOLVE,
                        .solve = level->smoother.subdomains.solve,
                        .context = level->smoother.subdomains.context,
                        .update = update};

  PetscFunctionBegin;
  if (!from_zero) PetscCall(ApplyMatrix(level, defect));
  if (!from_zero) solve.update.b = defect.y;
  PetscCall(EngineSubmit(level->engine, solve));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Smooth(DeviceLevel *level, const void *b, Start start)
{
  Chebyshev chebyshev = {.interval = level->smoother.damped};

  PetscFunctionBegin;
  for (int step = 0; step < level->smoother.degree; step++) {
    Update update = ChebyshevUpdate(&chebyshev, step, start, level->x, level->spare);

    update.b = b;
    PetscCall((level->smoother.subdomains.solve ? StepBySubdomains : StepByJacobi)(level, update,
                                                                                   start == FROM_ZERO && step == 0));
    Swap(&level->x, &level->spare);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x = kept * x + the correction for the residual in `spare`. */
static PetscErrorCode CorrectOnCoarser(DeviceLevel *level, double kept)
{
  Engine      *engine = level->engine;
  DeviceLevel *coarser = level->coarser;
  void        *correction;

  PetscFunctionBegin;
  PetscCall(DeviceOperatorApply(engine, &level->transfer.restrictor,
                                ForAllVectors(level, coarser, (Update){.y = coarser->b, .x = level->spare, .cr = -1})));
  PetscCall(CycleSolve(coarser, coarser->b, &correction));
  PetscCall(DeviceOperatorApply(
      engine, &level->transfer.prolongator,
      ForAllVectors(coarser, level, (Update){.y = level->x, .x = correction, .cy = kept, .cr = -1})));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleOnCoarser(DeviceLevel *level)
{
  return CorrectOnCoarser(level, 0);
}

PetscErrorCode CycleOnce(DeviceLevel *level, const void *b, void **x)
{
  PetscFunctionBegin;
  PetscCall(Smooth(level, b, FROM_ZERO));
  if (level->coarser && !level->coarser->all_border) {
    PetscCall(ApplyMatrix(level, (Update){.y = level->spare, .x = level->x, .b = b, .cr = 1}));
    PetscCall(CorrectOnCoarser(level, 1));
  }
  if (level->coarser) PetscCall(Smooth(level, b, FROM_GUESS));
  *x = level->x;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveCoarsest(DeviceLevel *level, const void *b)
{
  PetscFunctionBegin;
  for (int v = 0; v == 0 || v < level->vectors; v++)
    PetscCall(CoarsestSolve(level->engine, level->coarse_solver, (const char *)b + v * level->vector_bytes,
                            (char *)level->x + v * level->vector_bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleSolve(DeviceLevel *level, const void *b, void **x)
{
  Chebyshev chebyshev = {.interval = level->acceleration.spectrum};

  PetscFunctionBegin;
  *x = level->x;
  if (level->coarse_solver) PetscFunctionReturn(SolveCoarsest(level, b));
  if (level->acceleration.cycles == 1) PetscFunctionReturn(CycleOnce(level, b, x));
  for (int step = 0; step < level->acceleration.cycles; step++) {
    Update update = ChebyshevUpdate(&chebyshev, step, FROM_ZERO, level->acceleration.sum, level->acceleration.previous);
    void  *z;

    if (step > 0)
      PetscCall(ApplyMatrix(
          level, (Update){.y = level->acceleration.residual, .x = level->acceleration.sum, .b = b, .cr = 1}));
    PetscCall(CycleOnce(level, step > 0 ? level->acceleration.residual : b, &z));
    update.b = z;
    PetscCall(UpdateVector(level, update));
    Swap(&level->acceleration.sum, &level->acceleration.previous);
  }
  *x = level->acceleration.sum;
  PetscFunctionReturn(PETSC_SUCCESS);
}
