/* From a soup of triangles to solid cells. The triangles cut the links between cells' centres, and the cells that the
 * outside air cannot reach by the remaining links are solid. So normals, overlaps, inner faces and a missing floor do
 * not matter. For this the triangles are widened, which closes small gaps between them. */
#include "wind/survey.h"

/* In cells. Gaps of twice this are closed. */
static const double WIDENING = 0.25;

/* A cell's bits. The first two are shifted by the axis of the link to the next cell. */
enum { CUT = 1, ODD = 8 /* the triangles themselves cross it an odd number of times */, AIR = 64, TAKEN = 128 };

/* The part of the lattice around the triangles, with a layer to spare wherever the lattice has one. */
typedef struct {
  double    low[3], high[3]; /* the triangles' extent */
  int32_t   first[3], count[3];
  ptrdiff_t stride[3], cells; /* z runs fastest */
  uint8_t  *cell;
  List      front, next; /* of a flood: cells' indices */
} Grid;

static bool CreateGrid(Survey *survey, size_t triangles, const double (*corner)[3][3], Grid *grid)
{
  grid->cells = 1;
  for (int d = 2; d >= 0; d--) {
    const double most = survey->setup->cells[d];
    double       low = INFINITY, high = -INFINITY;

    for (size_t t = 0; t < triangles; t++)
      for (int c = 0; c < 3; c++) low = fmin(low, corner[t][c][d]), high = fmax(high, corner[t][c][d]);
    grid->low[d] = low, grid->high[d] = high;
    grid->first[d] = (int32_t)fmin(fmax(floor(low) - 1, 0), most - 1);
    grid->count[d] = (int32_t)fmin(fmax(ceil(high) + 1, 1), most) - grid->first[d];
    grid->stride[d] = grid->cells;
    grid->cells *= grid->count[d];
  }
  return !PoolArray(survey->scratch, grid->cells, &grid->cell) ||
         SurveyFail(survey, survey->entry->name.place, "there is no memory left for the buildings");
}

/* Cuts the links along axis d. The other two axes are a and b. */
static void CutLinks(Grid *grid, const double p[3][3], int d)
{
  const int    a = (d + 1) % 3, b = (d + 2) % 3;
  const double area = (p[1][a] - p[0][a]) * (p[2][b] - p[0][b]) - (p[2][a] - p[0][a]) * (p[1][b] - p[0][b]);
  int32_t      from[3], to[3];
  double       low[3], high[3], slack[3];

  if (fabs(area) < 1e-9) return;
  for (int k = 0; k < 3; k++) {
    low[k] = fmin(p[0][k], fmin(p[1][k], p[2][k])) - WIDENING;
    high[k] = fmax(p[0][k], fmax(p[1][k], p[2][k])) + WIDENING;
    from[k] = (int32_t)fmin(fmax(ceil(low[k] - 0.5) - grid->first[k], 0), grid->count[k]);
    to[k] = (int32_t)fmin(fmax(ceil(high[k] - 0.5) - grid->first[k], 0), grid->count[k]);
    slack[k] =
        WIDENING * hypot(p[(k + 2) % 3][a] - p[(k + 1) % 3][a], p[(k + 2) % 3][b] - p[(k + 1) % 3][b]) / fabs(area);
  }
  for (int32_t i = from[a]; i < to[a]; i++)
    for (int32_t j = from[b]; j < to[b]; j++) {
      const double x = grid->first[a] + i + 0.5, y = grid->first[b] + j + 0.5;
      double       depth = 0;
      bool         within = true, near = true;

      for (int k = 0; k < 3; k++) {
        const double *q = p[(k + 1) % 3], *r = p[(k + 2) % 3];
        const double  weight = ((q[a] - x) * (r[b] - y) - (r[a] - x) * (q[b] - y)) / area;

        within &= weight > 0;
        near &= weight > -slack[k];
        depth += weight * p[k][d];
      }
      const double link = floor(depth - 0.5) - grid->first[d];

      if (!near || depth < low[d] || depth > high[d] || link < 0 || link >= grid->count[d] - 1) continue;
      uint8_t *cell = grid->cell + i * grid->stride[a] + j * grid->stride[b] + (ptrdiff_t)link * grid->stride[d];

      *cell = (uint8_t)((*cell | CUT << d) ^ (within ? ODD << d : 0));
    }
}

static int32_t IndexAlong(const Grid *grid, ptrdiff_t at, int d)
{
  return (int32_t)(at / grid->stride[d] % grid->count[d]);
}

/* Marks a cell that is neither air nor taken, and lists it for the flood's next round. */
static bool Reach(Survey *survey, Grid *grid, ptrdiff_t at, uint8_t mark)
{
  if (grid->cell[at] & (AIR | TAKEN)) return true;
  ptrdiff_t *listed = SurveyAppend(survey, &grid->next, sizeof at);

  if (listed) *listed = at;
  grid->cell[at] |= mark;
  return listed;
}

/* Gives the last building the column that stands on this cell, if one does. */
static bool AddColumn(Survey *survey, const Grid *grid, ptrdiff_t at, const int32_t index[3])
{
  const int32_t bottom = grid->first[2] + index[2];
  int32_t       height = 1;

  if (index[2] > 0 && !(grid->cell[at - 1] & AIR)) return true;
  while (index[2] + height < grid->count[2] && !(grid->cell[at + height] & AIR)) height++;
  return SurveyAddColumn(survey, (CofemLatticeColumn){grid->first[0] + index[0], grid->first[1] + index[1], bottom,
                                                      bottom + height, (int32_t)survey->buildings.count - 1});
}

/* Spreads from the cells that have been reached, and gives the extent of all. Air stops at cut links. Solid cells that
 * are taken join the last building. */
static bool Flood(Survey *survey, Grid *grid, uint8_t mark, double size[3])
{
  int32_t low[3] = {INT32_MAX, INT32_MAX, INT32_MAX}, high[3] = {0, 0, 0};

  while (grid->next.count) {
    const List front = grid->next;

    grid->next = (List){grid->front.item, 0, grid->front.capacity};
    grid->front = front;
    for (const ptrdiff_t *at = front.item; at < (ptrdiff_t *)front.item + front.count; at++) {
      int32_t index[3];

      for (int d = 0; d < 3; d++) {
        const ptrdiff_t step = grid->stride[d];
        const int       barrier = mark == AIR ? CUT << d : 0;

        index[d] = IndexAlong(grid, *at, d);
        low[d] = PetscMin(low[d], index[d]), high[d] = PetscMax(high[d], index[d] + 1);
        if (index[d] > 0 && !(grid->cell[*at - step] & barrier) && !Reach(survey, grid, *at - step, mark)) return false;
        if (index[d] + 1 < grid->count[d] && !(grid->cell[*at] & barrier) && !Reach(survey, grid, *at + step, mark))
          return false;
      }
      if (mark == TAKEN && !AddColumn(survey, grid, *at, index)) return false;
    }
  }
  for (int d = 0; d < 3; d++) size[d] = high[d] - low[d];
  return true;
}

/* The air starts from the cells beyond the triangles' extent. */
static bool FloodAir(Survey *survey, Grid *grid)
{
  double size[3];

  for (ptrdiff_t at = 0; at < grid->cells; at++) {
    bool outside = false;

    for (int d = 0; d < 3; d++) {
      const double centre = grid->first[d] + IndexAlong(grid, at, d) + 0.5;

      outside |= centre < grid->low[d] || centre > grid->high[d];
    }
    if (outside && !Reach(survey, grid, at, AIR)) return false;
  }
  return Flood(survey, grid, AIR, size);
}

/* A surface with air on both sides is a sheet, or the shell of a solid with a large hole. It becomes a wall of one
 * cell. This returns the number of such cells. */
static size_t ThickenSheets(Grid *grid)
{
  size_t cells = 0;

  for (ptrdiff_t at = 0; at < grid->cells; at++) {
    bool sheet = false;

    for (int d = 0; d < 3; d++)
      sheet |= (grid->cell[at] & ODD << d) && (grid->cell[at] & grid->cell[at + grid->stride[d]] & AIR);
    if (sheet) grid->cell[at] &= (uint8_t)~AIR;
    cells += sheet;
  }
  return cells;
}

static bool FindBuildings(Survey *survey, Grid *grid)
{
  int number = 0;

  for (ptrdiff_t at = 0; at < grid->cells; at++) {
    double size[3];

    if (grid->cell[at] & (AIR | TAKEN)) continue;
    Building *building = SurveyAddBuilding(survey, ++number);

    if (!building || !Reach(survey, grid, at, TAKEN) || !Flood(survey, grid, TAKEN, size)) return false;
    building->across = SizeAcross(size[0], size[1], size[2]);
  }
  return true;
}

bool SurveyTriangles(Survey *survey, size_t triangles, const double (*corner)[3][3])
{
  Grid grid = {0};

  if (!CreateGrid(survey, triangles, corner, &grid)) return false;
  for (size_t t = 0; t < triangles; t++)
    for (int d = 0; d < 3; d++) CutLinks(&grid, corner[t], d);
  const bool   flooded = FloodAir(survey, &grid);
  const size_t sheets = flooded ? ThickenSheets(&grid) : 0;
  const bool   done = flooded && FindBuildings(survey, &grid);

  free(grid.front.item);
  free(grid.next.item);
  if (sheets)
    SurveyNote(survey, (Place){survey->entry->stl.text, 0},
               "about %.3g square metres of the surface enclose nothing, being sheets or having gaps wider than half a "
               "cell; they become walls one cell thick",
               (double)sheets * PetscSqr(survey->setup->spacing));
  return done;
}
