/* Oseen's equations with a known solution, as a form of element matrices:
 *   -viscosity laplace u + wind . grad u + mass u + grad p = f,   -div u = g. */
#ifndef TESTS_FEM_OSEEN_H
#define TESTS_FEM_OSEEN_H

#include "lattice.h"

#include <cofem_space.h>

/* The velocity, and the pressure over the viscosity. In 2D it does not depend on z. */
typedef void Solution(int dimension, const double x[3], double value[4]);

/* Within Taylor and Hood's spaces on affine cells, and not. Neither has sources. The third has. */
Solution Polynomial, Waves, Swelling;

typedef struct {
  Solution *exact;
  double    viscosity, wind, mass; /* the wind blows along (1, 1, 1) */
  bool      inertia;               /* the wind is the velocity itself, times `wind` */

  CofemMesh   mesh;
  int         dimension, components;
  CofemSpace  space;
  CofemForm   form;
  CofemSolver solver;
  bool       *held;
  double     *load, *u;
} Oseen;

/* Takes over the mesh. Makes the form and the load, and holds nothing. */
void OseenCreate(CofemMesh mesh, Oseen *o);
/* Holds the velocity at its exact values on the sides of a lattice. */
void OseenHoldSides(Oseen *o);
void OseenHold(Oseen *o, PetscInt node, int component);
/* Makes the solver unless there is one, and solves. */
PetscErrorCode OseenSolve(Oseen *o);
/* The L2 norms of the errors of the velocity, and of the pressure less its mean, and that mean. The last two are over
 * the viscosity. */
void OseenMeasure(const Oseen *o, double error[3]);
void OseenDestroy(Oseen *o);

CofemElementFunction OseenElement;

#endif
