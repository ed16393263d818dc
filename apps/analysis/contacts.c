/* The model's contact pairs on its mesh, and the equations by which heat passes where they touch. */
#include "analysis/joints.h"
#include "base/notes.h"

static PetscErrorCode DestroyContact(void *memory)
{
  return CofemContactDestroy(memory);
}

static PetscErrorCode Describe(Pool *pool, const Model *model, const ContactPair *pair, CofemContactSettings *settings)
{
  Group slave, master;

  PetscFunctionBegin;
  PetscCall(GroupOfSurface(pool, model, &pair->slave, OUTER_FACES, &slave));
  PetscCall(GroupOfSurface(pool, model, &pair->master, OUTER_FACES, &master));
  *settings = (CofemContactSettings){master.index,
                                     slave.index,
                                     (PetscInt)pair->slave.nodes,
                                     pair->slave.node,
                                     (PetscInt)pair->adjusted.nodes,
                                     pair->adjusted.node,
                                     .adjust = pair->adjust};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The equations of rigid bodies and the like have been made from the coordinates, so their nodes stay. */
PetscErrorCode ContactsAdjust(Pool *pool, const Model *model)
{
  const CofemConstraints *equations = &model->constraints[PHYSICS_SOLID];
  const PetscInt terms = equations->equations && model->assembly.contacts ? equations->start[equations->equations] : 0;
  Pool          *scratch;
  int64_t       *fixed;

  PetscFunctionBegin;
  PetscCall(PoolCreateNested(pool, &scratch));
  PetscCall(PoolArray(scratch, terms, &fixed));
  for (PetscInt k = 0; k < terms; k++) fixed[k] = equations->term[k].node;
  for (int c = 0; c < model->assembly.contacts; c++) {
    const ContactPair   *pair = &model->assembly.contact[c];
    CofemContactSettings settings;

    if (isnan(pair->adjust) && !pair->adjusted.nodes) continue;
    PetscCall(Describe(scratch, model, pair, &settings));
    PetscCall(CofemMeshAdjustContact(model->mesh, &settings, terms, fixed));
  }
  PetscCall(PoolRelease(scratch));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ContactPlace(Domain *domain, const ContactPair *pair, PlacedContact *placed)
{
  const CofemContactInfo *info;
  CofemContactSettings    settings;
  CofemContact           *handle;
  Pool                   *scratch;
  double                 *thickness;

  PetscFunctionBegin;
  PetscCall(PoolAllocate(domain->pool, sizeof(CofemContact), DestroyContact, &handle));
  PetscCall(PoolCreateNested(domain->pool, &scratch));
  PetscCall(PoolArray(scratch, domain->mesh->dimension == 2 ? domain->mesh->cells : 0, &thickness));
  for (PetscInt cell = 0; domain->mesh->dimension == 2 && cell < domain->mesh->cells; cell++)
    thickness[cell] = domain->section[domain->material[cell]].thickness;
  PetscCall(Describe(scratch, domain->model, pair, &settings));
  settings.thickness = thickness;
  PetscCall(CofemContactCreate(domain->model->mesh, &settings, handle));
  PetscCall(PoolRelease(scratch));
  PetscCall(CofemContactGetInfo(*handle, &info));
  *placed = (PlacedContact){pair, *handle, .springs = pair->conductance > 0 ? info->nodes : 0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool ContactsConduct(const Model *model)
{
  for (int c = 0; c < model->assembly.contacts; c++)
    if (model->assembly.contact[c].conductance > 0) return true;
  return false;
}

PetscErrorCode ContactsFindSpots(Domain *domain)
{
  PetscFunctionBegin;
  for (int c = 0; c < domain->model->assembly.contacts; c++) {
    PlacedContact *placed = &domain->joints->contact[c];
    bool           changed = false;

    if (placed->springs) PetscCall(CofemContactFindSpots(placed->handle, &placed->spot, &changed));
    domain->contact_changes += changed;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ContactsNoteOpen(const Domain *domain)
{
  PetscFunctionBegin;
  for (int c = 0; c < domain->model->assembly.contacts; c++) {
    const PlacedContact *placed = &domain->joints->contact[c];
    bool                 open = placed->springs;

    for (PetscInt j = 0; j < placed->springs; j++) open &= placed->spot[j].area == 0;
    PetscCall(NoteIfAny(open, placed->pair->name.place, "contact '%s' touches nowhere, so no heat passes it",
                        placed->pair->name.text));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The springs cannot change, so each has a stiffness of 1, and its equation has the root of the conductance. */
PetscErrorCode ContactAddEquations(const PlacedContact *placed, EquationList *list)
{
  const double most = StiffestJoint(list->problem->model, PHYSICS_HEAT);

  PetscFunctionBegin;
  for (PetscInt j = 0; j < placed->springs; j++) {
    const CofemContactSpot *spot = &placed->spot[j];

    if (spot->area == 0) continue;
    const double root = sqrt(spot->area * fmin(placed->pair->conductance, most / spot->size));

    PetscCall(EquationBegin(list, placed->first - j, 0));
    for (PetscInt k = 0; k < spot->terms; k++)
      PetscCall(EquationAdd(list, spot->term[k].id, 0, root * spot->term[k].weight));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
