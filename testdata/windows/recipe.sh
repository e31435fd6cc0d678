#!/usr/bin/env bash
# Rebuilds the Windows fixtures. Set WINEPREFIX to reuse a Wine prefix.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need clang lld-link ld.lld llvm-dlltool llvm-objdump llvm-nm wine wineserver

FLAGS=(-O1 -g -fno-optimize-sibling-calls -fno-exceptions -fno-builtin -fno-ident)
SRC='C:\src\windows'

# image ARCH SOURCE OUTPUT DEFINE [LINK FLAG...]: a PE file, its PDB and its map.
image() {
    local stem=${3%.*}
    mkdir -p "${3%/*}"
    clang --target="$1-pc-windows-msvc" "${FLAGS[@]}" -funwind-tables -gcodeview \
        -gno-codeview-command-line -ffile-compilation-dir=. "-D$4" -c "$2" -o "$stem.obj"
    lld-link /nodefaultlib /debug /Brepro /subsystem:console "/pdbsourcepath:$SRC" \
        "/pdbaltpath:$SRC\\${stem//\//\\}.pdb" "/map:$stem.map" "$stem.obj" "/out:$3" "${@:5}"
    keep "$3" "$stem.pdb"
}

image i686 app.cpp x86/app.exe FIRST /entry:main
image x86_64 app.cpp x64/app.exe FIRST /entry:main
image aarch64 app.cpp arm64/app.exe FIRST /entry:main
image x86_64 app.cpp rebuilt/app.exe REBUILT /entry:main

# The DLL asks for the program's own base, so the loader has to move it.
llvm-dlltool -m i386:x86-64 -d kernel32.def -l kernel32.lib
image x86_64 plugin.c dll/plugin.dll FIRST /dll /noentry /base:0x140000000
image x86_64 host.c dll/host.exe FIRST /entry:main dll/plugin.lib kernel32.lib

mkdir mingw logs
clang --target=x86_64-w64-mingw32 "${FLAGS[@]}" -funwind-tables "$MAP" -c app.cpp -o mingw/app.o
ld.lld -m i386pep --no-insert-timestamp -e main mingw/app.o -o mingw/app.exe
keep mingw/app.exe

# start IMAGE WORD: the address of the function whose linker name holds WORD.
start() {
    if [[ -f ${1%.*}.map ]]; then
        awk -v word="$2" '/^ 0001:/ && $2 ~ word { print "0x" $3; exit }' "${1%.*}.map"
    else
        llvm-nm "$1" | awk -v word="$2" '$2 ~ /[tT]/ && $3 ~ word { print "0x" $1; exit }'
    fi
}

# after_call IMAGE WORD: the address that follows the only call to that function.
after_call() {
    llvm-objdump -d --no-show-raw-insn "$1" |
        awk -v target="$(printf '0x%x' "$(start "$1" "$2")")" '
            found { sub(":", "", $1); print "0x" $1; exit }
            $2 ~ /^(call[lq]?|bl)$/ && $3 == target { found = 1 }'
}

# line MARKER: the line of app.cpp that has the marker.
line() {
    grep -n "@$1\$" app.cpp | cut -d: -f1
}

crlf() {
    sed 's/$/\r/'
}

WORDS=(poke fail parse_header 'read@|4read' load run '^_?main$')
NAMES=(poke store::fail store::parse_header store::Reader::read 'store::load<int>' run main)

# logs FOLDER PREFERRED_BASE ACTUAL_BASE
logs() {
    local arch=$1 preferred=$2 base=$3 exe=$1/app.exe i rva=() offset=()
    # Frame 0 is the fault: the store through the pointer in poke.
    rva[0]=$(($(llvm-objdump -d --no-show-raw-insn --start-address="$(start "$exe" poke)" "$exe" |
        awk '!done && /movl.*0x1, \(%[er][a-z]x\)|str.*\[x0\]/ { sub(":", "", $1); print "0x" $1; done = 1 }') - preferred))
    for i in 1 2 3 4 5 6; do
        rva[i]=$(($(after_call "$exe" "${WORDS[i - 1]}") - preferred))
    done
    for i in "${!rva[@]}"; do
        offset[i]=$((rva[i] + preferred - $(start "$exe" "${WORDS[i]}")))
    done
    local width=12 system=0x7ffb1c2d7344
    if [[ $arch == x86 ]]; then width=8 system=0x76a1fcc9; fi

    local form
    for form in bare symbols mixed; do
        {
            printf '%s\\app.cpp:%d: DATA_LOSS; bad magic; stack:\n' "$SRC" "$(line fail_calls_poke)"
            for i in 1 2 3 4 5 6; do
                printf '  0x%016x app ' $((base + rva[i]))
                case $form:$i in
                bare:* | mixed:[246]) echo '<???>' ;;
                mixed:1)
                    printf '<%s+0x%x> (%s\\app.cpp:%d)\n' "${NAMES[i]}" "${offset[i]}" \
                        "$SRC" "$(line fail_calls_poke)"
                    ;;
                *) printf '<%s+0x%x>\n' "${NAMES[i]}" "${offset[i]}" ;;
                esac
            done
            printf '  0x%016x ??? <BaseThreadInitThunk+0x14>\n' "$system"
            echo '; reading the header; loading the store'
        } | crlf >"logs/iree-$arch-$form.log"
    done

    {
        echo '================================================================='
        printf '==4312==ERROR: AddressSanitizer: access-violation on unknown address 0x%0*x (pc 0x%0*x bp 0x%0*x sp 0x%0*x T0)\n' \
            "$width" 0 "$width" $((base + rva[0])) "$width" 0x14fe40 "$width" 0x14fd98
        echo '==4312==The signal is caused by a WRITE memory access.'
        echo '==4312==Hint: address points to the zero page.'
        local step=0
        for i in "${!rva[@]}"; do
            printf '    #%d 0x%0*x  (C:\\ci\\build\\app.exe+0x%x)\n' "$i" "$width" \
                $((base + rva[i] - step)) $((preferred + rva[i] - step))
            if [[ $arch == arm64 ]]; then step=4; else step=1; fi
        done
        printf '    #7 0x%0*x  (C:\\Windows\\System32\\KERNEL32.DLL+0x%x)\n\n' "$width" $((system - step)) \
            $(((width == 8 ? 0x6b810000 : 0x180010000) + (system & 0xffff) - step))
        echo 'AddressSanitizer can not provide additional info.'
        printf 'SUMMARY: AddressSanitizer: access-violation (C:\\ci\\build\\app.exe+0x%x) \n' $((preferred + rva[0]))
        echo '==4312==ABORTING'
    } | crlf >"logs/asan-$arch.log"

    # A debugger's row holds the address that the frame returns to, not its own.
    for form in symbols rva; do
        {
            echo '0:000> kn'
            if [[ $arch == x86 ]]; then
                echo ' # ChildEBP RetAddr      '
            else
                echo ' # Child-SP          RetAddr               Call Site'
            fi
            for i in "${!rva[@]}"; do
                local stack=$((0x14fd98 + i * 0x30)) to=$((i == 6 ? system : base + ${rva[i + 1]:-0}))
                if [[ $arch == x86 ]]; then
                    printf '%02x %08x %08x     ' "$i" "$stack" "$to"
                else
                    printf '%02x 00000000\x60%08x %08x\x60%08x     ' "$i" "$stack" $((to >> 32)) $((to & 0xffffffff))
                fi
                if [[ $form == rva ]]; then
                    printf 'app+0x%x\n' "${rva[i]}"
                elif ((offset[i])); then
                    printf 'app!%s+0x%x\n' "${NAMES[i]}" "${offset[i]}"
                else
                    printf 'app!%s\n' "${NAMES[i]}"
                fi
            done
        } | crlf >"logs/debugger-$arch-$form.log"
    done
}

logs x86 0x400000 0xc70000
logs x64 0x140000000 0x7ff6a3c50000
logs arm64 0x140000000 0x7ff71b2e0000
logs mingw 0x140000000 0x7ff7e4190000

# Wine sees no PDB, so it names only what the DLL exports.
export WINEPREFIX=${WINEPREFIX:-$BUILD/wine} WINEDEBUG=-all
mkdir run
cp x64/app.exe dll/host.exe dll/plugin.dll run
(
    cd run
    wine host.exe </dev/null >../logs/wine-iree.log 2>/dev/null
    wine app.exe </dev/null >../logs/wine-crash.log 2>&1 || true
    wine host.exe crash </dev/null >../logs/wine-crash-dll.log 2>&1 || true
)
wineserver -w
sed -i -e "s|tmp\\\\${BUILD##*/}|ci\\\\build|g" -e "s|$(uname -r)|6.1.0|" logs/wine-*.log

keep_log logs/*
check_clean
