#!/usr/bin/env bash
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need gcc g++ clang clang++ rustc gfortran flang

# record PROGRAM
record() {
    "./$1" >"$1.log"
    keep "$1"
    keep_log "$1.log"
}

for cc in gcc clang; do
    for version in 2 3 4 5; do
        "$cc" -O2 "-gdwarf-$version" "$MAP" chain.c -o "c-$cc-dwarf$version"
        record "c-$cc-dwarf$version"
    done
done

g++ -std=c++20 -O2 -g "$MAP" shapes.cpp -o cpp-gcc
clang++ -std=c++20 -O2 -g "$MAP" shapes.cpp -o cpp-clang
record cpp-gcc
record cpp-clang

rust=(rustc --edition 2024 -g -C opt-level=1 -C panic=abort -C force-unwind-tables
    "--remap-path-prefix=$BUILD=/src/$FOLDER" walk.rs)
"${rust[@]}" -C symbol-mangling-version=v0 -o rust-v0
# Naming the legacy scheme is unstable.
RUSTC_BOOTSTRAP=1 "${rust[@]}" -Z unstable-options -C symbol-mangling-version=legacy -o rust-legacy
record rust-v0
record rust-legacy

gcc -O2 -g "$MAP" -c print_trace.c
gfortran -g "$MAP" geo.f90 print_trace.o -o fortran-gfortran
record fortran-gfortran 2>/dev/null
# gfortran's runtime leaves its frames unnamed only in a stripped program.
strip fortran-gfortran -o stripped
./stripped 2>fortran-gfortran.runtime.log >/dev/null
keep_log fortran-gfortran.runtime.log

# flang has no prefix map, so the paths are changed in its IR. Its runtime comes
# as an archive, which is made a shared library to keep it out of the fixture.
rm geo.mod
flang -g -fPIC -S -emit-llvm geo.f90 -o geo.ll
sed -i "s|$BUILD|/src/$FOLDER|g" geo.ll
clang -Wno-override-module -fPIC -c geo.ll
archive=$(find "$(flang -print-resource-dir)/" -name libflang_rt.runtime.a | head -n 1)
mapfile -t entries < <(nm -u geo.o | grep -o '_Fortran.*')
clang -shared "${entries[@]/#/-Wl,-u,}" "$archive" -lm -o libflang_rt.so
clang geo.o print_trace.o -L. -lflang_rt -o fortran-flang
LD_LIBRARY_PATH=$BUILD record fortran-flang 2>fortran-flang.runtime.log
keep_log fortran-flang.runtime.log
check_clean
