/* Exceptions as errors, and the reverse. Failure.java decides; messages cross as bytes of UTF-8. */
#include <string.h>

#include <weir/error.h>

#include "rs/jvm/vm.h"

static jint native_fail(JNIEnv *env, jclass owner, jint code, jbyteArray message) {
    jsize size = (*env)->GetArrayLength(env, message);
    jbyte *text = (*env)->GetByteArrayElements(env, message, NULL);
    if (!text)
        return weir_fail(code, "%s", weir_strerror(WEIR_ENOMEM));
    weir_fail(code, "%.*s", size, (const char *)text);
    (*env)->ReleaseByteArrayElements(env, message, text, JNI_ABORT);
    return code;
}

const JNINativeMethod jvm_error_natives[] = {NATIVE("fail", "(I[B)I", native_fail), {0}};

static int raise_in_c(JNIEnv *env, jthrowable thrown) {
    int code = (*env)->CallStaticIntMethod(env, STATIC(FAILURE_FROM_JAVA), thrown);
    if (!(*env)->ExceptionCheck(env))
        return code;
    (*env)->ExceptionClear(env);
    return weir_fail(WEIR_ENOMEM, "weir-jvm: the JVM has no room to describe an exception");
}

int weir_jvm_catch(JNIEnv *env) {
    if (!env)
        return weir_fail(WEIR_EINVAL, "weir-jvm: needs the JNIEnv of the calling thread");
    jthrowable thrown = (*env)->ExceptionOccurred(env);
    if (!thrown)
        return 0;
    (*env)->ExceptionClear(env);
    int result = jvm_load(env);
    if (result == 0)
        result = raise_in_c(env, thrown);
    (*env)->DeleteLocalRef(env, thrown);
    return result;
}

/* These two leave some exception pending, even if they fail. */
static void raise_in_java(JNIEnv *env, int code, const char *text) {
    jbyteArray message = jvm_bytes(env, text, strlen(text));
    if (!message)
        return;
    jthrowable thrown = (*env)->CallStaticObjectMethod(env, STATIC(FAILURE_TO_JAVA), code, message);
    if (!(*env)->ExceptionCheck(env))
        (*env)->Throw(env, thrown);
}

static void raise_without_the_jar(JNIEnv *env) {
    jclass kind = (*env)->FindClass(env, "java/lang/LinkageError");
    if (kind)
        (*env)->ThrowNew(env, kind, weir_error_message());
}

int weir_jvm_throw(JNIEnv *env, int code) {
    if (code >= 0 || !env)
        return code;
    weir_error *error = weir_catch(code);
    (*env)->ExceptionClear(env);
    if ((*env)->PushLocalFrame(env, 2) == JNI_OK) {
        if (jvm_load(env) == 0)
            raise_in_java(env, code, weir_error_text(error));
        else
            raise_without_the_jar(env);
        (*env)->PopLocalFrame(env, NULL);
    }
    return weir_throw(error);
}
