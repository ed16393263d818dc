/* What the files of the heat module share. */
#ifndef APPS_HEAT_PARTS_H
#define APPS_HEAT_PARTS_H

#include "analysis/constants.h"
#include "analysis/modes.h"
#include "analysis/transient.h"

/* What varies with temperature is taken at the domain's temperatures, which are the iterate. Arrays are
 * [problem->size]. */
typedef struct {
  Problem         *problem;
  bool             conductivity_varies, capacity_varies;
  struct Exchange *exchanges; /* radiation, and films whose coefficient varies; or NULL */
  double          *converged; /* the temperatures at the increment's start; NULL in a linear steady step */

  /* Of a steady step that is not linear: */
  bool    first_pass;
  double *initial;              /* the temperatures at the step's start */
  double *final_u, *final_load; /* the prescribed values and the load at its end */
  double *initial_load;         /* the load that the initial temperatures balance; NULL until a cut-back needs it */

  Transient *transient;
  Modes     *modes;
} Heat;

/* Whether the form changes within the step, other than by the size of its increments. */
static inline bool HeatVaries(const Heat *heat)
{
  return heat->conductivity_varies || heat->capacity_varies || heat->exchanges;
}

/* ---- heat.c ---- */

/* Gives the problem its supports. `what` comes before the word "heat" on the terminal. */
PetscErrorCode HeatCreate(Problem *problem, const char *what, Heat **result);
FormRecipe     HeatRecipe(Heat *heat);
LoadAdder      HeatAddLoads; /* all but the exchanges */
/* A new array that starts with these values. */
PetscErrorCode HeatDuplicate(const Problem *problem, size_t count, const double *values, double **copy);
/* Adds the problem's solution to the result, and unless it is a mode makes it the domain's temperatures. `product` is K
 * u, or NULL if RFL is not wanted. */
PetscErrorCode HeatAddFields(const Heat *heat, double *product);

/* ---- steady.c and transient.c: the functions of an Analysis ---- */

PetscErrorCode BeginSteady(Problem *problem, void **state);
PetscErrorCode SolveSteady(void *state, Increment *increment);
PetscErrorCode ReportSteady(void *state);
PetscErrorCode BeginTransient(Problem *problem, void **state);
PetscErrorCode SolveTransient(void *state, Increment *increment);
PetscErrorCode AcceptTransient(void *state);
PetscErrorCode ReportTransient(void *state);

/* ---- capacity.c ---- */

PetscErrorCode     CapacityCheck(const Model *model, const Material *material);
bool               CapacityVaries(const Model *model);
CofemPointFunction Capacity; /* times the width; the context is a Heat */
/* As ConductivityChange. */
PetscErrorCode CapacityChange(const Heat *heat, double *change);

/* ---- exchange.c ---- */

PetscErrorCode ExchangesCreate(Heat *heat);
/* These three are as those of the other films. */
PetscErrorCode ExchangesAddOffsets(const Heat *heat, double *load);
PetscErrorCode ExchangesAddToForm(const Heat *heat, CofemForm form);
PetscErrorCode ExchangesApply(const Heat *heat, double *field);
/* As ConductivityChange, for the radiated flux. */
PetscErrorCode ExchangesChange(const Heat *heat, double *change);

/* ---- conductivity.c ---- */

/* The lowest and highest temperature at the nodes of the point's cell. */
Range CellRange(const double *temperature, const CofemPoint *point);
/* The largest NumberBend of the conductivities along the material's axes. */
double TableBend(const Material *material, Range range);
void   ConductivityAt(const Domain *domain, const double *temperature, const CofemPoint *point, double tensor[TENSOR]);

/* ---- conduction.c: conductivities are those at the domain's temperatures, and a context is the Problem ---- */

/* Refuses materials that the model's heat steps cannot use. */
PetscErrorCode HeatCheck(const Domain *domain);
bool           ConductivityVaries(const Model *model);
FormLaw        ConductionLaw(Problem *problem);
void           ConductionFlux(const CofemPoint *point, double *flux, void *context);
/* The largest relative change of a conductivity from the domain's temperatures to the problem's solution. */
PetscErrorCode ConductivityChange(const Problem *problem, double *change);
/* Notes the cell that is coarsest for the table of its conductivity, if it is too coarse, or refuses it if it is far
 * too coarse. */
PetscErrorCode ConductivityCheckCells(const Problem *problem);

/* ---- picard.c ---- */

/* Solves again and again, and moves the domain's temperatures towards the solution, until the two agree. If they do
 * not, it tells the increment. */
PetscErrorCode PicardSolve(Heat *heat, PetscErrorCode (*solve)(Heat *, Increment *), Increment *increment);

/* ---- films.c ---- */

/* Adds the part of the films' flux that depends on the ambient temperature to the problem's load. */
PetscErrorCode FilmsAddToLoad(const Problem *problem);
/* Adds the part that depends on the surface's temperature to a form. */
PetscErrorCode FilmsAddToForm(const Problem *problem, CofemForm form);
/* Adds the latter part, for the problem's solution, to a field. */
PetscErrorCode FilmsApply(const Problem *problem, double *field);

#endif
