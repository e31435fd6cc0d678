#!/usr/bin/env bash
# Rebuilds the JVM fixtures.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need gcc javac jar java

mkdir classes logs run
javac -d classes src/demo/*/*.java
javac -g:none -d nolines src/demo/*/*.java
jar --create --date=2025-01-01T00:00:00Z --no-manifest --file demo.jar -C classes demo
gcc -O1 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls "$MAP" -shared -fPIC demo.c -o libdemo.so
keep classes/demo/*/*.class nolines/demo/store/Reader.class demo.jar libdemo.so
strip libdemo.so -o run/libdemo.so

JAVA=(env -i "$(command -v java)" -Xmx32m -XX:+UseSerialGC -XX:-UsePerfData -cp demo.jar
    "-Djava.library.path=$BUILD/run" -XX:+PreserveFramePointer -XX:-CreateCoredumpOnCrash
    -XX:CompileCommand=quiet)
COMPILE=(-Xcomp -XX:TieredStopAtLevel=1 '-XX:CompileCommand=dontinline,demo.*::*')

# trim FILE: a report without the sections that tell of the host.
trim() {
    awk '
        /^Host:|^XMM/ { next }
        /^Top of Stack:|^Instructions:|^Stack slot to memory mapping:/ { left = 6; part = "short" }
        /^-+  P R O C E S S/ { print; print ""; part = "skip" }
        /^Dynamic libraries:/ { print; part = "maps"; next }
        part == "maps" && /^$/ { print "\nEND."; exit }
        part == "maps" { if (/libdemo|libjvm|libjli|libc\.so|bin\/java|rwxp/) print; next }
        part == "short" { if (left-- > 0 || /^$/) print; next }
        part != "skip"
    ' "$1" | cat -s
}

# crash LOG [FLAG...]
crash() {
    (setsid -w "${JAVA[@]}" "${@:2}" "-XX:ErrorFile=$BUILD/$1" demo.app.Main >console 2>&1 || true) 2>/dev/null
    trim "$1" >"logs/$1"
}

crash hs_err-interpreted.log -Xint
cp console logs/console.log
crash hs_err-mixed.log "${COMPILE[@]}" "-XX:CompileCommand=compileonly,demo.store.Reader\$Header::parse"

# One run gives both the trace and the map. Main.main stays interpreted.
"${JAVA[@]}" "${COMPILE[@]}" '-XX:CompileCommand=compileonly,demo.store.*::*' \
    '-XX:CompileCommand=compileonly,demo.jni.*::*' '-XX:CompileCommand=compileonly,demo.app.Main::run' \
    -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit demo.app.Main trace >logs/backtrace.log &
pid=$!
wait "$pid"
mv "/tmp/perf-$pid.map" whole.map
awk '/demo\.|Interpreter|StubRoutines/ || NR % 25 == 0' whole.map >perf.map
keep perf.map

# Harmony no longer builds, so its dumps are written with that run's addresses.
mapfile -t IP < <(grep -oP '\[\K0x\w+' logs/backtrace.log)
METHODS=('demo/jni/Bridge.enter(Z)V' "demo/store/Reader\$Header.check(Z)V"
    "demo/store/Reader\$Header.parse(Z)V" 'demo/store/Reader.read(I)V'
    'demo/store/Reader.read(Ljava/lang/String;)V' 'demo/app/Main.run(Z)V')
THREAD=0x8a41c0
{
    echo "The stack trace of the $THREAD java thread:"
    for i in 0 1 2 3 4 5; do
        echo "  [$THREAD] ${IP[i]}(n): "
    done
    echo "  [$THREAD] ${IP[6]}(n): ${METHODS[0]}"
    for i in 1 2 3 4 5; do
        # One frame is shown as if its method had inlined another.
        if ((i == 3)); then
            echo "  [$THREAD] ${IP[i + 6]}(m): demo/store/Reader.inlined()V"
            echo "${METHODS[i]}"
        else
            echo "  [$THREAD] ${IP[i + 6]}(m): ${METHODS[i]}"
        fi
    done
    echo
} >logs/harmony-threads.log
{
    echo 'java.lang.IllegalStateException: bad magic'
    printf '\tat %s (Native Method)\n' "${METHODS[0]}"
    for i in 1 2 3 4; do
        printf '\tat %s (ip=%s)\n' "${METHODS[i]}" "${IP[i + 6]}"
    done
    printf '\tat %s (Main.java:%d)\n' "${METHODS[5]}" "$(grep -n @run_calls_read src/demo/app/Main.java | cut -d: -f1)"
    printf '\tat demo/app/Main.main([Ljava/lang/String;)V (Main.java)\n'
} >logs/harmony-at.log

keep_log logs/*
check_clean
