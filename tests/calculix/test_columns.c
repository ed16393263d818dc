/* The writer of numbers against the C library's. */
#include "../check.h"
#include "calculix/columns.h"

static Columns out;

static bool Writes(int width, int decimals, double value, const char *expected)
{
  out.used = 0;
  ColumnsReals(&out, width, decimals, 1, &value);
  if (out.used == strlen(expected) && memcmp(out.buffer, expected, out.used) == 0) return true;
  fprintf(stderr, "%.17g is '%.*s', not '%s'\n", value, (int)out.used, out.buffer, expected);
  return false;
}

static void CheckAround(double value)
{
  const double near[] = {nextafter(value, 0), value, nextafter(value, INFINITY), -value};
  char         expected[32];

  for (int k = 0; k < 4; k++) {
    for (int decimals = 5; decimals <= 6; decimals++) {
      snprintf(expected, sizeof expected, "%*.*E", 2 * decimals + 2, decimals, near[k]);
      CHECK(Writes(2 * decimals + 2, decimals, near[k], expected));
    }
  }
}

int main(void)
{
  static const double hard[] = {1, 1.000005, 1.0000005, 9.999995, 9.9999995, 9.99999, 1.503125, 1.0078125};

  srand48(1);
  for (int exponent = -98; exponent <= 98; exponent++) {
    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(hard); k++) CheckAround(hard[k] * pow(10, exponent));
    for (int k = 0; k < 100; k++) CheckAround(pow(10, exponent + drand48()));
  }
  CHECK(Writes(12, 5, -0.0, " 0.00000E+00"));
  CHECK(Writes(12, 5, -1.23456e-100, "-1.2346E-100"));
  CHECK(Writes(12, 5, 9.999999e99, " 1.0000E+100"));
  CHECK(Writes(12, 5, -9.99997e-100, " -1.0000E-99"));
  CHECK(Writes(14, 6, -1e308, " -1.00000E+308"));
  CHECK(Writes(14, 6, 0x1p-1074, "  4.94066E-324"));

  out.used = 0;
  ColumnsInteger(&out, ID_WIDTH, 9999999999);
  ColumnsInteger(&out, 4, 0);
  ColumnsInteger(&out, ID_WIDTH, 120);
  CHECK(out.used == 24 && memcmp(out.buffer, "9999999999   0       120", out.used) == 0);
  return 0;
}
