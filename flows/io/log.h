/* The parts of following a log: its files, finding them, watching for new ones, and reading them. */
#ifndef WEIR_FLOWS_IO_LOG_H
#define WEIR_FLOWS_IO_LOG_H

#include <sys/stat.h>
#include <time.h>

#include <weir/follow.h>
#include <weir/queue.h>

#include "lib/util.h"

/* How many bytes before a position its `check` covers. Stored positions depend on it. */
enum {
    CHECKED_BYTES = 256
};

/* Where the log is. Fixed once the run has started. */
struct log_place {
    const char *path, *name; /* the name is the end of the path */
    int directory;
};

struct log_file {
    int fd;          /* -1: this stands for a file that could not be had */
    int error;       /* why: -ESTALE if it was gone, -EOVERFLOW for any number that were missed */
    uint64_t offset; /* of the next line */
    uint64_t seen;   /* the size that it is known to have reached */
    /* Holds until the file is truncated. At `offset`; or, until a line is read, a little way in. */
    weir_file_position witness;
};

static inline struct log_file *log_file_at(const weir_queue *files, size_t index) {
    return weir_queue_at(files, index);
}

static inline bool same_file(const weir_file_position *a, const weir_file_position *b) {
    return a->device == b->device && a->inode == b->inode && a->birth == b->birth;
}

static inline int64_t nanoseconds_of(struct statx_timestamp time) {
    return (int64_t)((uint64_t)time.tv_sec * WEIR_SECOND + time.tv_nsec);
}

static inline int64_t wall_time(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * (int64_t)WEIR_SECOND + now.tv_nsec;
}

/* log_file.c. Unless they say otherwise, these return 0 or a bare code. */

extern const weir_type weir__log_file_type;

/* The `check` of the position `offset`, whose bytes end at `end`. */
uint64_t weir__log_digest(const char *end, uint64_t offset);

/* Of `name` in the directory `fd`; or, if that is "", of `fd` itself. */
int weir__log_stat(int fd, const char *name, struct statx *status, weir_file_position *identity);

/* How many bytes came, which is fewer than `size` only at the end; or a bare code. */
ssize_t weir__log_pread(int fd, char *to, size_t size, uint64_t offset);

/* 1 if `fd` has the bytes that came before `position`, 0 if not, or a bare code. */
int weir__log_holds(int fd, const weir_file_position *position);

/* Go to the start of `file`, as it is now. */
int weir__log_rewind(struct log_file *file);

int weir__log_open(const struct log_place *place, const char *name, struct log_file *file);

/* Append `file`, unless it is there already. It is consumed, even on failure. */
int weir__log_add(weir_queue *files, struct log_file file);

/* weir__log_add of all of `from`, which is left empty. */
int weir__log_add_all(weir_queue *files, weir_queue *from);

void weir__log_close_all(weir_queue *files);

/*
 * log_find.c. Put in `files`, which is empty, the file that holds `position` or a copy of it, and then
 * all later ones. With no inode, that is the first file that was written since its `birth`. At offset
 * 0 of the live file, it is the first copy that was made since the time in its `check`, if any.
 * 1; 0 if there is none; or a failure.
 */
int weir__log_find(const struct log_place *place, const weir_file_position *position,
                   weir_queue *files);

/* Fails with -ESTALE if a rotated file that was written after `time` has been compressed. */
int weir__log_check_archives(const struct log_place *place, int64_t time);

/* log_watch.c: runs on the loop. */

struct log_watch {
    int fd;
    weir_queue unopened; /* files that have had the log's name, oldest first */
    weir_queue arrived;  /* of struct log_file: those that were before them */
    bool changed;        /* there may be more to read; for the user to clear */
};

/* `directory` is the path of `place->directory`. */
int weir__log_watch_open(struct log_watch *watch, const char *directory);

/* Take whatever has the log's name now for a new file. */
int weir__log_watch_expect(struct log_watch *watch, const struct log_place *place);

/* Catch up with the directory. 1 if it should be called again at once; 0; or a bare code. */
int weir__log_watch_update(struct log_watch *watch, const struct log_place *place);

void weir__log_watch_close(struct log_watch *watch);

/* log_read.c: blocks. */

struct log_reader {
    weir_queue files;          /* the first is being read */
    weir_queue incoming;       /* to be added to those */
    weir_file_position resume; /* to be found first, unless it is all zeros */
    weir_bytes lines;          /* what was read: whole lines, the last perhaps with no LF */
    weir_bytes unfinished;     /* the bytes after the first file's last LF */
    bool lingering;            /* only time keeps it from the next file */
};

/* Fill `lines`, which is empty, unless there are none yet. 0 or a failure. */
int weir__log_read(struct log_reader *reader, const struct log_place *place);

/* weir_fail with "follow path: cause", if `code` is negative. */
int weir__log_fail(const struct log_place *place, int code);

#endif
