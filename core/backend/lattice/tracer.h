/* The tracer's finite volumes, for all back ends. Include a lane type first.
 *
 * The air's flux through a face is what the populations carry through it, so it has no divergence beyond the sound's,
 * whatever the walls. The three axes are swept in turn. Each sweep also moves the air, and takes slopes of the tracer
 * over the air, so that a uniform concentration stays uniform. `at` is a lane's index within its plane y. */
#ifndef COFEM_LATTICE_TRACER_H
#define COFEM_LATTICE_TRACER_H

#include "backend/lattice/step.h"

/* The most that diffuses through a face in a sweep, as a share of the difference. Beyond it the sweep would overshoot.
 */
#define MOST_DIFFUSION 0.25F

LANE_FUNCTION float *WorkPlane(const LatticeBlock *b, LatticeWork array, int y)
{
  const int planes = array <= WORK_DOWN_Y ? b->chunk + 2 : b->chunk;

  return b->work[array] + (ptrdiff_t)((y + LATTICE_GHOSTS) % planes) * b->plane;
}

/* The work arrays at one plane. Those of the neighbours along the axis are shifted, so that one index serves all. */
typedef struct {
  ptrdiff_t    plane; /* the index of the plane's first cell */
  float       *flux, *up, *down, *air, *ratio;
  const float *flux_below, *up_below, *down_above;
} Sweep;

LANE_FUNCTION Sweep SweepOf(const LatticeBlock *b, int d, int y)
{
  const ptrdiff_t offset = AxisOffset(b, d);
  const int       below = y > -LATTICE_GHOSTS ? y - 1 : y;
  Sweep           s;

  s.plane = y * AxisOffset(b, 1);
  s.flux = WorkPlane(b, d == 1 ? WORK_FLUX_Y : WORK_FLUX, y);
  s.up = WorkPlane(b, d == 1 ? WORK_UP_Y : WORK_UP, y);
  s.down = WorkPlane(b, d == 1 ? WORK_DOWN_Y : WORK_DOWN, y);
  s.air = WorkPlane(b, WORK_AIR, y);
  s.ratio = WorkPlane(b, WORK_RATIO, y);
  s.flux_below = d == 1 ? WorkPlane(b, WORK_FLUX_Y, below) : s.flux - offset;
  s.up_below = d == 1 ? WorkPlane(b, WORK_UP_Y, below) : s.up - offset;
  s.down_above = d == 1 ? WorkPlane(b, WORK_DOWN_Y, y + 1) : s.down + offset;
  return s;
}

/* After an even step, the net mass on the link from a cell in direction i. */
LANE_FUNCTION Lane LinkFlux(const LatticeBlock *b, ptrdiff_t cell, int i)
{
  return Load(OwnPlace(b, cell, i)) - Load(NeighboursPlace(b, cell, i));
}

/* A diagonal link's mass goes round by two faces: half each way, or all by the way that is open. `walls` is a constant,
 * and may be 0 if the lane has no flags. */
LANE_FUNCTION void FluxLane(const LatticeBlock *b, const Sweep *s, int d, int walls, ptrdiff_t at)
{
  const ptrdiff_t cell = s->plane + at;
  const Flags     here = LoadFlags(b->flags + cell), there = LoadFlags(b->flags + cell + AxisOffset(b, d));
  const Lane      zero = Splat(0), half = Splat(0.5F), one = Splat(1);
  Lane            flux = LinkFlux(b, cell, 2 * d);

  FOR_EACH (k, 4) {
    const int  t = (d + 1 + k / 2) % 3, sign = k % 2 ? -1 : 1;
    const Mask open_here = HasNone(here, 1U << (2 * t + k % 2)), open_there = HasNone(there, 1U << (2 * t + k % 2));
    const Lane leaving = LinkFlux(b, cell, LatticeDiagonal(d, 1, t, sign));
    const Lane arriving = LinkFlux(b, cell + sign * AxisOffset(b, t), LatticeDiagonal(d, 1, t, -sign));

    flux += (walls ? Select(open_there, Select(open_here, half, one), zero) : half) * leaving;
    flux += (walls ? Select(open_here, Select(open_there, half, one), zero) : half) * arriving;
  }
  flux *= (float)LATTICE_TRACER_STEPS;
  Store(s->flux + at, walls ? Select(HasNone(here, 1U << 2 * d | LATTICE_SOLID), flux, zero) : flux);
}

/* What the air carries out through a face, by the third-order upwind scheme QUICKEST with a limiter that makes no new
 * extrema. `ahead` and `behind` are the differences towards that face, across it and across the opposite one. `ratio`
 * is the cell's after diffusion: with the one before, fast air and strong diffusion would be unstable together. */
LANE_FUNCTION Lane Advected(Lane flux, Lane ratio, Lane ahead, Lane behind)
{
  const Lane zero = Splat(0), courant = Min(Max(flux, zero), Splat(1));
  const Lane slope = ((2.0F - courant) * ahead + (1.0F + courant) * behind) * (1.0F / 6);
  const Lane limited = Min(Max(slope, Min(Max(ahead, behind), zero)), Max(Min(ahead, behind), zero));

  return courant * (ratio + (1.0F - courant) * limited);
}

/* What diffuses into a cell from a neighbour that has `more`. */
LANE_FUNCTION Lane Diffused(const LatticeBlock *b, float share, Lane eddy_diffusivities, Lane more)
{
  const Lane number = LATTICE_TRACER_STEPS * b->diffusivity + 0.5F * LATTICE_TRACER_STEPS * share * eddy_diffusivities;

  return Min(number, Splat(MOST_DIFFUSION)) * more;
}

/* A cell never gives more than it has. */
LANE_FUNCTION void OutflowLane(const LatticeBlock *b, const Sweep *s, int d, int z, ptrdiff_t at)
{
  const ptrdiff_t cell = s->plane + at, offset = AxisOffset(b, d);
  const Flags     flags = LoadFlags(b->flags + cell);
  const Mask      open_above = HasNone(flags, 1U << 2 * d | LATTICE_SOLID);
  const Mask      open_below = HasNone(flags, 2U << 2 * d | LATTICE_SOLID);
  const float    *ratios = d == 1 ? b->tracer + cell : s->ratio + at, *eddies = b->eddy_diffusivity + cell;
  const Lane      zero = Splat(0), ratio = Load(ratios), tracer = Load(b->tracer + cell);
  const Lane      above = Select(open_above, Load(ratios + offset) - ratio, zero);
  const Lane      below = Select(open_below, Load(ratios - offset) - ratio, zero);
  const Lane      from_above = Diffused(b, d == 2 ? b->layer[z].above : 1, Load(eddies) + Load(eddies + offset), above);
  const Lane      from_below = Diffused(b, d == 2 ? b->layer[z].below : 1, Load(eddies) + Load(eddies - offset), below);
  const Lane      diffused = ratio + (from_above + from_below);
  const Lane      falling = Select(open_below, -Load(s->flux_below + at), zero);
  const Lane      up = Max(Advected(Load(s->flux + at), diffused, above, -below), zero) - Min(from_above, zero);
  const Lane      down = Max(Advected(falling, diffused, below, -above), zero) - Min(from_below, zero);
  const Lane      share = tracer / Max(Max(up + down, tracer), Splat(1e-37F));

  Store(s->up + at, share * up);
  Store(s->down + at, share * down);
}

LANE_FUNCTION void GatherLane(const LatticeBlock *b, const Sweep *s, int d, ptrdiff_t at)
{
  const ptrdiff_t cell = s->plane + at;
  const Flags     flags = LoadFlags(b->flags + cell);
  const Mask      open_above = HasNone(flags, 1U << 2 * d | LATTICE_SOLID);
  const Mask      open_below = HasNone(flags, 2U << 2 * d | LATTICE_SOLID);
  const Lane      zero = Splat(0), kept = Max(Load(b->tracer + cell) - (Load(s->up + at) + Load(s->down + at)), zero);
  const Lane      tracer =
      kept + (Select(open_below, Load(s->up_below + at), zero) + Select(open_above, Load(s->down_above + at), zero));
  const Lane air = (d == 1 ? Splat(1) : Load(s->air + at)) +
                   (Select(open_below, Load(s->flux_below + at), zero) - Load(s->flux + at));

  Store(b->tracer + cell, tracer);
  Store(s->air + at, air);
  /* The inlet's face has no flux here, so a row's first cell seems to lose most of its air. */
  if (d != 2) Store(s->ratio + at, tracer / Max(air, Splat(0.1F)));
}

#endif
