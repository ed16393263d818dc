#include "model/hardening.h"

enum { COLUMNS = 3 };

static size_t CountPoints(StressCurves curves)
{
  size_t count = 0;

  for (int c = 0; c < curves.count; c++) count += curves.curve[c].points;
  return count;
}

void HardeningMeasure(Hardening hardening, size_t *numbers, size_t *doubles)
{
  const size_t points = CountPoints(hardening.yield) + CountPoints(hardening.back);

  *numbers = COLUMNS * points;
  *doubles = points * (1 + 4 * (size_t)PetscMax(hardening.yield.count, hardening.back.count));
}

static int CompareStrains(const void *first, const void *second)
{
  const double a = *(const double *)first, b = *(const double *)second;

  return (a > b) - (a < b);
}

static double StressAt(const StressCurve *curve, double strain)
{
  const double(*at)[2] = curve->at;
  int high = 0;

  for (int step = 1 << 16; step; step /= 2)
    if (high + step <= curve->points && at[high + step - 1][0] <= strain) high += step;
  if (high == 0 || high == curve->points) return at[PetscMax(high - 1, 0)][1];
  return at[high - 1][1] +
         (at[high][1] - at[high - 1][1]) * (strain - at[high - 1][0]) / (at[high][0] - at[high - 1][0]);
}

/* With `rise`, the stress less the first one. */
static Number OverTemperature(StressCurves curves, double strain, bool rise, Place place, double **memory)
{
  double(*at)[2] = (double(*)[2]) * memory;
  Number number = {.place = place};

  for (int c = 0; c < curves.count; c++) {
    at[c][0] = curves.curve[c].temperature;
    at[c][1] = StressAt(&curves.curve[c], strain) - (rise ? curves.curve[c].at[0][1] : 0);
    if (c == 0) number.value = at[c][1];
    if (at[c][1] != number.value) number.points = curves.count, number.at = (const double(*)[2])at;
  }
  *memory += 2 * (size_t)number.points;
  return number;
}

int HardeningTabulate(Hardening hardening, Place place, double *memory, Number *number)
{
  const StressCurves both[2] = {hardening.yield, hardening.back};
  double *const      strain = memory;
  size_t             points = 0;
  int                count = 0;

  for (int k = 0; k < 2; k++)
    for (int c = 0; c < both[k].count; c++)
      for (int p = 0; p < both[k].curve[c].points; p++) strain[points++] = both[k].curve[c].at[p][0];
  qsort(strain, points, sizeof *strain, CompareStrains);
  memory += points;
  for (size_t p = 0; p < points; p++) {
    if (p > 0 && strain[p] == strain[p - 1]) continue;
    number[count++] = (Number){place, .value = strain[p]};
    number[count++] = hardening.yield.count ? OverTemperature(hardening.yield, strain[p], false, place, &memory)
                                            : OverTemperature(hardening.back, -1, false, place, &memory);
    number[count++] = OverTemperature(hardening.back, strain[p], true, place, &memory);
  }
  return count;
}
