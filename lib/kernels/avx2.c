#include "kernels/kernels.h"

#ifdef __x86_64__
#define LANES 4
#define KERNELS moose__kernels_avx2
#define KERNELS_ISA ISA_AVX2
#include "kernels/body.h"
#endif
