# shellcheck shell=bash
# The second half of recipe.sh: logs whose producers do not run here.

# The x86-64 logs reuse the addresses of gdb's run. PC holds the fault, six
# return addresses in the program, two in libc and one in _start.
for kind in pie nopie; do
    run=logs/gdb-$kind-mappings.log
    mapfile -t PC < <(awk '/^#/ { print $2 }' "$run")
    base=$(awk '/\/crash$/ { print $1; exit }' "$run")
    libc=$(awk '/r--p.*libc\.so/ { print $1; exit }' "$run")
    read -r text text_end < <(awk '/r-xp.*\/crash$/ { print $1, $2 }' "$run")
    id=$(llvm-readelf -n "$kind/crash" | awk '/Build ID/ { print $3 }')
    bias=$base
    if [[ $kind == nopie ]]; then bias=0; fi

    {
        printf '       Message: Process 4312 (crash) of user 1000 dumped core.\n\n'
        printf '                Module crash, build-id=%s\n' "$id"
        echo '                Stack trace of thread 4312:'
        for i in "${!PC[@]}"; do
            name=n/a module=crash from=$base
            if ((i == 7 || i == 8)); then module=libc.so.6 from=$libc; fi
            if ((i == 8)); then name=__libc_start_main; fi
            printf '                #%-2d 0x%016x %s (%s + 0x%x)\n' "$i" "${PC[i]}" "$name" "$module" $((PC[i] - from))
        done
        echo '                ELF object binary architecture: AMD x86-64'
    } >"logs/systemd-$kind.log"

    printf '[  812.406113] crash[4312]: segfault at 0 ip %016x sp 00007ffd7462dc08 error 6 in crash[%x+%x]\n' \
        "${PC[0]}" "$text" $((text_end - text)) >"logs/dmesg-$kind-old.log"

    {
        echo 'Assertion failure: magic == kMagic'
        for i in 1 2 3 4 5 6; do
            printf '#%02d: ???[/ci/build/%s/crash +0x%x]\n' "$i" "$kind" $((PC[i] - base))
        done
        printf '#07: ???[/lib/x86_64-linux-gnu/libc.so.6 +0x%x]\n' $((PC[7] - libc))
    } >"logs/mozilla-$kind.log"

    frames=()
    for i in 1 2 3 4 5 6; do
        frames+=("$(printf '0x%x' $((PC[i] - bias - 1)))")
    done
    frames+=("$(printf '/lib/x86_64-linux-gnu/libc.so.6+0x%x' $((PC[7] - libc - 1)))")
    {
        printf 'Aborting on shard 0.\nBacktrace:\n'
        printf '  %s\n' "${frames[@]}"
    } >"logs/seastar-$kind.log"
    echo "Reactor stalled for 66 ms on shard 0. Backtrace: ${frames[*]}" >"logs/seastar-$kind-line.log"

    {
        echo 'Backtrace (use tools/stack_decode.py to get line numbers):'
        printf 'Address mapping: %x-%x /ci/build/%s/crash\n' "$text" "$text_end" "$kind"
        for i in 1 2 3 4 5 6 7; do
            printf '#%d: [0x%x]\n' $((i - 1)) "${PC[i]}"
        done
        printf '#7: __libc_start_main [0x%x]\n' "${PC[8]}"
    } | sed 's|^|[2025-03-04 10:15:42.118][4312][critical][backtrace] [./source/server/backtrace.h:127] |' \
        >"logs/envoy-$kind.log"

    # history TYPE FIRST STEP NAME: a history thread from PC[FIRST] on, with STEP taken off.
    history() {
        local i pc start place
        for ((i = $2; i < 7; i++)); do
            pc=$((PC[i] - $3))
            start=$(llvm-nm -n "$HERE/$kind/crash" | awk -v pc="$(printf '%016x' $((pc - bias)))" \
                '$2 ~ /^[tT]$/ && $1 "" <= pc "" { start = $1 } END { print "0x" start }')
            place=$(printf '0x%016x crash\x60___lldb_unnamed_symbol_%x + %d' "$pc" "$start" $((pc - bias - start)))
            place=${place% + 0}
            if ((i == $2)); then echo "  thread #4294967295: tid = 1, $place, name = '$4'"; fi
            echo "    frame #$((i - $2)): $place"
        done >"logs/lldb-history-$kind-$1.log"
    }
    history returns 0 0 'Write of size 4 at 0x0 by thread 1'
    history returns-no-zeroth-frame 1 0 'Memory allocated by Thread 1'
    history calls 1 1 'Memory allocated by Thread 1'
done

# PC is now the fixed-address program's, as a firmware's would be.
{
    echo "Guru Meditation Error: Core  0 panic'ed (StoreProhibited). Exception was unhandled."
    printf '\nBacktrace:'
    for i in 0 1 2 3 4 5 6; do
        printf ' 0x%08x:0x%08x' $((PC[i] - 3)) $((0x3ffb5e10 + i * 32))
    done
    printf ' |<-CORRUPTED\n'
} >logs/esp-idf.log

# after_call FILE CALLER [N]: the address that follows the caller's Nth call, or its last.
after_call() {
    llvm-objdump -d "--disassemble-symbols=$2" "$1" | awk -F '\t' -v n="${3:-0}" '
        $2 ~ /^(callq|bl|blr)$/ && (!n || ++seen == n) {
            words = split($1, word, " ")
            sub(":", "", word[1])
            found = "0x" word[1] " + " ($2 == "callq" ? words - 1 : 4)
        }
        END { print found }'
}

# symbol FILE NAME: its address and size.
symbol() {
    llvm-nm -S "$1" | awk -v name="$2" '$4 == name { print "0x" $1, "0x" $2 }'
}

mkdir kernel android
KERNEL=("${FLAGS[@]}" -fno-pic -mcmodel=kernel -fno-asynchronous-unwind-tables)
gcc "${KERNEL[@]}" -c chain.c module.c kernel.c
ld -r --build-id chain.o module.o -o kernel/demo.ko
ld --build-id -z noseparate-code -Ttext=0xffffffff81000000 -e start_kernel kernel.o -o kernel/vmlinux
keep kernel/*

# entry FILE FUNCTION: "name+offset/size" for the function's last call.
entry() {
    local start size
    read -r start size < <(symbol "kernel/$1" "$2")
    printf '%s+0x%x/0x%x' "$2" $(($(after_call "kernel/$1" "$2") - start)) "$size"
}

read -r _ size < <(symbol kernel/demo.ko poke)
fault=$(printf 'poke+0x0/0x%x [demo]' "$size")
{
    echo 'BUG: kernel NULL pointer dereference, address: 0000000000000000'
    echo 'Oops: 0002 [#1] PREEMPT SMP NOPTI'
    echo "RIP: 0010:$fault"
    echo 'RSP: 0018:ffffc90000a3fd48 EFLAGS: 00010246'
    printf 'Call Trace:\n <TASK>\n'
    echo " ? $(entry demo.ko work) [demo]"
    for name in fail parse load work run demo_init; do
        echo " $(entry demo.ko "$name") [demo]"
    done
    for name in do_initcall load_module enter; do
        echo " $(entry vmlinux "$name")"
    done
    printf ' </TASK>\nModules linked in: demo(O+)\n'
} | awk '{ printf "[   41.%06d] %s\n", 207310 + NR * 17, $0 }' >logs/kernel.log
sed "s/\[demo\]/[demo $(llvm-readelf -n kernel/demo.ko | awk '/Build ID/ { print $3 }')]/" \
    logs/kernel.log >logs/kernel-build-id.log
{
    echo 'Call Trace:'
    for name in fail parse load work run demo_init; do
        section=0xffffffffa0012000
        if [[ $name == demo_init ]]; then section=0xffffffffa0019000; fi
        printf ' [<%016x>] %s [demo]\n' $((section + $(after_call kernel/demo.ko "$name"))) "$(entry demo.ko "$name")"
    done
    for name in do_initcall load_module enter; do
        printf ' [<%016x>] %s\n' $(($(after_call kernel/vmlinux "$name"))) "$(entry vmlinux "$name")"
    done
} >logs/kernel-old.log

so=android/libchain.so
clang --target=aarch64-linux-android29 "${FLAGS[@]}" -fPIC -shared -nostdlib -fuse-ld=lld \
    -Wl,--build-id,-Bsymbolic,-z,max-page-size=4096 chain.c -o "$so"
keep "$so"
id=$(llvm-readelf -n "$so" | awk '/Build ID/ { print $3 }')

# tombstone MODULE
tombstone() {
    local i=0 name start pc label
    echo '*** *** *** *** *** *** *** *** *** *** *** *** *** *** *** ***'
    echo "ABI: 'arm64'"
    echo 'pid: 4312, tid: 4312, name: com.example.demo  >>> com.example.demo <<<'
    echo 'signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x0000000000000000'
    echo '    x0  0000000000000000  x1  0000007fd1c3a5e8  x2  0000000000000001  x3  0000000000000000'
    printf '\nbacktrace:\n'
    for name in poke fail parse load work run; do
        read -r start _ < <(symbol "$so" "$name")
        if ((i)); then
            pc=$(($(after_call "$so" "$name") - 4))
        else
            pc=0x$(llvm-objdump -d --disassemble-symbols=poke "$so" | awk '/\[x0\]/ { print $1 }' | tr -d :)
        fi
        label=" ($name+$((pc - start)))"
        if [[ $name == parse ]]; then label=; fi
        printf '      #%02d pc %016x  %s%s (BuildId: %s)\n' $((i++)) "$pc" "$1" "$label" "$id"
    done
    echo '      #06 pc 0000000000012f40  <anonymous:7b31a00000>'
    echo '      #07 pc 0000007b2c4410d8  <unknown>'
}
tombstone /data/app/com.example.demo-1/lib/arm64/libchain.so >logs/android-tombstone.log
tombstone '/data/app/com.example.demo-1/base.apk!libchain.so (offset 0x5c000)' |
    awk '{ printf "03-04 10:15:42.%03d  4340  4340 F DEBUG   : %s\n", 100 + NR, $0 }' >logs/android-logcat.log
