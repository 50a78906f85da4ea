/* wordfreq [-n N] [FILE...]: print the N commonest words of the files, or of standard input. */
#include "words.h"

static int add_counts(void *ctx, const void *part, void *counts) {
    (void)ctx;
    int result = 0;
    for (size_t i = 0; result == 0 && i < ((const weir_table *)part)->count; i++)
        result = add_count(counts, weir_table_key(part, i), *(uint64_t *)weir_table_value(part, i));
    return result;
}

struct progress {
    uint64_t bytes;
    weir_duration next; /* WEIR_FOREVER: show none */
    bool shown;
};

static int show_progress(void *ctx, const void *buffer) {
    struct progress *progress = ctx;
    progress->bytes += ((const weir_bytes *)buffer)->size;
    if (weir_now() >= progress->next) {
        progress->shown = fprintf(stderr, "\r%" PRIu64 " MB", progress->bytes / 1000000) > 0;
        progress->next = weir_now() + weir_millis(200);
    }
    return 0;
}

static weir_flow *words_of(void *progress, const void *item) {
    weir_flow *text = read_text(*(char *const *)item);
    return weir_words(weir_tap(text, show_progress, progress));
}

/* The pipeline: one thread reads and splits, and every core counts into a table of its own. */
static weir_task *count_words(char *const *paths, size_t count, struct progress *progress) {
    weir_table none = WEIR_TABLE(&weir_bytes_type, &weir_u64_type);
    weir_flow *files = weir_array(&weir_ptr_type, paths, count);
    weir_flow *words = weir_flat_map(files, 1, &weir_bytes_type, words_of, progress);
    return weir_reduce_parallel(words, &weir_table_type, &none, count_word, add_counts, NULL);
}

int main(int argc, char **argv) {
    size_t top = 10;
    for (int option; (option = getopt(argc, argv, "n:")) != -1;) {
        char *end = NULL;
        if (option == 'n' && optarg[0] >= '0' && optarg[0] <= '9')
            top = strtoull(optarg, &end, 10);
        if (!end || *end) {
            fputs("usage: wordfreq [-n N] [FILE...]\n", stderr);
            return 2;
        }
    }
    char dash[] = "-", *standard_input[] = {dash};
    struct progress progress = {.next = isatty(STDERR_FILENO) ? weir_now() + weir_millis(500)
                                                              : WEIR_FOREVER};
    weir_table counts;
    int result =
        weir_run(optind < argc ? count_words(argv + optind, (size_t)(argc - optind), &progress)
                               : count_words(standard_input, 1, &progress),
                 &counts);
    if (progress.shown)
        fputs("\r\033[K", stderr);
    if (result == 0) {
        result = print_top(&counts, top, stdout);
        weir_table_drop(&counts);
    }
    if (result < 0)
        fprintf(stderr, "wordfreq: %s\n", weir_error_message());
    weir_shutdown();
    return result < 0;
}
