/* Hands records to their reader in parcels, on a second thread, while the next are parsed. The
 * reader gets them in order, and on one thread at a time. */
#ifndef MOOSE_COMMAND_RELAY_H
#define MOOSE_COMMAND_RELAY_H

#include "records.h"

#include <pthread.h>

/* Records end to end. Their own pointers are not set, since these arrays move as they grow. */
struct parcel {
    struct record *records;
    char *text;
    size_t *starts;
    size_t count, length, fields;
    size_t record_capacity, text_capacity, field_capacity;
};

/* Set the first two members, and zero the rest. */
struct relay {
    record_reader reader;
    void *context;
    struct parcel filling, sent;
    pthread_t thread;
    bool running;
};

void relay_add(struct relay *relay, const struct record *record);

/* Returns once the reader has had every record, and frees the parcels. */
void relay_finish(struct relay *relay);

#endif
