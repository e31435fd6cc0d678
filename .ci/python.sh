#!/usr/bin/env bash
# Installs the linter and the type checker for the benchmarks' Python scripts.
set -euo pipefail

tools=$(cd "$(dirname "$0")/.." && pwd)/target/ci/python
if [[ ! -x $tools/bin/mypy ]]; then
    python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet ruff==0.14.0 mypy==1.18.2
fi
