/* The kernel that takes a panel's rows to the rows of a table. */
#ifndef MOOSE_KERNELS_SCATTERING_H
#define MOOSE_KERNELS_SCATTERING_H

#include "kernels/lookahead.h"
#include "kernels/tiles.h"

INLINE void scatter_square(bool averaging, const struct panel *a, const struct scatter *to,
                           size_t i, size_t j)
{
    lanes square[LANES];
    UNROLLED (size_t l = 0; l < LANES; l++) {
        square[l] = j + l < a->cols ? *lanes_at(column(a, j + l) + i) : (lanes){0};
    }
    transpose(square);
    UNROLLED (size_t l = 0; l < LANES; l++) {
        lanes *row = lanes_at(to->table + to->index[i + l] * to->stride + j);
        if (averaging) {
            square[l] -= *row;
            *row = multiply_add(square[l], broadcast(to->shares[i + l]), *row);
        } else {
            *row += square[l];
        }
    }
    if (averaging) {
        transpose(square);
        UNROLLED (size_t l = 0; l < LANES; l++) {
            if (j + l < a->cols) {
                *lanes_at(column(a, j + l) + i) = square[l];
            }
        }
    }
}

static void scatter(const struct panel *given, const struct scatter *given_to)
{
    /* Copies, which the stores below cannot alias. */
    const struct panel a = *given;
    const struct scatter to = *given_to;
    for (size_t i = 0; i < padded(a.rows); i += LANES) {
        for (size_t j = 0; j < a.cols; j += LANES) {
            fetch_lines(a.ahead, LANES / 2);
            if (to.shares != NULL) {
                scatter_square(true, &a, &to, i, j);
            } else {
                scatter_square(false, &a, &to, i, j);
            }
        }
    }
}

#endif
