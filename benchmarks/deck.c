static const char help[] = "Reads the deck -deck FILE as the command does, up to the mesh that is ready to partition.\n"
                           "Prints the unknowns, wall seconds, CPU seconds, and bytes of peak memory that it added.\n";

#include "deck/deck.h"
#include "model/deck_output.h"

#include <time.h>

/* getrusage would count the peak of the process that started this one. */
static double PeakBytes(void)
{
  FILE  *status = fopen("/proc/self/status", "r");
  char   line[256];
  double bytes = NAN;

  while (status && fgets(line, sizeof line, status))
    if (strncmp(line, "VmHWM:", 6) == 0) bytes = 1024 * strtod(line + 6, NULL);
  if (status) (void)fclose(status);
  return bytes;
}

int main(int argc, char **argv)
{
  char  path[PETSC_MAX_PATH_LEN] = "";
  Pool  pool = {0};
  Model model = {0};

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-deck", path, sizeof path, NULL));
  const double  bytes = PeakBytes(), start = MPI_Wtime();
  const clock_t ticks = clock();
  PetscCall(DeckRead(&pool, path, &model));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%" PRId64 " %.4f %.4f %.0f\n", 3 * (int64_t)model.output->mesh.nodes,
                        MPI_Wtime() - start, (double)(clock() - ticks) / CLOCKS_PER_SEC, PeakBytes() - bytes));
  PetscCall(CofemMeshDestroy(&model.mesh));
  PetscCall(PoolRelease(&pool));
  PetscCall(PetscFinalize());
  return 0;
}
