#include "selection/staircase.h"

#include "kernels/vectorised.h"

#include <math.h>
#include <string.h>

/* The carried row is rescaled before its weight can underflow. */
static const double MAX_INFLATION = 1e100;

/* Rotates two rows so that the second starts with 0. */
static inline __attribute__((always_inline)) void rotate(double *upper, double *lower, size_t count)
{
    const double length = sqrt(upper[0] * upper[0] + lower[0] * lower[0]);
    const double cosine = length > 0 ? upper[0] / length : 1;
    const double sine = length > 0 ? lower[0] / length : 0;
#pragma omp simd
    for (size_t j = 0; j < count; j++) {
        const double a = upper[j];
        const double b = lower[j];
        upper[j] = cosine * a + sine * b;
        lower[j] = cosine * b - sine * a;
    }
}

/* Whether a dependent column stands alone without an earlier one, which leaves this much of it. */
static bool is_freed(const struct trait *dependent, const struct trait *earlier, double remainder)
{
    return dependent->tie == TIE_LEVEL
               ? dependent->unit == earlier->unit
               : earlier->tie == TIE_TANGLED && fabs(remainder) > dependent->noise;
}

struct dropping {
    const struct staircase *from;
    size_t j;
    double *carry;
    struct staircase *to;
};

/* Rotates the carry, whose true values are these over the root of the inflation, into a row that
 * starts at c. No root lies on the path from one row to the next (Gentleman 1973). Whole groups are
 * done, so that each load finds the last store whole. */
static inline __attribute__((always_inline)) double
rotate_carry(double *carry, double inflation, const double *row, size_t c, size_t cols, double *out)
{
    const double ratio = carry[c] * (1 / row[c]);
    const double inflated = inflation + ratio * ratio;
    const double scale = 1 / sqrt(inflation * inflated);
    const double of_carry = ratio * scale;
    const double of_row = inflation * scale;
    for (size_t group = c / ROW_GROUP * ROW_GROUP; group <= cols; group += ROW_GROUP) {
#pragma omp simd simdlen(8)
        for (size_t k = 0; k < ROW_GROUP; k++) {
            const double a = carry[group + k];
            const double b = row[group + k];
            out[group + k] = of_carry * a + of_row * b;
            carry[group + k] = a - ratio * b;
        }
    }
    return inflated;
}

static void deflate(const double *carry, double inflation, size_t c, size_t cols, double *out)
{
    const double scale = 1 / sqrt(inflation);
    for (; c <= cols; c++) {
        out[c] = carry[c] * scale;
    }
}

/* The dropped column's row is carried down the others, until a dependent column takes it. */
VECTORISED(drop, const struct dropping *, dropping)
{
    const struct staircase old = *dropping->from;
    struct staircase *to = dropping->to;
    const size_t j = dropping->j;
    const struct trait *dropped = trait_at(&old, j);
    const size_t cols = old.cols - j - 1;
    double *carry = dropping->carry;
    bool carrying = has_row(&old, j);
    for (size_t group = 0; group <= cols && carrying; group += ROW_GROUP) {
        memcpy(carry + group, row_of(&old, old.tops[j]) + j + 1 + group, ROW_GROUP * sizeof *carry);
    }
    double inflation = 1;
    size_t rank = 0;
    for (size_t c = 0, source = j + 1; c < cols; c++, source++) {
        const double *row = row_of(&old, old.tops[source]) + j + 1;
        const bool independent = has_row(&old, source);
        double *out = row_of(to, rank);
        to->columns[c] = old.columns[source];
        to->tops[c] = rank;
        rank += independent;
        if (independent && carrying) {
            inflation = rotate_carry(carry, inflation, row, c, cols, out);
        } else if (independent) {
            memmove(out + c, row + c, (cols + 1 - c) * sizeof *row);
        } else if (carrying && is_freed(trait_at(to, c), dropped, carry[c] / sqrt(inflation))) {
            deflate(carry, inflation, c, cols, out);
            carrying = false;
            rank++;
        }
        if (inflation > MAX_INFLATION) {
            deflate(carry, inflation, c, cols, carry);
            inflation = 1;
        }
    }
    to->cols = cols;
    to->tops[cols] = rank;
    to->rss = old.rss + (carrying ? carry[cols] * carry[cols] / inflation : 0);
}

void moose__drop_column(const struct staircase *from, size_t j, double *spare, struct staircase *to)
{
    drop(&(struct dropping){from, j, spare, to});
}

/* Exchanges columns j and j + 1. */
static void swap_columns(struct staircase *stairs, size_t j)
{
    const size_t top = stairs->tops[j];
    const size_t bottom = stairs->tops[j + 2];
    const bool first_has_row = has_row(stairs, j);
    if (has_row(stairs, j + 1)) {
        row_of(stairs, bottom - 1)[j] = 0;
    }
    for (size_t i = 0; i < bottom; i++) {
        double *pair = row_of(stairs, i) + j;
        const double first = pair[0];
        pair[0] = pair[1];
        pair[1] = first;
    }
    const size_t column = stairs->columns[j];
    stairs->columns[j] = stairs->columns[j + 1];
    stairs->columns[j + 1] = column;
    double *upper = row_of(stairs, top) + j;
    if (bottom == top + 2) {
        rotate(upper, upper + stairs->stride, stairs->cols + 1 - j);
    } else if (bottom > top) {
        stairs->tops[j + 1] = top + (!first_has_row || is_freed(trait_at(stairs, j),
                                                                trait_at(stairs, j + 1), upper[0]));
    }
}

/* By insertion, since the order is nearly right already. */
void moose__sort_columns(struct staircase *stairs, const double *keys)
{
    for (size_t next = 1; next < stairs->cols; next++) {
        const double key = keys[stairs->columns[next]];
        for (size_t j = next; j > 0 && key > keys[stairs->columns[j - 1]]; j--) {
            swap_columns(stairs, j - 1);
        }
    }
}

/* Each coefficient is taken from all the rows above at once, so that no sum waits for another. */
void moose__solve_staircase(const struct staircase *stairs, double *coefficients)
{
    for (size_t i = 0; i < rank_of(stairs); i++) {
        coefficients[i] = row_of(stairs, i)[stairs->cols];
    }
    for (size_t j = stairs->cols; j-- > 0;) {
        const size_t top = stairs->tops[j];
        const double value =
            has_row(stairs, j) ? coefficients[top] * (1 / row_of(stairs, top)[j]) : 0;
        for (size_t i = top; i-- > 0;) {
            coefficients[i] -= value * row_of(stairs, i)[j];
        }
        coefficients[j] = value;
    }
}

struct inverse moose__take_inverse(size_t rank, struct arena *arena)
{
    return (struct inverse){TAKE_UNSET(arena, double, padded(rank) * rank),
                            TAKE(arena, double, padded(rank)), TAKE(arena, double, rank),
                            TAKE(arena, double, rank), TAKE(arena, size_t, rank + 1)};
}

struct inversion {
    const struct staircase *stairs;
    const struct inverse *inverse;
};

/* Rows of V are found from the last, a group at a time, so that their sums stay in registers. */
VECTORISED(invert, const struct inversion *, inversion)
{
    const struct staircase *stairs = inversion->stairs;
    const struct inverse v = *inversion->inverse;
    const size_t rank = rank_of(stairs);
    const size_t stride = padded(rank);
    for (size_t i = rank; i-- > 0;) {
        const double *row = row_of(stairs, i);
        const double reciprocal = 1 / row[v.positions[i]];
        double *out = v.rows + i * stride;
        double squares = 0;
        double coefficient = 0;
        for (size_t start = i / ROW_GROUP * ROW_GROUP; start < rank; start += ROW_GROUP) {
            double sums[ROW_GROUP] = {0};
            for (size_t l = min_size(start + ROW_GROUP, rank); --l > i;) {
                const double *lower = v.rows + l * stride + start;
                const double entry = row[v.positions[l]];
#pragma omp simd simdlen(8)
                for (size_t j = 0; j < ROW_GROUP; j++) {
                    sums[j] -= entry * lower[j];
                }
            }
#pragma omp simd reduction(+ : squares, coefficient)
            for (size_t j = 0; j < ROW_GROUP; j++) {
                const double value = (start + j == i ? 1 : sums[j]) * reciprocal;
                out[start + j] = value;
                squares += value * value;
                coefficient += value * v.y[start + j];
            }
        }
        v.coefficients[i] = coefficient;
        v.squares[i] = squares;
    }
}

void moose__invert_staircase(const struct staircase *stairs, const struct inverse *inverse)
{
    const size_t rank = rank_of(stairs);
    for (size_t j = 0; j < stairs->cols; j++) {
        inverse->positions[stairs->tops[j]] = j;
    }
    for (size_t i = 0; i < padded(rank); i++) {
        inverse->y[i] = i < rank ? row_of(stairs, i)[stairs->cols] : 0;
    }
    invert(&(struct inversion){stairs, inverse});
}

struct panel moose__inverse_rows(const struct staircase *stairs, const struct inverse *inverse,
                                 size_t first, size_t end, size_t from)
{
    const size_t stride = padded(rank_of(stairs));
    const struct panel rows = panel_of(inverse->rows + first * stride + from,
                                       rank_of(stairs) - from, end - first, stride);
    for (size_t i = first; i < end; i++) {
        memset(column(&rows, i - first), 0, (i - from) * sizeof(double));
    }
    return rows;
}
