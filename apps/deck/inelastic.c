/* Plasticity and hyperelasticity. */
#include "deck/reader.h"

#include "model/hardening.h"

/* Abaqus's linear kinematic hardening has no end. */
static const double FAR_STRAIN = 1e3;
/* The bulk modulus over the shear modulus where D1 is zero: CalculiX's, and one that stands for Abaqus's none. */
static const double CALCULIX_BULK = 20, ABAQUS_BULK = 2000;

static void CheckFirstLaw(Reader *r, const Material *material)
{
  if (material->law)
    Fail(r, "material '%s' has a second law of plasticity or hyperelasticity", Value(r->card->material, "NAME"));
}

static Card *FindInMaterial(const Reader *r, const char *title)
{
  for (Card *card = r->card->material->next; card && card->keyword->read != BeginMaterial; card = card->next)
    if (card->material == r->card->material && strcmp(card->title, title) == 0) return card;
  return NULL;
}

/* ---- Plasticity ---- */

/* Lines are stress, plastic strain and temperature. With `endless`, a curve of two points goes on straight. */
static StressCurves ReadCurves(Reader *r, bool endless)
{
  LIST(StressCurve) curves = {0};

  if (r->card->count > MAX_HARDENING_POINTS)
    Fail(r, "%s has more lines than the limit of %d", r->card->title, MAX_HARDENING_POINTS);
  double(*at)[2] = Allocate(r, r->card->count + 1, sizeof *at);

  NeedRow(r);
  do {
    FieldsAtMost(r, 3);
    CheckGrouping(r);
    CheckComma(r, 0, r->fields.count == 3 && CommaIsLoneTight(Fields(r), 0));
    const double stress = Real(r, 0), strain = RealOr(r, 1, 0), temperature = RealOr(r, 2, 0);
    StressCurve *last = curves.count ? &curves.item[curves.count - 1] : NULL;

    if (stress <= 0) Fail(r, "a yield stress must be positive");
    if (last && temperature < last->temperature) Fail(r, "the temperatures of %s must not fall", r->card->title);
    if (!last || temperature > last->temperature) {
      if (strain != 0)
        Fail(r, "a curve of %s starts at a plastic strain of 0; its lines are stress, strain, temperature",
             r->card->title);
      if (curves.count == MAX_HARDENING_CURVES)
        Fail(r, "%s has more temperatures than the limit of %d", r->card->title, MAX_HARDENING_CURVES);
      PUSH(r, curves, (StressCurve){temperature, 0, (const double(*)[2])at});
    } else if (strain <= at[-1][0]) Fail(r, "the plastic strains of %s must rise from line to line", r->card->title);
    (*at)[0] = strain, (*at)[1] = stress;
    if (++curves.item[curves.count - 1].points == 2 && endless)
      (*at)[0] = FAR_STRAIN, (*at)[1] = at[-1][1] + (stress - at[-1][1]) * FAR_STRAIN / strain;
    at++;
  } while (NextRow(r));
  return (StressCurves){(int)curves.count, curves.item};
}

void ReadPlastic(Reader *r)
{
  Material  *material = CurrentMaterial(r);
  const Use  own = {r->card, r->scope};
  const bool kinematic = ValueIs(r->card, "HARDENING", "KINEMATIC"),
             combined = ValueIs(r->card, "HARDENING", "COMBINED");
  const Card *elastic = FindInMaterial(r, "*ELASTIC");
  Card       *cyclic = FindInMaterial(r, "*CYCLIC HARDENING");
  Hardening   hardening = {0};
  size_t      numbers, doubles;

  CheckFirstLaw(r, material);
  if (!elastic) Fail(r, "*PLASTIC needs an *ELASTIC in its material");
  if (Value(elastic, "TYPE") && strncmp(Value(elastic, "TYPE"), "ISO", 3) != 0)
    LACK(r, "*PLASTIC is not supported with anisotropic elasticity");
  if (combined && r->abaqus) Fail(r, "HARDENING=COMBINED is read as CalculiX's, so not in a deck with instances");
  if (combined != (cyclic != NULL)) Fail(r, "HARDENING=COMBINED and *CYCLIC HARDENING need each other");
  *(kinematic || combined ? &hardening.back : &hardening.yield) = ReadCurves(r, kinematic && r->abaqus);
  if (cyclic) {
    Enter(r, (Use){cyclic, r->scope});
    hardening.yield = ReadCurves(r, false);
    Enter(r, own);
    SkipRows(r);
  }
  HardeningMeasure(hardening, &numbers, &doubles);
  SPEND_ON(r, doubles, double);
  Number *constant = Keep(NEW(r, Number, numbers));

  material->law = "plastic";
  material->constants = HardeningTabulate(hardening, own.card->place, Keep(NEW(r, double, doubles)), constant);
  material->constant = constant;
}

void CheckFollowsPlastic(Reader *r)
{
  if (!FindInMaterial(r, "*PLASTIC")) Fail(r, "*CYCLIC HARDENING needs a *PLASTIC, HARDENING=COMBINED in its material");
  SkipRows(r);
}

/* It has no memory, so it counts as hyperelastic. */
void ReadDeformationPlasticity(Reader *r)
{
  enum { CONSTANTS = 5 };
  Material *material = CurrentMaterial(r);

  CheckFirstLaw(r, material);
  if (FindInMaterial(r, "*ELASTIC")) Fail(r, "a material cannot have both *ELASTIC and %s", r->card->title);
  const Constants table = ReadConstants(r, CONSTANTS);
  Number         *constant = Keep(NEW(r, Number, CONSTANTS));

  r->place = table.place;
  FOR_EACH (record, table.records)
    if (!(record->value[2] > 0 && record->value[3] >= 1 && record->value[4] > 0))
      Fail(r, "*DEFORMATION PLASTICITY needs a positive yield stress and offset, and an exponent of at least 1");
  for (int k = 0; k < CONSTANTS; k++) constant[k] = Column(r, &table, k);
  material->law = "ramberg-osgood", material->hyperelastic = true;
  material->constants = CONSTANTS, material->constant = constant;
  material->young = constant[0], material->poisson = constant[1];
}

/* ---- Hyperelasticity ---- */

enum { C10, C01, C20, C11, C02, C30, D1 = 9, POLYNOMIAL = 12, NONE = -1 };

/* The deck's column for each of the law's constants. Returns how many the deck has. */
static int LayOutPolynomial(int order, bool reduced, int column[POLYNOMIAL])
{
  static const int of_first[] = {C10, C20, C30};
  const int        terms = reduced ? order : order * (order + 3) / 2;

  for (int k = 0; k < POLYNOMIAL; k++) column[k] = NONE;
  for (int k = 0; k < terms; k++) column[reduced ? of_first[k] : k] = k;
  for (int k = 0; k < order; k++) column[D1 + k] = terms + k;
  return terms + order;
}

static int LayOutPowers(int order, int *column)
{
  for (int k = 0; k < 3 * order; k++) column[k] = k % 3 == 2 ? 2 * order + k / 3 : 2 * (k / 3) + k % 3;
  return 3 * order;
}

static double ValueOf(const double *value, int column)
{
  return column == NONE ? 0 : value[column];
}

/* Makes a record's first two values the initial Young's modulus and Poisson's ratio. */
static void FindInitialModuli(Reader *r, const char *law, int count, const int *column, double *value, double *moduli)
{
  const bool foam = strcmp(law, "foam") == 0, polynomial = strcmp(law, "polynomial") == 0;
  double     shear = polynomial ? 2 * (value[column[C10]] + ValueOf(value, column[C01])) : 0, bulk = 0;

  for (int k = 0; !polynomial && k < count; k += 3) {
    const double mu = value[column[k]], nu = value[column[k + 2]];

    if (value[column[k + 1]] == 0) Fail(r, "an exponent of %s must not be zero", r->card->title);
    if (foam && !(nu > -1 && nu < 0.5)) Fail(r, "a Poisson ratio of *HYPERFOAM must be above -1 and below 0.5");
    shear += mu;
    if (foam) bulk += 2 * mu * (1. / 3 + nu / (1 - 2 * nu));
  }
  if (!(shear > 0)) Fail(r, "the constants of %s give no positive initial shear modulus", r->card->title);
  double *d = &value[column[polynomial ? D1 : 2]];

  if (!foam && *d < 0) Fail(r, "D1 must not be negative");
  if (!foam && (r->abaqus ? *d == 0 : *d < 1e-10)) {
    *d = 2 / ((r->abaqus ? ABAQUS_BULK : CALCULIX_BULK) * shear);
    Note(r, r->abaqus ? "an incompressible material gets a bulk modulus of 2000 shear moduli"
                      : "a D1 below 1e-10 gives a Poisson ratio of 0.475, as in CalculiX");
  }
  if (!foam) bulk = 2 / *d;
  moduli[0] = 9 * bulk * shear / (3 * bulk + shear);
  moduli[1] = (3 * bulk - 2 * shear) / (6 * bulk + 2 * shear);
}

void ReadHyperelastic(Reader *r)
{
  const Card *card = r->card;
  Material   *material = CurrentMaterial(r);
  const bool  foam = card->keyword->variant, powers = foam || Value(card, "OGDEN");
  const bool  reduced = Value(card, "NEOHOOKE") || Value(card, "YEOH") || Value(card, "REDUCEDPOLYNOMIAL");
  const int   order = Value(card, "YEOH") ? 3 : Value(card, "N") ? IntegerOf(r, Value(card, "N")) : 1;
  int         column[POLYNOMIAL];

  CheckFirstLaw(r, material);
  if (FindInMaterial(r, "*ELASTIC")) Fail(r, "a material cannot have both *ELASTIC and %s", card->title);
  if (order < 1 || order > 3) Fail(r, "N must be from 1 to 3, not %d", order);
  Constants table = ReadConstants(r, powers ? LayOutPowers(order, column) : LayOutPolynomial(order, reduced, column));
  Constants moduli = {table.place, 2, {0}};

  material->law = foam ? "foam" : powers ? "ogden" : "polynomial";
  material->constants = powers ? 3 * order : POLYNOMIAL;
  r->place = table.place;
  FOR_EACH (record, table.records) {
    PUSH(r, moduli.records, (Record){{[2] = record->value[table.constants]}});
    FindInitialModuli(r, material->law, material->constants, column, record->value,
                      moduli.records.item[moduli.records.count - 1].value);
  }
  Number *constant = Keep(NEW(r, Number, material->constants));

  for (int k = 0; k < material->constants; k++) constant[k] = Column(r, &table, column[k]);
  material->constant = constant;
  material->young = Column(r, &moduli, 0), material->poisson = Column(r, &moduli, 1);
  material->hyperelastic = true;
}
