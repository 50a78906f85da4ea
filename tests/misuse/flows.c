/* Sources, stages, combiners, consumers and signals. */
#include "tests/misuse/table.h"

static int next_item(void *ctx, void *state, void *out) {
    return give_one(ctx, out);
}

static int next_task(void *ctx, void *state, const void *previous, weir_task **task) {
    *task = a_task();
    return 0;
}

ROW(weir_none, TYPE)
ROW(weir_seed, TYPE, VALUE, LENGTH(1))
ROW(weir_array, TYPE, VALUE, LENGTH(1))
ROW(weir_range, OR(INT64_MIN, HARMLESS, OR(INT64_MAX, HARMLESS, 0)), OR(INT64_MAX, HARMLESS, 3))
ROW(weir_generate, TYPE, TYPE, MAY(&one), NEED(next_item), NULL)
ROW(weir_unfold, TYPE, TYPE, MAY(&one), NEED(next_task), NULL)
ROW(weir_from_task, TASK)
ROW(weir_ticker, PERIOD)

static int look(void *ctx, const void *item) {
    return 0;
}

static int put(void *ctx, const void *item, weir_outlet *outlet) {
    return weir_put(outlet, item);
}

static int step(void *ctx, void *state, const void *item, weir_outlet *outlet) {
    return weir_put(outlet, item);
}

static weir_flow *stages(void *ctx, weir_flow *in) {
    return weir_map(in, I64, same, NULL);
}

static weir_flow *no_stages(void *ctx, weir_flow *in) {
    weir_unref(in);
    return NULL;
}

static weir_flow *recovery(void *ctx, const weir_error *error) {
    return a_flow();
}

ROW(weir_map, FLOW, TYPE, NEED(same), NULL)
ROW(weir_filter, FLOW, NEED(look), NULL)
ROW(weir_tap, FLOW, NEED(look), NULL)
ROW(weir_take, FLOW, SIZE(1))
ROW(weir_take_while, FLOW, NEED(look), NULL)
ROW(weir_skip, FLOW, SIZE(1))
ROW(weir_skip_while, FLOW, NEED(look), NULL)
ROW(weir_dedupe, FLOW)
ROW(weir_partition, FLOW, COUNT(2))
ROW(weir_sliding, FLOW, COUNT(2), COUNT(1))
ROW(weir_reductions, FLOW, TYPE, MAY(&one), NEED(add), NULL)
ROW_AT(in_mapcat, weir_put, NEED(here.outlet), VALUE)
ROW(weir_mapcat, FLOW, TYPE, NEED(put), NULL)
ROW(weir_flatten, NEED(OR(a_flow(), WEIR_ETYPE, weir_partition(a_flow(), 2))), SAME_TYPE)
ROW(weir_transform, FLOW,
    NEED((&(weir_transformer){
        .type = TYPE, .state_type = TYPE, .state = MAY(&one), .step = NEED(step)})),
    NULL)
ROW(weir_eduction, FLOW, NEED(OR(no_stages, WEIR_EINVAL, stages)), NULL)
ROW(weir_buffer, FLOW, COUNT(2))
ROW(weir_relieve, FLOW, MAY(add), NULL)
ROW(weir_flow_attempt, FLOW)
ROW(weir_stop_on, FLOW, TASK)
ROW(weir_flow_recover, FLOW, NEED(recovery), NULL)
ROW(weir_flow_retry, FLOW, MAY((&(weir_retry_options){SIZE(2), TIME, TIME})), NULL)
ROW(weir_repeat, FLOW, SIZE(2))
ROW(weir_using, TASK, SAME_TYPE, NEED(flow_of), MAY(no_work), NULL)
ROW(weir_checked, FLOW)

ROW(weir_batch, FLOW, COUNT(2), TIME)
ROW(weir_window, FLOW, PERIOD, COUNT(2))
ROW(weir_delay, FLOW, TIME)
ROW(weir_debounce, FLOW, TIME)
ROW(weir_throttle, FLOW, TIME)
ROW(weir_rate_limit, FLOW, PERIOD, COUNT(2))
ROW(weir_idle_timeout, FLOW, TIME)

static weir_flow *whole_group(void *ctx, const void *key, weir_flow *group) {
    return group;
}

ROW(weir_concat, SAME_TYPE, FLOWS(NUMBERS))
ROW(weir_merge, SAME_TYPE, FLOWS(NUMBERS))
ROW(weir_zip, FLOWS(FLOW), TYPE, NEED(combine), NULL)
ROW(weir_flat_map, FLOW, COUNT(2), SAME_TYPE, NEED(flow_of), NULL)
ROW(weir_switch_map, FLOW, SAME_TYPE, NEED(flow_of), NULL)
ROW(weir_map_async, FLOW, COUNT(2), SAME_TYPE, NEED(task_of), NULL)
ROW(weir_map_async_unordered, FLOW, COUNT(2), SAME_TYPE, NEED(task_of), NULL)
ROW(weir_group_by, FLOW, TYPE, NEED(same), COUNT(4), SAME_TYPE, NEED(whole_group), NULL)
ROW(weir_groups, FLOW, TYPE, NEED(same), COUNT(4), NULL)

ROW(weir_reduce, FLOW, TYPE, MAY(&one), NEED(add), NULL)
ROW(weir_for_each, FLOW, NEED(look), NULL)
ROW(weir_drain, FLOW)
ROW(weir_collect, FLOW)
ROW(weir_count, FLOW)
ROW(weir_first, FLOW)
ROW(weir_last, FLOW)
ROW_AT(in_fiber, weir_cursor_open, NEED(here.p), FLOW)
ROW_AT(with_cursor, weir_next_sized, NEED(here.cursor), MAY(OUT), OUT_SIZE)
ROW_AT(with_cursor, weir_cursor_close, MAY(here.cursor))

WEIR_MAP_KERNEL(negated, int64_t, int64_t, v) {
    return -v;
}

WEIR_FILTER_KERNEL(positive, int64_t, v) {
    return v > 0;
}

WEIR_ZIP_KERNEL(paired, int64_t, int64_t, a, int64_t, b) {
    return a + b;
}

WEIR_REDUCE_KERNEL(summed, int64_t, sum, int64_t, v) {
    return sum + v;
}

#define KERNEL_TYPE NEED(OR(&weir_int_type, WEIR_ETYPE, OR(&oversized, WEIR_ETYPE, I64)))

ROW(weir_map_kernel, NUMBERS, KERNEL_TYPE, NEED(&negated), NULL)
ROW(weir_filter_kernel, NUMBERS, NEED(&positive), NULL)
ROW(weir_zip_kernel, NUMBERS, NUMBERS, KERNEL_TYPE, NEED(&paired), NULL)
ROW(weir_reduce_kernel, NUMBERS, KERNEL_TYPE, MAY(&one), NEED(&summed), NULL)

ROW(weir_flow_on, LOOP, FLOW)
ROW(weir_flow_on_bounded, LOOP, FLOW, COUNT(2))
ROW(weir_map_parallel, FLOW, TYPE, NEED(same), NULL)
ROW(weir_reduce_parallel, FLOW, TYPE, MAY(OUT), NEED(add), NEED(add), NULL)

static int body(weir_proc *p, void *ctx) {
    return weir_emit(p, &one);
}

static int branch(weir_proc *p, void *ctx, const void *item) {
    return body(p, ctx);
}

ROW(weir_ap, TYPE, NEED(body), NULL)
ROW_AT(in_fiber, weir_emit_sized, NEED(here.p), OR(NULL, WEIR_ETYPE, &one), OUT_SIZE)
ROW_AT(in_fiber, weir_fork, NEED(here.p), COUNT(2), FLOW, NEED(branch), NULL)
ROW_AT(in_fiber, weir_switch, NEED(here.p), FLOW, NEED(branch), NULL)
ROW_AT(in_fiber, weir_par, NEED(here.p), NEED(((weir_ap_fn *[]){NEED(body)})), LENGTH(1), NULL)

FIXTURE(weir_atom, an_atom, weir_atom_new(I64, &one), weir_atom_unref)
FIXTURE(weir_store, a_store, weir_store_new(I64, &one, add, NULL), weir_store_unref)
FIXTURE(weir_flow, kept_signal, a_signal(), weir_flow_unref)
FIXTURE(weir_flow, kept_flow, a_flow(), weir_flow_unref)

static weir_store *a_frozen_store(void) {
    weir_store *store = a_store();
    weir_store_freeze(store);
    return store;
}

static int formula(weir_tracker *tracker, void *ctx, void *out) {
    return give_one(ctx, out);
}

static int boot(weir_scope *scope, void *ctx, void *out) {
    return give_one(ctx, out);
}

#define ATOM NEED(an_atom())
#define STORE NEED(OR(a_frozen_store(), HARMLESS, a_store()))

MAKER(weir_atom_unref, weir_atom_new, TYPE, VALUE)
COUNTED(weir_atom, an_atom())
ROW(weir_atom_get, ATOM, NEED(OUT))
ROW(weir_atom_set, ATOM, VALUE)
ROW(weir_atom_update, ATOM, NEED(same), NULL)
ROW(weir_transact, NEED((&(weir_write){ATOM, VALUE})), LENGTH(1))
ROW(weir_watch, ATOM)
MAKER(weir_store_unref, weir_store_new, TYPE, VALUE, NEED(add), NULL)
COUNTED(weir_store, a_store())
ROW(weir_store_append, NEED(OR(a_frozen_store(), WEIR_ECLOSED, a_store())), VALUE)
QUIET(weir_store_freeze, STORE)
ROW(weir_store_read, STORE)
ROW(weir_hold, FLOW, VALUE)
ROW(weir_latest, FLOWS(SIGNAL), TYPE, NEED(combine), NULL)
ROW(weir_sample, FLOWS(SIGNAL), FLOW, TYPE, NEED(combine), NULL)
ROW(weir_cp, TYPE, NEED(formula), NULL)
ROW_AT(in_cp, weir_track_sized, NEED(here.tracker),
       NEED(OR(kept_flow(), WEIR_EINVAL, kept_signal())), MAY(OUT), OUT_SIZE)

ROW(weir_memo, TASK)
ROW(weir_stream, FLOW, SIZE(1))
ROW(weir_signal, SIGNAL, MAY(add), NULL)
ROW(weir_home, NEED(OR(a_task(), WEIR_EINVAL, weir_memo(a_task()))), LOOP)
ROW(weir_flow_home, NEED(OR(a_flow(), WEIR_EINVAL, weir_stream(a_flow(), 1))), LOOP)
ROW(weir_reactor, TYPE, NEED(boot), NULL)
ROW_AT(in_reactor, weir_scope_stream, NEED(here.scope), FLOW)
ROW_AT(in_reactor, weir_scope_signal, NEED(here.scope), SIGNAL)

static void note_progress(void *ctx, const weir_progress_report *report) {
}

static weir_bytes dump;

FIXTURE(weir_bytes, a_dump, &dump, weir_bytes_drop)

#define FORMAT OR(99, WEIR_EINVAL, WEIR_DUMP_TEXT)

ROW(weir_task_named, TASK, NEED("a name"))
ROW(weir_flow_named, FLOW, NEED("a name"))
ROW(weir_dump, FORMAT, NEED(a_dump()))
ROW(weir_dump_on, NEED(weir_none(I64)), FORMAT, OR(-1, REFUSED, 2))
ROW(weir_progress, FLOW, PERIOD, NEED(note_progress), NULL)
