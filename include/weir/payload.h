/** @file
 * What RSocket carries: data with optional metadata, and the composite format of that metadata.
 */
#ifndef WEIR_PAYLOAD_H
#define WEIR_PAYLOAD_H

#include <weir/bytes.h>
#include <weir/describe.h>

WEIR_BEGIN_DECLS

/** One message. As with any weir_bytes, keeping a received one keeps a read buffer alive. */
typedef struct weir_payload {
    weir_bytes data;
    weir_bytes metadata; /**< Absent, rather than empty, if its `data` is NULL. */
} weir_payload;

/** The type of weir_payload. */
WEIR_DATA const weir_type weir_payload_type;

/** Release @p payload and leave it empty. */
WEIR_API void weir_payload_drop(weir_payload *payload);

/** Give the `data` of each weir_payload of @p in, uncopied. Holds nothing. */
WEIR_NEW weir_flow *weir_payload_data(weir_flow *in);

/** The MIME type of metadata that is a list of entries, each with a MIME type of its own. */
#define WEIR_MIME_COMPOSITE "message/x.rsocket.composite-metadata.v0"

/** The MIME type of a route. */
#define WEIR_MIME_ROUTING "message/x.rsocket.routing.v0"

/**
 * Replace @p metadata, which is composite or empty, with a copy that has one more entry.
 *
 * @param mime  From 1 to 128 bytes. One that RSocket has a number for is written as that.
 * @param size  Below 2^24.
 * @return 0, or a failure with @p metadata unchanged.
 */
WEIR_API WEIR_MUST_USE int weir_metadata_add(weir_bytes *metadata, const char *mime,
                                             const void *data, size_t size);

/**
 * Find the first entry of type @p mime in composite @p metadata.
 *
 * @param out  Receives a slice that is lent for as long as @p metadata is: do not drop it.
 * @return 1; 0 if there is none; or `-EBADMSG` if the entries before it are malformed.
 */
WEIR_API WEIR_MUST_USE int weir_metadata_find(const weir_bytes *metadata, const char *mime,
                                              weir_bytes *out);

WEIR_END_DECLS
#endif
