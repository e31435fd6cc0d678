#!/usr/bin/env bash
# Installs perf, which a test of the addr2line stand-in runs.
set -euo pipefail

if [[ ! -x /usr/bin/perf ]]; then
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends linux-perf
fi
