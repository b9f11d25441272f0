/* Sliding windows by running sums, so that a wide window costs no more than a narrow one. */

INLINE void pool_windows_panel(const int slices, ptrdiff_t k, const int lanes,
                               const fwv_windows *given) {
    const fwv_windows w = *given; /* A copy, since a vector store might change any memory. */
    const ptrdiff_t width = slices * LANES;
    /* The scratch holds, for each row, the sum of the rows before it. */
    vec sum[NARROW_PANEL];
    UNROLL for (int s = 0; s < slices; s++) vec_store(w.scratch + s * LANES, sum[s] = vec_set(0));
    for (int j = 0; j < w.row_count; j++) {
        const float *row = w.rows[j] + k;
        const vec factor = vec_set(w.row_factors[j]);
        UNROLL for (int s = 0; s < slices; s++) {
            sum[s] = vec_fma(factor, load_slice(row + s * LANES, LANES_OF(s)), sum[s]);
            vec_store(w.scratch + (j + 1) * width + s * LANES, sum[s]);
        }
    }
    vec common[NARROW_PANEL], before_centre[NARROW_PANEL];
    const float *centre = w.scratch + w.first_centre * width;
    UNROLL for (int s = 0; s < slices; s++) {
        common[s] = vec_load(w.scratch + w.common * width + s * LANES);
        before_centre[s] = vec_load(centre + s * LANES);
    }
    for (int i = 0; i < w.count; i++) {
        const float *low = w.scratch + (w.shift + w.lows[i]) * width;
        const float *high = w.scratch + (w.shift + w.highs[i]) * width;
        const vec factor = vec_set(w.window_factors[i]);
        centre += width;
        UNROLL for (int s = 0; s < slices; s++) {
            const vec with_centre = vec_load(centre + s * LANES);
            const vec left = vec_sub(before_centre[s], vec_load(low + s * LANES));
            const vec right = vec_sub(vec_load(high + s * LANES), with_centre);
            const vec total = vec_add(vec_add(left, right), common[s]);
            vec_store(w.vectors + i * w.stride + k + s * LANES, vec_mul(factor, total));
            before_centre[s] = with_centre;
        }
    }
}

INLINE void spread_windows_panel(const int slices, ptrdiff_t k, const int lanes,
                                 const fwv_windows *given) {
    const fwv_windows w = *given;
    const ptrdiff_t width = slices * LANES;
    const int slides = w.row_count > w.common;
    /* The scratch holds, for each row, how its change differs from that of the row before. */
    for (ptrdiff_t at = 0; at < (w.row_count + 1) * width; at += LANES) {
        vec zero = vec_set(0);
        IN_REGISTER(zero); /* A call of memset would take longer. */
        vec_store(w.scratch + at, zero);
    }
    vec sum[NARROW_PANEL];
    UNROLL for (int s = 0; s < slices; s++) sum[s] = vec_set(0);
    for (int i = 0; i < w.count; i++) {
        const vec factor = vec_set(w.window_factors[i]);
        float *low = w.scratch + (slides ? w.shift + w.lows[i] : 0) * width;
        float *high = w.scratch + (slides ? w.shift + w.highs[i] : 0) * width;
        UNROLL for (int s = 0; s < slices; s++) {
            const vec change = vec_mul(factor, vec_load(w.vectors + i * w.stride + k + s * LANES));
            sum[s] = vec_add(sum[s], change);
            if (!slides) continue;
            vec_store(low + s * LANES, vec_add(vec_load(low + s * LANES), change));
            vec_store(high + s * LANES, vec_sub(vec_load(high + s * LANES), change));
        }
    }
    for (int j = 0; j < w.common; j++)
        add_to_panel(slices, lanes, w.rows[j] + k, vec_set(w.row_factors[j]), sum);

    UNROLL for (int s = 0; s < slices; s++) sum[s] = vec_set(0);
    for (int j = w.common; j < w.row_count; j++) {
        vec change[NARROW_PANEL];
        UNROLL for (int s = 0; s < slices; s++)
            change[s] = sum[s] = vec_add(sum[s], vec_load(w.scratch + j * width + s * LANES));
        const int i = j - w.first_centre;
        if (0 <= i && i < w.count) { /* A centre is not part of its own window. */
            const vec factor = vec_set(-w.window_factors[i]);
            UNROLL for (int s = 0; s < slices; s++)
                change[s] =
                    vec_fma(factor, vec_load(w.vectors + i * w.stride + k + s * LANES), sum[s]);
        }
        add_to_panel(slices, lanes, w.rows[j] + k, vec_set(w.row_factors[j]), change);
    }
}

static TARGET void pool_windows(const fwv_windows *windows) {
    const ptrdiff_t dim = windows->dim;
#define POOL_WINDOWS(slices, k, lanes) pool_windows_panel(slices, k, lanes, windows)
    FOR_EACH_PANEL(NARROW_PANEL, POOL_WINDOWS)
}

static TARGET void spread_windows(const fwv_windows *windows) {
    const ptrdiff_t dim = windows->dim;
#define SPREAD_WINDOWS(slices, k, lanes) spread_windows_panel(slices, k, lanes, windows)
    FOR_EACH_PANEL(NARROW_PANEL, SPREAD_WINDOWS)
}
