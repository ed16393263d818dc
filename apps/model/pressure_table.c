#include "model/pressure_table.h"

#include "base/input_file.h"
#include "model/table.h"

#include <stddef.h>

/* A surface may lie this many of the table's spacings from its nearest point. Cubes follow a wall to about one. */
static const double REACH = 2;

typedef struct {
  double x[3], value;
} Sample;

/* A k-d tree without pointers: the middle sample of each range divides it along the axis of its depth. */
typedef struct {
  Sample *sample;
  size_t  count;
  double  reach;
} Samples;

typedef struct {
  Name   table, building, column;
  Vector origin;
} Request;

static int CompareAlong(const void *first, const void *second, void *axis)
{
  const double a = ((const Sample *)first)->x[*(int *)axis], b = ((const Sample *)second)->x[*(int *)axis];

  return (a > b) - (a < b);
}

static void BuildTree(Sample *sample, size_t count, int axis)
{
  if (count < 2) return;
  qsort_r(sample, count, sizeof *sample, CompareAlong, &axis);
  BuildTree(sample, count / 2, (axis + 1) % 3);
  BuildTree(sample + count / 2 + 1, count - count / 2 - 1, (axis + 1) % 3);
}

/* `square` is that of the distance to beat. */
static void FindNearest(const Sample *sample, size_t count, int axis, const double x[3], double *square, double *value)
{
  if (!count) return;
  const Sample *middle = sample + count / 2;
  const double  beyond = x[axis] - middle->x[axis];
  const double  own = PetscSqr(x[0] - middle->x[0]) + PetscSqr(x[1] - middle->x[1]) + PetscSqr(x[2] - middle->x[2]);

  if (own < *square) *square = own, *value = middle->value;
  for (int far = 0; far < 2 && (!far || beyond * beyond < *square); far++) {
    if ((beyond > 0) != far) FindNearest(middle + 1, count - count / 2 - 1, (axis + 1) % 3, x, square, value);
    else FindNearest(sample, count / 2, (axis + 1) % 3, x, square, value);
  }
}

static double Nearest(const void *context, const double x[3])
{
  const Samples *samples = context;
  double         square = PetscSqr(samples->reach), value = NAN;

  FindNearest(samples->sample, samples->count, 0, x, &square, &value);
  return value;
}

/* The name of an entry with several buildings stands for all of them, which are NAME/1, NAME/2 and so on. */
static bool IsOfBuilding(const char *name, const char *wanted)
{
  const size_t length = strlen(wanted);

  return strncmp(name, wanted, length) == 0 && (!name[length] || name[length] == '/');
}

static PetscErrorCode ReadSamples(Pool *pool, Pool *scratch, const Request *request, Samples *samples)
{
  const char *const names[] = {"x", "y", "z", "spacing", request->column.text};
  Table             table;
  double           *column[5], origin[3];

  PetscFunctionBegin;
  PetscCall(TableRead(scratch, request->table, &table));
  for (int c = 0; c < 5; c++) PetscCall(TableNumbers(scratch, &table, names[c], c < 4 ? "|m|" : "|pa|", &column[c]));
  const int building = TableColumn(&table, "building");

  VectorEvaluate(&request->origin, (double[3]){0}, origin);
  PetscCall(PoolArray(pool, table.rows, &samples->sample));
  for (size_t r = 0; r < (size_t)table.rows; r++) {
    if (request->building.text &&
        (building < 0 || !IsOfBuilding(table.cell[r * table.columns + building], request->building.text)))
      continue;
    samples->sample[samples->count++] =
        (Sample){{column[0][r] - origin[0], column[1][r] - origin[1], column[2][r] - origin[2]}, column[4][r]};
    samples->reach = fmax(samples->reach, REACH * column[3][r]);
  }
  REQUIRE(samples->count, request->building.place, "%s has no rows of the building '%.200s'", table.path,
          request->building.text);
  BuildTree(samples->sample, samples->count, 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadPressureTable(Entry entry, void *target)
{
  static const Key keys[] = {
      {"table", ReadName, offsetof(Request, table), KEY_REQUIRED},
      {"building", ReadName, offsetof(Request, building), KEY_OPTIONAL},
      {"column", ReadName, offsetof(Request, column), KEY_OPTIONAL},
      {"origin", ReadConstantVector, offsetof(Request, origin), KEY_OPTIONAL},
      {0},
  };
  Pool       *pool = entry.source->pool, *scratch;
  Request     request = {.table.text = "", .column.text = "pressure"};
  Samples    *samples;
  const char *text;
  double      origin[3];

  PetscFunctionBegin;
  PetscCall(ReadKeys(entry, keys, &request));
  PetscCall(VectorCheck(&request.origin, "origin", 3));
  PetscCall(InputFilePath(pool, entry.place.file, request.table.text, &request.table.text));
  PetscCall(PoolCreateNested(pool, &scratch));
  PetscCall(PoolArray(pool, 1, &samples));
  PetscCall(ReadSamples(pool, scratch, &request, samples));
  PetscCall(PoolRelease(scratch));
  /* Loads with the same text are taken to be the same. */
  VectorEvaluate(&request.origin, (double[3]){0}, origin);
  PetscCall(PoolPrint(pool, &text, "%s of %s in %s, from (%.15g, %.15g, %.15g)", request.column.text,
                      request.building.text ? request.building.text : "all buildings", request.table.text, origin[0],
                      origin[1], origin[2]));
  PetscCall(
      FormulaCreateTabulated(pool, entry.source->formulas, entry.place, entry.key, text, Nearest, samples, target));
  PetscFunctionReturn(PETSC_SUCCESS);
}
