/* wordfreq [-n N] [FILE...]: print the N commonest words of the files, or of standard input. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weir/weir.h>

static int count_word(void *ctx, const void *word, void *counts) {
    (void)ctx;
    uint64_t *count = weir_table_put(counts, word);
    if (!count)
        return WEIR_ENOMEM;
    ++*count;
    return 0;
}

static int add_counts(void *ctx, const void *part, void *counts) {
    (void)ctx;
    for (size_t i = 0; i < ((const weir_table *)part)->count; i++) {
        uint64_t *count = weir_table_put(counts, weir_table_key(part, i));
        if (!count)
            return WEIR_ENOMEM;
        *count += *(uint64_t *)weir_table_value(part, i);
    }
    return 0;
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
    const char *path = *(char *const *)item;
    weir_flow *text = strcmp(path, "-") == 0 ? weir_read_fd(STDIN_FILENO) : weir_read_file(path);
    return weir_words(weir_tap(text, show_progress, progress));
}

/* The pipeline: one thread reads and splits, and every core counts into a table of its own. */
static weir_task *count_words(char *const *paths, size_t count, struct progress *progress) {
    weir_table none = WEIR_TABLE(&weir_bytes_type, &weir_u64_type);
    weir_flow *files = weir_array(&weir_ptr_type, paths, count);
    weir_flow *words = weir_flat_map(files, 1, &weir_bytes_type, words_of, progress);
    return weir_reduce_parallel(words, &weir_table_type, &none, count_word, add_counts, NULL);
}

struct rank {
    uint64_t count;
    const weir_bytes *word;
};

static int by_count_then_bytes(const void *left, const void *right) {
    const struct rank *a = left, *b = right;
    return a->count == b->count  ? weir_bytes_compare(a->word, b->word)
           : a->count < b->count ? 1
                                 : -1;
}

/* The first `top` are the commonest; the rest are cut off whenever they fill up. NULL: no memory. */
static struct rank *rank_words(const weir_table *counts, size_t top) {
    size_t room = top < counts->count / 2 ? 2 * top + 1 : counts->count + 1, kept = 0;
    struct rank *ranks = calloc(room, sizeof *ranks), worst = {0};
    for (size_t i = 0; ranks && i < counts->count; i++) {
        ranks[kept] =
            (struct rank){*(uint64_t *)weir_table_value(counts, i), weir_table_key(counts, i)};
        if (by_count_then_bytes(&ranks[kept], &worst) < 0 && ++kept == room) {
            qsort(ranks, kept, sizeof *ranks, by_count_then_bytes);
            worst = ranks[kept = top];
        }
    }
    if (ranks)
        qsort(ranks, kept, sizeof *ranks, by_count_then_bytes);
    return ranks;
}

static int print_top(const weir_table *counts, size_t top, FILE *out) {
    struct rank *ranks = rank_words(counts, top);
    if (!ranks)
        return weir_fail(WEIR_ENOMEM, "out of memory");
    for (size_t i = 0; i < top && i < counts->count && !ferror(out); i++) {
        fprintf(out, "%" PRIu64 " ", ranks[i].count);
        fwrite(ranks[i].word->data, 1, ranks[i].word->size, out);
        fputc('\n', out);
    }
    int code = fflush(out) == 0 && !ferror(out) ? 0 : -errno;
    free(ranks);
    return code == 0 || code == -EPIPE ? 0 : weir_fail(code, "write: %s", weir_strerror(code));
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
