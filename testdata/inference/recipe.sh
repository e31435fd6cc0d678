#!/usr/bin/env bash
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need gcc clang ld.lld ld.gold gdb

cases=(chain diamond unit library indirect inlined)

# tail_calls DIR COMPILER FLAG...
tail_calls() {
    local dir=$1 name
    shift
    mkdir "$dir"
    "$@" -O2 "$MAP" -fPIC -shared tail_library.c -o "$dir/libtail.so"
    "$@" -O2 "$MAP" tail.c tail_unit.c -L"$dir" -ltail -o "$dir/tail"
    for name in "${cases[@]}"; do
        (cd "$dir" && LD_LIBRARY_PATH=$PWD ./tail "$name" >"$name.log")
    done
    keep "$dir"/{tail,libtail.so}
    keep_log "$dir"/*.log
}

# ask_gdb DIR
ask_gdb() {
    local name
    for name in "${cases[@]}"; do
        LD_LIBRARY_PATH=$BUILD/$1 gdb -nx -q -batch -ex 'set breakpoint pending on' \
            -ex 'set print frame-arguments none' -ex 'break trace' -ex run -ex bt \
            --args "$1/tail" "$name" 2>/dev/null | grep '^#' >"$1/$name.gdb"
    done
    keep_log "$1"/*.gdb
}

# folded DIR COMPILER FLAG...
folded() {
    local dir=$1 name
    shift
    mkdir "$dir"
    "$@" -O2 -g "$MAP" -ffunction-sections -Wl,--icf=all folded.c -o "$dir/folded"
    for name in a b pointer; do
        (cd "$dir" && ./folded "$name" >"$name.log")
    done
    keep "$dir/folded"
    keep_log "$dir"/*.log
}

for cc in gcc clang; do
    tail_calls "$cc-dwarf4" "$cc" -gdwarf-4
    tail_calls "$cc-dwarf5" "$cc" -gdwarf-5
    tail_calls "$cc-no-tail-calls" "$cc" -g -fno-optimize-sibling-calls
done
ask_gdb gcc-dwarf4
ask_gdb gcc-dwarf5

folded folded-lld clang -fuse-ld=lld
folded folded-gold gcc -fuse-ld=gold -fno-ipa-icf
check_clean
