/* The shapes in which kernels keep their sums in registers. */
#ifndef MOOSE_KERNELS_TILES_H
#define MOOSE_KERNELS_TILES_H

#include "kernels/kernels.h"
#include "kernels/lanes.h"

enum {
    TILE_COLUMNS = COLUMN_GROUP,
    /* Tiles are as large as the registers allow: 32 with AVX-512, otherwise 16. */
    FULL_COLUMNS = LANES == 8 ? 4 : LANES == 4 ? 3 : 2,
    PRODUCT_COLUMNS = LANES == 8 ? 4 : 2, /* the same, where it must divide TILE_COLUMNS */
    TILE_VECTORS = LANES == 2 ? 2 : 2 + LANES / 4,
    MAP_VECTORS = MAP_GROUP / LANES,
    TILE_ROWS = TILE_VECTORS * LANES,
    /* Doubles that are reused while they are in the first-level cache, and in the second. */
    NEAR_CHUNK = 2500,
    CACHED_CHUNK = 1 << 15,
    /* What memory delivers in one turn of a tile's loop. */
    FETCHED_BYTES = LANES == 8 ? 64 : 32
};

/* Calls a tile with its width, from 1 to 4, as a constant. */
#define FOR_WIDTH(width, tile, ...)                                                                \
    do {                                                                                           \
        if ((width) >= 4) {                                                                        \
            tile(4, __VA_ARGS__);                                                                  \
        } else if ((width) == 3) {                                                                 \
            tile(3, __VA_ARGS__);                                                                  \
        } else if ((width) == 2) {                                                                 \
            tile(2, __VA_ARGS__);                                                                  \
        } else {                                                                                   \
            tile(1, __VA_ARGS__);                                                                  \
        }                                                                                          \
    } while (0)

/* Calls a tile at each row i of a padded panel, with its height in vectors as a constant. */
/* NOLINTBEGIN(bugprone-macro-parentheses): i is declared, and `tile` may begin a statement */
#define FOR_ROW_TILES(rows, i, tile, ...)                                                          \
    do {                                                                                           \
        size_t i = 0;                                                                              \
        for (; i + TILE_ROWS <= padded(rows); i += TILE_ROWS) {                                    \
            tile(TILE_VECTORS, __VA_ARGS__);                                                       \
        }                                                                                          \
        for (; i < padded(rows); i += LANES) {                                                     \
            tile(1, __VA_ARGS__);                                                                  \
        }                                                                                          \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
