/* What the CPU back end's table shares with its kernels, which are compiled for each instruction set and precision. */
#ifndef COFEM_CPU_H
#define COFEM_CPU_H

#include "backend/backend.h"

#include <stdbool.h>

/* Kernels load whole SIMD vectors, so every allocation can be read this many bytes past its end. */
enum { CPU_PADDING = 64 };

/* Rows are applied in runs of this length, those that need no ghost first. */
enum { CPU_RUN = 64 };

static inline int32_t CpuRunEnd(int32_t rows, int32_t first)
{
  return rows - first < CPU_RUN ? rows : first + CPU_RUN;
}

/* The groups of four that hold this many values. */
static inline int CpuQuads(int values)
{
  return (values + 3) / 4;
}

/* Compressed rows of blocks. */
typedef struct {
  int32_t *start, *column;
  void    *value; /* stored */
} CpuRows;

typedef uint16_t NarrowColumn __attribute__((may_alias));

typedef enum {
  SLICE_WIDE,       /* int32_t columns */
  SLICE_NARROW,     /* a NarrowColumn each, counted from the slice's least */
  SLICE_CONSECUTIVE /* each step has consecutive columns, as on a grid, and keeps only the first, as an int32_t */
} SliceColumns;

/* As many scalar rows as there are lanes, padded with zeros to one length. A step has one entry of each. */
typedef struct {
  size_t       value, column; /* where it starts in the matrix's arrays */
  int32_t      steps, least;
  SliceColumns columns;
} CpuSlice;

typedef enum {
  CPU_ROWS,      /* `rows` has everything */
  CPU_SYMMETRIC, /* `rows` has half the diagonal and the owned columns right of it, and `ghosts` the others */
  CPU_SLICES     /* `rows` has no starts, and its arrays are by slice, step and lane */
} CpuFormat;

typedef struct {
  int32_t first, end;
} CpuRange;

typedef struct {
  int32_t   count; /* of rows */
  int       height, width, interpolation;
  int32_t   runs, interior_runs;
  int32_t  *run; /* [runs] first rows: ascending for the runs that need no ghost, and then for the others */
  CpuFormat format;
  CpuRows   rows, ghosts;
  void     *sum;   /* of a symmetric matrix: real [count][height, in whole quads], zero between applications */
  CpuSlice *slice; /* [runs][CPU_RUN / lanes] */
  uint8_t  *order; /* [runs][CPU_RUN] which row of its run a lane has */
  bool     *mixed; /* [runs] whether a run's rows have been reordered */
  /* If most rows are empty, ranges of at most CPU_RUN rows that cover the others; otherwise NULL. Those that need no
   * ghost come first. An update that only adds to y visits these alone. */
  CpuRange *occupied;
  int32_t   occupied_ranges, interior_ranges;
} CpuMatrix;

/* Elements are applied in batches of one per lane, and their values lie in tiles: [ELEMENT_VALUES][elements]. A tile is
 * a batch, but in fp64 it has ELEMENT_TILE elements whatever the instruction set. Spare lanes have zeros. */

/* The rows of an element operator are finished in runs of this length, while their sums are still in cache. */
enum { CPU_ELEMENT_RUN = 16 };

/* Which kernel applies a set. Straight tet10 and bricks have faster arithmetic than their tables. */
typedef enum {
  CPU_BY_TABLE,
  CPU_SCALAR_BOX,
  CPU_ISOTROPIC_TET10,
  CPU_ANISOTROPIC_TET10,
  CPU_BRICK,
  CPU_MASS
} CpuArithmetic;

typedef struct {
  int32_t       count;
  ElementKind   kind;                    /* as WithReferenceMass gives it, but without its table */
  int           values, geometry_values; /* of an element */
  CpuArithmetic arithmetic;
  void         *table; /* real */
  /* [batches][nodes][lanes], but [batches][lanes][nodes] for CPU_SCALAR_BOX. That may be the mesh's own array, so the
   * last batch, which is padded, may lie apart. */
  const int32_t *node, *last_nodes;
  const void    *tiles;    /* stored */
  int32_t       *tile_of;  /* as in an ElementSet */
  int32_t        distinct; /* tiles that have been filled */
} CpuSet;

static inline const int32_t *CpuBatchNodes(const CpuSet *set, int lanes, int32_t batch)
{
  return set->count - batch * lanes < lanes ? set->last_nodes : set->node + (size_t)batch * lanes * set->kind.nodes;
}

/* One batch of elements, and the runs of rows that are complete after it. */
typedef struct {
  int32_t set, batch;
  int32_t runs; /* how many are complete, counting those of earlier steps */
} CpuStep;

typedef struct {
  int32_t  rows, columns;
  int      dimension, components;
  CpuSet  *set;
  int32_t  steps, interior_steps; /* those that need no ghost come first */
  CpuStep *step;                  /* [-1] to [steps + CPU_LOOKAHEAD), of which the outer ones have no work */
  int32_t *run;                   /* first rows, in the order of finishing; last those in no element */
  void    *sum;                   /* real [columns][CpuSumWidth(components)], zero between applications */
} CpuElements;

/* A step prefetches for the one that is this far ahead. */
enum { CPU_LOOKAHEAD = 2 };

/* Three components are padded to four, so that adding to one node never touches the next. */
static inline int CpuSumWidth(int components)
{
  return components == 3 ? 4 : components;
}

typedef struct {
  int lanes;
  void (*apply_matrix)(const CpuMatrix *matrix, ApplyPart part, const Update *update);
  void (*apply_elements)(const CpuElements *elements, ApplyPart part, const Update *update);
  void (*update)(int32_t rows, int size, const Update *update);
  double (*dot)(size_t count, const void *x, const void *y);
  int (*is_brick)(const ElementKind *kind);
} CpuKernels;

struct Device {
  const CpuKernels *const *kernels;   /* by Precision */
  struct CpuBlock         *memory;    /* every allocation, for close */
  Operator                *operators; /* likewise */
};

struct Operator {
  const CpuKernels *kernels;
  size_t            stored, real; /* bytes */
  struct CpuBlock  *memory;       /* its own allocations */
  Operator         *next;         /* of the device */
  CpuMatrix        *matrix;       /* NULL for elements */
  int32_t          *first_row;    /* [parts] */
  CpuElements      *elements;     /* NULL for a matrix */
  /* [kinds][parts][the part's elements] each element's place in its set, or -1 if it counts in another part. An only
   * part has NULL, since its elements keep their order. */
  int32_t **places;
  int       parts;
};

/* The pattern of all parts together, by the device's numbers. */
typedef struct {
  int32_t        rows, columns, owned_columns;
  const int32_t *start, *column;
} CpuPattern;

static inline int32_t MapNode(NodeMap map, int32_t node)
{
  return node < map.owned ? map.first + node : map.ghost[node - map.owned];
}

#define TRY(call)                                                                                                      \
  do {                                                                                                                 \
    const char *message = (call);                                                                                      \
    if (message) return message;                                                                                       \
  } while (0)

#define ALLOCATE(op, count, array) CpuAllocate(op, (size_t)(count) * sizeof **(array), (void **)(array))

static inline bool AnyGhost(const int32_t *column, size_t count, int32_t owned)
{
  bool ghost = false;

  for (size_t k = 0; k < count; k++) ghost |= column[k] >= owned;
  return ghost;
}

/* Memory that lives as long as the operator. CpuAllocate fills it with zeros. */
const char *CpuAllocate(Operator *op, size_t bytes, void **memory);
const char *CpuAllocateUnwritten(Operator *op, size_t bytes, void **memory);
/* Gives the whole huge pages within a part of it back to the system. Their contents become undefined. */
void CpuReturnPages(void *memory, size_t bytes);

/* These lay out a new operator, of which only the precision is set, and fill it with values. */
const char *CpuLayOutMatrix(const MatrixArrays *arrays, Operator *op);
const char *CpuFillMatrix(Device *device, Operator *op, const MatrixPiece *piece);
const char *CpuLayOutElements(const ElementArrays *arrays, bool borrowed, Operator *op);
const char *CpuFillElements(Device *device, Operator *op, const ElementPiece *piece);
/* In cpu_slices.c. CpuLayOutSlices leaves the format as it is if padding would double the matrix. */
const char *CpuLayOutSlices(const CpuPattern *a, Operator *op);
void        CpuFillSlices(const Operator *op, const MatrixPiece *piece, const SparseRows *rows);

/* An operator in fp64 of one part that needs no filling: it reads the part's tiles, which must outlive it. */
const char *CpuBorrowElements(Device *device, const ElementArrays *arrays, Operator **op);

/* In cpu_dense.c */
extern const DenseTable cpu_dense_table;
/* In lattice/cpu_table.c */
extern const LatticeTable cpu_lattice_table;
/* In cpu_setup/table.c */
extern const SetUpTable cpu_setup_table;

#endif
