/* An option that this release does not know is refused, not ignored. */
#include "tests/support/support.h"

SUITE(options);

#define FIRST .reserved = {1}
#define LAST .reserved[WEIR_RESERVED_WORDS - 1] = 1

static void expect_refused(weir_task *task) {
    expect_failure(weir_run(task, NULL), WEIR_EINVAL, "`reserved` is zero");
}

static void expect_no_object(const void *object) {
    cr_expect_null(object);
    expect_failure(weir_error_current(), WEIR_EINVAL, "`reserved` is zero");
}

static weir_task *use(void *ctx, const void *value) {
    (void)ctx, (void)value;
    return weir_sleep(0);
}

static weir_task *with(weir_resource *resource) {
    return weir_with(resource, &weir_void_type, use, NULL);
}

static weir_resource *nothing(void) {
    return weir_resource_new(weir_sleep(0), NULL, NULL);
}

Test(options, tasks_and_stages_refuse_reserved_room_that_is_used) {
    const weir_type *type = &weir_i64_type;
    expect_refused(weir_retry(weir_sleep(0), &(weir_retry_options){FIRST}, NULL));
    expect_refused(weir_drain(weir_flow_retry(weir_none(type), &(weir_retry_options){LAST}, NULL)));
    expect_refused(
        weir_drain(weir_transform(weir_none(type), &(weir_transformer){type, LAST}, NULL)));
    expect_refused(weir_drain(weir_observe(type, &(weir_observer){FIRST}, NULL)));
    expect_refused(
        weir_process_run(NULL, (const char *[]){"true", NULL}, &(weir_process_options){LAST}));
    expect_refused(
        weir_serve(weir_none(&weir_socket_type), &(weir_serve_options){LAST}, NULL, NULL));
}

Test(options, the_allocator_refuses_it) {
    expect_failure(weir_set_allocator(&(weir_allocator){LAST}, NULL), WEIR_EINVAL,
                   "`reserved` is zero");
}

Test(options, pools_refuse_it) {
    weir_pool_options options = {.size = 1, LAST};
    expect_no_object(weir_pool_new(nothing(), &options, NULL));
    expect_refused(with(weir_pooled(nothing(), &options, NULL)));
}

static weir_rs_publisher *no_publisher(void *ctx, int64_t count) {
    (void)ctx, (void)count;
    return NULL;
}

Test(options, the_bridge_and_the_kit_refuse_it) {
    weir_rs_report report;
    expect_refused(
        weir_drain(weir_subscribe(NULL, &weir_i64_type, &(weir_subscribe_options){LAST})));
    const weir_processor_options processors[] = {{LAST}, {.input = {LAST}}};
    for (size_t i = 0; i < 2; i++)
        expect_no_object(
            weir_processor(weir_worker(0), &weir_i64_type, &processors[i], NULL, NULL));
    expect_failure(weir_rs_verify(&(weir_rs_kit){no_publisher, LAST}, NULL, &report), WEIR_EINVAL,
                   "`reserved` is zero");
}

Test(options, rsocket_refuses_it_in_each_part) {
    const weir_rsocket_client_options clients[] = {
        {LAST}, {.setup = {LAST}}, {.handlers = {LAST}}, {.limits = {LAST}}};
    const weir_rsocket_server_options servers[] = {
        {LAST}, {.handlers = {LAST}}, {.limits = {LAST}}};
    for (size_t i = 0; i < 4; i++)
        expect_refused(with(
            weir_rsocket_connect(weir_first(weir_none(&weir_socket_type)), &clients[i], NULL)));
    for (size_t i = 0; i < 3; i++)
        expect_refused(weir_rsocket_serve(weir_none(&weir_socket_type), &servers[i], NULL));
}
