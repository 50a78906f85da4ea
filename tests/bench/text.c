/* Reading a file of text. */
#include "tests/bench/bench.h"

int wordfreq_main(int argc, char **argv);
#define main wordfreq_main
#include "doc/examples/wordfreq.c" // NOLINT(bugprone-suspicious-include): its own pipeline is timed
#undef main

enum {
    LINES = 3 * MILLION,
    STREAM_ID = 20,
    RANKED = 10
};

static uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

/* Ids are drawn from 16 octaves alike, which is Zipf's law, and each id spells one word. */
static void write_word(uint64_t *state) {
    uint64_t octave = (uint64_t)1 << next_random(state) % 16;
    uint64_t id = octave + next_random(state) % octave;
    if (id == STREAM_ID)
        (void)fputs("stream", stdout);
    else
        for (uint64_t letters = 3 + next_random(&id) % 7; letters > 0; letters--)
            putchar_unlocked('a' + (int)(next_random(&id) % 26));
}

void write_text(void) {
    uint64_t state = 1;
    for (int line = 0; line < LINES; line++) {
        for (uint64_t words = 4 + next_random(&state) % 13; words > 0; words--) {
            write_word(&state);
            putchar_unlocked(words > 1 ? ' ' : '\n');
        }
    }
}

static char *text_path(void) {
    char *path = getenv("TEXT");
    if (!path)
        must(weir_fail(WEIR_EINVAL, "set TEXT to a file from `weir-bench text`"));
    return path;
}

static int mentions_stream(void *ctx, const void *line) {
    (void)ctx;
    return weir_bytes_contains(line, "stream", strlen("stream"));
}

static uint64_t lines(void) {
    weir_flow *text = weir_read_file(text_path());
    for (size_t copies = 1; copies < scaled(1); copies++)
        text = weir_concat(&weir_bytes_type, WEIR_FLOWS(text, weir_read_file(text_path())));
    text = weir_flow_on(weir_worker(0), text);
    return value_of(weir_count(weir_filter(weir_lines(text), mentions_stream, NULL)));
}

static uint64_t wordfreq(void) {
    char *paths[MAX_SCALE];
    for (size_t i = 0; i < scaled(1); i++)
        paths[i] = text_path();
    struct progress silent = {.next = WEIR_FOREVER};
    weir_table counts;
    must(weir_run(count_words(paths, scaled(1), &silent), &counts));
    struct rank *ranks = rank_words(&counts, RANKED);
    uint64_t checksum = 0;
    for (size_t i = 0; ranks && i < RANKED && i < counts.count; i++)
        checksum += (i + 1) * ranks[i].count;
    free(ranks);
    weir_table_drop(&counts);
    return checksum;
}

const struct workload text_workloads[] = {
    {"lines", "weir", LINES, lines},
    {"wordfreq", "weir", LINES, wordfreq},
    {0},
};
