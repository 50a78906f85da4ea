/*
 * Finding a place among a log's rotated files, when no one watched them being renamed.
 *
 * A listing counts only if the next is the same and each file that is opened is the one listed, since
 * a rename can hide a file from readdir. Compressing makes a new file of old lines, so a compressed
 * one is dated by its last change, which the tools preserve, and any other by its birth.
 */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include <weir/error.h>

#include "flows/io/log.h"

enum {
    MOST_ATTEMPTS = 100
};

struct entry {
    weir_file_position identity;
    int64_t modified;
    bool live, compressed;
    bool numbered; /* as in log.2, which is older than log.1; dates go the other way */
    char name[NAME_MAX + 1];
};

static const weir_type entry_type = WEIR_PLAIN(struct entry);

static struct entry *entry_at(const weir_queue *entries, size_t index) {
    return weir_queue_at(entries, index);
}

/* Whether `suffix` is nothing, or a number or a date as rotation adds. */
static bool read_suffix(const char *suffix, struct entry *entry) {
    static const char *const packers[] = {"gz", "bz2", "xz", "zst", "lz4", "zip", "Z"};
    if ((entry->live = !suffix[0]))
        return true;
    if (!strchr(".-_", suffix[0]) || suffix[1] < '0' || suffix[1] > '9')
        return false;
    const char *rest = suffix + strspn(suffix, "0123456789.-_:T");
    for (size_t i = 0; i < sizeof packers / sizeof *packers; i++)
        entry->compressed |= rest[-1] == '.' && strcmp(rest, packers[i]) == 0;
    entry->numbered = strlen(suffix) <= 4;
    return !*rest || entry->compressed;
}

static int compare(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int by_age(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    int order = compare(a->live, b->live);
    order = order ? order : compare(a->identity.birth, b->identity.birth);
    order = order ? order : compare(a->modified, b->modified);
    order = order ? order : compare(a->numbered, b->numbered);
    return order         ? order
           : a->numbered ? strverscmp(b->name, a->name)
                         : strverscmp(a->name, b->name);
}

/* Oldest first. 0 or a bare code. */
static int list_files(const struct log_place *place, weir_queue *entries) {
    int fd = openat(place->directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    int code = directory ? 0 : -errno;
    if (!directory) {
        if (fd >= 0)
            close(fd);
        return code;
    }
    size_t length = strlen(place->name);
    for (const struct dirent *found; code == 0 && (found = readdir(directory));) {
        struct entry entry = {0};
        struct statx status;
        if (strncmp(found->d_name, place->name, length) != 0 ||
            !read_suffix(found->d_name + length, &entry) ||
            weir__log_stat(fd, found->d_name, &status, &entry.identity) < 0 ||
            !S_ISREG(status.stx_mode))
            continue;
        entry.modified = nanoseconds_of(status.stx_mtime);
        memcpy(entry.name, found->d_name, strlen(found->d_name) + 1);
        code = weir_queue_push(entries, &entry, 1);
    }
    closedir(directory);
    if (entries->count)
        qsort(entries->front, entries->count, sizeof(struct entry), by_age);
    return code;
}

/* -EAGAIN if the directory is changing. */
static int list_steadily(const struct log_place *place, weir_queue *entries) {
    weir_queue again = {.type = &entry_type};
    int code = list_files(place, entries);
    if (code == 0 && (code = list_files(place, &again)) == 0 && again.count != entries->count)
        code = -EAGAIN;
    for (size_t i = 0; code == 0 && i < again.count; i++)
        if (!same_file(&entry_at(entries, i)->identity, &entry_at(&again, i)->identity))
            code = -EAGAIN;
    weir_queue_free(&again);
    return code;
}

static int open_entry(const struct log_place *place, const struct entry *entry,
                      struct log_file *file) {
    int code = weir__log_open(place, entry->name, file);
    if (code < 0 || same_file(&file->witness, &entry->identity))
        return code == -ENOENT ? -EAGAIN : code;
    close(file->fd);
    return -EAGAIN;
}

/* 1, with the file added, if it has the bytes before `position`; 0; or a bare code. */
static int try_entry(const struct log_place *place, const struct entry *entry,
                     const weir_file_position *position, weir_queue *files) {
    struct log_file file;
    int code = open_entry(place, entry, &file);
    if (code < 0)
        return code;
    if ((code = weir__log_holds(file.fd, position)) <= 0) {
        close(file.fd);
        return code;
    }
    if (position->offset) {
        file.offset = file.witness.offset = position->offset;
        file.witness.check = position->check;
    }
    return (code = weir__log_add(files, file)) < 0 ? code : 1;
}

/* An empty file shows no sign of having been filled, copied and truncated. The copy's birth does. */
static bool may_have_copies(const weir_queue *entries, const weir_file_position *position) {
    const struct entry *last = entries->count ? entry_at(entries, entries->count - 1) : NULL;
    return !position->offset && position->check && last && last->live &&
           same_file(&last->identity, position);
}

/* The file itself, or else the newest with its bytes: a copy, or itself on a renumbered device. */
static int find_start(const struct log_place *place, const weir_queue *entries,
                      const weir_file_position *position, weir_queue *files, size_t *index) {
    bool by_birth = may_have_copies(entries, position);
    for (*index = 0; *index < entries->count; ++*index) {
        const struct entry *entry = entry_at(entries, *index);
        bool is_later = by_birth ? entry->identity.birth > (int64_t)position->check
                                 : !position->inode && entry->modified >= position->birth;
        if (is_later && !entry->compressed)
            return try_entry(place, entry, position, files);
    }
    for (int copies = 0; copies <= (position->offset > 0); copies++)
        for (*index = entries->count; (*index)-- > 0;) {
            const struct entry *entry = entry_at(entries, *index);
            bool may_be_copy =
                !entry->compressed && (!entry->live || entry->identity.inode == position->inode);
            bool worth_trying = copies ? may_be_copy : same_file(&entry->identity, position);
            int code = worth_trying ? try_entry(place, entry, position, files) : 0;
            if (code != 0)
                return code;
        }
    return 0;
}

static int check_archives(const struct log_place *place, const weir_queue *entries, int64_t time) {
    for (size_t i = 0; i < entries->count; i++) {
        const struct entry *entry = entry_at(entries, i);
        if (entry->compressed && entry->modified > time)
            return weir_fail(-ESTALE, "follow %s: unread lines have been compressed into %s",
                             place->path, entry->name);
    }
    return 0;
}

int weir__log_check_archives(const struct log_place *place, int64_t time) {
    weir_queue entries = {.type = &entry_type};
    int code = weir__log_fail(place, list_files(place, &entries));
    if (code == 0)
        code = check_archives(place, &entries, time);
    weir_queue_free(&entries);
    return code;
}

/* As weir__log_find, but of the failures only -ESTALE has a message. */
static int find_once(const struct log_place *place, const weir_queue *entries,
                     const weir_file_position *position, weir_queue *files) {
    size_t start = 0;
    int code = find_start(place, entries, position, files, &start);
    if (code <= 0)
        return code;
    const struct entry *first = entry_at(entries, start);
    code = check_archives(place, entries,
                          !position->inode                     ? position->birth - 1
                          : may_have_copies(entries, position) ? (int64_t)position->check
                          : first->live                        ? INT64_MAX
                                                               : first->modified);
    for (size_t i = start + 1; code == 0 && i < entries->count; i++) {
        const struct entry *entry = entry_at(entries, i);
        struct log_file file;
        if (!entry->compressed && (code = open_entry(place, entry, &file)) == 0)
            code = weir__log_add(files, file);
    }
    return code < 0 ? code : 1;
}

int weir__log_find(const struct log_place *place, const weir_file_position *position,
                   weir_queue *files) {
    int code = -EAGAIN;
    for (int attempt = 0; code == -EAGAIN && attempt < MOST_ATTEMPTS; attempt++) {
        weir_queue entries = {.type = &entry_type};
        if ((code = list_steadily(place, &entries)) == 0)
            code = find_once(place, &entries, position, files);
        if (code < 0)
            weir__log_close_all(files);
        weir_queue_free(&entries);
    }
    return code == -ESTALE ? code : weir__log_fail(place, code);
}
