#!/usr/bin/env bash
# Builds the release files for Linux in target/dist/: a wheel, and a tarball that also has the man
# page, the completions and the manual. Both hold the same program, which needs only glibc 2.17.
# It needs Rust and Python, and installs maturin and zig from PyPI under target/.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=$PWD/target/packaging
if [[ ! -x $tools/bin/maturin ]]; then
    python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet maturin==1.9.6 ziglang==0.14.1
fi

rm -rf target/dist
# Zig links against the symbols of an older glibc than this machine has.
PATH=$tools/bin:$PATH RUSTFLAGS="--remap-path-prefix=${CARGO_HOME:-$HOME/.cargo}=cargo" \
    maturin build --release --zig --compatibility manylinux2014 --out target/dist

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m zipfile --extract target/dist/*.whl "$work/wheel"
program=$(find "$work/wheel" -name symbolize -type f)
chmod +x "$program"
name=$("$program" --version | tr ' ' -)-$(uname -m)-linux
root=$work/$name
install -D "$program" "$root/bin/symbolize"
install -Dm644 man/symbolize.1 -t "$root/share/man/man1"
install -Dm644 man/completions/symbolize.bash "$root/share/bash-completion/completions/symbolize"
install -Dm644 man/completions/_symbolize -t "$root/share/zsh/site-functions"
install -Dm644 man/completions/symbolize.fish -t "$root/share/fish/vendor_completions.d"
install -Dm644 README.md CHANGELOG.md LICENSE -t "$root/share/doc/symbolize"
install -Dm644 docs/*.md -t "$root/share/doc/symbolize/docs"
tar --owner=0 --group=0 --sort=name -czf "target/dist/$name.tar.gz" -C "$work" "$name"
(cd target/dist && sha256sum -- *.whl *.tar.gz | tee SHA256SUMS)
