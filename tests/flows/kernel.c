#include "tests/flows/kit.h"

SUITE(kernel);

#define I64 (&weir_i64_type)

WEIR_MAP_KERNEL(scale, int64_t, int64_t, v) {
    return v * (intptr_t)ctx;
}

WEIR_FILTER_KERNEL(not_multiple, int64_t, v) {
    return v % (intptr_t)ctx != 0;
}

WEIR_ZIP_KERNEL(minus, int64_t, int64_t, a, int64_t, b) {
    return a - b * (intptr_t)ctx;
}

/* Depends on the order of the items. */
WEIR_REDUCE_KERNEL(digest, uint64_t, acc, int64_t, v) {
    return acc * 31 + (uint64_t)v;
}

Test(kernel, each_kind_computes_with_its_ctx) {
    expect_flow(weir_map_kernel(weir_range(1, 4), I64, &scale, NUMBER(3)), "3 6 9 .");
    expect_flow(weir_filter_kernel(weir_range(1, 6), &not_multiple, NUMBER(3)), "1 2 4 5 .");
    expect_flow(weir_zip_kernel(weir_range(9, 99), weir_range(1, 4), I64, &minus, NUMBER(2)),
                "7 6 5 .");
    expect_task(weir_reduce_kernel(weir_range(1, 3), &weir_u64_type, &(uint64_t){1}, &digest, NULL),
                "994 .");
}

static weir_flow *unchecked(weir_flow *flow) {
    return flow;
}

static uint64_t digest_of_chain(int64_t count, uint64_t seed, weir_flow *(*link)(weir_flow *)) {
    weir_flow *flow = link(weir_filter_kernel(weir_range(0, count), &not_multiple, NUMBER(3)));
    flow = link(weir_map_kernel(flow, I64, &scale, NUMBER(5)));
    flow = link(weir_zip_kernel(flow, weir_range(0, count), I64, &minus, NUMBER(1)));
    uint64_t result = 0;
    weir_task *task = weir_reduce_kernel(flow, &weir_u64_type, NULL, &digest, NULL);
    cr_expect_eq(run_virtual(seed, task, &result, NULL), 0, "%s", weir_error_message());
    return result;
}

Test(kernel, a_chain_agrees_with_a_plain_loop_at_every_edge_of_a_span) {
    for (int64_t power = 1; power <= 1 << 15; power *= 2) {
        for (int64_t count = power - 1; count <= power + 1; count++) {
            uint64_t wanted = 0;
            for (int64_t v = 0, index = 0; v < count; v++)
                if (v % 3 != 0)
                    wanted = wanted * 31 + (uint64_t)(5 * v - index++);
            cr_expect_eq(digest_of_chain(count, 0, unchecked), wanted, "of %d", (int)count);
            cr_expect_eq(digest_of_chain(count, 1, weir_checked), wanted, "of %d", (int)count);
        }
    }
}

WEIR_MAP_KERNEL(borrow, struct counted, struct counted, item) {
    return item;
}

WEIR_FILTER_KERNEL(odd, struct counted, item) {
    return *item.value % 2;
}

Test(kernel, a_result_may_borrow_from_its_item) {
    weir_flow *flow = weir_map_kernel(script("1 2 @10 3 !"), &item_type, &borrow, NULL);
    expect_flow(weir_buffer(weir_filter_kernel(flow, &odd, NULL), 5), "@20 1 3 !", .stall = 20);
}

struct page {
    _Alignas(WEIR_MAX_ALIGN) int64_t words[4096];
};

static const weir_type page_type = WEIR_PLAIN(struct page);

WEIR_MAP_KERNEL(widen, struct page, int64_t, v) {
    return (struct page){.words[4095] = v};
}

WEIR_MAP_KERNEL(narrow, int64_t, struct page, page) {
    return page.words[4095];
}

Test(kernel, items_may_be_larger_than_a_span) {
    weir_flow *pages = weir_checked(weir_map_kernel(weir_range(1, 4), &page_type, &widen, NULL));
    expect_flow(weir_map_kernel(pages, I64, &narrow, NULL), "1 2 3 .");
}

Test(kernel, a_kernel_is_pure_only_over_pure_flows) {
    weir_flow *pure = weir_filter_kernel(items(1, 3), &odd, NULL);
    weir_flow *impure = weir_filter_kernel(endless(), &odd, NULL);
    cr_expect(pure->desc.traits & WEIR_PURE);
    cr_expect_not(impure->desc.traits & WEIR_PURE);
    weir_unref(pure);
    weir_unref(impure);
}

Test(kernel, wrong_sizes_are_refused_by_name) {
    weir_flow *ints = weir_none(&weir_int_type);
    expect_error(weir_map_kernel(weir_ref(ints), I64, &scale, NULL), WEIR_ETYPE, "scale");
    expect_error(weir_map_kernel(weir_none(I64), &weir_int_type, &scale, NULL), WEIR_ETYPE,
                 "scale");
    expect_error(weir_filter_kernel(weir_ref(ints), &odd, NULL), WEIR_ETYPE, "odd");
    expect_error(weir_zip_kernel(weir_none(I64), weir_ref(ints), I64, &minus, NULL), WEIR_ETYPE,
                 "minus");
    expect_error(weir_from_task(weir_reduce_kernel(ints, I64, NULL, &digest, NULL)), WEIR_ETYPE,
                 "digest");
}

Test(kernel, a_kernel_of_another_kind_is_refused) {
    expect_error(weir_map_kernel(weir_none(I64), I64, &digest, NULL), WEIR_EINVAL,
                 "weir_map_kernel");
    expect_error(weir_filter_kernel(weir_none(I64), &scale, NULL), WEIR_EINVAL,
                 "weir_filter_kernel");
    expect_error(weir_zip_kernel(weir_none(I64), weir_none(I64), I64, NULL, NULL), WEIR_EINVAL,
                 "weir_zip_kernel");
}

Test(kernel, an_accumulator_must_own_nothing) {
    weir_task *task = weir_reduce_kernel(weir_none(I64), &item_type, NULL, &digest, NULL);
    expect_error(weir_from_task(task), WEIR_EINVAL, "owns nothing");
}
