#include "support/shorthand.h"

#include <sys/mman.h>

/* Only the pages that hold the five rows are ever touched. */
TEST(offsets_beyond_2_to_the_31_are_reached)
{
    if (SIZE_MAX <= UINT32_MAX) {
        skip();
    }
    const size_t stride = (size_t)1 << 30;
    const size_t bytes = (4 * stride + 1) * sizeof(double);
    double *x = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (x == MAP_FAILED) {
        skip();
    }
    for (size_t i = 0; i < 5; i++) {
        x[i * stride] = (double)i;
    }
    moose_fit *fit = fit_of(&(moose_matrix){x, 5, 1, (ptrdiff_t)stride, 1}, LINE_Y, NULL, NULL);
    assert_values(coefficients_of(fit), 1e-15, 1.4, 0.8);
    moose_fit_free(fit);
    munmap(x, bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(offsets_beyond_2_to_the_31_are_reached)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
