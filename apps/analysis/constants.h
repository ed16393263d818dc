/* A material's constants at a temperature and a position. */
#ifndef APPS_CONSTANTS_H
#define APPS_CONSTANTS_H

#include "analysis/domain.h"

enum { XX, YY, ZZ, XY, YZ, ZX, TENSOR };

/* From a symmetric tensor's row and column to the index of its component, and back. */
extern const int tensor_index[3][3], tensor_entry[TENSOR][2];

/* Of temperatures. */
typedef struct {
  double low, high;
} Range;

double NumberAt(const Number *number, double temperature);
double NumberMean(const Number *number, Range range);
double NumberLeast(const Number *number);
double NumberLargest(const Number *number);
/* How far a positive table departs from the straight line between a range's ends, relative to its mean there. */
double NumberBend(const Number *number, Range range);
/* Whether any of the numbers varies with temperature. The array may be NULL. */
bool NumbersVary(int count, const Number *numbers);
/* Gives in x, y and z the tensor that has these `components` in the material's axes. If they are NULL, it is `scalar`
 * times the identity. */
void TensorAt(const Material *material, const Number *scalar, const Number *components, double temperature,
              const double x[3], double tensor[TENSOR]);
/* The mean of TensorAt over a range that is not empty. */
void TensorMean(const Material *material, const Number *scalar, const Number *components, Range range,
                const double x[3], double tensor[TENSOR]);

/* Gives the index, among the numbers that store a symmetric matrix, of the entry in this row and column. */
typedef int MatrixLayout(int row, int column);
/* Refuses a matrix of at most six rows unless it is positive definite, or with `semi` semidefinite, at every
 * temperature. */
PetscErrorCode DefiniteCheck(const Model *model, const Material *material, const char *name, int rows,
                             const Number *numbers, MatrixLayout *layout, bool semi);

#endif
