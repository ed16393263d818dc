/* Times the lattice's step on open air, beside the memory's bandwidth, and prints a line of JSON. It takes
 * -cofem_backend, -cells NX,NY,NZ and -repeats N, and runs on one rank. */
#include "lattice/lattice.h"

/* A piece of work that is timed. */
typedef void Work(CofemLattice lattice);

/* An even and an odd step, with the ground, the lid, the inlet and the outlet, but no exchange between the sides. */
static void TwoSteps(CofemLattice lattice)
{
  for (int odd = 0; odd < 2; odd++)
    LatticeRun(lattice, (LatticeJob){.kernel = LATTICE_STEP, .planes = lattice->block.planes, .odd = odd});
}

/* Copies half of the populations onto the other half. It spoils the flow. */
static void Copy(CofemLattice lattice)
{
  const LatticeBlock *b = &lattice->block;
  LatticeCopies       copies = {.count = LATTICE_LINKS / 2, .cells = b->planes * b->plane};

  for (int k = 0; k < copies.count; k++) {
    copies.copy[k].from = b->population + k * b->stride;
    copies.copy[k].to = b->population + (copies.count + k) * b->stride;
  }
  EngineCall(&lattice->engine, lattice->copy, lattice->engine.device, &copies);
}

/* Reads and writes each population where it is, as one array or several side by side. */
#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
static void
Scale(float *values, size_t stride, size_t count, size_t streams)
{
  for (size_t first = 0; first < LATTICE_POPULATIONS; first += streams)
    for (size_t at = 0; at < count; at += LATTICE_GROUP)
      for (size_t i = first; i < PetscMin(first + streams, LATTICE_POPULATIONS); i++) {
        float *group = values + i * stride + at;

        __builtin_prefetch(group + 1024 / streams);
        for (int k = 0; k < LATTICE_GROUP; k++) group[k] = -group[k];
      }
}

static size_t scaled_streams;

/* Twice, which leaves the populations as they were. */
static void UpdateInPlace(CofemLattice lattice)
{
  const LatticeBlock *b = &lattice->block;

  for (int k = 0; k < 2; k++) Scale(b->population, b->stride, (size_t)b->planes * b->plane, scaled_streams);
}

static PetscErrorCode Time(CofemLattice lattice, Work *work, double *best)
{
  const int    rounds = TeamHasGpu(&lattice->engine.team) && !strstr(lattice->backend, "emulated") ? 10 : 1;
  const double start = MPI_Wtime();

  PetscFunctionBegin;
  for (int r = 0; r < rounds; r++) work(lattice);
  EngineCall(&lattice->engine, device->wait, lattice->engine.device);
  *best = fmin(*best, (MPI_Wtime() - start) / rounds);
  PetscCall(EngineCheck(&lattice->engine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The inflow is uniform and the ground has no friction, so the wind must stay as it is. */
static PetscErrorCode CheckUniform(CofemLattice lattice)
{
  const LatticeBlock *b = &lattice->block;
  CofemLatticePlane   plane;

  PetscFunctionBegin;
  PetscCall(CofemLatticeGetPlane(lattice, b->ny / 2, &plane));
  for (int32_t i = 0; i < b->nx * b->nz; i++)
    PetscCheck(fabsf(plane.cell[i].velocity[0] - 1) < 1e-3, PETSC_COMM_SELF, PETSC_ERR_PLIB,
               "wrong answer: a uniform wind of 1 has become %g", plane.cell[i].velocity[0]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Measure(CofemLattice lattice, PetscInt repeats)
{
  const LatticeBlock *b = &lattice->block;
  const double        cells = (double)b->nx * b->ny * b->nz, value = cells * sizeof(float);
  double              steps = INFINITY, in_place = INFINITY, copy = INFINITY;

  PetscFunctionBegin;
  PetscCall(CofemLatticeAdvance(lattice, 1, NULL, NULL));
  PetscCall(CheckUniform(lattice));
  for (PetscInt r = 0; r < repeats; r++) {
    PetscCall(Time(lattice, TwoSteps, &steps));
    scaled_streams = (size_t[]){1, 4, LATTICE_POPULATIONS}[r % 3];
    if (!TeamHasGpu(&lattice->engine.team)) PetscCall(Time(lattice, UpdateInPlace, &in_place));
  }
  for (PetscInt r = 0; r < PetscMin(repeats, 3); r++) PetscCall(Time(lattice, Copy, &copy));
  PetscCall(
      PetscPrintf(PETSC_COMM_WORLD,
                  "{\"backend\": \"%s\", \"cells\": %.0f, \"updates_per_second\": %.6g, \"bytes_per_second\": %.6g, "
                  "\"in_place_bytes_per_second\": %.6g, \"copy_bytes_per_second\": %.6g}\n",
                  lattice->backend, cells, 2 * cells / steps, 4 * LATTICE_POPULATIONS * value / steps,
                  4 * LATTICE_POPULATIONS * value / in_place, LATTICE_LINKS * value / copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt          cells[3] = {480, 400, 80}, count = 3, repeats = 9;
  CofemLatticeSetup setup = {.spacing = 1, .density = 1, .viscosity = 1e-5};
  CofemLattice      lattice;
  double           *speed;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, "-cells", cells, &count, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-repeats", &repeats, NULL));
  for (int d = 0; d < 3; d++) setup.cells[d] = (int32_t)cells[d];
  PetscCall(CofemLatticeCreate(PETSC_COMM_SELF, setup.cells, false, &lattice));
  PetscCall(PetscMalloc1(cells[2], &speed));
  for (PetscInt z = 0; z < cells[2]; z++) speed[z] = 1;
  setup.speed = speed;
  PetscCall(CofemLatticeSetUp(lattice, &setup));
  PetscCall(PetscFree(speed));
  PetscCall(Measure(lattice, PetscMax(repeats, 1)));
  PetscCall(CofemLatticeDestroy(&lattice));
  PetscCall(PetscFinalize());
  return 0;
}
