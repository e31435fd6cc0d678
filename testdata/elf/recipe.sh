#!/usr/bin/env bash
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need gcc clang ld.lld llvm-dwp llvm-objdump dwz xz qemu-{aarch64,arm,riscv64} \
    {aarch64-linux-gnu,arm-linux-gnueabihf,riscv64-linux-gnu}-gcc

# build DIR COMPILER FLAG...: builds DIR/app.
# Every DIR gets its own build id, so that none can borrow another's debug file.
build() {
    local dir=$1 id
    shift
    id=$(echo "$dir" | sha1sum | cut -c 1-40)
    mkdir "$dir"
    "$@" -O2 -g "$MAP" -c app.c
    "$@" app.o "-Wl,--build-id=0x$id" -o "$dir/app"
    if [[ -f app.dwo ]]; then mv app.dwo "$dir"; fi
}

# record DIR: runs DIR/app and keeps everything in DIR.
record() {
    local file
    (cd "$1" && ./app >app.log)
    find "$1" -type f | while read -r file; do keep "$file"; done
    keep_log "$1/app.log"
}

# split DIR: moves the symbols and DWARF of DIR/app to DIR/app.debug.
split() {
    objcopy --only-keep-debug "$1/app" "$1/app.debug"
    strip "$1/app"
}

build debuglink gcc
split debuglink
objcopy --add-gnu-debuglink=debuglink/app.debug debuglink/app
record debuglink

build build-id gcc
split build-id
id=$(readelf -n build-id/app | awk '/Build ID/ { print $3 }')
mkdir -p "build-id/debug/.build-id/${id:0:2}"
mv build-id/app.debug "build-id/debug/.build-id/${id:0:2}/${id:2}.debug"
record build-id

for method in zlib zlib-gnu zstd; do
    build "$method" gcc
    objcopy "--compress-debug-sections=$method" "$method/app"
    record "$method"
done

for variant in clang-5 gcc-4 gcc-5; do
    build "dwo-$variant" "${variant%-*}" "-gdwarf-${variant#*-}" -gsplit-dwarf
    record "dwo-$variant"
done
# Neither packager copes with gcc 12's DWARF 5.
for variant in clang-5 gcc-4; do
    build "dwp-$variant" "${variant%-*}" "-gdwarf-${variant#*-}" -gsplit-dwarf
    llvm-dwp "dwp-$variant/app.dwo" -o "dwp-$variant/app.dwp"
    rm "dwp-$variant/app.dwo"
    record "dwp-$variant"
done

# shared DIR FLAG...: dwz moves what two programs share into a third file.
shared() {
    build "$1" gcc
    cp "$1/app" twin
    dwz "${@:2}" -m "$1/shared.debug" -M shared.debug "$1/app" twin
    record "$1"
}
shared dwz
shared dwz-5 -5

build minidebuginfo gcc
split minidebuginfo
objcopy --strip-debug minidebuginfo/app.debug mini
rm minidebuginfo/app.debug
xz mini
objcopy --add-section .gnu_debugdata=mini.xz minidebuginfo/app
record minidebuginfo

# calls FILE: prints the return address of each call, with the called function.
calls() {
    llvm-objdump -d --no-show-raw-insn "$1" | awk '
        callee && /^ *[0-9a-f]+:/ { sub(":", "", $1); print "0x" $1, callee; callee = "" }
        $2 == "calll" || $2 == "bl" { callee = $NF }'
}

for target in i386 powerpc64; do
    mkdir "$target"
    clang "--target=$target-linux-gnu" -O2 -g "$MAP" -fno-pic -nostdlib -static -fuse-ld=lld \
        bare.c -o "$target/bare"
    calls "$target/bare" >"$target/returns"
    keep "$target"/*
done

mkdir module
gcc -O2 -g "$MAP" -fno-pic -mcmodel=kernel -c module.c module_log.c
ld -r --build-id module.o module_log.o -o module/demo.ko
# frame FUNCTION: the return address of its one call, as the kernel prints it.
frame() {
    local start size operand
    read -r start size _ < <(nm -S module/demo.ko | grep " $1\$")
    operand=$(objdump -dr "--disassemble=$1" module/demo.ko |
        awk '/\tcall/ { getline; sub(":", "", $1); print $1 }')
    printf ' %s+0x%x/0x%x [demo]\n' "$1" $((0x$operand + 4 - 0x$start)) "0x$size"
}
{
    echo 'Call Trace:'
    frame module_log
    frame probe
    frame init_module
} >module/demo.log
keep module/*

# cross DIR TRIPLE FLAG...
cross() {
    local dir=$1 triple=$2
    mkdir "$dir"
    "$triple-gcc" -O2 -g "$MAP" -funwind-tables -fPIE -pie "${@:3}" cross.c -o "$dir/app"
    (cd "$dir" && "qemu-${triple%%-*}" -L "/usr/$triple" ./app)
    keep "$dir/app"
    keep_log "$dir"/*.log "$dir/base"
}
# RELRO would pad each file to a 64 KiB page.
cross aarch64 aarch64-linux-gnu -Wl,-z,norelro
cross aarch64-pac aarch64-linux-gnu -Wl,-z,norelro -mbranch-protection=pac-ret
cross thumb arm-linux-gnueabihf -mthumb
cross arm arm-linux-gnueabihf -marm
cross riscv64 riscv64-linux-gnu
check_clean
