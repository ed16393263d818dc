/* A file that a case file names, read whole. These functions are local. */
#ifndef APPS_INPUT_FILE_H
#define APPS_INPUT_FILE_H

#include "base/pool.h"

typedef struct {
  char  *bytes; /* a zero follows them */
  size_t size;
} InputFile;

/* The path of a file that `name` gives relative to the folder of the file `beside`. */
PetscErrorCode InputFilePath(Pool *pool, const char *beside, const char *name, const char **path);
/* These return NULL, or why they failed. */
const char *InputFileRead(Pool *pool, const char *path, size_t limit, InputFile *file);
/* Drops a byte order mark, and turns UTF-16 into UTF-8. */
const char *InputFileDecode(Pool *pool, InputFile *file);

#endif
