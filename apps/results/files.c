#include "results/files.h"

#include "base/text.h"
#include "base/world.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define TEMPORARY "%s.%d.tmp" /* of a path and the id of rank 0's process */

static ResultFile *pending;
static bool        has_kept;

/* These return 0 or an errno. */

static int MakeFolders(const char *path)
{
  char folder[PATH_MAX];

  if (strlen(path) >= sizeof folder) return ENAMETOOLONG;
  for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
    if (mkdir(folder, 0777) != 0 && errno != EEXIST) return errno;
  }
  return 0;
}

static int TryPlace(const ResultFile *file)
{
  struct stat status;
  const int   error = MakeFolders(file->path);

  if (error) return error;
  if (stat(file->path, &status) == 0 && S_ISDIR(status.st_mode)) return EISDIR;
  unlink(file->temporary); /* a killed process may have had our id */
  const int descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL, 0666);
  if (descriptor < 0) return errno;
  close(descriptor);
  return unlink(file->temporary) != 0 ? errno : 0;
}

/* Some file systems report a full disk only when a file is synchronised. */
static int Flush(const ResultFile *file)
{
  const int descriptor = open(file->temporary, O_WRONLY);

  if (descriptor < 0) return errno;
  const int error = fsync(descriptor) != 0 ? errno : 0;
  close(descriptor);
  return error;
}

static int Rename(const ResultFile *file)
{
  return rename(file->temporary, file->path) != 0 ? errno : 0;
}

static PetscErrorCode OnFirstRank(int (*action)(const ResultFile *), const ResultFile *file, PetscErrorCode blame)
{
  int error = WorldRank() == 0 ? action(file) : 0;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Bcast(&error, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  if (error == ENOSPC || error == EDQUOT) blame = PETSC_ERR_FILE_WRITE;
  PetscCheck(!error, PETSC_COMM_WORLD, blame, "cannot write %s: %s", file->path, strerror(error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool SameFile(const char *a, const char *b)
{
  struct stat first, second;

  return b && stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

bool FileIsInput(const Model *model, const char *path)
{
  if (access(path, F_OK) != 0) return false;
  for (int i = 0; i < model->includes; i++)
    if (SameFile(path, model->include[i])) return true;
  return SameFile(path, model->path) || SameFile(path, model->mesh_path);
}

PetscErrorCode ResultNamesCreate(Pool *pool, const Model *model, const char *folder, ResultNames *names)
{
  const char *slash = strrchr(model->path, '/'), *name = slash ? slash + 1 : model->path, *dot = strrchr(name, '.');

  PetscFunctionBegin;
  PetscCall(PoolPrint(pool, &names->folder, "%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/"));
  PetscCall(
      PoolPrint(pool, &names->stem, "%.*s", (int)(dot && dot != name ? (size_t)(dot - name) : strlen(name)), name));
  names->step_stem = names->stem;
  PetscCall(TextMakeXml(pool, &names->step_stem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Puts the new file into the list at `place`. */
static PetscErrorCode Add(Pool *pool, const Model *model, const char *folder, const char *extension, ResultFile **place,
                          const ResultFile **result)
{
  const bool  of_step = strncmp(extension, STEP_PREFIX, strlen(STEP_PREFIX)) == 0;
  int         process = getpid();
  Pool        scratch = {0};
  ResultNames names;
  ResultFile *file;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, 1, &file));
  PetscCallMPI(MPI_Bcast(&process, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  PetscCall(ResultNamesCreate(&scratch, model, folder, &names));
  const char *stem = of_step ? names.step_stem : names.stem;

  PetscCall(PoolPrint(pool, &file->path, "%s%s%s", names.folder, stem, extension));
  PetscCall(PoolPrint(pool, &file->incomplete, "%s%s" INCOMPLETE "%s", names.folder, stem, extension));
  PetscCall(PoolRelease(&scratch));
  PetscCall(PoolPrint(pool, &file->temporary, TEMPORARY, file->path, process));
  const bool is_input = WorldRank() == 0 && FileIsInput(model, file->path);
  PetscCall(
      RefuseIfAny(is_input, NOWHERE, "the result %s would replace an input; choose another --output", file->path));
  PetscCall(OnFirstRank(TryPlace, file, PETSC_ERR_USER_INPUT));
  file->next = *place;
  *result = *place = file;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ResultFileAdd(Pool *pool, const Model *model, const char *folder, const char *extension,
                             const ResultFile **result)
{
  ResultFile **end = &pending;

  while (*end) end = &(*end)->next;
  return Add(pool, model, folder, extension, end, result);
}

PetscErrorCode ResultFileAddFrame(Pool *pool, const Model *model, const char *folder, const char *extension,
                                  const ResultFile **result)
{
  return Add(pool, model, folder, extension, &pending, result);
}

PetscErrorCode ResultFileAddRepeated(Pool *pool, const Model *model, const char *folder, const char *extension,
                                     const ResultFile **result)
{
  PetscFunctionBegin;
  PetscCall(ResultFileAdd(pool, model, folder, extension, result));
  ((ResultFile *)*result)->repeated = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ResultFileCommitNow(const ResultFile *file)
{
  PetscFunctionBegin;
  PetscCall(OnFirstRank(Flush, file, PETSC_ERR_FILE_WRITE));
  PetscCall(OnFirstRank(Rename, file, PETSC_ERR_FILE_WRITE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ResultFileKeep(const ResultFile *file)
{
  const ResultFile move = {.path = file->incomplete, .temporary = file->temporary};

  PetscFunctionBegin;
  if (file->temporary == file->incomplete) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OnFirstRank(Rename, &move, PETSC_ERR_FILE_WRITE));
  ((ResultFile *)file)->temporary = file->incomplete;
  has_kept = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool ResultFileIsPending(const char *folder, const char *stem, const char *extension)
{
  char path[2 * PATH_MAX];

  snprintf(path, sizeof path, "%s%s" TEMPORARY, folder, stem, extension, (int)getpid());
  if (access(path, F_OK) == 0) return true;
  snprintf(path, sizeof path, "%s%s" INCOMPLETE "%s", folder, stem, extension);
  return has_kept && access(path, F_OK) == 0;
}

PetscErrorCode ResultFilesCommit(void)
{
  PetscFunctionBegin;
  for (const ResultFile *file = pending; file; file = file->next)
    if (!file->repeated) PetscCall(OnFirstRank(Flush, file, PETSC_ERR_FILE_WRITE));
  for (const ResultFile *file = pending; file; file = file->next)
    if (!file->repeated) PetscCall(OnFirstRank(Rename, file, PETSC_ERR_FILE_WRITE));
  pending = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ResultFilesDiscard(void)
{
  for (; pending; pending = pending->next)
    if (pending->temporary != pending->incomplete) unlink(pending->temporary);
}

static void DiscardAndDie(int number)
{
  ResultFilesDiscard();
  signal(number, SIG_DFL);
  raise(number);
}

static const int deadly[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU, SIGUSR1};
static bool      ignored[PETSC_STATIC_ARRAY_LENGTH(deadly)]; /* by the caller, such as nohup */

static void NoteIgnored(void)
{
  struct sigaction action;

  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(deadly); i++)
    ignored[i] = !sigaction(deadly[i], NULL, &action) && action.sa_handler == SIG_IGN;
}

/* NoteIgnored must run before the libraries' constructors: UCX, which an MPI may link, takes SIGHUP in its own. */
__attribute__((section(".preinit_array"), used)) static void (*note_ignored)(void) = NoteIgnored;

void ResultFilesHandleSignals(void)
{
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(deadly); i++)
    signal(deadly[i], ignored[i] ? SIG_IGN : DiscardAndDie);
  signal(SIGXFSZ, SIG_IGN);
}

static volatile sig_atomic_t interrupted;

static void NoteInterrupt(int number)
{
  if (interrupted == SIGINT && number == SIGINT) DiscardAndDie(number);
  interrupted = number;
}

void ResultFilesDeferInterrupts(bool deferred)
{
  ResultFilesHandleSignals();
  for (size_t i = 0; deferred && i < PETSC_STATIC_ARRAY_LENGTH(deadly); i++)
    if (!ignored[i] && deadly[i] != SIGQUIT) signal(deadly[i], NoteInterrupt);
}

bool ResultFilesInterrupted(void)
{
  return interrupted;
}

PetscErrorCode ResultFilesShareInterrupt(bool *any)
{
  PetscFunctionBegin;
  *any = interrupted;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, any, 1, MPI_C_BOOL, MPI_LOR, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}
