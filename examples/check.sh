#!/usr/bin/env bash
# Checks what the examples print, and that a crate which wants only the library gets no more than that.
set -euo pipefail
cd "$(dirname "$0")/.."
build=testdata/matrix/gcc-O2-pie

# expect SOURCE MARKER TEXT: TEXT names the line of SOURCE that has the marker.
expect() {
    local line
    line=$(grep -n "// @$2\$" "testdata/$1" | cut -d: -f1)
    grep -qE "${1##*/}:$line\b" <<<"$3" || {
        echo "no line $line (@$2) in: $3" >&2
        exit 1
    }
}

crates=$(cargo tree --quiet --locked --no-default-features --edges normal --prefix none)
if grep -E '^(clap|indicatif|console|anstream) ' <<<"$crates"; then
    echo "the library needs the crates above without the cli feature" >&2
    exit 1
fi
expect matrix/work.c scan_inner "$(cargo run --quiet --locked --example lookup -- $build/libwork.so 0x1268)"
expect matrix/work.c fail "$(cargo run --quiet --locked --example filter -- $build <$build/iree-2026.log)"

build=testdata/sanitizers/gcc
baseline=$(mktemp)
trap 'rm "$baseline"' EXIT
printf '# symbolize baseline v1\nSEGV | poke | segv.c\n' >"$baseline"
if bugs=$(cargo run --quiet --locked --example triage -- $build $build "$baseline"); then
    echo "the new crashes did not fail the triage" >&2
    exit 1
fi
expect sanitizers/segv.c segv_poke "$(grep ' known: SEGV' <<<"$bugs")"
expect sanitizers/uaf.c uaf_peek "$(grep ' new: heap-use-after-free' <<<"$bugs")"
