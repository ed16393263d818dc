/* A solid with large strains, inelastic materials or contact. Its static and dynamic steps go on from each other. */
#ifndef APPS_SOLID_NONLINEAR_H
#define APPS_SOLID_NONLINEAR_H

#include "analysis/joints.h"
#include "analysis/timeline.h"
#include "solid/parts.h"

#include <cofem_newton.h>

/* What lasts from step to step. */
typedef struct Body {
  Domain    *domain;
  CofemSolid solid;
  Solid      now; /* of which only the temperatures count. The arrays are the body's own. */
  double    *temperature;
  CellRise  *cell_rise;
  double    *reactions; /* [problem->size] at the last accepted increment */
  bool       plastic;

  /* The constants of the last point that was asked for */
  const Material         *material;
  const CofemMaterialLaw *law;
  double                  at_temperature, *constant;
  bool                   *varies; /* [materials] with the temperature */
} Body;

static inline MassSetter *MassOfMotion(const Step *step)
{
  return step->stepping.lumped ? CofemFormSetLumpedMass : CofemFormSetFullMass;
}

/* ---- body.c ---- */

PetscErrorCode BodyCreate(Domain *domain);
/* The form of the body as it stands, with the contacts and the follower loads of the problem's step, at its time. The
 * problem must outlive the form. */
PetscErrorCode BodyCreateForm(Body *body, const Problem *problem, const bool *dead_pressure, CofemForm *form);

/* ---- followers.c ---- */

/* Adds what pressures and centrifugal loads gain as the body moves. `factor` scales them, and `problem->time` gives
 * their amplitudes. */
PetscErrorCode FollowersAdd(const Solid *solid, double factor, CofemForm form);
/* The same for the loads on extra nodes: moments under large rotation, and spinning masses. */
void FollowersAddToExtraNodes(const Problem *problem, const double *u, double *load);

/* ---- dead_pressures.c ---- */

/* Marks the corners of the sides under pressure that are such free ends as a column's. NULL stands for none. */
PetscErrorCode PressuresFindDead(const Problem *problem, const bool **result);

/* ---- contacts.c ---- */

/* With the laws of the problem's step. */
PetscErrorCode ContactsAdd(const Problem *problem, CofemForm form);
PetscErrorCode ContactsAddResults(const Problem *problem);

/* ---- path.c: a step's way through its increments ---- */

typedef struct {
  Solid        *solid; /* with the temperatures of the step's end */
  Body         *body;
  Timeline     *timeline;
  CofemForm     form;
  CofemNewton   newton;
  Links        *links;
  Solid         start; /* the temperatures at the step's start */
  const double *live;  /* temperatures that a step of heat keeps up to date, or NULL */
  bool          ramps;
  bool          unstable;             /* the last attempt has ended in such an equilibrium */
  double       *first, *last;         /* [size] the displacement at the start, and the prescribed values at the end */
  double       *released;             /* [size] the reactions of supports that this step has let go */
  double       *internal, *following; /* [size] as accepted */
  double        size, accepted_size;  /* of the last attempt; of the last accepted increment, or 0 after a failure */
} Path;

/* With a `density` the form has a mass. */
PetscErrorCode PathCreate(Solid *solid, Timeline *timeline, const double *live, bool density, Path **result);
/* Gives the problem and the body the loads, the prescribed values and the temperatures of the problem's time. */
PetscErrorCode PathFollow(Path *path);
/* After a solve: tells the increment and the result how that went. */
PetscErrorCode PathJudge(Path *path, Increment *increment);
/* After an increment has been accepted, and the caller has set the reactions and the internal force. */
PetscErrorCode PathKeep(Path *path);
/* Adds the last accepted increment to the result. The acceleration is as for SolidAddSections. */
PetscErrorCode PathReport(Path *path, const double *acceleration);

PetscErrorCode SolvePath(void *state, Increment *increment);
PetscErrorCode AcceptPath(void *state);
PetscErrorCode ReportPath(void *state);

#endif
