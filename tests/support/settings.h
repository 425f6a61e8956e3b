/* Options for tests, and a way to repeat a check on every kernel. */
#ifndef MOOSE_TESTS_SETTINGS_H
#define MOOSE_TESTS_SETTINGS_H

#include "base/options.h"
#include "kernels/kernels.h"

/* Options that need no freeing. */
#define WITH(...) (&(const moose_options){__VA_ARGS__, .intercept = true})
#define WITHOUT_INTERCEPT (&(const moose_options){.intercept = false})

/* Runs a statement on each set of kernels that the processor can run, the best last. */
#define FOR_EACH_KERNEL                                                                            \
    for (enum instruction_set isa = ISA_BASELINE; isa < ISA_COUNT && moose__force_kernels(isa);    \
         isa++)

#endif
