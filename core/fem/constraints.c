/* The given equations are eliminated in parallel. Then each rank fetches the rows of its own nodes, and numbers the
 * nodes that those name. */
#include "fem/constraints.h"

#include "fem/elimination.h"
#include "fem/given_equations.h"
#include "fem/lumps.h"
#include "fem/rounding.h"
#include "mesh/cell.h"

/* Rows up to TIE_ROW terms, which covers a mortar tie to a mesh of three times the density, are cut only if there are
 * few of them. */
enum { TIE_ROW = 400, FEW_ROWS = 6 };

/* All that is needed until the rows are in place. The flags are those of given.node's unknowns, at their owners. */
typedef struct {
  GivenEquations   given;
  EliminationRules rules;
  bool            *fixed, *dependent;
  EquationList     rows, idle_rows, conditions;
} Draft;

static PetscErrorCode DraftDestroy(Draft *d)
{
  PetscFunctionBegin;
  PetscCall(GivenEquationsDestroy(&d->given));
  PetscCall(PetscFree2(d->fixed, d->dependent));
  PetscCall(EquationListDestroy(&d->rows));
  PetscCall(EquationListDestroy(&d->idle_rows));
  PetscCall(EquationListDestroy(&d->conditions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Spreads the owners' `fixed` to all copies, and to the terms. */
static PetscErrorCode MarkHeldTerms(Draft *d)
{
  GivenEquations *g = &d->given;
  const int       size = g->components;

  PetscFunctionBegin;
  PetscCall(RendezvousReduce(&g->copies, size, MPI_C_BOOL, MPI_LOR, d->fixed));
  for (PetscInt k = 0; k < g->list.count; k++)
    g->list.term[k].held = d->fixed[g->node_of[k] * size + g->list.term[k].unknown % size];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeSupports(Draft *d, Constraints *c)
{
  const GivenEquations *g = &d->given;
  const int             size = c->components;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2((size_t)g->nodes * size + 1, &d->fixed, (size_t)g->nodes * size + 1, &d->dependent));
  for (PetscInt j = 0; j < g->nodes * size; j++)
    d->fixed[j] = g->node[j / size].owned && c->held[g->node[j / size].local * size + j % size];
  PetscCall(MarkHeldTerms(d));
  PetscCall(PetscArraycpy(c->held + (size_t)c->mesh->info.nodes * size, d->fixed, (size_t)c->extra_nodes * size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A rigid body whose nodes miss a line only by their rounding can turn about it all the same. That rotation's pivot is
 * the rounding over the longest arm. The arm is taken from the nodes' extent, or from an extra node's scale if that is
 * more, since a reference point may be far away. A scale of 1 is a displacement's, and no length. */
static PetscErrorCode FindLeastExtraPivot(const Draft *d, double *pivot)
{
  const GivenEquations *g = &d->given;
  const int             size = g->components;
  double                most[8] = {0, -INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY};
  double               *arm = &most[0], *less_spacing = &most[1], *box = &most[2], *spacing, radius = 0;
  PetscInt              count = 0, *node;
  bool                  any = false;

  PetscFunctionBegin;
  *pivot = LEAST_EQUATION_PIVOT;
  for (PetscInt j = 0; j < g->share.extra_nodes * size; j++)
    if (!d->fixed[j] && g->node[j / size].scale != 1) *arm = fmax(*arm, g->node[j / size].scale);
  for (PetscInt k = 0; k < g->list.count; k++) any |= !g->list.term[k].held && GivenEquationsIsExtra(g, g->node_of[k]);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_C_BOOL, MPI_LOR, g->mesh->info.comm));
  if (!any || size == 1) PetscFunctionReturn(PETSC_SUCCESS);

  PetscCall(PetscMalloc2(g->nodes, &spacing, g->nodes, &node));
  for (PetscInt n = g->share.extra_nodes; n < g->nodes; n++)
    if (g->node[n].owned) node[count++] = g->node[n].local;
  PetscCall(SpacingAtNodes(g->mesh, count, node, spacing));
  for (PetscInt k = 0; k < count; k++) {
    *less_spacing = fmax(*less_spacing, -spacing[k]);
    for (int i = 0; i < 6; i++)
      box[i] = fmax(box[i], (i < 3 ? 1 : -1) * g->mesh->info.coordinates[3 * (size_t)node[k] + i % 3]);
  }
  PetscCall(PetscFree2(spacing, node));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, most, 8, MPI_DOUBLE, MPI_MAX, g->mesh->info.comm));
  for (int i = 0; i < 3; i++) radius = hypot(radius, (box[i] + box[3 + i]) / 2);
  if (isfinite(radius) && radius > 0)
    *pivot = fmax(*pivot, LeverOfRounding(-*less_spacing, radius) * fmin(1, radius / *arm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fetches the rows of the owned extra nodes, and with `of_mesh` those of the mesh's local nodes. */
static PetscErrorCode FetchRows(Draft *d, const Elimination *elimination, bool of_mesh, EquationList *rows)
{
  const GivenEquations *g = &d->given;
  const int             size = g->components;
  PetscInt              count = 0, *place;
  int64_t              *unknown;
  bool                 *dependent;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3((size_t)g->nodes * size, &unknown, (size_t)g->nodes * size, &place, (size_t)g->nodes * size,
                         &dependent));
  for (PetscInt j = 0; j < g->nodes * size; j++) {
    const NamedNode *node = &g->node[j / size];

    if (GivenEquationsIsExtra(g, j / size) ? !node->owned : !of_mesh || node->local < 0) continue;
    unknown[count] = node->number * size + j % size;
    place[count++] = j;
  }
  PetscCall(EliminationFetchRows(g->mesh->info.comm, elimination, count, unknown, rows, dependent));
  for (PetscInt k = 0; k < count; k++) d->dependent[place[k]] = dependent[k];
  PetscCall(PetscFree3(unknown, place, dependent));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void RefuseTooLong(const Elimination *elimination, Fault *fault)
{
  if (elimination->too_long)
    FaultSet(fault, "the equations build on each other so much that solving them takes over 20 times their terms; "
                    "write them so that each one's first unknown is in no other");
}

static bool HasLump(const Lumps *l, size_t extra)
{
  return l && l->stiffness[extra] + l->mass[extra] + l->damping[extra] > 0;
}

bool ConstraintsHasLump(const Constraints *c, PetscInt unknown)
{
  return unknown >= c->mesh_members * c->components && ConstraintsOwns(c, unknown) &&
         HasLump(c->lumps, ConstraintsExtra(c, unknown));
}

/* To move a lump is as good as to move a cell, so those unknowns count as known here. */
static PetscErrorCode FixIdleUnknowns(Draft *d, Constraints *c)
{
  const GivenEquations *g = &d->given;
  Elimination           idle = {0};
  Fault                 fault = {0};

  PetscFunctionBegin;
  for (PetscInt j = 0; j < c->extra_nodes * c->components; j++) d->fixed[j] |= HasLump(c->lumps, j);
  if (c->lumps) PetscCall(MarkHeldTerms(d));
  PetscCall(EliminateExtraUnknowns(c->mesh->info.comm, &g->list, &d->rules, &idle));
  RefuseTooLong(&idle, &fault);
  PetscCall(FetchRows(d, &idle, false, &d->idle_rows));
  c->idle_error = idle.neglected;
  PetscCall(EliminationDestroy(&idle));
  for (PetscInt j = 0; j < c->extra_nodes * c->components; j++)
    d->fixed[j] = g->node[j / c->components].owned &&
                  (HasLump(c->lumps, j) ? c->held[(size_t)c->mesh->info.nodes * c->components + j] : !d->dependent[j]);
  for (PetscInt j = c->extra_nodes * c->components; j < g->nodes * c->components; j++)
    d->fixed[j] &= g->node[j / c->components].owned;
  PetscCall(MarkHeldTerms(d));
  PetscCall(FaultShare(c->mesh->info.comm, &fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindDependentUnknowns(Draft *d)
{
  const GivenEquations *g = &d->given;
  Elimination           elimination = {0};
  Fault                 fault = {0};

  PetscFunctionBegin;
  PetscCall(EliminateInParallel(g->mesh->info.comm, &g->list, &d->rules, &elimination));
  RefuseTooLong(&elimination, &fault);
  const int64_t doubtful = elimination.neglected > 0 ? elimination.doubtful - g->first : -1;

  if (doubtful >= 0 && doubtful < g->share.equations)
    FaultSet(&fault,
             "the equation that starts with node %" PRId64 " repeats other equations or supports, but only to a few "
             "digits, so it is unclear whether it is meant to hold anything; remove it, or give more digits",
             g->share.term[g->share.start[doubtful]].node);
  PetscCall(FetchRows(d, &elimination, true, &d->rows));
  d->conditions = elimination.conditions;
  PetscCall(EquationListDestroy(&elimination.rows));
  PetscCall(FaultShare(g->mesh->info.comm, &fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What an owner tells the other ranks that have a member. */
typedef struct {
  int64_t  id;
  double   scale;
  PetscInt global;
  uint16_t fixed, dependent; /* a bit for each component */
} Record;

static bool IsOwnedHub(const Draft *d, PetscInt n)
{
  const int size = d->given.components;
  bool      free = false;

  if (n >= d->given.share.extra_nodes || !d->given.node[n].owned) return false;
  for (PetscInt j = n * size; j < (n + 1) * size; j++) free |= !d->fixed[j] && !d->dependent[j];
  return free;
}

/* Gives the last rank the numbers of all hubs, and tells each rank where in the system its own start. */
static PetscErrorCode GatherHubs(const Draft *d, PetscInt *first, PetscInt *hubs, PetscInt **number)
{
  const GivenEquations *g = &d->given;
  PetscInt              count = 0, *mine;
  PetscMPIInt           ranks, *destination;
  Route                 route;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(g->mesh->info.comm, &ranks));
  PetscCall(PetscMalloc2(g->share.extra_nodes, &mine, g->share.extra_nodes, &destination));
  for (PetscInt n = 0; n < g->share.extra_nodes; n++) {
    destination[n] = ranks - 1;
    if (IsOwnedHub(d, n)) mine[count++] = g->node[n].number;
  }
  PetscCallMPI(MPI_Scan(&count, first, 1, MPIU_INT, MPI_SUM, g->mesh->info.comm));
  *first += (PetscInt)g->mesh->info.global_nodes - count;
  PetscCall(RouteCreate(g->mesh->info.comm, count, destination, &route));
  PetscCall(RouteSend(&route, sizeof *mine, mine, number));
  *hubs = route.received;
  PetscCall(RouteDestroy(&route));
  PetscCall(PetscFree2(mine, destination));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The ascending numbers of this rank's members. */
static PetscErrorCode ListMembers(const Draft *d, PetscInt hubs, const PetscInt *hub, PetscInt *members,
                                  PetscInt **numbers)
{
  const GivenEquations *g = &d->given;
  const EquationList   *lists[] = {&d->rows, &d->idle_rows, &d->conditions};
  PetscInt              count = hubs, *number;

  PetscFunctionBegin;
  PetscCall(
      PetscMalloc1((size_t)hubs + g->nodes + d->rows.count + d->idle_rows.count + d->conditions.count + 1, &number));
  PetscCall(PetscArraycpy(number, hub, hubs));
  for (PetscInt n = 0; n < g->nodes; n++)
    if (g->node[n].local >= 0) number[count++] = g->node[n].number;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(lists); i++)
    for (PetscInt k = 0; k < lists[i]->count; k++) number[count++] = lists[i]->term[k].unknown / g->components;
  PetscCall(PetscSortRemoveDupsInt(&count, number));
  *members = count;
  *numbers = number;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Places the members that are in this rank's fields, and writes the records of those that it owns. */
static PetscErrorCode DescribeOwnMembers(const Draft *d, const PetscInt *number, PetscInt next_hub, Constraints *c,
                                         Record *record)
{
  const int size = c->components;

  PetscFunctionBegin;
  for (PetscInt n = 0, m; n < d->given.nodes; n++) {
    const NamedNode *node = &d->given.node[n];

    if (node->local < 0) continue;
    PetscCall(PetscFindInt(node->number, c->members, number, &m));
    c->member[m].local = node->local;
    c->member[m].owned = node->owned;
    if (node->local < c->mesh->info.nodes) c->member_at[node->local] = m;
    if (!node->owned) continue;
    record[m].id = node->id;
    record[m].scale = node->scale;
    record[m].global = node->local < c->mesh->info.nodes ? node->number : IsOwnedHub(d, n) ? next_hub++ : -1;
    for (int i = 0; i < size; i++) {
      record[m].fixed |= d->fixed[n * size + i] << i;
      record[m].dependent |= d->dependent[n * size + i] << i;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateMembers(const Draft *d, const PetscInt *number, PetscInt first_hub, Constraints *c)
{
  const int size = c->components;
  int64_t  *key;
  Record   *record;

  PetscFunctionBegin;
  PetscCall(PetscMalloc4(c->members + 1, &c->member, c->mesh->info.nodes, &c->member_at, (size_t)c->members * size,
                         &c->fixed, (size_t)c->members * size, &c->dependent));
  PetscCall(PetscCalloc2(c->members, &key, c->members, &record));
  for (PetscInt i = 0; i < c->mesh->info.nodes; i++) c->member_at[i] = -1;
  for (PetscInt m = 0; m < c->members; m++) {
    key[m] = number[m];
    c->member[m] = (Member){.number = number[m], .local = -1};
    c->mesh_members += number[m] < c->mesh->info.global_nodes;
  }
  PetscCall(DescribeOwnMembers(d, number, first_hub, c, record));
  PetscCall(RendezvousCreate(c->mesh->info.comm, c->members, key, &c->copies));
  PetscCall(RendezvousReduce(&c->copies, sizeof *record, MPI_BYTE, MPI_BOR, record));
  for (PetscInt m = 0; m < c->members; m++) {
    c->member[m].id = record[m].id;
    c->member[m].scale = record[m].scale;
    c->member[m].global = record[m].global;
    for (int i = 0; i < size; i++) {
      c->fixed[m * size + i] = record[m].fixed >> i & 1;
      c->dependent[m * size + i] = record[m].dependent >> i & 1;
    }
  }
  PetscCall(PetscFree2(key, record));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends a list's terms to c->term, with this rank's numbers. */
static PetscErrorCode LocalizeTerms(const EquationList *list, const PetscInt *number, Constraints *c)
{
  const int size = c->components;

  PetscFunctionBegin;
  for (PetscInt k = 0, m; k < list->count; k++) {
    PetscCall(PetscFindInt(list->term[k].unknown / size, c->members, number, &m));
    c->term[c->terms++] = (Term){m * size + list->term[k].unknown % size, list->term[k].coefficient};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PlaceRows(const EquationList *list, const PetscInt *number, Constraints *c, Row *row)
{
  const Term *term = c->term + c->terms;

  PetscFunctionBegin;
  PetscCall(LocalizeTerms(list, number, c));
  for (PetscInt k = 0; k < list->count; k = EquationEnd(list, k))
    row[term[k].unknown] = (Row){EquationEnd(list, k) - k - 1, term + k + 1};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateRows(const Draft *d, const PetscInt *number, Constraints *c)
{
  const EquationList *conditions = &d->conditions;
  const size_t        unknowns = (size_t)c->members * c->components;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < conditions->count; k++) c->conditions += conditions->term[k].first;
  PetscCall(PetscCalloc4(unknowns + 1, &c->row, unknowns, &c->idle_row, c->conditions, &c->condition,
                         (size_t)conditions->count + d->rows.count + d->idle_rows.count + 1, &c->term));
  PetscCall(LocalizeTerms(conditions, number, c));
  for (PetscInt k = 0, i = 0; k < conditions->count; k = EquationEnd(conditions, k))
    c->condition[i++] = (Condition){conditions->term[k].equation, {EquationEnd(conditions, k) - k, c->term + k}};
  PetscCall(PlaceRows(&d->rows, number, c, c->row));
  PetscCall(PlaceRows(&d->idle_rows, number, c, c->idle_row));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindAffordableLength(Constraints *c)
{
  const double affordable = 1e6 + 10 * (double)c->mesh->info.global_nodes;

  PetscFunctionBegin;
  for (PetscInt longest = SHORT_ROW;; longest += longest / 2) {
    double sum[2] = {0, 0}; /* the rows that would be cut, and the blocks of T' K T at the next length */

    for (PetscInt j = 0; j < c->members * c->components; j++) {
      const bool     counts = j < c->mesh_members * c->components ? ConstraintsOwns(c, j) : ConstraintsHasLump(c, j);
      const PetscInt length = counts ? c->row[j].length : 0;

      sum[0] += length > longest;
      if (length > TIE_ROW && length <= longest + longest / 2) sum[1] += PetscSqr((double)length);
    }
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 2, MPI_DOUBLE, MPI_SUM, c->mesh->info.comm));
    c->affordable_length = longest;
    if (sum[0] <= FEW_ROWS || sum[1] > affordable) PetscFunctionReturn(PETSC_SUCCESS);
  }
}

static PetscErrorCode LayOutSystem(PetscInt hubs, Constraints *c)
{
  const CofemMeshInfo *info = &c->mesh->info;
  const int            size = c->components;

  PetscFunctionBegin;
  c->coupled = hubs > 0 || c->lumps;
  for (PetscInt j = 0; j < c->mesh_members * size; j++)
    for (PetscInt k = 0; k < c->row[j].length; k++) c->coupled |= !c->fixed[c->row[j].term[k].unknown];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &c->coupled, 1, MPI_C_BOOL, MPI_LOR, info->comm));
  PetscCall(LayoutCreate(info->comm, info->owned_nodes + hubs, &c->layout));
  PetscCall(PetscMalloc1((size_t)c->layout->n * size + 1, &c->system_dirichlet));
  PetscCall(PetscArraycpy(c->system_dirichlet, c->held, (size_t)info->owned_nodes * size));
  for (PetscInt j = 0; j < c->members * size; j++)
    if (ConstraintsInSystem(c, j) >= 0) c->system_dirichlet[ConstraintsInSystem(c, j)] = !ConstraintsIsFree(c, j);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveEquations(const CofemConstraints *given, Draft *d, Constraints *c)
{
  PetscInt first_hub = 0, hubs = 0, *hub = NULL, *number = NULL;

  PetscFunctionBegin;
  PetscCall(GivenEquationsCreate(c->mesh, c->components, given, &d->given));
  PetscCall(TakeSupports(d, c));
  d->rules.first_extra = (PetscInt)c->mesh->info.global_nodes * c->components;
  d->rules.most_terms = 20000000 + 20 * d->given.terms;
  PetscCall(FindLeastExtraPivot(d, &d->rules.least_extra_pivot));
  PetscCall(FixIdleUnknowns(d, c));
  PetscCall(FindDependentUnknowns(d));

  PetscCall(GatherHubs(d, &first_hub, &hubs, &hub));
  PetscCall(ListMembers(d, hubs, hub, &c->members, &number));
  PetscCall(CreateMembers(d, number, first_hub, c));
  PetscCall(CreateRows(d, number, c));
  PetscCall(PetscFree(number));
  PetscCall(PetscFree(hub));
  PetscCall(FindAffordableLength(c));
  PetscCall(LayOutSystem(hubs, c));
  PetscCall(LumpsSetUp(c));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ConstraintsCreate(CofemMesh mesh, int components, const bool *held, const CofemConstraints *given,
                                 Lumps *lumps, Constraints *c)
{
  const size_t local = (size_t)mesh->info.nodes * components;
  Draft        draft = {0};

  PetscFunctionBegin;
  *c = (Constraints){.mesh = mesh, .components = components, .lumps = lumps};
  if (given) {
    PetscCall(GivenEquationsCheckSize(mesh, components, given));
    c->extra_nodes = given->extra_nodes;
    c->has_members = given->extra_nodes || given->equations;
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &c->has_members, 1, MPI_C_BOOL, MPI_LOR, mesh->info.comm));
  }
  PetscCall(PetscMalloc1(ConstraintsFieldLength(c) + 1, &c->held));
  PetscCall(PetscArraycpy(c->held, held, (size_t)mesh->info.owned_nodes * components));
  PetscCall(MeshUpdateNodes(mesh, components * sizeof *held, c->held));
  if (!given || !c->has_members) {
    c->system_dirichlet = c->held;
    PetscCall(LumpsDestroy(&c->lumps));
    PetscFunctionReturn(LayoutCreate(mesh->info.comm, mesh->info.owned_nodes, &c->layout));
  }
  if (c->extra_nodes) PetscCall(PetscArraycpy(c->held + local, held + local, (size_t)c->extra_nodes * components));
  const PetscErrorCode error = SolveEquations(given, &draft, c);
  PetscCall(DraftDestroy(&draft));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ConstraintsDestroy(Constraints *c)
{
  PetscFunctionBegin;
  PetscCall(LumpsDestroy(&c->lumps));
  PetscCall(PetscLayoutDestroy(&c->layout));
  if (c->system_dirichlet != c->held) PetscCall(PetscFree(c->system_dirichlet));
  PetscCall(PetscFree(c->held));
  PetscCall(PetscFree4(c->member, c->member_at, c->fixed, c->dependent));
  PetscCall(PetscFree4(c->row, c->idle_row, c->condition, c->term));
  PetscCall(RendezvousDestroy(&c->copies));
  PetscFunctionReturn(PETSC_SUCCESS);
}
