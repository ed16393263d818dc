#include "command/outputs.h"

#include "analysis/plausibility.h"
#include "base/world.h"
#include "results/stale.h"
#include "results/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* The lists of a kept run grow with it, so they are written again only after this many times as long as that took. */
static const double LISTING_PAUSE = 50;

typedef struct {
  const char *path;
  int         descriptor;
} Lock;

static PetscErrorCode Unlock(void *memory)
{
  const Lock *lock = memory;

  if (lock->path) unlink(lock->path);
  if (lock->descriptor >= 0) close(lock->descriptor);
  return PETSC_SUCCESS;
}

/* Two runs would mix their kept files, whose names have no process id. Some file systems have no locks. */
static PetscErrorCode LockKeptFiles(const Outputs *o)
{
  ResultNames names;
  const char *path;
  Lock       *lock;

  PetscFunctionBegin;
  PetscCall(ResultNamesCreate(o->pool, o->model, o->folder, &names));
  PetscCall(PoolPrint(o->pool, &path, "%s%s.lock", names.folder, names.stem));
  PetscCall(PoolAllocate(o->pool, sizeof *lock, Unlock, &lock));
  lock->descriptor = WorldRank() == 0 ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666) : -1;
  const bool taken = lock->descriptor >= 0 && flock(lock->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;

  PetscCall(RefuseIfAny(taken, NOWHERE, "another run is writing %s%s; wait for it, or choose another --output",
                        names.folder, names.stem));
  if (lock->descriptor >= 0 && lseek(lock->descriptor, 0, SEEK_END) == 0) lock->path = path;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The summary comes last: when it is new, so are the fields. */
PetscErrorCode OutputsPrepare(Outputs *o)
{
  PetscFunctionBegin;
  o->peaks = (PeakTable){.pool = o->pool, .model = o->model};
  if (o->model->wind) PetscCall(WindFilesAdd(o->pool, o->model, o->folder, &o->wind));
  else PetscCall(FieldFilesAdd(o->pool, o->model, o->folder, &o->fields));
  PetscCall(CalculixFilesAdd(o->pool, o->model, o->folder, &o->calculix));
  PetscCall(
      ResultFileAdd(o->pool, o->model, o->folder, o->model->as_calculix ? ".cofem.json" : ".json", &o->summary_file));
  PetscCall(SummaryCreate(o->pool, o->model, &o->summary));
  if (!ModelHasIncrements(o->model)) PetscFunctionReturn(PETSC_SUCCESS);
  if (o->fields.whole) PetscCall(ResultFileAddRepeated(o->pool, o->model, o->folder, INCOMPLETE ".pvd", &o->kept_list));
  PetscCall(ResultFileAddRepeated(o->pool, o->model, o->folder, INCOMPLETE ".json", &o->kept_summary));
  PetscCall(LockKeptFiles(o));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteSummary(Outputs *o, const ResultFile *file)
{
  PetscFunctionBegin;
  PetscCall(ClockCharge(o->clock, PHASE_WRITE));
  PetscCall(AccountingMeasureMemory(o->accounting));
  PetscCall(SummaryWrite(o->summary, file->temporary, file == o->kept_summary, &o->peaks, o->accounting, o->clock));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListKept(Outputs *o)
{
  const double start = MPI_Wtime();

  PetscFunctionBegin;
  if (o->kept_list) PetscCall(FieldFilesWriteList(&o->fields, o->kept_list));
  if (o->kept_list) PetscCall(ResultFileCommitNow(o->kept_list));
  PetscCall(WriteSummary(o, o->kept_summary));
  PetscCall(ResultFileCommitNow(o->kept_summary));
  o->next_listing = start + LISTING_PAUSE * (MPI_Wtime() - start);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first result takes the place of what an earlier run has kept. */
static PetscErrorCode Keep(Outputs *o)
{
  bool       due = MPI_Wtime() >= o->next_listing;
  StaleFile *earlier = NULL;

  PetscFunctionBegin;
  if (!o->has_kept) PetscCall(StaleFilesFind(o->pool, o->model, o->folder, true, &earlier));
  StaleFilesRemove(earlier);
  o->has_kept = true;
  if (o->fields.last) PetscCall(ResultFileKeep(o->fields.last->file));
  PetscCall(CalculixFilesKeep(o->calculix));
  PetscCallMPI(MPI_Bcast(&due, 1, MPI_C_BOOL, 0, PETSC_COMM_WORLD));
  if (due) PetscCall(ListKept(o));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Write(void *context, const Result *result)
{
  Outputs *o = context;

  PetscFunctionBegin;
  SayResult(o->model, result);
  PetscCall(NoteLargeDisplacements(o->model, result, &o->noted_displacements));
  PetscCall(FieldFilesWrite(&o->fields, result));
  PetscCall(CalculixFilesWrite(o->calculix, result));
  PetscCall(SummaryAddResult(o->summary, result));
  PetscCall(PeakTableAdd(&o->peaks, result));
  if (o->kept_summary) PetscCall(Keep(o));
  PetscCall(ClockCharge(o->clock, PHASE_WRITE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Count(void *context, const IncrementRow *row)
{
  CalculixFilesCount(((Outputs *)context)->calculix, row);
  return PETSC_SUCCESS;
}

ResultWriter OutputsWriter(Outputs *outputs)
{
  return (ResultWriter){Write, Count, outputs};
}

PetscErrorCode OutputsAbandon(Outputs *o)
{
  PetscFunctionBegin;
  if (!o->has_kept) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ListKept(o));
  Say("\nKept       the results so far, in %s and the files named like it\n", o->kept_summary->path);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OutputsFinish(Outputs *o)
{
  StaleFile *stale = NULL;

  PetscFunctionBegin;
  if (!o->model->wind) PetscCall(FieldFilesWriteList(&o->fields, o->fields.whole));
  PetscCall(CalculixFilesClose(o->calculix));
  PetscCall(WriteSummary(o, o->summary_file));
  if (o->kept_list && WorldRank() == 0) unlink(o->kept_list->path);
  if (o->kept_summary && WorldRank() == 0) unlink(o->kept_summary->path);
  if (!o->model->as_calculix) PetscCall(StaleFilesFind(o->pool, o->model, o->folder, false, &stale));
  PetscCall(ResultFilesCommit());
  SayTimes(o->clock, o->accounting);
  StaleFilesRemove(stale);
  if (o->fields.whole) Say("Fields     %s\n", o->fields.whole->path);
  WindFilesSay(&o->wind);
  CalculixFilesSay(o->calculix);
  Say("Summary    %s\n", o->summary_file->path);
  PetscFunctionReturn(PETSC_SUCCESS);
}
