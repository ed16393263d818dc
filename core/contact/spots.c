/* Where a contact's surfaces touch, for another field that passes between them. */
#include "contact/contact.h"

/* The spots stay while no node's weights, times its area, have changed by more than this share. */
static const double LEAST_CHANGE = 0.01;

static bool Touches(CofemContact c, PetscInt j)
{
  const SlaveNode *slave = &c->slave[j];

  if (slave->pairing.area == 0) return false;
  if (!c->has_stiffness) return slave->gap <= TOUCHING * slave->pairing.size;
  const Response r = ContactRespond(c, j, NULL);

  if (c->law.kind == COFEM_CONTACT_EXPONENTIAL) return r.gap < c->law.clearance;
  return r.traction[PRESSURE] != 0 || r.gap <= TOUCHING * slave->pairing.size;
}

static bool HasChanged(CofemContact c, PetscInt j)
{
  const CofemContactSpot *spot = &c->spot[j];
  const Pairing          *p = &c->slave[j].pairing;
  double                  change = 0;

  if (Touches(c, j) != (spot->area > 0)) return true;
  if (spot->area == 0) return false;
  for (PetscInt k = 0; k < spot->terms; k++) change += spot->area * fabs(spot->term[k].weight);
  for (const Weight *w = c->weight + p->first; w < c->weight + p->first + p->weights; w++) {
    double then = 0;

    for (PetscInt k = 0; k < spot->terms; k++)
      if (spot->term[k].id == c->node[w->node].id) then = spot->area * spot->term[k].weight;
    change += fabs(p->area * w->weight - then) - fabs(then);
  }
  return change > 2 * LEAST_CHANGE * p->area;
}

PetscErrorCode CofemContactFindSpots(CofemContact c, const CofemContactSpot **spots, bool *changed)
{
  size_t terms = 0;

  PetscFunctionBegin;
  if (!c->spot) PetscCall(PetscCalloc1(c->slaves + 1, &c->spot));
  *spots = c->spot;
  *changed = false;
  for (PetscInt j = 0; j < c->slaves; j++)
    *changed = *changed || HasChanged(c, j), terms += c->slave[j].pairing.weights;
  if (!*changed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFree(c->spot_term));
  PetscCall(PetscMalloc1(terms + 1, &c->spot_term));
  for (PetscInt j = 0; j < c->slaves; j++) {
    const Pairing *p = &c->slave[j].pairing;

    c->spot[j] = Touches(c, j) ? (CofemContactSpot){p->area, p->size, p->weights, c->spot_term + p->first}
                               : (CofemContactSpot){0};
    for (PetscInt k = p->first; k < p->first + p->weights; k++)
      c->spot_term[k] = (CofemTieTerm){c->node[c->weight[k].node].id, c->weight[k].weight};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
