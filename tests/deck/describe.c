/* Prints what the parser makes of a deck, as JSON, so that tests need not start MPI for each one. */
#include "deck/parse.h"

#include <jansson.h>

#define LISTED(count, ...)                                                                                             \
  __extension__({                                                                                                      \
    json_t *list = json_array();                                                                                       \
    for (size_t i = 0; i < (size_t)(count); i++) json_array_append_new(list, __VA_ARGS__);                             \
    list;                                                                                                              \
  })

static json_t *Reals(const double *value, size_t count)
{
  return LISTED(count, json_real(value[i] + 0));
}

static json_t *Ids(const int64_t *id, size_t count)
{
  return LISTED(count, json_integer(id[i]));
}

static json_t *Values(NodeValues values)
{
  return LISTED(values.count,
                json_pack("[Iif]", (json_int_t)values.item[i].node, values.item[i].component, values.item[i].value));
}

static json_t *OfNumber(Number number)
{
  return number.points ? LISTED(number.points, Reals(number.at[i], 2)) : json_real(number.value);
}

static json_t *OfNumbers(const Number *numbers, size_t count)
{
  return LISTED(numbers ? count : 0, OfNumber(numbers[i]));
}

static json_t *OfMaterial(const Material *m, const CofemGroupArrays *group)
{
  return json_pack("{so so so so so so so so so so si sb}", "cells",
                   LISTED(group->count, json_integer(group->element[i])), "young", OfNumber(m->young), "poisson",
                   OfNumber(m->poisson), "density", OfNumber(m->density), "conductivity", OfNumber(m->conductivity),
                   "thickness", OfNumber(m->thickness), "stiffness", OfNumbers(m->stiffness, 21), "expansions",
                   OfNumbers(m->expansions, 6), "conductivities", OfNumbers(m->conductivities, 6), "axes",
                   LISTED(m->orientation ? 3 : 0, Reals(m->orientation->axes[i], 3)), "plane", m->plane.value,
                   "reduced", m->reduced);
}

static json_t *Supports(const Step *step)
{
  json_t *list = json_array();

  for (const Support *support = step->support; support < step->support + step->supports; support++)
    for (const NodeSupport *node = support->node; node < support->node + support->nodes; node++)
      json_array_append_new(list, json_pack("[Iios]", (json_int_t)node->at.node, node->at.component,
                                            node->frozen ? json_string("frozen") : json_real(node->at.value),
                                            support->name.text));
  return list;
}

static json_t *OnNodes(const Step *step, LoadKind kind)
{
  const Load *load = StepFindLoad(step, kind);

  return Values(load ? (NodeValues){load->members, (NodeValue *)load->node} : (NodeValues){0});
}

static json_t *OfMember(const Load *load, size_t i)
{
  static const char *const names[LOAD_KINDS] = {[LOAD_TRACTION] = "traction", [LOAD_PRESSURE] = "pressure",
                                                [LOAD_GRAVITY] = "gravity",   [LOAD_CENTRIFUGAL] = "centrifugal",
                                                [LOAD_BODY_FORCE] = "force",  [LOAD_FLUX] = "flux",
                                                [LOAD_FILM] = "film",         [LOAD_SOURCE] = "source"};
  json_t                  *value = Reals(load->of_member ? load->of_member[i] : load->uniform, 3);

  if (load->side)
    return json_pack("[Ioso]", (json_int_t)load->side[i].cell, Ids(load->side[i].corner, 4), names[load->kind], value);
  if (load->kind != LOAD_CENTRIFUGAL) return json_pack("[Iso]", (json_int_t)load->cell[i], names[load->kind], value);
  return json_pack("[Isooo]", (json_int_t)load->cell[i], names[load->kind], value, Reals(load->origin, 3),
                   Reals(load->axis, 3));
}

static json_t *OnElements(const Step *step, LoadExtent extent)
{
  json_t *list = json_array();

  for (const Load *load = step->load; load < step->load + step->loads; load++)
    for (size_t i = 0; load->extent == extent && i < load->members; i++) json_array_append_new(list, OfMember(load, i));
  return list;
}

static json_t *OfTable(const Table *table)
{
  return json_pack("[isoi]", table->quantity, table->set, Ids(table->id, table->count), table->totals);
}

static json_t *OfStep(const Step *step, const StepOutput *output)
{
  return json_pack("{sf so so so sb so so si so}", "time", step->time, "holds", Supports(step), "loads",
                   OnNodes(step, LOAD_NODAL), "temperatures", OnNodes(step, LOAD_TEMPERATURE), "reset",
                   step->reset_temperatures, "sides", OnElements(step, ON_SIDES), "bodies", OnElements(step, ON_CELLS),
                   "filed", output->filed, "tables", LISTED(output->tables, OfTable(&output->table[i])));
}

/* Without the terms of the ground, which come last. */
static json_t *OfEquation(const CofemConstraints *c, const ExtraNode *extra, const CofemTerm *term, size_t terms)
{
  for (PetscInt k = c->extra_nodes - 1; k >= 0; k--)
    while (extra[k].ground && term[terms - 1].node == c->extra_id[k]) terms--;
  return LISTED(terms, json_pack("[Iif]", (json_int_t)term[i].node, term[i].component, term[i].coefficient));
}

static json_t *Equations(const Model *model, Physics physics)
{
  const CofemConstraints *c = &model->constraints[physics];

  return LISTED(c->equations,
                OfEquation(c, model->extra_node[physics], c->term + c->start[i], c->start[i + 1] - c->start[i]));
}

static json_t *OfDeck(const Deck *deck)
{
  const CofemMeshArrays *mesh = &deck->output.mesh;
  const Model           *model = &deck->model;
  size_t                 corners = 0;

  for (PetscInt e = 0; e < mesh->elements && mesh->shape[e] == COFEM_HEX8; e++) corners += 8;
  return json_pack("{so so so so so so so so so so}", "nodes", Ids(mesh->node_id, mesh->nodes), "x",
                   LISTED(mesh->nodes, Reals(mesh->coordinates + 3 * i, 3)), "cells",
                   Ids(mesh->element_id, mesh->elements), "bricks",
                   LISTED(corners, json_integer(mesh->node_id[mesh->connectivity[i]])), "materials",
                   LISTED(model->materials, OfMaterial(&model->material[i], &mesh->group[i])), "steps",
                   LISTED(model->steps, OfStep(&model->step[i], &deck->output.step[i])), "initial",
                   Values(model->initial_temperature), "equations", Equations(model, PHYSICS_SOLID), "heat equations",
                   Equations(model, PHYSICS_HEAT), "notes", LISTED(deck->notes, json_string(deck->note[i])));
}

int main(int count, char **words)
{
  Deck deck;

  if (count != 2) return 1;
  const bool read = DeckParse(words[1], NULL, 0, &deck);
  json_t    *description = read ? OfDeck(&deck) : NULL;
  if (read) json_dumpf(description, stdout, 0);
  else fputs(deck.message, stdout);
  json_decref(description);
  DeckFree(&deck);
  return read ? 0 : deck.out_of_memory ? 1 : 2;
}
