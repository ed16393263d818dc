#include "base/count.h"

PetscErrorCode CountCheck(MPI_Comm comm, int64_t count, int64_t most, const char *things, const char *advice)
{
  char message[512] = "";

  PetscFunctionBegin;
  if (count > most)
    PetscCall(PetscSNPrintf(message, sizeof message, "too many %s: at least %lld, where the limit is %lld; %s", things,
                            (long long)count, (long long)most, advice));
  PetscCall(CofemErrorShare(comm, PETSC_ERR_USER_INPUT, message));
  PetscFunctionReturn(PETSC_SUCCESS);
}
