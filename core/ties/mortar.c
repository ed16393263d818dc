/* The products of two surfaces' shape functions, integrated where their faces overlap. */
#include "ties/faces.h"

typedef struct {
  const Surface *master;
  double         reach, gram[FACE_NODES][FACE_NODES];
  Outline        outline;
  OverlapRules   rules;
  Mortar        *mortar;
  const Face    *face; /* of the master, */
  MortarTerm    *term; /* and its terms */
  PetscErrorCode error;
} Fit;

static void AddPoint(const FacePoint *own, const FacePoint *other, double weight, void *context)
{
  Fit        *fit = context;
  const Face *slave = fit->outline.slave;

  if (!(Distance(own->x, other->x) <= fit->reach)) return;
  fit->mortar->covered += weight;
  weight *= (slave->ring ? fabs(own->x[0]) : 1) / fabs(Dot(own->normal, slave->normal));
  for (int i = 0; i < slave->nodes; i++) {
    fit->mortar->area[i] += weight * own->value[i];
    for (int j = 0; j < slave->nodes; j++) fit->gram[i][j] += weight * own->value[i] * own->value[j];
    for (int b = 0; b < fit->face->nodes; b++) fit->term[b].weight[i] += weight * own->value[i] * other->value[b];
  }
}

static PetscErrorCode NewTerms(Mortar *mortar, const Face *master, MortarTerm **term)
{
  PetscFunctionBegin;
  if (mortar->terms + FACE_NODES > mortar->room) {
    mortar->room = 2 * mortar->room + 16 * FACE_NODES;
    PetscCall(PetscRealloc(mortar->room * sizeof *mortar->term, &mortar->term));
  }
  *term = mortar->term + mortar->terms;
  for (int b = 0; b < master->nodes; b++) mortar->term[mortar->terms++] = (MortarTerm){.id = master->id[b]};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool AddMaster(PetscInt item, const void *context)
{
  Fit    *fit = (Fit *)context;
  Polygon part;

  fit->face = &fit->master->face[item];
  if (!FacesAreOpposite(fit->face, fit->outline.slave) || !OverlapFind(&fit->outline, fit->face, &part)) return false;
  if ((fit->error = NewTerms(fit->mortar, fit->face, &fit->term))) return true;
  OverlapIntegrate(&fit->outline, fit->face, &part, &fit->rules, AddPoint, fit);
  return false;
}

/* Multiplies the terms by the inverse of the Gram matrix, by Gauss-Jordan elimination. */
static void Solve(Fit *fit)
{
  const int   n = fit->outline.slave->nodes;
  MortarTerm *end = fit->mortar->term + fit->mortar->terms;

  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++) {
      const double factor = i == k ? 0 : fit->gram[i][k] / fit->gram[k][k];

      for (int j = 0; j < n; j++) fit->gram[i][j] -= factor * fit->gram[k][j];
      for (MortarTerm *term = fit->mortar->term; term < end; term++) term->weight[i] -= factor * term->weight[k];
    }
  for (MortarTerm *term = fit->mortar->term; term < end; term++)
    for (int i = 0; i < n; i++) term->weight[i] /= fit->gram[i][i];
}

PetscErrorCode MortarFit(const Face *slave, const Surface *master, double reach, Mortar *mortar)
{
  const Bounds box = FaceBounds(slave, reach);
  Fit          fit = {master, reach, .outline = OutlineOf(slave), .mortar = mortar};

  PetscFunctionBegin;
  *mortar = (Mortar){.room = mortar->room, .term = mortar->term};
  OverlapRulesFill(slave->corners == 2 ? 2 : 3, 1e-3, &fit.rules);
  (void)BoundsTreeAnyWithin(&master->tree, &box, AddMaster, &fit);
  PetscCall(fit.error);
  mortar->covered /= fit.outline.measure;
  if (mortar->covered > 0) Solve(&fit);
  PetscFunctionReturn(PETSC_SUCCESS);
}
