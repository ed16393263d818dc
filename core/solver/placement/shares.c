#include "solver/placement/shares.h"

#include "solver/device/start.h"

/* Reads this rank's entry of -cofem_weights, a list that repeats. The weight is 0 if the option is not given. */
static PetscErrorCode ReadWeight(MPI_Comm comm, double *weight)
{
  PetscMPIInt rank, ranks;
  PetscBool   given;
  double     *list;
  char        message[256] = "";

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  PetscInt count = ranks + 1;
  PetscCall(PetscCalloc1(count, &list));
  PetscOptionsBegin(comm, NULL, "cofem partition", NULL);
  PetscCall(PetscOptionsRealArray("-cofem_weights", "The ranks' shares of a mesh, as a list that repeats", NULL, list,
                                  &count, &given));
  PetscOptionsEnd();
  PetscCall(PetscOptionsHasName(NULL, NULL, "-cofem_weights", &given)); /* true even if the option has no value */
  if (given && (count == 0 || ranks % count != 0))
    PetscCall(PetscSNPrintf(message, sizeof message,
                            "-cofem_weights needs a number for each of the %d ranks, or fewer that divide them evenly, "
                            "with commas between",
                            ranks));
  for (PetscInt k = 0; given && k < count; k++)
    if (!(list[k] >= 1e-6 && list[k] <= 1e6))
      PetscCall(PetscSNPrintf(message, sizeof message, "-cofem_weights must be from 1e-6 to 1e6, not %g", list[k]));
  *weight = given && count > 0 ? list[rank % count] : 0;
  PetscCall(PetscFree(list));
  PetscCall(CofemErrorShare(comm, PETSC_ERR_USER_INPUT, message));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether any two ranks differ in their kind of device, or in how many share it. */
static PetscErrorCode AreUnlike(const Team *team, bool *unlike)
{
  char own[320] = "", first[sizeof own];
  int  members;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(team->members, &members));
  PetscCall(PetscSNPrintf(own, sizeof own, "%s, %s, %d", team->backend->name, team->info.name, members));
  PetscCall(PetscArraycpy(first, own, sizeof own));
  PetscCallMPI(MPI_Bcast(first, sizeof first, MPI_CHAR, 0, team->comm));
  *unlike = strcmp(own, first) != 0;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, unlike, 1, MPI_C_BOOL, MPI_LOR, team->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The ranks of a compute node measure at the same time, as they will compute, and take the mean. */
static PetscErrorCode MeasureHost(MPI_Comm comm, double *seconds)
{
  MPI_Comm node;
  int      ranks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Comm_size(node, &ranks));
  PetscCall(ThroughputMeasure(CpuBackend(), 0, seconds));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, seconds, 1, MPI_DOUBLE, MPI_SUM, node));
  PetscCallMPI(MPI_Comm_free(&node));
  *seconds /= ranks;
  PetscCall(
      CofemErrorShare(comm, PETSC_ERR_MEM, *seconds > 0 ? NULL : "no memory is left to measure the host's speed"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An unknown costs its rank the cycles, on a device that also serves the other members. It also costs the set-up and
 * the outer loop, which stay on the host, and take about as long as the cycles would there. */
static PetscErrorCode MeasureWeight(const Team *team, double *weight)
{
  double host, device = 0;
  int    members;

  PetscFunctionBegin;
  PetscCall(MeasureHost(team->comm, &host));
  if (TeamOwns(team) && TeamHasGpu(team)) PetscCall(ThroughputMeasure(team->backend, team->device, &device));
  PetscCallMPI(MPI_Bcast(&device, 1, MPI_DOUBLE, 0, team->members));
  PetscCallMPI(MPI_Comm_size(team->members, &members));
  *weight = 1 / (host + members * (device > 0 ? device : host));
  PetscCall(PetscInfo(NULL, "a row takes the host %.3g s and the device %.3g s\n", host, device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Measures this rank's weight, and sets `unlike`, if the ranks' devices differ and no weights are given. */
static PetscErrorCode WeighDevices(MPI_Comm comm, bool given, bool *unlike, double *weight)
{
  Team team;

  PetscFunctionBegin;
  PetscCall(TeamCreate(comm, &team));
  if (team.any_gpu && !given) PetscCall(AreUnlike(&team, unlike));
  if (*unlike) PetscCall(MeasureWeight(&team, weight));
  PetscCall(TeamDestroy(&team));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SharesFind(MPI_Comm comm, double **share)
{
  PetscMPIInt ranks;
  double      weight, sum = 0;
  bool        given, pending, unlike = false;

  PetscFunctionBegin;
  *share = NULL;
  PetscCall(ReadWeight(comm, &weight));
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  PetscCallMPI(MPI_Allreduce(&(bool){weight > 0}, &given, 1, MPI_C_BOOL, MPI_LOR, comm));
  if (weight == 0) weight = 1;
  PetscCall(StartIsPendingOnOneDevice(comm, &pending)); /* then partitioning need not wait for the driver */
  if (!pending) PetscCall(WeighDevices(comm, given, &unlike, &weight));
  if (ranks == 1 || !(given || unlike)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(ranks, share));
  PetscCallMPI(MPI_Allgather(&weight, 1, MPI_DOUBLE, *share, 1, MPI_DOUBLE, comm));
  for (int r = 0; r < ranks; r++) sum += (*share)[r];
  for (int r = 0; r < ranks; r++) (*share)[r] /= sum;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DeviceWeightFind(const Team *team, double *weight)
{
  bool   given, unlike = false;
  double seconds = 1;

  PetscFunctionBegin;
  PetscCall(ReadWeight(team->comm, weight));
  PetscCallMPI(MPI_Allreduce(&(bool){*weight > 0}, &given, 1, MPI_C_BOOL, MPI_LOR, team->comm));
  if (*weight == 0) *weight = 1;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, weight, 1, MPI_DOUBLE, MPI_SUM, team->members));
  if (team->any_gpu && !given) PetscCall(AreUnlike(team, &unlike));
  if (unlike) PetscCall(MeasureHost(team->comm, &seconds));
  if (unlike && TeamOwns(team) && TeamHasGpu(team)) PetscCall(ThroughputMeasure(team->backend, team->device, &seconds));
  PetscCall(CofemErrorShare(team->comm, PETSC_ERR_GPU, seconds > 0 ? NULL : "a GPU's speed cannot be measured"));
  *weight = !TeamOwns(team) ? 0 : given ? *weight : 1 / seconds;
  PetscFunctionReturn(PETSC_SUCCESS);
}
