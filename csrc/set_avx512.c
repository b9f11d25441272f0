#include "vec.h"

#ifdef FWV_X86
#include <immintrin.h>

#define TARGET ENABLE("avx512f")
#define LANES 16
#define REGISTERS 32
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

/* A masked access waits for earlier stores to land, and for a cache line that only its unused
 * lanes reach. So the common lengths, which are multiples of four, avoid it. */
INLINE __mmask16 first_lanes(int n) { return (__mmask16)((1u << n) - 1); }
INLINE vec vec_load_first(const float *p, int n) {
    if (n & 3) return _mm512_maskz_loadu_ps(first_lanes(n), p);
    if (n == 4) return _mm512_zextps128_ps512(_mm_loadu_ps(p));
    if (n == LANES) return vec_load(p);
    const vec half = _mm512_zextps256_ps512(_mm256_loadu_ps(p));
    return n == 8 ? half : _mm512_insertf32x4(half, _mm_loadu_ps(p + 8), 2);
}
INLINE void vec_store_first(float *p, vec v, int n) {
    if (n & 3) {
        _mm512_mask_storeu_ps(p, first_lanes(n), v);
    } else if (n == 4) {
        _mm_storeu_ps(p, _mm512_castps512_ps128(v));
    } else if (n == LANES) {
        vec_store(p, v);
    } else {
        _mm256_storeu_ps(p, _mm512_castps512_ps256(v));
        if (n == 12) _mm_storeu_ps(p + 8, _mm512_extractf32x4_ps(v, 2));
    }
}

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
