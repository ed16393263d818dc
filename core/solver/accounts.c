#include "solver/accounts.h"

#include "base/compat.h"

Accounts accounts;

void AccountWait(double start)
{
  accounts.network += MPI_Wtime() - start;
}

void AccountReduction(double start, MPI_Comm comm)
{
  PetscMPIInt ranks;

  (void)MPI_Comm_size(comm, &ranks);
  if (ranks == 1) return;
  AccountWait(start);
  accounts.exchanges++;
}

/* What a rank sends to itself is no message. */
static void CountMessages(PetscSF sf, size_t bytes, int times)
{
  SFRankCount        peers = 0;
  const PetscMPIInt *peer;
  const PetscInt    *start;
  PetscMPIInt        rank;

  (void)MPI_Comm_rank(PetscObjectComm((PetscObject)sf), &rank);
  (void)PetscSFGetRootRanks(sf, &peers, &peer, &start, NULL, NULL);
  for (int p = 0; p < peers; p++) {
    if (peer[p] == rank) continue;
    accounts.messages += times;
    accounts.network_bytes += times * (double)bytes * (double)(start[p + 1] - start[p]);
  }
}

void AccountExchange(double start, PetscSF sf, size_t bytes)
{
  AccountReduction(start, PetscObjectComm((PetscObject)sf));
  CountMessages(sf, bytes, 1);
}

void AccountScatter(VecScatter scatter, int times)
{
  PetscMPIInt ranks;

  (void)MPI_Comm_size(PetscObjectComm((PetscObject)scatter), &ranks);
  if (ranks > 1) accounts.exchanges += times;
  CountMessages(scatter, sizeof(PetscScalar), times);
}

PetscErrorCode AccountsSum(MPI_Comm comm, const Accounts *before, double start, bool counted, CofemAccounts *sum)
{
  const Accounts *now = &accounts;
  struct {
    double   ranks, seconds;
    Accounts booked;
  } all = {counted,
           counted * (MPI_Wtime() - start),
           {.device = counted * (now->device - before->device),
            .bus = counted * (now->bus - before->bus),
            .network = counted * (now->network - before->network),
            .bus_bytes = now->bus_bytes - before->bus_bytes,
            .network_bytes = now->network_bytes - before->network_bytes,
            .messages = now->messages - before->messages,
            .exchanges = counted * (now->exchanges - before->exchanges),
            .refused_pins = now->refused_pins - before->refused_pins}};

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &all, sizeof all / sizeof(double), MPI_DOUBLE, MPI_SUM, comm));
  sum->device_seconds = all.booked.device / all.ranks;
  sum->bus_seconds = all.booked.bus / all.ranks;
  sum->network_seconds = all.booked.network / all.ranks;
  sum->host_seconds = all.seconds / all.ranks - sum->device_seconds - sum->bus_seconds - sum->network_seconds;
  sum->bus_bytes = (int64_t)all.booked.bus_bytes;
  sum->network_bytes = (int64_t)all.booked.network_bytes;
  sum->messages = (int64_t)all.booked.messages;
  sum->exchanges = (int64_t)(all.booked.exchanges / all.ranks);
  sum->refused_pins += (int)all.booked.refused_pins;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void AccountsAdd(const CofemAccounts *more, CofemAccounts *sum)
{
  sum->host_seconds += more->host_seconds;
  sum->device_seconds += more->device_seconds;
  sum->bus_seconds += more->bus_seconds;
  sum->network_seconds += more->network_seconds;
  sum->bus_bytes += more->bus_bytes;
  sum->network_bytes += more->network_bytes;
  sum->messages += more->messages;
  sum->exchanges += more->exchanges;
  sum->refused_pins += more->refused_pins;
}

PetscErrorCode AccountsAddSetUp(MPI_Comm comm, const Accounts *before, double start, bool counted, bool *solved,
                                CofemSolverInfo *info)
{
  CofemAccounts more = {0}, *sum = &info->setup;

  PetscFunctionBegin;
  PetscCall(AccountsSum(comm, before, start, counted, &more));
  if (*solved) *sum = (CofemAccounts){0};
  *solved = false;
  AccountsAdd(&more, sum);
  info->accounts.refused_pins += more.refused_pins;
  PetscFunctionReturn(PETSC_SUCCESS);
}
