/* Wind over rough ground and around bodies, with a tracer, by a large-eddy simulation on a lattice of cubes.
 *
 * The wind enters the lattice at its x = 0 and leaves at the other end. The sides are periodic, but the tracer leaves
 * through them. The ground is below, and a lid without friction above. Cells are counted along the lattice's axes; all
 * points and vectors are in the caller's, with z up, and in any consistent units. Pressures are relative to that of the
 * wind aloft, upstream of the bodies. Functions are collective unless marked local, and cofem.h's rules for errors
 * hold. */
#ifndef COFEM_LATTICE_H
#define COFEM_LATTICE_H

#include <cofem.h>

typedef struct CofemLatticeObject *CofemLattice;

/* The solid cells from (x, y, bottom) up to, but not with, (x, y, top). */
typedef struct {
  int32_t x, y, bottom, top, body;
} CofemLatticeColumn;

/* A line, or a point if its ends are equal. It gives `puff` at the time `start`, and then `rate` until `stop`. */
typedef struct {
  double from[3], to[3];
  double start, stop, rate, puff;
} CofemLatticeSource;

/* It must be the same on all ranks. */
typedef struct {
  int32_t cells[3];
  double  spacing;
  double  corner[3]; /* the lower corner of cell (0, 0, 0) */
  double  angle;     /* of the lattice's x axis, anticlockwise from the caller's, in radians */

  double density, viscosity,
      diffusivity;                  /* the viscosity is dynamic, and the diffusivity is the tracer's molecular one */
  double roughness, wall_roughness; /* lengths. With 0 the ground has no friction, and the bodies are smooth. */
  bool   laminar;                   /* no subgrid model, and no slip on the bodies, the ground and the lid */
  double time_step;                 /* 0 to have it chosen */
  double average_from;              /* the time from which means are taken */

  const double *speed,
      *energy; /* [cells[2]] the inflow's mean, and its turbulent kinetic energy or NULL, in each layer */

  int32_t bodies, sources, probes;
  size_t  columns;
  const CofemLatticeColumn
      *column; /* ascending by y, x and bottom; disjoint; not in the first or last two layers of x */
  const CofemLatticeSource *source;
  const double (*probe)[3];
} CofemLatticeSetup;

typedef struct {
  double        time_step, interval;    /* an interval is a few steps: one of the tracer, and one sample */
  int64_t       intervals;              /* that have been run */
  double        released, inside, left; /* the tracer's totals; the last two are summed from the cells */
  const char   *backend;
  CofemAccounts accounts; /* of all calls of CofemLatticeAdvance */
} CofemLatticeInfo;

/* The state at the end of an interval. */
typedef struct {
  double time;
  bool   averaged;          /* the interval counts in the means */
  const double (*probe)[5]; /* [probes] velocity, pressure and concentration */
  const double (*load)[6];  /* [bodies] force, and moment about `corner`; NULL in most intervals */
} CofemLatticeSample;

/* It is called on all ranks. */
typedef PetscErrorCode CofemLatticeMonitor(const CofemLatticeSample *sample, void *context);

typedef struct {
  int32_t body;                                         /* -1 for air; the values of a solid cell are 0 */
  float   mean_velocity[3], energy, mean_concentration; /* `energy` is that of the resolved turbulence */
  float   velocity[3], pressure, concentration;         /* at present */
} CofemLatticeCell;

/* A face between an air cell and a body, with the statistics of the pressure in that cell. */
typedef struct {
  int32_t x, z, body;
  int32_t side; /* of the air cell: 0 to 5 for +x, -x, +y, -y, +z and -z */
  float   mean, deviation, least, most;
} CofemLatticeFace;

typedef struct {
  const CofemLatticeCell *cell; /* [cells[2]][cells[0]] */
  size_t                  faces;
  const CofemLatticeFace *face;
} CofemLatticePlane;

/* Opens the devices of -cofem_backend, and deals the planes of constant y to them, by -cofem_weights or their speeds.
 * It refuses a lattice that they have no memory for, and allocates nothing large. */
COFEM_API PetscErrorCode CofemLatticeCreate(MPI_Comm comm, const int32_t cells[3], bool tracer, CofemLattice *lattice);
/* Once. The air starts with the inflow's mean. Nothing of `setup` is needed afterwards. */
COFEM_API PetscErrorCode CofemLatticeSetUp(CofemLattice lattice, const CofemLatticeSetup *setup);
COFEM_API PetscErrorCode CofemLatticeDestroy(CofemLattice *lattice);
/* Local. The body in which a part of the line lies so deep that no air is next to it, or -1. Such a source or probe
 * would be refused. */
COFEM_API PetscErrorCode CofemLatticeFindBody(const CofemLatticeSetup *setup, const double from[3], const double to[3],
                                              int32_t *body);

/* The results do not depend on how the intervals are divided among calls. `monitor` may be NULL. If the flow diverges,
 * the error is PETSC_ERR_NOT_CONVERGED, and its message says where. */
COFEM_API PetscErrorCode CofemLatticeAdvance(CofemLattice lattice, int64_t intervals, CofemLatticeMonitor *monitor,
                                             void *context);
/* Local. The tracer's totals are as of the last CofemLatticeSumTracer. */
COFEM_API PetscErrorCode CofemLatticeGetInfo(CofemLattice lattice, const CofemLatticeInfo **info);
COFEM_API PetscErrorCode CofemLatticeSumTracer(CofemLattice lattice);
/* Gives rank 0 a plane of constant y, which is valid until the next call, and the other ranks an empty one. */
COFEM_API PetscErrorCode CofemLatticeGetPlane(CofemLattice lattice, int32_t y, CofemLatticePlane *plane);

/* These write and read the whole state at the present place of rank 0's stream. It has a version and checksums, and
 * does not depend on the ranks or the back ends. The lattice that loads it must have been set up as the one that saved
 * it. */
COFEM_API PetscErrorCode CofemLatticeSave(CofemLattice lattice, FILE *stream);
COFEM_API PetscErrorCode CofemLatticeLoad(CofemLattice lattice, FILE *stream);

#endif
