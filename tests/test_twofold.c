/* What twofold arithmetic asks of a compiler and its C library. */
#include "kernels/kernels.h"
#include "kernels/twofold.h"
#include "support/check.h"
#include "support/draws.h"
#include "support/settings.h"

/* A whole number below 2^128, modulo 2^64. */
static uint64_t wrapped(double value)
{
    const uint64_t size = (uint64_t)fmod(fabs(value), 0x1p64);
    return value < 0 ? -size : size;
}

TEST(sums_and_products_of_53_bit_integers_keep_their_last_bits)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < 1000; trial++) {
        const uint64_t a = draw_bits(&seed) >> 11;
        const uint64_t b = draw_bits(&seed) >> 11;
        const struct twofold product = twofold_add_product(
            (struct twofold){0}, (struct twofold){(double)a, 0}, (struct twofold){(double)b, 0});
        assert_true(wrapped(product.high) + wrapped(product.low) == a * b);
        const struct twofold sum = twofold_sum(0x1p30 * (double)a, (double)b);
        assert_true(wrapped(sum.high) + wrapped(sum.low) == (a << 30) + b);
    }
}

/* Each pair of terms is x b - x (b + k), so that 92-bit products cancel to a small whole number. */
TEST(a_combination_keeps_what_is_left_when_fifty_bits_cancel)
{
    enum {
        ROWS = 40,
        COLS = 20
    };
    _Alignas(ALIGNMENT) double values[COLS][ROWS], high[ROWS], low[ROWS];
    double coefficients[COLS];
    int64_t exact[ROWS] = {0};
    uint64_t seed = 2;
    for (size_t j = 0; j < COLS; j += 2) {
        const int64_t step = (int64_t)(draw_bits(&seed) % 7) - 3;
        coefficients[j] = (double)(draw_bits(&seed) >> 12);
        coefficients[j + 1] = -(coefficients[j] + (double)step);
        for (size_t i = 0; i < ROWS; i++) {
            const int64_t value = (int64_t)(draw_bits(&seed) >> 24) - ((int64_t)1 << 39);
            values[j][i] = values[j + 1][i] = (double)value;
            exact[i] -= value * step;
        }
    }
    FOR_EACH_KERNEL
    {
        moose__kernels()->combine_twofold(PANEL(values[0], ROWS, COLS, ROWS), NULL, coefficients,
                                          NULL, high, low);
        for (size_t i = 0; i < ROWS; i++) {
            assert_true(high[i] == (double)exact[i] && low[i] == 0);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_and_products_of_53_bit_integers_keep_their_last_bits),
        cmocka_unit_test(a_combination_keeps_what_is_left_when_fifty_bits_cancel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
