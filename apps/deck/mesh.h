/* A deck's nodes and elements, with their instances, sets, sections, materials and axes. */
#ifndef APPS_DECK_MESH_H
#define APPS_DECK_MESH_H

#include "deck/cards.h"

#define COUNTS_AGAIN "and as in CalculiX it counts each time; remove the repeats unless that is meant"

typedef enum { NODES, ELEMENTS, KINDS } Kind;

typedef enum { DISCRETE_NONE, DISCRETE_SPRING, DISCRETE_DASHPOT, DISCRETE_MASS, DISCRETE_COUPLING } Discrete;

enum { MOST_FACE_NODES = 8 };

typedef struct {
  const char   *name;
  unsigned      number;
  int           dimension, nodes; /* the first is 0 unless it is a continuum element, and the second if it is unknown */
  bool          supported, reduced, heat_only;
  int           order;
  CofemShape    shape;
  Plane         plane;
  AssumedStrain assumed_strain;
  Discrete      discrete;
  bool          has_directions; /* which its property names */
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
  const Card        *property;     /* of a discrete element */
} Element;

/* x -> turn x + shift */
typedef struct {
  bool   moves;
  double turn[3][3], shift[3];
} Placement;

/* Maps ids to indices plus one: by an array, or if the ids are far apart by a hash map. */
typedef struct {
  int  largest;
  int *dense; /* [largest + 1], unless the ids are too far apart */
  Map  sparse;
} IdTable;

typedef struct Part {
  Cards  cards;
  size_t count[KINDS], listed; /* `listed` counts the nodes in its elements' lists */
  int    largest[KINDS];       /* the highest id */
  bool   used;
} Part;

/* An instance, or the rest of the deck. Each has ids and names of its own. */
typedef struct Scope {
  const char *name; /* empty for the rest of the deck */
  Card       *card;
  Part       *part, own;
  Placement   placement, system; /* of the instance, and from the last *SYSTEM */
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

/* ---- element_types.c, mesh.c, sets.c, sections.c ---- */

extern const char *const kind_names[KINDS];

const ElementType *ElementTypeFind(Reader *r, const char *name);
int                FacesOf(const ElementType *type);
/* Digits from 1, anticlockwise seen from outside. */
const char *FaceCorners(const ElementType *type, int face);
/* Gives the corners, and then the midside nodes. Returns their number. */
int NodesOfFace(const Reader *r, Face face, int node[MOST_FACE_NODES]);
/* One of a discrete element's nodes, which must be defined. */
int  DiscreteNode(Reader *r, int element, int which);
void ScanNode(Reader *r, char *line);
void ScanElement(Reader *r, char *line);
void FinishElement(Reader *r);
void NumberScopes(Reader *r);
/* The index of the node or element with this id, or -1. */
int Lookup(const Scope *scope, Kind kind, int id);
/* Names a node or an element as the user would, such as "node 17" or "element BOLT-1.17". */
const char *Describe(Reader *r, Kind kind, int index);
/* Adds a node that the deck does not define, for a constraint, and returns its index. */
int        AddNode(Reader *r);
CardReader ReadSystem, ReadNodes, ReadElements, ReadSet, ReadSurface, ReadSection;

/* Qualified prefixes a name with the current instance's. Resolve finds what a name means in the current scope, or NULL.
 */
const char *Qualified(Reader *r, const char *name);
void       *Resolve(Reader *r, const Dictionary *dictionary, const char *name);
Set        *SetDefine(Reader *r, Kind kind, const char *name);
void        SetAdd(Reader *r, Set *set, Kind kind, int index);
/* The set that a field names. For an id it is a nameless set of one member, which lasts until the next call. */
const Set *Target(Reader *r, Kind kind, const char *text);
const Set *NamedSet(Reader *r, Kind kind, const char *name);
/* Notes a member that a set repeats, where the current card adds something up over the members. */
void NoteRepeats(Reader *r, const Set *set, Kind kind);
/* These make new lists by ascending id and without repeats: of the members, and of the elements' nodes. */
Indices Sorted(Reader *r, Kind kind, const Indices *members);
Indices NodesOf(Reader *r, const Indices *elements);
/* Sorts all sets and drops their repeats, as Abaqus does. */
void SortSets(Reader *r);
/* The node that a parameter of the current card names. */
int  NodeOfParameter(Reader *r, const char *key);
void ScreenElements(Reader *r);
/* Finds unsupported element types from the cards alone, if a fault has kept ScreenElements from running. */
void ScreenElementCards(Reader *r);
void GroupCells(Reader *r);
void CheckElements(Reader *r);
void FinishMesh(Reader *r);

/* ---- surfaces.c ---- */

/* Adds a face, from 1, of each of the elements. */
void AddFaces(Reader *r, const Set *elements, int face, Faces *faces);
/* The faces of a *SURFACE, or NULL if there is none of that name. */
const Faces *SurfaceFind(Reader *r, const char *name);
/* False for a surface of nodes too. */
bool SurfaceHasFaces(Reader *r, const char *name);
bool SurfaceListsNodes(Reader *r, const char *name);
/* These are sorted. The surface may be of either kind. */
Indices SurfaceNodes(Reader *r, const char *name);
Indices NodesOfFaces(Reader *r, const Faces *faces);

/* ---- materials.c, inelastic.c, axes.c ---- */

typedef struct {
  Material material;
  int      number; /* from 1 */
} DeckMaterial;

enum { MAX_CONSTANTS = 21 };

/* One temperature's constants. */
typedef struct {
  double value[MAX_CONSTANTS + 1]; /* the last that is used is the temperature */
} Record;

typedef struct {
  Place place;
  int   constants;
  LIST(Record) records;
} Constants;

Material *CurrentMaterial(Reader *r);
Constants ReadConstants(Reader *r, int constants);
/* One constant over all temperatures. Column -1 gives the constant zero. */
Number     Column(Reader *r, const Constants *table, int column);
CardReader ReadPlastic, CheckFollowsPlastic, ReadDeformationPlasticity, ReadHyperelastic;

CardReader ReadElastic, ReadExpansion, ReadDensity, ReadSpecificHeat, ReadConductivity;
CardReader ReadOrientation, ReadTransform;
void       ReadPlacement(Reader *r, Placement *placement);
void       PlacePoint(const Placement *placement, double x[3]);
/* The rows are a node's directions 1 to 3. */
void NodeDirections(const Reader *r, int node, double axes[3][3]);

#endif
