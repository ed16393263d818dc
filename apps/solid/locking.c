/* Notes cells that lock: those with more constraints on their volume than a nearly incompressible material allows. */
#include "base/notes.h"
#include "solid/parts.h"

enum { LINEAR_CELLS = 1, QUADRATIC_CELLS = 2 };

/* A material's largest Poisson ratio, or zero if it cannot lock. */
static double LargestPoisson(const Domain *domain, int m)
{
  const Material *material = &domain->model->material[m];

  return material->stiffness || domain->section[m].plane == PLANE_STRESS ? 0 : NumberLargest(&material->poisson);
}

/* Plastic flow keeps the volume. */
static bool Flows(const Domain *domain, int m)
{
  const Material *material = &domain->model->material[m];

  return domain->model->nonlinear && material->law && !material->hyperelastic &&
         domain->section[m].plane != PLANE_STRESS;
}

static int KindThatLocks(const Domain *domain, int m, CofemShape shape)
{
  const double poisson = LargestPoisson(domain, m);
  const bool   multilinear = shape == COFEM_QUAD4 || shape == COFEM_HEX8;

  if (multilinear && (domain->section[m].mean_dilatation || domain->model->material[m].assumed_strain)) return 0;
  if (multilinear || shape == COFEM_TRI3 || shape == COFEM_TET4 || shape == COFEM_WEDGE6)
    return poisson >= LOCKING_POISSON || Flows(domain, m) ? LINEAR_CELLS : 0;
  if ((shape == COFEM_QUAD8 || shape == COFEM_HEX20) && domain->model->material[m].reduced) return 0;
  return poisson >= QUADRATIC_LOCKING_POISSON ? QUADRATIC_CELLS : 0;
}

/* A deck's other materials keep CalculiX's elements. */
bool SolidFitsVolume(const Domain *domain, int m, CofemShape shape)
{
  const Material *material = &domain->model->material[m];

  if (!domain->model->nonlinear || shape == COFEM_TRI3 || shape == COFEM_TET4) return false;
  return (material->hyperelastic || !ModelIsDeck(domain->model)) && KindThatLocks(domain, m, shape);
}

static PetscErrorCode NoteMaterial(const Domain *domain, int m, int kind)
{
  const Model    *model = domain->model;
  const Material *material = &model->material[m];
  const char     *remedy = "use quadratic cells with 'formulation: mixed'";
  char            cause[64] = "in plastic flow";

  PetscFunctionBegin;
  if (model->nonlinear) remedy = "use quadratic cells";
  if (ModelIsDeck(model)) remedy = domain->mesh->dimension == 3 ? "use C3D20R" : "use CPE8R or CAX8R";
  if (LargestPoisson(domain, m) >= LOCKING_POISSON)
    snprintf(cause, sizeof cause, "at a Poisson ratio of %g", LargestPoisson(domain, m));
  PetscCall(NoteIfAny(true, material->poisson.place, "the %s cells of '%s' lock %s, so %s; %s",
                      kind == LINEAR_CELLS ? "linear" : "quadratic", MaterialName(model, material), cause,
                      kind == LINEAR_CELLS ? "they can be many times too stiff, and their stresses wrong"
                                           : "they are somewhat too stiff, and their normal stresses can be far off",
                      remedy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the first material that locks gets a note. */
PetscErrorCode SolidNoteLocking(const Domain *domain)
{
  const int materials = domain->model->materials;
  int      *locks; /* [materials] the kind of its cells that lock, or zero */
  int       m = 0;

  PetscFunctionBegin;
  while (m < materials && LargestPoisson(domain, m) < LOCKING_POISSON && !Flows(domain, m)) m++;
  if (m == materials || ModelIsMixed(domain->model)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc1(materials, &locks));
  for (PetscInt cell = 0; cell < domain->mesh->owned_cells; cell++) {
    CofemShape shape;

    PetscCall(CofemMeshGetCell(domain->model->mesh, cell, &shape, NULL, NULL));
    if (!SolidFitsVolume(domain, domain->material[cell], shape))
      locks[domain->material[cell]] |= KindThatLocks(domain, domain->material[cell], shape);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, locks, materials, MPI_INT, MPI_BOR, domain->mesh->comm));
  while (m < materials && !locks[m]) m++;
  if (m < materials) PetscCall(NoteMaterial(domain, m, locks[m]));
  PetscCall(PetscFree(locks));
  PetscFunctionReturn(PETSC_SUCCESS);
}
