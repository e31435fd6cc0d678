#!/usr/bin/env bash
# Installs the benchmarks' workloads and peers on Debian 12. Run it as root.
# With --ceph it adds the largest workload, a download of 700 MB.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(libc6-dbg python3.11-dbg openjdk-17-dbg openjdk-17-jdk-headless
    llvm-22 clang-22 clang-tools-22 libclang-rt-22-dev lld-22 mold binutils g++ gdb time
    qemu-system-x86 cpio python3 elfutils zstd g++-mingw-w64-x86-64-win32)
if [[ ${1:-} == --ceph ]]; then
    packages+=(ceph-osd-dbg)
fi
apt-get update
apt-get install -y --no-install-recommends "${packages[@]}"
cargo install --locked --root target/bench --version "^0.27" --features bin addr2line
cargo install --locked --root target/bench --version "^0.12" --example pdb-addr2line pdb-addr2line
