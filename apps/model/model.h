/* What the user asks for, whichever kind of file it came from. It is the same on all ranks. Values keep their
 * place, because many faults only show against the mesh. */
#ifndef APPS_MODEL_H
#define APPS_MODEL_H

#include "model/assembly.h"
#include "model/axes.h"
#include "model/step.h"

typedef enum { FORMULATION_DISPLACEMENT, FORMULATION_MIXED } Formulation;
typedef enum { PLANE_STRAIN, PLANE_STRESS, PLANE_AXISYMMETRIC /* about y */ } Plane;
/* Of hex8 and quad4 cells: as by CofemMeshAverageStrain and CofemMeshAddIncompatibleModes. */
typedef enum { STRAIN_COMPATIBLE, STRAIN_MEAN, STRAIN_INCOMPATIBLE } AssumedStrain;

/* What a group of cells is made of, and how it is modelled. */
typedef struct {
  Name     group;
  Number   young, poisson, density, expansion, conductivity, specific_heat, viscosity;
  Number   expansion_zero; /* the temperature from which the expansion is a mean */
  Formula *source;         /* heat per volume; it is among the loads of every heat step */
  /* Anisotropic constants in the material's axes, which replace the isotropic ones, or NULL.
   * Tensors are xx, yy, zz, xy, yz, zx. */
  const Number      *stiffness;      /* [21] the upper triangle by rows, for engineering shear strains */
  const Number      *expansions;     /* [6] tensor components */
  const Number      *conductivities; /* [6] */
  const Orientation *orientation;    /* NULL for x, y and z */
  /* In 2D these replace the model's, if given. Axisymmetric loads and reactions are for the whole ring. */
  Choice plane;
  Number thickness;
  bool   reduced;         /* as by CofemMeshReduceIntegration */
  bool   mean_dilatation; /* as by CofemMeshAverageDilatation, whatever the Poisson ratio, unless in plane stress */
  AssumedStrain assumed_strain;
  /* A law of CofemMaterialLawFind, or NULL for elasticity. Unless it is hyperelastic, Lame's constants come before its
   * own. If it is, `young` and `poisson` are those without strain. */
  const char   *law;
  bool          hyperelastic;
  int           constants;
  const Number *constant;
} Material;

typedef struct {
  Name   name;
  Vector point;
} Probe;

typedef struct {
  const char  *path;
  const char  *mesh_path; /* NULL if the mesh has no file of its own */
  int          includes;
  const char **include; /* [includes] other files that were read; rank 0 alone need know them */
  CofemMesh    mesh;    /* a reader creates it; the caller sets it up and destroys it */
  Choice       physics, formulation, plane;
  Number       thickness;
  int          materials;
  Material    *material;
  int          steps, inner_steps;
  Step        *step; /* [steps + inner_steps] the user's, and then the heat of those that are coupled */
  Number       absolute_zero, stefan_boltzmann;
  Number       reference_temperature; /* of the stress-free state */
  NodeValues   initial_temperature;   /* it replaces the reference temperature at the listed nodes */
  /* The constraints' extra nodes have ids that no node of the mesh has. */
  CofemConstraints         constraints[PHYSICS_COUNT];
  const ExtraNode         *extra_node[PHYSICS_COUNT]; /* [extra_nodes] of those */
  Assembly                 assembly;
  const struct DeckOutput *output; /* NULL for a case file */
  struct WindCase         *wind;   /* with `physics: wind`, all that the case says; there is then no mesh */
  int                      probes;
  Probe                   *probe;
  FormulaSet               formulas;
  bool                     nonlinear; /* its solid is, so its static and dynamic steps all go on from each other */
  bool                     omit_field_files; /* the user wants no .vtu, .pvd and .frd files */
  int                      refinements; /* that are still to be made. A deck's reader makes those that it finds here. */
  bool                     unsupported; /* it has been refused only for things that CalculiX has */
  bool                     as_calculix; /* the files are those that CalculiX would write */
} Model;

/* As in case files and summaries. It ends with NULL. */
extern const char *const physics_names[PHYSICS_COUNT + 1];

static inline bool ModelIsDeck(const Model *model)
{
  return model->output;
}

static inline bool ModelIsMixed(const Model *model)
{
  return model->formulation.value == FORMULATION_MIXED;
}

extern const char *const procedure_names[PROCEDURE_COUNT];

/* The step whose procedure sets the times: that of the heat if it is coupled, and else itself. */
static inline const Step *LeadingStep(const Model *model, const Step *step)
{
  return step->heat ? &model->step[step->heat] : step;
}

static inline bool StepIsNonlinear(const Model *model, const Step *step)
{
  return model->nonlinear && step->physics == PHYSICS_SOLID && !ProcedureHasModes(step->procedure);
}

/* How the step goes through its increments, or NULL if only its end matters. */
static inline const Stepping *SteppingOf(const Model *model, const Step *step)
{
  if (LeadingStep(model, step)->procedure == PROCEDURE_TRANSIENT) return &LeadingStep(model, step)->stepping;
  return StepIsNonlinear(model, step) ? &step->stepping : NULL;
}

/* Whether a step writes several results: modes, or times. */
static inline bool StepHasFrames(const Model *model, const Step *step)
{
  return LeadingStep(model, step)->procedure != PROCEDURE_STATIC || StepIsNonlinear(model, step);
}

bool ModelHas(const Model *model, Physics physics);
bool ModelHasAnalysis(const Model *model, Physics physics, Procedure procedure);
bool ModelHasFrames(const Model *model);
bool ModelHasIncrements(const Model *model);
/* Whether a solid step takes its temperatures from a heat step. */
bool ModelHandsOnTemperatures(const Model *model);
/* Refuses a vector that does not fit a mesh of this dimension. One that was not given fits. */
PetscErrorCode VectorCheck(const Vector *vector, const char *name, int dimension);
void           VectorEvaluate(const Vector *vector, const double x[3], double value[3]);
/* 1 without an amplitude. */
double AmplitudeAt(const Amplitude *amplitude, double time);
/* For messages: the name of a deck's *MATERIAL, or of a case file's group. */
const char *MaterialName(const Model *model, const Material *material);

/* The rows are the material's axes at x. */
static inline void MaterialAxes(const Material *material, const double x[3], double axes[3][3])
{
  OrientationAxes(material->orientation, x, axes);
}

#endif
