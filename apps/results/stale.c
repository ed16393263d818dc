#include "results/stale.h"

#include "base/world.h"
#include "results/files.h"

#include <dirent.h>
#include <jansson.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
  Pool        *pool;
  const Model *model;
  ResultNames  names;
  long         earlier_steps; /* that have field files by the earlier summary; 0 without one */
  long         steps;         /* that have field files in this run */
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
    search->earlier_steps = (long)json_array_size(json_object_get(summary, "steps"));
  search->listed = json_incref(json_object_get(json_array_get(json_object_get(summary, "steps"), 0), "files"));
  json_decref(summary);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsLater(struct timespec a, struct timespec b)
{
  return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* A run writes its summary last, so a later file is someone else's. */
static PetscErrorCode Consider(Search *search, const char *stem, const char *extension, bool accounted_for)
{
  const char *path;
  struct stat status;
  StaleFile  *file;

  PetscFunctionBegin;
  PetscCall(PoolPrint(search->pool, &path, "%s%s%s", search->names.folder, stem, extension));
  if (!IsFile(path, &status) || FileIsInput(search->model, path)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolArray(search->pool, 1, &file));
  *file = (StaleFile){path, accounted_for && !IsLater(status.st_mtim, search->summary.st_mtim), search->first};
  search->first = file;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The number in a name like STEM.step2.vtu, or 0. */
static long StepOfName(const char *stem, const char *name)
{
  const size_t length = strlen(stem), digits = length + strlen(STEP_PREFIX);
  char        *end;

  if (strncmp(name, stem, length) != 0 || strncmp(name + length, STEP_PREFIX, strlen(STEP_PREFIX)) != 0) return 0;
  if (name[digits] < '1' || name[digits] > '9') return 0;
  const long step = strtol(name + digits, &end, 10);

  return strcmp(end, ".vtu") == 0 ? step : 0;
}

/* A file like STEM.step2.vtu that has a summary of its own is the result of a model named like STEM.step2.yaml. */
static PetscErrorCode ConsiderStep(Search *search, const char *name)
{
  const long  step = StepOfName(search->names.step_stem, name), steps = search->steps;
  const char *summary;

  PetscFunctionBegin;
  if (!step || (steps > 1 && step <= steps)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(
      PoolPrint(search->pool, &summary, "%s%.*s.json", search->names.folder, (int)(strrchr(name, '.') - name), name));
  if (access(summary, F_OK) != 0)
    PetscCall(Consider(search, name, "", search->earlier_steps > 1 && step <= search->earlier_steps));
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
  const char *path;

  PetscFunctionBegin;
  for (size_t k = 0; k < json_array_size(search->listed); k++) {
    const char *extension = json_string_value(json_array_get(search->listed, k));

    if (!extension || extension[0] != '.' || strchr(extension, '/') || strcmp(extension, ".vtu") == 0) continue;
    PetscCall(PoolPrint(search->pool, &path, "%s%s%s", search->names.folder, search->names.stem, extension));
    if (!ResultFilesHave(path)) PetscCall(Consider(search, search->names.stem, extension, true));
  }
  json_decref(search->listed);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StaleFilesFind(Pool *pool, const Model *model, const char *folder, StaleFile **first)
{
  Search search = {.pool = pool, .model = model, .steps = model->omit_field_files ? 0 : model->steps};

  PetscFunctionBegin;
  *first = NULL;
  if (WorldRank() != 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ResultNamesCreate(pool, model, folder, &search.names));
  PetscCall(ReadSummary(&search));
  PetscCall(ConsiderListed(&search));
  /* An .frd and a .dat file may be CalculiX's own, so they stay.
   * A .dat file without a .frd may be anything. */
  if (!ModelIsDeck(model) || !search.steps) PetscCall(Consider(&search, search.names.stem, ".frd", false));
  if (search.first && !ModelIsDeck(model)) PetscCall(Consider(&search, search.names.stem, ".dat", false));
  PetscCall(ConsiderSteps(&search));
  if (search.steps != 1) PetscCall(Consider(&search, search.names.stem, ".vtu", search.earlier_steps == 1));
  if (search.steps <= 1) PetscCall(Consider(&search, search.names.stem, ".pvd", search.earlier_steps > 1));
  *first = search.first;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void StaleFilesRemove(const StaleFile *first)
{
  for (const StaleFile *file = first; file; file = file->next) {
    if (file->earlier_result && unlink(file->path) == 0) Say("Removed    %s, a result of an earlier run\n", file->path);
    else Say("Left       %s, which is not from this run\n", file->path);
  }
}
