/* Users keep checkpoints, so a version that has been released must open for good.
 *
 * Version 1, in the machine's byte order, is a Header, the records of statistics.h, and what CofemLatticeSave writes.
 */
#include "wind/checkpoint.h"

#include "base/world.h"

#include <errno.h>

enum { VERSION = 1 };

typedef enum { PART_DOMAIN, PART_BUILDINGS, PART_INFLOW, PART_AIR, PART_SOURCES, PART_PROBES, PART_TIME, PARTS } Part;

static const char *const part_names[PARTS] = {"domain or wind direction", "buildings", "inflow or ground_roughness",
                                              "air or wall_roughness",    "sources",   "probes",
                                              "average_from or time step"};

static const char MAGIC[16] = "cofem wind\n";

typedef struct {
  char     magic[sizeof MAGIC];
  uint64_t version;
  double   average_from;
  uint64_t digest[PARTS]; /* of the case */
  uint64_t records;       /* the digest of the statistics */
  uint64_t own;           /* the digest of all the above */
} Header;

/* FNV-1a, from 0. Unlike PETSc's hashes, it cannot change with a library. */
static void DigestBytes(uint64_t *digest, const void *data, size_t bytes)
{
  for (size_t k = 0; k < bytes; k++) *digest = (*digest ^ ((const unsigned char *)data)[k]) * 0x100000001b3;
}

/* Rounded, since another machine's logarithm may differ in its last bit. */
static void DigestNumbers(uint64_t *digest, size_t count, const double *values)
{
  for (size_t k = 0; k < count; k++) DigestBytes(digest, &(float){(float)values[k] + 0.0F}, sizeof(float));
}

static void DigestPoint(uint64_t *digest, const WindCase *wind, const double x[3])
{
  const double *from = wind->domain.from.x;

  DigestNumbers(digest, 3, (double[]){x[0] - from[0], x[1] - from[1], x[2] - from[2]});
}

static Header HeaderOf(const Statistics *statistics)
{
  const WindCase          *wind = statistics->scene->wind;
  const CofemLatticeSetup *s = &statistics->scene->setup;
  Header                   header = {.version = VERSION, .average_from = s->average_from};
  uint64_t *const          digest = header.digest;

  memcpy(header.magic, MAGIC, sizeof MAGIC);
  DigestNumbers(&digest[PART_DOMAIN], 5, (double[]){s->cells[0], s->cells[1], s->cells[2], s->spacing, s->angle});
  DigestBytes(&digest[PART_BUILDINGS], s->column, s->columns * sizeof *s->column);
  for (int b = 0; b < s->bodies; b++)
    DigestNumbers(&digest[PART_BUILDINGS], 1, &(double){statistics->scene->town.building[b].entry});
  DigestNumbers(&digest[PART_INFLOW], s->cells[2], s->speed);
  DigestNumbers(&digest[PART_INFLOW], s->cells[2], s->energy);
  DigestNumbers(&digest[PART_INFLOW], 1, &s->roughness);
  DigestNumbers(&digest[PART_AIR], 4, (double[]){s->density, s->viscosity, s->diffusivity, s->wall_roughness});
  for (int q = 0; q < wind->sources; q++) {
    const SourceEntry *source = &wind->source[q];

    DigestPoint(&digest[PART_SOURCES], wind, source->from.x);
    DigestPoint(&digest[PART_SOURCES], wind, source->to.x);
    DigestNumbers(&digest[PART_SOURCES], 4,
                  (double[]){source->rate.value, source->puff.value, source->start.value, source->stop.value});
  }
  for (int p = 0; p < s->probes; p++) DigestPoint(&digest[PART_PROBES], wind, s->probe[p]);
  DigestNumbers(&digest[PART_TIME], 2, (double[]){s->average_from, s->time_step});
  DigestBytes(&header.records, statistics->probe, statistics->bytes);
  DigestBytes(&header.own, &header, offsetof(Header, own));
  return header;
}

static PetscErrorCode ShareWriteError(const ResultFile *file, int error)
{
  char message[2048] = "";

  if (error) snprintf(message, sizeof message, "cannot write %s: %s", file->path, strerror(error));
  return CofemErrorShare(PETSC_COMM_WORLD, PETSC_ERR_FILE_WRITE, message);
}

static PetscErrorCode WriteStream(const ResultFile *file, FILE *stream, CofemLattice lattice,
                                  const Statistics *statistics)
{
  const Header header = HeaderOf(statistics);
  const bool   failed =
      WorldRank() == 0 && (!stream || fwrite(&header, sizeof header, 1, stream) != 1 ||
                           fwrite(statistics->probe, 1, statistics->bytes, stream) != statistics->bytes);

  PetscFunctionBegin;
  PetscCall(ShareWriteError(file, failed ? errno : 0));
  PetscCall(CofemLatticeSave(lattice, stream));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckpointWrite(const ResultFile *file, CofemLattice lattice, const Statistics *statistics)
{
  FILE *stream = WorldRank() == 0 ? fopen(file->temporary, "wb") : NULL;

  PetscFunctionBegin;
  const PetscErrorCode error = WriteStream(file, stream, lattice, statistics);
  const int            closing = stream && fclose(stream) != 0 ? errno : 0;

  PetscCall(error);
  PetscCall(ShareWriteError(file, closing));
  PetscCall(ResultFileCommitNow(file));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadHeader(const char *path, FILE *stream, Header *header)
{
  const Place place = {path, 0};
  const int   error = WorldRank() == 0 && !stream ? errno : 0;
  const bool  whole = stream && fread(header, sizeof *header, 1, stream) == 1;
  uint64_t    own = 0;

  PetscFunctionBegin;
  PetscCall(RefuseIfAny(error, place, "cannot read the checkpoint: %s", strerror(error)));
  PetscCallMPI(MPI_Bcast(header, sizeof *header, MPI_BYTE, 0, PETSC_COMM_WORLD));
  REQUIRE(memcmp(header->magic, MAGIC, sizeof MAGIC) == 0, place, "this is not the checkpoint of a wind run");
  REQUIRE(header->version == VERSION, place, "the checkpoint has version %" PRIu64 ", and this cofem reads only %d",
          header->version, VERSION);
  PetscCall(RefuseIfAny(stream && !whole, place, "the checkpoint is cut short"));
  DigestBytes(&own, header, offsetof(Header, own));
  REQUIRE(own == header->own, place, "the checkpoint is damaged");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadStream(const char *path, FILE *stream, const Header *header, CofemLattice lattice,
                                 const Statistics *statistics)
{
  const Place  place = {path, 0};
  const Header expected = HeaderOf(statistics);
  uint64_t     records = 0;

  PetscFunctionBegin;
  for (Part part = 0; part < PARTS; part++)
    REQUIRE(header->digest[part] == expected.digest[part], place,
            "the checkpoint is of a case that differs in its %s; only the end, the slices and names may change",
            part_names[part]);
  PetscCall(RefuseIfAny(stream && fread(statistics->probe, 1, statistics->bytes, stream) != statistics->bytes, place,
                        "the checkpoint is cut short"));
  DigestBytes(&records, statistics->probe, statistics->bytes);
  PetscCall(RefuseIfAny(stream && records != header->records, place, "the checkpoint is damaged"));
  PetscCall(CofemLatticeLoad(lattice, stream));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without a lattice, it reads the header alone. */
static PetscErrorCode Read(const char *path, Header *header, CofemLattice lattice, const Statistics *statistics)
{
  FILE          *stream = WorldRank() == 0 ? fopen(path, "rb") : NULL;
  PetscErrorCode error = ReadHeader(path, stream, header);

  if (!error && lattice) error = ReadStream(path, stream, header, lattice, statistics);
  if (stream) fclose(stream);
  return error;
}

PetscErrorCode CheckpointReadAverageFrom(const char *path, double *average_from)
{
  Header header = {0};

  PetscFunctionBegin;
  PetscCall(Read(path, &header, NULL, NULL));
  *average_from = header.average_from;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckpointRead(const char *path, CofemLattice lattice, const Statistics *statistics)
{
  return Read(path, &(Header){0}, lattice, statistics);
}
