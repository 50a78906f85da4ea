/* Each stage is given the text in pieces, and must agree with a reference that sees it whole. */
#include "tests/fuzz/framers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weir/operator.h>
#include <weir/weir.h>

size_t fuzz_gave[STAGES], fuzz_failed[STAGES];

struct job {
    struct plan plan;
    enum stage stage;
    size_t limit, width;
    bool little_endian;
    const uint8_t *text;
    size_t size;
};

/* The items as a stream, in which those of a stage that cuts each follow their size. */
struct outcome {
    FILE *stream;
    char *bytes;
    size_t size, frames;
    int code;
    char where[48]; /* a part of the message */
};

static void require(bool ok, const char *what) {
    if (ok)
        return;
    (void)fprintf(stderr, "%s; the last error: %s\n", what, weir_error_message());
    abort();
}

static void give(struct outcome *outcome, const struct job *job, const void *data, size_t size) {
    if (job->stage < REFRAME)
        (void)fwrite(&size, sizeof size, 1, outcome->stream);
    if (size)
        (void)fwrite(data, 1, size, outcome->stream);
    outcome->frames++;
}

static void fail(struct outcome *outcome, int code, const char *unit, size_t number) {
    outcome->code = code;
    (void)snprintf(outcome->where, sizeof outcome->where, " %s %zu ", unit, number);
}

static bool begins_with(const struct job *job, const char *mark) {
    return job->size >= strlen(mark) && memcmp(job->text, mark, strlen(mark)) == 0;
}

static bool ends_a_piece(const struct job *job, size_t at) {
    const char *ends = job->stage == LINES ? "\n" : " \t\n\v\f\r";
    return job->text[at] && strchr(ends, job->text[at]);
}

static void expect_pieces(const struct job *job, struct outcome *due) {
    if (begins_with(job, "\xFF\xFE") || begins_with(job, "\xFE\xFF"))
        fail(due, WEIR_EENCODING, job->stage == LINES ? "line" : "word", 1);
    for (size_t at = begins_with(job, "\xEF\xBB\xBF") ? 3 : 0, end; at < job->size && !due->code;
         at = end + 1) {
        for (end = at; end < job->size && !ends_a_piece(job, end);)
            end++;
        size_t size = end - at - (end < job->size && end > at && job->text[end - 1] == '\r');
        if (job->stage == LINES && size > job->limit)
            fail(due, WEIR_ELIMIT, "line", due->frames + 1);
        else if (job->stage == LINES || size)
            give(due, job, job->text + at, size);
    }
}

static void expect_delimited(const struct job *job, struct outcome *due) {
    for (size_t at = 0; at < job->size && !due->code;) {
        const uint8_t *frame = job->text + at;
        size_t left = job->size - at, size = 0;
        /* Up to the delimiter, or to as much of one as the text ends with. */
        while (memcmp(frame + size, job->plan.delimiter,
                      left - size < job->width ? left - size : job->width) != 0)
            size++;
        if (size > job->limit || size + job->width > left)
            fail(due, size > job->limit ? WEIR_ELIMIT : -EBADMSG, "frame", due->frames + 1);
        else
            give(due, job, frame, size);
        at += size + job->width;
    }
}

static uint64_t number_at(const uint8_t *bytes, size_t width, bool little_endian) {
    uint64_t number = 0;
    for (size_t i = 0; i < width; i++)
        number = number << 8 | bytes[little_endian ? width - 1 - i : i];
    return number;
}

static void expect_counted(const struct job *job, struct outcome *due) {
    for (size_t at = 0; at < job->size && !due->code;) {
        const uint8_t *frame = job->text + at;
        size_t left = job->size - at, skipped = job->stage == UNFRAME ? job->width : 0;
        uint64_t size = left < job->width ? 0 : number_at(frame, job->width, job->little_endian);
        if (size > job->limit || left < job->width || size > left - job->width)
            fail(due, size > job->limit ? WEIR_ELIMIT : -EBADMSG, "frame", due->frames + 1);
        else
            give(due, job, frame + skipped, job->width + size - skipped);
        at += job->width + size;
    }
}

static size_t write_utf8(uint32_t letter, uint8_t *out) {
    size_t size = 1 + (letter >= 0x80) + (letter >= 0x800) + (letter >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, letter >>= 6)
        out[i] = 0x80 | (letter & 0x3F);
    out[0] = (uint8_t)(size > 1 ? 0xFF00U >> size | letter : letter);
    return size;
}

/* These give the size of the first letter, or 0 if there is none. */
static size_t read_utf8(const uint8_t *text, size_t left, uint32_t *letter) {
    size_t size = 1 + (*text >= 0xC0) + (*text >= 0xE0) + (*text >= 0xF0);
    uint8_t shortest[4];
    if (size > left)
        return 0;
    *letter = *text & (size > 1 ? 0x7F >> size : 0x7F);
    for (size_t i = 1; i < size; i++)
        *letter = *letter << 6 | (text[i] & 0x3F);
    return write_utf8(*letter, shortest) == size && memcmp(shortest, text, size) == 0 ? size : 0;
}

static size_t read_units(const uint8_t *text, size_t left, enum encoding encoding,
                         uint32_t *letter) {
    size_t width = encoding == LATIN_1 ? 1 : encoding <= UTF_16LE ? 2 : 4;
    bool little_endian = encoding == UTF_16LE || encoding == UTF_32LE;
    if (width > left)
        return 0;
    *letter = (uint32_t)number_at(text, width, little_endian);
    if (width != 2 || *letter >> 10 != 0xD800 >> 10 || left < 4)
        return width;
    uint32_t low = (uint32_t)number_at(text + 2, 2, little_endian);
    *letter = 0x10000 + ((*letter & 0x3FF) << 10 | (low & 0x3FF));
    return low >> 10 == 0xDC00 >> 10 ? 4 : 0;
}

static void expect_decoded(const struct job *job, struct outcome *due) {
    enum encoding encoding = job->plan.form % ENCODINGS;
    for (size_t at = 0, size; at < job->size && !due->code; at += size) {
        uint32_t letter = 0;
        uint8_t out[4];
        size = encoding == UTF_8 ? read_utf8(job->text + at, job->size - at, &letter)
                                 : read_units(job->text + at, job->size - at, encoding, &letter);
        if (!size || letter > 0x10FFFF || letter >> 11 == 0xD800 >> 11)
            fail(due, WEIR_EENCODING, "byte", at);
        else
            give(due, job, out, write_utf8(letter, out));
    }
}

/* Each piece has a buffer of its own, so that a sanitizer sees a read past it. */
static weir_flow *in_pieces(const struct job *job) {
    weir_queue pieces = {.type = &weir_bytes_type};
    for (size_t at = 0, i = 0; at < job->size; i++) {
        size_t turn = i % sizeof job->plan.cuts, size = job->plan.cuts[turn] + (turn == 0);
        weir_bytes piece;
        if (job->plan.cuts[turn] == UINT8_MAX || size > job->size - at)
            size = job->size - at;
        require(weir_bytes_clone(job->text + at, size, &piece) == 0 &&
                    weir_queue_push(&pieces, &piece, 1) == 0,
                "no memory");
        weir_bytes_drop(&piece);
        at += size;
    }
    weir_flow *flow = weir_seed(&weir_bytes_type, pieces.front, pieces.count);
    weir_queue_free(&pieces);
    return flow;
}

static weir_flow *stage_over(weir_flow *in, const struct job *job) {
    static const char *const encodings[ENCODINGS] = {"ISO-8859-1", "UTF-8",   "UTF-16BE",
                                                     "UTF-16LE",   "UCS-4BE", "UTF-32LE"};
    weir_byte_order order = job->little_endian ? WEIR_LITTLE_ENDIAN : WEIR_BIG_ENDIAN;
    switch (job->stage) {
    case LINES:
        return weir_lines_bounded(in, job->limit);
    case WORDS:
        return weir_words(in);
    case SPLIT:
        return weir_split(in, job->plan.delimiter, job->width, job->limit);
    case UNFRAME:
        return weir_unframe(in, job->width, order, job->limit);
    case REFRAME:
        return weir_frame(weir_unframe(in, job->width, order, job->limit), job->width, order,
                          job->limit);
    default:
        return weir_decode(in, encodings[job->plan.form % ENCODINGS]);
    }
}

static int keep(void *kept, const void *item) {
    return weir_queue_push(kept, item, 1);
}

/* The items are read only after the run, to show that none was written over. */
static void run(const struct job *job, struct outcome *seen) {
    weir_queue kept = {.type = &weir_bytes_type};
    weir_loop *loop = weir_loop_new_virtual(job->plan.seed);
    weir_flow *flow = weir_checked(stage_over(in_pieces(job), job));
    weir_error *error = weir_catch(weir_loop_run(loop, weir_for_each(flow, keep, &kept), NULL));
    weir_loop_free(loop);
    for (size_t i = 0; i < kept.count; i++) {
        const weir_bytes *item = weir_queue_at(&kept, i);
        require(job->stage != DECODE || (item->size && (*item->data & 0xC0) != 0x80),
                "an item begins within a letter");
        give(seen, job, item->data, item->size);
    }
    weir_queue_free(&kept);
    seen->code = weir_throw(error);
}

static void expect(const struct job *job, struct outcome *due) {
    static void (*const references[STAGES])(const struct job *, struct outcome *) = {
        expect_pieces,  expect_pieces,  expect_delimited,
        expect_counted, expect_counted, expect_decoded};
    references[job->stage](job, due);
}

static void record(void (*produce)(const struct job *, struct outcome *), const struct job *job,
                   struct outcome *outcome) {
    outcome->stream = open_memstream(&outcome->bytes, &outcome->size);
    require(outcome->stream, "no memory");
    produce(job, outcome);
    require(fclose(outcome->stream) == 0, "no memory");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct job job;
    struct outcome due = {0}, seen = {0};
    char message[256];
    if (size < sizeof job.plan)
        return 0;
    memcpy(&job.plan, data, sizeof job.plan);
    job.stage = job.plan.stage % STAGES;
    job.limit = job.plan.limit == UINT8_MAX ? WEIR_UNBOUNDED : job.plan.limit;
    job.width = 1 + job.plan.form % 8;
    job.little_endian = job.plan.form & 8;
    job.text = data + sizeof job.plan;
    job.size = size - sizeof job.plan;

    record(expect, &job, &due);
    record(run, &job, &seen);
    (void)snprintf(message, sizeof message, "%s ", weir_error_message());
    require(seen.code == due.code, "the outcomes differ");
    require(seen.size == due.size && memcmp(seen.bytes, due.bytes, due.size) == 0,
            "the items differ");
    require(strstr(message, due.where), "the message names the wrong place");
    fuzz_gave[job.stage] += due.frames > 0;
    fuzz_failed[job.stage] += due.code < 0;
    free(due.bytes);
    free(seen.bytes);
    return 0;
}
