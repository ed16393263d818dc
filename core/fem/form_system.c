#include "fem/form_system.h"

#include "fem/levels.h"
#include "fem/lumps.h"
#include "fem/part.h"

PetscErrorCode FormSystemApply(CofemSolver solver, CofemForm of, const double *x, double *y)
{
  PetscFunctionBegin;
  if (!solver->constraints.coupled) PetscFunctionReturn(HostOperatorApply(&of->op, x, y));
  PetscCall(SubstitutionExpand(&solver->substitution, x, solver->u));
  PetscCall(HostOperatorApply(&of->op, solver->u, solver->force));
  PetscCall(SubstitutionCondense(&solver->substitution, solver->force, y));
  PetscCall(LumpsApply(&solver->constraints, of, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(void *context, const double *x, double *y)
{
  return FormSystemApply(context, ((CofemSolver)context)->form, x, y);
}

static PetscErrorCode Measure(void *context, const double *x, Measured what, Stresses *stresses)
{
  CofemSolver solver = context;

  PetscFunctionBegin;
  if (solver->of_space) {
    SpaceUnpack(solver->form->elements->space, sizeof *x, x, solver->of_space->field);
    x = solver->of_space->field;
  } else if (solver->constraints.coupled) {
    PetscCall(SubstitutionExpand(&solver->substitution, x, solver->u));
    x = solver->u;
  }
  if (solver->guess && what != WHOLE_CORRECTION) {
    PetscCall(SubstitutionExpand(&solver->substitution, solver->guess, solver->force));
    for (size_t k = 0; k < solver->form->op.unknowns; k++) solver->u[k] += solver->force[k];
  }
  PetscCall(StressesMeasure(solver->form, x, what == SAMPLE_OF_SOLUTION, stresses));
  /* A body with inertia or on springs may move rigidly, with nothing but the solve's rounding for stresses. */
  if ((solver->form->shift > 0 || solver->constraints.lumps) && what != WHOLE_CORRECTION)
    stresses->peak = fmax(stresses->peak, 1e7 * stresses->noise);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Imbalance(void *context, const double *r, double *stress)
{
  CofemSolver solver = context;

  return StressesOfResidual(solver->form, &solver->spacings, r, stress);
}

static PetscErrorCode CreateLevels(void *context, Engine *engine, PetscInt coarse_size, Level **finest, Modes *modes)
{
  CofemSolver solver = context;

  PetscFunctionBegin;
  PetscCall(FormCreateLevels(solver->form, &solver->constraints, engine, coarse_size, finest, modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefreshLevels(void *context, PetscInt coarse_size, Level *finest)
{
  CofemSolver solver = context;

  return FormRefreshLevels(solver->form, &solver->constraints, coarse_size, finest);
}

static PetscErrorCode Coarsen(void *context, PetscInt coarse_size, Level *finest)
{
  CofemSolver solver = context;

  return LevelAddMeshLevels(finest, &solver->constraints, coarse_size);
}

static PetscErrorCode Assemble(void *context, BlockMatrix **matrix)
{
  CofemSolver solver = context;

  PetscFunctionBegin;
  PetscCall(FormAssembleSystem(solver->form, &solver->constraints, PETSC_MAX_INT, matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSubdomain(void *context, Subdomain **subdomain)
{
  CofemSolver solver = context;

  PetscCheck(!solver->constraints.lumps, solver->form->mesh->info.comm, PETSC_ERR_USER_INPUT,
             "the method schur takes no springs or point masses; choose another");
  PetscCheck(!solver->form->tangent.matrix || solver->form->tangent.interface, solver->form->mesh->info.comm,
             PETSC_ERR_USER_INPUT, "the method schur takes no contact or lumped mass; choose another");
  return FormCreateSubdomain(solver->form, &solver->constraints, subdomain);
}

static void Name(void *context, size_t unknown, char *text, size_t size)
{
  const Constraints *c = &((CofemSolver)context)->constraints;
  const PetscInt     node = (PetscInt)(unknown / c->components);
  int64_t            id = node < c->mesh->info.owned_nodes ? c->mesh->info.node_id[node] : 0;

  for (PetscInt m = c->mesh_members; m < c->members; m++)
    if (c->member[m].global == c->layout->rstart + node) id = c->member[m].id;
  (void)snprintf(text, size, "node %lld", (long long)id);
}

static double Entries(CofemForm form)
{
  const double blocks = form->tangent.matrix ? form->tangent.matrix->start[form->tangent.matrix->rows] : 0;

  return fmax(blocks * form->components * form->components,
              form->op.elements ? ElementOperatorEntries(form->op.elements) : 0);
}

static PetscErrorCode CheckOrShift(CofemForm form, const Constraints *c, const CofemConstraints *given)
{
  bool   definite = form->shift <= 0;
  double shift;

  PetscFunctionBegin;
  for (const FormTerm *term = form->terms; term; term = term->next) definite &= !(term->storage & STORE_INITIAL_STRESS);
  if (definite) PetscCall(SupportsSuffice(form, c, given, &definite));
  if (definite) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FormFindSmallShift(form, &shift));
  PetscCall(CofemFormSetShift(form, form->shift > 0 ? form->shift : shift));
  PetscCall(SupportsCheck(form, c, given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormSystemCreate(CofemSolver solver, const bool *held, const CofemConstraints *constraints)
{
  CofemForm    form = solver->form;
  Constraints *c = &solver->constraints;
  bool         quadratic;
  double       flatness = 0;

  PetscFunctionBegin;
  PetscCheck(!form->elements || !constraints ||
                 !(constraints->distributed || constraints->equations || constraints->extra_nodes),
             form->mesh->info.comm, PETSC_ERR_USER_INPUT, "a form of element matrices takes no constraints");
  PetscCall(FormCheck(form));
  if (solver->may_shift) PetscCall(FormCheckMass(form));
  if (form->elements) PetscCall(SpaceSolverCreate(form->elements, held, &solver->of_space));
  SpaceSolver *of_space = solver->of_space;
  PetscCall(LumpsCreate(form, constraints, &c->lumps));
  PetscCall(
      ConstraintsCreate(form->mesh, form->components, of_space ? of_space->held : held, constraints, c->lumps, c));
  if (!solver->known_to_be_held) PetscCall((solver->may_shift ? CheckOrShift : SupportsCheck)(form, c, constraints));
  if (!solver->of_newton) PetscCall(SupportsRecordCreate(form, constraints, &solver->supports));
  PetscCall(FormMayHourglass(form, &solver->may_hourglass));
  PetscCall(MeshIsQuadratic(form->mesh, &quadratic));
  if (quadratic && form->components > 1 && !of_space) PetscCall(MeshFindAspectRatio(form->mesh, &flatness));
  if (c->coupled) PetscCall(SubstitutionCreate(c, PETSC_MAX_INT, &solver->substitution));
  if (c->coupled) PetscCall(PetscMalloc2(form->op.unknowns + 1, &solver->u, form->op.unknowns + 1, &solver->force));

  const System system = {.comm = form->mesh->info.comm,
                         .unknowns = (size_t)c->layout->n * form->components,
                         .dirichlet = of_space ? of_space->held : c->system_dirichlet,
                         .entries = Entries(form),
                         .may_be_singular = solver->may_hourglass,
                         .flatness = flatness,
                         .mixed = of_space ? &form->elements->matrix : NULL,
                         .context = solver,
                         .apply = Apply,
                         .measure = Measure,
                         .imbalance = Imbalance,
                         .levels = CreateLevels,
                         .refresh = RefreshLevels,
                         .coarsen = Coarsen,
                         .assemble = Assemble,
                         .subdomain = CreateSubdomain,
                         .name = Name};
  solver->version = form->version;
  solver->layout = form->layout;
  PetscCall(SolverCreate(&system, &solver->solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormSystemFollow(CofemSolver solver)
{
  CofemForm form = solver->form;

  PetscFunctionBegin;
  PetscCall(FormCheck(form));
  if (solver->version == form->version) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SupportsCheckAgain(form, &solver->constraints, &solver->supports));
  solver->version = form->version;
  SolverUpdate(solver->solver, solver->layout != form->layout);
  solver->layout = form->layout;
  PetscCall(SpacingsDestroy(&solver->spacings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormSystemTakeFields(CofemSolver solver, const double *load, const double *u, double *b, double *x,
                                    double *guess)
{
  const Constraints *c = &solver->constraints;
  const size_t       owned = solver->form->op.unknowns;

  PetscFunctionBegin;
  if (c->coupled) PetscCall(SubstitutionCondense(&solver->substitution, load, b));
  else PetscCall(PetscArraycpy(b, load, owned));
  PetscCall(PetscArraycpy(x, u, owned));
  if (c->has_members) PetscCall(ConstraintsPrescribe(c, load, u, b, x, guess));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormSystemGiveField(CofemSolver solver, const double *x, double *u)
{
  const Constraints *c = &solver->constraints;

  PetscFunctionBegin;
  if (c->coupled) PetscCall(SubstitutionExpand(&solver->substitution, x, u));
  else PetscCall(PetscArraycpy(u, x, solver->form->op.unknowns));
  if (c->has_members) PetscCall(ConstraintsRecover(c, x, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}
