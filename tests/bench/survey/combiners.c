/* Flows of flows and of tasks, groups, and `ap`. */
#include <stdlib.h>

#include "survey.h"

/* 0 to n - 1, in two flows. */
#define HALVES(source, n) WEIR_FLOWS(source((n) / 2), weir_range((int64_t)(n) / 2, (int64_t)(n)))

FLOW_CASE("concat", plain_sum) {
    return weir_concat(NUMBER, HALVES(numbers, n));
}

FLOW_CASE("merge", plain_sum) {
    return weir_merge(NUMBER, HALVES(numbers, n));
}

FLOW_CASE("merge/impure", plain_sum) {
    return weir_merge(NUMBER, HALVES(generated, n));
}

FLOW_CASE("zip", plain_double) {
    return weir_zip(WEIR_FLOWS(numbers(n), numbers(n)), NUMBER, add_values, NULL);
}

FLOW_CASE("zip/impure", plain_double) {
    return weir_zip(WEIR_FLOWS(generated(n), generated(n)), NUMBER, add_values, NULL);
}

FLOW_CASE("flat_map", plain_sum) {
    return weir_flat_map(numbers(n), 1, NUMBER, just, NULL);
}

FLOW_CASE("flat_map/16-at-once", plain_sum) {
    return weir_flat_map(numbers(n), 16, NUMBER, just, NULL);
}

static weir_flow *hundred(void *n, const void *item) {
    int64_t from = 100 * *(const int64_t *)item, end = (int64_t)number_at(n);
    return weir_range(from, from + 100 < end ? from + 100 : end);
}

CASE("flat_map/inner-100", plain_sum) {
    uint64_t end = n;
    return sum_of(weir_flat_map(numbers((n + 99) / 100), 1, NUMBER, hundred, &end));
}

static weir_flow *later(void *ctx, const void *item) {
    return weir_from_task(suspended(number_at(item)));
}

FLOW_CASE("flat_map/suspending", plain_sum) {
    return weir_flat_map(numbers(n), 1, NUMBER, later, NULL);
}

FLOW_CASE("flat_map/suspending-64-at-once", plain_sum) {
    return weir_flat_map(numbers(n), 64, NUMBER, later, NULL);
}

CASE("switch_map", plain_last) {
    return value_of(weir_last(weir_switch_map(numbers(n), NUMBER, just, NULL)));
}

CASE("switch_map/suspending", plain_last) {
    return value_of(weir_last(weir_switch_map(numbers(n), NUMBER, later, NULL)));
}

FLOW_CASE("map_async", plain_sum) {
    return weir_map_async(numbers(n), 16, NUMBER, constant_of, NULL);
}

FLOW_CASE("map_async/suspending", plain_sum) {
    return weir_map_async(numbers(n), 16, NUMBER, suspended_of, NULL);
}

FLOW_CASE("map_async_unordered", plain_sum) {
    return weir_map_async_unordered(numbers(n), 16, NUMBER, constant_of, NULL);
}

FLOW_CASE("map_async_unordered/suspending", plain_sum) {
    return weir_map_async_unordered(numbers(n), 16, NUMBER, suspended_of, NULL);
}

/* Sums each key's items in a table with open addressing, and then weighs each sum by its key. */
static uint64_t plain_groups(size_t n, uint64_t keys) {
    size_t room = 16;
    while (room < 2 * keys)
        room *= 2;
    struct {
        uint64_t key_plus_1, sum;
    } *slots = must_have(calloc(room, sizeof *slots));
    for (uint64_t x = 0; x < n; x++) {
        uint64_t key = x % opaque(keys), at = scramble(key) & (room - 1);
        while (slots[at].key_plus_1 && slots[at].key_plus_1 != key + 1)
            at = (at + 1) & (room - 1);
        slots[at].key_plus_1 = key + 1;
        slots[at].sum += x;
    }
    uint64_t sum = 0;
    for (size_t at = 0; at < room; at++)
        sum += slots[at].key_plus_1 * slots[at].sum;
    free(slots);
    return sum;
}

static uint64_t plain_64_groups(size_t n) {
    return plain_groups(n, 64);
}

static uint64_t plain_all_groups(size_t n) {
    return plain_groups(n, n);
}

static int key_of(void *keys, const void *item, void *out) {
    return give(out, number_at(item) % number_at(keys));
}

static int add_weighed(void *key, const void *item, void *acc) {
    return give(acc, number_at(acc) + (number_at(key) + 1) * number_at(item));
}

static weir_flow *group_total(void *ctx, const void *key, weir_flow *group) {
    return weir_from_task(weir_reduce(group, NUMBER, NULL, add_weighed, (void *)key));
}

static uint64_t grouped(size_t n, uint64_t keys) {
    return sum_of(
        weir_group_by(numbers(n), NUMBER, key_of, WEIR_UNBOUNDED, NUMBER, group_total, &keys));
}

CASE("group_by", plain_64_groups) {
    return grouped(n, 64);
}

CASE("group_by/a-million-groups", plain_all_groups, .items = MILLION) {
    return grouped(n, n);
}

static int add_to_table(void *keys, const void *item, void *table) {
    uint64_t key = number_at(item) % number_at(keys);
    return add(NULL, item, must_have(weir_table_put(table, &key)));
}

static uint64_t tabled(size_t n, uint64_t keys) {
    weir_table table = WEIR_TABLE(NUMBER, NUMBER);
    uint64_t sum = 0;
    must(weir_run(weir_reduce(numbers(n), &weir_table_type, &table, add_to_table, &keys), &table));
    for (size_t i = 0; i < table.count; i++)
        add_weighed((void *)weir_table_key(&table, i), weir_table_value(&table, i), &sum);
    weir_table_drop(&table);
    return sum;
}

CASE("table_put", plain_64_groups) {
    return tabled(n, 64);
}

CASE("table_put/a-million-keys", plain_all_groups, .items = MILLION) {
    return tabled(n, n);
}

static int emit_all(weir_proc *p, void *n) {
    for (uint64_t x = 0; x < *(const size_t *)n; x++)
        must(weir_emit(p, &x));
    return 0;
}

CASE("ap", plain_sum) {
    return sum_of(weir_ap(NUMBER, emit_all, &n));
}

static int emit_item(weir_proc *p, void *ctx, const void *item) {
    return weir_emit(p, item);
}

static int emit_later(weir_proc *p, void *ctx, const void *item) {
    must(weir_yield(p));
    return weir_emit(p, item);
}

static int fork_each(weir_proc *p, void *in) {
    return weir_fork(p, 1, in, emit_item, NULL);
}

FLOW_CASE("fork", plain_sum) {
    return weir_ap(NUMBER, fork_each, numbers(n));
}

static int fork_many(weir_proc *p, void *in) {
    return weir_fork(p, 16, in, emit_later, NULL);
}

FLOW_CASE("fork/suspending", plain_sum) {
    return weir_ap(NUMBER, fork_many, numbers(n));
}

static int switch_each(weir_proc *p, void *in) {
    return weir_switch(p, in, emit_item, NULL);
}

FLOW_CASE("switch", plain_sum) {
    return weir_ap(NUMBER, switch_each, numbers(n));
}

static int emit_in_both(weir_proc *p, void *n) {
    return weir_par(p, (weir_ap_fn *const[]){emit_all, emit_all}, 2, n);
}

CASE("par", plain_double) {
    return sum_of(weir_ap(NUMBER, emit_in_both, &n));
}
