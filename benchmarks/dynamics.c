#include "model.h"

#include <cofem_newton.h>
#include <cofem_solid.h>

static const char help[] =
    "Finds a model's modes, or takes time steps or load steps, and prints what that took as a line of "
    "JSON.\n" MODEL_HELP "  -modes N                                    the lowest modes; or else\n"
    "  -steps N -length H                          steps from rest under the load, for a density of 1; or\n"
    "  -steps N -force F                           steps to this force along x, with large plastic strains\n"
    "  -answer FILE                                writes the eigenvalues or the last field as a binary PETSc vector\n";

typedef struct {
  Model       model;
  CofemSolver solver;
  PetscInt    iterations, values;
  char        backend[256];
  double     *answer; /* [values] on this rank */
} Run;

static void Density(PETSC_UNUSED const CofemPoint *point, double *value, PETSC_UNUSED void *context)
{
  *value = 1;
}

static PetscErrorCode CountIterations(Run *run)
{
  const CofemSolverInfo *info;

  PetscFunctionBegin;
  PetscCall(CofemSolverGetInfo(run->solver, &info));
  run->iterations += info->iterations;
  PetscCall(PetscStrncpy(run->backend, info->backend, sizeof run->backend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindModes(PetscInt count, Run *run)
{
  const CofemModesInfo *info;
  CofemModes            modes;
  int                   rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(CofemModesFind(run->solver, NULL, count, INFINITY, &modes));
  PetscCall(CofemModesGetInfo(modes, &info));
  PetscCall(CountIterations(run));
  run->values = rank == 0 ? info->count : 0;
  PetscCall(PetscMalloc1(run->values, &run->answer));
  PetscCall(PetscArraycpy(run->answer, info->value, run->values));
  PetscCall(CofemModesDestroy(&modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeSteps(PetscInt count, double length, Run *run)
{
  const Model               *model = &run->model;
  const CofemStepperSettings settings = {model->components == 1 ? COFEM_BACKWARD_EULER : COFEM_HHT, .alpha = -0.05};
  CofemStepper               stepper;
  double                     error;

  PetscFunctionBegin;
  run->values = model->components * model->mesh->info.owned_nodes;
  PetscCall(PetscCalloc1(model->unknowns, &run->answer));
  PetscCall(CofemStepperCreate(run->solver, &settings, run->answer, NULL, model->load, &stepper));
  for (PetscInt step = 0; step < count; step++) {
    PetscCall(CofemStepperTry(stepper, length, model->load, run->answer, &error));
    PetscCall(CofemStepperAccept(stepper));
    PetscCall(CountIterations(run));
  }
  PetscCall(CofemStepperDestroy(&stepper));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As in the plastic deck of benchmarks/compare. */
static void Steel(PETSC_UNUSED const CofemPoint *point, CofemMaterial *material, void *law)
{
  static const double constant[] = {210000 * 0.3 / (1.3 * 0.4), 210000 / 2.6, 0, 250, 0, 0.1, 450, 0};

  material->law = law, material->constants = PETSC_STATIC_ARRAY_LENGTH(constant), material->constant = constant;
}

static PetscErrorCode TakeIncrements(PetscInt count, double force, CofemNewton newton, Run *run)
{
  const Model           *model = &run->model;
  const CofemNewtonInfo *info;
  double                *load, total = 0;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < run->values; k += model->components) total += model->load[k];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(PetscMalloc1(model->unknowns, &load));
  for (PetscInt step = 1; step <= count; step++) {
    for (size_t k = 0; k < model->unknowns; k++)
      load[k] = model->load[k] * force / total * (double)step / (double)count;
    PetscCall(CofemNewtonSolve(newton, load, 1, run->answer));
    PetscCall(CofemNewtonGetInfo(newton, &info));
    PetscCheck(info->converged, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "%s", info->cause);
    PetscCall(CofemNewtonAccept(newton));
    run->iterations += info->linear.iterations;
    PetscCall(PetscStrncpy(run->backend, info->linear.backend, sizeof run->backend));
  }
  PetscCall(PetscFree(load));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Yield(PetscInt count, double force, Run *run)
{
  const Model *model = &run->model;
  CofemSolid   solid;
  CofemForm    form;
  CofemNewton  newton;

  PetscFunctionBegin;
  run->values = model->components * model->mesh->info.owned_nodes;
  PetscCall(PetscCalloc1(model->unknowns, &run->answer));
  PetscCall(CofemSolidCreate(model->mesh, &(CofemSolidSettings){Steel, (void *)CofemMaterialLawFind("plastic"), NULL},
                             &solid));
  PetscCall(CofemFormCreate(model->mesh, model->components, &form));
  PetscCall(CofemFormAddSolid(form, solid, true));
  PetscCall(CofemNewtonCreate(form, model->held, NULL, NULL, NULL, &newton));
  PetscCall(TakeIncrements(count, force, newton, run));
  PetscCall(CofemNewtonDestroy(&newton));
  PetscCall(CofemFormDestroy(&form));
  PetscCall(CofemSolidDestroy(&solid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(const Run *run, double seconds)
{
  Vec answer;

  PetscFunctionBegin;
  PetscCall(PetscPrintf(
      PETSC_COMM_WORLD,
      "{\"unknowns\": %lld, \"seconds\": %.6f, \"iterations\": %" PetscInt_FMT ", \"backend\": \"%s\"}\n",
      run->model.components * (long long)run->model.mesh->info.global_nodes, seconds, run->iterations, run->backend));
  PetscCall(VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, run->values, PETSC_DECIDE, run->answer, &answer));
  PetscCall(WriteAnswer(answer));
  PetscCall(VecDestroy(&answer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt  modes = 0, steps = 1;
  double    length = 1, force = 0;
  CofemForm form = NULL;
  Run       run = {0};

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-modes", &modes, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-steps", &steps, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-length", &length, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-force", &force, NULL));
  PetscCall(ModelCreate(&run.model));
  PetscCall(PushStage("Solve"));
  const double start = Now();

  if (force != 0) PetscCall(Yield(steps, force, &run));
  else {
    PetscCall(ModelCreateForm(&run.model, &form));
    PetscCall(CofemFormSetMass(form, Density, NULL));
    PetscCall(CofemSolverCreateWithMass(form, run.model.held, NULL, &run.solver));
    PetscCall(modes ? FindModes(modes, &run) : TakeSteps(steps, length, &run));
  }
  const double seconds = Now() - start;

  PetscCall(PetscLogStagePop());
  PetscCall(Report(&run, seconds));
  PetscCall(PetscFree(run.answer));
  PetscCall(CofemSolverDestroy(&run.solver));
  PetscCall(CofemFormDestroy(&form));
  PetscCall(ModelDestroy(&run.model));
  PetscCall(PetscFinalize());
  return 0;
}
