#include "base/memory.h"

#include "base/system.h"

/* Finding the limit takes as long as a small fit, and any machine has this much. */
static const double UNCHECKED_BYTES = 32e6;

moose_status moose__check_memory(double doubles)
{
    const double bytes = doubles * sizeof(double);
    const double limit = bytes > UNCHECKED_BYTES ? (double)moose__memory_limit() : bytes;
    if (bytes > limit) {
        return FAIL(MOOSE_ERROR_MEMORY,
                    "this needs at least %.3g GB of memory, but the process can have only %.3g GB",
                    bytes / 1e9, limit / 1e9);
    }
    return MOOSE_OK;
}
