/* A lattice, of which each owner of a device has a block of whole planes. Inside, everything is in lattice units. */
#ifndef COFEM_LATTICE_OBJECT_H
#define COFEM_LATTICE_OBJECT_H

#include "solver/device/engine.h"

#include <cofem_lattice.h>

#define KARMAN 0.41
/* In cells. The collision damps shorter waves within a few of their lengths. */
#define SHORTEST_WAVE 8.0

enum {
  /* Intervals between two samples of the fields' means, and of the walls. In one, the air moves less than a cell. */
  MEAN_PERIOD = 2,
  LOAD_PERIOD = 4,
  BATCH = 16, /* intervals whose samples come to the host together */
  CORNERS = 8 /* cells around a point */
};

/* The cells around a point, with trilinear weights that add up to 1 over those of air. */
typedef struct {
  int32_t cell[CORNERS][3];
  double  weight[CORNERS];
  int32_t body; /* -1, unless all are solid */
} Stencil;

/* What a sampled cell adds to a probe. */
typedef struct {
  int32_t probe; /* the one after the last is the reference of the pressure */
  double  weight;
} SampledCell;

typedef struct {
  MPI_Comm      ring; /* the ranks that have planes; MPI_COMM_NULL on the others */
  PetscMPIInt   size, neighbour[2];
  float        *sent, *received;           /* on the device: the lower side's planes, then the upper's */
  float        *host_sent, *host_received; /* pinned */
  DeviceStream *stream;                    /* for the copies */
  DeviceEvent  *packed, *copied;
  MPI_Request   request[4];
} LatticeHalo;

struct CofemLatticeObject {
  MPI_Comm          comm;
  PetscMPIInt       rank;
  Engine            engine;
  char              backend[256];
  bool              tracer, set_up;
  int32_t          *first; /* [ranks + 1] each rank's first plane */
  LatticeBlock      block; /* it has no planes on a rank that only waits */
  LatticeHalo       halo;
  CofemLatticeSetup setup; /* with copies of the columns and the sources, and no other arrays */
  CofemLatticeInfo  info;
  double            speed; /* of one cell a step, in the caller's units */
  int64_t           first_averaged;

  int32_t *wall_start;                    /* [planes + 1] into the block's walls */
  int32_t *plane_walls;                   /* [ny] how many each plane of the lattice has */
  double (*area)[LATTICE_LOADS];          /* [bodies] the load of a uniform pressure of 1 */
  SampledCell *sampled;                   /* [block.points] */
  double      *probe_factor;              /* [probes] on the horizontal velocity */
  double       reference, mean_reference; /* the pressure that counts as 0: at present, and over the walls' samples */

  struct {
    float  *points, *host_points; /* [BATCH][points][LATTICE_VALUES] */
    double *loads, *host_loads;   /* [BATCH / LOAD_PERIOD][bodies][LATTICE_LOADS] */
    double *sums;                 /* over the ranks, of those loads and of the probes */
  } series;
  unsigned long long *host_alarm;

  struct {
    float            *values; /* on the device, for LATTICE_READ */
    char             *bytes;  /* pinned: the pieces of one plane */
    int32_t          *body;
    CofemLatticeCell *cell;
    CofemLatticeFace *face;
  } plane;
};

static inline void LatticeRun(CofemLattice lattice, LatticeJob job)
{
  EngineCall(&lattice->engine, lattice->run, lattice->engine.device, &lattice->block, &job);
}

/* Between the caller's axes and the lattice's. Points in the lattice are in cells from its corner. */
void LatticeTurnOut(const CofemLatticeSetup *setup, double vector[3]);
void LatticePointIn(const CofemLatticeSetup *setup, const double point[3], double inside[3]);

/* ---- lattice.c ---- */

/* Cleared device memory, of which the pointer at `memory` gets the place `offset` bytes in. */
PetscErrorCode LatticeAllocate(CofemLattice lattice, size_t bytes, size_t offset, void *memory);
/* A copy on the device. */
PetscErrorCode LatticeStore(CofemLattice lattice, size_t bytes, const void *host, const void *memory);
/* Copies to device memory, and waits. */
PetscErrorCode LatticeUpload(CofemLattice lattice, const void *memory, const void *host, size_t bytes);
/* The arrays of cells, and the tracer's work arrays. */
PetscErrorCode LatticeAllocateCells(CofemLattice lattice);

/* ---- bodies.c ---- */

/* The body of a cell of the lattice, or -1. */
int32_t BodyOfCell(const CofemLatticeSetup *setup, int32_t x, int32_t y, int32_t z);
/* Fills [nz][nx] with those of a plane, which may be beyond the periodic sides. */
void BodiesOfPlane(const CofemLatticeSetup *setup, int32_t y, int32_t *body);
/* Makes the flags and the lists of walls, and gives the air the velocity of its layer, from profile[nz]. Collective. */
PetscErrorCode BodiesSetUp(CofemLattice lattice, const double *profile);

/* ---- inflow.c ---- */

PetscErrorCode InflowSetUp(CofemLattice lattice, const CofemLatticeSetup *setup);
/* Computes the inlet's velocity at the start of this interval. */
void InflowPrepare(CofemLattice lattice, int64_t interval);

/* ---- points.c ---- */

/* Refuses sources and probes outside the air. */
PetscErrorCode PointsCheck(MPI_Comm comm, const CofemLatticeSetup *setup);
PetscErrorCode SourcesSetUp(CofemLattice lattice);
PetscErrorCode ProbesSetUp(CofemLattice lattice, const CofemLatticeSetup *setup);

/* ---- halo.c ---- */

/* The step after which ghosts are exchanged. */
typedef enum { AFTER_EVEN, AFTER_ODD, AFTER_EVEN_WITH_TRACER } HaloKind;

enum { HALO_MOST_PLANES = 19 }; /* of one side */

PetscErrorCode HaloSetUp(CofemLattice lattice);
PetscErrorCode HaloRelease(CofemLattice lattice);
/* Runs a step: first on the planes that the neighbours need, and on the others while those travel. */
PetscErrorCode HaloStep(CofemLattice lattice, LatticeJob job, HaloKind kind);

/* ---- planes.c ---- */

/* The part of a device's array that belongs to one plane. Its memory is known only where the plane is. */
typedef struct {
  const void *memory;
  size_t      bytes;
} Piece;

/* The pieces lie end to end in rank 0's plane.bytes. These bring them there, and back. */
PetscErrorCode PlaneFetch(CofemLattice lattice, int32_t y, int pieces, const Piece *piece);
PetscErrorCode PlaneSend(CofemLattice lattice, int32_t y, int pieces, const Piece *piece);
/* Plane y of one of the arrays of cells that begin at `first`. */
Piece PieceOfCells(CofemLattice lattice, int32_t y, const float *first, int array);
/* Of an array with these bytes for each row, or for each wall. */
Piece PieceOfRows(CofemLattice lattice, int32_t y, const void *array, size_t bytes);
Piece PieceOfWalls(CofemLattice lattice, int32_t y, const void *array, size_t bytes);
/* The size of plane.bytes. */
size_t PlaneMostBytes(CofemLattice lattice);

#endif
