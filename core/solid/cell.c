/* A cell's stresses and forces. */
#include "solid/cell.h"

#include <petscblaslapack.h>

enum { MOST_LOCAL_ITERATIONS = 50 };

/* ---- A point ---- */

/* The mechanical part of the deformation follows the thermal one. Returns the thermal ratio of volumes. */
static double RemoveThermalStrain(const Symmetric thermal, CofemMaterialPoint *m)
{
  Matrix stretch, inverse, rest;

  EACH_AXIS (i)
    EACH_AXIS (j) m->gradient[i][j] -= stretch[i][j] = thermal[component_of[i][j]];
  if (!m->large) return 1;
  const double volume = 1 + VolumeChange(stretch);

  InvertDeformation(stretch, volume, inverse);
  memcpy(rest, m->gradient, sizeof rest);
  EACH_AXIS (i)
    EACH_AXIS (j)
      m->gradient[i][j] = rest[i][0] * inverse[0][j] + rest[i][1] * inverse[1][j] + rest[i][2] * inverse[2][j];
  return volume > 0 ? volume : NAN;
}

SPECIALIZED void CallLaw(const SolidCell *cell, SolidPoint *at, const CofemMaterial *given, bool with_moduli,
                         double *new_state)
{
  CofemMaterialPoint *m = &at->material;
  const int           across = cell->dimension == 2;
  bool                heated = false;

  m->large = cell->large;
  memcpy(m->gradient, at->strained, sizeof m->gradient);
  m->constants = given->constants;
  m->constant = given->constant;
  m->state = at->state + across;
  m->new_state = new_state ? memcpy(new_state + across, m->state, given->law->states * sizeof *m->state) : NULL;
  m->moduli = with_moduli ? at->moduli : NULL;
  m->energy = m->plastic_strain = 0;
  EACH_COMPONENT (k) m->stress[k] = 0, heated |= given->thermal_strain[k] != 0;
  if (with_moduli)
    FOR_EACH (k, SYMMETRIC * SYMMETRIC / 4) ((DenseQuad *)at->moduli)[k] = (DenseQuad){0};
  const double volume = heated ? RemoveThermalStrain(given->thermal_strain, m) : 1;

  given->law->f(m);
  if (volume == 1) return;
  m->energy *= volume;
  EACH_COMPONENT (k) {
    m->stress[k] *= volume;
    if (with_moduli)
      EACH_COMPONENT (l) at->moduli[k][l] *= volume;
  }
}

/* Newton's method on the strain across the plane, logarithmic if it is large, with bisection where a step leaves the
 * bracket. The moduli end without that direction. */
static void SolvePlaneStress(const SolidCell *cell, SolidPoint *at, const CofemMaterial *given, double *new_state)
{
  const double *stress = at->material.stress;
  double        strain = cell->large ? log1p(at->state[0]) : at->state[0], low = -INFINITY, high = INFINITY;

  for (int iteration = 0;; iteration++) {
    at->strained[2][2] = cell->large ? expm1(strain) : strain;
    CallLaw(cell, at, given, true, new_state);
    const double slope = at->moduli[2][2] + (cell->large ? 2 * stress[2] : 0);
    const double step = slope > 0 ? -stress[2] / slope : -copysign(1, stress[2]);

    if (fabs(stress[2]) <= 1e-13 * sqrt(Contract(stress, stress)) || fabs(step) <= 1e-16 + 1e-15 * fabs(strain)) break;
    if (iteration == MOST_LOCAL_ITERATIONS) {
      if (!(fabs(step) < 1e-13)) at->material.stress[0] = NAN;
      break;
    }
    *(stress[2] > 0 ? &high : &low) = strain;
    strain += cell->large ? PetscClipInterval(step, -0.3, 0.3) : step;
    if (!(low < strain && strain < high)) strain = (low + high) / 2;
  }
  if (new_state) new_state[0] = at->strained[2][2];
  EACH_COMPONENT (k)
    EACH_COMPONENT (l)
      if (k != 2 && l != 2) at->moduli[k][l] -= at->moduli[k][2] * at->moduli[2][l] / at->moduli[2][2];
}

SPECIALIZED void Respond(SolidCell *cell, int q)
{
  CofemSolid    solid = cell->solid;
  SolidPoint   *at = &cell->at[q];
  double       *state = solid->state + solid->first_state[cell->index] + (size_t)q * solid->states;
  double       *new_state = cell->commits ? memcpy(solid->new_state, state, solid->states * sizeof *state) : NULL;
  CofemMaterial given = {.thickness = 1};

  solid->settings.choose(&at->point, &given, solid->settings.context);
  at->state = state;
  at->width = cell->dimension == 3 ? 1 : cell->ring ? 2 * PETSC_PI * at->point.x[0] : given.thickness;
  cell->linear &= given.law->linear;
  const bool plane_stress = given.plane_stress && cell->dimension == 2 && !cell->ring;

  if (plane_stress) SolvePlaneStress(cell, at, &given, new_state);
  else CallLaw(cell, at, &given, cell->with_moduli, new_state);
  at->thinning = plane_stress && cell->large ? -at->strained[2][2] : 0;
  at->flow = solid->remembers ? fabs(at->material.plastic_strain - state[solid->states - 1]) : 0;
  if (new_state && solid->remembers) new_state[solid->states - 1] = at->material.plastic_strain;
  if (new_state) memcpy(state, new_state, solid->states * sizeof *state);
  if (cell->with_moduli) at->modulus = 2 * fabs(at->moduli[3][3]);
  if (cell->with_moduli && cell->dimension == 3)
    at->modulus = 2. / 3 * fabs(at->moduli[3][3] + at->moduli[4][4] + at->moduli[5][5]);
}

/* ---- The forces ---- */

static double MeanStress(const SolidCell *cell, const SolidPoint *at)
{
  return (at->material.stress[0] + at->material.stress[1] + (cell->dimension == 3 ? at->material.stress[2] : 0)) /
         cell->dimension;
}

/* Where the volume is fitted, the nodes feel the fit of the true mean stress. */
static void FitMeanStress(SolidCell *cell)
{
  double mean[BACKEND_MAX_POINTS];

  for (int q = 0; q < cell->points; q++)
    mean[q] = MeanStress(cell, &cell->at[q]) / (cell->large ? 1 + cell->at[q].fitted_change : 1);
  CellFit(cell, mean);
  for (int q = 0; q < cell->points; q++) cell->at[q].carried = mean[q] * (cell->large ? 1 + cell->at[q].change : 1);
}

VECTORIZED static bool FindForces(SolidCell *cell)
{
  DenseQuad sum = {0};

  cell->linear = !cell->large;
  for (int q = 0; q < cell->points; q++) Respond(cell, q);
  if (cell->fitted) FitMeanStress(cell);
  for (int a = 0; a < cell->functions; a++) cell->force[a] = (DenseQuad){0};
  for (const SolidPoint *at = cell->at; at < cell->at + cell->points; at++) {
    const double *t = at->material.stress, volume = at->point.measure * at->width;
    const double  gain = cell->fitted ? at->carried - MeanStress(cell, at) : 0;
    DenseQuad     column[3] = {{t[0] + gain, t[3], t[5]}, {t[3], t[1] + gain, t[4]}, {t[5], t[4], t[2] + gain}};
    DenseQuad     nominal[4] = {0};

    EACH_AXIS (d) {
      const double *inverse = at->inverse_deformation[d];

      nominal[d] = volume * (inverse[0] * column[0] + inverse[1] * column[1] + inverse[2] * column[2]);
      sum += nominal[d];
    }
    nominal[HOOP] = (DenseQuad){nominal[2][2]};
    for (int a = 0; a < cell->functions; a++) {
      const double *slope = (const double *)&at->slope[a];

      cell->force[a] += slope[0] * nominal[0] + slope[1] * nominal[1] + slope[2] * nominal[2] + slope[3] * nominal[3];
    }
  }
  return isfinite(sum[0] + sum[1] + sum[2]);
}

/* ---- Incompatible modes ---- */

static double WorkOnModes(const SolidCell *cell, const double *step)
{
  double work = 0;

  for (int k = 0; k < PetscSqr(cell->dimension); k++)
    work += step[k] * cell->force[cell->nodes + k / cell->dimension][k % cell->dimension];
  return work;
}

static void MoveModes(SolidCell *cell, double factor, const double *step)
{
  for (int k = 0; k < PetscSqr(cell->dimension); k++)
    cell->u[cell->nodes + k / cell->dimension][k % cell->dimension] += factor * step[k];
}

/* Also gives the step's strain, roughly. */
static bool FindStepOfModes(SolidCell *cell, double *step, double *strain)
{
  PetscBLASInt size = PetscSqr(cell->dimension), one = 1, pivot[MODES_ROOM], status;

  CellFindMatrix(cell, cell->nodes);
  for (int k = 0; k < size; k++) step[k] = -cell->force[cell->nodes + k / cell->dimension][k % cell->dimension];
  LAPACKgesv_(&size, &one, cell->matrix, &size, pivot, step, &size, &status);
  *strain = 0;
  for (int k = 0; k < size; k++)
    EACH_AXIS (d) *strain += fabs(step[k] * cell->at[0].slope[cell->nodes + k / cell->dimension][d]);
  return !status && isfinite(*strain);
}

/* Newton's method. A step is halved while it overshoots, as it may between elastic and plastic states. */
static bool BalanceModes(SolidCell *cell)
{
  double step[MODES_ROOM], strain, first = 0;

  if (!CellDeform(cell) || !FindForces(cell)) return false;
  for (int iteration = 0; iteration < MOST_LOCAL_ITERATIONS; iteration++) {
    if (!FindStepOfModes(cell, step, &strain)) return false;
    const double work = fabs(WorkOnModes(cell, step));

    first = fmax(first, strain);
    MoveModes(cell, 1, step);
    if (cell->linear || strain <= 1e-8 * first + 1e-14) return true;
    for (int halved = 1; !CellDeform(cell) || !FindForces(cell) || WorkOnModes(cell, step) > 0.5 * work; halved++) {
      if (halved == 30) return false;
      MoveModes(cell, -ldexp(1, -halved), step);
    }
  }
  return strain < 1e-11;
}

bool CellRespond(SolidCell *cell)
{
  const bool with_moduli = cell->with_moduli, commits = cell->commits;

  if (cell->functions > cell->nodes) {
    double *kept = cell->solid->state + cell->solid->first_state[cell->index + 1] - MODES_ROOM;

    cell->with_moduli = true, cell->commits = false;
    const bool balanced = BalanceModes(cell);

    cell->with_moduli = with_moduli, cell->commits = commits;
    if (!balanced) return false;
    for (int k = 0; commits && k < 3 * cell->dimension; k++) kept[k] = cell->u[cell->nodes + k / 3][k % 3];
  }
  return CellDeform(cell) && FindForces(cell);
}
