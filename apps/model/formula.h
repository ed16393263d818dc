/* Values that are a number or a formula in x, y and z. */
#ifndef APPS_FORMULA_H
#define APPS_FORMULA_H

#include "base/pool.h"
#include "base/refuse.h"
#include "model/intervals.h"

typedef struct Formula Formula;

/* A model's formulas that vary in space, and the first time on this rank that one had no finite value. */
typedef struct {
  int            count;
  const Formula *failed;
  double         failed_at[3];
} FormulaSet;

/* `name` says in messages what the value is. The set must outlive the formula. */
PetscErrorCode FormulaCreate(Pool *pool, FormulaSet *set, Place place, const char *name, const char *text,
                             Formula **result);
/* A formula in t, which takes the place of x. */
PetscErrorCode FormulaCreateOfTime(Pool *pool, FormulaSet *set, Place place, const char *name, const char *text,
                                   Formula **result);
/* A value that a table gives in place of a formula. It is NaN too far from the table's points. */
typedef double TableLookup(const void *table, const double x[3]);
PetscErrorCode FormulaCreateTabulated(Pool *pool, FormulaSet *set, Place place, const char *name, const char *text,
                                      TableLookup *lookup, const void *table, Formula **result);
bool           FormulaIsTabulated(const Formula *formula);
bool           FormulaIsConstant(const Formula *formula);
Place          FormulaPlace(const Formula *formula);
const char    *FormulaText(const Formula *formula);
/* Zero for no formula, and in place of a value that is not finite, which FormulaSetCheck then refuses. */
double FormulaEvaluate(Formula *formula, const double x[3]);
/* As a CofemRangeFunction does. A value that is not finite is given as it is. */
bool           FormulaBound(Formula *formula, int points, const double *x, Interval *bounds);
PetscErrorCode FormulaSetCheck(const FormulaSet *set);

#endif
