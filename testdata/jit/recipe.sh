#!/usr/bin/env bash
# Rebuilds the jitdumps, with a perf map and a trace from the same run of node as each.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need node gdb gcc

cp "$HERE/script.js" .
gcc -shared -fPIC keep_freed.c -o keep_freed.so

# record FOLDER [GDB ARGUMENT...]
record() {
    local dump
    mkdir "$1"
    gdb -nx -q -batch "${@:2}" -x "$HERE/walk.gdb" --args "$(command -v node)" --perf-prof \
        --perf-basic-prof --allow-natives-syntax --no-turbo-inlining script.js </dev/null >gdb.log 2>&1
    grep '^\[0x' gdb.log >"$1/backtrace.log"

    dump=$(echo jit-*.dump)
    mv "/tmp/perf-${dump//[^0-9]/}.map" whole.map
    grep script.js whole.map | sed "s|$BUILD|/src/$FOLDER|" >"$1/perf.map"
    node "$HERE/filter.js" "$dump" "$1/jit.dump" "$BUILD" "/src/$FOLDER" >"$1/records.txt"
    rm "$dump"
    keep "$1"/*
}

record intact -ex "set environment LD_PRELOAD $BUILD/keep_freed.so"
record stock

check_clean
