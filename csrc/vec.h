/* The vocabulary in which every kernel is written once.
 *
 * Each set_*.c defines these for its instruction set, then includes kernel_set.h:
 *
 *   TARGET                        the function attribute that enables the instructions
 *   vec, LANES                    a vector of LANES floats, at most FWV_PADDING
 *   REGISTERS                     how many vectors the processor's registers hold
 *   vec_set(x)                    x in every lane
 *   vec_load, vec_store           unaligned
 *   vec_load_first(p, n)          the first n lanes (1 to LANES), zeros in the others
 *   vec_store_first(p, v, n)      writes nothing beyond them
 *   vec_add, _sub, _mul, _div     lane by lane, as are vec_sqrt and vec_abs
 *   vec_min(a, b)                 b where a is NaN
 *   vec_fma(a, b, c)              a * b + c
 *   vec_if_negative(x, a, b)      a where x < 0, b where x > 0, either where x is zero
 *   vec_as_exponent(x)            x's bits shifted left by 23
 *   vec_totals(v)                 lane i is the sum of the lanes of v[i], for LANES vectors
 */
#ifndef FWV_VEC_H
#define FWV_VEC_H

#include "kernels.h"

/* Kernels take their block sizes as arguments; inlining turns those into unrolled loops.
 * A loop nest that needs every register is kept in a function of its own, with OUTLINE. */
#ifdef _MSC_VER
#define INLINE static __forceinline
#define OUTLINE static __declspec(noinline)
#define ENABLE(features)
#define ALIGNED __declspec(align(64))
#define UNROLL
#else
#define INLINE static inline __attribute__((always_inline)) TARGET
#define OUTLINE static __attribute__((noinline)) TARGET
#define ENABLE(features) __attribute__((target(features)))
#define ALIGNED __attribute__((aligned(64)))
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif
#endif

/* Stops a compiler from folding one load into two instructions, and so loading it twice. */
#if defined(FWV_X86) && !defined(_MSC_VER) && !defined(VEC_IS_A_STRUCT)
#define IN_REGISTER(v) __asm__("" : "+v"(v))
#else
#define IN_REGISTER(v) (void)(v)
#endif

/* Stops gcc from splitting a row's address into one register for each of its slices. */
#ifdef _MSC_VER
#define ONE_ADDRESS(p) (void)(p)
#else
#define ONE_ADDRESS(p) __asm__("" : "+r"(p))
#endif

#endif
