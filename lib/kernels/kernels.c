#include "kernels/kernels.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static _Atomic(const struct kernels *) chosen;

static const struct kernels *runnable(enum instruction_set isa)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    if (isa == ISA_AVX512 && __builtin_cpu_supports("avx512f") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
        return &moose__kernels_avx512;
    }
    if (isa == ISA_AVX2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        return &moose__kernels_avx2;
    }
#endif
    return isa == ISA_BASELINE ? &moose__kernels_baseline : NULL;
}

bool moose__force_kernels(enum instruction_set isa)
{
    const struct kernels *kernels = runnable(isa);
    if (kernels != NULL) {
        atomic_store_explicit(&chosen, kernels, memory_order_relaxed);
    }
    return kernels != NULL;
}

__attribute__((cold, noinline)) static const struct kernels *choose(void)
{
    static const char *const names[ISA_COUNT] = {"baseline", "avx2", "avx512"};
    const char *cap = getenv("MOOSE_KERNELS");
    const struct kernels *best = NULL;
    for (enum instruction_set isa = ISA_BASELINE; isa < ISA_COUNT; isa++) {
        best = runnable(isa) ? runnable(isa) : best;
        if (cap != NULL && strcmp(cap, names[isa]) == 0) {
            break;
        }
    }
    atomic_store_explicit(&chosen, best, memory_order_relaxed);
    return best;
}

const struct kernels *moose__kernels(void)
{
    const struct kernels *kernels = atomic_load_explicit(&chosen, memory_order_relaxed);
    return kernels ? kernels : choose();
}
