#include "vec.h"

#ifdef FWV_X86
#include <immintrin.h>

#define TARGET ENABLE("avx2,fma")
#define LANES 8
#define REGISTERS 16
typedef __m256 vec;

#define vec_set _mm256_set1_ps
#define vec_load _mm256_loadu_ps
#define vec_store _mm256_storeu_ps
#define vec_add _mm256_add_ps
#define vec_sub _mm256_sub_ps
#define vec_mul _mm256_mul_ps
#define vec_div _mm256_div_ps
#define vec_sqrt _mm256_sqrt_ps
#define vec_min _mm256_min_ps
#define vec_fma _mm256_fmadd_ps

INLINE vec vec_abs(vec x) { return _mm256_andnot_ps(vec_set(-0.0f), x); }
INLINE vec vec_if_negative(vec x, vec a, vec b) { return _mm256_blendv_ps(b, a, x); }
INLINE vec vec_as_exponent(vec x) {
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(x), 23));
}

/* A masked load must wait for earlier stores to land, so the common lengths avoid it. */
INLINE vec vec_load_first(const float *p, int n) {
    if (n == 4) return _mm256_zextps128_ps256(_mm_loadu_ps(p));
    if (n == LANES) return vec_load(p);
    static const int masks[2 * LANES] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return _mm256_maskload_ps(p, _mm256_loadu_si256((const __m256i *)(masks + LANES - n)));
}

/* In pieces, because a masked store takes dozens of cycles on AMD before Zen 4. */
INLINE void vec_store_first(float *p, vec v, int n) {
    __m128 part = _mm256_castps256_ps128(v);
    if (n == 4) {
        _mm_storeu_ps(p, part);
        return;
    }
    if (n == LANES) {
        vec_store(p, v);
        return;
    }
    if (n & 4) {
        _mm_storeu_ps(p, part);
        part = _mm256_extractf128_ps(v, 1);
    }
    if (n & 2) {
        _mm_storeu_si64(p + (n & 4), _mm_castps_si128(part));
        part = _mm_movehl_ps(part, part);
    }
    if (n & 1) _mm_store_ss(p + n - 1, part);
}

/* Each level halves the lanes left to add, and interleaves two vectors to stay full. */
INLINE vec fold_lanes(vec a, vec b) {
    return vec_add(_mm256_blend_ps(a, b, 0xCC), _mm256_shuffle_ps(a, b, 0x4E));
}
INLINE vec fold_pairs(vec a, vec b) {
    return vec_add(_mm256_shuffle_ps(a, b, 0x88), _mm256_shuffle_ps(a, b, 0xDD));
}
INLINE vec vec_totals(const vec *v) {
    vec low = fold_pairs(fold_lanes(v[0], v[1]), fold_lanes(v[2], v[3]));
    vec high = fold_pairs(fold_lanes(v[4], v[5]), fold_lanes(v[6], v[7]));
    return vec_add(_mm256_blend_ps(low, high, 0xF0), _mm256_permute2f128_ps(low, high, 0x21));
}

#define SET_NAME "avx2"
#define SET_TABLE fwv_avx2
#include "kernel_set.h"
#endif
