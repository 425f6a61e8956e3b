/* What two threads of this machine can do at best. */
#ifndef MOOSE_BENCH_MACHINE_H
#define MOOSE_BENCH_MACHINE_H

struct limits {
    double bytes;       /* read from memory, a second */
    double fresh_bytes; /* of new memory faulted in and written, a second */
    double flops;       /* in multiply-adds on registers, counted as two */
};

struct limits measure_limits(void);

#endif
