#!/usr/bin/env bash
# Builds the Windows program for tests/integration/wine.rs. That build uses MinGW's libraries in place
# of Microsoft's, and is for tests only. With --lint, it checks the code for Windows and macOS instead.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=$PWD/target/ci/hosts
windows=x86_64-pc-windows-msvc
macos=aarch64-apple-darwin
if [[ ! -d $tools/rust ]]; then
    micromamba create --yes --quiet --prefix "$tools/rust" --channel conda-forge --no-deps \
        {rust,rust-std-{x86_64-unknown-linux-gnu,$windows,$macos}}=1.96
fi
export PATH=$tools/rust/bin:/usr/lib/llvm-22/bin:$PATH CARGO_TARGET_DIR=$tools/target
# Most of the time would go into optimising the dependencies.
quick=(--locked --config 'profile.dev.package."*".opt-level=0')

mingw=/usr/x86_64-w64-mingw32/lib
links=$tools/links
mkdir -p "$links" "$tools/bin"
for library in kernel32 ntdll userenv ws2_32 dbghelp advapi32 bcrypt msvcrt; do
    ln -sf "$mingw/lib$library.a" "$links/$library.lib"
done
ln -sf "$mingw/libmsvcrt.a" "$links/legacy_stdio_definitions.lib"
x86_64-w64-mingw32-gcc -O1 -c .ci/windows/runtime.c -o "$links/runtime.o"
llvm-dlltool -m i386:x86-64 -d .ci/windows/exceptions.def -l "$links/exceptions.lib"
x86_64-w64-mingw32-gcc -O1 -shared .ci/windows/random.c -o "$tools/bin/bcryptprimitives.dll"

flags=-Lnative=$links
for argument in -lldmingw /entry:mainCRTStartup /subsystem:console /alternatename:__image_base__=__ImageBase \
    "$links"/{runtime.o,exceptions.lib} "$mingw"/{crt2.o,libmingw32.a,libmingwex.a} \
    "$(x86_64-w64-mingw32-gcc -print-libgcc-file-name)"; do
    flags+=" -Clink-arg=$argument"
done
export CC_x86_64_pc_windows_msvc=x86_64-w64-mingw32-gcc AR_x86_64_pc_windows_msvc=llvm-lib
export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER=lld-link CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS=$flags
if [[ ${1:-} == --lint ]]; then
    cargo clippy "${quick[@]}" --all-targets --target $windows -- -D warnings
    # A check needs none of the C code that these crates would build.
    without_c=()
    for library in zstd lzma "$(cargo metadata --locked --format-version 1 | grep -om1 'ring_core_[0-9_]*')"; do
        without_c+=(--config "target.$macos.$library.root=''")
    done
    cargo clippy "${quick[@]}" --all-targets --target $macos "${without_c[@]}" -- -D warnings
    exit
fi
cargo build "${quick[@]}" --target $windows
cp "$CARGO_TARGET_DIR/$windows/debug/symbolize.exe" "$tools/bin"
[[ -d $tools/wine ]] || WINEPREFIX=$tools/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=' wine wineboot --init
