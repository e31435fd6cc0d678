#!/usr/bin/env bash
# Sends text that has numbers and no traces through symbolize, with the binaries that it describes.
# Exits with 1 if a byte changes or a message is printed.
# Usage: benches/guess/ordinary.sh SYMBOLIZE
set -euo pipefail
symbolize=$1
work=$(dirname "$0")/../../target/bench/guess
mkdir -p "$work"
llvm=/usr/lib/x86_64-linux-gnu/libLLVM.so.22.1 python=/usr/bin/python3.11d gdb=/usr/bin/gdb
faults=0

# try TITLE OPERAND COMMAND: takes up to 60 MB of what the command prints.
try() {
    local text=$work/${1//[^a-z]/-}.txt start outcome=unchanged
    [[ -f $text ]] || { bash -c "$3" 2>&1 || true; } | head -c 60000000 >"$text" || true
    start=$(date +%s%N)
    "$symbolize" "$2" - <"$text" >"$work/output" 2>"$work/messages"
    local bytes nanoseconds=$(($(date +%s%N) - start))
    bytes=$(stat -c %s "$text")
    if ! cmp -s "$text" "$work/output" || [[ -s $work/messages ]]; then outcome=CHANGED faults=1; fi
    echo "| $1 | $((bytes / 1000000)) MB | $((bytes * 1000 / nanoseconds)) MB/s | $outcome |"
}

try 'objdump -d' "$llvm" "objdump -d $llvm"
try 'objdump -d, fixed addresses' "$python" "objdump -d --no-show-raw-insn $python"
try 'llvm-objdump -d' "$gdb" "llvm-objdump-22 -d $gdb"
try 'only the calls, and the lines after them' "$python" "objdump -d $python | grep -A1 call; objdump -d $python | grep -A1 call | grep -v call"
try "gdb's disassembly" "$python" "gdb -nx -batch -ex 'disassemble 0x430000,0x600000' $python"
try 'symbol tables and relocations' "$llvm" "nm -D $llvm; nm -Dn $llvm; readelf -aW $llvm; objdump -TR $llvm"
try 'debug information' "$python" "llvm-dwarfdump-22 --debug-info $python"
try 'line and frame tables' "$python" "readelf --debug-dump=decodedline,frames,loc,Ranges $python"
try 'od, in words' "$llvm" "od -A x -t x8 $llvm"
try 'hex dumps beside a big folder' /usr/bin "od -A x -t x4 $python; xxd $gdb || od -A x -t x2z $gdb"
try 'maps, registers, ldd and strace' "$python" "
    for _ in {1..20}; do
        gdb -nx -batch -ex 'break PyRun_SimpleStringFlags' -ex 'run -c 1' -ex 'info proc mappings' -ex 'info all-registers' \
            -ex 'info sharedlibrary' -ex 'x/400gx \$sp' $python | grep -v ' in \| at '
        strace -f $python -c 'import json, decimal; print(open(\"/proc/self/maps\").read())'
    done; ldd /usr/bin/*"
try 'checksums' /usr/bin "find /usr -type f -size -40k -print0 | xargs -0 sha1sum; cksum /usr/bin/*"
try 'C and C++ headers' /usr/bin "find /usr/include -type f -print0 | xargs -0 cat"
exit "$faults"
