/* Least squares with more columns than rows keeps the leftmost that are independent. The usual
 * fitter finds them: it is given those kept so far, beside a few more at a time. */
#ifndef MOOSE_LINEAR_WIDE_LEFTMOST_H
#define MOOSE_LINEAR_WIDE_LEFTMOST_H

#include "linear/wide/narrowing.h"

/* Fills the roles, the kept columns and the rank of a new narrowing, for a sample whose values are
 * sound and of whose rows `count` have a positive weight. With `relations`, it fills all the rest
 * but the bounds; without, it may stop once every other column must be dependent. */
moose_status moose__keep_leftmost(struct job job, const struct sample *sample, size_t count,
                                  bool relations, struct narrowing *narrowing);

#endif
