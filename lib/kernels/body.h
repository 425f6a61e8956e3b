/* The kernels of kernels.h. A file defines LANES, KERNELS and KERNELS_ISA, then includes this.
 *
 * Vectors run along the rows of a panel, so no kernel cares how many columns there are. */
#include "kernels/loading.h"
#include "kernels/products.h"
#include "kernels/scattering.h"
#include "kernels/strips.h"
#include "kernels/vectors.h"

const struct kernels KERNELS = {
    .isa = KERNELS_ISA,
    .strip_rows = TILE_ROWS % ROW_GROUP == 0 ? TILE_ROWS : 2 * TILE_ROWS,
    .load = load,
    .add_source_combination = add_source_combination,
    .scatter = scatter,
    .scale_rows = scale_rows,
    .add_products = add_products,
    .add_source_products = add_source_products,
    .add_residual_squares = add_residual_squares,
    .multiply = multiply,
    .apply_triangle = apply_triangle,
    .quadratic = quadratic,
    .row_products = row_products,
    .add_dots = add_dots,
    .add_combination = add_combination,
    .combine_twofold = combine_twofold,
    .widen = widen,
    .frame_rows = frame_rows,
    .apply_row = apply_row,
};
