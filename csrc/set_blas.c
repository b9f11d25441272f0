/* The portable set: plain C in loops of four, which compilers vectorise for any processor.
 * Its tiles go through sgemm instead (fastwv/_native/blas.pyx). */
#include <math.h>
#include <stdint.h>
#include <string.h>

#define VEC_IS_A_STRUCT
#include "vec.h"

#define TARGET
#define LANES 4
typedef struct {
    float lane[LANES];
} vec;

#define RETURN_LANES(value)                              \
    vec result;                                          \
    for (int i = 0; i < LANES; i++) result.lane[i] = (value); \
    return result

INLINE vec vec_set(float x) { RETURN_LANES(x); }
INLINE vec vec_load(const float *p) { RETURN_LANES(p[i]); }
INLINE vec vec_load_first(const float *p, int n) { RETURN_LANES(i < n ? p[i] : 0); }
INLINE vec vec_add(vec a, vec b) { RETURN_LANES(a.lane[i] + b.lane[i]); }
INLINE vec vec_sub(vec a, vec b) { RETURN_LANES(a.lane[i] - b.lane[i]); }
INLINE vec vec_mul(vec a, vec b) { RETURN_LANES(a.lane[i] * b.lane[i]); }
INLINE vec vec_div(vec a, vec b) { RETURN_LANES(a.lane[i] / b.lane[i]); }
INLINE vec vec_sqrt(vec x) { RETURN_LANES(sqrtf(x.lane[i])); }
INLINE vec vec_abs(vec x) { RETURN_LANES(fabsf(x.lane[i])); }
INLINE vec vec_min(vec a, vec b) { RETURN_LANES(a.lane[i] < b.lane[i] ? a.lane[i] : b.lane[i]); }
INLINE vec vec_fma(vec a, vec b, vec c) { return vec_add(vec_mul(a, b), c); }
INLINE vec vec_if_negative(vec x, vec a, vec b) {
    RETURN_LANES(x.lane[i] < 0 ? a.lane[i] : b.lane[i]);
}
INLINE vec vec_totals(const vec *v) {
    RETURN_LANES((v[i].lane[0] + v[i].lane[1]) + (v[i].lane[2] + v[i].lane[3]));
}

INLINE vec vec_as_exponent(vec x) {
    uint32_t bits[LANES];
    memcpy(bits, &x, sizeof bits);
    for (int i = 0; i < LANES; i++) bits[i] <<= 23;
    memcpy(&x, bits, sizeof bits);
    return x;
}

INLINE void vec_store(float *p, vec v) {
    for (int i = 0; i < LANES; i++) p[i] = v.lane[i];
}
INLINE void vec_store_first(float *p, vec v, int n) {
    for (int i = 0; i < LANES; i++)
        if (i < n) p[i] = v.lane[i];
}

#define SET_NAME "blas"
#define SET_TABLE fwv_blas
#define SET_WITHOUT_TILE
#include "kernel_set.h"
