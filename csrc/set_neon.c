#include "vec.h"

#ifdef FWV_ARM
#include <arm_neon.h>

#define TARGET
#define LANES 4
#define REGISTERS 32
typedef float32x4_t vec;

#define vec_set vdupq_n_f32
#define vec_load vld1q_f32
#define vec_store vst1q_f32
#define vec_add vaddq_f32
#define vec_sub vsubq_f32
#define vec_mul vmulq_f32
#define vec_div vdivq_f32
#define vec_sqrt vsqrtq_f32
#define vec_abs vabsq_f32
#define vec_min vminnmq_f32

INLINE vec vec_fma(vec a, vec b, vec c) { return vfmaq_f32(c, a, b); }
INLINE vec vec_if_negative(vec x, vec a, vec b) { return vbslq_f32(vcltzq_f32(x), a, b); }
INLINE vec vec_as_exponent(vec x) {
    return vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(x), 23));
}

INLINE vec vec_load_first(const float *p, int n) {
    if (n == LANES) return vec_load(p);
    vec v = vld1q_lane_f32(p, vec_set(0), 0);
    if (n > 1) v = vld1q_lane_f32(p + 1, v, 1);
    if (n > 2) v = vld1q_lane_f32(p + 2, v, 2);
    return v;
}

INLINE void vec_store_first(float *p, vec v, int n) {
    if (n == LANES) {
        vec_store(p, v);
        return;
    }
    vst1q_lane_f32(p, v, 0);
    if (n > 1) vst1q_lane_f32(p + 1, v, 1);
    if (n > 2) vst1q_lane_f32(p + 2, v, 2);
}

INLINE vec vec_totals(const vec *v) {
    return vpaddq_f32(vpaddq_f32(v[0], v[1]), vpaddq_f32(v[2], v[3]));
}

#define SET_NAME "neon"
#define SET_TABLE fwv_neon
#include "kernel_set.h"
#endif
