#include "calculix/loose_nodes.h"

#include "calculix/quantity.h"

PetscErrorCode LooseNodesCreate(Pool *pool, const Model *model, const Result *result, LooseNodes *loose)
{
  PetscFunctionBegin;
  *loose = (LooseNodes){model, .result = result};
  for (Physics physics = PHYSICS_SOLID; physics <= PHYSICS_HEAT; physics++) {
    const CofemConstraints *constraints = &model->constraints[physics];
    const size_t            count = constraints->extra_nodes;

    PetscCall(PoolArray(pool, count, &loose->extra[physics]));
    for (size_t i = 0; i < count; i++) loose->extra[physics][i] = (Entry){constraints->extra_id[i], i};
    EntriesSort(count, loose->extra[physics]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CompareConstraintNode(const void *id, const void *node)
{
  const int64_t wanted = *(const int64_t *)id, found = ((const ConstraintNode *)node)->id;

  return (wanted > found) - (wanted < found);
}

void LooseNodeValue(const LooseNodes *loose, Quantity quantity, int64_t id, double *value)
{
  const DeckOutput *output = loose->model->output;
  const int         components = quantity_components[quantity];
  const Physics     physics = components == 1 ? PHYSICS_HEAT : PHYSICS_SOLID;
  const Result     *result = loose->result;
  const Quantities *from = &(physics == PHYSICS_HEAT && result->heat ? result->heat : result)->quantities;
  const double     *extra = quantity == QUANTITY_V                                ? from->extra_velocity
                            : quantity == QUANTITY_RF || quantity == QUANTITY_RFL ? from->extra_force
                                                                                  : from->extra_value;

  if (!output->constraint_nodes || AT_POINTS >> quantity & 1 || quantity == QUANTITY_CONTACT ||
      (components == 1) != (from->components == 1))
    return;

  const ConstraintNode *node =
      bsearch(&id, output->constraint_node, output->constraint_nodes, sizeof *node, CompareConstraintNode);

  for (int d = 0; node && d < components; d++) {
    const Entry *entry = node->extra[d] ? EntriesFind(loose->model->constraints[physics].extra_nodes,
                                                      loose->extra[physics], node->extra[d])
                                        : NULL;

    if (entry) value[d] = extra[entry->position * from->components + node->component[d]];
  }
}
