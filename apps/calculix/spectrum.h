/* The tables of frequencies and of buckling factors in the .dat file. Post-processors look for their titles and
 * columns. */
#ifndef APPS_SPECTRUM_H
#define APPS_SPECTRUM_H

#include "calculix/columns.h"
#include "results/result.h"

void SpectrumPut(Columns *out, const Spectrum *spectrum);
void SpectrumPutModeTitle(Columns *out, int mode);

#endif
