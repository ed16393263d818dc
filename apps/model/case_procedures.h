/* The keys of a step that say how it is solved: `frequencies`, `buckling`, `time` and `increments`, and its initial
 * values. */
#ifndef APPS_CASE_PROCEDURES_H
#define APPS_CASE_PROCEDURES_H

#include "model/keys.h"

/* Those keys, whose readers do nothing. */
#define PROCEDURE_KEYS                                                                                                 \
  {"frequencies", ReadNothing, 0, KEY_OPTIONAL}, {"buckling", ReadNothing, 0, KEY_OPTIONAL},                           \
      {"time", ReadNothing, 0, KEY_OPTIONAL}, {"increments", ReadNothing, 0, KEY_OPTIONAL},                            \
      {"initial_temperature", ReadNothing, 0, KEY_OPTIONAL},                                                           \
  {                                                                                                                    \
    "initial_velocity", ReadNothing, 0, KEY_OPTIONAL                                                                   \
  }

/* Gives a step, which has its physics, its procedure and its period. */
PetscErrorCode ReadProcedureKeys(Entry mapping, Step *step);

/* Rows of two numbers. `argument` is what the first column has. It rises from row to row, or with `jumps` at least does
 * not fall. */
PetscErrorCode ReadRows(Entry entry, const char *argument, bool jumps, int *rows, const double (**result)[2]);

EntryReader ReadFlag;          /* bool */
EntryReader ReadAmplitudeKey;  /* const Amplitude *, from a formula in t, or a list of times and values */
EntryReader ReadNumberOrTable; /* Number, which may be a list of temperatures and values */

#endif
