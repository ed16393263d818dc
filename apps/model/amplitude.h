/* A factor that varies with the time since its step began. */
#ifndef APPS_AMPLITUDE_H
#define APPS_AMPLITUDE_H

#include "model/values.h"

/* It is a formula in t, or else a table. That is constant beyond its ends, and at a jump its later value counts. */
typedef struct {
  Formula *formula;
  int      points;
  const double (*at)[2]; /* [points] time, which does not fall, and value */
  double delay;          /* is subtracted from the time */
  bool   smooth;         /* between its points it follows Abaqus's smooth step, and not a line */
} Amplitude;

/* The index of the table's first point after this time, or the number of points. */
int    AmplitudePointAfter(const Amplitude *amplitude, double time);
double AmplitudeOfTable(const Amplitude *amplitude, double time);

#endif
