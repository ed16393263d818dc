/* A lattice's life: its devices, their blocks and their memory. */
#include "lattice/lattice.h"

#include "solver/factor/memory.h"
#include "solver/placement/shares.h"

/* A GPU needs many cells in each launch, and the CPU few enough to stay in its cache. */
enum { GPU_CHUNKS = 12, MOST_CELLS_ALONG = 1 << 20 };

/* The walls' lists and the results' buffers take about this many bytes a cell in a dense town. */
static const double LIST_BYTES = 4;

static size_t RoundUp(size_t count, size_t multiple)
{
  return (count + multiple - 1) / multiple * multiple;
}

/* Every rank with a weight gets at least `least` planes, as long as there are enough. */
static void DealPlanes(int32_t planes, int32_t least, int ranks, double *weight, int32_t *first)
{
  double total = 0, sum = 0;
  int    takers = 0;

  for (int r = 0; r < ranks; r++) {
    if ((takers + 1) * least > planes) weight[r] = 0;
    takers += weight[r] > 0;
    total += weight[r];
  }
  first[0] = 0;
  for (int r = 0; r < ranks; r++) {
    sum += weight[r];
    takers -= weight[r] > 0;
    first[r + 1] = weight[r] > 0 ? PetscMin(PetscMax((int32_t)lround(planes * sum / total), first[r] + least),
                                            planes - takers * least)
                                 : first[r];
  }
}

static PetscErrorCode Partition(CofemLattice lattice, const int32_t cells[3])
{
  LatticeBlock *b = &lattice->block;
  PetscMPIInt   ranks;
  double        own, *weight;

  PetscFunctionBegin;
  PetscCall(DeviceWeightFind(&lattice->engine.team, &own));
  PetscCallMPI(MPI_Comm_size(lattice->comm, &ranks));
  PetscCall(PetscMalloc1(ranks + 1, &lattice->first));
  PetscCall(PetscMalloc1(ranks, &weight));
  PetscCallMPI(MPI_Allgather(&own, 1, MPI_DOUBLE, weight, 1, MPI_DOUBLE, lattice->comm));
  DealPlanes(cells[1], lattice->tracer ? LATTICE_GHOSTS : 1, ranks, weight, lattice->first);
  PetscCall(PetscFree(weight));
  b->nx = cells[0], b->ny = cells[1], b->nz = cells[2];
  b->first = lattice->first[lattice->rank];
  b->planes = lattice->first[lattice->rank + 1] - b->first;
  b->pitch = (int32_t)RoundUp(b->nx, LATTICE_GROUP);
  b->height = (int32_t)RoundUp(b->nz, LATTICE_GROUP);
  b->chunk = TeamHasGpu(&lattice->engine.team) ? b->planes / GPU_CHUNKS + 1 : 1;
  PetscCall(PetscInfo(NULL, "this rank has %d of the lattice's %d planes\n", b->planes, b->ny));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double BlockCells(const LatticeBlock *b)
{
  return b->planes ? (double)b->pitch * b->nz * (b->planes + 2 * LATTICE_GHOSTS) : 0;
}

static double BlockBytes(CofemLattice lattice)
{
  const LatticeBlock *b = &lattice->block;
  const int           arrays = LATTICE_POPULATIONS + 1 + LATTICE_MEAN_TRACER + 3 * lattice->tracer;
  const double        planes = 4 * HALO_MOST_PLANES + (lattice->tracer ? WORK_ARRAYS * (b->chunk + 2.0) : 0);

  return b->planes ? BlockCells(b) * (4 * arrays + LIST_BYTES) + 4 * planes * b->pitch * b->nz : 0;
}

static PetscErrorCode CheckMemory(CofemLattice lattice)
{
  Engine             *engine = &lattice->engine;
  const LatticeBlock *b = &lattice->block;
  const bool          on_gpu = TeamHasGpu(&engine->team);
  const double        bytes = BlockBytes(lattice);
  DeviceMemoryUse     use = {0, INFINITY};
  Room                room;
  char                lack[128] = "", message[512] = "";

  PetscFunctionBegin;
  if (on_gpu && engine->device) EngineCall(engine, device->memory_use, engine->device, &use);
  PetscCall(RoomFind(lattice->comm, on_gpu ? 0 : bytes, &room));
  if (RoomSuffices(room)) room = (Room){bytes, use.free};
  if (!RoomSuffices(room)) PetscCall(RoomDescribeLack(room, lack, sizeof lack));
  else if (BlockCells(b) > INT32_MAX - 4.0 * b->pitch)
    PetscCall(PetscStrncpy(lack, "has more than 2^31 of them on one device, which is the limit", sizeof lack));
  if (lack[0])
    PetscCall(PetscSNPrintf(message, sizeof message,
                            "a lattice of %d x %d x %d cells %s; take a larger spacing, a smaller domain or more %s",
                            b->nx, b->ny, b->nz, lack, on_gpu ? "GPUs" : "nodes"));
  PetscCall(CofemErrorShare(lattice->comm, PETSC_ERR_USER_INPUT, message));
  PetscCall(EngineCheck(engine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Open(CofemLattice lattice, const int32_t cells[3])
{
  PetscFunctionBegin;
  PetscCall(TeamCreate(lattice->comm, &lattice->engine.team));
  PetscCall(BackendJoinNames(lattice->comm, lattice->engine.team.backend, lattice->backend, sizeof lattice->backend));
  PetscCall(Partition(lattice, cells));
  PetscCall(EngineOpen(&lattice->engine, PRECISION_SINGLE));
  PetscCall(CheckMemory(lattice));
  lattice->block.plane = lattice->block.pitch * lattice->block.nz;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemLatticeCreate(MPI_Comm comm, const int32_t cells[3], bool tracer, CofemLattice *result)
{
  CofemLattice lattice;

  PetscFunctionBegin;
  *result = NULL;
  PetscCheck(cells[0] >= 4 && cells[1] >= 1 + tracer && cells[2] >= 3, comm, PETSC_ERR_USER_INPUT,
             "a lattice needs at least 4 x %d x 3 cells, not %d x %d x %d", 1 + tracer, cells[0], cells[1], cells[2]);
  PetscCheck(PetscMax(cells[0], PetscMax(cells[1], cells[2])) <= MOST_CELLS_ALONG, comm, PETSC_ERR_USER_INPUT,
             "a lattice has at most %d cells along an axis", MOST_CELLS_ALONG);
  PetscCall(PetscNew(&lattice));
  lattice->tracer = tracer;
  lattice->halo.ring = MPI_COMM_NULL;
  lattice->info.backend = lattice->backend;
  PetscCallMPI(MPI_Comm_dup(comm, &lattice->comm));
  PetscCallMPI(MPI_Comm_rank(comm, &lattice->rank));
  const PetscErrorCode error = Open(lattice, cells);
  if (ErrorIsShared(error)) PetscCall(CofemLatticeDestroy(&lattice));
  PetscCall(error);
  *result = lattice;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemLatticeDestroy(CofemLattice *given)
{
  CofemLattice lattice = *given;

  PetscFunctionBegin;
  if (!lattice) PetscFunctionReturn(PETSC_SUCCESS);
  *given = NULL;
  if (lattice->engine.opened) PetscCall(EngineClose(&lattice->engine));
  PetscCall(HaloRelease(lattice));
  PetscCall(TeamDestroy(&lattice->engine.team));
  PetscCallMPI(MPI_Comm_free(&lattice->comm));

  void *pinned[] = {lattice->series.host_points, lattice->series.host_loads, lattice->host_alarm, lattice->plane.bytes};
  void *owned[] = {lattice->first,
                   (void *)lattice->setup.column,
                   (void *)lattice->setup.source,
                   lattice->wall_start,
                   lattice->plane_walls,
                   lattice->area,
                   lattice->sampled,
                   lattice->probe_factor,
                   lattice->series.sums,
                   lattice->plane.body,
                   lattice->plane.cell,
                   lattice->plane.face,
                   lattice};

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(pinned); k++) free(pinned[k]);
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(owned); k++) PetscCall(PetscFree(owned[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemLatticeGetInfo(CofemLattice lattice, const CofemLatticeInfo **info)
{
  *info = &lattice->info;
  return PETSC_SUCCESS;
}

PetscErrorCode LatticeAllocate(CofemLattice lattice, size_t bytes, size_t offset, void *memory)
{
  Engine *engine = &lattice->engine;
  char   *start = NULL;

  PetscFunctionBegin;
  if (bytes) PetscCall(EngineAllocate(engine, bytes, &start));
  if (start) EngineCall(engine, device->clear, engine->device, start, bytes);
  if (TeamHasGpu(&engine->team)) lattice->info.accounts.device_memory += (int64_t)bytes;
  *(void **)memory = start ? start + offset : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LatticeUpload(CofemLattice lattice, const void *memory, const void *host, size_t bytes)
{
  PetscFunctionBegin;
  if (memory && bytes) PetscCall(EngineStore(&lattice->engine, bytes, host, &memory));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LatticeStore(CofemLattice lattice, size_t bytes, const void *host, const void *memory)
{
  PetscFunctionBegin;
  PetscCall(LatticeAllocate(lattice, bytes, 0, (void *)memory));
  PetscCall(LatticeUpload(lattice, *(void *const *)memory, host, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Kernels read up to a row and a cell beyond the ghosts, and discard what they find. */
PetscErrorCode LatticeAllocateCells(CofemLattice lattice)
{
  LatticeBlock *b = &lattice->block;
  const size_t  plane = b->plane, margin = RoundUp(b->pitch + 1, 2 * LATTICE_GROUP), value = sizeof(float);
  const size_t  lead = (margin + LATTICE_GHOSTS * plane) * value;

  PetscFunctionBegin;
  /* Arrays that began at the same place of a page would compete for a few sets of the CPU's caches. */
  b->stride = RoundUp((size_t)BlockCells(b) + 2 * margin, 1024) + 6 * LATTICE_GROUP;
  PetscCall(LatticeAllocate(lattice, LATTICE_POPULATIONS * b->stride * value, lead, &b->population));
  PetscCall(LatticeAllocate(lattice, b->stride * value, lead, &b->flags));
  PetscCall(LatticeAllocate(lattice, b->planes * plane / LATTICE_GROUP * value, 0, &b->summary));
  PetscCall(LatticeAllocate(lattice, (LATTICE_MEAN_TRACER + lattice->tracer) * b->stride * value, lead, &b->mean));
  if (!lattice->tracer) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(LatticeAllocate(lattice, b->stride * value, lead, &b->tracer));
  PetscCall(LatticeAllocate(lattice, b->stride * value, lead, &b->eddy_diffusivity));
  for (LatticeWork w = 0; w < WORK_ARRAYS; w++) {
    const size_t planes = b->chunk + (w <= WORK_DOWN_Y ? 2 : 0);

    PetscCall(LatticeAllocate(lattice, (planes * plane + 2 * margin) * value, margin * value, &b->work[w]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
