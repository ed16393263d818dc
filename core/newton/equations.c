/* Nonlinear equations, as the linear ones of one step. */
#include "newton/newton.h"

#include "fem/given_equations.h"

#define LACKING_NODE (INT64_MIN + 1)

static PetscErrorCode CopyLumps(size_t count, size_t room, Equations *e)
{
  const double **given[] = {&e->linear.stiffness, &e->linear.mass, &e->linear.damping};

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(3 * room + 1, &e->lumps));
  for (size_t k = 0; k < 3; k++) {
    if (!*given[k]) continue;
    PetscCall(PetscArraycpy(e->lumps + k * room, *given[k], count));
    *given[k] = e->lumps + k * room;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A rank lists the nodes that its equations name, and those of its own that any rank's do. */
static PetscErrorCode Meet(CofemMesh mesh, Equations *e)
{
  const PetscInt terms = e->start[e->linear.equations], own = mesh->info.owned_nodes + e->linear.extra_nodes;
  int64_t       *key, *id;
  bool          *wanted;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(terms + own + 1, &key, own + 1, &id, own + 1, &wanted));
  PetscCall(PetscMalloc1(terms + 1, &e->key_of));
  for (PetscInt k = 0; k < terms; k++) key[k] = e->term[k].node;
  PetscCall(KeysNumber(terms, key, e->key_of, &e->keys));
  PetscCall(PetscArraycpy(id, mesh->info.node_id, mesh->info.owned_nodes));
  PetscCall(PetscArraycpy(id + mesh->info.owned_nodes, e->extra_id, e->linear.extra_nodes));
  PetscCall(RendezvousCreate(mesh->info.comm, e->keys, key, &e->copies));
  PetscCall(RendezvousFind(&e->copies, own, id, wanted));
  PetscCall(RendezvousDestroy(&e->copies));
  PetscCall(PetscMalloc1(e->keys + own + 1, &e->provided));
  for (PetscInt k = 0; k < e->keys; k++) e->provided[k] = -1;
  for (PetscInt i = 0; i < own; i++) {
    if (!wanted[i]) continue;
    e->provided[e->keys] = i < mesh->info.owned_nodes ? i : i - mesh->info.owned_nodes + mesh->info.nodes;
    key[e->keys++] = id[i];
  }
  PetscCall(RendezvousCreate(mesh->info.comm, e->keys, key, &e->copies));
  PetscCall(PetscFree3(key, id, wanted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EquationsCreate(CofemForm form, const CofemConstraints *given, bool nonlinear, Equations *e)
{
  PetscFunctionBegin;
  *e = (Equations){.any = given, .nonlinear = given && nonlinear};
  if (!given) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GivenEquationsCheckSize(form->mesh, form->components, given));
  const PetscInt count = given->equations, added = e->nonlinear;

  PetscCall(PetscCalloc3(count ? given->start[count] - given->start[0] + added * count : 1, &e->term, count + 1,
                         &e->start, given->extra_nodes + 1, &e->extra_id));
  for (PetscInt k = 0; k < count; k++) {
    const PetscInt length = given->start[k + 1] - given->start[k];

    PetscCall(PetscArraycpy(e->term + e->start[k], given->term + given->start[k], length));
    e->start[k + 1] = e->start[k] + length + added;
    if (added) e->term[e->start[k + 1] - 1] = (CofemTerm){LACKING_NODE, 0, 0};
  }
  PetscCall(PetscArraycpy(e->extra_id, given->extra_id, given->extra_nodes));
  e->extra_id[given->extra_nodes] = LACKING_NODE;
  e->linear = *given;
  e->linear.extra_nodes += added, e->linear.extra_id = e->extra_id, e->linear.start = e->start,
                                  e->linear.term = e->term;
  PetscCall(
      CopyLumps((size_t)given->extra_nodes * form->components, (size_t)e->linear.extra_nodes * form->components, e));
  if (e->nonlinear) PetscCall(Meet(form->mesh, e));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A node that no rank has is left to the solver's message. */
static PetscErrorCode GatherTerms(CofemNewton n, const double *u, double *of_term)
{
  const Equations *e = &n->equations;
  const size_t     size = n->form->components;
  double          *of_key;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(e->keys * size + 1, &of_key));
  for (size_t k = 0; k < e->keys * size; k++)
    of_key[k] = e->provided[k / size] < 0 ? -INFINITY : u[e->provided[k / size] * size + k % size];
  PetscCall(RendezvousReduce(&e->copies, (int)size, MPI_DOUBLE, MPI_MAX, of_key));
  for (PetscInt k = 0; k < e->start[e->linear.equations]; k++) {
    const double value = (size_t)e->term[k].component < size ? of_key[e->key_of[k] * size + e->term[k].component] : 0;

    of_term[k] = value > -INFINITY ? value : 0;
  }
  PetscCall(PetscFree(of_key));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EquationsLinearize(CofemNewton n, const double *u)
{
  Equations *e = &n->equations;
  double    *value, most[2] = {0, 0};

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(e->start[e->linear.equations] + 1, &value));
  PetscCall(GatherTerms(n, u, value));
  for (PetscInt k = 0; k < e->linear.equations; k++) {
    CofemTerm *first = e->term + e->start[k], *last = e->term + e->start[k + 1] - 1;
    double     sum = 0;

    last->coefficient = n->settings.equation(k, value + e->start[k], first, n->settings.context);
    for (const CofemTerm *term = first; term < last; term++) sum += fabs(term->coefficient);
    if (fabs(last->coefficient) <= 1e-15 * n->extent * sum) last->coefficient = 0;
    most[0] = fmax(most[0], fabs(last->coefficient));
    most[1] = fmax(most[1], isfinite(sum + last->coefficient) ? fabs(last->coefficient) / sum : INFINITY);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, most, 2, MPI_DOUBLE, MPI_MAX, n->form->mesh->info.comm));
  e->lack = most[0], e->violation = most[1];
  for (PetscInt k = 0; k < e->linear.equations && e->lack > 0; k++) e->term[e->start[k + 1] - 1].coefficient /= e->lack;
  PetscCall(PetscFree(value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EquationsDestroy(Equations *e)
{
  PetscFunctionBegin;
  PetscCall(PetscFree3(e->term, e->start, e->extra_id));
  PetscCall(PetscFree(e->lumps));
  PetscCall(PetscFree(e->key_of));
  PetscCall(PetscFree(e->provided));
  PetscCall(RendezvousDestroy(&e->copies));
  PetscFunctionReturn(PETSC_SUCCESS);
}
