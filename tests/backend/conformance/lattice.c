/* The lattice's table, on a small block with random solid cells, against plain fp64 loops and conservation. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "suite.h"

/* A row has a group with solid cells, one in the open air, and one with the outlet. */
enum { NX = 37, NZ = 5, PLANES = 3, PITCH = 48, PLANE = PITCH * NZ, HEIGHT = 16, Q = LATTICE_POPULATIONS };
enum { CELLS = PLANES * PLANE, LEAD = 3 * PLANE, STRIDE = CELLS + 2 * LEAD, MODES = 3, WALLS = 6 };

/* All arrays, in one allocation. Those of cells have LEAD values before plane 0. */
typedef struct {
  float              population[Q][STRIDE], mean[LATTICE_MEANS][STRIDE], tracer[STRIDE], diffusivity[STRIDE];
  uint32_t           flags[STRIDE], summary[CELLS / LATTICE_GROUP];
  float              work[WORK_ARRAYS][(PLANES + 4) * PLANE], smagorinsky[PITCH];
  LatticeLayer       layer[NZ];
  float              inflow[2][PLANES][3][HEIGHT], outlet[PLANES][NZ][LATTICE_OUTLET_LINKS];
  float              profile[HEIGHT], shape[MODES][2][3][HEIGHT], angle[PLANES][MODES][2];
  float              values[LATTICE_VALUES][PLANE], sample[LATTICE_VALUES], statistics[WALLS][WALL_STATISTICS];
  LatticeMode        mode[MODES];
  LatticeRelease     release[3];
  LatticeWall        wall[WALLS];
  int32_t            point[1], patch_start[3], body_start[2], body_patch[2];
  double             left[PLANES][NZ], patch_load[2][LATTICE_LOADS], load[LATTICE_LOADS];
  unsigned long long alarm;
} Arrays;

typedef struct {
  Suite       *suite;
  Array        all;
  Arrays      *host, *device, *before;
  LatticeBlock block;
} Trial;

static const int velocity[Q][3] = {{1, 0, 0},   {-1, 0, 0},  {0, 1, 0},   {0, -1, 0}, {0, 0, 1},
                                   {0, 0, -1},  {1, 1, 0},   {-1, -1, 0}, {1, -1, 0}, {-1, 1, 0},
                                   {0, 1, 1},   {0, -1, -1}, {0, 1, -1},  {0, -1, 1}, {1, 0, 1},
                                   {-1, 0, -1}, {-1, 0, 1},  {1, 0, -1},  {0, 0, 0}};

static double Weight(int i)
{
  return i == 18 ? 1.0 / 3 : i < 6 ? 1.0 / 18 : 1.0 / 36;
}

static int Direction(const int c[3])
{
  int i = 0;

  while (memcmp(velocity[i], c, sizeof *velocity) != 0) i++;
  return i;
}

static int Neighbour(int at, int i)
{
  return at + velocity[i][0] + PLANE * velocity[i][1] + PITCH * velocity[i][2];
}

static bool IsAir(const Arrays *a, int at)
{
  return !(a->flags[at] & LATTICE_SOLID);
}

static bool IsOpen(const Arrays *a, int at, const int c[3])
{
  const int x = at % PITCH + c[0], z = at % PLANE / PITCH + c[2];

  return x >= 0 && x < NX && z >= 0 && z < NZ && IsAir(a, at + c[0] + PLANE * c[1] + PITCH * c[2]);
}

/* The two diagonals through a face along its k-th tangent. */
static int FindPair(int face, int k, int pair[2])
{
  const int t = (face / 2 + 1 + k) % 3;

  for (int side = 0; side < 2; side++) {
    int c[3] = {velocity[face][0], velocity[face][1], velocity[face][2]};

    c[t] = 1 - 2 * side;
    pair[side] = Direction(c);
  }
  return t;
}

static void SetFlags(Arrays *a, int at)
{
  for (int i = 0; i < 18; i++) {
    int ways = 0; /* round by a face */

    for (int d = 0; d < 3; d++) ways += velocity[i][d] && IsOpen(a, at, velocity[2 * d + (velocity[i][d] < 0)]);
    if (!IsOpen(a, at, velocity[i]) || !ways) a->flags[at] |= 1U << i;
  }
  for (int bit = 0; bit < 12; bit++) {
    int            pair[2];
    const int      t = FindPair(bit / 2, bit % 2, pair);
    const uint32_t blocked = 1U << bit / 2 | 1U << pair[0] | 1U << pair[1];

    if ((a->flags[at] & (blocked | 3U << 2 * t)) == blocked && RandomBelow(4))
      a->flags[at] |= LatticeStressBit(bit / 2, bit % 2);
  }
}

static void Fill(float *values, size_t bytes, double middle, double range)
{
  for (size_t k = 0; k < bytes / sizeof *values; k++) values[k] = (float)(middle + range * RandomValue());
}

static void FillArrays(Arrays *a)
{
  memset(a, 0, sizeof *a);
  for (int at = 0; at < STRIDE; at++)
    if (at % PITCH >= NX || (at % PITCH > 3 && at % PITCH < 15 && !RandomBelow(4))) a->flags[at] = LATTICE_SOLID;
  for (int at = PLANE; at < STRIDE - PLANE; at++) {
    if (!IsAir(a, at)) continue;
    SetFlags(a, at);
    for (int i = 0; i < Q; i++)
      a->population[i][at] = (float)(Weight(i) * (0.1 * velocity[i][0] + 0.1 * RandomValue()));
    a->tracer[at] = RandomBelow(3) ? (float)fabs(RandomValue()) : 0;
  }
  for (int at = 0; at < CELLS; at++) a->summary[at / LATTICE_GROUP] |= a->flags[LEAD + at];
  Fill(a->mean[0], sizeof a->mean, 0, 0.1);
  for (int z = 0; z < NZ; z++)
    a->layer[z] = (LatticeLayer){z == 1 ? 0.2F : 0, z < 2 ? 0.3F : 0, (float)z / NZ, (float)(z + 1) / NZ};
  Fill(a->smagorinsky, sizeof a->smagorinsky, 0.1, 0.1);
  Fill(a->inflow[0][0][0], sizeof a->inflow, 0, 0.1);
  Fill(a->outlet[0][0], sizeof a->outlet, 0, 0.01);
  Fill(a->profile, sizeof a->profile, 0, 1);
  Fill(a->shape[0][0][0], sizeof a->shape, 0, 1);
}

static LatticeBlock BlockOf(Arrays *d)
{
  LatticeBlock b = {.nx = NX,
                    .nz = NZ,
                    .planes = PLANES,
                    .pitch = PITCH,
                    .plane = PLANE,
                    .height = HEIGHT,
                    .ny = PLANES,
                    .stride = STRIDE,
                    .population = d->population[0] + LEAD,
                    .flags = d->flags + LEAD,
                    .summary = d->summary,
                    .mean = d->mean[0] + LEAD,
                    .alarm = &d->alarm,
                    .relaxation_time = 0.505F,
                    .ground_drag = 0.3F,
                    .wall_drag = 0.1F,
                    .layer = d->layer,
                    .smagorinsky = d->smagorinsky,
                    .inflow = d->inflow[0][0][0],
                    .outlet = d->outlet[0][0],
                    .outlet_relaxation = 0.1F,
                    .modes = MODES,
                    .mode = d->mode,
                    .profile = d->profile,
                    .shape = d->shape[0][0][0],
                    .angle = d->angle[0][0],
                    .tracer = d->tracer + LEAD,
                    .eddy_diffusivity = d->diffusivity + LEAD,
                    .diffusivity = 0.01F,
                    .dispersion = 1.5F,
                    .chunk = PLANES,
                    .left = d->left[0],
                    .releases = 3,
                    .release = d->release,
                    .points = 1,
                    .point = d->point,
                    .patches = 2,
                    .bodies = 1,
                    .wall = d->wall,
                    .wall_pressure = d->statistics[0],
                    .patch_start = d->patch_start,
                    .patch_load = d->patch_load[0],
                    .body_start = d->body_start,
                    .body_patch = d->body_patch};

  for (int w = 0; w < WORK_ARRAYS; w++) b.work[w] = d->work[w] + PLANE;
  return b;
}

/* Runs jobs on the host's arrays, and keeps what those held before. */
static void Run(Trial *t, int jobs, const LatticeJob *job)
{
  *t->before = *t->host;
  Upload(t->suite, &t->all);
  for (int j = 0; j < jobs; j++) CALL(t->suite, lattice->run, &t->block, &job[j]);
  Download(t->suite, &t->all);
  Wait(t->suite);
}

static bool Expect(Trial *t, const char *what, int at, double actual, double expected, double tolerance)
{
  if (IsClose(actual, (Sum){expected, tolerance / (16 * FLT_EPSILON)}, sizeof(float))) return true;
  Fail(t->suite, "%s at %d is %.9g, not %.9g", what, at, actual, expected);
  return false;
}

/* ---- The collision, from its definition ---- */

typedef struct {
  double density, u[3], covariance[3][3];
} Gaussian;

static Gaussian GaussianOf(const double f[Q])
{
  Gaussian g = {0};

  for (int i = 0; i < Q; i++) g.density += f[i] + Weight(i);
  for (int i = 0; i < Q; i++)
    for (int d = 0; d < 3; d++) g.u[d] += f[i] * velocity[i][d] / g.density;
  for (int i = 0; i < Q; i++)
    for (int a = 0; a < 3; a++)
      for (int b = 0; b < 3; b++)
        g.covariance[a][b] += (f[i] + Weight(i)) * (velocity[i][a] - g.u[a]) * (velocity[i][b] - g.u[b]) / g.density;
  return g;
}

/* The mean of the product of the listed components, by Isserlis's theorem. */
static double Moment(const Gaussian *g, int count, const int *axis)
{
  double sum = count ? g->u[axis[0]] * Moment(g, count - 1, axis + 1) : 1;

  for (int k = 1; k < count; k++) {
    int rest[4] = {0};

    for (int j = 1; j < count; j++)
      if (j != k) rest[j - 1 - (j > k)] = axis[j];
    sum += g->covariance[axis[0]][axis[k]] * Moment(g, count - 2, rest);
  }
  return sum;
}

/* Along an axis, the polynomial that is 1 at the population's component and 0 at the two others. D3Q19 has no term in
 * all three axes. */
static double PopulationOf(const Gaussian *g, int i)
{
  static const double lagrange[3][3] = {{0, -0.5, 0.5}, {1, 0, -1}, {0, 0.5, 0.5}};
  double              sum = 0;

  for (int term = 0; term < 27; term++) {
    const int power[3] = {term % 3, term / 3 % 3, term / 9};
    int       axis[6] = {0}, count = 0;
    double    factor = !(power[0] && power[1] && power[2]);

    for (int d = 0; d < 3; d++) {
      factor *= lagrange[velocity[i][d] + 1][power[d]];
      for (int k = 0; k < power[d]; k++) axis[count++] = d;
    }
    if (factor != 0) sum += factor * Moment(g, count, axis);
  }
  return g->density * sum - Weight(i);
}

static double Friction(const Trial *t, const Gaussian *g, int face, int z)
{
  const double drag = face == 5 && z == 0 ? t->block.ground_drag : face == 4 && z == NZ - 1 ? 0 : t->block.wall_drag;

  return drag * g->density * hypot(g->u[(face / 2 + 1) % 3], g->u[(face / 2 + 2) % 3]);
}

/* It finds the relaxation time by iteration, and returns the eddy diffusivity. */
static double Collide(const Trial *t, int at, double f[Q], Gaussian *g)
{
  const int    z = at % PLANE / PITCH;
  const double mixing = t->host->smagorinsky[at % PITCH], molecular = t->block.relaxation_time;
  double       time = molecular, square = 0;

  *g = GaussianOf(f);
  const double mean = (g->covariance[0][0] + g->covariance[1][1] + g->covariance[2][2]) / 3;

  for (int k = 0; k < 9; k++) square += pow(g->covariance[k / 3][k % 3] -= (k % 4 == 0) * mean, 2);
  for (int k = 0; k < 50; k++) time = molecular + 3 * mixing * sqrt(2 * square) * 1.5 / time;
  const uint32_t flags = t->host->flags[at];

  if (!!(flags & 3) + !!(flags & 12) + !!(flags & 48) > 1) time = fmax(time, 0.525);
  const double speed = hypot(g->u[0], g->u[1]);
  const double stretch = 1.5 / time * hypot(g->covariance[0][0], hypot(g->covariance[1][1], g->covariance[2][2]));

  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++) g->covariance[a][b] = (a == b) / 3.0 + (1 - 1 / time) * g->covariance[a][b];
  Gaussian slowed = *g;

  for (int d = 0; d < 2; d++) slowed.u[d] *= 1 - t->host->layer[z].drag * speed;
  for (int i = 0; i < Q; i++) f[i] = PopulationOf(&slowed, i);
  for (int bit = 0; bit < 12; bit++) {
    int          pair[2];
    const int    tangent = FindPair(bit / 2, bit % 2, pair);
    const double half = 0.5 * Friction(t, g, bit / 2, z) * g->u[tangent], forward = f[pair[0]];

    if (!(t->host->flags[at] & LatticeStressBit(bit / 2, bit % 2))) continue;
    f[pair[0]] = f[pair[1]] + half;
    f[pair[1]] = forward - half;
  }
  return fmax(t->block.dispersion * sqrt(5) * stretch, t->host->layer[z].mixing * speed);
}

/* ---- Steps ---- */

static float Place(const Arrays *a, int odd, int at, int i)
{
  return i == 18                           ? a->population[i][at]
         : odd && !(a->flags[at] >> i & 1) ? a->population[i][Neighbour(at, i)]
                                           : a->population[i ^ 1][at];
}

static void EnterAtOutlet(const Trial *t, int odd, int at, double f[Q])
{
  static const int downwind[] = {0, 6, 8, 14, 17};
  const int        z = at % PLANE / PITCH;
  const float     *last = t->before->outlet[at / PLANE - 3][z];
  double           out = 0, in = 0;

  for (int k = 0; k < 5; k++) out += f[downwind[k] ^ 1], in += last[k];
  for (int k = 0; k < 5; k++)
    f[downwind[k] ^ 1] = (last[k] + sqrt(1.0 / 3) * Place(t->before, odd, at - 1, downwind[k])) / (1 + sqrt(1.0 / 3)) -
                         (z > 0 && z < NZ - 1) * 0.1 * Weight(downwind[k]) * 3 * (out + in - pow(out - in, 2));
}

static bool CheckCell(Trial *t, int odd, int at)
{
  const int y = at / PLANE - 3, z = at % PLANE / PITCH;
  double    f[Q], square = 0;
  Gaussian  g;
  bool      right = true;

  for (int i = 0; i < Q; i++) f[i == 18 ? i : i ^ 1] = Place(t->before, odd, at, i);
  if (at % PITCH == NX - 1) EnterAtOutlet(t, odd, at, f);
  const double diffusivity = Collide(t, at, f, &g);

  for (int i = 0; i < Q; i++) {
    const bool fed = at % PITCH == 0 && velocity[i][0] < 0 && z + velocity[i][2] >= 0 && z + velocity[i][2] < NZ;

    for (int d = 0; fed && d < 3; d++)
      f[i] -=
          6 * Weight(i) * velocity[i][d] * (0.75 * t->host->inflow[1][y][d][z] + 0.25 * t->host->inflow[0][y][d][z]);
    right = right && Expect(t, "a population", at, Place(t->host, odd, at, i), f[i], 3e-8);
  }
  if (odd || !right) return right;
  for (int d = 0; d < 3; d++) {
    square += pow(g.u[d] - t->before->mean[d][at], 2);
    right = right && Expect(t, "a mean", at, t->host->mean[d][at], 0.8 * t->before->mean[d][at] + 0.2 * g.u[d], 1e-7);
  }
  return right &&
         Expect(t, "the energy", at, t->host->mean[3][at], 0.8 * (t->before->mean[3][at] + 0.1 * square), 1e-7) &&
         Expect(t, "the mean tracer", at, t->host->mean[4][at],
                0.8 * t->before->mean[4][at] + 0.2 * t->host->tracer[at], 1e-7) &&
         Expect(t, "the eddy diffusivity", at, t->host->diffusivity[at], diffusivity, 1e-7);
}

static void CheckStep(Trial *t, int odd)
{
  Run(t, 1,
      &(LatticeJob){
          .kernel = LATTICE_STEP, .planes = PLANES, .odd = odd, .slot = 1, .blend = 0.25F, .weight = 0.2F, .stamp = 7});
  for (int at = LEAD; at < LEAD + CELLS; at++)
    if (IsAir(t->host, at) && !CheckCell(t, odd, at)) break;
  Expect(t, "the alarm", 0, (double)t->host->alarm, 0, 0);
}

static void CheckAlarm(Trial *t)
{
  t->host->population[0][LEAD + 2] = 5;
  t->host->population[3][LEAD + PLANE + 3] = NAN;
  Run(t, 1, &(LatticeJob){.kernel = LATTICE_STEP, .planes = 1, .stamp = 7});
  Expect(t, "the alarm for a fast cell", 0, (double)t->host->alarm, (double)(7ULL << 32 | 2), 0);
  Run(t, 1, &(LatticeJob){.kernel = LATTICE_STEP, .first = 1, .planes = 1, .stamp = 8});
  Expect(t, "the alarm for NaN", 0, (double)t->host->alarm, (double)(8ULL << 32 | (PLANE + 3)), 0);
}

/* ---- The tracer ---- */

static void Sweep(Trial *t)
{
  const LatticeJob jobs[] = {{LATTICE_FLUXES, -2, 3, .axis = 1},      {LATTICE_OUTFLOW, -1, 2, .axis = 1},
                             {LATTICE_FLUXES, 1, PLANES, .axis = 1},  {LATTICE_OUTFLOW, 1, PLANES, .axis = 1},
                             {LATTICE_GATHER, 0, PLANES, .axis = 1},  {LATTICE_FLUXES, 0, PLANES, .axis = 0},
                             {LATTICE_OUTFLOW, 0, PLANES, .axis = 0}, {LATTICE_GATHER, 0, PLANES, .axis = 0},
                             {LATTICE_FLUXES, 0, PLANES, .axis = 2},  {LATTICE_OUTFLOW, 0, PLANES, .axis = 2},
                             {LATTICE_GATHER, 0, PLANES, .axis = 2},  {LATTICE_DRAIN, 0, PLANES, .axis = 0}};

  Run(t, LENGTH(jobs), jobs);
}

/* A tracer that fills the air moves as the populations' mass does. Any other is conserved, and stays positive. */
static void CheckTracer(Trial *t)
{
  Arrays *a = t->host;
  double  change = 0;

  for (int at = 0; at < STRIDE; at++)
    if (at < LEAD || at >= LEAD + CELLS) a->tracer[at] = 0;
  Sweep(t);
  for (int at = LEAD; at < LEAD + CELLS; at++) {
    change += (double)a->tracer[at] - t->before->tracer[at];
    if (!(a->tracer[at] >= 0) || (!IsAir(a, at) && a->tracer[at] != 0))
      Fail(t->suite, "the tracer at %d is %g", at, a->tracer[at]);
  }
  for (int row = 0; row < PLANES * NZ; row++) change += a->left[row / NZ][row % NZ];
  Expect(t, "the change of the tracer's total", 0, change, 0, 1e-5);

  for (int at = 0; at < STRIDE; at++) a->tracer[at] = IsAir(a, at);
  for (int k = 0; k < Q * STRIDE; k++) a->population[k / STRIDE][k % STRIDE] *= 0.3F;
  Sweep(t);
  for (int at = LEAD; at < LEAD + CELLS; at++) {
    double mass = 1;

    for (int i = 0; i < 18; i++)
      if (!(a->flags[at] >> i & 1))
        mass += LATTICE_TRACER_STEPS * ((double)a->population[i][Neighbour(at, i)] - a->population[i ^ 1][at]);
    if (IsAir(a, at) &&
        !Expect(t, "a tracer that fills the air", at, a->tracer[at], at % PITCH == NX - 1 ? fmin(mass, 1) : mass, 2e-6))
      break;
  }
}

static void CheckRelease(Trial *t)
{
  const LatticeRelease release[] = {{1, 0, 2.5, 4, 100}, {1, 2, 2, 0, 8}, {2, 2.75, INFINITY, 2, 0}};

  memcpy(t->host->release, release, sizeof release);
  Run(t, 1, &(LatticeJob){.kernel = LATTICE_RELEASE, .time = 2, .until = 3});
  for (int at = LEAD; at < LEAD + 4; at++)
    Expect(t, "the release", at, t->host->tracer[at] - t->before->tracer[at], (double[]){0, 10, 0.5, 0}[at - LEAD],
           1e-6);
}

/* ---- The inflow, samples, loads and copies ---- */

static void CheckInflow(Trial *t)
{
  Arrays *a = t->host;

  for (int n = 0; n < MODES; n++) a->mode[n] = (LatticeMode){RandomValue(), RandomValue(), RandomValue()};
  Run(t, 2,
      (LatticeJob[]){{LATTICE_ANGLES, 0, PLANES, .time = 1e7}, {LATTICE_INFLOW, 0, PLANES, .slot = 1, .weight = 0.5F}});
  for (int k = 0; k < PLANES * 3 * NZ; k++) {
    const int y = k / NZ / 3, d = k / NZ % 3, z = k % NZ;
    double    u = d == 0 ? a->profile[z] : 0;

    for (int n = 0; n < MODES; n++) {
      const double angle = a->mode[n].wavenumber * y - a->mode[n].frequency * 1e7 + a->mode[n].phase;

      u += 0.5 * (a->shape[n][0][d][z] * cos(angle) + a->shape[n][1][d][z] * sin(angle));
    }
    if (!Expect(t, "the inflow", k, a->inflow[1][y][d][z], u, 3e-6)) break;
  }
}

static Gaussian ReadCell(const Arrays *a, int at, double *pressure)
{
  double f[Q];

  for (int i = 0; i < Q; i++) f[i] = a->population[i][at];
  const Gaussian g = GaussianOf(f);

  /* Halfway between the mean normal stresses before and after the collision. */
  *pressure = g.density * (g.covariance[0][0] + g.covariance[1][1] + g.covariance[2][2] + 1) / 6 - 1.0 / 3;
  return g;
}

static void CheckSamples(Trial *t)
{
  Arrays *a = t->host;

  a->point[0] = PLANE + PITCH + 2;
  Run(t, 2,
      (LatticeJob[]){{LATTICE_READ, 1, 1, .result = t->device->values}, {LATTICE_SAMPLE, .result = t->device->sample}});
  for (int k = 0; k < LATTICE_VALUES * PLANE; k++) {
    const int      v = k / PLANE, at = LEAD + PLANE + k % PLANE;
    double         pressure;
    const Gaussian g = ReadCell(a, at - (at % PITCH == NX - 1), &pressure);
    const double   expected = !IsAir(a, at) ? 0 : v < 3 ? g.u[v] : v == 3 ? pressure : a->tracer[at];

    if (!Expect(t, "a cell's value", k, a->values[v][k % PLANE], expected, 1e-7)) break;
    if (at == LEAD + a->point[0]) Expect(t, "a point's value", v, a->sample[v], expected, 1e-7);
  }
}

/* Walls that own all their links, so that the body takes the whole exchange of momentum. */
static void CheckLoads(Trial *t)
{
  Arrays *a = t->host;
  double  load[LATTICE_LOADS] = {0}, pressure[WALLS];

  for (int w = 0, at = LEAD + PLANE; w < WALLS; at++) {
    if (!IsAir(a, at) || !(a->flags[at] & 0x3ffff) || at % PITCH < 12 || at % PITCH > 14) continue;
    const Gaussian g = ReadCell(a, at, &pressure[w]);
    const int      cell[3] = {at % PITCH, at / PLANE - 3, at % PLANE / PITCH};
    double         force[3] = {0};

    for (int i = 0; i < 18; i++)
      for (int d = 0; d < 3 && a->flags[at] >> i & 1; d++) force[d] += 2.0 * velocity[i][d] * a->population[i ^ 1][at];
    for (int bit = 0; bit < 12; bit++) {
      int       pair[2];
      const int d = FindPair(bit / 2, bit % 2, pair);

      if (a->flags[at] & LatticeStressBit(bit / 2, bit % 2))
        force[d] += Friction(t, &g, bit / 2, cell[2]) * g.u[d] -
                    2.0 * (a->population[pair[0] ^ 1][at] - a->population[pair[1] ^ 1][at]);
    }
    for (int d = 0; d < 3; d++) {
      load[d] += force[d];
      load[3 + d] += (cell[(d + 1) % 3] + 0.5) * force[(d + 2) % 3] - (cell[(d + 2) % 3] + 0.5) * force[(d + 1) % 3];
    }
    a->wall[w++] = (LatticeWall){at - LEAD, a->flags[at] & 0x3ffff};
  }
  a->patch_start[1] = 2, a->patch_start[2] = WALLS, a->body_start[1] = 2, a->body_patch[0] = 1;
  Run(t, 2, (LatticeJob[]){{LATTICE_PATCHES, .weight = 0.5F}, {LATTICE_BODIES, .result = t->device->load}});
  for (int k = 0; k < LATTICE_LOADS; k++) Expect(t, "the load", k, a->load[k], load[k], 1e-6);
  for (int k = 0; k < WALLS * WALL_STATISTICS; k++) {
    const double p = pressure[k / 4]; /* the second sample, after one of 0 */

    Expect(t, "a wall's statistic", k, a->statistics[k / 4][k % 4],
           (double[]){p / 2, p * p / 4, fmin(p, 0), fmax(p, 0)}[k % 4], k % 4 == 1 ? 1e-9 : 1e-7);
  }
}

static void CheckCopies(Trial *t)
{
  Arrays *a = t->host, *d = t->device;

  Run(t, 0, NULL);
  CALL(t->suite, lattice->copy,
       &(LatticeCopies){2, STRIDE - 1, {{d->mean[0], d->mean[1], NULL, 0}, {d->mean[2], d->mean[3], d->flags, 5}}});
  Download(t->suite, &t->all);
  Wait(t->suite);
  for (int k = 0; k < 2 * STRIDE; k++) {
    const int to = k / STRIDE * 2, at = k % STRIDE, copied = at < STRIDE - 1 && !(to && a->flags[at] & 5);

    if (!Expect(t, "a copy", k, a->mean[to][at], t->before->mean[to + copied][at], 0)) break;
  }
}

void CheckLattice(Suite *suite)
{
  if (suite->precision != PRECISION_SINGLE) return;
  NameCase(suite, "lattice");
  Trial t = {.suite = suite, .all = CreateArray(suite, sizeof(Arrays) / sizeof(float), sizeof(float))};

  t.host = (void *)t.all.host;
  t.device = (void *)t.all.device;
  t.before = Allocate(1, sizeof *t.before);
  t.block = BlockOf(t.device);
  for (int round = 0; round < 2; round++) {
    FillArrays(t.host);
    CheckLoads(&t);
    CheckSamples(&t);
    CheckStep(&t, 0);
    CheckTracer(&t);
    CheckStep(&t, 1);
    CheckRelease(&t);
    CheckInflow(&t);
    CheckCopies(&t);
    CheckAlarm(&t);
  }
  free(t.before);
  ReleaseArray(suite, &t.all);
}
