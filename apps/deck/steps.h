/* A deck's steps: the supports, loads and requests that each hands on to the next. */
#ifndef APPS_DECK_STEPS_H
#define APPS_DECK_STEPS_H

#include "deck/cards.h"

typedef struct Curve      Curve; /* an *AMPLITUDE */
typedef struct TimePoints TimePoints;

typedef struct {
  const Curve *amplitude; /* NULL for a factor of 1 */
  double       delay;
} Timing;

/* A value that lasts from step to step. */
typedef struct {
  uint64_t key;
  int      step; /* the last step that gave the value */
  int    tag; /* of a support, the number of its reaction's name; of gravity or rotation, the last step that gave it */
  double fixed; /* the value is this plus `scaled` times the amplitude */
  double scaled;
  Timing timing; /* of an amplitude over total time, or of any in a step that has increments */
  double before; /* the value that the last step left, in a nonlinear deck */
  bool   frozen;
} Entry;

/* A family of loads or supports, as CalculiX calls it: what one OP=NEW clears. */
typedef struct {
  Map map;
  LIST(Entry) entries;
  bool changed, varies; /* since it was last listed; with time */
} Family;

typedef enum {
  FAMILY_DISPLACEMENTS,
  FAMILY_PRESCRIBED_TEMPERATURES,
  FAMILY_FORCES,
  FAMILY_FLOWS,
  FAMILY_TEMPERATURES,
  FAMILY_DISTRIBUTED,
  FAMILY_FIELDS, /* gravity and centrifugal loads */
  FAMILY_FLUXES,
  FAMILY_FILMS,
  FAMILY_RADIATION,
  FAMILIES
} FamilyName;

typedef enum {
  REQUEST_NODE_FILE,
  REQUEST_ELEMENT_FILE,
  REQUEST_NODE_PRINT,
  REQUEST_ELEMENT_PRINT,
  REQUEST_SECTION_PRINT,
  REQUEST_CONTACT_FILE,
  REQUEST_CONTACT_PRINT,
  REQUESTS
} Request;

/* The variant of a keyword that starts a procedure. */
#define ANALYSIS(physics, procedure) ((procedure)*PHYSICS_COUNT + (physics))

typedef struct {
  Card   *card, *procedure;
  Physics physics; /* it may be coupled */
  Cards   cards;
} StepCards;

typedef LIST(Load) Loads;

typedef struct {
  int      supports;
  Support *support;
  Loads    temperatures;
  Loads    on_nodes, on_elements;
} StepLists;

typedef struct {
  double mass, stiffness;
  int    cards;
  Place  place;
} Damping;

/* At most one of these is given. */
typedef struct {
  int               every, intervals;
  double            interval;
  const TimePoints *points;
} OutputTimes;

/* What steps hand on to the next. */
typedef struct {
  int                    step;         /* from 1 */
  double                 period, time; /* the step's length, and the total time at its end */
  Procedure              procedure;    /* of the step, or of its heat if it is coupled */
  ModeRequest            modes;
  Stepping               stepping;
  bool                   large, sudden; /* as in Step */
  bool                   incremental;   /* the step is transient, or a static one of a nonlinear solid */
  const CofemContactLaw *contact_laws;
  Damping                damping;
  OutputTimes            output_times;
  const Amplitude       *ramp;            /* of the step, once it is needed */
  Dictionary             step_amplitudes; /* the Amplitude for each Timing */
  bool                   moved, buckled,
      vibrated; /* earlier steps: a dynamic one; since the last static or dynamic one, *BUCKLE and *FREQUENCY */
  Family     family[FAMILIES];
  unsigned   mentioned;                  /* bit l: the step has had a card for this family */
  bool       reset_temperatures, heated; /* the second: a heat step has given the temperatures */
  StepLists  last[PHYSICS_COUNT]; /* of the last step of each physics; steps share the lists that have not changed */
  Dictionary reactions, field_numbers;
  LIST(Load) fields;                       /* gravity and centrifugal loads: their cells and axes */
  const Card *in_force[FAMILIES][2];       /* the last card of each keyword that has entries in a family */
  int         cleared[FAMILIES];           /* the last step that cleared it */
  unsigned    requested;                   /* bit Request: the step has had such a card */
  bool        files_requested, in_history; /* in_history: the cards follow Abaqus's *OUTPUT, HISTORY */
  unsigned    filed[2], filed_locally[2];
  bool        contact_filed;
  LIST(Table) tables;
} History;

/* ---- amplitudes.c, family.c ---- */

CardReader ReadAmplitude;
Timing     TimingOf(Reader *r, const char *amplitude_key, const char *delay_key);
bool       OverTotalTime(Timing timing);
/* The amplitude's value at the end of the current step. */
double Factor(const Reader *r, Timing timing);
/* The same over the current step. Equal timings share it. */
const Amplitude *AmplitudeInStep(Reader *r, Timing timing);
/* From 0 to 1 over the current step. */
const Amplitude *RampInStep(Reader *r);

typedef enum { LAST_WINS, ADDS_IN_STEP } Repeat;

/* Obeys the current card's OP=NEW if it is the step's first for this family, and says whether it did. */
bool   FamilyOpen(Reader *r, FamilyName name);
void   FamilyClear(Reader *r, FamilyName name);
Entry *FamilyPut(Reader *r, FamilyName name, uint64_t key, double value, Timing timing, Repeat repeat);
double EntryValue(Reader *r, const Entry *entry);
/* A value over the current step is `fixed`, plus `scaled` times the amplitude. Only a step with increments has one. A
 * static one ramps its loads. */
typedef struct {
  double           fixed, scaled;
  const Amplitude *amplitude;
} Course;

Course EntryCourse(Reader *r, const Entry *entry);
/* The same for a load of a solid. */
Course EntryRamp(Reader *r, const Entry *entry);
/* After a step with increments, its ramps and its amplitudes over step time leave the values that they have at its end.
 */
void FamiliesSettle(Reader *r);
/* Whether the family's values may differ from those at the last call. */
bool FamilyChanged(Reader *r, FamilyName name);

/* ---- procedures.c, output_times.c ---- */

/* Of a coupled step, that of its heat. */
Procedure  ProcedureOf(const Card *card);
CardReader ReadProcedure, ReadPhysicalConstants, ReadDamping, CheckDamping, ReadTimePoints;
/* Takes the times from the parameters of a request for output. */
CardReader ReadOutputTimes;
void       ListOutputTimes(Reader *r, Stepping *stepping);

/* ---- steps.c, nodal_loads.c, element_loads.c, requests.c ---- */

void ReduceSteps(Reader *r);
/* Whether this step or a later one has the physics. If none has, IsApplied refuses the current card's loads or passes
 * over them.
 */
bool       StepFollows(const Reader *r, Physics physics);
bool       IsApplied(Reader *r, Physics physics);
CardReader ReadBoundary, ReadPointLoad, ReadTemperature, ReadInitialConditions;
CardReader ReadElementLoad, ScreenElementLoad, ReadRequest, ReadSectionRequest, ReadContactRequest, ReadOutput;
/* Bring the lists of the step's physics up to date. */
void       ListNodalLoads(Reader *r, Physics physics, StepLists *lists);
NodeValues ListInitialVelocities(Reader *r);
void       InheritInitialTemperatures(Reader *r);
void       ListElementLoads(Reader *r, Physics physics, StepLists *lists);
void       ListRequests(Reader *r, Physics physics, StepOutput *output);

#endif
