/* Hardening curves over temperature, as the rows of the library's law "plastic". */
#ifndef APPS_HARDENING_H
#define APPS_HARDENING_H

#include "model/values.h"

enum { MAX_HARDENING_POINTS = 5000, MAX_HARDENING_CURVES = 50 };

/* Stress over plastic strain. It is constant beyond its ends. */
typedef struct {
  double temperature;
  int    points;
  const double (*at)[2]; /* the strains ascend */
} StressCurve;

typedef struct {
  int                count;
  const StressCurve *curve; /* by ascending temperature */
} StressCurves;

/* The back stress is by how much its curve has risen. With no curves of the yield stress, that is the first stress of
 * the other. */
typedef struct {
  StressCurves yield, back;
} Hardening;

/* The most numbers that HardeningTabulate gives, and the most doubles that it uses. */
void HardeningMeasure(Hardening hardening, size_t *numbers, size_t *doubles);
/* Has a row for each strain of any curve. The numbers keep pointers into `memory`. Returns their count. */
int HardeningTabulate(Hardening hardening, Place place, double *memory, Number *number);

#endif
