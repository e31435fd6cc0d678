#!/usr/bin/env bash
# Writes a core and a minidump of a fixture into the folder $1, as seeds. Needs gdb and lldb.
set -euo pipefail
LD_LIBRARY_PATH=$(mktemp -d)
export LD_LIBRARY_PATH
trap 'rm -r "$LD_LIBRARY_PATH"' EXIT
install testdata/matrix/gcc-O2-pie/{app,libwork.so} "$LD_LIBRARY_PATH"
program=$LD_LIBRARY_PATH/app
gdb -nx -batch -ex 'set breakpoint pending on' -ex 'break fail' -ex run -ex "gcore $1/core" "$program" >/dev/null
lldb-22 --batch -o 'b fail' -o run \
    -o "process save-core --plugin-name=minidump --style=stack $1/minidump" "$program" >/dev/null
