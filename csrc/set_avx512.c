#include "vec.h"

#ifdef FWV_X86
#include <immintrin.h>

#define TARGET ENABLE("avx512f")
#define LANES 16
typedef __m512 vec;

#define vec_set _mm512_set1_ps
#define vec_load _mm512_loadu_ps
#define vec_store _mm512_storeu_ps
#define vec_add _mm512_add_ps
#define vec_sub _mm512_sub_ps
#define vec_mul _mm512_mul_ps
#define vec_div _mm512_div_ps
#define vec_sqrt _mm512_sqrt_ps
#define vec_abs _mm512_abs_ps
#define vec_min _mm512_min_ps
#define vec_fma _mm512_fmadd_ps

INLINE vec vec_if_negative(vec x, vec a, vec b) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(x, vec_set(0), _CMP_LT_OQ), b, a);
}
INLINE vec vec_as_exponent(vec x) {
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(x), 23));
}

INLINE __mmask16 first_lanes(int n) { return (__mmask16)((1u << n) - 1); }
INLINE vec vec_load_first(const float *p, int n) {
    return _mm512_maskz_loadu_ps(first_lanes(n), p);
}
INLINE void vec_store_first(float *p, vec v, int n) { _mm512_mask_storeu_ps(p, first_lanes(n), v); }

/* Each level halves the lanes left to add, and interleaves two vectors to stay full. */
INLINE vec fold_lanes(vec a, vec b) {
    return vec_add(_mm512_shuffle_ps(a, b, 0x44), _mm512_shuffle_ps(a, b, 0xEE));
}
INLINE vec fold_pairs(vec a, vec b) {
    return vec_add(_mm512_shuffle_ps(a, b, 0x88), _mm512_shuffle_ps(a, b, 0xDD));
}
INLINE vec fold_quarters(vec a, vec b) {
    return vec_add(_mm512_shuffle_f32x4(a, b, 0x88), _mm512_shuffle_f32x4(a, b, 0xDD));
}
INLINE vec fold_four(const vec *v) {
    return fold_pairs(fold_lanes(v[0], v[1]), fold_lanes(v[2], v[3]));
}
INLINE vec vec_totals(const vec *v) {
    return fold_quarters(fold_quarters(fold_four(v), fold_four(v + 4)),
                         fold_quarters(fold_four(v + 8), fold_four(v + 12)));
}

#define SET_NAME "avx512"
#define SET_TABLE fwv_avx512
#include "kernel_set.h"
#endif
