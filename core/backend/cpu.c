/* The CPU back end's table: the choice of kernels, and memory. */
#include "backend/cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef struct {
  const char       *name;
  const CpuKernels *kernels[3]; /* by Precision */
} InstructionSet;

extern const CpuKernels cpu_baseline_single, cpu_baseline_mixed, cpu_baseline_double;
extern const CpuKernels cpu_avx2_single, cpu_avx2_mixed, cpu_avx2_double;
extern const CpuKernels cpu_avx512_single, cpu_avx512_mixed, cpu_avx512_double;

/* A processor that has one of these has the earlier ones too. */
static const InstructionSet instruction_sets[] = {
    {"baseline", {&cpu_baseline_single, &cpu_baseline_mixed, &cpu_baseline_double}},
#ifdef __x86_64__
    {"avx2", {&cpu_avx2_single, &cpu_avx2_mixed, &cpu_avx2_double}},
    {"avx512", {&cpu_avx512_single, &cpu_avx512_mixed, &cpu_avx512_double}},
#endif
};

static int SupportedSets(void)
{
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") ? 3 : 2;
#endif
  return 1;
}

/* The widest instruction set, or the one that COFEM_CPU_KERNELS names; NULL if this processor lacks the named one. */
static const InstructionSet *ChooseSet(void)
{
  const char *name = getenv("COFEM_CPU_KERNELS");

  for (int k = SupportedSets() - 1; k >= 0; k--)
    if (!name || !name[0] || !strcmp(name, instruction_sets[k].name)) return &instruction_sets[k];
  return NULL;
}

static const char no_set[] = "COFEM_CPU_KERNELS must be baseline, avx2 or avx512, and one that this processor has";

static const char *Count(int *devices)
{
  *devices = ChooseSet() ? 1 : 0;
  return *devices ? NULL : no_set;
}

static const char *Describe(int index, DeviceInfo *info)
{
  const InstructionSet *set = ChooseSet();

  if (!set) return no_set;
  if (index != 0) return "there is no such device";
  memset(info, 0, sizeof *info);
  (void)snprintf(info->name, sizeof info->name, "CPU with %s kernels", set->name);
  return NULL;
}

static const char *Open(int index, Device **device)
{
  const InstructionSet *set = ChooseSet();

  if (!set) return no_set;
  if (index != 0) return "there is no such device";
  *device = calloc(1, sizeof **device);
  if (!*device) return DEVICE_OUT_OF_MEMORY;
  (*device)->kernels = set->kernels;
  return NULL;
}

struct CpuBlock {
  struct CpuBlock *next;
  _Alignas(64) char data[];
};

static const char *AllocateBlock(struct CpuBlock **list, size_t bytes, void **memory)
{
  const size_t     huge_page = (size_t)2 << 20, total = sizeof(struct CpuBlock) + bytes + CPU_PADDING;
  struct CpuBlock *block;

  if (total < bytes || posix_memalign((void **)&block, total < huge_page ? 64 : huge_page, total))
    return DEVICE_OUT_OF_MEMORY;
#ifdef MADV_HUGEPAGE
  /* Gathers from a large vector miss the TLB otherwise. It is only advice, so a refusal is no error. */
  if (total >= huge_page) (void)madvise(block, total / huge_page * huge_page, MADV_HUGEPAGE);
#endif
  memset(block->data + bytes, 0, CPU_PADDING);
  block->next = *list;
  *list = block;
  *memory = block->data;
  return NULL;
}

static void FreeBlocks(struct CpuBlock *list)
{
  for (struct CpuBlock *next; list; list = next) {
    next = list->next;
    free(list);
  }
}

void CpuReturnPages(void *memory, size_t bytes)
{
  const size_t page = (size_t)2 << 20, skipped = -(uintptr_t)memory % page;

  if (bytes >= skipped + page) (void)madvise((char *)memory + skipped, (bytes - skipped) / page * page, MADV_DONTNEED);
}

const char *CpuAllocateUnwritten(Operator *op, size_t bytes, void **memory)
{
  return AllocateBlock(&op->memory, bytes, memory);
}

const char *CpuAllocate(Operator *op, size_t bytes, void **memory)
{
  TRY(AllocateBlock(&op->memory, bytes, memory));
  memset(*memory, 0, bytes);
  return NULL;
}

/* The memory is zeroed: kernels read a little beyond what they use and multiply it by zero, so it must hold no NaN. */
static const char *Allocate(Device *device, size_t bytes, void **memory)
{
  TRY(AllocateBlock(&device->memory, bytes, memory));
  memset(*memory, 0, bytes);
  return NULL;
}

static const char *Destroy(Device *device, Operator *op)
{
  Operator **link = &device->operators;

  while (*link && *link != op) link = &(*link)->next;
  if (!*link) return "the operator to destroy is not this device's";
  *link = op->next;
  FreeBlocks(op->memory);
  free(op);
  return NULL;
}

static const char *Release(Device *device, void *memory)
{
  for (struct CpuBlock **link = &device->memory; *link; link = &(*link)->next) {
    struct CpuBlock *block = *link;
    if (block->data != memory) continue;
    *link = block->next;
    free(block);
    return NULL;
  }
  return "the memory to release is not this device's";
}

static const char *Close(Device *device)
{
  while (device->operators) (void)Destroy(device, device->operators);
  FreeBlocks(device->memory);
  free(device);
  return NULL;
}

static const char *Pin(Device *device, void *host, size_t bytes)
{
  (void)device, (void)host, (void)bytes;
  return NULL;
}

static const char *Unpin(Device *device, void *host)
{
  (void)device, (void)host;
  return NULL;
}

static const char *Copy(Device *device, void *to, const void *from, size_t bytes)
{
  (void)device;
  if (bytes) memcpy(to, from, bytes);
  return NULL;
}

static const char *Clear(Device *device, void *memory, size_t bytes)
{
  (void)device;
  if (bytes) memset(memory, 0, bytes);
  return NULL;
}

static const char *Wait(Device *device)
{
  (void)device;
  return NULL;
}

/* All work has run when its call returns, so streams and events need no state. Their handles only differ from NULL. */
static const char *CreateStream(Device *device, DeviceStream **stream)
{
  *stream = (DeviceStream *)device;
  return NULL;
}

static const char *IgnoreStream(Device *device, DeviceStream *stream)
{
  (void)device, (void)stream;
  return NULL;
}

static const char *CreateEvent(Device *device, DeviceEvent **event)
{
  *event = (DeviceEvent *)device;
  return NULL;
}

static const char *IgnoreEvent(Device *device, DeviceEvent *event)
{
  (void)device, (void)event;
  return NULL;
}

static size_t RealBytes(Precision precision)
{
  return precision == PRECISION_SINGLE ? sizeof(float) : sizeof(double);
}

static const char *CreateOperator(Device *device, Precision precision, Operator **op)
{
  *op = malloc(sizeof **op);
  if (!*op) return DEVICE_OUT_OF_MEMORY;
  **op = (Operator){.kernels = device->kernels[precision],
                    .stored = precision == PRECISION_DOUBLE ? sizeof(double) : sizeof(float),
                    .real = RealBytes(precision),
                    .next = device->operators};
  device->operators = *op;
  return NULL;
}

static const char *DestroyIfFailed(Device *device, const char *message, Operator **op)
{
  if (!message) return NULL;
  (void)Destroy(device, *op);
  *op = NULL;
  return message;
}

static const char *CreateMatrix(Device *device, const MatrixArrays *arrays, Operator **op)
{
  TRY(CreateOperator(device, arrays->precision, op));
  return DestroyIfFailed(device, CpuLayOutMatrix(arrays, *op), op);
}

static const char *CreateElements(Device *device, const ElementArrays *arrays, Operator **op)
{
  TRY(CreateOperator(device, arrays->precision, op));
  return DestroyIfFailed(device, CpuLayOutElements(arrays, false, *op), op);
}

const char *CpuBorrowElements(Device *device, const ElementArrays *arrays, Operator **op)
{
  TRY(CreateOperator(device, PRECISION_DOUBLE, op));
  return DestroyIfFailed(device, CpuLayOutElements(arrays, true, *op), op);
}

static Update UpdateOfVector(const Update *update, size_t real, int k)
{
  Update one = *update;

  if (k == 0) return one;
  one.y = (char *)one.y + k * real * one.y_stride;
  if (one.x) one.x = (const char *)one.x + k * real * one.x_stride;
  if (one.b) one.b = (const char *)one.b + k * real * one.b_stride;
  return one;
}

/* An operator can keep only one vector's sums between APPLY_INTERIOR and APPLY_REST, so several vectors are applied
 * whole in the latter. */
static const char *Apply(Device *device, Operator *op, ApplyPart part, const Update *update)
{
  (void)device;
  if (update->vectors > 1 && part == APPLY_INTERIOR) return NULL;
  if (update->vectors > 1) part = APPLY_WHOLE;
  for (int k = 0; k == 0 || k < update->vectors; k++) {
    const Update one = UpdateOfVector(update, op->real, k);

    if (op->matrix) op->kernels->apply_matrix(op->matrix, part, &one);
    else op->kernels->apply_elements(op->elements, part, &one);
  }
  return NULL;
}

static const char *UpdateVector(Device *device, Precision precision, int32_t rows, int size, const Update *update)
{
  for (int k = 0; k == 0 || k < update->vectors; k++) {
    const Update one = UpdateOfVector(update, RealBytes(precision), k);

    device->kernels[precision]->update(rows, size, &one);
  }
  return NULL;
}

static const char *Dot(Device *device, Precision precision, size_t count, const void *x, const void *y, double *result)
{
  *result = device->kernels[precision]->dot(count, x, y);
  return NULL;
}

static const char *Pack(Device *device, Precision precision, int32_t count, int size, const int32_t *node,
                        const void *x, void *packed)
{
  const size_t bytes = (size_t)size * RealBytes(precision);

  (void)device;
  for (int32_t k = 0; k < count; k++) memcpy((char *)packed + k * bytes, (const char *)x + node[k] * bytes, bytes);
  return NULL;
}

const Backend *CpuBackend(void)
{
  static const DeviceTable   device = {.count = Count,
                                       .describe = Describe,
                                       .open = Open,
                                       .close = Close,
                                       .allocate = Allocate,
                                       .release = Release,
                                       .trim = Wait,
                                       .pin = Pin,
                                       .unpin = Unpin,
                                       .upload = Copy,
                                       .download = Copy,
                                       .clear = Clear,
                                       .wait = Wait,
                                       .create_stream = CreateStream,
                                       .destroy_stream = IgnoreStream,
                                       .use_stream = IgnoreStream,
                                       .create_event = CreateEvent,
                                       .destroy_event = IgnoreEvent,
                                       .record_event = IgnoreEvent,
                                       .wait_for_event = IgnoreEvent,
                                       .follow_event = IgnoreEvent};
  static const OperatorTable operators = {.create_matrix = CreateMatrix,
                                          .create_elements = CreateElements,
                                          .fill_matrix = CpuFillMatrix,
                                          .fill_elements = CpuFillElements,
                                          .destroy = Destroy,
                                          .apply = Apply,
                                          .update = UpdateVector,
                                          .dot = Dot,
                                          .pack = Pack};
  static const Backend backend = {BACKEND_VERSION,   "cpu", &device, &operators, &cpu_dense_table, &cpu_setup_table,
                                  &cpu_lattice_table};

  return &backend;
}
