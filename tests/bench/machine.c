#include "machine.h"

#include "harness.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    DOUBLES = 1 << 24, /* a thread's, far beyond any cache */
    STREAMS = 8,
    CHAINS = 96, /* enough independent sums to hide the latency at any vector width */
    ROUNDS = 1 << 22
};

#ifdef __x86_64__
#define WIDEST __attribute__((target_clones("avx512f", "fma", "default")))
#else
#define WIDEST
#endif

struct share {
    double *values;
    double result;
};

WIDEST static double sum_memory(const double *values)
{
    double sums[STREAMS] = {0};
    for (size_t i = 0; i < DOUBLES / STREAMS; i += 8) {
        for (size_t s = 0; s < STREAMS; s++) {
            sums[s] += values[s * (DOUBLES / STREAMS) + i]; /* one value brings its cache line */
        }
    }
    double total = 0;
    for (size_t s = 0; s < STREAMS; s++) {
        total += sums[s];
    }
    return total;
}

WIDEST static double multiply_add(const double *values)
{
    double sums[CHAINS];
    memcpy(sums, values, sizeof sums);
    for (size_t round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 96
        for (size_t c = 0; c < CHAINS; c++) {
            sums[c] = fma(sums[c], 0.5, 1);
        }
    }
    memcpy((double *)values, sums, sizeof sums);
    return sums[0];
}

static void *read_share(void *share)
{
    ((struct share *)share)->result = sum_memory(((struct share *)share)->values);
    return NULL;
}

static void *compute_share(void *share)
{
    ((struct share *)share)->result = multiply_add(((struct share *)share)->values);
    return NULL;
}

static void *fault_share(void *share)
{
    const size_t bytes = DOUBLES * sizeof(double);
    double *fresh = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (fresh == MAP_FAILED) {
        abort();
    }
#ifdef MADV_HUGEPAGE
    (void)madvise(fresh, bytes, MADV_HUGEPAGE);
#endif
    ((struct share *)share)->result = ((volatile double *)memset(fresh, 1, bytes))[0];
    munmap(fresh, bytes);
    return NULL;
}

struct pair {
    void *(*work)(void *share);
    struct share shares[2];
};

static void run_pair(void *context)
{
    struct pair *pair = context;
    pthread_t other;
    if (pthread_create(&other, NULL, pair->work, &pair->shares[1]) != 0) {
        abort();
    }
    pair->work(&pair->shares[0]);
    pthread_join(other, NULL);
}

static double rate(struct pair *pair, void *(*work)(void *share), double amount)
{
    pair->work = work;
    return 2 * amount / best_seconds(run_pair, pair);
}

struct limits measure_limits(void)
{
    const size_t bytes = DOUBLES * sizeof(double);
    double *values = memset(allocate(2 * (size_t)DOUBLES), 1, 2 * bytes);
    struct pair pair = {.shares = {{values, 0}, {values + DOUBLES, 0}}};
    const struct limits limits = {rate(&pair, read_share, (double)bytes),
                                  rate(&pair, fault_share, (double)bytes),
                                  rate(&pair, compute_share, 2.0 * CHAINS * ROUNDS)};
    free(values);
    return limits;
}
