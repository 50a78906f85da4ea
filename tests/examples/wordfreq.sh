#!/usr/bin/env bash
# The word-frequency example, against tr, sort and uniq.
# shellcheck disable=SC2317 # the cases are called through `check`
set -u -o pipefail
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"

export LC_ALL=C
wordfreq=${top_builddir:?}/doc/examples/wordfreq
measure=$top_builddir/tests/examples/measure
all=1000000000
cd "$scratch" || exit

# reference FILE...: each may begin with a byte-order mark, and no word runs on into the next.
reference() {
    local file
    for file; do
        sed $'1s/^\xEF\xBB\xBF//' "$file"
        echo
    done | tr -s ' \t\n\v\f\r' '\n' | sed '/^$/d' | sort | uniq -c | sed 's/^ *//' | sort -s -k1,1nr
}

# agrees_on FILE...
agrees_on() {
    reference "$@" >expected && test -s expected && "$wordfreq" -n $all "$@" | cmp - expected
}

# on_real_text NAME DIRECTORY PATTERN: on copies, since a log may grow meanwhile.
on_real_text() {
    local name="agrees with sort and uniq on $1" file count=0
    mkdir "$1"
    while IFS= read -rd '' file; do
        count=$((count + 1))
        head -c 500000 "$file" >"$1/$count"
    done < <(find "$2" -maxdepth 1 -type f -readable -size +1 -name "$3" -print0 2>/dev/null)
    if ((count > 0)); then
        check "$name" agrees_on "$1"/*
    else
        skip "$name" "there are none in $2"
    fi
}

# gives INPUT OUTPUT [ARGUMENT...]: both may have backslash escapes.
gives() {
    printf '%b' "$1" | "$wordfreq" "${@:3}" | cmp - <(printf '%b' "$2")
}

# refuses STATUS MESSAGE ARGUMENT...
refuses() {
    "$wordfreq" "${@:3}" >out 2>err </dev/null
    test $? -eq "$1" && test ! -s out && grep -F "$2" err
}

reads_stdin() {
    "$wordfreq" -n $all <text | cmp - counts &&
        "$wordfreq" -n $all < <(cat text) | cmp - counts
}

prints_the_top() {
    "$wordfreq" text | cmp - <(head -n 10 counts) &&
        "$wordfreq" -n 3 text | cmp - <(head -n 3 counts) &&
        "$wordfreq" -n 0 text | cmp - /dev/null
}

keeps_files_apart() {
    printf '\xEF\xBB\xBFa b' >one
    gives 'a' '3 a\n2 b\n' one - one
}

refuses_bad_counts() {
    refuses 2 usage -n x && refuses 2 usage -n -1 && refuses 2 usage -n 3x && refuses 2 usage -n
}

# ends_quietly DISPOSITION STATUS: the output is far more than a pipe holds.
ends_quietly() {
    seq 100000 >numbers
    env "--$1-signal=PIPE" "$wordfreq" -n $all numbers 2>err | head -n 1 >out
    test "${PIPESTATUS[0]}" -eq "$2" && test "$(<out)" = '1 1' && cmp err /dev/null
}

reports_a_full_disk() {
    ! "$wordfreq" text >/dev/full 2>err && grep 'No space left' err
}

# Input that lasts until `err` has something in it, or for $1 tenths of a second.
trickle() {
    local tenths
    for ((tenths = 0; tenths < $1; tenths++)); do
        test -s err && break
        echo word
        sleep 0.1
    done
}

shows_progress_on_a_terminal() {
    : >err
    trickle 600 | "$measure" terminal "$wordfreq" >out 2>err &&
        grep -q ' MB' err && grep -qx '[0-9]* word' out &&
        tail -c 4 err | cmp - <(printf '\r\033[K')
}

shows_no_progress_elsewhere() {
    : >err
    trickle 9 | "$wordfreq" >out 2>err && cmp err /dev/null
}

# peak_for COPIES: of `text`, each with one new word, which must not keep its buffer alive.
peak_for() {
    local copy
    for ((copy = 0; copy < $1; copy++)); do
        cat text
        echo "copy-$copy"
    done | "$measure" memory "$wordfreq"
}

memory_stays_flat() {
    local small large threads
    small=$(peak_for 30) && large=$(peak_for 300) && threads=$(nproc) || return
    echo "$small KiB, then $large KiB"
    # A short run may end before each thread has had a table and its batches.
    ((large < small + 4096 + 2048 * threads))
}

cat "$top_srcdir"/include/weir/*.h "$top_srcdir"/lib/*.[ch] "$top_srcdir"/flows/*/*.c >text
reference text >counts
printf '\xFF\xFEa\0' >utf16

on_real_text licences /usr/share/common-licenses '*'
on_real_text headers /usr/include '[a-e]*.h'
on_real_text logs /var/log '*.log'
check 'agrees with sort and uniq on one file' agrees_on text
check 'reads stdin as a file and as a pipe' reads_stdin
check 'prints the ten commonest, or as many as -n says' prints_the_top
check 'breaks ties by unsigned bytes, a prefix first' \
    gives 'b \xC3\xA9 ab z a B z' '2 z\n1 B\n1 a\n1 ab\n1 b\n1 \xC3\xA9\n'
check 'splits on all ASCII white space, CRLF included' gives 'a\r\na\ta\va\fa  a\r\n' '6 a\n'
check 'keeps NUL inside a word' gives 'a\0b a\0b' '2 a\0b\n'
check 'drops a UTF-8 byte-order mark' gives '\xEF\xBB\xBFa a' '2 a\n'
check 'splits each file by itself, and takes - for stdin' keeps_files_apart
check 'prints nothing for empty input' gives '' ''
check 'prints nothing for blank input' gives ' \n\r\n' ''
check 'refuses UTF-16 by name' refuses 1 'utf16: word 1 begins with a UTF-16' utf16
check 'names a missing file' refuses 1 'missing: No such file' text missing
check 'names a directory' refuses 1 "$scratch: Is a directory" "$scratch"
check 'refuses a count that is not a number' refuses_bad_counts
check 'ends quietly under head' ends_quietly default $((128 + $(kill -l PIPE)))
check 'ends quietly under head with SIGPIPE ignored' ends_quietly ignore 0
check 'reports output that cannot be written' reports_a_full_disk
check 'shows no progress unless stderr is a terminal' shows_no_progress_elsewhere

name='shows progress on a terminal, and clears it'
if "$measure" terminal true; then
    check "$name" shows_progress_on_a_terminal
else
    skip "$name" 'there are no pseudo-terminals'
fi

name='memory stays flat as the input grows tenfold'
if [[ -z ${WEIR_SANITIZER:-} ]]; then
    check "$name" memory_stays_flat
else
    skip "$name" 'a sanitizer holds on to freed memory'
fi
finish
