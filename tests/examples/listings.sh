#!/usr/bin/env bash
# The manual's C listings build and print what it says, and its names and links exist.
#
# A page's `c` blocks up to an `output` block are one program. A `c` block after the line
# <!-- from FILE --> is an excerpt of that example. The only other blocks allowed are `sh` and `text`.
# shellcheck disable=SC2016 # backquotes here are Markdown's
set -u -o pipefail
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
read -ra cc <<<"${CC:-cc}"

# configured VARIABLE: its value in the build's makefile.
configured() {
    sed -n "s/^$1 = *//p" "${top_builddir:?}/Makefile" | xargs
}

read -ra flags <<<"-std=gnu11 -pthread $(configured STRICT_WARNINGS) -Wno-unused-parameter -Werror \
    $(configured STACK_CFLAGS) $(configured SANITIZER_CFLAGS)"
libraries=$top_builddir/lib/.libs
link=(-L"$libraries" -lweir)
[[ -e $libraries/libweir.so ]] || read -ra private <<<"$(configured PRIVATE_LIBS) -lm"
link+=("${private[@]}")

# extract PAGE DIR: write LINE.c with LINE.output for each program, and LINE.excerpt, whose first
# line names its file, for each excerpt. Fails if that leaves a block uncovered.
extract() {
    mkdir -p "$2" && awk -v dir="$2" '
        function complain(line, what) { print FILENAME ":" line ": " what; failed = 1 }
        fenced && /^```$/ { fenced = 0; next }
        fenced { if (file) print >file; next }
        /^[ >]*(```|~~~)/ {
            fenced = NR
            file = ""
            if (($0 == "```c" || $0 == "```java") && source) {
                print source >(file = dir "/" NR ".excerpt")
            } else if ($0 == "```c") {
                program = program ? program : NR
                print "#line " NR + 1 " \"" FILENAME "\"" >(file = dir "/" program ".c")
            } else if ($0 == "```output" && program) {
                printf "" >(file = dir "/" program ".output")
                program = 0
            } else if ($0 != "```sh" && $0 != "```text") {
                complain(NR, "a block that nothing checks")
            }
        }
        { source = /^<!-- from doc\/examples\/[^ ]+ -->$/ ? $3 : "" }
        END {
            if (fenced) complain(fenced, "a block with no end")
            if (program) complain(program, "a listing with no output")
            exit failed
        }' "$1"
}

prints_its_output() {
    local program=${1%.c}
    "${cc[@]}" "${flags[@]}" -I"$top_srcdir/include" "$1" -o "$program" "${link[@]}" &&
        (cd "${1%/*}" && LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
            timeout 60 "$program") >"$program.printed" &&
        diff -u "$program.output" "$program.printed"
}

# Whole lines, in a row, but for their indentation.
is_in_its_example() {
    local file excerpt example
    read -r file <"$1"
    excerpt=$(sed '1d; s/^ *//' "$1") && example=$(sed 's/^ *//' "$top_srcdir/$file") || return
    [[ $'\n'$example$'\n' == *$'\n'"$excerpt"$'\n'* ]] || { echo "not in $file"; return 1; }
}

names_exist() {
    ! grep -oE '\b(weir|WEIR)_\w+' "$1" |
        grep -vxFf <(grep -ohE '\b(weir|WEIR)_\w+' "$top_srcdir"/include/weir/*.h; echo WEIR_SEEDS) |
        sed 's/^/no such name: /' | grep .
}

# The anchors that a page's headings make.
anchors() {
    sed -nE 's/^#+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

links_exist() {
    local target anchor file status=0
    while IFS='#' read -r target anchor; do
        file=${1%/*}/${target:-${1##*/}}
        if [[ ! -e $file ]]; then
            echo "no such file: $target" && status=1
        elif [[ $anchor ]] && ! grep -qxF -- "$anchor" <(anchors "$file"); then
            echo "no such heading: $target#$anchor" && status=1
        fi
    done < <(grep -oP '\]\(\K(?!https?:)[^)]+' "$1")
    return "$status"
}

# check_page PAGE DIR REPORT: run each of the page's checks as REPORT NAME COMMAND...
check_page() {
    local name=${1#"$top_srcdir"/} file
    "$3" "$name: every block is covered" extract "$1" "$2"
    "$3" "$name: its names exist" names_exist "$1"
    "$3" "$name: its links lead somewhere" links_exist "$1"
    for file in "$2"/*.c; do
        "$3" "$name:$(basename "$file" .c) prints its output" prints_its_output "$file"
    done
    for file in "$2"/*.excerpt; do
        "$3" "$name:$(basename "$file" .excerpt) is in its example" is_in_its_example "$file"
    done
}

show_if_failed() {
    local output
    output=$("${@:2}" 2>&1) || echo "$output"
}

# notices PAGE EDIT COMPLAINT: a check fails, and says why, on the page as that sed script leaves it.
notices() {
    local dir
    dir=$(mktemp -d -p "$scratch") && sed -E "$2" "$top_srcdir/$1" >"$dir/page.md" &&
        check_page "$dir/page.md" "$dir" show_if_failed >"$dir/complaints"
    grep -F -- "$3" "$dir/complaints"
}

shopt -s nullglob
for page in "$top_srcdir"/README.md "$top_srcdir"/doc/*.md; do
    check_page "$page" "$scratch/${page##*/}" check
done

check 'wrong output is noticed' notices doc/cancellation.md 's/^rolled back/kept/' '+rolled back'
check 'a warning is noticed' notices README.md 's/^int main.*/& int idle;/' unused-variable
check 'a changed excerpt is noticed' notices doc/nats.md 's/lines, 512,/lines, 511,/' \
    'not in doc/examples'
check 'a listing with no output is noticed' notices README.md '/^```output/,/^```$/d' 'with no output'
check 'an unmarked block is noticed' notices README.md 's/^```c$/```/' 'that nothing checks'
check 'an unknown name is noticed' notices README.md 's/weir_run/weir_go/' 'no such name: weir_go'
check 'a dead link is noticed' notices README.md 's/tasks\.md/x.md/' 'no such file: doc/x.md'
check 'a dead anchor is noticed' notices doc/jvm.md 's/bridge\.md#/#/' 'no such heading: #publishers'
check "the checker finds the guide's broken operator" notices doc/operators.md \
    's/\(node->demand && /(/' '+stutter delivered more than was requested'
finish
