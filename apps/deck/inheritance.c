/* A new node has what the deck's elements imply for its place: it is held, or in a set, if all its parents are. */
#include "deck/reader.h"

#define FOR_PARENTS(pointer, r, child)                                                                                 \
  for (const Parent *(pointer) = FirstParent(r, child); (pointer) < FirstParent(r, (child) + 1); (pointer)++)

static const Parent *FirstParent(const Reader *r, int node)
{
  return r->refinement.parent.item + r->refinement.start.item[node - r->refinement.given];
}

/* The deck's node that a copy in a bolt's cut stands for. */
static int Original(const Reader *r, int node)
{
  return node >= r->refinement.given && node < r->refinement.halved ? FirstParent(r, node)->node : node;
}

void InheritTransforms(Reader *r)
{
  for (int node = r->refinement.halved; node < r->nodes; node++) {
    int transform = r->roles.item[Original(r, FirstParent(r, node)->node)].transform;

    FOR_PARENTS(parent, r, node)
    if (r->roles.item[Original(r, parent->node)].transform != transform) transform = 0;
    r->roles.item[node].transform = transform;
  }
}

static bool *Marks(Reader *r, const Indices *nodes)
{
  bool *marked = NEW(r, bool, r->roles.count);

  Spend(r, r->nodes);
  FOR_EACH (node, *nodes) marked[*node] = true;
  return marked;
}

Indices Completed(Reader *r, const Indices *nodes)
{
  Indices all = {0};

  FOR_EACH (node, *nodes) PUSH(r, all, *node);
  if (!r->refinement.levels) return all;
  bool *marked = Marks(r, nodes);

  for (int node = r->refinement.halved; node < r->nodes; node++) {
    marked[node] = true;
    FOR_PARENTS(parent, r, node) marked[node] &= marked[parent->node];
    if (marked[node]) PUSH(r, all, node);
  }
  Release(r, marked);
  return all;
}

void CheckApart(Reader *r, const Indices *nodes, const char *what)
{
  if (!r->refinement.levels) return;
  bool *marked = Marks(r, nodes);

  FOR_EACH (element, r->elements)
    for (int a = 0, other = -1; element->section && a < element->nodes; a++) {
      const int node = (int)r->connectivity.item[element->first + a];

      if (marked[node] && other >= 0)
        Fail(r,
             "this deck cannot be refined: %s and %s of one element have %s, which the new nodes between them would "
             "lack; use surfaces, as with *DSLOAD, *TIE or *COUPLING",
             Describe(r, NODES, other), Describe(r, NODES, node), what);
      if (marked[node]) other = node;
    }
  Release(r, marked);
}

void InheritValues(Reader *r, double *value, const double *otherwise)
{
  Spend(r, r->nodes);
  for (int node = r->refinement.given; node < r->nodes; node++) {
    bool   any = false;
    double sum = 0;

    FOR_PARENTS(parent, r, node)
    {
      const double own = value[parent->node];

      any |= !isnan(own);
      sum += parent->weight * (!isnan(own) ? own : otherwise ? otherwise[parent->node] : 0);
    }
    value[node] = any ? sum : NAN;
  }
}

static const Entry *SupportOf(const Reader *r, const Family *family, int node, int dof)
{
  const size_t number = MapGet(family->map, (uint64_t)Original(r, node) * DOFS + dof);

  return number ? &family->entries.item[number - 1] : NULL;
}

/* Whether a parent's support is one along the node's own direction too. */
static bool HasSameDirection(const Reader *r, const Family *family, int node, int parent, int dof)
{
  double own[3][3], other[3][3];
  bool   at_rest = true;

  if (dof == DOF_TEMPERATURE || r->roles.item[node].transform) return true;
  NodeDirections(r, node, own);
  NodeDirections(r, Original(r, parent), other);
  for (int d = 1; d <= r->dimension; d++) {
    const Entry *entry = SupportOf(r, family, parent, d);

    at_rest &= entry && entry->fixed == 0 && entry->scaled == 0;
  }
  return at_rest || Dot(own[dof - 1], other[dof - 1]) > 1 - 1e-12;
}

static void InheritSupport(Reader *r, Family *family, int node, int dof)
{
  Entry own = {.key = (uint64_t)node * DOFS + dof};

  FOR_PARENTS(parent, r, node)
  if (!SupportOf(r, family, parent->node, dof)) return;
  own.frozen = SupportOf(r, family, FirstParent(r, node)->node, dof)->frozen;
  FOR_PARENTS(parent, r, node)
  {
    const Entry *entry = SupportOf(r, family, parent->node, dof);
    const bool   timed = entry->scaled != 0;

    if (entry->frozen != own.frozen || !HasSameDirection(r, family, node, parent->node, dof) ||
        (timed && own.timing.amplitude &&
         (own.timing.amplitude != entry->timing.amplitude || own.timing.delay != entry->timing.delay)))
      Fail(r,
           "this deck cannot be refined: the support of %s differs from its neighbours' in its axes, its amplitude or "
           "FIXED",
           Describe(r, NODES, parent->node));
    if (timed) own.timing = entry->timing;
    own.fixed += parent->weight * entry->fixed;
    own.scaled += parent->weight * entry->scaled;
    own.step = PetscMax(own.step, entry->step);
    own.tag = PetscMax(own.tag, entry->tag); /* a rim that two sets share has gone to the earlier one */
  }
  PUSH(r, family->entries, own);
  MapSet(r, &family->map, own.key, family->entries.count);
}

Family InheritSupports(Reader *r, const Family *given)
{
  Family all = {0};

  Spend(r, r->nodes);
  FOR_EACH (entry, given->entries) {
    PUSH(r, all.entries, *entry);
    MapSet(r, &all.map, entry->key, all.entries.count);
  }
  for (int node = r->refinement.halved; node < r->nodes; node++)
    for (int dof = 0; dof <= r->dimension; dof++) InheritSupport(r, &all, node, dof);
  return all;
}
