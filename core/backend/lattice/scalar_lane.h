/* A lane of one cell, for a GPU's threads and for the CPU's work on lists. simd_lane.h has the same names. */
#ifndef COFEM_LATTICE_SCALAR_LANE_H
#define COFEM_LATTICE_SCALAR_LANE_H

#include "backend/lattice.h"

#include <math.h>

#ifdef __CUDACC__
#define LANE_FUNCTION __device__ __forceinline__
#else
#define LANE_FUNCTION LATTICE_INLINE
#endif

typedef float    Lane;
typedef uint32_t Flags;
typedef int      Mask;

LANE_FUNCTION Lane Splat(float value)
{
  return value;
}

LANE_FUNCTION Lane Load(const float *from)
{
  return *from;
}

LANE_FUNCTION void Store(float *to, Lane value)
{
  *to = value;
}

LANE_FUNCTION Flags LoadFlags(const uint32_t *from)
{
  return *from;
}

LANE_FUNCTION Mask HasNone(Flags flags, uint32_t bits)
{
  return !(flags & bits);
}

LANE_FUNCTION Lane Select(Mask mask, Lane yes, Lane no)
{
  return mask ? yes : no;
}

LANE_FUNCTION Lane Min(Lane a, Lane b)
{
  return a < b ? a : b;
}

LANE_FUNCTION Lane Max(Lane a, Lane b)
{
  return a > b ? a : b;
}

LANE_FUNCTION Lane Sqrt(Lane value)
{
  return sqrtf(value);
}

/* A cell with `bit` uses its own place, and any other air cell the neighbour's. `any` has all the lane's flags. */
LANE_FUNCTION Lane LoadLink(Flags flags, uint32_t any, uint32_t bit, const float *own, const float *neighbour)
{
  (void)any;
  return *(flags & bit ? own : neighbour);
}

LANE_FUNCTION void StoreLink(Flags flags, uint32_t any, uint32_t bit, float *own, float *neighbour, Lane value)
{
  (void)any;
  *(flags & bit ? own : neighbour) = value;
}

#endif
