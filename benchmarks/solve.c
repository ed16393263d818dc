#include "peer.h"
#include "solver/levels/spectrum.h"

#include <sys/resource.h>
#include <time.h>

static const char help[] =
    "Solves one model to 1e-8, and prints what that took as a line of JSON.\n" MODEL_HELP
    "  -peer                                       not by cofem, but by PETSc's CG, as -pc_type says\n"
    "  -ceed /cpu/self                             in benchmark-ceed: the back end of the peer's matrix-free operator\n"
    "  -mat_type aij                               in benchmark-solve: the peer's matrix\n"
    "  -product_type TYPE                          a second one, for the products of CG and of the finest smoother\n"
    "  -again                                      cofem solves an unrelated load too, and then the first one with\n"
    "                                              new coefficients; a second line says what those took\n"
    "  -cases N                                    then N combinations of three loads, and prints their CPU time\n"
    "  -answer FILE                                writes the solution as a binary PETSc vector\n";

typedef struct {
  double      assemble, setup, solve; /* seconds */
  double      system;                 /* the part of them that this rank spent in the operating system */
  PetscInt    iterations;
  const char *method; /* that gave the answer */
  double      again;  /* seconds of a further solve, or zero */
  PetscInt    again_iterations;
  double      update, updated_solve; /* seconds for new coefficients, and of a solve with them */
  PetscInt    updated_iterations;
  char        backend[64];
  bool        escalated;
} Run;

static double SystemSeconds(void)
{
  struct rusage usage = {0};

  (void)getrusage(RUSAGE_SELF, &usage);
  return (double)usage.ru_stime.tv_sec + 1e-6 * (double)usage.ru_stime.tv_usec;
}

static PetscErrorCode TimeSetUp(const Model *model, CofemForm *form, CofemSolver *solver, Run *run)
{
  PetscFunctionBegin;
  PetscCall(PushStage("Setup"));
  const double start = Now();
  PetscCall(ModelCreateForm(model, form));
  const double assembled = Now();
  PetscCall(CofemSolverCreate(*form, model->held, solver));
  PetscCall(CofemSolverSetUp(*solver));
  run->assemble = assembled - start;
  run->setup = Now() - assembled;
  PetscCall(PetscLogStagePop());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TimeSolve(const char *stage, CofemSolver solver, const double *load, double *u, double *seconds,
                                PetscInt *iterations)
{
  const CofemSolverInfo *info;

  PetscFunctionBegin;
  PetscCall(PushStage(stage));
  const double start = Now();
  PetscCall(CofemSolverSolve(solver, load, u));
  *seconds = Now() - start;
  PetscCall(PetscLogStagePop());
  PetscCall(CofemSolverGetInfo(solver, &info));
  *iterations = info->iterations;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A load for which the model's own solution is no help: a solid's forces along other axes, or heat of both signs. */
static double UnrelatedLoad(const Model *model, size_t k)
{
  const double *x = model->mesh->info.coordinates + 3 * (k / model->components);

  if (model->components == 1) return model->load[k] * sin(7 * (x[0] + 2 * x[1] + 3 * x[2]));
  return model->load[k - k % model->components + (k + 1) % model->components];
}

static PetscErrorCode TimeFurtherSolve(CofemSolver solver, const Model *model, double *u, Run *run)
{
  double *load;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(model->unknowns, &load));
  for (size_t k = 0; k < model->unknowns; k++) load[k] = UnrelatedLoad(model, k);
  PetscCall(PetscArrayzero(u, model->unknowns));
  PetscCall(TimeSolve("2nd Solve", solver, load, u, &run->again, &run->again_iterations));
  PetscCall(PetscFree(load));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TimeUpdate(CofemForm form, CofemSolver solver, const Model *model, double *u, Run *run)
{
  double start;

  PetscFunctionBegin;
  PetscCall(PushStage("Update"));
  PetscCall(ModelChangeForm(model, form, &start));
  PetscCall(CofemSolverSetUp(solver));
  run->update = Now() - start;
  PetscCall(PetscLogStagePop());
  PetscCall(TimeSolve("3rd Solve", solver, model->load, u, &run->updated_solve, &run->updated_iterations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each case has some of the model's load, of the unrelated one, and of supports that settle unevenly. */
static PetscErrorCode TimeLoadCases(const Model *model, CofemForm form, PetscInt cases)
{
  const CofemSolverInfo *info;
  CofemSolver            solver;
  double                *load, *u, first = 0, all = 0;
  PetscInt               iterations = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(model->unknowns, &load, model->unknowns, &u));
  PetscCall(CofemSolverCreate(form, model->held, &solver));
  PetscCall(CofemSolverSetUp(solver));
  for (int64_t c = 0; c < cases; c++) {
    const double own = RandomOfIndex(3 * c), unrelated = RandomOfIndex(3 * c + 1), settling = RandomOfIndex(3 * c + 2);

    for (size_t k = 0; k < model->unknowns; k++) {
      const double *x = model->mesh->info.coordinates + 3 * (k / model->components);

      load[k] = own * model->load[k] + unrelated * UnrelatedLoad(model, k);
      u[k] = model->held[k] ? 1e-5 * settling * (1 + 0.1 * sin(0.05 * (x[0] + x[1]))) : 0;
    }
    const clock_t start = clock();
    PetscCall(CofemSolverSolve(solver, load, u));
    all += (double)(clock() - start) / CLOCKS_PER_SEC;
    if (c == 0) first = all;
    PetscCall(CofemSolverGetInfo(solver, &info));
    iterations += info->iterations;
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "{\"cases\": %" PetscInt_FMT ", \"first\": %.4f, \"all\": %.4f, \"iterations\": %" PetscInt_FMT
                        "}\n",
                        cases, first, all, iterations));
  PetscCall(CofemSolverDestroy(&solver));
  PetscCall(PetscFree2(load, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunCofem(const Model *model, double *u, Run *run)
{
  const CofemSolverInfo *info;
  CofemSolver            solver;
  CofemForm              form;
  PetscBool              again = PETSC_FALSE;
  PetscInt               cases = 0;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-again", &again, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-cases", &cases, NULL));
  const double system = SystemSeconds();
  PetscCall(TimeSetUp(model, &form, &solver, run));
  PetscCall(TimeSolve("Solve", solver, model->load, u, &run->solve, &run->iterations));
  run->system = SystemSeconds() - system;
  if (again) PetscCall(TimeFurtherSolve(solver, model, u, run));
  if (again) PetscCall(TimeUpdate(form, solver, model, u, run));
  PetscCall(CofemSolverGetInfo(solver, &info));
  run->method = info->method;
  run->escalated = info->escalation[0] != 0;
  PetscCall(PetscStrncpy(run->backend, info->backend, sizeof run->backend));
  PetscCall(CofemSolverDestroy(&solver));
  if (cases > 0) PetscCall(TimeLoadCases(model, form, cases));
  PetscCall(CofemFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunPeer(Model *model, Vec x, Run *run)
{
  KSP ksp;
  Vec b;

  PetscFunctionBegin;
  for (size_t i = 0; i < model->unknowns; i++)
    if (model->held[i]) model->load[i] = 0;
  PetscCall(VecDuplicate(x, &b));
  PetscCall(VecPlaceArray(b, model->load));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetTolerances(ksp, 1e-8, 0, PETSC_MAX_REAL, PETSC_DEFAULT));
  const double start = Now(), system = SystemSeconds();
  PetscCall(PeerSetOperators(model, ksp));
  const double assembled = Now();
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSetUp(ksp));
  const double ready = Now();
  PetscCall(KSPSolve(ksp, b, x));
  *run = (Run){assembled - start, ready - assembled, Now() - ready, SystemSeconds() - system, .method = ""};
  PetscCall(KSPGetIterationNumber(ksp, &run->iterations));

  KSPConvergedReason reason;
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCheck(reason > 0, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "%s", KSPConvergedReasons[reason]);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecResetArray(b));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Memory is the peak of whole processes, added over the ranks: PETSc, MPI and reading the mesh count too. */
static PetscErrorCode Report(const Model *model, const Run *run)
{
  struct rusage usage;

  PetscFunctionBegin;
  PetscCheck(getrusage(RUSAGE_SELF, &usage) == 0, PETSC_COMM_SELF, PETSC_ERR_SYS, "getrusage failed");
  double bytes = 1024.0 * (double)usage.ru_maxrss;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "{\"unknowns\": %lld, \"assemble\": %.4f, \"setup\": %.4f, \"solve\": %.4f, \"seconds\": %.4f, "
                        "\"system\": %.4f, \"iterations\": %" PetscInt_FMT ", \"method\": \"%s\", \"bytes\": %.0f}\n",
                        model->components * (long long)model->mesh->info.global_nodes, run->assemble, run->setup,
                        run->solve, run->assemble + run->setup + run->solve, run->system, run->iterations, run->method,
                        bytes));
  if (run->again_iterations)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                          "{\"again\": %.6f, \"iterations\": %" PetscInt_FMT
                          ", \"update\": %.6f, \"updated_solve\": %.6f, \"updated_iterations\": %" PetscInt_FMT
                          ", \"backend\": \"%s\", \"escalated\": %s}\n",
                          run->again, run->again_iterations, run->update, run->updated_solve, run->updated_iterations,
                          run->backend, run->escalated ? "true" : "false"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscBool peer = PETSC_FALSE;
  Model     model;
  Run       run = {0};
  double   *u;
  Vec       x; /* u's owned part */

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-peer", &peer, NULL));
  PetscCall(ModelCreate(&model));
  PetscCall(PetscCalloc1(model.unknowns, &u));
  PetscCall(VecCreateMPIWithArray(PETSC_COMM_WORLD, model.components, model.components * model.mesh->info.owned_nodes,
                                  PETSC_DECIDE, u, &x));
  PetscCall(peer ? RunPeer(&model, x, &run) : RunCofem(&model, u, &run));
  PetscCall(Report(&model, &run));
  PetscCall(WriteAnswer(x));
  PetscCall(VecDestroy(&x));
  PetscCall(PetscFree(u));
  PetscCall(ModelDestroy(&model));
  PetscCall(PetscFinalize());
  return 0;
}
