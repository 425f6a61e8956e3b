#include "kernels/kernels.h"

#ifdef __x86_64__
#define LANES 8
#define KERNELS moose__kernels_avx512
#define KERNELS_ISA ISA_AVX512
#include "kernels/body.h"
#endif
