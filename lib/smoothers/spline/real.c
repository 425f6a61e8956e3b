#include "smoothers/spline/spline.h"

#define SCALAR double
#define NAMED(name) real_##name
#define SHARED(name) moose__real_##name
#include "smoothers/spline/filter_body.h"
