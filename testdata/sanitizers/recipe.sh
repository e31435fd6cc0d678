#!/usr/bin/env bash
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need gcc clang llvm-symbolizer setarch

runtimes=$(dirname "$(clang -shared-libsan -print-file-name=libclang_rt.asan-x86_64.so)")

# run PROGRAM LOG OPTIONS
run() {
    local wrapper
    # Older runtimes cannot start under every randomised layout.
    for wrapper in "" "" "" -R; do
        ASAN_OPTIONS=$3 TSAN_OPTIONS=$3 UBSAN_OPTIONS=$3:print_stacktrace=1 \
            LSAN_OPTIONS=$3:use_stacks=0:use_registers=0 LD_LIBRARY_PATH=$runtimes \
            timeout 20 setarch "$(uname -m)" ${wrapper:+"$wrapper"} "./$1" 2>"$2" || true
        if grep -q '#0\|{{{bt' "$2"; then
            keep_log "$2"
            return
        fi
    done
    echo "$1 printed no report" >&2
    exit 1
}

# build COMPILER NAME SANITIZER [FLAG...]
build() {
    local cc=$1 name=$2 sanitizer=$3
    shift 3
    mkdir -p "$cc"
    "$cc" -O1 -g -fno-omit-frame-pointer "$MAP" "-fsanitize=$sanitizer" "$@" "$name.c" -o "$cc/$name"
    keep "$cc/$name"
    run "$cc/$name" "$cc/$name.offline.log" symbolize=0
    run "$cc/$name" "$cc/$name.online.log" symbolize=1
}

for name in uaf stack global; do
    build gcc "$name" address
    build clang "$name" address -shared-libsan
done
build gcc segv address -fomit-frame-pointer
build clang segv address -shared-libsan -fomit-frame-pointer
build gcc race thread
build clang race thread -shared-libsan
build gcc overflow undefined
build clang overflow undefined -shared-libsan
build gcc leak leak
# clang has no shared runtime for LSan alone; ASan's includes it.
build clang leak address -shared-libsan

for name in uaf segv race; do
    run "clang/$name" "clang/$name.markup.log" enable_symbolizer_markup=1
done
check_clean
