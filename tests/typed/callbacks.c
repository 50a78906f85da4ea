/* Typed callbacks do as their operators do, and refuse an input of another type by name. */
#include "tests/support/support.h"

SUITE(typed);

struct row {
    int64_t id;
    double price;
};

static const weir_type row_type = WEIR_PLAIN(struct row);
WEIR_BIND(row_type, struct row);

static int to_row(const double *rate, const int64_t *id, struct row *out) {
    *out = (struct row){*id, *rate * (double)*id};
    return 0;
}

static int is_below(const int64_t *limit, const int64_t *number) {
    return *number < *limit;
}

static int append(int64_t *digits, const int64_t *digit) {
    *digits = *digits * 10 + *digit;
    return 0;
}

static int add_price(void *ctx, const struct row *row, double *total) {
    (void)ctx;
    *total += row->price;
    return 0;
}

static weir_flow *up_to(void *ctx, const int64_t *last) {
    (void)ctx;
    return weir_range(1, *last + 1);
}

static weir_task *sooner_if_larger(void *ctx, const int64_t *number) {
    (void)ctx;
    return weir_seq(weir_sleep(weir_millis(10 - (uint64_t)*number)),
                    weir_value(&weir_i64_type, number));
}

static int count_rows(weir_proc *p, const int64_t *count, uint64_t *out) {
    return weir_await(p, weir_count(weir_range(0, *count)), out);
}

static int fetch_row(weir_job *job, const int64_t *id, struct row *out) {
    *out = (struct row){*id, 1};
    return weir_job_check(job);
}

WEIR_DEFINE_MAP(rows, to_row, const double, weir_i64_type, row_type);
WEIR_DEFINE_MAP_PARALLEL(rows_in_parallel, to_row, const double, weir_i64_type, row_type);
WEIR_DEFINE_TASK_MAP(row_of, to_row, const double, weir_i64_type, row_type);
WEIR_DEFINE_FILTER(only_below, is_below, const int64_t, weir_i64_type);
WEIR_DEFINE_TAKE_WHILE(while_below, is_below, const int64_t, weir_i64_type);
WEIR_DEFINE_SKIP_WHILE(once_not_below, is_below, const int64_t, weir_i64_type);
WEIR_DEFINE_TAP(appending, append, int64_t, weir_i64_type);
WEIR_DEFINE_FOR_EACH(append_each, append, int64_t, weir_i64_type);
WEIR_DEFINE_REDUCE(total_price, add_price, void, row_type, weir_double_type);
WEIR_DEFINE_REDUCTIONS(running_price, add_price, void, row_type, weir_double_type);
WEIR_DEFINE_FLAT_MAP(each_up_to, up_to, void, weir_i64_type, weir_i64_type);
WEIR_DEFINE_SWITCH_MAP(latest_up_to, up_to, void, weir_i64_type, weir_i64_type);
WEIR_DEFINE_MAP_ASYNC(in_order, sooner_if_larger, void, weir_i64_type, weir_i64_type);
WEIR_DEFINE_MAP_ASYNC_UNORDERED(as_ready, sooner_if_larger, void, weir_i64_type, weir_i64_type);
WEIR_DEFINE_THEN(then_wait, sooner_if_larger, void, weir_i64_type, weir_i64_type);
WEIR_DEFINE_SP(counting, count_rows, const int64_t, weir_u64_type);
WEIR_DEFINE_VIA(fetching, fetch_row, const int64_t, row_type);

static const double half = 0.5;
static const int64_t three = 3;

static int64_t digits_of(weir_flow *flow) {
    int64_t digits = 0;
    cr_assert_eq(run_virtual(1, append_each(flow, &digits), NULL, NULL), 0);
    return digits;
}

static double price_of(weir_task *task) {
    double price;
    cr_assert_eq(weir_run(task, &price), 0, "%s", weir_error_message());
    return price;
}

static weir_flow *up_and_down(void) {
    return weir_seed(&weir_i64_type, WEIR_LIST(int64_t, 1, 2, 3, 4, 1));
}

Test(typed, maps_and_folds_get_their_context_and_initial_value) {
    const double ten = 10;
    cr_expect_eq(price_of(total_price(rows(weir_range(0, 5), &half), &ten, NULL)), 15);
    cr_expect_eq(price_of(total_price(rows_in_parallel(weir_range(0, 5), &half), NULL, NULL)), 5);
    cr_expect_eq(price_of(weir_last(running_price(rows(weir_range(0, 5), &half), &ten, NULL))), 15);
}

Test(typed, each_test_selects_as_its_operator_does) {
    int64_t seen = 0;
    cr_expect_eq(digits_of(only_below(appending(up_and_down(), &seen), &three)), 121);
    cr_expect_eq(seen, 12341);
    cr_expect_eq(digits_of(while_below(up_and_down(), &three)), 12);
    cr_expect_eq(digits_of(once_not_below(up_and_down(), &three)), 341);
}

Test(typed, makers_run_what_they_make) {
    cr_expect_eq(digits_of(each_up_to(weir_range(1, 4), 1, NULL)), 112123);
    cr_expect_eq(digits_of(latest_up_to(weir_range(3, 4), NULL)), 123);
    cr_expect_eq(digits_of(in_order(weir_range(1, 4), 3, NULL)), 123);
    cr_expect_eq(digits_of(as_ready(weir_range(1, 4), 3, NULL)), 321);
}

Test(typed, tasks_give_their_values) {
    struct row row;
    uint64_t count;
    weir_task *id = then_wait(weir_value(&weir_i64_type, &three), NULL);
    cr_assert_eq(run_virtual(0, row_of(id, &half), &row, NULL), 0);
    cr_expect_eq(row.price, 1.5);
    cr_assert_eq(weir_run(fetching(weir_blk(), &three), &row), 0);
    cr_expect(row.id == 3 && row.price == 1);
    cr_assert_eq(weir_run(counting(&three), &count), 0);
    cr_expect_eq(count, 3);
}

static weir_flow *doubles(void) {
    return weir_seed(&weir_double_type, &half, 1);
}

static void expect_refusal(weir_flow *flow, const char *text) {
    expect_failure(weir_run(weir_drain(flow), NULL), WEIR_ETYPE, text);
}

Test(typed, an_input_of_another_type_is_refused_even_if_it_has_the_same_size) {
    expect_refusal(rows(doubles(), &half), "to_row: needs int64_t, but weir_seed gives double");
    expect_refusal(only_below(doubles(), &three), "is_below: needs int64_t");
    expect_refusal(running_price(doubles(), &half, NULL), "add_price: needs struct row");
    expect_refusal(each_up_to(doubles(), 1, NULL), "up_to: needs int64_t");
    expect_refusal(weir_from_task(then_wait(weir_sleep(1), NULL)),
                   "sooner_if_larger: needs int64_t, but weir_sleep gives void");
}

WEIR_DEFINE_FLAT_MAP(rows_up_to, up_to, void, weir_i64_type, row_type);

Test(typed, a_made_flow_of_another_type_names_its_maker) {
    expect_refusal(rows_up_to(weir_range(1, 2), 1, NULL),
                   "the result of up_to: needs struct row, but weir_range gives int64_t");
}

static const weir_type misbound_type = WEIR_PLAIN(int);
WEIR_BIND(misbound_type, struct row);
WEIR_DEFINE_MAP(misbound_out, to_row, const double, weir_i64_type, misbound_type);
WEIR_DEFINE_REDUCTIONS(misbound_in, add_price, void, misbound_type, weir_double_type);
WEIR_DEFINE_VIA(misbound_job, fetch_row, const int64_t, misbound_type);

Test(typed, a_type_that_is_bound_to_another_size_is_refused) {
    expect_refusal(misbound_out(weir_range(0, 1), &half),
                   "to_row: needs a type of 16 bytes, but int has 4");
    expect_refusal(misbound_in(weir_none(&misbound_type), &half, NULL), "add_price: needs a type");
    expect_refusal(weir_from_task(misbound_job(weir_blk(), &three)), "fetch_row: needs a type");
}

Test(typed, expect_gives_back_the_same_description_or_names_both_types) {
    static const weir_type namesake = WEIR_PLAIN(int64_t);
    weir_flow *numbers = weir_range(0, 1);
    weir_flow *checked = weir_expect(numbers, &weir_i64_type, "load");
    cr_expect_eq(checked, numbers);
    expect_refusal(weir_expect(checked, &namesake, "load"),
                   "load: needs int64_t, but weir_range gives another weir_type called int64_t");
    expect_failure(weir_run(weir_expect(weir_sleep(1), &row_type, "load"), NULL), WEIR_ETYPE,
                   "load: needs struct row, but weir_sleep gives void");
}

Test(typed, an_earlier_fault_stands_and_null_is_refused) {
    expect_failure(weir_run(weir_drain(rows(weir_buffer(doubles(), 0), &half)), NULL), WEIR_EINVAL,
                   "weir_buffer");
    expect_failure(weir_run(weir_drain(rows(NULL, &half)), NULL), WEIR_EINVAL,
                   "to_row: needs int64_t, but got NULL");
    expect_failure(weir_run(weir_task_expect(weir_sleep(1), NULL, NULL), NULL), WEIR_EINVAL,
                   "weir_expect: needs a type");
}
