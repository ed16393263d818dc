/* The tangent, and the linear solve for a step. A tangent that is not definite is stiffened until it is, so that the
 * step still leads downhill, towards a stable equilibrium. */
#include "newton/newton.h"

#include "backend/rows.h"
#include "solid/cell.h"

/* The first that is positive only takes away the stiffness of compressive stresses. */
static const double stiffenings[] = {0, 1e-12, 1e-4, 1e-2, 1};
enum { STIFFENINGS = PETSC_STATIC_ARRAY_LENGTH(stiffenings) };

/* Anchors let the imbalance move a loose part by some times its size, within these shares of the cells' modulus over
 * that size. */
static const double ANCHOR_REACH = 10, ANCHOR_RANGE[2] = {1e-8, 1e-3};

/* They change by large factors only, since each change costs an update of the solver. */
void NewtonAnchor(CofemNewton n)
{
  EACH_CONTACT (n, term) {
    CofemContact c = term->object;
    double       area = 0, modulus = INFINITY;

    for (PetscInt k = 0; k < c->nodes; k++) area += c->node[k].area;
    for (PetscInt f = 0; f < c->slave_faces.count; f++)
      modulus = fmin(modulus, c->slave_data[f].stiffness * c->slave_data[f].size);
    const double wanted = PetscClipInterval(n->imbalance.sum / (ANCHOR_REACH * area), ANCHOR_RANGE[0] * modulus,
                                            ANCHOR_RANGE[1] * modulus) /
                          n->extent;

    if (n->loose && !(wanted < 10 * c->anchor && wanted > c->anchor / 30)) c->anchor = wanted;
  }
}

static bool IsOutdated(CofemNewton n, const FormTerm *term, double stiffening)
{
  if (term->type == &contact_term) return !ContactMatrixFits(term->object);
  return TermIsNonlinear(term) && !(n->fresh && term->linear && term->stiffening == stiffening);
}

static PetscErrorCode Linearize(CofemNewton n, double stiffening)
{
  CofemForm form = n->form;
  bool      changed = false, reshaped = false;

  PetscFunctionBegin;
  for (FormTerm *term = form->terms; term; term = term->next) {
    bool own = false;

    if (!IsOutdated(n, term, stiffening)) continue;
    term->stiffening = stiffening;
    term->linear = term->type == &solid_term;
    PetscCall(FormEvaluateTerm(form, term, n->u, &own));
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &term->linear, 1, MPI_C_BOOL, MPI_LAND, form->mesh->info.comm));
    changed = true, reshaped |= own;
  }
  if (changed) PetscCall(FormSumTerms(form, reshaped));
  n->fresh = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Book(CofemNewton n)
{
  const CofemSolverInfo *last = SolverInfo(n->solver->solver);
  CofemSolverInfo       *sum = &n->info.linear;

  PetscFunctionBegin;
  sum->method = last->method;
  sum->iterations += last->iterations;
  sum->residual = last->residual;
  if (*last->escalation) PetscCall(PetscStrncpy(n->escalation, last->escalation, sizeof n->escalation));
  PetscCall(PetscStrncpy(n->backend, last->backend, sizeof n->backend));
  AccountsAdd(&last->accounts, &sum->accounts);
  AccountsAdd(&last->setup, &sum->setup);
  sum->accounts.device_memory = last->accounts.device_memory;
  sum->accounts.devices = last->accounts.devices, sum->accounts.cycles = last->accounts.cycles;
  n->stiffest = SolverConditioning(n->solver->solver)->largest;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `failure` gets the errors that a tangent can cause by being indefinite or singular. */
static PetscErrorCode TrySolve(CofemNewton n, double tolerance, const double *load, double *u, PetscErrorCode *failure)
{
  PetscFunctionBegin;
  SolverSetInexact(n->solver->solver, tolerance);
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  *failure = CofemSolverSolve(n->solver, load, u);
  PetscCall(PetscPopErrorHandler());
  if (*failure && *failure != PETSC_ERR_NOT_CONVERGED && *failure != PETSC_ERR_USER_INPUT) {
    char *text;

    PetscCall(PetscErrorMessage(*failure, NULL, &text));
    SETERRQ(*failure == PETSC_ERR_GPU ? n->form->mesh->info.comm : PETSC_COMM_SELF, *failure, "%s", text);
  }
  if (*failure != PETSC_ERR_USER_INPUT) PetscCall(Book(n));
  else PetscCall(NewtonCreateSolver(n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The energy of the step less its prescribed part would be the exact test, but that part mostly has none. */
static PetscErrorCode LeadsDownhill(CofemNewton n, bool *downhill)
{
  bool   prescribed = false;
  double work;

  PetscFunctionBegin;
  for (size_t k = 0; k < n->length; k++) prescribed |= n->held[k] && n->step[k] != 0;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &prescribed, 1, MPI_C_BOOL, MPI_LOR, n->form->mesh->info.comm));
  PetscCall(NewtonWork(n, n->residual, n->step, &work));
  *downhill = isfinite(work) && (prescribed || work <= 0 || n->imbalance.largest < 1e-9 * n->imbalance.force);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* If even the stiffest tangent is refused, the model is at fault, and the solver is left to say how. */
PetscErrorCode NewtonFindStep(CofemNewton n, double tolerance, bool *found)
{
  PetscErrorCode failure = PETSC_SUCCESS;
  int            level = 0;

  PetscFunctionBegin;
  for (size_t k = 0; k < n->length; k++) n->trial[k] = -n->residual[k];
  for (*found = false; !*found && level < STIFFENINGS; level++) {
    if (level == 1 && !n->large) continue;
    PetscCall(Linearize(n, stiffenings[level]));
    for (size_t k = 0; k < n->length; k++) n->step[k] = n->held[k] ? n->step[k] : 0;
    PetscCall(TrySolve(n, tolerance, n->trial, n->step, &failure));
    if (!failure) PetscCall(LeadsDownhill(n, found));
    if (!*found)
      PetscCall(PetscInfo(NULL, "the tangent is not definite with a stiffening of %g\n", stiffenings[level]));
  }
  n->stiffened = level > 1;
  if (failure == PETSC_ERR_USER_INPUT && n->info.iterations == 0)
    PetscCall(CofemSolverSolve(n->solver, n->trial, n->step));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Stability ---- */

enum { MOST_PROBES = 8, CHEAP_ITERATIONS = 3 };

typedef struct {
  double *load, *u, energy;
} Probe;

/* Takes out of a solution and its load what the earlier ones have, so that its energy is a pivot of their matrix. */
static PetscErrorCode Conjugate(CofemNewton n, const Probe *first, Probe *last)
{
  PetscFunctionBegin;
  for (const Probe *earlier = first; earlier < last; earlier++) {
    double product;

    PetscCall(NewtonWork(n, earlier->load, last->u, &product));
    for (size_t k = 0; k < n->length; k++)
      last->u[k] -= product / earlier->energy * earlier->u[k],
          last->load[k] -= product / earlier->energy * earlier->load[k];
  }
  PetscCall(NewtonWork(n, last->load, last->u, &last->energy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Conjugate gradients meet a direction of negative energy if there is one. An exact preconditioner hides that, but then
 * a few steps of Lanczos's method with the inverse are cheap. */
PetscErrorCode CofemNewtonCheckStability(CofemNewton n, bool *stable)
{
  const CofemMeshInfo *mesh = &n->form->mesh->info;
  Probe                probe[MOST_PROBES] = {{0}};
  PetscErrorCode       failure;
  double               whole, size = 1;
  bool                 more = true;

  PetscFunctionBegin;
  n->info.linear = (CofemSolverInfo){.method = "", .escalation = n->escalation, .backend = n->backend};
  if (n->stiffened) PetscCall(Linearize(n, 0));
  for (Probe *p = probe; p < probe + MOST_PROBES && more; p++) {
    PetscCall(PetscCalloc2(n->length + 1, &p->load, n->length + 1, &p->u));
    if (p > probe) PetscCall(NewtonDistance(n, p[-1].u, NULL, &size));
    for (size_t k = 0; k < n->form->op.unknowns; k++)
      p->load[k] = p > probe
                       ? p[-1].u[k] / size
                       : RandomOfIndex(3 * mesh->node_id[k / n->form->components] + (int64_t)(k % n->form->components));
    PetscCall(TrySolve(n, 1e-3, p->load, p->u, &failure));
    more = *stable = !failure;
    if (failure) break;
    PetscCall(NewtonWork(n, p->load, p->u, &whole));
    PetscCall(Conjugate(n, probe, p));
    *stable = p->energy >= -1e-4 * fabs(whole);
    more = p->energy > 1e-4 * fabs(whole) && SolverInfo(n->solver->solver)->iterations <= CHEAP_ITERATIONS;
  }
  for (int k = 0; k < MOST_PROBES; k++) PetscCall(PetscFree2(probe[k].load, probe[k].u));
  PetscFunctionReturn(PETSC_SUCCESS);
}
