/* Holds a back end to the promises of backend.h, in every precision, against plain fp64 loops. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "suite.h"

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77 };

static const struct {
  const char *name;
  void (*check)(Suite *suite);
} groups[] = {{"memory", CheckMemory},   {"streams", CheckStreams},   {"recordings", CheckRecordings},
              {"vectors", CheckVectors}, {"matrices", CheckMatrices}, {"elements", CheckElements},
              {"dense", CheckDense},     {"blas", CheckBlas},         {"setup", CheckSetUp},
              {"lattice", CheckLattice}};

static const Backend *Load(const char *path)
{
  if (strcmp(path, "cpu") == 0) {
    /* Fresh memory gets the complement of this value's low byte, so a real that was never written is NaN. */
    (void)mallopt(M_PERTURB, 0x100);
    return CpuBackend();
  }

  /* Never closed: the CUDA runtime keeps threads and exit handlers. */
  void         *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  BackendEntry *entry = module ? (BackendEntry *)dlsym(module, BACKEND_ENTRY) : NULL;

  if (entry) return entry();
  fprintf(stderr, "conformance: %s\n", dlerror());
  return NULL;
}

/* One bit per group, or 0 if an argument is not understood. */
static unsigned ReadOptions(int count, char **arguments)
{
  unsigned chosen = 0;

  for (int i = 0; i < count; i++) {
    size_t g = 0;

    while (g < LENGTH(groups) && strcmp(arguments[i], groups[g].name) != 0) g++;
    if (g < LENGTH(groups)) chosen |= 1u << g;
    else if (strcmp(arguments[i], "--stop") == 0) StopAtFirstFailure();
    else return 0;
  }
  return chosen ? chosen : ~0u;
}

static void RunGroups(const Backend *backend, unsigned chosen)
{
  for (size_t g = 0; g < LENGTH(groups); g++)
    for (Precision precision = PRECISION_SINGLE; precision <= PRECISION_DOUBLE; precision++) {
      const bool fp64_only = groups[g].check == CheckSetUp || groups[g].check == CheckBlas;
      Suite      suite;

      if (fp64_only && precision != PRECISION_DOUBLE) continue;
      if (!(chosen >> g & 1) || !OpenSuite(&suite, backend, precision)) continue;
      groups[g].check(&suite);
      NameCase(&suite, "closing");
      CloseSuite(&suite);
    }
}

int main(int argc, char **argv)
{
  const unsigned chosen = argc > 2 ? ReadOptions(argc - 2, argv + 2) : ~0u;
  if (!chosen) {
    fprintf(stderr, "usage: conformance [cpu|MODULE] [--stop] "
                    "[memory|streams|recordings|vectors|matrices|elements|dense|blas|setup|lattice]...\n");
    return EXIT_USAGE;
  }

  const Backend *backend = Load(argc > 1 ? argv[1] : "cpu");
  if (!backend) return EXIT_USAGE;
  if (backend->version != BACKEND_VERSION) {
    fprintf(stderr, "conformance: the back end has version %d, not %d\n", backend->version, BACKEND_VERSION);
    return EXIT_FAILURE;
  }

  int         devices = -1;
  const char *reason = backend->device->count(&devices);
  if (devices < 0 || (devices == 0) != (reason != NULL)) {
    fprintf(stderr, "conformance: count must give either devices, or zero and a reason\n");
    return EXIT_FAILURE;
  }
  if (reason) {
    printf("%s: skipped: %s\n", backend->name, reason);
    return EXIT_SKIPPED;
  }
  RunGroups(backend, chosen);
  return ReportVerdict(backend->name);
}
