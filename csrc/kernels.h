/* Arithmetic on rows of float32, behind one function table for each instruction set.
 *
 * A "padded" row holds its `dim` values, then zeros up to a multiple of FWV_PADDING floats.
 * Every other row is touched within its `dim` values only, and needs no alignment. */
#ifndef FWV_KERNELS_H
#define FWV_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__) || defined(_M_X64)
#define FWV_X86
#elif defined(__aarch64__) || defined(_M_ARM64)
#define FWV_ARM
#endif

enum {
    FWV_PADDING = 16,     /* floats in the widest vector */
    FWV_TILE_HEIGHT = 10, /* most inputs of a tile */
    FWV_TILE_WIDTH = 6,   /* most outputs: with their gradients, 12 of AVX2's 16 registers */
    FWV_SCORE_STRIDE = 8  /* floats between the scores of one input and the next */
};

/* A sum of logistic losses, max(-z, 0) + log(1 + e^-|z|). The factors 1 + e^-|z| are
 * multiplied lane by lane, so that a logarithm is taken only now and then. */
typedef struct {
    float factors[FWV_PADDING];
    float hinges[FWV_PADDING];
    int pending;
    double total;
} fwv_loss;

/* A few input rows against a few output rows. Either list may repeat a row. */
typedef struct {
    float **inputs, **outputs;
    int height, width;
    unsigned labels; /* bit j is set if output j is a positive example */
    float rate;
    ptrdiff_t dim;
    fwv_loss *loss;
} fwv_tile;

/* Rows with a factor each: row i has factors[i * step], so a step of 0 gives all the same. */
typedef struct {
    float **rows;
    ptrdiff_t count;
    const float *factors;
    ptrdiff_t step;
} fwv_rows;

enum {
    FWV_RUN_CELLS = 4,    /* GloVe cells that share a word, and one update of its row */
    FWV_MOST_CELLS = 1024 /* in one call */
};

/* What GloVe keeps beside each row. The squares are AdaGrad's sums of squared gradients. */
typedef struct {
    float bias, bias_squares, squares;
    float lock; /* the factor on the row's updates */
} fwv_row_state;

/* Padded word rows and context rows, `stride` floats apart, and running totals. */
typedef struct {
    float *words, *contexts;
    fwv_row_state *word_states, *context_states;
    ptrdiff_t dim, stride;
    float rate, log_x_max, power;
    double loss, loss_at_zero, weight;
} fwv_glove;

typedef struct {
    const char *name;

    /* One step of gradient descent on the logistic loss of every pair in the tile. */
    void (*train_tile)(const fwv_tile *tile);

    /* The same step for a tile of one padded input, whose outputs are only read. */
    void (*train_input)(const fwv_tile *tile);

    /* sum = copy = the sum of each row times its factor. Both results are padded. */
    void (*pool)(float *sum, float *copy, const fwv_rows *rows, ptrdiff_t dim);

    /* Adds its factor times (after - before) to each row. `after` and `before` are padded. */
    void (*spread)(const float *after, const float *before, const fwv_rows *rows, ptrdiff_t dim);

    /* cosines[i] = (query . row i) / |row i|, or 0 for a zero row. The rows are contiguous. */
    void (*cosines)(const float *query, const float *rows, ptrdiff_t count, ptrdiff_t dim,
                    float *cosines);

    /* One GloVe step for each cell: word << 48 | context << 32 | the bits of a float count.
     * Each FWV_RUN_CELLS cells share a word, and `count` is a multiple of FWV_PADDING. A cell
     * whose count is zero is a filler, and changes nothing; only a filler may repeat the context
     * of an earlier cell in its run. */
    void (*train_cells)(fwv_glove *job, const uint64_t *cells, int count);
} fwv_kernels;

/* The sets that this processor can run, fastest first, ended by NULL. */
const fwv_kernels *const *fwv_supported_kernels(void);

/* Returns the loss summed so far and starts again from zero. Also prepares a zeroed struct. */
double fwv_take_loss(fwv_loss *loss);

/* Asks for the cache line at `address`, with the intent to write to it. */
#if defined(_MSC_VER)
#include <intrin.h>
#ifdef FWV_X86
#define fwv_prefetch(address) _m_prefetchw(address)
#else
#define fwv_prefetch(address) __prefetch(address)
#endif
#elif defined(FWV_X86)
/* The builtin emits prefetchw only under -mprfchw, though older processors ignore it safely. */
#define fwv_prefetch(address) __asm__ volatile("prefetchw %0" : : "m"(*(const char *)(address)))
#else
#define fwv_prefetch(address) __builtin_prefetch(address, 1)
#endif

#endif
