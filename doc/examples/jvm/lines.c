/* The native method of Lines.java. */
#include <weir/jvm.h>
#include <weir/weir.h>

JNIEXPORT jobject JNICALL Java_Lines_lines(JNIEnv *env, jclass owner, jobject chunks) {
    weir_flow *in = weir_jvm_subscribe(env, chunks, &weir_bytes_type, NULL);
    return weir_jvm_publisher(env, weir_worker(0), weir_lines(in));
}
