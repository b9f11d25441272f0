/* Instantiates every kernel over the including file's vectors (see vec.h), as SET_TABLE. */
#include "slices.h"

#include "cosines.h"
#include "logistic.h"
#include "pooling.h"
#include "glove.h"
#include "tile.h"

const fwv_kernels SET_TABLE = {
    .name = SET_NAME,
    .train_tile = train_tile,
    .train_input = train_input,
    .pool = pool,
    .spread = spread,
    .cosines = cosines,
    .train_cells = train_cells,
};
