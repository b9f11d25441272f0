/* The portable set: vectors of four, which compilers map to whatever the processor has. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#ifndef __GNUC__
#define VEC_IS_A_STRUCT
#endif
#include "vec.h"

#define TARGET
#define LANES 4
#define REGISTERS 16

#define RETURN_LANES(value)                                    \
    vec result = {0};                                          \
    for (int i = 0; i < LANES; i++) LANE(result, i) = (value); \
    return result

#ifdef VEC_IS_A_STRUCT
typedef struct {
    float lane[LANES];
} vec;
#define LANE(v, i) (v).lane[i]
#define RETURN_OPERATION(a, operator, b) RETURN_LANES(LANE(a, i) operator LANE(b, i))
#else
typedef float vec __attribute__((vector_size(4 * LANES)));
#define LANE(v, i) (v)[i]
#define RETURN_OPERATION(a, operator, b) return a operator b
#endif

INLINE vec vec_set(float x) { RETURN_LANES(x); }
INLINE vec vec_add(vec a, vec b) { RETURN_OPERATION(a, +, b); }
INLINE vec vec_sub(vec a, vec b) { RETURN_OPERATION(a, -, b); }
INLINE vec vec_mul(vec a, vec b) { RETURN_OPERATION(a, *, b); }
INLINE vec vec_div(vec a, vec b) { RETURN_OPERATION(a, /, b); }
INLINE vec vec_fma(vec a, vec b, vec c) { return vec_add(vec_mul(a, b), c); }
INLINE vec vec_sqrt(vec x) { RETURN_LANES(sqrtf(LANE(x, i))); }
INLINE vec vec_abs(vec x) { RETURN_LANES(fabsf(LANE(x, i))); }
INLINE vec vec_min(vec a, vec b) { RETURN_LANES(LANE(a, i) < LANE(b, i) ? LANE(a, i) : LANE(b, i)); }
INLINE vec vec_if_negative(vec x, vec a, vec b) {
    RETURN_LANES(LANE(x, i) < 0 ? LANE(a, i) : LANE(b, i));
}
INLINE vec vec_totals(const vec *v) {
    RETURN_LANES((LANE(v[i], 0) + LANE(v[i], 1)) + (LANE(v[i], 2) + LANE(v[i], 3)));
}

INLINE vec vec_as_exponent(vec x) {
    uint32_t bits[LANES];
    memcpy(bits, &x, sizeof bits);
    for (int i = 0; i < LANES; i++) bits[i] <<= 23;
    memcpy(&x, bits, sizeof bits);
    return x;
}

INLINE vec vec_load(const float *p) {
    vec v;
    memcpy(&v, p, sizeof v);
    return v;
}
INLINE vec vec_load_first(const float *p, int n) {
    if (n == LANES) return vec_load(p);
    RETURN_LANES(i < n ? p[i] : 0);
}
INLINE void vec_store(float *p, vec v) { memcpy(p, &v, sizeof v); }
INLINE void vec_store_first(float *p, vec v, int n) {
    if (n == LANES) {
        vec_store(p, v);
        return;
    }
    for (int i = 0; i < LANES - 1; i++)
        if (i < n) p[i] = LANE(v, i);
}

#define SET_NAME "blas"
#define SET_TABLE fwv_blas
#include "kernel_set.h"
