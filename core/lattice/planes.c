/* Results, which leave the devices one plane at a time, so that no host needs room for the whole lattice. */
#include "lattice/lattice.h"

static bool HasPlane(CofemLattice lattice, int32_t y)
{
  return y >= lattice->block.first && y < lattice->block.first + lattice->block.planes;
}

Piece PieceOfCells(CofemLattice lattice, int32_t y, const float *first, int array)
{
  const LatticeBlock *b = &lattice->block;

  return (Piece){HasPlane(lattice, y) ? first + array * b->stride + (size_t)(y - b->first) * b->plane : NULL,
                 b->plane * sizeof(float)};
}

Piece PieceOfRows(CofemLattice lattice, int32_t y, const void *array, size_t bytes)
{
  const LatticeBlock *b = &lattice->block;

  return (Piece){HasPlane(lattice, y) ? (const char *)array + bytes * b->nz * (y - b->first) : NULL, bytes * b->nz};
}

Piece PieceOfWalls(CofemLattice lattice, int32_t y, const void *array, size_t bytes)
{
  const bool here = HasPlane(lattice, y) && array;

  return (Piece){here ? (const char *)array + bytes * lattice->wall_start[y - lattice->block.first] : NULL,
                 bytes * lattice->plane_walls[y]};
}

static size_t MostWalls(CofemLattice lattice)
{
  int32_t most = 0;

  for (int32_t y = 0; y < lattice->block.ny; y++) most = PetscMax(most, lattice->plane_walls[y]);
  return most;
}

size_t PlaneMostBytes(CofemLattice lattice)
{
  const LatticeBlock *b = &lattice->block;

  return sizeof(float[LATTICE_POPULATIONS + LATTICE_MEANS + 1]) * b->plane +
         (sizeof(float[LATTICE_OUTLET_LINKS]) + sizeof(double)) * b->nz +
         (sizeof(LatticeWall) + sizeof(float[WALL_STATISTICS])) * MostWalls(lattice);
}

static PetscErrorCode MovePlane(CofemLattice lattice, int32_t y, int pieces, const Piece *piece, bool fetch)
{
  Engine     *engine = &lattice->engine;
  char *const bytes = lattice->plane.bytes;
  PetscMPIInt owner = 0;
  size_t      total = 0;

  PetscFunctionBegin;
  while (lattice->first[owner + 1] <= y) owner++;
  for (int k = 0; k < pieces; k++) total += piece[k].bytes;
  const PetscMPIInt from = fetch ? owner : 0, to = fetch ? 0 : owner, words = (PetscMPIInt)(total / sizeof(float));

  if (!fetch && from != to && lattice->rank == from)
    PetscCallMPI(MPI_Send(bytes, words, MPI_FLOAT, to, 0, lattice->comm));
  if (!fetch && from != to && lattice->rank == to)
    PetscCallMPI(MPI_Recv(bytes, words, MPI_FLOAT, from, 0, lattice->comm, MPI_STATUS_IGNORE));
  for (size_t k = 0, at = 0; lattice->rank == owner && k < (size_t)pieces; at += piece[k++].bytes) {
    if (!piece[k].bytes) continue;
    if (fetch) EngineCall(engine, device->download, engine->device, bytes + at, piece[k].memory, piece[k].bytes);
    else EngineCall(engine, device->upload, engine->device, (void *)piece[k].memory, bytes + at, piece[k].bytes);
  }
  if (lattice->rank == owner) EngineCall(engine, device->wait, engine->device);
  if (fetch && from != to && lattice->rank == from)
    PetscCallMPI(MPI_Send(bytes, words, MPI_FLOAT, to, 0, lattice->comm));
  if (fetch && from != to && lattice->rank == to)
    PetscCallMPI(MPI_Recv(bytes, words, MPI_FLOAT, from, 0, lattice->comm, MPI_STATUS_IGNORE));
  PetscCall(EngineCheck(engine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlaneFetch(CofemLattice lattice, int32_t y, int pieces, const Piece *piece)
{
  return MovePlane(lattice, y, pieces, piece, true);
}

PetscErrorCode PlaneSend(CofemLattice lattice, int32_t y, int pieces, const Piece *piece)
{
  return MovePlane(lattice, y, pieces, piece, false);
}

static void ConvertVelocity(CofemLattice lattice, const double turn[3], const float *value, float velocity[3])
{
  const size_t plane = lattice->block.plane;
  const double along = lattice->speed * value[0], across = lattice->speed * value[plane];

  velocity[0] = (float)(turn[0] * along - turn[1] * across);
  velocity[1] = (float)(turn[1] * along + turn[0] * across);
  velocity[2] = (float)(lattice->speed * value[2 * plane]);
}

static void ConvertCells(CofemLattice lattice, int32_t y, const float *values)
{
  const LatticeBlock      *b = &lattice->block;
  const CofemLatticeSetup *s = &lattice->setup;
  const size_t             plane = b->plane;
  const double             square = PetscSqr(lattice->speed), volume = s->spacing * s->spacing * s->spacing;
  double                   turn[3] = {1, 0, 0};

  LatticeTurnOut(s, turn);
  BodiesOfPlane(s, y, lattice->plane.body);
  for (size_t z = 0, i = 0; z < (size_t)b->nz; z++)
    for (int x = 0; x < b->nx; x++, i++) {
      const float      *now = values + z * b->pitch + x, *mean = now + LATTICE_VALUES * plane;
      CofemLatticeCell *cell = &lattice->plane.cell[i];

      *cell = (CofemLatticeCell){.body = lattice->plane.body[i]};
      if (cell->body >= 0) continue;
      ConvertVelocity(lattice, turn, now, cell->velocity);
      ConvertVelocity(lattice, turn, mean, cell->mean_velocity);
      cell->pressure = (float)((now[LATTICE_PRESSURE * plane] - lattice->reference) * s->density * square);
      cell->concentration = (float)(now[LATTICE_TRACER * plane] / volume);
      cell->energy = (float)(mean[LATTICE_MEAN_ENERGY * plane] * square);
      if (lattice->tracer) cell->mean_concentration = (float)(mean[LATTICE_MEAN_TRACER * plane] / volume);
    }
}

static size_t ConvertFaces(CofemLattice lattice, int32_t y, const LatticeWall *wall, const float *statistics)
{
  const LatticeBlock *b = &lattice->block;
  const double        unit = lattice->setup.density * PetscSqr(lattice->speed), zero = lattice->mean_reference;
  size_t              faces = 0;

  for (int32_t w = 0; w < lattice->plane_walls[y]; w++, statistics += WALL_STATISTICS)
    for (int side = 0; side < LATTICE_FACES; side++) {
      const int32_t x = wall[w].cell % b->pitch, z = wall[w].cell % b->plane / b->pitch;

      if (!(wall[w].links >> side & 1)) continue;
      lattice->plane.face[faces++] = (CofemLatticeFace){
          .x = x,
          .z = z,
          .body = BodyOfCell(&lattice->setup, x + LatticeVelocity(side, 0),
                             (y + b->ny + LatticeVelocity(side, 1)) % b->ny, z + LatticeVelocity(side, 2)),
          .side = side,
          .mean = (float)(unit * (statistics[WALL_MEAN] - zero)),
          .deviation = (float)(unit * sqrtf(statistics[WALL_VARIANCE])),
          .least = (float)(unit * (statistics[WALL_LEAST] - zero)),
          .most = (float)(unit * (statistics[WALL_MOST] - zero))};
    }
  return faces;
}

PetscErrorCode CofemLatticeGetPlane(CofemLattice lattice, int32_t y, CofemLatticePlane *plane)
{
  const LatticeBlock *b = &lattice->block;
  const int           means = LATTICE_MEAN_TRACER + lattice->tracer;
  Piece               piece[LATTICE_MEANS + 3] = {{lattice->plane.values, sizeof(float[LATTICE_VALUES]) * b->plane}};

  PetscFunctionBegin;
  *plane = (CofemLatticePlane){0};
  PetscCheck(lattice->set_up, lattice->comm, PETSC_ERR_ORDER, "the lattice is not set up");
  PetscCheck(y >= 0 && y < b->ny, lattice->comm, PETSC_ERR_USER_INPUT, "the lattice has no plane %d", y);
  if (HasPlane(lattice, y))
    LatticeRun(
        lattice,
        (LatticeJob){.kernel = LATTICE_READ, .first = y - b->first, .planes = 1, .result = lattice->plane.values});
  for (int m = 0; m < means; m++) piece[1 + m] = PieceOfCells(lattice, y, b->mean, m);
  piece[1 + means] = PieceOfWalls(lattice, y, b->wall, sizeof *b->wall);
  piece[2 + means] = PieceOfWalls(lattice, y, b->wall_pressure, sizeof(float[WALL_STATISTICS]));
  PetscCall(PlaneFetch(lattice, y, 3 + means, piece));
  if (lattice->rank != 0) PetscFunctionReturn(PETSC_SUCCESS);
  if (!lattice->plane.cell) {
    PetscCall(PetscMalloc1(b->plane, &lattice->plane.body));
    PetscCall(PetscMalloc1(b->plane, &lattice->plane.cell));
    PetscCall(PetscMalloc1(LATTICE_FACES * MostWalls(lattice) + 1, &lattice->plane.face));
  }
  const float       *values = (void *)lattice->plane.bytes;
  const LatticeWall *wall = (const void *)(values + (size_t)(LATTICE_VALUES + means) * b->plane);

  ConvertCells(lattice, y, values);
  *plane = (CofemLatticePlane){lattice->plane.cell,
                               ConvertFaces(lattice, y, wall, (const void *)(wall + lattice->plane_walls[y])),
                               lattice->plane.face};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rank 0 sums in the order of the planes, so the totals do not depend on the ranks. */
PetscErrorCode CofemLatticeSumTracer(CofemLattice lattice)
{
  const LatticeBlock      *b = &lattice->block;
  const CofemLatticeSetup *s = &lattice->setup;
  const double             now = (double)lattice->info.intervals * lattice->info.interval;
  double                   total[2] = {0, 0};

  PetscFunctionBegin;
  PetscCheck(lattice->set_up, lattice->comm, PETSC_ERR_ORDER, "the lattice is not set up");
  for (int32_t y = 0; lattice->tracer && y < b->ny; y++) {
    const float *tracer = (void *)lattice->plane.bytes;

    PetscCall(PlaneFetch(
        lattice, y, 2,
        (Piece[]){PieceOfCells(lattice, y, b->tracer, 0), PieceOfRows(lattice, y, b->left, sizeof *b->left)}));
    for (int32_t i = 0; lattice->rank == 0 && i < b->plane; i++) total[0] += tracer[i];
    for (int32_t z = 0; lattice->rank == 0 && z < b->nz; z++)
      total[1] += ((const double *)(const void *)(tracer + b->plane))[z];
  }
  PetscCallMPI(MPI_Bcast(total, 2, MPI_DOUBLE, 0, lattice->comm));
  lattice->info.inside = total[0];
  lattice->info.left = total[1];
  lattice->info.released = 0;
  for (const CofemLatticeSource *q = s->source; q < s->source + s->sources; q++)
    if (q->start < now) lattice->info.released += q->puff + q->rate * (fmin(now, q->stop) - q->start);
  PetscFunctionReturn(PETSC_SUCCESS);
}
