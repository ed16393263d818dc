/* The phases that -log_view reports. */
#ifndef COFEM_EVENTS_H
#define COFEM_EVENTS_H

#include <cofem.h>

typedef enum {
  EVENT_LEVELS,
  EVENT_AGGREGATE,
  EVENT_PLACE,
  EVENT_CALIBRATE,
  EVENT_CYCLE,
  EVENT_ANALYSE,
  EVENT_FACTOR,
  EVENT_COUNT
} Event;

PetscErrorCode EventBegin(Event event);
PetscErrorCode EventEnd(Event event);

#endif
