#include "tests/conformance/reader.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/pool.h"

enum {
    MAX_NESTING = 200, /* forms are interpreted by recursion, on a fiber's stack */
    MAX_TOKEN = 1000
};

struct reader {
    FILE *file;
    const char *problem;
    int next; /* the character in hand; EOF after a problem */
    unsigned line;
};

static void refuse(struct reader *reader, unsigned line, const char *why) {
    if (!reader->problem)
        reader->problem = pool_printf("line %u: %s", line, why);
    reader->next = EOF;
}

static void advance(struct reader *reader) {
    reader->line += reader->next == '\n';
    reader->next = getc(reader->file);
    if (reader->next == EOF && ferror(reader->file))
        refuse(reader, reader->line, strerror(errno));
    else if (reader->next == '\0')
        refuse(reader, reader->line, "a zero byte: this is not UTF-8 text");
}

static void skip_byte_order_mark(struct reader *reader) {
    if (reader->next != 0xEF)
        return;
    for (const char *mark = "\xEF\xBB\xBF"; *mark && !reader->problem; mark++) {
        if (reader->next == (unsigned char)*mark)
            advance(reader);
        else
            refuse(reader, 1, "expected a case");
    }
}

static void skip_blanks(struct reader *reader) {
    bool in_comment = false;
    for (; reader->next != EOF; advance(reader)) {
        in_comment = reader->next == ';' || (in_comment && reader->next != '\n');
        if (!in_comment && !isspace(reader->next))
            return;
    }
}

static bool in_token(int c) {
    return c != EOF && c != '(' && c != ')' && c != ';' && !isspace(c);
}

static void read_token(struct reader *reader, struct sexp *token) {
    char text[MAX_TOKEN + 1];
    size_t length = 0;
    for (; in_token(reader->next) && length < MAX_TOKEN; advance(reader))
        text[length++] = (char)reader->next;
    if (in_token(reader->next))
        refuse(reader, token->line, "a token is too long");
    text[length] = '\0';
    token->text = pool_printf("%s", text);
    token->shape = strspn(text, "0123456789") == length ? SEXP_INTEGER : SEXP_NAME;
    if (token->shape == SEXP_INTEGER)
        token->integer = strtoll(text, NULL, 10);
}

static void append(struct sexp *list, struct sexp *item) {
    bool is_full = (list->count & (list->count - 1)) == 0;
    if (is_full) {
        struct sexp **items = pool_alloc((list->count ? 2 * list->count : 1) * sizeof *items);
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = item;
}

static struct sexp *sexp_new(const struct reader *reader) {
    struct sexp *sexp = pool_alloc(sizeof *sexp);
    *sexp = (struct sexp){.shape = SEXP_LIST, .line = reader->line, .text = "(...)"};
    return sexp;
}

static void read_list(struct reader *reader, struct sexp *list, unsigned depth);

/* Up to a closing parenthesis, or the end. */
static void read_items(struct reader *reader, struct sexp *list, unsigned depth) {
    for (skip_blanks(reader); reader->next != ')' && reader->next != EOF; skip_blanks(reader)) {
        struct sexp *item = sexp_new(reader);
        if (reader->next == '(')
            read_list(reader, item, depth + 1);
        else
            read_token(reader, item);
        if (!reader->problem)
            append(list, item);
    }
}

static void read_list(struct reader *reader, struct sexp *list, unsigned depth) {
    if (depth > MAX_NESTING) {
        refuse(reader, list->line, "lists are nested too deeply");
        return;
    }
    advance(reader);
    read_items(reader, list, depth);
    if (reader->next == ')')
        advance(reader);
    else
        refuse(reader, list->line, "a ( is never closed");
}

struct sexp *read_file(const char *path, const char **problem) {
    struct reader reader = {.line = 1};
    struct sexp *all = sexp_new(&reader);
    if (!(reader.file = fopen(path, "r"))) {
        *problem = pool_printf("%s", strerror(errno));
        return all;
    }
    advance(&reader);
    skip_byte_order_mark(&reader);
    read_items(&reader, all, 0);
    if (reader.next == ')')
        refuse(&reader, reader.line, "a ) closes nothing");
    fclose(reader.file);
    *problem = reader.problem;
    return all;
}

bool is_name(const struct sexp *sexp, const char *name) {
    return sexp->shape == SEXP_NAME && strcmp(sexp->text, name) == 0;
}

bool is_headed(const struct sexp *sexp, const char *name) {
    return sexp->count > 0 && is_name(sexp->items[0], name);
}
