/* A library to preload. Of PETSc's allocations of 4 KiB or more, the one numbered $FAILING_MALLOC fails. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef int Allocator(void **memory, size_t alignment, size_t size);

Allocator Allocate __asm__("posix_memalign");

int Allocate(void **memory, size_t alignment, size_t size)
{
  static long count;
  const char *failing = size >= 4096 ? getenv("FAILING_MALLOC") : NULL;
  Dl_info     caller;

  if (failing && dladdr(__builtin_return_address(0), &caller) && caller.dli_sname &&
      !strcmp(caller.dli_sname, "PetscMallocAlign") && ++count == strtol(failing, NULL, 10))
    return ENOMEM;
  return ((Allocator *)dlsym(RTLD_NEXT, "posix_memalign"))(memory, alignment, size);
}
