/* The training step: all of a block's scores, one sigmoid pass, then all updates.
 *
 * Each function takes a copy of the block, since a vector store might change any memory, and a
 * `pace`: the number of rows to prefetch after each small product. */

/* The shared outputs that one small product scores, which fills half of the registers. */
enum { SCORED_OUTPUTS = LANES == 16 ? 4 : 2 };

/* Leaves a vector in `sums` for each own pair, whose lanes add up to the pair's score. */
INLINE void score_own_panel(const int slices, ptrdiff_t k, const int lanes, const fwv_block b,
                            float *sums, int pace) {
    for (int i = 0, pair = 0; i < b.height; i++) {
        vec input[WIDE_PANEL];
        UNROLL for (int s = 0; s < slices; s++)
            input[s] = vec_load(b.inputs + i * b.stride + k + s * LANES);
        for (const int end = b.own_ends[i]; pair < end; pair++) {
            const float *row = b.own[pair] + k;
            ONE_ADDRESS(row);
            vec sum[2] = {k ? vec_load(sums + pair * LANES) : vec_set(0), vec_set(0)};
            UNROLL for (int s = 0; s < slices; s++)
                sum[s & 1] = vec_fma(input[s], load_slice(row + s * LANES, LANES_OF(s)), sum[s & 1]);
            vec_store(sums + pair * LANES, vec_add(sum[0], sum[1]));
        }
        fwv_prefetch_rows(b.prefetches, pace);
    }
}

OUTLINE void score_own(const fwv_block *block, float *sums, float *scores, int pace) {
    const ptrdiff_t dim = block->dim;
#define SCORE_OWN(slices, k, lanes) score_own_panel(slices, k, lanes, *block, sums, pace)
    FOR_EACH_PANEL(WIDE_PANEL, SCORE_OWN)
    for (int pair = 0, end = block->own_ends[block->height - 1]; pair < end; pair += LANES) {
        vec some[LANES];
        UNROLL for (int i = 0; i < LANES; i++) some[i] = vec_load(sums + (pair + i) * LANES);
        vec_store(scores + pair, vec_totals(some));
    }
}

/* Takes the pairs in turn, so a row that an earlier pair has changed is read with that change. */
INLINE void update_own_panel(const int slices, ptrdiff_t k, const int lanes, const fwv_block b,
                             const float *steps, int pace) {
    for (int i = 0, pair = 0; i < b.height; i++) {
        float *errors = b.errors + i * b.stride + k;
        vec input[WIDE_PANEL], error[WIDE_PANEL];
        UNROLL for (int s = 0; s < slices; s++) {
            input[s] = vec_load(b.inputs + i * b.stride + k + s * LANES);
            error[s] = b.accumulate ? vec_load(errors + s * LANES) : vec_set(0);
        }
        for (const int end = b.own_ends[i]; pair < end; pair++) {
            float *row = b.own[pair] + k;
            ONE_ADDRESS(row);
            const vec step = vec_set(steps[pair]);
            vec output[WIDE_PANEL];
            if (b.frozen) {
                UNROLL for (int s = 0; s < slices; s++)
                    error[s] = vec_fma(step, load_slice(row + s * LANES, LANES_OF(s)), error[s]);
                continue;
            }
            UNROLL for (int s = 0; s < slices; s++) {
                output[s] = load_slice(row + s * LANES, LANES_OF(s));
                IN_REGISTER(output[s]);
                error[s] = vec_fma(step, output[s], error[s]);
                store_slice(row + s * LANES, vec_fma(step, input[s], output[s]), LANES_OF(s));
            }
        }
        UNROLL for (int s = 0; s < slices; s++) vec_store(errors + s * LANES, error[s]);
        fwv_prefetch_rows(b.prefetches, pace);
    }
}

OUTLINE void update_own(const fwv_block *block, const float *steps, int pace) {
    const ptrdiff_t dim = block->dim;
#define UPDATE_OWN(slices, k, lanes) update_own_panel(slices, k, lanes, *block, steps, pace)
    FOR_EACH_PANEL(WIDE_PANEL, UPDATE_OWN)
}

INLINE void score_shared_slice(const int width, const float *inputs, ptrdiff_t stride,
                               float *const *outputs, ptrdiff_t k, int lanes, vec *sums) {
    vec input[FWV_GROUP];
    UNROLL for (int i = 0; i < FWV_GROUP; i++) {
        input[i] = vec_load(inputs + i * stride + k);
        IN_REGISTER(input[i]);
    }
    UNROLL for (int j = 0; j < width; j++) {
        vec output = load_slice(outputs[j] + k, lanes);
        IN_REGISTER(output);
        UNROLL for (int i = 0; i < FWV_GROUP; i++)
            sums[j * FWV_GROUP + i] = vec_fma(input[i], output, sums[j * FWV_GROUP + i]);
    }
}

/* Scores a group of inputs against `width` outputs. It may write zeros behind their scores. */
INLINE void score_group(const int width, const float *inputs, ptrdiff_t stride,
                        float *const *shared, ptrdiff_t dim, float *scores) {
    vec sums[SCORED_OUTPUTS * FWV_GROUP];
    float *outputs[SCORED_OUTPUTS];
    UNROLL for (int j = 0; j < width; j++) outputs[j] = shared[j];
    UNROLL for (int i = 0; i < SCORED_OUTPUTS * FWV_GROUP; i++) sums[i] = vec_set(0);
#define SCORE_SHARED(k, lanes) score_shared_slice(width, inputs, stride, outputs, k, lanes, sums)
    FOR_EACH_SLICE(SCORE_SHARED);
    UNROLL for (int i = 0; i < width * FWV_GROUP; i += LANES)
        vec_store(scores + i, vec_totals(sums + i));
}

OUTLINE void score_shared(const fwv_block *block, float *scores, int pace) {
    const fwv_block b = *block;
    for (int i = 0; i < b.height; i += FWV_GROUP) {
        const float *inputs = b.inputs + i * b.stride;
        for (int j = 0, width; j < b.width; j += width, scores += width * FWV_GROUP) {
            if (b.width - j >= SCORED_OUTPUTS)
                score_group(width = SCORED_OUTPUTS, inputs, b.stride, b.shared + j, b.dim, scores);
            else if (SCORED_OUTPUTS > 2 && b.width - j >= 2)
                score_group(width = 2, inputs, b.stride, b.shared + j, b.dim, scores);
            else
                score_group(width = 1, inputs, b.stride, b.shared + j, b.dim, scores);
            fwv_prefetch_rows(b.prefetches, pace);
        }
    }
}

/* sums[r] += factors[r * step] * row, for `count` sums of one panel each. */
INLINE void add_outer_product(const int count, const int slices, const int lanes,
                              vec sums[][NARROW_PANEL], const float *factors, const int step,
                              const float *row) {
    vec panel[NARROW_PANEL];
    UNROLL for (int s = 0; s < slices; s++) {
        panel[s] = load_slice(row + s * LANES, LANES_OF(s));
        IN_REGISTER(panel[s]);
    }
    UNROLL for (int r = 0; r < count; r++) {
        const vec factor = vec_set(factors[r * step]);
        UNROLL for (int s = 0; s < slices; s++) sums[r][s] = vec_fma(factor, panel[s], sums[r][s]);
    }
}

INLINE void add_shared_errors_panel(const int slices, ptrdiff_t k, const int lanes,
                                    const fwv_block b, const float *steps, int pace) {
    for (int first = 0; first < b.height; first += FWV_GROUP) {
        float *errors = b.errors + first * b.stride + k;
        vec sums[FWV_GROUP][NARROW_PANEL];
        UNROLL for (int i = 0; i < FWV_GROUP; i++)
            UNROLL for (int s = 0; s < slices; s++)
                sums[i][s] = vec_load(errors + i * b.stride + s * LANES);
        for (int j = 0; j < b.width; j++, steps += FWV_GROUP)
            add_outer_product(FWV_GROUP, slices, lanes, sums, steps, 1, b.shared[j] + k);
        UNROLL for (int i = 0; i < FWV_GROUP; i++)
            UNROLL for (int s = 0; s < slices; s++)
                vec_store(errors + i * b.stride + s * LANES, sums[i][s]);
        fwv_prefetch_rows(b.prefetches, pace);
    }
}

OUTLINE void add_shared_errors(const fwv_block *block, const float *steps, int pace) {
    const ptrdiff_t dim = block->dim;
#define ADD_ERRORS(slices, k, lanes) add_shared_errors_panel(slices, k, lanes, *block, steps, pace)
    FOR_EACH_PANEL(NARROW_PANEL, ADD_ERRORS)
}

/* Changes are added to what memory holds, so that those of a repeated row add up. */
INLINE void update_outputs(const int count, const int slices, ptrdiff_t k, const int lanes,
                           const fwv_block *b, float *const *outputs, const float *steps) {
    vec sums[FWV_GROUP][NARROW_PANEL];
    UNROLL for (int j = 0; j < count; j++)
        UNROLL for (int s = 0; s < slices; s++) sums[j][s] = vec_set(0);
    const float *input = b->inputs + k;
    for (int first = 0; first < b->height; first += FWV_GROUP, steps += b->width * FWV_GROUP)
        UNROLL for (int i = 0; i < FWV_GROUP; i++, input += b->stride)
            add_outer_product(count, slices, WHOLE, sums, steps + i, FWV_GROUP, input);
    UNROLL for (int j = 0; j < count; j++) {
        float *row = outputs[j] + k;
        UNROLL for (int s = 0; s < slices; s++)
            add_to_slice(row + s * LANES, sums[j][s], LANES_OF(s));
    }
}

INLINE void update_shared_panel(const int slices, ptrdiff_t k, const int lanes, const fwv_block b,
                                const float *steps, int pace) {
    int j = 0;
    for (; j + FWV_GROUP <= b.width; j += FWV_GROUP) {
        update_outputs(FWV_GROUP, slices, k, lanes, &b, b.shared + j, steps + j * FWV_GROUP);
        fwv_prefetch_rows(b.prefetches, pace);
    }
    for (; j < b.width; j++)
        update_outputs(1, slices, k, lanes, &b, b.shared + j, steps + j * FWV_GROUP);
}

OUTLINE void update_shared(const fwv_block *block, const float *steps, int pace) {
    const ptrdiff_t dim = block->dim;
#define UPDATE_SHARED(slices, k, lanes) update_shared_panel(slices, k, lanes, *block, steps, pace)
    FOR_EACH_PANEL(NARROW_PANEL, UPDATE_SHARED)
}

static TARGET float train_block(const fwv_block *block) {
    const int groups = (block->height + FWV_GROUP - 1) / FWV_GROUP;
    const int own = block->own_ends[block->height - 1], shared = groups * FWV_GROUP * block->width;
    const int padded_own = (own + FWV_PADDING - 1) / FWV_PADDING * FWV_PADDING;
    float *own_steps = block->scratch + padded_own * LANES, *shared_steps = own_steps + padded_own;
    const int waiting = (int)(block->prefetches->stop - block->prefetches->next);
    const int products = 2 * block->height + shared / (FWV_GROUP * FWV_GROUP);
    const int pace = (waiting + products - 1) / products;

    score_shared(block, shared_steps, pace);
    score_own(block, block->scratch, own_steps, pace);
    vec loss = scores_to_steps(shared_steps, block->shared_weights, NULL, shared, block->rate,
                               vec_set(0));
    loss = scores_to_steps(own_steps, block->own_weights, block->own_positives, own, block->rate,
                           loss);
    update_own(block, own_steps, pace);
    if (shared) add_shared_errors(block, shared_steps, pace);
    if (shared && !block->frozen) update_shared(block, shared_steps, pace);

    float lanes[LANES];
    vec_store(lanes, loss);
    UNROLL for (int half = LANES / 2; half; half /= 2)
        UNROLL for (int i = 0; i < half; i++) lanes[i] += lanes[half + i];
    return lanes[0];
}
