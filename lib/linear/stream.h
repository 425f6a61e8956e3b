/* A stream from inside: a fitter that the caller drives. */
#ifndef MOOSE_LINEAR_STREAM_H
#define MOOSE_LINEAR_STREAM_H

#include "linear/fitter.h"

#include <moose/stream.h>

struct moose_stream {
    struct arena arena;
    struct fitter fitter;
    struct gathered chunk; /* a chunk is gathered apart, so that a refused one leaves no trace */
};

/* Makes an equal fitter, which must be freed whether or not this succeeds. */
moose_status moose__copy_fitter(const struct fitter *fitter, struct fitter *copy);

/* Makes a stream of a fitter, given the status of making that. On an error, frees the fitter. */
moose_status moose__adopt_fitter(moose_status status, const struct fitter *fitter,
                                 moose_stream **stream);

#endif
