#!/usr/bin/env bash
# Compiles an IREE kernel. Needs `pip install iree-base-compiler`.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need iree-compile

cp "$HERE/kernel.mlir" .
# Without the last flag, IREE gives a kernel's code no lines.
iree-compile kernel.mlir -o kernel.vmfb --iree-hal-target-device=local \
    --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-cpu=generic \
    --iree-hal-dump-executable-sources-to=.
keep kernel.vmfb module_pick_dispatch_0.mlir
check_clean
