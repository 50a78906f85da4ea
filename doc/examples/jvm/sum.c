/* C owns main: it starts a JVM, and adds up what RxJava gives. usage: sum CLASSPATH */
#include <inttypes.h>
#include <stdio.h>

#include <weir/jvm.h>
#include <weir/weir.h>

#define FLOWABLE "io/reactivex/rxjava3/core/Flowable"

/* Flowable.rangeLong(1, count); or NULL, with an exception pending. */
static jobject java_range(JNIEnv *env, jlong count) {
    jclass flowable = (*env)->FindClass(env, FLOWABLE);
    jmethodID range =
        flowable ? (*env)->GetStaticMethodID(env, flowable, "rangeLong", "(JJ)L" FLOWABLE ";")
                 : NULL;
    return range ? (*env)->CallStaticObjectMethod(env, flowable, range, (jlong)1, count) : NULL;
}

static int add(void *ctx, const void *item, void *sum) {
    *(int64_t *)sum += *(const int64_t *)item;
    return 0;
}

int main(int argc, char **argv) {
    static char path[1 << 16];
    snprintf(path, sizeof path, "-Djava.class.path=%s", argc > 1 ? argv[1] : ".");
    JavaVMOption option = {.optionString = path};
    JavaVMInitArgs args = {.version = JNI_VERSION_1_8, .nOptions = 1, .options = &option};
    JavaVM *vm;
    JNIEnv *env;
    if (JNI_CreateJavaVM(&vm, (void **)&env, &args) != JNI_OK)
        return 1;

    weir_flow *numbers = weir_jvm_subscribe(env, java_range(env, 1000000), &weir_i64_type, NULL);
    int64_t sum;
    int result = weir_run(weir_reduce(numbers, &weir_i64_type, NULL, add, NULL), &sum);
    if (result == 0)
        printf("%" PRId64 "\n", sum);
    else
        fprintf(stderr, "sum: %s\n", weir_error_message());

    weir_shutdown();
    (*vm)->DestroyJavaVM(vm);
    return result < 0;
}
