/* The residual of an iterate, and its norms. */
#include "newton/newton.h"

#include "solid/cell.h"

static size_t Owned(CofemNewton n)
{
  return n->form->op.unknowns;
}

PetscErrorCode NewtonEvaluateContact(CofemNewton n, const double *u)
{
  PetscFunctionBegin;
  if (n->has_contact) PetscCall(PetscArraycpy(n->residual, n->without_contact, n->length));
  EACH_CONTACT (n, term) PetscCall(TermAddResidual(term, u, n->residual));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A short time step multiplies the mass by so much that the rounding of its product with all of u would show. */
PetscErrorCode NewtonAddInertia(CofemNewton n, const double *u, double factor, double *force)
{
  double *change, *product;

  PetscFunctionBegin;
  if (n->form->shift == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc2(n->local + 1, &change, n->local + 1, &product));
  for (size_t k = 0; k < n->local; k++) change[k] = u[k] - n->accepted[k];
  PetscCall(HostOperatorApply(&n->form->mass->op, change, product));
  for (size_t k = 0; k < Owned(n); k++) force[k] += factor * n->form->shift * product[k];
  PetscCall(PetscFree2(change, product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the residual in n->work. A cell that fails, or that needs another storage, spoils it. */
static PetscErrorCode LinearizeWithResidual(CofemNewton n, FormTerm *term, const double *u, bool *done)
{
  bool reshaped = true;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(n->work, n->length));
  term->residual = n->work, term->visits = 0, term->stiffening = 0, term->linear = true;
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  const PetscErrorCode error = FormEvaluateTerm(n->form, term, u, &reshaped);

  PetscCall(PetscPopErrorHandler());
  term->residual = NULL;
  if (error != PETSC_ERR_USER_INPUT) PetscCall(error);
  PetscCall(FormSumTerms(n->form, reshaped));
  bool flag[2] = {!error && term->visits == n->form->mesh->info.cells, !error && term->linear};

  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, flag, 2, MPI_C_BOOL, MPI_LAND, n->form->mesh->info.comm));
  *done = flag[0], term->linear = flag[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTerm(CofemNewton n, FormTerm *term, const double *u, bool with_tangent, double *sum)
{
  PetscFunctionBegin;
  term->current = false;
  if (with_tangent && term->type == &solid_term && !(term->linear && n->fresh))
    PetscCall(LinearizeWithResidual(n, term, u, &term->current));
  if (!term->current) PetscCall(FormAddResidual(n->form, term, u, n->work, sum));
  for (size_t k = 0; term->current && k < Owned(n); k++) sum[k] += n->work[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NewtonEvaluate(CofemNewton n, const double *u, bool with_tangent)
{
  CofemForm form = n->form;
  double   *sum = n->without_contact;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(n->following, n->length));
  if (n->settings.follow) n->settings.follow(u, n->following, n->settings.context);
  for (size_t k = 0; k < n->length; k++) sum[k] = -n->load[k], n->following[k] = -n->following[k];
  for (FormTerm *term = form->terms; term; term = term->next)
    if (term->type != &contact_term)
      PetscCall(AddTerm(n, term, u, with_tangent, term->law.is_load ? n->following : sum));
  for (size_t k = 0; k < n->length; k++) sum[k] += n->following[k];
  PetscCall(NewtonAddInertia(n, u, 1, sum));
  LumpsAddForces(&n->solver->constraints, form, u, sum);
  PetscCall(NewtonEvaluateContact(n, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SumNorms(CofemNewton n, const double *reduced)
{
  const bool *dirichlet = n->solver->constraints.system_dirichlet;
  double      sum[4] = {0}, largest = 0;

  PetscFunctionBegin;
  for (size_t k = 0; k < FormSystemUnknowns(n->solver); k++) {
    const double size = dirichlet[k] ? 0 * reduced[k] : fabs(reduced[k]);

    largest = PetscMax(largest, size);
    sum[0] += size * size, sum[1] += size;
  }
  for (const FormTerm *term = n->form->terms; term; term = term->next)
    if (!term->law.is_load) sum[2] += term->gross.sum, sum[3] += term->gross.count;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 4, MPI_DOUBLE, MPI_SUM, n->form->mesh->info.comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, n->form->mesh->info.comm));
  n->imbalance = (Imbalance){largest, sqrt(sum[0]), sum[1], sum[3] > 0 ? sum[2] / sum[3] : 0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NewtonMeasure(CofemNewton n)
{
  const size_t unknowns = FormSystemUnknowns(n->solver);
  double      *work;

  PetscFunctionBegin;
  if (!n->solver->constraints.has_members) PetscFunctionReturn(SumNorms(n, n->residual));
  PetscCall(PetscCalloc1(3 * unknowns + 1, &work));
  PetscCall(PetscArrayzero(n->work, n->length));
  PetscErrorCode error =
      FormSystemTakeFields(n->solver, n->residual, n->work, work, work + unknowns, work + 2 * unknowns);

  if (!error) error = SumNorms(n, work);
  PetscCall(PetscFree(work));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NewtonWork(CofemNewton n, const double *force, const double *along, double *work)
{
  const Constraints *c = &n->solver->constraints;
  double             sum = 0;

  PetscFunctionBegin;
  for (size_t k = 0; k < Owned(n); k++) sum += force[k] * along[k];
  for (PetscInt j = c->mesh_members * c->components; j < c->members * c->components; j++)
    if (ConstraintsOwns(c, j)) sum += force[ConstraintsLocal(c, j)] * along[ConstraintsLocal(c, j)];
  PetscCallMPI(MPI_Allreduce(&sum, work, 1, MPI_DOUBLE, MPI_SUM, n->form->mesh->info.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NewtonDistance(CofemNewton n, const double *a, const double *b, double *distance)
{
  double largest = 0;

  PetscFunctionBegin;
  for (size_t k = 0; k < Owned(n); k++) largest = PetscMax(largest, fabs(a[k] - (b ? b[k] : 0)));
  PetscCallMPI(MPI_Allreduce(&largest, distance, 1, MPI_DOUBLE, MPI_MAX, n->form->mesh->info.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NewtonLocate(CofemNewton n, const double *field, bool free_only, char *text, size_t size)
{
  const CofemMeshInfo *mesh = &n->form->mesh->info;
  size_t               node = 0;
  struct {
    double size;
    int    rank;
  } most = {-1, 0}, own;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(mesh->comm, &most.rank));
  for (size_t k = 0; k < Owned(n); k++) {
    const double value = free_only && n->solver->constraints.system_dirichlet[k] ? 0
                         : isnan(field[k])                                       ? INFINITY
                                                                                 : fabs(field[k]);

    if (value > most.size) most.size = value, node = k / n->form->components;
  }
  own = most;
  PetscCallMPI(MPI_Allreduce(&own, &most, 1, MPI_DOUBLE_INT, MPI_MAXLOC, mesh->comm));
  if (most.rank == own.rank)
    (void)snprintf(text, size, "node %" PRId64 " at (%g, %g, %g)", mesh->node_id[node], mesh->coordinates[3 * node],
                   mesh->coordinates[3 * node + 1], mesh->coordinates[3 * node + 2]);
  PetscCallMPI(MPI_Bcast(text, (int)size, MPI_CHAR, most.rank, mesh->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
