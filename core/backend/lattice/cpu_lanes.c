/* The lattice's jobs that the CPU runs on SIMD lanes. The build compiles this for each instruction set, and defines
 * RUN_LANES, the name of its one function. */
#include "backend/lattice/simd_lane.h"
#include "backend/lattice/tracer.h"

/* In cells. The hardware's prefetcher stops at each page, and does not foresee the places that only walls use. */
enum { PREFETCH = 64 };

/* Keeps the compiler from turning one index into a running pointer for each array, for which it has no registers. */
LANE_FUNCTION ptrdiff_t Opaque(ptrdiff_t index)
{
  __asm__("" : "+r"(index));
  return index;
}

LANE_FUNCTION void PrefetchStep(const LatticeBlock *b, const LatticeJob *job, int odd, ptrdiff_t cell)
{
  const uint32_t any = b->summary[(size_t)cell / LATTICE_GROUP];

  if (any & LATTICE_ALL_SOLID) return;
  if (!odd && job->stamp && b->tracer) __builtin_prefetch(b->eddy_diffusivity + cell);
  __builtin_prefetch(Populations(b, LATTICE_REST) + cell);
  FOR_EACH (i, LATTICE_LINKS) __builtin_prefetch(odd ? NeighboursPlace(b, cell, i) : OwnPlace(b, cell, i));
  if (!any) return;
  __builtin_prefetch(b->flags + cell);
  FOR_EACH (i, LATTICE_LINKS)
    if (odd && (LatticeVelocity(i, 1) || LatticeVelocity(i, 2)) && any >> i & 1)
      __builtin_prefetch(OwnPlace(b, cell, i));
}

/* A cell is too fast unless its speed is below the limit, which NaN is not. */
LANE_FUNCTION void RaiseAlarm(unsigned long long *alarm, uint32_t stamp, ptrdiff_t cell, Lane square)
{
  for (int k = 0; k < LANES; k++) {
    const unsigned long long key = (unsigned long long)stamp << 32 | (unsigned long long)(cell + k);

    if (!(square[k] < ALARM_SPEED_SQUARED) && key > *alarm) *alarm = key;
  }
}

/* A collision has a long chain of roots and quotients. So the lanes of a group take that together, and depart only
 * after the next group has arrived, which gives the processor other work meanwhile. The two groups take turns in an
 * array, since copies would cost more than the arithmetic. */
LANE_FUNCTION void StepRow(const LatticeBlock *b, const LatticeJob *job, int odd, int y, int z)
{
  enum { IN_GROUP = LATTICE_GROUP / LANES };
  const ptrdiff_t row = y * AxisOffset(b, 1) + z * AxisOffset(b, 2), end = b->planes * AxisOffset(b, 1);
  const int       outlet = (b->nx - 2) / LATTICE_GROUP * LATTICE_GROUP;
  Collision       pair[2][IN_GROUP];
  uint32_t        any_waiting = LATTICE_ALL_SOLID;

  for (int x = 0; x < b->nx + LATTICE_GROUP; x += LATTICE_GROUP) {
    const ptrdiff_t cell = row + x;
    const uint32_t  any = x < b->nx ? b->summary[(size_t)cell / LATTICE_GROUP] : LATTICE_ALL_SOLID;
    Collision      *next = pair[(unsigned)x / LATTICE_GROUP % 2], *waiting = pair[1 - (unsigned)x / LATTICE_GROUP % 2];
    const int       arriving = any & LATTICE_ALL_SOLID ? 0 : IN_GROUP;

    if (x < b->nx && cell + PREFETCH < end) PrefetchStep(b, job, odd, Opaque(cell + PREFETCH));
    if (x == outlet) FeedOutlet(b, job, y, z);
#pragma GCC unroll 1
    for (ptrdiff_t k = 0; k < arriving; k++) {
      if (any) Arrive(b, odd, 1, any, Opaque(cell + k * LANES), next + k);
      else Arrive(b, odd, 0, 0, Opaque(cell + k * LANES), next + k);
    }
    FOR_EACH (k, IN_GROUP)
      if (arriving) Relax(b, x + k * LANES, next + k);
#pragma GCC unroll 1
    for (ptrdiff_t k = 0; !(any_waiting & LATTICE_ALL_SOLID) && k < IN_GROUP; k++) {
      const ptrdiff_t first = Opaque(cell - LATTICE_GROUP + k * LANES);

      if (any_waiting) Depart(b, job, odd, 1, any_waiting, first, z, waiting + k);
      else Depart(b, job, odd, 0, 0, first, z, waiting + k);
    }
    for (ptrdiff_t k = 0; !odd && job->stamp && k < arriving; k++)
      if (!AllBelow(SpeedSquared(next + k), ALARM_SPEED_SQUARED))
        RaiseAlarm(b->alarm, job->stamp, cell + k * LANES, SpeedSquared(next + k));
    any_waiting = any;
  }
  FeedInlet(b, job, y, z);
}

LANE_FUNCTION void PrefetchFluxes(const LatticeBlock *b, int d, ptrdiff_t cell)
{
  FOR_EACH (i, LATTICE_LINKS) {
    if (LatticeVelocity(i, d) <= 0) continue;
    __builtin_prefetch(OwnPlace(b, cell, i));
    __builtin_prefetch(NeighboursPlace(b, cell, i));
    if (d == 1 || !LatticeVelocity(i, 1)) continue;
    __builtin_prefetch(OwnPlace(b, cell - LatticeVelocity(i, 1) * AxisOffset(b, 1), i));
    __builtin_prefetch(NeighboursPlace(b, cell - LatticeVelocity(i, 1) * AxisOffset(b, 1), i));
  }
}

LANE_FUNCTION void SweepPlane(const LatticeBlock *b, LatticeKernel kernel, int d, int y)
{
  const Sweep s = SweepOf(b, d, y);
  const int   ghost = y < 0 || y >= b->planes;

  for (ptrdiff_t at = 0; kernel == LATTICE_FLUXES && at < b->plane; at += LANES) {
    if (at % LATTICE_GROUP == 0 && at + PREFETCH < b->plane) PrefetchFluxes(b, d, s.plane + at + PREFETCH);
    if (ghost || b->summary[(size_t)(s.plane + at) / LATTICE_GROUP]) FluxLane(b, &s, d, 1, at);
    else FluxLane(b, &s, d, 0, at);
  }
  for (int z = 0; kernel == LATTICE_OUTFLOW && z < b->nz; z++)
    for (ptrdiff_t x = 0; x < b->pitch; x += LANES) OutflowLane(b, &s, d, z, z * AxisOffset(b, 2) + x);
  for (ptrdiff_t at = 0; kernel == LATTICE_GATHER && at < b->plane; at += LANES) GatherLane(b, &s, d, at);
}

/* The copies tell the compiler that no store changes the block or the job. */
void RUN_LANES(const LatticeBlock *block, const LatticeJob *given)
{
  const LatticeBlock b = *block;
  const LatticeJob   job = *given;

  for (int y = job.first; y < job.first + job.planes; y++) {
    if (job.kernel == LATTICE_STEP && job.odd)
      for (int z = 0; z < b.nz; z++) StepRow(&b, &job, 1, y, z);
    else if (job.kernel == LATTICE_STEP)
      for (int z = 0; z < b.nz; z++) StepRow(&b, &job, 0, y, z);
    else if (job.kernel == LATTICE_INFLOW)
      for (int z = 0; z < b.height; z += LANES) InflowLane(&b, &job, y, z);
    else if (job.axis == 0) SweepPlane(&b, job.kernel, 0, y);
    else if (job.axis == 1) SweepPlane(&b, job.kernel, 1, y);
    else SweepPlane(&b, job.kernel, 2, y);
  }
}
