/* The table of the lattice Boltzmann method: D3Q19 in fp32, streamed in place by the AA pattern, with a finite volume
 * tracer. Everything is in lattice units: a cell, a step and the density at rest are 1.
 *
 * A population is stored less its weight. Before an even step, array i has at each cell the population that arrives
 * there in direction i. An even step leaves the one that departs in direction i in the cell's own place of array i ^ 1.
 * An odd step reads and writes array i at the neighbour in direction i. Where that link is blocked it uses the even
 * step's place, which is halfway bounce-back. */
#ifndef COFEM_BACKEND_LATTICE_H
#define COFEM_BACKEND_LATTICE_H

#include "device/device.h"

#ifdef __cplusplus
#define LATTICE_INLINE inline __attribute__((always_inline))
#else
#define LATTICE_INLINE static inline __attribute__((always_inline))
#endif
#ifdef __CUDACC__
#define LATTICE_FUNCTION __host__ __device__ __forceinline__
#else
#define LATTICE_FUNCTION LATTICE_INLINE
#endif

/* ---- Directions ---- */

/* Directions 0 to 5 are +x, -x, +y, -y, +z and -z, and the next twelve are diagonals. The opposite of i is i ^ 1. */
enum { LATTICE_FACES = 6, LATTICE_LINKS = 18, LATTICE_REST = 18, LATTICE_POPULATIONS = 19 };

/* The direction with sign `sa` along axis a, and `sb` along axis b. */
LATTICE_FUNCTION int LatticeDiagonal(int a, int sa, int b, int sb)
{
  const int in_order = b == (a + 1) % 3;

  return LATTICE_FACES + 4 * (in_order ? a : b) + (sa == sb ? 0 : 2) + ((in_order ? sa : sb) < 0);
}

/* Component d of direction i. */
LATTICE_FUNCTION int LatticeVelocity(int i, int d)
{
  const int      first = LATTICE_FACES + 4 * d, second = LATTICE_FACES + 4 * ((d + 2) % 3);
  const uint32_t plus = 1U << 2 * d | 5U << first | 9U << second, minus = 2U << 2 * d | 10U << first | 6U << second;

  return (int)(plus >> i & 1) - (int)(minus >> i & 1);
}

LATTICE_FUNCTION float LatticeWeight(int i)
{
  return i == LATTICE_REST ? 1.0F / 3 : i < LATTICE_FACES ? 1.0F / 18 : 1.0F / 36;
}

/* ---- A cell's flags ---- */

/* Bit i of an air cell says that its link in direction i is blocked. A solid cell has LATTICE_SOLID alone. */
#define LATTICE_SOLID 0x40000000U
/* Only in the summary of a group: none of its cells is air. */
#define LATTICE_ALL_SOLID 0x80000000U

/* Says that the wall on this face exerts the wall function's stress along axis (face / 2 + 1 + k) % 3, in place of
 * bounce-back's. Both diagonals through the face along that axis are then blocked. */
LATTICE_FUNCTION uint32_t LatticeStressBit(int face, int k)
{
  return 1U << (LATTICE_LINKS + 2 * face + k);
}

/* ---- A block ---- */

enum {
  LATTICE_GROUP = 16, /* rows are padded with solid cells to whole groups */
  LATTICE_GHOSTS = 2, /* planes on each side */
  LATTICE_TRACER_STEPS = 6
};

/* Values that are read at a cell. */
enum { LATTICE_VELOCITY = 0, LATTICE_PRESSURE = 3, LATTICE_TRACER, LATTICE_VALUES };
/* The means of a cell. The first three are the velocity's. */
enum { LATTICE_MEAN_ENERGY = 3, LATTICE_MEAN_TRACER, LATTICE_MEANS };
/* The statistics of the pressure in a cell at a wall. */
enum { WALL_MEAN, WALL_VARIANCE, WALL_LEAST, WALL_MOST, WALL_STATISTICS };
/* A force and its moment about the lattice's corner. */
enum { LATTICE_LOADS = 6 };
/* The populations that enter at the outlet. */
enum { LATTICE_OUTLET_LINKS = 5 };

/* The tracer's work arrays. It is advanced a few planes at a time, so these are rings of planes. */
typedef enum {
  WORK_FLUX_Y, /* of air through a cell's upper face, in a step of the tracer */
  WORK_UP_Y,   /* the tracer that leaves a cell through its upper face */
  WORK_DOWN_Y,
  WORK_FLUX, /* as those three, along x or z */
  WORK_UP,
  WORK_DOWN,
  WORK_AIR,   /* the air in a cell after the sweeps so far */
  WORK_RATIO, /* the tracer over that */
  WORK_ARRAYS
} LatticeWork;

/* What the ground's eddies do in a layer of cells, as far as they are too small for the lattice. */
typedef struct {
  float drag;   /* the force on the air over the square of its horizontal speed */
  float mixing; /* the tracer's least eddy diffusivity over that speed */
  /* The ground flattens the eddies. These are the shares of the eddy diffusivity that act through the layer's faces. */
  float below, above;
} LatticeLayer;

/* A Fourier mode of the inflow's turbulence. Its angle is wavenumber * y - frequency * t + phase. */
typedef struct {
  double wavenumber, frequency, phase;
} LatticeMode;

/* What one source gives one cell. */
typedef struct {
  int32_t cell;
  double  start, stop, rate, puff; /* the puff comes all at the start */
} LatticeRelease;

/* An air cell beside a body. Of its blocked links, `links` has those that end on that body. */
typedef struct {
  int32_t  cell;
  uint32_t links;
} LatticeWall;

/* Whether component d of the momentum on link i acts on the wall's body. In a corner between two bodies, each takes the
 * component that is normal to it. */
LATTICE_FUNCTION int LatticeWallTakes(uint32_t flags, uint32_t links, int i, int d)
{
  const int c = LatticeVelocity(i, d), face = 2 * d + (c < 0);

  return c != 0 && (flags >> i & 1) && (links >> (flags >> face & 1 ? face : i) & 1);
}

/* Some planes of constant y. The wind enters at x = 0, and the ground is below z = 0. Cell (x, y, z) has the index
 * x + pitch * z + plane * y. All arrays are in device memory. Those of cells begin at plane -LATTICE_GHOSTS, and point
 * at plane 0. */
typedef struct {
  int32_t nx, nz, planes;
  int32_t pitch, plane, height; /* nx in whole groups; pitch * nz; nz in whole groups */
  int32_t first, ny;            /* plane 0 is plane `first` of the lattice's ny */
  size_t  stride;               /* between the arrays of populations, and between those of means */

  float          *population; /* [LATTICE_POPULATIONS] arrays of cells */
  const uint32_t *flags;      /* of cells */
  const uint32_t *summary;    /* the union of the flags of each group of cells, without the ghosts */
  float          *mean;       /* [LATTICE_MEANS] arrays of cells, the last only with a tracer */
  /* The largest key of a cell that has been found too fast, or 0; see LatticeJob's `stamp`. */
  unsigned long long *alarm;

  float               relaxation_time;        /* of the molecular viscosity */
  float               ground_drag, wall_drag; /* the wall stress over the square of the speed in the first cell */
  const float        *smagorinsky;            /* [pitch] the square of the subgrid model's length */
  const LatticeLayer *layer;                  /* [nz] */

  float *inflow;            /* [2][planes][3][height] the velocity at two times */
  float *outlet;            /* [planes][nz][LATTICE_OUTLET_LINKS] the populations that entered last */
  float  outlet_relaxation; /* the rate at which the outlet's density is drawn to 1 */

  int32_t            modes;
  const LatticeMode *mode;
  const float       *profile; /* [height] the mean speed */
  const float       *shape;   /* [modes][2][3][height] the factors of a mode's cosine and sine */
  float             *angle;   /* [planes][modes][2] cosine and sine */

  float  *tracer, *eddy_diffusivity; /* of cells; NULL without a tracer */
  float   diffusivity;               /* the molecular one */
  float   dispersion;                /* the eddy diffusivity over the strain rate */
  int32_t chunk;                     /* the most planes that are advanced at a time */
  float  *work[WORK_ARRAYS];         /* chunk + 2 planes along y and chunk otherwise, with a row before and after */
  double *left;                      /* [planes][nz] the tracer that has left the lattice from each row */
  int32_t releases;
  const LatticeRelease *release; /* ascending by cell */

  int32_t        points;
  const int32_t *point; /* cells that are sampled */

  int32_t            patches, bodies;
  const LatticeWall *wall;
  float             *wall_pressure; /* [walls][WALL_STATISTICS] */
  const int32_t     *patch_start;   /* [patches + 1] into `wall`. A patch is a few walls of one body. */
  double            *patch_load;    /* [patches][LATTICE_LOADS] */
  const int32_t     *body_start;    /* [bodies + 1] into `body_patch` */
  const int32_t     *body_patch;
} LatticeBlock;

/* ---- Jobs ---- */

typedef enum {
  /* These work on the job's planes. */
  LATTICE_STEP,    /* the outlet, streaming with collision, and the inlet */
  LATTICE_FLUXES,  /* after an even step: the air's flux along `axis` */
  LATTICE_OUTFLOW, /* the tracer that leaves each cell along `axis` */
  LATTICE_GATHER,  /* moves that. The sweeps are along y, x and z, in this order. */
  LATTICE_INFLOW,  /* the inlet's velocity from the angles, into inflow[slot], with the turbulence times `weight` */
  LATTICE_ANGLES,  /* at `time` */
  LATTICE_DRAIN,   /* after the sweeps: counts the tracer that has left by the sides, and lets it out at the outlet */
  LATTICE_READ,    /* before an even step: the values of all cells, into `result` as [planes][LATTICE_VALUES][plane] */
  /* These work on the whole block. All but the first are for before an even step. */
  LATTICE_RELEASE, /* adds what the sources give from `time` up to `until` */
  LATTICE_SAMPLE,  /* the points' values, into `result` as [points][LATTICE_VALUES] */
  LATTICE_PATCHES, /* the patches' loads; and the walls' statistics, in which this sample has the share `weight` */
  LATTICE_BODIES,  /* the sums of those loads, into `result` as doubles: [bodies][LATTICE_LOADS] */
  LATTICE_KERNELS
} LatticeKernel;

typedef struct {
  LatticeKernel kernel;
  int32_t       first, planes;
  int           axis;
  int   slot; /* of the inflow. After a step it is inflow[slot], moved by the share `blend` towards the other. */
  float blend;
  float weight; /* of an even step in the means, or 0 */
  int   odd;
  /* If not 0, an even step stores the eddy diffusivity, and raises the alarm for cells that are too fast, with the key
   * stamp << 32 | cell. */
  uint32_t stamp;
  double   time, until;
  void    *result;
} LatticeJob;

/* Copies planes that do not overlap. Where `flags` is given, a cell that has any of the bits `keep` is left alone. */
enum { LATTICE_MOST_COPIES = 40 };

typedef struct {
  int32_t count, cells;
  struct {
    float          *to;
    const float    *from;
    const uint32_t *flags;
    uint32_t        keep;
  } copy[LATTICE_MOST_COPIES];
} LatticeCopies;

typedef struct LatticeTable {
  const char *(*run)(Device *device, const LatticeBlock *block, const LatticeJob *job);
  const char *(*copy)(Device *device, const LatticeCopies *copies);
} LatticeTable;

#endif
