/* Search is bound by memory, so each row's norm comes almost free with its dot product. */

enum { COSINE_STREAMS = 4, COSINE_RUN = 64 };

INLINE void measure_slice(const int streams, const float *query, const float *first,
                          ptrdiff_t stride, const int lanes, vec *sums) {
    vec q = load_slice(query, lanes);
    UNROLL for (int i = 0; i < streams; i++) {
        vec x = load_slice(first + i * stride, lanes);
        sums[i] = vec_fma(x, q, sums[i]);
        sums[COSINE_STREAMS + i] = vec_fma(x, x, sums[COSINE_STREAMS + i]);
    }
}

/* Scores a run of up to COSINE_RUN rows in each of `streams` places, `spacing` rows apart. */
INLINE void score_runs(const int streams, const float *query, const float *rows, ptrdiff_t spacing,
                       int count, ptrdiff_t dim, float *result) {
    float dots[COSINE_STREAMS][COSINE_RUN], squares[COSINE_STREAMS][COSINE_RUN];
    for (int row = 0; row < count; row++, rows += dim) {
        vec sums[FWV_PADDING];
        UNROLL for (int i = 0; i < FWV_PADDING; i++) sums[i] = vec_set(0);
        ptrdiff_t k = 0;
        for (; k + LANES <= dim; k += LANES)
            measure_slice(streams, query + k, rows + k, spacing * dim, WHOLE, sums);
        if (k < dim)
            measure_slice(streams, query + k, rows + k, spacing * dim, (int)(dim - k), sums);
        float totals[FWV_PADDING];
        UNROLL for (int i = 0; i < 2 * COSINE_STREAMS; i += LANES)
            vec_store(totals + i, vec_totals(sums + i));
        UNROLL for (int i = 0; i < streams; i++) {
            dots[i][row] = totals[i];
            squares[i][row] = totals[COSINE_STREAMS + i];
        }
    }
    for (int i = 0; i < streams; i++) {
        for (int row = 0; row < count; row += LANES) {
            const int lanes = count - row >= LANES ? WHOLE : count - row;
            /* A row that is zero, or too small to square, scores zero rather than NaN. */
            vec norms = vec_sqrt(vec_add(load_slice(squares[i] + row, lanes), vec_set(1e-36f)));
            vec scores = vec_div(load_slice(dots[i] + row, lanes), norms);
            store_slice(result + i * spacing + row, scores, lanes);
        }
    }
}

static TARGET void cosines(const float *query, const float *rows, ptrdiff_t count, ptrdiff_t dim,
                           float *result) {
    /* One row from each quarter of the matrix: processors fetch four plain streams ahead far
     * better than four neighbouring rows read in turns. */
    const ptrdiff_t quarter = count / COSINE_STREAMS, rest = quarter * COSINE_STREAMS;
    for (ptrdiff_t row = 0; row < quarter; row += COSINE_RUN) {
        const int run = quarter - row < COSINE_RUN ? (int)(quarter - row) : COSINE_RUN;
        score_runs(COSINE_STREAMS, query, rows + row * dim, quarter, run, dim, result + row);
    }
    score_runs(1, query, rows + rest * dim, 0, (int)(count - rest), dim, result + rest);
}
