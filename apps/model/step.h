/* A step is a physics and a procedure, with its supports and loads. These are the totals at the step's end, whatever
 * earlier steps had. A case file gives them as formulas on the mesh's groups. A deck lists nodes, sides and cells by
 * their ids, which for a node may be that of one of the constraints' extra nodes. Vectors are in x, y and z. */
#ifndef APPS_STEP_H
#define APPS_STEP_H

#include "model/values.h"

typedef enum { PHYSICS_SOLID, PHYSICS_HEAT, PHYSICS_FLOW, PHYSICS_WIND, PHYSICS_COUNT } Physics;
typedef enum { PROCEDURE_STATIC /* or steady */, PROCEDURE_COUNT } Procedure;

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
  NodeValue at;
  bool      frozen;       /* it keeps the value that the earlier steps left, and `at.value` does not count */
  double    direction[3]; /* of its reaction; zero for a moment, and x for a heat flow */
} NodeSupport;

/* It has either formulas or nodes. No unknown is listed twice in a step. */
typedef struct {
  Name         name;  /* under which its total reaction is reported; with formulas, that of their group */
  Vector       value; /* NULL for the components that stay free; a temperature is the first */
  size_t       nodes;
  NodeSupport *node; /* [nodes] */
} Support;

/* ---- Loads ---- */

/* A load has up to three values at a point. */
typedef enum {
  LOAD_NODAL,            /* a force or a heat flow for each entry of `node` */
  LOAD_FORCE,            /* a total, spread evenly over its group */
  LOAD_TRACTION,         /* force per area */
  LOAD_PRESSURE,         /* it pushes into the body */
  LOAD_GRAVITY,          /* an acceleration */
  LOAD_CENTRIFUGAL,      /* the square of the angular speed */
  LOAD_BODY_FORCE,       /* force per volume */
  LOAD_TEMPERATURE,      /* of a solid, for each entry of `node`; other nodes keep their last temperature */
  LOAD_TEMPERATURE_RISE, /* of a solid, above its stress-free state; it takes the place of nodal temperatures */
  LOAD_FLUX,             /* heat per area, into the body */
  LOAD_FILM,             /* the coefficient, then the ambient temperature */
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

  double origin[3], axis[3]; /* of a centrifugal load; the axis has unit length */
} Load;

/* ---- Steps ---- */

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
} Step;

/* The step's first load of this kind, or NULL. */
static inline const Load *StepFindLoad(const Step *step, LoadKind kind)
{
  for (int l = 0; l < step->loads; l++)
    if (step->load[l].kind == kind) return &step->load[l];
  return NULL;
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
