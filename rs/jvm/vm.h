/* The one door into the JVM, and the classes of weir.jar behind it. */
#ifndef WEIR_RS_JVM_VM_H
#define WEIR_RS_JVM_VM_H

#include <weir/bytes.h>
#include <weir/jvm.h>

/* Constructors, static methods and then void methods. */
enum method {
    NEW_INLET,
    NEW_PROCESSOR,
    NEW_PUBLISHER,
    ADAPT_PUBLISHER,
    FAILURE_FROM_JAVA,
    FAILURE_TO_JAVA,
    INTERRUPT,
    INLET_SUBSCRIBE,
    LINK_REQUEST,
    LINK_CANCEL,
    OUTLET_SUBSCRIBE,
    OUTLET_BATCH,
    OUTLET_ITEM,
    OUTLET_END,
    METHOD_COUNT
};

struct java_method {
    jclass owner;
    jmethodID id;
};

/* Set by jvm_load, for good. */
extern struct java_method jvm_methods[METHOD_COUNT];

/* Expands to the arguments `class, method` of NewObject and the CallStatic functions. */
#define STATIC(method) jvm_methods[method].owner, jvm_methods[method].id

/* The native methods of weir.Native. Each table ends with an entry that has no name. */
extern const JNINativeMethod jvm_error_natives[], jvm_inlet_natives[], jvm_outlet_natives[];

/* jni.h has no `const` in these. */
#define NATIVE(name, signature, function)                                                          \
    { (char *)(name), (char *)(signature), (void *)(function) }

/* Find the classes, unless that has been done. No exception may be pending. 0 or a failure. */
int jvm_load(JNIEnv *env);

typedef void jvm_body(JNIEnv *env, void *arg);

/*
 * Call `body` from any thread or fiber: attached, on the thread's stack, in a local frame, and with a
 * pending exception set aside. 0; or a failure, which is what it throws if it does.
 */
int jvm_enter(jvm_body *body, void *arg);

/* jvm_enter, for a void method with up to one argument. */
int jvm_call(jobject target, enum method method, jvalue argument);

/* A Java object that C counts. It begins a larger structure, in a handle. */
struct peer {
    weir_handle *handle;
    jobject object; /* a global reference */
};

/*
 * `size` zero bytes but for the peer; NULL, with the current error set, on failure.
 * `destroy` is jvm_peer_destroy, or ends by calling that.
 */
void *jvm_peer_new(JNIEnv *env, jobject object, size_t size, weir_destroy_fn *destroy);
void jvm_peer_destroy(void *peer);

/* NULL, with an exception pending, on failure. */
jbyteArray jvm_bytes(JNIEnv *env, const void *data, size_t size);

/* 0 if items of `type` can cross; otherwise a failure that blames the function `name`. */
int jvm_check_type(const char *name, const weir_type *type);

/* `object`, a Java publisher, with one reference; NULL, with the current error set, on failure. */
weir_rs_publisher *jvm_publisher_new(JNIEnv *env, jobject object, const weir_type *type);

/* Java holds a pointer as a long. */
static inline jlong address_of(const void *pointer) {
    return (jlong)(intptr_t)pointer;
}

static inline void *at_address(jlong address) {
    return (void *)(intptr_t)address;
}

#endif
