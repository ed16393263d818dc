/* The lattice against exact and published flows, on the CPU back end. */
#include "lattice/lattice.h"

#include "backend/lattice/items.h"

enum { MOST_LAYERS = 256 };

#define REQUIRE(condition, ...) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, __VA_ARGS__)

typedef struct {
  double probe[4][5], load[6];
} Last;

static PetscErrorCode Keep(const CofemLatticeSample *sample, void *context)
{
  Last *last = context;

  memcpy(last->probe, sample->probe, 2 * sizeof *last->probe);
  if (sample->load) memcpy(last->load, sample->load, sizeof last->load);
  return PETSC_SUCCESS;
}

static PetscErrorCode Create(const CofemLatticeSetup *setup, bool tracer, CofemLattice *lattice)
{
  PetscFunctionBegin;
  PetscCall(CofemLatticeCreate(PETSC_COMM_SELF, setup->cells, tracer, lattice));
  PetscCall(CofemLatticeSetUp(*lattice, setup));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A uniform inflow becomes a parabola, with the pressure gradient 12 viscosity U / H^2. */
static PetscErrorCode CheckPoiseuille(void)
{
  enum { N = 20 };
  double            speed[N], worst = 0;
  const double      probe[2][3] = {{2, 0.025, 0.5}, {3, 0.025, 0.5}};
  CofemLatticeSetup setup = {
      {4 * N, 1, N},       1.0 / N,        .density = 2, .viscosity = 0.2, .laminar = true, .time_step = 7.5e-4,
      .average_from = 1e3, .speed = speed, .probes = 2,  .probe = probe};
  CofemLattice      lattice;
  CofemLatticePlane plane;
  Last              last;

  PetscFunctionBegin;
  for (int z = 0; z < N; z++) speed[z] = z == 0 || z == N - 1 ? 1.2 : 1; /* a sixth of those two cells' inlet is wall */
  PetscCall(Create(&setup, false, &lattice));
  PetscCall(CofemLatticeAdvance(lattice, 1600, Keep, &last));
  PetscCall(CofemLatticeGetPlane(lattice, 0, &plane));
  for (int z = 0; z < N; z++)
    worst =
        fmax(worst, fabs(plane.cell[z * 4 * N + 3 * N].velocity[0] - 6 * (z + 0.5) / N * (1 - (z + 0.5) / N)) / 1.5);
  const double gradient = (last.probe[0][3] - last.probe[1][3]) / (12 * 0.2) - 1;

  printf("Poiseuille: the profile is off by %.2f%%, and the pressure gradient by %.2f%%\n", 100 * worst,
         100 * gradient);
  REQUIRE(worst < 0.015 && fabs(gradient) < 0.015, "Poiseuille's flow is wrong");
  PetscCall(CofemLatticeDestroy(&lattice));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What the lattice's boundaries can reach in two steps. */
enum { BORDER = 3 };

static float *Population(const LatticeBlock *b, int i, int x, int z)
{
  return b->population + i * b->stride + (size_t)z * b->pitch + x;
}

static void MakePeriodic(const LatticeBlock *b, int n)
{
  for (int i = 0; i < LATTICE_POPULATIONS; i++)
    for (int z = 0; z < b->nz; z++)
      for (int x = 0; x < b->nx; x++)
        *Population(b, i, x, z) = *Population(b, i, BORDER + (x + n - BORDER) % n, BORDER + (z + n - BORDER) % n);
}

/* The vortex with its pressure and its viscous stress, to second order in the Hermite polynomials. */
static void StartVortex(const LatticeBlock *b, int n, double speed)
{
  const double k = 2 * PETSC_PI / n;

  for (int cell = 0; cell < b->nx * b->nz; cell++) {
    const int    x = cell % b->nx, z = cell / b->nx;
    const double u = speed * sin(k * x) * cos(k * z), w = -speed * cos(k * x) * sin(k * z),
                 stretch = speed * k * cos(k * x) * cos(k * z);
    const double density = 1 + 0.75 * speed * speed * (cos(2 * k * x) + cos(2 * k * z));

    for (int i = 0; i < LATTICE_POPULATIONS; i++) {
      const int    cx = LatticeVelocity(i, 0), cz = LatticeVelocity(i, 2);
      const double along = cx * u + cz * w;

      *Population(b, i, x, z) =
          (float)(LatticeWeight(i) * (density * (1 + 3 * along + 4.5 * along * along - 1.5 * (u * u + w * w)) - 1 -
                                      3 * b->relaxation_time * (cx * cx - cz * cz) * stretch));
    }
  }
}

/* The velocity's relative error after the vortex has decayed to about a half. The speed falls with the spacing, so that
 * the Reynolds number stays. */
static PetscErrorCode TaylorGreenError(int n, double *error)
{
  const double      viscosity = 0.02, speed = 0.8 / n, k = 2 * PETSC_PI / n, inflow[MOST_LAYERS] = {1e-3};
  const int         steps = n * n / 2;
  CofemLatticeSetup setup = {{n + 2 * BORDER, 1, n + 2 * BORDER},
                             1,
                             .density = 1,
                             .viscosity = viscosity,
                             .laminar = true,
                             .time_step = 1,
                             .speed = inflow};
  CofemLattice      lattice;
  CofemLatticePlane plane;
  double            square = 0;

  PetscFunctionBegin;
  PetscCall(Create(&setup, false, &lattice));
  StartVortex(&lattice->block, n, speed);
  for (int step = 0; step < steps; step++) {
    PetscCall(
        HaloStep(lattice, (LatticeJob){.kernel = LATTICE_STEP, .odd = step % 2}, step % 2 ? AFTER_ODD : AFTER_EVEN));
    if (step % 2) MakePeriodic(&lattice->block, n);
  }
  PetscCall(CofemLatticeGetPlane(lattice, 0, &plane));
  const double left = speed * exp(-2 * viscosity * k * k * steps);

  for (int z = BORDER; z < BORDER + n; z++)
    for (int x = BORDER; x < BORDER + n; x++) {
      const float *u = plane.cell[z * setup.cells[0] + x].velocity;

      square += PetscSqr(u[0] / left - sin(k * x) * cos(k * z)) + PetscSqr(u[1] / left) +
                PetscSqr(u[2] / left + cos(k * x) * sin(k * z));
    }
  *error = sqrt(2 * square) / n;
  PetscCall(CofemLatticeDestroy(&lattice));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTaylorGreen(void)
{
  double error[3] = {0};

  PetscFunctionBegin;
  for (int k = 0; k < 3; k++) PetscCall(TaylorGreenError(16 << k, &error[k]));
  printf("Taylor-Green: errors of %.2e, %.2e and %.2e, at the orders %.2f and %.2f\n", error[0], error[1], error[2],
         log2(error[0] / error[1]), log2(error[1] / error[2]));
  REQUIRE(log2(error[0] / error[1]) > 1.7 && log2(error[1] / error[2]) > 1.9, "the vortex converges too slowly");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* DFG 2D-1, in a channel that ends soon after the wake. */
static PetscErrorCode CheckCylinder(int n)
{
  const double       h = 0.1 / n, probe[2][3] = {{0.15, h / 2, 0.2}, {0.25, h / 2, 0.2}};
  double             speed[MOST_LAYERS];
  CofemLatticeColumn column[MOST_LAYERS];
  CofemLatticeSetup  setup = {
       {8 * n, 1, 41 * n / 10}, h,           .density = 1, .viscosity = 1e-3, .laminar = true, .average_from = 5.5,
       .speed = speed,          .bodies = 1, .probes = 2,  .column = column,  .probe = probe};
  CofemLattice lattice;
  Last         last = {0};

  PetscFunctionBegin;
  for (int z = 0; z < setup.cells[2]; z++) speed[z] = 4 * 0.3 * (z + 0.5) * h / 0.41 * (1 - (z + 0.5) * h / 0.41);
  for (int x = 3 * n / 2; x < 5 * n / 2; x++) {
    const int half = (int)lround(sqrt(PetscSqr(0.5 * n) - PetscSqr(x + 0.5 - 2 * n)));

    column[setup.columns++] = (CofemLatticeColumn){x, 0, 2 * n - half, 2 * n + half, 0};
  }
  PetscCall(Create(&setup, false, &lattice));
  PetscCall(CofemLatticeAdvance(lattice, (int64_t)(6 / lattice->info.interval), Keep, &last));
  const double drag = 2 * last.load[0] / (0.2 * 0.2 * 0.1 * h), drop = last.probe[0][3] - last.probe[1][3];

  printf("DFG cylinder, %d cells across: the drag %.4f is off by %.2f%%, and the drop of pressure %.5f by %.2f%%\n", n,
         drag, 100 * (drag / 5.579535 - 1), drop, 100 * (drop / 0.117520 - 1));
  REQUIRE(fabs(drag / 5.579535 - 1) < 0.03 && fabs(drop / 0.117520 - 1) < 0.04, "the cylinder's load is wrong");
  PetscCall(CofemLatticeDestroy(&lattice));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A pulse of sound that runs downwind, on top of a uniform wind. */
static PetscErrorCode CheckEcho(void)
{
  enum { N = 256 };
  const double      speed[3] = {1, 1, 1}, amplitude = 1e-3;
  CofemLatticeSetup setup = {{N, 1, 3}, 1, .density = 1, .viscosity = 1e-5, .speed = speed};
  CofemLattice      lattice;
  CofemLatticePlane plane;
  double            low = INFINITY, high = -INFINITY;

  PetscFunctionBegin;
  PetscCall(Create(&setup, false, &lattice));
  for (int k = 0; k < 3 * N * LATTICE_POPULATIONS; k++) {
    const int    i = k / (3 * N), x = k % N;
    const double c = LatticeVelocity(i, 0), u = 1 / lattice->speed,
                 excess = amplitude * exp(-PetscSqr((x - 0.7 * N) / 12));
    const double faster = excess / sqrt(3);

    *Population(&lattice->block, i, x, k / N % 3) +=
        (float)(LatticeWeight(i) * (excess * (1 + 3 * c * u) + faster * (3 * c + 9 * c * c * u - 3 * u)));
  }
  PetscCall(CofemLatticeAdvance(lattice, 45, NULL, NULL));
  PetscCall(CofemLatticeGetPlane(lattice, 0, &plane));
  for (int x = N / 2; x < N; x++)
    low = fmin(low, plane.cell[N + x].pressure), high = fmax(high, plane.cell[N + x].pressure);
  const double echo = (high - low) / (amplitude / 3 * PetscSqr(lattice->speed));

  printf("Outlet: the echo is %.1f%% of the pulse\n", 100 * echo);
  REQUIRE(echo < 0.1, "the outlet reflects");
  PetscCall(CofemLatticeDestroy(&lattice));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In a gusty wind around a block with a narrow dead end, no tracer may gather anywhere. Only the air's density changes
 * it. */
static PetscErrorCode CheckUniformTracer(void)
{
  enum { NX = 48, N = 16 };
  double             speed[N], energy[N], most = 0;
  CofemLatticeColumn column[36];
  CofemLatticeSetup  setup = {
       {NX, N, N},       1,           .density = 1,    .viscosity = 1e-5, .roughness = 0.05, .speed = speed,
       .energy = energy, .bodies = 1, .column = column};
  CofemLattice lattice;

  PetscFunctionBegin;
  for (int z = 0; z < N; z++) speed[z] = log1p((z + 0.5) / 0.05), energy[z] = 0.5;
  for (int k = 0; k < 36; k++)
    column[setup.columns++] = (CofemLatticeColumn){24 + k % 6, 5 + k / 6, k / 6 == 2 && k % 6 < 4 ? 2 : 0, 6, 0};
  PetscCall(Create(&setup, true, &lattice));
  PetscCall(CofemLatticeAdvance(lattice, 100, NULL, NULL));
  const LatticeBlock *b = &lattice->block;

  for (int i = 0; i < N * b->plane; i++) b->tracer[i] = b->flags[i] & LATTICE_SOLID ? 0 : 1;
  for (int k = 0; k < 100; k++) {
    PetscCall(CofemLatticeAdvance(lattice, 1, NULL, NULL));
    for (int i = 0; i < N * b->plane; i++) most = fmax(most, b->tracer[i]);
  }
  printf("A uniform tracer of 1 reaches %.4f\n", most);
  REQUIRE(most < 1.03, "the tracer gathers");
  PetscCall(CofemLatticeDestroy(&lattice));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Results are sampled at even steps, so a velocity that swings from step to step would bias them. The buildings are a
 * block, one that is turned, and one with an arcade. */
static PetscErrorCode CheckSwing(void)
{
  enum { NX = 64, NY = 24, NZ = 16, ROUNDS = 20 };
  static float       swing[NY][NZ][NX][3];
  double             speed[NZ], energy[NZ], most = 0;
  CofemLatticeColumn column[NX * NY];
  CofemLatticeSetup  setup = {
       {NX, NY, NZ},     1,           .density = 1,    .viscosity = 1e-6, .roughness = 0.01, .speed = speed,
       .energy = energy, .bodies = 1, .column = column};
  CofemLattice lattice;

  PetscFunctionBegin;
  for (int z = 0; z < NZ; z++) speed[z] = log1p((z + 0.5) / 0.01) / log1p(600), energy[z] = 0.01;
  for (int y = 0; y < NY; y++)
    for (int x = 0; x < NX; x++) {
      const bool block = x >= 14 && x < 20 && y >= 3 && y < 9, arcade = x >= 34 && x < 40 && y >= 8 && y < 16;
      const bool turned = fabs(0.8 * (x - 18) + 0.6 * (y - 17)) < 3.1 && fabs(0.6 * (x - 18) - 0.8 * (y - 17)) < 3.1;

      if (block || arcade || turned)
        column[setup.columns++] = (CofemLatticeColumn){x, y, arcade && x < 36 ? 3 : 0, 6, 0};
    }
  PetscCall(Create(&setup, false, &lattice));
  PetscCall(CofemLatticeAdvance(lattice, 600, NULL, NULL));
  const LatticeBlock *b = &lattice->block;

  for (int step = 0; step <= 2 * ROUNDS; step++) {
    const float weight = (step % 2 ? -0.5F : step % (2 * ROUNDS) ? 0.5F : 0.25F) / ROUNDS;

    for (int cell = 0; cell < NY * b->plane; cell++) {
      if (b->flags[cell] & LATTICE_SOLID || cell % NX == NX - 1) continue;
      Collision c;

      Arrive(b, step % 2, 1, b->flags[cell], cell, &c);
      Relax(b, cell % NX, &c);
      for (int d = 0; d < 3; d++) swing[cell / b->plane][cell / NX % NZ][cell % NX][d] += weight * c.moments.u[d];
    }
    PetscCall(
        HaloStep(lattice, (LatticeJob){.kernel = LATTICE_STEP, .odd = step % 2}, step % 2 ? AFTER_ODD : AFTER_EVEN));
  }
  for (int k = 0; k < NY * NZ * NX * 3; k++)
    most = fmax(most, lattice->speed * fabsf(swing[k / (3 * NX * NZ)][k / (3 * NX) % NZ][k / 3 % NX][k % 3]));
  printf("The velocity swings by at most %.2f%% of the speed at the roofs\n", 100 * most);
  REQUIRE(most < 0.002, "the velocity swings from step to step");
  PetscCall(CofemLatticeDestroy(&lattice));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepMessage(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code,
                                  PetscErrorType type, const char *message, void *kept)
{
  (void)comm, (void)line, (void)function, (void)file;
  if (type == PETSC_ERROR_INITIAL) snprintf(kept, 512, "%s", message);
  return code;
}

/* The message names the first place of trouble, in the caller's axes, although it has spread by the end of the call. */
static PetscErrorCode CheckDivergence(void)
{
  const double      speed[4] = {1, 1, 1, 1};
  CofemLatticeSetup setup = {{32, 4, 4},    2, {100, 200, 0}, PETSC_PI / 2, .density = 1, .viscosity = 1e-5,
                             .speed = speed};
  CofemLattice      lattice;
  char              message[512] = "";

  PetscFunctionBegin;
  PetscCall(Create(&setup, false, &lattice));
  PetscCall(CofemLatticeAdvance(lattice, 2, NULL, NULL));
  Population(&lattice->block, 0, 12, 2)[lattice->block.plane] = 3;
  PetscCall(PetscPushErrorHandler(KeepMessage, message));
  const PetscErrorCode error = CofemLatticeAdvance(lattice, 10, NULL, NULL);

  PetscCall(PetscPopErrorHandler());
  REQUIRE(error == PETSC_ERR_NOT_CONVERGED && strstr(message, "diverged at (97, 225, 5) after a time of 3.6;") &&
              strstr(message, "try a time step of 0.15"),
          "the divergence is reported as '%s'", message);
  PetscCall(CofemLatticeDestroy(&lattice));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt cells = 30;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-cylinder_cells", &cells, NULL));
  const PetscErrorCode errors[] = {CheckPoiseuille(), CheckTaylorGreen(),   CheckCylinder((int)PetscMin(cells, 60)),
                                   CheckEcho(),       CheckUniformTracer(), CheckSwing(),
                                   CheckDivergence()};

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(errors); k++) PetscCall(errors[k]);
  PetscCall(PetscFinalize());
  return 0;
}
