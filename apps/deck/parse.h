/* Turns a CalculiX or Abaqus deck into a model, on one process. MPI and PETSc need not have been started. */
#ifndef APPS_DECK_PARSE_H
#define APPS_DECK_PARSE_H

#include "model/deck_output.h"
#include "model/model.h"

/* What is added to the ids of an instance, so that those of all instances differ. */
typedef struct {
  const char *name; /* empty outside the instances */
  int64_t     offset;
} IdOffset;

/* The offset of the instance to which an id of the results belongs. */
const IdOffset *IdOffsetOf(size_t offsets, const IdOffset *offset, int64_t id);

typedef struct {
  Model        model; /* without a mesh, whose arrays are in `output` */
  DeckOutput   output;
  Place       *cell_place; /* [output.mesh.elements] */
  size_t       offsets;
  IdOffset    *offset; /* [offsets] ascending */
  size_t       notes;
  const char **note; /* [notes] what the user should know, such as requests that are passed over */

  char          message[2000]; /* why the deck is refused, or empty */
  bool          out_of_memory;
  struct Block *memory;
} Deck;

/* Reads the file at `path`, or, if given, `text` in its place, which may then include no files. If it is refused, only
 * `message`, `out_of_memory` and the model's `unsupported` are valid. Call DeckFree either way. */
bool DeckParse(const char *path, FILE *text, int refinements, Deck *deck);
void DeckFree(Deck *deck);

#endif
