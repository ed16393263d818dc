#include "deck/deck.h"

#include "base/notes.h"
#include "base/text.h"
#include "base/world.h"
#include "deck/broadcast.h"

enum { MAX_NOTES = 20 };

static PetscErrorCode FreeDeck(void *deck)
{
  DeckFree(deck);
  return PETSC_SUCCESS;
}

static void SayOffsets(const Deck *deck)
{
  for (size_t k = 0; k < deck->offsets && deck->offsets > 1; k++) {
    const IdOffset *offset = &deck->offset[k];
    char            line[512];

    snprintf(line, sizeof line, "+%" PRId64 " for %s", offset->offset, *offset->name ? offset->name : "the assembly");
    TextBlankControls(line);
    Say("%-10s %s\n", k ? "" : "Ids", line);
  }
}

/* Only rank 0 has the parser's notes. */
static PetscErrorCode MakeNotes(const Deck *deck)
{
  PetscFunctionBegin;
  for (size_t k = 0; k < MAX_NOTES; k++)
    PetscCall(NoteIfAny(k < deck->notes, NOWHERE, "%s", k < deck->notes ? deck->note[k] : ""));
  PetscCall(NoteIfAny(deck->notes > MAX_NOTES, NOWHERE, "and %zu more", deck->notes - MAX_NOTES));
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
  if (WorldRank() == 0) DeckParse(path, NULL, model->refinements, deck);
  model->unsupported = deck->model.unsupported;
  PetscCallMPI(MPI_Bcast(&model->unsupported, 1, MPI_C_BOOL, 0, PETSC_COMM_WORLD));
  PetscCall(CofemErrorShare(PETSC_COMM_WORLD, PETSC_ERR_MEM, deck->out_of_memory ? deck->message : ""));
  PetscCall(CofemErrorShare(PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, deck->message));
  SayOffsets(deck);
  PetscCall(MakeNotes(deck));
  /* The supports' names become keys of the summary. They stay distinct, since escapes are in lower case and the
   * names of sets are not. */
  for (int s = 0; s < deck->model.steps + deck->model.inner_steps; s++)
    for (int k = 0; k < deck->model.step[s].supports; k++)
      PetscCall(TextMakeUtf8(pool, &deck->model.step[s].support[k].name.text));
  for (int t = 0; t < deck->model.assembly.ties; t++)
    PetscCall(TextMakePrintable(pool, &deck->model.assembly.tie[t].name.text));
  for (int c = 0; c < deck->model.assembly.contacts; c++)
    PetscCall(TextMakePrintable(pool, &deck->model.assembly.contact[c].name.text));
  for (int s = 0; s < deck->model.assembly.sections; s++)
    PetscCall(TextMakePrintable(pool, &deck->model.assembly.section[s].name.text));
  PetscCall(DeckBroadcast(pool, deck));
  *model = deck->model;
  PetscCall(CreateMesh(deck, &model->mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}
