/* Forward selection on wide data takes no more columns than there are rows. So it is first run on
 * the rows themselves, and the candidates are then made from those few columns alone, beside enough
 * others that the fullest model is as full as x's. */
#ifndef MOOSE_SELECTION_SCREENING_H
#define MOOSE_SELECTION_SCREENING_H

#include "selection/search.h"

/* Sets candidates->screened, and makes `*narrow` the same search among those columns. It borrows
 * from the arena. */
moose_status moose__screen_columns(struct job job, const struct sample *sample,
                                   const moose_search *search, struct arena *arena,
                                   moose_candidates *candidates, moose_search *narrow);

#endif
