/* A pressure that is given at scattered points, as a wind run writes it for its buildings. */
#ifndef APPS_PRESSURE_TABLE_H
#define APPS_PRESSURE_TABLE_H

#include "model/keys.h"

/* A Formula * that takes the value of the nearest point, from a mapping with the key `table`. */
EntryReader ReadPressureTable;

#endif
