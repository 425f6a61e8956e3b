#include "linalg/triangle.h"

#include "base/watch.h"
#include "kernels/kernels.h"

void moose__solve_triangle(const struct panel *triangle, const double *kept, double *values)
{
    for (size_t j = triangle->cols; j-- > 0;) {
        const double *terms = column(triangle, j);
        const double value = values[j] = kept == NULL || kept[j] != 0 ? values[j] / terms[j] : 0;
        for (size_t i = 0; i < j; i++) {
            values[i] -= value * terms[i];
        }
    }
}

static struct twofold element(const struct panel *high, const struct panel *low, size_t i, size_t j)
{
    return (struct twofold){column(high, j)[i], low->data ? column(low, j)[i] : 0};
}

/* -a / b. */
static struct twofold negated_quotient(struct twofold a, struct twofold b)
{
    struct twofold quotient = {-twofold_value(a) / b.high, 0};
    quotient.low = -twofold_value(twofold_add_product(a, quotient, b)) / b.high;
    return quotient;
}

void moose__solve_twofold_triangle(const struct panel *high, const struct panel *low,
                                   const double *kept, struct twofold *values)
{
    for (size_t j = high->cols; j-- > 0;) {
        const struct twofold step = kept[j] != 0
                                        ? negated_quotient(values[j], element(high, low, j, j))
                                        : (struct twofold){0, 0};
        for (size_t i = 0; i < j; i++) {
            values[i] = twofold_add_product(values[i], step, element(high, low, i, j));
        }
        values[j] = (struct twofold){-step.high, -step.low};
    }
}

void moose__invert_triangle(const struct panel *high, const struct panel *low, const double *kept,
                            const struct panel *inverse, const struct panel *inverse_low)
{
    for (size_t j = 0, rank = 0; j < high->cols; j++) {
        if (!moose__carry_on(FLOPS_PER_STEP * (double)(rank * j) / ROW_GROUP)) {
            return;
        }
        const bool is_kept = kept == NULL || kept[j] != 0;
        const struct panel earlier = panel_of(inverse->data, rank, j, inverse->stride);
        double *out = column(inverse, j);
        if (low->data == NULL) {
            moose__kernels()->add_combination(&earlier, column(high, j), out);
        } else {
            moose__kernels()->combine_twofold(&earlier, inverse_low, column(high, j),
                                              column(low, j), out, column(inverse_low, j));
        }
        out[rank] -= is_kept;
        for (size_t i = 0; i <= rank && low->data == NULL; i++) {
            out[i] /= -column(high, j)[j];
        }
        for (size_t i = 0; i <= rank && low->data != NULL; i++) {
            const struct twofold value =
                negated_quotient(element(inverse, inverse_low, i, j), element(high, low, j, j));
            out[i] = value.high;
            column(inverse_low, j)[i] = value.low;
        }
        rank += is_kept;
    }
}
