/* A lattice's state in a stream. Users keep these, so a version that has been released must load for good.
 *
 * Version 1, in the machine's byte order, is a Header and then each plane of constant y. Each is followed by its
 * checksum. A plane has these arrays, in lattice units and as they are before an even step:
 *   floats [19][nz][nx]     the populations less their weights, in the order of backend/lattice.h
 *   floats [4 or 5][nz][nx] the means of the velocity, the turbulent energy and, if there is one, the tracer
 *   floats [0 or 1][nz][nx] the tracer
 *   doubles [nz]            the tracer that has left from each row
 *   floats [nz][5]          the populations that last entered at the outlet
 *   floats [walls][4]       the walls' statistics, ascending by body, z and x */
#include "lattice/lattice.h"

#include <errno.h>

enum { VERSION = 1, MOST_PIECES = LATTICE_POPULATIONS + LATTICE_MEANS + 4 };

typedef struct {
  char    name[8];
  int32_t version, cells[3];
  int64_t tracer, walls, first_averaged, intervals;
  double  time_step, reference, mean_reference;
} Header;

typedef struct {
  FILE *stream;
  bool  writing;
  char  fault[256]; /* rank 0's first */
} Transfer;

/* FNV-1a over words of 32 bits. */
static uint64_t Checksum(const void *data, size_t bytes)
{
  uint64_t sum = 0xcbf29ce484222325;

  for (size_t at = 0; at < bytes; at += sizeof(uint32_t)) {
    uint32_t word;

    memcpy(&word, (const char *)data + at, sizeof word);
    sum = (sum ^ word) * 0x100000001b3;
  }
  return sum;
}

/* Writes or reads some bytes and their checksum. */
static void TransferRecord(Transfer *t, void *data, size_t bytes)
{
  uint64_t sum = t->writing ? Checksum(data, bytes) : 0;

  if (t->writing) {
    if (fwrite(data, bytes, 1, t->stream) != 1 || fwrite(&sum, sizeof sum, 1, t->stream) != 1)
      (void)snprintf(t->fault, sizeof t->fault, "cannot write the checkpoint: %s", strerror(errno));
  } else if (fread(data, bytes, 1, t->stream) != 1 || fread(&sum, sizeof sum, 1, t->stream) != 1)
    (void)snprintf(t->fault, sizeof t->fault, "the checkpoint is cut short");
  else if (sum != Checksum(data, bytes)) (void)snprintf(t->fault, sizeof t->fault, "the checkpoint is damaged");
}

static PetscErrorCode ShareFault(CofemLattice lattice, const Transfer *t)
{
  return CofemErrorShare(lattice->comm, t->writing ? PETSC_ERR_FILE_WRITE : PETSC_ERR_USER_INPUT, t->fault);
}

static Header HeaderOf(CofemLattice lattice)
{
  const LatticeBlock *b = &lattice->block;
  Header              header = {"lattice",
                                VERSION,
                                {b->nx, b->ny, b->nz},
                                lattice->tracer,
                                0,
                                lattice->first_averaged,
                                lattice->info.intervals,
                                lattice->info.time_step,
                                lattice->reference,
                                lattice->mean_reference};

  for (int32_t y = 0; y < b->ny; y++) header.walls += lattice->plane_walls[y];
  return header;
}

/* The first `*of_cells` pieces are planes of cells. */
static int ListPieces(CofemLattice lattice, int32_t y, Piece piece[MOST_PIECES], int *of_cells)
{
  const LatticeBlock *b = &lattice->block;
  int                 count = 0;

  for (int i = 0; i < LATTICE_POPULATIONS; i++) piece[count++] = PieceOfCells(lattice, y, b->population, i);
  for (int m = 0; m < LATTICE_MEAN_TRACER + lattice->tracer; m++) piece[count++] = PieceOfCells(lattice, y, b->mean, m);
  if (lattice->tracer) piece[count++] = PieceOfCells(lattice, y, b->tracer, 0);
  *of_cells = count;
  piece[count++] = PieceOfRows(lattice, y, b->left, sizeof *b->left);
  piece[count++] = PieceOfRows(lattice, y, b->outlet, sizeof(float[LATTICE_OUTLET_LINKS]));
  piece[count++] = PieceOfWalls(lattice, y, b->wall_pressure, sizeof(float[WALL_STATISTICS]));
  return count;
}

/* The rows' padding stays out of the stream. */
static void TransferPlane(CofemLattice lattice, Transfer *t, int pieces, const Piece *piece, int of_cells)
{
  const LatticeBlock *b = &lattice->block;
  const size_t        rows = (size_t)of_cells * b->nz, used = b->nx * sizeof(float), padded = b->pitch * sizeof(float);
  char *const         bytes = lattice->plane.bytes;
  size_t              rest = 0;

  for (int k = of_cells; k < pieces; k++) rest += piece[k].bytes;
  for (size_t row = 0; t->writing && row <= rows; row++)
    memmove(bytes + row * used, bytes + row * padded, row < rows ? used : rest);
  TransferRecord(t, bytes, rows * used + rest);
  for (size_t row = rows + 1; !t->writing && row-- > 0;) {
    memmove(bytes + row * padded, bytes + row * used, row < rows ? used : rest);
    if (row < rows) memset(bytes + row * padded + used, 0, padded - used);
  }
}

static PetscErrorCode TransferPlanes(CofemLattice lattice, Transfer *t)
{
  PetscFunctionBegin;
  for (int32_t y = 0; y < lattice->block.ny; y++) {
    Piece     piece[MOST_PIECES];
    int       of_cells;
    const int pieces = ListPieces(lattice, y, piece, &of_cells);

    if (t->writing) PetscCall(PlaneFetch(lattice, y, pieces, piece));
    if (lattice->rank == 0) TransferPlane(lattice, t, pieces, piece, of_cells);
    PetscCall(ShareFault(lattice, t));
    if (!t->writing) PetscCall(PlaneSend(lattice, y, pieces, piece));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemLatticeSave(CofemLattice lattice, FILE *stream)
{
  Transfer t = {.stream = stream, .writing = true};

  PetscFunctionBegin;
  PetscCheck(lattice->set_up, lattice->comm, PETSC_ERR_ORDER, "the lattice is not set up");
  Header header = HeaderOf(lattice);

  if (lattice->rank == 0) TransferRecord(&t, &header, sizeof header);
  PetscCall(ShareFault(lattice, &t));
  PetscCall(TransferPlanes(lattice, &t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemLatticeLoad(CofemLattice lattice, FILE *stream)
{
  Transfer t = {.stream = stream};
  Header   header = {0};

  PetscFunctionBegin;
  PetscCheck(lattice->set_up, lattice->comm, PETSC_ERR_ORDER, "the lattice is not set up");
  const Header own = HeaderOf(lattice);

  if (lattice->rank == 0) TransferRecord(&t, &header, sizeof header);
  PetscCallMPI(MPI_Bcast(&header, sizeof header, MPI_BYTE, 0, lattice->comm));
  PetscCheck(memcmp(header.name, own.name, sizeof own.name) != 0 || header.version == VERSION, lattice->comm,
             PETSC_ERR_USER_INPUT, "the checkpoint's lattice has version %d, and this cofem reads only %d",
             header.version, VERSION);
  PetscCall(ShareFault(lattice, &t));
  PetscCheck(memcmp(&header, &own, offsetof(Header, intervals)) == 0 && header.intervals >= 0 &&
                 fabs(header.time_step - own.time_step) <= 1e-9 * own.time_step,
             lattice->comm, PETSC_ERR_USER_INPUT, "the checkpoint is of a lattice that was set up otherwise");
  lattice->set_up = false; /* until the whole state has come */
  PetscCall(TransferPlanes(lattice, &t));
  lattice->set_up = true;
  lattice->info.intervals = header.intervals;
  lattice->reference = header.reference;
  lattice->mean_reference = header.mean_reference;
  if (lattice->block.planes) InflowPrepare(lattice, header.intervals);
  PetscFunctionReturn(PETSC_SUCCESS);
}
