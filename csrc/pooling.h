/* Many rows into one vector, and that vector's change back into the rows. */

/* As many as AVX2's registers hold: each further block repeats a loop of unpredictable length. */
enum { BLOCK_SLICES = 14, BLOCK_FLOATS = BLOCK_SLICES * LANES };

/* Runs BLOCK(slices) along a row of `dim` floats: `slices`, a constant, from offset `k`, the last
 * of them `lanes` wide. */
#define BLOCK_CASE(BLOCK, slices) \
    case slices: BLOCK(slices); break;
#define FOR_EACH_BLOCK(BLOCK)                                                                   \
    for (ptrdiff_t k = 0; k < dim; k += BLOCK_FLOATS) {                                         \
        const int floats = dim - k < BLOCK_FLOATS ? (int)(dim - k) : BLOCK_FLOATS;              \
        const int lanes = (floats - 1) % LANES + 1;                                             \
        switch ((floats - 1) / LANES + 1) {                                                     \
            BLOCK_CASE(BLOCK, 1) BLOCK_CASE(BLOCK, 2) BLOCK_CASE(BLOCK, 3) BLOCK_CASE(BLOCK, 4) \
            BLOCK_CASE(BLOCK, 5) BLOCK_CASE(BLOCK, 6) BLOCK_CASE(BLOCK, 7) BLOCK_CASE(BLOCK, 8) \
            BLOCK_CASE(BLOCK, 9) BLOCK_CASE(BLOCK, 10) BLOCK_CASE(BLOCK, 11)                    \
            BLOCK_CASE(BLOCK, 12) BLOCK_CASE(BLOCK, 13) BLOCK_CASE(BLOCK, 14)                   \
        }                                                                                       \
    }

INLINE void pool_block(const int slices, ptrdiff_t k, int lanes, float *sum, float *copy,
                       const fwv_rows *list) {
    vec total[BLOCK_SLICES];
    UNROLL for (int s = 0; s < slices; s++) total[s] = vec_set(0);
    const float *factors = list->factors;
    const ptrdiff_t step = list->step;
    for (float **rows = list->rows, **end = rows + list->count; rows < end; rows++) {
        const float *row = *rows + k;
        ONE_ADDRESS(row);
        const vec factor = vec_set(*factors);
        factors += step;
        UNROLL for (int s = 0; s < slices; s++) {
            vec slice = load_slice(row + s * LANES, s == slices - 1 ? lanes : WHOLE);
            total[s] = vec_fma(factor, slice, total[s]);
        }
    }
    UNROLL for (int s = 0; s < slices; s++) vec_store(sum + k + s * LANES, total[s]);
    UNROLL for (int s = 0; s < slices; s++) vec_store(copy + k + s * LANES, total[s]);
}

INLINE void spread_block(const int slices, ptrdiff_t k, int lanes, const float *after,
                         const float *before, const fwv_rows *list) {
    vec change[BLOCK_SLICES];
    UNROLL for (int s = 0; s < slices; s++)
        change[s] = vec_sub(vec_load(after + k + s * LANES), vec_load(before + k + s * LANES));
    const float *factors = list->factors;
    const ptrdiff_t step = list->step;
    for (float **rows = list->rows, **end = rows + list->count; rows < end; rows++) {
        float *row = *rows + k;
        ONE_ADDRESS(row);
        const vec factor = vec_set(*factors);
        factors += step;
        UNROLL for (int s = 0; s < slices; s++) {
            const int width = s == slices - 1 ? lanes : WHOLE;
            float *at = row + s * LANES;
            store_slice(at, vec_fma(factor, change[s], load_slice(at, width)), width);
        }
    }
}

static TARGET void pool(float *sum, float *copy, const fwv_rows *rows, ptrdiff_t dim) {
#define POOL(slices) pool_block(slices, k, lanes, sum, copy, rows)
    FOR_EACH_BLOCK(POOL)
}

static TARGET void spread(const float *after, const float *before, const fwv_rows *rows,
                          ptrdiff_t dim) {
#define SPREAD(slices) spread_block(slices, k, lanes, after, before, rows)
    FOR_EACH_BLOCK(SPREAD)
}
