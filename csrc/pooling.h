/* Many rows into one vector, and that vector's change back into the rows. */

enum { BLOCK_SLICES = 8, BLOCK_FLOATS = BLOCK_SLICES * LANES };

/* Calls block(slices, k, lanes, ...) along a row: `slices` (a constant) from offset k, the last
 * of them `lanes` wide. */
#define FOR_EACH_BLOCK(dim, block, ...)                                                        \
    do {                                                                                       \
        ptrdiff_t k = 0;                                                                       \
        for (; k + BLOCK_FLOATS <= dim; k += BLOCK_FLOATS)                                     \
            block(BLOCK_SLICES, k, WHOLE, __VA_ARGS__);                                        \
        const int lanes = (int)((size_t)(dim - 1) % LANES) + 1;                                \
        switch ((size_t)(dim - k + LANES - 1) / LANES) {                                       \
            case 1: block(1, k, lanes, __VA_ARGS__); break;                                    \
            case 2: block(2, k, lanes, __VA_ARGS__); break;                                    \
            case 3: block(3, k, lanes, __VA_ARGS__); break;                                    \
            case 4: block(4, k, lanes, __VA_ARGS__); break;                                    \
            case 5: block(5, k, lanes, __VA_ARGS__); break;                                    \
            case 6: block(6, k, lanes, __VA_ARGS__); break;                                    \
            case 7: block(7, k, lanes, __VA_ARGS__); break;                                    \
            case 8: block(8, k, lanes, __VA_ARGS__); break;                                    \
        }                                                                                      \
    } while (0)

INLINE void pool_block(const int slices, ptrdiff_t k, int lanes, float *sum, float *copy,
                       float **rows, const float *weights, ptrdiff_t count) {
    vec total[BLOCK_SLICES];
    UNROLL for (int s = 0; s < slices; s++) total[s] = vec_set(0);
    for (ptrdiff_t i = 0; i < count; i++) {
        const float *row = rows[i] + k;
        const vec weight = vec_set(weights[i]);
        UNROLL for (int s = 0; s < slices; s++) {
            vec slice = load_slice(row + s * LANES, s == slices - 1 ? lanes : WHOLE);
            total[s] = vec_fma(weight, slice, total[s]);
        }
    }
    UNROLL for (int s = 0; s < slices; s++) {
        vec_store(sum + k + s * LANES, total[s]);
        vec_store(copy + k + s * LANES, total[s]);
    }
}

INLINE void spread_block(const int slices, ptrdiff_t k, int lanes, const float *after,
                         const float *before, float **rows, const float *scales,
                         ptrdiff_t count) {
    vec change[BLOCK_SLICES];
    UNROLL for (int s = 0; s < slices; s++)
        change[s] = vec_sub(vec_load(after + k + s * LANES), vec_load(before + k + s * LANES));
    for (ptrdiff_t i = 0; i < count; i++) {
        float *row = rows[i] + k;
        const vec scale = vec_set(scales[i]);
        UNROLL for (int s = 0; s < slices; s++) {
            const int width = s == slices - 1 ? lanes : WHOLE;
            float *at = row + s * LANES;
            store_slice(at, vec_fma(scale, change[s], load_slice(at, width)), width);
        }
    }
}

static TARGET void pool(float *sum, float *copy, float **rows, const float *weights,
                        ptrdiff_t count, ptrdiff_t dim) {
    FOR_EACH_BLOCK(dim, pool_block, sum, copy, rows, weights, count);
}

static TARGET void spread(const float *after, const float *before, float **rows,
                          const float *scales, ptrdiff_t count, ptrdiff_t dim) {
    FOR_EACH_BLOCK(dim, spread_block, after, before, rows, scales, count);
}
