/* Supports and loads that a step lists node by node, side by side or cell by cell, as decks do. They are the step's
 * totals, in x, y and z, whatever earlier steps said. Ids are the mesh's, or those of the constraints' extra nodes. */
#ifndef APPS_LISTED_H
#define APPS_LISTED_H

#include "base/refuse.h"

typedef struct {
  int64_t node;
  int     component; /* 0 for a temperature or a heat flow */
  double  value;
} NodeValue;

typedef struct {
  size_t     count;
  NodeValue *item;
} NodeValues;

/* No unknown is held twice. */
typedef struct {
  NodeValue at;
  bool      frozen;       /* held where the steps before left it, whatever the value */
  int       reaction;     /* the entry of Listed.reaction_name that its reaction counts for */
  double    direction[3]; /* of that reaction, in x, y and z; zero for a moment, and x for a heat flow */
} Hold;

typedef enum {
  SIDE_PRESSURE, /* pushes in */
  SIDE_TRACTION,
  SIDE_FLUX, /* inwards */
  SIDE_FILM  /* the coefficient, then the ambient temperature */
} SideLoadKind;

typedef struct {
  SideLoadKind kind;
  double       value[3];
} SideLoad;

typedef enum {
  BODY_GRAVITY,     /* `vector` is the acceleration */
  BODY_CENTRIFUGAL, /* `value` is the square of the angular speed about the unit `vector` through `point` */
  BODY_FORCE,       /* `vector` is the force per volume */
  BODY_SOURCE       /* `value` is the heat per volume */
} BodyLoadKind;

typedef struct {
  Place        place;
  BodyLoadKind kind;
  double       value, vector[3], point[3];
  size_t       cells;
  int64_t     *cell;
} BodyLoad;

typedef struct {
  size_t       holds;
  Hold        *hold;
  int          reactions;
  const char **reaction_name; /* [reactions] */
  NodeValues   loads;         /* forces or heat flows; they add up */
  /* Of a solid step. Nodes that are not listed keep the last step's temperature, which may be a heat step's result,
   * or with `reset_temperatures` go back to the initial one. */
  NodeValues temperatures;
  bool       reset_temperatures;
  size_t     sides;
  CofemSide *side;      /* [sides] */
  SideLoad  *side_load; /* [sides] */
  size_t     bodies;
  BodyLoad  *body;
} Listed;

#endif
