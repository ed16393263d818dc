/* Sources and probes, as weights on the cells around them. */
#include "lattice/lattice.h"

#include "base/compat.h"

/* A line is a row of points, this many to a cell. */
enum { POINTS_PER_CELL = 2 };
enum { REFERENCE_LINES = 4 };

/* Beyond the outermost centres, the outermost cells count alone. */
static Stencil StencilOf(const CofemLatticeSetup *s, const double point[3])
{
  Stencil stencil = {.body = -1};
  double  sum = 0;

  for (int k = 0; k < CORNERS; k++) {
    int32_t *cell = stencil.cell[k];
    double   weight = 1;

    for (int d = 0; d < 3; d++) {
      const double at = fmin(fmax(point[d] - 0.5, 0), s->cells[d] - 1), share = at - floor(at);

      cell[d] = PetscMin((int32_t)at + (k >> d & 1), s->cells[d] - 1);
      weight *= k >> d & 1 ? share : 1 - share;
    }
    const int32_t body = BodyOfCell(s, cell[0], cell[1], cell[2]);

    stencil.body = PetscMax(stencil.body, body);
    sum += stencil.weight[k] = body < 0 && weight > 1e-9 ? weight : 0;
  }
  if (sum > 0) stencil.body = -1;
  for (int k = 0; sum > 0 && k < CORNERS; k++) stencil.weight[k] /= sum;
  return stencil;
}

typedef struct {
  double from[3], to[3];
  int    points;
} Line;

static Line LineOf(const CofemLatticeSetup *s, const double from[3], const double to[3])
{
  Line   line;
  double square = 0;

  LatticePointIn(s, from, line.from);
  LatticePointIn(s, to, line.to);
  for (int d = 0; d < 3; d++) square += PetscSqr(line.to[d] - line.from[d]);
  line.points = 1 + (int)fmin(POINTS_PER_CELL * sqrt(square), 1e7);
  return line;
}

static Stencil StencilOnLine(const CofemLatticeSetup *s, const Line *line, int k)
{
  double point[3];

  for (int d = 0; d < 3; d++) point[d] = line->from[d] + (k + 0.5) / line->points * (line->to[d] - line->from[d]);
  return StencilOf(s, point);
}

PetscErrorCode CofemLatticeFindBody(const CofemLatticeSetup *setup, const double from[3], const double to[3],
                                    int32_t *body)
{
  const Line line = LineOf(setup, from, to);

  *body = -1;
  for (int k = 0; k < line.points && *body < 0; k++) *body = StencilOnLine(setup, &line, k).body;
  return PETSC_SUCCESS;
}

/* A caller's domain may be up to half a cell larger than the lattice that it rounds to. */
static PetscErrorCode CheckLine(MPI_Comm comm, const CofemLatticeSetup *s, const char *noun, int index,
                                const double from[3], const double to[3])
{
  const Line line = LineOf(s, from, to);
  int32_t    body;

  PetscFunctionBegin;
  for (int d = 0; d < 3; d++)
    PetscCheck(line.from[d] >= -1 && line.to[d] >= -1 && line.from[d] <= s->cells[d] + 1 &&
                   line.to[d] <= s->cells[d] + 1,
               comm, PETSC_ERR_USER_INPUT, "%s %d is outside the lattice", noun, index);
  PetscCall(CofemLatticeFindBody(s, from, to, &body));
  PetscCheck(body < 0, comm, PETSC_ERR_USER_INPUT, "%s %d is inside body %d", noun, index, body);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsCheck(MPI_Comm comm, const CofemLatticeSetup *s)
{
  PetscFunctionBegin;
  for (int q = 0; q < s->sources; q++) PetscCall(CheckLine(comm, s, "source", q, s->source[q].from, s->source[q].to));
  for (int p = 0; p < s->probes; p++) PetscCall(CheckLine(comm, s, "probe", p, s->probe[p], s->probe[p]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The cell's index in this rank's block, or -1. */
static int32_t IndexInBlock(const LatticeBlock *b, const int32_t cell[3])
{
  const int32_t y = cell[1] - b->first;

  return y >= 0 && y < b->planes ? cell[0] + b->pitch * cell[2] + b->plane * y : -1;
}

typedef struct {
  int32_t cell, source, point;
  double  weight;
} Share;

static int CompareShares(const void *first, const void *second)
{
  const Share *a = first, *b = second;

  return a->cell != b->cell ? a->cell - b->cell : a->source != b->source ? a->source - b->source : a->point - b->point;
}

static PetscErrorCode ListShares(CofemLattice lattice, PetscSegBuffer list)
{
  const CofemLatticeSetup *s = &lattice->setup;

  PetscFunctionBegin;
  for (int q = 0; q < s->sources; q++) {
    const Line line = LineOf(s, s->source[q].from, s->source[q].to);

    for (int p = 0; p < line.points; p++) {
      const Stencil stencil = StencilOnLine(s, &line, p);

      for (int k = 0; k < CORNERS; k++) {
        const int32_t cell = IndexInBlock(&lattice->block, stencil.cell[k]);
        Share        *share;

        if (cell < 0 || stencil.weight[k] == 0) continue;
        PetscCall(PetscSegBufferGet(list, 1, &share));
        *share = (Share){cell, q, p, stencil.weight[k] / line.points};
      }
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The tracer is stored as an amount in each cell, and the sources' times stay in the caller's units. */
PetscErrorCode SourcesSetUp(CofemLattice lattice)
{
  LatticeBlock   *b = &lattice->block;
  PetscSegBuffer  list;
  Share          *share;
  LatticeRelease *release;
  size_t          count;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferCreate(sizeof(Share), 64, &list));
  PetscCall(ListShares(lattice, list));
  PetscCall(SegBufferGetSize(list, &count));
  PetscCall(PetscSegBufferExtractInPlace(list, &share));
  qsort(share, count, sizeof *share, CompareShares);
  PetscCall(PetscMalloc1(count + 1, &release));
  for (size_t k = 0; k < count; k++) {
    const CofemLatticeSource *source = &lattice->setup.source[share[k].source];

    if (k == 0 || share[k].cell != share[k - 1].cell || share[k].source != share[k - 1].source)
      release[b->releases++] = (LatticeRelease){share[k].cell, source->start, source->stop, 0, 0};
    release[b->releases - 1].rate += share[k].weight * source->rate;
    release[b->releases - 1].puff += share[k].weight * source->puff;
  }
  PetscCall(LatticeStore(lattice, b->releases * sizeof *release, release, &b->release));
  PetscCall(PetscFree(release));
  PetscCall(PetscSegBufferDestroy(&list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void AddSample(CofemLattice lattice, int32_t probe, const int32_t cell[3], double weight, int32_t *point)
{
  LatticeBlock *b = &lattice->block;

  if (IndexInBlock(b, cell) < 0 || weight == 0) return;
  point[b->points] = IndexInBlock(b, cell);
  lattice->sampled[b->points++] = (SampledCell){probe, weight};
}

/* Below the first centre, the speed follows the wall function. Up to the second, it is linear in the same logarithm. */
static double FollowLogarithm(const CofemLatticeSetup *s, double point[3])
{
  const double roughness = s->roughness / s->spacing, z = fmax(point[2], 0);

  if (s->laminar) return fmin(1, 2 * z);
  if (roughness == 0 || z >= 1.5) return 1;
  const double here = log1p(z / roughness), first = log1p(0.5 / roughness), second = log1p(1.5 / roughness);

  if (z > 0.5) point[2] = 0.5 + (here - first) / (second - first);
  return fmin(1, here / first);
}

/* The pressure that counts as 0 is the mean on some lines across the wind, in the upper half of the lattice. They lie
 * between the inlet, where the eddies are still adjusting, and the first body. */
static void AddReference(CofemLattice lattice, int32_t *point)
{
  const CofemLatticeSetup *s = &lattice->setup;
  int32_t                  x = PetscMin(s->cells[0] / 4, s->cells[2] / 2);

  for (size_t c = 0; c < s->columns; c++) x = PetscMin(x, s->column[c].x / 2);
  for (int32_t y = 0; y < s->cells[1]; y++)
    for (int k = 0; k < REFERENCE_LINES; k++) {
      const int32_t z = (int32_t)(s->cells[2] * (0.5 + 0.5 * (k + 0.5) / REFERENCE_LINES));

      AddSample(lattice, s->probes, (int32_t[]){x, y, z}, 1.0 / REFERENCE_LINES / s->cells[1], point);
    }
}

PetscErrorCode ProbesSetUp(CofemLattice lattice, const CofemLatticeSetup *s)
{
  LatticeBlock *b = &lattice->block;
  const size_t  most = (size_t)CORNERS * s->probes + (size_t)REFERENCE_LINES * b->planes + 1;
  int32_t      *point;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(most, &point));
  PetscCall(PetscMalloc1(most, &lattice->sampled));
  PetscCall(PetscMalloc1(s->probes + 1, &lattice->probe_factor));
  PetscCall(PetscMalloc1(BATCH * (LATTICE_VALUES * (s->probes + (size_t)1) + LATTICE_LOADS * (size_t)s->bodies),
                         &lattice->series.sums));
  for (int32_t p = 0; p < s->probes; p++) {
    double inside[3], plain[3];

    LatticePointIn(s, s->probe[p], inside);
    PetscCall(PetscArraycpy(plain, inside, 3));
    lattice->probe_factor[p] = FollowLogarithm(s, inside);
    const Stencil moved = StencilOf(s, inside), stencil = moved.body < 0 ? moved : StencilOf(s, plain);

    for (int k = 0; k < CORNERS; k++) AddSample(lattice, p, stencil.cell[k], stencil.weight[k], point);
  }
  AddReference(lattice, point);
  PetscCall(LatticeStore(lattice, b->points * sizeof *point, point, &b->point));
  PetscCall(PetscFree(point));
  PetscFunctionReturn(PETSC_SUCCESS);
}
