#include "tied.h"

Tied TiedCreate(Lattice lattice, bool elastic)
{
  return TiedCreateOn(LatticeCreate(lattice), elastic);
}

Tied TiedCreateOn(CofemMesh mesh, bool elastic)
{
  Tied                 t = {.mesh = mesh};
  const CofemMeshInfo *info = &t.mesh->info;
  double              *zero, *modulus;

  OK(PetscCalloc2(info->cells + 1, &zero, info->cells + 1, &modulus));
  for (PetscInt c = 0; c < info->cells; c++) modulus[c] = elastic ? stiffness / 2 : stiffness;
  OK(elastic ? CofemFormCreateElasticity(t.mesh, zero, modulus, &t.form)
             : CofemFormCreateDiffusion(t.mesh, modulus, &t.form));
  OK(PetscFree2(zero, modulus));

  t.size = elastic ? info->dimension : 1;
  for (PetscInt i = 0; i < info->nodes; i++) t.nodes = PetscMax(t.nodes, (int)info->node_id[i] + 1);
  MPI_Allreduce(MPI_IN_PLACE, &t.nodes, 1, MPI_INT, MPI_MAX, PETSC_COMM_WORLD);
  const size_t all = (size_t)t.nodes + EXTRA_NODES, n = all * t.size;
  OK(PetscCalloc6(all, &t.exists, all, &t.x, n, &t.held, n, &t.load, n, &t.u, n, &t.reactions));
  OK(PetscCalloc2(2 * n, &t.start, 16 * n, &t.term));
  for (PetscInt i = 0; i < info->owned_nodes; i++) {
    t.exists[info->node_id[i]] = true;
    memcpy(t.x[info->node_id[i]], NodePosition(t.mesh, i), sizeof *t.x);
  }
  MPI_Allreduce(MPI_IN_PLACE, t.exists, t.nodes, MPI_C_BOOL, MPI_LOR, PETSC_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, t.x, 3 * t.nodes, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD);
  return t;
}

void TiedDestroy(Tied *t)
{
  OK(PetscFree6(t->exists, t->x, t->held, t->load, t->u, t->reactions));
  OK(PetscFree2(t->start, t->term));
  OK(CofemFormDestroy(&t->form));
  OK(CofemMeshDestroy(&t->mesh));
}

void TiedAddTerm(Tied *t, int node, int component, double coefficient)
{
  t->term[t->terms++] = (CofemTerm){node, component, coefficient};
}

void TiedEndEquation(Tied *t)
{
  t->start[++t->equations] = t->terms;
}

void TiedAddToBody(Tied *t, int node, int body, const double centre[3])
{
  for (int c = 0; c < t->size; c++) {
    const int next = (c + 1) % 3, last = (c + 2) % 3;

    TiedAddTerm(t, node, c, 1);
    TiedAddTerm(t, body, c, -1);
    if (t->size == 2) TiedAddTerm(t, body + 1, 0, (c ? -1 : 1) * (t->x[node][1 - c] - centre[1 - c]));
    if (t->size == 3) TiedAddTerm(t, body + 1, next, centre[last] - t->x[node][last]);
    if (t->size == 3) TiedAddTerm(t, body + 1, last, t->x[node][next] - centre[next]);
    TiedEndEquation(t);
  }
}

void TiedHold(Tied *t, int node, int component, double value)
{
  t->held[node * t->size + component] = true;
  t->u[node * t->size + component] = value;
}

/* With -distributed, the equations are dealt out in turn, and each rank lists only some of the extra nodes. */
static bool IsDistributed(void)
{
  PetscBool distributed = PETSC_FALSE;

  OK(PetscOptionsGetBool(NULL, NULL, "-distributed", &distributed, NULL));
  return distributed;
}

/* Returns how many extra nodes this rank lists. */
static int ListExtraNodes(const Tied *t, int64_t id[EXTRA_NODES])
{
  const bool distributed = IsDistributed();
  int        rank, ranks, count = 0;

  MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
  MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
  for (int k = 0; k < EXTRA_NODES; k++)
    if (!distributed) id[count++] = t->nodes + k;
    else if (k % ranks == rank || (k % 3 == 0 && rank == 1)) id[count++] = t->nodes + EXTRA_NODES - 1 - k;
  return count;
}

/* A solver's field, to be freed with free(). */
static void *ToField(const Tied *t, const void *whole, size_t bytes)
{
  const CofemMeshInfo *info = &t->mesh->info;
  int64_t              extra[EXTRA_NODES];
  const int            extras = ListExtraNodes(t, extra);
  char                *field = calloc((size_t)info->nodes + extras + 1, bytes * t->size);

  CHECK(field);
  for (PetscInt i = 0; i < info->nodes + extras; i++) {
    const int64_t node = i < info->nodes ? info->node_id[i] : extra[i - info->nodes];
    memcpy(field + i * bytes * t->size, (const char *)whole + node * bytes * t->size, bytes * t->size);
  }
  return field;
}

/* Ghosts and extra nodes must be the same on all ranks that have them. */
static void FromField(const Tied *t, const double *field, bool with_extra_nodes, double *whole)
{
  const CofemMeshInfo *info = &t->mesh->info;
  int64_t              extra[EXTRA_NODES];
  const int            extras = with_extra_nodes ? ListExtraNodes(t, extra) : 0;
  const int            length = (t->nodes + (with_extra_nodes ? EXTRA_NODES : 0)) * t->size;

  for (int k = 0; k < length; k++) whole[k] = -INFINITY;
  for (int pass = 0; pass < 2; pass++) {
    for (PetscInt k = 0; k < (info->nodes + extras) * t->size; k++) {
      const PetscInt i = k / t->size;
      double *value = &whole[(i < info->nodes ? info->node_id[i] : extra[i - info->nodes]) * t->size + k % t->size];

      if (pass == 0) *value = field[k];
      CHECK(*value == field[k]);
    }
    if (pass == 0) MPI_Allreduce(MPI_IN_PLACE, whole, length, MPI_DOUBLE, MPI_MAX, PETSC_COMM_WORLD);
  }
  for (int k = 0; k < length; k++)
    if (k < t->nodes * t->size && !t->exists[k / t->size]) whole[k] = 0;
}

void TiedApply(const Tied *t, const double *v, double *result)
{
  double *field = ToField(t, v, sizeof *v), *product = FieldCreate(t->mesh, t->size * sizeof *v);

  OK(CofemFormApply(t->form, field, product));
  FromField(t, product, false, result);
  free(field);
  free(product);
}

static PetscErrorCode Solve(Tied *t, CofemSolver solver)
{
  double *load = ToField(t, t->load, sizeof *load), *u = ToField(t, t->u, sizeof *u),
         *reactions = ToField(t, t->reactions, sizeof *reactions);
  const CofemSolverInfo *info;
  KSP                    ksp;

  OK(CofemSolverGetKSP(solver, &ksp));
  OK(KSPSetTolerances(ksp, 1e-11, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  const PetscErrorCode code = CofemSolverSolve(solver, load, u);
  if (!code) {
    OK(CofemSolverGetReactions(solver, load, u, reactions));
    FromField(t, u, true, t->u);
    FromField(t, reactions, true, t->reactions);
    OK(CofemSolverGetInfo(solver, &info));
    t->iterations = info->iterations;
  }
  free(load);
  free(u);
  free(reactions);
  return code;
}

/* The caller frees the starts and terms together. */
static CofemConstraints GiveEquations(const Tied *t, int64_t id[EXTRA_NODES], PetscInt **start, CofemTerm **term)
{
  const bool distributed = IsDistributed();
  PetscInt   count = 0;
  int        rank = 0, ranks = 1;

  if (distributed) MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
  if (distributed) MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
  OK(PetscCalloc2(t->equations + 1, start, t->terms + 1, term));
  for (PetscInt e = rank; e < t->equations; e += ranks, count++) {
    (*start)[count + 1] = (*start)[count] + t->start[e + 1] - t->start[e];
    OK(PetscArraycpy(*term + (*start)[count], t->term + t->start[e], t->start[e + 1] - t->start[e]));
  }
  return (CofemConstraints){ListExtraNodes(t, id), id, count, *start, *term, .distributed = distributed};
}

static PetscErrorCode Attempt(Tied *t, bool solve)
{
  int64_t                id[EXTRA_NODES];
  PetscInt              *start;
  CofemTerm             *term;
  const CofemConstraints constraints = GiveEquations(t, id, &start, &term);
  bool                  *held = ToField(t, t->held, sizeof *held);
  CofemSolver            solver;
  char                  *message = "";

  OK(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  PetscErrorCode code = CofemSolverCreateConstrained(t->form, held, &constraints, &solver);
  OK(PetscFree2(start, term));
  if (!code && solve) code = Solve(t, solver);
  OK(PetscPopErrorHandler());
  if (code) OK(PetscErrorMessage(code, NULL, (void *)&message));
  OK(PetscStrncpy(t->message, message, sizeof t->message));
  if (code) OK(PetscPrintf(PETSC_COMM_WORLD, "%s\n", message));
  OK(CofemSolverDestroy(&solver));
  free(held);
  return code;
}

PetscErrorCode TiedSolve(Tied *t)
{
  return Attempt(t, true);
}

PetscErrorCode TiedCheck(Tied *t)
{
  return Attempt(t, false);
}
