#include "beam.h"

#include "../check.h"

Beam BeamCreate(int length, double stiffness)
{
  Beam    beam;
  double *lame;

  OK(CofemMeshCreateBox(PETSC_COMM_WORLD, COFEM_TET10, (double[]){length, 1, 1}, (PetscInt[]){2 * length, 2, 2},
                        &beam.mesh));
  OK(CofemMeshSetUp(beam.mesh, 1));
  OK(CofemMeshGetInfo(beam.mesh, &beam.info));
  OK(PetscMalloc1(beam.info->cells, &lame));
  OK(PetscCalloc2(3 * beam.info->nodes, &beam.held, 3 * beam.info->nodes, &beam.load));
  for (PetscInt c = 0; c < beam.info->cells; c++) lame[c] = stiffness;
  for (PetscInt i = 0; i < 3 * beam.info->nodes; i++) {
    beam.held[i] = beam.info->coordinates[i - i % 3] == 0;
    beam.load[i] = i % 3 == 2 ? stiffness : 0;
  }
  OK(CofemFormCreateElasticity(beam.mesh, lame, lame, &beam.form));
  OK(PetscFree(lame));
  return beam;
}

void BeamDestroy(Beam *beam)
{
  OK(PetscFree2(beam->held, beam->load));
  OK(CofemFormDestroy(&beam->form));
  OK(CofemMeshDestroy(&beam->mesh));
}

PetscErrorCode BeamSolve(const Beam *beam, CofemSolver solver, double *compliance)
{
  double *u;

  OK(PetscCalloc1(3 * beam->info->nodes, &u));
  const PetscErrorCode code = CofemSolverSolve(solver, beam->load, u);
  *compliance = 0;
  for (PetscInt i = 0; i < beam->info->owned_nodes; i++) *compliance += u[3 * i + 2];
  OK(MPI_Allreduce(MPI_IN_PLACE, compliance, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  OK(PetscFree(u));
  return code;
}
