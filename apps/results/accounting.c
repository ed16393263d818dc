#include "results/accounting.h"

#include <sys/resource.h>

/* The solvers' back ends differ only where `auto` has left a GPU for the CPU, or where one is direct. */
static void AddBackend(Accounting *accounting, const char *backend)
{
  char *all = accounting->backend, gpu[sizeof accounting->backend];

  if (strstr(all, backend)) return;
  snprintf(gpu, sizeof gpu, "%s", strcmp(backend, "cpu") == 0 ? all : backend);
  snprintf(all, sizeof gpu, "%s%.250s", all[0] && !strchr(gpu, '+') ? "cpu+" : "", gpu[0] ? gpu : backend);
}

static void AddAccounts(const CofemAccounts *one, CofemAccounts *sum)
{
  sum->host_seconds += one->host_seconds;
  sum->device_seconds += one->device_seconds;
  sum->bus_seconds += one->bus_seconds;
  sum->network_seconds += one->network_seconds;
  sum->bus_bytes += one->bus_bytes;
  sum->network_bytes += one->network_bytes;
  sum->messages += one->messages;
  sum->exchanges += one->exchanges;
  sum->device_memory = PetscMax(sum->device_memory, one->device_memory);
  sum->devices = PetscMax(sum->devices, one->devices);
  sum->cycles = PetscMax(sum->cycles, one->cycles);
  sum->refused_pins = PetscMax(sum->refused_pins, one->refused_pins);
}

void AccountingAdd(Accounting *accounting, const CofemSolverInfo *solve)
{
  AddBackend(accounting, solve->backend);
  AddAccounts(&solve->accounts, &accounting->solves);
  AddAccounts(&solve->setup, &accounting->setups);
}

PetscErrorCode AccountingMeasureMemory(Accounting *accounting)
{
  struct rusage usage;

  PetscFunctionBegin;
  (void)getrusage(RUSAGE_SELF, &usage);
  const double peak = 1024 * (double)usage.ru_maxrss;
  PetscCallMPI(MPI_Allreduce(&peak, &accounting->host_memory, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscCallMPI(MPI_Allreduce(&peak, &accounting->largest_rank, 1, MPI_DOUBLE, MPI_MAX, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

double AccountsSeconds(const CofemAccounts *accounts)
{
  return accounts->host_seconds + accounts->device_seconds + accounts->bus_seconds + accounts->network_seconds;
}

double AccountingFraction(const Accounting *accounting)
{
  const CofemAccounts *s = &accounting->solves;
  const double         all = AccountsSeconds(s);

  return all > 0 ? s->device_seconds / all : 0;
}
