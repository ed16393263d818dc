#include "model/formula.h"

#include "model/expression.h"

#include <muParserDLL.h>

enum { MAX_FORMULAS = 10000, MAX_FORMULA_BYTES = 4000 };

struct Formula {
  FormulaSet       *set;
  Place             place;
  const char       *name, *text;
  muParserHandle_t  parser;     /* NULL for a constant */
  const Expression *expression; /* for its bounds, or NULL */
  TableLookup      *lookup;     /* NULL unless it is tabulated */
  const void       *table;
  bool              of_time;
  double            constant;
  double            x[3]; /* the parser reads its variables here */
};

static PetscErrorCode ReleaseParser(void *memory)
{
  Formula *formula = memory;

  if (formula->parser) mupRelease(formula->parser);
  formula->parser = NULL;
  return PETSC_SUCCESS;
}

static bool ParseDecimal(const char *text, double *value)
{
  char *end;

  *value = strtod(text, &end);
  return end != text && !*end && !text[strspn(text, "0123456789+-.eE")];
}

/* muParser would take "x = 1" as an assignment, where a comparison was meant. */
static bool Assigns(const char *text)
{
  for (const char *c = text; *c; c++) {
    if (strchr("<>!=", *c) && c[1] == '=') c++;
    else if (*c == '=') return true;
  }
  return false;
}

static PetscErrorCode Compile(Formula *formula)
{
  static const char *const variables[] = {"x", "y", "z"};
  const char              *name = formula->name, *text = formula->text;
  int                      results = 0;

  PetscFunctionBegin;
  REQUIRE(strlen(text) <= MAX_FORMULA_BYTES, formula->place, "%s is longer than the limit of %d bytes for a formula",
          name, MAX_FORMULA_BYTES);
  REQUIRE(!Assigns(text), formula->place, "%s '%.200s' has a single '='; write the value alone, or compare with '=='",
          name, text);
  muParserHandle_t parser = formula->parser = mupCreate(muBASETYPE_FLOAT);
  for (int d = 0; d < (formula->of_time ? 1 : 3); d++)
    mupDefineVar(parser, formula->of_time ? "t" : variables[d], &formula->x[d]);
  mupDefineConst(parser, "pi", PETSC_PI);
  mupDefineConst(parser, "_pi", PETSC_PI); /* muParser's own has only 13 digits */
  mupSetExpr(parser, text);
  const double *values = mupEvalMulti(parser, &results);
  REQUIRE(!mupError(parser), formula->place, "%s '%.200s' is neither a number nor a formula in %s: %s", name, text,
          formula->of_time ? "t" : "x, y and z", mupGetErrorMsg(parser));
  REQUIRE(results == 1, formula->place,
          "%s '%.200s' has a comma; write decimals with a point, and no separators for thousands", name, text);
  formula->constant = values[0];
  if (mupGetExprVarNum(parser) == 0) PetscCall(ReleaseParser(formula));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(Pool *pool, FormulaSet *set, Place place, const char *name, const char *text, bool of_time,
                             Formula **result)
{
  PetscFunctionBegin;
  PetscCall(PoolAllocate(pool, sizeof(Formula), ReleaseParser, result));
  Formula *formula = *result;
  *formula = (Formula){.set = set, .place = place, .name = name, .text = text, .of_time = of_time};
  if (!ParseDecimal(text, &formula->constant)) PetscCall(Compile(formula));
  if (formula->parser) set->count++;
  if (formula->parser) PetscCall(ExpressionCreate(pool, text, &formula->expression));
  REQUIRE(set->count <= MAX_FORMULAS, place, "there are more than %d formulas, which is the limit", MAX_FORMULAS);
  REQUIRE(formula->parser || isfinite(formula->constant), place, "%s '%.200s' is not a finite number", name, text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormulaCreate(Pool *pool, FormulaSet *set, Place place, const char *name, const char *text,
                             Formula **result)
{
  return Create(pool, set, place, name, text, false, result);
}

PetscErrorCode FormulaCreateOfTime(Pool *pool, FormulaSet *set, Place place, const char *name, const char *text,
                                   Formula **result)
{
  return Create(pool, set, place, name, text, true, result);
}

PetscErrorCode FormulaCreateTabulated(Pool *pool, FormulaSet *set, Place place, const char *name, const char *text,
                                      TableLookup *lookup, const void *table, Formula **result)
{
  PetscFunctionBegin;
  PetscCall(PoolArray(pool, 1, result));
  **result = (Formula){.set = set, .place = place, .name = name, .text = text, .lookup = lookup, .table = table};
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool FormulaIsTabulated(const Formula *formula)
{
  return formula->lookup;
}

bool FormulaIsConstant(const Formula *formula)
{
  return !formula->parser && !formula->lookup;
}

Place FormulaPlace(const Formula *formula)
{
  return formula->place;
}

const char *FormulaText(const Formula *formula)
{
  return formula->text;
}

double FormulaEvaluate(Formula *formula, const double x[3])
{
  if (!formula) return 0;
  if (FormulaIsConstant(formula)) return formula->constant;
  memcpy(formula->x, x, sizeof formula->x);
  const double value = formula->lookup ? formula->lookup(formula->table, x) : mupEval(formula->parser);
  if (isfinite(value)) return value;
  if (!formula->set->failed) {
    formula->set->failed = formula;
    memcpy(formula->set->failed_at, x, sizeof formula->x);
  }
  return 0;
}

bool FormulaBound(Formula *formula, int points, const double *x, Interval *bounds)
{
  if (points > 1 && formula->expression) return ExpressionBound(formula->expression, points, x, bounds);
  memcpy(formula->x, x, sizeof formula->x);
  bounds->lower = bounds->upper = !formula->parser ? formula->constant : points == 1 ? mupEval(formula->parser) : NAN;
  return false;
}

PetscErrorCode FormulaSetCheck(const FormulaSet *set)
{
  const Formula failed = set->failed ? *set->failed : (Formula){.name = "", .text = ""};
  const double *x = set->failed_at;
  char          where[64];

  PetscFunctionBegin;
  if (failed.of_time) snprintf(where, sizeof where, "t = %g", x[0]);
  else snprintf(where, sizeof where, "(%g, %g, %g)", x[0], x[1], x[2]);
  PetscCall(RefuseIfAny(set->failed, failed.place, "%s '%.200s' %s %s", failed.name, failed.text,
                        failed.lookup ? "has no value near the mesh's point" : "is not finite at", where));
  PetscFunctionReturn(PETSC_SUCCESS);
}
