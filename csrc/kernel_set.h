/* Instantiates every kernel over the including file's vectors (see vec.h), as SET_TABLE. */
#include "slices.h"

#include "cosines.h"
#include "logistic.h"
#include "pooling.h"
#include "glove.h"
#include "block.h"
#include "windows.h"

const fwv_kernels SET_TABLE = {
    .name = SET_NAME,
    .train_block = train_block,
    .copy_rows = copy_rows,
    .add_to_rows = add_to_rows,
    .pool_windows = pool_windows,
    .spread_windows = spread_windows,
    .pool = pool,
    .spread = spread,
    .cosines = cosines,
    .train_cells = train_cells,
};
