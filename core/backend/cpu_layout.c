/* Lays elements out for the CPU kernels. */
#include "backend/blocks.h"
#include "backend/cpu.h"
#include "backend/kinds.h"

#include <stdlib.h>
#include <string.h>

static size_t TileWidth(const Operator *op)
{
  return op->stored == sizeof(double) ? ELEMENT_TILE : (size_t)op->kernels->lanes;
}

/* Scales and rounds `lanes` elements that lie side by side in both tiles. */
SPECIALIZED void RoundLanes(size_t stored, size_t lanes, const CpuSet *set, size_t tile, ElementScales scales,
                            const double *restrict from, char *restrict to)
{
  const size_t values = (size_t)set->values, geometry_values = (size_t)set->geometry_values;

  for (size_t k = 0; k < values; k++) {
    const double factor = k < geometry_values ? scales.geometry : scales.coefficients;

    for (size_t l = 0; l < lanes; l++) StoreRounded(stored, to, k * tile + l, factor * from[k * ELEMENT_TILE + l]);
  }
}

/* A tile gets the next free room, and gives that back if it equals the one before. A regular mesh then has one tile,
 * which stays in the cache. */
static void OpenTile(CpuSet *set, size_t tile, size_t bytes, int32_t first)
{
  if (first == 0) set->distinct = 0;
  if (set->count - first < (int32_t)tile) memset((char *)set->tiles + set->distinct * bytes, 0, bytes);
  set->tile_of[first / tile] = set->distinct++;
}

static void CloseTile(CpuSet *set, size_t tile, size_t bytes, int32_t end)
{
  const char *last = (const char *)set->tiles + (set->distinct - 1) * bytes;

  if (set->distinct > 1 && !memcmp(last - bytes, last, bytes)) set->tile_of[end / tile - 1] = --set->distinct - 1;
}

const char *CpuFillElements(Device *device, Operator *op, const ElementPiece *piece)
{
  CpuSet             *set = &op->elements->set[piece->kind];
  const int32_t      *places = op->places[piece->kind * op->parts + piece->index];
  const size_t        values = (size_t)set->values, tile = TileWidth(op), stored = op->stored;
  const ElementScales scales = ScalesOfLaw(set->kind.law, piece->scale);

  (void)device;
  for (int32_t e = piece->first, lanes; e < piece->end; e += lanes) {
    const int32_t place = places ? places[e] : e;

    lanes = !places && e + 4 <= piece->end && e % 4 == 0 ? 4 : 1;
    if (place < 0) continue;
    const size_t within = (size_t)place & (tile - 1); /* a tile's width is a power of two */
    if (!places && !within) OpenTile(set, tile, tile * values * stored, e);
    const double *from = piece->tiles + ElementPlace(piece->tile_of, ELEMENT_TILE, values, (size_t)(e - piece->first));
    char *to = (char *)set->tiles + ((places ? place - within : (set->distinct - 1) * tile) * values + within) * stored;
    if (lanes == 1) RoundLanes(stored, 1, set, tile, scales, from, to);
    else if (stored == sizeof(float)) RoundLanes(sizeof(float), 4, set, tile, scales, from, to);
    else RoundLanes(sizeof(double), 4, set, tile, scales, from, to);
    if (!places && within + lanes == tile) CloseTile(set, tile, tile * values * stored, e + lanes);
  }
  if (!places && piece->end == set->count)
    CpuReturnPages((char *)set->tiles + set->distinct * tile * values * stored,
                   (set->count / tile + 1 - set->distinct) * tile * values * stored);
  return NULL;
}

static bool CountsInPart(const ElementPart *part, int nodes, int32_t e)
{
  int32_t lowest = INT32_MAX;

  for (int a = 0; a < nodes; a++) {
    const int32_t node = MapNode(part->nodes, part->set.node[(size_t)e * nodes + a]);

    if (node < lowest) lowest = node;
  }
  return lowest >= part->nodes.first && lowest < part->nodes.first + part->nodes.owned;
}

/* Numbers the elements that count. A single part keeps all of its own in order; those that have no owned node add
 * nothing. */
static const char *PlaceElements(const ElementArrays *arrays, int kind, Operator *op, CpuSet *set)
{
  for (int p = 0; p < arrays->parts; p++) {
    const ElementPart *part = &arrays->part[p * arrays->kinds + kind];
    int32_t          **places = &op->places[kind * arrays->parts + p];

    if (arrays->parts == 1) {
      set->count = part->set.count;
      break;
    }
    TRY(ALLOCATE(op, part->set.count, places));
    for (int32_t e = 0; e < part->set.count; e++)
      (*places)[e] = CountsInPart(part, set->kind.nodes, e) ? set->count++ : -1;
  }
  return NULL;
}

static int32_t Batches(const Operator *op, const CpuSet *set)
{
  return (int32_t)(((int64_t)set->count + op->kernels->lanes - 1) / op->kernels->lanes);
}

/* Writes the batches from element `first` on. Spare lanes repeat the last element's nodes, so that they read no other
 * part of x. */
static void CopyNodes(const ElementArrays *arrays, int kind, const Operator *op, size_t first, int32_t *batch)
{
  const CpuSet *set = &op->elements->set[kind];
  const size_t  lanes = (size_t)op->kernels->lanes, nodes = (size_t)set->kind.nodes;
  const size_t  next_node = set->arithmetic == CPU_SCALAR_BOX ? 1 : lanes, next_lane = next_node == 1 ? nodes : 1;
  size_t        l = 0;

  for (int p = 0; p < arrays->parts; p++) {
    const ElementPart part = arrays->part[p * arrays->kinds + kind];
    const int32_t    *place = op->places[kind * arrays->parts + p];

    for (size_t e = first; e < (size_t)part.set.count; e++) {
      if (place && place[e] < 0) continue;
      for (size_t a = 0; a < nodes; a++)
        batch[a * next_node + l * next_lane] = MapNode(part.nodes, part.set.node[e * nodes + a]);
      if (++l < lanes) continue;
      l = 0;
      batch += nodes * lanes;
    }
  }
  for (; l > 0 && l < lanes; l++)
    for (size_t a = 0; a < nodes; a++)
      batch[a * next_node + l * next_lane] = batch[a * next_node + (l - 1) * next_lane];
}

static bool ReadsNodesInPlace(const ElementArrays *arrays, int kind, const CpuSet *set)
{
  const ElementPart *part = &arrays->part[kind];
  bool               same = arrays->parts == 1 && part->set.lasting && set->arithmetic == CPU_SCALAR_BOX;

  for (int32_t i = arrays->rows; same && i < arrays->columns; i++) same = MapNode(part->nodes, i) == i;
  return same;
}

static const char *CreateNodes(const ElementArrays *arrays, int kind, Operator *op, CpuSet *set)
{
  const size_t lanes = (size_t)op->kernels->lanes, nodes = (size_t)set->kind.nodes, whole = set->count / lanes * lanes;
  const size_t first = ReadsNodesInPlace(arrays, kind, set) ? whole : 0;
  int32_t     *copy;

  TRY(CpuAllocateUnwritten(op, sizeof *copy * (whole - first + lanes) * nodes, (void **)&copy));
  CopyNodes(arrays, kind, op, first, copy);
  set->node = first ? arrays->part[kind].set.node : copy;
  set->last_nodes = copy + (whole - first) * nodes;
  return NULL;
}

static CpuArithmetic ChooseArithmetic(const Operator *op, const ElementKind *kind, int dimension)
{
  if (kind->law == LAW_MASS) return CPU_MASS;
  if (IsStraightTet10(kind, dimension)) return kind->law == LAW_ISOTROPIC ? CPU_ISOTROPIC_TET10 : CPU_ANISOTROPIC_TET10;
  if (dimension < 3 || !op->kernels->is_brick(kind)) return CPU_BY_TABLE;
  const bool scalar = op->elements->components == 1;
  return scalar && kind->nodes == 8 && kind->affine && kind->law == LAW_ISOTROPIC ? CPU_SCALAR_BOX : CPU_BRICK;
}

static const char *CreateTable(Operator *op, ElementKind kind, int dimension, CpuSet *set)
{
  double reference_mass[BACKEND_MAX_NODES * BACKEND_MAX_NODES] = {0};

  kind = WithReferenceMass(kind, reference_mass);
  set->kind.points = kind.points;
  TRY(CpuAllocate(op, TABLE_ENTRIES(kind, dimension) * op->real, &set->table));
  for (size_t k = 0; k < TABLE_ENTRIES(kind, dimension); k++) StoreRounded(op->real, set->table, k, kind.table[k]);
  return NULL;
}

static const char *CreateSet(const ElementArrays *arrays, int kind, bool borrowed, Operator *op)
{
  const ElementKind *from = &arrays->kind[kind];
  CpuSet            *set = &op->elements->set[kind];
  const size_t       values = ELEMENT_VALUES(*from, arrays->dimension, arrays->components), tile = TileWidth(op);
  const size_t       tile_bytes = tile * values * op->stored;
  char              *tiles;

  *set = (CpuSet){.kind = *from, .values = (int)values, .geometry_values = GEOMETRY_VALUES(*from, arrays->dimension)};
  set->kind.table = NULL;
  TRY(PlaceElements(arrays, kind, op, set));
  if (!set->count) return NULL;
  set->arithmetic = ChooseArithmetic(op, from, arrays->dimension);
  TRY(CreateTable(op, *from, arrays->dimension, set));
  TRY(CreateNodes(arrays, kind, op, set));
  if (borrowed) {
    set->tiles = arrays->part[kind].set.tiles;
    set->tile_of = (int32_t *)arrays->part[kind].set.tile_of;
    return NULL;
  }
  if (arrays->parts == 1) TRY(ALLOCATE(op, set->count / tile + 1, &set->tile_of));
  TRY(CpuAllocateUnwritten(op, (set->count / tile + 1) * tile_bytes, (void **)&tiles));
  if (!set->tile_of) memset(tiles + set->count / tile * tile_bytes, 0, tile_bytes);
  set->tiles = tiles;
  return NULL;
}

static size_t BatchSize(const Operator *op, const CpuSet *set)
{
  return (size_t)set->kind.nodes * op->kernels->lanes;
}

/* Appends the batches that need ghosts, or the others. The sets take turns in proportion to their sizes: all follow one
 * curve through the mesh, so that they then meet the same rows at about the same time. */
static void AddSteps(const Operator *op, const ElementArrays *arrays, bool ghosts, CpuElements *elements)
{
  enum { TURN = 8 }; /* batches of the largest set */
  int64_t turns = 0;

  for (int s = 0; s < arrays->kinds; s++)
    if (Batches(op, &elements->set[s]) / TURN >= turns) turns = Batches(op, &elements->set[s]) / TURN + 1;
  for (int64_t turn = 0; turn < turns; turn++)
    for (int s = 0; s < arrays->kinds; s++) {
      const int64_t batches = Batches(op, &elements->set[s]);
      const size_t  size = BatchSize(op, &elements->set[s]);

      for (int64_t batch = batches * turn / turns; batch < batches * (turn + 1) / turns; batch++)
        if (AnyGhost(CpuBatchNodes(&elements->set[s], op->kernels->lanes, (int32_t)batch), size, arrays->rows) ==
            ghosts)
          elements->step[elements->steps++] = (CpuStep){.set = s, .batch = (int32_t)batch};
    }
}

/* Sorts the runs by the last step that adds to them. */
static const char *OrderElementRuns(Operator *op, CpuElements *elements)
{
  const int32_t runs = (elements->rows + CPU_ELEMENT_RUN - 1) / CPU_ELEMENT_RUN, steps = elements->steps;
  CpuStep      *step = elements->step;

  TRY(ALLOCATE(op, runs, &elements->run));
  int32_t *last = malloc(((size_t)runs + 1) * sizeof *last);
  if (!last) return DEVICE_OUT_OF_MEMORY;
  for (int32_t r = 0; r < runs; r++) last[r] = steps;
  for (int32_t k = 0; k < steps; k++) {
    const size_t   size = BatchSize(op, &elements->set[step[k].set]);
    const int32_t *node = CpuBatchNodes(&elements->set[step[k].set], op->kernels->lanes, step[k].batch);

    for (size_t a = 0; a < size; a++) last[node[a] < elements->rows ? node[a] / CPU_ELEMENT_RUN : runs] = k;
  }
  for (int32_t r = 0; r < runs; r++) step[last[r] + 1].runs++;
  for (int32_t k = 0; k < steps; k++) step[k + 1].runs += step[k].runs;
  for (int32_t r = 0; r < runs; r++) elements->run[step[last[r]].runs++] = r * CPU_ELEMENT_RUN;
  for (int k = 0; k < CPU_LOOKAHEAD; k++) step[steps + k] = step[steps - 1];
  free(last);
  return NULL;
}

const char *CpuLayOutElements(const ElementArrays *arrays, bool borrowed, Operator *op)
{
  size_t steps = 0;

  TRY(ALLOCATE(op, 1, &op->elements));
  CpuElements *elements = op->elements;
  *elements = (CpuElements){.rows = arrays->rows,
                            .columns = arrays->columns,
                            .dimension = arrays->dimension,
                            .components = arrays->components};
  op->parts = arrays->parts;
  TRY(ALLOCATE(op, arrays->kinds * arrays->parts, &op->places));
  TRY(ALLOCATE(op, arrays->kinds, &elements->set));
  for (int s = 0; s < arrays->kinds; s++) {
    TRY(CreateSet(arrays, s, borrowed, op));
    steps += (size_t)Batches(op, &elements->set[s]);
  }
  TRY(ALLOCATE(op, 1 + steps + CPU_LOOKAHEAD, &elements->step));
  elements->step++;
  AddSteps(op, arrays, false, elements);
  elements->interior_steps = elements->steps;
  AddSteps(op, arrays, true, elements);
  TRY(OrderElementRuns(op, elements));
  return CpuAllocate(op, (size_t)arrays->columns * CpuSumWidth(arrays->components) * op->real, &elements->sum);
}
