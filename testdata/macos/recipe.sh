#!/usr/bin/env bash
# Rebuilds the macOS fixtures. Nothing is run: the logs are written from
# addresses that llvm-objdump finds.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need clang ld64.lld dsymutil llvm-lipo llvm-ar llvm-nm llvm-objdump llvm-dwarfdump llvm-strip jq

export ZERO_AR_DATE=1
# dsymutil runs "lipo" for fat files.
mkdir bin logs
ln -s "$(command -v llvm-lipo)" bin/lipo
PATH=$BUILD/bin:$PATH

# compile FOLDER ARCH [FLAG...]
compile() {
    local unit
    mkdir -p "$1"
    for unit in main store; do
        clang --target="$2-apple-macos12" -O1 -g -fno-optimize-sibling-calls -fno-exceptions \
            "$MAP" "${@:3}" -c "$unit.cpp" -o "$1/$unit.o"
    done
}

# link_app FOLDER ARCH INPUT...: the debug map's paths are relative to the folder.
# The final name goes into the UUID, so no two folders share one.
link_app() {
    (cd "$1" && ld64.lld -arch "$2" -platform_version macos 12.0 12.0 -dead_strip \
        -final_output "app-$1" -oso_prefix "$PWD/" "${@:3}" -o app)
    keep "$1/app"
}

keep_dsym() {
    keep "$1/app.dSYM/Contents/Info.plist" "$1/app.dSYM/Contents/Resources/DWARF/app"
}

for folder in arm64 x86_64 rebuilt; do
    arch=${folder/rebuilt/arm64}
    compile "$folder" "$arch" "-D${folder^^}"
    link_app "$folder" "$arch" main.o store.o
    (cd "$folder" && dsymutil app)
    keep_dsym "$folder"
done

mkdir -p fat/app.dSYM/Contents/Resources/DWARF stripped
lipo -create {x86_64,arm64}/app -output fat/app
lipo -create {x86_64,arm64}/app.dSYM/Contents/Resources/DWARF/app \
    -output fat/app.dSYM/Contents/Resources/DWARF/app
cp arm64/app.dSYM/Contents/Info.plist fat/app.dSYM/Contents
llvm-strip arm64/app -o stripped/app
keep fat/app stripped/app
keep_dsym fat

compile objects arm64
link_app objects arm64 main.o store.o
keep objects/{main,store}.o

compile archive arm64
(cd archive && llvm-ar --format=darwin rcsD libstore.a store.o)
link_app archive arm64 main.o libstore.a
keep archive/{main.o,libstore.a}

TEXT=0x100000000
DYLD=0x18dd5b000
DYLD_UUID=0d5f1c7a-93b2-3e48-a6c1-27e90b4d8f35
PATH_IN_LOG=/Users/USER/build/app
SYMBOLS=(poke _ZN5store4failEi _ZN5storeL12parse_headerEi _ZN5store6Reader4readEi load run main)

# start IMAGE SYMBOL
start() {
    llvm-nm "$1" | awk -v name="_$2" '$3 == name { print "0x" $1 }'
}

# after_call IMAGE SYMBOL: the address that follows the only call to the symbol.
after_call() {
    llvm-objdump -d --no-show-raw-insn "$1" | awk -v name="<_$2>" '
        found { sub(":", "", $1); print "0x" $1 }
        { found = $2 ~ /^(callq|bl)$/ && $4 == name }'
}

# fault IMAGE: the address of the store through the pointer in poke.
fault() {
    llvm-objdump -d --no-show-raw-insn --disassemble-symbols=_poke "$1" |
        awk '/\(%rdi\)|\[x0\]/ { sub(":", "", $1); print "0x" $1 }'
}

# logs FOLDER ARCH BASE
logs() {
    local name=$1 arch=$2 base=$3 app=$1/app i at=() offset=() uuid size cpu=X86-64 step=1
    if [[ $arch == arm64 ]]; then cpu=ARM-64 step=4; fi
    uuid=$(llvm-dwarfdump --uuid "$app" | awk '{ print tolower($2) }')
    size=$(llvm-objdump --macho --private-headers "$app" |
        awk '$1 == "vmsize" && ++n == 2 { print $2 }')
    at[0]=$(($(fault "$app") - TEXT))
    for i in 1 2 3 4 5 6; do
        at[i]=$(($(after_call "$app" "${SYMBOLS[i - 1]}") - TEXT))
    done
    for i in "${!at[@]}"; do
        offset[i]=$((at[i] + TEXT - $(start "$app" "${SYMBOLS[i]}")))
    done

    {
        echo 'store.cpp:15: DATA_LOSS; bad magic; stack:'
        for i in 1 2 3 4 5 6; do
            printf '  0x%016x app <%s+0x%x>\n' $((base + at[i])) "${SYMBOLS[i]}" "${offset[i]}"
        done
        printf '  0x%016x dyld <start+0x8b0>\n' $((DYLD + 24664))
        echo '; reading the header; loading the store'
    } >"logs/iree-$name.log"

    {
        local frames=
        for i in "${!at[@]}"; do
            frames+=$(printf '{"imageOffset":%d,"imageIndex":0},' "${at[i]}")
        done
        sed -e "s|@FRAMES@|$frames|" -e "s|@CPU@|$cpu|" -e "s|@ARCH@|$arch|" -e "s|@UUID@|$uuid|" \
            -e "s|@BASE@|$((base))|" -e "s|@SIZE@|$((size))|" -e "s|@DYLD@|$((DYLD))|" \
            -e "s|@DYLD_UUID@|$DYLD_UUID|" "$HERE/report.ips.in"
    } >"logs/report-$name.ips"
    jq empty "logs/report-$name.ips"

    # The debug-map builds need no more logs than these two.
    if [[ $name != "$arch" ]]; then return; fi

    # The same report with the names that the symbol table gives, and an exception's stack.
    local named='' thrown=''
    for i in "${!at[@]}"; do
        named+=$(printf '{"imageOffset":%d,"symbol":"%s","symbolLocation":%d,"imageIndex":0},' \
            "${at[i]}" "$(llvm-cxxfilt -n "${SYMBOLS[i]}")" "${offset[i]}")
    done
    thrown=${frames#*\},}
    sed -e "s|$frames|$named|" \
        -e "s|^  \"faultingThread\"|  \"lastExceptionBacktrace\" : [${thrown%,}],\n&|" \
        "logs/report-$name.ips" >"logs/report-$name-symbols.ips"
    jq empty "logs/report-$name-symbols.ips"

    {
        for i in 1 2 3 4 5 6; do
            printf '%-4d%-35s 0x%016x %s + %d\n' $((i - 1)) app $((base + at[i])) "${SYMBOLS[i]}" "${offset[i]}"
        done
        printf '%-4d%-35s 0x%016x start + 2224\n' 6 dyld $((DYLD + 24664))
    } >"logs/backtrace-$name.log"
    {
        for i in 1 2 3 4 5 6; do
            printf '%-4d%-35s 0x%016x app + %d\n' $((i - 1)) app $((base + at[i])) "${at[i]}"
        done
        printf '%-4d%-35s 0x%016x start + 2224\n' 6 dyld $((DYLD + 24664))
    } >"logs/backtrace-$name-stripped.log"

    local form origin
    for form in "vaddr $TEXT" "offset 0"; do
        origin=${form#* }
        {
            echo 'AddressSanitizer:DEADLYSIGNAL'
            echo '================================================================='
            printf '==4312==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000000 (pc 0x%012x bp 0x00016fdff2a0 sp 0x00016fdff280 T0)\n' \
                $((base + at[0]))
            echo '==4312==The signal is caused by a WRITE memory access.'
            echo '==4312==Hint: address points to the zero page.'
            for i in "${!at[@]}"; do
                printf '    #%d 0x%012x  (%s:%s+0x%x)\n' "$i" $((base + at[i] - (i ? step : 0))) \
                    "$PATH_IN_LOG" "$arch" $((origin + at[i] - (i ? step : 0)))
            done
            printf '    #7 0x%012x  (<unknown module>)\n\n' $((DYLD + 24664 - step))
            echo 'AddressSanitizer can not provide additional info.'
            printf 'SUMMARY: AddressSanitizer: SEGV (%s:%s+0x%x) \n' "$PATH_IN_LOG" "$arch" $((origin + at[0]))
            echo '==4312==ABORTING'
        } >"logs/asan-$name-${form% *}.log"
    done

    # macOS writes dashed UUIDs and versions; iOS writes plain UUIDs and architectures.
    for form in macos ios; do
        if [[ $form == ios && $arch != arm64 ]]; then continue; fi
        {
            cat <<END
Process:               app [4312]
Path:                  $PATH_IN_LOG
Identifier:            app
Code Type:             $cpu (Native)
Report Version:        12

Exception Type:        EXC_BAD_ACCESS (SIGSEGV)
Exception Codes:       KERN_INVALID_ADDRESS at 0x0000000000000000
Exception Codes:       0x0000000000000001, 0x0000000000000000

Thread 0 Crashed:
END
            local address
            for i in "${!at[@]}"; do
                address=$(printf '0x%x' $((base + at[i])))
                if [[ $form == ios ]]; then address=$(printf '0x%016x' "$address"); fi
                printf '%-4d%-30s\t%18s 0x%x + %d\n' "$i" app "$address" "$base" "${at[i]}"
            done
            address=$(printf '0x%x' $((DYLD + 24664)))
            if [[ $form == ios ]]; then address=$(printf '0x%016x' "$address"); fi
            printf '%-4d%-30s\t%18s start + 2224\n\n' 7 dyld "$address"
            if [[ $arch == arm64 ]]; then
                echo 'Thread 0 crashed with ARM Thread State (64-bit):'
                printf '    x0: 0x%016x   fp: 0x%016x   lr: 0x%016x\n' 0 0x16fdff2a0 $((base + at[1]))
                printf '    sp: 0x%016x   pc: 0x%016x cpsr: 0x60001000\n' 0x16fdff280 $((base + at[0]))
            else
                echo 'Thread 0 crashed with X86 Thread State (64-bit):'
                printf '  rip: 0x%016x  rfl: 0x%016x  cr2: 0x%016x\n' $((base + at[0])) 0x10246 0
            fi
            printf '\nBinary Images:\n'
            local first="app (*) <$uuid>" second="dyld (*) <$DYLD_UUID>"
            if [[ $form == ios ]]; then
                first="app $arch  <${uuid//-/}>" second="dyld arm64e  <${DYLD_UUID//-/}>"
            fi
            printf '       0x%x -        0x%x %s %s\n' "$base" $((base + size - 1)) "$first" "$PATH_IN_LOG" \
                "$DYLD" $((DYLD + 0x88fff)) "$second" /usr/lib/dyld
        } >"logs/report-$name-$form.crash"
    done
}

logs arm64 arm64 0x104a5c000
logs x86_64 x86_64 0x10d3e7000
logs objects arm64 0x102f18000
logs archive arm64 0x1007b4000

keep_log logs/*
check_clean
