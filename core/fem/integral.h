/* An iterator over the local elements of a group, and over the integration points of each. */
#ifndef COFEM_INTEGRAL_H
#define COFEM_INTEGRAL_H

#include "backend/blocks.h"
#include "mesh/cell.h"

/* Elements that are not cells take the rule of loads for any purpose. Reduced cells take the reduced rule, and
 * so do most of their sides. */
typedef enum {
  FOR_LOAD,      /* exact for a uniform density on any linear cell, and for a uniform pressure on any face */
  FOR_MOTION,    /* the same, but only a folded cell is reduced */
  FOR_STIFFNESS, /* also for fluxes, so that the flux of a field in the space gives exactly that field */
  FOR_RECOVERY   /* the rule of the stiffness, with a curved cell sampled like a straight one */
} Purpose;

static inline bool CellIsReducedFor(CofemMesh mesh, PetscInt cell, Purpose purpose)
{
  return purpose == FOR_MOTION ? MeshIntegration(mesh, cell) & INTEGRATION_FOLDED : MeshIsReduced(mesh, cell);
}

typedef struct {
  Quadrature rule;
  double     value[QUADRATURE_MAX_POINTS][SHAPE_MAX_NODES];
  DenseQuad  function[QUADRATURE_MAX_POINTS][SHAPE_MAX_NODES + 1]; /* reference gradient and value; zeros follow */
} Tabulation;

typedef struct {
  CofemMesh        mesh;
  const MeshGroup *group; /* NULL for all cells */
  Purpose          purpose;
  bool             gradients;   /* whether `inverse` is needed at each point; by default not for loads */
  bool             along_sides; /* sides have an inverse too, which gives the derivatives within them */
  PetscInt         elements;
  Tabulation      *known[SHAPE_COUNT][2][2]; /* by shape, reduced and affine; NULL until one is met */
  Tabulation      *of_element;               /* made anew for each element that has a rule of its own */

  /* The current element */
  Cell              cell;
  int               dimension;
  bool              reduced, affine;
  const Tabulation *table;

  /* The current point */
  CofemPoint point;
  double     measure; /* length, area or volume per unit of the reference shape's */
  Jacobian   inverse; /* of the Jacobian, in a cell */
} Integral;

/* The rule of a whole cell. */
void QuadratureOfCell(CofemShape shape, bool reduced, bool affine, Purpose purpose, Quadrature *rule);

/* Local. */
PetscErrorCode IntegralCreate(CofemMesh mesh, PetscInt group, Purpose purpose, Integral *integral);
PetscErrorCode IntegralEnter(Integral *integral, PetscInt element);
PetscErrorCode IntegralDestroy(Integral *integral);

/* Whether fields have derivatives on the current element. */
static inline bool IntegralHasGradient(const Integral *integral)
{
  const int missing = integral->mesh->info.dimension - integral->dimension;

  return missing == 0 || (missing == 1 && integral->along_sides);
}

/* For IntegralVisit. Sets the measure, and the normal of a side or the inverse of a cell. */
void IntegralMeasure(Integral *integral, const Jacobian *jacobian);

/* Moves to an element's point q, and returns its weight times the measure. Points are visited from 0 up. A
 * cell that is all but straight has one measure, but gradients follow its nodes: else a rigid rotation would strain it.
 */
SPECIALIZED double IntegralVisit(Integral *integral, int q)
{
  const Cell       *cell = &integral->cell;
  const Tabulation *table = integral->table;
  DenseQuad         sum[3] = {0};

  for (int i = 1; i < cell->nodes; i++)
    for (int d = 0; d < 3; d++) sum[d] += cell->x[i][d] * table->function[q][i];
  for (int d = 0; d < 3; d++) integral->point.x[d] = cell->origin[d] + sum[d][3];
  integral->point.weight = table->value[q];
  integral->point.xi = table->rule.xi[q];
  Jacobian jacobian;

  for (int d = 0; d < 3; d++)
    for (int r = 0; r < 3; r++) jacobian.at[d][r] = sum[d][r];
  if (q == 0 || !integral->affine) IntegralMeasure(integral, &jacobian);
  else if (integral->gradients && integral->dimension == integral->mesh->info.dimension)
    (void)JacobianInvert(integral->dimension, jacobian, &integral->inverse);
  integral->point.measure = table->rule.weight[q] * integral->measure;
  return integral->point.measure;
}

#endif
