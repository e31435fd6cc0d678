#!/usr/bin/env bash
# Builds the examples as a crate that wants only the library would, and checks what they print.
set -euo pipefail
cd "$(dirname "$0")/.."
library=(--quiet --locked --no-default-features)
build=testdata/matrix/gcc-O2-pie

# expect MARKER TEXT: TEXT names the line of work.c that has the marker.
expect() {
    local line
    line=$(grep -n "// @$1\$" testdata/matrix/work.c | cut -d: -f1)
    grep -qE "work\.c:$line\b" <<<"$2" || {
        echo "no line $line (@$1) in: $2" >&2
        exit 1
    }
}

crates=$(cargo tree "${library[@]}" --edges normal --prefix none)
if grep -E '^(clap|indicatif|console|anstream) ' <<<"$crates"; then
    echo "the library needs the crates above without the cli feature" >&2
    exit 1
fi
expect scan_inner "$(cargo run "${library[@]}" --example lookup -- $build/libwork.so 0x1268)"
expect fail "$(cargo run "${library[@]}" --example filter -- $build <$build/iree-2026.log)"
