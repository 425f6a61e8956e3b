#include "smoothing/spline.h"

#define SCALAR double
#define NAMED(name) real_##name
#define SHARED(name) moose__real_##name
#include "smoothing/spline_filter_body.h"
