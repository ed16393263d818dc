/* The exchange of planes between neighbouring blocks, which form a ring. */
#include "lattice/lattice.h"

#include "solver/accounts.h"

typedef struct {
  int count;
  struct {
    float          *values;
    const uint32_t *flags; /* with `keep`, as in LatticeCopies */
    uint32_t        keep;
  } item[HALO_MOST_PLANES];
} PlaneList;

static void AddPlane(const LatticeBlock *b, float *array, int y, PlaneList *list)
{
  list->item[list->count++].values = array + (ptrdiff_t)y * b->plane;
}

/* The five populations whose y component is `sign`. An odd step has written a ghost's populations only for open links.
 */
static void AddPopulations(const LatticeBlock *b, int sign, int y, bool merged, PlaneList *list)
{
  for (int i = 0; i < LATTICE_LINKS; i++) {
    if (LatticeVelocity(i, 1) != sign) continue;
    if (merged) list->item[list->count].flags = b->flags + (ptrdiff_t)y * b->plane;
    list->item[list->count].keep = 1U << (i ^ 1) | LATTICE_SOLID;
    AddPlane(b, b->population + i * b->stride, y, list);
  }
}

/* What goes to the lower (0) or upper (1) side, or comes from it. A block finds the tracer's outflow from its nearest
 * ghosts itself, so that one exchange is enough. The tracer does not pass the lattice's periodic sides. */
static PlaneList ListPlanes(const LatticeBlock *b, HaloKind kind, int side, bool receiving)
{
  const int  outward = side ? 1 : -1, face = side ? b->planes - 1 : 0, sign = receiving ? outward : -outward;
  const int  near = receiving != (kind == AFTER_ODD) ? face + outward : face, far = near + sign;
  const bool at_seam = b->first + face == (side ? b->ny - 1 : 0);
  PlaneList  list = {0};

  AddPopulations(b, kind == AFTER_ODD ? -sign : sign, near, receiving && kind == AFTER_ODD, &list);
  if (kind != AFTER_EVEN_WITH_TRACER) return list;
  AddPopulations(b, sign, far, false, &list);
  AddPopulations(b, -sign, near, false, &list);
  for (int k = 0; k < 2; k++) {
    AddPlane(b, b->eddy_diffusivity, k ? far : near, &list);
    if (!at_seam) AddPlane(b, b->tracer, k ? far : near, &list);
  }
  return list;
}

static void AddCopy(LatticeCopies *copies, float *to, const float *from, const uint32_t *flags, uint32_t keep)
{
  copies->copy[copies->count].to = to;
  copies->copy[copies->count].from = from;
  copies->copy[copies->count].flags = flags;
  copies->copy[copies->count++].keep = keep;
}

/* An only block is its own neighbour, and nothing leaves its device. */
static void WrapAround(CofemLattice lattice, HaloKind kind)
{
  const LatticeBlock *b = &lattice->block;
  LatticeCopies       copies = {.cells = b->plane};

  for (int side = 0; side < 2; side++) {
    const PlaneList from = ListPlanes(b, kind, side, false), to = ListPlanes(b, kind, !side, true);

    for (int k = 0; k < to.count; k++)
      AddCopy(&copies, to.item[k].values, from.item[k].values, to.item[k].flags, to.item[k].keep);
  }
  EngineCall(&lattice->engine, lattice->copy, lattice->engine.device, &copies);
}

/* Between the block's arrays and the device's buffer. It gives the number of values of each side. */
static void Pack(CofemLattice lattice, HaloKind kind, bool receiving, size_t values[2])
{
  const LatticeBlock *b = &lattice->block;
  LatticeCopies       copies = {.cells = b->plane};

  for (int side = 0; side < 2; side++) {
    const PlaneList list = ListPlanes(b, kind, side, receiving);

    for (int k = 0; k < list.count; k++) {
      const size_t at = (size_t)copies.count * b->plane;

      if (receiving)
        AddCopy(&copies, list.item[k].values, lattice->halo.received + at, list.item[k].flags, list.item[k].keep);
      else AddCopy(&copies, lattice->halo.sent + at, list.item[k].values, NULL, 0);
    }
    values[side] = (size_t)list.count * b->plane;
  }
  EngineCall(&lattice->engine, lattice->copy, lattice->engine.device, &copies);
}

/* Queues a copy on the halo's own stream, behind the event `packed`, and marks its end with the event `copied`. */
static void CopyAside(CofemLattice lattice, bool down, size_t bytes)
{
  Engine      *engine = &lattice->engine;
  LatticeHalo *halo = &lattice->halo;

  EngineCall(engine, device->use_stream, engine->device, halo->stream);
  EngineCall(engine, device->follow_event, engine->device, halo->packed);
  if (down) EngineCall(engine, device->download, engine->device, halo->host_sent, halo->sent, bytes);
  else EngineCall(engine, device->upload, engine->device, halo->received, halo->host_received, bytes);
  EngineCall(engine, device->record_event, engine->device, halo->copied);
  EngineCall(engine, device->use_stream, engine->device, NULL);
  accounts.bus_bytes += (double)bytes;
}

/* A message's tag is the side of its sender that it leaves by. */
static PetscErrorCode Post(LatticeHalo *halo, const size_t values[2], float *sent, float *received)
{
  PetscFunctionBegin;
  for (int side = 0; side < 2; side++) {
    const size_t at = side * values[0];
    PetscMPIInt  count;

    PetscCall(PetscMPIIntCast((PetscInt)values[side], &count));
    PetscCallMPI(
        MPI_Irecv(received + at, count, MPI_FLOAT, halo->neighbour[side], !side, halo->ring, &halo->request[side]));
    PetscCallMPI(
        MPI_Isend(sent + at, count, MPI_FLOAT, halo->neighbour[side], side, halo->ring, &halo->request[2 + side]));
  }
  accounts.network_bytes += (double)((values[0] + values[1]) * sizeof(float));
  accounts.messages += 2;
  accounts.exchanges++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void StepPlanes(CofemLattice lattice, LatticeJob job, int32_t first, int32_t end)
{
  job.first = first;
  job.planes = end - first;
  if (job.planes > 0) LatticeRun(lattice, job);
}

/* The CPU posts its messages and then works on the interior. A GPU is given the interior first, and works on it while
 * the host copies and sends. */
PetscErrorCode HaloStep(CofemLattice lattice, LatticeJob job, HaloKind kind)
{
  Engine       *engine = &lattice->engine;
  LatticeHalo  *halo = &lattice->halo;
  const bool    on_gpu = TeamHasGpu(&engine->team);
  const int32_t planes = lattice->block.planes, depth = kind == AFTER_EVEN_WITH_TRACER ? LATTICE_GHOSTS : 1;
  const int32_t upper = PetscMax(depth, planes - depth);
  size_t        values[2];

  PetscFunctionBegin;
  if (halo->size == 1) {
    StepPlanes(lattice, job, 0, planes);
    WrapAround(lattice, kind);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  StepPlanes(lattice, job, 0, depth);
  StepPlanes(lattice, job, upper, planes);
  Pack(lattice, kind, false, values);
  const size_t bytes = (values[0] + values[1]) * sizeof(float);

  if (on_gpu) {
    EngineCall(engine, device->record_event, engine->device, halo->packed);
    CopyAside(lattice, true, bytes);
    StepPlanes(lattice, job, depth, upper);
    EngineCall(engine, device->wait_for_event, engine->device, halo->copied);
    PetscCall(Post(halo, values, halo->host_sent, halo->host_received));
  } else {
    PetscCall(Post(halo, values, halo->sent, halo->received));
    StepPlanes(lattice, job, depth, upper);
  }
  const double start = MPI_Wtime();

  PetscCallMPI(MPI_Waitall(4, halo->request, MPI_STATUSES_IGNORE));
  AccountWait(start);
  if (on_gpu) {
    CopyAside(lattice, false, bytes);
    EngineCall(engine, device->follow_event, engine->device, halo->copied);
  }
  Pack(lattice, kind, true, values);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HaloSetUp(CofemLattice lattice)
{
  Engine      *engine = &lattice->engine;
  LatticeHalo *halo = &lattice->halo;
  const size_t bytes = sizeof(float[2][HALO_MOST_PLANES]) * lattice->block.plane;
  PetscMPIInt  rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_split(lattice->comm, lattice->block.planes ? 0 : MPI_UNDEFINED, 0, &halo->ring));
  if (halo->ring == MPI_COMM_NULL) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_size(halo->ring, &halo->size));
  PetscCallMPI(MPI_Comm_rank(halo->ring, &rank));
  if (halo->size == 1) PetscFunctionReturn(PETSC_SUCCESS);
  halo->neighbour[0] = (rank + halo->size - 1) % halo->size;
  halo->neighbour[1] = (rank + 1) % halo->size;
  PetscCall(LatticeAllocate(lattice, bytes, 0, &halo->sent));
  PetscCall(LatticeAllocate(lattice, bytes, 0, &halo->received));
  if (!TeamHasGpu(&engine->team)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(EngineAllocateHost(engine, bytes, &halo->host_sent));
  PetscCall(EngineAllocateHost(engine, bytes, &halo->host_received));
  EngineCall(engine, device->create_stream, engine->device, &halo->stream);
  EngineCall(engine, device->create_event, engine->device, &halo->packed);
  EngineCall(engine, device->create_event, engine->device, &halo->copied);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After the device has closed. */
PetscErrorCode HaloRelease(CofemLattice lattice)
{
  PetscFunctionBegin;
  free(lattice->halo.host_sent);
  free(lattice->halo.host_received);
  if (lattice->halo.ring != MPI_COMM_NULL) PetscCallMPI(MPI_Comm_free(&lattice->halo.ring));
  PetscFunctionReturn(PETSC_SUCCESS);
}
