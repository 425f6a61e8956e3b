/* A libFuzzer target for the loaders. The input's first word selects one. */
#include "support/saved.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *bytes = size >= 32 ? malloc(size) : NULL;
    if (bytes != NULL) {
        /* Otherwise almost every input would stop at the checksum. */
        reseal(memcpy(bytes, data, size), size);
    }
    for (enum saved_kind kind = 0; kind < SAVED_KINDS; kind++) {
        (void)load_and_use(kind, bytes ? bytes : data, size);
    }
    free(bytes);
    return 0;
}
