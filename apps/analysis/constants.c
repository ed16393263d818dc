#include "analysis/constants.h"

const int tensor_index[3][3] = {{XX, XY, ZX}, {XY, YY, YZ}, {ZX, YZ, ZZ}};
const int tensor_entry[TENSOR][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {1, 2}, {2, 0}};

/* The index of the table's first row above a temperature, or the number of rows. */
static int RowAbove(const Number *number, double temperature)
{
  int low = 0, high = number->points;

  while (low < high) {
    const int middle = (low + high) / 2;

    if (number->at[middle][0] <= temperature) low = middle + 1;
    else high = middle;
  }
  return low;
}

double NumberAt(const Number *number, double temperature)
{
  if (!number->points) return number->value;
  const double(*at)[2] = number->at;
  const int high = RowAbove(number, temperature), low = high - 1;

  if (high == 0 || high == number->points) return at[PetscMax(low, 0)][1];
  return at[low][1] + (at[high][1] - at[low][1]) * ((temperature - at[low][0]) / (at[high][0] - at[low][0]));
}

double NumberMean(const Number *number, Range range)
{
  if (range.low == range.high) return NumberAt(number, range.low);
  double from = range.low, value = NumberAt(number, from), integral = 0;

  for (int p = RowAbove(number, from); p < number->points && number->at[p][0] < range.high; p++) {
    integral += (number->at[p][0] - from) * (value + number->at[p][1]) / 2;
    from = number->at[p][0];
    value = number->at[p][1];
  }
  integral += (range.high - from) * (value + NumberAt(number, range.high)) / 2;
  return integral / (range.high - range.low);
}

double NumberBend(const Number *number, Range range)
{
  const double first = NumberAt(number, range.low), last = NumberAt(number, range.high);
  double       bend = 0;

  for (int p = RowAbove(number, range.low); p < number->points && number->at[p][0] < range.high; p++) {
    const double line = first + (last - first) * ((number->at[p][0] - range.low) / (range.high - range.low));

    bend = fmax(bend, fabs(number->at[p][1] - line));
  }
  return bend > 0 ? bend / NumberMean(number, range) : 0;
}

double NumberLeast(const Number *number)
{
  double least = NumberAt(number, 0);

  for (int p = 0; p < number->points; p++) least = fmin(least, number->at[p][1]);
  return least;
}

double NumberLargest(const Number *number)
{
  double largest = NumberAt(number, 0);

  for (int p = 0; p < number->points; p++) largest = fmax(largest, number->at[p][1]);
  return largest;
}

bool NumbersVary(int count, const Number *numbers)
{
  for (int i = 0; numbers && i < count; i++)
    for (int p = 1; p < numbers[i].points; p++)
      if (numbers[i].at[p][1] != numbers[i].at[0][1]) return true;
  return false;
}

/* From the material's axes to x, y and z. An isotropic tensor has only its first entry in `local`. */
static void TensorToGlobal(const Material *material, bool isotropic, const double local[TENSOR], const double x[3],
                           double tensor[TENSOR])
{
  double axes[3][3];

  for (int k = 0; k < TENSOR; k++) tensor[k] = isotropic && k < XY ? local[0] : 0;
  if (isotropic) return;
  MaterialAxes(material, x, axes);
  for (int k = 0; k < TENSOR; k++)
    for (int i = 0; i < 3; i++)
      for (int j = 0; j < 3; j++)
        tensor[k] += axes[i][tensor_entry[k][0]] * local[tensor_index[i][j]] * axes[j][tensor_entry[k][1]];
}

void TensorAt(const Material *material, const Number *scalar, const Number *components, double temperature,
              const double x[3], double tensor[TENSOR])
{
  double local[TENSOR];

  for (int k = 0; k < (components ? TENSOR : 1); k++)
    local[k] = NumberAt(components ? &components[k] : scalar, temperature);
  TensorToGlobal(material, !components, local, x, tensor);
}

void TensorMean(const Material *material, const Number *scalar, const Number *components, Range range,
                const double x[3], double tensor[TENSOR])
{
  double local[TENSOR];

  for (int k = 0; k < (components ? TENSOR : 1); k++)
    local[k] = NumberMean(components ? &components[k] : scalar, range);
  TensorToGlobal(material, !components, local, x, tensor);
}

/* Tests by Gaussian elimination. A pivot that is lost in the round-off of its diagonal entry does not count as
 * positive. */
static bool IsDefinite(int rows, const Number *numbers, MatrixLayout *layout, double temperature, bool semi)
{
  double a[TENSOR][TENSOR], largest = 0;

  for (int i = 0; i < rows; i++)
    for (int j = 0; j < rows; j++) a[i][j] = NumberAt(&numbers[layout(i, j)], temperature);
  for (int i = 0; i < rows; i++) largest = fmax(largest, a[i][i]);
  for (int i = 0; semi && i < rows; i++) a[i][i] += largest > 0 ? 1e-9 * largest : 1;
  for (int k = 0; k < rows; k++) {
    if (!(a[k][k] > 1e-14 * fabs(NumberAt(&numbers[layout(k, k)], temperature)))) return false;
    for (int i = k + 1; i < rows; i++)
      for (int j = k + 1; j < rows; j++) a[i][j] -= a[i][k] / a[k][k] * a[k][j];
  }
  return true;
}

/* Only the tables' own temperatures need a test, since a mean of two definite matrices is definite. */
PetscErrorCode DefiniteCheck(const Model *model, const Material *material, const char *name, int rows,
                             const Number *numbers, MatrixLayout *layout, bool semi)
{
  const Place place = numbers->place.file ? numbers->place : material->group.place;

  PetscFunctionBegin;
  for (const Number *number = numbers; number < numbers + rows * (rows + 1) / 2; number++)
    for (int p = 0; p < number->points; p++)
      REQUIRE(IsDefinite(rows, numbers, layout, number->at[p][0], semi), place,
              "the %s of '%s' is not positive definite at temperature %g; check its constants and their order", name,
              MaterialName(model, material), number->at[p][0]);
  REQUIRE(IsDefinite(rows, numbers, layout, 0, semi), place,
          "the %s of '%s' is not positive definite; check its constants and their order", name,
          MaterialName(model, material));
  PetscFunctionReturn(PETSC_SUCCESS);
}
