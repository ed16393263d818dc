#include "command/failure.h"

#include <ctype.h>
#include <unistd.h>

enum { STATUS_OTHER = 1, STATUS_INPUT = 2, STATUS_UNSUPPORTED = 3 };
enum { SECONDS_FOR_OTHERS = 3 }; /* that other ranks get to run into the same error */

static struct {
  MPI_Comm comm; /* our own, since other ranks may be waiting in any other */
  int      rank, size;
  char     message[2048];
  bool     in_options; /* the error arose while PETSc was reading options */
  int      step;
  bool     unsupported;
} failure;

static PetscErrorCode Record(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code,
                             PetscErrorType type, const char *message, void *context)
{
  (void)comm, (void)line, (void)file, (void)context;
  if (!function) function = ""; /* PETSc's signal handlers give none */
  /* PETSc 3.18's allocator gives its caller's line as the code, and that function's name as the message. */
  if (type == PETSC_ERROR_INITIAL &&
      (!strcmp(function, "PetscMallocAlign") || !strcmp(function, "PetscReallocAlign"))) {
    code = PETSC_ERR_MEM;
    message = "the model needs more memory than this process can have";
  }
  if (type == PETSC_ERROR_INITIAL) {
    snprintf(failure.message, sizeof failure.message, "%s", message ? message : "");
    failure.in_options = code == PETSC_ERR_ARG_UNKNOWN_TYPE;
  }
  if (strstr(function, "Options") && code != PETSC_ERR_MEM) failure.in_options = true;
  return code;
}

void FailureInstall(void)
{
  MPI_Comm_dup(MPI_COMM_WORLD, &failure.comm);
  MPI_Comm_rank(failure.comm, &failure.rank);
  MPI_Comm_size(failure.comm, &failure.size);
  (void)PetscPushErrorHandler(Record, NULL);
}

void FailureSetStep(int step)
{
  failure.step = step;
}

void FailureSetUnsupported(bool unsupported)
{
  failure.unsupported = unsupported;
}

bool FailureIsShared(PetscErrorCode code)
{
  return code == PETSC_ERR_USER_INPUT || code == PETSC_ERR_NOT_CONVERGED || code == PETSC_ERR_FILE_WRITE ||
         code == PETSC_ERR_GPU;
}

static void Print(PetscErrorCode code)
{
  const char *kind = NULL;
  char        during[32] = "";

  /* Messages quote the user's files, whose control characters must not steer the terminal. */
  for (char *c = failure.message; *c; c++)
    if (iscntrl((unsigned char)*c) && *c != '\n') *c = ' ';
  if (!FailureIsShared(code)) (void)PetscErrorMessage(code, &kind, NULL);
  if (!FailureIsShared(code) && failure.in_options) kind = "bad PETSc option";
  if (failure.step) snprintf(during, sizeof during, " (in step %d)", failure.step);
  fflush(stdout);
  fprintf(stderr, "cofem: %s%s%s%s\n", kind ? kind : "", kind ? ": " : "", failure.message, during);
}

static bool CompletesInTime(MPI_Request *request)
{
  const double deadline = MPI_Wtime() + SECONDS_FOR_OTHERS;
  int          done = 0;

  while (MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done && MPI_Wtime() < deadline) usleep(1000);
  return done;
}

static bool AllRanksFailed(void)
{
  MPI_Request barrier;

  MPI_Ibarrier(failure.comm, &barrier);
  return CompletesInTime(&barrier);
}

/* Each rank that failed tells those above it, so only the lowest hears nothing. */
static bool LowerRankFailed(void)
{
  MPI_Request request;

  for (int rank = failure.rank + 1; rank < failure.size; rank++) {
    MPI_Isend(NULL, 0, MPI_BYTE, rank, 0, failure.comm, &request);
    MPI_Request_free(&request);
  }
  MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, failure.comm, &request);
  return CompletesInTime(&request);
}

int FailureReport(PetscErrorCode code)
{
  const int status = failure.unsupported                                  ? STATUS_UNSUPPORTED
                     : code == PETSC_ERR_USER_INPUT || failure.in_options ? STATUS_INPUT
                                                                          : STATUS_OTHER;

  if (FailureIsShared(code) || AllRanksFailed()) {
    if (failure.rank == 0) Print(code);
    return status;
  }
  if (LowerRankFailed()) sleep(10 * SECONDS_FOR_OTHERS); /* until that rank has spoken and aborted */
  Print(code);
  MPI_Abort(MPI_COMM_WORLD, status);
  return status;
}
