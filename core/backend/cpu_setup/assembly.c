/* Assembles elements into a matrix, or into its diagonal blocks. */
#include "backend/cpu_setup/element_matrices.h"
#include "backend/cpu_setup/jobs.h"
#include "backend/kinds.h"

typedef DenseQuad Lane;
typedef double    Real;
#include "backend/element.h"

/* Elements are taken in batches, one in each lane of a DenseQuad. In a tile, a batch's values are STRIDE quads apart.
 */
enum { LANES = 4, STRIDE = ELEMENT_TILE / LANES };

#ifdef __clang__
#define PICK(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
typedef int64_t LaneBits __attribute__((vector_size(sizeof(Lane))));
#define PICK(a, b, ...) __builtin_shuffle(a, b, (LaneBits){__VA_ARGS__})
#endif

enum { OCTET = 8 };
typedef int32_t Octet __attribute__((vector_size(OCTET * sizeof(int32_t)), aligned(4), may_alias));

typedef struct {
  Lane        gradient[BACKEND_MAX_NODES][BACKEND_MAX_POINTS][3]; /* of each shape function, along x, y and z */
  const Lane *geometry, *coefficient;                             /* in the tile */
  /* Where a node's row starts among the job's values. NULL if the row is not wanted, or the lane has no element. */
  double *row[BACKEND_MAX_NODES][LANES];
  int32_t place[LANES][BACKEND_MAX_NODES][BACKEND_MAX_NODES + OCTET]; /* the block of each pair of nodes */
} Batch;

/* Returns whether any of the batch's rows is wanted. */
SPECIALIZED bool FindRows(int components, const AssembleJob *job, int32_t first, Batch *batch)
{
  const int32_t *start = job->matrix.start, *node = job->set.node + (size_t)first * job->kind.nodes;
  const int      nodes = job->kind.nodes;
  bool           any = false;

  for (int lane = 0; lane < LANES; lane++)
    for (int a = 0; a < nodes; a++) {
      const int32_t i = lane < job->set.count - first ? node[lane * nodes + a] : job->rows;
      const bool    wanted = i < job->rows && (!start || start[i] < start[i + 1]);

      any |= wanted;
      if (!wanted) batch->row[a][lane] = NULL;
      else batch->row[a][lane] = start ? job->matrix.value : job->diagonal + (size_t)i * components * components;
    }
  return any;
}

/* Finds the blocks of a lane's element in its wanted rows. Each column is compared with eight nodes at once, and a node
 * counts the columns from its own to the row's end. */
WIDE_INTEGERS static void FindBlocks(const SparseRows *matrix, int nodes, const int32_t *node, int lane, Batch *batch)
{
  for (int b = 0; b < nodes; b += OCTET) {
    Octet sought;

    if (b + OCTET <= nodes) sought = *(const Octet *)(node + b);
    else
      FOR_EACH (n, OCTET) sought[n] = node[b + n < nodes ? b + n : b];
    for (int a = 0; a < nodes; a++) {
      if (!batch->row[a][lane]) continue;
      const int32_t end = matrix->start[node[a] + 1];
      Octet         passed = {0}, place = (Octet){0} + end;

      _Pragma("GCC unroll 4") for (int32_t k = matrix->start[node[a]]; k < end; k++)
      {
        passed |= sought == matrix->column[k];
        place += passed;
      }
      *(Octet *)(batch->place[lane][a] + b) = place;
    }
  }
}

SPECIALIZED void ComputeGradients(int dimension, const ElementKind *kind, Batch *batch)
{
  for (int q = 0; q < kind->points; q++) {
    const Lane *from = batch->geometry + (kind->affine ? 0 : q * dimension * dimension * STRIDE);
    Lane        geometry[9];

    FOR_EACH (k, dimension * dimension) geometry[k] = from[k * STRIDE];
    for (int a = 0; a < kind->nodes; a++) {
      const double *table = kind->table + (q * kind->nodes + a) * dimension;
      const double  t[3] = {table[0], table[1], table[dimension - 1]};

      FOR_EACH (j, dimension) {
        Lane sum = t[0] * geometry[j];

        FOR_EACH (i, dimension - 1) sum += t[i + 1] * geometry[(i + 1) * dimension + j];
        batch->gradient[a][q][j] = sum;
      }
    }
  }
}

/* Over the points from `first` to `end`. */
SPECIALIZED void SumOuterProducts(int dimension, const Batch *batch, int a, int b, int first, int end, Lane outer[3][3])
{
  FOR_EACH (i, dimension)
    FOR_EACH (j, dimension) outer[i][j] = (Lane){0};
  for (int q = first; q < end; q++)
    FOR_EACH (i, dimension)
      FOR_EACH (j, dimension) outer[i][j] += batch->gradient[a][q][i] * batch->gradient[b][q][j];
}

/* The block in node a's row and node b's column. The kind is as WithReferenceMass gives it. */
SPECIALIZED void ComputeBlock(int dimension, int components, const ElementKind *kind, const Batch *batch, int a, int b,
                              Lane block[3][3])
{
  const int points = kind->points, together = kind->varying ? 1 : points;
  Lane      outer[3][3], mass = {0};

  if (kind->law == LAW_ISOTROPIC) {
    SumOuterProducts(dimension, batch, a, b, 0, points, outer);
    IsotropicBlock(dimension, components, batch->coefficient[0], outer, block);
    return;
  }
  if (kind->law == LAW_MASS && kind->affine) mass = batch->geometry[0] * kind->table[a * kind->nodes + b];
  for (int q = 0; kind->law == LAW_MASS && !kind->affine && q < points; q++)
    mass += batch->geometry[q * STRIDE] * (kind->table[q * kind->nodes + a] * kind->table[q * kind->nodes + b]);
  FOR_EACH (c, components) {
    FOR_EACH (d, components) block[c][d] = (Lane){0};
    block[c][c] = mass;
  }
  for (int q = 0; kind->law != LAW_MASS && q < points; q += together) {
    const Lane *coefficient = batch->coefficient + q * LAW_COEFFICIENTS(kind->law, dimension, components) * STRIDE;

    SumOuterProducts(dimension, batch, a, b, q, q + together, outer);
    AddAnisotropicBlock(dimension, components, kind->law == LAW_PRESTRESSED, coefficient, STRIDE, outer, block);
  }
}

/* Adds each lane's block, or its transpose, at that lane's address unless that is NULL. Four entries at a time are
 * turned into one vector for each lane. */
SPECIALIZED void AddToLanes(int components, bool transposed, Lane block[3][3], double *const to[LANES])
{
  const int size = components * components;
  Lane      entry[9], run[2][LANES];

  FOR_EACH (c, components)
    FOR_EACH (d, components) entry[c * components + d] = transposed ? block[d][c] : block[c][d];
  FOR_EACH (k, size / 4) {
    const Lane *v = entry + 4 * k;
    const Lane  even01 = PICK(v[0], v[1], 0, 4, 2, 6), odd01 = PICK(v[0], v[1], 1, 5, 3, 7);
    const Lane  even23 = PICK(v[2], v[3], 0, 4, 2, 6), odd23 = PICK(v[2], v[3], 1, 5, 3, 7);

    run[k][0] = PICK(even01, even23, 0, 1, 4, 5);
    run[k][1] = PICK(odd01, odd23, 0, 1, 4, 5);
    run[k][2] = PICK(even01, even23, 2, 3, 6, 7);
    run[k][3] = PICK(odd01, odd23, 2, 3, 6, 7);
  }
  FOR_EACH (lane, LANES) {
    if (!to[lane]) continue;
    FOR_EACH (k, size / 4) *(Lane *)(to[lane] + 4 * k) += run[k][lane];
    if (size % 4) to[lane][size - 1] += entry[size - 1][lane];
  }
}

SPECIALIZED void AddToMatrix(int components, bool transposed, const Batch *batch, int a, int b, Lane block[3][3])
{
  double *to[LANES];

  FOR_EACH (lane, LANES) {
    to[lane] = batch->row[a][lane];
    if (to[lane]) to[lane] += (size_t)batch->place[lane][a][b] * components * components;
  }
  AddToLanes(components, transposed, block, to);
}

SPECIALIZED void AddElements(int dimension, int components, const AssembleJob *job, Batch *batch)
{
  const ElementKind kind = job->kind;
  const size_t      values = ELEMENT_VALUES(kind, dimension, components);
  const bool        diagonal = !job->matrix.start;

  for (int32_t first = 0; first < job->set.count; first += LANES) {
    Lane block[3][3];

    if (!FindRows(components, job, first, batch)) continue;
    batch->geometry =
        (const Lane *)(job->set.tiles + ElementPlace(job->set.tile_of, ELEMENT_TILE, values, (size_t)first));
    batch->coefficient = batch->geometry + GEOMETRY_VALUES(kind, dimension) * STRIDE;
    if (kind.law != LAW_MASS) ComputeGradients(dimension, &kind, batch);
    for (int a = 0; diagonal && a < kind.nodes; a++) {
      ComputeBlock(dimension, components, &kind, batch, a, a, block);
      AddToLanes(components, false, block, batch->row[a]);
    }
    if (diagonal) continue;
    for (int32_t lane = 0, e = first; lane < LANES && e < job->set.count; lane++, e++)
      FindBlocks(&job->matrix, kind.nodes, job->set.node + (size_t)e * kind.nodes, lane, batch);
    for (int a = 0; a < kind.nodes; a++)
      for (int b = 0; b <= a; b++) {
        ComputeBlock(dimension, components, &kind, batch, a, b, block);
        AddToMatrix(components, false, batch, a, b, block);
        if (b < a) AddToMatrix(components, true, batch, b, a, block);
      }
  }
}

VECTORIZED static void AddAnyElements(const AssembleJob *job)
{
  Batch batch __attribute__((aligned(64)));

  if (job->components == 3) AddElements(3, 3, job, &batch);
  else if (job->components == 2) AddElements(2, 2, job, &batch);
  else if (job->dimension == 3) AddElements(3, 1, job, &batch);
  else AddElements(2, 1, job, &batch);
}

const char *CpuAssemble(Device *device, const AssembleJob *job)
{
  double      reference_mass[BACKEND_MAX_NODES * BACKEND_MAX_NODES];
  AssembleJob prepared = *job;

  (void)device;
  if (job->set.count) prepared.kind = WithReferenceMass(job->kind, reference_mass);
  AddAnyElements(&prepared);
  return NULL;
}

/* ---- Matrices by themselves ---- */

static bool HasOneMetric(const ElementKind *kind)
{
  return kind->affine && kind->law == LAW_ISOTROPIC;
}

void ElementMatricesSetKind(ElementMatrices *m, int dimension, const ElementKind *kind)
{
  const int nodes = kind->nodes;

  memset(m->reference, 0, sizeof m->reference);
  m->dimension = dimension;
  m->kind = WithReferenceMass(*kind, m->reference);
  for (int q = 0; HasOneMetric(kind) && q < kind->points; q++)
    for (int pair = 0; pair < nodes * nodes; pair++) {
      const double *s = kind->table + (q * nodes + pair / nodes) * dimension;
      const double *t = kind->table + (q * nodes + pair % nodes) * dimension;
      double       *to = m->reference + 6 * pair;

      for (int i = 0; i < dimension; i++)
        for (int j = 0; j <= i; j++) *to++ += s[i] * t[j] + (i == j ? 0 : s[j] * t[i]);
    }
}

SPECIALIZED void ComputeMatrices(int dimension, const ElementMatrices *m, const Lane *values, Lane *entry)
{
  const ElementKind kind = m->kind;
  Batch             batch __attribute__((aligned(64)));
  Lane              block[3][3], metric[6] = {0};

  batch.geometry = values;
  batch.coefficient = values + GEOMETRY_VALUES(kind, dimension) * STRIDE;
  if (HasOneMetric(&kind)) {
    FOR_EACH (i, dimension)
      FOR_EACH (j, i + 1)
        FOR_EACH (d, dimension)
          metric[VOIGT_SIZE(i) + j] += values[(i * dimension + d) * STRIDE] * values[(j * dimension + d) * STRIDE];
  } else if (kind.law != LAW_MASS) ComputeGradients(dimension, &kind, &batch);
  for (int a = 0; a < kind.nodes; a++)
    for (int b = 0; b <= a; b++) {
      block[0][0] = (Lane){0};
      if (HasOneMetric(&kind))
        FOR_EACH (k, VOIGT_SIZE(dimension)) block[0][0] += metric[k] * m->reference[6 * (a * kind.nodes + b) + k];
      else ComputeBlock(dimension, 1, &kind, &batch, a, b, block);
      entry[(a * kind.nodes + b) * STRIDE] = entry[(b * kind.nodes + a) * STRIDE] = block[0][0];
    }
}

VECTORIZED static void ComputeAnyMatrices(ElementMatrices *m, int count, const double *tile)
{
  for (int first = 0; first < count; first += LANES)
    if (m->dimension == 3) ComputeMatrices(3, m, (const Lane *)(tile + first), (Lane *)(m->entry + first));
    else ComputeMatrices(2, m, (const Lane *)(tile + first), (Lane *)(m->entry + first));
}

void ElementMatricesCompute(ElementMatrices *m, int count, const double *tile)
{
  ComputeAnyMatrices(m, count, tile);
}
