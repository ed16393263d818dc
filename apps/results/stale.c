#include "results/stale.h"

#include "base/world.h"
#include "results/field_files.h"

#include <dirent.h>
#include <jansson.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
  Pool        *pool;
  const Model *model;
  ResultNames  names;
  json_t      *earlier;    /* the steps of the earlier summary, if they have field files; else NULL */
  bool         incomplete; /* says the earlier summary */
  struct stat  summary;
  json_t      *listed; /* the extensions of the files that an earlier wind run wrote, or NULL */
  StaleFile   *first;
} Search;

static bool IsFile(const char *path, struct stat *status)
{
  return stat(path, status) == 0 && S_ISREG(status->st_mode);
}

static PetscErrorCode ReadSummary(Search *search)
{
  const char *path;

  PetscFunctionBegin;
  PetscCall(PoolPrint(search->pool, &path, "%s%s.json", search->names.folder, search->names.stem));
  json_t *summary = IsFile(path, &search->summary) ? json_load_file(path, 0, NULL) : NULL;

  if (json_object_get(summary, "format") && json_object_get(summary, "unknowns") &&
      !json_is_false(json_object_get(summary, "field_files")))
    search->earlier = json_incref(json_object_get(summary, "steps"));
  search->incomplete = json_is_true(json_object_get(summary, "incomplete"));
  search->listed = json_incref(json_object_get(json_array_get(json_object_get(summary, "steps"), 0), "files"));
  json_decref(summary);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const json_t *EarlierFrames(const Search *search, long step, const char *key)
{
  return json_object_get(json_array_get(search->earlier, (size_t)step - 1), key);
}

static bool HadFileList(const Search *search)
{
  return json_array_size(search->earlier) > 1 || EarlierFrames(search, 1, "history") ||
         EarlierFrames(search, 1, "modes");
}

static bool IsLater(struct timespec a, struct timespec b)
{
  return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* A run writes its summary last, so a later file is someone else's, unless that run was cut off. */
static PetscErrorCode Consider(Search *search, const char *stem, const char *extension, bool accounted_for)
{
  const char *path;
  struct stat status;
  StaleFile  *file;

  PetscFunctionBegin;
  if (ResultFileIsPending(search->names.folder, stem, extension)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolPrint(search->pool, &path, "%s%s%s", search->names.folder, stem, extension));
  if (!IsFile(path, &status) || FileIsInput(search->model, path)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolArray(search->pool, 1, &file));
  *file = (StaleFile){path, search->incomplete || (accounted_for && !IsLater(status.st_mtim, search->summary.st_mtim)),
                      search->first};
  search->first = file;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Passes a prefix and the number after it, and gives that number; or 0 if they are not there. */
static long TakeNumber(const char **text, const char *prefix)
{
  const char *digits = *text + strlen(prefix);

  if (strncmp(*text, prefix, strlen(prefix)) != 0 || *digits < '1' || *digits > '9') return 0;
  return strtol(digits, (char **)text, 10);
}

/* Names are like STEM.step2.vtu and STEM.step2.mode3.vtu. One that has a summary of its own is the result of a model
 * named like STEM.step2.yaml. */
static PetscErrorCode ConsiderStep(Search *search, const char *name)
{
  const char *stem = search->names.step_stem;
  char        summary[2 * PATH_MAX];

  PetscFunctionBegin;
  if (strncmp(name, stem, strlen(stem)) != 0) PetscFunctionReturn(PETSC_SUCCESS);
  const char *extension = name + strlen(stem), *rest = extension;
  const long  step = TakeNumber(&rest, STEP_PREFIX), frame = TakeNumber(&rest, FRAME_PREFIX),
             mode = TakeNumber(&rest, MODE_PREFIX);

  if (!step || strcmp(rest, ".vtu") != 0) PetscFunctionReturn(PETSC_SUCCESS);
  const bool accounted_for = frame  ? (size_t)frame <= json_array_size(EarlierFrames(search, step, "history"))
                             : mode ? EarlierFrames(search, step, "modes") != NULL
                                    : HadFileList(search) && (size_t)step <= json_array_size(search->earlier);

  snprintf(summary, sizeof summary, "%s%.*s.json", search->names.folder, (int)(rest - name), name);
  if (access(summary, F_OK) != 0) PetscCall(Consider(search, stem, extension, accounted_for));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConsiderSteps(Search *search)
{
  struct dirent **entry = NULL;
  const int       count = scandir(search->names.folder, &entry, NULL, versionsort);

  PetscFunctionBegin;
  for (int k = count - 1; k >= 0; k--) {
    PetscCall(ConsiderStep(search, entry[k]->d_name));
    free(entry[k]);
  }
  free(entry);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The .vtu file is considered with those of all other runs. */
static PetscErrorCode ConsiderListed(Search *search)
{
  PetscFunctionBegin;
  for (size_t k = 0; k < json_array_size(search->listed); k++) {
    const char *extension = json_string_value(json_array_get(search->listed, k));

    if (extension && extension[0] == '.' && !strchr(extension, '/') && strcmp(extension, ".vtu") != 0)
      PetscCall(Consider(search, search->names.stem, extension, true));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConsiderAll(Search *search)
{
  const char *stem = search->names.stem;

  PetscFunctionBegin;
  PetscCall(ConsiderListed(search));
  /* An .frd file and those that go with it may be CalculiX's own, so they stay. Without it they may be anything. */
  const StaleFile *before = search->first;

  PetscCall(Consider(search, stem, ".frd", false));
  if (search->first != before || search->incomplete) PetscCall(Consider(search, stem, ".dat", false));
  if (search->incomplete) PetscCall(Consider(search, stem, ".sta", false));
  PetscCall(ConsiderSteps(search));
  PetscCall(Consider(search, stem, ".vtu", search->earlier && !HadFileList(search)));
  PetscCall(Consider(search, stem, ".pvd", HadFileList(search)));
  PetscCall(Consider(search, stem, search->incomplete ? ".json" : INCOMPLETE ".json", false));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StaleFilesFind(Pool *pool, const Model *model, const char *folder, bool incomplete, StaleFile **first)
{
  Search search = {.pool = pool, .model = model};

  PetscFunctionBegin;
  *first = NULL;
  if (WorldRank() != 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ResultNamesCreate(pool, model, folder, &search.names));
  if (incomplete) PetscCall(PoolPrint(pool, &search.names.stem, "%s" INCOMPLETE, search.names.stem));
  if (incomplete) PetscCall(PoolPrint(pool, &search.names.step_stem, "%s" INCOMPLETE, search.names.step_stem));
  PetscCall(ReadSummary(&search));
  search.incomplete &= incomplete;
  if (search.incomplete == incomplete) PetscCall(ConsiderAll(&search));
  json_decref(search.earlier);
  json_decref(search.listed);
  *first = search.first;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void StaleFilesRemove(const StaleFile *first)
{
  enum { MAX_NAMED = 20 };
  int count[2] = {0};

  for (const StaleFile *file = first; file; file = file->next) {
    const bool removed = file->earlier_result && unlink(file->path) == 0;

    if (++count[removed] > MAX_NAMED) continue;
    if (removed) Say("Removed    %s, a result of an earlier run\n", file->path);
    else Say("Left       %s, which is not from this run\n", file->path);
  }
  for (int removed = 0; removed < 2; removed++)
    if (count[removed] > MAX_NAMED)
      Say("%-10s %d more such files\n", removed ? "Removed" : "Left", count[removed] - MAX_NAMED);
}
