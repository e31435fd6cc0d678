#!/usr/bin/env bash
# Installs the program in each way that the README offers, outside the checkout, and has each copy
# symbolize a log. The git URL gives the last commit. It needs micromamba, for an old glibc.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
packaging/release.sh

old=$checkout/target/ci/old-glibc
[[ -d $old ]] || micromamba create --yes --quiet --prefix "$old" --channel conda-forge sysroot_linux-64=2.17
old=$old/x86_64-conda-linux-gnu/sysroot/lib64

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r testdata/matrix/gcc-O2-pie "$work/build"
line=$(grep -n '@scan_inner\b' testdata/matrix/work.c | cut -d: -f1)
git clone --quiet "$checkout" "$work/repository"
cd "$work"

check() {
    "$@" build build/iree-2026.log >output
    grep -F "<scan_inner> (/src/matrix/work.c:$line)" output
}

mkdir tarball
tar -xf "$checkout"/target/dist/*.tar.gz --strip-components=1 -C tarball
check tarball/bin/symbolize
check "$old/ld-linux-x86-64.so.2" --library-path "$old" tarball/bin/symbolize
cmp tarball/share/man/man1/symbolize.1 "$checkout/man/symbolize.1"
bash -ec '. tarball/share/bash-completion/completions/symbolize; complete -p symbolize'

python3 -m venv python
python/bin/pip install --quiet --no-index "$checkout"/target/dist/*.whl
check python/bin/symbolize
python/bin/pip uninstall --quiet --yes trace-symbolizer

# These two build from source. Without optimisation, they share most of the work with the tests.
export CARGO_TARGET_DIR=$checkout/target/ci/installed
MATURIN_PEP517_ARGS='--profile dev' python/bin/pip install --quiet "git+file://$work/repository"
check python/bin/symbolize
cargo install --quiet --locked --debug --root cargo --git "file://$work/repository"
check cargo/bin/symbolize
