#include "model/case_materials.h"

#include "model/case_procedures.h"
#include "model/hardening.h"

#include <stddef.h>

/* Linear kinematic hardening has no end. */
static const double FAR_STRAIN = 1e3;
/* Rubber's bulk modulus over its shear modulus, unless that is given. */
static const double USUAL_BULK = 2000;

/* ---- Plasticity ---- */

typedef struct {
  Number yield, kinematic, temperature;
} CurveKeys;

static PetscErrorCode ReadYield(Entry entry, void *target)
{
  Number *yield = target;

  PetscFunctionBegin;
  if (entry.node->type != YAML_SEQUENCE_NODE) PetscFunctionReturn(ReadNumber(entry, yield));
  yield->place = entry.place;
  PetscCall(ReadRows(entry, "plastic strain", false, &yield->points, &yield->at));
  REQUIRE(yield->points <= MAX_HARDENING_POINTS / MAX_HARDENING_CURVES * 10, entry.place,
          "yield has more rows than the limit of %d", MAX_HARDENING_POINTS / MAX_HARDENING_CURVES * 10);
  REQUIRE(yield->at[0][0] == 0, entry.place,
          "the rows of yield are a plastic strain and a stress, and start at a strain of 0");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadCurves(Entry entry, bool of_several, StressCurve *yield, StressCurve *back)
{
  const Key keys[] = {{"yield", ReadYield, offsetof(CurveKeys, yield), KEY_REQUIRED},
                      {"kinematic", ReadNumber, offsetof(CurveKeys, kinematic), KEY_OPTIONAL},
                      {of_several ? "temperature" : NULL, ReadNumber, offsetof(CurveKeys, temperature), KEY_REQUIRED},
                      {0}};
  CurveKeys given = {0};
  double(*at)[2];

  PetscFunctionBegin;
  PetscCall(ReadKeys(entry, keys, &given));
  PetscCall(PoolArray(entry.source->pool, 3, &at));
  at[0][1] = given.yield.value, at[2][0] = FAR_STRAIN, at[2][1] = FAR_STRAIN * given.kinematic.value;
  *yield = (StressCurve){given.temperature.value, PetscMax(given.yield.points, 1),
                         given.yield.points ? given.yield.at : (const double(*)[2])at};
  *back = (StressCurve){given.temperature.value, 2, (const double(*)[2])at + 1};
  for (int p = 0; p < yield->points; p++)
    REQUIRE(yield->at[p][1] > 0, given.yield.place, "a yield stress must be positive, not %g", yield->at[p][1]);
  REQUIRE(given.kinematic.value >= 0, given.kinematic.place, "the modulus of kinematic hardening must not be negative");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadPlastic(Entry entry, void *target)
{
  Material    *material = target;
  Pool        *pool = entry.source->pool;
  const bool   several = entry.node->type == YAML_SEQUENCE_NODE;
  Entry       *item = &entry;
  int          count = 1;
  StressCurve *curve;
  Number      *constant;
  double      *memory;
  size_t       numbers, doubles;

  PetscFunctionBegin;
  REQUIRE(!material->law, entry.place, "a material is either plastic or rubber");
  if (several) PetscCall(ReadItems(entry, "curve", &count, &item));
  REQUIRE(count <= MAX_HARDENING_CURVES, entry.place, "plastic has more temperatures than the limit of %d",
          MAX_HARDENING_CURVES);
  PetscCall(PoolArray(pool, 2 * count, &curve));
  for (int c = 0; c < count; c++) {
    PetscCall(ReadCurves(item[c], several, &curve[c], &curve[count + c]));
    REQUIRE(c == 0 || curve[c].temperature > curve[c - 1].temperature, item[c].place,
            "the temperatures of plastic must rise");
  }
  const Hardening hardening = {{count, curve}, {count, curve + count}};

  HardeningMeasure(hardening, &numbers, &doubles);
  PetscCall(PoolArray(pool, numbers, &constant));
  PetscCall(PoolArray(pool, doubles, &memory));
  material->law = "plastic";
  material->constants = HardeningTabulate(hardening, entry.place, memory, constant);
  material->constant = constant;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Rubber ---- */

enum { POLYNOMIAL_TERMS = 9, POLYNOMIAL = 12 };

static PetscErrorCode ReadRubber(Entry entry, void *target)
{
  static const char *const names[POLYNOMIAL_TERMS + 1] = {"c10", "c01", "c20", "c11", "c02",
                                                          "c30", "c21", "c12", "c03", "bulk"};
  Material                *material = target;
  Key                      keys[POLYNOMIAL_TERMS + 2] = {{0}};
  Number                  *constant;

  PetscFunctionBegin;
  for (size_t k = 0; k <= POLYNOMIAL_TERMS; k++)
    keys[k] = (Key){names[k], ReadNumber, k * sizeof *constant, k ? KEY_OPTIONAL : KEY_REQUIRED};
  PetscCall(PoolArray(entry.source->pool, POLYNOMIAL, &constant));
  PetscCall(ReadKeys(entry, keys, constant));
  Number      *last = &constant[POLYNOMIAL_TERMS];
  const double shear = 2 * (constant[0].value + constant[1].value),
               bulk = last->place.file ? last->value : USUAL_BULK * shear;

  REQUIRE(shear > 0, entry.place, "c10 + c01 is half the initial shear modulus, and must be positive");
  REQUIRE(bulk > 0 && bulk <= 1e7 * shear, last->place,
          "the bulk modulus must be positive, and at most 1e7 shear moduli");
  last->value = 2 / bulk;
  material->law = "polynomial", material->hyperelastic = true;
  material->constants = POLYNOMIAL, material->constant = constant;
  material->young = (Number){entry.place, .value = 9 * bulk * shear / (3 * bulk + shear)};
  material->poisson = (Number){entry.place, .value = (3 * bulk - 2 * shear) / (6 * bulk + 2 * shear)};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- All ---- */

static PetscErrorCode ReadElastic(Entry entry, void *target)
{
  PetscFunctionBegin;
  REQUIRE(!((Number *)target)->place.file, entry.place, "rubber has no '%s'; its own constants give that", entry.key);
  PetscCall(ReadNumber(entry, target));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const Key fluid_keys[] = {
    {"density", ReadNumber, offsetof(Material, density), KEY_REQUIRED},
    {"viscosity", ReadNumber, offsetof(Material, viscosity), KEY_REQUIRED},
    {0},
};

static PetscErrorCode ReadMaterial(Entry entry, bool solid, bool heat, Material *material)
{
  PetscFunctionBegin;
  if (solid || heat) PetscCall(ReadKey(entry, (Key){"rubber", ReadRubber, 0, KEY_OPTIONAL}, material));
  const bool elastic = solid && !material->hyperelastic;
  const Key  keys[] = {
       {"young", ReadElastic, offsetof(Material, young), elastic ? KEY_REQUIRED : KEY_OPTIONAL},
       {"poisson", ReadElastic, offsetof(Material, poisson), elastic ? KEY_REQUIRED : KEY_OPTIONAL},
       {"rubber", ReadNothing, 0, KEY_OPTIONAL},
       {"plastic", ReadPlastic, 0, KEY_OPTIONAL},
       {"density", ReadNumber, offsetof(Material, density), KEY_OPTIONAL},
       {"expansion", ReadNumber, offsetof(Material, expansion), KEY_OPTIONAL},
       {"conductivity", ReadNumberOrTable, offsetof(Material, conductivity), heat ? KEY_REQUIRED : KEY_OPTIONAL},
       {"specific_heat", ReadNumberOrTable, offsetof(Material, specific_heat), KEY_OPTIONAL},
       {"source", ReadFormula, offsetof(Material, source), KEY_OPTIONAL},
       {0},
  };

  material->group = (Name){entry.place, entry.key};
  PetscCall(ReadKeys(entry, solid || heat ? keys : fluid_keys, material));
  REQUIRE(heat || !material->source, FormulaPlace(material->source), "a source needs a step with 'physics: heat'");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadMaterials(Entry entry, void *target)
{
  Model *model = target;
  Entry *entries;

  PetscFunctionBegin;
  PetscCall(ReadEntries(entry, &model->materials, &entries));
  PetscCall(PoolArray(entry.source->pool, model->materials, &model->material));
  const bool solid = ModelHas(model, PHYSICS_SOLID), heat = ModelHas(model, PHYSICS_HEAT);
  for (int i = 0; i < model->materials; i++) PetscCall(ReadMaterial(entries[i], solid, heat, &model->material[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
