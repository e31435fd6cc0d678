#!/usr/bin/env bash
# A WebAssembly module, and what Node, Chromium, Firefox and Wasmtime print when it traps.
# It needs the package `wasmtime` from PyPI.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need clang wasm-ld llvm-strip llvm-objcopy node chromium firefox-esr python3
cp "$HERE"/*.js "$HERE"/run.py .

build() {
    clang --target=wasm32 -O1 -g "$MAP" -nostdlib -Wl,--no-entry trap.c "$@"
}
mkdir logs rebuilt split browser
build -o app.wasm
build -DREBUILT -o rebuilt/app.wasm
llvm-strip app.wasm -o shipped.wasm
cp shipped.wasm split/app.wasm
llvm-objcopy --only-keep-debug app.wasm split/app.debug.wasm
llvm-objcopy --only-keep-debug rebuilt/app.wasm rebuilt/app.debug.wasm

node run.js shipped.wasm run 2>logs/node.log || true
node run.js app.wasm run 2>logs/node-named.log || true
node run.js shipped.wasm detour 2>logs/node-detour.log || true
python3 run.py shipped.wasm >logs/wasmtime.log
python3 run.py app.wasm >logs/wasmtime-named.log

flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --user-data-dir=browser/chromium)
if ((EUID == 0)); then flags+=(--no-sandbox); fi
timeout 120 node browse.js chromium "${flags[@]}" >logs/chromium.log
# Offline, Firefox still reaches the loopback address.
mkdir browser/firefox
HOME=$BUILD/browser timeout 120 node browse.js firefox-esr --headless --offline --profile browser/firefox >logs/firefox.log

keep app.wasm rebuilt/*.wasm split/*.wasm
keep_log logs/*.log
check_clean
