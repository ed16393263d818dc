/* Loops that are unrolled whole, on the CPU and on a GPU, so that the small arrays they index stay in registers. */
#ifndef COFEM_UNROLLED_H
#define COFEM_UNROLLED_H

/* A build that need not be fast may define UNROLLED as nothing, which halves the time to compile. */
#ifdef __CUDACC__
#define UNROLLED _Pragma("unroll")
#elif !defined(UNROLLED)
#define UNROLLED _Pragma("GCC unroll 32")
#endif

/* NOLINTNEXTLINE(bugprone-macro-parentheses): i is a name that is being declared */
#define FOR_EACH(i, count) UNROLLED for (int i = 0; (i) < (count); (i)++)

#endif
