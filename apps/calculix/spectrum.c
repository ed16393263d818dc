#include "calculix/spectrum.h"

enum { MODE_WIDTH = 7, REAL_WIDTH = 16, DIGITS = 7 };

static void PutRow(Columns *out, int count, const double *values)
{
  ColumnsFortran(out, REAL_WIDTH, DIGITS, count, values);
  ColumnsPut(out, "\n");
}

static void PutFactors(Columns *out, const Spectrum *spectrum)
{
  ColumnsPut(
      out, "\n     B U C K L I N G   F A C T O R   O U T P U T\n\n MODE NO       BUCKLING\n                FACTOR\n\n");
  for (int mode = 1; mode <= spectrum->last; mode++) {
    ColumnsInteger(out, MODE_WIDTH, mode);
    PutRow(out, 1, &spectrum->value[mode - 1]);
  }
}

/* With friction, CalculiX leaves out the column of eigenvalues. */
static void PutEigenvalues(Columns *out, const Spectrum *spectrum)
{
  const int skipped = spectrum->with_friction;

  ColumnsPut(out, "\n     E I G E N V A L U E   O U T P U T\n\n");
  ColumnsPut(out, skipped ? " MODE NO                     FREQUENCY                   \n"
                            "                      REAL PART         IMAGINARY PART\n"
                            "             (RAD/TIME)   (CYCLES/TIME)   (RAD/TIME)\n\n"
                          : " MODE NO    EIGENVALUE                       FREQUENCY   \n"
                            "                                     REAL PART            IMAGINARY PART\n"
                            "                           (RAD/TIME)      (CYCLES/TIME     (RAD/TIME)\n\n");
  for (int mode = spectrum->first; mode <= spectrum->last; mode++) {
    const double value = spectrum->value[mode - 1];

    ColumnsInteger(out, MODE_WIDTH, mode);
    PutRow(out, 4 - skipped,
           (double[]){value, sqrt(fmax(value, 0)), SpectrumFrequency(spectrum, mode), sqrt(fmax(-value, 0))} + skipped);
  }
}

static void PutMotionsTitle(Columns *out, const char *title)
{
  ColumnsPrint(out, "\n     %s\n\n", title);
  ColumnsPut(
      out, "MODE NO.   X-COMPONENT     Y-COMPONENT     Z-COMPONENT     X-ROTATION      Y-ROTATION      Z-ROTATION\n\n");
}

static void PutMasses(Columns *out, const Spectrum *spectrum)
{
  double mass[RIGID_MOTIONS], sum[RIGID_MOTIONS] = {0};

  PutMotionsTitle(out, "P A R T I C I P A T I O N   F A C T O R S");
  for (int mode = spectrum->first; mode <= spectrum->last; mode++) {
    ColumnsInteger(out, MODE_WIDTH, mode);
    PutRow(out, RIGID_MOTIONS, spectrum->participation[mode - 1]);
  }
  PutMotionsTitle(out, "E F F E C T I V E   M O D A L   M A S S");
  for (int mode = spectrum->first; mode <= spectrum->last; mode++) {
    for (int k = 0; k < RIGID_MOTIONS; k++) sum[k] += mass[k] = PetscSqr(spectrum->participation[mode - 1][k]);
    ColumnsInteger(out, MODE_WIDTH, mode);
    PutRow(out, RIGID_MOTIONS, mass);
  }
  ColumnsPut(out, "TOTAL  ");
  PutRow(out, RIGID_MOTIONS, sum);
  PutMotionsTitle(out, "T O T A L   E F F E C T I V E   M A S S");
  ColumnsPrint(out, "%*s", MODE_WIDTH, "");
  PutRow(out, RIGID_MOTIONS, spectrum->total_mass);
  ColumnsPut(out, "\n");
}

void SpectrumPut(Columns *out, const Spectrum *spectrum)
{
  if (spectrum->of_buckling) PutFactors(out, spectrum);
  else PutEigenvalues(out, spectrum);
  if (spectrum->participation) PutMasses(out, spectrum);
}

void SpectrumPutModeTitle(Columns *out, int mode)
{
  ColumnsPrint(out, "\n                    E I G E N V A L U E    N U M B E R %5d\n\n", mode);
}
