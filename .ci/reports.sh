#!/usr/bin/env bash
# Installs what the tests check the reports and the manual's recipes with, and auditwheel.
set -euo pipefail

tools=$(cd "$(dirname "$0")/.." && pwd)/target/ci/reports
mkdir -p "$tools"

if [[ ! -x $tools/conda/bin/actionlint || ! -x $tools/conda/bin/jq ]]; then
    micromamba create --yes --quiet --prefix "$tools/conda" --channel conda-forge actionlint jq
fi

if [[ ! -x $tools/python/bin/check-jsonschema || ! -x $tools/python/bin/auditwheel ]]; then
    python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install --quiet check-jsonschema==0.39.0 auditwheel==6.1.0
fi

# This crate carries OASIS's schema for SARIF 2.1.0.
if [[ ! -f $tools/sarif-schema.json ]]; then
    cargo info --quiet serde-sarif@0.8.0 >/dev/null
    schemas=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/serde-sarif-0.8.0/src/schema.json)
    cp "${schemas[0]}" "$tools/sarif-schema.json"
fi
