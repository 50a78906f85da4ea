/*
 * Items from C to Java: a Java subscriber behind the C interface, and the calls that WeirPublisher.java
 * and Outlet.java pass to a C publisher. That is always weir's own, so all signals come on one loop.
 *
 * A call into Java costs as much as dozens of items, so they gather in a batch. It is sent when it is
 * full, before any other signal, and otherwise by a task that runs once the publisher's turn is over.
 * In a batch, bytes follow their size as a jint.
 */
#include <string.h>

#include <weir/loop.h>
#include <weir/node.h>

#include "rs/jvm/vm.h"

enum {
    BATCH_BYTES = 4096,
    MOST_BYTES = INT32_MAX - 8 /* the longest array that every JVM can make */
};

struct outlet {
    struct peer peer;
    weir_rs_subscriber base;
    weir_rs_subscription *subscription;
    bool longs, flush_due;
    size_t used;
    char batch[BATCH_BYTES];
};

struct parcel {
    jobject target;
    enum method method;
    const void *data;
    size_t size;
    jint code; /* for OUTLET_END */
};

static void deliver(JNIEnv *env, void *arg) {
    const struct parcel *parcel = arg;
    jmethodID method = jvm_methods[parcel->method].id;
    jbyteArray array = jvm_bytes(env, parcel->data, parcel->size);
    if (array && parcel->method == OUTLET_END)
        (*env)->CallVoidMethod(env, parcel->target, method, parcel->code, array);
    else if (array)
        (*env)->CallVoidMethod(env, parcel->target, method, array);
}

static void send_end(struct outlet *self, int code, const char *message) {
    jvm_enter(deliver,
              &(struct parcel){self->peer.object, OUTLET_END, message, strlen(message), code});
}

/* A signal that did not get through ends the subscription. */
static void give_up_on_failure(struct outlet *self, int result) {
    weir_error *error = weir_catch(result);
    if (!error)
        return;
    self->subscription->ops->cancel(self->subscription);
    send_end(self, result, weir_error_text(error));
    weir_error_unref(error);
}

static void send_bytes(struct outlet *self, enum method method, const void *data, size_t size) {
    give_up_on_failure(
        self, size > MOST_BYTES
                  ? weir_fail(WEIR_ELIMIT, "weir-jvm: %zu bytes are too many for a byte[]", size)
                  : jvm_enter(deliver, &(struct parcel){self->peer.object, method, data, size, 0}));
}

static void flush(struct outlet *self) {
    if (self->used)
        send_bytes(self, OUTLET_BATCH, self->batch, self->used);
    self->used = 0;
}

static void on_flush_due(void *ctx, const weir_error *error, const void *value) {
    struct outlet *self = ctx;
    self->flush_due = false;
    flush(self);
    weir_handle_unref(self->peer.handle);
}

static void flush_soon(struct outlet *self) {
    self->flush_due = true;
    weir_handle_ref(self->peer.handle);
    if (weir_start(weir_loop_current(), weir_value(&weir_void_type, NULL), on_flush_due, self,
                   NULL) < 0)
        on_flush_due(self, NULL, NULL);
}

/* The place of the next `size` bytes, which fit in an empty batch. */
static char *claim(struct outlet *self, size_t size) {
    if (size > BATCH_BYTES - self->used)
        flush(self);
    self->used += size;
    return self->batch + self->used - size;
}

static void add_bytes(struct outlet *self, const weir_bytes *bytes) {
    jint size = (jint)bytes->size;
    if (bytes->size > BATCH_BYTES / 2) {
        flush(self);
        send_bytes(self, OUTLET_ITEM, bytes->data, bytes->size);
        return;
    }
    char *place = claim(self, sizeof size + bytes->size);
    memcpy(place, &size, sizeof size);
    if (size)
        memcpy(place + sizeof size, bytes->data, bytes->size);
}

static struct outlet *outlet_of(weir_rs_subscriber *subscriber) {
    return WEIR_CONTAINER(subscriber, struct outlet, base);
}

static void on_next(weir_rs_subscriber *subscriber, const void *item) {
    struct outlet *self = outlet_of(subscriber);
    if (self->longs)
        memcpy(claim(self, sizeof(jlong)), item, sizeof(jlong));
    else
        add_bytes(self, item);
    if (self->used && !self->flush_due)
        flush_soon(self);
}

static void on_subscribe(weir_rs_subscriber *subscriber, weir_rs_subscription *subscription) {
    struct outlet *self = outlet_of(subscriber);
    subscription->ops->ref(subscription);
    self->subscription = subscription;
    give_up_on_failure(self, jvm_call(self->peer.object, OUTLET_SUBSCRIBE,
                                      (jvalue){.j = address_of(subscription)}));
}

static void on_error(weir_rs_subscriber *subscriber, int code, const char *message) {
    flush(outlet_of(subscriber));
    send_end(outlet_of(subscriber), code, message);
}

static void on_complete(weir_rs_subscriber *subscriber) {
    on_error(subscriber, 0, "");
}

static void outlet_ref(weir_rs_subscriber *subscriber) {
    weir_handle_ref(outlet_of(subscriber)->peer.handle);
}

static void outlet_unref(weir_rs_subscriber *subscriber) {
    weir_handle_unref(outlet_of(subscriber)->peer.handle);
}

static void outlet_destroy(void *data) {
    weir_rs_subscription *subscription = ((struct outlet *)data)->subscription;
    if (subscription)
        subscription->ops->unref(subscription);
    jvm_peer_destroy(data);
}

/* The rest are methods of weir.Native, on the address of a C publisher or subscription. */

static void native_ref_publisher(JNIEnv *env, jclass owner, jlong address) {
    weir_rs_publisher *publisher = at_address(address);
    publisher->ops->ref(publisher);
}

static void native_unref_publisher(JNIEnv *env, jclass owner, jlong address) {
    weir_rs_publisher *publisher = at_address(address);
    publisher->ops->unref(publisher);
}

static void native_subscribe(JNIEnv *env, jclass owner, jlong address, jobject outlet,
                             jboolean longs) {
    static const weir_rs_subscriber_ops ops = {outlet_ref, outlet_unref, on_subscribe,
                                               on_next,    on_error,     on_complete};
    weir_rs_publisher *publisher = at_address(address);
    struct outlet *self = jvm_peer_new(env, outlet, sizeof *self, outlet_destroy);
    if (!self) {
        weir_jvm_throw(env, WEIR_ENOMEM);
        return;
    }
    self->base.ops = &ops;
    self->longs = longs;
    publisher->ops->subscribe(publisher, &self->base);
    outlet_unref(&self->base);
}

static void native_ref_subscription(JNIEnv *env, jclass owner, jlong address) {
    weir_rs_subscription *subscription = at_address(address);
    subscription->ops->ref(subscription);
}

static void native_unref_subscription(JNIEnv *env, jclass owner, jlong address) {
    weir_rs_subscription *subscription = at_address(address);
    subscription->ops->unref(subscription);
}

static void native_request(JNIEnv *env, jclass owner, jlong address, jlong n) {
    weir_rs_subscription *subscription = at_address(address);
    subscription->ops->request(subscription, n);
}

static void native_cancel(JNIEnv *env, jclass owner, jlong address) {
    weir_rs_subscription *subscription = at_address(address);
    subscription->ops->cancel(subscription);
}

const JNINativeMethod jvm_outlet_natives[] = {
    NATIVE("refPublisher", "(J)V", native_ref_publisher),
    NATIVE("unrefPublisher", "(J)V", native_unref_publisher),
    NATIVE("subscribe", "(JLweir/Outlet;Z)V", native_subscribe),
    NATIVE("refSubscription", "(J)V", native_ref_subscription),
    NATIVE("unrefSubscription", "(J)V", native_unref_subscription),
    NATIVE("request", "(JJ)V", native_request),
    NATIVE("cancel", "(J)V", native_cancel),
    {0}};
