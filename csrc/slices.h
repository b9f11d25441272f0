/* A slice is one vector's worth of a row. Only a row's last slice can be short: it is given by
 * its number of lanes, and every other as WHOLE, a constant that compiles the masking away. */

enum { WHOLE = 0 };

INLINE vec load_slice(const float *p, int lanes) {
    return lanes == WHOLE ? vec_load(p) : vec_load_first(p, lanes);
}

INLINE void store_slice(float *p, vec v, int lanes) {
    if (lanes == WHOLE)
        vec_store(p, v);
    else
        vec_store_first(p, v, lanes);
}

INLINE void add_to_slice(float *p, vec change, int lanes) {
    store_slice(p, vec_add(load_slice(p, lanes), change), lanes);
}

/* Runs SLICE(k, lanes) along a row of `dim` floats. A last slice of four, as rows of 100 have, or
 * of twelve, as rows of 300 have under AVX-512, gets code in which the width is a constant too. */
#define FOR_EACH_SLICE(SLICE)                                 \
    do {                                                      \
        ptrdiff_t k = 0;                                      \
        for (; k + LANES <= dim; k += LANES) SLICE(k, WHOLE); \
        if (LANES > 4 && dim - k == 4)                        \
            SLICE(k, 4);                                      \
        else if (LANES > 12 && dim - k == 12)                 \
            SLICE(k, 12);                                     \
        else if (k < dim)                                     \
            SLICE(k, (int)(dim - k));                         \
    } while (0)
