#!/usr/bin/env bash
# What rust-minidump prints for a minidump that lldb has saved. The logs called written-* are in
# the words of Breakpad's walker and of compute-sanitizer, with the same program's offsets.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need clang lldb llvm-objdump llvm-readelf minidump-stackwalk python3

mkdir logs rebuilt
flags=(-O0 -g "$MAP" "-Wl,--build-id=sha1" crash.c)
clang "${flags[@]}" -o crash
clang "${flags[@]}" -DREBUILT -o rebuilt/crash
lldb -b -o run -k 'process save-core --plugin-name=minidump --style stack crash.dmp' -k quit ./crash >/dev/null
# rust-minidump refuses lldb's short record of the registers, and lldb gives the program only the
# size of its first segment. Both are mended in the dump.
python3 - <<'END'
import struct
dump = bytearray(open("crash.dmp", "rb").read())
count, directory = struct.unpack_from("<II", dump, 8)
THREADS, MODULES, EXCEPTION = 3, 4, 6
for index in range(count):
    kind, _, start = struct.unpack_from("<III", dump, directory + 12 * index)
    if kind == MODULES:
        struct.pack_into("<I", dump, start + 12, 0x5000)
    elif kind in (THREADS, EXCEPTION):
        reference = start + (44 if kind == THREADS else 160)
        _, context = struct.unpack_from("<II", dump, reference)
        struct.pack_into("<I", dump, reference, 1232)
        struct.pack_into("<I", dump, context + 48, 0x100007)
open("crash.dmp", "wb").write(dump)
END
minidump-stackwalk --no-color crash.dmp >logs/rust-minidump.log

listing=$(llvm-objdump -d --no-show-raw-insn crash)
pc=0x$(awk '$2 == "<poke>:" { inside = 1 } inside && /movl\t\$0x1, \(/ { sub(":", "", $1); print $1; exit }' <<<"$listing")
returns=()
for callee in poke middle outer; do
    returns+=("0x$(grep -A1 "call.*<$callee>" <<<"$listing" | awk 'END { sub(":", "", $1); print $1 }')")
done
id=$(llvm-readelf -n crash | awk '/Build ID/ { print toupper($3) }')
guid=${id:6:2}${id:4:2}${id:2:2}${id:0:2}${id:10:2}${id:8:2}${id:14:2}${id:12:2}${id:16:16}

# row NUMBER OFFSET METHOD
row() {
    printf '%2d  crash + 0x%x\n    rsp = 0x00007ffc1c0e3a40   rip = 0x%016x\n    Found by: %s\n' "$1" "$2" $((0x55d0c3a4a000 + $2)) "$3"
}
{
    printf 'Operating system: Linux\nCPU: amd64\n\nCrash reason:  SIGSEGV /SEGV_MAPERR\nCrash address: 0x0\n\nThread 0 (crashed)\n'
    row 0 "$pc" 'given as instruction pointer in context'
    row 1 "${returns[0]}" "previous frame's frame pointer"
    # A scan takes any pointer into the code for a caller.
    row 2 $((pc + 6)) 'stack scanning'
    row 3 "${returns[1]}" 'stack scanning'
    row 4 "${returns[2]}" "previous frame's frame pointer"
    printf '\nLoaded modules:\n0x55d0c3a4a000 - 0x55d0c3a4efff  crash  ???  (main)  (WARNING: No symbols, crash, %s0)\n\n' "$guid"
} >logs/written-breakpad.log

# sanitizer FORMAT LESS
sanitizer() {
    printf '========= %s\n' 'Invalid __global__ write of size 4 bytes' '    at fill+0x70' \
        '    Saved host backtrace up to driver entry point at kernel launch time'
    # shellcheck disable=SC2059 # each release has a format of its own
    printf "$1" $((returns[0] - $2)) $((returns[1] - $2)) $((returns[2] - $2))
    printf '========= \n========= ERROR SUMMARY: 1 error\n'
}
sanitizer '=========     Host Frame:./crash [0x%x]\n' 0 >logs/written-cuda-memcheck.log
sanitizer '=========     Host Frame: [0x%x]\n=========                in /srv/crash\n' 0 >logs/written-compute-sanitizer-11.log
sanitizer '=========         Host Frame:  [0x%x] in crash\n' 1 >logs/written-compute-sanitizer-12.log

keep crash rebuilt/crash
keep_log logs/*.log
check_clean
