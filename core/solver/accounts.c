#include "solver/accounts.h"

#include <petsc/private/sfimpl.h>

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

/* The "distinguished" ranks come first, and are this one alone. */
void AccountExchange(double start, PetscSF sf, size_t bytes)
{
  AccountReduction(start, PetscObjectComm((PetscObject)sf));
  accounts.messages += (double)(sf->nranks - sf->ndranks);
  accounts.network_bytes += (double)bytes * (double)(sf->roffset[sf->nranks] - sf->roffset[sf->ndranks]);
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
            .exchanges = counted * (now->exchanges - before->exchanges)}};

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
  PetscFunctionReturn(PETSC_SUCCESS);
}
