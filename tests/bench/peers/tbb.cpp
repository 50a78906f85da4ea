// oneTBB's parallel_pipeline and task_group.
#include <array>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_group.h>

#include "peer.h"

using namespace oneapi::tbb;

template <size_t count> static void allow_threads() {
    static global_control limit(global_control::max_allowed_parallelism, count);
}

template <typename Item>
static void map_in_order(size_t in_flight, auto next, auto map, auto take) {
    parallel_pipeline(in_flight, make_filter<void, Item>(filter_mode::serial_in_order, next) &
                                     make_filter<Item, Item>(filter_mode::parallel, map) &
                                     make_filter<Item, void>(filter_mode::serial_in_order, take));
}

static uint64_t parmap(uint64_t items, int rounds) {
    uint64_t i = 0, mix = 0;
    auto next = [&](flow_control &flow) {
        if (i == items)
            flow.stop();
        return i++;
    };
    auto map = [=](uint64_t v) { return work(v, rounds); };
    map_in_order<uint64_t>(64, next, map, [&](uint64_t v) { mix = 31 * mix + v; });
    return mix;
}

// The caller makes batches, which spreads the pipeline's cost when items are cheap.
static uint64_t parmap_batched() {
    constexpr size_t batch_size = 125, in_flight = 8;
    using Batch = std::array<uint64_t, batch_size>;
    Batch batches[in_flight];
    uint64_t i = 0, mix = 0;
    auto next = [&](flow_control &flow) {
        Batch *batch = &batches[i / batch_size % in_flight];
        if (i == MILLION)
            flow.stop();
        else
            for (uint64_t &v : *batch)
                v = i++;
        return batch;
    };
    auto map = [](Batch *batch) {
        for (uint64_t &v : *batch)
            v = work(v, FINE_ROUNDS);
        return batch;
    };
    map_in_order<Batch *>(in_flight, next, map, [&](Batch *batch) {
        for (uint64_t v : *batch)
            mix = 31 * mix + v;
    });
    return mix;
}

// These tasks cannot suspend.
static uint64_t spawn() {
    std::array<uint64_t, 100> results;
    uint64_t sum = 0;
    task_group group;
    for (uint64_t first = 0; first < MILLION; first += results.size()) {
        for (size_t i = 0; i < results.size(); i++)
            group.run([&results, first, i] { results[i] = first + i; });
        group.wait();
        for (uint64_t result : results)
            sum += result;
    }
    return sum;
}

const workload workloads[] = {
    {"parmap-fine", "tbb", MILLION, [] { return parmap(MILLION, FINE_ROUNDS); }, allow_threads<2>},
    {"parmap-fine", "tbb-hand-batched", MILLION, parmap_batched, allow_threads<2>},
    {"parmap-coarse", "tbb", COARSE_ITEMS, [] { return parmap(COARSE_ITEMS, COARSE_ROUNDS); },
     allow_threads<2>},
    {"spawn", "tbb-task_group", MILLION, spawn, allow_threads<1>},
    {},
};
