#include "flows/nats/text.h"

#include <stdio.h>
#include <string.h>

static const char *name_fault(weir_bytes name) {
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
        if (!letter && !(c >= '0' && c <= '9') && c != '-' && c != '_')
            return "may have only letters, digits, '-' and '_'";
    }
    return NULL;
}

static const char *id_fault(weir_bytes id) {
    for (size_t i = 0; i < id.size; i++)
        if ((unsigned char)id.data[i] <= ' ' || (unsigned char)id.data[i] > '~')
            return "may have only printable ASCII, and no space";
    return NULL;
}

static const char *subject_fault(weir_bytes subject, bool wildcards) {
    if (subject.data[0] == '$')
        return "begins with '$', as the server's own do";
    for (size_t i = 0; i < subject.size; i++) {
        char c = subject.data[i];
        bool last = i + 1 == subject.size, begins_token = i == 0 || subject.data[i - 1] == '.';
        if (c == ' ' || needs_escape(c))
            return "has a space, a control character, a quote or a backslash";
        if (c == '.' && (begins_token || last))
            return "has an empty token";
        bool in_place = begins_token && (last || (c == '*' && subject.data[i + 1] == '.'));
        if ((c == '*' || c == '>') && !(wildcards && in_place))
            return "has a wildcard where none may be";
    }
    return NULL;
}

const char *weir__nats_copy_text(char *out, weir_bytes text, enum text_kind kind) {
    static const size_t longest[] = {[NAME] = WEIR_NATS_MAX_NAME,
                                     [SUBJECT] = WEIR_NATS_MAX_SUBJECT,
                                     [PATTERN] = WEIR_NATS_MAX_SUBJECT,
                                     [ID] = WEIR_NATS_MAX_ID};
    const char *fault = !text.size                  ? "is missing"
                        : text.size > longest[kind] ? "is too long"
                        : kind == NAME              ? name_fault(text)
                        : kind == ID                ? id_fault(text)
                                                    : subject_fault(text, kind == PATTERN);
    if (!fault)
        *(char *)mempcpy(out, text.data, text.size) = '\0';
    return fault;
}

void weir__nats_copy_option(weir_desc *draft, const char *field, char *out, const char *text,
                            enum text_kind kind) {
    const char *fault = weir__nats_copy_text(out, weir_bytes_static(text), kind);
    if (fault)
        weir_refuse(draft, WEIR_EINVAL, "the %s %s", field, fault);
}

void weir__nats_append_partition(char *text, char separator, size_t partition) {
    sprintf(text + strlen(text), "%c%zu", separator, partition);
}
