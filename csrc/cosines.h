/* Search is bound by memory, so each row's norm comes almost free with its dot product. */

enum { COSINE_ROWS = 4 };

/* Leaves the dot products of `rows` rows in totals[0..3] and their squared norms in [4..7]. */
INLINE void measure_rows(const int rows, const float *query, const float *first, ptrdiff_t dim,
                         float *totals) {
    vec sums[FWV_PADDING];
    UNROLL for (int i = 0; i < FWV_PADDING; i++) sums[i] = vec_set(0);
    for (ptrdiff_t k = 0; k < dim; k += LANES) {
        const int lanes = dim - k >= LANES ? WHOLE : (int)(dim - k);
        vec q = load_slice(query + k, lanes);
        UNROLL for (int i = 0; i < rows; i++) {
            vec x = load_slice(first + i * dim + k, lanes);
            sums[i] = vec_fma(x, q, sums[i]);
            sums[COSINE_ROWS + i] = vec_fma(x, x, sums[COSINE_ROWS + i]);
        }
    }
    UNROLL for (int i = 0; i < 2 * COSINE_ROWS; i += LANES)
        vec_store(totals + i, vec_totals(sums + i));
}

static TARGET void cosines(const float *query, const float *rows, ptrdiff_t count, ptrdiff_t dim,
                           float *result) {
    float totals[FWV_PADDING];
    for (ptrdiff_t row = 0; row < count;) {
        const int block = count - row >= COSINE_ROWS ? COSINE_ROWS : 1;
        if (block == COSINE_ROWS)
            measure_rows(COSINE_ROWS, query, rows + row * dim, dim, totals);
        else
            measure_rows(1, query, rows + row * dim, dim, totals);
        /* A row that is zero, or too small to square, scores zero rather than NaN or infinity. */
        vec norms = vec_sqrt(vec_add(vec_load_first(totals + COSINE_ROWS, block), vec_set(1e-36f)));
        vec_store_first(result + row, vec_div(vec_load_first(totals, block), norms), block);
        row += block;
    }
}
