#!/usr/bin/env bash
# To be run before a release, after .ci/run. Checks the code for the other hosts and for the fuzzer.
# Then installs the program in each way that the README offers, outside the checkout, and has each
# copy symbolize a log.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
.ci/windows.sh --lint
cargo clippy --locked --manifest-path fuzz/Cargo.toml --target-dir target --examples -- -D warnings
packaging/release.sh

old=$checkout/target/ci/old-glibc
[[ -d $old ]] || micromamba create --yes --quiet --prefix "$old" --channel conda-forge sysroot_linux-64=2.17
old=$old/x86_64-conda-linux-gnu/sysroot/lib64

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r testdata/matrix/gcc-O2-pie "$work/build"
line=$(grep -n '@scan_inner\b' testdata/matrix/work.c | cut -d: -f1)
mkdir "$work/repository"
git ls-files -z | tar --null -T - -c | tar -x -C "$work/repository"
git -C "$work/repository" init --quiet
git -C "$work/repository" add --all
git -C "$work/repository" -c user.name=check -c user.email=check@localhost commit --quiet -m copy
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

# These two build from source, which is quicker without optimisation and in one folder.
export CARGO_TARGET_DIR=$checkout/target/ci/installed
printf '[profile.dev.package."*"]\nopt-level = 0\n' >quick.toml
MATURIN_PEP517_ARGS="--profile dev --config $work/quick.toml" \
    python/bin/pip install --quiet "git+file://$work/repository"
check python/bin/symbolize
cargo install --quiet --locked --debug --config quick.toml --root cargo --git "file://$work/repository"
check cargo/bin/symbolize
