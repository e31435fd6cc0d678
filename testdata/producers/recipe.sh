#!/usr/bin/env bash
# Rebuilds the logs of debuggers, runtimes and other producers.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need gcc g++ gfortran clang ld.lld rustc gdb lldb valgrind strace llvm-objdump llvm-nm llvm-config

FLAGS=(-O1 -g -fno-optimize-sibling-calls "$MAP")
# When it chases calls, valgrind blames the caller for a fault on a first instruction.
VALGRIND=(valgrind --vgdb=no --vex-guest-chase=no)
mkdir logs

# capture LOG COMMAND...: runs a command that may die by a signal.
capture() {
    (setsid -w "${@:2}" </dev/null >"logs/$1.log" 2>&1 || true) 2>/dev/null
}

# Real logs. Each program is kept with its debug information and run without.
for kind in pie nopie; do
    mkdir "$kind"
    code=-fPIE link=-pie model=pic
    if [[ $kind == nopie ]]; then code=-fno-PIE link=-no-pie model=static; fi
    build=("${FLAGS[@]}" "$code" "$link" -Xlinker -z -Xlinker noseparate-code)
    gcc "${build[@]}" -c chain.c
    gcc "${FLAGS[@]}" "$code" "$link" crash.c chain.o -o "$kind/crash"
    g++ "${build[@]}" glog.cpp chain.o -lglog -o "$kind/glog"
    # Abseil follows frame pointers.
    gcc "${build[@]}" -fno-omit-frame-pointer -c chain.c -o framed.o
    g++ "${build[@]}" -g1 -fno-omit-frame-pointer abseil.cpp framed.o \
        -labsl_failure_signal_handler -labsl_symbolize -labsl_stacktrace -o "$kind/abseil"
    g++ "${build[@]}" llvm.cpp chain.o "-lLLVM-$(llvm-config --version | cut -d. -f1)" -o "$kind/llvm"
    [[ -f libreport.so ]] ||
        g++ -s -shared -fPIC -DBOOST_STACKTRACE_LINK boost_report.cpp -lboost_stacktrace_basic -o libreport.so
    g++ "${build[@]}" boost.cpp chain.o -L. -lreport -o "$kind/boost"
    gfortran "${build[@]}" -fno-inline-functions-called-once \
        -fno-inline-small-functions fortran.f90 -o "$kind/fortran"
    rustc -g -C opt-level=1 -C prefer-dynamic -C "relocation-model=$model" \
        "--remap-path-prefix=$BUILD=/src/$FOLDER" "--remap-path-prefix=$(rustc --print sysroot)=/rust" \
        panic.rs -o "$kind/panic"
    keep "$kind"/*
    strip "$kind"/*

    crash=$BUILD/$kind/crash
    gdb=(gdb -nx -q -batch -iex 'set debug-file-directory /nonexistent'
        -ex 'set disable-randomization off')
    capture "gdb-$kind" "${gdb[@]}" -ex run -ex bt "$crash"
    capture "gdb-$kind-mappings" "${gdb[@]}" -ex run -ex bt -ex 'info proc mappings' "$crash"
    capture "gdb-$kind-signal" "${gdb[@]}" -ex 'handle SIGSEGV nostop noprint pass' \
        -ex 'run handled' -ex bt "$crash"

    lldb=(lldb -x -b -O 'settings set target.disable-aslr false'
        -O 'settings set symbols.enable-external-lookup false')
    capture "lldb-$kind" "${lldb[@]}" -o run -k bt -k kill -k quit "$crash"
    capture "lldb-$kind-images" "${lldb[@]}" -o run -k bt -k 'image list' -k kill -k quit "$crash"

    capture "valgrind-$kind" "${VALGRIND[@]}" "$crash"
    capture "valgrind-$kind-verbose" "${VALGRIND[@]}" -v -v "$crash"
    sed -i -En '/redirection:/d; /^==[0-9]+==/p; /Reading syms from|svma 0x/p' "logs/valgrind-$kind-verbose.log"

    capture "strace-$kind" strace -k -e trace=none "$crash"

    capture "gfortran-$kind" "./$kind/fortran"
    capture "gfortran-$kind-backtrace" "./$kind/fortran" backtrace
    capture "rust-$kind" env RUST_BACKTRACE=full "LD_LIBRARY_PATH=$(rustc --print target-libdir)" "./$kind/panic"
    capture "glog-$kind" "./$kind/glog"
    capture "abseil-$kind" "./$kind/abseil"
    capture "boost-$kind" env "LD_LIBRARY_PATH=$BUILD" "./$kind/boost"
    capture "llvm-$kind" "./$kind/llvm"
    capture "llvm-$kind-plain" env LLVM_DISABLE_SYMBOLIZATION=1 "./$kind/llvm"
    capture "llvm-$kind-markup" env LLVM_ENABLE_SYMBOLIZER_MARKUP=1 "./$kind/llvm"

    "$crash" &
    pid=$!
    wait "$pid" 2>/dev/null || true
    dmesg | grep -A1 " crash\[$pid\]: segfault at" | tail -2 >"logs/dmesg-$kind.log" || {
        echo "$FOLDER: dmesg shows no fault; keeping the old log" >&2
        cp "$HERE/logs/dmesg-$kind.log" logs
    }
done

# The chain in a shared library, where gdb's list of libraries matters.
mkdir shared
gcc "${FLAGS[@]}" -shared -fPIC -fno-semantic-interposition chain.c -o shared/libchain.so
gcc "${FLAGS[@]}" crash.c -Lshared -lchain -o shared/crash
keep shared/*
strip shared/*
library=(env "LD_LIBRARY_PATH=$BUILD/shared")
capture gdb-shared "${library[@]}" "${gdb[@]}" -ex run -ex bt -ex 'info sharedlibrary' shared/crash
capture lldb-shared "${library[@]}" "${lldb[@]}" -o run -k bt -k 'image list' -k kill -k quit shared/crash
capture valgrind-shared "${library[@]}" "${VALGRIND[@]}" -q shared/crash

mkdir asan
clang "${FLAGS[@]}" -fno-omit-frame-pointer -fsanitize=address -shared-libasan history.c chain.c -o asan/history
keep asan/history
strip asan/history
runtime=$(dirname "$(clang -print-file-name=libclang_rt.asan-x86_64.so)")
capture lldb-history-asan env "LD_LIBRARY_PATH=$runtime" ASAN_OPTIONS=symbolize=0 timeout 60 "${lldb[@]}" \
    -o 'breakpoint set -n __asan_report_load4' -o run -o "memory history \$rdi" -o kill asan/history

# shellcheck source=testdata/producers/written.sh
. "$HERE/written.sh"

keep_log logs/*
check_clean
