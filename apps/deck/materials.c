/* The constants of materials. */
#include "deck/reader.h"

enum { PER_LINE = 8 };

typedef enum { ISOTROPIC, ORTHOTROPIC, ANISOTROPIC, ENGINEERING } Symmetry;

/* The deck's tensors are 11, 22, 33, 12, 13, 23, and the model's xx, yy, zz, xy, yz, zx. This permutation maps either
 * to the other.
 */
static const int model_order[6] = {0, 1, 2, 3, 5, 4};

static Symmetry SymmetryOf(const Card *card)
{
  static const char *const starts[] = {"ISO", "ORTHO", "ANISO", "ENGINEERING"};
  const char              *type = Value(card, "TYPE");

  for (Symmetry s = ORTHOTROPIC; type && s <= ENGINEERING; s++)
    if (strncmp(type, starts[s], strlen(starts[s])) == 0) return s;
  return ISOTROPIC;
}

Material *CurrentMaterial(Reader *r)
{
  return &((DeckMaterial *)DictionaryFind(&r->materials, Value(r->card->material, "NAME")))->material;
}

static void CheckFirst(Reader *r, bool has)
{
  if (has) Fail(r, "material '%s' has a second %s", Value(r->card->material, "NAME"), r->card->title);
}

/* "0,3" is also 0 at temperature 3, and "7,850" is 7 at 850. Nobody who means that gives just one temperature, and no
 * blank before it. */
static void CheckSoleTemperature(Reader *r, size_t temperature)
{
  if (!Given(r, temperature)) return;
  const bool decimal = CommaMayBeDecimal(Fields(r), temperature - 1) && Real(r, temperature) != 0;

  CheckGrouping(r);
  CheckComma(r, temperature - 1, decimal || CommaMayGroup(Fields(r), temperature - 1));
}

static void ReadRecord(Reader *r, int constants, Record *record)
{
  const int lines = (constants + PER_LINE - 1) / PER_LINE;

  for (int first = 0; first < constants; first += PER_LINE) {
    const bool last = first + PER_LINE >= constants;
    const int  count = last ? constants + 1 - first : PER_LINE;

    NeedRow(r);
    FieldsAtMost(r, count);
    if (constants > 1 && r->fields.count < (size_t)count - last &&
        !(constants == 2 && r->card->keyword->read == ReadElastic) && r->card->keyword->read != ReadHyperelastic)
      Fail(r, "too few values for %s: expected %d on this line, found %zu", r->card->title, count - last,
           r->fields.count);
    Reals(r, 0, count, record->value + first);
    if (constants == 2) CheckComma(r, 0, CommaMayGroup(Fields(r), 0)); /* no Poisson ratio has three digits */
    if (last && r->card->count == (size_t)lines) CheckSoleTemperature(r, count - 1);
  }
}

Constants ReadConstants(Reader *r, int constants)
{
  Constants table = {.constants = constants};

  do {
    Record record = {{0}};

    ReadRecord(r, constants, &record);
    if (!table.records.count) table.place = r->place;
    else if (record.value[constants] <= table.records.item[table.records.count - 1].value[constants])
      Fail(r, "the temperatures of %s must rise from line to line", r->card->title);
    PUSH(r, table.records, record);
  } while (r->row < r->card->count);
  return table;
}

Number Column(Reader *r, const Constants *table, int column)
{
  const Record *record = table->records.item;
  Number        number = {.place = table->place, .value = column < 0 ? 0 : record->value[column]};
  bool          varies = false;

  for (size_t i = 0; i < table->records.count && column >= 0; i++) varies |= record[i].value[column] != number.value;
  if (!varies) return number;
  double(*at)[2] = Keep(Allocate(r, table->records.count, sizeof *at));
  for (size_t i = 0; i < table->records.count; i++) {
    at[i][0] = record[i].value[table->constants];
    at[i][1] = record[i].value[column];
  }
  number.points = (int)table->records.count;
  number.at = (const double(*)[2])at;
  return number;
}

/* From E1, E2, E3, nu12, nu13, nu23 to the normal block of the stiffness, in the order of TYPE=ORTHO. */
static void FromEngineering(Reader *r, double v[9])
{
  const double E1 = v[0], E2 = v[1], E3 = v[2], nu12 = v[3], nu13 = v[4], nu23 = v[5];

  if (!(E1 > 0 && E2 > 0 && E3 > 0)) Fail(r, "Young's moduli must be positive");
  const double nu21 = nu12 * E2 / E1, nu31 = nu13 * E3 / E1, nu32 = nu23 * E3 / E2;
  const double determinant = 1 - nu12 * nu21 - nu23 * nu32 - nu13 * nu31 - 2 * nu21 * nu32 * nu13;
  const double block[6] = {E1 * (1 - nu23 * nu32),    E1 * (nu21 + nu31 * nu23), E2 * (1 - nu13 * nu31),
                           E1 * (nu31 + nu21 * nu32), E2 * (nu32 + nu12 * nu31), E3 * (1 - nu12 * nu21)};
  if (!(determinant > 0)) Fail(r, "these Poisson ratios give a stiffness that is not positive definite");
  for (int k = 0; k < 6; k++) v[k] = block[k] / determinant;
}

/* The deck lists the upper triangle by columns, and for an orthotropic material only what is not zero. */
static int StiffnessColumn(Symmetry symmetry, int i, int j)
{
  const int row = PetscMin(model_order[i], model_order[j]), column = PetscMax(model_order[i], model_order[j]);

  if (symmetry == ANISOTROPIC || column < 3) return column * (column + 1) / 2 + row;
  return row == column ? column + 3 : -1;
}

void ReadElastic(Reader *r)
{
  static const int counts[] = {[ISOTROPIC] = 2, [ORTHOTROPIC] = 9, [ANISOTROPIC] = 21, [ENGINEERING] = 9};
  const Symmetry   symmetry = SymmetryOf(r->card);
  Material        *material = CurrentMaterial(r);

  CheckFirst(r, material->young.place.file || material->stiffness);
  const Constants table = ReadConstants(r, counts[symmetry]);
  if (symmetry == ISOTROPIC) {
    material->young = Column(r, &table, 0);
    material->poisson = Column(r, &table, 1);
    return;
  }
  r->place = table.place;
  for (size_t i = 0; i < table.records.count && symmetry == ENGINEERING; i++)
    FromEngineering(r, table.records.item[i].value);
  Number *stiffness = Keep(NEW(r, Number, MAX_CONSTANTS));
  material->stiffness = stiffness;
  for (int i = 0; i < 6; i++)
    for (int j = i; j < 6; j++) *stiffness++ = Column(r, &table, StiffnessColumn(symmetry, i, j));
}

/* `columns` has the deck's column for each of the model's components. */
static void ReadTensor(Reader *r, const int columns[6], Number *scalar, const Number **tensor)
{
  static const int counts[] = {[ISOTROPIC] = 1, [ORTHOTROPIC] = 3, [ANISOTROPIC] = 6, [ENGINEERING] = 1};
  const int        count = counts[SymmetryOf(r->card)];

  CheckFirst(r, scalar->place.file || *tensor);
  const Constants table = ReadConstants(r, count);
  if (count == 1) {
    *scalar = Column(r, &table, 0);
    return;
  }
  Number *component = Keep(NEW(r, Number, 6));
  for (int k = 0; k < 6; k++) component[k] = Column(r, &table, count == 6 ? columns[k] : k < 3 ? k : -1);
  *tensor = component;
}

void ReadExpansion(Reader *r)
{
  Material *material = CurrentMaterial(r);

  material->expansion_zero = (Number){.place = r->place, .value = RealValue(r, "ZERO", 0)};
  ReadTensor(r, model_order, &material->expansion, &material->expansions);
  for (int k = 3; k < 6 && r->abaqus && material->expansions; k++)
    if (material->expansions[k].value != 0 || material->expansions[k].points)
      Fail(r,
           "shear terms of *EXPANSION are read as CalculiX's, so not in a deck with instances; use TYPE=ORTHO with an "
           "*ORIENTATION");
}

/* Abaqus lists 11, 12, 22, 13, 23, 33. */
void ReadConductivity(Reader *r)
{
  static const int abaqus_order[6] = {0, 2, 5, 1, 4, 3};
  Material        *material = CurrentMaterial(r);

  ReadTensor(r, r->abaqus ? abaqus_order : model_order, &material->conductivity, &material->conductivities);
}

void ReadDensity(Reader *r)
{
  Material *material = CurrentMaterial(r);

  CheckFirst(r, material->density.place.file);
  const Constants table = ReadConstants(r, 1);
  material->density = Column(r, &table, 0);
}

void ReadSpecificHeat(Reader *r)
{
  Material *material = CurrentMaterial(r);

  CheckFirst(r, material->specific_heat.place.file);
  const Constants table = ReadConstants(r, 1);

  material->specific_heat = Column(r, &table, 0);
}
