/* weir_lines and weir_words, against a model that looks at one byte at a time. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/support.h"

SUITE(splitting);

enum {
    LONGEST = 12000
};

#define TEXT(literal)                                                                              \
    { literal, sizeof(literal) - 1, NULL }
#define BOM "\xEF\xBB\xBF"

static const weir_bytes samples[] = {
    TEXT(""),
    TEXT("\n"),
    TEXT("\r"),
    TEXT("one"),
    TEXT("one\ntwo\n"),
    TEXT("one\n\n\nthree"),
    TEXT("one\r\n\r\ntwo\r\n"),
    TEXT("a\rb\r\r\nc\r"),
    TEXT("\0\na\0b\n\0"),
    TEXT(" a\tb\vc\fd\re  f \n"),
    TEXT("\b\x0E\x1F!\x85\xA0\x89 \xC3\xA9"),
    TEXT(BOM),
    TEXT(BOM "\r\n"),
    TEXT(BOM "abc\r\nabcd"),
    TEXT(BOM BOM "a\n" BOM "b"),
    TEXT(" " BOM "a"),
    TEXT("\n" BOM "a"),
    TEXT("\xEF\xBB\nx"),
    TEXT("\xFF\xFEo\0\n\0"),
    TEXT("\xFE\xFF\0o\0\n"),
    TEXT("\xFF\xFE"),
    TEXT("\xFF\n\xFF\xFE"),
};

enum {
    SAMPLES = sizeof samples / sizeof *samples
};

struct rule {
    bool by_words;
    size_t limit;
};

static const struct rule by_lines = {false, WEIR_MAX_LINE}, by_words = {true, WEIR_MAX_LINE};

struct expected {
    weir_bytes pieces[LONGEST];
    size_t count, matched;
    int code;
};

static bool starts_with(weir_bytes text, const char *prefix) {
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static bool separates(struct rule rule, char byte) {
    return rule.by_words ? byte && strchr(" \t\n\v\f\r", byte) : byte == '\n';
}

static void model(struct rule rule, weir_bytes text, struct expected *out) {
    out->count = out->matched = 0;
    out->code = starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF") ? WEIR_EENCODING : 0;
    for (size_t start = starts_with(text, BOM) ? 3 : 0; start < text.size && !out->code;) {
        size_t end = start;
        while (end < text.size && !separates(rule, text.data[end]))
            end++;
        bool crlf = end < text.size && end > start && text.data[end - 1] == '\r';
        weir_bytes piece = {text.data + start, end - start - crlf, NULL};
        if (piece.size > rule.limit)
            out->code = WEIR_ELIMIT;
        else if (piece.size || !rule.by_words)
            out->pieces[out->count++] = piece;
        start = end + 1;
    }
}

static int match_piece(void *ctx, const void *piece) {
    struct expected *expected = ctx;
    size_t index = expected->matched++;
    if (index < expected->count && weir_bytes_compare(piece, &expected->pieces[index]) == 0)
        return 0;
    return weir_fail(-EIO, "piece %zu is wrong", index + 1);
}

/* Each part has a block of its own, so a sanitizer sees a read past its end. */
static weir_flow *cut_at(weir_bytes text, const size_t *cuts, size_t count) {
    static weir_bytes parts[LONGEST + 1];
    for (size_t i = 0, start = 0; i <= count; i++) {
        size_t end = i < count ? cuts[i] : text.size;
        if (weir_bytes_clone(text.data + start, end - start, &parts[i]) < 0)
            abort();
        start = end;
    }
    weir_flow *flow = weir_seed(&weir_bytes_type, parts, count + 1);
    weir_drop(&weir_bytes_type, parts, count + 1);
    return flow;
}

static weir_flow *split(struct rule rule, weir_flow *in) {
    return weir_checked(rule.by_words                 ? weir_words(in)
                        : rule.limit == WEIR_MAX_LINE ? weir_lines(in)
                                                      : weir_lines_bounded(in, rule.limit));
}

static bool names_line(size_t number) {
    char words[32];
    snprintf(words, sizeof words, "line %zu ", number);
    return strstr(weir_error_message(), words);
}

static bool matches_model(uint64_t seed, struct rule rule, weir_bytes text, const size_t *cuts,
                          size_t count) {
    static struct expected expected;
    model(rule, text, &expected);
    weir_flow *pieces = split(rule, cut_at(text, cuts, count));
    weir_loop *loop = weir_loop_new_virtual(seed);
    int code = weir_loop_run(loop, weir_for_each(pieces, match_piece, &expected), NULL);
    bool named = code == 0 || rule.by_words || names_line(expected.count + 1);
    weir_loop_free(loop);
    return code == expected.code && expected.matched == expected.count && named;
}

static void try_every_two_cuts(struct rule rule) {
    for (size_t i = 0; i < SAMPLES; i++)
        for (size_t a = 0; a <= samples[i].size; a++)
            for (size_t b = a; b <= samples[i].size; b++)
                if (!matches_model(a + b, rule, samples[i], (size_t[]){a, b}, 2))
                    cr_assert_fail("sample %zu cut at %zu and %zu, limit %zu", i, a, b, rule.limit);
}

Test(splitting, lines_do_not_depend_on_where_the_input_is_cut) {
    try_every_two_cuts(by_lines);
}

Test(splitting, words_do_not_depend_on_where_the_input_is_cut) {
    try_every_two_cuts(by_words);
}

Test(splitting, the_limit_counts_neither_a_line_end_nor_a_byte_order_mark) {
    for (size_t limit = 0; limit <= 4; limit++)
        try_every_two_cuts((struct rule){false, limit});
    try_every_two_cuts((struct rule){false, WEIR_UNBOUNDED});
}

static size_t below(size_t bound) {
    return (size_t)random() % bound;
}

/* From nothing but separators to pieces that are longer than a buffer. */
static weir_bytes random_text(void) {
    static char text[LONGEST];
    size_t size = below(below(4) ? 300 : LONGEST), spacing = (size_t)1 << below(13);
    for (size_t i = 0; i < size; i++)
        text[i] = below(spacing) == 0 ? "\n\n\r \t"[below(5)] : (char)below(256);
    if (size >= 3 && below(4) == 0)
        memcpy(text, (char[]){'\xEF', '\xBB', '\xBF'}, 3);
    return (weir_bytes){text, size, NULL};
}

Test(splitting, random_text_cut_at_random_matches_the_model) {
    static size_t cuts[LONGEST];
    for (unsigned seed = 0; seed < 1000; seed++) {
        srandom(seed + 1);
        weir_bytes text = random_text();
        size_t count = 0, longest_part = (size_t)4 << below(13);
        for (size_t at = 0; (at += below(longest_part)) < text.size && count < LONGEST;)
            cuts[count++] = at;
        struct rule rules[] = {by_lines, by_words, {false, below(400)}};
        if (!matches_model(seed % 8, rules[seed % 3], text, cuts, count))
            cr_assert_fail("seed %u", seed);
    }
}

static weir_vec collected(weir_flow *flow) {
    weir_vec vec;
    cr_assert_eq(weir_run(weir_collect(flow), &vec), 0, "%s", weir_error_message());
    return vec;
}

static void expect_piece(weir_vec vec, size_t index, const char *text) {
    weir_bytes wanted = weir_bytes_static(text);
    cr_assert_lt(index, vec.count);
    cr_expect_eq(weir_bytes_compare((const weir_bytes *)vec.items + index, &wanted), 0, "%s", text);
}

Test(splitting, lines_are_slices_of_the_input) {
    const weir_bytes parts[] = {TEXT(BOM "one\r\ntwo\nthr"), TEXT("ee\nfour\n"), TEXT("five\n")};
    weir_vec vec = collected(split(by_lines, weir_array(&weir_bytes_type, parts, 3)));
    const weir_bytes *lines = vec.items;
    cr_assert_eq(vec.count, 5);
    cr_expect_eq(lines[0].data, parts[0].data + 3);
    cr_expect_eq(lines[1].data, parts[0].data + 8);
    expect_piece(vec, 2, "three");
    cr_expect_eq(lines[3].data, parts[1].data + 3);
    cr_expect_eq(lines[4].data, parts[2].data);
    weir_vec_drop(&vec);
}

Test(splitting, kept_lines_outlive_the_run_whether_or_not_they_straddled) {
    weir_bytes text = TEXT("alpha\nbeta\ngamma\ndelta\nomega");
    weir_vec vec = collected(split(by_lines, cut_at(text, (size_t[]){2, 13, 19, 25}, 4)));
    const char *lines[] = {"alpha", "beta", "gamma", "delta", "omega"};
    for (size_t i = 0; i < 5; i++)
        expect_piece(vec, i, lines[i]);
    weir_vec_drop(&vec);
}

Test(splitting, a_failure_comes_after_the_whole_lines_and_drops_the_unfinished_one) {
    static struct expected expected;
    FOR_EACH_SEED(seed) {
        model(by_lines, (weir_bytes)TEXT("one\ntwo\n"), &expected);
        weir_flow *torn = weir_concat(
            &weir_bytes_type,
            WEIR_FLOWS(cut_at((weir_bytes)TEXT("one\ntwo\nthr"), (size_t[]){5}, 1),
                       weir_from_task(weir_failure(&weir_bytes_type, -ENXIO, "unplugged"))));
        weir_task *match = weir_for_each(split(by_lines, torn), match_piece, &expected);
        expect_failure(run_virtual(seed, match, NULL, NULL), -ENXIO, "unplugged");
        cr_expect_eq(expected.matched, 2);
    }
}

Test(splitting, an_endless_line_fails_at_the_limit) {
    weir_task *lines = weir_count(weir_lines_bounded(weir_read_file("/dev/zero"), 1000000));
    expect_failure(weir_run(lines, NULL), WEIR_ELIMIT,
                   "line 1 is longer than the limit of 1000000");
}

Test(splitting, an_endless_word_fails_at_the_default_limit) {
    expect_failure(weir_run(weir_count(weir_words(weir_read_file("/dev/zero"))), NULL), WEIR_ELIMIT,
                   "67108864");
}

Test(splitting, utf16_is_named_as_the_cause) {
    weir_flow *text = cut_at((weir_bytes)TEXT("\xFF\xFEo\0"), NULL, 0);
    expect_failure(weir_run(weir_count(weir_lines(text)), NULL), WEIR_EENCODING, "UTF-16");
}

Test(splitting, items_that_are_not_bytes_are_refused) {
    expect_failure(weir_run(weir_count(weir_lines(weir_range(0, 3))), NULL), WEIR_ETYPE,
                   "weir_lines");
}
