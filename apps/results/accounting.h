/* What the solves of a run and their set-ups took: time by where it was spent, traffic and memory. */
#ifndef APPS_ACCOUNTING_H
#define APPS_ACCOUNTING_H

#include <cofem.h>

typedef struct {
  char          backend[256];              /* all back ends that the solves have used */
  CofemAccounts solves;                    /* sums, but the largest devices, cycles, device memory and refused pins */
  CofemAccounts setups;                    /* sums */
  double        host_memory, largest_rank; /* peak bytes, from AccountingMeasureMemory */
} Accounting;

void           AccountingAdd(Accounting *accounting, const CofemSolverInfo *solve);
PetscErrorCode AccountingMeasureMemory(Accounting *accounting);
/* The share of the solves' time that was spent in the back end. */
double AccountingFraction(const Accounting *accounting);
double AccountsSeconds(const CofemAccounts *accounts);

#endif
