/* The calls by which weir gets threads and stacks, interposed so that they obey a shortage. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "tests/faults/shortage.h"

/* A sanitizer's runtime may call these before it is ready for instrumented code. */
#define INTERPOSED __attribute__((visibility("default"), no_sanitize("address", "thread")))

/* A sanitizer that is linked statically has no place in the order of libraries. */
extern __typeof__(pthread_create) __interceptor_pthread_create __attribute__((weak));
extern __typeof__(mmap) __interceptor_mmap __attribute__((weak));
#define REAL(name)                                                                                 \
    (__interceptor_##name ? __interceptor_##name : (__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

INTERPOSED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                              void *(*start)(void *), void *arg) {
    return is_refused(THREADS) ? EAGAIN : REAL(pthread_create)(thread, attributes, start, arg);
}

INTERPOSED void *mmap(void *address, size_t size, int access, int flags, int fd, off_t offset) {
    if (!(flags & MAP_STACK) || !is_refused(STACKS))
        return REAL(mmap)(address, size, access, flags, fd, offset);
    errno = ENOMEM;
    return MAP_FAILED;
}
