/* A step of the flow, for all back ends: a lane of cells, and the two ends of a row. Include a lane type first. */
#ifndef COFEM_LATTICE_STEP_H
#define COFEM_LATTICE_STEP_H

#include "backend/lattice/collision.h"

/* A cell raises the alarm from this square of its speed on. Sound has 1 / 3. */
#define ALARM_SPEED_SQUARED 0.25F

LANE_FUNCTION ptrdiff_t AxisOffset(const LatticeBlock *b, int d)
{
  return d == 0 ? 1 : d == 1 ? b->plane : b->pitch;
}

LANE_FUNCTION ptrdiff_t LinkOffset(const LatticeBlock *b, int i)
{
  return LatticeVelocity(i, 0) + LatticeVelocity(i, 1) * AxisOffset(b, 1) + LatticeVelocity(i, 2) * AxisOffset(b, 2);
}

LANE_FUNCTION float *Populations(const LatticeBlock *b, int i)
{
  return b->population + i * b->stride;
}

/* The two places at which a cell may find the population that arrives from direction i, and leave the one that goes
 * there. */
LANE_FUNCTION float *OwnPlace(const LatticeBlock *b, ptrdiff_t cell, int i)
{
  return Populations(b, i ^ 1) + cell;
}

LANE_FUNCTION float *NeighboursPlace(const LatticeBlock *b, ptrdiff_t cell, int i)
{
  return Populations(b, i) + LinkOffset(b, i) + cell;
}

/* Welford's update, which stays accurate in fp32. */
LANE_FUNCTION void AddToMeans(const LatticeBlock *b, ptrdiff_t cell, float weight, const Lane u[3])
{
  float *const energy = b->mean + LATTICE_MEAN_ENERGY * b->stride + cell;
  Lane         square = Splat(0);

  FOR_EACH (d, 3) {
    float *const mean = b->mean + d * b->stride + cell;
    const Lane   before = Load(mean), change = u[d] - before;

    Store(mean, before + weight * change);
    square += change * change;
  }
  Store(energy, (1 - weight) * (Load(energy) + 0.5F * weight * square));
  if (!b->tracer) return;
  float *const mean = b->mean + LATTICE_MEAN_TRACER * b->stride + cell;

  Store(mean, Load(mean) + weight * (Load(b->tracer + cell) - Load(mean)));
}

/* A lane's step has three parts: Arrive, Relax and Depart. Each lane has its own places, so other lanes may go between
 * them. `any` has all the lane's flags. `odd` and `walls` are constants, and `walls` may be 0 if `any` is. */

LANE_FUNCTION void Arrive(const LatticeBlock *b, int odd, int walls, uint32_t any, ptrdiff_t cell, Collision *c)
{
  const Flags flags = LoadFlags(b->flags + cell);
  Lane        f[LATTICE_POPULATIONS];

  f[LATTICE_REST] = Load(Populations(b, LATTICE_REST) + cell);
  FOR_EACH (i, LATTICE_LINKS) {
    const float *own = OwnPlace(b, cell, i), *neighbour = NeighboursPlace(b, cell, i);

    f[i ^ 1] = !odd ? Load(own) : walls ? LoadLink(flags, any, 1U << i, own, neighbour) : Load(neighbour);
  }
  BeginCollision(f, c);
}

LANE_FUNCTION void Relax(const LatticeBlock *b, int x, Collision *c)
{
  FindRelaxation(b->relaxation_time, Load(b->smagorinsky + x), c);
}

LANE_FUNCTION void Depart(const LatticeBlock *b, const LatticeJob *job, int odd, int walls, uint32_t any,
                          ptrdiff_t cell, int z, Collision *c)
{
  const Flags flags = LoadFlags(b->flags + cell);
  Lane        f[LATTICE_POPULATIONS];

  if (walls) DampCorners(flags, c);
  EndCollision(c, b->layer[z].drag, f);
  if (walls) ApplyWallStress(b, flags, any, z, &c->moments, f);
  Store(Populations(b, LATTICE_REST) + cell, f[LATTICE_REST]);
  FOR_EACH (i, LATTICE_LINKS) {
    float *own = OwnPlace(b, cell, i), *neighbour = NeighboursPlace(b, cell, i);

    if (odd && walls) StoreLink(flags, any, 1U << i, own, neighbour, f[i]);
    else Store(odd ? neighbour : own, f[i]);
  }
  if (!odd && job->stamp && b->tracer) Store(b->eddy_diffusivity + cell, EddyDiffusivity(b, c, z));
  if (!odd && job->weight > 0) AddToMeans(b, cell, job->weight, c->moments.u);
}

LANE_FUNCTION Lane SpeedSquared(const Collision *c)
{
  return c->moments.u[0] * c->moments.u[0] + c->moments.u[1] * c->moments.u[1] + c->moments.u[2] * c->moments.u[2];
}

/* The five directions that lead along +x. */
LANE_FUNCTION int Downwind(int k)
{
  return k == 0 ? 0 : LatticeDiagonal(0, 1, 1 + (k - 1) / 2, k % 2 ? 1 : -1);
}

/* After the step of a row's first cell. Bounce-back from a moving wall gives the inflow's flux exactly. A link that
 * also meets the ground or the lid is theirs. */
LANE_FUNCTION void FeedInlet(const LatticeBlock *b, const LatticeJob *job, int y, int z)
{
  const ptrdiff_t cell = y * AxisOffset(b, 1) + z * AxisOffset(b, 2), size = (ptrdiff_t)3 * b->height;
  const float    *from = b->inflow + (job->slot * b->planes + y) * size + z;
  const float    *to = b->inflow + (!job->slot * b->planes + y) * size + z;
  float           u[3];

  FOR_EACH (d, 3) u[d] = from[d * b->height] + job->blend * (to[d * b->height] - from[d * b->height]);
  FOR_EACH (k, LATTICE_OUTLET_LINKS) {
    const int i = Downwind(k), origin = z - LatticeVelocity(i, 2);

    if (origin < 0 || origin >= b->nz) continue;
    Populations(b, i)[cell] +=
        6 * LatticeWeight(i) * (u[0] + (float)LatticeVelocity(i, 1) * u[1] + (float)LatticeVelocity(i, 2) * u[2]);
  }
}

/* Before the step of a row's last two cells. The populations that enter are carried out of the lattice at the speed of
 * sound, so that sound and eddies leave with little echo. That would let the pressure drift, so it is drawn slowly to
 * 0.
 */
LANE_FUNCTION void FeedOutlet(const LatticeBlock *b, const LatticeJob *job, int y, int z)
{
  const float     sound = 0.57735027F;
  const ptrdiff_t cell = y * AxisOffset(b, 1) + z * AxisOffset(b, 2) + b->nx - 1;
  const uint32_t  flags = b->flags[cell - 1];
  float *const    entered = b->outlet + ((ptrdiff_t)y * b->nz + z) * LATTICE_OUTLET_LINKS;
  float           upwind[LATTICE_OUTLET_LINKS], out = 0, in = 0;

  FOR_EACH (k, LATTICE_OUTLET_LINKS) {
    const int i = Downwind(k);

    upwind[k] = *(job->odd && !(flags >> i & 1) ? NeighboursPlace(b, cell - 1, i) : OwnPlace(b, cell - 1, i));
    out += *OwnPlace(b, cell, i);
    in += entered[k];
  }
  /* At the ground and the lid, the wall has changed what went out. */
  const float excess = z == 0 || z == b->nz - 1 ? 0 : 3 * (out + in - (out - in) * (out - in));

  FOR_EACH (k, LATTICE_OUTLET_LINKS) {
    const int i = Downwind(k);

    entered[k] += sound / (1 + sound) * (upwind[k] - entered[k]) - b->outlet_relaxation * LatticeWeight(i) * excess;
    *OwnPlace(b, cell, i) = entered[k];
  }
}

/* A lane of heights in one plane. */
LANE_FUNCTION void InflowLane(const LatticeBlock *b, const LatticeJob *job, int y, int z)
{
  const float *angle = b->angle + (ptrdiff_t)y * b->modes * 2;
  Lane         u[3] = {Splat(0), Splat(0), Splat(0)};

  for (ptrdiff_t n = 0; n < 2 * b->modes; n++)
    FOR_EACH (d, 3) u[d] += angle[n] * Load(b->shape + (3 * n + d) * b->height + z);
  FOR_EACH (d, 3)
    Store(b->inflow + (((ptrdiff_t)job->slot * b->planes + y) * 3 + d) * b->height + z,
          job->weight * u[d] + (d == 0 ? Load(b->profile + z) : Splat(0)));
}

#endif
