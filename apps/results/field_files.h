/* The .vtu file of each result and, if there are several, the .pvd file that lists them. */
#ifndef APPS_FIELD_FILES_H
#define APPS_FIELD_FILES_H

#include "results/files.h"
#include "results/result.h"

#define FRAME_PREFIX ".frame" /* after a step's number, and before that of a time's result */
#define MODE_PREFIX ".mode"

typedef struct Listed {
  const ResultFile *file;
  double            time;
  struct Listed    *next;
} Listed;

typedef struct {
  Pool              *pool;
  const Model       *model;
  const char        *folder;
  const ResultFile **step;  /* [model->steps] of a static solution, or NULL */
  const ResultFile  *whole; /* the file to open: the .pvd, or the only .vtu; NULL if the model omits its field files */
  Listed            *first, *last; /* that have been written */
} FieldFiles;

static inline bool ModelHasFileList(const Model *model)
{
  return !model->omit_field_files && (model->steps > 1 || ModelHasFrames(model));
}

PetscErrorCode FieldFilesAdd(Pool *pool, const Model *model, const char *folder, FieldFiles *files);
PetscErrorCode FieldFilesWrite(FieldFiles *files, const Result *result);
/* Writes the list of the files so far, if the model has one: by their incomplete names, unless `list` is `whole`. */
PetscErrorCode FieldFilesWriteList(const FieldFiles *files, const ResultFile *list);

#endif
