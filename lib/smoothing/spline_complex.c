#include "smoothing/spline.h"

#define SCALAR double complex
#define NAMED(name) complex_##name
#define SHARED(name) moose__complex_##name
#include "smoothing/spline_filter_body.h"
