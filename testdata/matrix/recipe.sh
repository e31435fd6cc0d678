#!/usr/bin/env bash
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need gcc clang

# build DIR pie|no-pie COMPILER FLAG...
build() {
    local dir=$1 pie=$2
    shift 2
    mkdir -p "$dir"
    "$@" -g "$MAP" -fPIC -shared work.c report.c -o "$dir/libwork.so"
    "$@" -g "$MAP" "-f$pie" "-$pie" app.c -L"$dir" -lwork -o "$dir/app"
    (cd "$dir" && LD_LIBRARY_PATH=$PWD ./app)
    keep "$dir"/{app,libwork.so}
    keep_log "$dir"/*.log "$dir/maps"
}

for cc in gcc clang; do
    for level in O0 O2; do
        build "$cc-$level-pie" pie "$cc" "-$level"
        build "$cc-$level-nopie" no-pie "$cc" "-$level"
    done
done

build rebuilt/edited pie gcc -O2 -DEDITED
build rebuilt/no-id pie gcc -O2 -Wl,--build-id=none
build rebuilt/no-id-edited pie gcc -O2 -Wl,--build-id=none -DEDITED
check_clean
