#!/usr/bin/env bash
# Makes compact symbol files of other folders' binaries. Needs `cargo install dump_syms`.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need llvm-gsymutil dump_syms

# both FOLDER NAME FILE: writes FOLDER/NAME.gsym and FOLDER/NAME.sym.
both() {
    mkdir -p "$1"
    llvm-gsymutil --quiet --num-threads 1 --convert "$HERE/../$3" --out-file "$1/$2.gsym" >/dev/null
    dump_syms --inlines "$HERE/../$3" >"$1/$2.sym"
    keep "$1/$2".{gsym,sym}
}

both asan uaf sanitizers/clang/uaf
for kind in pie nopie; do
    both $kind app matrix/gcc-O2-$kind/app
done
both pie libwork.so matrix/gcc-O2-pie/libwork.so
both macos app macos/arm64/app.dSYM/Contents/Resources/DWARF/app
mkdir windows
dump_syms --inlines "$HERE/../windows/x64/app.pdb" >windows/app.sym
keep windows/app.sym
check_clean
