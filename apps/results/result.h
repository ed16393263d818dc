/* What a physics module gives back for one step, and what is derived from its fields. */
#ifndef APPS_RESULT_H
#define APPS_RESULT_H

#include "model/deck_output.h"
#include "results/regions.h"

enum { MAX_FIELDS = 8, MAX_COMPONENTS = 6 };

/* What the summary tells of a field. */
enum { REPORT_PROBES = 1, REPORT_PEAK = 2, REPORT_PEAK_POINT = 4 };

typedef struct {
  CofemField data;
  unsigned   report;
  bool       split; /* its values are at the nodes of the regions' mesh, as all are after ResultEvaluate */
  /* From ResultEvaluate, the same on all ranks: */
  double  peak, peak_at[3]; /* the largest nodal value, or length of a vector */
  double *at_probe;         /* [model->probes * components] */
} Field;

typedef struct {
  const char *group;
  double      force[3]; /* or the heat flow into the body, and two zeros */
} Reaction;

typedef struct {
  const char *group; /* NULL for the boundary that is in no group */
  double      value; /* the volume that leaves the fluid in a unit of time */
  bool        open;  /* somewhere on the group, the velocity along the normal is free */
  int         axis;  /* of a plane section through the fluid: the one along which the value is positive; else -1 */
} FlowRate;

/* The arguments with which CofemFieldRecover calls `f` at each integration point of each local cell in turn. */
typedef struct {
  int                 components;
  const double       *field;
  int                 width;
  CofemPointFunction *f;
  void               *context;
} Sampler;

/* A step has the quantities of its physics that its StepOutput asks for; others may be NULL. A solid step may have NT.
 * All are in x, y and z, and tensors are xx, yy, zz, xy, yz, zx, with the tensor's shear strains. RF is the internal
 * force: K u less the thermal load, over the whole thickness or ring. RFL is its counterpart for heat.
 * Nodal values are means over all cells at a node, whatever their materials, as CalculiX's files have them. */
typedef struct {
  const double *nodal[QUANTITY_COUNT];     /* fields of 3 (U, RF, HFL), 1 (NT, RFL) or 6 components (S, E, ME) */
  Sampler       at_points[QUANTITY_COUNT]; /* of S, E, ME and HFL */
  const int    *material;                  /* [mesh->cells] into model->material, for MaterialAxes */
  /* Of the constraints' extra nodes, the same on all ranks. Their force is the reaction plus the load, which for
   * a rigid body includes the loads on its nodes. */
  int           components;                                 /* of the form: 1, or one per dimension */
  const double *extra_value, *extra_force, *extra_velocity; /* [extra_nodes * components] */
} Quantities;

enum { RIGID_MOTIONS = 6 }; /* along x, y and z, and about those axes */

/* The modes of a step, which count from 1. */
typedef struct {
  bool          of_buckling;
  int           first, last; /* of those that are shown; 0 stands for the static solution of buckling */
  const double *value;       /* [last] squares of angular frequencies, or buckling factors */
  bool          counted;     /* as in CofemModesInfo */
  /* Only of a solid's frequencies: */
  const double (*participation)[RIGID_MOTIONS]; /* [last] their squares are the effective masses */
  double total_mass[RIGID_MOTIONS];             /* of what is free to move */
} Spectrum;

/* In cycles per time; 0 for a negative eigenvalue. */
static inline double SpectrumFrequency(const Spectrum *spectrum, int mode)
{
  return sqrt(fmax(spectrum->value[mode - 1], 0)) / (2 * PETSC_PI);
}

/* The frequency or the buckling factor, which stands for the mode's time in files. */
static inline double SpectrumLabel(const Spectrum *spectrum, int mode)
{
  return !mode ? 0 : spectrum->of_buckling ? spectrum->value[mode - 1] : SpectrumFrequency(spectrum, mode);
}

/* A finished increment, as in CalculiX's .sta file. */
typedef struct {
  int    step; /* index into model->step */
  int    number, attempts, solves;
  double total_time, step_time, size;
} IncrementRow;

/* A step's state at an output time, or one of its modes. It lasts until it has been written. */
typedef struct Result {
  int                  step; /* index into model->step */
  double               time; /* from the start of the first step */
  bool                 ends_step;
  int                  frame; /* the number of the mode, or of a transient step's result, from 1; else 0 */
  int                  increment, increments;         /* so far: nominal ones, and all */
  const Spectrum      *spectrum;                      /* NULL unless the step has modes */
  const struct Result *heat;                          /* of a coupled step: its heat flows */
  double               kinetic_energy, strain_energy; /* in dynamics */
  const Regions       *regions;
  Quantities           quantities;
  int64_t              unknowns;
  const char          *method, *escalation;       /* as in CofemSolverInfo */
  PetscInt             iterations, linear_solves; /* linear solves are counted only for flow */
  double               residual;
  int                  fields;
  Field                field[MAX_FIELDS];
  int                  reactions;
  Reaction            *reaction;
  int                  flow_rates;
  FlowRate            *flow_rate;
  double               load[3];  /* the sum of the loads */
  bool                 balances; /* the reactions alone must balance the load, so the sum of both is a check */
} Result;

/* The number of components of a reaction and of the load: 3 for a force, 1 for a heat flow. */
static inline int ReactionComponents(const Result *result)
{
  return result->quantities.components == 1 ? 1 : 3;
}

static inline bool ResultIsMode(const Result *result)
{
  return result->spectrum && result->frame;
}

static inline bool ResultIsTransient(const Result *result)
{
  return !result->spectrum && result->frame;
}

static inline const double *FieldAtProbe(const Field *field, int probe)
{
  return field->at_probe + (size_t)probe * field->data.components;
}

/* A field of the model's mesh. */
void ResultAddField(Result *result, const char *name, int components, const double *values, unsigned report);
/* A field of the regions' mesh, which may jump between materials. */
void ResultAddSplitField(Result *result, const char *name, int components, const double *values, unsigned report);
/* Finds the peaks and the values at the probes. Refuses fields that are not finite. */
PetscErrorCode ResultEvaluate(Pool *pool, const Model *model, Result *result);

#endif
