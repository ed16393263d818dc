/* Serialises the model. One traversal measures it, packs it on rank 0, and on the other ranks redirects its pointers
 * into the bytes that arrived. There, a pointer that has not yet been replaced tells only whether it is NULL. */
#include "deck/broadcast.h"

#include "base/hash_maps.h"
#include "base/world.h"

#include <stddef.h>

typedef struct {
  enum { MEASURE, PACK, UNPACK } task;
  char       *bytes;
  size_t      used;
  PetscKeyMap offsets; /* from the address of a shared array on rank 0 to its offset in the bytes, plus one */
  bool        out_of_memory;
} Walk;

static void Visit(Walk *walk, void *address, size_t size)
{
  const size_t align = sizeof(max_align_t);
  void        *pointer;

  memcpy(&pointer, address, sizeof pointer);
  if (!pointer) return;
  if (walk->task == PACK) memcpy(walk->bytes + walk->used, pointer, size);
  if (walk->task == UNPACK) {
    pointer = walk->bytes + walk->used;
    memcpy(address, &pointer, sizeof pointer);
  }
  walk->used += (size + align - 1) / align * align;
}

#define VISIT(walk, pointer, count) Visit(walk, (void *)&(pointer), (size_t)(count) * sizeof *(pointer))

static void VisitText(Walk *walk, const char *const *text)
{
  if (*text) Visit(walk, (void *)text, strlen(walk->task == UNPACK ? walk->bytes + walk->used : *text) + 1);
}

static void VisitNumber(Walk *walk, const Number *number)
{
  VisitText(walk, &number->place.file);
  VISIT(walk, number->at, number->points);
}

static void VisitNumbers(Walk *walk, const Number *const *numbers, int count)
{
  VISIT(walk, *numbers, count);
  for (int k = 0; k < count && *numbers; k++) VisitNumber(walk, *numbers + k);
}

static void VisitMaterial(Walk *walk, Material *m)
{
  const Number *scalars[] = {&m->young,        &m->poisson,       &m->density,        &m->expansion,
                             &m->conductivity, &m->specific_heat, &m->expansion_zero, &m->thickness};

  VisitText(walk, &m->group.place.file);
  VisitText(walk, &m->group.text);
  VisitText(walk, &m->plane.place.file);
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(scalars); k++) VisitNumber(walk, scalars[k]);
  VisitNumbers(walk, &m->stiffness, 21);
  VisitNumbers(walk, &m->expansions, 6);
  VisitNumbers(walk, &m->conductivities, 6);
  VISIT(walk, m->orientation, 1);
  VisitText(walk, &m->law);
  VisitNumbers(walk, &m->constant, m->constants);
}

/* Visits an array that several steps may share. It is sent only the first time, which the result tells. */
static bool VisitShared(Walk *walk, void *address, size_t size)
{
  char *pointer;

  memcpy(&pointer, address, sizeof pointer);
  if (!pointer) return false;
  const size_t earlier = KeyMapGet(walk->offsets, (uintptr_t)pointer);
  if (earlier) {
    pointer = walk->task == UNPACK ? walk->bytes + earlier - 1 : pointer;
    memcpy(address, &pointer, sizeof pointer);
    return false;
  }
  walk->out_of_memory |= !KeyMapSet(&walk->offsets, (uintptr_t)pointer, walk->used + 1);
  Visit(walk, address, size);
  return true;
}

#define VISIT_SHARED(walk, pointer, count) VisitShared(walk, (void *)&(pointer), (size_t)(count) * sizeof *(pointer))

static void VisitAmplitude(Walk *walk, const Amplitude *const *amplitude)
{
  if (VISIT_SHARED(walk, *amplitude, 1)) VISIT_SHARED(walk, (*amplitude)->at, (*amplitude)->points);
}

static void VisitStep(Walk *walk, int contacts, Step *step)
{
  VISIT_SHARED(walk, step->contact_laws, contacts);
  VisitText(walk, &step->place.file);
  VisitText(walk, &step->name);
  if (VISIT_SHARED(walk, step->support, step->supports))
    for (Support *support = step->support; support < step->support + step->supports; support++) {
      VisitText(walk, &support->name.text);
      VISIT(walk, support->node, support->nodes);
      for (size_t i = 0; i < support->nodes; i++) VisitAmplitude(walk, &support->node[i].amplitude);
    }
  VISIT(walk, step->stepping.time, step->stepping.times);
  VISIT(walk, step->initial_at_nodes.item, step->initial_at_nodes.count);
  VISIT(walk, step->load, step->loads);
  for (Load *load = step->load; load < step->load + step->loads; load++) {
    VisitText(walk, &load->place.file);
    VISIT_SHARED(walk, load->node, load->members);
    VISIT_SHARED(walk, load->side, load->members);
    VISIT_SHARED(walk, load->cell, load->members);
    VISIT_SHARED(walk, load->of_member, load->members);
    VisitAmplitude(walk, &load->amplitude);
    VisitAmplitude(walk, &load->coefficient_amplitude);
  }
}

static void VisitSurface(Walk *walk, Name *name, Surface *surface)
{
  if (name) VisitText(walk, &name->place.file), VisitText(walk, &name->text);
  VISIT(walk, surface->side, surface->sides);
  VISIT(walk, surface->node, surface->nodes);
}

static void VisitAssembly(Walk *walk, Assembly *a)
{
  VISIT(walk, a->tie, a->ties);
  for (int t = 0; a->tie && t < a->ties; t++) {
    VisitSurface(walk, &a->tie[t].name, &a->tie[t].slave);
    VisitSurface(walk, NULL, &a->tie[t].master);
  }
  VISIT(walk, a->contact, a->contacts);
  for (int c = 0; a->contact && c < a->contacts; c++) {
    VisitSurface(walk, &a->contact[c].name, &a->contact[c].slave);
    VisitSurface(walk, NULL, &a->contact[c].master);
    VisitSurface(walk, NULL, &a->contact[c].adjusted);
  }
  VISIT(walk, a->link, a->links);
  for (int l = 0; a->link && l < a->links; l++) VISIT(walk, a->link[l].node, a->link[l].nodes);
  VISIT(walk, a->coupling, a->couplings);
  for (int c = 0; a->coupling && c < a->couplings; c++)
    VisitSurface(walk, &a->coupling[c].name, &a->coupling[c].surface);
  VISIT(walk, a->section, a->sections);
  for (int s = 0; a->section && s < a->sections; s++) VisitSurface(walk, &a->section[s].name, &a->section[s].surface);
}

static void VisitOutput(Walk *walk, const Model *model, DeckOutput *output)
{
  VISIT(walk, output->section, model->materials);
  for (int m = 0; m < model->materials; m++) {
    VisitText(walk, &output->section[m].material);
    VisitText(walk, &output->section[m].orientation);
  }
  VISIT(walk, output->step, model->steps);
  VISIT(walk, output->tied_node, output->tied_nodes);
  if (walk->task != UNPACK) return;
  *output = (DeckOutput){.heading = "",
                         .section = output->section,
                         .step = output->step,
                         .tied_nodes = output->tied_nodes,
                         .tied_node = output->tied_node};
  for (int s = 0; s < model->steps; s++) {
    StepOutput *step = (StepOutput *)&output->step[s];

    step->tables = 0;
    step->table = NULL;
  }
}

static PetscErrorCode VisitDeck(Walk *walk, Deck *deck)
{
  Model *model = &deck->model;

  PetscFunctionBegin;
  VisitText(walk, &model->path);
  VisitText(walk, &model->physics.place.file);
  VISIT(walk, model->material, model->materials);
  for (int m = 0; m < model->materials; m++) VisitMaterial(walk, &model->material[m]);
  VisitNumber(walk, &model->absolute_zero);
  VisitNumber(walk, &model->stefan_boltzmann);
  VISIT(walk, model->step, model->steps + model->inner_steps);
  for (int s = 0; s < model->steps + model->inner_steps; s++)
    VisitStep(walk, model->assembly.contacts, &model->step[s]);
  VISIT(walk, model->initial_temperature.item, model->initial_temperature.count);
  for (CofemConstraints *c = model->constraints; c < model->constraints + PHYSICS_COUNT; c++) {
    VISIT(walk, c->extra_id, c->extra_nodes);
    VISIT(walk, c->start, c->equations + 1);
    VISIT(walk, c->term, c->start[c->equations]);
    VISIT(walk, c->stiffness, 3 * c->extra_nodes);
    VISIT(walk, c->mass, 3 * c->extra_nodes);
    VISIT(walk, c->damping, 3 * c->extra_nodes);
    VISIT(walk, model->extra_node[c - model->constraints], c->extra_nodes);
  }
  VisitAssembly(walk, &model->assembly);
  VisitOutput(walk, model, &deck->output);
  model->output = &deck->output;
  if (walk->task == UNPACK) model->includes = 0;
  PetscCall(PetscKeyMapDestroy(&walk->offsets));
  PetscCheck(!walk->out_of_memory, PETSC_COMM_SELF, PETSC_ERR_MEM, "out of memory");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Send(void *bytes, size_t size)
{
  const size_t piece = 1 << 30;

  PetscFunctionBegin;
  for (size_t sent = 0; sent < size; sent += piece)
    PetscCallMPI(MPI_Bcast((char *)bytes + sent, (int)PetscMin(piece, size - sent), MPI_BYTE, 0, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DeckBroadcast(Pool *pool, Deck *deck)
{
  const bool root = WorldRank() == 0;
  Pool       sender = {0};
  Walk       walk = {.task = MEASURE};

  PetscFunctionBegin;
  if (WorldSize() == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Send(&deck->model, sizeof deck->model));
  PetscCall(Send(&deck->output, sizeof deck->output));
  if (root) PetscCall(VisitDeck(&walk, deck));
  size_t size = walk.used;
  PetscCall(Send(&size, sizeof size));
  walk = (Walk){.task = root ? PACK : UNPACK};
  PetscCall(PoolArray(root ? &sender : pool, size, &walk.bytes));
  if (root) PetscCall(VisitDeck(&walk, deck));
  PetscCall(Send(walk.bytes, size));
  if (!root) PetscCall(VisitDeck(&walk, deck));
  PetscCall(PoolRelease(&sender));
  PetscFunctionReturn(PETSC_SUCCESS);
}
