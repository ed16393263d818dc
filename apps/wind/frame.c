#include "wind/frame.h"

enum { FEWEST_CELLS = 4, MOST_CELLS = 1 << 20 }; /* along an axis */

PetscErrorCode FrameLayOut(const WindCase *wind, int refinements, CofemLatticeSetup *setup)
{
  const double *from = wind->domain.from.x, *to = wind->domain.to.x;
  double        low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY}, corner[3];

  PetscFunctionBegin;
  setup->spacing = ldexp(wind->domain.spacing.value, -refinements);
  /* A wind's direction is where it comes from, clockwise from the north, which is +y. */
  setup->angle = remainder(270 - wind->inflow.direction.value, 360) * PETSC_PI / 180;
  PetscCall(PetscArraycpy(setup->corner, from, 3));
  for (int k = 0; k < 8; k++) {
    FrameToLattice(setup, (double[]){(k & 1 ? to : from)[0], (k & 2 ? to : from)[1], (k & 4 ? to : from)[2]}, corner);
    for (int d = 0; d < 3; d++) low[d] = fmin(low[d], corner[d]), high[d] = fmax(high[d], corner[d]);
  }
  FrameToCase(setup, low, corner);
  PetscCall(PetscArraycpy(setup->corner, corner, 3));
  for (int d = 0; d < 3; d++) {
    static const char *const ways[] = {"along the wind", "across the wind", "in height"};
    const double             cells = round(high[d] - low[d]);

    REQUIRE(cells >= FEWEST_CELLS, wind->domain.spacing.place,
            "the spacing %g is too coarse: the domain has %.0f cells %s, and needs at least %d", setup->spacing, cells,
            ways[d], FEWEST_CELLS);
    REQUIRE(cells <= MOST_CELLS, wind->domain.spacing.place,
            "the domain has %.3g cells %s, more than any memory holds; take a larger spacing", cells, ways[d]);
    setup->cells[d] = (int32_t)cells;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

void FrameToLattice(const CofemLatticeSetup *setup, const double point[3], double inside[3])
{
  const double c = cos(setup->angle), s = sin(setup->angle);
  const double x = point[0] - setup->corner[0], y = point[1] - setup->corner[1];

  inside[0] = (c * x + s * y) / setup->spacing;
  inside[1] = (c * y - s * x) / setup->spacing;
  inside[2] = (point[2] - setup->corner[2]) / setup->spacing;
}

void FrameToCase(const CofemLatticeSetup *setup, const double inside[3], double point[3])
{
  const double c = cos(setup->angle), s = sin(setup->angle), x = inside[0], y = inside[1];

  point[0] = setup->corner[0] + setup->spacing * (c * x - s * y);
  point[1] = setup->corner[1] + setup->spacing * (s * x + c * y);
  point[2] = setup->corner[2] + setup->spacing * inside[2];
}
