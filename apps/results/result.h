/* What a physics module gives back for one step, and what is derived from its fields. */
#ifndef APPS_RESULT_H
#define APPS_RESULT_H

#include "model/deck_output.h"
#include "results/regions.h"

enum { MAX_FIELDS = 16, MAX_COMPONENTS = 6 };

/* What the summary tells of a field. */
enum { REPORT_PROBES = 1, REPORT_PEAK = 2, REPORT_PEAK_POINT = 4, REPORT_RANGE = 8 /* of its components */ };

typedef struct {
  CofemField data;
  unsigned   report;
  bool       split; /* its values are at the nodes of the regions' mesh, as all are after ResultEvaluate */
  /* From ResultEvaluate, the same on all ranks: */
  double peak, peak_at[3]; /* the largest nodal value, or length of a vector */
  double least,
      least_at[3];  /* with REPORT_RANGE, the peak is the largest first component, and this the least last one */
  double *at_probe; /* [model->probes * components], unless the physics has given it */
} Field;

typedef struct {
  const char *group;
  double      force[RIGID_MOTIONS]; /* and its moment about the origin; or the heat flow into the body, and zeros */
} Reaction;

typedef struct {
  const char *name;
  PetscInt    tied, loose;                /* slave nodes */
  double centre[3], force[RIGID_MOTIONS]; /* on the slave, with the moment about that centre; or the heat into it */
  bool   is_bolt;
  double tension, shortening;
} TieForce;

typedef struct {
  const char *name;
  double      force[RIGID_MOTIONS]; /* on the slave, with the moment about the origin */
  double      normal_force;         /* the integral of the pressure */
  double      area, slipping_area, largest_pressure, largest_slip;
  double      least_gap; /* INFINITY if the surfaces are far apart */
} ContactForce;

typedef struct {
  const char *name;
  double      area, centre[3], normal[3]; /* the mean normal is of unit length, or zero */
  double      force[RIGID_MOTIONS];       /* on what is behind the section, with the moment about its centre */
} SectionForce;

typedef struct {
  const char *name; /* NULL for the whole, and for a material that no cell has */
  double      volume, mass, energy;
} Total;

/* Of a solid. The whole has the springs and the point masses too. */
typedef struct {
  int    materials;
  Total *of_material, whole;
  double centre_of_mass[3];
  double stress_error; /* the root of the mean square of that field, over the stress's */
  bool   has_hourglass;
  double hourglass_share;
} BodyTotals;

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
  const double *of_cell[QUANTITY_COUNT];   /* ELSE and EVOL, of the owned cells */
  const int    *material;                  /* [mesh->cells] into model->material, for MaterialAxes */
  /* Of the constraints' extra nodes, the same on all ranks. Their force is the reaction plus the load, which for
   * a rigid body includes the loads on its nodes. */
  int           components;                                 /* of the form: 1, or one per dimension */
  const double *extra_value, *extra_force, *extra_velocity; /* [extra_nodes * components] */
} Quantities;

/* The modes of a step, which count from 1. */
typedef struct {
  bool          of_buckling;
  int           first, last; /* of those that are shown; 0 stands for the static solution of buckling */
  const double *value;       /* [last] squares of angular frequencies, or buckling factors */
  bool          counted;     /* as in CofemModesInfo */
  /* Only of a solid's frequencies: */
  bool with_friction;                           /* in the preload */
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
  double residual; /* relative, of the last solve */
  bool   of_heat;
} IncrementRow;

/* A step's state at an output time, or one of its modes. It lasts until it has been written. */
typedef struct Result {
  int                  step; /* index into model->step */
  double               time; /* from the start of the first step */
  bool                 ends_step;
  int                  frame; /* the number of the mode, or of the result in a step with increments, from 1; else 0 */
  int                  increment, increments; /* so far: nominal ones, and all */
  const Spectrum      *spectrum;              /* NULL unless the step has modes */
  const struct Result *heat;                  /* of a coupled step: its heat flows */
  double               kinetic_energy;        /* in dynamics */
  BodyTotals           totals;
  const Regions       *regions;
  Quantities           quantities;
  int64_t              unknowns;
  const char          *method, *escalation;       /* as in CofemSolverInfo */
  PetscInt             iterations, linear_solves; /* linear solves are counted only for flow and nonlinear solids */
  double               residual;
  int                  fields;
  Field                field[MAX_FIELDS];
  int                  reactions;
  Reaction            *reaction;
  int                  flow_rates;
  FlowRate            *flow_rate;
  int                  ties, sections, contacts;
  ContactForce        *contact;
  bool                 unstable; /* an equilibrium of this nonlinear static step was */
  TieForce            *tie;
  SectionForce        *section;
  /* The sums of the loads, and of what equations and springs take from the ground, as in a Reaction */
  double load[RIGID_MOTIONS], ground[RIGID_MOTIONS];
  bool   grounded;
  bool   balances; /* those and the reactions must add up to zero, which is a check */
} Result;

/* Local. That sum. */
void ResultBalance(const Result *result, double sum[RIGID_MOTIONS]);

typedef struct {
  double normal, shear, torque, bending; /* tension is positive; the second and the last are sizes */
} SectionParts;

SectionParts SectionSplit(const SectionForce *section);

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
