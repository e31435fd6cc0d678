#!/usr/bin/env bash
# Downloads Debian's packages of the installed Python, for tests/integration/archives.rs.
set -euo pipefail

folder=$(cd "$(dirname "$0")/.." && pwd)/target/ci/packages
version=$(dpkg-query --show --showformat '${Version}' python3.11-minimal)
if [[ ! -f $folder/python3.11-dbg_${version}_amd64.deb ]]; then
    rm -rf "$folder"
    mkdir -p "$folder"
    cd "$folder"
    # The package python3.11 leaves the program itself to python3.11-minimal.
    apt-get download -qq python3.11{,-minimal,-dbg}="$version"
fi
