#include "deck/deck.h"

#include "base/world.h"
#include "deck/broadcast.h"

#include <ctype.h>
#include <jansson.h>

enum { MAX_NOTES = 20 };

static PetscErrorCode FreeDeck(void *deck)
{
  DeckFree(deck);
  return PETSC_SUCCESS;
}

/* The deck's control characters must not steer the terminal. */
static void SayPlainly(const char *heading, const char *text)
{
  char plain[1024];

  snprintf(plain, sizeof plain, "%s", text);
  for (char *c = plain; *c; c++)
    if (iscntrl((unsigned char)*c)) *c = ' ';
  Say("%-10s %s\n", heading, plain);
}

static void SayNotes(const Deck *deck)
{
  for (size_t k = 0; k < deck->offsets && deck->offsets > 1; k++) {
    const IdOffset *offset = &deck->offset[k];
    char            line[512];

    snprintf(line, sizeof line, "+%" PRId64 " for %s", offset->offset, *offset->name ? offset->name : "the assembly");
    SayPlainly(k ? "" : "Ids", line);
  }
  for (size_t k = 0; k < PetscMin(deck->notes, MAX_NOTES); k++) SayPlainly("Note", deck->note[k]);
  if (deck->notes > MAX_NOTES) Say("Note       and %zu more\n", deck->notes - MAX_NOTES);
}

/* The summary's keys must be UTF-8. Other bytes are spelt in lower case, which no name of a set has. */
static PetscErrorCode SpellOut(Pool *pool, const char **name)
{
  json_t *valid = json_string(*name);
  char   *spelt = NULL;

  PetscFunctionBegin;
  json_decref(valid);
  if (valid) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolArray(pool, 4 * strlen(*name) + 1, &spelt));
  for (size_t from = 0, to = 0; (*name)[from]; from++) {
    const unsigned char byte = (*name)[from];

    to += (size_t)sprintf(spelt + to, byte < 0x80 ? "%c" : "\\x%02x", byte);
  }
  *name = spelt;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Record(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code,
                             PetscErrorType type, const char *message, void *deck)
{
  (void)comm, (void)line, (void)function, (void)file;
  if (type == PETSC_ERROR_INITIAL)
    snprintf(((Deck *)deck)->message, sizeof((Deck *)deck)->message, "%s", message ? message : "");
  return code;
}

/* The library knows an element by its id, and the user by its line. */
static PetscErrorCode RefuseMesh(const Deck *deck)
{
  const CofemMeshArrays *mesh = &deck->output.mesh;
  const char            *digits = strpbrk(deck->message, "0123456789"), *instance = "";
  const int64_t          id = digits && strncmp(deck->message, "element", 7) == 0 ? strtoll(digits, NULL, 10) : 0;
  Place                  place = {deck->model.path, 0};

  for (PetscInt cell = 0; cell < mesh->elements; cell++) {
    if (mesh->element_id[cell] != id) continue;
    place = deck->cell_place[cell];
    instance = IdOffsetOf(deck->offsets, deck->offset, id)->name;
  }
  return RefuseIfAny(true, place, "%s%s%s%s", *instance ? "in instance " : "", instance, *instance ? ", " : "",
                     deck->message);
}

static PetscErrorCode CreateMesh(Deck *deck, CofemMesh *mesh)
{
  PetscFunctionBegin;
  PetscCall(PetscPushErrorHandler(Record, deck));
  const PetscErrorCode code = CofemMeshCreate(PETSC_COMM_WORLD, &deck->output.mesh, mesh);
  PetscCall(PetscPopErrorHandler());
  if (code == PETSC_ERR_USER_INPUT) PetscFunctionReturn(RefuseMesh(deck));
  PetscCheck(!code, PETSC_COMM_SELF, code, "%s", deck->message);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DeckRead(Pool *pool, const char *path, Model *model)
{
  Deck *deck;

  PetscFunctionBegin;
  PetscCall(PoolAllocate(pool, sizeof *deck, FreeDeck, &deck));
  if (WorldRank() == 0) DeckParse(path, NULL, deck);
  PetscCall(CofemErrorShare(PETSC_COMM_WORLD, PETSC_ERR_MEM, deck->out_of_memory ? deck->message : ""));
  PetscCall(CofemErrorShare(PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, deck->message));
  SayNotes(deck);
  for (int s = 0; s < deck->model.steps; s++)
    for (int k = 0; k < deck->model.step[s].listed.reactions; k++)
      PetscCall(SpellOut(pool, &deck->model.step[s].listed.reaction_name[k]));
  PetscCall(DeckBroadcast(pool, deck));
  *model = deck->model;
  PetscCall(CreateMesh(deck, &model->mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}
