/* A step is a physics and a procedure, with its supports and loads. These are the totals at the step's end, whatever
 * earlier steps had. A case file gives them as formulas on the mesh's groups. A deck lists nodes, sides and cells by
 * their ids, which for a node may be that of one of the constraints' extra nodes. Vectors are in x, y and z.
 * In a step with increments a value can have an amplitude, which multiplies it. The readers give a nonlinear static
 * step its ramps of loads in that way. Its other prescribed values and temperatures are ramped from where they were. */
#ifndef APPS_STEP_H
#define APPS_STEP_H

#include "model/amplitude.h"

#include <cofem_contact.h>

/* The readers turn a coupled step into one of a solid, which has a step of heat within it. */
typedef enum { PHYSICS_SOLID, PHYSICS_HEAT, PHYSICS_FLOW, PHYSICS_WIND, PHYSICS_COUPLED, PHYSICS_COUNT } Physics;
typedef enum {
  PROCEDURE_STATIC, /* or steady */
  PROCEDURE_FREQUENCY,
  PROCEDURE_BUCKLING,
  PROCEDURE_TRANSIENT, /* of a solid, dynamics */
  PROCEDURE_COUNT
} Procedure;

static inline bool ProcedureHasModes(Procedure procedure)
{
  return procedure == PROCEDURE_FREQUENCY || procedure == PROCEDURE_BUCKLING;
}

typedef struct {
  int64_t node;
  int     component; /* 0 for a temperature or a heat flow */
  double  value;
} NodeValue;

typedef struct {
  size_t     count;
  NodeValue *item;
} NodeValues;

/* ---- Supports: prescribed displacements, temperatures and velocities (Dirichlet conditions) ---- */

typedef struct {
  NodeValue        at;
  bool             frozen; /* it keeps the value that the earlier steps left, and `at.value` does not count */
  const Amplitude *amplitude;
} NodeSupport;

/* It has either formulas or nodes. No unknown is listed twice in a step. */
typedef struct {
  Name             name;     /* under which its total reaction is reported; with formulas, that of their group */
  Vector           value;    /* NULL for the components that stay free; a temperature is the first */
  Vector           rotation; /* of a case file's reference point, until the reader has listed its nodes */
  size_t           nodes;
  NodeSupport     *node;      /* [nodes] */
  const Amplitude *amplitude; /* of the formulas */
} Support;

/* ---- Loads ---- */

/* A load has up to three values at a point. */
typedef enum {
  LOAD_NODAL,  /* a force or a heat flow for each entry of `node` */
  LOAD_FORCE,  /* a total, spread evenly over its group */
  LOAD_MOMENT, /* This and the next are in case files, whose reader makes them nodal. */
  LOAD_PRETENSION,
  LOAD_TRACTION,         /* force per area */
  LOAD_PRESSURE,         /* it pushes into the body */
  LOAD_GRAVITY,          /* an acceleration */
  LOAD_CENTRIFUGAL,      /* the square of the angular speed */
  LOAD_BODY_FORCE,       /* force per volume */
  LOAD_TEMPERATURE,      /* of a solid, for each entry of `node`; other nodes keep theirs. Those with an amplitude come
                            again. */
  LOAD_TEMPERATURE_RISE, /* of a solid, above its stress-free state; it takes the place of nodal temperatures */
  LOAD_FLUX,             /* heat per area, into the body. It and those below are of heat. */
  LOAD_FILM,             /* the coefficient, then the ambient temperature */
  LOAD_RADIATION,        /* to a sink: the emissivity, then the ambient temperature */
  LOAD_SOURCE,           /* heat per volume */
  LOAD_KINDS
} LoadKind;

enum { FILM_COEFFICIENT, FILM_AMBIENT };

typedef enum { ON_GROUP, ON_ALL_CELLS, ON_NODES, ON_SIDES, ON_CELLS } LoadExtent;

typedef struct {
  Place    place;
  LoadKind kind;

  /* Where it acts: on the named group, on all cells, or on the members of one of three lists */
  LoadExtent       extent;
  Name             group;
  size_t           members;
  const NodeValue *node; /* [members] with the values */
  const CofemSide *side; /* [members] */
  const int64_t   *cell; /* [members] */

  /* Each of its values is `factor` times the first of these that is given */
  double factor;
  const double (*of_member)[3]; /* [members] */
  Vector formula;
  double uniform[3];

  const Amplitude *amplitude;             /* of its values; in a film or radiation, of the ambient temperature */
  const Amplitude *coefficient_amplitude; /* of their other value */

  double origin[3], axis[3]; /* of a centrifugal load; the axis has unit length */
} Load;

/* ---- Steps ---- */

enum { MAX_MODES = 2000, MAX_INCREMENTS = 10000000 };

typedef struct {
  int    count;
  double lowest, highest; /* of those, only these frequencies are shown; 0 for no limit */
  bool   preloaded;       /* by the last static step */
} ModeRequest;

#define DEFAULT_TIME_TOLERANCE 1e-4
#define DEFAULT_ALPHA (-0.05)

/* Times are from the step's start. */
typedef struct {
  /* The nominal increments, or 0 for none. They grow from the first to the largest. Unless they are fixed, each is
   * divided as the estimate of the error demands. */
  double first, largest;
  bool   fixed;
  bool   steady;      /* time only orders the loads, so the first increment is tried whole */
  double tolerance;   /* of that error */
  double most_change; /* of a free temperature in an increment, or 0. With it, all increments count as nominal ones. */

  /* Results are written after so many nominal increments unless that is 0, at these times, and at the end. */
  int           every, times;
  const double *time; /* [times] ascending */

  double alpha, mass_damping, stiffness_damping; /* as in CofemStepperSettings */
  bool   lumped;                                 /* the mass is */
} Stepping;

typedef struct {
  Place       place;
  const char *name; /* NULL if the user gave none */
  Physics     physics;
  Procedure   procedure;
  double      period, time; /* its length, and the total time at its end */
  int         supports, loads;
  Support    *support;            /* [supports] in the order of the file */
  Load       *load;               /* [loads] */
  bool        reset_temperatures; /* of a solid: nodes without a LOAD_TEMPERATURE go back to the initial one */

  bool                   large;        /* a solid's strains and rotations */
  bool                   sudden;       /* a nonlinear static step ramps nothing */
  double                 balance;      /* Newton's tolerance, or 0 */
  const CofemContactLaw *contact_laws; /* [assembly.contacts] in place of the pairs' own, or NULL */

  ModeRequest modes;
  Stepping    stepping;
  /* A transient step's initial temperature or velocity, if it does not go on from the last step's */
  Vector           initial;
  NodeValues       initial_at_nodes;
  const Amplitude *body_amplitude; /* of a case file's gravity or sources */
  int              heat;           /* of a coupled step, the index of its step of heat among the model's; else 0 */
} Step;

/* The step's first load of this kind, or NULL. */
static inline const Load *StepFindLoad(const Step *step, LoadKind kind)
{
  for (int l = 0; l < step->loads; l++)
    if (step->load[l].kind == kind) return &step->load[l];
  return NULL;
}

/* Whether a load's part of the matrix changes, with the temperature or with time. */
static inline bool LoadIsVaryingExchange(const Load *load)
{
  return load->kind == LOAD_RADIATION || load->coefficient_amplitude;
}

/* `member` is the index of the side or cell in a load that lists them. */
static inline void LoadEvaluate(const Load *load, size_t member, const double x[3], double value[3])
{
  for (int k = 0; k < 3; k++) {
    Formula *formula = load->formula.component[k];

    value[k] = load->factor * (load->of_member ? load->of_member[member][k]
                               : formula       ? FormulaEvaluate(formula, x)
                                               : load->uniform[k]);
  }
}

#endif
