/* A cantilever of tet10 with a square section, refined once, so that it has all three kinds of coarsening. */
#ifndef TESTS_SOLVER_BEAM_H
#define TESTS_SOLVER_BEAM_H

#include <cofem.h>

typedef struct {
  CofemMesh            mesh;
  const CofemMeshInfo *info;
  CofemForm            form;
  bool                *held;
  double              *load;
} Beam;

/* The length is in widths. */
Beam BeamCreate(int length, double stiffness);
void BeamDestroy(Beam *beam);
/* Leaves the sum of all nodes' deflections in *compliance. */
PetscErrorCode BeamSolve(const Beam *beam, CofemSolver solver, double *compliance);

#endif
