/* GloVe's step: row-wise AdaGrad on the weighted squared error of each cell.
 *
 * Cells come in runs that share a word, whose row is then read and written once for all of them.
 * Two runs are scored together, which hides the latency of the sums and square roots, and then
 * updated in turn, so that the updates of a row that both hold add up. */
#include <string.h>

enum { RUN = FWV_RUN_CELLS, BATCH = 2 * RUN };

INLINE ptrdiff_t cell_word(uint64_t cell) { return (ptrdiff_t)(cell >> 48); }
INLINE ptrdiff_t cell_context(uint64_t cell) { return (ptrdiff_t)(cell >> 32 & 0xFFFF); }

/* Each cell's log(count) and weight, min(count / x_max, 1)^power; a zero count weighs nothing. */
INLINE void weigh_cells(fwv_glove *job, const uint64_t *cells, int count, float *logs,
                        float *weights) {
    /* count = 2^exponent * mantissa, with the mantissa between sqrt(1/2) and sqrt(2). */
    float *mantissas = logs, *exponents = weights;
    for (int i = 0; i < count; i++) {
        const uint32_t shifted = (uint32_t)cells[i] + (0x3F800000 - 0x3F3504F3);
        const uint32_t mantissa = (shifted & 0x7FFFFF) + 0x3F3504F3;
        memcpy(mantissas + i, &mantissa, sizeof mantissa);
        exponents[i] = (float)((int32_t)(shifted >> 23) - 127);
    }
    const vec zero = vec_set(0), one = vec_set(1);
    vec sums[FWV_PADDING];
    UNROLL for (int i = 0; i < LANES; i++) sums[i] = zero;
    for (int i = 0; i < count; i += LANES) {
        /* log(m) = 2 atanh((m - 1) / (m + 1)), by its series. */
        const vec mantissa = vec_load(mantissas + i), exponent = vec_load(exponents + i);
        const vec z = vec_div(vec_sub(mantissa, one), vec_add(mantissa, one));
        const vec square = vec_mul(z, z);
        vec series = vec_fma(square, vec_set(2.0f / 7), vec_set(2.0f / 5));
        series = vec_fma(square, vec_fma(square, series, vec_set(2.0f / 3)), vec_set(2));
        const vec target = vec_fma(exponent, vec_set(0.69314718f), vec_mul(z, series));
        const vec excess = vec_min(vec_sub(target, vec_set(job->log_x_max)), zero);
        vec weight = exp_of_minus(vec_mul(excess, vec_set(-job->power)));
        weight = vec_if_negative(vec_add(exponent, vec_set(126.5f)), zero, weight);
        vec_store(logs + i, target);
        vec_store(weights + i, weight);
        sums[0] = vec_add(sums[0], weight);
        sums[1] = vec_fma(vec_mul(weight, target), target, sums[1]);
    }
    float totals[FWV_PADDING];
    vec_store(totals, vec_totals(sums));
    job->weight += totals[0];
    job->loss_at_zero += totals[1] / 2;
}

/* The rows of a run. */
typedef struct {
    float *word, *contexts[RUN];
} run_rows;

INLINE run_rows rows_of(const fwv_glove *job, const uint64_t *cells) {
    run_rows rows;
    rows.word = job->words + cell_word(cells[0]) * job->stride;
    UNROLL for (int j = 0; j < RUN; j++)
        rows.contexts[j] = job->contexts + cell_context(cells[j]) * job->stride;
    return rows;
}

/* Leaves the lanes of each w.c in `dots`, of each c.c in `norms`, and of w.w in `word_norm`. */
INLINE void score_run(const run_rows rows, ptrdiff_t dim, vec *dots, vec *norms, vec *word_norm) {
    vec dot[RUN], norm[RUN], own = vec_set(0);
    UNROLL for (int j = 0; j < RUN; j++) dot[j] = norm[j] = vec_set(0);
    for (ptrdiff_t k = 0; k < dim; k += LANES) {
        const vec word = vec_load(rows.word + k);
        own = vec_fma(word, word, own);
        UNROLL for (int j = 0; j < RUN; j++) {
            vec context = vec_load(rows.contexts[j] + k);
            IN_REGISTER(context);
            dot[j] = vec_fma(word, context, dot[j]);
            norm[j] = vec_fma(context, context, norm[j]);
        }
    }
    UNROLL for (int j = 0; j < RUN; j++) dots[j] = dot[j], norms[j] = norm[j];
    *word_norm = own;
}

/* Also fetches the rows of a later run, a line at a time. */
INLINE void update_run(const run_rows rows, const run_rows next, ptrdiff_t dim,
                       const float *word_steps, const float *context_steps) {
    vec to_word[RUN], to_context[RUN];
    UNROLL for (int j = 0; j < RUN; j++) {
        to_word[j] = vec_set(word_steps[j]);
        to_context[j] = vec_set(context_steps[j]);
    }
    for (ptrdiff_t line = 0; line < dim; line += FWV_PADDING) {
        fwv_prefetch(next.word + line);
        UNROLL for (int j = 0; j < RUN; j++) fwv_prefetch(next.contexts[j] + line);
        UNROLL for (int slice = 0; slice < FWV_PADDING; slice += LANES) {
            const ptrdiff_t k = line + slice;
            if (k >= dim) break;
            const vec word = vec_load(rows.word + k);
            vec contexts[RUN], updated = word;
            UNROLL for (int j = 0; j < RUN; j++) {
                contexts[j] = vec_load(rows.contexts[j] + k);
                IN_REGISTER(contexts[j]);
                updated = vec_fma(to_word[j], contexts[j], updated);
            }
            /* Backward, so that a cell is stored after the fillers that repeat its context. */
            UNROLL for (int j = RUN - 1; j >= 0; j--)
                vec_store(rows.contexts[j] + k, vec_fma(to_context[j], word, contexts[j]));
            vec_store(rows.word + k, updated);
        }
    }
}

/* Returns twice the loss of two runs. `next` is the batch to fetch meanwhile. */
INLINE float train_batch(const fwv_glove *job, const uint64_t *cells, const uint64_t *next,
                         const float *logs, const float *weights) {
    /* scales: AdaGrad's factors, negated, for the contexts' biases and vectors, then the words'.
     * totals: each w.c, each c.c, then each w.w. */
    enum { OF_WORDS = 2 * BATCH, SIZE = (OF_WORDS + 4 + LANES - 1) / LANES * LANES };
    ALIGNED float scales[SIZE], totals[SIZE];
    vec sums[SIZE];
    UNROLL for (int i = OF_WORDS; i < SIZE; i++) scales[i] = 1, sums[i] = vec_set(0);
    UNROLL for (int i = 0; i < BATCH; i++) {
        const fwv_row_state *context = job->context_states + cell_context(cells[i]);
        scales[i] = context->bias_squares;
        scales[BATCH + i] = context->squares;
    }
    UNROLL for (int run = 0; run < 2; run++) {
        const int first = run * RUN;
        const fwv_row_state *word = job->word_states + cell_word(cells[first]);
        scales[OF_WORDS + run] = word->bias_squares;
        scales[OF_WORDS + 2 + run] = word->squares;
        score_run(rows_of(job, cells + first), job->dim, sums + first, sums + BATCH + first,
                  sums + OF_WORDS + run);
    }
    UNROLL for (int i = 0; i < SIZE; i += LANES) {
        vec_store(totals + i, vec_totals(sums + i));
        vec_store(scales + i, vec_div(vec_set(-1), vec_sqrt(vec_load(scales + i))));
    }

    const float rate = job->rate, mean_square = rate * rate / job->dim;
    float loss = 0, word_steps[BATCH], context_steps[BATCH];
    UNROLL for (int run = 0; run < 2; run++) {
        fwv_row_state *word = job->word_states + cell_word(cells[run * RUN]);
        /* Against long vectors, as huge counts need, a step could overshoot ever further. So
         * each is cut to what would at most cancel its errors. */
        float word_rate = rate * scales[OF_WORDS + 2 + run], curvature = 0;
        UNROLL for (int i = run * RUN; i < run * RUN + RUN; i++)
            curvature += weights[i] * totals[BATCH + i];
        if (word_rate * curvature < -1) word_rate = -1 / curvature;
        const float context_limit = -1 / totals[OF_WORDS + run];
        word_rate *= word->lock;
        const float word_norm = mean_square * totals[OF_WORDS + run];
        float bias = word->bias, bias_squares = 0, squares = 0;
        UNROLL for (int i = run * RUN; i < run * RUN + RUN; i++) {
            fwv_row_state *context = job->context_states + cell_context(cells[i]);
            const float error = totals[i] - logs[i] + context->bias + bias;
            const float gradient = weights[i] * error, square = gradient * gradient;
            loss += gradient * error;
            bias += error * (weights[i] * scales[OF_WORDS + run]);
            bias_squares += square;
            squares += square * totals[BATCH + i];
            context->bias += gradient * scales[i];
            context->bias_squares += square;
            context->squares += square * word_norm;
            word_steps[i] = gradient * word_rate;
            const float wanted = weights[i] * rate * scales[BATCH + i];
            const float allowed = wanted < context_limit ? context_limit : wanted;
            context_steps[i] = error * (allowed * context->lock);
        }
        word->bias = bias;
        word->bias_squares += bias_squares;
        word->squares += mean_square * squares;
    }
    UNROLL for (int first = 0; first < BATCH; first += RUN) {
        fwv_prefetch(job->word_states + cell_word(next[first]));
        UNROLL for (int j = 0; j < RUN; j++)
            fwv_prefetch(job->context_states + cell_context(next[first + j]));
        update_run(rows_of(job, cells + first), rows_of(job, next + first), job->dim,
                   word_steps + first, context_steps + first);
    }
    return loss;
}

static TARGET void train_cells(fwv_glove *job, const uint64_t *cells, int count) {
    ALIGNED float logs[FWV_MOST_CELLS], weights[FWV_MOST_CELLS];
    weigh_cells(job, cells, count, logs, weights);
    const fwv_glove fixed = *job; /* which no store to a row can alias */
    float loss = 0;
    for (int i = 0; i < count; i += BATCH) {
        const uint64_t *next = cells + (i + 2 * BATCH < count ? i + 2 * BATCH : i);
        loss += train_batch(&fixed, cells + i, next, logs + i, weights + i);
    }
    job->loss += loss / 2;
}
