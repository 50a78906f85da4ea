/*
 * Items from Java to C: a Java publisher and its subscription behind the C interfaces, and the signals
 * that Inlet.java passes to a C subscriber. That is always weir's own, so it calls `subscribe` and
 * `request` in jobs, and lets its subscription go at the end.
 */
#include <weir/node.h>

#include "rs/jvm/vm.h"

struct java_publisher {
    struct peer peer;
    weir_rs_publisher base;
    jboolean longs;
};

struct java_subscription {
    struct peer link;
    weir_rs_subscription base;
    weir_rs_subscriber *subscriber; /* to be told if a request cannot be made */
};

static void interrupt(void *target) {
    jvm_call(target, INTERRUPT, (jvalue){0});
}

static int call_interruptibly(jobject target, enum method method, jvalue argument) {
    weir_job_on_cancel(weir_job_current(), interrupt, target);
    int result = jvm_call(target, method, argument);
    weir_job_on_cancel(weir_job_current(), NULL, NULL);
    return result;
}

static void ignore(weir_rs_subscription *self) {
}

static void ignore_request(weir_rs_subscription *self, int64_t n) {
}

/* Fail a subscriber that may have had no subscription yet. */
static void refuse(weir_rs_subscriber *subscriber, int code) {
    static const weir_rs_subscription_ops nothing = {ignore, ignore, ignore_request, ignore};
    static weir_rs_subscription none = {&nothing};
    weir_error *error = weir_catch(code);
    subscriber->ops->on_subscribe(subscriber, &none);
    subscriber->ops->on_error(subscriber, code, weir_error_text(error));
    weir_error_unref(error);
}

static struct java_subscription *subscription_of(weir_rs_subscription *self) {
    return WEIR_CONTAINER(self, struct java_subscription, base);
}

static void subscription_ref(weir_rs_subscription *self) {
    weir_handle_ref(subscription_of(self)->link.handle);
}

static void subscription_unref(weir_rs_subscription *self) {
    weir_handle_unref(subscription_of(self)->link.handle);
}

static void cancel(weir_rs_subscription *self) {
    jvm_call(subscription_of(self)->link.object, LINK_CANCEL, (jvalue){0});
}

static void request(weir_rs_subscription *self, int64_t n) {
    struct java_subscription *subscription = subscription_of(self);
    int result = call_interruptibly(subscription->link.object, LINK_REQUEST, (jvalue){.j = n});
    if (result < 0) {
        refuse(subscription->subscriber, result);
        cancel(self);
    }
}

static void subscription_destroy(void *data) {
    weir_rs_subscriber *subscriber = ((struct java_subscription *)data)->subscriber;
    subscriber->ops->unref(subscriber);
    jvm_peer_destroy(data);
}

static struct java_publisher *publisher_of(weir_rs_publisher *self) {
    return WEIR_CONTAINER(self, struct java_publisher, base);
}

static void publisher_ref(weir_rs_publisher *self) {
    weir_handle_ref(publisher_of(self)->peer.handle);
}

static void publisher_unref(weir_rs_publisher *self) {
    weir_handle_unref(publisher_of(self)->peer.handle);
}

struct subscribing {
    const struct java_publisher *publisher;
    weir_rs_subscriber *subscriber;
};

static void subscribe_in_java(JNIEnv *env, void *arg) {
    const struct java_publisher *publisher = ((struct subscribing *)arg)->publisher;
    weir_rs_subscriber *subscriber = ((struct subscribing *)arg)->subscriber;
    jobject local =
        (*env)->NewObject(env, STATIC(NEW_INLET), address_of(subscriber), publisher->longs);
    if (!local)
        return;
    struct peer *inlet = jvm_peer_new(env, local, sizeof *inlet, jvm_peer_destroy);
    weir_jvm_throw(env, inlet ? call_interruptibly(inlet->object, INLET_SUBSCRIBE,
                                                   (jvalue){.l = publisher->peer.object})
                              : WEIR_ENOMEM);
    if (inlet)
        weir_handle_unref(inlet->handle);
}

static void subscribe(weir_rs_publisher *self, weir_rs_subscriber *subscriber) {
    int result =
        jvm_enter(subscribe_in_java, &(struct subscribing){publisher_of(self), subscriber});
    if (result < 0)
        refuse(subscriber, result);
}

weir_rs_publisher *jvm_publisher_new(JNIEnv *env, jobject object, const weir_type *type) {
    static const weir_rs_publisher_ops ops = {publisher_ref, publisher_unref, subscribe};
    struct java_publisher *self = jvm_peer_new(env, object, sizeof *self, jvm_peer_destroy);
    if (!self)
        return NULL;
    self->base = (weir_rs_publisher){&ops, type->size};
    self->longs = type == &weir_i64_type;
    return &self->base;
}

/* The rest are methods of weir.Native, on the address of a C subscriber. */

static void native_ref(JNIEnv *env, jclass owner, jlong address) {
    weir_rs_subscriber *subscriber = at_address(address);
    subscriber->ops->ref(subscriber);
}

static void native_unref(JNIEnv *env, jclass owner, jlong address) {
    weir_rs_subscriber *subscriber = at_address(address);
    subscriber->ops->unref(subscriber);
}

static void native_on_subscribe(JNIEnv *env, jclass owner, jlong address, jobject link) {
    static const weir_rs_subscription_ops ops = {subscription_ref, subscription_unref, request,
                                                 cancel};
    weir_rs_subscriber *subscriber = at_address(address);
    struct java_subscription *self = jvm_peer_new(env, link, sizeof *self, subscription_destroy);
    if (!self) {
        weir_jvm_throw(env, WEIR_ENOMEM);
        return;
    }
    self->base.ops = &ops;
    self->subscriber = subscriber;
    subscriber->ops->ref(subscriber);
    subscriber->ops->on_subscribe(subscriber, &self->base);
    subscription_unref(&self->base);
}

static void native_on_long(JNIEnv *env, jclass owner, jlong address, jlong item) {
    weir_rs_subscriber *subscriber = at_address(address);
    subscriber->ops->on_next(subscriber, &item);
}

static void native_on_bytes(JNIEnv *env, jclass owner, jlong address, jbyteArray item, jint size) {
    weir_rs_subscriber *subscriber = at_address(address);
    weir_handle *store = weir_handle_new((size_t)size, NULL);
    if (!store) {
        weir_jvm_throw(env, WEIR_ENOMEM);
        return;
    }
    (*env)->GetByteArrayRegion(env, item, 0, size, weir_handle_data(store));
    subscriber->ops->on_next(subscriber,
                             &(weir_bytes){weir_handle_data(store), (size_t)size, store});
    weir_handle_unref(store);
}

static void native_on_error(JNIEnv *env, jclass owner, jlong address, jthrowable thrown) {
    weir_rs_subscriber *subscriber = at_address(address);
    (*env)->Throw(env, thrown);
    weir_error *error = weir_catch(weir_jvm_catch(env));
    subscriber->ops->on_error(subscriber, weir_error_code(error), weir_error_text(error));
    weir_error_unref(error);
}

static void native_on_complete(JNIEnv *env, jclass owner, jlong address) {
    weir_rs_subscriber *subscriber = at_address(address);
    subscriber->ops->on_complete(subscriber);
}

const JNINativeMethod jvm_inlet_natives[] = {
    NATIVE("refSubscriber", "(J)V", native_ref),
    NATIVE("unrefSubscriber", "(J)V", native_unref),
    NATIVE("onSubscribe", "(JLweir/Inlet$Link;)V", native_on_subscribe),
    NATIVE("onLong", "(JJ)V", native_on_long),
    NATIVE("onBytes", "(J[BI)V", native_on_bytes),
    NATIVE("onError", "(JLjava/lang/Throwable;)V", native_on_error),
    NATIVE("onComplete", "(J)V", native_on_complete),
    {0}};
