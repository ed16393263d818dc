/* A lane of cells that follow each other in a row, as wide as the instruction set allows. scalar_lane.h has the same
 * names. */
#ifndef COFEM_LATTICE_SIMD_LANE_H
#define COFEM_LATTICE_SIMD_LANE_H

#include "backend/lattice.h"

#include <math.h>
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#define LANE_FUNCTION LATTICE_INLINE

#if defined(__AVX512F__)
#define LANES 16
#define INTRINSIC(name) _mm512_##name##_ps
#elif defined(__AVX2__)
#define LANES 8
#define INTRINSIC(name) _mm256_##name##_ps
#else
#define LANES 4
#ifdef __x86_64__
#define INTRINSIC(name) _mm_##name##_ps
#endif
#endif

typedef float   Lane __attribute__((vector_size(4 * LANES)));
typedef int32_t Flags __attribute__((vector_size(4 * LANES)));
/* Unlike memcpy, a store through this type cannot change a pointer, so the compiler keeps those in registers. */
typedef float UnalignedLane __attribute__((vector_size(4 * LANES), aligned(4)));

LANE_FUNCTION Lane Splat(float value)
{
  return value - (Lane){0};
}

LANE_FUNCTION Lane Load(const float *from)
{
  return *(const UnalignedLane *)from;
}

LANE_FUNCTION void Store(float *to, Lane value)
{
  *(UnalignedLane *)to = value;
}

LANE_FUNCTION Flags LoadFlags(const uint32_t *from)
{
  Flags flags;

  memcpy(&flags, from, sizeof flags);
  return flags;
}

#ifdef __AVX512F__
typedef __mmask16 Mask;

LANE_FUNCTION Mask HasNone(Flags flags, uint32_t bits)
{
  return _mm512_testn_epi32_mask((__m512i)flags, _mm512_set1_epi32((int)bits));
}

LANE_FUNCTION Lane Select(Mask mask, Lane yes, Lane no)
{
  return _mm512_mask_blend_ps(mask, no, yes);
}

LANE_FUNCTION Lane LoadWhere(Mask mask, const float *from, Lane otherwise)
{
  return _mm512_mask_loadu_ps(otherwise, mask, from);
}

LANE_FUNCTION void StoreWhere(Mask mask, float *to, Lane value)
{
  _mm512_mask_storeu_ps(to, mask, value);
}
#else
typedef Flags Mask;

LANE_FUNCTION Mask HasNone(Flags flags, uint32_t bits)
{
  return (flags & (int32_t)bits) == 0;
}

LANE_FUNCTION Lane Select(Mask mask, Lane yes, Lane no)
{
  return (Lane)((mask & (Flags)yes) | (~mask & (Flags)no));
}

LANE_FUNCTION Lane LoadWhere(Mask mask, const float *from, Lane otherwise)
{
  return Select(mask, Load(from), otherwise);
}

/* One thread works on a block, so it may write back what it finds. */
LANE_FUNCTION void StoreWhere(Mask mask, float *to, Lane value)
{
  Store(to, Select(mask, value, Load(to)));
}
#endif

LANE_FUNCTION Lane Min(Lane a, Lane b)
{
#ifdef INTRINSIC
  return INTRINSIC(min)(a, b);
#else
  return Select(a < b, a, b);
#endif
}

LANE_FUNCTION Lane Max(Lane a, Lane b)
{
#ifdef INTRINSIC
  return INTRINSIC(max)(a, b);
#else
  return Select(a > b, a, b);
#endif
}

LANE_FUNCTION Lane Sqrt(Lane value)
{
#ifdef INTRINSIC
  return INTRINSIC(sqrt)(value);
#else
  return (Lane){sqrtf(value[0]), sqrtf(value[1]), sqrtf(value[2]), sqrtf(value[3])};
#endif
}

LANE_FUNCTION int AllBelow(Lane value, float limit)
{
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(value, Splat(limit), _CMP_LT_OQ) == 0xffff;
#elif defined(INTRINSIC)
  return INTRINSIC(movemask)((Lane)(value < limit)) == (1 << LANES) - 1;
#else
  return value[0] < limit && value[1] < limit && value[2] < limit && value[3] < limit;
#endif
}

/* A cell with `bit` uses its own place, and any other air cell the neighbour's. A solid one reads zero and writes
 * nothing. `any` has all the lane's flags. */
LANE_FUNCTION Lane LoadLink(Flags flags, uint32_t any, uint32_t bit, const float *own, const float *neighbour)
{
  const Lane streamed = LoadWhere(HasNone(flags, bit | LATTICE_SOLID), neighbour, Splat(0));

  return any & bit ? LoadWhere(~HasNone(flags, bit), own, streamed) : streamed;
}

LANE_FUNCTION void StoreLink(Flags flags, uint32_t any, uint32_t bit, float *own, float *neighbour, Lane value)
{
  StoreWhere(HasNone(flags, bit | LATTICE_SOLID), neighbour, value);
  if (any & bit) StoreWhere(~HasNone(flags, bit), own, value);
}

#endif
