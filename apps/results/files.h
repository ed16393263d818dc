/* A run's result files. They are written under temporary names and renamed when all are complete, so that a failed
 * run leaves earlier results as they were. A long run can keep its files under names that say that they are incomplete.
 * A process has one such set. */
#ifndef APPS_FILES_H
#define APPS_FILES_H

#include "model/model.h"

typedef struct ResultFile {
  const char        *path, *temporary;
  const char        *incomplete; /* the name that ResultFileKeep gives it, which is then the temporary one */
  bool               repeated;   /* by ResultFileAddRepeated */
  struct ResultFile *next;
} ResultFile;

#define STEP_PREFIX ".step"      /* of the extensions of the files that the .pvd lists */
#define INCOMPLETE ".incomplete" /* after the stem of a kept file */

typedef struct {
  const char *folder;    /* with a slash at its end */
  const char *stem;      /* the model's name without its extension */
  const char *step_stem; /* that name as XML can hold it, for the files that the .pvd lists */
} ResultNames;

/* These two are local. */
PetscErrorCode ResultNamesCreate(Pool *pool, const Model *model, const char *folder, ResultNames *names);
bool           FileIsInput(const Model *model, const char *path);

/* Adds FOLDER/STEM + `extension` to the set. Creates the folder, and refuses it if the file cannot be put there. */
PetscErrorCode ResultFileAdd(Pool *pool, const Model *model, const char *folder, const char *extension,
                             const ResultFile **result);
/* The same for one of any number of files that are added as the run goes on. They are renamed first. */
PetscErrorCode ResultFileAddFrame(Pool *pool, const Model *model, const char *folder, const char *extension,
                                  const ResultFile **result);
/* The same for a file that is not renamed with the others, but any number of times by ResultFileCommitNow. */
PetscErrorCode ResultFileAddRepeated(Pool *pool, const Model *model, const char *folder, const char *extension,
                                     const ResultFile **result);
PetscErrorCode ResultFileCommitNow(const ResultFile *file);
/* Moves a file that has been written, and may still be open, to its incomplete name. It is then never discarded. */
PetscErrorCode ResultFileKeep(const ResultFile *file);
/* On rank 0, whether a file of the set has been written that will get this name. `stem` is the name's start. Local. */
bool ResultFileIsPending(const char *folder, const char *stem, const char *extension);
/* Renames the files in the order in which they were added. */
PetscErrorCode ResultFilesCommit(void);
/* Removes the temporary files and empties the set. Local. */
void ResultFilesDiscard(void);
/* From now on an interrupt discards the files, and a limit on file size fails a write as a full disk does. Local. */
void ResultFilesHandleSignals(void);
/* While they are deferred, interrupts and SIGUSR1 only make ResultFilesInterrupted true, so that the run can save its
 * state. A second Ctrl-C is not deferred. Local. */
void ResultFilesDeferInterrupts(bool deferred);
bool ResultFilesInterrupted(void);
/* Whether any rank has been interrupted. */
PetscErrorCode ResultFilesShareInterrupt(bool *any);

#endif
