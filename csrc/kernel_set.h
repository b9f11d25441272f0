/* Instantiates every kernel over the including file's vectors (see vec.h), as SET_TABLE. */
#include "slices.h"

#include "cosines.h"
#include "logistic.h"
#include "pooling.h"
#include "glove.h"
#ifndef SET_WITHOUT_TILE
#include "tile.h"
#endif

const fwv_kernels SET_TABLE = {
    .name = SET_NAME,
#ifndef SET_WITHOUT_TILE
    .train_tile = train_tile,
#endif
    .logistic = logistic,
    .pool = pool,
    .spread = spread,
    .cosines = cosines,
    .train_cells = train_cells,
};
