/* The training or reference file: which of its columns do what, and all their rows. */
#ifndef MOOSE_COMMAND_TRAINING_H
#define MOOSE_COMMAND_TRAINING_H

#include "sheet.h"

enum omission {
    OMITTED_NOT,
    OMITTED_BY_OPTION,
    OMITTED_AS_ROW_LABELS,
    OMITTED_AS_ID,
    OMITTED_AS_NAMELESS,
    OMITTED_AS_BLANK /* it has neither a name nor values */
};

struct training {
    struct sheet sheet;
    enum omission *omitted; /* for each field: why the library is not given it */
};

struct training training_read(const struct settings *settings);

void training_free(struct training *training);

#endif
