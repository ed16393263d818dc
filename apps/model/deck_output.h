/* What the .dat and .frd files need of a deck. The flags are on all ranks, and the arrays on rank 0 alone. */
#ifndef APPS_DECK_OUTPUT_H
#define APPS_DECK_OUTPUT_H

#include <cofem.h>

typedef enum {
  QUANTITY_U,
  QUANTITY_RF,
  QUANTITY_NT,
  QUANTITY_RFL,
  QUANTITY_S,
  QUANTITY_E,
  QUANTITY_ME,
  QUANTITY_HFL,
  QUANTITY_V,
  QUANTITY_PEEQ,
  QUANTITY_CONTACT, /* the gap, the slip, 0, the pressure, the shear stress, 0 */
  QUANTITY_CF,      /* the forces in a contact */
  QUANTITY_ELSE,    /* a cell's strain energy */
  QUANTITY_EVOL,    /* its volume */
  QUANTITY_SOF,     /* the forces across a section */
  QUANTITY_COUNT
} Quantity;

typedef enum { TOTALS_NO, TOTALS_YES, TOTALS_ONLY } Totals;

/* One table of the .dat file. */
typedef struct {
  Quantity       quantity;
  const char    *set;
  size_t         count;
  const int64_t *id;      /* [count] of nodes or of cells, in the order of the rows */
  int            section; /* or the contact, among the assembly's */
  Totals         totals;
  bool           global; /* else in the axes of a node's transform or of a cell's orientation */
} Table;

typedef struct {
  unsigned     filed;         /* bit q: Quantity q goes into the .frd file */
  unsigned     filed_locally; /* bit q: it goes there in the axes of transforms or orientations */
  unsigned     printed;       /* bit q: a table of the .dat file has Quantity q */
  int          tables;
  const Table *table;
} StepOutput;

/* The axes of a transformed node, as rows. */
typedef struct {
  int64_t node;
  double  axes[3][3];
} NodeAxes;

/* A node of the deck that is in no cell, but in a constraint. Its direction d is unknown `component[d]` of the extra
 * node `extra[d]`, or no unknown if that id is 0.
 */
typedef struct {
  int64_t id;
  double  x[3];
  int64_t extra[3];
  int     component[3];
  bool    in_line; /* of a LineElement */
} ConstraintNode;

/* A spring or a dashpot between two nodes, which the .frd file shows as a line. */
typedef struct {
  int64_t id, node[2];
} LineElement;

/* What the deck calls the things that a Material is made from. */
typedef struct SectionNames {
  const char *material, *orientation; /* the orientation may be NULL */
  int         number;                 /* of the *MATERIAL, from 1 */
} SectionNames;

typedef struct DeckOutput {
  const char         *heading; /* the lines of *HEADING */
  const SectionNames *section; /* [model->materials], on all ranks */
  CofemMeshArrays mesh; /* as given to the library; group m has the cells of material m. Some nodes may be in no cell */
  size_t          transformed;
  const NodeAxes *axes; /* [transformed] by ascending node */
  size_t          constraint_nodes;
  const ConstraintNode *constraint_node; /* [constraint_nodes] by ascending id */
  size_t                tied_nodes;
  const int64_t        *tied_node; /* of the slaves and the masters */
  size_t                lines;
  const LineElement    *line; /* [lines] */
  const StepOutput     *step; /* [model->steps] */
} DeckOutput;

#endif
