/* The table of lattice.h. A thread takes one cell or one item, and the arithmetic is the CPU's. */
#include "lattice.cuh"

#include "backend/lattice/items.h"
#include "device/current.cuh"

namespace
{

/* A step holds 19 populations in registers, and small blocks let more warps share a multiprocessor's. */
constexpr int CELL_THREADS = 128;

/* The cells of a job's planes are fewer than 2^31, so 32-bit divisions find a thread's place. */
struct Place {
  int y, at;
};

__device__ __forceinline__ Place FindPlace(const LatticeJob &job, unsigned per_plane)
{
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;

  return {job.first + static_cast<int>(thread / per_plane), static_cast<int>(thread % per_plane)};
}

__global__ void __launch_bounds__(CELL_THREADS) OutletKernel(const LatticeBlock b, const LatticeJob job)
{
  const Place p = FindPlace(job, b.nz);

  if (p.y < job.first + job.planes) FeedOutlet(&b, &job, p.y, p.at);
}

template <int odd>
__global__ void __launch_bounds__(CELL_THREADS) StepKernel(const LatticeBlock b, const LatticeJob job)
{
  const Place p = FindPlace(job, b.plane);

  if (p.y >= job.first + job.planes) return;
  const int      cell = p.y * b.plane + p.at, x = p.at % b.pitch, z = p.at / b.pitch;
  const uint32_t flags = b.flags[cell];

  if (flags & LATTICE_SOLID) return;
  Collision collision;

  Arrive(&b, odd, 1, flags, cell, &collision);
  Relax(&b, x, &collision);
  Depart(&b, &job, odd, 1, flags, cell, z, &collision);
  if (x == 0) FeedInlet(&b, &job, p.y, z);
  if (!odd && job.stamp && !(SpeedSquared(&collision) < ALARM_SPEED_SQUARED))
    atomicMax(b.alarm, static_cast<unsigned long long>(job.stamp) << 32 | static_cast<unsigned>(cell));
}

__global__ void __launch_bounds__(CELL_THREADS) InflowKernel(const LatticeBlock b, const LatticeJob job)
{
  const Place p = FindPlace(job, b.height);

  if (p.y < job.first + job.planes) InflowLane(&b, &job, p.y, p.at);
}

template <LatticeKernel kernel, int d>
__global__ void __launch_bounds__(CELL_THREADS) SweepKernel(const LatticeBlock b, const LatticeJob job)
{
  const Place p = FindPlace(job, b.plane);

  if (p.y >= job.first + job.planes) return;
  const Sweep s = SweepOf(&b, d, p.y);

  if constexpr (kernel == LATTICE_FLUXES) FluxLane(&b, &s, d, 1, p.at);
  if constexpr (kernel == LATTICE_OUTFLOW) OutflowLane(&b, &s, d, p.at / b.pitch, p.at);
  if constexpr (kernel == LATTICE_GATHER) GatherLane(&b, &s, d, p.at);
}

template <LatticeKernel kernel>
__global__ void __launch_bounds__(CELL_THREADS) ItemKernel(const LatticeBlock b, const LatticeJob job, size_t items)
{
  if (ThreadInGrid() < items) RunItem(kernel, &b, &job, ThreadInGrid());
}

using PlaneKernel = void (*)(LatticeBlock, LatticeJob);

void LaunchOnPlanes(const Device &device, PlaneKernel kernel, const LatticeBlock &b, const LatticeJob &job,
                    int per_plane)
{
  device.Launch(kernel, BlocksFor(static_cast<size_t>(job.planes) * per_plane, CELL_THREADS), CELL_THREADS, 0, b, job);
}

template <LatticeKernel kernel>
void LaunchSweep(const Device &device, const LatticeBlock &b, const LatticeJob &job)
{
  const PlaneKernel along[] = {SweepKernel<kernel, 0>, SweepKernel<kernel, 1>, SweepKernel<kernel, 2>};

  LaunchOnPlanes(device, along[job.axis], b, job, b.plane);
}

template <LatticeKernel kernel>
void LaunchItems(const Device &device, const LatticeBlock &b, const LatticeJob &job)
{
  const size_t items = CountItems(&b, &job);

  device.Launch(ItemKernel<kernel>, BlocksFor(items, CELL_THREADS), CELL_THREADS, 0, b, job, items);
}

void LaunchStep(const Device &device, const LatticeBlock &b, const LatticeJob &job)
{
  LaunchOnPlanes(device, OutletKernel, b, job, b.nz);
  LaunchOnPlanes(device, job.odd ? StepKernel<1> : StepKernel<0>, b, job, b.plane);
}

void LaunchInflow(const Device &device, const LatticeBlock &b, const LatticeJob &job)
{
  LaunchOnPlanes(device, InflowKernel, b, job, b.height);
}

const char *Run(Device *device, const LatticeBlock *block, const LatticeJob *job)
{
  /* In the order of LatticeKernel. */
  static constexpr decltype(&LaunchStep) launch[LATTICE_KERNELS] = {LaunchStep,
                                                                    LaunchSweep<LATTICE_FLUXES>,
                                                                    LaunchSweep<LATTICE_OUTFLOW>,
                                                                    LaunchSweep<LATTICE_GATHER>,
                                                                    LaunchInflow,
                                                                    LaunchItems<LATTICE_ANGLES>,
                                                                    LaunchItems<LATTICE_DRAIN>,
                                                                    LaunchItems<LATTICE_READ>,
                                                                    LaunchItems<LATTICE_RELEASE>,
                                                                    LaunchItems<LATTICE_SAMPLE>,
                                                                    LaunchItems<LATTICE_PATCHES>,
                                                                    LaunchItems<LATTICE_BODIES>};

  return On(device, [&] { launch[job->kernel](*device, *block, *job); });
}

/* The array of copies is indexed where it lies, among the kernel's arguments. */
__global__ void __launch_bounds__(THREADS) CopyKernel(const __grid_constant__ LatticeCopies c, unsigned blocks_per_copy)
{
  const auto &copy = c.copy[blockIdx.x / blocks_per_copy];
  const int   i = static_cast<int>(blockIdx.x % blocks_per_copy * THREADS + threadIdx.x);

  if (i < c.cells && !(copy.flags && copy.flags[i] & copy.keep)) copy.to[i] = copy.from[i];
}

const char *Copy(Device *device, const LatticeCopies *copies)
{
  const size_t blocks = BlocksFor(copies->cells);

  return On(device, [&] {
    device->Launch(CopyKernel, blocks * copies->count, THREADS, 0, *copies, static_cast<unsigned>(blocks));
  });
}

} // namespace

const LatticeTable *CudaLatticeTable()
{
  static const LatticeTable table = {Run, Copy};
  return &table;
}
