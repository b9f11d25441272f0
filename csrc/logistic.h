/* Scores to gradient steps and losses, a vector at a time. */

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

/* log(1 + x) for x from 0 to 1, with a relative error under 2e-5. */
INLINE vec log_of_one_plus(vec x) {
    vec sum = vec_fma(x, vec_set(-0.02397594f), vec_set(0.10149082f));
    sum = vec_fma(x, sum, vec_set(-0.21028523f));
    sum = vec_fma(x, sum, vec_set(0.32529178f));
    sum = vec_fma(x, sum, vec_set(-0.49937206f));
    return vec_mul(x, vec_fma(x, sum, vec_set(0.99999180f)));
}

/* Turns scores into steps, rate * (positives - weight * sigmoid), and adds their losses to `loss`.
 * Without `positives`, every label is 0. */
INLINE vec scores_to_steps(float *scores, const float *weights, const float *positives, int count,
                           float rate, vec loss) {
    const vec one = vec_set(1), zero = vec_set(0);
    for (int i = 0; i < count; i += LANES) {
        const int lanes = count - i < LANES ? count - i : WHOLE;
        const vec score = vec_load(scores + i), size = vec_abs(score);
        const vec weight = load_slice(weights + i, lanes);
        const vec positive = positives ? load_slice(positives + i, lanes) : zero;
        const vec tail = exp_of_minus(size);
        const vec sigmoid = vec_div(vec_if_negative(score, tail, one), vec_add(one, tail));
        const vec error = vec_sub(positive, vec_mul(weight, sigmoid));
        vec_store(scores + i, vec_mul(error, vec_set(rate)));
        /* Unlike a maximum, this keeps a NaN, which is how divergence is noticed. */
        const vec softplus = vec_fma(vec_add(size, score), vec_set(0.5f), log_of_one_plus(tail));
        loss = vec_add(loss, vec_sub(vec_mul(weight, softplus), vec_mul(positive, score)));
    }
    return loss;
}
