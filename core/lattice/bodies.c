/* From the columns of solid cells to each cell's flags, the lists of walls, and the air at the start. */
#include "lattice/lattice.h"

#include "base/compat.h"

/* A device's thread takes a patch, so they must be many. */
enum { PATCH_WALLS = 16 };
enum { START_FILTERS = 8 };
/* What a neighbour is, beside a body's number. */
enum { AIR = -1, FLOOR_OR_LID = -2, INLET_OR_OUTLET = -3 };

/* The first column that is not wholly before this cell. */
static const CofemLatticeColumn *FindColumn(const CofemLatticeSetup *s, int32_t x, int32_t y, int32_t z)
{
  size_t low = 0, high = s->columns;

  while (low < high) {
    const size_t              middle = low + (high - low) / 2;
    const CofemLatticeColumn *c = &s->column[middle];

    if (c->y != y ? c->y < y : c->x != x ? c->x < x : c->top <= z) low = middle + 1;
    else high = middle;
  }
  return s->column + low;
}

int32_t BodyOfCell(const CofemLatticeSetup *s, int32_t x, int32_t y, int32_t z)
{
  const CofemLatticeColumn *c = s->columns ? FindColumn(s, x, y, z) : NULL;

  return c && c < s->column + s->columns && c->x == x && c->y == y && c->bottom <= z ? c->body : AIR;
}

void BodiesOfPlane(const CofemLatticeSetup *s, int32_t y, int32_t *body)
{
  const int32_t nx = s->cells[0], ny = s->cells[1], inside = (y % ny + ny) % ny;

  for (size_t i = 0; i < (size_t)nx * s->cells[2]; i++) body[i] = AIR;
  for (const CofemLatticeColumn *c = FindColumn(s, 0, inside, 0); c < s->column + s->columns && c->y == inside; c++)
    for (int32_t z = c->bottom; z < c->top; z++) body[(size_t)z * nx + c->x] = c->body;
}

typedef struct {
  int32_t     body;
  LatticeWall wall;
} OwnedWall;

typedef struct {
  CofemLattice   lattice;
  int32_t       *body[3]; /* of the plane in hand, and of the ones before and after it */
  bool          *near;    /* [nz][nx] whether any of those three has a body there */
  uint32_t      *flags, *summary;
  float         *values, *speeds;
  PetscSegBuffer found, walls, patch_bodies, patch_starts;
  int32_t        wall_count;
} Builder;

static int32_t Neighbour(const Builder *builder, int x, int z, int i)
{
  const LatticeBlock *b = &builder->lattice->block;

  x += LatticeVelocity(i, 0);
  z += LatticeVelocity(i, 2);
  if (z < 0 || z >= b->nz) return FLOOR_OR_LID;
  if (x < 0 || x >= b->nx) return INLET_OR_OUTLET;
  return builder->body[1 + LatticeVelocity(i, 1)][(size_t)z * b->nx + x];
}

/* What each link of a cell ends on. A diagonal is blocked by the cell at its end, or by the two beside it if both are
 * solid. It belongs to one of those two by preference, as it then meets that one's face. */
static void FindLinkEnds(const Builder *builder, int x, int z, int32_t end[LATTICE_LINKS])
{
  for (int i = 0; i < LATTICE_LINKS; i++) end[i] = Neighbour(builder, x, z, i);
  for (int i = LATTICE_FACES; i < LATTICE_LINKS; i++) {
    const int     a = (i - LATTICE_FACES) / 4, b = (a + 1) % 3;
    const int32_t first = end[2 * a + (LatticeVelocity(i, a) < 0)], second = end[2 * b + (LatticeVelocity(i, b) < 0)];

    if (end[i] != AIR ? first != AIR || second != AIR : first != AIR && second != AIR)
      end[i] = first != AIR ? first : second;
  }
}

/* A wall function needs a flat wall, so the cells at edges and in corners keep bounce-back across those. */
static uint32_t FlagsOf(const int32_t end[LATTICE_LINKS], bool laminar)
{
  uint32_t flags = 0;

  for (int i = 0; i < LATTICE_LINKS; i++) flags |= (uint32_t)(end[i] != AIR) << i;
  for (int face = 0; !laminar && face < LATTICE_FACES; face++) {
    for (int k = 0; end[face] != AIR && end[face] != INLET_OR_OUTLET && k < 2; k++) {
      const int d = face / 2, sign = face % 2 ? -1 : 1, t = (d + 1 + k) % 3;
      bool      flat = true;

      for (int side = 0; side < 2; side++)
        flat &= (end[2 * t + side] == AIR || end[2 * t + side] == INLET_OR_OUTLET) &&
                end[LatticeDiagonal(d, sign, t, 1 - 2 * side)] != AIR;
      if (flat) flags |= LatticeStressBit(face, k);
    }
  }
  return flags;
}

static void AddArea(const LatticeBlock *b, uint32_t flags, OwnedWall owned, double area[LATTICE_LOADS])
{
  const int    x = owned.wall.cell % b->pitch, y = b->first + owned.wall.cell / b->plane;
  const int    z = owned.wall.cell % b->plane / b->pitch;
  const double arm[3] = {x + 0.5, y + 0.5, z + 0.5};

  for (int d = 0; d < 3; d++) {
    const int next = (d + 1) % 3, previous = (d + 2) % 3;
    double    force = 0;

    for (int i = 0; i < LATTICE_LINKS; i++)
      if (LatticeWallTakes(flags, owned.wall.links, i, d))
        force += LatticeVelocity(i, d) / (i < LATTICE_FACES ? 3.0 : 6.0);
    area[d] += force;
    area[3 + next] += arm[previous] * force;
    area[3 + previous] -= arm[next] * force;
  }
}

/* A cell has one wall for each body that it touches. */
static PetscErrorCode ListWalls(Builder *builder, int32_t cell, uint32_t flags, const int32_t end[LATTICE_LINKS])
{
  uint32_t listed = 0;

  PetscFunctionBegin;
  for (int i = 0; i < LATTICE_LINKS; i++) {
    OwnedWall *owned;

    if (end[i] < 0 || listed >> i & 1) continue;
    PetscCall(PetscSegBufferGet(builder->found, 1, &owned));
    *owned = (OwnedWall){end[i], {cell, 0}};
    for (int j = i; j < LATTICE_LINKS; j++) owned->wall.links |= (uint32_t)(end[j] == end[i]) << j;
    listed |= owned->wall.links;
    AddArea(&builder->lattice->block, flags, *owned, builder->lattice->area[end[i]]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsInOpenAir(const Builder *builder, int x, int z)
{
  const LatticeBlock *b = &builder->lattice->block;
  bool                near = x == 0 || x == b->nx - 1 || z == 0 || z == b->nz - 1;

  for (int dz = -1; !near && dz <= 1; dz++) {
    const bool *row = builder->near + (size_t)(z + dz) * b->nx + x;

    near = row[-1] | row[0] | row[1];
  }
  return !near;
}

static PetscErrorCode FindFlags(Builder *builder, int32_t y)
{
  const CofemLatticeSetup *s = &builder->lattice->setup;
  const LatticeBlock      *b = &builder->lattice->block;

  PetscFunctionBegin;
  for (int k = 0; k < 3; k++) BodiesOfPlane(s, b->first + y + k - 1, builder->body[k]);
  for (size_t i = 0; i < (size_t)b->nx * b->nz; i++)
    builder->near[i] = (builder->body[0][i] & builder->body[1][i] & builder->body[2][i]) != AIR;
  for (int z = 0; z < b->nz; z++)
    for (int x = 0; x < b->pitch; x++) {
      const int32_t at = z * b->pitch + x;
      int32_t       end[LATTICE_LINKS];

      builder->flags[at] = x >= b->nx || builder->body[1][(size_t)z * b->nx + x] != AIR ? LATTICE_SOLID : 0;
      if (builder->flags[at] || IsInOpenAir(builder, x, z)) continue;
      FindLinkEnds(builder, x, z, end);
      builder->flags[at] = FlagsOf(end, s->laminar);
      if (y >= 0 && y < b->planes) PetscCall(ListWalls(builder, y * b->plane + at, builder->flags[at], end));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StoreSummary(Builder *builder, int32_t y)
{
  const LatticeBlock *b = &builder->lattice->block;
  const size_t        groups = b->plane / LATTICE_GROUP;

  PetscFunctionBegin;
  for (size_t g = 0; g < groups; g++) {
    uint32_t any = 0, all = LATTICE_SOLID;

    for (size_t i = g * LATTICE_GROUP; i < (g + 1) * LATTICE_GROUP; i++)
      any |= builder->flags[i], all &= builder->flags[i];
    builder->summary[g] = any | (all ? LATTICE_ALL_SOLID : 0);
  }
  PetscCall(LatticeUpload(builder->lattice, b->summary + y * groups, builder->summary, groups * sizeof(uint32_t)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CompareWalls(const void *first, const void *second)
{
  const OwnedWall *a = first, *b = second;

  return a->body != b->body ? a->body - b->body : a->wall.cell - b->wall.cell;
}

/* No patch spans two planes, so a body's load is summed in the same order however the planes are dealt. */
static PetscErrorCode MakePatches(Builder *builder, int32_t y)
{
  OwnedWall   *found;
  LatticeWall *wall;
  int32_t     *item;
  size_t       count;

  PetscFunctionBegin;
  PetscCall(SegBufferGetSize(builder->found, &count));
  PetscCall(PetscSegBufferExtractInPlace(builder->found, &found));
  qsort(found, count, sizeof *found, CompareWalls);
  PetscCall(PetscSegBufferGet(builder->walls, count, &wall));
  for (size_t w = 0, first = 0; w < count; w++) {
    wall[w] = found[w].wall;
    if (w > 0 && found[w].body == found[first].body && w - first < PATCH_WALLS) continue;
    first = w;
    PetscCall(PetscSegBufferGet(builder->patch_bodies, 1, &item));
    *item = found[w].body;
    PetscCall(PetscSegBufferGet(builder->patch_starts, 1, &item));
    *item = builder->wall_count + (int32_t)w;
    builder->lattice->block.patches++;
  }
  builder->lattice->wall_start[y + 1] = builder->wall_count += (int32_t)count;
  builder->lattice->plane_walls[builder->lattice->block.first + y] = (int32_t)count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The population in direction i, less its weight, of air that goes along x at the speed u. */
static float Equilibrium(int i, float u)
{
  const int   c = LatticeVelocity(i, 0);
  const float along = i == LATTICE_REST ? -1.0F / 3 : i < LATTICE_FACES ? (c ? 1.0F : -1.0F) / 6 : (c ? 1.0F : 0) / 12;

  return (3 * LatticeWeight(i) * (float)c + along * u) * u;
}

/* The lattice conserves a staggered momentum, whose sign alternates from cell to cell and from step to step. A wind
 * that ran into a wall at full speed would start with much of it, and the loads would show it for the whole run. A
 * binomial filter that mirrors the speed at the walls leaves none. */
static void StartRow(const LatticeBlock *b, const uint32_t *flags, float speed, float *u)
{
  for (int x = 0; x < b->pitch; x++) u[x] = flags[x] & LATTICE_SOLID ? 0 : speed;
  for (int pass = 0; pass < START_FILTERS; pass++) {
    float before = u[0];

    for (int x = 1; x < b->nx - 1; x++) {
      const float own = u[x], behind = flags[x - 1] & LATTICE_SOLID ? -own : before;
      const float ahead = flags[x + 1] & LATTICE_SOLID ? -own : u[x + 1];

      if (!(flags[x] & LATTICE_SOLID)) u[x] = 0.5F * own + 0.25F * (behind + ahead);
      before = own;
    }
  }
}

static PetscErrorCode StartAir(Builder *builder, int32_t y, const double *profile)
{
  CofemLattice        lattice = builder->lattice;
  const LatticeBlock *b = &lattice->block;
  const size_t        row = (size_t)b->nz * LATTICE_OUTLET_LINKS;
  float *const u = builder->speeds, *const values = builder->values;

  PetscFunctionBegin;
  for (size_t z = 0; z < (size_t)b->nz; z++)
    StartRow(b, builder->flags + z * b->pitch, (float)(profile[z] / lattice->speed), u + z * b->pitch);
  for (int i = 0; i < LATTICE_POPULATIONS; i++) {
    for (int at = 0; at < b->plane; at++) values[at] = Equilibrium(i, u[at]);
    /* The outlet expects to find what has left through it. */
    for (int at = b->nx - 1; LatticeVelocity(i, 0) < 0 && at < b->plane; at += b->pitch)
      values[at] = Equilibrium(i ^ 1, u[at]);
    PetscCall(
        LatticeUpload(lattice, b->population + i * b->stride + (size_t)y * b->plane, values, b->plane * sizeof(float)));
  }
  for (size_t k = 0; k < row; k++)
    values[k] = Equilibrium(k % LATTICE_OUTLET_LINKS ? LatticeDiagonal(0, -1, 1, 1) : 1,
                            u[k / LATTICE_OUTLET_LINKS * b->pitch + b->nx - 1]);
  if (b->outlet) PetscCall(LatticeUpload(lattice, b->outlet + y * row, values, row * sizeof(float)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StoreWalls(Builder *builder)
{
  CofemLattice  lattice = builder->lattice;
  LatticeBlock *b = &lattice->block;
  LatticeWall  *wall;
  int32_t      *patch_start, *body, *start, *patch;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferGet(builder->patch_starts, 1, &patch_start));
  *patch_start = builder->wall_count;
  PetscCall(PetscSegBufferExtractInPlace(builder->walls, &wall));
  PetscCall(PetscSegBufferExtractInPlace(builder->patch_starts, &patch_start));
  PetscCall(PetscSegBufferExtractInPlace(builder->patch_bodies, &body));
  PetscCall(PetscCalloc2(b->bodies + 2, &start, b->patches, &patch));
  for (int32_t p = 0; p < b->patches; p++) start[body[p] + 2]++;
  for (int32_t k = 0; k < b->bodies; k++) start[k + 2] += start[k + 1];
  for (int32_t p = 0; p < b->patches; p++) patch[start[body[p] + 1]++] = p;
  PetscCall(LatticeStore(lattice, builder->wall_count * sizeof *wall, wall, &b->wall));
  PetscCall(LatticeStore(lattice, (b->patches + 1) * sizeof *patch_start, patch_start, &b->patch_start));
  PetscCall(LatticeStore(lattice, (b->bodies + 1) * sizeof *start, start, &b->body_start));
  PetscCall(LatticeStore(lattice, b->patches * sizeof *patch, patch, &b->body_patch));
  PetscCall(LatticeAllocate(lattice, builder->wall_count * sizeof(float[WALL_STATISTICS]), 0, &b->wall_pressure));
  PetscCall(LatticeAllocate(lattice, b->patches * sizeof(double[LATTICE_LOADS]), 0, &b->patch_load));
  PetscCall(PetscFree2(start, patch));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BuildBlock(CofemLattice lattice, const double *profile)
{
  LatticeBlock   *b = &lattice->block;
  Builder         builder = {.lattice = lattice};
  const size_t    plane = b->plane;
  PetscSegBuffer *lists[] = {&builder.found, &builder.walls, &builder.patch_bodies, &builder.patch_starts};
  const size_t    sizes[] = {sizeof(OwnedWall), sizeof(LatticeWall), sizeof(int32_t), sizeof(int32_t)};

  PetscFunctionBegin;
  PetscCall(PetscMalloc7(plane, &builder.body[0], plane, &builder.body[1], plane, &builder.body[2], plane,
                         &builder.near, plane, &builder.flags, plane, &builder.summary, 2 * plane, &builder.values));
  builder.speeds = builder.values + plane;
  for (int k = 0; k < 4; k++) PetscCall(PetscSegBufferCreate(sizes[k], 1024, lists[k]));
  PetscCall(LatticeAllocate(lattice, sizeof(float[LATTICE_OUTLET_LINKS]) * b->planes * b->nz, 0, &b->outlet));
  for (int32_t y = -LATTICE_GHOSTS; y < b->planes + LATTICE_GHOSTS; y++) {
    PetscCall(FindFlags(&builder, y));
    PetscCall(LatticeUpload(lattice, b->flags + (ptrdiff_t)y * b->plane, builder.flags, plane * sizeof *b->flags));
    if (y < 0 || y >= b->planes) continue;
    PetscCall(StoreSummary(&builder, y));
    PetscCall(MakePatches(&builder, y));
    PetscCall(StartAir(&builder, y, profile));
  }
  PetscCall(StoreWalls(&builder));
  for (int k = 0; k < 4; k++) PetscCall(PetscSegBufferDestroy(lists[k]));
  PetscCall(PetscFree7(builder.body[0], builder.body[1], builder.body[2], builder.near, builder.flags, builder.summary,
                       builder.values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BodiesSetUp(CofemLattice lattice, const double *profile)
{
  LatticeBlock *b = &lattice->block;

  PetscFunctionBegin;
  b->bodies = lattice->setup.bodies;
  PetscCall(PetscCalloc1(b->planes + 1, &lattice->wall_start));
  PetscCall(PetscCalloc1(b->ny, &lattice->plane_walls));
  PetscCall(PetscCalloc1(b->bodies + 1, &lattice->area));
  if (b->planes) PetscCall(BuildBlock(lattice, profile));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, lattice->plane_walls, b->ny, MPI_INT32_T, MPI_SUM, lattice->comm));
  PetscCallMPI(
      MPI_Allreduce(MPI_IN_PLACE, lattice->area, LATTICE_LOADS * b->bodies, MPI_DOUBLE, MPI_SUM, lattice->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
