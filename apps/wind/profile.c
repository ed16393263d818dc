#include "wind/profile.h"

#include "base/notes.h"
#include "model/table.h"

/* In the neutral surface layer, the wind's three standard deviations are 2.4, 1.9 and 1.25 friction velocities. */
static const double KARMAN = 0.41, ALONG_WIND = 2.4, ENERGY = 0.5 * (2.4 * 2.4 + 1.9 * 1.9 + 1.25 * 1.25);
/* In m/s. Beyond it air is compressible, and a table is probably in other units. */
static const double FASTEST = 120;

typedef struct {
  double z, speed, energy;
  int    line;
} Row;

static int CompareRows(const void *first, const void *second)
{
  const Row *a = first, *b = second;

  return a->z != b->z ? (a->z > b->z) - (a->z < b->z) : a->line - b->line;
}

/* Without a column k, the turbulence is that of the logarithmic law that fits the rows best. */
static double FittedEnergy(const Row *row, int rows, double roughness)
{
  double product = 0, square = 0;

  for (int r = 0; roughness > 0 && r < rows; r++) {
    const double law = log1p(row[r].z / roughness) / KARMAN;

    product += law * row[r].speed;
    square += law * law;
  }
  return square > 0 ? ENERGY * PetscSqr(product / square) : 0;
}

static PetscErrorCode ReadRows(Pool *pool, const WindCase *wind, int *rows, Row **result)
{
  Table    table;
  double  *z, *speed, *energy = NULL;
  Row     *row;
  NameList unused = {0};

  PetscFunctionBegin;
  PetscCall(TableRead(pool, wind->inflow.table, &table));
  PetscCall(TableNumbers(pool, &table, "z", "|m|", &z));
  PetscCall(TableNumbers(pool, &table, "speed", "|m/s|m s-1|m s^-1|", &speed));
  if (TableColumn(&table, "k") >= 0)
    PetscCall(TableNumbers(pool, &table, "k", "|m2/s2|m^2/s^2|m\xC2\xB2/s\xC2\xB2|m\xB2/s\xB2|m2 s-2|j/kg|", &energy));
  PetscCall(PoolArray(pool, *rows = table.rows, &row));
  for (int r = 0; r < table.rows; r++) {
    const Place place = {table.path, table.line[r]};

    row[r] = (Row){z[r], speed[r], energy ? energy[r] : 0, table.line[r]};
    REQUIRE(z[r] >= 0 && z[r] <= 1e9, place, "z is the height above the ground, and cannot be %g", z[r]);
    REQUIRE(speed[r] >= 0 && speed[r] <= FASTEST, place, "speed must be from 0 to %g m/s, not %g", FASTEST, speed[r]);
    REQUIRE(row[r].energy >= 0 && row[r].energy <= PetscSqr(FASTEST), place, "k cannot be %g", row[r].energy);
  }
  qsort(row, table.rows, sizeof *row, CompareRows);
  for (int r = 1; r < table.rows; r++)
    REQUIRE(row[r].z > row[r - 1].z, ((Place){table.path, row[r].line}), "z = %g is given twice, first on line %d",
            row[r].z, row[r - 1].line);
  const double fitted = FittedEnergy(row, table.rows, wind->inflow.roughness.value);

  for (int r = 0; !energy && r < table.rows; r++) row[r].energy = fitted;
  for (int c = 0; !energy && c < table.columns; c++)
    if (table.name[c][0] && c != TableColumn(&table, "z") && c != TableColumn(&table, "speed"))
      NameListAdd(&unused, table.name[c]);
  PetscCall(NoteIfAny(unused.text[0], (Place){table.path, 0},
                      "there is no column k, so the turbulence follows from the roughness; unused columns: %s",
                      unused.text));
  *result = row;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Between rows the speed is linear in the logarithmic law, which also continues it to the ground. */
static Row Interpolate(const Row *row, int rows, double roughness, double z)
{
  int above = 0;

  while (above < rows && row[above].z < z) above++;
  if (above == rows || (above == 0 && roughness == 0)) return row[above ? rows - 1 : 0];
  const Row    low = above ? row[above - 1] : (Row){.energy = row[0].energy}, high = row[above];
  const double linear = (z - low.z) / (high.z - low.z), base = low.z + roughness;
  const double share = roughness > 0 ? log1p((z - low.z) / base) / log1p((high.z - low.z) / base) : linear;

  return (Row){z, low.speed + share * (high.speed - low.speed), low.energy + linear * (high.energy - low.energy), 0};
}

static PetscErrorCode FollowTable(Pool *pool, const WindCase *wind, const CofemLatticeSetup *setup, double *speed,
                                  double *energy)
{
  const Place  file = {wind->inflow.table.text, 0};
  const double height = setup->cells[2] * setup->spacing;
  Row         *row = NULL;
  int          rows = 0;
  double       fastest = 0;

  PetscFunctionBegin;
  PetscCall(ReadRows(pool, wind, &rows, &row));
  for (int z = 0; z < setup->cells[2]; z++) {
    const Row here = Interpolate(row, rows, wind->inflow.roughness.value, (z + 0.5) * setup->spacing);

    fastest = fmax(fastest, speed[z] = here.speed);
    energy[z] = here.energy;
  }
  REQUIRE(fastest >= 1e-9, file, "the table has no wind below the domain's top");
  PetscCall(NoteIfAny(row[rows - 1].z < 0.5 * height, file,
                      "the table ends at z = %g, and its last row holds from there up to %g", row[rows - 1].z, height));
  PetscCall(NoteIfAny(row[0].z > height, file, "the table begins at z = %g, above the domain's top; is it in metres?",
                      row[0].z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProfileCreate(Pool *pool, const WindCase *wind, CofemLatticeSetup *setup)
{
  const double roughness = wind->inflow.roughness.value, given = wind->inflow.speed.value;
  double      *speed, *energy;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, setup->cells[2], &speed));
  PetscCall(PoolArray(pool, setup->cells[2], &energy));
  setup->speed = speed;
  setup->energy = energy;
  if (wind->inflow.table.text) PetscFunctionReturn(FollowTable(pool, wind, setup, speed, energy));
  REQUIRE(given <= FASTEST, wind->inflow.speed.place, "speed must be at most %g m/s, not %g", FASTEST, given);
  const double friction = KARMAN * given / log1p(wind->inflow.height.value / roughness);
  const double scale = wind->inflow.intensity.place.file ? wind->inflow.intensity.value * given / ALONG_WIND : friction;

  for (int z = 0; z < setup->cells[2]; z++) {
    speed[z] = friction / KARMAN * log1p((z + 0.5) * setup->spacing / roughness);
    energy[z] = ENERGY * scale * scale;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
