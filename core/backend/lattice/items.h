/* The lattice's jobs that work on the items of a list, one at a time, for all back ends. */
#ifndef COFEM_LATTICE_ITEMS_H
#define COFEM_LATTICE_ITEMS_H

#include "backend/lattice/scalar_lane.h"
#include "backend/lattice/tracer.h"

LANE_FUNCTION void FindAngle(const LatticeBlock *b, const LatticeJob *job, size_t item)
{
  const size_t       index = (size_t)job->first * b->modes + item;
  const LatticeMode *mode = b->mode + index % b->modes;
  const size_t       y = b->first + index / b->modes;
  const double       turns = (mode->wavenumber * (double)y - mode->frequency * job->time + mode->phase) / (2 * M_PI);
  const float        angle = (float)(2 * M_PI * (turns - floor(turns + 0.5)));

#ifdef __CUDACC__
  /* They are accurate within half a turn, and unlike cosf and sinf need no local memory. */
  b->angle[2 * index] = __cosf(angle);
  b->angle[2 * index + 1] = __sinf(angle);
#else
  b->angle[2 * index] = cosf(angle);
  b->angle[2 * index + 1] = sinf(angle);
#endif
}

/* The outlet's face has no flux in the sweeps, so a row's last cell has gained air, which leaves with its tracer. */
LANE_FUNCTION void DrainRow(const LatticeBlock *b, const LatticeJob *job, size_t item)
{
  const int       y = job->first + (int)(item / b->nz), z = (int)(item % b->nz);
  const ptrdiff_t row = z * AxisOffset(b, 2);
  const Sweep     s = SweepOf(b, 1, y);
  float *const    last = b->tracer + s.plane + row + b->nx - 1;
  const float     kept = *last / Max(s.air[row + b->nx - 1], 1);
  double          left = (double)*last - kept;

  *last = kept;
  for (int x = 0; b->first + y == 0 && x < b->nx; x++) left += s.down[row + x];
  for (int x = 0; b->first + y == b->ny - 1 && x < b->nx; x++) left += s.up[row + x];
  b->left[(ptrdiff_t)y * b->nz + z] += left;
}

/* The first release of a cell does all of them. */
LANE_FUNCTION void Release(const LatticeBlock *b, const LatticeJob *job, size_t item)
{
  const LatticeRelease *r = b->release + item;
  const int32_t         cell = r->cell;
  double                amount = 0;

  if (item > 0 && r[-1].cell == cell) return;
  for (; r < b->release + b->releases && r->cell == cell; r++) {
    amount += r->rate * fmax(0.0, fmin(job->until, r->stop) - fmax(job->time, r->start));
    if (r->start >= job->time && r->start < job->until) amount += r->puff;
  }
  b->tracer[cell] = (float)(b->tracer[cell] + amount);
}

LANE_FUNCTION Moments ReadMoments(const LatticeBlock *b, ptrdiff_t cell, float f[LATTICE_POPULATIONS])
{
  FOR_EACH (i, LATTICE_POPULATIONS) f[i] = Populations(b, i)[cell];
  return FindMoments(f);
}

/* A row's last cell lacks the populations that the outlet will give it, so the one before stands in for its flow. */
LANE_FUNCTION void ReadCell(const LatticeBlock *b, ptrdiff_t cell, float *value, ptrdiff_t stride)
{
  const int     air = !(b->flags[cell] & LATTICE_SOLID);
  float         f[LATTICE_POPULATIONS];
  const Moments m = ReadMoments(b, cell - (cell % b->pitch == b->nx - 1), f);

  FOR_EACH (d, 3) value[(LATTICE_VELOCITY + d) * stride] = air ? m.u[d] : 0;
  value[LATTICE_PRESSURE * stride] = air ? Pressure(&m) : 0;
  value[LATTICE_TRACER * stride] = b->tracer ? b->tracer[cell] : 0;
}

/* The momentum that the links exchange with the body. Along a wall with a wall function, that is its stress. */
LANE_FUNCTION void WallForce(const LatticeBlock *b, LatticeWall wall, int z, const Moments *m,
                             const float f[LATTICE_POPULATIONS], float force[3])
{
  const uint32_t flags = b->flags[wall.cell];

  FOR_EACH (d, 3) {
    force[d] = 0;
    FOR_EACH (i, LATTICE_LINKS)
      if (LatticeWallTakes(flags, wall.links, i, d)) force[d] += 2 * (float)LatticeVelocity(i, d) * f[i ^ 1];
  }
  FOR_EACH (face, LATTICE_FACES)
    FOR_EACH (k, 2) {
      const int d = face / 2, sign = face % 2 ? -1 : 1, t = (d + 1 + k) % 3;

      if (!(wall.links >> face & 1) || !(flags & LatticeStressBit(face, k))) continue;
      force[t] += WallFriction(m, d, FaceDrag(b, face, z)) * m->momentum[t] -
                  2 * (f[LatticeDiagonal(d, -sign, t, -1)] - f[LatticeDiagonal(d, -sign, t, 1)]);
    }
}

LANE_FUNCTION void AddToStatistics(float *statistics, float weight, float pressure)
{
  const float change = pressure - statistics[WALL_MEAN];

  statistics[WALL_MEAN] += weight * change;
  statistics[WALL_VARIANCE] = (1 - weight) * (statistics[WALL_VARIANCE] + weight * change * change);
  statistics[WALL_LEAST] = weight == 1 ? pressure : Min(statistics[WALL_LEAST], pressure);
  statistics[WALL_MOST] = weight == 1 ? pressure : Max(statistics[WALL_MOST], pressure);
}

LANE_FUNCTION void LoadPatch(const LatticeBlock *b, const LatticeJob *job, size_t patch)
{
  double load[LATTICE_LOADS] = {0, 0, 0, 0, 0, 0};

  for (ptrdiff_t w = b->patch_start[patch]; w < b->patch_start[patch + 1]; w++) {
    const LatticeWall wall = b->wall[w];
    const int     x = wall.cell % b->pitch, y = b->first + wall.cell / b->plane, z = wall.cell % b->plane / b->pitch;
    const double  arm[3] = {x + 0.5, y + 0.5, z + 0.5};
    float         f[LATTICE_POPULATIONS], force[3];
    const Moments m = ReadMoments(b, wall.cell, f);

    WallForce(b, wall, z, &m, f, force);
    AddToStatistics(b->wall_pressure + w * WALL_STATISTICS, job->weight, Pressure(&m));
    FOR_EACH (d, 3) {
      load[d] += force[d];
      load[3 + d] += arm[NEXT(d)] * force[PREVIOUS(d)] - arm[PREVIOUS(d)] * force[NEXT(d)];
    }
  }
  FOR_EACH (k, LATTICE_LOADS) b->patch_load[patch * LATTICE_LOADS + k] = load[k];
}

LANE_FUNCTION void SumBody(const LatticeBlock *b, const LatticeJob *job, size_t item)
{
  const size_t body = item / LATTICE_LOADS;
  double       sum = 0;

  for (int32_t p = b->body_start[body]; p < b->body_start[body + 1]; p++)
    sum += b->patch_load[(size_t)b->body_patch[p] * LATTICE_LOADS + item % LATTICE_LOADS];
  ((double *)job->result)[item] = sum;
}

LATTICE_INLINE size_t CountItems(const LatticeBlock *b, const LatticeJob *job)
{
  switch (job->kernel) {
  case LATTICE_ANGLES:
    return (size_t)job->planes * b->modes;
  case LATTICE_DRAIN:
    return (size_t)job->planes * b->nz;
  case LATTICE_READ:
    return (size_t)job->planes * b->plane;
  case LATTICE_RELEASE:
    return b->releases;
  case LATTICE_SAMPLE:
    return b->points;
  case LATTICE_PATCHES:
    return b->patches;
  case LATTICE_BODIES:
    return (size_t)b->bodies * LATTICE_LOADS;
  default:
    return 0;
  }
}

LANE_FUNCTION void RunItem(LatticeKernel kernel, const LatticeBlock *b, const LatticeJob *job, size_t item)
{
  float *const result = (float *)job->result;

  if (kernel == LATTICE_ANGLES) FindAngle(b, job, item);
  if (kernel == LATTICE_DRAIN) DrainRow(b, job, item);
  if (kernel == LATTICE_READ)
    ReadCell(b, job->first * AxisOffset(b, 1) + (ptrdiff_t)item,
             result + item / b->plane * LATTICE_VALUES * b->plane + item % b->plane, b->plane);
  if (kernel == LATTICE_RELEASE) Release(b, job, item);
  if (kernel == LATTICE_SAMPLE) ReadCell(b, b->point[item], result + item * LATTICE_VALUES, 1);
  if (kernel == LATTICE_PATCHES) LoadPatch(b, job, item);
  if (kernel == LATTICE_BODIES) SumBody(b, job, item);
}

#endif
