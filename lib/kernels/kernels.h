/* The vector kernels: one body, built for each instruction set and chosen at run time.
 *
 * Arrays with an element a row are aligned and padded like a panel's columns. None of these calls
 * BLAS, so any thread may use them at any width. */
#ifndef MOOSE_KERNELS_KERNELS_H
#define MOOSE_KERNELS_KERNELS_H

#include "kernels/panel.h"

#include <moose/views.h>

enum instruction_set {
    ISA_BASELINE,
    ISA_AVX2,
    ISA_AVX512,
    ISA_COUNT
};

/* Rows of a caller's matrix, as (value - centre) * scale, column by column. */
struct source {
    moose_matrix matrix;
    const size_t *index; /* of the rows to take, or NULL for consecutive ones from `first` */
    size_t first;
    const double *centre, *scale; /* both NULL for the values as they are */
};

/* Row index[i] of an aligned, row-major table is for row i of a panel, its padding included. */
struct scatter {
    double *table;
    size_t stride;
    const size_t *index;
    const double *shares; /* or NULL */
};

struct range {
    double least, greatest;
};

enum {
    MAP_GROUP = 16
};

/* An affine map of one row, with its vectors along the outputs. For each group of MAP_GROUP
 * outputs, `terms` holds their constants, and then their coefficients on each input less its
 * centre. */
struct row_map {
    const double *terms, *centre;
    size_t inputs, groups;
};

/* The first two outputs, and the sum of the squares of the rest. */
struct mapped_row {
    double first, second, squares;
};

/* The residuals e = y - a b of many columns y, whose sums go in the columns of `sums`. */
struct residuals {
    struct panel a, b, sums;
    const double *counted, *inflation, *root; /* for each row */
};

enum residual_sum {
    SUM_RSS,      /* of counted e^2 */
    SUM_INFLATED, /* of inflation e^2 */
    SUM_SQUARES,  /* of y^2 */
    SUM_TOTAL,    /* of root y */
    RESIDUAL_SUMS
};

struct kernels {
    enum instruction_set isa;
    size_t strip_rows; /* the fewest that make whole tiles and need no padding */
    /* Fills out's rows, and zeroes their padding. */
    void (*load)(const struct source *source, const struct panel *out);
    /* Adds the rows times the coefficients to out's one column, without keeping them. */
    void (*add_source_combination)(const struct source *source, const double *coefficients,
                                   const struct panel *out);
    /* Adds each row to the table's, in order. Given shares, it replaces each by its difference
     * from the table's, and adds that share of the difference, so as to keep running means. */
    void (*scatter)(const struct panel *a, const struct scatter *to);
    /* Multiplies each row by its factor. A factor of 0 erases even NaN. */
    void (*scale_rows)(const struct panel *a, const double *factors);
    /* out += a'b, or its upper triangle only. */
    void (*add_products)(const struct panel *a, const struct panel *b, bool upper,
                         const struct panel *out);
    /* In these two, y is a's number of rows from a source with a centre and no index, scaled by
     * `factors` unless those are NULL. The first is out += a'y. */
    void (*add_source_products)(const struct panel *a, const struct source *y,
                                const double *factors, const struct panel *out);
    void (*add_residual_squares)(const struct residuals *residuals, const struct source *y,
                                 const double *factors);
    /* out = a b. */
    void (*multiply)(const struct panel *a, const struct panel *b, const struct panel *out);
    /* As moose__apply_bordered, or without a border if that is NULL. */
    void (*apply_triangle)(const struct panel *a, const struct panel *triangle,
                           const double *border);
    /* out[i] = 2 z U z' for each row z of a. */
    void (*quadratic)(const struct panel *a, const struct panel *form, double *out);
    /* out[i] = sum_j mask[j] a[i][j] b[i][j]. A NULL mask means ones. */
    void (*row_products)(const struct panel *a, const struct panel *b, const double *mask,
                         double *out);
    /* out[j] += column j of a, times the vector. */
    void (*add_dots)(const struct panel *a, const double *vector, double *out);
    /* out += a times the coefficients, skipping those that are 0. */
    void (*add_combination)(const struct panel *a, const double *coefficients, double *out);
    /* (a + a_low) times (coefficients + coefficients_low) in twice the precision, as out + out_low.
     * Any low part may be NULL, and an output may be a column of an input. */
    void (*combine_twofold)(const struct panel *a, const struct panel *a_low,
                            const double *coefficients, const double *coefficients_low, double *out,
                            double *out_low);
    /* Widens the range to hold the values whose mask is not 0. */
    void (*widen)(const double *values, const double *mask, size_t count, struct range *range);
    /* out = (raw - centre) * scale, where out may be raw. Returns a sum of hashes of the raw rows
     * whose weight is not 0, which depends neither on their order nor on the instruction set. Saved
     * streams hold it, so it can never change. If `swapped`, it takes the last two columns the
     * other way round. */
    uint64_t (*frame_rows)(const struct panel *raw, const double *centre, const double *scale,
                           const double *weights, bool swapped, const struct panel *out);
    void (*apply_row)(const struct row_map *map, const double *values, ptrdiff_t stride,
                      struct mapped_row *out);
};

extern const struct kernels moose__kernels_baseline, moose__kernels_avx2, moose__kernels_avx512;

/* The best that the processor can run, or that MOOSE_KERNELS (baseline, avx2, avx512) allows. */
const struct kernels *moose__kernels(void);

/* For tests. Returns false, and changes nothing, if the processor cannot run them. */
bool moose__force_kernels(enum instruction_set isa);

#endif
