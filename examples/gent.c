/* A material law of one's own: Gent's rubber, which stiffens as its chains straighten. A block on rollers is stretched
 * to three times its length. With b = F F' and J = det F, the law's energy is
 *
 *   -mu limit / 2 log(1 - (trace b - 3) / limit) - mu log J + lambda / 2 (log J)^2.
 *
 *   mpiexec -n 2 ./gent -n 8
 */
#include <cofem_newton.h>
#include <cofem_solid.h>

static void Gent(CofemMaterialPoint *at)
{
  static const int row[6] = {0, 1, 2, 0, 1, 2}, column[6] = {0, 1, 2, 1, 2, 0};
  const double     lambda = at->constant[0], mu = at->constant[1], limit = at->constant[2];
  double           f[3][3], b[6] = {0}, volume = 0;

  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) f[i][j] = at->gradient[i][j] + (i == j);
  for (int j = 0; j < 3; j++) {
    volume += f[0][j] * (f[1][(j + 1) % 3] * f[2][(j + 2) % 3] - f[1][(j + 2) % 3] * f[2][(j + 1) % 3]);
    for (int k = 0; k < 6; k++) b[k] += f[row[k]][j] * f[column[k]][j];
  }
  const double slack = 1 - (b[0] + b[1] + b[2] - 3) / limit, shear = mu - lambda * log(volume);

  at->energy = -mu * limit / 2 * log(slack) - mu * log(volume) + lambda / 2 * PetscSqr(log(volume));
  for (int k = 0; k < 6; k++) at->stress[k] = slack > 0 ? mu / slack * b[k] - (k < 3 ? shear : 0) : NAN;
  for (int k = 0; at->moduli && k < 6; k++) {
    for (int l = 0; l < 6; l++)
      at->moduli[k][l] = 2 * mu / (limit * slack * slack) * b[k] * b[l] + (k < 3 && l < 3 ? lambda : 0);
    at->moduli[k][k] += k < 3 ? 2 * shear : shear;
  }
}

/* The point's cell would give another material, such as CofemMaterialLawFind("plastic"). */
static void Choose(PETSC_UNUSED const CofemPoint *point, CofemMaterial *material, PETSC_UNUSED void *context)
{
  static const CofemMaterialLaw gent = {"gent", Gent, .states = 0};
  static const double           constants[] = {10, 1, 12};

  material->law = &gent, material->constants = 3, material->constant = constants;
}

static PetscErrorCode Stretch(CofemForm form, const CofemMeshInfo *part, double *u)
{
  CofemNewton            newton;
  const CofemNewtonInfo *last;
  double                *load, *reactions;
  bool                  *held;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc3(3 * part->nodes, &load, 3 * part->nodes, &reactions, 3 * part->nodes, &held));
  for (PetscInt k = 0; k < 3 * part->nodes; k++)
    held[k] = part->coordinates[k] == 0 || (k % 3 == 0 && part->coordinates[k] == 1);
  PetscCall(CofemNewtonCreate(form, held, NULL, NULL, NULL, &newton));
  PetscCall(CofemNewtonGetInfo(newton, &last));

  for (int increment = 1; increment <= 8; increment++) {
    const double stretch = 1 + increment / 4.;
    double       force = 0;

    for (PetscInt k = 0; k < 3 * part->nodes; k += 3) u[k] = (stretch - 1) * part->coordinates[k];
    PetscCall(CofemNewtonSolve(newton, load, 1, u));
    PetscCheck(last->converged, part->comm, PETSC_ERR_NOT_CONVERGED, "%s", last->cause);
    PetscCall(CofemNewtonGetForces(newton, reactions, NULL, NULL));
    PetscCall(CofemNewtonAccept(newton));
    for (PetscInt k = 0; k < 3 * part->owned_nodes; k += 3) force += part->coordinates[k] == 1 ? reactions[k] : 0;
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &force, 1, MPI_DOUBLE, MPI_SUM, part->comm));
    PetscCall(
        PetscPrintf(part->comm, "stretch %.2f: force %.6f after %d iterations\n", stretch, force, last->iterations));
  }

  PetscCall(CofemNewtonDestroy(&newton));
  PetscCall(PetscFree3(load, reactions, held));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt             n = 4;
  CofemMesh            mesh;
  const CofemMeshInfo *part;
  CofemSolid           solid;
  CofemForm            form;
  double              *u;

  PetscCall(PetscInitialize(&argc, &argv, NULL, "Gent's rubber. -n sets the cells per side.\n"));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCall(CofemMeshCreateBox(PETSC_COMM_WORLD, COFEM_TET10, (double[]){1, 1, 1}, (PetscInt[]){n, n, n}, &mesh));
  PetscCall(CofemMeshSetUp(mesh, 0));
  PetscCall(CofemMeshGetInfo(mesh, &part));
  PetscCall(PetscCalloc1(3 * part->nodes, &u));

  PetscCall(CofemSolidCreate(mesh, &(CofemSolidSettings){.choose = Choose}, &solid));
  PetscCall(CofemFormCreate(mesh, 3, &form));
  PetscCall(CofemFormAddSolid(form, solid, true));
  PetscCall(Stretch(form, part, u));
  PetscCall(CofemFieldWrite(mesh, "gent.vtu", 1, &(CofemField){"u", 3, u}));

  PetscCall(CofemFormDestroy(&form));
  PetscCall(CofemSolidDestroy(&solid));
  PetscCall(PetscFree(u));
  PetscCall(CofemMeshDestroy(&mesh));
  return PetscFinalize();
}
