/* What twofold arithmetic asks of a compiler and its C library. */
#include "kernels/twofold.h"
#include "support/check.h"
#include "support/draws.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_and_products_of_53_bit_integers_keep_their_last_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
