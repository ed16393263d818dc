#include "fem/constraints.h"

#include "base/count.h"
#include "mesh/idmap.h"

/* What the caller gives is the same on all ranks, so all find the same faults in it. */
#define Require(c, condition, ...) PetscCheck(condition, (c)->mesh->info.comm, PETSC_ERR_USER_INPUT, __VA_ARGS__)

/* It reads only the counts. Any extra node may become one of the system. */
static PetscErrorCode CheckSize(const Constraints *c, const CofemConstraints *given)
{
  const int64_t terms = given->equations > 0 ? given->start[given->equations] : 0;
  Fault         fault = {0};

  PetscFunctionBegin;
  PetscCall(CountCheck(c->mesh->info.comm, PetscMax(terms, given->equations) + given->extra_nodes, MOST_LISTED,
                       "terms of equations and extra nodes", "tie fewer nodes"));
  MeshCheckUnknowns((double)(c->mesh->info.global_nodes + given->extra_nodes), c->components, &fault);
  PetscCall(FaultShare(c->mesh->info.comm, &fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTerms(const Constraints *c, const CofemConstraints *given)
{
  PetscFunctionBegin;
  Require(c, given->extra_nodes >= 0 && given->equations >= 0, "the constraints have a negative count");
  for (PetscInt e = 0; e < given->equations; e++) {
    Require(c, given->start[0] == 0 && given->start[e] <= given->start[e + 1],
            "the equations' starts must ascend from 0");
    for (const CofemTerm *t = given->term + given->start[e]; t < given->term + given->start[e + 1]; t++) {
      Require(c, t->component >= 0 && t->component < c->components,
              "an equation has component %d of node %lld, but the components are 0 to %d", t->component,
              (long long)t->node, c->components - 1);
      Require(c, isfinite(t->coefficient), "an equation's coefficient of node %lld is not finite", (long long)t->node);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lists the members' ids, and maps each to its index. */
static PetscErrorCode ListMembers(Constraints *c, const CofemConstraints *given, PetscIdMap map)
{
  const PetscInt terms = given->equations ? given->start[given->equations] : 0;
  PetscInt       index;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < given->extra_nodes; k++) {
    PetscCall(IdMapInsert(map, given->extra_id[k], k, &index));
    Require(c, index == k, "extra node %lld is listed twice", (long long)given->extra_id[k]);
  }
  PetscCall(PetscMalloc1((size_t)terms + given->extra_nodes + 1, &c->member));
  for (PetscInt k = 0; k < terms; k++) {
    const PetscInt fresh = given->extra_nodes + c->mesh_members;

    PetscCall(IdMapInsert(map, given->term[k].node, fresh, &index));
    if (index == fresh) c->member[c->mesh_members++] = (Member){given->term[k].node, -1, -1, 1};
  }
  c->members = c->mesh_members + given->extra_nodes;
  for (PetscInt k = 0; k < given->extra_nodes; k++)
    c->member[c->mesh_members + k] = (Member){given->extra_id[k], c->mesh->info.nodes + k, -1, 0};
  for (PetscInt m = 0; m < c->members; m++) PetscCall(PetscIdMapSet(map, c->member[m].id, m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LocateMembers(Constraints *c, PetscIdMap map)
{
  const CofemMeshInfo *info = &c->mesh->info;
  PetscInt            *global, wrong = -1;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(info->nodes + 1, &c->member_at));
  PetscCall(PetscMalloc1(c->members, &global));
  for (PetscInt m = 0; m < c->members; m++) global[m] = -1;
  for (PetscInt i = 0; i < info->nodes; i++) {
    PetscCall(PetscIdMapGet(map, info->node_id[i], &c->member_at[i]));
    if (c->member_at[i] < 0) continue;
    c->member[c->member_at[i]].local = i;
    global[c->member_at[i]] = c->mesh->global[i];
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, global, (int)c->members, MPIU_INT, MPI_MAX, info->comm));
  for (PetscInt m = c->members - 1; m >= 0; m--) {
    c->member[m].global = global[m];
    if ((global[m] >= 0) != (m < c->mesh_members)) wrong = m;
  }
  PetscCall(PetscFree(global));
  Require(c, wrong < 0, "node %lld %s", (long long)c->member[wrong].id,
          wrong < c->mesh_members ? "is in an equation, but is neither in a cell nor an extra node"
                                  : "is both in a cell and an extra node");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An extra node's scale is its largest coefficient against those of the mesh in the same equation. */
static void ScaleExtraNodes(Constraints *c, Equations *q)
{
  for (PetscInt e = 0; e < q->count; e++) {
    double largest = 0;

    for (const Term *t = q->term + q->start[e]; t < q->term + q->start[e + 1]; t++)
      if (t->unknown < q->first_extra) largest = PetscMax(largest, fabs(t->coefficient));
    for (const Term *t = q->term + q->start[e]; largest > 0 && t < q->term + q->start[e + 1]; t++) {
      Member *member = &c->member[t->unknown / c->components];
      if (t->unknown >= q->first_extra) member->scale = PetscMax(member->scale, fabs(t->coefficient) / largest);
    }
  }
  for (PetscInt m = c->mesh_members; m < c->members; m++)
    if (!isnormal(c->member[m].scale)) c->member[m].scale = 1;
  for (Term *t = q->term; t < q->term + q->start[q->count]; t++)
    t->coefficient /= c->member[t->unknown / c->components].scale;
}

static PetscErrorCode NumberEquations(Constraints *c, const CofemConstraints *given, PetscIdMap map, Equations *q)
{
  const PetscInt terms = given->equations ? given->start[given->equations] : 0;

  PetscFunctionBegin;
  *q = (Equations){.unknowns = c->members * c->components,
                   .count = given->equations,
                   .first_extra = c->mesh_members * c->components};
  PetscCall(PetscCalloc2(q->count + 1, &q->start, terms + 1, &q->term));
  for (PetscInt e = 0; e < q->count; e++) q->start[e + 1] = given->start[e + 1];
  for (PetscInt k = 0; k < terms; k++) {
    PetscInt member;

    PetscCall(PetscIdMapGet(map, given->term[k].node, &member));
    q->term[k] = (Term){member * c->components + given->term[k].component, given->term[k].coefficient};
  }
  ScaleExtraNodes(c, q);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EliminateAll(Constraints *c, const Equations *q)
{
  Equations of_free_extras = *q;
  bool      any = false;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(q->unknowns, &c->fixed));
  for (PetscInt j = 0; j < q->unknowns; j++) c->fixed[j] = j < q->first_extra || c->held[ConstraintsLocal(c, j)];
  for (const Term *t = q->term; t < q->term + q->start[q->count]; t++) any |= !c->fixed[t->unknown];
  if (!any) of_free_extras.count = 0;
  PetscCall(Eliminate(&of_free_extras, c->fixed, &c->idle));

  for (PetscInt j = 0; j < q->unknowns; j++)
    if (j >= q->first_extra) c->fixed[j] = !c->idle.dependent[j];
    else c->fixed[j] = ConstraintsLocal(c, j) >= 0 && c->held[ConstraintsLocal(c, j)];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, c->fixed, (int)q->first_extra, MPI_C_BOOL, MPI_LOR, c->mesh->info.comm));
  PetscCall(Eliminate(q, c->fixed, &c->elimination));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveEquations(Constraints *c, const CofemConstraints *given, PetscIdMap map)
{
  Equations q;

  PetscFunctionBegin;
  PetscCall(CheckTerms(c, given));
  PetscCall(ListMembers(c, given, map));
  PetscCall(LocateMembers(c, map));
  PetscCall(NumberEquations(c, given, map, &q));
  PetscCall(EliminateAll(c, &q));
  PetscCall(PetscFree2(q.start, q.term));
  Require(c, !c->elimination.too_long && !c->idle.too_long,
          "the equations build on each other so much that solving them takes over 20 times their terms; "
          "write them so that each one's first unknown is in no other");
  Require(c, c->elimination.doubtful < 0,
          "the equation that starts with node %lld repeats other equations or supports, but only to a few digits, so "
          "it is unclear whether it is meant to hold anything; remove it, or give more digits",
          (long long)given->term[given->start[c->elimination.doubtful]].node);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LayOutSystem(Constraints *c)
{
  const CofemMeshInfo *info = &c->mesh->info;
  const PetscInt       size = c->components;
  PetscMPIInt          rank, ranks;
  PetscInt             hubs = 0;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < c->members * size; j++) {
    const Row row = c->elimination.row[j];
    Member   *member = &c->member[j / size];

    for (PetscInt k = 0; j < c->mesh_members * size && k < row.length; k++)
      c->coupled |= !c->fixed[row.term[k].unknown];
    if (member->global < 0 && ConstraintsIsFree(c, j)) member->global = (PetscInt)info->global_nodes + hubs++;
  }
  c->coupled |= hubs > 0;
  PetscCallMPI(MPI_Comm_rank(info->comm, &rank));
  PetscCallMPI(MPI_Comm_size(info->comm, &ranks));
  PetscCall(LayoutCreate(info->comm, info->owned_nodes + (rank == ranks - 1 ? hubs : 0), &c->layout));
  c->system_held = c->held;
  if (!c->members) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1((size_t)c->layout->n * size + 1, &c->system_held));
  PetscCall(PetscArraycpy(c->system_held, c->held, (size_t)info->owned_nodes * size));
  for (PetscInt j = 0; j < c->members * size; j++)
    if (ConstraintsInSystem(c, j) >= 0) c->system_held[ConstraintsInSystem(c, j)] = !ConstraintsIsFree(c, j);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ConstraintsCreate(CofemMesh mesh, int components, const bool *held, const CofemConstraints *given,
                                 Constraints *c)
{
  const size_t local = (size_t)mesh->info.nodes * components,
               extra = given && given->extra_nodes > 0 ? (size_t)given->extra_nodes * components : 0;

  PetscFunctionBegin;
  *c = (Constraints){.mesh = mesh, .components = components};
  if (given) PetscCall(CheckSize(c, given));
  PetscCall(PetscMalloc1(local + extra + 1, &c->held));
  PetscCall(PetscArraycpy(c->held, held, (size_t)mesh->info.owned_nodes * components));
  PetscCall(MeshUpdateNodes(mesh, components * sizeof *held, c->held));
  if (extra) PetscCall(PetscArraycpy(c->held + local, held + local, extra));
  if (given && (given->extra_nodes || given->equations)) {
    PetscIdMap map = NULL;

    PetscCall(PetscIdMapCreate(&map));
    const PetscErrorCode error = SolveEquations(c, given, map);
    PetscCall(PetscIdMapDestroy(&map));
    PetscCall(error);
  }
  PetscCall(LayOutSystem(c));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ConstraintsDestroy(Constraints *c)
{
  PetscFunctionBegin;
  PetscCall(EliminationDestroy(&c->elimination));
  PetscCall(EliminationDestroy(&c->idle));
  PetscCall(PetscLayoutDestroy(&c->layout));
  if (c->system_held != c->held) PetscCall(PetscFree(c->system_held));
  PetscCall(PetscFree(c->held));
  PetscCall(PetscFree(c->fixed));
  PetscCall(PetscFree(c->member));
  PetscCall(PetscFree(c->member_at));
  PetscFunctionReturn(PETSC_SUCCESS);
}
