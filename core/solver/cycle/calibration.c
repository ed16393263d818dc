/* Fits a level's Chebyshev polynomials to the operators as they are on the device, rounding included. */
#include "solver/cycle/cycle.h"

static PetscErrorCode Multiply(void *context, void *x, void *y)
{
  DeviceLevel *level = context;

  PetscFunctionBegin;
  PetscCall(DeviceOperatorApply(level->engine, &level->matrix, (Update){.y = y, .x = x, .cr = -1}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaving out the border nodes makes no eigenvalue larger, so one estimate serves `whole_inverse` and `inverse`. */
static PetscErrorCode Jacobi(void *context, void *r, void **z)
{
  DeviceLevel *level = context;
  const void  *inverse = level->smoother.whole_inverse ? level->smoother.whole_inverse : level->smoother.inverse;

  PetscFunctionBegin;
  EngineCall(level->engine, operators->update, level->engine->device, level->engine->precision, level->nodes,
             level->size, &(Update){.y = *z, .b = r, .inverse = inverse, .cr = 1});
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Subdomains(void *context, void *r, void **z)
{
  const DeviceLevel *level = context;

  return level->smoother.subdomains.solve(level->smoother.subdomains.context, &(Update){.y = *z, .b = r, .cr = 1});
}

static PetscErrorCode Cycle(void *context, void *r, void **z)
{
  PetscFunctionBegin;
  PetscCall(CycleOnce(context, r, z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Dot(void *context, const void *x, const void *y, double *result)
{
  DeviceLevel *level = context;

  PetscFunctionBegin;
  EngineCall(level->engine, operators->dot, level->engine->device, level->engine->precision,
             (size_t)level->nodes * level->size, x, y, result);
  if (level->engine->fault[0]) *result = NAN; /* NaN ends the estimate on all owners */
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, result, 1, MPI_DOUBLE, MPI_SUM, level->engine->team.owners));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With this inner product, a negative definite matrix and its cycle have the spectrum of the negated pair. */
static PetscErrorCode NegatedDot(void *context, const void *x, const void *y, double *result)
{
  PetscFunctionBegin;
  PetscCall(Dot(context, x, y, result));
  *result = -*result;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Combine(void *context, double cy, void *y, double cx, const void *x)
{
  DeviceLevel *level = context;

  PetscFunctionBegin;
  EngineCall(level->engine, operators->update, level->engine->device, level->engine->precision, level->nodes,
             level->size, &(Update){.y = y, .x = x, .cy = cy, .cx = cx});
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The coarse correction covers more of the spectrum for a scalar problem than for elasticity, so a scalar's smoother
 * has a narrower interval to damp. */
static PetscErrorCode CalibrateSmoother(DeviceLevel *level)
{
  const SpectrumSpace space = {level, Multiply, Jacobi, Dot, Combine};
  double              radius = level->smoother.radius;

  PetscFunctionBegin;
  if (radius == 0)
    PetscCall(SpectrumRadius(&space, level->traits.general, 10, level->b, level->x, level->spare, &radius));
  level->smoother.damped = (Interval){(level->size == 1 ? 0.18 : 0.1) * radius, 1.1 * radius};
  /* Off the real axis, the polynomial of a wide interval would amplify. */
  if (level->traits.convective) level->smoother.damped = (Interval){0.5 * radius, radius};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Subdomain solves leave the eigenvalues of their interiors near 1, and spread those of their borders to both sides, up
 * to 2 or 3. Undamped, they would diverge. */
static PetscErrorCode CalibrateSubdomains(DeviceLevel *level)
{
  const SpectrumSpace space = {level, Multiply, Subdomains, Dot, Combine};
  double              radius;

  PetscFunctionBegin;
  PetscCall(SpectrumRadius(&space, level->traits.general, 10, level->b, level->x, level->spare, &radius));
  const double high = 1.1 * fmax(radius, 1);
  level->smoother.damped = (Interval){fmax(high / 6, 2 - high), high};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The lowest Ritz value lies above the lowest eigenvalue, and even many Chebyshev steps do little for eigenvalues below
 * their interval. So the interval starts at this fraction of that value. */
static const double LOW_MARGIN = 0.9;

/* The eigenvalues of a convergent cycle end at 1, or a little above where a coarser level has several cycles. Where the
 * cycles are chosen to finish a solve in a few iterations, the estimate runs until its own residual has converged. */
static PetscErrorCode CalibrateCycles(DeviceLevel *level)
{
  const SpectrumSpace space = {level, Multiply, Cycle, level->traits.negative ? NegatedDot : Dot, Combine};
  const bool          chosen = level->acceleration.costs.tolerance > 0;
  Interval            found = {0, 0};

  PetscFunctionBegin;
  if (level->traits.singular) { /* from a residual outside the range, the estimate would find the null space */
    void *z = level->acceleration.sum;

    PetscCall(Jacobi(level, level->acceleration.residual, &z));
    PetscCall(Multiply(level, z, level->acceleration.residual));
  }
  if (!level->traits.general || level->traits.negative)
    PetscCall(SpectrumEstimate(&space, chosen ? SPECTRUM_MAX_STEPS : 8, level->acceleration.residual,
                               level->acceleration.sum, level->acceleration.previous, &found));
  if (chosen) found.low *= LOW_MARGIN;
  const bool known = found.high > 0;
  if (!known) found = (Interval){1, 1}; /* nothing is known, so the cycles are just repeated */
  level->acceleration.spectrum = (Interval){PetscMin(found.low, 0.9), 1.02 * PetscMax(found.high, 1)};
  if (chosen)
    level->acceleration.cycles = known ? CheapestCycles(&level->acceleration.costs, level->acceleration.spectrum) : 1;
  if (level->acceleration.cycles == 0)
    level->acceleration.cycles =
        (int)PetscClipInterval(round(1.3 * sqrt(level->acceleration.spectrum.high / level->acceleration.spectrum.low)),
                               level->acceleration.fewest, 12);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DeviceLevelCalibrate(DeviceLevel *level, const DeviceLevel *mirror)
{
  Engine    *engine = level->engine;
  const bool several = (mirror ? mirror : level)->acceleration.cycles != 1 || level->acceleration.undecided ||
                       level->acceleration.costs.tolerance > 0;

  PetscFunctionBegin;
  if (several && !level->acceleration.residual) {
    PetscCall(EngineAllocate(engine, level->vector_bytes, &level->acceleration.residual));
    PetscCall(EngineAllocateInput(engine, level->vector_bytes, &level->acceleration.sum));
    PetscCall(EngineAllocateInput(engine, level->vector_bytes, &level->acceleration.previous));
  }
  if (mirror) {
    level->smoother.damped = mirror->smoother.damped;
    level->acceleration.spectrum = mirror->acceleration.spectrum;
    level->acceleration.cycles = mirror->acceleration.cycles;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (several) PetscCall(Combine(level, 0, level->acceleration.residual, 1, level->b));
  if (level->smoother.damped.high == 0)
    PetscCall(level->smoother.subdomains.solve ? CalibrateSubdomains(level) : CalibrateSmoother(level));
  if (level->acceleration.cycles != 1 || level->acceleration.costs.tolerance > 0) PetscCall(CalibrateCycles(level));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DeviceLevelChooseCycles(DeviceLevel *level)
{
  return CalibrateCycles(level);
}
