#!/usr/bin/env bash
# Stores the reports of a released build, which tests/integration/released.rs holds later ones to.
# Usage: testdata/released/store.sh PROGRAM
set -euo pipefail
program=$(realpath "${1:?name the released program}")
cd "$(dirname "$0")/.."

# Under other names, this machine's libraries play no part.
sed -E 's,\(/(usr/)?lib/[^ ]*(\+0x[0-9a-f]*\)).*,(/opt/libother.so\2,' sanitizers/clang/uaf.offline.log >released/uaf.txt
for format in json sarif; do
    "$program" --quiet --format "$format" sanitizers/clang <released/uaf.txt >"released/uaf.$format"
done
"$program" --quiet --format baseline deaths/logs/{go-index,python-price,rust-panic}.log \
    sanitizers/gcc/{race,uaf}.online.log verdicts/logs/ctest-asserts.log >released/baseline.txt
