#include "relay.h"

#include "fail.h"

#include <string.h>

enum {
    PARCEL_BYTES = 1 << 19 /* milliseconds of work, against microseconds to start a thread */
};

static void *deliver(void *context)
{
    const struct relay *relay = context;
    /* Copies, since the other thread keeps writing beside the originals. */
    const struct parcel parcel = relay->sent;
    const record_reader reader = relay->reader;
    void *reader_context = relay->context;
    char *text = parcel.text;
    size_t *starts = parcel.starts;
    for (size_t i = 0; i < parcel.count; i++) {
        struct record record = parcel.records[i];
        record.text = text;
        record.starts = starts;
        reader(reader_context, &record);
        text += record.length;
        starts += record.count;
    }
    return NULL;
}

static void dispatch(struct relay *relay, bool wait)
{
    if (relay->running) {
        (void)pthread_join(relay->thread, NULL);
    }
    const struct parcel delivered = relay->sent;
    relay->sent = relay->filling;
    relay->filling = delivered;
    relay->filling.count = relay->filling.length = relay->filling.fields = 0;
    relay->running = !wait && pthread_create(&relay->thread, NULL, deliver, relay) == 0;
    if (!relay->running) {
        (void)deliver(relay);
    }
}

void relay_add(struct relay *relay, const struct record *record)
{
    struct parcel *parcel = &relay->filling;
    parcel->records =
        reserve(parcel->records, &parcel->record_capacity, parcel->count + 1, sizeof *record);
    parcel->text =
        reserve(parcel->text, &parcel->text_capacity, parcel->length + record->length, 1);
    parcel->starts = reserve(parcel->starts, &parcel->field_capacity,
                             parcel->fields + record->count, sizeof(size_t));
    parcel->records[parcel->count++] = *record;
    memcpy(parcel->text + parcel->length, record->text, record->length);
    memcpy(parcel->starts + parcel->fields, record->starts, record->count * sizeof(size_t));
    parcel->length += record->length;
    parcel->fields += record->count;
    if (parcel->length >= PARCEL_BYTES) {
        dispatch(relay, false);
    }
}

static void parcel_free(struct parcel *parcel)
{
    free(parcel->records);
    free(parcel->text);
    free(parcel->starts);
}

void relay_finish(struct relay *relay)
{
    dispatch(relay, true);
    parcel_free(&relay->filling);
    parcel_free(&relay->sent);
}
