/* Rows into padded vectors, and the vectors' changes back into the rows. */

INLINE void pool_panel(const int slices, ptrdiff_t k, const int lanes, float *sum, float *copy,
                       const fwv_rows *list) {
    vec total[WIDE_PANEL];
    UNROLL for (int s = 0; s < slices; s++) total[s] = vec_set(0);
    const float *factors = list->factors;
    const ptrdiff_t step = list->step;
    for (float **rows = list->rows, **end = rows + list->count; rows < end; rows++) {
        const float *row = *rows + k;
        ONE_ADDRESS(row);
        const vec factor = vec_set(*factors);
        factors += step;
        UNROLL for (int s = 0; s < slices; s++)
            total[s] = vec_fma(factor, load_slice(row + s * LANES, LANES_OF(s)), total[s]);
    }
    UNROLL for (int s = 0; s < slices; s++) vec_store(sum + k + s * LANES, total[s]);
    UNROLL for (int s = 0; s < slices; s++) vec_store(copy + k + s * LANES, total[s]);
}

/* row += factor * change, over one panel. */
INLINE void add_to_panel(const int slices, const int lanes, float *row, vec factor,
                         const vec *change) {
    ONE_ADDRESS(row);
    UNROLL for (int s = 0; s < slices; s++) {
        float *at = row + s * LANES;
        store_slice(at, vec_fma(factor, change[s], load_slice(at, LANES_OF(s))), LANES_OF(s));
    }
}

INLINE void spread_panel(const int slices, ptrdiff_t k, const int lanes, const float *after,
                         const float *before, const fwv_rows *list) {
    vec change[WIDE_PANEL];
    UNROLL for (int s = 0; s < slices; s++)
        change[s] = vec_sub(vec_load(after + k + s * LANES), vec_load(before + k + s * LANES));
    const float *factors = list->factors;
    const ptrdiff_t step = list->step;
    for (float **rows = list->rows, **end = rows + list->count; rows < end; rows++) {
        add_to_panel(slices, lanes, *rows + k, vec_set(*factors), change);
        factors += step;
    }
}

static TARGET void pool(float *sum, float *copy, const fwv_rows *rows, ptrdiff_t dim) {
#define POOL(slices, k, lanes) pool_panel(slices, k, lanes, sum, copy, rows)
    FOR_EACH_PANEL(WIDE_PANEL, POOL)
}

static TARGET void spread(const float *after, const float *before, const fwv_rows *rows,
                          ptrdiff_t dim) {
#define SPREAD(slices, k, lanes) spread_panel(slices, k, lanes, after, before, rows)
    FOR_EACH_PANEL(WIDE_PANEL, SPREAD)
}

static TARGET void copy_rows(float *vectors, ptrdiff_t stride, const fwv_rows *list,
                             ptrdiff_t dim) {
    for (float **rows = list->rows, **end = rows + list->count; rows < end; rows++) {
        const float *row = *rows;
#define COPY(k, lanes) vec_store(vectors + k, load_slice(row + k, lanes))
        FOR_EACH_SLICE(COPY);
        vectors += stride;
    }
}

static TARGET void add_to_rows(const float *vectors, ptrdiff_t stride, const fwv_rows *list,
                               ptrdiff_t dim) {
    const float *factors = list->factors;
    const ptrdiff_t step = list->step;
    for (float **rows = list->rows, **end = rows + list->count; rows < end; rows++) {
        float *row = *rows;
        const vec factor = vec_set(*factors);
#define ADD(k, lanes) \
    store_slice(row + k, vec_fma(factor, vec_load(vectors + k), load_slice(row + k, lanes)), lanes)
        FOR_EACH_SLICE(ADD);
        vectors += stride;
        factors += step;
    }
}
