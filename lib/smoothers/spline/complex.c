#include "smoothers/spline/spline.h"

#define SCALAR double complex
#define NAMED(name) complex_##name
#define SHARED(name) moose__complex_##name
#include "smoothers/spline/filter_body.h"
