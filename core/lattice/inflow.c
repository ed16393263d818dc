/* The inflow's synthetic turbulence: random Fourier modes with von Karman's spectrum, which the mean wind carries
 * through the inlet. It is a function of the place and the time alone, so it needs no state and no messages.
 *
 * Each mode has the anisotropy and the shear stress of the neutral surface layer, and no divergence, so it lives on as
 * an eddy. It has a whole number of waves across the wind, and so adds nothing to the flux and makes no sound. */
#include "lattice/lattice.h"

#include <complex.h>

enum { MODES = 256, FADE_INTERVALS = 32 };

/* The standard deviations along, across and up, over the friction velocity. */
static const double SIGMA[3] = {2.4, 1.9, 1.25};

/* SplitMix64, within (-1, 1). Checkpoints rely on the same numbers on every machine and in every release. */
static double Random(uint64_t *state)
{
  uint64_t z = *state += 0x9e3779b97f4a7c15;

  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return ldexp((double)((z ^ z >> 31) >> 12) + 0.5, -51) - 1;
}

static double Length(const double v[3])
{
  return sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
}

static void RandomDirection(uint64_t *state, double v[3])
{
  do {
    for (int d = 0; d < 3; d++) v[d] = Random(state);
  } while (Length(v) > 1);
}

typedef struct {
  double size;            /* the length that the wave vector was to have */
  double k[3], vector[3]; /* the wave vector, and the velocity, which is normal to it */
} Wave;

/* An isotropic wave is stretched by the Cholesky factor L of the Reynolds stress: its velocity by L, and its wave
 * vector by the inverse of L's transpose. */
static Wave RandomWave(uint64_t *state, double size, int32_t ny)
{
  const double shear = -1 / SIGMA[0], up = sqrt(SIGMA[2] * SIGMA[2] - shear * shear), fundamental = 2 * PETSC_PI / ny;
  Wave         w = {.size = size};
  double       r[3], normal[3];

  do {
    RandomDirection(state, r);
    w.k[2] = r[2] / up, w.k[1] = r[1] / SIGMA[1], w.k[0] = (r[0] - shear * w.k[2]) / SIGMA[0];
    const double scale = size / Length(w.k);

    for (int d = 0; d < 3; d++) w.k[d] *= scale;
    w.k[1] = copysign(fundamental * fmax(1, round(fabs(w.k[1]) / fundamental)), w.k[1]);
    /* Its trace on the inlet must be well slower than sound. And it must change within a run, or it would bias the
     * mean. */
  } while (fabs(w.k[0]) > 2 * hypot(w.k[1], w.k[2]) || fabs(w.k[0]) < 0.25 * size);

  const double isotropic[3] = {SIGMA[0] * w.k[0] + shear * w.k[2], SIGMA[1] * w.k[1], up * w.k[2]};

  RandomDirection(state, r);
  for (int d = 0; d < 3; d++)
    normal[d] = isotropic[(d + 1) % 3] * r[(d + 2) % 3] - isotropic[(d + 2) % 3] * r[(d + 1) % 3];
  w.vector[0] = SIGMA[0] * normal[0] / Length(normal);
  w.vector[1] = SIGMA[1] * normal[1] / Length(normal);
  w.vector[2] = (shear * normal[0] + up * normal[2]) / Length(normal);
  return w;
}

/* The wave's velocity at a height, with the potential flow that keeps it from crossing the ground and the lid. */
static void WaveAtHeight(const Wave *w, double z, double lid, double complex u[3])
{
  const double         horizontal = hypot(w->k[0], w->k[1]), decay = exp(-horizontal * lid);
  const double complex at_lid = cexp(I * w->k[2] * lid);
  const double complex lower = w->vector[2] * (1 - decay * at_lid) / (1 - decay * decay);
  const double complex upper = lower * decay - w->vector[2] * at_lid;
  const double complex from_below = lower * exp(-horizontal * z), from_above = upper * exp(-horizontal * (lid - z));

  for (int d = 0; d < 3; d++)
    u[d] = w->vector[d] * cexp(I * w->k[2] * z) +
           (d < 2 ? I * w->k[d] / horizontal * (from_below + from_above) : from_above - from_below);
}

/* The wavenumber of the energetic eddies is the one at which the spectrum has the logarithmic layer's dissipation. Near
 * the ground those would be too small for the lattice. The modes are spaced evenly in the logarithm of their size. */
static double Amplitude(double size, double z)
{
  const double energy = 0.5 * PetscSqr(Length(SIGMA)), energetic = 1.93 / (KARMAN * hypot(z, 4) * pow(energy, 1.5));
  const double ratio = size / energetic;

  return sqrt(pow(ratio, 5) / pow(1 + ratio * ratio, 17.0 / 6));
}

/* Fills one height of `shape`, so that the modes together have this kinetic energy. */
static void FillLayer(const LatticeBlock *b, const Wave *wave, int z, double energy, float *shape)
{
  double complex u[MODES][3];
  double         sum = 0;

  for (int n = 0; n < MODES; n++) {
    WaveAtHeight(&wave[n], z + 0.5, b->nz, u[n]);
    for (int d = 0; d < 3; d++) {
      u[n][d] *= Amplitude(wave[n].size, z + 0.5);
      sum += 0.25 * PetscSqr(cabs(u[n][d]));
    }
  }
  for (size_t n = 0; n < MODES; n++)
    for (int d = 0; d < 3; d++) {
      shape[(6 * n + d) * b->height + z] = (float)(sqrt(energy / sum) * creal(u[n][d]));
      shape[(6 * n + 3 + d) * b->height + z] = (float)(-sqrt(energy / sum) * cimag(u[n][d]));
    }
}

static PetscErrorCode StoreModes(CofemLattice lattice, const CofemLatticeSetup *s)
{
  LatticeBlock *b = &lattice->block;
  const double  longest = fmax(SHORTEST_WAVE, fmin(b->ny, 2 * b->nz));
  const size_t  values = (size_t)6 * MODES * b->height;
  uint64_t      state = 0;
  Wave          wave[MODES];
  LatticeMode   mode[MODES];
  float        *shape;

  PetscFunctionBegin;
  for (int n = 0; n < MODES; n++) {
    const double size = 2 * PETSC_PI / longest * pow(longest / SHORTEST_WAVE, (n + 0.5) / MODES);
    const int    carrier = (int)fmin(2 / size, 0.5 * b->nz); /* the layer in which the mode matters most */

    wave[n] = RandomWave(&state, size, b->ny);
    mode[n] = (LatticeMode){wave[n].k[1], wave[n].k[0] * s->speed[carrier] / lattice->speed, PETSC_PI * Random(&state)};
  }
  PetscCall(PetscCalloc1(values, &shape));
  for (int z = 0; z < b->nz; z++) FillLayer(b, wave, z, s->energy[z] / PetscSqr(lattice->speed), shape);
  b->modes = MODES;
  PetscCall(LatticeStore(lattice, sizeof mode, mode, &b->mode));
  PetscCall(LatticeStore(lattice, values * sizeof *shape, shape, &b->shape));
  PetscCall(LatticeAllocate(lattice, sizeof(float[MODES][2]) * b->planes, 0, &b->angle));
  PetscCall(PetscFree(shape));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InflowSetUp(CofemLattice lattice, const CofemLatticeSetup *s)
{
  LatticeBlock *b = &lattice->block;
  float        *profile;
  bool          turbulent = false;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(b->height, &profile));
  for (int z = 0; z < b->nz; z++) {
    profile[z] = (float)(s->speed[z] / lattice->speed);
    turbulent |= s->energy && s->energy[z] > 0;
  }
  PetscCall(LatticeStore(lattice, b->height * sizeof *profile, profile, &b->profile));
  PetscCall(PetscFree(profile));
  PetscCall(LatticeAllocate(lattice, sizeof(float[2][3]) * b->planes * b->height, 0, &b->inflow));
  if (turbulent) PetscCall(StoreModes(lattice, s));
  InflowPrepare(lattice, 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void InflowPrepare(CofemLattice lattice, int64_t interval)
{
  const double faded = fmin(1, (double)interval / FADE_INTERVALS);
  LatticeJob   job = {.kernel = LATTICE_ANGLES,
                      .planes = lattice->block.planes,
                      .slot = (int)(interval % 2),
                      .weight = (float)(faded * faded * (3 - 2 * faded)),
                      .time = (double)interval * LATTICE_TRACER_STEPS};

  LatticeRun(lattice, job);
  job.kernel = LATTICE_INFLOW;
  LatticeRun(lattice, job);
}
