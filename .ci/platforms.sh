#!/usr/bin/env bash
# Downloads programs and PDBs from Microsoft's linker, for tests/integration/microsoft.rs.
set -euo pipefail
cd "$(dirname "$0")/.."

folder=target/ci/microsoft
[[ -d $folder ]] && exit

mkdir -p target/ci
work=$(mktemp -d target/ci/download.XXXXXX)
trap 'rm -rf "$work"' EXIT
python3 -m pip download --quiet --no-deps --only-binary :all: --python-version 3.12 \
    --platform win_amd64 --dest "$work" debugpy==1.8.23
python3 -m zipfile --extract "$work"/debugpy-*.whl "$work/wheel"
mkdir "$work/files"
cp "$work"/wheel/debugpy/_vendored/pydevd/pydevd_attach_to_process/*.{dll,exe,pdb} "$work/files"
mv "$work/files" "$folder"
