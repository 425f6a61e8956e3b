/* Every feature of the API as an operation that makes its handles, notes its results and frees all.
 * Tests of failures, threads and extreme values run the whole list. */
#ifndef MOOSE_TESTS_OPERATIONS_H
#define MOOSE_TESTS_OPERATIONS_H

#include "support/draws.h"

#include <moose/moose.h>

enum {
    MOST_NOTES = 256
};

struct trial {
    const struct problem *train, *test; /* at least two columns, the first two in one unit */
    const moose_options *options;
    int y_exponent, weight_exponent; /* notes are divided by these powers of two */
    double notes[MOST_NOTES];
    size_t count;
    const char *unexplained; /* a result that was infinite, or NaN without a flag */
    const char *handle_left; /* a constructor that failed and left its output set */
};

struct operation {
    const char *name;
    moose_status (*run)(struct trial *trial);
    bool dense; /* its work grows as the square of the rows */
};

extern const struct operation OPERATIONS[];
extern const size_t OPERATION_COUNT;

#endif
