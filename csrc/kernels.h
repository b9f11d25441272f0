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
    FWV_PADDING = 16, /* floats in the widest vector */
    FWV_GROUP = 4     /* inputs whose scores against one shared output lie side by side */
};

/* Rows that will soon be needed. A step asks for those from `next` to `stop`, a few at a time
 * between its products, so that waiting for memory overlaps with arithmetic. */
typedef struct {
    float **rows;
    ptrdiff_t next, stop;
    ptrdiff_t dim;
    int to_write;
} fwv_prefetches;

/* A block of padded inputs, each against its own outputs and against outputs that all share.
 *
 * A pair of an input and an output stands for `weight` examples, of which `positive` have the
 * label 1. Any list may repeat a row. With shared outputs, there must be finite inputs and errors
 * up to a multiple of FWV_GROUP, whose weights are zero. */
typedef struct {
    const float *inputs;
    float *errors; /* receives the change for each input */
    ptrdiff_t stride, dim;
    int height;
    int accumulate; /* whether to add to `errors`, rather than overwrite them */
    int frozen;     /* whether the outputs are only read */
    float rate;

    float **own;
    const int32_t *own_ends; /* input i has the outputs from own_ends[i - 1] to own_ends[i] */
    const float *own_weights, *own_positives;

    float **shared;
    int width;
    const float *shared_weights; /* indexed by fwv_pair; their labels are all 0 */

    /* Finite floats: FWV_PADDING + 1 for each own pair, and 1 for each shared pair, with both
     * numbers of pairs raised by FWV_PADDING. */
    float *scratch;
    fwv_prefetches *prefetches;
} fwv_block;

/* The place of the pair of input i and shared output j, in a block of that `width`. */
#define fwv_pair(i, j, width) \
    (((i) / FWV_GROUP * (width) + (j)) * FWV_GROUP + (i) % FWV_GROUP)

/* Sliding windows over rows. Window i holds the rows from shift + lows[i] to before
 * shift + highs[i], except its centre, row first_centre + i. It also holds the first `common`. */
typedef struct {
    float **rows;
    const float *row_factors;
    int row_count, common, first_centre, shift;
    const int32_t *lows, *highs;
    const float *window_factors;
    int count;
    float *vectors; /* one padded vector for each window */
    ptrdiff_t stride, dim;
    float *scratch; /* FWV_WINDOW_FLOATS for each row, and for one more */
} fwv_windows;

enum { FWV_WINDOW_FLOATS = 4 * FWV_PADDING };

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

    /* One step of gradient descent on the block's logistic loss, which it returns. */
    float (*train_block)(const fwv_block *block);

    /* Copies each row to a padded vector. The vectors are written in rising order. */
    void (*copy_rows)(float *vectors, ptrdiff_t stride, const fwv_rows *rows, ptrdiff_t dim);

    /* Adds each vector, times the factor, to its row. */
    void (*add_to_rows)(const float *vectors, ptrdiff_t stride, const fwv_rows *rows,
                        ptrdiff_t dim);

    /* Sets each window's vector to the sum of its rows, times the factors of both. */
    void (*pool_windows)(const fwv_windows *windows);

    /* Adds each window's vector to its rows, times the factors of both. Only the common rows are
     * written if `row_count` is their number. */
    void (*spread_windows)(const fwv_windows *windows);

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

/* Asks for a line only as far as the second-level cache, which can wait for more lines at once. */
#if !defined(_MSC_VER)
#define fwv_prefetch_far(address) __builtin_prefetch(address, 0, 2)
#elif defined(FWV_X86)
#define fwv_prefetch_far(address) _mm_prefetch((const char *)(address), _MM_HINT_T1)
#else
#define fwv_prefetch_far(address) __prefetch(address)
#endif

/* Asks for every line of a row, with the intent to write to it. */
static inline void fwv_prefetch_row(const float *row, ptrdiff_t dim) {
    for (ptrdiff_t k = 0; k < dim - 1; k += FWV_PADDING) fwv_prefetch(row + k);
    fwv_prefetch(row + dim - 1);
}

/* Asks for up to `count` of the waiting rows. */
static inline void fwv_prefetch_rows(fwv_prefetches *queue, ptrdiff_t count) {
    const ptrdiff_t last = queue->dim - 1;
    ptrdiff_t next = queue->next;
    for (; count > 0 && next < queue->stop; count--) {
        const float *row = queue->rows[next++];
        if (queue->to_write) {
            fwv_prefetch_row(row, last + 1);
        } else {
            for (ptrdiff_t k = 0; k < last; k += FWV_PADDING) fwv_prefetch_far(row + k);
            fwv_prefetch_far(row + last);
        }
    }
    queue->next = next;
}

#endif
