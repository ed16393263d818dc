/* A problem's equations at large strain, where links take the place of some. */
#include "analysis/joints.h"
#include "base/world.h"

/* A link's terms are its nodes' unknowns in turn, except that the one which it determines changes places with the
 * first. */
typedef struct {
  int node, direction, component;
} Position;

static int ComponentsOf(const LinkNode *node, int dimension)
{
  return node->role == LINK_POINT || (node->role == LINK_TURN && dimension == 3) ? dimension : 1;
}

static void Advance(const Link *link, int dimension, Position *at)
{
  if (at->node < 0 || ++at->component == ComponentsOf(&link->node[at->node], dimension)) at->node++, at->component = 0;
  const bool flat = at->node < link->nodes && link->node[at->node].role == LINK_TURN && dimension == 2;

  at->direction = flat ? 2 : at->component;
}

static int PlaceOf(int index, int lead)
{
  return index == lead ? 0 : index == 0 ? lead : index;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): index is a name that is being declared */
#define FOR_EACH_TERM(link, dimension, at, index)                                                                      \
  for (int index = (Advance(link, dimension, &(at)), 0); (at).node < (link)->nodes;                                    \
       Advance(link, dimension, &(at)), (index)++)
/* NOLINTEND(bugprone-macro-parentheses) */

PetscErrorCode EquationAddLink(EquationList *list, const Link *link, CofemTerm determined)
{
  const int  dimension = list->problem->components;
  Position   at = {-1, 0, 0};
  CofemTerm *term;
  Linked    *linked;
  int        count = 0;

  PetscFunctionBegin;
  if (!list->keeps) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSegBufferGet(list->linked, 1, &linked));
  *linked = (Linked){*link, 0};
  linked->link.equation = list->kept - 1;
  for (int a = 0; a < link->nodes; a++) count += ComponentsOf(&link->node[a], dimension);
  PetscCall(PetscSegBufferGet(list->terms, count, &term));
  FOR_EACH_TERM (link, dimension, at, index) {
    term[index] = (CofemTerm){link->node[at.node].id, at.component, 0};
    if (term[index].node == determined.node && at.component == determined.component) linked->lead = index;
  }
  const CofemTerm first = term[0];

  term[0] = term[linked->lead], term[linked->lead] = first;
  list->most_nodes = PetscMax(list->most_nodes, link->nodes);
  PetscFunctionReturn(PETSC_SUCCESS);
}

double LinksEvaluate(PetscInt equation, const double *u, CofemTerm *term, void *context)
{
  const Links  *links = context;
  const Linked *linked = links->of_equation[equation];
  Position      at = {-1, 0, 0};
  double        value = 0;

  if (!linked) {
    for (PetscInt k = 0; k < links->constraints->start[equation + 1] - links->constraints->start[equation]; k++)
      value += term[k].coefficient * u[k];
    return value;
  }
  const Link *link = &linked->link;

  memset(links->u, 0, link->nodes * sizeof *links->u);
  FOR_EACH_TERM (link, links->dimension, at, index) links->u[at.node][at.direction] = u[PlaceOf(index, linked->lead)];
  value = LinkEvaluate(link, links->u, links->gradient);
  at.node = -1;
  FOR_EACH_TERM (link, links->dimension, at, index) {
    const double *gradient = links->gradient[at.node];

    /* What rounding leaves of a right angle must not become the unknown that the equation determines. */
    term[PlaceOf(index, linked->lead)].coefficient =
        fabs(gradient[at.direction]) > 1e-14 * sqrt(Dot(gradient, gradient)) ? gradient[at.direction] : 0;
  }
  return value;
}

/* Gives a rank the values of its terms' unknowns. */
static PetscErrorCode GatherTerms(Pool *pool, const Problem *problem, const CofemConstraints *c, const double *u,
                                  double **own)
{
  const size_t count = c->start[c->equations];
  size_t       total, end = count;
  CofemTerm   *all;
  double      *value;

  PetscFunctionBegin;
  PetscCall(WorldGather(pool, count, sizeof *all, c->term, &total, &all));
  PetscCall(PoolArray(pool, total + 1, &value));
  for (size_t i = 0; u && i < total; i++) {
    const ptrdiff_t k = ProblemFindUnknown(problem, (NodeValue){all[i].node, all[i].component, 0});

    if (k >= 0 && ProblemOwns(problem, (size_t)k)) value[i] = u[k];
  }
  PetscCall(WorldSum((int)total, value));
  PetscCallMPI(MPI_Scan(MPI_IN_PLACE, &end, 1, MPIU_SIZE_T, MPI_SUM, problem->mesh->comm));
  *own = value + end - count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LinksCreate(Pool *pool, EquationList *list, const CofemConstraints *constraints, const double *u,
                           Links **result)
{
  Links  *links;
  Linked *linked;
  Pool   *scratch;
  size_t  count;
  double *value = NULL;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, 1, &links));
  *(*result = links) = (Links){constraints, .dimension = list->problem->components};
  PetscCall(PoolAllocate(pool, (constraints->equations + 1) * sizeof(const Linked *), NULL, &links->of_equation));
  PetscCall(PoolArray(pool, list->most_nodes + 1, &links->u));
  PetscCall(PoolArray(pool, list->most_nodes + 1, &links->gradient));
  PetscCall(PetscSegBufferGetSize(list->linked, (void *)&count));
  PetscCall(PetscSegBufferExtractInPlace(list->linked, &linked));
  for (size_t k = 0; k < count; k++) links->of_equation[linked[k].link.equation] = &linked[k];
  PetscCall(PoolCreateNested(pool, &scratch));
  PetscCall(GatherTerms(scratch, list->problem, constraints, u, &value));
  for (PetscInt e = 0; e < constraints->equations; e++)
    (void)LinksEvaluate(e, value + constraints->start[e], (CofemTerm *)constraints->term + constraints->start[e],
                        links);
  PetscCall(PoolRelease(scratch));
  PetscFunctionReturn(PETSC_SUCCESS);
}
