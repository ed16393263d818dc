/* One rank's share of a matrix or of a mesh's elements, in fp64 and in the rank's own numbering: its owned nodes first,
 * then its ghosts. The arrays lie in device memory. Both the set-up's jobs and the operators read them. */
#ifndef COFEM_ARRAYS_H
#define COFEM_ARRAYS_H

#include "device/device.h"

#include <stdbool.h>

enum { BACKEND_MAX_BLOCK = 8, BACKEND_MAX_NODES = 27, BACKEND_MAX_POINTS = 27 };

/* Compressed rows of dense blocks. The columns of a row are distinct, and in any order. */
typedef struct {
  int32_t        rows, columns, blocks; /* columns count the ghosts too */
  int            height, width;         /* of a block, at most BACKEND_MAX_BLOCK */
  const int32_t *start, *column;        /* [rows + 1], [blocks] */
  double        *value;                 /* [blocks][height][width] */
  /* The CPU back end can also read values in place, in another matrix. One of these two then replaces `value`. */
  const double *const *lent;   /* [rows] each block row, as PETSc's AIJ has it: scalar row after scalar row */
  const double *const *mirror; /* [blocks] each block's transpose */
} SparseRows;

/* What elements contribute to an operator, as a bilinear form in the test function v and the unknown u.
 *
 * With t the kind's table and G the element's geometry, the gradient of u at quadrature point q is
 * H(u)[c][j] = sum over a, i of u[a][c] t[q][a][i] G[q][i][j]. So G is the inverse of the Jacobian matrix times the
 * root of its determinant. Each form is summed over the points.
 *
 * Symmetric tensors are stored in Voigt order: xx, yy, zz, xy, yz, zx in 3D, and xx, yy, xy in 2D. */
typedef enum {
  /* H(v) : H(u) for one component, and H(v) : (H(u) + H(u)' + ratio trace(H(u)) I) for elasticity. G is multiplied by
   * the root of the conductivity or of mu. The one coefficient is the ratio lambda / mu, unused for one component. */
  LAW_ISOTROPIC,
  /* H(v) . D H(u) for one component, where D is a symmetric tensor. For elasticity e(v) . D e(u), where e is the strain
   * in Voigt order with engineering shears, such as H[0][1] + H[1][0], and the coefficients are the upper triangle of
   * D, row after row: 21 in 3D and 6 in 2D. D need not be definite. */
  LAW_ANISOTROPIC,
  /* For elasticity only: the anisotropic form plus H(v) : (H(u) S). The coefficients are those of D, and then the
   * initial stress S, a symmetric tensor. */
  LAW_PRESTRESSED,
  /* m v . u, where u at point q is the sum over a of u[a] t[q][a]. In the place of G stands the one value m, which is
   * the density times the Jacobian's determinant, of either sign. There are no coefficients. */
  LAW_MASS
} ElementLaw;

/* Elements that have the same shape, quadrature rule and law. An operator is the sum of any number of kinds. */
typedef struct {
  int  nodes, points;
  bool affine; /* one G, or one m, serves all points */
  /* [points][nodes][dimension] reference gradients of the shape functions, or for a mass [points][nodes] their values,
   * times the root of the point's weight. An affine stiffness with 10 nodes in 3D must have tet10's table with the
   * 4-point rule, whose point k is nearest to corner k. */
  const double *table;
  ElementLaw    law;
  bool          varying; /* each point has its own coefficients; only for the anisotropic and prestressed laws */
} ElementKind;

#define VOIGT_SIZE(dimension) ((dimension) * ((dimension) + 1) / 2)

/* The values of D, and all the coefficients that one element or one point has. */
#define TANGENT_VALUES(dimension, components)                                                                          \
  ((components) == 1 ? VOIGT_SIZE(dimension) : VOIGT_SIZE(VOIGT_SIZE(dimension)))
#define LAW_COEFFICIENTS(law, dimension, components)                                                                   \
  ((law) == LAW_ISOTROPIC ? 1                                                                                          \
   : (law) == LAW_MASS    ? 0                                                                                          \
                          : TANGENT_VALUES(dimension, components) + ((law) == LAW_PRESTRESSED) * VOIGT_SIZE(dimension))

/* An element's values are its geometry, [affine ? 1 : points][dimension][dimension] or for a mass [affine ? 1 :
 * points], and then its coefficients, [varying ? points : 1][LAW_COEFFICIENTS]. */
#define GEOMETRY_VALUES(kind, dimension)                                                                               \
  (((kind).affine ? 1 : (kind).points) * ((kind).law == LAW_MASS ? 1 : (dimension) * (dimension)))
#define ELEMENT_VALUES(kind, dimension, components)                                                                    \
  ((size_t)GEOMETRY_VALUES(kind, dimension) +                                                                          \
   (size_t)((kind).varying ? (kind).points : 1) * LAW_COEFFICIENTS((kind).law, dimension, components))

#define TABLE_ENTRIES(kind, dimension)                                                                                 \
  ((size_t)(kind).points * (kind).nodes * ((kind).law == LAW_MASS ? 1 : (dimension)))

/* The values of this many elements lie side by side, so that one of each fills a SIMD vector. */
enum { ELEMENT_TILE = 8 };

/* Elements of one kind. */
typedef struct {
  int32_t        count;
  const int32_t *node;  /* [count][nodes]; an element's nodes are distinct */
  const double  *tiles; /* [tiles][ELEMENT_VALUES][ELEMENT_TILE]; the last tile is whole, and ends in zeros */
  /* NULL, or for the CPU back end [tiles] where each tile is stored, so that equal ones can be stored once. */
  const int32_t *tile_of;
  bool           lasting; /* `node` outlives an operator of the CPU back end, which may then read it in place */
} ElementSet;

/* Where an element's first value is among the tiles. Its others follow `tile` apart. */
static inline size_t ElementPlace(const int32_t *tile_of, size_t tile, size_t values, size_t e)
{
  return (tile_of ? (size_t)tile_of[e / tile] : e / tile) * tile * values + e % tile;
}

#endif
