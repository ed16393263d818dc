/* The command line. It is parsed before MPI and PETSc start, so that PETSc sees only its own options. */
#ifndef APPS_ARGUMENTS_H
#define APPS_ARGUMENTS_H

#include <cofem.h>

typedef enum { COMMAND_NONE, COMMAND_SOLVE, COMMAND_RENDER, COMMAND_DEVICES, COMMAND_HELP, COMMAND_VERSION } Command;
typedef enum {
  OPTION_OUTPUT,
  OPTION_FIELDS,
  OPTION_BACKEND,
  OPTION_METHOD,
  OPTION_REFINE,
  OPTION_RTOL,
  OPTION_RESUME,
  OPTIONS
} Option;

typedef struct {
  Command     command;
  bool        as_calculix; /* the command `ccx`, which is the solve that cofem-ccx starts */
  const char *model;
  const char *option[OPTIONS]; /* NULL where not given */
  int         petsc_count;     /* for PetscInitialize: the program's name, then PETSc's options */
  char      **petsc_words;
  char        fault[1024]; /* empty if the call is right */
} Arguments;

extern const char usage[];

/* Reuses `words` for `petsc_words`. After a fault there are no options for PETSc. The words of `render` are left
 * as they are, for its script to read. */
void ArgumentsParse(int count, char **words, Arguments *arguments);
/* Call it between MPI_Init and PetscInitialize. It sets the fault if the ranks' arguments differ where they must not.
 */
void ArgumentsCompareRanks(Arguments *arguments);
/* Refuses a wrong call, and sets the PETSc options that ours stand for. */
PetscErrorCode ArgumentsApply(const Arguments *arguments);

#endif
