#!/usr/bin/env bash
# The arithmetic and the refusals of `make bench`, with stand-ins for weir-bench and for Go.
set -u
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
cd "$scratch" || exit

# A stand-in prints the next line of VARIANT.lines, in which a comma parts the runs of a process.
mkdir -p tests/bench bin
cat >tests/bench/weir-bench <<'END'
#!/bin/sh
echo "$2" >>"$BUILD/order"
line=$(sed -n "$(grep -cx "$2" "$BUILD/order")p" "$BUILD/$2.lines")
case $line in exit*) eval "$line" ;; esac
echo "$line" | tr , '\n' | sed "s/^/$1 $2 /"
END
cat >bin/go <<'END'
#!/bin/sh
test -f "$BUILD/go.lines" || { echo "go: not found" >&2; exit 127; }
test "$1" = build && cp "$BUILD/tests/bench/weir-bench" ../go-peer
echo go0.1
END
chmod +x tests/bench/weir-bench bin/go

# bench WEIR GO: a round of `parked` for each of their lines. Its checksum is 100000.
bench() {
    rm -rf order peers go.lines
    printf '%b\n' "$1" >weir.lines
    [[ -z $2 ]] || printf '%b\n' "$2" >go.lines
    PATH=$scratch/bin:$PATH python3 -B "$top_srcdir/tests/bench/run.py" --build=. --peers=peers \
        --results=results.json --rounds="$(wc -l <weir.lines)" --targets-only parked >output 2>&1
    local status=$?
    cat output
    return "$status"
}

shows() {
    tr -s ' ' <"${2:-output}" | grep -qF -- "$1"
}

# The rounds' ratios are 2, 10 and 3, and the ratio of the medians would be 6.
three_rounds() {
    bench '10 100000\n20 100000\n40 100000' '20 100000\n200 100000\n120 100000'
}

pairs_rounds() {
    three_rounds && shows '| parked | 20.0 | | | go | 120 | 3.00 | 2.00 to 10.0 | 0.55 |'
}

alternates() {
    three_rounds && [[ $(xargs <order) == 'weir go go weir weir go' ]]
}

marks_miss() {
    bench '90 100000,8 100000,7 100000' '4 100000' && shows '| 0.50 | | 0.55, missed |'
}

# refuses WEIR GO MESSAGE: and drops the figures that were saved before.
refuses() {
    bench '1 100000' '1 100000' && grep -q parked results.json &&
        ! bench "$1" "$2" && shows "$3" && ! shows '| parked' && ! grep -q parked results.json
}

skips() {
    bench '1 100000' "$1" && shows "Skipping go" && shows '| go | skipped | | | 0.55 |'
}

writes_page() {
    cp "$top_srcdir/doc/performance.md" page.md && chmod u+w page.md && three_rounds &&
        python3 -B "$top_srcdir/tests/bench/document.py" results.json page.md &&
        shows '| go | 120 | 3.00 |' page.md && shows '| rxjava | skipped |' page.md &&
        shows 'Go 0.1' page.md && shows '>3.00<' page.svg
}

chart_is_current() {
    PYTHONPATH=$top_srcdir/tests/bench python3 -B -c 'import sys, chart, document
print(end=chart.chart(document.marked(sys.stdin.read(), "leads")[1]))' \
        <"$top_srcdir/doc/performance.md" | diff - "$top_srcdir/doc/performance.svg"
}

check "a lead is the median of the rounds' ratios" pairs_rounds
check "every other round is backwards" alternates
check "a process counts by its median, and a missed target is marked" marks_miss
check "a wrong checksum of weir's is refused" refuses '1 99999' '1 100000' 'should be 100000'
check "one wrong checksum among a peer's is refused" \
    refuses '1 100000' '1 100000,1 7,1 100000' 'should be 100000'
check "a program that fails is refused" refuses '1 100000' 'exit 3' 'go ended with 3'
check "a program that prints nothing is refused" refuses 'exit 0' '1 100000' 'no result'
check "a peer that does not build is skipped visibly" skips ''
check "a peer may ask to be skipped" skips 'exit 77'
check "the manual's table and chart come from the saved results" writes_page
check "the chart in the manual is that of its table" chart_is_current
finish
