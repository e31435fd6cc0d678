#!/usr/bin/env bash
# Two cubins, one with full debug information and one with only lines. Nothing runs them.
# It needs the package `nvidia-cuda-nvcc` from PyPI.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need nvcc
cp "$HERE/kernels.cu" .

nvcc -cubin -G kernels.cu -o debug.cubin
nvcc -cubin -lineinfo kernels.cu -o lines.cubin
# nvcc cannot map paths, so the build folder is replaced by a name of the same length.
sed -i "s|$BUILD|/src/cuda/gpu/units|g" ./*.cubin
keep ./*.cubin
check_clean
