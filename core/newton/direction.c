/* The tangent, and the linear solve for a step. A tangent that is not definite serves as it is at first. If that leads
 * nowhere, it is stiffened until it is definite, so that the step leads downhill, towards a stable equilibrium. */
#include "newton/newton.h"

#include "solid/cell.h"

/* The first that is positive only takes away the stiffness of loads and of compressive stresses. */
static const double stiffenings[] = {0, 1e-12, 1e-4, 1e-2, 1};
enum { STIFFENINGS = PETSC_STATIC_ARRAY_LENGTH(stiffenings), MOST_INDEFINITE_STEPS = 12 };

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
  return TermIsNonlinear(term) && !((term->current || (n->fresh && term->linear)) && term->stiffening == stiffening);
}

PetscErrorCode NewtonLinearize(CofemNewton n, double of_body, bool with_loads)
{
  CofemForm form = n->form;
  bool      changed = false, reshaped = false;

  PetscFunctionBegin;
  for (FormTerm *term = form->terms; term; term = term->next) {
    const double stiffening = term->law.is_load ? !with_loads : of_body;
    bool         own = false;

    if (!IsOutdated(n, term, stiffening)) continue;
    term->stiffening = stiffening;
    term->linear = term->type == &solid_term;
    PetscCall(FormEvaluateTerm(form, term, n->u, &own));
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &term->linear, 1, MPI_C_BOOL, MPI_LAND, form->mesh->info.comm));
    changed = true, reshaped |= own;
  }
  if (changed) PetscCall(FormSumTerms(form, reshaped));
  n->fresh = true, n->stiffness_of_loads = with_loads;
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

PetscErrorCode NewtonTrySolve(CofemNewton n, double tolerance, const double *load, double *u, PetscErrorCode *failure)
{
  PetscFunctionBegin;
  SolverSetInexact(n->solver->solver, tolerance);
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  *failure = CofemSolverSolve(n->solver, load, u);
  PetscCall(PetscPopErrorHandler());
  if (*failure && *failure != PETSC_ERR_NOT_CONVERGED && *failure != PETSC_ERR_USER_INPUT) {
    const char *text;

    PetscCall(PetscErrorMessage(*failure, NULL, (void *)&text));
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

/* The first step goes without the stiffness of pressures, since it also lacks that of the stresses that they cause. */
static PetscErrorCode TryLevel(CofemNewton n, int level, double tolerance, PetscErrorCode *failure, bool *downhill)
{
  const bool without = level > 0 || (n->has_pressure && (n->doubts_loads || n->info.iterations == 0));

  PetscFunctionBegin;
  *downhill = false;
  PetscCall(NewtonLinearize(n, stiffenings[level], !without));
  for (size_t k = 0; k < n->length; k++) n->step[k] = n->held[k] ? n->step[k] : 0;
  PetscCall(NewtonTrySolve(n, tolerance, n->trial, n->step, failure));
  if (!*failure) PetscCall(LeadsDownhill(n, downhill));
  if (level == 0) n->info.indefinite = !*downhill || SolverIsIndefinite(n->solver->solver);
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
    PetscCall(TryLevel(n, level, tolerance, &failure, found));
    if (level == 0 && n->info.indefinite && n->has_pressure && n->stiffness_of_loads) {
      n->doubts_loads = true, *found = false;
      PetscFunctionReturn(PETSC_SUCCESS);
    }
    if (level == 0 && !failure && n->info.indefinite) *found = n->large && n->info.iterations < MOST_INDEFINITE_STEPS;
    if (!*found)
      PetscCall(PetscInfo(NULL, "the tangent is not definite with a stiffening of %g\n", stiffenings[level]));
  }
  n->stiffened = level > 1;
  if (failure == PETSC_ERR_USER_INPUT && n->info.iterations == 0)
    PetscCall(CofemSolverSolve(n->solver, n->trial, n->step));
  PetscFunctionReturn(PETSC_SUCCESS);
}
