/* Data sets with exact results: those in tests/data/cases, and those in the folder that the
 * environment variable MOOSE_EXTRA_CASES names. */
#ifndef MOOSE_TESTS_CASES_H
#define MOOSE_TESTS_CASES_H

#include <moose/moose.h>

/* A file of `quantity,index,value` lines, in which a quantity's lines are together and in order. */
struct stored {
    char (*names)[48];
    double *values;
    size_t count;
};

bool stored_read(const char *path, struct stored *stored);
/* A quantity's values and their number, or NULL. `count` may be NULL. */
const double *stored_find(const struct stored *stored, const char *quantity, size_t *count);
void stored_free(struct stored *stored);

struct reference_case {
    char folder[1024];
    const char *name;
    double *train, *test; /* row-major, with y first */
    moose_matrix x, test_x;
    moose_vector y, test_y;
    bool intercept;
    struct stored expected;
};

/* Returns false if neither folder has the case. */
bool case_read(const char *name, struct reference_case *loaded);
void case_free(struct reference_case *loaded);

/* Calls `check` on every case of both folders. */
void for_each_case(void (*check)(const struct reference_case *loaded));

/* -log10 of the largest relative error of any element, at most 16. */
double correct_digits(const double *actual, const double *expected, size_t count);

/* The digits that the library promises for "coefficient", "leverage", "press" or "projected_mse":
 * two fewer than the best peer's, but no more than 12. */
double promised_digits(const struct reference_case *loaded, const char *quantity);

/* Fails the test unless `actual` has that many digits of the quantity, if the case has it. */
void assert_digits(const struct reference_case *loaded, const char *quantity, const double *actual,
                   double digits);

#endif
