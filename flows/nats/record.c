/* Records, their ids and their partitions. */
#include <stdarg.h>
#include <stdio.h>

#include <weir/nats.h>

static int record_copy(void *to, const void *from, size_t n) {
    return weir_copy(&weir_bytes_type, to, from,
                     n * (sizeof(weir_nats_record) / sizeof(weir_bytes)));
}

static void record_drop(void *records, size_t n) {
    weir_drop(&weir_bytes_type, records, n * (sizeof(weir_nats_record) / sizeof(weir_bytes)));
}

const weir_type weir_nats_record_type = WEIR_OWNING(weir_nats_record, record_copy, record_drop);

int weir_nats_set_id(weir_nats_record *record, const char *format, ...) {
    char text[WEIR_NATS_MAX_ID + 1];
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (size < 0 || size > WEIR_NATS_MAX_ID)
        return weir_fail(WEIR_ELIMIT, "weir_nats_set_id: the id is longer than %d bytes",
                         WEIR_NATS_MAX_ID);
    weir_bytes_drop(&record->id);
    return weir_bytes_clone(text, (size_t)size, &record->id);
}

size_t weir_nats_partition(const weir_bytes *key, size_t partitions) {
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < key->size; i++)
        hash = (hash ^ (unsigned char)key->data[i]) * 16777619U;
    return partitions ? hash % partitions : 0;
}
