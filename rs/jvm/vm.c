#include "rs/jvm/vm.h"

#include <pthread.h>
#include <string.h>

#include <weir/error.h>
#include <weir/fiber.h>

enum {
    JNI_VERSION = JNI_VERSION_1_8,
    LOCAL_REFERENCES = 16
};

static const struct {
    const char *owner, *name, *signature;
} declarations[METHOD_COUNT] = {
    [NEW_INLET] = {"weir/Inlet", "<init>", "(JZ)V"},
    [NEW_PROCESSOR] = {"weir/WeirProcessor", "<init>", "(JZJZ)V"},
    [NEW_PUBLISHER] = {"weir/WeirPublisher", "<init>", "(JZ)V"},
    [ADAPT_PUBLISHER] = {"weir/Inlet", "adapt",
                         "(Ljava/lang/Object;)Lorg/reactivestreams/Publisher;"},
    [FAILURE_FROM_JAVA] = {"weir/Failure", "raise", "(Ljava/lang/Throwable;)I"},
    [FAILURE_TO_JAVA] = {"weir/Failure", "toThrowable", "(I[B)Ljava/lang/Throwable;"},
    [INTERRUPT] = {"weir/Interruptible", "interrupt", "()V"},
    [INLET_SUBSCRIBE] = {"weir/Inlet", "subscribeTo", "(Lorg/reactivestreams/Publisher;)V"},
    [LINK_REQUEST] = {"weir/Inlet$Link", "request", "(J)V"},
    [LINK_CANCEL] = {"weir/Inlet$Link", "cancel", "()V"},
    [OUTLET_SUBSCRIBE] = {"weir/Outlet", "onSubscribe", "(J)V"},
    [OUTLET_BATCH] = {"weir/Outlet", "onBatch", "([B)V"},
    [OUTLET_ITEM] = {"weir/Outlet", "onNext", "(Ljava/lang/Object;)V"},
    [OUTLET_END] = {"weir/Outlet", "onEnd", "(I[B)V"},
};

struct java_method jvm_methods[METHOD_COUNT];

static JavaVM *vm; /* set last */
static pthread_key_t attached_key;
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static bool find_method(JNIEnv *env, enum method method) {
    struct java_method *found = &jvm_methods[method];
    const char *name = declarations[method].name, *signature = declarations[method].signature;
    jclass owner = (*env)->FindClass(env, declarations[method].owner);
    if (!owner)
        return false;
    found->id = method >= ADAPT_PUBLISHER && method < INTERRUPT
                    ? (*env)->GetStaticMethodID(env, owner, name, signature)
                    : (*env)->GetMethodID(env, owner, name, signature);
    if (found->id && !found->owner)
        found->owner = (*env)->NewGlobalRef(env, owner);
    (*env)->DeleteLocalRef(env, owner);
    return found->id && found->owner;
}

static bool register_natives(JNIEnv *env, const JNINativeMethod *natives) {
    jclass owner = (*env)->FindClass(env, "weir/Native");
    if (!owner)
        return false;
    while (natives->name && (*env)->RegisterNatives(env, owner, natives, 1) == JNI_OK)
        natives++;
    (*env)->DeleteLocalRef(env, owner);
    return !natives->name;
}

static bool link_classes(JNIEnv *env) {
    for (enum method method = 0; method < METHOD_COUNT; method++)
        if (!find_method(env, method))
            return false;
    return register_natives(env, jvm_error_natives) && register_natives(env, jvm_inlet_natives) &&
           register_natives(env, jvm_outlet_natives);
}

/* NULL if this thread is not attached, or the JVM has been destroyed. */
static JNIEnv *current_env(void) {
    void *env;
    return (*vm)->GetEnv(vm, &env, JNI_VERSION) == JNI_OK ? env : NULL;
}

static void detach(void *unused) {
    if (current_env())
        (*vm)->DetachCurrentThread(vm);
}

static int load(JNIEnv *env) {
    JavaVM *found;
    if (!link_classes(env) || (*env)->GetJavaVM(env, &found) != JNI_OK) {
        (*env)->ExceptionClear(env);
        return weir_fail(-ENOENT, "weir-jvm: the class path needs reactive-streams.jar, and the "
                                  "weir.jar that came with this library");
    }
    int code = -pthread_key_create(&attached_key, detach);
    if (code < 0)
        return weir_fail(code, "weir-jvm: create a thread key: %s", weir_strerror(code));
    __atomic_store_n(&vm, found, __ATOMIC_RELEASE);
    return 0;
}

int jvm_load(JNIEnv *env) {
    if (__atomic_load_n(&vm, __ATOMIC_ACQUIRE))
        return 0;
    pthread_mutex_lock(&loading);
    int result = vm ? 0 : load(env);
    pthread_mutex_unlock(&loading);
    return result;
}

static JNIEnv *attach(void) {
    char name[16] = "";
    pthread_getname_np(pthread_self(), name, sizeof name);
    for (char *at = name; *at; at++) /* it may have been cut inside a character */
        if (*at & 0x80)
            *at = '?';
    void *env;
    if ((*vm)->AttachCurrentThreadAsDaemon(vm, &env, &(JavaVMAttachArgs){JNI_VERSION, name, NULL}))
        return NULL;
    pthread_setspecific(attached_key, env);
    return env;
}

struct entry {
    jvm_body *body;
    void *arg;
    weir_error *error; /* a fiber and its thread each have their own current error */
};

static void enter_attached(JNIEnv *env, struct entry *entry) {
    jthrowable pending = (*env)->ExceptionOccurred(env);
    if (pending)
        (*env)->ExceptionClear(env);
    if ((*env)->PushLocalFrame(env, LOCAL_REFERENCES) == JNI_OK) {
        entry->body(env, entry->arg);
        (*env)->PopLocalFrame(env, NULL);
    }
    entry->error = weir_catch(weir_jvm_catch(env));
    if (pending) {
        (*env)->Throw(env, pending);
        (*env)->DeleteLocalRef(env, pending);
    }
}

static void enter(void *arg) {
    struct entry *entry = arg;
    JNIEnv *env = current_env();
    if (env || (env = attach()))
        enter_attached(env, entry);
    else
        entry->error = weir_catch(
            weir_fail(WEIR_ECLOSED, "weir-jvm: the JVM has ended, or takes no more threads"));
}

int jvm_enter(jvm_body *body, void *arg) {
    struct entry entry = {body, arg, NULL};
    weir_on_thread_stack(enter, &entry);
    return weir_throw(entry.error);
}

struct call {
    jobject target;
    enum method method;
    jvalue argument;
};

static void call_method(JNIEnv *env, void *arg) {
    const struct call *call = arg;
    (*env)->CallVoidMethodA(env, call->target, jvm_methods[call->method].id, &call->argument);
}

int jvm_call(jobject target, enum method method, jvalue argument) {
    return jvm_enter(call_method, &(struct call){target, method, argument});
}

void *jvm_peer_new(JNIEnv *env, jobject object, size_t size, weir_destroy_fn *destroy) {
    jobject global = (*env)->NewGlobalRef(env, object);
    if (!global) {
        weir_fail(WEIR_ENOMEM, "weir-jvm: no memory for a global reference");
        return NULL;
    }
    weir_handle *handle = weir_handle_new(size, destroy);
    if (!handle) {
        (*env)->DeleteGlobalRef(env, global);
        return NULL;
    }
    struct peer *peer = memset(weir_handle_data(handle), 0, size);
    *peer = (struct peer){handle, global};
    return peer;
}

static void delete_global(JNIEnv *env, void *object) {
    (*env)->DeleteGlobalRef(env, object);
}

void jvm_peer_destroy(void *peer) {
    jvm_enter(delete_global, ((struct peer *)peer)->object);
}

jbyteArray jvm_bytes(JNIEnv *env, const void *data, size_t size) {
    jbyteArray array = (*env)->NewByteArray(env, (jsize)size);
    if (array)
        (*env)->SetByteArrayRegion(env, array, 0, (jsize)size, data);
    return array;
}

int jvm_check_type(const char *name, const weir_type *type) {
    if (type == &weir_i64_type || type == &weir_bytes_type)
        return 0;
    return weir_fail(WEIR_ETYPE, "%s: needs items of weir_i64_type or weir_bytes_type, not %s",
                     name, type ? type->name : "NULL");
}
