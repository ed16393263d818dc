/* The state of the deck reader, and what its files offer each other.
 *
 * The text is first cut into cards. Those are then read stage by stage, so a name may be used before it is defined, as
 * in CalculiX. A part's cards are read once for each of its instances. */
#ifndef APPS_DECK_READER_H
#define APPS_DECK_READER_H

#include "deck/deck_limits.h"
#include "deck/store.h"

#include <setjmp.h>

/* ---- Cards ---- */

typedef enum {
  STAGE_NEVER, /* the card has no effect, or is not supported */
  STAGE_OUTLINE,
  STAGE_NODES,
  STAGE_ELEMENTS,
  STAGE_ELEMENT_SETS,
  STAGE_NODE_SETS,
  STAGE_SECTIONS,
  STAGE_DEFINITIONS,
  STAGE_RIGID_BODIES,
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
};

typedef void CardReader(Reader *r);

typedef struct {
  const char *name;
  /* Separated by commas. KEY takes any value, KEY=A|B only those, where one may be empty; * stands for all other keys.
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
  size_t       first, count; /* in Reader.rows, or for *NODE and *ELEMENT in their own lists */
  size_t       bytes;        /* of its rows */
  struct Part *part;         /* or the instance's own cards, or those outside both */
  struct Card *material;     /* the *MATERIAL card to which it belongs */
  bool         skipped;      /* it has no effect, or is not supported */
} Card;

typedef LIST(Card *) Cards;

typedef struct {
  Place  place;
  size_t text; /* into Reader.text */
} Row;

/* ---- The mesh ---- */

typedef enum { NODES, ELEMENTS, KINDS } Kind;

typedef struct {
  const char *name;
  unsigned    number;
  int         dimension, nodes; /* 0 unless it is a continuum element */
  bool        supported, reduced, heat_only;
  int         order;
  CofemShape  shape;
  Plane       plane;
} ElementType;

typedef struct {
  Place  place;
  int    id;
  double x[3];
} NodeLine;

typedef struct {
  Place              place;
  const ElementType *type;
  int                id;
  int                first, nodes; /* in Reader.node_ids of a line, in Reader.connectivity of an element */
  int                section;      /* from 1, or 0 */
} Element;

/* x -> turn x + shift */
typedef struct {
  bool   moves;
  double turn[3][3], shift[3];
} Placement;

/* From ids to indices plus one. */
typedef struct {
  int  largest;
  int *dense; /* [largest + 1], unless the ids are too far apart */
  Map  sparse;
} IdTable;

typedef struct Part {
  Cards  cards;
  size_t count[KINDS], listed; /* the latter: nodes that its elements list */
  int    largest[KINDS];       /* id */
  bool   used;
} Part;

/* An instance, or the rest of the deck. Each has ids and names of its own. */
typedef struct {
  const char *name; /* empty for the latter */
  Card       *card;
  Part       *part, own;
  Placement   placement, system; /* the latter from *SYSTEM */
  int64_t     offset;
  IdTable     ids[KINDS];
} Scope;

typedef struct {
  const char *name;
  Indices     members; /* a repeated one counts again, as in CalculiX */
  bool        unsorted;
  /* The first id in it that is not defined. That is a fault only once the set is used. */
  const char *missing;
  Place       missing_place;
} Set;

typedef struct {
  int element, face; /* from 0 */
} Face;

typedef LIST(Face) Faces;

/* A card with the scope in which it is read. */
typedef struct {
  Card  *card;
  Scope *scope;
} Use;

/* ---- Constraints and steps ---- */

/* Degrees of freedom are numbered as in decks, but temperature is 0. */
enum { DOF_TEMPERATURE = 0, DOFS = 7 };

typedef struct {
  int           transform; /* from 1 in Reader.transforms, or 0 */
  int           rotation;  /* of a reference node: the node, plus one, that its directions 4 to 6 stand for */
  int           stand_in;  /* of a transformed node that is held: the node, plus one, that has its local directions */
  unsigned char linked;    /* bit d: the stand-in has an equation for direction d */
  unsigned char extra;     /* bit p: it is an extra node for this physics */
  bool          in_cell, turns; /* the latter: its directions are rotations */
  bool          has_rot_node;
} NodeRole;

typedef struct {
  LIST(int64_t) extra_id;
  LIST(PetscInt) start;
  LIST(CofemTerm) term;
} Equations;

typedef struct Amplitude Amplitude;

typedef struct {
  const Amplitude *amplitude; /* NULL for a factor of 1 */
  double           delay;
} Timing;

/* A value that lasts from step to step. */
typedef struct {
  uint64_t key;
  int      step;  /* that last gave it */
  int      tag;   /* the family's own */
  double   fixed; /* this plus `scaled` times the amplitude */
  double   scaled;
  Timing   timing; /* of an amplitude over total time */
  bool     frozen;
} Entry;

/* What one OP=NEW clears. */
typedef struct {
  Map map;
  LIST(Entry) entries;
  bool changed, varies; /* since it was last listed; with total time */
} Ledger;

typedef enum {
  LEDGER_DISPLACEMENTS,
  LEDGER_HELD_TEMPERATURES,
  LEDGER_FORCES,
  LEDGER_FLOWS,
  LEDGER_TEMPERATURES,
  LEDGER_DISTRIBUTED,
  LEDGER_FIELDS, /* gravity and centrifugal loads */
  LEDGER_FLUXES,
  LEDGER_FILMS,
  LEDGERS
} LedgerName;

typedef enum { REQUEST_NODE_FILE, REQUEST_ELEMENT_FILE, REQUEST_NODE_PRINT, REQUEST_ELEMENT_PRINT, REQUESTS } Request;

typedef struct {
  Card   *card, *procedure;
  Physics physics;
  Cards   cards;
} StepCards;

/* What steps hand on to the next. */
typedef struct {
  int        step;         /* from 1 */
  double     period, time; /* the step's length, and the total time at its end */
  Ledger     ledger[LEDGERS];
  unsigned   mentioned; /* bit l: the step has had a card for this ledger */
  bool       reset_temperatures;
  Listed     listed[PHYSICS_COUNT]; /* of the last step of each physics */
  Dictionary reactions, field_numbers;
  LIST(BodyLoad) fields;                   /* their cells and axes */
  const Card *in_force[LEDGERS][2];        /* the last card of each keyword that has entries in a ledger */
  int         cleared[LEDGERS];            /* the last step that cleared it */
  unsigned    requested;                   /* bit Request: the step has had such a card */
  bool        files_requested, in_history; /* the latter: after Abaqus's *OUTPUT, HISTORY */
  unsigned    filed[2], filed_locally[2];
  LIST(Table) tables;
} History;

enum { WORDS = 4 };

struct Reader {
  Deck      *deck;
  jmp_buf    escape;
  Place      place;            /* to which a message would refer */
  size_t     allowance, spent; /* entries that expansions may make, and have made */
  Dictionary unsupported, noted;

  /* The text */
  struct Source *source; /* the innermost open file */
  const char    *folder;
  LIST(const char *) includes;
  bool       no_includes;
  Dictionary files;                   /* that have been opened, by device and inode */
  size_t     bytes_once, bytes_again; /* their sizes, and the sizes of those that were opened again */
  Cards      cards;
  LIST(Row) rows;
  LIST(char) text;
  LIST(NodeLine) node_lines;
  LIST(Element) element_lines;
  Indices node_ids;
  bool    element_open; /* the last element goes on in the next line */

  /* What is being read */
  Card  *card;
  Scope *scope;
  size_t row;
  LIST(char) line;
  LIST(char *) fields;
  char words[WORDS][2 * MAX_NAME_BYTES]; /* what Word gives, for fields in turn */

  /* The outline */
  bool     abaqus;  /* it has instances, so it is not CalculiX's */
  unsigned physics; /* bit p: a step has it */
  Scope    top;
  LIST(Scope *) scopes; /* the instances, then `top` */
  Dictionary  parts, instances;
  Card       *open_part, *open_material;
  Part       *owner; /* of the cards that follow */
  bool        in_step;
  const Card *unknown; /* while it is made: the last card that may be a misspelt part of it */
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
  Set        single; /* a target that is one id */

  /* The rest of the model */
  LIST(Use) sections;
  Dictionary materials, orientations, amplitudes;
  LIST(Orientation) transforms;
  LIST(NodeValue) initial_temperature;
  int      *initial_entry; /* [nodes] from 1 in the above */
  Equations equations[PHYSICS_COUNT];
  LIST(const char *) notes;
  History history;
};

/* ---- faults.c ---- */

_Noreturn void Fail(Reader *r, const char *format, ...) PETSC_ATTRIBUTE_FORMAT(2, 3);
/* Records something for the one message that names all that is not supported. That message replaces any later one. */
void Unsupported(Reader *r, Place place, const char *what);
void FailIfUnsupported(Reader *r);
/* Tells the user, at the first place where it applies. */
void Note(Reader *r, const char *text);
/* Accounts for entries before they are made or gone through. One that is kept counts by its size. */
void Spend(Reader *r, size_t entries);
#define SPEND_ON(r, count, type) Spend(r, (count) * (sizeof(type) / sizeof(int)))

/* ---- lines.c ---- */

void OpenDeck(Reader *r, const char *path, FILE *text);
void Include(Reader *r, const char *name);
/* The next line that is neither blank nor a comment, without leading blanks, or NULL. It may be written to. */
char *NextLine(Reader *r);
/* The same without taking it, and NULL at the end of the innermost file. */
char *PeekLine(Reader *r);
void  CloseFiles(Reader *r);

/* ---- fields.c ---- */

/* Cuts a line into r->fields, in place, without the blanks around them and the empty ones at its end. */
void Split(Reader *r, char *line);
/* Splits the current card's next data line. */
bool NextRow(Reader *r);
void NeedRow(Reader *r);
void FieldsAtMost(Reader *r, size_t count);
/* In place: capitals, without quotes and without the blanks outside them. */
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
/* Empty fields are zero. */
void Reals(Reader *r, size_t first, int count, double *value);

/* ---- cards.c, keywords.c, outline.c, screen.c ---- */

void           ScanCards(Reader *r);
const Keyword *KeywordFind(const char *name);
/* A parameter's value, or NULL. */
const char *Value(const Card *card, const char *key);
bool        ValueIs(const Card *card, const char *key, const char *value);
const char *Required(Reader *r, const char *key);
double      RealValue(Reader *r, const char *key, double otherwise);
bool        EndsInComma(const char *line);
/* Makes a card the current one. */
void Enter(Reader *r, Use use);
void ReadCard(Reader *r, Use use);
/* The cards outside steps, scope by scope. */
void ReadStage(Reader *r, Stage stage);
/* The keyword's own spelling of a key that may be abbreviated, or NULL. */
const char *KnownKey(Reader *r, const Keyword *keyword, const char *key);
void        Outline(Reader *r);
void        Screen(Reader *r);
CardReader  BeginPart, EndPart, BeginInstance, EndInstance, BeginMaterial, BeginStep, EndStep, ReadHeading;
CardReader  NoRows, SkipRows;
CardReader  ScreenStep, ScreenHeatTransfer, ScreenEmpty;

/* ---- element_types.c, mesh.c, sets.c, sections.c ---- */

extern const char *const kind_names[KINDS];

const ElementType *ElementTypeFind(Reader *r, const char *name);
int                FacesOf(const ElementType *type);
CofemSide          SideOf(const Reader *r, Face face);
void               ScanNode(Reader *r, char *line);
void               ScanElement(Reader *r, char *line);
void               FinishElement(Reader *r);
void               NumberScopes(Reader *r);
/* An index, or -1. */
int Lookup(const Scope *scope, Kind kind, int id);
/* As the user would write it: 17, or BOLT-1.17. */
const char *Describe(Reader *r, Kind kind, int index);
/* A node that is not the deck's. */
int        AddNode(Reader *r);
CardReader ReadSystem, ReadNodes, ReadElements, ReadSet, ReadSurface, ReadSection;

/* The name under which the current scope defines something, and the thing to which it refers by a name, or NULL. */
const char *Qualified(Reader *r, const char *name);
void       *Resolve(Reader *r, const Dictionary *dictionary, const char *name);
Set        *SetDefine(Reader *r, Kind kind, const char *name);
void        SetAdd(Reader *r, Set *set, Kind kind, int index);
/* A set by its name, or one without a name for an id. The latter lasts until the next call. */
const Set *Target(Reader *r, Kind kind, const char *text);
const Set *NamedSet(Reader *r, Kind kind, const char *name);
/* New lists: by ascending id without repeats; and the nodes of elements, likewise. */
Indices Sorted(Reader *r, Kind kind, const Indices *members);
Indices NodesOf(Reader *r, const Indices *elements);
/* As Abaqus does. */
void SortSets(Reader *r);
/* Adds a face, from 1, of each of the elements. */
void AddFaces(Reader *r, const Set *elements, int face, Faces *faces);
/* The faces of a *SURFACE, or NULL if there is none of that name. */
const Faces *SurfaceFind(Reader *r, const char *name);
void         ScreenElements(Reader *r);
void         GroupCells(Reader *r);
void         CheckElements(Reader *r);
void         FinishMesh(Reader *r);

/* ---- materials.c, axes.c ---- */

typedef struct {
  Material material;
  int      number; /* from 1 */
} DeckMaterial;

CardReader ReadElastic, ReadExpansion, ReadDensity, ReadConductivity;
CardReader ReadOrientation, ReadTransform;
void       ReadPlacement(Reader *r, Placement *placement);
void       PlacePoint(const Placement *placement, double x[3]);
/* The rows are a node's directions 1 to 3. */
void NodeDirections(const Reader *r, int node, double axes[3][3]);

/* ---- unknowns.c, constraints.c ---- */

typedef struct {
  int node, dof;
} Freedom;

int DofOf(Reader *r, size_t field);
/* Takes a reference node's rotations to the node that has them. */
Freedom FreedomOf(const Reader *r, int node, int dof);
/* Why the model does not have this freedom, or NULL if it does. */
const char *WhyAbsent(const Reader *r, Freedom freedom);
/* The terms that make up a multiple of a freedom, or of a motion along x, y or z. They give their number. */
int Unknowns(const Reader *r, Freedom freedom, double weight, CofemTerm term[3]);
int GlobalUnknown(const Reader *r, int node, int direction, double weight, CofemTerm *term);
/* The one unknown that a support holds. */
CofemTerm HeldUnknown(Reader *r, Freedom freedom);
/* Makes a node that is in no cell an extra one. */
void       Enlist(Reader *r, int node, Physics physics);
void       AddTerms(Reader *r, Physics physics, int count, const CofemTerm *term);
void       AddFreedom(Reader *r, Freedom freedom, double coefficient);
void       EndEquation(Reader *r, Physics physics);
void       FinishConstraints(Reader *r);
CardReader ReadEquations, ReadRigidBody;

/* ---- amplitudes.c, ledger.c ---- */

CardReader ReadAmplitude;
Timing     TimingOf(Reader *r, const char *amplitude_key, const char *delay_key);
bool       OverTotalTime(Timing timing);
/* At the end of the current step. */
double Factor(const Reader *r, Timing timing);

typedef enum { LAST_WINS, ADDS_IN_STEP } Repeat;

/* Obeys the current card's OP=NEW if it is the step's first for this ledger, and says whether it did. */
bool   LedgerOpen(Reader *r, LedgerName name);
void   LedgerClear(Reader *r, LedgerName name);
Entry *LedgerPut(Reader *r, LedgerName name, uint64_t key, double value, Timing timing, Repeat repeat);
double EntryValue(Reader *r, const Entry *entry);
/* Whether its values may differ from those at the last call. */
bool LedgerChanged(Reader *r, LedgerName name);

/* ---- steps.c, nodal_loads.c, element_loads.c, requests.c ---- */

void ReduceSteps(Reader *r);
/* Whether this step or a later one has the physics. If none has, the current card's loads are refused or passed over.
 */
bool       StepFollows(const Reader *r, Physics physics);
bool       IsApplied(Reader *r, Physics physics);
CardReader ReadProcedure, ReadBoundary, ReadPointLoad, ReadTemperature, ReadInitialConditions;
CardReader ReadElementLoad, ScreenElementLoad, ReadRequest, ReadOutput;
/* Bring the lists of the step's physics up to date. */
void ListNodalLoads(Reader *r, Physics physics, Listed *listed);
void ListElementLoads(Reader *r, Physics physics, Listed *listed);
void ListRequests(Reader *r, Physics physics, StepOutput *output);

#endif
