/* What the files of the solid module share. Strains have engineering shear components here. In a ring x is the
 * radius, and zz the hoop direction. */
#ifndef APPS_SOLID_PARTS_H
#define APPS_SOLID_PARTS_H

#include "analysis/constants.h"
#include "analysis/increments.h"
#include "analysis/solver_cache.h"

#include <cofem_solid.h>

/* In x, y and z. In plane stress the stiffness has no zz row or column, and the mechanical zz strain is `zz_strain`
 * times the other mechanical strains. */
typedef struct {
  double stiffness[TENSOR][TENSOR], zz_strain[TENSOR];
} Law;

enum { FIT_TERMS = 8 };

/* The polynomial that stands for a rise of temperature in one cell. */
typedef struct {
  double coefficient[FIT_TERMS];
} CellRise;

typedef struct {
  Problem      *problem;
  const Domain *domain;
  const double *temperature;   /* a field; NULL if there is none, or if the step gives a rise of temperature */
  const double *unstrained;    /* the temperatures at which there is no thermal strain */
  bool          heated;        /* there may be a thermal strain */
  double       *thermal_load;  /* a field; NULL unless heated */
  double        uniform_rise;  /* the sum of the step's rises of temperature that do not vary in space */
  CellRise     *cell_rise;     /* [cells] the sum of the other rises; NULL if there are none */
  const bool   *dead_pressure; /* as from PressuresFindDead, or NULL if all pressures follow their sides */
  /* In the mixed formulation: */
  Problem mixed;       /* with the pressures' components after the displacement's */
  int    *pressure_of; /* [materials] the index of each one's pressure field; NULL unless the formulation is mixed */
  /* The result of the last LawAt, and its material if that has the same law at every point: */
  Law             law;
  const Material *law_of;
  const Material *out_of_plane; /* one that this rank found to shear out of a 2D mesh's plane */
  /* In a nonlinear model, at most one of these: */
  const struct Body *body; /* has the stresses */
  CofemSolid         base; /* is a deformed state, of which the problem's solution is a small change */
} Solid;

/* ---- law.c ---- */

enum { STIFFNESSES = 21 };

int  StiffnessIndex(int row, int column);
bool StiffnessVaries(const Material *material);
/* Lame's lambda and mu of an isotropic material, for strains within the mesh's dimensions. */
void LameConstants(const Material *material, Plane plane, double temperature, double lame[2]);
/* `law` starts as zero. This one is never condensed for plane stress. */
void LawOfAnisotropic(const Material *material, double temperature, const double x[3], Law *law);
bool LawShearsOutOfPlane(const Law *law);
/* The result lasts until the next call. */
const Law         *LawAt(Solid *solid, const CofemPoint *point);
void               LawApply(const Law *law, const double strain[TENSOR], double stress[TENSOR]);
double             DensityAt(const Solid *solid, const CofemPoint *point);
CofemPointFunction SolidMass; /* that density times the width, for the Solid that is its context */
void               ThermalStrainAt(Solid *solid, const CofemPoint *point, double strain[TENSOR]);
/* Refuses a material that LawAt or ThermalStrainAt has found to shear out of the plane. */
PetscErrorCode SolidCheckPlane(const Solid *solid);

/* ---- temperature_rise.c ---- */

/* Sets `uniform_rise` and `cell_rise`. */
PetscErrorCode SolidFitRises(Solid *solid);
double         SolidRiseAt(const Solid *solid, const CofemPoint *point);

/* ---- mixed.c ---- */

/* How the mixed formulation splits a material's bulk modulus between the displacement and the pressure. */
typedef struct {
  double lambda, mu;      /* of the displacement's term; LawAt gives this term alone */
  double share;           /* of the bulk modulus that is left to the pressure */
  double compressibility; /* one over the bulk modulus */
} BulkSplit;

BulkSplit      BulkSplitOf(const Material *material);
PetscErrorCode SolidCheckMixed(const Domain *domain);
/* Makes `mixed`, with the pressures' loads, and counts the unknowns. */
PetscErrorCode SolidCreateMixed(Solid *solid);
PetscErrorCode SolidSolveMixed(Solid *solid);
PetscErrorCode SolidAddMixedReactions(const Solid *solid);
double         PressureAt(const Solid *solid, const CofemPoint *point);

/* ---- fields.c: these are of the problem's solution ---- */

typedef struct {
  const Law       *law;
  double           total[TENSOR], mechanical[TENSOR];
  CofemSolidResult of_body; /* only set with a body */
} Strain;

void               StrainAt(Solid *solid, const CofemPoint *point, Strain *strain);
double             HoopStrain(const Problem *problem, const CofemPoint *point);
void               StressOf(const Solid *solid, const CofemPoint *point, const Strain *strain, double stress[TENSOR]);
CofemPointFunction SolidStress; /* the context is a Solid */
/* Both add to the result. `product` is K u, or NULL if RF is not wanted. */
PetscErrorCode SolidAddFields(Solid *solid, const double *product);
PetscErrorCode SolidAddVelocity(const Solid *solid, const double *velocity);

/* ---- invariants.c, totals.c, sections.c: these add to the result ---- */

double StressPressure(const double stress[TENSOR]);
/* Without a `spread`, as for a mode, there are no principal stresses either. */
PetscErrorCode SolidAddInvariants(const Solid *solid, const double *stress, const double *spread);
PetscErrorCode SolidAddTotals(Solid *solid);
PetscErrorCode SolidPlaceSections(Domain *domain);
/* The field of accelerations includes the damping by the mass, and is NULL in statics. */
PetscErrorCode SolidAddSections(Solid *solid, const double *acceleration);

/* ---- integrals.c ---- */

/* The roots of the mean squares of the strain without its thermal part, and of all of it. */
PetscErrorCode SolidMeanStrains(Solid *solid, double *mechanical, double *total);

/* ---- prestress.c ---- */

/* After a static step. It keeps the solution if a later step needs that. */
PetscErrorCode SolidKeepAsPreload(const Solid *solid);
/* NULL if the problem's step has none. It works in that problem's pool. */
Solid *SolidFindPreload(const Problem *problem);
/* The form of `factor` times the stiffness that a solved state's loads add, or if `elastic` of all its stiffness. */
PetscErrorCode SolidCreatePrestressed(Solid *state, bool elastic, double factor, CofemForm *form);

/* ---- modes.c and motion.c: the functions of an Analysis ---- */

PetscErrorCode BeginFrequencies(Problem *problem, void **state);
PetscErrorCode SolveFrequencies(void *state, Increment *increment);
PetscErrorCode BeginBuckling(Problem *problem, void **state);
PetscErrorCode SolveBuckling(void *state, Increment *increment);
PetscErrorCode ReportMode(void *state);
PetscErrorCode BeginMotion(Problem *problem, void **state);
PetscErrorCode SolveMotion(void *state, Increment *increment);
PetscErrorCode AcceptMotion(void *state);
PetscErrorCode ReportMotion(void *state);

/* ---- The other files ---- */

/* Gives the problem its supports, and the domain the step's temperatures. */
PetscErrorCode SolidCreate(Problem *problem, Solid **result);
/* `what` comes before the word "solid". */
void SolidSay(const Solid *solid, const char *what);
/* Refuses materials that the model's solid steps cannot use. */
PetscErrorCode SolidCheck(const Domain *domain);
/* Notes the cells that are too stiff for their nearly incompressible material. */
PetscErrorCode SolidNoteLocking(const Domain *domain);
/* Whether a nonlinear solid fits the volume in such cells, which would else lock. */
bool SolidFitsVolume(const Domain *domain, int material, CofemShape shape);
/* Has the cells that take incompatible modes condense them with their material. */
PetscErrorCode SolidAddIncompatibleModes(Domain *domain);
/* For a solid that is not held. Its solution means nothing unless the loads are `balanced`. */
PetscErrorCode SolidSolveFloating(Solid *solid, bool *balanced);
/* For the displacement formulation. */
FormRecipe SolidRecipe(Solid *solid);
/* Completes the problem's load, and sets `thermal_load` and the result's total load. */
PetscErrorCode SolidSetLoads(Solid *solid);
/* Only sets `thermal_load`. */
PetscErrorCode SolidFindThermalLoad(Solid *solid);

#endif
