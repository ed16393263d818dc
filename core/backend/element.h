/* The arithmetic of elements, for all back ends. arrays.h defines the laws and their values.
 *
 * A `Lane` holds one value of each element in hand: a SIMD vector on the CPU and a scalar on a GPU. C defines `Lane`
 * and its scalar `Real` before including this; in CUDA they are template parameters. Callers pass `dimension` and
 * `components` as constants, so that the loops unroll and the small arrays stay in registers. */
#ifndef COFEM_ELEMENT_H
#define COFEM_ELEMENT_H

#include "backend/arrays.h"
#include "backend/unrolled.h"

#ifdef __cplusplus
#define ELEMENT_FUNCTION                                                                                               \
  template <typename Lane, typename Real = Lane>                                                                       \
  __device__ __forceinline__
#else
#define ELEMENT_FUNCTION static inline __attribute__((always_inline))
#endif

/* The most that any law has at one point. */
enum { MAX_COEFFICIENTS = LAW_COEFFICIENTS(LAW_PRESTRESSED, 3, 3) };

/* The place of a symmetric tensor's entry (i, j) in Voigt order. */
#define VOIGT_INDEX(dimension, i, j) ((i) == (j) ? (i) : (i) + (j) == 1 ? (dimension) : 7 - (i) - (j))
/* The place of entry (r, s) of a symmetric n x n matrix whose upper triangle is stored row after row. */
#define TRIANGLE_INDEX(n, r, s) ((r) < (s) ? (r) * (2 * (n)-1 - (r)) / 2 + (s) : (s) * (2 * (n)-1 - (s)) / 2 + (r))

/* g[c][i] = sum over the nodes of u[a][c] table[a][i], where u's values are `stride` apart. With a mass's table and a
 * dimension of 1, this is the value at the point. */
ELEMENT_FUNCTION void PointGradient(int dimension, int components, int nodes, const Real *table, const Lane *u,
                                    int stride, Lane g[3][3])
{
  FOR_EACH (c, components)
    FOR_EACH (i, dimension) g[c][i] = u[c * stride] * table[i];
  for (int a = 1; a < nodes; a++)
    FOR_EACH (c, components)
      FOR_EACH (i, dimension) g[c][i] += u[(a * components + c) * stride] * table[a * dimension + i];
}

/* h = g G, the gradient along x, y and z. */
ELEMENT_FUNCTION void PhysicalGradient(int dimension, int components, const Lane *geometry, Lane g[3][3], Lane h[3][3])
{
  FOR_EACH (c, components)
    FOR_EACH (j, dimension) {
      h[c][j] = g[c][0] * geometry[j];
      FOR_EACH (i, dimension - 1) h[c][j] += g[c][i + 1] * geometry[(i + 1) * dimension + j];
    }
}

/* g = flux G', which the test functions' reference gradients multiply. */
ELEMENT_FUNCTION void ReferenceFlux(int dimension, int components, const Lane *geometry, Lane flux[3][3], Lane g[3][3])
{
  FOR_EACH (c, components)
    FOR_EACH (i, dimension) {
      g[c][i] = flux[c][0] * geometry[i * dimension];
      FOR_EACH (j, dimension - 1) g[c][i] += flux[c][j + 1] * geometry[i * dimension + j + 1];
    }
}

/* Replaces a reference gradient by the reference flux or stress of the isotropic law. */
ELEMENT_FUNCTION void IsotropicFlux(int dimension, int components, const Lane *geometry, Lane ratio, Lane g[3][3])
{
  Lane h[3][3];

  PhysicalGradient(dimension, components, geometry, g, h);
  if (components > 1) {
    Lane pressure = h[0][0];
    FOR_EACH (c, dimension - 1) pressure += h[c + 1][c + 1];
    pressure *= ratio;
    FOR_EACH (c, dimension) {
      h[c][c] = h[c][c] * (Real)2 + pressure;
      FOR_EACH (j, dimension)
        if (j < c) h[c][j] = h[j][c] = h[c][j] + h[j][c];
    }
  }
  ReferenceFlux(dimension, components, geometry, h, g);
}

/* The stress D e of a displacement gradient h. */
ELEMENT_FUNCTION void AnisotropicStress(int dimension, const Lane *tangent, Lane h[3][3], Lane stress[3][3])
{
  const int size = VOIGT_SIZE(dimension);
  Lane      strain[6], voigt[6];

  FOR_EACH (i, dimension) {
    strain[i] = h[i][i];
    FOR_EACH (j, dimension)
      if (j < i) strain[VOIGT_INDEX(dimension, i, j)] = h[i][j] + h[j][i];
  }
  FOR_EACH (r, size) {
    voigt[r] = tangent[r] * strain[0];
    FOR_EACH (s, size - 1) voigt[r] += tangent[TRIANGLE_INDEX(size, r, s + 1)] * strain[s + 1];
  }
  FOR_EACH (i, dimension)
    FOR_EACH (j, dimension) stress[i][j] = voigt[VOIGT_INDEX(dimension, i, j)];
}

/* Replaces a reference gradient by the reference flux or stress of the anisotropic or the prestressed law. */
ELEMENT_FUNCTION void AnisotropicFlux(int dimension, int components, bool prestressed, const Lane *geometry,
                                      const Lane *coefficient, Lane g[3][3])
{
  Lane h[3][3], flux[3][3];

  PhysicalGradient(dimension, components, geometry, g, h);
  if (components == 1) {
    FOR_EACH (j, dimension) {
      flux[0][j] = h[0][0] * coefficient[VOIGT_INDEX(dimension, 0, j)];
      FOR_EACH (i, dimension - 1) flux[0][j] += h[0][i + 1] * coefficient[VOIGT_INDEX(dimension, i + 1, j)];
    }
  } else {
    const Lane *initial_stress = coefficient + TANGENT_VALUES(dimension, components);

    AnisotropicStress(dimension, coefficient, h, flux);
    if (prestressed)
      FOR_EACH (c, components)
        FOR_EACH (j, dimension)
          FOR_EACH (i, dimension) flux[c][j] += h[c][i] * initial_stress[VOIGT_INDEX(dimension, i, j)];
  }
  ReferenceFlux(dimension, components, geometry, flux, g);
}

/* The force on one node: the sum over the points of flux[q][c][i] table[q][i]. The fluxes are `stride` apart, and the
 * table starts at this node's entry for the first point. */
ELEMENT_FUNCTION void NodeForce(int dimension, int components, int nodes, int points, const Real *table,
                                const Lane *flux, int stride, Lane force[3])
{
  Lane part[3][3]; /* a sum for each direction keeps the chains of additions short */

  FOR_EACH (c, components)
    FOR_EACH (i, dimension) part[c][i] = flux[(c * dimension + i) * stride] * table[i];
  for (int q = 1; q < points; q++)
    FOR_EACH (c, components)
      FOR_EACH (i, dimension)
        part[c][i] += flux[((q * components + c) * dimension + i) * stride] * table[q * nodes * dimension + i];
  FOR_EACH (c, components) {
    force[c] = part[c][0];
    FOR_EACH (i, dimension - 1) force[c] += part[c][i + 1];
  }
}

/* The block in node a's row and node b's column of an element's matrix follows from outer[i][j], the sum of component i
 * of a's gradient times component j of b's, over points that have the same coefficients. This function gives that block
 * for the isotropic law. */
ELEMENT_FUNCTION void IsotropicBlock(int dimension, int components, Lane ratio, Lane outer[3][3], Lane block[3][3])
{
  Lane trace = outer[0][0];

  FOR_EACH (i, dimension - 1) trace += outer[i + 1][i + 1];
  if (components == 1) {
    block[0][0] = trace;
    return;
  }
  FOR_EACH (c, components) {
    FOR_EACH (d, components) block[c][d] = outer[d][c] + ratio * outer[c][d];
    block[c][c] += trace;
  }
}

/* Adds the anisotropic or the prestressed law's block. The coefficients are `stride` apart. */
ELEMENT_FUNCTION void AddAnisotropicBlock(int dimension, int components, bool prestressed, const Lane *coefficient,
                                          int stride, Lane outer[3][3], Lane block[3][3])
{
  if (components > 1) {
    FOR_EACH (c, components)
      FOR_EACH (d, components)
        FOR_EACH (i, dimension)
          FOR_EACH (j, dimension) {
            const int r = VOIGT_INDEX(dimension, c, i), s = VOIGT_INDEX(dimension, d, j);

            block[c][d] += outer[i][j] * coefficient[TRIANGLE_INDEX(VOIGT_SIZE(dimension), r, s) * stride];
          }
    if (!prestressed) return;
    coefficient += TANGENT_VALUES(dimension, components) * stride;
  }
  /* An initial stress acts on each component as a conductivity does on one. */
  Lane sum = outer[0][0] * coefficient[0];
  FOR_EACH (i, dimension)
    FOR_EACH (j, dimension)
      if (i + j > 0) sum += outer[i][j] * coefficient[VOIGT_INDEX(dimension, i, j) * stride];
  FOR_EACH (c, components) block[c][c] += sum;
}

/* A straight tet10 needs no table. Along barycentric coordinate w, its derivative at a point is a multiple of
 *
 *   (the node between w and v) + share (the sum of the three edge nodes at w) - (corner w) / 4,
 *
 * where v is the corner that is nearest to the point, and corner w is the node between w and itself. The share is 0 at
 * the corner itself, and TET10_RULE_SHARE at the point of the 4-point rule.
 *
 * With the same coefficients at all points there is a cheaper way than that rule. The gradient is linear, so the
 * integral is exact with its values at the corners and the linear element's mass matrix, (1 + identity) / 120. That
 * matrix turns the unknown's share into 1, and the test function's stays 0. The isotropic law goes this way. */
#define TET10_RULE_SHARE 0.30901699437494742410 /* (root of 5, less 1) / 4 */
#define TET10_WEIGHT (16. / 120)                /* of a point, times the square of the multiple; either way */

/* The node of a tet10 between two different corners. */
#define TET10_EDGE(v, w) ((v) == 3 || (w) == 3 ? 4 + (v) + (w) : (v) + (w) == 1 ? 4 : 8 - (v) - (w))

/* Component c of the reference gradients: at the rule's points and times TET10_WEIGHT, or the cheaper way without that
 * factor. */
ELEMENT_FUNCTION void Tet10Gradients(bool by_rule, int c, Lane u[10][3], Lane g[4][3][3])
{
  const Real weight = (Real)(by_rule ? TET10_WEIGHT : 1), share = (Real)(by_rule ? TET10_WEIGHT * TET10_RULE_SHARE : 1);
  Lane       common[4];

  FOR_EACH (w, 4) {
    Lane edges = u[TET10_EDGE((w + 1) % 4, w)][c];

    FOR_EACH (k, 2) edges += u[TET10_EDGE((w + 2 + k) % 4, w)][c];
    common[w] = edges * share - u[w][c] * (weight / 4);
  }
  FOR_EACH (v, 4) {
    Lane slope[4];

    FOR_EACH (w, 4) slope[w] = common[w] + u[w == v ? v : TET10_EDGE(v, w)][c] * weight;
    FOR_EACH (i, 3) g[v][c][i] = slope[i + 1] - slope[0];
  }
}

/* Component c of the nodal forces, from the reference fluxes at the rule's points or at the corners. */
ELEMENT_FUNCTION void Tet10Forces(bool by_rule, int c, Lane g[4][3][3], Lane u[10][3])
{
  Lane slope[4][4], total[4];

  FOR_EACH (v, 4) {
    slope[v][0] = -(g[v][c][0] + g[v][c][1] + g[v][c][2]);
    FOR_EACH (i, 3) slope[v][i + 1] = g[v][c][i];
  }
  FOR_EACH (w, 4) {
    total[w] = (slope[0][w] + slope[1][w]) + (slope[2][w] + slope[3][w]);
    u[w][c] = slope[w][w] - total[w] * (Real)0.25;
    FOR_EACH (v, 4)
      if (v < w) {
        u[TET10_EDGE(v, w)][c] = slope[v][w] + slope[w][v];
        if (by_rule) u[TET10_EDGE(v, w)][c] += (total[v] + total[w]) * (Real)TET10_RULE_SHARE;
      }
  }
}

/* Replaces the nodal values of a straight, isotropic tet10 by its nodal forces. */
ELEMENT_FUNCTION void IsotropicTet10(int components, const Lane *geometry, Lane ratio, Lane u[10][3])
{
  Lane g[4][3][3], scaled[9];

  FOR_EACH (k, 9) scaled[k] = geometry[k] * (Real)0.36514837167011074230; /* the root of TET10_WEIGHT */
  FOR_EACH (c, components) Tet10Gradients(false, c, u, g);
  FOR_EACH (v, 4) IsotropicFlux(3, components, scaled, ratio, g[v]);
  FOR_EACH (c, components) Tet10Forces(false, c, g, u);
}

#endif
