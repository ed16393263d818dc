/* A deck's text: its lines, their fields, and the cards that they make up. */
#ifndef APPS_DECK_CARDS_H
#define APPS_DECK_CARDS_H

#include "deck/store.h"
#include "model/commas.h"

typedef enum {
  STAGE_NEVER, /* the card has no effect, or is not supported */
  STAGE_OUTLINE,
  STAGE_NODES,
  STAGE_ELEMENTS,
  STAGE_ELEMENT_SETS,
  STAGE_NODE_SETS,
  STAGE_SECTIONS,
  STAGE_DEFINITIONS,
  STAGE_CUTS,
  STAGE_RIGID_BODIES,
  STAGE_JOINTS,
  STAGE_EQUATIONS,
  STAGE_PROCEDURE,
  STAGE_STEP
} Stage;

enum {
  FOR_SOLID = 1 << PHYSICS_SOLID, /* it has no effect on a deck without a step of this physics */
  FOR_HEAT = 1 << PHYSICS_HEAT,
  IF_USED = 1 << 2, /* it has no effect unless a parameter of the keyword's name refers to it */
  IN_MATERIAL = 1 << 3,
  IN_MODEL = 1 << 4, /* it holds for all steps, so it cannot follow the first */
  IN_STEP = 1 << 5,
  UNSUPPORTED = 1 << 6,
  PASSED_OVER = 1 << 7, /* a request for output that we do not write */
  /* As FOR_SOLID: for steps of heat that need a capacity, for dynamics, and for any transient step */
  FOR_CAPACITY = 1 << 8,
  FOR_MOTION = 1 << 9,
  FOR_TRANSIENT = 1 << 10,
  IN_INTERACTION = 1 << 11, /* it belongs to the *SURFACE INTERACTION before it */
  FOR_ANY = FOR_SOLID | FOR_HEAT | FOR_CAPACITY | FOR_MOTION | FOR_TRANSIENT
};

typedef void CardReader(Reader *r);

typedef struct {
  const char *name;
  /* The allowed parameters, separated by commas. KEY takes any value, and KEY=A|B only those, of which one may be
   * empty. A * allows all other keys.
   */
  const char *parameters;
  unsigned    flags;
  Stage       stage;
  CardReader *read;
  int         variant; /* for a reader of several keywords */
  CardReader *screen;  /* looks for what is unsupported in the card beyond its parameters */
} Keyword;

typedef struct {
  const char *key, *value; /* as by Canonical; the value may be empty */
  const char *verbatim;    /* the value, less the blanks around it */
} Parameter;

typedef struct Card {
  const Keyword *keyword;
  const char    *title; /* for messages */
  Place          place;
  LIST(Parameter) parameters;
  size_t       first, count;    /* in Reader.rows, or for *NODE and *ELEMENT in their own lists */
  size_t       bytes;           /* of its rows */
  struct Part *part;            /* that holds the card: a *PART, an instance's own cards, or those outside both */
  struct Card *material;        /* the *MATERIAL card to which it belongs */
  struct Card *previous, *next; /* in the deck */
  bool         has_data;        /* a data line follows it, perhaps a faulty one */
  bool         skipped;         /* it has no effect, or is not supported */
} Card;

typedef LIST(Card *) Cards;

typedef struct {
  Place  place;
  size_t text; /* into Reader.text */
} Row;

/* A card with the scope in which it is read. */
typedef struct {
  Card         *card;
  struct Scope *scope;
} Use;

/* ---- lines.c ---- */

void OpenDeck(Reader *r);
void Include(Reader *r, const char *name);
/* The next line that is neither blank nor a comment, without leading blanks, or NULL. It may be written to. */
char *NextLine(Reader *r);
/* As NextLine, but the line stays unread, and the result is NULL at the end of the innermost file. */
char *PeekLine(Reader *r);
void  CloseFiles(Reader *r);

/* ---- fields.c ---- */

/* Cuts a line into r->fields, in place, without the blanks around them and the empty ones at its end. */
void Split(Reader *r, char *line);
/* Splits the current card's next data line into r->fields. It returns false if there is none, where NeedRow fails. */
bool NextRow(Reader *r);
void NeedRow(Reader *r);
void FieldsAtMost(Reader *r, size_t count);
/* Refuses the line if the comma after this field is `suspect` of lying within a number. */
void CheckComma(Reader *r, size_t field, bool suspect);
/* For lines whose last values may be left out, so that one too many goes unseen: refuses the likes of "1,500, 0". */
void CheckGrouping(Reader *r);
/* Brings a name to its canonical form, in place: capitals, without quotes and without the blanks outside them. */
char       *Canonical(Reader *r, char *text);
bool        Given(const Reader *r, size_t field);
const char *Word(Reader *r, size_t field);
bool        IsInteger(const char *text);
int         IntegerOf(Reader *r, const char *text);
int         Integer(Reader *r, size_t field);
int         Id(Reader *r, size_t field);
double      RealOf(Reader *r, const char *text);
double      Real(Reader *r, size_t field);
double      RealOr(Reader *r, size_t field, double otherwise);
/* Reads `count` fields as numbers. Empty ones are zero. */
void Reals(Reader *r, size_t first, int count, double *value);

/* ---- cards.c, keywords.c, outline.c, screen.c ---- */

void           ScanCards(Reader *r);
const Keyword *KeywordFind(const char *name);
/* A parameter's value, or NULL. */
const char *Value(const Card *card, const char *key);
/* A parameter's value as it was written, or NULL. */
const char *VerbatimValue(const Card *card, const char *key);
bool        ValueIs(const Card *card, const char *key, const char *value);
const char *Required(Reader *r, const char *key);
double      RealValue(Reader *r, const char *key, double otherwise);
bool        EndsInComma(const char *line);
/* Makes a card the current one. */
void Enter(Reader *r, Use use);
void ReadCard(Reader *r, Use use);
/* Reads one stage's cards outside the steps, scope by scope. */
void ReadStage(Reader *r, Stage stage);
/* The keyword's own spelling of a key that may be abbreviated, or NULL. */
const char *KnownKey(Reader *r, const Keyword *keyword, const char *key);
void        Outline(Reader *r);
void        Screen(Reader *r);
CardReader  BeginPart, EndPart, BeginInstance, EndInstance, BeginMaterial, BeginStep, EndStep, ReadHeading;
CardReader  NoRows, SkipRows;
CardReader  ScreenStep, ScreenEmpty, ScreenInelastic;

#endif
