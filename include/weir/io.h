/** @file
 * Reading files and descriptors, and splitting what they give.
 */
#ifndef WEIR_IO_H
#define WEIR_IO_H

#include <weir/bytes.h>
#include <weir/describe.h>

WEIR_BEGIN_DECLS

/**
 * Give the contents of the file at @p path as weir_bytes of up to 128 KiB, as they are wanted.
 *
 * Each run opens the file, and a failure names it. Reading never blocks the loop: what is not in the
 * page cache is read on weir_blk(), and a pipe or a terminal is polled. A cancel ends a wait for
 * either of those at once. Pure.
 */
WEIR_NEW weir_flow *weir_read_file(const char *path);

/** weir_read_file() from the position of @p fd, which is left open, with its flags unchanged. */
WEIR_NEW weir_flow *weir_read_fd(int fd);

/** The longest line or word, in bytes, unless another limit is given. */
#define WEIR_MAX_LINE ((size_t)64 << 20)

/**
 * Split a flow of weir_bytes into lines, without their LF or CRLF.
 *
 * The last line needs no newline, NUL is a byte like any other, and a leading UTF-8 byte-order mark
 * is dropped. A UTF-16 mark fails with WEIR_EENCODING, and a line longer than WEIR_MAX_LINE with
 * WEIR_ELIMIT; the message names the line. Lines are slices of the input: only one that straddles
 * two items is copied. Holds one item and the unfinished line, which a failure drops. Pure if
 * @p in is.
 */
WEIR_NEW weir_flow *weir_lines(weir_flow *in);

/** weir_lines() with lines of up to @p limit bytes, which may be WEIR_UNBOUNDED. */
WEIR_NEW weir_flow *weir_lines_bounded(weir_flow *in, size_t limit);

/** weir_lines(), but giving words: runs of bytes other than space, TAB, LF, VT, FF and CR. */
WEIR_NEW weir_flow *weir_words(weir_flow *in);

WEIR_END_DECLS
#endif
