/* The training step: all scores, one sigmoid pass, then all updates, with rows in registers. */

INLINE void score_slice(const int height, const int width, float *const *inputs,
                        float *const *outputs, ptrdiff_t k, int lanes, vec *sums) {
    vec input[2];
    UNROLL for (int i = 0; i < height; i++) input[i] = load_slice(inputs[i] + k, lanes);
    UNROLL for (int j = 0; j < width; j++) {
        vec output = load_slice(outputs[j] + k, lanes);
        if (height > 1) IN_REGISTER(output);
        UNROLL for (int i = 0; i < height; i++) {
            vec *sum = &sums[i * FWV_SCORE_STRIDE + j];
            *sum = vec_fma(input[i], output, *sum);
        }
    }
}

/* Scores one or two inputs against every output. */
INLINE void score_inputs(const int height, const int width, float *const *inputs,
                         float *const *outputs, ptrdiff_t dim, float *scores) {
    vec sums[2 * FWV_SCORE_STRIDE];
    UNROLL for (int i = 0; i < 2 * FWV_SCORE_STRIDE; i++) sums[i] = vec_set(0);
#define SCORE(k, lanes) score_slice(height, width, inputs, outputs, k, lanes, sums)
    FOR_EACH_SLICE(SCORE);
    UNROLL for (int i = 0; i < height * FWV_SCORE_STRIDE; i += LANES)
        vec_store(scores + i, vec_totals(sums + i));
}

/* Holds a slice of every output while the inputs stream past. Changes are added to what memory
 * holds, not to the held copy, so that those of a repeated row add up. */
INLINE void update_slice(int height, const int width, float *const *inputs,
                         float *const *outputs, const float *steps, ptrdiff_t k, int lanes) {
    enum { CHAIN = FWV_TILE_WIDTH / 2 };
    vec output[FWV_TILE_WIDTH], change[FWV_TILE_WIDTH];
    UNROLL for (int j = 0; j < width; j++) {
        output[j] = load_slice(outputs[j] + k, lanes);
        change[j] = vec_set(0);
    }
    for (int i = 0; i < height; i++, steps += FWV_SCORE_STRIDE) {
        float *at = inputs[i] + k;
        const vec input = load_slice(at, lanes);
        /* In two sums, since the processor cannot look far enough ahead to overlap long chains. */
        vec updated = input, rest = input;
        UNROLL for (int j = 0; j < width; j++) {
            vec step = vec_set(steps[j]);
            change[j] = vec_fma(step, input, change[j]);
            if (j < CHAIN)
                updated = vec_fma(step, output[j], updated);
            else
                rest = j == CHAIN ? vec_mul(step, output[j]) : vec_fma(step, output[j], rest);
        }
        store_slice(at, width > CHAIN ? vec_add(updated, rest) : updated, lanes);
    }
    UNROLL for (int j = 0; j < width; j++) add_to_slice(outputs[j] + k, change[j], lanes);
}

INLINE void train_tile_of(const int height, const int width, const fwv_tile *tile) {
    ALIGNED float scores[FWV_TILE_HEIGHT * FWV_SCORE_STRIDE];
    float *outputs[FWV_TILE_WIDTH];
    float *const *inputs = tile->inputs;
    const ptrdiff_t dim = tile->dim;
    UNROLL for (int j = 0; j < width; j++) outputs[j] = tile->outputs[j];

    int i = 0;
    for (; i + 2 <= height; i += 2)
        score_inputs(2, width, inputs + i, outputs, dim, scores + i * FWV_SCORE_STRIDE);
    if (i < height) score_inputs(1, width, inputs + i, outputs, dim, scores + i * FWV_SCORE_STRIDE);

    scores_to_steps(tile, scores);

#define UPDATE(k, lanes) update_slice(height, width, inputs, outputs, scores, k, lanes)
    FOR_EACH_SLICE(UPDATE);
}

static TARGET void train_tile(const fwv_tile *tile) {
    /* A single input, as in CBOW, has its own code, where the steps stay in registers. */
#define WIDTH_CASE(width)                             \
    case width:                                       \
        if (tile->height == 1)                        \
            train_tile_of(1, width, tile);            \
        else                                          \
            train_tile_of(tile->height, width, tile); \
        break;
    switch (tile->width) {
        WIDTH_CASE(1) WIDTH_CASE(2) WIDTH_CASE(3) WIDTH_CASE(4) WIDTH_CASE(5) WIDTH_CASE(6)
    }
#undef WIDTH_CASE
    if (tile->loss->pending > MOST_PENDING_FACTORS) fwv_fold_loss(tile->loss);
}

INLINE void update_input_slice(const int width, float *input, float *const *outputs,
                               const vec *steps, ptrdiff_t k, int lanes) {
    vec updated = vec_load(input + k);
    UNROLL for (int j = 0; j < width; j++)
        updated = vec_fma(steps[j], load_slice(outputs[j] + k, lanes), updated);
    vec_store(input + k, updated);
}

INLINE void train_input_of(const int width, const fwv_tile *tile) {
    ALIGNED float scores[2 * FWV_SCORE_STRIDE];
    float *outputs[FWV_TILE_WIDTH];
    vec steps[FWV_TILE_WIDTH];
    float *input = tile->inputs[0];
    const ptrdiff_t dim = tile->dim;
    UNROLL for (int j = 0; j < width; j++) outputs[j] = tile->outputs[j];
    score_inputs(1, width, tile->inputs, outputs, dim, scores);
    scores_to_steps(tile, scores);
    UNROLL for (int j = 0; j < width; j++) steps[j] = vec_set(scores[j]);
#define UPDATE_INPUT(k, lanes) update_input_slice(width, input, outputs, steps, k, lanes)
    FOR_EACH_SLICE(UPDATE_INPUT);
}

static TARGET void train_input(const fwv_tile *tile) {
#define WIDTH_CASE(width) \
    case width: train_input_of(width, tile); break;
    switch (tile->width) {
        WIDTH_CASE(1) WIDTH_CASE(2) WIDTH_CASE(3) WIDTH_CASE(4) WIDTH_CASE(5) WIDTH_CASE(6)
    }
#undef WIDTH_CASE
    if (tile->loss->pending > MOST_PENDING_FACTORS) fwv_fold_loss(tile->loss);
}
