// moodycamel's readerwriterqueue and concurrentqueue. Both sides spin or yield, and never sleep.
#include <ck_pr.h>
#include <concurrentqueue/concurrentqueue.h>
#include <readerwriterqueue/readerwriterqueue.h>
#include <thread>
#include <vector>

#include "peer.h"

static uint64_t boundary() {
    constexpr uint64_t items = 10 * MILLION;
    moodycamel::ReaderWriterQueue<uint64_t, 1024> queue(1023);
    std::jthread producer([&] {
        for (uint64_t i = 0; i < items; i++)
            while (!queue.try_enqueue(i))
                ck_pr_stall();
    });
    uint64_t sum = 0;
    for (uint64_t i = 0, item; i < items; i++, sum += item)
        while (!queue.try_dequeue(item))
            ck_pr_stall();
    return sum;
}

using Queue = moodycamel::ConcurrentQueue<uint64_t>;
constexpr size_t producers = 4, share = 256;

// A token keeps the blocks that it takes first, so each takes its share before the start.
static std::vector<moodycamel::ProducerToken> share_out(Queue &queue) {
    std::vector<moodycamel::ProducerToken> tokens;
    for (size_t p = 0; p < producers; p++) {
        tokens.emplace_back(queue);
        for (size_t i = 0; i < share; i++)
            queue.try_enqueue(tokens.back(), 0);
    }
    for (uint64_t item; queue.try_dequeue(item);)
        continue;
    return tokens;
}

static uint64_t fanin() {
    Queue queue(producers * share);
    auto tokens = share_out(queue);
    std::vector<std::jthread> threads;
    for (auto &token : tokens)
        threads.emplace_back([&] {
            for (uint64_t i = 0; i < MILLION; i++)
                while (!queue.try_enqueue(token, i))
                    std::this_thread::yield();
        });
    moodycamel::ConsumerToken consumer(queue);
    uint64_t sum = 0, items[share];
    for (size_t left = producers * MILLION, count; left > 0; left -= count) {
        count = queue.try_dequeue_bulk(consumer, items, share);
        if (count == 0)
            std::this_thread::yield();
        for (size_t i = 0; i < count; i++)
            sum += items[i];
    }
    return sum;
}

const workload workloads[] = {
    {"boundary", "moodycamel-spin", 1e7, boundary, nullptr},
    {"fanin", "moodycamel-bulk-yield", 4e6, fanin, nullptr},
    {},
};
