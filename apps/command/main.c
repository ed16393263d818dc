/* The cofem command. */
#include "command/failure.h"
#include "command/render.h"
#include "command/singleton.h"
#include "command/solve.h"
#include "results/files.h"

static PetscErrorCode RunCommand(Pool *pool, Arguments *arguments)
{
  PetscFunctionBegin;
  ResultFilesHandleSignals();
  PetscCall(ArgumentsApply(arguments));
  PetscCall(arguments->command == COMMAND_SOLVE ? Solve(pool, arguments) : CofemBackendView(PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int RunWithPetsc(Arguments *arguments)
{
  static Pool pool; /* its release is collective, so a rank that fails alone keeps it to the end */
  /* PETSc's handler would print a trace from every rank that mpiexec stops, and removing it later undoes nohup. */
  PetscErrorCode code = PetscOptionsSetValue(NULL, "-no_signal_handler", NULL);

  if (!code) code = PetscInitialize(&arguments->petsc_count, &arguments->petsc_words, NULL, usage);
  if (code) return FailureReport(code);
  code = RunCommand(&pool, arguments);
  ResultFilesDiscard();
  const int status = code ? FailureReport(code) : 0;
  if (code && !FailureIsShared(code)) return status;
  code = PoolRelease(&pool);
  if (!code) code = PetscFinalize();
  return code && !status ? FailureReport(code) : status;
}

int main(int count, char **words)
{
  Arguments arguments;
  int       threads;

  ArgumentsParse(count, words, &arguments);
  if (arguments.command == COMMAND_HELP) return fputs(usage, stdout) == EOF;
  if (arguments.command == COMMAND_VERSION) return puts("cofem " COFEM_VERSION) == EOF;
  if (arguments.command == COMMAND_RENDER) return Render(words);
  SingletonConfigure();
  /* Only the threads of the BLAS and the GPU's driver run beside this one, so any level that is granted will do. */
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threads);
  FailureInstall();
  ArgumentsCompareRanks(&arguments);
  const int status = RunWithPetsc(&arguments);
  MPI_Finalize();
  return status;
}
