/* The CPU kernels for matrix-free elements, one element per lane. */
#include "backend/kernels/bricks.h"

#if STORED_BYTES == 8
#define TILE ELEMENT_TILE
#else
#define TILE LANES
#endif

/* For arithmetic that is long beside a call. Its copies would slow the compiler, and take registers from other laws. */
#if __has_attribute(noclone)
#define OUT_OF_LINE static __attribute__((noinline, noclone))
#else
#define OUT_OF_LINE static __attribute__((noinline))
#endif

typedef Real AliasedQuad __attribute__((vector_size(4 * REAL_BYTES), may_alias));
typedef Real UnalignedLane __attribute__((vector_size(LANES * REAL_BYTES), aligned(REAL_BYTES), may_alias));

typedef struct {
  const CpuSet  *set;
  const int32_t *node;
  const Stored  *value; /* TILE apart */
} Batch;

INLINE Batch BatchOfStep(const CpuElements *elements, const CpuStep *step)
{
  const CpuSet *set = &elements->set[step->set];
  const size_t  first = (size_t)step->batch * LANES;

  return (Batch){set, CpuBatchNodes(set, LANES, step->batch),
                 (const Stored *)set->tiles + ElementPlace(set->tile_of, TILE, (size_t)set->values, first)};
}

/* One core keeps enough loads in flight only if prefetches are spread between its arithmetic. */
INLINE void Prefetch(const void *memory, size_t bytes)
{
  for (size_t done = 0; done < bytes; done += 64) __builtin_prefetch((const char *)memory + done, 0, 2);
}

/* Three components come as one quad per element and are transposed, which is faster than three gathers. */
INLINE void Gather(int components, const int32_t *node, const Real *x, Lane *u)
{
  if (components == 3) {
    Lane v[4];
    FOR_EACH (j, 4) {
      Quad quad[LANES / 4];
      FOR_EACH (g, LANES / 4) quad[g] = LoadQuad(x + 3 * (size_t)node[4 * g + j]);
      v[j] = JOIN_QUADS(quad);
    }
    TransposeQuads(v);
    FOR_EACH (c, 3) u[c] = v[c];
    return;
  }
  FOR_EACH (c, components) {
    Lane v = {0};
    FOR_EACH (l, LANES) v[l] = x[components * (size_t)node[l] + c];
    u[c] = v;
  }
}

/* Turns a node's forces into one run of values for each element, which the scatter then reads from memory. That leaves
 * the vector units free. Quads come in the order that transposing gives. */
INLINE void Unzip(int components, const Lane *force, Lane *unzipped)
{
  FOR_EACH (c, components) unzipped[c] = force[c];
  if (components < 3) return;
  unzipped[3] = force[2]; /* the padding is never read */
  TransposeQuads(unzipped);
}

INLINE void ScatterAdd(int components, int nodes, const int32_t *node, Lane (*unzipped)[4], Real *sum)
{
  enum { GROUP = LANES < 8 ? LANES : 8 };

  for (int a = 0; a < nodes; a++, node += LANES) {
    const AliasedQuad *quad = (const AliasedQuad *)unzipped[a];

    Prefetch(node + 2 * nodes * LANES, 1);
    FOR_EACH (g, LANES / GROUP) {
      Real *to[GROUP];

      FOR_EACH (k, GROUP) to[k] = sum + LoadAhead(node + g * GROUP + k) * CpuSumWidth(components);
      FOR_EACH (k, GROUP) {
        const int l = g * GROUP + k;

        if (components == 3) *(Quad *)to[k] += quad[l % 4 * (LANES / 4) + l / 4];
        else
          FOR_EACH (c, components) to[k][c] += ((const Real *)unzipped[a])[c * LANES + l];
      }
    }
  }
}

INLINE void IsotropicTet10Batch(int components, Batch batch, const Real *x, Lane (*unzipped)[4])
{
  Lane u[10][3], geometry[10];

  for (int a = 0; a < 10; a++) {
    Prefetch(batch.value + (20 + a) * TILE, 1);
    Gather(components, batch.node + a * LANES, x, u[a]);
  }
  FOR_EACH (k, 10) geometry[k] = LoadStoredLane(batch.value + k * TILE);
  IsotropicTet10(components, geometry, geometry[9], u);
  FOR_EACH (a, 10) Unzip(components, u[a], unzipped[a]);
}

/* Replaces the reference gradient at point q by the reference flux, and prefetches the same point of the next tile. */
INLINE void ApplyIsotropicLaw(int dimension, int components, Batch batch, int q, Lane g[3][3])
{
  const int     size = dimension * dimension;
  const Stored *stored = batch.value + (batch.set->kind.affine ? 0 : q * size * TILE);
  Lane          geometry[9];

  if (q == 0 || !batch.set->kind.affine) Prefetch(stored + batch.set->values * TILE, sizeof *stored * size * TILE);
  FOR_EACH (k, size) geometry[k] = LoadStoredLane(stored + k * TILE);
  IsotropicFlux(dimension, components, geometry, LoadStoredLane(batch.value + batch.set->geometry_values * TILE), g);
}

/* The gradients or fluxes of all points. Those of point q and component c start at q * next_point + c * next_component.
 */
typedef struct {
  Lane *value;
  int   next_point, next_component;
} PointValues;

/* The loop of ApplyAnisotropicLaw. Each point prefetches its share of the set's next tile. */
INLINE void AnisotropicPoints(int dimension, int components, const Batch *batch, PointValues flux)
{
  const ElementKind kind = batch->set->kind;
  const bool        prestressed = components > 1 && kind.law == LAW_PRESTRESSED;
  const int         size = dimension * dimension, tangent = TANGENT_VALUES(dimension, components);
  const int         share = (batch->set->values + kind.points - 1) / kind.points;
  const Stored     *geometries = batch->value, *coefficients = batch->value + batch->set->geometry_values * TILE;
  const Stored     *ahead = batch->value + batch->set->values * TILE;

  for (int q = 0; q < kind.points; q++, flux.value += flux.next_point, ahead += share * TILE) {
    Lane g[3][3], geometry[9], coefficient[MAX_COEFFICIENTS];

    Prefetch(ahead, sizeof *ahead * share * TILE);
    FOR_EACH (k, size) geometry[k] = LoadStoredLane(geometries + k * TILE);
    FOR_EACH (k, tangent) coefficient[k] = LoadStoredLane(coefficients + k * TILE);
    FOR_EACH (k, VOIGT_SIZE(dimension))
      coefficient[tangent + k] = prestressed ? LoadStoredLane(coefficients + (tangent + k) * TILE) : (Lane){0};
    FOR_EACH (c, components)
      FOR_EACH (i, dimension) g[c][i] = flux.value[c * flux.next_component + i];
    AnisotropicFlux(dimension, components, prestressed, geometry, coefficient, g);
    FOR_EACH (c, components)
      FOR_EACH (i, dimension) flux.value[c * flux.next_component + i] = g[c][i];
    if (!kind.affine) geometries += size * TILE;
    if (kind.varying) coefficients += (tangent + prestressed * VOIGT_SIZE(dimension)) * TILE;
  }
}

/* Replaces reference gradients by reference fluxes. One copy serves all shapes of elements. */
OUT_OF_LINE void ApplyAnisotropicLaw(int dimension, int components, Batch batch, PointValues flux)
{
  if (components == 3) AnisotropicPoints(3, 3, &batch, flux);
  else if (components == 2) AnisotropicPoints(2, 2, &batch, flux);
  else if (dimension == 3) AnisotropicPoints(3, 1, &batch, flux);
  else AnisotropicPoints(2, 1, &batch, flux);
}

OUT_OF_LINE void ApplyAnisotropicTet10(int components, Batch batch, Lane u[10][3])
{
  Lane g[4][3][3];

  for (int c = 0; c < components; c++) Tet10Gradients(true, c, u, g);
  ApplyAnisotropicLaw(3, components, batch, (PointValues){(Lane *)g, 9, 3});
  for (int c = 0; c < components; c++) Tet10Forces(true, c, g, u);
}

/* Replaces a mass's nodal values by its nodal forces. */
INLINE void MassForces(int components, int nodes, bool affine, Batch batch, Lane (*u)[3])
{
  const int   points = batch.set->kind.points;
  const Real *table = batch.set->table;
  Lane        nodal[BACKEND_MAX_NODES * 3], weighted[BACKEND_MAX_POINTS * 3];

  Prefetch(batch.value + batch.set->values * TILE, sizeof(Stored) * batch.set->values * TILE);
  for (int a = 0; a < nodes; a++)
    FOR_EACH (c, components) nodal[a * components + c] = u[a][c];
  for (int q = 0; q < points; q++) {
    const Lane m = LoadStoredLane(batch.value + (affine ? 0 : q * TILE));
    Lane      *to = affine ? u[q] : weighted + q * components; /* an affine table is the reference mass matrix */
    Lane       value[3][3];

    PointGradient(1, components, nodes, table + q * nodes, nodal, 1, value);
    FOR_EACH (c, components) to[c] = value[c][0] * m;
  }
  for (int a = 0; a < nodes && !affine; a++) NodeForce(1, components, nodes, points, table + a, weighted, 1, u[a]);
}

OUT_OF_LINE void ApplyMass(int components, Batch batch, Lane (*u)[3])
{
  const int  nodes = batch.set->kind.nodes;
  const bool affine = batch.set->kind.affine;

  if (components == 3 && nodes == 10 && affine) MassForces(3, 10, true, batch, u);
  else if (components == 1 && nodes == 10 && affine) MassForces(1, 10, true, batch, u);
  else if (components == 3) MassForces(3, nodes, affine, batch, u);
  else if (components == 2) MassForces(2, nodes, affine, batch, u);
  else MassForces(1, nodes, affine, batch, u);
}

/* A mass, or straight tet10 that are not isotropic. */
INLINE void OutOfLineBatch(int components, Batch batch, const Real *x, Lane (*unzipped)[4])
{
  const int nodes = batch.set->kind.nodes;
  Lane      u[BACKEND_MAX_NODES][3];

  for (int a = 0; a < nodes; a++) Gather(components, batch.node + a * LANES, x, u[a]);
  if (batch.set->arithmetic == CPU_MASS) ApplyMass(components, batch, u);
  else ApplyAnisotropicTet10(components, batch, u);
  for (int a = 0; a < nodes; a++) Unzip(components, u[a], unzipped[a]);
}

INLINE void BrickBatch(int components, Batch batch, const Real *x, Lane (*unzipped)[4])
{
  const int nodes = batch.set->kind.nodes, points = batch.set->kind.points;
  Lane      u[3][BACKEND_MAX_NODES], flux[3][BACKEND_MAX_POINTS][3], v[3];

  for (int a = 0; a < nodes; a++) {
    Gather(components, batch.node + a * LANES, x, v);
    FOR_EACH (c, components) u[c][a] = v[c];
  }
  FOR_EACH (c, components) NAMED(BrickGradients)(nodes, u[c], flux[c]);
  if (batch.set->kind.law != LAW_ISOTROPIC)
    ApplyAnisotropicLaw(3, components, batch, (PointValues){(Lane *)flux, 3, 3 * BACKEND_MAX_POINTS});
  else
    for (int q = 0; q < points; q++) {
      Lane g[3][3];

      FOR_EACH (c, components)
        FOR_EACH (i, 3) g[c][i] = flux[c][q][i];
      ApplyIsotropicLaw(3, components, batch, q, g);
      FOR_EACH (c, components)
        FOR_EACH (i, 3) flux[c][q][i] = g[c][i];
    }
  FOR_EACH (c, components) NAMED(BrickForces)(nodes, flux[c], u[c]);
  for (int a = 0; a < nodes; a++) {
    FOR_EACH (c, components) v[c] = u[c][a];
    Unzip(components, v, unzipped[a]);
  }
}

/* A brick's corner on a lattice whose x runs fastest. */
INLINE int LatticePlace(int corner)
{
  return corner ^ (corner >> 1 & 1);
}

/* Takes values at the corners of a lattice to their sums and differences along each direction, or does the transpose.
 */
INLINE void Butterflies(bool transposed, Lane v[8])
{
  FOR_EACH (i, 3)
    FOR_EACH (k, 8) {
      if (k >> i & 1) continue;
      const Lane low = v[k], high = v[k + (1 << i)];

      v[k] = transposed ? low - high : low + high;
      v[k + (1 << i)] = transposed ? low + high : high - low;
    }
}

/* An isotropic scalar in a parallelepiped needs no quadrature. About the cell's centre, the field's linear, bilinear
 * and trilinear terms do no work on each other. */
INLINE void AddScalarBoxes(Batch batch, const Real *x, Real *sum)
{
  Lane v[8], f[8] = {0}, geometry[9], metric[3][3];

  Prefetch(batch.value + 2 * batch.set->values * TILE, sizeof(Stored) * 9 * TILE);
  FOR_EACH (k, 9) geometry[k] = LoadStoredLane(batch.value + k * TILE);
  FOR_EACH (i, 3)
    FOR_EACH (j, i + 1)
      metric[i][j] = metric[j][i] = geometry[3 * i] * geometry[3 * j] + geometry[3 * i + 1] * geometry[3 * j + 1] +
                                    geometry[3 * i + 2] * geometry[3 * j + 2];
  FOR_EACH (a, 8) {
    Lane value = {0};

    FOR_EACH (l, LANES) value[l] = x[batch.node[8 * l + a]];
    v[LatticePlace(a)] = value;
  }
  FOR_EACH (k, 8) v[7 - k] -= v[0]; /* so that a constant leaves no rounding */
  Butterflies(false, v);
  FOR_EACH (i, 3) {
    const int j = (i + 1) % 3, k = (i + 2) % 3;

    f[1 << i] = (metric[i][0] * v[1] + metric[i][1] * v[2] + metric[i][2] * v[4]) * (Real)(1. / 16);
    f[7 - (1 << i)] = ((metric[j][j] + metric[k][k]) * v[7 - (1 << i)] + metric[i][j] * v[7 - (1 << j)] +
                       metric[i][k] * v[7 - (1 << k)]) *
                      (Real)(1. / 48);
  }
  f[7] = (metric[0][0] + metric[1][1] + metric[2][2]) * v[7] * (Real)(1. / 144);
  Butterflies(true, f);
  Prefetch(batch.node + 4 * 8 * LANES, 8 * LANES * sizeof *batch.node);
  for (int l = 0; l < LANES; l++) {
    Real *to[8], old[8];

    FOR_EACH (a, 8) to[a] = sum + LoadAhead(batch.node + 8 * l + a);
    FOR_EACH (a, 8) old[a] = *to[a] + ((const Real *)f)[LatticePlace(a) * LANES + l];
    FOR_EACH (a, 8) *to[a] = old[a];
  }
}

INLINE void TableBatch(int dimension, int components, Batch batch, const Real *x, Lane (*unzipped)[4])
{
  const int   nodes = batch.set->kind.nodes, points = batch.set->kind.points;
  const bool  isotropic = batch.set->kind.law == LAW_ISOTROPIC;
  const Real *table = batch.set->table;
  Lane        u[BACKEND_MAX_NODES * 3], flux[BACKEND_MAX_POINTS * 9];

  for (int a = 0; a < nodes; a++) Gather(components, batch.node + a * LANES, x, u + a * components);
  for (int q = 0; q < points; q++) {
    Lane g[3][3];

    PointGradient(dimension, components, nodes, table + q * nodes * dimension, u, 1, g);
    if (isotropic) ApplyIsotropicLaw(dimension, components, batch, q, g);
    FOR_EACH (c, components)
      FOR_EACH (i, dimension) flux[(q * components + c) * dimension + i] = g[c][i];
  }
  if (!isotropic)
    ApplyAnisotropicLaw(dimension, components, batch, (PointValues){flux, components * dimension, dimension});
  for (int a = 0; a < nodes; a++) {
    Lane force[3];

    NodeForce(dimension, components, nodes, points, table + a * dimension, flux, 1, force);
    Unzip(components, force, unzipped[a]);
  }
}

INLINE void AddBatch(int dimension, int components, Batch batch, const Real *x, Real *sum)
{
  const CpuArithmetic arithmetic = batch.set->arithmetic;
  Lane                unzipped[BACKEND_MAX_NODES][4];

  if (dimension == 3 && arithmetic == CPU_ISOTROPIC_TET10) IsotropicTet10Batch(components, batch, x, unzipped);
  else if (dimension == 3 && arithmetic == CPU_BRICK) BrickBatch(components, batch, x, unzipped);
  else if (arithmetic == CPU_BY_TABLE) TableBatch(dimension, components, batch, x, unzipped);
  else OutOfLineBatch(components, batch, x, unzipped);
  ScatterAdd(components, batch.set->kind.nodes, batch.node, unzipped, sum);
}

INLINE void PrefetchRun(int components, const Update *update, size_t first)
{
  const size_t at = first * components, count = (size_t)CPU_ELEMENT_RUN * components;

  Prefetch((const Real *)update->y + at, count * sizeof(Real));
  if (update->b) Prefetch((const Real *)update->b + at, count * sizeof(Real));
  if (update->inverse) Prefetch((const Stored *)update->inverse + at * components, count * components * sizeof(Stored));
}

/* UpdateRows for a whole run of one or three components, in whole vectors. */
INLINE void UpdateRun(int components, const Update *update, size_t first, const Real *sum)
{
  const size_t  at = first * components;
  const Real   *b = update->b, *x = update->x;
  const Stored *inverse = update->inverse;
  const Real    cy = (Real)update->cy, cx = (Real)update->cx, cr = (Real)update->cr;
  Real          z[3 * CPU_ELEMENT_RUN + 1], *y = update->y;

  for (int i = 0; components == 3 && i < CPU_ELEMENT_RUN; i++) {
    Quad r = b ? LoadQuad(b + at + 3 * i) - LoadQuad(sum + 4 * i) : -LoadQuad(sum + 4 * i);

    if (inverse) {
      const Stored *block = inverse + 3 * at + 9 * i;
      r = LoadStoredQuad(block) * r[0] + LoadStoredQuad(block + 3) * r[1] + LoadStoredQuad(block + 6) * r[2];
    }
    memcpy(z + 3 * i, &r, sizeof r);
  }
  for (size_t k = 0; k < (size_t)components * CPU_ELEMENT_RUN; k += LANES) {
    Lane v = components == 3 ? *(const UnalignedLane *)(z + k) : -*(const UnalignedLane *)(sum + k);

    if (components == 1 && b) v += *(const UnalignedLane *)(b + at + k);
    if (components == 1 && inverse) v *= LoadStoredLane(inverse + at + k);
    v *= cr;
    if (cx != 0) v += *(const UnalignedLane *)(x + at + k) * cx;
    if (cy != 0) v += *(const UnalignedLane *)(y + at + k) * cy;
    *(UnalignedLane *)(y + at + k) = v;
  }
}

INLINE void FinishRun(int components, const CpuElements *elements, const Update *update, size_t first)
{
  const int    width = CpuSumWidth(components);
  const size_t left = (size_t)elements->rows - first;
  Real        *sum = (Real *)elements->sum + first * width;

  if (left >= CPU_ELEMENT_RUN && components != 2) UpdateRun(components, update, first, sum);
  else NAMED(UpdateRows)(update, components, first, left < CPU_ELEMENT_RUN ? left : CPU_ELEMENT_RUN, sum, width);
  if (left < CPU_ELEMENT_RUN) memset(sum, 0, left * width * sizeof *sum);
  else
    FOR_EACH (k, CPU_ELEMENT_RUN * width / LANES) ((UnalignedLane *)sum)[k] = (Lane){0};
}

INLINE void Apply(int dimension, int components, const CpuElements *elements, ApplyPart part, const Update *update)
{
  const CpuStep *begin = elements->step + (part & APPLY_INTERIOR ? 0 : elements->interior_steps);
  const CpuStep *end = elements->step + (part & APPLY_REST ? elements->steps : elements->interior_steps);
  const size_t   width = (size_t)CpuSumWidth(components), rows = (size_t)elements->rows;
  Real          *sum = elements->sum;

  for (const CpuStep *step = begin; step < end; step++) {
    const Batch batch = BatchOfStep(elements, step);

    for (int32_t r = step[CPU_LOOKAHEAD - 1].runs; r < step[CPU_LOOKAHEAD].runs; r++)
      PrefetchRun(components, update, (size_t)elements->run[r]);
    if (dimension == 3 && components == 1 && batch.set->arithmetic == CPU_SCALAR_BOX)
      AddScalarBoxes(batch, update->x, sum);
    else AddBatch(dimension, components, batch, update->x, sum);
    for (int32_t r = step[-1].runs; r < step->runs; r++)
      FinishRun(components, elements, update, (size_t)elements->run[r]);
  }
  if (!(part & APPLY_REST)) return;
  for (size_t r = (size_t)end[-1].runs; r * CPU_ELEMENT_RUN < rows; r++)
    FinishRun(components, elements, update, (size_t)elements->run[r]);
  memset(sum + rows * width, 0, (elements->columns - rows) * width * sizeof *sum);
}

void NAMED(ApplyElements)(const CpuElements *elements, ApplyPart part, const Update *update)
{
  if (update->cr == 0) {
    if (part & APPLY_REST) NAMED(UpdateRows)(update, elements->components, 0, (size_t)elements->rows, NULL, 0);
  } else if (elements->components == 3) Apply(3, 3, elements, part, update);
  else if (elements->components == 2) Apply(2, 2, elements, part, update);
  else if (elements->dimension == 3) Apply(3, 1, elements, part, update);
  else Apply(2, 1, elements, part, update);
}
