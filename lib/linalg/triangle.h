/* Upper triangles: solving with them, and inverting them. Where there is a mask `kept`, the rows
 * and columns at its zeros take no part. */
#ifndef MOOSE_LINALG_TRIANGLE_H
#define MOOSE_LINALG_TRIANGLE_H

#include "kernels/panel.h"
#include "kernels/twofold.h"

/* values = T^-1 values. T may have any stride, and `kept` may be NULL. */
void moose__solve_triangle(const struct panel *triangle, const double *kept, double *values);

/* The same in twofold arithmetic, for T = high + low. `low` may have no data. */
void moose__solve_twofold_triangle(const struct panel *high, const struct panel *low,
                                   const double *kept, struct twofold *values);

/* Fills the zeroed `inverse` so that inverse T = I, without the rows that are not kept, and with a
 * spare one. If `low` has data, so must `inverse_low`, and the work is in twofold arithmetic. */
void moose__invert_triangle(const struct panel *high, const struct panel *low, const double *kept,
                            const struct panel *inverse, const struct panel *inverse_low);

#endif
