#include "analysis/joints.h"

#include "base/world.h"

enum { EQUATIONS_PER_TURN = 48 }; /* that one rank keeps in a row */

/* ---- Extra nodes ---- */

static PetscInt CountOfTie(const PlacedTie *tie, Physics physics)
{
  return TIE_SPRINGS + (TieIsCompliant(tie, physics) ? tie->info->nodes : 0);
}

static PetscErrorCode Extend(Pool *pool, const double *given, size_t count, size_t room, double **values)
{
  PetscFunctionBegin;
  PetscCall(PoolArray(pool, room, values));
  if (given) PetscCall(PetscArraycpy(*values, given, count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IndexMasses(Pool *pool, Extras *extras)
{
  int64_t *element;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, extras->given.extra_nodes, &element));
  for (PetscInt i = 0; i < extras->given.extra_nodes; i++)
    element[i] = extras->node[i].element ? extras->node[i].element : -1 - i;
  PetscCall(IdIndexCreate(pool, extras->given.extra_nodes, element, &extras->of_element));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListExtras(const Domain *domain, Physics physics, Extras *extras)
{
  const CofemConstraints *own = &domain->model->constraints[physics];
  const PlacedTie        *first = domain->joints->tie, *end = first + domain->model->assembly.ties;
  const size_t            components = physics == PHYSICS_HEAT ? 1 : domain->mesh->dimension;
  PetscInt                count = own->extra_nodes;
  const PlacedContact    *contact = domain->joints->contact;
  const int               contacts = physics == PHYSICS_HEAT ? domain->model->assembly.contacts : 0;
  bool                    has_lumps = own->stiffness;
  int64_t                *id;
  double                 *stiffness, *mass, *damping;

  PetscFunctionBegin;
  for (const PlacedTie *tie = first; tie < end; tie++) count += CountOfTie(tie, physics);
  for (int c = 0; c < contacts; c++) count += contact[c].springs;
  PetscCall(PoolArray(domain->pool, count, &id));
  PetscCall(PoolArray(domain->pool, count, &extras->node));
  for (PetscInt i = 0; i < own->extra_nodes; i++)
    id[i] = own->extra_id[i], extras->node[i] = domain->model->extra_node[physics][i];
  PetscCall(Extend(domain->pool, own->stiffness, own->extra_nodes * components, count * components, &stiffness));
  PetscCall(Extend(domain->pool, own->mass, own->extra_nodes * components, count * components, &mass));
  PetscCall(Extend(domain->pool, own->damping, own->extra_nodes * components, count * components, &damping));
  count = own->extra_nodes;
  for (const PlacedTie *tie = first; tie < end; tie++)
    for (PetscInt i = 0; i < CountOfTie(tie, physics); i++, count++) {
      id[count] = tie->first - i;
      has_lumps |= i >= TIE_SPRINGS;
      for (size_t c = 0; i >= TIE_SPRINGS && c < components; c++)
        stiffness[count * components + c] = TieSpring(tie, physics, i - TIE_SPRINGS, (int)c);
    }
  for (int c = 0; c < contacts; c++)
    for (PetscInt j = 0; j < contact[c].springs; j++, count++)
      id[count] = contact[c].first - j, stiffness[count] = 1, has_lumps = true;
  extras->given = (CofemConstraints){.extra_nodes = count, .extra_id = id};
  if (has_lumps) extras->given.stiffness = stiffness, extras->given.mass = mass, extras->given.damping = damping;
  PetscCall(IdIndexCreate(domain->pool, count, id, &extras->index));
  PetscCall(IndexMasses(domain->pool, extras));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode JointsCreate(Domain *domain)
{
  const Model    *model = domain->model;
  const Assembly *assembly = &model->assembly;
  int64_t         lowest = 0;
  Joints         *joints;

  PetscFunctionBegin;
  PetscCall(PoolArray(domain->pool, 1, &joints));
  domain->joints = joints;
  PetscCall(PoolArray(domain->pool, assembly->ties, &joints->tie));
  PetscCall(PoolArray(domain->pool, assembly->couplings, &joints->coupling));
  PetscCall(PoolArray(domain->pool, assembly->contacts, &joints->contact));
  for (PetscInt i = 0; i < model->constraints[PHYSICS_SOLID].extra_nodes; i++)
    lowest = PetscMin(lowest, model->constraints[PHYSICS_SOLID].extra_id[i]);
  for (int t = 0; t < assembly->ties; t++) {
    PetscCall(TiePlace(domain, &assembly->tie[t], &joints->tie[t]));
    joints->tie[t].first = lowest - 1;
    lowest -= TIE_SPRINGS + joints->tie[t].info->nodes;
  }
  for (int c = 0; c < assembly->contacts; c++) {
    PetscCall(ContactPlace(domain, &assembly->contact[c], &joints->contact[c]));
    joints->contact[c].first = lowest - 1;
    lowest -= joints->contact[c].springs;
  }
  PetscCall(GroupsCheckOwnNames(domain->pool, model));
  for (int c = 0; c < assembly->couplings; c++)
    PetscCall(CouplingPlace(domain, &assembly->coupling[c], &joints->coupling[c]));
  for (Physics physics = 0; physics < PHYSICS_COUNT; physics++)
    PetscCall(ListExtras(domain, physics, &joints->extras[physics]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void HoldNode(const Problem *problem, int64_t node)
{
  for (int c = 0; c < problem->components; c++)
    problem->held[ProblemFindUnknown(problem, (NodeValue){node, c, 0})] = true;
}

static void LockBolt(const Problem *problem, int64_t bolt)
{
  const Step     *step = problem->step;
  const double   *last = problem->domain->history[PHYSICS_SOLID].solution;
  const ptrdiff_t k = ProblemFindUnknown(problem, (NodeValue){.node = bolt});

  for (const Load *load = step->load; load < step->load + step->loads; load++)
    if (load->kind == LOAD_NODAL && load->node[0].node == bolt) return;
  problem->held[k] = true;
  problem->u[k] = last && !ProcedureHasModes(step->procedure) ? last[k] : 0;
}

void JointsHold(const Problem *problem)
{
  const Assembly *assembly = &problem->model->assembly;
  const Joints   *joints = problem->domain->joints;
  const Extras   *extras = &joints->extras[problem->step->physics];

  for (PetscInt i = 0; i < extras->given.extra_nodes; i++)
    if (extras->node[i].ground) HoldNode(problem, extras->given.extra_id[i]);
  for (const PlacedTie *tie = joints->tie; tie < joints->tie + assembly->ties; tie++) {
    HoldNode(problem, tie->first - TIE_FORCE);
    HoldNode(problem, tie->first - TIE_MOMENT);
    if (tie->tie->bolt && assembly->locks_bolts && problem->step->physics == PHYSICS_SOLID)
      LockBolt(problem, tie->tie->bolt);
  }
}

/* ---- Equations ---- */

static uint64_t KeyOf(int64_t node, int component)
{
  return 4 * (uint64_t)node + (uint64_t)component;
}

Fate EquationsFate(const EquationList *list, int64_t node, int component)
{
  return (Fate)KeyMapGet(list->fates, KeyOf(node, component));
}

static PetscErrorCode SetFate(EquationList *list, int64_t node, int component, Fate fate)
{
  PetscFunctionBegin;
  PetscCheck(KeyMapSet(&list->fates, KeyOf(node, component), fate), PETSC_COMM_SELF, PETSC_ERR_MEM, "out of memory");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MarkStart(EquationList *list)
{
  size_t    terms;
  PetscInt *start;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferGetSize(list->terms, (void *)&terms));
  PetscCall(PetscSegBufferGet(list->starts, 1, &start));
  PetscCall(PetscIntCast((PetscInt64)terms, start));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Open(EquationList *list)
{
  PetscFunctionBegin;
  list->keeps = list->count++ / EQUATIONS_PER_TURN % WorldSize() == WorldRank();
  list->kept += list->keeps;
  if (list->keeps) PetscCall(MarkStart(list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EquationAdd(EquationList *list, int64_t node, int component, double coefficient)
{
  CofemTerm *term;

  PetscFunctionBegin;
  if (!list->keeps || coefficient == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSegBufferGet(list->terms, 1, &term));
  *term = (CofemTerm){node, component, coefficient};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EquationBegin(EquationList *list, int64_t node, int component)
{
  PetscFunctionBegin;
  PetscCall(Open(list));
  PetscCall(EquationAdd(list, node, component, 1));
  if (!EquationsFate(list, node, component)) PetscCall(SetFate(list, node, component, UNKNOWN_DEPENDENT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EquationOfLink(EquationList *list, const Link *link, int64_t node, int component)
{
  PetscFunctionBegin;
  PetscCall(Open(list));
  PetscCall(EquationAddLink(list, link, (CofemTerm){node, component, 1}));
  if (!EquationsFate(list, node, component)) PetscCall(SetFate(list, node, component, UNKNOWN_DEPENDENT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EquationAddTurn(EquationList *list, int64_t rotation, const double arm[3], int component, double factor)
{
  const int next = (component + 1) % 3, previous = (component + 2) % 3;

  PetscFunctionBegin;
  if (list->problem->components == 2)
    PetscCall(EquationAdd(list, rotation, 0, factor * (component ? arm[0] : -arm[1])));
  if (list->problem->components < 3) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(EquationAdd(list, rotation, next, factor * arm[previous]));
  PetscCall(EquationAdd(list, rotation, previous, -factor * arm[next]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A skew support is an equation between a prescribed extra node and one node of the mesh. */
static PetscErrorCode FindFate(EquationList *list, const CofemTerm *first, const CofemTerm *end)
{
  const Problem   *problem = list->problem;
  const ptrdiff_t  k = ProblemFindUnknown(problem, (NodeValue){first->node, first->component, 0});
  const CofemTerm *largest = NULL;

  if (k < (ptrdiff_t)problem->local || !problem->held[k])
    return SetFate(list, first->node, first->component, UNKNOWN_DEPENDENT);
  for (const CofemTerm *term = first + 1; term < end; term++) {
    if (term->node != first[1].node) return PETSC_SUCCESS;
    if (!EquationsFate(list, term->node, term->component) &&
        (!largest || fabs(term->coefficient) > fabs(largest->coefficient)))
      largest = term;
  }
  return largest ? SetFate(list, largest->node, largest->component, UNKNOWN_SUPPORTED) : PETSC_SUCCESS;
}

static PetscErrorCode AddAll(EquationList *list)
{
  const Problem          *problem = list->problem;
  const Joints           *joints = problem->domain->joints;
  const CofemConstraints *own = &problem->model->constraints[problem->step->physics];

  PetscFunctionBegin;
  for (PetscInt e = 0, next = 0; e < own->equations; e++) {
    const Assembly  *assembly = &problem->model->assembly;
    const bool       linked = list->linked && next < assembly->links && assembly->link[next].equation == e;
    const CofemTerm *first = own->term + own->start[e], *end = own->term + own->start[e + 1];

    PetscCall(Open(list));
    PetscCall(FindFate(list, first, end));
    if (linked) PetscCall(EquationAddLink(list, &assembly->link[next++], *first));
    for (const CofemTerm *term = first; term < end && !linked; term++)
      PetscCall(EquationAdd(list, term->node, term->component, term->coefficient));
  }
  for (int c = 0; problem->step->physics == PHYSICS_SOLID && c < problem->model->assembly.couplings; c++)
    PetscCall(CouplingAddEquations(&joints->coupling[c], list));
  for (int t = 0; t < problem->model->assembly.ties; t++) PetscCall(TieAddEquations(&joints->tie[t], list));
  for (int c = 0; problem->step->physics == PHYSICS_HEAT && c < problem->model->assembly.contacts; c++)
    PetscCall(ContactAddEquations(&joints->contact[c], list));
  PetscCall(MarkStart(list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyList(void *memory)
{
  EquationList *list = memory;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferDestroy(&list->starts));
  PetscCall(PetscSegBufferDestroy(&list->terms));
  PetscCall(PetscSegBufferDestroy(&list->linked));
  PetscCall(PetscKeyMapDestroy(&list->fates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode JointsListLinked(Pool *pool, const Problem *problem, const double *u,
                                const CofemConstraints **constraints, Links **links)
{
  const bool linked =
      u && (problem->model->assembly.links || (problem->model->assembly.couplings && !problem->domain->ring));
  const Model            *model = problem->model;
  const CofemConstraints *own = &model->constraints[problem->step->physics];
  CofemConstraints       *all;
  EquationList           *list;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, 1, &all));
  *all = problem->domain->joints->extras[problem->step->physics].given;
  all->equations = own->equations, all->start = own->start, all->term = own->term;
  *constraints = all->equations || all->extra_nodes ? all : NULL;
  *links = NULL;
  if (!*constraints || !(model->assembly.ties || model->assembly.couplings || ContactsConduct(model) || linked))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolAllocate(pool, sizeof *list, DestroyList, &list));
  list->problem = problem, list->pool = pool;
  if (linked) PetscCall(PetscSegBufferCreate(sizeof(Linked), 64, &list->linked));
  PetscCall(PetscSegBufferCreate(sizeof(PetscInt), 1024, &list->starts));
  PetscCall(PetscSegBufferCreate(sizeof(CofemTerm), 1024, &list->terms));
  PetscCall(AddAll(list));
  all->equations = list->kept;
  all->distributed = true;
  PetscCall(PetscSegBufferExtractInPlace(list->starts, (void *)&all->start));
  PetscCall(PetscSegBufferExtractInPlace(list->terms, (void *)&all->term));
  if (linked) PetscCall(LinksCreate(pool, list, all, u, links));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode JointsListConstraints(Pool *pool, const Problem *problem, const CofemConstraints **constraints)
{
  Links *links;

  return JointsListLinked(pool, problem, problem->deformed, constraints, &links);
}
