#!/usr/bin/env bash
# A name comes back as it was from a real parser of JSON, and from Graphviz.
set -u
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
program=${top_builddir:?}/tests/inspect/odd-names

# survives_json NAME SHOWN
survives_json() {
    "$program" 2 "$1" | python3 -c '
import json, sys
nodes = json.loads(sys.stdin.buffer.read().decode())["nodes"]
ids = [node["id"] for node in nodes]
assert all(node["parent"] in ids[:i] for i, node in enumerate(nodes) if node["type"] != "loop")
assert [node["name"] for node in nodes if "name" in node] == sys.argv[1:], nodes' "$2"
}

# survives_dot NAME SHOWN
survives_dot() {
    "$program" 1 "$1" | dot -Tsvg | python3 -c '
import sys, xml.etree.ElementTree as tree
svg = tree.parse(sys.stdin.buffer)
assert sum(group.get("class") == "node" for group in svg.iterfind(".//{*}g")) == 3
texts = [text.text for text in svg.iterfind(".//{*}text")]
assert sys.argv[1] in texts, texts' "$2"
}

stays_on_its_line() {
    [[ $("$program" 0 $'a\nb\e[2J') == *'weir_flow_on "a\u000ab\u001b[2J": '* ]]
}

names=('plain' 'say "hi"' $'back\\slash\\N\\' '"]; evil -> x [label="' '<b>&amp;</b> %s%n' 'größe 水 🌊')
for name in "${names[@]}"; do
    check "JSON keeps $name" survives_json "$name" "$name"
    if command -v dot >/dev/null; then
        check "DOT keeps $name" survives_dot "$name" "$name"
    else
        skip "DOT keeps $name" 'Graphviz is not installed'
    fi
done
check 'JSON keeps control characters' survives_json $'a\n\tb\x01' $'a\n\tb\x01'
check 'JSON replaces what is not UTF-8' survives_json $'a\xff\xc0\x80\xed\xa0\x80b\xe6' 'a������b�'
check 'text keeps a name on its line' stays_on_its_line
finish
