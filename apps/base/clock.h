/* Wall time by phase. Every moment since the start belongs to one phase, so they add up to the total. */
#ifndef APPS_CLOCK_H
#define APPS_CLOCK_H

#include <cofem.h>

typedef enum { PHASE_READ, PHASE_PARTITION, PHASE_ASSEMBLE, PHASE_SETUP, PHASE_SOLVE, PHASE_WRITE, PHASES } Phase;

extern const char *const phase_names[PHASES];

typedef struct {
  double last; /* MPI_Wtime at the start or the latest charge */
  double seconds[PHASES], total;
} Clock;

/* Waits for all ranks, then counts the time since the last charge for `phase`. */
PetscErrorCode ClockCharge(Clock *clock, Phase phase);
/* Counts a part of one phase's time for another. */
void ClockMove(Clock *clock, double seconds, Phase from, Phase to);

#endif
