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

/* A panel is as many neighbouring slices as a kernel holds in registers. */
enum {
    NARROW_PANEL = REGISTERS < 32 ? 3 : 4, /* for four rows at once */
    WIDE_PANEL = REGISTERS < 32 ? 7 : 8    /* for two */
};

/* The lanes of slice `s` in a panel of `slices`, whose last slice has `lanes`. */
#define LANES_OF(s) ((s) == slices - 1 ? lanes : WHOLE)

#define PANEL_CASE(PANEL, most, slices)         \
    case slices:                                \
        if (slices > most) break;               \
        if (lanes == WHOLE)                     \
            PANEL(slices, k, WHOLE);            \
        else if (LANES > 4 && lanes == 4)       \
            PANEL(slices, k, 4);                \
        else                                    \
            PANEL(slices, k, lanes);            \
        break;

/* Runs PANEL(slices, k, lanes) along a row of `dim` floats: a constant number of slices, at `most`
 * that many, from offset k. A last panel of one slice is avoided, since it would be slow. */
#define FOR_EACH_PANEL(most, PANEL)                                                     \
    for (ptrdiff_t k = 0, floats; k < dim; k += floats) {                               \
        floats = dim - k;                                                               \
        if (floats > most * LANES) floats = (most - (floats <= (most + 1) * LANES)) * LANES; \
        const int lanes = (int)(floats % LANES);                                        \
        switch ((floats + LANES - 1) / LANES) {                                         \
            PANEL_CASE(PANEL, most, 1) PANEL_CASE(PANEL, most, 2)                       \
            PANEL_CASE(PANEL, most, 3) PANEL_CASE(PANEL, most, 4)                       \
            PANEL_CASE(PANEL, most, 5) PANEL_CASE(PANEL, most, 6)                       \
            PANEL_CASE(PANEL, most, 7) PANEL_CASE(PANEL, most, 8)                       \
        }                                                                               \
    }
