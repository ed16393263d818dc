/* The state of the deck reader, and its refusals.
 *
 * The text is first cut into cards. Those are then read stage by stage, so a name may be used before it is defined, as
 * in CalculiX. A part's cards are read once for each of its instances. */
#ifndef APPS_DECK_READER_H
#define APPS_DECK_READER_H

#include "deck/assembly.h"
#include "deck/deck_limits.h"
#include "deck/refinement.h"
#include "deck/steps.h"
#include "deck/unknowns.h"

#include <setjmp.h>

enum { WORDS = 4 };

struct Reader {
  Deck      *deck;
  jmp_buf   *escape;           /* of the innermost Try */
  int        faults;           /* so far; the refusal tells the first */
  Place      place;            /* the line that a message would name */
  size_t     allowance, spent; /* entries that sets, instances and steps may expand to, and have so far */
  Dictionary unsupported, noted, foreign;
  bool       misspelt; /* CalculiX does not have one of the unsupported things either */
  bool       lacking;  /* the first fault is something unsupported */
  bool       screened, elements_screened;
  bool       fault_may_follow; /* the first fault came after something unsupported, which may be its cause */

  /* The text */
  struct Source *source; /* the innermost open file */
  const char    *folder;
  LIST(const char *) includes;
  FILE      *given_text;              /* in place of the deck's file, or NULL */
  Dictionary files;                   /* the files that have been opened, by device and inode */
  size_t     bytes_once, bytes_again; /* their sizes, and the sizes of those that were opened again */
  Cards      cards;
  LIST(Row) rows;
  LIST(char) text;
  LIST(NodeLine) node_lines;
  LIST(Element) element_lines;
  Indices node_ids;              /* -1 - k for entry k of `node_names` */
  LIST(const char *) node_names; /* such as BOLT-1.17, which springs may list */
  size_t node_fields;            /* the number of fields on the last node's line */
  bool   skipping;               /* data lines, from a fault to the next keyword line */
  bool   element_open;           /* the last element goes on in the next line */

  /* What is being read */
  Card  *card;
  Scope *scope;
  size_t row;
  LIST(char) line;
  LIST(ListItem) fields;
  char words[WORDS][2 * MAX_NAME_BYTES]; /* buffers for the results of Word, used by the fields in turn */

  /* The outline */
  bool     abaqus;          /* it has instances, so it is not CalculiX's */
  unsigned physics;         /* the FOR_ flags of all steps */
  bool     other_procedure; /* a step has no supported procedure, so any card may have an effect */
  bool     has_large;       /* some step has NLGEOM, */
  bool     always_large;    /* or a card turns that on in all */
  bool     has_plasticity;
  Scope    top;
  LIST(Scope *) scopes; /* the instances, then `top` */
  Dictionary parts, instances;
  Card      *open_part, *open_material;
  Part      *owner; /* the part that gets the cards that follow */
  bool       in_step;
  LIST(StepCards) steps;
  int last_step[PHYSICS_COUNT]; /* from 1 */

  /* The mesh. Nodes beyond the deck's `nodes` are ones that constraints need. */
  int     nodes, dimension;
  int64_t largest_id;
  LIST(int64_t) id[KINDS];
  LIST(double) x;
  LIST(NodeRole) roles;
  LIST(Element) elements;
  LIST(PetscInt) connectivity; /* -1 - id for a node that is not defined */
  LIST(IdOffset) offsets;
  Dictionary types, sets[KINDS], surfaces;
  char       qualified[2 * MAX_NAME_BYTES + 2];
  Set        single;       /* a target that is one id */
  Map        sets_checked; /* by NoteRepeats, by their addresses */

  /* The rest of the model */
  LIST(Use) sections;
  Dictionary materials, orientations, amplitudes, time_points;
  LIST(Orientation) transforms;
  LIST(NodeValue) initial_temperature;
  int *initial_entry;               /* [nodes] the index in initial_temperature plus one, or 0 */
  LIST(NodeValue) initial_velocity; /* by the index of the node, and its direction from 1 */
  Equations equations[PHYSICS_COUNT];
  LIST(const char *) notes;
  History      history;
  DeckAssembly assembly;
  Refinement   refinement;
};

/* Whether a step has, or may have, one of these kinds of physics, given as FOR_SOLID and its like. */
static inline bool MayHave(const Reader *r, unsigned physics)
{
  return r->physics & physics || !r->physics || r->other_procedure;
}

static inline CommaList Fields(const Reader *r)
{
  return (CommaList){r->fields.count, r->fields.item};
}

/* ---- faults.c ---- */

/* Records a fault at the current place, and returns from the innermost Try. */
_Noreturn void Fail(Reader *r, const char *format, ...) PETSC_ATTRIBUTE_FORMAT(2, 3);
/* The same for something that CalculiX would solve. */
#define LACK(r, ...) ((r)->lacking |= !(r)->faults, Fail(r, __VA_ARGS__))
/* Says whether the action ended without a fault. Reading goes on after one only to find all that is not supported. */
bool Try(Reader *r, CardReader *action);
/* Records something that is not supported. The refusal names all such things. */
void Unsupported(Reader *r, Place place, const char *what);
/* Returns from the innermost Try if there has been a fault, or something that is not supported. */
void StopIfRefused(Reader *r);
/* Completes the deck's message, once reading has stopped. */
void ComposeRefusal(Reader *r);
/* Tells the user, at the first place where it applies. */
void Note(Reader *r, const char *text);
/* Counts entries against the deck's allowance, before they are made or gone through. SPEND_ON counts stored ones by
 * their size. */
void Spend(Reader *r, size_t entries);
#define SPEND_ON(r, count, type) Spend(r, (count) * (sizeof(type) / sizeof(int)))

/* ---- foreign.c ---- */

typedef enum { FOREIGN_KEYWORD, FOREIGN_PARAMETER, FOREIGN_ELEMENT, FOREIGN_LABEL } Foreign;

/* For a word that we do not know: sets `misspelt` unless CalculiX does. */
void NoteForeign(Reader *r, Foreign kind, const char *word);

#endif
