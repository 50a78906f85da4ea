/*
 * Text to UTF-8, through iconv. A sequence that an item leaves unfinished is kept, and the next item's
 * bytes are added to it one at a time until it converts, so no item is copied.
 */
#include <iconv.h>

#include <weir/frame.h>

#include "flows/io/read.h"
#include "flows/stage/transform.h"

enum {
    LONGEST_SEQUENCE = 32,
    PIECE_SIZE = 64 << 10,
    EXPANSION = 3 /* enough for nearly all text; the rest takes another piece */
};

struct decode_flow {
    struct transform_flow transform;
    char encoding[64];
};

struct decoder {
    iconv_t converter;
    bool is_open;
    uint64_t offset; /* of the first byte that has not been converted */
    size_t kept_size;
    char kept[LONGEST_SEQUENCE];
};

static const char *encoding_of(const weir_outlet *outlet) {
    return ((const struct decode_flow *)transform_of(outlet))->encoding;
}

static int refuse(const struct decoder *self, const weir_outlet *outlet, const char *flaw) {
    const char *file = weir__file_behind(&transform_of(outlet)->desc);
    return weir_fail(WEIR_EENCODING, "%s: %s %s sequence at byte %llu", file ? file : "weir_decode",
                     flaw, encoding_of(outlet), (unsigned long long)self->offset);
}

/* Convert all but an unfinished sequence, which is left in `text`. With no `text`, flush. */
static int convert(struct decoder *self, char **text, size_t *size, weir_outlet *outlet) {
    int error = E2BIG, result = 0;
    while (error == E2BIG && result == 0) {
        size_t before = *size, room = EXPANSION * min_size(*size, PIECE_SIZE) + LONGEST_SEQUENCE;
        weir_handle *owner = weir_handle_new(room, NULL);
        if (!owner)
            return WEIR_ENOMEM;
        char *end = owner->data;
        error = iconv(self->converter, text, size, &end, &room) == SIZE_MAX ? errno : 0;
        self->offset += before - *size;
        if (end > owner->data)
            result =
                weir_put(outlet, &(weir_bytes){owner->data, (size_t)(end - owner->data), owner});
        weir_handle_unref(owner);
    }
    if (result == 0 && error && (error != EINVAL || *size >= LONGEST_SEQUENCE))
        return refuse(self, outlet, "invalid");
    return result;
}

static int decode_step(void *ctx, void *state, const void *item, weir_outlet *outlet) {
    struct decoder *self = state;
    char *text = (char *)((const weir_bytes *)item)->data;
    size_t size = ((const weir_bytes *)item)->size;
    int result = 0;
    (void)ctx;
    for (; self->kept_size && size && result == 0; size--) {
        char *kept = self->kept;
        kept[self->kept_size++] = *text++;
        result = convert(self, &kept, &self->kept_size, outlet);
        memmove(self->kept, kept, self->kept_size);
    }
    if (size && result == 0 && (result = convert(self, &text, &size, outlet)) == 0) {
        memcpy(self->kept, text, size);
        self->kept_size = size;
    }
    return result;
}

static int decode_begin(void *ctx, void *state, weir_outlet *outlet) {
    struct decoder *self = state;
    (void)ctx;
    self->converter = iconv_open("UTF-8", encoding_of(outlet));
    if ((self->is_open = (intptr_t)self->converter != -1))
        return 0;
    int code = -errno;
    return weir_fail(code, "weir_decode: cannot convert from %s: %s", encoding_of(outlet),
                     code == WEIR_EINVAL ? "no such encoding" : weir_strerror(code));
}

/* Some converters hold a letter back, to see whether an accent follows. */
static int decode_flush(void *ctx, void *state, weir_outlet *outlet) {
    struct decoder *self = state;
    (void)ctx;
    int result = convert(self, NULL, &(size_t){0}, outlet);
    return result == 0 && self->kept_size ? refuse(self, outlet, "unfinished") : result;
}

static void decode_release(void *state, const weir_desc *desc) {
    struct decoder *self = state;
    (void)desc;
    if (self->is_open)
        iconv_close(self->converter);
}

weir_flow *weir_decode(weir_flow *in, const char *encoding) {
    struct decode_flow draft = {
        .transform = {{DRAFT(weir__transform_kind, "weir_decode", &weir_bytes_type), OVER(in),
                       .scratch = sizeof(struct decoder),
                       .traits = traits_of(in, WEIR_PURE) | WEIR_BULKY},
                      .step = decode_step,
                      .begin = decode_begin,
                      .flush = decode_flush,
                      .raw_state = sizeof(struct decoder),
                      .release_raw = decode_release}};
    weir_desc *desc = &draft.transform.desc;
    bool named = encoding && *encoding && strlen(encoding) < sizeof draft.encoding;
    if (named)
        memcpy(draft.encoding, encoding, strlen(encoding) + 1);
    weir_need(desc, named, "the name of an encoding");
    weir_need_inputs_of(desc, &weir_bytes_type);
    return weir_flow_new(desc, sizeof draft);
}
