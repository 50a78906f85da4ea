/* The text that I/O cases use, and the stages that cut it up in memory. An item is a line. */
#include <ctype.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "survey.h"

enum {
    LONGEST_LINE = 100
};

weir_bytes text;
static weir_bytes frames; /* the same lines, each after one byte of length */

static char *make_room(weir_bytes *bytes, size_t size) {
    weir_bytes_drop(bytes);
    bytes->owner = must_have(weir_handle_new(size, NULL));
    bytes->data = weir_handle_data(bytes->owner);
    return weir_handle_data(bytes->owner);
}

void make_text(size_t n) {
    static char words[4096 + LONGEST_LINE];
    for (size_t i = 0; i < sizeof words; i++)
        words[i] = (char)(scramble(i) % 6 ? 'a' + i % 26 : ' ');
    char *lines = make_room(&text, n * LONGEST_LINE),
         *framed = make_room(&frames, n * LONGEST_LINE);
    for (size_t x = 0; x < n; x++) {
        size_t length = 20 + scramble(x) % (LONGEST_LINE - 20);
        memcpy(lines + text.size, words + scramble(~x) % 4096, length);
        lines[text.size + length] = '\n';
        framed[text.size] = (char)length;
        memcpy(framed + text.size + 1, lines + text.size, length);
        frames.size = text.size += length + 1;
    }
}

static char directory[] = "/tmp/weir-survey-XXXXXX";
char text_path[64], copy_path[64], socket_path[64];

static void remove_files(void) {
    unlink(text_path);
    unlink(copy_path);
    unlink(socket_path);
    rmdir(directory);
}

void make_text_file(size_t n) {
    if (!*text_path) {
        must_have(mkdtemp(directory));
        snprintf(text_path, sizeof text_path, "%s/text", directory);
        snprintf(copy_path, sizeof copy_path, "%s/copy", directory);
        snprintf(socket_path, sizeof socket_path, "%s/socket", directory);
        must_sys(-atexit(remove_files));
    }
    make_text(n);
    unlink(text_path);
    must(weir_run(weir_write_file(pieces_of(&text), text_path, 0), NULL));
}

weir_flow *pieces_of(const weir_bytes *whole) {
    size_t count = (whole->size + PIECE - 1) / PIECE;
    weir_bytes *pieces = must_have(calloc(count, sizeof *pieces));
    for (size_t i = 0; i < count; i++)
        pieces[i] = weir_bytes_slice(whole, i * PIECE, PIECE);
    weir_flow *flow = weir_seed(&weir_bytes_type, pieces, count);
    weir_drop(&weir_bytes_type, pieces, count);
    free(pieces);
    return flow;
}

static int add_size(void *ctx, const void *bytes, void *acc) {
    return give(acc, number_at(acc) + ((const weir_bytes *)bytes)->size);
}

weir_task *measuring(weir_flow *in) {
    return weir_reduce(in, NUMBER, NULL, add_size, NULL);
}

/* Adds the lengths of the lines that end in a piece. `begun` is that of the unfinished one. */
static uint64_t measure_lines(const char *at, size_t size, size_t *begun) {
    const char *end = at + size, *newline;
    uint64_t sum = 0;
    for (; (newline = memchr(at, '\n', (size_t)(end - at))); at = newline + 1, *begun = 0)
        sum += *begun + (size_t)(newline - at);
    *begun += (size_t)(end - at);
    return sum;
}

static uint64_t plain_lines(size_t n) {
    return measure_lines(text.data, text.size, &(size_t){0});
}

uint64_t plain_file_lines(size_t n) {
    static char piece[PIECE];
    int fd = (int)must_sys(open(text_path, O_RDONLY));
    uint64_t sum = 0;
    for (size_t size, begun = 0; (size = (size_t)must_sys(read(fd, piece, PIECE)));)
        sum += measure_lines(piece, size, &begun);
    close(fd);
    return sum;
}

#define TEXT_CASE(title, plain) CASE(title, plain, .prepare = make_text, .most = MOST_LINES)

TEXT_CASE("lines", plain_lines) {
    return value_of(measuring(weir_lines(pieces_of(&text))));
}

TEXT_CASE("split", plain_lines) {
    return value_of(measuring(weir_split(pieces_of(&text), "\n", 1, LONGEST_LINE)));
}

static uint64_t plain_words(size_t n) {
    uint64_t count = 0;
    bool was_space = true;
    for (size_t i = 0; i < text.size; i++) {
        bool is_space = isspace((unsigned char)text.data[i]);
        count += was_space & !is_space;
        was_space = is_space;
    }
    return count;
}

TEXT_CASE("words", plain_words) {
    return value_of(weir_count(weir_words(pieces_of(&text))));
}

static uint64_t plain_unframe(size_t n) {
    uint64_t sum = 0;
    for (size_t at = 0; at < frames.size; at += 1 + (size_t)frames.data[at])
        sum += (size_t)frames.data[at];
    return sum;
}

TEXT_CASE("unframe", plain_unframe) {
    return value_of(measuring(weir_unframe(pieces_of(&frames), 1, WEIR_BIG_ENDIAN, LONGEST_LINE)));
}

static uint64_t plain_frame(size_t n) {
    return plain_lines(n) + 4 * n;
}

TEXT_CASE("frame", plain_frame) {
    weir_flow *lines = weir_lines(pieces_of(&text));
    return value_of(measuring(weir_frame(lines, 4, WEIR_BIG_ENDIAN, LONGEST_LINE)));
}

static uint64_t plain_decode(size_t n) {
    static char piece[PIECE];
    iconv_t converter = iconv_open("UTF-8", "ISO-8859-1");
    must_sys((intptr_t)converter == -1 ? -1 : 0);
    char *in = (char *)text.data;
    uint64_t sum = 0;
    for (size_t left = text.size; left > 0;) {
        char *out = piece;
        iconv(converter, &in, &left, &out, &(size_t){PIECE});
        sum += (size_t)(out - piece);
    }
    iconv_close(converter);
    return sum;
}

TEXT_CASE("decode", plain_decode) {
    return value_of(measuring(weir_decode(pieces_of(&text), "ISO-8859-1")));
}

static int length_of(void *ctx, const void *line, void *out) {
    return give(out, ((const weir_bytes *)line)->size);
}

static weir_flow *lines_across(void) {
    return weir_flow_on(weir_worker(0), weir_lines(weir_read_file(text_path)));
}

FLOW_CASE("pipeline/file-boundary-parallel-flat", plain_file_lines, .prepare = make_text_file,
          .most = MOST_LINES) {
    weir_flow *lengths = weir_map_parallel(lines_across(), NUMBER, length_of, NULL);
    return weir_flat_map(lengths, 4, NUMBER, just, NULL);
}

CASE("flow_on/lines-of-a-file", plain_file_lines, .prepare = make_text_file, .most = MOST_LINES) {
    return value_of(measuring(lines_across()));
}
