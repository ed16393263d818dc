/* The CPU back end's table of lattice.h. */
#include "backend/cpu.h"
#include "backend/lattice/items.h"

#include <string.h>
#ifdef __x86_64__
#include <pmmintrin.h>
#endif

typedef void LaneKernels(const LatticeBlock *block, const LatticeJob *job);

/* In cpu_lanes.c */
LaneKernels cpu_lattice_baseline, cpu_lattice_avx2, cpu_lattice_avx512;

static void RunLanes(const Device *device, const LatticeBlock *block, const LatticeJob *job)
{
#ifdef __x86_64__
  const int      lanes = device->kernels[PRECISION_SINGLE]->lanes;
  const unsigned control = _mm_getcsr();

  /* A plume's edges fade through the subnormal numbers, on which the processor is a hundred times slower. */
  _mm_setcsr(control | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
  (lanes == 16 ? cpu_lattice_avx512 : lanes == 8 ? cpu_lattice_avx2 : cpu_lattice_baseline)(block, job);
  _mm_setcsr(control);
#else
  (void)device;
  cpu_lattice_baseline(block, job);
#endif
}

static const char *Run(Device *device, const LatticeBlock *block, const LatticeJob *job)
{
  const size_t items = CountItems(block, job);

  if (job->kernel <= LATTICE_INFLOW) RunLanes(device, block, job);
  for (size_t item = 0; item < items; item++) RunItem(job->kernel, block, job, item);
  return NULL;
}

static void Merge(int32_t  cells, float *restrict to, const float *restrict from, const uint32_t *restrict flags,
                  uint32_t keep)
{
  for (int32_t i = 0; i < cells; i++) {
    const float own = to[i], given = from[i];

    to[i] = flags[i] & keep ? own : given;
  }
}

static const char *Copy(Device *device, const LatticeCopies *c)
{
  (void)device;
  for (int k = 0; k < c->count; k++) {
    if (c->copy[k].flags) Merge(c->cells, c->copy[k].to, c->copy[k].from, c->copy[k].flags, c->copy[k].keep);
    else memcpy(c->copy[k].to, c->copy[k].from, c->cells * sizeof(float));
  }
  return NULL;
}

const LatticeTable cpu_lattice_table = {.run = Run, .copy = Copy};
