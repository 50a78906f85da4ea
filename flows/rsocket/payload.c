#include <weir/payload.h>
#include <weir/stage.h>

#include "lib/desc.h"

static int payload_copy(void *to, const void *from, size_t n) {
    weir_handles_copy(to, from, n, sizeof(weir_payload), offsetof(weir_payload, data.owner));
    return weir_handles_copy(to, from, n, sizeof(weir_payload),
                             offsetof(weir_payload, metadata.owner));
}

static void payload_drop(void *values, size_t n) {
    weir_handles_drop(values, n, sizeof(weir_payload), offsetof(weir_payload, data.owner));
    weir_handles_drop(values, n, sizeof(weir_payload), offsetof(weir_payload, metadata.owner));
}

const weir_type weir_payload_type = WEIR_OWNING(weir_payload, payload_copy, payload_drop);

void weir_payload_drop(weir_payload *payload) {
    if (!payload)
        return;
    weir_bytes_drop(&payload->data);
    weir_bytes_drop(&payload->metadata);
}

static int share_data(void *ctx, const void *payload, void *out) {
    const weir_bytes *data = &((const weir_payload *)payload)->data;
    (void)ctx;
    *(weir_bytes *)out = (weir_bytes){data->data, data->size, weir_handle_ref(data->owner)};
    return 0;
}

weir_flow *weir_payload_data(weir_flow *in) {
    weir_desc *payloads = desc_expect((weir_desc *)in, &weir_payload_type, "weir_payload_data");
    return weir_map((weir_flow *)payloads, &weir_bytes_type, share_data, NULL);
}
