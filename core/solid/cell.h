/* The inside of a CofemSolid, and its work on one cell at a time. A 2D cell has 3D strains too: zz is the hoop strain
 * of a ring, or in plane stress whatever leaves no stress across. */
#ifndef COFEM_SOLID_PARTS_H
#define COFEM_SOLID_PARTS_H

#include "fem/form.h"
#include "solid/tensors.h"

enum {
  HOOP = 3,       /* the fourth entry of a slope */
  MODES_ROOM = 9, /* the amplitudes of a cell's incompatible modes */
  MOST_FITTED = 4,
  MOST_UNKNOWNS = 3 * SHAPE_MAX_NODES + 3 /* a multiple of 4 */
};

typedef struct {
  CofemPoint point;
  Jacobian   inverse; /* of the undeformed Jacobian matrix, */
  double     measure; /* and its determinant */
  double     share;   /* of the undeformed volume, but for a factor that is the same in all of the cell */
  DenseQuad  slope[SHAPE_MAX_NODES]; /* each function's undeformed gradient, and in a ring its value over the radius */

  Matrix gradient, inverse_deformation; /* the second is the identity at small strain */
  double change, fitted_change;         /* of the volume, relative */
  Matrix strained;                      /* the gradient that the material gets, with its thermal part */

  double             width; /* a thickness, a circumference, or 1 */
  const double      *state;
  CofemMaterialPoint material; /* its stress and moduli are per volume without thermal strain */
  Symmetric          moduli[SYMMETRIC];
  double             modulus; /* about twice the shear modulus */
  double             thinning;
  double             flow;    /* the growth of the plastic strain since the last commit */
  double             carried; /* the part of the mean stress that this point passes to the nodes, if that is fitted */
} SolidPoint;

/* Incompatible modes are functions after those of the nodes, and their amplitudes follow the nodes' displacements. */
typedef struct {
  CofemSolid solid;
  PetscInt   index;
  int        dimension, nodes, functions, points;
  bool       large, ring, mean_strain, linear;
  bool       with_moduli, commits;
  double     stiffening;         /* as in FormTerm */
  DenseQuad  u[SHAPE_MAX_NODES]; /* less that of the first node */
  double     radial;             /* displacement of the first node */
  /* The change of volume is fitted by these functions, which are orthonormal under the points' shares. */
  int        fitted;
  double     basis[MOST_FITTED][BACKEND_MAX_POINTS];
  SolidPoint at[BACKEND_MAX_POINTS];
  DenseQuad  force[SHAPE_MAX_NODES];
  double     matrix[MOST_UNKNOWNS * MOST_UNKNOWNS];
} SolidCell;

struct CofemSolidData {
  CofemMesh          mesh;
  CofemSolidSettings settings;
  bool              *incompressible; /* a copy, or NULL */
  bool               large;          /* as it was last committed */
  double            *u;              /* likewise; a field */
  int                states;         /* of a point: those of any law, and in 2D first the gradient across the plane */
  size_t            *first_state;    /* [cells + 1] the points' states are followed by any modes' amplitudes */
  double            *state, *new_state;
  SolidCell         *cell;
  double            *thinning;  /* [cells] in 2D, else NULL */
  bool               remembers; /* some law has a state, so each point's ends with its plastic strain */
  double             flow[2];   /* the integrals of its growth, and of the square of that, in the last residual */

  /* For results */
  Integral         integral;
  PetscInt         evaluated; /* the cell, or -1 */
  int              points;
  double           xi[BACKEND_MAX_POINTS][3];
  CofemSolidResult result[BACKEND_MAX_POINTS];
};

extern const TermType solid_term;

/* ---- kinematics.c ---- */

/* Starts on the cell that the integral has entered, with the displacement u, which may be NULL for zero. The caller has
 * set the flags `large`, `with_moduli` and `commits`, and the stiffening. It fails if the undeformed cell is inverted.
 */
bool CellMeasure(SolidCell *cell, Integral *integral, const double *u);
/* Gives the points their gradients, or fails if one is turned inside out. */
bool CellDeform(SolidCell *cell);
/* Replaces values at the points by their fit. */
void CellFit(const SolidCell *cell, double *value);
/* How many functions fit a cell's change of volume; 0 if it is not fitted. */
int CellCountFitted(CofemSolid solid, PetscInt index);

/* ---- cell.c ---- */

/* After CellMeasure: the points' stresses, and the forces on the nodes. It fails if there are none. */
bool CellRespond(SolidCell *cell);

/* ---- cell_tangent.c: these come after CellRespond with moduli ---- */

void CellGivePointTangent(const SolidCell *cell, int q, PointTangent *t);
/* The derivative of the forces on the functions from `first` on by their amplitudes, in cell->matrix. */
void CellFindMatrix(SolidCell *cell, int first);
/* Leaves in cell->matrix the matrix of the nodes alone. */
void CellCondense(SolidCell *cell);

#endif
