/* Whether an equilibrium is stable. Conjugate gradients meet a negative energy if the load excites a mode that has one.
 */
#include "newton/newton.h"

#include "backend/rows.h"

/* The symmetric tangent stands for the true one on a mode whose displacement it gives back to within this share. */
static const double FAITHFUL = 0.05;

/* A hanging body's stiffness is at least this share of the mean nodal force over its size. */
static const double LEAST_HANGING = 0.01;

/* One displacement under a random load serves so many tangents. */
enum { PROBES_PER_LOAD = 8 };

/* A random load has little of any one mode, so the displacement that it causes is the load of a second solve. The last
 * displacement is left in n->step, scaled to a largest entry of 1, and `energy` is its product with its load. */
static PetscErrorCode Probe(CofemNewton n, bool *definite, double *energy)
{
  const CofemMeshInfo *mesh = &n->form->mesh->info;
  const size_t         size = n->form->components;
  PetscErrorCode       failure;
  double               largest;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(n->trial, n->length));
  if (!n->probe) PetscCall(PetscMalloc1(n->form->op.unknowns + 1, &n->probe));
  for (size_t k = 0; k < n->form->op.unknowns; k++)
    n->trial[k] = n->probes ? n->probe[k] : RandomOfIndex(3 * mesh->node_id[k / size] + (int64_t)(k % size));
  *definite = true;
  for (int pass = n->probes > 0; pass < 2; pass++) {
    PetscCall(PetscArrayzero(n->step, n->length));
    PetscCall(NewtonTrySolve(n, pass ? 1e-2 : 3e-2, n->trial, n->step, &failure));
    *definite &= !failure && !SolverIsIndefinite(n->solver->solver);
    PetscCall(NewtonDistance(n, n->step, NULL, &largest));
    if (failure || !(largest > 0)) break;
    for (size_t k = 0; k < n->length; k++) n->step[k] /= largest;
    PetscCall(NewtonWork(n, n->trial, n->step, energy));
    *energy /= largest;
    PetscCall(PetscArraycpy(n->trial, n->step, n->form->op.unknowns));
    if (pass == 0) PetscCall(PetscArraycpy(n->probe, n->step, n->form->op.unknowns));
    else n->probes = (n->probes + 1) % PROBES_PER_LOAD;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A pressure whose surface has a free rim is not conservative. The symmetric part of its stiffness then says nothing of
 * stability. */
static PetscErrorCode IsConservative(CofemNewton n, bool *conservative)
{
  const double   size = 1e-7 * n->extent;
  double        *change, *back, lack = INFINITY;
  PetscErrorCode failure;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(n->length + 1, &change, n->length + 1, &back));
  for (size_t k = 0; k < n->length; k++) n->trial[k] = n->u[k] + size * n->step[k];
  PetscCall(NewtonEvaluate(n, n->trial, false));
  PetscCall(PetscArraycpy(change, n->residual, n->length));
  PetscCall(NewtonEvaluate(n, n->u, false));
  for (size_t k = 0; k < n->length; k++) change[k] = (change[k] - n->residual[k]) / size;
  PetscCall(NewtonTrySolve(n, 1e-4, change, back, &failure));
  if (!failure) PetscCall(NewtonDistance(n, back, n->step, &lack));
  PetscCall(PetscInfo(NULL, "the symmetric tangent misses %.2g of the softest mode\n", lack));
  *conservative = lack < FAITHFUL;
  PetscCall(PetscFree2(change, back));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NewtonCheckHanging(CofemNewton n, bool *hangs)
{
  double size, energy = 0;

  PetscFunctionBegin;
  PetscCall(NewtonDistance(n, n->u, NULL, &size));
  *hangs = size > 0;
  if (!*hangs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(NewtonCreateSolver(n));
  PetscCall(NewtonEvaluate(n, n->u, false));
  PetscCall(NewtonMeasure(n));
  n->probes = 0;
  PetscCall(Probe(n, hangs, &energy));
  *hangs &= energy > LEAST_HANGING * n->imbalance.force / n->extent;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemNewtonCheckStability(CofemNewton n, bool *stable)
{
  bool   conservative = true;
  double energy;

  PetscFunctionBegin;
  if (n->stiffened || !n->fresh || !n->stiffness_of_loads) PetscCall(NewtonLinearize(n, 0, true));
  PetscCall(Probe(n, stable, &energy));
  if (!*stable && n->has_pressure) PetscCall(IsConservative(n, &conservative));
  if (conservative) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(NewtonLinearize(n, 0, false));
  PetscCall(Probe(n, stable, &energy));
  PetscFunctionReturn(PETSC_SUCCESS);
}
