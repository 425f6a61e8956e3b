/* Walking a part of the tree depth first, and handing some of it to another walker. */
#ifndef MOOSE_SELECTION_WALKER_H
#define MOOSE_SELECTION_WALKER_H

#include "selection/tree.h"

size_t moose__walker_bytes(const struct tree *tree);
moose_status moose__walker_new(const struct tree *tree, struct arena *arena,
                               struct walker **walker);

/* Goes on until it is done, or has done so much work. */
void moose__walk(struct walker *walker, size_t work);

/* Gives an idle walker some of another's open children, and says whether there were any. */
bool moose__share_work(struct walker *busy, struct walker *idle);

/* The share of all the subsets that it has yet to consider. */
double moose__share_left(const struct walker *walker);

#endif
