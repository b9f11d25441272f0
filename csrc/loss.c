/* The scalar side of logistic.h, shared by every kernel set. */
#include <math.h>

#include "kernels.h"

#define SIGN(index, j) ((index) >> (j) < 2 ? 0.0f : (index) >> (j) & 1 ? 1.0f : -1.0f)
#define SIGNS(i) SIGN(i, 0), SIGN(i, 1), SIGN(i, 2), SIGN(i, 3), SIGN(i, 4), SIGN(i, 5), 0, 0
#define ROWS_2(i) {SIGNS(i), SIGNS(i)}, {SIGNS(i + 1), SIGNS(i + 1)}
#define ROWS_8(i) ROWS_2(i), ROWS_2(i + 2), ROWS_2(i + 4), ROWS_2(i + 6)
#define ROWS_32(i) ROWS_8(i), ROWS_8(i + 8), ROWS_8(i + 16), ROWS_8(i + 24)

const float fwv_label_signs[2 << FWV_TILE_WIDTH][2 * FWV_SCORE_STRIDE] = {
    ROWS_32(0), ROWS_32(32), ROWS_32(64), ROWS_32(96)};

void fwv_fold_loss(fwv_loss *loss) {
    /* A double holds the product of eight floats. */
    for (int half = 0; half < FWV_PADDING; half += 8) {
        double product = 1, hinges = 0;
        for (int i = half; i < half + 8; i++) {
            product *= loss->factors[i];
            hinges += loss->hinges[i];
            loss->factors[i] = 1;
            loss->hinges[i] = 0;
        }
        loss->total += hinges + log(product);
    }
    loss->pending = 0;
}

double fwv_take_loss(fwv_loss *loss) {
    fwv_fold_loss(loss);
    const double total = loss->total;
    loss->total = 0;
    return total;
}
