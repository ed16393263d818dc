/* The table of operators, which a cycle applies.
 *
 * A vector holds a few components per node, node by node: the rows that the device owns, then its ghosts.
 *
 * An operator is made of parts, one from each rank that shares the device. It is first created from their patterns, and
 * then filled with their values, at once or piece by piece, and as often as they change. The back end renumbers, lays
 * out and rounds them. The parts' arrays may be released as soon as a call has returned. */
#ifndef COFEM_OPERATORS_H
#define COFEM_OPERATORS_H

#include "backend/arrays.h"

/* Operators and inverse diagonals are "stored" values; vectors and all arithmetic are "real" values. */
typedef enum {
  PRECISION_SINGLE, /* stored float, real float */
  PRECISION_MIXED,  /* stored float, real double */
  PRECISION_DOUBLE  /* stored double, real double */
} Precision;

typedef struct Operator Operator;

/* A rank's node i is the device's node first + i if i is below `owned`, and ghost[i - owned] otherwise. */
typedef struct {
  int32_t        owned, first;
  const int32_t *ghost; /* in device memory */
} NodeMap;

typedef struct {
  SparseRows rows;
  NodeMap    columns;
} MatrixPart;

/* A matrix whose rows are those of its parts in turn. */
typedef struct {
  Precision precision;
  int32_t   rows, columns; /* in blocks, ghost columns included */
  int32_t   owned_columns; /* the columns from here on are ghosts */
  int       height, width; /* of a block */
  bool      interpolation; /* the parts have 1 x 1 blocks, each of which stands for that value times the identity */
  bool      symmetric;     /* in the owned columns, so that the blocks left of the diagonal need not be kept */
  int       parts;
  const MatrixPart *part; /* on the host; only their patterns are read */
} MatrixArrays;

/* The values of some rows of a part, which has the same pattern as at the operator's creation. */
typedef struct {
  int        index;      /* of the part */
  MatrixPart part;       /* `value` points at the first block of row `first` */
  int32_t    first, end; /* among the part's rows */
  double     scale;      /* multiplies the values before they are rounded */
} MatrixPiece;

/* Several parts may have an element. It counts in the part that owns its lowest node, by the device's numbers. */
typedef struct {
  ElementSet set;
  NodeMap    nodes;
} ElementPart;

/* Every element that touches a row is here, so rows are complete; what falls on ghosts is dropped. */
typedef struct {
  Precision          precision;
  int32_t            rows, columns; /* owned nodes, and those with the ghosts */
  int                dimension;     /* 2 or 3 */
  int                components;    /* 1, or the dimension */
  int                kinds, parts;
  const ElementKind *kind; /* [kinds] on the host, with their tables */
  const ElementPart *part; /* [parts][kinds] on the host; their tiles are not read */
  /* The most vectors that can share one pass over the elements; 0 means 1. Each takes memory for partial sums. */
  int vectors;
} ElementArrays;

/* The values of some elements of one kind in one part. The scale multiplies the operator, before any value is rounded:
 * the isotropic law's G by its root, so it must be positive there; a mass's m; and the other laws' coefficients. */
typedef struct {
  int            index, kind; /* of the part, and of the kind */
  int32_t        first, end;  /* among the part's elements; the first starts a tile */
  const double  *tiles;       /* from that tile on */
  double         scale;
  const int32_t *tile_of; /* as in an ElementSet, from that tile on */
} ElementPiece;

/* The sizes of a matrix, or of one kind of elements, that is yet to be created. */
typedef struct {
  double      rows, ghosts, items; /* owned nodes (of a kind, those that it touches), ghosts, and blocks or elements */
  int         height, width;       /* of a block, or the components twice */
  int         interpolation;
  ElementKind kind; /* all zero for a matrix; its table is not read */
  int         dimension;
  int         vectors; /* as in ElementArrays */
} OperatorSizes;

/* y = cy y + cx x + cr inverse (b - A x) on the owned rows. A term with a zero factor is not read. */
typedef struct {
  void       *y;       /* overlaps none of the others */
  const void *x;       /* cx is zero unless A is square */
  const void *b;       /* NULL for zero */
  const void *inverse; /* stored, one square column-major block per row; NULL for the identity */
  double      cy, cx, cr;
  /* The update is done for this many vectors; 0 means 1. Successive vectors of y, x and b start their strides apart,
   * which count real values. */
  int    vectors;
  size_t y_stride, x_stride, b_stride;
} Update;

/* Such an update leaves y as it is wherever A has an empty row, so a back end may skip those rows. */
static inline bool UpdateOnlyAdds(const Update *update)
{
  return update->cy == 1 && update->cx == 0 && !update->b;
}

/* An application is APPLY_WHOLE, or APPLY_INTERIOR and later APPLY_REST with the same update. Only the latter reads
 * the ghosts of x, so they may arrive in between. */
typedef enum { APPLY_INTERIOR = 1, APPLY_REST = 2, APPLY_WHOLE = 3 } ApplyPart;

/* Calls of apply, update and pack can be recorded. */
typedef struct OperatorTable {
  /* The bytes that it would take to create and fill these operators, beside their parts' own arrays, and to allocate
   * `bytes`, with a margin. NULL if memory is the host's. */
  const char *(*estimate_memory)(Device *device, Precision precision, int count, const OperatorSizes *sizes,
                                 double bytes, double *needed);

  const char *(*create_matrix)(Device *device, const MatrixArrays *arrays, Operator **op);
  const char *(*create_elements)(Device *device, const ElementArrays *arrays, Operator **op);
  /* To fill an operator, pass all the pieces of each part, in ascending order. Recordings stay valid. */
  const char *(*fill_matrix)(Device *device, Operator *op, const MatrixPiece *piece);
  const char *(*fill_elements)(Device *device, Operator *op, const ElementPiece *piece);
  /* Work that was submitted before may still use the operator, but recordings of it must not be replayed. */
  const char *(*destroy)(Device *device, Operator *op);

  const char *(*apply)(Device *device, Operator *op, ApplyPart part, const Update *update);
  /* The update with A = 0, on `rows` nodes of `size` components. */
  const char *(*update)(Device *device, Precision precision, int32_t rows, int size, const Update *update);
  /* The dot product of `count` real values, summed in fp64. It waits for the device, so it is only for the set-up. */
  const char *(*dot)(Device *device, Precision precision, size_t count, const void *x, const void *y, double *result);
  /* packed[k] = x[node[k]] for `count` nodes of `size` components, all in device memory. */
  const char *(*pack)(Device *device, Precision precision, int32_t count, int size, const int32_t *node, const void *x,
                      void *packed);
} OperatorTable;

#endif
