/* Scores to gradient steps and losses, a vector at a time. */

/* +1 for a positive output, -1 for a negative one and 0 for none, twice over so that the widest
 * vector covers two inputs. Indexed by a tile's labels under a leading 1 that marks its width. */
extern const float fwv_label_signs[2 << FWV_TILE_WIDTH][2 * FWV_SCORE_STRIDE];
void fwv_fold_loss(fwv_loss *loss);

/* Each pending factor is at most 2, and a float holds 2^127. */
enum { MOST_PENDING_FACTORS = 100 };

/* e^-x for x >= 0, with a relative error under 1e-5; never below e^-30, to keep clear of
 * subnormal gradients. */
INLINE vec exp_of_minus(vec x) {
    /* Adding 1.5 * 2^23 rounds to an integer, which lands in the low bits with the bias, 127. */
    const vec rounder = vec_set(12582912.0f + 127);
    const vec minus_log2_e = vec_set(-1.44269504f);
    x = vec_min(x, vec_set(30));
    vec rounded = vec_fma(x, minus_log2_e, rounder);
    vec f = vec_fma(x, minus_log2_e, vec_sub(rounder, rounded));
    /* 2^f on [-1/2, 1/2], in two halves for a shorter dependency chain. */
    vec square = vec_mul(f, f);
    vec low = vec_fma(f, vec_set(0.69312419f), vec_set(1));
    vec high = vec_fma(f, vec_set(0.05590642f), vec_set(0.24024099f));
    high = vec_fma(square, vec_set(0.00958285f), high);
    return vec_mul(vec_fma(square, high, low), vec_as_exponent(rounded));
}

/* Turns a tile's scores into its steps, rate * (label - sigmoid), and adds up their loss. */
INLINE void scores_to_steps(const fwv_tile *tile, float *scores) {
    const float *signs = fwv_label_signs[1u << tile->width | tile->labels];
    const int count = tile->height * FWV_SCORE_STRIDE;
    const vec one = vec_set(1), rate = vec_set(tile->rate);
    fwv_loss *loss = tile->loss;
    vec factors = vec_load(loss->factors), hinges = vec_load(loss->hinges);
    for (int i = 0; i < count; i += LANES) {
        vec sign = LANES > FWV_SCORE_STRIDE && count - i < LANES
                       ? vec_load_first(signs, FWV_SCORE_STRIDE)
                       : vec_load(signs + (LANES < FWV_SCORE_STRIDE ? i & (FWV_SCORE_STRIDE - 1) : 0));
        vec score = vec_load(scores + i);
        vec margin = vec_mul(sign, score);
        vec tail = exp_of_minus(vec_abs(score));
        vec step = vec_mul(vec_mul(sign, rate), vec_if_negative(margin, one, tail));
        vec_store(scores + i, vec_div(step, vec_add(one, tail)));
        factors = vec_mul(factors, vec_fma(vec_abs(sign), tail, one));
        /* Unlike a maximum, this keeps a NaN, which is how divergence is noticed. */
        hinges = vec_fma(vec_sub(vec_abs(margin), margin), vec_set(0.5f), hinges);
    }
    vec_store(loss->factors, factors);
    vec_store(loss->hinges, hinges);
    loss->pending += (count + LANES - 1) / LANES;
}
