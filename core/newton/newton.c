/* The public functions of Newton's method. */
#include "newton/newton.h"

static const double DEFAULT_TOLERANCE = 1e-5;

PetscErrorCode NewtonCreateSolver(CofemNewton n)
{
  const bool again = n->solver != NULL;

  PetscFunctionBegin;
  PetscCall(CofemSolverDestroy(&n->solver));
  PetscCall(PetscNew(&n->solver));
  *n->solver = (struct CofemSolverData){n->form, .of_newton = true, .known_to_be_held = again};
  PetscCall(FormSystemCreate(n->solver, n->held, n->equations.any ? &n->equations.linear : NULL));
  n->solver->constraints.lenient = n->equations.lack > 0;
  if (n->solver->constraints.lumps) n->solver->constraints.lumps->damping_shift = n->damping_shift;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Allocate(CofemNewton n)
{
  double     **field[] = {&n->accepted, &n->increment,       &n->u,         &n->step, &n->trial,
                          &n->load,     &n->without_contact, &n->following, &n->work, &n->residual};
  const size_t fields = PETSC_STATIC_ARRAY_LENGTH(field) - !n->has_contact;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(fields * n->length + 1, &n->memory, n->length + 1, &n->held));
  for (size_t k = 0; k < fields; k++) *field[k] = n->memory + k * n->length;
  if (!n->has_contact) n->residual = n->without_contact;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindExtent(const CofemMeshInfo *mesh, double *extent)
{
  Bounds box = EMPTY_BOUNDS;

  PetscFunctionBegin;
  for (size_t i = 0; i < (size_t)mesh->owned_nodes; i++)
    BoundsInclude(&box, mesh->coordinates + 3 * i, mesh->coordinates + 3 * i);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, box.low, 3, MPI_DOUBLE, MPI_MIN, mesh->comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, box.high, 3, MPI_DOUBLE, MPI_MAX, mesh->comm));
  *extent = Distance(box.low, box.high);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A model that its supports do not hold may hang by its stresses, as a pendulum does, or else rest on its contacts. */
static PetscErrorCode CreateFirstSolver(CofemNewton n)
{
  bool hangs = false;

  PetscFunctionBegin;
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  const PetscErrorCode refusal = NewtonCreateSolver(n);

  PetscCall(PetscPopErrorHandler());
  if (!refusal) PetscFunctionReturn(PETSC_SUCCESS);
  if (n->large && !n->has_contact && refusal == PETSC_ERR_USER_INPUT) PetscCall(NewtonCheckHanging(n, &hangs));
  if (hangs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CofemSolverDestroy(&n->solver));
  n->loose = n->has_contact;
  NewtonAnchor(n);
  EACH_CONTACT (n, term) PetscCall(FormEvaluateTerm(n->form, term, n->u, &(bool){false}));
  if (n->loose) PetscCall(FormSumTerms(n->form, true));
  PetscCall(NewtonCreateSolver(n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(CofemNewton n, const bool *held, const CofemConstraints *constraints, const double *u)
{
  CofemForm    form = n->form;
  const size_t size = form->components;

  PetscFunctionBegin;
  PetscCall(EquationsCreate(form, constraints, n->settings.equation != NULL, &n->equations));
  n->local = form->mesh->info.nodes * size;
  n->given = n->local + (constraints ? constraints->extra_nodes : 0) * size;
  n->length = n->local + n->equations.linear.extra_nodes * size;
  for (const FormTerm *term = form->terms; term; term = term->next) {
    n->large |= term->large || term->kind == TERM_LAW;
    n->has_pressure |= term->law.is_load && term->law.along_sides;
  }
  EACH_CONTACT (n, term) n->has_contact = ((CofemContact)term->object)->iterating = true;
  n->approximate = n->has_contact || n->has_pressure || n->equations.nonlinear;
  PetscCall(Allocate(n));
  for (size_t k = 0; k < n->length; k++) n->held[k] = k >= n->given || held[k];
  if (u) PetscCall(PetscArraycpy(n->u, u, n->given));
  PetscCall(MeshUpdateNodes(form->mesh, size * sizeof *n->u, n->u));
  PetscCall(MeshUpdateNodes(form->mesh, size * sizeof *n->held, n->held));
  PetscCall(PetscArraycpy(n->accepted, n->u, n->length));
  PetscCall(FindExtent(&form->mesh->info, &n->extent));
  PetscCall(CreateFirstSolver(n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemNewtonCreate(CofemForm form, const bool *held, const CofemConstraints *constraints,
                                 const CofemNewtonSettings *settings, const double *u, CofemNewton *newton)
{
  PetscFunctionBegin;
  *newton = NULL;
  PetscCheck(!form->elements, form->mesh->info.comm, PETSC_ERR_USER_INPUT,
             "Newton's method takes no form of element matrices");
  PetscCheck(!settings || (settings->tolerance >= 0 && settings->tolerance < 1), form->mesh->info.comm,
             PETSC_ERR_USER_INPUT, "the tolerance of Newton's method must be below 1, and not negative");
  PetscCall(PetscNew(newton));
  (*newton)->form = form;
  if (settings) (*newton)->settings = *settings;
  if ((*newton)->settings.tolerance == 0) (*newton)->settings.tolerance = DEFAULT_TOLERANCE;
  const PetscErrorCode error = SetUp(*newton, held, constraints, u);

  if (error == PETSC_ERR_USER_INPUT) PetscCall(CofemNewtonDestroy(newton));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemNewtonSolve(CofemNewton n, const double *load, double extrapolation, double *u)
{
  const size_t bytes = n->form->components * sizeof *u;

  PetscFunctionBegin;
  n->info = (CofemNewtonInfo){.linear = {.method = "", .escalation = n->escalation, .backend = n->backend}};
  PetscCall(MeshUpdateNodes(n->form->mesh, bytes, u));
  for (size_t k = 0; k < n->given; k++) n->load[k] = k < n->form->op.unknowns || k >= n->local ? load[k] : 0;
  for (bool again = true; again;) {
    const bool doubted = n->doubts_loads;

    for (size_t k = 0; k < n->given; k++) n->u[k] = n->accepted[k] + extrapolation * n->increment[k];
    n->info.iterations = 0, n->info.indefinite = false, *n->info.cause = '\0';
    PetscCall(NewtonIterate(n, u));
    again = n->doubts_loads != doubted;
  }
  if (!n->info.converged) n->doubts_loads = n->has_pressure && !n->doubts_loads;
  if (n->info.converged) PetscCall(PetscArraycpy(u, n->u, n->given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemNewtonAccept(CofemNewton n)
{
  PetscFunctionBegin;
  PetscCheck(n->info.converged, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "there is no solution to accept");
  PetscCall(CofemFormCommit(n->form, n->u));
  PetscCall(NewtonAddInertia(n, n->u, -1, n->residual));
  for (size_t k = 0; k < n->length; k++) n->increment[k] = n->u[k] - n->accepted[k], n->accepted[k] = n->u[k];
  n->largest_force = fmax(n->largest_force, n->imbalance.force);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Give(CofemNewton n, double *result)
{
  PetscFunctionBegin;
  if (!result) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MeshUpdateNodes(n->form->mesh, n->form->components * sizeof *result, n->work));
  PetscCall(PetscArraycpy(result, n->work, n->given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NewtonReact(CofemNewton n, const double *force, double *reactions)
{
  PetscFunctionBegin;
  PetscCall(PetscArraycpy(n->work, force, n->given));
  PetscCall(PetscArrayzero(n->work + n->given, n->length - n->given));
  PetscCall(ConstraintsReact(&n->solver->constraints, n->work));
  PetscCall(Give(n, reactions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemNewtonGetForces(CofemNewton n, double *reactions, double *internal, double *following)
{
  const Lumps *lumps = n->solver->constraints.lumps;

  PetscFunctionBegin;
  PetscCall(NewtonReact(n, n->residual, reactions));
  for (size_t k = 0; k < n->form->op.unknowns; k++) n->work[k] = n->residual[k] + n->load[k] - n->following[k];
  PetscCall(NewtonAddInertia(n, n->u, -1, n->work));
  for (size_t k = n->local; k < n->given; k++) n->work[k] = lumps ? lumps->stiffness[k - n->local] * n->u[k] : 0;
  PetscCall(Give(n, internal));
  for (size_t k = 0; k < n->length; k++) n->work[k] = -n->following[k];
  PetscCall(Give(n, following));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemNewtonGetInfo(CofemNewton newton, const CofemNewtonInfo **info)
{
  *info = &newton->info;
  return PETSC_SUCCESS;
}

PetscErrorCode CofemNewtonDestroy(CofemNewton *newton)
{
  CofemNewton n = *newton;

  PetscFunctionBegin;
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  for (FormTerm *term = n->form->terms; term; term = term->next) term->stiffening = 0;
  EACH_CONTACT (n, term) {
    CofemContact c = term->object;

    c->iterating = false, c->anchor = 0;
    ContactRestart(c);
  }
  PetscCall(CofemSolverDestroy(&n->solver));
  PetscCall(EquationsDestroy(&n->equations));
  PetscCall(AndersonDestroy(&n->anderson));
  PetscCall(PetscFree2(n->memory, n->held));
  PetscCall(PetscFree(n->probe));
  PetscCall(PetscFree(*newton));
  PetscFunctionReturn(PETSC_SUCCESS);
}
