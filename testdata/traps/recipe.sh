#!/usr/bin/env bash
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need gcc g++ clang clang++ ld.lld
export LD_LIBRARY_PATH=$BUILD

# build NAME COMPILER ARGUMENT...: builds a program and records its trace.
build() {
    local name=$1 cc=$2
    shift 2
    "$cc" -O2 -g "$MAP" "$@" -o "$name"
    "./$name" >"$name.log" 2>"$name.maps"
    keep "$name"
    keep_log "$name.log"
    if [[ -s $name.maps ]]; then keep_log "$name.maps"; fi
}

# library FILE ARGUMENT...
library() {
    gcc -O2 -g "$MAP" -fPIC -shared "${@:2}" -o "$1"
    keep "$1"
}

build signal gcc signal.c -fno-toplevel-reorder -falign-functions=1
build lld clang -fuse-ld=lld host.c plain.c
build lld-nopie clang -fuse-ld=lld -no-pie host.c plain.c

# A PIE leaves 0x400000 free for the library; a fixed program takes it.
library libbased.so plain.c -Wl,-Ttext-segment=0x400000
build based-kept gcc host.c -L. -lbased
build based-moved gcc host.c -no-pie -L. -lbased
# No process has this address, so the library is loaded below it.
library libhigh.so plain.c -Wl,-Ttext-segment=0x100000000000000
build based-below gcc host.c -L. -lhigh

build discarded gcc discarded.c -ffunction-sections -Wl,--gc-sections
build discarded-lld clang discarded.c -ffunction-sections -Wl,--gc-sections -fuse-ld=lld
library libnearest.so nearest.c -fno-toplevel-reorder -s
build nearest gcc host.c -L. -lnearest
build line0 clang line0.c
build cold gcc cold.c
build lto-gcc gcc -flto unit_a.c unit_b.c
build lto-clang clang -flto -fuse-ld=lld unit_a.c unit_b.c
build relative-gcc gcc -gdwarf-5 nested/relative.c
build relative-clang clang -gdwarf-5 nested/relative.c

clang -O2 -g "$MAP" -c unit_b.c
build aranges-partial gcc unit_a.c unit_b.o
build aranges-none clang unit_a.c unit_b.c

# clang's assembler describes a function as a label, not as a subprogram.
build assembly clang host.c assembly.S unit_b.c
build minimal-gcc g++ -g1 minimal.cpp
build minimal-clang clang++ -gline-tables-only minimal.cpp
build statics gcc host.c statics_a.c statics_b.c
build names gcc names.c -rdynamic
check_clean
