/* How the command ends after an error: one message, no trace, and no rank left waiting. */
#ifndef APPS_FAILURE_H
#define APPS_FAILURE_H

#include <cofem.h>

/* Call between MPI_Init and PetscInitialize. */
void FailureInstall(void);
/* From now on a message names this step, counted from 1; or none, for 0. */
void FailureSetStep(int step);
/* A refusal then has the exit status by which cofem-ccx hands the deck to CalculiX. */
void FailureSetUnsupported(bool unsupported);
/* Whether all ranks are known to have this error, so that they can clean up together. */
bool FailureIsShared(PetscErrorCode code);
/* Prints the error once and returns the exit status. If some ranks have not failed, it aborts the job instead. */
int FailureReport(PetscErrorCode code);

#endif
