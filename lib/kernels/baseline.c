#include "kernels/kernels.h"

#define LANES 2
#define KERNELS moose__kernels_baseline
#define KERNELS_ISA ISA_BASELINE
#include "kernels/body.h"
