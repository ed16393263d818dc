/* Where this process's time has gone, and what it has moved. */
#ifndef COFEM_ACCOUNTS_H
#define COFEM_ACCOUNTS_H

#include <cofem.h>

/* Running totals, like PETSc's own. A solve takes the difference. */
typedef struct {
  double device, bus, network; /* seconds */
  double bus_bytes, network_bytes, messages, exchanges;
  double refused_pins; /* shared buffers that are staged through pinned memory, since they could not be pinned */
} Accounts;

extern Accounts accounts;

/* Books the time since `start`, from MPI_Wtime, for the network. */
void AccountWait(double start);
/* Books that time and one exchange, at the end of an operation on `sf`, with its messages of `bytes` per leaf. */
void AccountExchange(double start, PetscSF sf, size_t bytes);
/* Books that time and one exchange, at the end of a reduction over `comm`. */
void AccountReduction(double start, MPI_Comm comm);
/* Books the messages of a scatter that PETSc has run so many times. Their time is not known, and counts as the host's.
 */
void AccountScatter(VecScatter scatter, int times);

/* Collective. Sums what has been booked since the totals were `before`, at the time `start`. Times are means over the
 * ranks that are `counted`. Refused pins are added to those that `sum` has. */
PetscErrorCode AccountsSum(MPI_Comm comm, const Accounts *before, double start, bool counted, CofemAccounts *sum);
/* Adds times, traffic and refused pins. */
void AccountsAdd(const CofemAccounts *more, CofemAccounts *sum);
/* As AccountsSum, for a set-up, which is added to info->setup. If a solve has come between two set-ups, as `*solved`
 * says, the sum starts from zero. It clears `*solved`. */
PetscErrorCode AccountsAddSetUp(MPI_Comm comm, const Accounts *before, double start, bool counted, bool *solved,
                                CofemSolverInfo *info);

#endif
